#pragma once

#include <vector>

#include "units/engine/plan/plan.hpp"
#include "units/engine/ptx/real.hpp"

namespace guardbit::engine::ptx {

/// A row of A, or the elements of B that it meets, packed as they are in memory.
using Line = std::vector<B32>;

/// Two elements of 16 bits: of bf16 as they are, and of f16 or FP8 as f16.
B32 pair_at(const Line& line, const Format& format, int pair);
/// An element of a format that f32 holds.
B32 float_at(const Line& line, const Format& format, int k);

/// Writes the code for one output of one instruction, under any design. C and D are registers as
/// wide as the instruction's own types.
class Dot {
 public:
  /// Rejects an arithmetic whose accumulator does not fit D, or whose tree cannot be followed.
  explicit Dot(const Arithmetic& arithmetic);

  const Arithmetic& arithmetic() const { return arithmetic_; }
  const lanes::Plan& plan() const { return plan_; }

  /// `beyond` is set where f64 operands are too large or too small for the result to be sure.
  /// `key` is that of the output's first draw, if the design draws any.
  Register result(const Line& a, const Line& b, Register c, B32 key, Flag& beyond) const;

  Real value_of(Register d) const;
  /// C, rounded to the design's accumulator.
  Real accumulator_of(Register c) const;

 private:
  template <class Sum>
  Register follow(const Line& a, const Line& b, Register c, B32 key, Flag& doubt) const;
  Register fused_floats(const Line& a, const Line& b, Register c) const;
  Register bits_of(const Real& x, Register nan) const;
  Register as_result(Bits nan) const;
  Register passed_on(Register nan) const;
  Register next_nan(const Line& a, const Line& b, int step, const Real& c, Register nan) const;

  Arithmetic arithmetic_;
  lanes::Plan plan_;
  int widest_sum_bits_ = 0;
  bool can_overflow_ = false;  ///< A product can.
};

}  // namespace guardbit::engine::ptx
