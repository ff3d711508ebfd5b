#pragma once

// The two rounded-down rules, into a format with a float's range. The products' sum must fit 32
// bits.

#include "units/engine/cpu/kernels/float_products.hpp"

namespace guardbit::engine::cpu {
namespace {

/// The sum of a step's products, or of every other one, across a panel.
struct ProductSum {
  Ints power[panel_vectors];  ///< The bits of 2^P.
  Ints sum[panel_vectors];    ///< In units of 2^(P − F).
};

using ProductSums = ProductSum[row_group];

template <int groups, int length>
[[gnu::noinline, gnu::flatten]] void sum_products(const Block<float>& block, int row, int rows,
                                                  int first, int end, int fraction_bits,
                                                  ProductSums& sums) {
  FloatProducts<length, groups> products(block, row, first, end);
  for (int i = 0; i < rows; ++i, products.next_row()) {
    products.prefetch();
    // No c is so small that this floor lifts E.
    const Bytes codes = products.codes(FloatPlan::least_exponent);
    Floats to_units[panel_vectors];
    Words sum[panel_vectors] = {};
    unrolled<panel_vectors>([&](int v) {
      sums[i].power[v] = power_bits(codes, v);
      to_units[v] = units_under(sums[i].power[v], fraction_bits);
    });
    products.factors(
        [&](int v, Floats a, Floats b) { sum[v] += Words(truncate(a * b * to_units[v])); });
    unrolled<panel_vectors>([&](int v) { sums[i].sum[v] = Ints(sum[v]); });
  }
}

/// For any roundings. `odd` is null unless the rule is the grouped one.
[[gnu::noinline, gnu::flatten]] inline void add_to_c_in_doubles(const FloatPlan plan,
                                                                const Block<float>& block,
                                                                int first_row, int rows, int first,
                                                                const ProductSum* even,
                                                                const ProductSum* odd) {
  float* at = block.d + first_row * float_panel;
  for (int half = 0; half < 2 * rows; ++half, at += HalfPanel::size) {
    const int row = half / 2;
    const int v = half % 2 * panel_vectors / 2;
    const Draws draws(block, first_row + row, v * float_lanes, first, plan.random_bits);
    const auto aligned = [&](const HalfPanel& x, int site) {
      return plan.alignment == Rounding::rd ? round_down(x)
                                            : draws.rounded(x, plan.alignment, site);
    };
    HalfPanel power = HalfPanel::widen<float>(even[row].power + v);
    HalfPanel sum = HalfPanel::widen<std::int32_t>(even[row].sum + v);
    if (odd != nullptr) {
      const HalfPanel own = power;
      const HalfPanel other = HalfPanel::widen<float>(odd[row].power + v);
      power = greater(own, other);
      sum = aligned(sum * (own * reciprocal(power)), 0) +
            aligned(HalfPanel::widen<std::int32_t>(odd[row].sum + v) * (other * reciprocal(power)),
                    1);
    }

    HalfPanel c = HalfPanel::widen<float>(at);
    const HalfPanel top = greater(power, power_of(c));
    if (odd != nullptr) c = choose(power_of(c) < top * lanes::two_to(-plan.reach), 0.0, c);

    // In units of 2^(E − sum_bits). Adding +0 makes an exact zero positive.
    const int guard = plan.sum_bits - plan.fraction_bits;
    const HalfPanel total = exact_multiply_add(
        aligned(c * over(plan.fraction_bits, top), plan.c_site), lanes::two_to(guard),
        aligned(sum * power * over(guard, top), plan.c_site - 1));
    const HalfPanel unit = top * lanes::two_to(-plan.sum_bits);
    round_result(exact_multiply_add(total, unit, 0.0), plan, draws, plan.window_bits).narrow(at);
  }
}

/// How far the power `low` lies below `high`, both as bits.
inline Ints places_between(Ints high, Ints low) { return (high - low) >> float_point; }
/// floor(x / 2^places)
inline Ints shifted_down(Ints x, Ints places) { return x >> smaller(places, spread<Ints>(31)); }

/// The same for a plan that has_hardware_cuts(). The total is `whole` + `guard` / 256, in units of
/// 2^(E − F).
[[gnu::noinline, gnu::flatten]] inline void add_to_c_in_integers(const FloatPlan plan,
                                                                 const ProductSum* even,
                                                                 const ProductSum* odd, int rows,
                                                                 float* at) {
  for (int row = 0; row < rows; ++row) {
    for (int v = 0; v < panel_vectors; ++v, at += float_lanes) {
      __builtin_prefetch(at + row_group * float_panel);
      Ints power = even[row].power[v];
      Ints sum = even[row].sum[v];
      auto c = load<Floats>(at);
      const Ints c_power = Ints(c) & float_exponent_mask;
      if (odd != nullptr) {
        const Ints own = power;
        power = larger(own, odd[row].power[v]);
        sum = shifted_down(sum, places_between(power, own)) +
              shifted_down(odd[row].sum[v], places_between(power, odd[row].power[v]));
        c = Floats(Ints(c) & (places_between(power, c_power) <= plan.reach));
      }
      const Ints top = larger(power, c_power);
      const Ints below = places_between(top, power);
      // Any c more than 60 places down is cut alike, and must not underflow on the way.
      const Ints scaled_from = c_power + smaller(top - c_power, spread<Ints>(60 << float_point));
      const Ints whole = truncate(round_down(c * units_under(scaled_from, plan.fraction_bits))) +
                         shifted_down(sum, below);
      const Ints near = smaller(below, spread<Ints>(8));
      const Words guard = Words(shifted_down(sum, below - near)) << Words(8 - near) & 0xFF;

      // The window drops as many guard bits as the magnitude has above 2^F. Without a guard bit
      // set, it does not matter that a negative total's complement is one short.
      const Ints excess = (whole ^ (whole >> 31)) >> plan.fraction_bits;
      const Ints dropped = exponent_of(to_floats(excess + excess + 1));
      const auto low = Ints((Words(whole) & 0xFF) << 8 | guard >> Words(dropped) << Words(dropped));
      const Floats total =
          exact_fused(to_floats(low), spread<Floats>(0x1p-8F), to_floats(whole & ~0xFF));
      store(at, total * Floats(top - (plan.fraction_bits << float_point)));
    }
  }
}

inline void run_rounded_down(const FloatPlan& plan, const Block<float>& block) {
  const int length = run_length(plan, block);
  const int groups = plan.reach != 0 ? 2 : 1;
  const bool by_eights = length != 1 && (plan.products | plan.fused_terms) % 8 == 0;
  const auto sum = groups == 2   ? (by_eights ? sum_products<2, 8> : sum_products<2, 1>)
                   : length != 1 ? sum_products<1, 4>
                                 : sum_products<1, 1>;
  const bool in_integers = plan.has_hardware_cuts();
  const int least_sure =
      least_sure_exponent(block, plan.fraction_bits + plan.product_bits, plan.sum_bits);
  for_each_step(plan, block, [&](int row, int rows, int first, int end) {
    ProductSums sums[2];
    for (int g = 0; g < groups; ++g) {
      if (least_sure > -float_bias) [[unlikely]] {
        doubt_low_exponents(block, row, rows, first + g, end, least_sure, false, groups);
      }
      sum(block, row, rows, first + g, end, plan.fraction_bits, sums[g]);
    }
    const ProductSum* odd = groups == 2 ? sums[1] : nullptr;
    in_integers ? add_to_c_in_integers(plan, sums[0], odd, rows, block.d + row * float_panel)
                : add_to_c_in_doubles(plan, block, row, rows, first, sums[0], odd);
  });
}

}  // namespace
}  // namespace guardbit::engine::cpu
