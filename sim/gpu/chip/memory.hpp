// The path from the SMs to DRAM. It moves whole tiles, each of which is spread over every slice of
// L2 and every channel of DRAM.
#pragma once

#include "sim/gpu/chip/link.hpp"

namespace guardbit::gpu::chip {

/// A port for each GPC, which that GPC's reads share. All share the filling of rows with zeros,
/// whose measured rate is the same however many SMs ask. No measurement tells where that happens.
class Crossbar : public Target {
 public:
  Initiator l2;

  Crossbar(const sc_core::sc_module_name& name, const design::Timing& timing, double clock_ratio);

  /// Of the mean port.
  Tick busy() const;
  Tick busy_filling() const { return zero_fill_.busy(); }

 private:
  Tick serve(tlm::tlm_generic_payload& tile, TileRoute& route, Tick begin, Tick done) override;

  std::vector<Link> ports_;
  Link zero_fill_;
};

/// Set-associative, with the least recently used tile replaced. An SM reads through its own
/// partition, which keeps a copy of what it fetches from a tile's home in another. Each partition
/// holds a read back for a moment, and serves others of the same tile with it.
class L2Cache : public Target {
 public:
  Initiator dram;
  Link slices;
  Link bridge;  ///< Between the partitions.

  /// `tile_bytes` is the size of the usual tile, and so of a way.
  L2Cache(const sc_core::sc_module_name& name, const design::Timing& timing, double clock_ratio,
          double bytes, std::uint64_t tile_bytes);

  /// Written bytes that stay in L2 before any go to DRAM.
  static double dirty_bytes(const design::Timing& timing) { return timing.l2_bytes / 4; }

 private:
  struct Line {
    std::uint64_t address;
    std::uint64_t bytes;
    Tick ready;
    // Of its latest read that took the slices.
    Tick merges_until = 0;
    Tick read = 0;
  };
  struct Set {
    std::vector<Line> lines;  ///< The most recently used last.
    std::uint64_t bytes = 0;
  };

  Tick serve(tlm::tlm_generic_payload& tile, TileRoute& route, Tick begin, Tick done) override;
  Tick write(tlm::tlm_generic_payload& tile, int own, Tick begin, Tick done);
  Set& set_of(int partition, std::uint64_t hash) {
    return sets_[partition * sets_each_ + (hash >> 8) % sets_each_];
  }
  static Line* use(Set& set, std::uint64_t address);
  void insert(Set& set, const Line& line) const;

  int partitions_;
  Tick far_latency_;
  Tick merge_ticks_;
  std::uint64_t tile_bytes_;
  std::uint64_t sets_each_;
  std::uint64_t set_bytes_;
  std::vector<Set> sets_;
  std::uint64_t room_for_dirty_;
};

/// It keeps its own speed, whatever the SMs' clock. Reads come first, and writes take the time that
/// those leave, until too many wait.
class Dram : public Target {
 public:
  Link channels;

  Dram(const sc_core::sc_module_name& name, const design::Timing& timing, double clock_mhz);

 private:
  Tick serve(tlm::tlm_generic_payload& tile, TileRoute& route, Tick begin, Tick done) override;

  Tick latency_;
  double jitter_;
  Tick most_backlog_;
  Tick backlog_ = 0;  ///< Of writes.
};

}  // namespace guardbit::gpu::chip
