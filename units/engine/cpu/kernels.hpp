#pragma once

// What the kernels take. Each instruction set compiles all of them (kernels/all.hpp).

#include <cstddef>
#include <cstdint>
#include <limits>

#include "units/engine/cpu/instruction_set.hpp"
#include "units/engine/plan/fixed.hpp"

namespace guardbit::engine::cpu {

/// A kernel works on one row of outputs at a time, this many vectors wide: a panel.
inline constexpr int panel_vectors = 4;

/// Packed elements of A or B, which a kernel's `prepare` turns into its factors, in place.
template <class Real>
struct Elements {
  Real* values;
  const Real* scales;  ///< One for each value, or null.
  Real* exponents;     ///< As much room as the values have. Each kernel has its own coding.
  std::size_t count;   ///< A whole number of panel widths.
  bool in_panel;       ///< B's layout, where A's is row by row.
};

/// What `prepare` leaves in place of a value that its kernel cannot take.
template <class Real>
inline constexpr Real refused = std::numeric_limits<Real>::max();

/// What `prepare` saw.
struct Extent {
  int smallest_exponent = 0;  ///< Bounds on the factors that are not zero.
  int largest_exponent = 0;
  bool any_refused = false;
};

/// Whole instructions, for some rows of one panel.
template <class Real>
struct Block {
  int rows;
  int products;
  const Real* a;  ///< rows × products
  const Real* a_exponents;
  const Real* b;  ///< For each k, the panel's width.
  const Real* b_exponents;
  /// For each element of `a`, where its row of `b` starts. Dense rows share one list.
  const int* b_offsets;
  bool sparse;
  Extent a_extent;
  Extent b_extent;
  Real* d;               ///< rows × the panel's width
  std::uint8_t* doubts;  ///< As `d`. A kernel sets those whose result may be wrong.
  /// For Rounding::sr. An output's key is the sum of its row's, its lane's and the block's.
  const std::uint32_t* row_keys;
  const std::uint32_t* lane_keys;
  std::uint32_t key;
  /// What a fused kernel packed for itself.
  const void* a_fused;
  const void* b_fused;
  /// A fixed-point register has two more limbs, this far behind `d` and twice as far: what `d`
  /// cannot hold, and a bound on what both have lost.
  std::size_t limb_step;
};

/// A design whose products are exact in floats.
struct FloatPlan {
  static constexpr int most_term_bits = 31;   ///< A product is cut into an integer.
  static constexpr int least_exponent = -96;  ///< Of E and of c: 2^(F − E) must be a float.
  static constexpr int most_c_exponent = 119;

  int products;  ///< Of an instruction.
  int fused_terms;
  int product_bits;  ///< A product's significand, with its scales', is below 2^this.
  int fraction_bits;
  int result_bits;
  Rounding rounding;
  int floor;
  int least_c_exponent;
  double overflow;

  // How sums of products are cut, where they meet c, and the rounded-down rules' further cuts.
  Rounding alignment;
  int sum_bits;
  int window_bits;
  int reach;  ///< Of c, under the grouped rule; otherwise 0.
  /// Under the Group-scaled rule, that of a product whose scales' exponents are 0.
  int last_place;

  // Under Rounding::sr. The sites of the terms come before c's, and a window's follows it.
  int random_bits;
  int c_site;
  int result_site;

  /// Whether results are rounded toward zero, into a format with a float's range. Then none is
  /// subnormal or overflows, and the thread's rounding mode does the work.
  [[gnu::always_inline]] bool only_cuts() const {
    return rounding == Rounding::rz && least_c_exponent == formats::f32.min_exponent();
  }

