#pragma once

// Two more ways for the interpreter to hold a node's sum. A kernel cannot hand a hard output to
// the reference, so the first is quick and knows when it is wrong, and the second never is.

#include <optional>
#include <vector>

#include "units/arithmetic/widths.hpp"
#include "units/engine/plan/sums.hpp"
#include "units/engine/ptx/real.hpp"

namespace guardbit::engine::ptx {

/// Cuts a normal number under its own exponent, by its bits.
Real cut_bits(const Real& x, const lanes::CutPlan& cut);

/// What the adders of one run of the interpreter share, while this lives.
struct Adding {
  explicit Adding(int widest_sum_bits);
  ~Adding();
  Adding(const Adding&) = delete;
  Adding& operator=(const Adding&) = delete;

  static Adding& current();

  /// So many doubles hold any of the design's sums.
  std::size_t parts;
  Flag doubt;  ///< Of a Bracketed or an Ordinary sum.
  /// If the run has one node, what is known of its sum.
  std::optional<arithmetic::Width> width;
};

/// One double, which is added up twice: rounding down, and rounding up.
struct Bracketed {
  using Reals = Real;
  static constexpr bool is_pair = false;

  Real high;

  static Bracketed of(const Real& x) { return {x}; }
  Bracketed times(const Real& power) const { return {high * power}; }
  Real power() const { return power_of(high); }
  Bracketed to_integer(Rounding rounding) const;
  Bracketed to_integer_from(const Real& threshold) const {
    return {lanes::rounded_from(high, threshold)};
  }
};

/// Where an Expansion stands behind it, this leaves the ends of the format's range to that.
Real normalised(const Bracketed& sum, const lanes::NormaliserPlan& to);

template <class Draws>
Real normalised(const Bracketed& sum, const lanes::NormaliserPlan& to, const Draws& draws) {
  if (to.window.rounding != Rounding::sr && to.last.rounding != Rounding::sr)
    return normalised(sum, to);
  return lanes::normalised(sum, to, draws);
}

struct Bracket {
  Real down;
  Real up;
};

Bracket exact_multiply_add(const Real& x, const Real& y, const Bracket& z);

/// A sum of doubles, each of which vanishes when it is added to the one before.
struct Expansion {
  using Reals = Real;
  static constexpr bool is_pair = true;

  Real high;
  std::vector<Real> low;

  static Expansion of(const Real& x) { return {x, {}}; }
  /// The same sum as any `parts`. If the first is infinite or NaN, it stands alone.
  static Expansion settled(std::vector<Real> parts);

  Expansion times(const Real& power) const;
  Real power() const;
  Expansion to_integer(Rounding rounding) const;
  Expansion to_integer_from(const Real& threshold) const;
};

}  // namespace guardbit::engine::ptx

namespace guardbit::engine::lanes {

template <>
struct Adder<ptx::Bracketed> {
  ptx::Bracket high;

  explicit Adder(double zero) : high{zero, zero} {}
  void add(const ptx::Bracketed& x);
  void add(const Single<ptx::Real>& x) { add(ptx::Bracketed{x.high}); }
  ptx::Bracketed total() const;
};

/// Each double takes what the one before could not hold.
template <>
struct Adder<ptx::Expansion> {
  explicit Adder(double zero) : parts_{zero} {}
  void add(const ptx::Expansion& x);
  void add(const Single<ptx::Real>& x);
  ptx::Expansion total() const { return ptx::Expansion::settled(parts_); }

 private:
  std::vector<ptx::Real> parts_;
};

}  // namespace guardbit::engine::lanes
