#pragma once

// What the GPU's kernels take. Every pointer is into its memory, and every call only starts work.

#include <cstddef>
#include <cstdint>

#include "units/engine/plan/chain_job.hpp"
#include "units/engine/plan/fixed.hpp"

namespace guardbit::engine::cuda {

/// Decoded lines are padded with zeros to a multiple of this.
inline constexpr std::size_t tile_side = lanes::group_lines;
/// The values of k that a tile keeps in shared memory at a time.
inline constexpr std::size_t chunk_depth = 8;

/// The bytes of a Matrix.
struct Elements {
  std::uint8_t* data = nullptr;
  Format format;
  std::size_t columns = 0;
};

/// Some rows of A or of B, as the host has them.
struct Lines {
  std::size_t count = 0;
  std::size_t pitch = 0;  ///< The padded count. Decoded arrays have this many values for each k.
  Elements values;
  Elements scales;
  int scale_block = 0;
  const std::uint8_t* positions = nullptr;
};

/// Accumulators, which the kernels leave as they are where the result is in doubt.
struct Outputs {
  Elements d;
  Bits nan = 0;  ///< What stands in `d` for any NaN.
  std::size_t rows = 0;
  std::uint8_t* doubts = nullptr;
  int* any_doubt = nullptr;
  std::size_t products = 0;  ///< A whole number of instructions.
  std::size_t interval = 0;  ///< Between promotions, or 0.
  Origin origin;             ///< Of the first output.
};

/// Gives each output's c, and zeros for the padding.
void stage_sums(const Outputs& outputs, const Lines& a, const Lines& b, double* sums);
/// Stores those that are finite, and doubts the others.
void keep_sums(const Outputs& outputs, const Lines& a, const Lines& b, double* sums);

// interpreted.cu: one thread an output, for any design.

struct Factors {
  static constexpr std::size_t bytes = sizeof(double) + 2 * sizeof(std::int32_t);

  Lines lines;
  lanes::ChainJob::Side decoded;
  std::uint8_t* out_of_range;  ///< For each line.
};

struct InterpretedJob {
  lanes::Program program;
  Factors a;
  Factors b;              ///< If A is sparse, it ends in a factor of zeros.
  int chunk;              ///< Of a sparse A, or 0.
  std::uint32_t* places;  ///< Likewise, as lanes::ChainJob has them.
  /// If not null, what the design's own kernel made of the outputs. Its rows are B's pitch apart.
  double* sums;
  Outputs outputs;
  bool doubts_nan;
  /// How to run it: the program on single doubles or on pairs, the GPU's own FMA, or `adding` and
  /// then the program as a lanes::RegisterPlan's read.
  enum Method { singles, pairs, fma_f32, fma_f64, fixed } method;
  Rounding fma_rounding;
  lanes::FixedPlan adding;
  std::size_t read_every;  ///< Products between two reads of a register, or 0.
  std::uint64_t seed;
};

void decode_factors(const lanes::FactorPlan& plan, const InterpretedJob& job, bool of_b);
/// Computes the outputs whose `sums` are not sure, and copies the others.
void run_interpreted(const InterpretedJob& job);

// truncated.cu: dense products, under one truncated sum a step.

/// By slot, and then by line. Past the last step they are read, but never used.
struct Terms {
  static constexpr std::size_t bytes = sizeof(double) + sizeof(std::uint32_t) + 1;

  Lines lines;
  double* values;
  std::uint32_t* exponents;  ///< In 16 bits: A's twice over, and B's two lines to a word.
  std::uint32_t* signs;      ///< For each quad, those from there to the end of its step.
};

struct TruncatedJob {
  /// A step's sum must stay below this many units of 2^(E − F).
  static constexpr double most_sum = 0x1p51;
  static constexpr int quad = 4;

  Terms a;
  Terms b;
  double* sums;  ///< As lanes::ChainJob has them. The rows are B's pitch apart.
  int products;  ///< Of an instruction.
  int fused_terms;
  int slots;  ///< Of a step: its products, and zeros up to a whole quad.
  int steps;
  int interval_steps;  ///< Between promotions, or 0.
  int fraction_bits;
  int result_bits;
  double floor;
  double least_exponent;  ///< As a power. A step with a lower E is left in doubt.
  double nudge;           ///< A's factors times this are still exact.

  /// Slots of each line.
  std::size_t depth() const { return std::size_t(steps + 1) * slots + chunk_depth; }
};

void decode_terms(const lanes::FactorPlan& plan, const TruncatedJob& job, bool of_b);
void run_truncated(const TruncatedJob& job);

// slices.cu: exact products.

struct Slices {
  static constexpr std::size_t bytes = 2 * sizeof(double);

  Lines lines;
  bool of_b;
  std::size_t depth;
  double* rest;  ///< What is not yet in a slice.
  double* slice;
  double* squares;  ///< For each line, of `rest`.
};

/// Fills `rest`, and sets `*refused` if a slice cannot hold one of the values.
void decode_rest(const Slices& slices, int* refused);
/// `squares` must be zeros. Sets `*more` if this was not the last slice.
void take_slice(const Slices& slices, int* more);

/// Each is a.lines.count × b.lines.count.
struct SliceSums {
  double* totals;
  double* carries;  ///< What the last addition to each total rounded off.
  int* any_carry;
};

/// Adds to the totals.
void multiply_slices(const Slices& a, const Slices& b, const SliceSums& sums);

}  // namespace guardbit::engine::cuda
