#include "sim/workloads/program/program.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "isa/support/progress.hpp"
#include "sim/workloads/trace/trace_launch.hpp"
#include "sim/workloads/trace/workload.hpp"
#include "traces/format/profile.hpp"
#include "traces/format/trace_unit.hpp"
#include "units/design/key_check.hpp"

namespace guardbit::workloads {
namespace {

/// A profile's times lie between two CUDA events, which add this to those of PyTorch's profiler on
/// an H100.
constexpr double event_microseconds = 2.9;
/// A smaller part of a kernel's instructions may not show its pace.
constexpr double least_telling_share = 0.5;

std::optional<double> sum_if_known(std::optional<double> first, std::optional<double> second) {
  return first && second ? std::optional(*first + *second) : std::nullopt;
}

void add_launches(LaunchTotals& totals, const LaunchTotals& more) {
  if (totals.launches == 0) {
    totals = more;
    return;
  }
  const double work = totals.multiply_adds + more.multiply_adds;
  if (totals.relative_error && more.relative_error) {
    totals.relative_error =
        std::hypot(*totals.relative_error * std::sqrt(totals.multiply_adds / work),
                   *more.relative_error * std::sqrt(more.multiply_adds / work));
  } else {
    totals.relative_error.reset();
  }
  totals.input_floor = std::hypot(totals.input_floor * std::sqrt(totals.multiply_adds / work),
                                  more.input_floor * std::sqrt(more.multiply_adds / work));
  totals.launches += more.launches;
  totals.multiply_adds = work;
  totals.mismatches += more.mismatches;
  totals.captured_microseconds =
      sum_if_known(totals.captured_microseconds, more.captured_microseconds);
  totals.microseconds = sum_if_known(totals.microseconds, more.microseconds);
  totals.matrix_pj = sum_if_known(totals.matrix_pj, more.matrix_pj);
  if (!more.load) totals.load.reset();
  if (totals.load) totals.load->add(*more.load);
  totals.simulated_microseconds += more.simulated_microseconds;
  for (const auto& [name, microseconds] : more.bottlenecks)
    totals.bottlenecks[name] += microseconds;
  totals.capped = totals.capped || more.capped;
  totals.partial_sums = totals.partial_sums || more.partial_sums;
}

/// What one trace says of all the launches that it stands for.
class TracedKernel {
 public:
  TracedKernel(const ProgramTrace& trace, Workload& workload)
      : trace_(trace),
        workload_(workload),
        own_{trace::unit_for_trace(replay_header(trace.path), "", {})},
        work_(trace.path) {
    if (!work_.capped) return;
    if (trace.share) length_ = 1 / *trace.share;
    if (trace.share.value_or(0) >= least_telling_share || !can_play_back()) return;
    // A trace that was stopped shows the kernel's pace, and its measured time shows its length.
    const gpu::TimeRecord own = workload.time(own_, {})->record;
    const GpuTime captured = launch(own, own_.unit, 1);
    const double loops = std::ceil(captured.launch.waves) / work_.blocks *
                         static_cast<double>(own.cycles) / own.clock_mhz;
    const double unseen = measured() - captured.record.microseconds - event_microseconds;
    const double longest = 1 + std::max(0.0, unseen / std::max(loops, 1e-3));
    length_ = trace.share ? std::min(length_, longest) : longest;
  }

  const Unit& own_unit() const { return own_.unit; }
  double multiply_adds() const {
    return static_cast<double>(trace_.launches) * length_ * work_.multiply_adds *
           work_.grid_blocks / work_.blocks;
  }

