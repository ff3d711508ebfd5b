#pragma once

// What the fused kernels share. fused_truncated.hpp says why the factors are not quite those given.

#include <array>
#include <bit>
#include <type_traits>

#include "units/engine/cpu/kernels/float_products.hpp"

namespace guardbit::engine::cpu {
namespace {

/// Products go in runs of this many, whose signs are counted together.
constexpr int sign_run = 4;

/// By the signs of a run of a's above those of a run of b's: how many products are negative.
constexpr auto negative_products = [] {
  std::array<std::uint8_t, 1 << 2 * sign_run> counts{};
  for (unsigned i = 0; i < counts.size(); ++i)
    counts[i] = std::popcount((i ^ i >> sign_run) % (1 << sign_run));
  return counts;
}();

/// Of each lane, for the panel's vector v.
inline Words byte_of(Bytes x, int v) {
  Words places;
  unrolled<float_lanes>([&](int i) { places[i] = 0x8080'8000 + i % 4 * 4 + v; });
  return Words(look_up(x, Bytes(places)));
}

/// `Real` is float if a step's sum fits 23 bits, and otherwise double.
template <class Real>
struct FusedLayout {
  static constexpr bool in_floats = std::is_same_v<Real, float>;
  using Sums = std::conditional_t<in_floats, Floats, Doubles>;
  /// Vectors in a row of a panel.
  static constexpr int across = float_panel * sizeof(Real) / vector_bytes;
  /// A tile's sums take half of the registers.
  static constexpr int tile_rows = (vector_bytes == 64 ? 16 : 8) / across;

  /// These follow one another as TileWalk meets them.
  struct RunOfA {
    Real factors[tile_rows][sign_run];
    std::uint32_t codes[tile_rows][sign_run];
    std::uint32_t signs[tile_rows];  ///< A bit for each factor, from bit `sign_run` up.
  };

  struct RunOfB {
    Sums factors[sign_run][across];
    Bytes codes[sign_run];
    Bytes signs;  ///< As the codes, with a bit for each factor.
  };

  /// What a tile has gathered from some runs.
  struct Totals {
    Sums sums[tile_rows][across];
    Bytes codes[tile_rows];
    Bytes negatives[tile_rows] = {};

    void add_products(const RunOfA& a, const RunOfB& b, int k) {
      Sums x[tile_rows];
      unrolled<tile_rows>([&](int i) { x[i] = spread<Sums>(a.factors[i][k]); });
      unrolled<across>([&](int v) {
        const Sums y = in_register(b.factors[k][v]);
        unrolled<tile_rows>([&](int i) { sums[i][v] = fused(x[i], y, sums[i][v]); });
      });
    }

    void raise_codes(const RunOfA& a, const RunOfB& b, int k) {
      const Bytes y = in_register(b.codes[k]);
      unrolled<tile_rows>([&](int i) {
        codes[i] = smaller(codes[i], add_saturating(Bytes(spread<Words>(a.codes[i][k])), y));
      });
    }

    void count_negatives(const RunOfA& a, const RunOfB& b) {
      const Bytes signs = in_register(b.signs);
      unrolled<tile_rows>(
          [&](int i) { negatives[i] += look_up(table_at(&negative_products[a.signs[i]]), signs); });
    }
  };

  /// A's runs come from the third cache, sooner than some processors foresee.
  static void fetch_after(const RunOfA* run) {
    const auto* later = reinterpret_cast<const char*>(run + 32);
    unrolled<(sizeof(RunOfA) + 63) / 64>([&](int line) { fetch_soon(later + 64 * line); });
  }

  /// A block's first rows, that make two whole tiles or more.
  static int rows_taken(int rows) { return rows < 2 * tile_rows ? 0 : rows - rows % tile_rows; }
};

/// How many of the block's first rows the fused kernel takes. It takes none beside tiny factors.
template <class Real>
int fused_rows(const FloatPlan& plan, const Block<float>& block) {
  const int least_sure = least_sure_exponent(block, plan.fraction_bits + plan.product_bits,
                                             larger(plan.fraction_bits, plan.sum_bits));
  return least_sure > larger(plan.floor, -float_bias) ? 0
                                                      : FusedLayout<Real>::rows_taken(block.rows);
}

inline Block<float> rows_from(int row, Block<float> block) {
  block.rows -= row;
  block.a += std::ptrdiff_t{row} * block.products;
  block.a_exponents += std::ptrdiff_t{row} * block.products;
  block.d += std::ptrdiff_t{row} * float_panel;
  block.doubts += std::ptrdiff_t{row} * float_panel;
  return block;
}

/// From E's biased exponent, in a double's place, to the upper word of 1.5 × 2^(E − F + 52).
inline std::int32_t doubles_lift(const FloatPlan& plan) {
  return (2 * (1023 - float_bias + 52 - plan.fraction_bits) + 1) << 19;
}

/// Goes through the steps of a block's tiles, a group of rows at a time. A group has two tiles at
/// least, so a tile never needs the results of the one just before it.
class TileWalk {
 public:
  TileWalk(int rows, int tile_rows, int products, int step)
      : count(rows / tile_rows * (products / step)),
        rows_(rows),
        tile_rows_(tile_rows),
        products_(products),
        step_(step) {
    start_group();
  }

  /// It stays on the last.
  void advance() {
    if (row + tile_rows_ < group_end_) [[likely]] {
      row += tile_rows_;
    } else if (first + step_ < products_) {
      row = group_start_;
      first += step_;
    } else if (group_end_ < rows_) {
      start_group();
    }
  }

  const int count;
  int row = 0;
  int first = 0;  ///< Product.

 private:
  void start_group() {
    row = group_start_ = group_end_;
    first = 0;
    group_end_ = rows_ - row < row_group + 2 * tile_rows_ ? rows_ : row + row_group;
  }

  int rows_;
  int tile_rows_;
  int products_;
  int step_;
  int group_start_ = 0;
  int group_end_ = 0;
};

/// One vector's worth, with a tiny number for each zero. `nudge` is the last place's bit.
template <class Real>
inline auto fused_factors(const float* x, int nudge) {
  if constexpr (FusedLayout<Real>::in_floats) {
    const auto bits = load<Ints>(x);
    return Floats((bits == 0 ? Ints(spread<Floats>(0x1p-126F)) : bits) | nudge);
  } else {
    const auto bits = Longs(widened(x));
    return Doubles((bits == 0 ? Longs(spread<Doubles>(0x1p-500)) : bits) | nudge);
  }
}

template <class Real>
[[gnu::flatten]] void pack_fused_a(const FloatPlan& plan, const Block<float>& block, void* to) {
  using Layout = FusedLayout<Real>;
  auto* run = static_cast<typename Layout::RunOfA*>(to);
  TileWalk walk(Layout::rows_taken(block.rows), Layout::tile_rows, block.products,
                plan.fused_terms);
  for (int n = 0; n < walk.count; ++n, walk.advance()) {
    for (int k = walk.first; k < walk.first + plan.fused_terms; k += sign_run, ++run) {
      float given[Layout::tile_rows][sign_run];
      static_assert(sizeof run->factors == vector_bytes);
      unrolled<Layout::tile_rows>([&](int i) {
        const std::ptrdiff_t at = std::ptrdiff_t{walk.row + i} * block.products + k;
        __builtin_memcpy(given[i], block.a + at, sizeof given[i]);
        __builtin_memcpy(run->codes[i], block.a_exponents + at, sizeof given[i]);
        run->signs[i] = _mm_movemask_ps(load<__m128>(given[i])) << sign_run;
      });
      store(run->factors, fused_factors<Real>(given[0], 1));
    }
  }
}

template <class Real>
[[gnu::flatten]] void pack_fused_b(const FloatPlan& plan, const Block<float>& block, void* to) {
  using Layout = FusedLayout<Real>;
  if (fused_rows<Real>(plan, block) == 0) return;
  auto* run = static_cast<typename Layout::RunOfB*>(to);
  for (std::ptrdiff_t first = 0; first < block.products; first += sign_run, ++run) {
    Words signs{};
    for (int k = 0; k < sign_run; ++k) {
      run->codes[k] = load<Bytes>(block.b_exponents + (first + k) * float_lanes);
      unrolled<panel_vectors>([&](int v) {
        const auto x = load<Words>(block.b + (first + k) * float_panel + v * float_lanes);
        signs |= x >> 31 << (8 * v + k);
        float given[float_lanes];
        store(given, Layout::in_floats ? x : in_order_of_pairs(x));
        constexpr int parts = Layout::across / panel_vectors;
        unrolled<parts>([&](int i) {
          run->factors[k][v * parts + i] = fused_factors<Real>(given + i * double_lanes, 0);
        });
      });
    }
    run->signs = Bytes(signs);
  }
}

/// For steps of a multiple of `products`.
template <class Real>
constexpr Kernels::Fused fused_kernel(int products, Kernels::FloatKernel run) {
  using Layout = FusedLayout<Real>;
  static_assert(sizeof(typename Layout::RunOfB) <=
                sizeof(typename Layout::RunOfA) / Layout::tile_rows * float_panel);
  return {products, sizeof(typename Layout::RunOfA) / (Layout::tile_rows * sign_run),
          pack_fused_a<Real>, pack_fused_b<Real>, run};
}

}  // namespace
}  // namespace guardbit::engine::cpu
