#include "sim/gpu/gpu_record.hpp"

#include <algorithm>
#include <cmath>

#include "isa/support/error.hpp"
#include "sim/gpu/usage.hpp"

namespace guardbit::gpu {
namespace {

/// Something outside the SM's main loop that can limit a kernel.
struct Limiter {
  std::string_view name;
  double busy;
  double waited_for;
  std::vector<std::string_view> keys;
};

/// Nothing if the main loop itself is the limit.
std::optional<Limiter> find_limiter(const GpuUsage& usage) {
  const CycleBreakdown& parts = usage.breakdown;
  const std::vector<Limiter> all{
      {"DRAM", usage.dram, parts.dram, {"dram_gb_per_s", "dram_efficiency", "dram_latency_ns"}},
      {"L2",
       usage.l2,
       parts.l2,
       {"l2_bytes_per_cycle", "l2_far_bytes_per_cycle", "crossbar_bytes_per_cycle"}},
      usage.zero_fill > usage.feed
          ? Limiter{"feed", usage.zero_fill, parts.feed, {"zero_fill_bytes_per_cycle"}}
          : Limiter{"feed",
                    usage.feed,
                    parts.feed,
                    {"feed_bytes_per_cycle", "feed_latency", "copy_issue_cycles"}},
      {"part-filled wave", 0, parts.idle_sms, {}},
      {"start and epilogue",
       0,
       parts.start_and_epilogue,
       {"kernel_start_cycles", "block_start_cycles", "store_bytes_per_cycle"}}};
  const Limiter& busiest = *std::ranges::max_element(all, {}, &Limiter::busy);
  const Limiter& longest = *std::ranges::max_element(all, {}, &Limiter::waited_for);
  const double in_sm =
      parts.shared_memory + parts.registers + parts.dependencies + parts.other_work;
  // A launch has a start and an end, so a resource that sets its pace is not busy throughout.
  const double saturated = 0.75 * usage.cycles;
  const bool is_felt = busiest.waited_for >= 0.05 * usage.cycles;
  if (is_felt && busiest.busy >= std::max(saturated, usage.sm * 1.02)) return busiest;
  if (usage.sm >= saturated) return std::nullopt;
  return longest.waited_for > in_sm ? std::optional(longest) : std::nullopt;
}

std::uint64_t whole_count(double amount) {
  if (amount > 0x1p63) reject("the work is too large to count its cycles and bytes");
  return static_cast<std::uint64_t>(std::round(amount));
}

}  // namespace

void GpuUsage::add(const GpuUsage& later) {
  launches += later.launches;
  for (const auto field :
       {&GpuUsage::cycles, &GpuUsage::dram_read_bytes, &GpuUsage::dram_write_bytes,
        &GpuUsage::l2_to_sm_bytes, &GpuUsage::l2_read_bytes, &GpuUsage::sm, &GpuUsage::feed,
        &GpuUsage::zero_fill, &GpuUsage::l2, &GpuUsage::dram, &GpuUsage::steps,
        &GpuUsage::simulated_steps}) {
    this->*field += later.*field;
  }
  for (const CycleShare& share : cycle_shares)
    breakdown.*share.cycles += later.breakdown.*share.cycles;
}

std::uint64_t clusters_in_gpu(const design::Timing& timing, int cluster) {
  const auto sms = static_cast<std::uint64_t>(timing.sm_count);
  if (cluster <= 2) return sms / cluster;
  // A cluster lies within one GPC, and SMs are dealt out to those in pairs.
  const auto gpcs = static_cast<std::uint64_t>(timing.gpcs);
  const std::uint64_t least = sms / 2 / gpcs * 2;
  const std::uint64_t larger = sms / 2 % gpcs;
  return larger * ((least + 2) / cluster) + (gpcs - larger) * (least / cluster);
}

double dram_bytes_per_cycle(const design::Timing& timing, double clock_mhz) {
  return 1e3 * timing.dram_gb_per_s * timing.dram_efficiency / clock_mhz;
}

GpuRecord make_gpu_record(const GpuUsage& usage, const TimeRecord& sm, double multiply_adds,
                          double peak_rate, const design::Timing& timing,
                          const GpuOptions& options) {
  const double clock = options.clock_mhz > 0 ? options.clock_mhz : timing.clock_mhz;
  const double flops = 2 * multiply_adds;
  const auto tflops_in = [&](double cycles) { return 1e-6 * flops * clock / cycles; };
  GpuRecord record{
      .time = sm,
      .microseconds = usage.cycles / clock + usage.launches * timing.launch_microseconds,
      .multiply_adds = multiply_adds,
      .dram_read_bytes = whole_count(usage.dram_read_bytes),
      .dram_write_bytes = whole_count(usage.dram_write_bytes),
      .l2_to_sm_bytes = whole_count(usage.l2_to_sm_bytes),
      .l2_read_bytes = usage.l2_read_bytes,
      .roofline = {flops / (usage.dram_read_bytes + usage.dram_write_bytes),
                   2e-6 * peak_rate * timing.sm_count * clock, tflops_in(usage.l2),
                   tflops_in(usage.dram)},
      .simulated_share = usage.steps > 0 ? usage.simulated_steps / usage.steps : 0};
  TimeRecord& time = record.time;
  if (time.kind != TimeKind::estimate) time.kind = TimeKind::gpu;
  time.cycles = whole_count(std::ceil(usage.cycles));
  time.multiply_adds = whole_count(multiply_adds / timing.sm_count);
  time.peak_cycles = multiply_adds / timing.sm_count / peak_rate;
  time.clock_mhz = clock;
  time.breakdown = usage.breakdown;
  if (const std::optional<Limiter> limiter = find_limiter(usage)) {
    // A change to the design outweighs whatever backs the keys.
    const bool keeps_backing =
        sm.kind == TimeKind::estimate || sm.provenance.backing == design::Backing::proposed;
    std::erase_if(time.notes, is_about_bottleneck);
    name_bottleneck(time, limiter->name, limiter->keys, timing);
    if (keeps_backing || limiter->keys.empty()) time.provenance = sm.provenance;
  }
  return record;
}

}  // namespace guardbit::gpu
