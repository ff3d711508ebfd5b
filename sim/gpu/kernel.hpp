#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "sim/gpu/time_record.hpp"
#include "units/design/timing.hpp"

namespace guardbit::gpu {

class Timeline;

/// One launch, as the GPU around the SMs sees it. Each block loads a stage and multiplies it, step
/// after step, and then stores its results. The blocks of a cluster go in lockstep, so a "block"
/// here is a whole cluster, and a tile that they share is read once and multicast.
struct Kernel {
  /// A tile in global memory, named by its first byte. The next step's lies `stride` further on.
  struct Tile {
    std::uint64_t address = 0;
    std::uint64_t bytes = 0;
    std::uint64_t stride = 0;
  };
  struct Block {
    std::array<Tile, 2> loads;
    Tile first_load;  ///< With the first step alone.
    Tile store;
  };

  std::uint64_t blocks = 0;
  std::function<Block(std::uint64_t index)> block;
  /// Block i has steps[i % steps.size()], which is 1 or more. Only a persistent kernel's may
  /// differ.
  std::vector<std::uint64_t> steps;
  double last_step_share = 1;  ///< Of a step's bytes, where K ends within a tile.
  double stored_bytes = 0;     ///< By all the blocks.

  int cluster = 1;        ///< SMs that a block takes.
  int blocks_per_sm = 1;  ///< That fit at once.
  int stages = 1;
  /// Each place in an SM starts once and then claims block after block, whose first stages it
  /// loads during the epilogue before.
  bool persistent = false;
  bool has_producer = false;  ///< Warps that only copy.

  // What the copy engine of one SM writes, with the zeros that fill a tile at an edge.
  std::uint64_t stage_bytes = 0;
  std::uint64_t first_bytes = 0;
  /// Its bulk copies fill some rows so, which is slow. A library would choose a tile that fits.
  bool fills_zeros = false;

  // What the detailed SM took, with its operands at hand.
  TimeRecord sm;               ///< For some number of steps.
  double step_cycles = 0;      ///< For one, of a block that has the SM to itself.
  double busy_cycles = 0;      ///< Of those, the busiest resource's, which other blocks cannot use.
  double epilogue_cycles = 0;  ///< From the last step to the store.
  /// Warps that multiply and copy too can refill a stage only when no more than this is left of
  /// the step, since its last instructions must first find room in the queue.
  double queued_cycles = INFINITY;
};

struct GpuOptions {
  double clock_mhz = 0;  ///< Of the SMs, if it is not the unit's.
  /// If set, it receives a group of tracks for each launch.
  Timeline* timeline = nullptr;
  /// A kernel of many more steps than this is cut short, and the rest follows from its pace.
  std::uint64_t most_steps = 40'000;
};

/// What the GPU counted in one launch, or in several. Cycles are the SMs'.
struct GpuUsage {
  int launches = 0;
  double cycles = 0;
  CycleBreakdown breakdown;  ///< Of the mean SM.
  double dram_read_bytes = 0;
  double dram_write_bytes = 0;
  double l2_to_sm_bytes = 0;
  double l2_read_bytes = 0;  ///< A multicast counts once, and the zeros that fill a tile do not.

  // Busy cycles of each resource; an SM's are the mean.
  double sm = 0;
  double feed = 0;
  double zero_fill = 0;
  double l2 = 0;  ///< The slices, or the crossbar if that is busier.
  double dram = 0;

  double steps = 0;
  double simulated_steps = 0;

  void add(const GpuUsage& later);
};

/// The most blocks that a simulated GPU may hold at once.
inline constexpr std::uint64_t most_resident_blocks = 16384;

/// How many clusters of this size the GPU holds, with one block in each SM.
std::uint64_t clusters_in_gpu(const design::Timing& timing, int cluster);

/// DRAM's sustained rate, in bytes for each cycle of SMs at this clock.
double dram_bytes_per_cycle(const design::Timing& timing, double clock_mhz);

/// Runs a kernel on cold caches, in a Simulation of its own. `title` names it in a timeline.
GpuUsage simulate_gpu(const Kernel& kernel, const design::Timing& timing, const GpuOptions& options,
                      const std::string& title);

}  // namespace guardbit::gpu