  LaunchTotals totals(const Outcome& outcome) const {
    const auto launches = static_cast<double>(trace_.launches);
    LaunchTotals totals{.launches = trace_.launches,
                        .multiply_adds = multiply_adds(),
                        .mismatches = std::get<TraceFacts>(outcome.facts).mismatches,
                        .captured_microseconds = trace_.microseconds,
                        .capped = work_.capped,
                        .partial_sums = !outcome.partial_sums.empty()};
    if (outcome.errors && std::isfinite(outcome.errors->relative.value_or(INFINITY))) {
      totals.relative_error = outcome.errors->relative;
    }
    totals.input_floor = outcome.input_floor.value_or(0);
    if (outcome.power) totals.matrix_pj = outcome.power->pj_per_multiply_add * multiply_adds();
    if (!outcome.gpu) return totals;
    const gpu::TimeRecord& time = outcome.time->record;
    double simulated = outcome.gpu->record.microseconds + event_microseconds;
    double each = simulated;
    if (work_.capped && trace_.share.value_or(0) >= least_telling_share &&
        time.kind == gpu::TimeKind::kernel) {
      simulated = each =
          launch(time, outcome.unit, length_).record.microseconds + event_microseconds;
    } else if (work_.capped || time.kind != gpu::TimeKind::kernel) {
      // The trace lacks part of the kernel, so the model gives only the change to the measured
      // time.
      if (!can_play_back()) return totals;
      const gpu::TimeRecord own = time.kind == gpu::TimeKind::kernel
                                      ? workload_.time(own_, {})->record
                                      : workload_.matrix_time(own_);
      const double before =
          launch(own, own_.unit, length_).record.microseconds + event_microseconds;
      const double after =
          launch(time, outcome.unit, length_).record.microseconds + event_microseconds;
      each = before < measured() ? measured() - before + after : measured() * after / before;
    }
    totals.microseconds = launches * each;
    if (outcome.power) {
      // What the launch takes beyond the simulated part of it is spent waiting.
      gpu::Load& load = totals.load.emplace();
      load.add(outcome.power->load, multiply_adds() / outcome.power->load.multiply_adds);
      const double rest = launches * each - load.microseconds(time.clock_mhz);
      load.fixed_microseconds += std::max(rest, -load.fixed_microseconds);
    }
    totals.simulated_microseconds = launches * std::min(simulated, each);
    totals.bottlenecks[outcome.gpu->record.time.bottleneck] = launches * each;
    return totals;
  }

 private:
  bool can_play_back() const { return trace_.microseconds && own_.unit.timing.known(); }
  double measured() const { return *trace_.microseconds / static_cast<double>(trace_.launches); }

  GpuTime launch(const gpu::TimeRecord& sm, const Unit& unit, double length) const {
    return launch_trace(work_, sm, unit, {.cluster = trace_.cluster, .length = length},
                        {sm.clock_mhz});
  }

