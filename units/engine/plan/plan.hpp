#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "units/arithmetic/arithmetic.hpp"

namespace guardbit::engine::lanes {

// The interpreter holds every value in doubles, and every exponent e as its "power" 2^e, which is 0
// for a zero. Within these limits no product, cut or sum can overflow or underflow a double.
inline constexpr double most_factor = 0x1p200;
inline constexpr double most_accumulator = 0x1p400;
inline constexpr double least_power = 0x1p-600;
inline constexpr double most_power = 0x1p700;

/// How many nodes' values can be alive at once, c included.
inline constexpr int most_slots = 16;

/// How the elements of A or B become factors.
struct FactorPlan {
  int least_exponent = 0;  ///< Which subnormals keep.
  int least_scale_exponent = 0;
  bool flush = false;
  bool flush_keeps_sign = false;
  /// The exponent is the block scale's alone.
  bool exponent_from_scale = false;
};

/// A Cut, with 2^fraction_bits and its reciprocal worked out.
struct CutPlan {
  bool cuts = false;
  Rounding rounding = Rounding::rz;
  double units = 1;
  double unit = 1;

  bool operator==(const CutPlan&) const = default;
};

/// Terms of one node that are aligned alike.
struct TermRun {
  bool products = false;  ///< Otherwise slots.
  int first = 0;          ///< Into Program::terms.
  int end = 0;
  CutPlan cut;
  double reach = 0;  ///< A term whose power is below E's times this counts as zero.
  /// The place_key() of its first term's draw, within the instruction. The others' sites follow.
  std::uint32_t key = 0;
};

struct NormaliserPlan {
  enum class Result { none, real, integer };

  Result result = Result::none;
  CutPlan window;
  CutPlan last;
  double least = 0;          ///< The least normal number, or the least integer.
  double overflow = 0;       ///< The first power of two past the largest number.
  double most_positive = 0;  ///< What overflow gives.
  double most_negative = 0;
  bool flush = false;
  bool saturate = false;
  double zero = -0.0;  ///< Added to the result: +0 takes the sign from a zero, and -0 does nothing.
  double lowest = least;  ///< The least power that it rounds under.
  bool flushes_first = false;
  std::uint32_t window_key = 0;  ///< As TermRun::key.
  std::uint32_t last_key = 0;
};

struct NodePlan {
  int index = 0;  ///< In the tree.
  int first_run = 0;
  int end_run = 0;
  int slot = 0;  ///< Where its value goes. Slot 0 is c.
  bool starts_step = false;
  bool finds_exponent = false;
  /// A zero sum is -0 unless every term is +0, as IEEE 754 has it under rd.
  bool cancels_to_negative = false;
  /// A term that is not zero may be added as one, so a zero sum may come out with the wrong sign.
  bool hides_terms = false;
  double floor = least_power;
  double empty_sum = -0.0;
  NormaliserPlan normaliser;
};

/// One whole instruction, with its steps unrolled, as plain data that a GPU can read too.
struct Program {
  const NodePlan* nodes = nullptr;
  const TermRun* runs = nullptr;
  const int* terms = nullptr;  ///< A product's index in the instruction, or a slot.
  int node_count = 0;
  int products = 0;
  /// If not 0, every step adds this many products to c exactly, and only rounds to nearest even, or
  /// else to an integer format.
  int plain_terms = 0;
  bool uses_exponents = false;
  bool xor_popc = false;
  bool wide_products = false;  ///< A product may need more than a double.
  bool wide_range = false;     ///< The accumulator's format reaches past most_accumulator.
  bool flush_c = false;
  bool flush_keeps_sign = false;
  double least_c = 0;
  double product_overflow = 0;  ///< 0: none.
  int random_bits = 0;          ///< 0 if nothing is drawn.
};

/// An arithmetic's tree, prepared for the interpreter.
struct Plan {
  std::vector<NodePlan> nodes;
  std::vector<TermRun> runs;
  std::vector<int> terms;
  Program settings;
  FactorPlan a;
  FactorPlan b;

  Program program() const;
};

/// Nothing for an accumulator of two levels, and for the few written-out trees that the interpreter
/// cannot follow. `scale_block` is that of the operands. A program takes `products` at a time; by
/// default, an instruction's.
std::optional<Plan> make_plan(const Arithmetic& arithmetic, int scale_block, int products = 0);

/// Whether every step is one node that cuts all its products and c alike, and gives +0 for a zero.
bool is_one_cut_sum(const Arithmetic& arithmetic);
/// The same, toward zero and with no draws. The engines have their fastest kernels for these.
bool is_one_truncated_sum(const Arithmetic& arithmetic);

bool products_can_overflow(const Arithmetic& arithmetic);

/// Whether a float holds every value of the format.
bool fits_f32(const Format& format);
bool inputs_fit_f32(const Arithmetic& arithmetic);

/// Whether each result is rounded as a processor's own f32 or f64 arithmetic would round it.
bool rounds_natively(const Arithmetic& arithmetic, const Format& format);
/// Whether a processor's own fused multiply-add in that format is the whole arithmetic.
bool is_native_fma(const Arithmetic& arithmetic, const Format& format);

}  // namespace guardbit::engine::lanes
