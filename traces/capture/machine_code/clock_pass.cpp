// The timing pass in machine code. A mark takes registers that the kernel has no use for at that
// place, and does not wait for its own store.

#include <algorithm>
#include <bit>
#include <optional>
#include <span>

#include "traces/capture/machine_code/bundles.hpp"
#include "traces/capture/machine_code/passes.hpp"

namespace guardbit::capture::sass {
namespace {

// Each warp keeps these in uniform registers.
constexpr Register next_entry = 0;  ///< A pair.
/// Minus the entries that are left. At 0, every mark goes to the same place, which needs no branch
/// and no predicate.
constexpr Register entries_owed = 2;
constexpr Register has_room = 3;  ///< Within a mark: 1 if it moves on to a new entry.

constexpr std::size_t look_ahead = 128;
/// Bundles take turns with so many sets of registers, where the kernel leaves them free.
constexpr std::size_t most_turns = 10;

/// In instructions.
struct CodeSize {
  std::size_t before_entry = 0;
  std::size_t patched = 0;
};

/// A module that was only just loaded has its code in DRAM, where the launches that it stands for
/// find theirs in L2. Each thread of the grid asks for one sector of it.
void prefetch_code(Assembler& code, const LaunchShape& shape, Register block, Register warp,
                   CodeSize size) {
  constexpr Register sector = 9, address = 10;
  constexpr std::uint32_t sector_words = 2;
  constexpr Predicate is_inside{1};
  code.read(sector, Special::lane);
  code.multiply_add(address, block, constant(shape.block_warps()), warp).stall(4);
  code.multiply_add(sector, address, constant(warp_lanes), sector);
  code.compare(is_inside, sector, Comparison::lt, constant(size.patched / sector_words)).stall(1);
  code.read_address(address);
  // The entry code follows a copy of the kernel's first instruction.
  const auto here = static_cast<std::int64_t>(size.before_entry + 1 + code.size());
  code.add(sector, sector, constant(-here / sector_words));
  code.multiply_add_wide(address, sector, constant(sector_words * word_bytes), address)
      .set(field::is_signed, 1);
  only_if(is_inside, code.prefetch_to_l2(address));
}

Code clock_entry_code(const LaunchShape& shape, const BlockChoice& blocks, CodeSize size) {
  // The first four are a WarpEntry.
  constexpr Register clock = 4, block = 5, warp = 6, one = 7, time = 2, sm = 8, spare = 9;
  constexpr Register address = 10, log = 12, pair = 14;
  constexpr Predicate is_timed{0};
  constexpr Predicate test{1};
  const MarkLayout layout(shape, blocks);
  Assembler code;
  code.read_clock(time, 2).set(field::waits, 0);
  code.read(sm, Special::sm);
  identify(code, shape, block, address);
  code.move(warp, reg(address));
  prefetch_code(code, shape, block, warp, size);
  load_log_address(code, log);
  code.compare(test, warp, Comparison::eq, reg(rz)).stall(5);
  code.multiply_add_wide(address, block, constant(sizeof(BlockEntry)), log);
  only_if(test,
          code.store_global(address, log_preamble_bytes + offsetof(BlockEntry, begin), time, 2));
  only_if(test, code.store_global(address, log_preamble_bytes + offsetof(BlockEntry, sm), sm));

  if (layout.is_claimed) {
    const Assembler::Label done = code.label();
    code.compare(is_timed, sm, Comparison::eq, constant(blocks.sm.value_or(UINT32_MAX)));
    if (!blocks.sm) choose_neighbours(code, shape, blocks, block, sm, is_timed);
    code.jump(done, !is_timed);
    code.move(spare, constant(layout.list_bytes));
    claim(code, address, spare, pair, is_timed);
    code.place(done);
  } else {
    std::uint32_t earlier_blocks = 0;
    code.compare(is_timed, rz, Comparison::ne, reg(rz)).stall(1);
    for (const BlockChoice::Range& range : blocks.ranges) {
      code.add(spare, block, constant(-std::int64_t{range.first}));
      code.compare(test, spare, Comparison::le, constant(range.last - range.first)).stall(2);
      code.compare_or(is_timed, spare, Comparison::le, constant(range.last - range.first),
                      is_timed);
      only_if(test, code.add(pair, spare, constant(earlier_blocks)));
      earlier_blocks += range.last - range.first + 1;
    }
    code.multiply_add(pair, pair, constant(shape.block_warps()), warp);
    code.multiply_add(pair, pair, constant(layout.list_bytes));
    code.add(pair, pair, constant(static_cast<std::int64_t>(layout.first_list)));
    code.multiply_add_wide(address, pair, constant(1), log);
  }
  code.move(clock, reg(time)).stall(2);
  code.move(one, constant(1)).stall(2);
  code.select(spare, !is_timed, rz, constant(-std::int64_t{layout.entries()}));
  only_if(is_timed, code.store_global(address, 0, clock, 4));
  only_if(is_timed, code.multiply_add_wide(address, one, constant(sizeof(WarpEntry)), address))
      .stall(2);
  code.multiply_add(pair, block, constant(shape.block_warps()), warp);
  code.bitwise_and(pair, pair, constant(MarkLayout::sinks - 1));
  code.shift_add(pair, pair, std::countr_zero(MarkLayout::sink_bytes),
                 constant(static_cast<std::int64_t>(layout.first_sink)));
  only_if(!is_timed, code.multiply_add_wide(address, pair, constant(1), log));
  code.to_uniform(next_entry, address).stall(2);
  code.to_uniform(next_entry + 1, address + 1).stall(2);
  code.to_uniform(entries_owed, spare);
  return code.finish();
}

class MarkWriter {
 public:
  MarkWriter(Patch& patch, std::vector<Mark> marks)
      : patch_(patch),
        kernel_(patch.kernel()),
        flow_(kernel_.flow),
        marks_(std::move(marks)),
        bundles_(bundles_of(marks_, patch)),
        firsts_(bundles_.size()),
        bundle_of_(marks_.size()),
        scoreboard_(quietest()) {}

