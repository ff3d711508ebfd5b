#include "sim/gpu/chip/memory.hpp"

#include <cmath>
#include <utility>

namespace guardbit::gpu::chip {
namespace {

constexpr std::uint64_t ways = 16;
constexpr std::uint64_t most_sets = 4096;

/// Spreads addresses of any stride evenly, as the GPU's own hash is built to. It is the finaliser
/// of Steele, Lea and Flood's SplitMix64.
std::uint64_t hash_of(std::uint64_t address) {
  address = (address ^ address >> 30) * 0xbf58476d1ce4e5b9;
  address = (address ^ address >> 27) * 0x94d049bb133111eb;
  return address ^ address >> 31;
}

}  // namespace

Crossbar::Crossbar(const sc_core::sc_module_name& name, const design::Timing& timing,
                   double clock_ratio)
    : Target(name),
      ports_(static_cast<std::size_t>(timing.gpcs),
             Link(timing.crossbar_bytes_per_cycle * clock_ratio / timing.gpcs)),
      zero_fill_(timing.zero_fill_bytes_per_cycle * timing.sm_count) {}

Tick Crossbar::serve(tlm::tlm_generic_payload& tile, TileRoute& route, Tick begin, Tick done) {
  if (tile.is_read()) {
    Link& port = ports_[route.gpc];
    delay_until(port.take(begin, port.ticks_for(tile.get_data_length())), Wait::l2, route, done);
  }
  done = l2.send(tile, begin, done);
  if (const std::uint64_t zeros = std::exchange(route.zero_bytes, 0); zeros != 0) {
    delay_until(zero_fill_.take(begin, zero_fill_.ticks_for(zeros)), Wait::feed, route, done);
  }
  return done;
}

Tick Crossbar::busy() const {
  Tick total = 0;
  for (const Link& port : ports_) total += port.busy();
  return total / ports_.size();
}

L2Cache::L2Cache(const sc_core::sc_module_name& name, const design::Timing& timing,
                 double clock_ratio, double bytes, std::uint64_t tile_bytes)
    : Target(name),
      slices(timing.l2_bytes_per_cycle * clock_ratio),
      bridge(timing.l2_far_bytes_per_cycle * clock_ratio),
      partitions_(static_cast<int>(timing.l2_partitions)),
      far_latency_(partitions_ > 1 ? ticks_of(timing.l2_far_latency / clock_ratio) : 0),
      merge_ticks_(ticks_of(timing.l2_merge_cycles / clock_ratio)),
      tile_bytes_(tile_bytes),
      room_for_dirty_(static_cast<std::uint64_t>(dirty_bytes(timing))) {
  const auto each = static_cast<std::uint64_t>(bytes / partitions_);
  sets_each_ = std::clamp<std::uint64_t>(each / (ways * tile_bytes), 1, most_sets);
  set_bytes_ = each / sets_each_;
  sets_.resize(sets_each_ * partitions_);
}

Tick L2Cache::serve(tlm::tlm_generic_payload& tile, TileRoute& route, Tick begin, Tick done) {
  const std::uint64_t address = tile.get_address();
  const std::uint64_t bytes = tile.get_data_length();
  const int own = route.gpc % partitions_;
  const auto use_slices = [&] {
    delay_until(slices.take(begin, slices.ticks_for(bytes)), Wait::l2, route, done);
  };
  if (tile.is_write()) {
    use_slices();
    return write(tile, own, begin, done);
  }

  done += merge_ticks_;
  const std::uint64_t hash = hash_of(address);
  Set& near = set_of(own, hash);
  if (Line* line = use(near, address)) {
    if (begin >= line->merges_until) {
      use_slices();
      line->merges_until = begin + merge_ticks_;
      line->read = slices.free();
    }
    delay_until(line->read, Wait::l2, route, done);
    delay_until(line->ready, Wait::dram, route, done);
    return done;
  }
  use_slices();
  delay_until(bridge.take(begin, bridge.ticks_for(bytes - bytes / partitions_)), Wait::l2, route,
              done);
  Set& home = set_of(static_cast<int>(hash % partitions_), hash);
  if (const Line* line = &home != &near ? use(home, address) : nullptr) {
    route.cause = Wait::l2;
    delay_until(line->ready, Wait::dram, route, done);
  } else {
    done = dram.send(tile, begin, done);
    if (&home != &near) insert(home, {address, bytes, done});
  }
  // Whichever home the tile is given here, some of its lines come from the far partition.
  done += far_latency_;
  insert(near, {address, bytes, done, begin + merge_ticks_});
  return done;
}

Tick L2Cache::write(tlm::tlm_generic_payload& tile, int own, Tick begin, Tick done) {
  const std::uint64_t bytes = tile.get_data_length();
  for (std::uint64_t offset = 0; offset < bytes; offset += tile_bytes_) {
    const Line line{tile.get_address() + offset, std::min(tile_bytes_, bytes - offset), done};
    const std::uint64_t hash = hash_of(line.address);
    const auto home = static_cast<int>(hash % partitions_);
    insert(set_of(home, hash), line);
    if (home != own) insert(set_of(own, hash), line);
  }
  const std::uint64_t kept = std::min(bytes, room_for_dirty_);
  room_for_dirty_ -= kept;
  if (kept == bytes) return done;
  tile.set_data_length(static_cast<unsigned>(bytes - kept));
  return dram.send(tile, begin, done);
}

L2Cache::Line* L2Cache::use(Set& set, std::uint64_t address) {
  for (auto line = set.lines.end(); line != set.lines.begin();) {
    if ((--line)->address != address) continue;
    const Line found = *line;
    *std::copy(line + 1, set.lines.end(), line) = found;
    return &set.lines.back();
  }
  return nullptr;
}

void L2Cache::insert(Set& set, const Line& line) const {
  set.lines.push_back(line);
  set.bytes += line.bytes;
  auto kept = set.lines.begin();
  for (; set.bytes > set_bytes_; ++kept) set.bytes -= kept->bytes;
  set.lines.erase(set.lines.begin(), kept);
}

Dram::Dram(const sc_core::sc_module_name& name, const design::Timing& timing, double clock_mhz)
    : Target(name),
      channels(dram_bytes_per_cycle(timing, clock_mhz)),
      latency_(ticks_of(1e-3 * timing.dram_latency_ns * clock_mhz)),
      jitter_(1e-3 * timing.dram_jitter_ns * clock_mhz),
      most_backlog_(channels.ticks_for(static_cast<std::uint64_t>(L2Cache::dirty_bytes(timing)))) {}

Tick Dram::serve(tlm::tlm_generic_payload& tile, TileRoute& route, Tick begin, Tick done) {
  const Tick idle = std::max(begin, channels.free()) - channels.free();
  if (const Tick written = std::min(idle, backlog_); written > 0) {
    channels.take(0, written);
    backlog_ -= written;
  }
  const Tick ticks = channels.ticks_for(tile.get_data_length());
  if (tile.is_write()) {
    backlog_ += ticks;
    if (backlog_ <= most_backlog_) return done;
    const Tick excess = backlog_ - most_backlog_;
    backlog_ = most_backlog_;
    return std::max(done, channels.take(begin, excess));
  }
  route.cause = Wait::dram;
  route.dram_bytes += tile.get_data_length();
  // Refresh and bank conflicts delay some tiles more than others, which keeps SMs out of step. The
  // delay is exponential, and drawn from the address so that every design meets the same.
  const double draw = static_cast<double>((hash_of(tile.get_address()) >> 54) + 1) / 1025;
  return std::max(done, channels.take(begin, ticks)) + latency_ +
         ticks_of(-jitter_ * std::log(draw));
}

}  // namespace guardbit::gpu::chip
