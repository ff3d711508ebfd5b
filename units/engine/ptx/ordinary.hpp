#pragma once

// The quickest way for the interpreter to hold a node's sum, for code that can hand a hard output
// to other code. It doubts whatever is not finite or is near the ends of a wide format's range, and
// may give a zero the wrong sign.

#include <optional>
#include <utility>

#include "units/engine/ptx/sums.hpp"

namespace guardbit::engine::ptx {

/// One of Rounding::sr, which also serves as its threshold.
struct Draw {
  B32 key;
  int bits;
  bool is_odd;  ///< Its site.

  operator Real() const { return threshold_of(key, bits); }
};

struct Ordinary {
  using Reals = Real;
  static constexpr bool is_pair = false;

  Real high;
  /// If its additions may have rounded: the sum rounded down, where `high` is rounded up.
  std::optional<Real> down;
  /// After times(): the two factors of `high`, so that a multiply-add can take them instead.
  std::optional<std::pair<Real, Real>> factors;

  static Ordinary of(const Real& x) { return {x, {}}; }
  /// Doubts a sum that did round.
  Real exact() const;
  Ordinary times(const Real& power) const { return {exact() * power, {}, {{high, power}}}; }
  Real power() const { return power_of(high); }
  Ordinary to_integer(Rounding rounding) const { return of(lanes::rounded(exact(), rounding)); }
  Ordinary to_integer_from(const Draw& drawn) const;
};

/// Whether normalised_within_range() serves.
bool stays_within_range(const lanes::NormaliserPlan& to);
Real normalised_within_range(const Ordinary& sum, const lanes::NormaliserPlan& to);
void doubt_unless_equal(const Real& x, const Real& y);

/// A sum that rounded is still sure if both of its ends give one result.
template <class Draws>
Real normalised(const Ordinary& sum, const lanes::NormaliserPlan& to, const Draws& draws) {
  if (stays_within_range(to)) return normalised_within_range(sum, to);
  const Real x = lanes::normalised(lanes::Single<Real>{sum.high}, to, draws);
  if (sum.down) doubt_unless_equal(x, lanes::normalised(lanes::Single<Real>{*sum.down}, to, draws));
  return x;
}

/// `z` is nothing before the first term.
std::optional<Ordinary> exact_multiply_add(const Real& x, const Real& y,
                                           const std::optional<Ordinary>& z);

}  // namespace guardbit::engine::ptx

namespace guardbit::engine::lanes {

template <>
struct Adder<ptx::Ordinary> {
  std::optional<ptx::Ordinary> high;

  explicit Adder(double /*zero*/) {}
  void add(const Single<ptx::Real>& x) { high = exact_multiply_add(x.high, 1.0, high); }
  void add(const ptx::Ordinary& x) {
    const auto [value, power] = x.factors.value_or(std::pair(x.exact(), 1.0));
    high = exact_multiply_add(value, power, high);
  }
  ptx::Ordinary total() const { return *high; }
};

}  // namespace guardbit::engine::lanes
