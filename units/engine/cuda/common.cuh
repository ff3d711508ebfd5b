#pragma once

#include "units/engine/cuda/kernels.hpp"
#include "units/engine/cuda/launch.cuh"
#include "units/engine/plan/sums.hpp"

namespace guardbit::engine::cuda {

inline __device__ Bits bits_at(const Elements& from, std::size_t row, std::size_t column) {
  const std::size_t at = row * from.columns + column;
  switch (from.format.bytes()) {
    case 1: return from.data[at];
    case 2: return reinterpret_cast<const std::uint16_t*>(from.data)[at];
    case 4: return reinterpret_cast<const std::uint32_t*>(from.data)[at];
    default: return reinterpret_cast<const std::uint64_t*>(from.data)[at];
  }
}

inline __device__ double value_at(const Elements& from, std::size_t row, std::size_t column) {
  return lanes::value_of(from.format, bits_at(from, row, column));
}

/// The format must hold the value exactly.
inline __device__ void set_value(const Outputs& outputs, std::size_t row, std::size_t column,
                                 double value) {
  const Elements& to = outputs.d;
  const std::size_t at = row * to.columns + column;
  const Bits bits = value != value ? outputs.nan : lanes::bits_of(to.format, value);
  switch (to.format.bytes()) {
    case 1: to.data[at] = bits; break;
    case 2: reinterpret_cast<std::uint16_t*>(to.data)[at] = bits; break;
    case 4: reinterpret_cast<std::uint32_t*>(to.data)[at] = bits; break;
    default: reinterpret_cast<std::uint64_t*>(to.data)[at] = bits; break;
  }
}

/// An element and its block scale. Past the edges they are +0 and 1.
struct Scaled {
  double value = 0;
  double scale = 1;
};

inline __device__ Scaled scaled_at(const Lines& lines, std::size_t line, std::size_t k) {
  if (line >= lines.count || k >= lines.values.columns) return {};
  return {value_at(lines.values, line, k),
          lines.scale_block != 0 ? value_at(lines.scales, line, k / lines.scale_block) : 1};
}

/// Decoding kernels have a thread for each line and each run of k, which reads whole sectors.
struct LineRun {
  static constexpr std::size_t length = 32;

  std::size_t line;
  std::size_t first;
  std::size_t end;

  __device__ explicit LineRun(std::size_t depth)
      : line(blockIdx.y * tile_side + threadIdx.x),
        first(blockIdx.x * length),
        end(first + length < depth ? first + length : depth) {}

  static Shape shape(const Lines& lines, std::size_t depth) {
    return {dim3((depth + length - 1) / length, lines.pitch / tile_side), dim3(tile_side)};
  }
};

}  // namespace guardbit::engine::cuda
