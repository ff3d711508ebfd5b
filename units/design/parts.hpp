#pragma once

#include <cstdint>
#include <string_view>

#include "units/design/unit.hpp"

namespace guardbit::design {

/// What a run works out, and what its kernel does. With the run's instructions, that decides which
/// parts of a design it reads.
struct RunTraits {
  bool values = false;
  bool dithers = false;      ///< It converts its inputs with stochastic rounding.
  bool clocked = false;      ///< It builds dot units, register by register.
  bool priced = false;       ///< Area, delay and the clock.
  bool cycles = false;       ///< By the SM, or for the ordinary cores by their peak rate.
  bool throughput = false;   ///< Of all the SMs.
  bool whole_gpu = false;    ///< It launches kernels on the SMs, L2 and DRAM.
  bool converts = false;     ///< Its work can move to another input type.
  bool clusters = false;     ///< Those may have clusters.
  bool producer = false;     ///< They have warps that only copy.
  bool fills_zeros = false;  ///< Their bulk copies reach past the last row of a matrix.

  // What the SM does, if it is simulated.
  bool a_from_shared = false;
  bool a_from_registers = false;  ///< Or from tensor memory.
  bool fences = false;
  bool loads_fragments = false;
  bool copies = false;  ///< Into shared memory, while it multiplies.
  bool holds_stages = false;
  bool holds_accumulators = false;
  bool branches = false;
  bool predicates = false;
  bool adds = false;
  bool exponentials = false;
};

/// The part of a design that a key belongs to. Every key names one, and a run that does not read
/// that part refuses the key.
enum class RunPart : std::uint8_t {
  none,
  bits,        ///< Changes results, but neither gates that are priced nor cycles.
  gates,       ///< Changes results and the dot unit's price.
  nan,         ///< Changes results, and the price where an operand could be passed on.
  random,      ///< Changes results and the price, where something rounds stochastically.
  seed,        ///< Changes results there.
  step,        ///< Changes cycles too.
  step_order,  ///< The same, where an instruction has several steps.
  step_end,    ///< Changes results and the price, and cycles where there are several steps.
  pipeline,
  fma_pipeline,
  lanes,
  clock,
  gpu,
  chip,
  clusters,
  producer,
  zero_fill,
  far_partition,
  dram_rate,
  sm,
  shared_port,
  register_ports,
  register_ports_by_ratio,
  asynchronous_path,
  held_operands,  ///< Of that path, and priced.
  issue,
  fence,
  descriptor,
  handover,
  sparse_handover,
  warp_path,
  warp_array,
  warp_share,
  sparse_warp_path,
  warp_result,
  fma_result,
  feed,
  store,
  fill_share,
  feed_latency,
  shared_memory_size,
  accumulator_size,
  branch,
  predicate,
  adders,
  special_functions,
  energy,
  shared_energy,
  voltage,
  power,
};

struct KeyUse {
  bool is_read = false;
  /// What a run needs in order to read the part: "an mma or MFMA instruction that is timed".
  std::string_view needs;
};

/// Whether a run reads `part` for one of its instructions.
KeyUse use_of(RunPart part, const RunTraits& run, const Unit& unit, const Instruction& instruction);

}  // namespace guardbit::design
