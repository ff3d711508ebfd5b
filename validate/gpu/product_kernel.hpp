#pragma once

#include <cstdint>
#include <string>

#include "isa/layout/modifiers.hpp"
#include "sim/workloads/tiling/tiling.hpp"

namespace guardbit::validate {

/// A whole product into bf16, as a compiler such as Triton makes it for Hopper: one block for each
/// tile, in groups of 8 rows of tiles, with bulk copies and no warps that only copy.
///
///     product(TensorMap a, TensorMap b, TensorMap d, Life* lives, u32 down, u32 across, u32 steps)
class ProductKernel {
 public:
  /// Of a block.
  struct Life {
    std::uint64_t begin;
    std::uint64_t end;
    std::uint64_t begin_ns;
    std::uint64_t end_ns;
    std::uint64_t sm;
  };

  /// `instruction` gives the types. Rejects what the kernel cannot be built for.
  ProductKernel(const Instruction& instruction, const workloads::Tiling& tiling);

  const Instruction& instruction() const { return instruction_; }
  const workloads::Tiling& tiling() const { return tiling_; }
  unsigned threads() const { return 32 * tiling_.warps; }
  unsigned shared_bytes() const;
  std::string ptx(std::string_view target) const;

 private:
  int slabs() const;
  int stage_bytes() const;
  std::string step() const;
  std::string results() const;

  Instruction instruction_;
  Modifiers modifiers_;
  workloads::Tiling tiling_;
};

}  // namespace guardbit::validate
