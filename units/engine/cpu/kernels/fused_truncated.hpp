#pragma once

// The Truncated and Scaled rules on dense operands, at one fused multiply-add for each product.
//
// A number near 1.5 × 2^(E − F + its fraction bits) has its last place at the cut. While the thread
// rounds toward zero, a product that is added to it is therefore cut toward −∞. Each a is made
// larger by one last place, and each zero becomes a tiny number, so that no product lies on a cut.
// Every negative product then comes out just one unit too low, and those are counted by their
// signs.

#include <utility>

#include "units/engine/cpu/kernels/fused_factors.hpp"
#include "units/engine/cpu/kernels/truncated.hpp"

namespace guardbit::engine::cpu {
namespace {

/// `wide` is as in TruncatedKernel. The multiply-adds leave half of some processors' vector units
/// idle. So while one tile's go on, the tile before is finished, the next is begun, and the
/// exponents of the one after that are found.
template <class Real, bool wide>
class FusedKernel {
 public:
  [[gnu::noinline, gnu::flatten]] static void run(const FloatPlan& plan,
                                                  const Block<float>& block) {
    const FusedKernel kernel(plan, block);
    TileWalk walk(Layout::rows_taken(block.rows), tile_rows, block.products, plan.fused_terms);
    const auto* a = static_cast<const RunOfA*>(block.a_fused);
    const auto take = [&](Tile& tile) {
      tile.c = block.d + std::ptrdiff_t{walk.row} * float_panel;
      tile.b = static_cast<const RunOfB*>(block.b_fused) + unsigned(walk.first) / sign_run;
      walk.advance();
    };
    float unused[tile_rows * float_panel];
    Tile tiles[4];
    Tile* before = tiles;
    Tile* now = tiles + 1;
    Tile* next = tiles + 2;
    Tile* later = tiles + 3;
    *before = {.c = unused};
    for (Tile* tile : {now, next}) {
      for (int i = 0; i < tile_rows; ++i) {
        tile->rows[i].codes =
            FloatProducts<sign_run>(block, walk.row + i, walk.first, walk.first + plan.fused_terms)
                .codes(kernel.floor_);
      }
      take(*tile);
    }
    for (int i = 0; i < tile_rows; ++i) kernel.begin(*now, i);
    for (int left = walk.count; left > 0; --left, a += kernel.runs_) {
      take(*later);
      kernel.multiply(a, *now, left > 2 ? a + 2 * kernel.runs_ : a, *later, [&](int i) {
        kernel.finish(*before, i);
        kernel.begin(*next, i);
      });
      before = std::exchange(now, std::exchange(next, std::exchange(later, before)));
    }
    for (int i = 0; i < tile_rows; ++i) kernel.finish(*before, i);
  }

 private:
  using Layout = FusedLayout<Real>;
  using Sums = typename Layout::Sums;
  using RunOfA = typename Layout::RunOfA;
  using RunOfB = typename Layout::RunOfB;
  static constexpr bool in_floats = Layout::in_floats;
  static constexpr int across = Layout::across;
  static constexpr int tile_rows = Layout::tile_rows;

  struct Row {
    Bytes codes;
    Bytes negatives;
    /// In floats, the bits of the sums' start without c. In doubles, those of 2^E.
    Ints origin[panel_vectors];
    Sums sums[across];
  };

  /// One step of a few rows, on its way through.
  struct Tile {
    float* c;
    const RunOfB* b;
    Row rows[tile_rows];
  };

  FusedKernel(const FloatPlan& plan, const Block<float>& block)
      : block_(block),
        runs_(plan.fused_terms / sign_run),
        floor_(larger(plan.floor, int{FloatPlan::least_exponent})),
        fraction_bits_(plan.fraction_bits),
        kept_(-1 << (float_point - plan.result_bits)),
        lift_(in_floats ? (2 * (float_point - plan.fraction_bits) + 1) << 22 : doubles_lift(plan)),
        unwrapped_(static_cast<float>(wide ? 0 : unwrapped_limit(plan))) {}

  /// Sets the sums to 1.5 × 2^(E − F + their fraction bits) + c.
  void begin(Tile& tile, int i) const {
    Row& row = tile.rows[i];
    const auto codes = Words(~row.codes);
    const float* at = tile.c + i * float_panel;
    unrolled<panel_vectors>([&](int v) {
      fetch_soon(at + row_group * float_panel + v * float_lanes);
      const Floats c = in_register(load<Floats>(at + v * float_lanes));
      const Ints power = Ints(larger_size(exponent_at(codes, v), c)) & float_exponent_mask;
      const Ints units = truncate(c * units_under(power, fraction_bits_));
      row.origin[v] = in_floats ? Ints(Words(power) + lift_) : power;
      if constexpr (in_floats) {
        row.sums[v] = Floats(Words(row.origin[v]) + Words(units));
      } else {
        const auto high = Words((power >> 3) + lift_ + (wide ? units >> 31 : Ints{}));
        row.sums[2 * v] = Doubles(paired<0>(Words(units), high));
        row.sums[2 * v + 1] = Doubles(paired<1>(Words(units), high));
      }
    });
  }

