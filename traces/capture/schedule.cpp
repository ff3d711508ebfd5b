#include "traces/capture/schedule.hpp"

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

#include "isa/support/error.hpp"

namespace guardbit::capture {
namespace {

using Kind = ClockPoint::Kind;

/// A wait at an mbarrier that lasts this much longer than the quickest was held up by its copy,
/// and not merely by other traffic to shared memory.
constexpr std::uint64_t mbarrier_jitter = 250;
constexpr std::size_t most_barriers = 1U << 16;

std::uint32_t cycles_between(std::uint64_t from, std::uint64_t to) {
  return to > from ? static_cast<std::uint32_t>(std::min<std::uint64_t>(to - from, UINT32_MAX)) : 0;
}

/// An entry whose Event::clock is still the SM's own.
struct Timed : Schedule::Entry {
  std::uint32_t sm = 0;
  std::uint64_t begin = 0;  ///< Of an await.
  bool is_copy = false;     ///< An arrival that announces a bulk copy.
};

/// The first warp keeps an issuer's time. The other warps and lanes add their stores, and their
/// arrivals at places where it never arrives.
std::vector<Tick> ticks_of(const std::vector<const WarpClocks*>& warps) {
  std::vector<Tick> ticks = warps.front()->ticks;
  const auto first_from = [&](std::uint64_t time) {
    return std::ranges::lower_bound(ticks, time, {}, &Tick::begin);
  };
  std::set<const ClockPoint*> visited;
  for (const Tick& tick : ticks) visited.insert(tick.point);
  std::vector<Tick> arrivals;
  const auto add_arrival = [&](Tick tick) {
    if (tick.point->kind != Kind::mbarrier_arrive || visited.contains(tick.point)) return;
    tick.stored_bytes = 0;
    arrivals.push_back(tick);
  };
  for (const WarpClocks* warp : warps) {
    std::ranges::for_each(warp->other_arrivals, add_arrival);
    if (warp == warps.front() || ticks.empty()) continue;
    for (std::size_t i = 0; i < warp->ticks.size(); ++i) {
      const Tick& tick = warp->ticks[i];
      add_arrival(tick);
      const bool in_step = i < ticks.size() && ticks[i].point == tick.point;
      const auto twin = in_step ? ticks.begin() + i : first_from(tick.begin);
      (twin == ticks.end() ? ticks.back() : *twin).stored_bytes += tick.stored_bytes;
    }
  }
  // An mbarrier wait begins at its first attempt, which may have come before other ticks.
  for (std::size_t i = 1; i < ticks.size(); ++i) {
    ticks[i].begin = std::max(ticks[i].begin, ticks[i - 1].end);
  }
  ticks.insert(ticks.end(), arrivals.begin(), arrivals.end());
  std::ranges::stable_sort(ticks, {}, &Tick::begin);
  return ticks;
}

class Scheduler {
 public:
  Scheduler(const ValueLog& values, const ClockLog& clocks, const LaunchShape& shape)
      : values_(values), clocks_(clocks), shape_(shape) {}

  Schedule schedule(bool may_cut) {
    for (const LoggedStream& stream : values_.streams()) {
      schedule_.sm_of_block[stream.block] = clocks_.blocks.at(stream.block).sm;
    }
    place_blocks();
    for (const auto& [sm, span] : spans_) {
      schedule_.block_cycles = std::max(schedule_.block_cycles, span.end - span.begin);
    }
    for (const auto& [block, sm] : schedule_.sm_of_block) add_block(block);
    if (barriers_.size() > most_barriers) reject("its blocks use too many barriers; choose fewer");

    std::ranges::stable_sort(timed_, {}, [&](const Timed& each) {
      return std::pair(each.event.clock - spans_[each.sm].begin, each.sm);
    });
    resolve_awaits();
    if (!difference_.empty() && (!may_cut || loses_most_instructions())) reject("{}", difference_);
    find_strangers(may_cut);
    if (is_log_full_) schedule_.timed_instructions = 0;
    for (Timed& each : timed_) {
      each.event.clock -= spans_[each.sm].begin;
      if (each.event.clock < cut_) {
        schedule_.entries.push_back(each);
      } else if (each.event.kind == trace::EventKind::matrix) {
        schedule_.is_cut = true;
      }
    }
    return std::move(schedule_);
  }