  void write() {
    for (std::uint32_t i = 0; i < bundles_.size(); ++i) {
      for (const Bundle::Member& member : bundles_[i].members) {
        by_place_[marks_[member.mark].place()].push_back(member.mark);
        bundle_of_[member.mark] = i;
      }
      choose_registers(i);
    }
    for (std::uint32_t i = 0; i < bundles_.size(); ++i) {
      if (firsts_[i]) protect_registers(i);
    }
    for (std::uint32_t i = 0; i < bundles_.size(); ++i) write(i);
  }

 private:
  Mark& first_mark(std::uint32_t bundle) { return marks_[bundles_[bundle].members.front().mark]; }

  RegisterSet registers_of(std::uint32_t bundle) const {
    RegisterSet set;
    add_registers(set, firsts_[bundle].value_or(rz),
                  static_cast<int>(bundles_[bundle].registers()));
    return set;
  }

  /// Waiting for a mark's store is waiting for all else on its scoreboard too.
  std::uint32_t quietest() const {
    std::array<std::uint64_t, no_scoreboard + 1> uses{};
    for (std::size_t at = 0; at < flow_.size(); ++at) {
      const Word& word = kernel_.function.words[at];
      const bool in_main_loop = at >= kernel_.places.front() && at <= kernel_.places.back();
      const std::uint32_t code = word[field::operation];
      const bool is_slow = code == op::ldg || code == op::ld || code == op::syncs ||
                           operation_of(word)->name == "LDGDEPBAR";
      const std::uint64_t weight = in_main_loop ? 16 : 1;
      uses[word[field::write_scoreboard]] += weight * (is_slow ? 256 : 1);
      uses[word[field::read_scoreboard]] += weight;
    }
    return static_cast<std::uint32_t>(std::min_element(uses.begin(), uses.begin() + scoreboards) -
                                      uses.begin());
  }

  /// Those that the kernel will want last.
  std::optional<Register> free_registers(const Bundle& bundle, RegisterSet taken) const {
    const Register limit = patch_.register_limit(marks_[bundle.members.front().mark].place());
    const std::size_t place = marks_[bundle.members.back().mark].place();
    std::optional<Register> best;
    for (std::size_t at = place; at <= std::min(place + look_ahead, flow_.size()); ++at) {
      const std::optional<Register> first = highest_free(taken, bundle.registers(), limit);
      if (!first) break;
      best = first;
      if (at < flow_.size()) taken |= flow_[at].use.all();
    }
    return best;
  }

