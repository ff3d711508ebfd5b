#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "traces/capture/machine_code/bundles.hpp"
#include "traces/capture/machine_code/passes.hpp"
#include "traces/format/bytes.hpp"

namespace guardbit::capture::sass {
namespace {

/// What a warp stores to shared memory between one mark and the next. The log does not show the
/// path, so this takes the one that stores most, and goes round no loop.
class StoresBetween {
 public:
  StoresBetween(const Kernel& kernel, const MarkPlan& plan) : kernel_(kernel) {
    for (const Mark& mark : plan.marks) {
      if (mark.guard == pt) always_marked_.insert(mark.at);
    }
  }

  std::uint32_t operator()(std::size_t from, std::size_t to) {
    const auto [found, is_new] = by_start_.try_emplace(from);
    if (is_new) follow(from, found->second);
    const auto bytes = found->second.find(to);
    return from != to && bytes != found->second.end() ? bytes->second : 0;
  }

 private:
  using Totals = std::map<std::size_t, std::uint32_t>;

  void follow(std::size_t from, Totals& done) const {
    for (Totals pending{{from, 0}}; !pending.empty();) {
      auto [at, bytes] = *pending.begin();
      done.insert(pending.extract(pending.begin()));
      if (at != from && always_marked_.contains(at)) continue;
      const Word& word = kernel_.function.words[at];
      const std::uint32_t code = word[field::operation];
      if ((code == op::sts || code == op::stsm || code == op::ldgsts) && word.guard() != !pt) {
        bytes += access_bytes(word) * warp_lanes;
      }
      for (const std::size_t next : kernel_.flow[at].next) {
        if (!done.contains(next)) pending[next] = std::max(pending[next], bytes);
      }
    }
  }

  const Kernel& kernel_;
  std::set<std::size_t> always_marked_;
  std::map<std::size_t, Totals> by_start_;
};

/// Joins one warp's marks into ticks.
class TickReader {
 public:
  TickReader(const std::vector<ClockPoint>& points, StoresBetween& stores, WarpClocks& warp)
      : points_(points), stores_(stores), ticks_(warp.ticks), now_(warp.begin) {}

  void read(const Mark& mark, std::uint32_t clock, std::uint32_t datum) {
    now_ = widen_clock(clock, now_);
    stored_ += stores_(std::exchange(at_, mark.at), mark.at);
    switch (mark.kind) {
      case Mark::Kind::begin: open_ = tick_of(mark, datum); break;
      case Mark::Kind::end:
        if (open_) finish(*std::exchange(open_, std::nullopt));
        break;
      case Mark::Kind::instant: finish(tick_of(mark, datum)); break;
      case Mark::Kind::expect:
        if (!ticks_.empty()) ticks_.back().expected_bytes = datum;
        break;
      case Mark::Kind::attempt:
        attempts_.emplace(datum, tick_of(mark, datum));
        asked_[mark.answer] = datum;
        break;
      case Mark::Kind::passed:
        if (const auto asked = asked_.extract(mark.answer)) {
          if (const auto attempt = attempts_.extract(asked.mapped())) finish(attempt.mapped());
        }
    }
  }

  /// Some lanes may leave early, and the warp ends with the last.
  void keep_last_exit() {
    const auto is_exit = [](const Tick& it) { return it.point->kind == ClockPoint::Kind::exit; };
    if (ticks_.empty()) return;
    ticks_.erase(std::remove_if(ticks_.begin(), ticks_.end() - 1, is_exit), ticks_.end() - 1);
  }

  std::uint64_t now() const { return now_; }

 private:
  Tick tick_of(const Mark& mark, std::uint32_t datum) const {
    Tick tick{.point = &points_[mark.point], .begin = now_, .barrier = datum};
    if (tick.point->kind == ClockPoint::Kind::barrier_sync ||
        tick.point->kind == ClockPoint::Kind::barrier_arrive) {
      tick.barrier = datum % (1U << MarkEntry::threads_shift);
      tick.barrier_threads = datum >> MarkEntry::threads_shift;
    }
    return tick;
  }

  /// A wait whose first attempt came early holds the warp only from its last tick on.
  void finish(Tick tick) {
    if (!ticks_.empty()) tick.begin = std::max(tick.begin, ticks_.back().end);
    tick.end = now_;
    tick.stored_bytes = std::exchange(stored_, 0);
    ticks_.push_back(tick);
  }