 private:
  enum class BarrierKind { numbered, mbarrier, block_exit };
  struct Span {
    std::uint64_t begin = UINT64_MAX;
    std::uint64_t end = 0;
  };
  /// How far one issuer has been followed.
  struct Follower {
    std::uint32_t issuer = 0;
    std::uint32_t block = 0;
    const LoggedStream* stream = nullptr;  ///< Null for a warp that only feeds the others.
    std::size_t next_step = 0;
    std::uint64_t now = 0;  ///< The end of its last event.
    std::uint32_t filled_bytes = 0;
    bool is_lost = false;  ///< The trace ends before its next run.
  };

  /// Finds each SM's span of time, and the block whose end made room for each later one.
  void place_blocks() {
    for (const auto& [block, sm] : schedule_.sm_of_block) {
      const BlockEntry& entry = clocks_.blocks[block];
      Span& span = spans_[sm];
      span.end = std::max(span.end, entry.end);
      for (std::uint32_t warp = 0; warp < shape_.block_warps(); ++warp) {
        span.begin = std::min(span.begin, warp_clocks(block, warp).begin);
      }
      std::uint64_t latest = 0;
      for (const auto& [other, other_sm] : schedule_.sm_of_block) {
        const std::uint64_t end = clocks_.blocks[other].end;
        if (other_sm != sm || end > entry.begin || end <= latest) continue;
        latest = end;
        predecessor_[block] = other;
      }
    }
    for (const auto& [block, earlier] : predecessor_) awaited_blocks_.insert(earlier);
  }

  const WarpClocks& warp_clocks(std::uint32_t block, std::uint32_t warp) const {
    const auto found = clocks_.warps.find({block, warp});
    if (found == clocks_.warps.end()) reject("the timing pass did not see block {}", block);
    return found->second;
  }

  void add_block(std::uint32_t block) {
    std::map<std::uint32_t, const LoggedStream*> by_warp;
    for (const LoggedStream& stream : values_.streams()) {
      for (std::uint32_t i = 0; stream.block == block && i < stream.warps; ++i) {
        if (by_warp.emplace(stream.first_warp + i, &stream).second) continue;
        reject("a warp issues both wgmma and mma, so the gaps of one would hold the other's time");
      }
    }
    for (std::uint32_t warp = 0; warp < shape_.block_warps();) {
      const LoggedStream* stream = by_warp[warp];
      const trace::Issuer issuer{block, warp, stream ? stream->warps : 1};
      add_issuer(issuer, stream);
      warp += issuer.warps;
    }
  }

  void add_issuer(const trace::Issuer& issuer, const LoggedStream* stream) {
    std::vector<const WarpClocks*> warps;
    for (std::uint32_t i = 0; i < issuer.warps; ++i) {
      warps.push_back(&warp_clocks(issuer.block, issuer.first_warp + i));
    }
    Follower follower{.issuer = static_cast<std::uint32_t>(schedule_.issuers.size()),
                      .block = issuer.block,
                      .stream = stream,
                      .now = spans_[schedule_.sm_of_block[issuer.block]].begin};
    schedule_.issuers.push_back(issuer);
    if (const auto earlier = predecessor_.find(issuer.block); earlier != predecessor_.end()) {
      add(follower, {trace::EventKind::await, barrier(earlier->second, BarrierKind::block_exit, 0)},
          follower.now, warps.front()->begin);
    }
    for (const Tick& tick : ticks_of(warps)) add_tick(follower, tick);
    const std::uint64_t known_until = warps.front()->known_until;
    if (known_until != UINT64_MAX) cut_at(follower, known_until);
    is_log_full_ = is_log_full_ || known_until != UINT64_MAX;
    if (stream == nullptr) return;
    add_accesses(follower);
    if (follower.next_step == stream->steps.size()) return;
    schedule_.is_cut = true;
    if (known_until == UINT64_MAX) note_difference(follower, follower.now + 1);
  }

  std::uint32_t barrier(std::uint32_t block, BarrierKind kind, std::uint32_t name) {
    return barriers_.emplace(std::tuple(block, kind, name), barriers_.size()).first->second;
  }

  /// Adds an event that held its issuer from `begin` to `end`.
  Timed& add(Follower& follower, Step step, std::uint64_t begin, std::uint64_t end) {
    begin = std::max(begin, follower.now);
    end = std::max(end, begin);
    Timed& timed = timed_.emplace_back();
    timed.event = {.kind = step.kind,
                   .issuer = follower.issuer,
                   .subject = step.subject,
                   .gap = cycles_between(follower.now, begin),
                   .filled_bytes = std::exchange(follower.filled_bytes, 0),
                   .clock = end};
    timed.sm = schedule_.sm_of_block[follower.block];
    timed.begin = begin;
    follower.now = end;
    return timed;
  }

