#pragma once

#include <optional>
#include <string>

#include "isa/operands.hpp"
#include "units/engine/plan/chain_job.hpp"
#include "units/engine/plan/plan.hpp"

namespace guardbit::engine::ptx {

/// The CUDA engine's kernel for one design: the interpreter's code for it, written out. Each thread
/// computes a few whole sums of a lanes::ChainJob, which is the only parameter. It knows nothing of
/// a Factor that is out of range.
class ChainKernel {
 public:
  static constexpr char name[] = "guardbit_chain";
  /// A block has the square of this, all along x.
  static constexpr int threads_across = 16;

  /// Nothing for a design that has no Plan, or whose products one double cannot hold.
  static std::optional<ChainKernel> of(const Arithmetic& arithmetic, const Operands& operands);

  /// Of a block's outputs. Blocks go along x to the right, and along y down.
  int rows() const { return threads_across * own_rows_; }
  int columns() const { return threads_across * own_columns_; }

  std::string ptx() const;

  bool operator==(const ChainKernel& other) const;

 private:
  class Body;

  ChainKernel(const Arithmetic& arithmetic, const Operands& operands, lanes::Plan plan);

  /// Draws take many registers and long chains. Twice the threads, with half the outputs, hide
  /// that.
  bool is_lean() const { return arithmetic_.is_stochastic() && !is_sparse_; }

  Arithmetic arithmetic_;
  int scale_block_;
  bool is_sparse_;
  lanes::Plan plan_;  ///< For one turn of the loop.
  int own_rows_;
  int own_columns_;
};

}  // namespace guardbit::engine::ptx
