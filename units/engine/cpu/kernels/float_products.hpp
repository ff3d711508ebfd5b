#pragma once

// Sums of products that are cut toward zero. A product of two narrow inputs is exact in a float, so
// scaling it by 2^(F − E) and converting it to an integer is its alignment. The largest exponent
// comes from a pass over bytes, a whole panel to a vector.

#include "units/engine/cpu/kernels/draws.hpp"

namespace guardbit::engine::cpu {
namespace {

constexpr int float_panel = panel_vectors * float_lanes;
constexpr int float_bias = 127;
constexpr int float_point = 23;
constexpr std::int32_t float_exponent_mask = 0xFF << float_point;

/// Products of factors in this range, and their sums, are normal floats.
constexpr int least_factor_exponent = -62;
constexpr int most_factor_exponent = 47;

/// A factor's byte is this less its exponent, or 255 for a zero. Two of them, added with
/// saturation, are the complement of the product's biased exponent, or again 255.
constexpr int code_of_one = 64;

/// The stages of a step each run over this many rows, whose work is independent.
constexpr int row_group = 16;

constexpr std::int32_t float_bits(int exponent) { return (exponent + float_bias) << float_point; }
inline Ints size_bits(Floats x) { return Ints(x) & INT32_MAX; }
inline Ints exponent_of(Floats x) { return (size_bits(x) >> float_point) - float_bias; }

[[gnu::flatten]] inline Extent prepare_floats(const lanes::FactorPlan& plan,
                                              const Elements<float>& packed) {
  static_assert(panel_vectors == sizeof(std::int32_t), "a lane holds a byte for each vector");
  const Elements<float> elements = packed;
  const Ints least = spread<Ints>(plan.least_exponent);
  const Ints lowest = spread<Ints>(least_factor_exponent);
  const Ints least_scale = spread<Ints>(plan.least_scale_exponent);
  const Ints from_scale = spread<Ints>(plan.exponent_from_scale ? -1 : 0);
  const Ints flush = spread<Ints>(plan.flush ? -1 : 0);
  Ints largest = lowest;
  Ints smallest = spread<Ints>(most_factor_exponent);
  Ints any_refused{};
  for (std::size_t first = 0; first < elements.count; first += float_panel) {
    Words codes{};
    unrolled<panel_vectors>([&](int v) {
      const std::size_t at = first + v * float_lanes;
      Floats x = load<Floats>(elements.values + at);
      Ints zero = (size_bits(x) == 0) | (flush & (exponent_of(x) < least));
      Ints exponent = larger(exponent_of(x), least) & ~from_scale;
      if (elements.scales != nullptr) {
        const auto scale = load<Floats>(elements.scales + at);
        exponent += larger(exponent_of(scale), least_scale);
        zero |= size_bits(scale) == 0;
        x *= scale;
      }
      exponent &= ~zero;
      const Ints wild = (exponent > most_factor_exponent) | (exponent_of(x) > float_bias) |
                        (from_scale & (exponent < lowest));
      const Ints kept = Ints(x) & ~(zero | (exponent < lowest));
      store(elements.values + at, wild ? spread<Floats>(refused<float>) : Floats(kept));
      any_refused |= wild;
      smallest = zero ? smallest : smaller(smallest, exponent);
      exponent = larger(exponent & ~wild, lowest);
      largest = larger(largest, exponent);
      const auto code = Words((code_of_one - exponent) | zero) & 0xFF;
      if (elements.in_panel) {
        codes |= code << 8 * v;
      } else {
        store(elements.exponents + at, code * 0x01010101);
      }
    });
    if (elements.in_panel) store(elements.exponents + first / panel_vectors, codes);
  }
  Extent extent{most_factor_exponent, least_factor_exponent, any_lane(Longs(any_refused))};
  for (int i = 0; i < float_lanes; ++i) {
    extent.smallest_exponent = smaller(extent.smallest_exponent, int{smallest[i]});
    extent.largest_exponent = larger(extent.largest_exponent, int{largest[i]});
  }
  return extent;
}

/// How many products of a dense step the loops take at a time, or 1 to follow the block's offsets.
inline int run_length(const FloatPlan& plan, const Block<float>& block) {
  const int both = plan.products | plan.fused_terms;
  return block.sparse || both % 4 != 0 ? 1 : both % 16 != 0 ? 4 : 16;
}

inline Bytes floor_code(int floor) {
  return spread<Bytes>(static_cast<std::uint8_t>(2 * code_of_one - floor));
}

/// Products `first`, `first` + `stride`, ... below `end`, across a panel, for one row at a time.
template <int run, int stride = 1>
class FloatProducts {
 public:
  FloatProducts(const Block<float>& block, std::ptrdiff_t row, std::ptrdiff_t first, int end)
      : a_(block.a + row * block.products + first),
        a_codes_(block.a_exponents + row * block.products + first),
        offsets_(block.b_offsets + (block.sparse ? row * block.products : 0) + first),
        b_(block.b + (run == 1 ? 0 : first * float_panel)),
        b_codes_(block.b_exponents + (run == 1 ? 0 : first * float_lanes)),
        pitch_(block.products),
        offsets_pitch_(block.sparse ? pitch_ : 0),
        count_(end - first) {}

