// The GPU's block diagram.
#include <fmt/core.h>

#include <numeric>

#include "isa/support/error.hpp"
#include "sim/gpu/chip/memory.hpp"
#include "sim/gpu/chip/sm.hpp"

namespace guardbit::gpu {
namespace chip {
namespace {

/// The mean size of a tile that a step loads.
std::uint64_t usual_tile_bytes(const Kernel& kernel) {
  const auto [a, b] = kernel.block(0).loads;
  return std::max<std::uint64_t>((a.bytes + b.bytes) / 2, 128);
}

/// Only the SMs that get a block are built, and one stands for each cluster.
class Gpu : public sc_core::sc_module {
 public:
  Gpu(const sc_core::sc_module_name& name, const Kernel& kernel, const design::Timing& timing,
      double clock_mhz, std::uint64_t sm_count, Sample& sample, Timeline* timeline)
      : sc_module(name),
        scheduler_("scheduler", kernel.persistent ? sample.slots() : sample.blocks(),
                   sample.slots(), ticks_of(timing.kernel_start_cycles)),
        crossbar_("crossbar", timing, timing.l2_clock_ratio(clock_mhz)),
        l2_("l2", timing, timing.l2_clock_ratio(clock_mhz), timing.l2_bytes / sample.thinning(),
            usual_tile_bytes(kernel)),
        dram_("dram", timing, clock_mhz) {
    crossbar_.l2.socket.bind(l2_.requests);
    l2_.dram.socket.bind(dram_.requests);
    for (std::uint64_t i = 0; i < sm_count; ++i) {
      const auto gpc = static_cast<int>(i % static_cast<std::uint64_t>(timing.gpcs));
      Sm& sm = *sms_.emplace_back(
          std::make_unique<Sm>(fmt::format("sm{}", i).c_str(), kernel, timing, gpc, sample));
      sm.crossbar.socket.bind(crossbar_.requests);
    }
    // Every SM gets its first block before any gets a second.
    for (std::uint64_t i = 0; i < sample.slots(); ++i) {
      BlockSlot& slot = *slots_.emplace_back(
          std::make_unique<BlockSlot>(fmt::format("slot{}", i).c_str(), kernel, timing, i, sample));
      slot.copy_engine(*sms_[i % sm_count]);
      slot.matrix_units(*sms_[i % sm_count]);
      slot.scheduler(scheduler_);
      scheduler_.slots(slot);
      if (timeline) slot.show_in(*timeline, name_of_slot(kernel, i % sm_count, i / sm_count));
    }
    if (!timeline) return;
    l2_.slices.record();
    dram_.channels.record();
  }

  void show_memory(Timeline& timeline) const {
    l2_.slices.show(timeline, "L2");
    dram_.channels.show(timeline, "DRAM");
  }
  double zero_fill_cycles() const { return cycles_of(crossbar_.busy_filling()); }
  double l2_busy_cycles() const {
    return cycles_of(std::max({l2_.slices.busy(), l2_.bridge.busy(), crossbar_.busy()}));
  }

 private:
  static std::string name_of_slot(const Kernel& kernel, std::uint64_t sm, std::uint64_t place) {
    const std::uint64_t first = sm * kernel.cluster;
    std::string name = kernel.cluster > 1
                           ? fmt::format("SMs {}-{}", first, first + kernel.cluster - 1)
                           : fmt::format("SM {}", first);
    return kernel.blocks_per_sm > 1 ? fmt::format("{}, slot {}", name, place) : name;
  }

