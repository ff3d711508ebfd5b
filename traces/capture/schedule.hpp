#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "traces/capture/clock_log.hpp"
#include "traces/capture/value_log.hpp"

namespace guardbit::capture {

/// A launch's events in the order of the trace, before their seeds and fates are known.
struct Schedule {
  struct Entry {
    trace::Event event;
    const LoggedStep* logged = nullptr;  ///< Null for what only the timing pass sees.
  };

  /// As in TraceHeader, but that Issuer::block is still the block's number in the grid.
  std::vector<trace::Issuer> issuers;
  std::map<std::uint32_t, std::uint32_t> sm_of_block;
  std::vector<Entry> entries;
  std::string timing_note;
  std::uint64_t block_cycles = 0;  ///< From the blocks' first instruction to their exit.
  /// The matrix instructions that the blocks issued in the timing pass; 0 if its log was full.
  std::uint64_t timed_instructions = 0;
  bool is_cut = false;  ///< It ends before the value pass's log does.
};

/// In the order of the value pass, without clocks.
Schedule untimed_schedule(const ValueLog& values);

/// In the order of the timing pass, with its gaps and barriers. Rejects passes whose instruction
/// streams differ. With `may_cut`, it ends where they begin to differ, if that keeps half of the
/// instructions, or where a block that was not captured takes the place of one that was.
Schedule timed_schedule(const ValueLog& values, const ClockLog& clocks, const LaunchShape& shape,
                        bool may_cut = false);

}  // namespace guardbit::capture
