#pragma once

// The Group-scaled rule on inputs so narrow that a float holds each group's sum, scales included.

#include "units/engine/cpu/kernels/float_products.hpp"

namespace guardbit::engine::cpu {
namespace {

struct GroupSum {
  Ints
      power[panel_vectors];  ///< The bits of 2^(the scales' exponents); 0 if all products are zero.
  Floats sum[panel_vectors];
};

/// For the panel's vectors from v on.
inline HalfPanel add_groups(const FloatPlan& plan, const GroupSum* groups, int count, int v,
                            const HalfPanel& c, const Draws& draws) {
  HalfPanel top = greater(lanes::power_in_format(c, lanes::two_to(plan.least_c_exponent)),
                          lanes::two_to(larger(plan.floor, -4 * float_bias)));
  for (int g = 0; g < count; ++g) top = greater(top, HalfPanel::widen<float>(groups[g].power + v));
  const HalfPanel to_units = over(plan.sum_bits, top);
  HalfPanel sum = draws.rounded(c * to_units, plan.alignment, plan.c_site);
  for (int g = 0; g < count; ++g) {
    sum = sum +
          draws.rounded(HalfPanel::widen<float>(groups[g].sum + v) * to_units, plan.alignment, g);
  }
  return round_result(sum * reciprocal(to_units), plan, draws) + 0.0;
}

using GroupSums = GroupSum[row_group][arithmetic::max_fused_terms / arithmetic::group_size];

/// Of any operands. Returns how many groups the step has.
[[gnu::noinline, gnu::flatten]] inline int sum_groups(const Block<float>& block, int row, int rows,
                                                      int first, int end, GroupSums& groups) {
  int count = 0;
  for (int k = first; k < end; k += arithmetic::group_size, ++count) {
    FloatProducts<1> products(block, row, k, smaller(k + arithmetic::group_size, end));
    for (int i = 0; i < rows; ++i, products.next_row()) {
      products.prefetch();
      GroupSum group{};
      const Bytes codes = products.codes(-float_bias);
      unrolled<panel_vectors>([&](int v) { group.power[v] = power_bits(codes, v); });
      products.factors(
          [&](int v, Floats a, Floats b) { group.sum[v] = exact_fused(a, b, group.sum[v]); });
      groups[i][count] = group;
    }
  }
  return count;
}

/// The same for whole groups of dense operands, whose rows share each load of b.
[[gnu::noinline, gnu::flatten]] inline int sum_dense_groups(const Block<float>& block, int row,
                                                            int rows, int first, int end,
                                                            GroupSums& groups) {
  constexpr int tile_rows = vector_bytes == 64 ? 4 : 2;
  const std::ptrdiff_t pitch = block.products;
  for (int top = 0; top < rows; top += tile_rows) {
    // A short tile repeats its last row.
    std::ptrdiff_t in_a[tile_rows];
    unrolled<tile_rows>([&](int i) { in_a[i] = (row + smaller(top + i, rows - 1)) * pitch; });
    for (std::ptrdiff_t k = first, count = 0; k < end; ++count) {
      Floats sums[tile_rows][panel_vectors] = {};
      Bytes codes[tile_rows];
      unrolled<tile_rows>([&](int i) {
        codes[i] = floor_code(-float_bias);
        fetch_soon(block.a + in_a[i] + row_group * pitch + k);
        fetch_soon(block.a_exponents + in_a[i] + row_group * pitch + k);
      });
      for (const std::ptrdiff_t last = k + arithmetic::group_size; k < last; ++k) {
        unrolled<panel_vectors>([&](int v) {
          const Floats b = in_register(load<Floats>(block.b + k * float_panel + v * float_lanes));
          unrolled<tile_rows>([&](int i) {
            sums[i][v] = exact_fused(spread<Floats>(block.a[in_a[i] + k]), b, sums[i][v]);
          });
        });
        const Bytes b = in_register(load<Bytes>(block.b_exponents + k * float_lanes));
        unrolled<tile_rows>([&](int i) {
          const auto a = spread<Words>(load<std::uint32_t>(block.a_exponents + in_a[i] + k));
          codes[i] = smaller(codes[i], add_saturating(Bytes(a), b));
        });
      }
      unrolled<tile_rows * panel_vectors>([&](int n) {
        const auto [i, v] = std::pair(n / panel_vectors, n % panel_vectors);
        groups[top + i][count].power[v] = power_bits(codes[i], v);
        groups[top + i][count].sum[v] = sums[i][v];
      });
    }
  }
  return (end - first) / arithmetic::group_size;
}

[[gnu::flatten]] inline void run_group_scaled(const FloatPlan& given, const Block<float>& block) {
  const FloatPlan plan = given;
  const auto sum =
      run_length(plan, block) == arithmetic::group_size ? sum_dense_groups : sum_groups;
  for_each_step(plan, block, [&](int first_row, int rows, int first, int end) {
    GroupSums groups;
    const int count = sum(block, first_row, rows, first, end, groups);
    for (int row = first_row; row < first_row + rows; ++row) {
      for (int v = 0; v < panel_vectors; v += panel_vectors / 2) {
        const float* at = block.d + row * float_panel + v * float_lanes;
        for (int i = 0; i < 2; ++i) fetch_soon(at + row_group * float_panel + i * float_lanes);
        const Draws draws(block, row, v * float_lanes, first, plan.random_bits);
        store_result(
            add_groups(plan, groups[row - first_row], count, v, HalfPanel::widen<float>(at), draws),
            plan, block, row, v);
      }
    }
  });
}

}  // namespace
}  // namespace guardbit::engine::cpu