  const std::vector<ClockPoint>& points_;
  StoresBetween& stores_;
  std::vector<Tick>& ticks_;
  std::uint64_t now_;
  std::size_t at_ = 0;
  std::uint32_t stored_ = 0;
  std::optional<Tick> open_;
  std::map<std::uint32_t, Tick> attempts_;        ///< By mbarrier, the first that is unanswered.
  std::map<std::uint32_t, std::uint32_t> asked_;  ///< By predicate, the mbarrier.
};

/// The GPU may put other blocks beside the first than it did in the value pass. Blocks of one
/// kernel do much the same, so these stand for those, in the order of their numbers.
void rename_neighbours(ClockLog& log, const BlockChoice& blocks) {
  std::set<std::uint32_t> timed;
  for (const auto& [key, clocks] : log.warps) {
    const auto is_run = [](const Tick& tick) { return !tick.point->steps.empty(); };
    if (std::ranges::any_of(clocks.ticks, is_run)) timed.insert(key.first);
  }
  // A block that finds nothing to do, and leaves at once, is in nobody's way.
  for (const auto& [key, clocks] : log.warps) {
    if (!timed.contains(key.first)) log.blocks[key.first].end = 0;
  }
  std::vector<std::uint32_t> untimed;
  for (const BlockChoice::Range& range : blocks.ranges) {
    if (timed.erase(range.first) == 0 && range.first < log.blocks.size())
      untimed.push_back(range.first);
  }
  for (const std::uint32_t block : untimed) {
    if (timed.empty()) return;
    const std::uint32_t stand_in = timed.extract(timed.begin()).value();
    log.warps.erase(log.warps.lower_bound({block, 0}), log.warps.lower_bound({block + 1, 0}));
    std::swap(log.blocks[block], log.blocks[stand_in]);
    for (auto warp = log.warps.lower_bound({stand_in, 0});
         warp != log.warps.end() && warp->first.first == stand_in;) {
      auto entry = log.warps.extract(warp++);
      entry.key().first = block;
      log.warps.insert(std::move(entry));
    }
  }
}

}  // namespace

ClockLog read_marks(std::string_view bytes, const Kernel& kernel, const LaunchShape& shape,
                    const BlockChoice& blocks) {
  MarkPlan plan(kernel);
  std::vector<Bundle> bundles(plan.marks.size());  // By their first marks.
  for (const Bundle& bundle : bundles_of(plan.marks, patch_for(kernel, shape))) {
    bundles[bundle.members.front().mark] = bundle;
    for (const auto [index, clock] : bundle.members) {
      if (plan.marks[index].kind != Mark::Kind::begin) continue;
      std::vector<std::uint32_t>& gaps = plan.points[plan.marks[index].point].gaps;
      const bool stores = clock == bundle.members.back().clock;
      if (!gaps.empty() && !stores) gaps.front() = reading_cycles;
    }
  }
  const MarkLayout layout(shape, blocks);
  ClockLog log(bytes, shape, plan.points);
  if (trace::value_at<std::uint64_t>(bytes, 0) > bytes.size()) {
    reject("the timing pass's log had no room for every warp; choose fewer blocks");
  }
  StoresBetween stores(kernel, plan);
  for (std::uint64_t at = layout.first_list; at < bytes.size(); at += layout.list_bytes) {
    std::string_view list = trace::bytes_at(bytes, at, layout.list_bytes);
    const auto warp = trace::take_value<WarpEntry>(list);
    if (warp.present == 0) continue;
    if (warp.block >= log.blocks.size()) reject("the timing pass's log was overwritten");
    BlockEntry& block = log.blocks[warp.block];
    WarpClocks& clocks = log.warps[{warp.block, warp.warp}];
    clocks.begin = widen_clock(warp.begin, block.begin);
    TickReader reader(log.points, stores, clocks);
    while (list.size() > sizeof(MarkEntry)) {
      const auto entry = trace::take_value<MarkEntry>(list);
      if (entry.tag == 0) continue;
      const std::uint32_t index = entry.tag % (1U << MarkEntry::datum_shift) - 1;
      if (index >= bundles.size() || bundles[index].members.empty())
        reject("the timing pass's log was overwritten");
      for (const auto [each, clock] : bundles[index].members) {
        const Mark& mark = plan.marks[each];
        reader.read(mark, clock == 0 ? entry.clock : entry.later_clocks[clock - 1],
                    each == index ? entry.tag >> MarkEntry::datum_shift : mark.datum.constant);
      }
    }
    reader.keep_last_exit();
    block.end = std::max(block.end, reader.now());
    if (trace::take_value<MarkEntry>(list).tag != 0) clocks.known_until = reader.now();
  }
  // The others' ends are not read. Where an SM holds several blocks, any may still be running.
  for (BlockEntry& block : log.blocks) {
    if (block.end == 0) block.end = shape.blocks_together() > 1 ? UINT64_MAX : block.begin;
  }
  if (blocks.has_neighbours(shape)) rename_neighbours(log, blocks);
  log.end_barrier_waits();
  return log;
}

}  // namespace guardbit::capture::sass
