#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "units/design/backing.hpp"

namespace guardbit::design {

/// The physical quantities of one SM (or AMD CU) and of the GPU around it: the `timing:` section
/// of a unit file.
/// timing_keys() says what each means. The defaults are Hopper's, and count as assumed.
struct Timing {
  double sm_count = 0;
  double clock_mhz = 0;
  double sub_cores = 0;
  double multipliers = 0;
  double pipeline_depth = 0;
  double smem_bytes_per_cycle = 0;
  double register_bytes_per_multiplier = 0.25;
  double register_bytes_per_cycle = 0;

  // The asynchronous path: wgmma and tcgen05.
  double array_rows = 16;
  double held_operand = 0;
  double b_sharing = 4;
  double operand_buffers = 2;
  double queue_depth = 7;
  double fence_cycles = 6;
  double issue_cycles = 4;
  double issue_columns_per_cycle = 8;
  double descriptor_latency = 7;
  double handover_cycles = 9;
  double metadata_cycles = 4;
  double completion_latency = 13;

  // The path of one warp's instructions: mma and MFMA.
  double mma_array_rows = 16;
  double mma_array_share = 1;
  double mma_issue_cycles = 2;
  double mma_metadata_cycles = 2;
  double mma_slice_bytes = 0;
  double mma_result_latency = 1;
  double mma_forwarding = 0;
  double fma_pipeline_depth = 0;
  double fma_result_latency = 0;

  // Filling shared memory.
  double feed_bytes_per_cycle = 96;
  double feed_latency = 390;
  double fill_port_share = 0;

  // The rest of the SM, as far as a generated stream needs it.
  double smem_bytes = 232448;
  double accumulator_bytes = 262144;
  double branch_cycles = 10;
  double predicate_latency = 13;
  double add_cycles = 1.5;
  double exp_cycles = 8;
  double softmax_latency = 500;

  // The GPU around the SMs.
  double launch_microseconds = 2;
  double kernel_start_cycles = 600;
  double block_start_cycles = 1500;
  double producer_start_cycles = 1000;
  double most_cluster_blocks = 8;
  double copy_issue_cycles = 215;
  double zero_fill_bytes_per_cycle = 9.5;
  double store_bytes_per_cycle = 32;
  double gpcs = 8;
  double crossbar_bytes_per_cycle = 12288;
  double l2_bytes = 52428800;
  double l2_partitions = 2;
  double l2_bytes_per_cycle = 5120;
  double l2_merge_cycles = 38;
  double l2_far_bytes_per_cycle = 1600;
  double l2_far_latency = 200;
  double l2_clock_mhz = 1700;
  double dram_gb_per_s = 3360;
  double dram_efficiency = 0.93;
  double dram_latency_ns = 220;
  double dram_jitter_ns = 50;

  // Energy, at the voltage that energy_clock_mhz needs, and power.
  double energy_clock_mhz = 0;
  double voltage_slope = 0.84;
  double logic_energy_scale = 3.04;
  double clock_energy_scale = 0.85;
  double operand_pj_per_toggle = 0.031;
  double sm_pj_per_cycle = 98;
  double register_pj_per_bit = 0.064;
  double smem_pj_per_bit = 0.61;
  double l2_pj_per_bit = 8.8;
  double dram_pj_per_bit = 3.6;
  double sram_data_share = 0.7;
  double dram_data_share = 0.4;
  double idle_watts = 0;
  double power_limit_watts = 0;
  double loaded_clock_mhz = 0;

  /// The highest clock that the real product runs at; 0 if unknown. A fact, and so not a key.
  double highest_clock_mhz = 0;
  /// A real product whose figures we lack. It has its generation's SM, but no speed until
  /// sm_count, clock_mhz and multipliers are all given.
  bool unrated = false;

  /// By key. A key that is missing here was never given.
  std::map<std::string, Provenance, std::less<>> provenance;

  /// Whether the unit has a speed. If so, it has every key that is required.
  bool known() const { return !provenance.empty() && !unrated; }
  /// A key's provenance; "assumed" if its default stands.
  Provenance backing(std::string_view key) const;

  /// Whether the board's power can be told, which takes a measurement of it.
  bool has_power() const { return idle_watts > 0; }

  bool holds_b() const { return held_operand != 0; }
  /// The key that gives the depth of a dot unit, which follows the FMA rule or another.
  std::string_view depth_key(bool fma) const;
  /// That key's value; 0 if the unit gives none.
  int depth(bool fma) const;
  /// Operand bytes a cycle from one sub-core's registers.
  double register_port_bytes() const;
  /// Cycles of L2 and the crossbar for each of SMs at this clock.
  double l2_clock_ratio(double sm_mhz) const {
    return l2_clock_mhz > 0 ? l2_clock_mhz / sm_mhz : 1;
  }
};

enum class RunPart : std::uint8_t;

/// One key of the `timing:` section and of --set.
struct TimingKey {
  std::string_view name;
  double Timing::* field;
  double least;
  double most;
  bool whole;     ///< Must be an integer.
  bool required;  ///< Otherwise its default stands.
  std::string_view meaning;
  RunPart part = {};  ///< The part of a run that reads it.
  /// If there are any, the value is written as one of these words and stored as its index.
  std::span<const std::string_view> choices = {};
};

std::span<const TimingKey> timing_keys();

/// Parses, checks and stores one value.
void set_timing(Timing& timing, const TimingKey& key, std::string_view value,
                Provenance provenance);

/// The value as a unit file would give it.
std::string timing_text(const Timing& timing, const TimingKey& key);

/// After the last setting: rejects timing that lacks a required key, or whose values contradict
/// each other. A pipeline depth alone describes one dot unit, so it keeps its value, and the SM
/// stays unknown.
void settle_timing(Timing& timing);

}  // namespace guardbit::design
