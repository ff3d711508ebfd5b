#pragma once

// A block of 16 × 16 threads computes a tile of outputs, 8 × 8 to a thread.

#include "units/engine/cuda/common.cuh"

namespace guardbit::engine::cuda {

inline constexpr int own_rows = 8;
inline constexpr int own_columns = 8;
inline constexpr int threads_across = tile_side / own_columns;
inline constexpr int tile_threads = threads_across * (tile_side / own_rows);

inline Shape tile_shape(const Lines& a, const Lines& b, std::size_t shared_bytes) {
  return {dim3(b.pitch / tile_side, a.pitch / tile_side),
          dim3(threads_across, tile_side / own_rows), shared_bytes};
}

/// Where a line's T lies among those of one k: so that the threads' 16-byte loads are contiguous.
/// Each thread has `count` lines.
template <class T>
__device__ std::size_t place_of(std::size_t line, int count) {
  constexpr int in_load = sizeof(uint4) / sizeof(T);
  const int within = line % tile_side;
  const int own = within % count;
  return line - within + (own / in_load * (int{tile_side} / count) + within / count) * in_load +
         own % in_load;
}

/// One thread's `count` elements, of one k of a tile.
template <class T, int count>
struct alignas(uint4) Own {
  T at[count];

  __device__ __forceinline__ Own(const T* tile, int thread) {
    constexpr int in_load = sizeof(uint4) / sizeof(T);
#pragma unroll
    for (int i = 0; i < count / in_load; ++i) {
      const uint4 loaded = reinterpret_cast<const uint4*>(tile)[i * (tile_side / count) + thread];
      memcpy(at + i * in_load, &loaded, sizeof loaded);
    }
  }
};

/// Some values of k for a tile's lines, in shared memory.
template <class T, int depth = chunk_depth, int width = tile_side>
struct alignas(uint4) Chunk {
  T at[depth][width];

  /// Starts copying, with all the block's threads.
  __device__ __forceinline__ void fetch(const T* from, std::size_t pitch) {
    constexpr int in_load = sizeof(uint4) / sizeof(T);
    constexpr int loads_a_row = width / in_load;
    const unsigned thread = threadIdx.y * threads_across + threadIdx.x;
    const unsigned column = thread % loads_a_row * in_load;
#pragma unroll
    for (int i = 0; i < depth; i += tile_threads / loads_a_row) {
      const unsigned k = i + thread / loads_a_row;
      if (depth * loads_a_row < tile_threads && k >= depth) return;
      __pipeline_memcpy_async(&at[k][column], from + k * pitch + column, sizeof(uint4));
    }
  }
};

/// Two stages of shared memory: one is read while the next is fetched. `fetch(stage, k)` starts
/// copying the chunk from k on. Call this for each chunk in turn; it returns the chunk's stage.
template <class Stage, class Fetch>
__device__ __forceinline__ const Stage& next_chunk(std::size_t k, std::size_t depth, Fetch fetch) {
  Stage* stages = shared_memory<Stage>();
  const int now = k / chunk_depth % 2;
  if (k == 0) {
    fetch(stages[0], 0);
    __pipeline_commit();
  }
  __pipeline_wait_prior(0);
  __syncthreads();
  if (k + chunk_depth < depth) fetch(stages[1 - now], k + chunk_depth);
  __pipeline_commit();
  return stages[now];
}

/// Calls body(i, j) for each of a thread's outputs, unrolled.
template <class Body>
__device__ __forceinline__ void for_each_own(Body body) {
#pragma unroll
  for (int i = 0; i < own_rows; ++i) {
#pragma unroll
    for (int j = 0; j < own_columns; ++j) body(i, j);
  }
}

}  // namespace guardbit::engine::cuda
