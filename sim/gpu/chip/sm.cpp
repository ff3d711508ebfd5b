#include "sim/gpu/chip/sm.hpp"

#include <fmt/core.h>

#include "isa/support/caller.hpp"

namespace guardbit::gpu::chip {

Sm::Sm(const sc_core::sc_module_name& name, const Kernel& kernel, const design::Timing& timing,
       int gpc, Sample& sample)
    : sc_module(name),
      sample_(sample),
      cluster_(kernel.cluster),
      step_ticks_(ticks_of(kernel.step_cycles)),
      busy_ticks_(ticks_of(kernel.busy_cycles)),
      issue_ticks_(ticks_of(timing.copy_issue_cycles)),
      latency_(ticks_of(timing.feed_latency)),
      feed_(timing.feed_bytes_per_cycle),
      stores_(timing.store_bytes_per_cycle) {
  route_.gpc = gpc;
  tile_.set_extension(&route_);
  SC_METHOD(copy);
  sensitive << feed_free_;
  dont_initialize();
}

void Sm::load(Stage& stage) {
  queued_.push_back(&stage);
  if (queued_.size() == 1) copy();
}

void Sm::copy() {
  const Tick begin = now();
  if (feed_.free() <= begin) {
    Stage& stage = *queued_.front();
    queued_.pop_front();
    const Tick sent = feed_.take(begin, std::max(feed_.ticks_for(stage.bytes), issue_ticks_));
    Tick done = sent;
    stage.cause = Wait::feed;
    route_.dram_bytes = 0;
    route_.zero_bytes = stage.zero_bytes;
    for (const Kernel::Tile& tile : stage.tiles) {
      if (tile.bytes == 0) continue;
      const Tick own = send(tlm::TLM_READ_COMMAND, tile, begin, sent);
      if (own > done) stage.cause = route_.cause;
      done = std::max(done, own);
    }
    stage.sent = true;
    stage.landing = done + latency_;
    stage.dram_bytes = route_.dram_bytes;
    if (stage.awaited_by) stage.awaited_by->notify(duration(stage.landing - begin));
  }
  if (!queued_.empty()) feed_free_.notify(duration(feed_.free() - begin));
}

Tick Sm::store(const Kernel::Tile& tile) {
  const Tick begin = now();
  const Tick sent = stores_.take(begin, stores_.ticks_for(tile.bytes / cluster_));
  return send(tlm::TLM_WRITE_COMMAND, tile, begin, sent);
}

Tick Sm::send(tlm::tlm_command command, const Kernel::Tile& tile, Tick begin, Tick sent) {
  route_.cause = Wait::feed;
  tile_.set_command(command);
  tile_.set_address(tile.address);
  tile_.set_data_length(static_cast<unsigned>(std::min<std::uint64_t>(tile.bytes, UINT32_MAX)));
  return crossbar.send(tile_, begin, sent);
}

Tick Sm::step(Tick wanted, Wait before, Wait after) {
  const Tick begin = std::max(now(), units_free_);
  const Tick turn = std::clamp(wanted, units_free_, begin);
  sample_.add_wait(before, turn - units_free_);
  sample_.add_wait(after, begin - turn);
  units_free_ = begin + busy_ticks_;
  return begin + step_ticks_;
}

BlockSlot::BlockSlot(const sc_core::sc_module_name& name, const Kernel& kernel,
                     const design::Timing& timing, std::size_t slot, Sample& sample)
    : sc_module(name),
      kernel_(kernel),
      slot_(slot),
      sample_(sample),
      start_ticks_(ticks_of(timing.block_start_cycles +
                            (kernel.has_producer ? timing.producer_start_cycles : 0))),
      ring_(kernel.stages) {
  SC_METHOD(run);
  sensitive << wake_;
  dont_initialize();
}

void BlockSlot::show_in(Timeline& timeline, std::string_view name) {
  timeline_ = &timeline;
  track_ = timeline.add_track(name);
}

void BlockSlot::show(std::string_view activity, Tick begin, Tick end) {
  if (timeline_) timeline_->add_span(track_, activity, cycle_from(begin), cycle_from(end));
}

void BlockSlot::point_at(Cursor& cursor, std::uint64_t block) const {
  cursor = {block, 0, block < sample_.blocks() ? sample_.steps_of(block) : 0, cursor.count};
}

void BlockSlot::launch(std::uint64_t block) {
  point_at(loading_, block);
  point_at(running_, block);
  report_ = {.index = block, .begin = now()};
  phase_ = Phase::loop;
  wake_at(ready_ = now() + start_ticks_);
  show("start", report_.begin, ready_);
}

void BlockSlot::run() {
  switch (phase_) {
    case Phase::loop: return take_step();
    case Phase::release: return release();
    case Phase::epilogue:
      phase_ = Phase::store;
      fill_ring(running_.count);
      return wake_at(copy_engine->store(kernel_.block(running_.block).store));
    case Phase::store: return end_block();
  }
}

void BlockSlot::fill_ring(std::uint64_t released) {
  while (loading_.count < released + ring_.size()) {
    // The loads run ahead by one block at most, which is claimed once this one is under way.
    const bool under_way = loading_.block == running_.block && running_.step > 0;
    if (loading_.step == loading_.steps && kernel_.persistent && under_way)
      point_at(loading_, scheduler->claim());
    if (loading_.step == loading_.steps) return;
    const bool first = loading_.step == 0;
    if (first) loaded_block_ = kernel_.block(loading_.block);
    Stage& stage = ring_[loading_.count++ % ring_.size()];
    stage = {.bytes = kernel_.stage_bytes + (first ? kernel_.first_bytes : 0)};
    const double share = loading_.step + 1 == loading_.steps ? sample_.last_step_share() : 1;
    for (std::size_t i = 0; i < loaded_block_.loads.size(); ++i) {
      const Kernel::Tile& tile = loaded_block_.loads[i];
      stage.tiles[i] = {tile.address + loading_.step * tile.stride,
                        static_cast<std::uint64_t>(share * static_cast<double>(tile.bytes) + 0.01)};
    }
    const std::uint64_t loaded = loaded_block_.loads[0].bytes + loaded_block_.loads[1].bytes;
    if (kernel_.fills_zeros) stage.zero_bytes = stage.bytes - std::min(stage.bytes, loaded);
    if (first) stage.tiles.back() = loaded_block_.first_load;
    copy_engine->load(stage);
    ++loading_.step;
  }
}

void BlockSlot::take_step() {
  Stage& stage = ring_[running_.count % ring_.size()];
  // A stage is released once the next step has been issued, unless that step needs its room.
  if (loading_.count == running_.count) fill_ring(running_.count);
  if (!stage.sent) {
    stage.awaited_by = &wake_;
    return;
  }
  if (stage.landing > now()) return wake_at(stage.landing);

  const bool first = running_.step == 0;
  if (first) report_.loop_begin = now();
  report_.dram_bytes += stage.dram_bytes;
  if (timeline_ && now() > ready_) {
    show(stage.cause == Wait::dram ? "DRAM"
         : stage.cause == Wait::l2 ? "L2"
                                   : "feed",
         ready_, now());
  }
  ready_ = matrix_units->step(ready_, first ? Wait::start_and_epilogue : Wait::in_sm, stage.cause);
  show("step", now(), ready_);
  const double left = cycles_of(ready_ - now());
  if (left <= kernel_.queued_cycles) return release();
  phase_ = Phase::release;
  wake_at(ready_ - ticks_of(kernel_.queued_cycles));
}

void BlockSlot::release() {
  phase_ = Phase::loop;
  ++running_.step;
  fill_ring(running_.count++);
  if (running_.step == running_.steps) {
    report_.loop_end = ready_;
    phase_ = Phase::epilogue;
    return wake_at(ready_ + ticks_of(kernel_.epilogue_cycles));
  }
  const Stage& next = ring_[running_.count % ring_.size()];
  wake_at(next.sent ? std::max(ready_, next.landing) : ready_);
}

void BlockSlot::end_block() {
  check_for_stop();
  ready_ = report_.end = now();
  show("epilogue", report_.loop_end, report_.end);
  sample_.add_block(slot_, report_);
  if (!kernel_.persistent) return scheduler->vacate(slot_);
  point_at(running_, loading_.block);
  if (running_.steps == 0) return;
  report_ = {.index = running_.block, .begin = ready_};
  phase_ = Phase::loop;
  take_step();
}

BlockScheduler::BlockScheduler(const sc_core::sc_module_name& name, std::uint64_t blocks,
                               std::size_t slot_count, Tick start)
    : sc_module(name), blocks_(blocks), free_(start) {
  for (std::size_t slot = 0; slot < slot_count; ++slot) vacant_.push_back(slot);
  SC_METHOD(dispatch);
  sensitive << vacated_;
}

void BlockScheduler::vacate(std::size_t slot) {
  vacant_.push_back(slot);
  vacated_.notify(sc_core::SC_ZERO_TIME);
}

void BlockScheduler::dispatch() {
  if (vacant_.empty() || next_ == blocks_) return;
  if (now() >= free_) {
    slots[static_cast<int>(vacant_.front())]->launch(next_++);
    vacant_.pop_front();
    free_ = now() + ticks_in_cycle;
  }
  vacated_.notify(duration(free_ - now()));
}

}  // namespace guardbit::gpu::chip