  /// Adds the tile's products, and finds the codes of `later`. In between, it calls meanwhile(i)
  /// for each row.
  template <class Meanwhile>
  void multiply(const RunOfA* a, Tile& tile, const RunOfA* later_a, Tile& later,
                Meanwhile meanwhile) const {
    const RunOfB* b = tile.b;
    const RunOfB* later_b = later.b;
    typename Layout::Totals totals;
    unrolled<tile_rows>([&](int i) {
      totals.codes[i] = floor_code(floor_);
      unrolled<across>([&](int v) { totals.sums[i][v] = tile.rows[i].sums[v]; });
    });
    for (int i = 0, due = 0; i < tile_rows; ++i) {
      for (due += runs_; due > 0; due -= tile_rows, ++a, ++b, ++later_a, ++later_b) {
        unrolled<sign_run>([&](int k) {
          totals.add_products(*a, *b, k);
          totals.raise_codes(*later_a, *later_b, k);
        });
        totals.count_negatives(*a, *b);
        Layout::fetch_after(later_a);
      }
      meanwhile(i);
    }
    unrolled<tile_rows>([&](int i) {
      later.rows[i].codes = totals.codes[i];
      tile.rows[i].negatives = totals.negatives[i];
      unrolled<across>([&](int v) { tile.rows[i].sums[v] = totals.sums[i][v]; });
    });
  }

  void finish(const Tile& tile, int i) const {
    const Row& row = tile.rows[i];
    float* c = tile.c + i * float_panel;
    if constexpr (in_floats) {
      unrolled<panel_vectors>([&](int v) {
        const auto sum = Floats(Words(row.sums[v]) + byte_of(row.negatives, v));
        store(c + v * float_lanes, Ints(sum - Floats(row.origin[v])) & kept_);
      });
    } else {
      finish_doubles(row, c);
    }
  }

  void finish_doubles(const Row& row, float* c) const {
    Floats sums[panel_vectors];
    Floats largest;
    unrolled<panel_vectors>([&](int v) {
      const auto x = UnsignedLongs(row.sums[2 * v]);
      const auto y = UnsignedLongs(row.sums[2 * v + 1]);
      const Words low = wide ? low_words(x, y) & 0xFFFF : low_words(x, y);
      sums[v] = to_floats(Ints(low + byte_of(row.negatives, v)));
      if (wide)
        sums[v] =
            fused(to_floats(Ints(low_words(x >> 16, y >> 16))), spread<Floats>(0x1p16F), sums[v]);
      largest = v == 0 ? sums[v] : larger_size(largest, sums[v]);
    });
    // The conversion has cut to a float's own bits.
    if (kept_ != -1)
      unrolled<panel_vectors>([&](int v) { sums[v] = Floats(Ints(sums[v]) & kept_); });
    unrolled<panel_vectors>([&](int v) {
      store(c + v * float_lanes, sums[v] * Floats(row.origin[v] - (fraction_bits_ << float_point)));
    });
    if (!wide && any_reaches(largest, spread<Floats>(unwrapped_))) [[unlikely]] {
      store(block_.doubts + (c - block_.d), spread<Bytes>(std::uint8_t{1}));
    }
  }

  const Block<float>& block_;
  const int runs_;
  const int floor_;
  const int fraction_bits_;
  const std::int32_t kept_;  ///< Of a result's bits.
  const std::int32_t lift_;  ///< From the bits of 2^E to the upper word of the sums' start.
  const float unwrapped_;    ///< Rounded toward zero, as the sums are.
};

/// For a plan that only_cuts(). It leaves odd rows and tiny factors to run_truncated().
template <class Real>
void run_fused(const FloatPlan& plan, const Block<float>& block) {
  const int rows = fused_rows<Real>(plan, block);
  if (rows != 0) {
    const RoundingMode mode(Rounding::rz);
    // Sums in floats are too short to wrap.
    (may_wrap_often(plan) ? FusedKernel<Real, !FusedLayout<Real>::in_floats>::run
                          : FusedKernel<Real, false>::run)(plan, block);
  }
  if (rows != block.rows) run_truncated(plan, rows_from(rows, block));
}

}  // namespace
}  // namespace guardbit::engine::cpu
