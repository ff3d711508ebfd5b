#pragma once

// The operations that the interpreter needs, on a double that the GPU will hold. With these as its
// Reals, one run of the interpreter writes the PTX of a design.

#include "isa/rounding.hpp"
#include "units/engine/ptx/writer.hpp"

namespace guardbit::engine::ptx {

class Real {
 public:
  Real(double value = 0) : value_(value) {}
  explicit Real(B64 bits) : held_(bits) {}
  /// Zero, a positive power of two or infinity. Its high word says all, and orders it.
  static Real power(B32 high_word);
  static Real from_float(B32 bits);

  bool is_known() const { return held_.bits == 0; }
  double value() const { return value_; }
  bool is_power() const;

  B64 bits() const;
  B32 high_word() const;
  /// Rounded to nearest.
  B32 to_float() const;

 private:
  double value_ = 0;
  Register held_;
};

Real operator+(const Real& x, const Real& y);
Real operator-(const Real& x, const Real& y);
Real operator*(const Real& x, const Real& y);
Flag operator<(const Real& x, const Real& y);
Flag operator>(const Real& x, const Real& y);
Flag operator>=(const Real& x, const Real& y);
Flag operator==(const Real& x, const Real& y);

Real lesser(const Real& x, const Real& y);
Real greater(const Real& x, const Real& y);
Real magnitude(const Real& x);
Real with_sign_of(const Real& x, const Real& sign);
Real choose(Flag which, const Real& x, const Real& y);
/// Whether code for that case is needed.
inline bool any(Flag which) { return !which.is_never(); }
Flag is_positive_zero(const Real& x);
Flag is_nan(const Real& x);
/// PTX's name for rz, rd, ru or rne.
std::string mode_of(Rounding rounding);
Real multiply_add(const Real& x, const Real& y, const Real& z, std::string_view mode = "rn");
Real round_toward_zero(const Real& x);
Real round_down(const Real& x);
Real round_up(const Real& x);
Real round_to_even(const Real& x);
Real power_of(const Real& x);
Real reciprocal(const Real& x);
/// As lanes::threshold_of().
Real threshold_of(B32 key, int random_bits);

}  // namespace guardbit::engine::ptx
