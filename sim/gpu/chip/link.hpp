// What the modules around the SMs share.
#pragma once

#include <algorithm>
#include <array>
#include <systemc>
#include <tlm>
#include <vector>

#include "sim/gpu/chip/sample.hpp"
#include "sim/gpu/timeline.hpp"

namespace guardbit::gpu::chip {

inline Tick now() { return sc_core::sc_time_stamp().value(); }
inline sc_core::sc_time duration(Tick ticks) { return sc_core::sc_time::from_value(ticks); }

/// A path of a fixed width, first come first served.
class Link {
 public:
  explicit Link(double bytes_per_cycle) : ticks_per_byte_(ticks_in_cycle / bytes_per_cycle) {}

  Tick ticks_for(std::uint64_t bytes) const {
    return static_cast<Tick>(static_cast<double>(bytes) * ticks_per_byte_);
  }
  /// Returns when the last byte has passed.
  Tick take(Tick earliest, Tick ticks) {
    const Tick begin = std::max(earliest, free_);
    if (shown_) note(begin, ticks);
    busy_ += ticks;
    return free_ = begin + ticks;
  }
  Tick free() const { return free_; }
  Tick busy() const { return busy_; }

  /// From now on it keeps what show() needs.
  void record() { shown_ = true; }
  /// Adds a track that says how busy it was in each period.
  void show(Timeline& timeline, std::string_view name) const;

 private:
  void note(Tick begin, Tick ticks);

  double ticks_per_byte_;
  Tick free_ = 0;
  Tick busy_ = 0;
  bool shown_ = false;
  Tick period_ = start_of(256);
  std::vector<Tick> busy_in_period_;
};

/// The ignorable part of a transaction, which moves one tile and carries no data.
struct TileRoute : tlm::tlm_extension<TileRoute> {
  int gpc = 0;                   ///< Of the SM that asks.
  Wait cause = Wait::feed;       ///< Of the latest delay.
  std::uint64_t dram_bytes = 0;  ///< That it caused to be read.
  std::uint64_t zero_bytes = 0;  ///< Of rows past a matrix's edge, which are still to be filled.

  tlm::tlm_extension_base* clone() const override { return new TileRoute(*this); }
  void copy_from(const tlm::tlm_extension_base& other) override {
    *this = static_cast<const TileRoute&>(other);
  }
};

/// A target that completes each transaction at once, and annotates it with its delay. Every path
/// is claimed at the moment of the request, so requests are served in the order of simulated time.
class Target : public sc_core::sc_module, public tlm::tlm_fw_transport_if<> {
 public:
  tlm::tlm_target_socket<256, tlm::tlm_base_protocol_types, 0> requests{"requests"};

  explicit Target(const sc_core::sc_module_name& name) : sc_module(name) { requests.bind(*this); }

  /// `delay` comes as the time that the request's last byte takes to leave its initiator.
  void b_transport(tlm::tlm_generic_payload& tile, sc_core::sc_time& delay) final {
    const Tick begin = now();
    tile.set_response_status(tlm::TLM_OK_RESPONSE);
    delay = duration(serve(tile, *tile.get_extension<TileRoute>(), begin, begin + delay.value()) -
                     begin);
  }
  tlm::tlm_sync_enum nb_transport_fw(tlm::tlm_generic_payload& tile, tlm::tlm_phase&,
                                     sc_core::sc_time& delay) final {
    b_transport(tile, delay);
    return tlm::TLM_COMPLETED;
  }
  bool get_direct_mem_ptr(tlm::tlm_generic_payload&, tlm::tlm_dmi&) final { return false; }
  unsigned transport_dbg(tlm::tlm_generic_payload&) final { return 0; }

 protected:
  /// Returns when the transaction is done, which is `done` or later.
  virtual Tick serve(tlm::tlm_generic_payload& tile, TileRoute& route, Tick begin, Tick done) = 0;

  static void delay_until(Tick moment, Wait cause, TileRoute& route, Tick& done) {
    if (moment <= done) return;
    done = moment;
    route.cause = cause;
  }
};

/// A module's socket toward such a target, which never calls back.
class Initiator : public tlm::tlm_bw_transport_if<> {
 public:
  tlm::tlm_initiator_socket<256> socket{"socket"};

  Initiator() { socket.bind(*this); }

  /// Returns when the transaction is done. Its last byte leaves here at `sent`.
  Tick send(tlm::tlm_generic_payload& tile, Tick begin, Tick sent) {
    tlm::tlm_phase phase = tlm::BEGIN_REQ;
    sc_core::sc_time delay = duration(sent - begin);
    tile.set_response_status(tlm::TLM_INCOMPLETE_RESPONSE);
    socket->nb_transport_fw(tile, phase, delay);
    return begin + delay.value();
  }

  tlm::tlm_sync_enum nb_transport_bw(tlm::tlm_generic_payload&, tlm::tlm_phase&,
                                     sc_core::sc_time&) final {
    return tlm::TLM_COMPLETED;
  }
  void invalidate_direct_mem_ptr(sc_dt::uint64, sc_dt::uint64) final {}
};

}  // namespace guardbit::gpu::chip
