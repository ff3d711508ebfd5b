// units/exact/sliced_product.hpp says how slices give exact products.
#include "units/engine/cuda/tiles.cuh"
#include "units/engine/plan/slices.hpp"

namespace guardbit::engine::cuda {
namespace {

__global__ void decode(const __grid_constant__ Slices slices, int* refused) {
  const LineRun run(slices.depth);
  for (std::size_t k = run.first; k < run.end; ++k) {
    const Scaled x = scaled_at(slices.lines, run.line, k);
    if (!lanes::can_slice(x.value * x.scale)) *refused = 1;
    slices.rest[k * slices.lines.pitch + run.line] = x.value * x.scale;
  }
}

/// The order of these additions may move a slice's edge, but never changes a sum.
__global__ void sum_squares(const __grid_constant__ Slices slices) {
  const LineRun run(slices.depth);
  double squares = 0;
  for (std::size_t k = run.first; k < run.end; ++k) {
    const double x = slices.rest[k * slices.lines.pitch + run.line];
    squares += x * x;
  }
  atomicAdd(slices.squares + run.line, squares);
}

__global__ void cut(const __grid_constant__ Slices slices, int* more) {
  const LineRun run(slices.depth);
  const int own = slices.of_b ? own_columns : own_rows;
  const double magic = lanes::magic_for(slices.squares[run.line]);
  for (std::size_t k = run.first; k < run.end; ++k) {
    double& x = slices.rest[k * slices.lines.pitch + run.line];
    const double top = (x + magic) - magic;
    slices.slice[k * slices.lines.pitch + place_of<double>(run.line, own)] = top;
    x -= top;
    if (x != 0) *more = 1;
  }
}

struct Stage {
  Chunk<double> a;
  Chunk<double> b;
};

__global__ void __launch_bounds__(tile_threads)
    multiply(const __grid_constant__ Slices a, const __grid_constant__ Slices b, double* out) {
  const std::size_t row = blockIdx.y * tile_side;
  const std::size_t column = blockIdx.x * tile_side;
  double sums[own_rows][own_columns] = {};
  for (std::size_t first = 0; first < a.depth; first += chunk_depth) {
    const Stage& stage = next_chunk<Stage>(first, a.depth, [&](Stage& next, std::size_t k) {
      next.a.fetch(a.slice + k * a.lines.pitch + row, a.lines.pitch);
      next.b.fetch(b.slice + k * b.lines.pitch + column, b.lines.pitch);
    });
#pragma unroll 4
    for (std::size_t k = 0; k < chunk_depth; ++k) {
      const Own<double, own_rows> x(stage.a.at[k], threadIdx.y);
      const Own<double, own_columns> y(stage.b.at[k], threadIdx.x);
      for_each_own([&](int i, int j) { sums[i][j] = fma(x.at[i], y.at[j], sums[i][j]); });
    }
  }
  for_each_own([&](int i, int j) {
    const std::size_t m = row + threadIdx.y * own_rows + i;
    const std::size_t n = column + threadIdx.x * own_columns + j;
    if (m < a.lines.count && n < b.lines.count) out[m * b.lines.count + n] = sums[i][j];
  });
}

__global__ void add_carries(const SliceSums sums, std::size_t count) {
  const std::size_t at = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (at >= count) return;
  const auto sum = lanes::Pair<double>::sum(sums.totals[at], sums.carries[at]);
  sums.totals[at] = sum.high;
  sums.carries[at] = sum.low;
  if (sum.low != 0) *sums.any_carry = 1;
}

}  // namespace

void decode_rest(const Slices& slices, int* refused) {
  launch(decode, LineRun::shape(slices.lines, slices.depth), slices, refused);
}

void take_slice(const Slices& slices, int* more) {
  launch(sum_squares, LineRun::shape(slices.lines, slices.depth), slices);
  launch(cut, LineRun::shape(slices.lines, slices.depth), slices, more);
}

void multiply_slices(const Slices& a, const Slices& b, const SliceSums& sums) {
  launch(multiply, tile_shape(a.lines, b.lines, 2 * sizeof(Stage)), a, b, sums.carries);
  const std::size_t count = a.lines.count * b.lines.count;
  launch(add_carries, {dim3((count - 1) / tile_threads + 1), dim3(tile_threads)}, sums, count);
}

}  // namespace guardbit::engine::cuda