  const ProgramTrace& trace_;
  Workload& workload_;
  Design own_;
  BlockWork work_;
  double length_ = 1;  ///< Of the kernel's blocks, over that of the captured part.
};

/// The most that memory can give all the SMs, in bytes a microsecond.
double memory_rate(const design::Timing& timing, double clock_mhz) {
  return clock_mhz * std::min({gpu::dram_bytes_per_cycle(timing, clock_mhz),
                               timing.l2_bytes_per_cycle * timing.l2_clock_ratio(clock_mhz),
                               timing.feed_bytes_per_cycle * timing.sm_count});
}

/// Beyond its start, a kernel without matrix instructions is taken to be bound by memory if it has
/// a block for every SM, and otherwise by the clock.
double time_of_others(const CapturedProgram& program, const design::Timing& own,
                      const design::Timing& design, double clock_mhz, gpu::Load* load = nullptr) {
  const auto start = [](const design::Timing& timing, double mhz) {
    return event_microseconds + timing.launch_microseconds +
           (timing.kernel_start_cycles + timing.block_start_cycles) / mhz;
  };
  double total = 0;
  const auto add = [&](double blocks, double microseconds, double memory_microseconds) {
    total += microseconds;
    if (load == nullptr) return;
    load->add(gpu::load_of_other_kernel(design, clock_mhz, std::min(blocks, design.sm_count),
                                        microseconds, memory_microseconds));
  };
  add(design.sm_count, program.missed_microseconds, 0);
  for (const CapturedProgram::Other& other : program.others) {
    if (!own.known()) {
      add(other.blocks, other.microseconds, 0);
      continue;
    }
    const double starting = std::min(other.microseconds, start(own, own.clock_mhz));
    const double slowdown =
        other.blocks >= own.sm_count
            ? memory_rate(own, own.clock_mhz) / memory_rate(design, clock_mhz)
            : own.clock_mhz / clock_mhz * std::max(1.0, other.blocks / design.sm_count);
    const double working = (other.microseconds - starting) * slowdown;
    add(other.blocks, starting * start(design, clock_mhz) / start(own, own.clock_mhz) + working,
        other.blocks >= own.sm_count ? working : 0);
  }
  return total;
}

/// A key need only matter to one of the program's kernels.
void check_program_keys(const CapturedProgram& program, std::span<const Design> designs,
                        std::size_t promote) {
  design::KeyCheck keys;
  for (const ProgramTrace& trace : program.traces) {
    const std::unique_ptr<Workload> workload = trace_workload(trace.path, promote, trace.cluster);
    for (const Design& design : designs) {
      const UnitUse use = at_place(trace.file, [&] { return workload->use(design); });
      keys.add(use.unit, use.instructions, workload->traits(design, nullptr));
    }
  }
  keys.refuse_idle();
}

}  // namespace

std::uint64_t multiply_adds_of(const ProgramTrace& trace) {
  return static_cast<std::uint64_t>(
      TracedKernel(trace, *trace_workload(trace.path, 0, trace.cluster)).multiply_adds());
}

CapturedProgram::CapturedProgram(const std::string& path) : folder(path) {
  if (!std::filesystem::exists(std::filesystem::path(folder) / trace::Profile::file_name)) {
    reject("{}: is a folder without the {} that `capture` writes; name one trace in it", folder,
           trace::Profile::file_name);
  }
  const trace::Profile profile = trace::read_profile(folder);
  const std::vector<std::optional<double>> durations = profile.durations();
  gpu = profile.gpu;
  is_cut = profile.is_cut;
  launches = profile.launches.size();
  for (const std::string& file : profile.traces) {
    traces.push_back(
        {.file = file, .path = std::filesystem::path(folder) / file, .microseconds = 0});
    if (profile.shares.contains(file)) traces.back().share = profile.shares.at(file);
  }
  microseconds = 0;
  for (std::size_t i = 0; i < durations.size(); ++i) {
    const trace::Profile::Launch& launch = profile.launches[i];
    const trace::Profile::Kernel& kernel = profile.kernels[launch.kernel];
    untimed_launches += durations[i] ? 0 : 1;
    microseconds =
        sum_if_known(microseconds, launch.trace ? durations[i] : durations[i].value_or(0));
    if (launch.trace) {
      ProgramTrace& trace = traces[*launch.trace];
      trace.kernel = kernel.name;
      trace.cluster = static_cast<int>(
          std::clamp(1.0 * launch.cluster[0] * launch.cluster[1] * launch.cluster[2], 1.0, 1024.0));
      ++trace.launches;
      trace.microseconds = sum_if_known(trace.microseconds, durations[i]);
    } else if (kernel.multiplies) {
      ++missed_launches;
      missed_microseconds += durations[i].value_or(0);
    } else if (durations[i]) {
      others.push_back({1.0 * launch.grid[0] * launch.grid[1] * launch.grid[2], *durations[i]});
    }
  }
  std::erase_if(traces, [](const ProgramTrace& trace) { return trace.launches == 0; });
  if (traces.empty()) reject("{}: its profile names no trace", folder);
}

std::vector<ProgramOutcome> replay_program(const CapturedProgram& program,
                                           std::span<const Design> designs, std::size_t promote,
                                           const Execution& execution) {
  check_program_keys(program, designs, promote);
  std::vector<ProgramOutcome> results(designs.size());
  design::Timing own;
  // The chip has one clock, which is that of its slowest datapath.
  std::vector<cost::Clock> clocks(designs.size(), {.mhz = INFINITY});
  Progress progress("replaying", program.traces.size(), "traces");
  for (const ProgramTrace& trace : program.traces) {
    const std::unique_ptr<Workload> workload = trace_workload(trace.path, promote, trace.cluster);
    const std::vector<Outcome> outcomes =
        run(*workload, designs, {.execution = execution, .scrutiny = Scrutiny::none});
    const TracedKernel traced(trace, *workload);
    own = traced.own_unit().timing;
    for (std::size_t i = 0; i < designs.size(); ++i) {
      ProgramOutcome& result = results[i];
      const LaunchTotals totals = traced.totals(outcomes[i]);
      cost::Clock& clock = clocks[i];
      if (outcomes[i].time) clock.mhz = std::min(clock.mhz, outcomes[i].time->record.clock_mhz);
      if (outcomes[i].power) {
        clock.slowdown = std::max(clock.slowdown, outcomes[i].cost->clock.slowdown);
        result.energy_backing = outcomes[i].power->backing;
      }
      auto kernel = std::ranges::find(result.kernels, trace.kernel, &KernelOutcome::name);
      if (kernel == result.kernels.end()) kernel = result.kernels.emplace(kernel);
      kernel->name = trace.kernel;
      kernel->traces.push_back(trace.file);
      add_launches(*kernel, totals);
      result.must_match = std::get<TraceFacts>(outcomes[i].facts).must_match &&
                          (result.must_match || result.launches == 0);
      add_launches(result, totals);
    }
    progress.advance();
  }
  for (std::size_t i = 0; i < designs.size(); ++i) {
    ProgramOutcome& result = results[i];
    result.unit = designs[i].unit;
    result.captured_other_microseconds = time_of_others(program, {}, {}, 0);
    if (result.microseconds) {
      result.other_microseconds = time_of_others(program, own, result.unit.timing, clocks[i].mhz,
                                                 result.load ? &*result.load : nullptr);
      *result.microseconds += *result.other_microseconds;
    }
    const auto settle = [&](LaunchTotals& it) {
      if (it.load) it.sustained = gpu::sustain(*it.load, result.unit, clocks[i]);
    };
    settle(result);
    std::ranges::for_each(result.kernels, settle);
    result.captured_microseconds = program.microseconds;
    result.launches = program.launches;
  }
  return results;
}

}  // namespace guardbit::workloads