  /// Best are those that none of the last bundles has. Worst are those that must be waited for.
  void choose_registers(std::uint32_t index) {
    const Bundle& bundle = bundles_[index];
    Mark& mark = first_mark(index);
    RegisterSet awaited;
    for (std::uint32_t i = 0; i < scoreboards; ++i) awaited |= flow_.awaited(mark.place(), i);
    std::optional<Register>& first = firsts_[index];
    for (std::size_t avoided = std::min<std::size_t>(index, most_turns) + 1;
         !first && avoided-- > 0;) {
      RegisterSet recent;
      for (std::uint32_t each = index - avoided; each < index; ++each) recent |= registers_of(each);
      first = free_registers(bundle, bundle.taken | awaited | recent);
    }
    if (!first) first = free_registers(bundle, bundle.taken);
    for (std::uint32_t i = 0; i < scoreboards; ++i) {
      if ((flow_.awaited(mark.place(), i) & registers_of(index)).any()) mark.waits |= 1U << i;
    }
  }

  /// A store reads its registers some sixty cycles late while an HGMMA is reading shared memory.
  /// Something must wait for it before they are written again: the instruction that writes them,
  /// or a mark on the way. One that comes after a wait of the kernel's own loses least by that.
  void protect_registers(std::uint32_t index) {
    while (const std::optional<std::uint32_t> waiter = next_waiter(index)) {
      marks_[*waiter].waits |= 1U << scoreboard_;
    }
  }

  /// A mark that shares an earlier one's clock has no code.
  bool reads_clock(std::uint32_t mark) const {
    const std::vector<Bundle::Member>& members = bundles_[bundle_of_[mark]].members;
    const auto member = std::ranges::find(members, mark, &Bundle::Member::mark);
    return member == members.begin() || member[-1].clock != member->clock;
  }

  std::optional<std::uint32_t> next_waiter(std::uint32_t bundle) {
    struct Path {
      std::size_t at = 0;
      std::optional<std::uint32_t> cheap;  ///< Its latest mark that can best afford to wait.
    };
    const RegisterSet own = registers_of(bundle);
    const std::uint32_t index = bundles_[bundle].members.back().mark;
    std::vector<bool> seen(flow_.size());
    std::vector<Path> pending{{marks_[index].place()}};
    for (bool is_first = true; !pending.empty(); is_first = false) {
      auto [at, cheap] = pending.back();
      pending.pop_back();
      if (seen[at]) continue;
      seen[at] = !is_first;
      std::span<const std::uint32_t> here;
      if (const auto found = by_place_.find(at); found != by_place_.end()) here = found->second;
      if (is_first) here = {std::ranges::find(here, index) + 1, here.end()};
      bool has_waited = false;
      for (const std::uint32_t each : here) {
        if (!reads_clock(each)) continue;
        const Mark& mark = marks_[each];
        // Other paths to this place pass by a mark that follows the instruction before it.
        const bool is_sure = !mark.is_after || !flow_[at].is_target;
        const bool waits = (mark.waits >> scoreboard_ & 1) != 0;
        has_waited = has_waited || (waits && is_sure);
        if (has_waited || waits) continue;
        if (mark.kind == Mark::Kind::end && is_sure) cheap = each;
        if ((registers_of(bundle_of_[each]) & own).any()) return cheap.value_or(each);
      }
      if (has_waited) continue;
      if ((flow_[at].use.all() & own).any() ||
          kernel_.function.words[at][field::operation] == op::usetmaxreg) {
        patch_.add_wait(at, scoreboard_);
        continue;
      }
      for (const std::size_t next : flow_[at].next) pending.push_back({next, cheap});
    }
    return std::nullopt;
  }

  void write(std::uint32_t index) {
    const Bundle& bundle = bundles_[index];
    for (const Bundle::Member& member : bundle.members) {
      if (!reads_clock(member.mark)) continue;
      const Mark& mark = marks_[member.mark];
      Assembler code;
      if (firsts_[index]) {
        note(code, bundle, member, *firsts_[index]);
      } else if (kernel_.function.words[mark.at][field::operation] == op::exit) {
        return;
      } else {
        RegisterSet keep = flow_.multiplying(mark.place());
        add_registers(keep, mark.datum.vector, 1);
        BorrowedRegisters borrowed(patch_, code, mark.place(), {1, 2}, keep);
        code.nop();
        note(code, bundle, member, borrowed[0]);
        borrowed.give_back();
      }
      mark.is_after ? patch_.after(mark.at, code.finish()) : patch_.before(mark.at, code.finish());
    }
  }

