#pragma once

// The timing pass in machine code. At each mark, a timed warp notes the clock and one more word.

#include <cstdint>
#include <string_view>
#include <vector>

#include "traces/capture/clock_log.hpp"
#include "traces/capture/machine_code/kernel.hpp"

namespace guardbit::capture::sass {

struct Mark {
  enum class Kind : std::uint8_t {
    begin,    ///< Of a run, or of a wait at the cluster's barrier.
    end,      ///< Likewise.
    instant,  ///< An arrival, an exit, or a run of only fences and commits.
    expect,   ///< After an arrival: the bytes that it announces.
    attempt,  ///< At an mbarrier. The warp need not wait for the answer at once.
    passed,   ///< Where it has waited for the answer, if that was yes.
  };
  /// What is stored beside the clock: (vector + uniform) · 2^shift + constant.
  struct Datum {
    Register vector = rz;
    Register uniform = urz;
    std::uint32_t shift = 0;
    std::uint32_t constant = 0;
    /// The register has a barrier's number, and from bit 16 on its count of threads.
    bool is_packed = false;
  };

  Kind kind = Kind::instant;
  std::size_t at = 0;
  bool is_after = false;  ///< Rather than before that instruction.
  std::uint32_t point = 0;
  Predicate guard;
  Datum datum;
  std::uint32_t answer = 0;  ///< The predicate that has an attempt's answer.
  std::uint32_t waits = 0;   ///< Scoreboards to wait for before the clock is read.

  /// The instruction that it stands just before.
  std::size_t place() const { return at + (is_after ? 1 : 0); }
};

/// From a mark's reading of the clock to the instruction after it, if the mark stores and if not.
inline constexpr std::uint32_t mark_cycles = 9;
inline constexpr std::uint32_t reading_cycles = 2;

/// Of one mark, or of a Bundle that begins with it.
struct MarkEntry {
  static constexpr int datum_shift = 14;
  /// A numbered barrier's datum is its number, and above that its count of threads.
  static constexpr int threads_shift = 5;

  std::uint32_t clock;
  std::uint32_t tag;  ///< datum << datum_shift | (1 + the mark's index), or 0 if it was skipped.
  std::uint32_t later_clocks[2];
};

struct MarkPlan {
  explicit MarkPlan(const Kernel& kernel);

  std::vector<ClockPoint> points;
  std::vector<Mark> marks;         ///< In the order in which they run, where several share a place.
  std::vector<trace::Site> sites;  ///< With their `loaded_bytes`.
};

/// After the blocks' table and the sinks, each timed warp has a list: a WarpEntry, and then
/// MarkEntries.
struct MarkLayout {
  /// The other warps' marks go to a cache line each. Were they to share lines, a few slices of L2
  /// would take them all, and hold up the kernel's own loads.
  static constexpr std::uint32_t sinks = 4096, sink_bytes = 128;

  /// Rejects a grid that is too large to follow.
  MarkLayout(const LaunchShape& shape, const BlockChoice& blocks);

  /// One more follows, which takes every mark once the list is full.
  std::uint32_t entries() const { return (list_bytes - sizeof(WarpEntry)) / sizeof(MarkEntry) - 1; }

  /// The blocks are not known beforehand, so warps take lists as they begin.
  bool is_claimed = false;
  std::uint64_t first_sink = 0;
  std::uint32_t list_bytes = 0;
  std::uint64_t first_list = 0;
  std::uint64_t bytes = 0;
};

ClockLog read_marks(std::string_view bytes, const Kernel& kernel, const LaunchShape& shape,
                    const BlockChoice& blocks);

}  // namespace guardbit::capture::sass
