#include "units/engine/ptx/ordinary.hpp"

#include <algorithm>
#include <cmath>

#include "isa/dither.hpp"

namespace guardbit::engine::ptx {
namespace {

/// Ordinary data reaches the subnormals of a format whose least normal number is above this.
constexpr double least_of_wide_format = 0x1p-60;

void doubt_if(Flag flag) { Adding::current().doubt = Adding::current().doubt || flag; }

/// `size` must not be negative.
Real signed_as(const Real& x, const Real& size) {
  const auto [low, high] = halves_of(size.bits());
  return Real(B64(join(low, B32(high) | (x.high_word() & 0x8000'0000))));
}

Real cut_quickly(const Real& x, const lanes::CutPlan& cut) {
  const int dropped = formats::f64.fraction_bits - std::ilogb(cut.units);
  const bool by_adding =
      cut.rounding == Rounding::rne || cut.rounding == Rounding::rd || cut.rounding == Rounding::ru;
  if (!cut.cuts || !by_adding || dropped < 2) return cut_bits(x, cut);
  // The last place of this is the last that the cut keeps.
  const B32 high_word = power_of(x).high_word() + ((dropped << 20) + (1 << 19));
  const Real magic(B64(join(B32(0), high_word)));
  return multiply_add(x, 1.0, magic, mode_of(cut.rounding)) - magic;
}

}  // namespace

void doubt_unless_equal(const Real& x, const Real& y) { doubt_if(!(x == y)); }

Real Ordinary::exact() const {
  if (down) doubt_unless_equal(high, *down);
  return high;
}

/// An addition that rounds toward zero never reaches an integer that the exact sum does not.
Ordinary Ordinary::to_integer_from(const Draw& drawn) const {
  const Real x = exact();
  const B32 bits = draw(drawn.key, drawn.bits);
  // Sites take turns between two ways, since the first alone would wait for the conversion unit.
  if (!drawn.is_odd || Adding::current().width->bits() > 51) {
    const Real outward = signed_as(x, Real(B64::of("cvt.rn.f64.u32", {bits})));
    return of(round_toward_zero(multiply_add(outward, lanes::two_to(-drawn.bits), x, "rz")));
  }
  // The draw is the low word of `base`, and 2^52 has no fraction.
  const Real base = lanes::two_to(52 - drawn.bits);
  const auto [value, power] = factors.value_or(std::pair(x, 1.0));
  const Real sum =
      multiply_add(magnitude(value), power, Real(B64(join(bits, base.high_word()))), "rz");
  return of(signed_as(value, multiply_add(sum, 1.0, 0x1p52 - base.value(), "rz") - 0x1p52));
}

bool stays_within_range(const lanes::NormaliserPlan& to) {
  return to.result == lanes::NormaliserPlan::Result::real && to.least <= least_of_wide_format &&
         to.window.rounding != Rounding::sr && to.last.rounding != Rounding::sr;
}

Real normalised_within_range(const Ordinary& sum, const lanes::NormaliserPlan& to) {
  const arithmetic::Width& width = *Adding::current().width;
  const double most = std::min(to.overflow, lanes::most_accumulator) / 2;
  const double least = 2 * std::max(to.least, 1 / lanes::most_accumulator);
  const Real power = sum.power();
  if (std::ldexp(1.0, width.max_exponent + width.integer_bits) > most) doubt_if(power >= most);
  if (std::ldexp(1.0, width.min_exponent - width.fraction_bits) < least)
    doubt_if(power < least && power > 0.0);
  const auto once = [&](const Real& x, const lanes::CutPlan& cut) {
    return width.bits() <= std::ilogb(cut.units) + 1 ? x : cut_quickly(x, cut);
  };
  const auto cut = [&](const Real& x) { return once(once(x, to.window), to.last); };
  const Real x = cut(sum.high);
  if (sum.down) doubt_unless_equal(x, cut(*sum.down));
  return x;
}

std::optional<Ordinary> exact_multiply_add(const Real& x, const Real& y,
                                           const std::optional<Ordinary>& z) {
  if (!z) return Ordinary::of(x * y);
  if (Adding::current().parts == 1) return Ordinary::of(multiply_add(x, y, z->high));
  return Ordinary{multiply_add(x, y, z->high, "rp"),
                  multiply_add(x, y, z->down.value_or(z->high), "rm")};
}

}  // namespace guardbit::engine::ptx