  /// Whether a rounded-down design has real hardware's roundings and guard bits, and its sums fit
  /// 31 bits.
  [[gnu::always_inline]] bool has_hardware_cuts() const {
    return alignment == Rounding::rd && rounding == Rounding::rne &&
           result_bits == formats::f32.fraction_bits && sum_bits == fraction_bits + 8 &&
           window_bits == fraction_bits + 7 && fused_terms <= 32 &&
           (std::int64_t{4} * fused_terms + 4) << fraction_bits <= std::int64_t{1} << 31;
  }
};

/// An exact product of two packed slices, added to a tile of expansions. See units/exact/.
struct ExactTile {
  static constexpr int rows = 6;
  /// As many as leave the sums in registers: AVX-512 has 32, and the others 16.
  static constexpr int vectors(int vector_bytes) { return vector_bytes == 64 ? 4 : 2; }
  static constexpr int columns(int vector_bytes) {
    return vectors(vector_bytes) * vector_bytes / 8;
  }
  static constexpr int most_columns = 32;

  // A place holds one double, or the 16-bit integers of two k.
  const void* a;  ///< For each k, `rows` places.
  const void* b;  ///< For each k, `columns` places.
  const int* ks;  ///< The k to visit, or null for all below `count`.
  int count;
  const void* next_a;  ///< What a later call will take as `a`, to be fetched meanwhile.
  /// What the integers of each row and column count.
  const double* a_units;
  const double* b_units;
};

struct Kernels {
  using FloatKernel = void (*)(const FloatPlan&, const Block<float>&);

  int vector_bytes;

  Extent (*prepare_floats)(const lanes::FactorPlan&, const Elements<float>&);
  FloatKernel truncated;
  /// A faster form, for dense operands and equal steps. It packs its prepared operands again.
  struct Fused {
    int products = 0;  ///< A step has a multiple of this. With 0, there is no such kernel.
    std::size_t packed_bytes = 0;  ///< For each element.
    void (*pack_a)(const FloatPlan&, const Block<float>&, void* to) = nullptr;
    void (*pack_b)(const FloatPlan&, const Block<float>&, void* to) = nullptr;
    FloatKernel run = nullptr;
  };
  Fused fused_floats;
  Fused fused_doubles;
  Fused fused_rounded_down;
  /// Truncated, with Rounding::sr in alignment. Null without a fused multiply-add.
  FloatKernel stochastic;
  FloatKernel rounded_down;
  FloatKernel group_scaled;

  Extent (*prepare_tree)(const lanes::FactorPlan&, const Elements<double>&);
  void (*tree)(const lanes::Program&, const Block<double>&);
  void (*fixed)(const lanes::FixedPlan&, const Block<double>&);

  void (*fma_f32)(Rounding, const Block<float>&);
  void (*fma_f64)(Rounding, const Block<double>&);
  /// Flushes subnormal values to +0.
  Extent (*prepare_add_mul)(const lanes::FactorPlan&, const Elements<float>&);
  /// L is 2 or 4. The factors have `factor_bits` fraction bits between them.
  void (*add_mul)(int fused_terms, int factor_bits, const Block<float>&);

  /// Writes the tile's sums, which must not round.
  void (*multiply_slices)(const ExactTile&, double* sums);
  void (*multiply_integers)(const ExactTile&, double* sums);
  /// sums[i] = the sum of the squares of values i, i + period, ...
  void (*sum_squares)(const double* values, int period, double* sums, std::size_t count);
  /// Moves what rounds to a multiple of its `magic`'s last place from `rest` to `slice`. Returns
  /// whether anything is left. The magics repeat every `period` values.
  bool (*take_slice)(double* rest, const double* magic, int period, void* slice, std::size_t count);
  /// The same in 16-bit counts of those places. Values i and i + count / 2 share a place.
  bool (*take_integers)(double* rest, const double* magic, int period, void* slice,
                        std::size_t count);
  /// limb + carry, exactly, in the same two arrays. Returns whether any carry is left.
  bool (*add_to_limb)(double* limb, double* carry, std::size_t count);
  /// limb × factor, exactly, in `limb` and `carry`.
  void (*scale_limb)(double* limb, const double* factors, double* carry, std::size_t count);
};

/// The machine must have the instruction set.
const Kernels& kernels_for(InstructionSet set);

extern const Kernels portable_kernels;
extern const Kernels avx2_kernels;
extern const Kernels avx512_kernels;

}  // namespace guardbit::engine::cpu
