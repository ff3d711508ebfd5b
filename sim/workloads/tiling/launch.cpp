#include "sim/workloads/tiling/launch.hpp"

#include <algorithm>

#include "sim/workloads/tiling/tile_loop.hpp"

namespace guardbit::workloads {

int blocks_per_sm(const Tiling& tiling, const design::Timing& timing, const BlockMemory& memory) {
  // The driver keeps the first for each block. Triton's products have the second beside their
  // accumulators.
  constexpr double reserved_bytes = 1024;
  constexpr double other_registers = 26;
  constexpr double most_warps = 64;
  const auto shared = static_cast<double>(memory.stage_bytes * tiling.stages);
  const double registers = static_cast<double>(memory.accumulator_bytes) +
                           other_registers * sizeof(float) * gpu::warp_lanes * tiling.warps;
  const double fit = std::min({(timing.smem_bytes + reserved_bytes) / (shared + reserved_bytes),
                               timing.accumulator_bytes / registers, most_warps / tiling.warps,
                               static_cast<double>(gpu::most_resident_blocks) / timing.sm_count});
  return std::max(1, static_cast<int>(fit));
}

double epilogue_cycles(const design::Timing& timing, std::uint64_t outputs,
                       std::uint64_t bytes_each) {
  const auto values = static_cast<double>(outputs);
  return values / 2 / gpu::warp_lanes / timing.sub_cores * timing.add_cycles +
         values * static_cast<double>(bytes_each) / timing.smem_bytes_per_cycle;
}

void measure_step(gpu::Kernel& kernel, const Unit& unit, const Instruction& instruction,
                  std::uint64_t few, const std::function<gpu::Usage(std::uint64_t)>& loop) {
  const design::Timing& timing = unit.timing;
  const gpu::Usage shorter = loop(few);
  gpu::Usage usage = loop(3 * few);
  usage.add(shorter, -1);
  const auto steps = static_cast<double>(2 * few);
  const auto cycles = static_cast<double>(usage.cycles);
  kernel.epilogue_cycles += std::max(0.0, static_cast<double>(shorter.cycles) - cycles / 2);

  // Fills take what the reads leave of the port.
  usage.port += steps * static_cast<double>(kernel.stage_bytes) * timing.fill_port_share /
                timing.smem_bytes_per_cycle;
  if (usage.port > cycles) {
    usage.idle[gpu::Stall::shared_memory] += usage.port - cycles;
    usage.cycles = static_cast<datapath::Cycle>(usage.port);
  }
  kernel.busy_cycles =
      std::max({usage.array, usage.port, usage.operand_stage, usage.cores}) / steps;
  kernel.step_cycles = std::max(kernel.busy_cycles, cycles / steps);
  kernel.sm = record_of(usage, unit, instruction, usage.multiply_adds);
}

GpuTime::Launch launch_of(const gpu::Kernel& kernel, const design::Timing& timing) {
  const std::uint64_t slots = gpu::clusters_in_gpu(timing, kernel.cluster) * kernel.blocks_per_sm;
  return {kernel.blocks * kernel.cluster, kernel.blocks_per_sm,
          static_cast<double>(kernel.blocks) / static_cast<double>(slots), kernel.step_cycles,
          kernel.fills_zeros};
}

GpuTime estimate_on_gpu(const Unit& unit, const Instruction& instruction, double multiply_adds,
                        double read_bytes, double written_bytes, const gpu::GpuOptions& options) {
  const design::Timing& timing = unit.timing;
  const double rate = unit.products_per_cycle(instruction);
  const double clock_mhz = options.clock_mhz > 0 ? options.clock_mhz : timing.clock_mhz;
  gpu::GpuUsage usage{
      .dram_read_bytes = read_bytes,
      .dram_write_bytes = written_bytes,
      .l2_to_sm_bytes = read_bytes,
      .sm = multiply_adds / rate / timing.sm_count,
      .dram = (read_bytes + written_bytes) / gpu::dram_bytes_per_cycle(timing, clock_mhz)};
  usage.cycles = std::max(usage.sm, usage.dram);
  usage.breakdown = {.multiplying = usage.sm, .dram = usage.cycles - usage.sm};
  return {gpu::make_gpu_record(usage, estimate(unit, instruction, rate).record, multiply_adds, rate,
                               timing, options)};
}

}  // namespace guardbit::workloads
