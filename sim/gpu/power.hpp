// Energy from activity and traffic, and the clock that the board sustains.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sim/gpu/gpu_record.hpp"
#include "units/cost/clock.hpp"
#include "units/energy/activity.hpp"

namespace guardbit::gpu {

/// From one launch to the next, an H200 takes 1 to 2 microseconds more than Nsight Compute gives,
/// whose times the model has.
inline constexpr double launch_gap_microseconds = 1.5;

/// What one SM's record counts.
Traffic traffic_of(const TimeRecord& sm);
/// The same for all the SMs, with the memory behind them, in a launch that follows another.
Traffic traffic_of(const GpuRecord& gpu);

/// Where the board's power above idle goes.
enum class Consumer { matrix_instructions, waiting_sms, ordinary_cores, l2, dram };
inline constexpr const char* consumer_names[] = {"matrix_instructions", "waiting_sms",
                                                 "ordinary_cores", "l2", "dram"};
using ByConsumer = std::array<double, std::size(consumer_names)>;

/// Some work on the whole GPU, at whatever clock. Launches that follow each other add up, since the
/// board's clock follows its power over many of them.
struct Load {
  double multiply_adds = 0;
  double cycles = 0;
  double fixed_microseconds = 0;
  double multiplying_cycles = 0;  ///< Of the mean SM.
  ByConsumer microjoules{};       ///< At the voltage of energy_clock_mhz.

  void add(const Load& other, double times = 1);
  double microseconds(double clock_mhz) const { return cycles / clock_mhz + fixed_microseconds; }
};

/// The board when a load repeats.
struct Sustained {
  double clock_mhz = 0;
  double microseconds = 0;
  double tflops = 0;
  double watts = 0;
  ByConsumer watts_by_consumer{};
  std::string limit;  ///< What holds the clock there: "power limit", "loaded clock" or "clock".

  double joules() const { return 1e-6 * watts * microseconds; }
};

/// Nothing if the unit's power is unknown, or the load is empty.
std::optional<Sustained> sustain(const Load& load, const Unit& unit, const cost::Clock& clock);

/// A kernel that is known only by its time: one that keeps `sms` SMs waiting, and if it is bound by
/// memory, moves ordinary data at DRAM's pace for `memory_microseconds` of it.
Load load_of_other_kernel(const design::Timing& timing, double clock_mhz, double sms,
                          double microseconds, double memory_microseconds);

/// What a design spends on a workload.
struct Power {
  /// `sm` is the traffic that the energy of a multiply-add is taken from.
  Power(const energy::Activity& activity, const Traffic& sm, const Traffic& gpu, const Unit& unit,
        const cost::Clock& clock);

  /// The SM's picojoules for each multiply-add, at the design's clock, in the order of the data.
  std::vector<std::pair<std::string, double>> by_stage;
  double pj_per_multiply_add = 0;
  double dot_unit_fj = 0;  ///< For each product, as synthesis would give it.
  Load load;
  std::optional<Sustained> sustained;
  design::Backing backing;
};

}  // namespace guardbit::gpu
