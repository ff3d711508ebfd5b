#pragma once

#include <optional>

#include "units/engine/plan/plan.hpp"

namespace guardbit::engine::lanes {

/// A design whose accumulator is fixed.
struct FixedPlan {
  int products;  ///< Of an instruction.
  int fused_terms;
  CutPlan cut;  ///< To the register's last place.
  int random_bits;
  bool wide_products;
  int product_limit;  ///< A product of 2^this or more overflows.
  arithmetic::Overflow overflow;
  double top;
  double near_top;  ///< A register whose first limb is smaller has not overflowed.
  bool fits_a_double;
};

/// An accumulator of fixed point, whose register the engines hold in two doubles. A third bounds
/// what those lost.
struct RegisterPlan {
  FixedPlan adding;
  /// The read, as an ordinary step: c plus three products, which are those doubles times weights.
  Plan read;
};

/// Nothing for any other accumulator, and for a register that lies beyond the range of doubles.
std::optional<RegisterPlan> make_register_plan(const Arithmetic& arithmetic, int scale_block);

}  // namespace guardbit::engine::lanes
