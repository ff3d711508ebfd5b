#include "units/design/timing.hpp"

#include <algorithm>
#include <cmath>

#include "isa/support/error.hpp"
#include "isa/support/text.hpp"
#include "units/design/parts.hpp"

namespace guardbit::design {
namespace {

constexpr bool whole = true;
constexpr bool real = false;
constexpr bool required = true;
constexpr bool optional = false;

constexpr std::string_view operands[] = {"a", "b"};
constexpr std::string_view booleans[] = {"false", "true"};

constexpr TimingKey timing_key_table[] = {
    {"sm_count", &Timing::sm_count, 1, 1e6, whole, required, "SMs (or CUs) in the GPU",
     RunPart::gpu},
    {"clock_mhz", &Timing::clock_mhz, 1, 1e5, real, required, "The core clock", RunPart::clock},
    {"sub_cores", &Timing::sub_cores, 1, 16, whole, required,
     "Matrix units in an SM; warp w sits on sub-core w modulo this", RunPart::sm},
    {"multipliers", &Timing::multipliers, 4, 1048576, whole, required,
     "f16 multiply-adds a cycle in an SM; a mode has `rate` times as many", RunPart::lanes},
    {"pipeline_depth", &Timing::pipeline_depth, 1, 64, whole, required,
     "Registers between a dot unit's inputs and its result", RunPart::pipeline},
    {"smem_bytes_per_cycle", &Timing::smem_bytes_per_cycle, 1, 65536, real, required,
     "Width of the shared-memory port", RunPart::shared_port},
    {"register_bytes_per_multiplier", &Timing::register_bytes_per_multiplier, 0.001, 64, real,
     optional, "Width of the SM's register ports for A, in bytes a cycle for each multiplier",
     RunPart::register_ports_by_ratio},
    {"register_bytes_per_cycle", &Timing::register_bytes_per_cycle, 0, 1048576, real, optional,
     "Width of the SM's register ports for A; 0 keeps the ratio to the multipliers",
     RunPart::register_ports},
    {"array_rows", &Timing::array_rows, 1, 256, whole, optional,
     "Rows of D that a sub-core's array spans; fewer rows leave dot units idle",
     RunPart::held_operands},
    {"held_operand", &Timing::held_operand, 0, 1, whole, optional,
     "The operand that the array holds while the other streams past: a or b",
     RunPart::asynchronous_path, operands},
    {"b_sharing", &Timing::b_sharing, 1, 16, whole, optional, "Sub-cores that one read of B serves",
     RunPart::asynchronous_path},
    {"operand_buffers", &Timing::operand_buffers, 1, 16, whole, optional,
     "Held operands that a sub-core has room for", RunPart::held_operands},
    {"queue_depth", &Timing::queue_depth, 1, 256, whole, optional,
     "Asynchronous instructions in flight, among all warp groups", RunPart::asynchronous_path},
    {"fence_cycles", &Timing::fence_cycles, 0, 1e4, whole, optional,
     "Cycles for which wgmma.fence holds its warp group", RunPart::fence},
    {"issue_cycles", &Timing::issue_cycles, 1, 1e4, whole, optional,
     "Cycles to issue an asynchronous instruction", RunPart::issue},
    {"issue_columns_per_cycle", &Timing::issue_columns_per_cycle, 1, 256, real, optional,
     "Accumulator columns that issue claims a cycle; a warp group's next instruction waits for it",
     RunPart::asynchronous_path},
    {"descriptor_latency", &Timing::descriptor_latency, 0, 1e4, whole, optional,
     "Cycles from issue to the first read of a held operand in shared memory", RunPart::descriptor},
    {"handover_cycles", &Timing::handover_cycles, 0, 1e4, whole, optional,
     "Cycles for which A from registers holds the operand stage, beyond its read",
     RunPart::handover},
    {"metadata_cycles", &Timing::metadata_cycles, 0, 1e4, whole, optional,
     "Further cycles in the operand stage for a sparse A's metadata", RunPart::sparse_handover},
    {"completion_latency", &Timing::completion_latency, 1, 1e4, whole, optional,
     "Cycles from an asynchronous instruction's last result to the end of a wait for it",
     RunPart::asynchronous_path},
    {"mma_array_rows", &Timing::mma_array_rows, 1, 256, whole, optional,
     "Rows of D that the array spans for a warp's instruction", RunPart::warp_array},
    {"mma_array_share", &Timing::mma_array_share, 0.001, 1, real, optional,
     "The share of the multipliers that a warp's instruction reaches; FMA units count whole",
     RunPart::warp_share},
    {"mma_issue_cycles", &Timing::mma_issue_cycles, 1, 1e4, whole, optional,
     "Cycles for which a warp's instruction holds the operand stage, beyond reading A",
     RunPart::warp_path},
    {"mma_metadata_cycles", &Timing::mma_metadata_cycles, 0, 1e4, whole, optional,
     "Further cycles in the operand stage for a sparse mma's metadata", RunPart::sparse_warp_path},
    {"mma_slice_bytes", &Timing::mma_slice_bytes, 0, 1024, whole, optional,
     "Bytes of K that mma delivers in one trip through the pipeline; 0 is a whole step",
     RunPart::warp_path},
    {"mma_result_latency", &Timing::mma_result_latency, 1, 1e4, whole, optional,
     "Cycles from a warp's last result to the issue of an instruction that reads it",
     RunPart::warp_result},
    {"mma_forwarding", &Timing::mma_forwarding, 0, 1, whole, optional,
     "Whether a warp's accumulator returns to the array without passing through registers",
     RunPart::warp_path, booleans},
    {"fma_pipeline_depth", &Timing::fma_pipeline_depth, 0, 64, whole, optional,
     "pipeline_depth of the dot units that follow the FMA rule; 0 is the same",
     RunPart::fma_pipeline},
    {"fma_result_latency", &Timing::fma_result_latency, 0, 1e4, whole, optional,
     "mma_result_latency of the dot units that follow the FMA rule; 0 is the same",
     RunPart::fma_result},
    {"feed_bytes_per_cycle", &Timing::feed_bytes_per_cycle, 0.1, 65536, real, optional,
     "The rate at which shared memory is filled from L2", RunPart::feed},
    {"feed_latency", &Timing::feed_latency, 0, 1e5, whole, optional,
     "Cycles from the start of a copy to its first bytes in shared memory", RunPart::feed_latency},
    {"fill_port_share", &Timing::fill_port_share, 0, 1, real, optional,
     "The share of filled bytes that cross the shared-memory port, in cycles that reads leave",
     RunPart::fill_share},
    {"smem_bytes", &Timing::smem_bytes, 1024, 1073741824, whole, optional,
     "Shared memory that a block may use", RunPart::shared_memory_size},
    {"accumulator_bytes", &Timing::accumulator_bytes, 1024, 1073741824, whole, optional,
     "Size of the register file or tensor memory that holds accumulators",
     RunPart::accumulator_size},
    {"branch_cycles", &Timing::branch_cycles, 0, 1e4, whole, optional,
     "Cycles for a warp to take a loop's branch", RunPart::branch},
    {"predicate_latency", &Timing::predicate_latency, 0, 1e4, whole, optional,
     "Cycles from a comparison to a branch on it", RunPart::predicate},
    {"add_cycles", &Timing::add_cycles, 0, 1e4, real, optional,
     "Cycles of a sub-core's ordinary cores for one f32 operation on 32 values", RunPart::adders},
    {"exp_cycles", &Timing::exp_cycles, 0, 1e4, real, optional,
     "Cycles of a sub-core's ordinary cores for the exponentials of 32 values",
     RunPart::special_functions},
    {"softmax_latency", &Timing::softmax_latency, 0, 1e5, whole, optional,
     "Cycles for which a warp waits in each softmax, for its shuffles and dependent operations",
     RunPart::special_functions},
    {"launch_microseconds", &Timing::launch_microseconds, 0, 1e4, real, optional,
     "The part of a launch in which no SM is active", RunPart::chip},
    {"kernel_start_cycles", &Timing::kernel_start_cycles, 0, 1e6, whole, optional,
     "What a kernel's first blocks take beyond block_start_cycles, while its code is fetched",
     RunPart::chip},
    {"block_start_cycles", &Timing::block_start_cycles, 0, 1e6, whole, optional,
     "Cycles from the end of a block to the first copy of the next in its place", RunPart::chip},
    {"producer_start_cycles", &Timing::producer_start_cycles, 0, 1e6, whole, optional,
     "What a block with warps that only copy takes beyond that, to share out roles and registers",
     RunPart::producer},
    {"most_cluster_blocks", &Timing::most_cluster_blocks, 1, 64, whole, optional,
     "Blocks that may form a cluster, and share tiles by multicast", RunPart::clusters},
    {"copy_issue_cycles", &Timing::copy_issue_cycles, 0, 1e5, whole, optional,
     "The least time between the copies of two stages", RunPart::chip},
    {"zero_fill_bytes_per_cycle", &Timing::zero_fill_bytes_per_cycle, 0.1, 65536, real, optional,
     "What each SM adds to the shared rate of filling rows past a matrix", RunPart::zero_fill},
    {"store_bytes_per_cycle", &Timing::store_bytes_per_cycle, 0.1, 65536, real, optional,
     "The rate at which an SM stores to L2", RunPart::store},
    {"gpcs", &Timing::gpcs, 1, 1024, whole, optional,
     "Groups of SMs that share a port of the crossbar, and hold whole clusters", RunPart::chip},
    {"crossbar_bytes_per_cycle", &Timing::crossbar_bytes_per_cycle, 1, 1e9, real, optional,
     "What all those ports deliver in a cycle of L2; a multicast counts once", RunPart::chip},
    {"l2_bytes", &Timing::l2_bytes, 1024, 1e12, whole, optional, "The size of L2", RunPart::chip},
    {"l2_partitions", &Timing::l2_partitions, 1, 16, whole, optional,
     "Parts of L2, each of which keeps its own copy of what its SMs read", RunPart::chip},
    {"l2_bytes_per_cycle", &Timing::l2_bytes_per_cycle, 1, 1e9, real, optional,
     "What all of L2's slices read and write in a cycle", RunPart::chip},
    {"l2_merge_cycles", &Timing::l2_merge_cycles, 0, 1e4, whole, optional,
     "Cycles for which a partition holds a read, to serve others of the same tile with it",
     RunPart::chip},
    {"l2_far_bytes_per_cycle", &Timing::l2_far_bytes_per_cycle, 1, 1e9, real, optional,
     "What passes between the partitions in a cycle", RunPart::far_partition},
    {"l2_far_latency", &Timing::l2_far_latency, 0, 1e5, whole, optional,
     "Further cycles to fetch from another partition", RunPart::far_partition},
    {"l2_clock_mhz", &Timing::l2_clock_mhz, 0, 1e5, whole, optional,
     "The clock of L2 and the crossbar; 0 is that of the SMs", RunPart::chip},
    {"dram_gb_per_s", &Timing::dram_gb_per_s, 1, 1e7, real, optional, "DRAM's peak rate",
     RunPart::dram_rate},
    {"dram_efficiency", &Timing::dram_efficiency, 0.01, 1, real, optional,
     "The share of that peak that it sustains", RunPart::dram_rate},
    {"dram_latency_ns", &Timing::dram_latency_ns, 0, 1e5, real, optional,
     "What a miss in L2 adds to the time of a tile's slowest line", RunPart::chip},
    {"dram_jitter_ns", &Timing::dram_jitter_ns, 0, 1e5, real, optional,
     "The mean of a further delay, which varies from tile to tile", RunPart::chip},
    {"energy_clock_mhz", &Timing::energy_clock_mhz, 0, 1e5, whole, optional,
     "The clock at whose voltage the energies hold; 0 is the unit file's clock_mhz",
     RunPart::energy},
    {"voltage_slope", &Timing::voltage_slope, 0, 4, real, optional,
     "The voltage's relative change for each relative change of that clock", RunPart::voltage},
    {"logic_energy_scale", &Timing::logic_energy_scale, 0, 1000, real, optional,
     "The switching energy of the dot units in silicon, over synthesis's", RunPart::energy},
    {"clock_energy_scale", &Timing::clock_energy_scale, 0, 1000, real, optional,
     "The same for their clock", RunPart::energy},
    {"operand_pj_per_toggle", &Timing::operand_pj_per_toggle, 0, 1000, real, optional,
     "What a changed bit of the streaming operand costs on its way to one multiplier",
     RunPart::energy},
    {"sm_pj_per_cycle", &Timing::sm_pj_per_cycle, 0, 1e6, real, optional,
     "What the rest of an SM takes in each cycle in which it has a block", RunPart::energy},
    {"register_pj_per_bit", &Timing::register_pj_per_bit, 0, 1000, real, optional,
     "Reading or writing random data in registers", RunPart::energy},
    {"smem_pj_per_bit", &Timing::smem_pj_per_bit, 0, 1000, real, optional,
     "The same in shared memory", RunPart::shared_energy},
    {"l2_pj_per_bit", &Timing::l2_pj_per_bit, 0, 1000, real, optional,
     "The same in L2, with the crossbar", RunPart::power},
    {"dram_pj_per_bit", &Timing::dram_pj_per_bit, 0, 1000, real, optional, "The same in DRAM",
     RunPart::power},
    {"sram_data_share", &Timing::sram_data_share, 0, 1, real, optional,
     "The share of the first three that follows the bits which change", RunPart::energy},
    {"dram_data_share", &Timing::dram_data_share, 0, 1, real, optional, "The same for DRAM",
     RunPart::power},
    {"idle_watts", &Timing::idle_watts, 0, 1e5, real, optional,
     "The board's power with no kernel; 0 if unknown, and then it has no watts", RunPart::energy},
    {"power_limit_watts", &Timing::power_limit_watts, 0, 1e6, real, optional,
     "The board lowers its clock to stay within this; 0 is no limit", RunPart::power},
    {"loaded_clock_mhz", &Timing::loaded_clock_mhz, 0, 1e5, whole, optional,
     "The most that the clock holds if every array is always busy, at any power; 0 is no limit",
     RunPart::power},
};

double parse_value(const TimingKey& key, std::string_view value) {
  if (!key.choices.empty()) {
    const auto found = std::ranges::find(key.choices, lower_case(trim(value)));
    if (found == key.choices.end()) {
      reject("{} is '{}', but must be one of: {}", key.name, value,
             join({key.choices.begin(), key.choices.end()}));
    }
    return static_cast<double>(found - key.choices.begin());
  }
  const std::optional<double> number = parse_real(trim(value));
  const bool in_range = number && *number >= key.least && *number <= key.most;
  if (!in_range || (key.whole && *number != std::floor(*number))) {
    reject("{} is '{}', but must be a {}number from {} to {}", key.name, value,
           key.whole ? "whole " : "", key.least, key.most);
  }
  return *number;
}

}  // namespace

Provenance Timing::backing(std::string_view key) const {
  const auto found = provenance.find(key);
  if (found != provenance.end()) return found->second;
  return {Backing::assumed, "the default, which the unit file does not set"};
}

std::string_view Timing::depth_key(bool fma) const {
  return fma && fma_pipeline_depth > 0 ? "fma_pipeline_depth" : "pipeline_depth";
}

int Timing::depth(bool fma) const {
  return static_cast<int>(fma && fma_pipeline_depth > 0 ? fma_pipeline_depth : pipeline_depth);
}

double Timing::register_port_bytes() const {
  const double in_sm = register_bytes_per_cycle > 0 ? register_bytes_per_cycle
                                                    : register_bytes_per_multiplier * multipliers;
  return in_sm / sub_cores;
}

std::span<const TimingKey> timing_keys() { return timing_key_table; }

void set_timing(Timing& timing, const TimingKey& key, std::string_view value,
                Provenance provenance) {
  timing.*key.field = parse_value(key, value);
  timing.provenance.insert_or_assign(std::string(key.name), std::move(provenance));
}

std::string timing_text(const Timing& timing, const TimingKey& key) {
  const double value = timing.*key.field;
  if (key.choices.empty()) return fmt::format("{}", value);
  return std::string(key.choices[static_cast<std::size_t>(value)]);
}

void settle_timing(Timing& timing) {
  const auto is_depth = [](const auto& given) { return given.first.ends_with("pipeline_depth"); };
  if (std::ranges::all_of(timing.provenance, is_depth)) timing.provenance.clear();
  const auto is_lacking = [&](const TimingKey& key) {
    return key.required && !timing.provenance.contains(key.name);
  };
  if (std::ranges::none_of(timing_key_table, is_lacking)) timing.unrated = false;
  if (!timing.known()) return;
  for (const TimingKey& key : timing_key_table) {
    if (is_lacking(key)) {
      reject("timing lacks {} ({}); give it, or extend a unit that has it", key.name, key.meaning);
    }
  }
  if (std::fmod(timing.multipliers, timing.sub_cores) != 0) {
    reject("multipliers is {}, but must be a multiple of sub_cores, which is {}",
           timing.multipliers, timing.sub_cores);
  }
  if (timing.power_limit_watts > 0 && timing.power_limit_watts <= timing.idle_watts) {
    reject("power_limit_watts is {}, but must be above idle_watts, which is {}, or 0 for no limit",
           timing.power_limit_watts, timing.idle_watts);
  }
  if (timing.register_bytes_per_cycle > 0 && timing.register_bytes_per_cycle < 1) {
    reject("register_bytes_per_cycle is {}, but must be 1 or more, or 0 to follow the multipliers",
           timing.register_bytes_per_cycle);
  }
}

}  // namespace guardbit::design
