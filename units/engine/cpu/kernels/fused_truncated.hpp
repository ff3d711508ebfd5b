#pragma once

// The Truncated and Scaled rules on dense operands, at one fused multiply-add for each product.
//
// A number near 1.5 × 2^(E − F + its fraction bits) has its last place at the cut. While the thread
// rounds toward zero, a product that is added to it is therefore cut toward −∞. Each a is made
// larger by one last place, and each zero becomes a tiny number, so that no product lies on a cut.
// Every negative product then comes out just one unit too low, and those are counted by their
// signs.

#include <array>
#include <bit>
#include <functional>

#include "units/engine/cpu/kernels/fused_factors.hpp"
#include "units/engine/cpu/kernels/truncated.hpp"

namespace guardbit::engine::cpu {
namespace {

/// By the signs of a run of a's above those of a run of b's: how many products are negative.
constexpr auto negative_products = [] {
  std::array<std::uint8_t, 1 << 2 * sign_run> counts{};
  for (unsigned i = 0; i < counts.size(); ++i)
    counts[i] = std::popcount((i ^ i >> sign_run) % (1 << sign_run));
  return counts;
}();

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
    tiles[3] = {.c = unused};
    for (Tile& tile : {std::ref(tiles[0]), std::ref(tiles[1])}) {
      for (int i = 0; i < tile_rows; ++i) {
        tile.rows[i].codes =
            FloatProducts<sign_run>(block, walk.row + i, walk.first, walk.first + plan.fused_terms)
                .codes(kernel.floor_);
      }
      take(tile);
    }
    for (int i = 0; i < tile_rows; ++i) kernel.begin(tiles[0], i);
    for (int n = 0; n < walk.count; ++n) {
      const auto ahead = [&](unsigned by) -> Tile& { return tiles[(n + by) % 4]; };
      take(ahead(2));
      const RunOfA* later = n + 2 < walk.count ? a + 2 * kernel.runs_ : a;
      kernel.multiply(a, ahead(0), later, ahead(2), [&](int i) {
        kernel.finish(ahead(3), i);
        kernel.begin(ahead(1), i);
      });
      a += kernel.runs_;
    }
    for (int i = 0; i < tile_rows; ++i) kernel.finish(tiles[(walk.count + 3) % 4], i);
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
    Ints power[panel_vectors];  ///< The bits of 2^E.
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
        result_bits_(plan.result_bits),
        lift_(in_floats ? (2 * (float_point - plan.fraction_bits) + 1) << 22
                        : (2 * (1023 - float_bias + 52 - plan.fraction_bits) + 1) << 19),
        unwrapped_(wide ? 0 : unwrapped_limit(plan)) {}

  /// Sets the sums to 1.5 × 2^(E − F + their fraction bits) + c.
  void begin(Tile& tile, int i) const {
    Row& row = tile.rows[i];
    const Bytes codes = row.codes;
    const float* at = tile.c + i * float_panel;
    unrolled<panel_vectors>([&](int v) {
      const Floats c = in_register(load<Floats>(at + v * float_lanes));
      const Ints power = step_power(codes, v, c);
      const Ints units = truncate(c * units_under(power, fraction_bits_));
      row.power[v] = power;
      if constexpr (in_floats) {
        row.sums[v] = Floats(Words(power) + lift_ + Words(units));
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
    Sums sums[tile_rows][across];
    Bytes negatives[tile_rows] = {};
    Bytes codes[tile_rows];
    unrolled<tile_rows>([&](int i) {
      codes[i] = floor_code(floor_);
      unrolled<across>([&](int v) { sums[i][v] = tile.rows[i].sums[v]; });
    });
    const auto add_run = [&] {
      unrolled<sign_run>([&](int k) {
        Sums x[tile_rows];
        unrolled<tile_rows>([&](int i) { x[i] = spread<Sums>(a->factors[i][k]); });
        unrolled<across>([&](int v) {
          const Sums y = in_register(b->factors[k][v]);
          unrolled<tile_rows>([&](int i) { sums[i][v] = fused(x[i], y, sums[i][v]); });
        });
        const Bytes y = in_register(later_b->codes[k]);
        unrolled<tile_rows>([&](int i) {
          codes[i] =
              smaller(codes[i], add_saturating(Bytes(spread<Words>(later_a->codes[i][k])), y));
        });
      });
      const Bytes signs = in_register(b->signs);
      unrolled<tile_rows>(
          [&](int i) { negatives[i] += look_up(&negative_products[a->signs[i]], signs); });
    };
    for (int i = 0, due = 0; i < tile_rows; ++i) {
      for (due += runs_; due > 0; due -= tile_rows, ++a, ++b, ++later_a, ++later_b) add_run();
      meanwhile(i);
    }
    unrolled<tile_rows>([&](int i) {
      later.rows[i].codes = codes[i];
      tile.rows[i].negatives = negatives[i];
      unrolled<across>([&](int v) { tile.rows[i].sums[v] = sums[i][v]; });
    });
  }

  void finish(const Tile& tile, int i) const {
    const Row& row = tile.rows[i];
    float* c = tile.c + i * float_panel;
    Stage stage;
    Words largest{};
    unrolled<panel_vectors>([&](int v) {
      stage.power[v] = row.power[v];
      Words& sum = stage.sum[v];
      if constexpr (in_floats) {
        sum = Words(row.sums[v]) - Words(row.power[v]) - lift_;
      } else {
        const auto x = UnsignedLongs(row.sums[2 * v]);
        const auto y = UnsignedLongs(row.sums[2 * v + 1]);
        sum = wide ? low_words(x, y) & 0xFFFF : low_words(x, y);
        if (wide) stage.high[v] = to_floats(Ints(low_words(x >> 16, y >> 16))) * 0x1p16F;
      }
      sum += Words(row.negatives) >> 8 * v & 0xFF;
      largest = larger(largest, absolute(sum));
    });
    cut_result<wide>(stage, fraction_bits_, result_bits_, c);
    if (!in_floats && !wide && any_lane(Longs(largest >= unwrapped_))) [[unlikely]] {
      store(block_.doubts + (c - block_.d), spread<Bytes>(std::uint8_t{1}));
    }
  }

  const Block<float>& block_;
  const int runs_;
  const int floor_;
  const int fraction_bits_;
  const int result_bits_;
  const std::int32_t lift_;  ///< From the bits of 2^E to the upper word of the sums' start.
  const std::uint32_t unwrapped_;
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
  if (rows == block.rows) return;
  Block<float> rest = block;
  rest.rows -= rows;
  rest.a += std::ptrdiff_t{rows} * block.products;
  rest.a_exponents += std::ptrdiff_t{rows} * block.products;
  rest.d += std::ptrdiff_t{rows} * float_panel;
  rest.doubts += std::ptrdiff_t{rows} * float_panel;
  run_truncated(plan, rest);
}

/// A tile of one row would wait for its loads.
template <class Real>
constexpr Kernels::Fused fused_kernel() {
  using Layout = FusedLayout<Real>;
  if constexpr (Layout::tile_rows > 1) {
    // In doubles, shorter steps do not repay their start and end.
    constexpr int products = Layout::in_floats ? sign_run : 4 * sign_run;
    static_assert(sizeof(typename Layout::RunOfB) <=
                  sizeof(typename Layout::RunOfA) / Layout::tile_rows * float_panel);
    return {products, sizeof(typename Layout::RunOfA) / (Layout::tile_rows * sign_run),
            pack_fused_a<Real>, pack_fused_b<Real>, run_fused<Real>};
  }
  return {};
}

}  // namespace
}  // namespace guardbit::engine::cpu