  /// The fewest cycles from an instruction to a mark, or `enough`.
  std::uint32_t cycles_to_mark(std::size_t at, std::uint32_t enough) const {
    const std::uint32_t own = std::max(kernel_.function.words[at][field::stall], 1U);
    if (own >= enough) return enough;
    std::uint32_t rest = enough - own;
    for (const std::size_t next : flow_[at].next) {
      rest = by_place_.contains(next) ? 0 : std::min(rest, cycles_to_mark(next, rest));
    }
    return own + rest;
  }

  /// Each stall is the least that ptxas gives.
  static Word& quick(Word& word, std::uint32_t stall) {
    return word.stall(stall).set(field::waits, 0);
  }

  void note(Assembler& code, const Bundle& bundle, Bundle::Member member, Register first) const {
    const Mark& mark = marks_[member.mark];
    // A scoreboard shows only two cycles after it was raised.
    if (mark.waits != 0) quick(code.nop(), 1);
    const bool is_first = member.clock == 0;
    quick(code.read_clock(is_first ? first : first + 1 + member.clock, 1), is_first ? 1 : 2)
        .set(field::waits, mark.waits);
    if (is_first) write_tag(code, member.mark, first + 1);
    if (member.clock == bundle.members.back().clock) store(code, bundle, first);
  }

  void write_tag(Assembler& code, std::uint32_t index, Register tag) const {
    const Mark::Datum& datum = marks_[index].datum;
    Register value = datum.vector;
    if (datum.is_packed) {
      quick(code.shift_right(tag, value, constant(16 - MarkEntry::threads_shift)), 5);
      quick(code.add(tag, tag, reg(value)), 5);
      value = tag;
    } else if (datum.uniform != urz) {
      quick(code.add(tag, value, ur(datum.uniform)), 5);
      value = tag;
    }
    const std::uint32_t rest = (datum.constant << MarkEntry::datum_shift) + index + 1;
    quick(code.shift_add(tag, value, MarkEntry::datum_shift + datum.shift, constant(rest)), 1);
  }

  /// The address moves on after the store, so that its latency passes in the kernel's own
  /// instructions.
  void store(Assembler& code, const Bundle& bundle, Register first) const {
    constexpr std::uint32_t address_latency = 13, cycles_before_store = 7;
    const std::uint32_t index = bundle.members.back().mark;
    const auto registers = static_cast<int>(bundle.registers());
    quick(code.uniform_shift_right(has_room, entries_owed, 31), 4);
    quick(code.uniform_add(entries_owed, entries_owed, 0, has_room), 1);
    only_if(marks_[index].guard,
            quick(code.store_global_by_uniform(next_entry, first, registers), 1))
        .set(field::read_scoreboard, scoreboard_);

    const std::size_t place = marks_[index].place();
    const std::uint32_t needed = address_latency - cycles_before_store;
    const std::uint32_t covered =
        by_place_.at(place).back() == index ? cycles_to_mark(place, needed - 1) : 0;
    quick(code.uniform_multiply_add_wide(next_entry, has_room, sizeof(MarkEntry), next_entry),
          needed - covered);
  }

  Patch& patch_;
  const Kernel& kernel_;
  const ControlFlow& flow_;
  std::vector<Mark> marks_;
  std::vector<Bundle> bundles_;
  /// Each bundle's first register, unless it must borrow a pair.
  std::vector<std::optional<Register>> firsts_;
  std::vector<std::uint32_t> bundle_of_;                        ///< By mark.
  std::map<std::size_t, std::vector<std::uint32_t>> by_place_;  ///< In the order in which they run.
  std::uint32_t scoreboard_;
};

}  // namespace

PatchedCubin patch_for_clocks(const Kernel& kernel, const LaunchShape& shape,
                              const BlockChoice& blocks) {
  Patch patch = patch_for(kernel, shape);
  MarkWriter(patch, MarkPlan(kernel).marks).write();
  const bool in_line = patch.fits_in_line();
  const std::size_t own = kernel.function.words.size();
  patch.at_entry(clock_entry_code(shape, blocks, {in_line ? 0 : own, own + patch.added_words()}));
  return in_line ? patch.finish_in_line() : patch.finish();
}

}  // namespace guardbit::capture::sass
