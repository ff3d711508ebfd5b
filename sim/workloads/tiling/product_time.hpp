#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sim/gpu/gpu_record.hpp"
#include "sim/gpu/sm.hpp"
#include "sim/workloads/tiling/attention_mask.hpp"
#include "sim/workloads/tiling/tiling.hpp"

namespace guardbit::workloads {

/// How long one SM takes for every tile of a product, one after another. It includes the feed, the
/// loop and promotion, but not a tile's first fill or the storing of its results.
struct ProductTime {
  gpu::TimeRecord record;
  /// With its defaults filled in. All zero for an estimate, which has no tiles.
  Tiling tiling;
  /// Of the first tile: one for a matrix product, and for attention Q·Kᵀ and then P·V.
  std::vector<TileLayout> layouts;
  /// The first tile's cycles for each stage of K, or the longest block's for each tile of keys.
  double cycles_per_step = 0;
};

/// How long the whole GPU takes, from the launch to the last store.
struct GpuTime {
  struct Launch {
    std::uint64_t blocks = 0;  ///< 0 for an estimate.
    int blocks_per_sm = 0;
    double waves = 0;
    double cycles_per_step = 0;  ///< Of a block that has its SM to itself, and its operands.
    bool fills_zeros = false;    ///< As in gpu::Kernel.
  };

  gpu::GpuRecord record;
  Launch launch;
  // A trace and an estimate have no tiling of ours.
  Tiling tiling;
  std::vector<TileLayout> layouts;
  std::uint64_t splits = 1;
  bool may_cluster = false;
};

/// Without a tile, it takes the best that a search finds. The product must not be empty.
GpuTime time_gemm_on_gpu(const Unit& unit, const Instruction& instruction,
                         const ProductShape& shape, const Tiling& tiling = {},
                         const gpu::GpuOptions& options = {});

/// Each distinct tile is simulated once. `instruction` gives the family, the types and K.
ProductTime time_gemm(const Unit& unit, const Instruction& instruction, const ProductShape& shape,
                      const Tiling& tiling = {}, const gpu::SmOptions& options = {});

struct AttentionShape {
  std::uint64_t queries = 0;
  std::uint64_t keys = 0;
  int head_size = 0;   ///< Columns of Q and K.
  int value_size = 0;  ///< Columns of V.
  /// P·V's accumulators are added to f32 totals every so many tiles of keys; 0 for never.
  std::uint64_t promote_tiles = 0;
  std::optional<CausalCorner> causal;
  std::uint64_t heads = 1;  ///< In one launch on the whole GPU.

  AttentionMask mask() const { return {queries, keys, causal}; }
  /// Of one head's two products, for the scores that are not masked.
  std::uint64_t multiply_adds() const { return mask().visible_scores() * (head_size + value_size); }
};

/// A block takes `tile_m` queries, and `tile_n` keys a step; `tile_k` is not used. Under a causal
/// mask it stops at the last tile of keys that its last query sees. The masked part of a tile on
/// the diagonal takes cycles, but its multiply-adds do not count.
///
/// Q·Kᵀ leaves each row of P with the warps that computed it. If those hold whole rows, P·V takes
/// P from their registers and must keep to their rows. If the first product split its rows among
/// warps, they exchange row maxima and P through shared memory, at a barrier.
ProductTime time_attention(const Unit& unit, const Instruction& scores, const Instruction& values,
                           const AttentionShape& shape, const Tiling& tiling = {},
                           const gpu::SmOptions& options = {});

/// All the heads. The output has 16 bits.
GpuTime time_attention_on_gpu(const Unit& unit, const Instruction& scores,
                              const Instruction& values, const AttentionShape& shape,
                              const Tiling& tiling = {}, const gpu::GpuOptions& options = {});

}  // namespace guardbit::workloads
