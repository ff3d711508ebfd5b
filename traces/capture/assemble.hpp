#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "traces/capture/instrumenter.hpp"
#include "traces/format/header.hpp"

namespace guardbit::capture {

/// What the two passes learnt of one launch.
struct LaunchLogs {
  std::string kernel_name;
  std::uint64_t launch = 0;
  std::string gpu;
  LaunchShape shape;
  std::string_view values;
  std::string_view clocks;  ///< Empty if there was no timing pass.
  BlockChoice clocked_blocks;
  /// Why there was none, or why its cycles are not the original kernel's.
  std::string timing_note;
  bool serialised = false;  ///< As in TraceHeader.
};

struct StorageOptions {
  std::uint64_t max_bytes = 256U << 20;
  bool all_results = false;  ///< Inside chains too, where a hash would do.
};

struct AssembledTrace {
  trace::TraceSummary summary;
  std::string timing_note;
  std::uint64_t block_cycles = 0;  ///< As in Schedule; 0 if the launch was not timed.
  /// If the trace ends early, its share of the blocks' matrix instructions, where that is known.
  std::optional<double> share;
};

/// Joins the logs into a trace file. Rejects logs that hold no matrix instruction, and a cap that
/// leaves room for none.
AssembledTrace assemble_trace(const std::filesystem::path& path, const Instrumenter& kernel,
                              const LaunchLogs& logs, const StorageOptions& storage);

}  // namespace guardbit::capture