  BlockScheduler scheduler_;
  Crossbar crossbar_;
  L2Cache l2_;
  Dram dram_;
  datapath::ModuleList<Sm> sms_;
  datapath::ModuleList<BlockSlot> slots_;
};

/// Shares the mean SM's cycles out among their causes.
CycleBreakdown breakdown_of(const Kernel& kernel, const Sample& sample, double mean_steps,
                            double active, double cycles, double last_epilogues) {
  const auto waited = [&](Wait cause) { return sample.waited(cause); };
  const double busy = std::min(active, mean_steps * kernel.busy_cycles);
  const double ends = waited(Wait::start_and_epilogue) + last_epilogues;
  const double scale =
      (active - busy) / std::max(1e-9, ends + waited(Wait::in_sm) + waited(Wait::feed) +
                                           waited(Wait::l2) + waited(Wait::dram));
  // Within a step, the causes are in the proportions that the detailed SM found.
  const CycleBreakdown& own = kernel.sm.breakdown;
  const auto sm_cycles = static_cast<double>(kernel.sm.cycles);
  const double multiplying =
      std::min(busy, mean_steps * kernel.step_cycles * own.multiplying / std::max(sm_cycles, 1.0));
  const double stalls =
      own.shared_memory + own.registers + own.dependencies + own.feed + own.other_work;
  const double stalled = busy - multiplying + scale * waited(Wait::in_sm);
  const auto part = [&](double stall) { return stalls > 0 ? stalled * stall / stalls : 0; };
  return {.multiplying = multiplying,
          .shared_memory = stalls > 0 ? part(own.shared_memory) : stalled,
          .registers = part(own.registers),
          .dependencies = part(own.dependencies),
          .feed = part(own.feed) + scale * waited(Wait::feed),
          .other_work = part(own.other_work),
          .l2 = scale * waited(Wait::l2),
          .dram = scale * waited(Wait::dram),
          .start_and_epilogue = scale * ends,
          .idle_sms = cycles - active};
}

}  // namespace
}  // namespace chip

GpuUsage simulate_gpu(const Kernel& kernel, const design::Timing& timing, const GpuOptions& options,
                      const std::string& title) {
  const double clock_mhz = options.clock_mhz > 0 ? options.clock_mhz : timing.clock_mhz;
  const std::uint64_t sms = std::min(clusters_in_gpu(timing, kernel.cluster), kernel.blocks);
  ensure(sms > 0, "a kernel has a block, and the GPU has room for it");
  const std::uint64_t slots = std::min(sms * kernel.blocks_per_sm, kernel.blocks);
  if (slots > most_resident_blocks) {
    reject("the GPU would run {} blocks at once, but at most {} are simulated; lower sm_count",
           slots, most_resident_blocks);
  }
  chip::Sample sample(kernel, slots, options.most_steps);
  GpuUsage usage{.launches = 1, .steps = sample.all_steps()};
  if (options.timeline) options.timeline->add_group(title);
  {
    datapath::Simulation simulation;
    chip::Gpu gpu("gpu", kernel, timing, clock_mhz, sms, sample, options.timeline);
    simulation.run();
    if (options.timeline) gpu.show_memory(*options.timeline);
    usage.simulated_steps = sample.simulated_steps();
    usage.l2 = gpu.l2_busy_cycles() * usage.steps / usage.simulated_steps;
    usage.zero_fill = gpu.zero_fill_cycles() * usage.steps / usage.simulated_steps;
  }

  std::vector<double> ends = sample.ends();
  for (std::size_t slot = sms; slot < slots; ++slot)
    ends[slot % sms] = std::max(ends[slot % sms], ends[slot]);
  ends.resize(sms);
  const double share = kernel.cluster / timing.sm_count;
  const auto blocks = static_cast<double>(kernel.blocks);
  const double mean_steps = usage.steps * share;
  usage.cycles = std::ranges::max(ends);
  usage.breakdown = chip::breakdown_of(
      kernel, sample, mean_steps, std::accumulate(ends.begin(), ends.end(), 0.0) * share,
      usage.cycles, static_cast<double>(sms) * sample.mean_epilogue());
  usage.dram_read_bytes = sample.dram_read_bytes();
  usage.dram_write_bytes = std::max(0.0, kernel.stored_bytes - chip::L2Cache::dirty_bytes(timing));
  usage.l2_to_sm_bytes = kernel.cluster * (usage.steps * static_cast<double>(kernel.stage_bytes) +
                                           blocks * static_cast<double>(kernel.first_bytes));
  const Kernel::Block first = kernel.block(0);
  usage.l2_read_bytes =
      usage.steps * static_cast<double>(first.loads[0].bytes + first.loads[1].bytes) +
      blocks * static_cast<double>(first.first_load.bytes);
  usage.sm = mean_steps * kernel.busy_cycles;
  usage.feed = usage.l2_to_sm_bytes / timing.sm_count / timing.feed_bytes_per_cycle;
  usage.dram =
      (usage.dram_read_bytes + usage.dram_write_bytes) / dram_bytes_per_cycle(timing, clock_mhz);
  return usage;
}

}  // namespace guardbit::gpu