  void next_row() {
    a_ += pitch_;
    a_codes_ += pitch_;
    offsets_ += offsets_pitch_;
  }

  /// Asks the caches for the same products of the next group of rows.
  void prefetch() const {
    __builtin_prefetch(a_ + row_group * pitch_);
    __builtin_prefetch(a_codes_ + row_group * pitch_);
  }

  /// The codes of the largest exponents, or of `floor` if that is larger.
  Bytes codes(int floor) const {
    // In two chains, which do not wait for each other.
    Bytes codes = floor_code(floor);
    Bytes others = codes;
    const auto body = [&](const float* a, const float* b) {
      const auto x = Bytes(spread<Words>(load<std::uint32_t>(a)));
      codes = std::exchange(others, smaller(codes, add_saturating(x, load<Bytes>(b))));
    };
    for_each<float_lanes>(a_codes_, b_codes_, body, [] {});
    return smaller(codes, others);
  }

  /// Calls add(v, a, b) with the factors of each vector of each product.
  template <class Add, class EndRun = void (*)()>
  void factors(Add add, EndRun end_run = [] {}) const {
    const auto body = [&](const float* a, const float* b) {
      const auto x = spread<Floats>(*a);
      unrolled<panel_vectors>([&](int v) { add(v, x, load<Floats>(b + v * float_lanes)); });
    };
    for_each<float_panel>(a_, b_, body, end_run);
  }

 private:
  /// `width` floats of b belong to each k.
  template <int width, class Body, class EndRun>
  void for_each(const float* a, const float* b, Body body, EndRun end_run) const {
    if constexpr (run == 1) {
      for (std::ptrdiff_t k = 0; k < count_; k += stride) {
        body(a + k, b + unsigned(offsets_[k]) / (float_panel / width));
      }
    } else {
      const float* const end = a + count_;
      do {
        unrolled<run / stride>([&](int i) { body(a + i * stride, b + i * stride * width); });
        end_run();
        a += run;
        b += run * width;
      } while (a < end);
    }
  }

