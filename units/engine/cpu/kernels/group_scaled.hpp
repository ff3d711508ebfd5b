#pragma once

// The Group-scaled rule on inputs so narrow that a float holds each group's sum, scales included.

#include "units/engine/cpu/kernels/float_products.hpp"

namespace guardbit::engine::cpu {
namespace {

struct GroupSum {
  /// The bits of 2^(the scales' exponents); 0 if all products are zero.
  Ints power[panel_vectors];
  Floats sum[panel_vectors];
};

using GroupSums = GroupSum[row_group][arithmetic::max_fused_terms / arithmetic::group_size];

/// Whether alignment is sure to drop nothing in these rows' next step, as is usual with scales that
/// lie close together. No exponent is needed then.
inline bool cuts_nothing(const FloatPlan& plan, const Block<float>& block, int row, int rows) {
  // Under an E up to `most`, no product is cut.
  const int most = block.a_extent.smallest_exponent + block.b_extent.smallest_exponent +
                   plan.last_place + plan.sum_bits;
  const int top = larger(block.a_extent.largest_exponent + block.b_extent.largest_exponent,
                         larger(plan.floor, plan.least_c_exponent));
  // c is cut only under a larger term. Those bounds keep its units within a float's range.
  if (top > most || plan.sum_bits < float_point || top > plan.sum_bits + 20 || top < -64)
    return false;
  const auto to_units = static_cast<float>(lanes::two_to(plan.sum_bits - top));
  const std::int32_t too_large = float_bits(smaller(most + 1, float_bias));
  Ints cut{};
  for (int at = row * float_panel; at < (row + rows) * float_panel; at += float_lanes) {
    const auto c = load<Floats>(block.d + at);
    cut |= (round_down(c * to_units) != c * to_units) | (size_bits(c) >= too_large);
  }
  return !any_lane(Longs(cut));
}

/// For the panel's vectors from v on.
inline HalfPanel whole_sum(const GroupSum* groups, int count, int v, HalfPanel sum) {
  for (int g = 0; g < count; ++g) sum = sum + HalfPanel::widen<float>(groups[g].sum + v);
  return sum;
}

/// For a plan that only_cuts(), and a step that cuts_nothing().
inline void add_and_cut(int result_bits, const GroupSums& groups, int count, int rows, float* c) {
  const std::int64_t kept = std::int64_t{-1} << (52 - result_bits);
  for (unsigned half = 0; half < 2U * rows; ++half, c += HalfPanel::size) {
    for (int i = 0; i < 2; ++i) fetch_soon(c + row_group * float_panel + i * float_lanes);
    // The groups' sums are never −0, so neither is this.
    const HalfPanel sum =
        whole_sum(groups[half / 2], count, half % 2 * 2, HalfPanel::widen<float>(c));
    HalfPanel::each([&](int i) { return Longs(sum.v[i]) & kept; }).narrow(c);
  }
}

inline HalfPanel aligned_sum(const FloatPlan& plan, const GroupSum* groups, int count, int v,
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
  return sum * reciprocal(to_units);
}

template <int length>
[[gnu::noinline, gnu::flatten]] void find_powers(const Block<float>& block, int row, int rows,
                                                 int first, int end, GroupSums& groups) {
  for (int k = first, count = 0; k < end; k += arithmetic::group_size, ++count) {
    FloatProducts<length> products(block, row, k, smaller(k + arithmetic::group_size, end));
    for (int i = 0; i < rows; ++i, products.next_row()) {
      products.prefetch();
      const Bytes codes = products.codes(-float_bias);
      unrolled<panel_vectors>([&](int v) { groups[i][count].power[v] = power_bits(codes, v); });
    }
  }
}

/// Of any operands.
[[gnu::noinline, gnu::flatten]] inline void sum_groups(const Block<float>& block, int row, int rows,
                                                       int first, int end, GroupSums& groups) {
  for (int k = first, count = 0; k < end; k += arithmetic::group_size, ++count) {
    FloatProducts<1> products(block, row, k, smaller(k + arithmetic::group_size, end));
    for (int i = 0; i < rows; ++i, products.next_row()) {
      products.prefetch();
      Floats sums[panel_vectors] = {};
      products.factors([&](int v, Floats a, Floats b) { sums[v] = exact_fused(a, b, sums[v]); });
      unrolled<panel_vectors>([&](int v) { groups[i][count].sum[v] = sums[v]; });
    }
  }
}

/// The same for whole groups of dense operands, whose rows share each load of b.
[[gnu::noinline, gnu::flatten]] inline void sum_dense_groups(const Block<float>& block, int row,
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
      unrolled<tile_rows>([&](int i) { fetch_soon(block.a + in_a[i] + row_group * pitch + k); });
      for (const std::ptrdiff_t last = k + arithmetic::group_size; k < last; ++k) {
        unrolled<panel_vectors>([&](int v) {
          const Floats b = in_register(load<Floats>(block.b + k * float_panel + v * float_lanes));
          unrolled<tile_rows>([&](int i) {
            sums[i][v] = exact_fused(spread<Floats>(block.a[in_a[i] + k]), b, sums[i][v]);
          });
        });
      }
      unrolled<tile_rows * panel_vectors>([&](int n) {
        const auto [i, v] = std::pair(n / panel_vectors, n % panel_vectors);
        groups[top + i][count].sum[v] = sums[i][v];
      });
    }
  }
}

[[gnu::flatten]] inline void run_group_scaled(const FloatPlan& given, const Block<float>& block) {
  const FloatPlan plan = given;
  const bool dense = run_length(plan, block) == arithmetic::group_size;
  for_each_step(plan, block, [&](int first_row, int rows, int first, int end) {
    GroupSums groups;
    const int count = (end - first - 1) / arithmetic::group_size + 1;
    (dense ? sum_dense_groups : sum_groups)(block, first_row, rows, first, end, groups);
    const bool cuts = !cuts_nothing(plan, block, first_row, rows);
    if (cuts) {
      (dense ? find_powers<arithmetic::group_size> : find_powers<1>)(block, first_row, rows, first,
                                                                     end, groups);
    } else if (plan.only_cuts()) {
      return add_and_cut(plan.result_bits, groups, count, rows, block.d + first_row * float_panel);
    }
    for (int row = first_row; row < first_row + rows; ++row) {
      for (int v = 0; v < panel_vectors; v += panel_vectors / 2) {
        const float* at = block.d + row * float_panel + v * float_lanes;
        for (int i = 0; i < 2; ++i) fetch_soon(at + row_group * float_panel + i * float_lanes);
        const Draws draws(block, row, v * float_lanes, first, plan.random_bits);
        const GroupSum* own = groups[row - first_row];
        const HalfPanel c = HalfPanel::widen<float>(at);
        const HalfPanel sum =
            cuts ? aligned_sum(plan, own, count, v, c, draws) : whole_sum(own, count, v, c);
        store_result(round_result(sum, plan, draws) + 0.0, plan, block, row, v);
      }
    }
  });
}

}  // namespace
}  // namespace guardbit::engine::cpu
