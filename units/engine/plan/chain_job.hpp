#pragma once

// How the CUDA engine lays out decoded factors, for its own kernels and for those that
// ptx/chain.hpp writes.

#include <cstddef>
#include <cstdint>

#include "units/engine/plan/scalar.hpp"

namespace guardbit::engine::lanes {

/// Lines are padded to a whole number of groups. A group's factors lie together, k after k.
inline constexpr std::size_t group_lines = 128;

GUARDBIT_SHARED std::size_t factor_place(std::size_t line, std::size_t k, std::size_t depth) {
  return (line / group_lines * depth + k) * group_lines + line % group_lines;
}

/// A's code plus B's is the high word of their powers' product, or negative if either is zero.
GUARDBIT_SHARED std::int32_t power_code(double power, bool of_a) {
  constexpr std::int32_t one = 1 << 20;
  if (power == 0) return -1000 * one;
  return static_cast<std::int32_t>(cast<std::int64_t>(power) >> 32) - (of_a ? 511 : 512) * one;
}

struct ChainJob {
  struct Side {
    double* values = nullptr;
    std::int32_t* powers = nullptr;  ///< As power_code().
    std::uint32_t* keys = nullptr;   ///< Each line's part of the key of a draw.
    std::uint64_t depth = 0;
  };

  Side a;
  Side b;
  std::uint32_t* places = nullptr;  ///< For each factor of a sparse A, the k of B that it meets.
  /// Each output's c, and then its result. One that is not finite must be computed another way.
  double* sums = nullptr;
  std::uint32_t pitch = 0;     ///< Of `sums`.
  std::uint32_t products = 0;  ///< A whole number of instructions.
  std::uint32_t interval = 0;  ///< Between promotions, or 0.
};

}  // namespace guardbit::engine::lanes