  const float* a_;
  const float* a_codes_;
  const int* offsets_;
  const float* b_;
  const float* b_codes_;
  std::ptrdiff_t pitch_;
  std::ptrdiff_t offsets_pitch_;
  std::ptrdiff_t count_;
};

/// Moves the byte of the panel's vector v into a float's exponent. The other bits are any.
inline Floats exponent_at(Words bytes, int v) {
  const int shift = float_point - 8 * v;
  return Floats(shift > 0 ? bytes << shift : bytes >> -shift);
}

/// The bits of 2^exponent for the panel's vector v.
inline Ints power_bits(Bytes codes, int v) {
  return ~Ints(exponent_at(Words(codes), v)) & float_exponent_mask;
}

/// 2^(F − E), from the bits of 2^E.
inline Floats units_under(Ints power, int fraction_bits) {
  return Floats((static_cast<std::uint32_t>(fraction_bits + 2 * float_bias) << float_point) -
                Words(power));
}

/// The least exponent under which a sum of this block's products is sure, or nothing (-127) if none
/// can lie lower. Under it, a result could be too small to go on with, or a factor that was too
/// small to keep could matter. No product matters if its exponent lies `reach` below E.
inline int least_sure_exponent(const Block<float>& block, int reach, int lowest_place) {
  int least = FloatPlan::least_exponent + lowest_place;
  bool reached = block.a_extent.smallest_exponent + block.b_extent.smallest_exponent < least;
  const auto allow_for = [&](const Extent& tiny, const Extent& other) {
    if (tiny.smallest_exponent >= least_factor_exponent) return;
    least = larger(least, least_factor_exponent + other.largest_exponent + reach);
    reached = true;
  };
  allow_for(block.a_extent, block.b_extent);
  allow_for(block.b_extent, block.a_extent);
  return reached ? least : -float_bias;
}

inline void mark_doubts(const Block<float>& block, int row, int v, Ints mask) {
  if (!any_lane(Longs(mask))) return;
  std::uint8_t* doubts = block.doubts + row * float_panel + v * float_lanes;
  for (int i = 0; i < float_lanes; ++i) doubts[i] |= mask[i] & 1;
}

/// Doubts the outputs whose largest exponent among a step's products lies below `least_sure`. With
/// `with_c`, c's exponent may lift that. With a `stride`, only every such product counts.
[[gnu::noinline, gnu::flatten]] inline void doubt_low_exponents(const Block<float>& block,
                                                                int first_row, int rows, int first,
                                                                int end, int least_sure,
                                                                bool with_c, int stride = 1) {
  for (std::ptrdiff_t row = first_row; row < first_row + rows; ++row) {
    const float* a_codes = block.a_exponents + row * block.products;
    const int* offsets = block.b_offsets + (block.sparse ? row * block.products : 0);
    Bytes codes = floor_code(-float_bias);
    for (int k = first; k < end; k += stride) {
      const auto a = Bytes(spread<Words>(load<std::uint32_t>(a_codes + k)));
      const auto b = load<Bytes>(block.b_exponents + unsigned(offsets[k]) / panel_vectors);
      codes = smaller(codes, add_saturating(a, b));
    }
    for (int v = 0; v < panel_vectors; ++v) {
      const Ints power = power_bits(codes, v);
      const Ints own = load<Ints>(block.d + row * float_panel + v * float_lanes) &
                       (with_c ? float_exponent_mask : 0);
      mark_doubts(block, static_cast<int>(row), v,
                  (power != 0) & (larger(power, own) < float_bits(least_sure)));
    }
  }
}

/// Calls step(first row, rows, first product, end) for each step of each group of rows.
template <class Step>
inline void for_each_step(const FloatPlan& plan, const Block<float>& block, Step step) {
  for (int row = 0; row < block.rows; row += row_group) {
    const int rows = smaller(block.rows - row, row_group);
    for (int start = 0; start < block.products; start += plan.products) {
      const int end = start + plan.products;
      for (int first = start; first < end; first += plan.fused_terms) {
        step(row, rows, first, smaller(first + plan.fused_terms, end));
      }
    }
  }
}

/// Half a panel, for the stages that need more than a float.
using HalfPanel = Reals<panel_vectors>;

/// Rounds x to R bits, after a cut at `window` bits if that is not 0. It keeps the sign of a zero.
inline HalfPanel round_result(const HalfPanel& x, const FloatPlan& plan, const Draws& draws,
                              int window = 0) {
  const HalfPanel power = greater(power_of(x), lanes::two_to(plan.least_c_exponent));
  HalfPanel units = x * over(window != 0 ? window : plan.result_bits, power);
  if (window != 0) {
    units = draws.rounded(units, plan.alignment, plan.c_site + 1) *
            lanes::two_to(plan.result_bits - window);
  }
  return draws.rounded(units, plan.rounding, plan.result_site) *
         (power * lanes::two_to(-plan.result_bits));
}

/// Stores a result in the panel's vectors from v on. One that overflows is left to the next kernel.
inline void store_result(const HalfPanel& x, const FloatPlan& plan, const Block<float>& block,
                         int row, int v) {
  const std::ptrdiff_t at = row * float_panel + v * float_lanes;
  x.narrow(block.d + at);
  mark_doubts(magnitude(x) >= plan.overflow, block.doubts + at);
}

}  // namespace
}  // namespace guardbit::engine::cpu
