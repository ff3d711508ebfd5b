#include "units/engine/ptx/sums.hpp"

#include <cmath>
#include <utility>

#include "isa/support/error.hpp"

namespace guardbit::engine::ptx {
namespace {

thread_local Adding* current_adding = nullptr;

/// Each part of a sum of up to 512 doubles holds so many more of its bits.
constexpr int bits_in_a_part = 53 - 9;

using Two = lanes::Pair<Real>;

Flag is_odd(const Real& x) { return round_down(x * 0.5) * 2.0 < x; }

/// Adds neighbours from the bottom up, and says whether that changed any.
Flag sweep(std::vector<Real>& parts) {
  Flag changed;
  for (std::size_t i = parts.size() - 1; i != 0; --i) {
    const Two both = Two::sum(parts[i - 1], parts[i]);
    changed = changed || !(both.high == parts[i - 1]);
    parts[i - 1] = both.high;
    parts[i] = both.low;
  }
  return changed;
}

/// Kahan's distillation.
void distil(std::vector<Real>& parts) {
  if (parts.size() == 2) {
    sweep(parts);
    return;
  }
  std::vector<Variable> held;
  for (const Real& part : parts) held.emplace_back(part.bits());
  const auto read = [&] {
    for (std::size_t i = 0; i < parts.size(); ++i) parts[i] = Real(B64(held[i].get()));
  };
  repeat([&] {
    read();
    const Flag changed = sweep(parts);
    for (std::size_t i = 0; i < parts.size(); ++i) held[i].set(parts[i].bits());
    return in_any_lane(changed && lanes::is_finite(parts[0]));
  });
  read();
}

}  // namespace

Real cut_bits(const Real& x, const lanes::CutPlan& cut) {
  const int dropped = formats::f64.fraction_bits - std::ilogb(cut.units);
  if (!cut.cuts || dropped <= 0) return x;
  const Bits lost = low_mask(dropped);
  const auto plus = [](B64 a, B64 b) { return B64::of("add.s64", {a, b}); };
  const auto masked = [](B64 a, Bits mask) { return B64::of("and.b64", {a, B64(mask)}); };
  B64 bits = x.bits();
  switch (cut.rounding) {
    case Rounding::rz: break;
    case Rounding::sr: broken_invariant("sr has its draw", std::source_location::current());
    case Rounding::rd: bits = plus(bits, select(x.high_word() < 0, B64(lost), B64(0))); break;
    case Rounding::ru: bits = plus(bits, select(x.high_word() < 0, B64(0), B64(lost))); break;
    case Rounding::rna: bits = plus(bits, lost / 2 + 1); break;
    case Rounding::ro: bits = B64::of("or.b64", {bits, plus(masked(bits, lost), lost)}); break;
    case Rounding::rne:
      bits = plus(plus(bits, lost / 2), masked(B64::of("shr.u64", {bits, B32(dropped)}), 1));
  }
  return Real(masked(bits, ~lost));
}

Adding::Adding(int widest_sum_bits)
    : parts(widest_sum_bits <= 53 ? 1 : (widest_sum_bits - 1) / bits_in_a_part + 1) {
  current_adding = this;
}

Adding::~Adding() { current_adding = nullptr; }

Adding& Adding::current() { return *current_adding; }

Bracketed Bracketed::to_integer(Rounding rounding) const {
  return {lanes::rounded(high, rounding)};
}

Real normalised(const Bracketed& sum, const lanes::NormaliserPlan& to) {
  Adding& adding = Adding::current();
  if (adding.parts == 1 || to.result != lanes::NormaliserPlan::Result::real) {
    return lanes::normalised(sum, to);
  }
  const Real power = sum.power();
  adding.doubt = adding.doubt || power >= to.overflow / 2 || (power < to.least && power > 0.0);
  const Real x = cut_bits(cut_bits(sum.high, to.window), to.last);
  return std::signbit(to.zero) ? x : x + to.zero;
}

Bracket exact_multiply_add(const Real& x, const Real& y, const Bracket& z) {
  return {multiply_add(x, y, z.down, "rm"), multiply_add(x, y, z.up, "rp")};
}

Expansion Expansion::settled(std::vector<Real> parts) {
  const Real first = parts[0];
  if (parts.size() == 1) return of(first);
  distil(parts);
  // A sum of zeros keeps the sign that the first part gave it.
  const Flag alone = !lanes::is_finite(first) || (first == 0.0 && parts[0] == 0.0);
  Expansion sum = of(choose(alone, first, parts[0]));
  for (std::size_t i = 1; i < parts.size(); ++i) sum.low.push_back(choose(alone, 0.0, parts[i]));
  return sum;
}

Expansion Expansion::times(const Real& power) const {
  Expansion product = of(high * power);
  for (const Real& part : low) product.low.push_back(part * power);
  return product;
}

Real Expansion::power() const { return low.empty() ? power_of(high) : Two{high, low[0]}.power(); }

Expansion Expansion::to_integer(Rounding rounding) const {
  if (low.empty()) return of(lanes::rounded(high, rounding));
  // The binary point lies within one part. Those above are whole, and the next only breaks ties.
  std::vector<Real> parts = low;
  parts.insert(parts.begin(), high);
  std::vector<Flag> holds_point;
  Flag is_whole = Flag::known(true);
  Flag odd;
  Real split;
  Real below;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Flag here = holds_point.emplace_back(is_whole && !(round_down(parts[i]) == parts[i]));
    split = choose(here, parts[i], split);
    if (i + 1 < parts.size()) below = choose(here, parts[i + 1], below);
    is_whole = is_whole && !here;
    parts[i] = choose(is_whole, parts[i], 0.0);
    odd = odd != is_odd(parts[i]);
  }
  const Real kept = round_down(split);
  const Real middle = kept + 0.5;
  const Flag above = split > middle || (split == middle && below > 0.0);
  const Flag tie = split == middle && below == 0.0;
  // A small number of the same sign, parity and side of the middle rounds the same way.
  const Real base = with_sign_of(4.0, high) + choose(odd != is_odd(kept), 1.0, 0.0);
  const Real fraction = choose(above, 0.75, choose(tie, 0.5, 0.25));
  const Real last = kept + (lanes::rounded(base + fraction, rounding) - base);
  for (std::size_t i = 0; i < parts.size(); ++i) parts[i] = choose(holds_point[i], last, parts[i]);
  Expansion result = settled(std::move(parts));
  result.high = with_sign_of(result.high, high);
  return result;
}

