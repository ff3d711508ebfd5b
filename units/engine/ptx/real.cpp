#include "units/engine/ptx/real.hpp"

#include <bit>

#include "isa/dither.hpp"
#include "isa/support/error.hpp"
#include "units/engine/plan/scalar.hpp"

namespace guardbit::engine::ptx {
namespace {

constexpr std::uint32_t high_sign = 0x8000'0000;

Real computed(std::string_view opcode, const Real& x) { return Real(B64::of(opcode, {x.bits()})); }

Real computed(std::string_view opcode, const Real& x, const Real& y) {
  return Real(B64::of(opcode, {x.bits(), y.bits()}));
}

Flag compared(const std::string& how, const Real& x, const Real& y) {
  if (x.is_power() && y.is_power()) {
    return Flag::of("setp." + how + ".s32", {x.high_word(), y.high_word()});
  }
  return Flag::of("setp." + how + ".f64", {x.bits(), y.bits()});
}

bool is_one(const Real& x) { return x.is_known() && x.value() == 1; }

}  // namespace

Real Real::power(B32 high_word) {
  Real x;
  x.held_ = high_word;
  return x;
}

Real Real::from_float(B32 bits) { return Real(B64::of("cvt.f64.f32", {bits})); }

bool Real::is_power() const {
  if (!is_known()) return held_.bits == 32;
  return (std::bit_cast<std::int64_t>(value_) & ~lanes::exponent_mask) == 0;
}

B64 Real::bits() const {
  if (is_known()) return std::bit_cast<std::uint64_t>(value_);
  return is_power() ? join(B32(0), held_) : held_;
}

B32 Real::high_word() const {
  if (is_known()) return std::bit_cast<std::uint64_t>(value_) >> 32;
  return is_power() ? held_ : halves_of(held_).second;
}

B32 Real::to_float() const { return B32::of("cvt.rn.f32.f64", {bits()}); }

// With its rounding written out, the assembler never fuses an operation with the next.
Real operator+(const Real& x, const Real& y) { return computed("add.rn.f64", x, y); }
Real operator-(const Real& x, const Real& y) { return computed("sub.rn.f64", x, y); }

Real operator*(const Real& x, const Real& y) {
  if (x.is_known() && y.is_known()) return x.value() * y.value();
  if (is_one(x) || is_one(y)) return is_one(x) ? y : x;
  const Real product = computed("mul.rn.f64", x, y);
  return x.is_power() && y.is_power() ? Real::power(product.high_word()) : product;
}

Flag operator<(const Real& x, const Real& y) { return compared("lt", x, y); }
Flag operator>(const Real& x, const Real& y) { return y < x; }
Flag operator>=(const Real& x, const Real& y) { return compared("ge", x, y); }
Flag operator==(const Real& x, const Real& y) { return compared("eq", x, y); }

Real lesser(const Real& x, const Real& y) {
  if (!x.is_power() || !y.is_power()) return choose(x < y, x, y);
  return Real::power(B32::of("min.s32", {x.high_word(), y.high_word()}));
}

Real greater(const Real& x, const Real& y) {
  if (x.is_known() && y.is_known()) return lanes::greater(x.value(), y.value());
  if (!x.is_power() || !y.is_power()) return choose(x > y, x, y);
  return Real::power(maximum(x.high_word(), y.high_word()));
}

Real magnitude(const Real& x) { return computed("abs.f64", x); }

Real with_sign_of(const Real& x, const Real& sign) {
  const auto [low, high] = halves_of(x.bits());
  return Real(B64(join(low, (B32(high) & ~high_sign) | (sign.high_word() & high_sign))));
}

Real choose(Flag which, const Real& x, const Real& y) {
  if (x.is_power() && y.is_power()) return Real::power(select(which, x.high_word(), y.high_word()));
  return Real(B64(select(which, x.bits(), y.bits())));
}

Flag is_positive_zero(const Real& x) { return Flag::of("setp.eq.s64", {x.bits(), B64(0)}); }
Flag is_nan(const Real& x) { return !(x == x); }  // NOLINT(misc-redundant-expression)

std::string mode_of(Rounding rounding) {
  switch (rounding) {
    case Rounding::rz: return "rz";
    case Rounding::rd: return "rm";
    case Rounding::ru: return "rp";
    case Rounding::rne: return "rn";
    case Rounding::rna:
    case Rounding::ro:
    case Rounding::sr: break;
  }
  broken_invariant("PTX has the rounding", std::source_location::current());
}

Real multiply_add(const Real& x, const Real& y, const Real& z, std::string_view mode) {
  if (is_one(y)) return computed("add." + std::string(mode) + ".f64", x, z);
  return Real(B64::of("fma." + std::string(mode) + ".f64", {x.bits(), y.bits(), z.bits()}));
}

Real round_toward_zero(const Real& x) { return computed("cvt.rzi.f64.f64", x); }
Real round_down(const Real& x) { return computed("cvt.rmi.f64.f64", x); }
Real round_up(const Real& x) { return computed("cvt.rpi.f64.f64", x); }
Real round_to_even(const Real& x) { return computed("cvt.rni.f64.f64", x); }

Real power_of(const Real& x) {
  if (x.is_known()) return lanes::power_of(x.value());
  return Real::power(x.high_word() & lanes::exponent_mask >> 32);
}

Real reciprocal(const Real& x) { return Real::power((lanes::twice_one >> 32) - x.high_word()); }

Real threshold_of(B32 key, int random_bits) {
  // As a fraction of a number from 1 to 2, the draw needs no conversion.
  constexpr int bits_in_high_word = 20;
  const B32 all = draw(key, 32);
  const auto kept = static_cast<std::uint32_t>(low_mask(random_bits) << (32 - random_bits));
  const B32 low = random_bits <= bits_in_high_word ? B32(0) : (all & kept) << bits_in_high_word;
  return Real(2.0) - Real(B64(join(low, (all >> 12 & kept >> 12) | 0x3ff0'0000)));
}

}  // namespace guardbit::engine::ptx
