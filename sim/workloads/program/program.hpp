// A whole program, as `capture` left it in a folder.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sim/workloads/workload.hpp"

namespace guardbit::workloads {

/// A trace, and the launches that it stands for.
struct ProgramTrace {
  std::string file;  ///< Within the folder.
  std::string path;
  std::string kernel;
  std::uint64_t launches = 0;
  std::optional<double> microseconds;  ///< Measured, of them all.
  int cluster = 1;                     ///< Blocks in each.
  std::optional<double> share;         ///< As in Profile::shares.
};

struct CapturedProgram {
  /// Rejects a folder that has no profile, or no trace.
  explicit CapturedProgram(const std::string& path);

  std::string folder;
  std::string gpu;
  bool is_cut = false;
  std::uint64_t launches = 0;
  /// Measured: of all the launches, and of those of matrix kernels that have no trace. Nothing if
  /// a trace's launches were not timed.
  std::optional<double> microseconds;
  double missed_microseconds = 0;
  std::uint64_t untimed_launches = 0;
  std::uint64_t missed_launches = 0;
  std::vector<ProgramTrace> traces;

  /// A timed launch that has no matrix instructions.
  struct Other {
    double blocks = 0;
    double microseconds = 0;
  };
  std::vector<Other> others;
};

/// Of all its launches, estimated from the captured blocks.
std::uint64_t multiply_adds_of(const ProgramTrace& trace);

/// What one design makes of some launches.
struct LaunchTotals {
  std::uint64_t launches = 0;
  double multiply_adds = 0;  ///< Estimated from the captured blocks.
  /// The root mean square over the traces, weighted by their multiply-adds. Nothing if any is
  /// unknown or infinite.
  std::optional<double> relative_error;
  double input_floor = 0;  ///< What the design's conversion of the captured operands loses.
  std::uint64_t mismatches = 0;
  std::optional<double> captured_microseconds;
  std::optional<double> microseconds;
  double simulated_microseconds = 0;  ///< Of those; the rest rest on measured times.
  /// The matrix kernels' microseconds, by what limits them.
  std::map<std::string, double> bottlenecks;
  /// On the whole GPU, and the picojoules of their matrix instructions at the design's clock.
  std::optional<gpu::Load> load;
  std::optional<double> matrix_pj;
  std::optional<gpu::Sustained> sustained;  ///< If they alone repeat.
  bool capped = false;
  bool partial_sums = false;
};

struct KernelOutcome : LaunchTotals {
  std::string name;
  std::vector<std::string> traces;
};

struct ProgramOutcome : LaunchTotals {
  Unit unit;
  /// Of the launches that have no trace: as measured, and on this design.
  double captured_other_microseconds = 0;
  std::optional<double> other_microseconds;
  design::Backing energy_backing = design::Backing::assumed;
  bool must_match = false;             ///< This is the unit that made the traces.
  std::vector<KernelOutcome> kernels;  ///< In the order of their first launches.
};

/// Replays every trace on each design.
std::vector<ProgramOutcome> replay_program(const CapturedProgram& program,
                                           std::span<const Design> designs, std::size_t promote,
                                           const Execution& execution);

}  // namespace guardbit::workloads
