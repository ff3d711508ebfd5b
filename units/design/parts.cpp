#include "units/design/parts.hpp"

#include "isa/support/error.hpp"
#include "units/design/settings.hpp"

namespace guardbit::design {

KeyUse use_of(RunPart part, const RunTraits& run, const Unit& unit,
              const Instruction& instruction) {
  const Timing& timing = unit.timing;
  // Not from the Arithmetic: a whole unit is priced even if a key cannot apply to all its types.
  const bool fma = arithmetic::parse_rule(last_value(unit, instruction, "rule").value()) ==
                   arithmetic::Rule::fma;
  const auto terms = last_value(unit, instruction, "fused_terms");
  const int all = instruction.products();
  const bool several_steps = (fma     ? 1
                              : terms ? parse_whole_number(*terms, 1, arithmetic::b1_fused_terms)
                                      : all) < all;
  const bool cycles = run.cycles && timing.known();
  const bool sm = cycles && !instruction.is_scalar();
  const bool asynchronous = sm && is_asynchronous(instruction.family);
  const bool warp = sm && !asynchronous;
  const bool pipeline = sm || run.priced || run.clocked;
  const bool steps = run.values || run.priced || sm;
  const bool handover = asynchronous && run.a_from_registers;
  const bool copies = sm && run.copies;
  const bool chip = sm && run.whole_gpu;
  // Ports and storage have an area, whether or not the run uses them.
  const bool stored = run.priced && timing.known() && !instruction.is_scalar();
  const bool energy = chip && run.priced;
  const bool power = energy && timing.has_power();

  switch (part) {
    case RunPart::none: return {false, "a model that Guardbit does not have"};
    case RunPart::bits: return {run.values, "computed values"};
    case RunPart::gates: return {run.values || run.priced, "computed values or a price"};
    case RunPart::nan:
      return {run.values || (run.priced && (instruction.b == accumulator_of(unit, instruction) ||
                                            last_value(unit, instruction, "nan") == "propagate")),
              "computed values"};
    case RunPart::random:
      return {
          run.dithers || ((run.values || run.priced) && rounds_stochastically(unit, instruction)),
          "computed values or a price, under the rounding sr"};
    case RunPart::seed:
      return {run.dithers || (run.values && rounds_stochastically(unit, instruction)),
              "computed values, under the rounding sr"};
    case RunPart::step: return {steps, "computed values, cycles or a price"};
    case RunPart::step_order:
      return {steps && several_steps,
              "an instruction of several steps, whose K exceeds fused_terms"};
    case RunPart::step_end:
      return {run.values || run.priced || (sm && several_steps),
              "computed values, a price, or the cycles of an instruction of several steps"};
    case RunPart::pipeline:
      return {
          pipeline && timing.depth_key(fma) == "pipeline_depth",
          "cycles, a price or --level bit, on dot units that fma_pipeline_depth does not cover"};
    case RunPart::fma_pipeline:
      return {pipeline && fma, "cycles, a price or --level bit, under the fma rule"};
    case RunPart::lanes:
      return {cycles || (run.priced && timing.multipliers > 0),
              "cycles or a price, on a unit with timing"};
    case RunPart::clock:
      return {run.priced && timing.known(), "a throughput or a price, on a unit with timing"};
    case RunPart::gpu: return {cycles && run.throughput, "the throughput of a whole GPU"};
    case RunPart::chip:
      return {chip, "the time of a kernel's matrix instructions on the whole GPU"};
    case RunPart::clusters:
      return {chip && run.clusters,
              "--cluster, or a search for the tiling of a product that fills the GPU"};
    case RunPart::zero_fill:
      return {chip && run.fills_zeros, "bulk copies of a given tile that reaches past M or N"};
    case RunPart::producer:
      return {chip && run.producer, "a kernel with warps that only copy, which a given tile lacks"};
    case RunPart::far_partition:
      return {chip && timing.l2_partitions > 1,
              "the time of a kernel on the whole GPU, and more than one of l2_partitions"};
    case RunPart::dram_rate:
      return {cycles && run.whole_gpu, "the time of a kernel on the whole GPU"};
    case RunPart::sm: return {sm || stored, "the cycles or the price of a matrix instruction"};
    case RunPart::shared_port:
      return {stored || asynchronous || chip || (warp && run.loads_fragments) ||
                  (copies && timing.fill_port_share > 0),
              "a price, or the cycles of operands that are read from shared memory"};
    case RunPart::register_ports:
      return {stored || warp || handover,
              "a price, or the cycles of an instruction whose A is in registers"};
    case RunPart::register_ports_by_ratio:
      return {(stored || warp || handover) && timing.register_bytes_per_cycle == 0,
              "a price or the cycles of an A in registers, and register_bytes_per_cycle=0"};
    case RunPart::asynchronous_path: return {asynchronous, "the cycles of wgmma or tcgen05"};
    case RunPart::held_operands:
      return {asynchronous || (stored && is_asynchronous(instruction.family)),
              "the cycles of wgmma or tcgen05, or their price"};
    case RunPart::issue:
      // Issue hides some of the wait for a loop's predicate.
      return {asynchronous || (sm && run.predicates), "the cycles of wgmma or tcgen05"};
    case RunPart::fence: return {asynchronous && run.fences, "the cycles of a wgmma.fence"};
    case RunPart::descriptor:
      return {asynchronous && (timing.holds_b() || run.a_from_shared),
              "the cycles of wgmma or tcgen05 whose held operand is in shared memory"};
    case RunPart::handover:
      return {handover, "the cycles of wgmma or tcgen05 whose A is not in shared memory"};
    case RunPart::sparse_handover:
      return {handover && instruction.sparse,
              "the cycles of sparse wgmma or tcgen05 whose A is not in shared memory"};
    case RunPart::warp_path: return {warp, "the cycles of mma or MFMA"};
    case RunPart::warp_array:
      return {warp || (stored && !is_asynchronous(instruction.family)),
              "the cycles of mma or MFMA, or their price"};
    case RunPart::warp_share:
      return {warp && !fma, "the cycles of mma or MFMA that does not follow the fma rule"};
    case RunPart::sparse_warp_path:
      return {warp && instruction.sparse, "the cycles of sparse mma or MFMA"};
    case RunPart::warp_result:
      return {warp && !(fma && timing.fma_result_latency > 0),
              "the cycles of mma or MFMA that fma_result_latency does not cover"};
    case RunPart::fma_result: return {warp && fma, "the cycles of mma or MFMA under the fma rule"};
    case RunPart::feed: return {stored || copies || chip, "a price, or copies that are timed"};
    case RunPart::store:
      return {stored || chip, "a price, or the time of a kernel on the whole GPU"};
    case RunPart::fill_share:
      return {copies,
              "copies beside matrix instructions: a trace's kernel time, or a tiled product"};
    case RunPart::feed_latency:
      return {chip, "copies that are timed, as those of a product or a trace are"};
    case RunPart::shared_memory_size:
      return {stored || (sm && run.holds_stages),
              "a price, or the cycles of a tiled product, or of a trace on its own architecture"};
    case RunPart::accumulator_size:
      return {stored || (sm && run.holds_accumulators),
              "a price, or the cycles of a tiled product or a trace"};
    case RunPart::branch:
      return {sm && run.branches,
              "the cycles of a loop that Guardbit generates; a trace's gaps hold its own branches"};
    case RunPart::predicate: return {sm && run.predicates, "the loop of `guardbit time`"};
    case RunPart::adders:
      return {sm && run.adds, "the cycles of promotion, or of a kernel that is not from a trace"};
    case RunPart::special_functions:
      return {sm && run.exponentials, "the cycles of a softmax that is not from a trace"};
    case RunPart::energy: return {energy, "the energy of a product, of attention or of a trace"};
    case RunPart::shared_energy:
      return {power || (energy && (asynchronous || run.loads_fragments)),
              "the energy of operands that are read from shared memory"};
    case RunPart::voltage:
      return {power || (energy && (timing.energy_clock_mhz > 0 ||
                                   timing.clock_mhz != unit.file_timing.clock_mhz)),
              "the board's power, or energy at a clock other than the unit's"};
    case RunPart::power:
      return {power, "the power of a product, of attention or of a trace, and so idle_watts"};
  }
  broken_invariant("every part has its use", std::source_location::current());
}

}  // namespace guardbit::design
