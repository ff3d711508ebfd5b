// An SM as the rest of the GPU sees it. It takes a step at a time, at the pace that the detailed SM
// of sim/gpu/sm was found to have, since that one is too slow to run a hundred times over.
#pragma once

#include <deque>

#include "sim/gpu/chip/link.hpp"
#include "sim/gpu/chip/sample.hpp"

namespace guardbit::gpu::chip {

/// One stage of a block's ring in shared memory.
struct Stage {
  std::array<Kernel::Tile, 3> tiles;
  std::uint64_t bytes = 0;  ///< That the copy engine writes.
  /// The rest is known once the copy engine has sent its requests.
  bool sent = false;
  Tick landing = 0;
  Wait cause = Wait::feed;
  std::uint64_t zero_bytes = 0;  ///< Of its bytes, those that are filled slowly.
  std::uint64_t dram_bytes = 0;
  sc_core::sc_event* awaited_by = nullptr;  ///< To be notified when it lands.
};

struct GlobalMemoryIf : virtual sc_core::sc_interface {
  /// Queues the copies that fill a stage.
  virtual void load(Stage& stage) = 0;
  /// Returns when the tile has been stored.
  virtual Tick store(const Kernel::Tile& tile) = 0;
};

struct StepIf : virtual sc_core::sc_interface {
  /// Runs a step that is ready now, and returns its end. If the units were idle, then until
  /// `wanted` that was for the cause `before`, and since then for the cause `after`.
  virtual Tick step(Tick wanted, Wait before, Wait after) = 0;
};

struct LaunchIf : virtual sc_core::sc_interface {
  virtual void launch(std::uint64_t block) = 0;
};

struct VacancyIf : virtual sc_core::sc_interface {
  virtual void vacate(std::size_t slot) = 0;
  /// The next block of a persistent kernel, which may lie past its last.
  virtual std::uint64_t claim() = 0;
};

/// What an SM's blocks share: the copy engine, and the matrix units with their ports.
class Sm : public sc_core::sc_module, public GlobalMemoryIf, public StepIf {
 public:
  Initiator crossbar;

  SC_HAS_PROCESS(Sm);
  Sm(const sc_core::sc_module_name& name, const Kernel& kernel, const design::Timing& timing,
     int gpc, Sample& sample);
  ~Sm() override { tile_.clear_extension(&route_); }

  void load(Stage& stage) override;
  Tick store(const Kernel::Tile& tile) override;
  Tick step(Tick wanted, Wait before, Wait after) override;

 private:
  void copy();
  Tick send(tlm::tlm_command command, const Kernel::Tile& tile, Tick begin, Tick sent);

  Sample& sample_;
  int cluster_;
  Tick step_ticks_;
  Tick busy_ticks_;
  Tick issue_ticks_;
  Tick latency_;
  Tick units_free_ = 0;
  Link feed_;
  Link stores_;
  std::deque<Stage*> queued_;
  sc_core::sc_event feed_free_;
  TileRoute route_;
  tlm::tlm_generic_payload tile_;
};

/// A place for one block in an SM, and the warps that run it.
class BlockSlot : public sc_core::sc_module, public LaunchIf {
 public:
  sc_core::sc_port<GlobalMemoryIf> copy_engine{"copy_engine"};
  sc_core::sc_port<StepIf> matrix_units{"matrix_units"};
  sc_core::sc_port<VacancyIf> scheduler{"scheduler"};

  SC_HAS_PROCESS(BlockSlot);
  BlockSlot(const sc_core::sc_module_name& name, const Kernel& kernel, const design::Timing& timing,
            std::size_t slot, Sample& sample);

  void launch(std::uint64_t block) override;
  void show_in(Timeline& timeline, std::string_view name);

 private:
  enum class Phase : std::uint8_t { loop, release, epilogue, store };
  struct Cursor {
    std::uint64_t block = 0;
    std::uint64_t step = 0;
    std::uint64_t steps = 0;
    std::uint64_t count = 0;  ///< Of all the steps that it has passed.
  };

  void run();
  void take_step();
  void release();
  void end_block();
  void point_at(Cursor& cursor, std::uint64_t block) const;
  /// Loads the stages that are free, or that the steps before `released` have used.
  void fill_ring(std::uint64_t released);
  void wake_at(Tick moment) { wake_.notify(duration(moment - now())); }
  void show(std::string_view activity, Tick begin, Tick end);

  const Kernel& kernel_;
  std::size_t slot_;
  Sample& sample_;
  Tick start_ticks_;
  Timeline* timeline_ = nullptr;
  Timeline::Track track_ = 0;

  sc_core::sc_event wake_;
  Phase phase_ = Phase::loop;
  std::vector<Stage> ring_;
  Cursor loading_;
  Cursor running_;
  Kernel::Block loaded_block_;
  Tick ready_ = 0;  ///< When its warps could take the next step.
  Sample::Block report_;
};

/// Gives the next block to the slot that has been vacant longest, one block a cycle.
class BlockScheduler : public sc_core::sc_module, public VacancyIf {
 public:
  sc_core::sc_port<LaunchIf, 0> slots{"slots"};

  SC_HAS_PROCESS(BlockScheduler);
  /// It launches so many `blocks`. A persistent kernel claims those after them.
  BlockScheduler(const sc_core::sc_module_name& name, std::uint64_t blocks, std::size_t slot_count,
                 Tick start);

  void vacate(std::size_t slot) override;
  std::uint64_t claim() override { return blocks_ + claimed_++; }

 private:
  void dispatch();

  std::uint64_t blocks_;
  std::uint64_t next_ = 0;
  std::uint64_t claimed_ = 0;
  Tick free_;
  std::deque<std::size_t> vacant_;
  sc_core::sc_event vacated_;
};

}  // namespace guardbit::gpu::chip