  void add_tick(Follower& follower, const Tick& tick) {
    follower.filled_bytes += tick.stored_bytes + tick.expected_bytes;
    const Kind kind = tick.point->kind;
    if (kind == Kind::run) return add_run(follower, tick);
    if (kind == Kind::exit && !awaited_blocks_.contains(follower.block)) return;
    const bool in_memory = kind == Kind::mbarrier_arrive || kind == Kind::mbarrier_wait;
    const std::uint32_t name = barrier(follower.block,
                                       kind == Kind::exit ? BarrierKind::block_exit
                                       : in_memory        ? BarrierKind::mbarrier
                                                          : BarrierKind::numbered,
                                       tick.barrier);
    const bool only_waits = kind == Kind::barrier_wait || kind == Kind::mbarrier_wait;
    if (!only_waits) {
      add(follower, {trace::EventKind::arrive, name}, tick.begin, tick.begin).is_copy =
          tick.expected_bytes != 0;
    }
    if (only_waits || kind == Kind::barrier_sync) {
      add(follower, {trace::EventKind::await, name}, tick.begin, tick.end);
    }
    if (kind == Kind::mbarrier_wait) {
      quickest_wait_ =
          std::min<std::uint64_t>(quickest_wait_, cycles_between(tick.begin, tick.end));
    }
  }

  void add_accesses(Follower& follower) {
    const std::vector<LoggedStep>& steps = follower.stream->steps;
    for (; follower.next_step < steps.size() &&
           steps[follower.next_step].step.kind == trace::EventKind::access;
         ++follower.next_step) {
      const std::uint32_t filled_bytes = std::exchange(follower.filled_bytes, 0);
      add(follower, steps[follower.next_step].step, 0, 0);
      follower.filled_bytes = filled_bytes;
    }
  }

  void add_run(Follower& follower, const Tick& tick) {
    const std::vector<Step>& run = tick.point->steps;
    const auto is_matrix = [](const Step& step) { return step.kind == trace::EventKind::matrix; };
    schedule_.timed_instructions += std::ranges::count_if(run, is_matrix);
    if (follower.stream == nullptr && std::ranges::none_of(run, is_matrix)) return;
    if (follower.is_lost) return;
    for (std::size_t i = 0; i < run.size(); ++i) {
      const Step& step = run[i];
      if (follower.stream != nullptr) add_accesses(follower);
      if (follower.stream == nullptr || follower.next_step == follower.stream->steps.size()) {
        return values_.overflowed() ? cut_at(follower, tick.begin)
                                    : note_difference(follower, tick.begin);
      }
      const LoggedStep& logged = follower.stream->steps[follower.next_step];
      if (logged.step != step) return note_difference(follower, tick.begin);
      ++follower.next_step;
      const std::uint64_t end = step.kind == trace::EventKind::wait ? tick.end : tick.begin;
      Timed& timed = add(follower, step, tick.begin, end);
      timed.logged = &logged;
      if (!tick.point->gaps.empty()) timed.event.gap += tick.point->gaps[i];
    }
    if (follower.stream->warps == 1) add(follower, {trace::EventKind::wait}, tick.begin, tick.end);
    follower.now = std::max(follower.now, tick.end);
  }

  void cut_at(Follower& follower, std::uint64_t time) {
    cut_ = std::min(cut_, time - spans_[schedule_.sm_of_block[follower.block]].begin);
    follower.is_lost = true;
  }

  /// A kernel that hands out tiles as blocks ask for them gives fewer to a block that is logging.
  void note_difference(Follower& follower, std::uint64_t time) {
    if (follower.is_lost) return;
    cut_at(follower, time);
    schedule_.is_cut = true;
    if (!difference_.empty()) return;
    difference_ =
        fmt::format("the program's two runs issued different instructions in warp {} of block {}",
                    schedule_.issuers[follower.issuer].first_warp, follower.block);
  }

  bool loses_most_instructions() {
    std::int64_t balance = 0;
    for (const LoggedStream& stream : values_.streams()) {
      for (const LoggedStep& each : stream.steps)
        balance -= each.step.kind == trace::EventKind::matrix;
    }
    for (const Timed& each : timed_) {
      const bool is_kept = each.event.clock - spans_[each.sm].begin < cut_;
      if (each.event.kind == trace::EventKind::matrix && is_kept) balance += 2;
    }
    return balance < 0;
  }