Expansion Expansion::to_integer_from(const Real& threshold) const {
  if (low.empty()) return of(lanes::rounded_from(high, threshold));
  std::vector<Real> parts = low;
  parts.insert(parts.begin(), high);
  parts.push_back(with_sign_of(Real(1.0) - threshold, high));
  Expansion result = settled(std::move(parts)).to_integer(Rounding::rz);
  result.high = with_sign_of(result.high, high);
  return result;
}

}  // namespace guardbit::engine::ptx

namespace guardbit::engine::lanes {

void Adder<ptx::Bracketed>::add(const ptx::Bracketed& x) {
  high = exact_multiply_add(x.high, 1.0, high);
}

/// Rounding up gives a zero the sign that rounding to nearest does.
ptx::Bracketed Adder<ptx::Bracketed>::total() const {
  ptx::Adding& adding = ptx::Adding::current();
  if (adding.parts > 1) adding.doubt = adding.doubt || high.down < high.up;
  return {high.up};
}

void Adder<ptx::Expansion>::add(const ptx::Expansion& x) {
  add(Single<ptx::Real>{x.high});
  // Beside an infinity or a zero, these are zeros, which must not change the sum's sign.
  for (const ptx::Real& part : x.low) add(Single<ptx::Real>{choose(part == 0.0, -0.0, part)});
}

void Adder<ptx::Expansion>::add(const Single<ptx::Real>& x) {
  if (parts_[0].is_known()) {
    parts_[0] = parts_[0] + x.high;
    return;
  }
  const bool is_full = parts_.size() == ptx::Adding::current().parts;
  ptx::Real rest = x.high;
  for (std::size_t i = 0; i + is_full < parts_.size(); ++i) {
    const auto both = Pair<ptx::Real>::sum(parts_[i], rest);
    parts_[i] = both.high;
    rest = both.low;
  }
  if (is_full) {
    parts_.back() = parts_.back() + rest;
  } else {
    parts_.push_back(rest);
  }
}

}  // namespace guardbit::engine::lanes
