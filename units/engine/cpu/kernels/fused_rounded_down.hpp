#pragma once

// The Truncated-rounded rule on dense operands, in doubles, while the thread rounds down. Products
// are cut and summed as in fused_truncated.hpp, on a number M whose last place is 2^(P − F).
//
// c − M then has c's cut, since with 23 bits or more only a c below P has one. The cut of the
// products' sum under c is left out: it loses bits only where the window loses them too.

#include "units/engine/cpu/kernels/fused_factors.hpp"
#include "units/engine/cpu/kernels/rounded_down.hpp"
#include "units/engine/cpu/kernels/rounding_mode.hpp"

namespace guardbit::engine::cpu {
namespace {

class FusedRoundedDown {
 public:
  [[gnu::noinline, gnu::flatten]] static void run(const FloatPlan& plan,
                                                  const Block<float>& block) {
    const FusedRoundedDown kernel(plan);
    // More than a group's rows.
    constexpr unsigned held_rows = 2 * row_group;
    Row held[held_rows];
    const auto* a = static_cast<const Layout::RunOfA*>(block.a_fused);
    const auto* b = static_cast<const Layout::RunOfB*>(block.b_fused);
    TileWalk walk(Layout::rows_taken(block.rows), tile_rows, block.products, plan.fused_terms);
    for (int n = 0; n < walk.count; ++n, walk.advance(), a += kernel.runs_) {
      Row* c = held + walk.row % held_rows;
      float* d = block.d + std::ptrdiff_t{walk.row} * float_panel;
      if (walk.first == 0) widen(d, c);
      kernel.step(a, b + unsigned(walk.first) / sign_run, c);
      if (walk.first + plan.fused_terms == block.products) narrow(c, d);
    }
  }

 private:
  using Layout = FusedLayout<double>;
  using Row = Reals<Layout::across>;
  static constexpr int tile_rows = Layout::tile_rows;

  explicit FusedRoundedDown(const FloatPlan& plan)
      : runs_(plan.fused_terms / sign_run),
        lift_(doubles_lift(plan) + (0xFF << 20)),
        to_window_(spread<Doubles>(1.5 * lanes::two_to(52 - plan.window_bits))),
        to_result_(spread<Doubles>(1.5 * lanes::two_to(52 - float_point))) {}

  static void widen(const float* d, Row* c) {
    for (int i = 0; i < tile_rows; ++i) {
      Words ordered[panel_vectors];
      unrolled<panel_vectors>(
          [&](int v) { fetch_soon(d + row_group * float_panel + v * float_lanes); });
      for (Words& x : ordered)
        x = in_order_of_pairs(load<Words>(std::exchange(d, d + float_lanes)));
      c[i] = Row::widen<float>(ordered);
    }
  }

  static void narrow(const Row* c, float* d) {
    for (int i = 0; i < tile_rows; ++i) c[i].narrow(d + i * float_panel);
    for (const float* end = d + tile_rows * float_panel; d != end; d += float_lanes)
      store(d, in_order_of_lanes(load<Words>(d)));
  }

  void step(const Layout::RunOfA* a, const Layout::RunOfB* b, Row* c) const {
    Layout::Totals totals;
    unrolled<tile_rows>([&](int i) { totals.codes[i] = floor_code(FloatPlan::least_exponent); });
    int run = 0;
    do {
      unrolled<sign_run>([&](int k) { totals.raise_codes(a[run], b[run], k); });
      totals.count_negatives(a[run], b[run]);
      Layout::fetch_after(a + run);
    } while (++run < runs_);
    unrolled<tile_rows * panel_vectors>([&](int n) {
      const auto [i, v] = std::pair(n / panel_vectors, n % panel_vectors);
      const Words high = lift_ - (byte_of(totals.codes[i], v) << 20);
      const Words negatives = byte_of(totals.negatives[i], v);
      totals.sums[i][2 * v] = Doubles(paired<0>(negatives, high));
      totals.sums[i][2 * v + 1] = Doubles(paired<1>(negatives, high));
      c[i].v[2 * v] -= Doubles(paired<0>(Words{}, high));
      c[i].v[2 * v + 1] -= Doubles(paired<1>(Words{}, high));
    });
    // Keeps GCC from holding c in the registers that the sums need.
    asm volatile("" ::: "memory");
    run = 0;
    do {
      unrolled<sign_run>([&](int k) { totals.add_products(a[run], b[run], k); });
    } while (++run < runs_);
    unrolled<tile_rows * Layout::across>([&](int n) {
      const auto [i, v] = std::pair(n / Layout::across, n % Layout::across);
      c[i].v[v] = rounded(totals.sums[i][v] + c[i].v[v]);
    });
  }

  /// Down at the window, and then to nearest. A zero comes out positive.
  Doubles rounded(Doubles x) const {
    const auto power = Doubles(Longs(x) & lanes::exponent_mask);
    x = fused(power, -to_window_, x);
    x = fused_to_nearest(power, to_window_ - to_result_, x);
    return fused_to_nearest(power, to_result_, x);
  }

  const int runs_;
  const std::uint32_t lift_;  ///< The upper word of M, for a code of 0.
  const Doubles to_window_;
  const Doubles to_result_;
};

/// For a plan that has_hardware_cuts(). It leaves odd rows and tiny factors to run_rounded_down().
inline void run_fused_rounded_down(const FloatPlan& plan, const Block<float>& block) {
  const int rows = fused_rows<double>(plan, block);
  if (rows != 0) {
    const RoundingMode mode(Rounding::rd);
    FusedRoundedDown::run(plan, block);
  }
  if (rows != block.rows) run_rounded_down(plan, rows_from(rows, block));
}

}  // namespace
}  // namespace guardbit::engine::cpu