  /// Splits each await's time into the barrier's latency and other work. What is left was spent
  /// waiting for another issuer, perhaps on its matrix instructions, and is not kept.
  void resolve_awaits() {
    std::vector<const Timed*> arrivals(barriers_.size());
    std::vector<trace::Event*> early_copies;
    const Timed* first_instruction = nullptr;
    std::uint32_t quickest_copy = UINT32_MAX;
    for (Timed& each : timed_) {
      trace::Event& event = each.event;
      if (event.kind == trace::EventKind::matrix && !first_instruction) first_instruction = &each;
      if (event.kind == trace::EventKind::arrive) arrivals[event.subject] = &each;
      if (event.kind != trace::EventKind::await) continue;
      const Timed* arrival = arrivals[event.subject];
      const std::uint32_t waited = cycles_between(each.begin, event.clock);
      const bool is_copy = arrival != nullptr && arrival->is_copy;
      const bool held_up = (arrival != nullptr && arrival->event.clock >= each.begin) ||
                           (is_copy && waited > quickest_wait_ + mbarrier_jitter);
      if (held_up || is_copy) event.latency = cycles_between(arrival->event.clock, event.clock);
      if (!held_up) event.gap += waited;
      if (is_copy && !held_up) early_copies.push_back(&event);
      // The first copies find every cache cold, and say nothing of the later ones.
      if (is_copy && held_up && first_instruction != nullptr && arrival > first_instruction) {
        quickest_copy = std::min(quickest_copy, event.latency);
      }
    }
    // A copy that had landed before anyone asked took an unknown time, and the time until then
    // depends on the matrix unit. Take the quickest that was seen, if any was.
    for (trace::Event* event : early_copies) {
      event->latency = quickest_copy == UINT32_MAX ? 0 : std::min(event->latency, quickest_copy);
    }
  }

  /// Blocks that were not captured, and shared an SM with those that were.
  void find_strangers(bool may_cut) {
    const std::uint64_t cut_by_logs = cut_;
    std::uint64_t first_end = UINT64_MAX;
    for (const auto& [block, sm] : schedule_.sm_of_block) {
      first_end = std::min(first_end, clocks_.blocks[block].end);
    }
    for (std::uint32_t block = 0; block < clocks_.blocks.size(); ++block) {
      const BlockEntry& entry = clocks_.blocks[block];
      const auto span = spans_.find(entry.sm);
      if (span == spans_.end() || schedule_.sm_of_block.contains(block) ||
          entry.end <= span->second.begin || entry.begin >= span->second.end) {
        continue;
      }
      if (may_cut && spans_.size() == 1 && entry.begin >= first_end) {
        cut_ = std::min(cut_, entry.begin - span->second.begin);
        continue;
      }
      schedule_.timing_note = fmt::format(
          "block {} shared SM {} with the captured blocks, and is not in the trace; `capture --sm "
          "{}` takes all of an SM's blocks",
          block, entry.sm, entry.sm);
      cut_ = cut_by_logs;
      return;
    }
  }

  const ValueLog& values_;
  const ClockLog& clocks_;
  const LaunchShape& shape_;
  Schedule schedule_;
  std::vector<Timed> timed_;
  std::map<std::uint32_t, Span> spans_;  ///< By SM.
  std::map<std::uint32_t, std::uint32_t> predecessor_;
  std::set<std::uint32_t> awaited_blocks_;
  std::map<std::tuple<std::uint32_t, BarrierKind, std::uint32_t>, std::uint32_t> barriers_;
  std::uint64_t quickest_wait_ = UINT32_MAX;
  bool is_log_full_ = false;
  std::string difference_;  ///< Between the two passes.
  /// When the first instruction began that only one of the passes has.
  std::uint64_t cut_ = UINT64_MAX;
};

}  // namespace

Schedule untimed_schedule(const ValueLog& values) {
  Schedule schedule;
  for (const LoggedStream& stream : values.streams()) {
    const auto issuer = static_cast<std::uint32_t>(schedule.issuers.size());
    schedule.issuers.push_back({stream.block, stream.first_warp, stream.warps});
    schedule.sm_of_block.emplace(stream.block, schedule.sm_of_block.size());
    for (const LoggedStep& logged : stream.steps) {
      schedule.entries.push_back(
          {{.kind = logged.step.kind, .issuer = issuer, .subject = logged.step.subject}, &logged});
    }
  }
  std::ranges::sort(schedule.entries, {},
                    [](const Schedule::Entry& entry) { return entry.logged->records[0]; });
  return schedule;
}

Schedule timed_schedule(const ValueLog& values, const ClockLog& clocks, const LaunchShape& shape,
                        bool may_cut) {
  return Scheduler(values, clocks, shape).schedule(may_cut);
}

}  // namespace guardbit::capture
