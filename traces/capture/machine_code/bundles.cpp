#include "traces/capture/machine_code/bundles.hpp"

#include <algorithm>
#include <numeric>

namespace guardbit::capture::sass {
namespace {

/// An HMMA may still be busy with its registers for so many instructions.
constexpr std::size_t recent_instructions = 16;
constexpr int clocks_in_entry = 3;

RegisterSet taken_at(const Kernel& kernel, std::size_t place) {
  const ControlFlow& flow = kernel.flow;
  RegisterSet taken = flow.live(place) | flow.unawaited(place) | flow.multiplying(place);
  for (std::size_t at = place - std::min(place, recent_instructions); at < place; ++at) {
    if (is_matrix(kernel.function.words[at])) taken |= flow[at].use.all();
  }
  return taken.set(stack_pointer);
}

/// Adds the mark to the bundle, unless that cannot be done or would not pay.
bool join(Bundle& bundle, const std::vector<Mark>& marks, std::uint32_t index, const Patch& patch) {
  const Kernel& kernel = patch.kernel();
  const Mark& mark = marks[index];
  const Mark& last = marks[bundle.members.back().mark];
  const bool is_known = mark.datum.vector == rz && mark.datum.uniform == urz;
  if (mark.guard != pt || last.guard != pt || !is_known) return false;
  RegisterSet taken = bundle.taken;
  // Other paths to a place pass by a mark that follows the instruction before it.
  if (last.is_after && !kernel.flow.follows_on(last.place())) return false;
  for (std::size_t at = last.place(); at < mark.place(); ++at) {
    const std::uint32_t code = kernel.function.words[at][field::operation];
    const bool may_be_joined = mark.is_after && at == mark.at;
    if (kernel.flow[at].next.size() != 1 || kernel.flow[at].next[0] != at + 1 ||
        !(may_be_joined || kernel.flow.follows_on(at + 1)) || !kernel.can_move(at) ||
        code == op::usetmaxreg || code == op::exit) {
      return false;
    }
    taken |= kernel.flow[at].use.all() | taken_at(kernel, at + 1);
  }
  const bool shares_clock = mark.place() == last.place() && mark.waits == 0;
  const int clock = bundle.members.back().clock + (shares_clock ? 0 : 1);
  // A run's end must find room too, so that no store stands just before its instructions.
  if (clock + (mark.kind == Mark::Kind::begin ? 1 : 0) >= clocks_in_entry) return false;
  if (!highest_free(taken, clock == 0 ? 2 : 4, patch.register_limit(last.place()))) return false;
  bundle.members.push_back({index, clock});
  bundle.taken = taken;
  return true;
}

}  // namespace

std::optional<Register> highest_free(const RegisterSet& taken, Register count, Register limit) {
  for (Register end = limit / count * count; end != 0; end -= count) {
    RegisterSet wanted;
    add_registers(wanted, end - count, static_cast<int>(count));
    if ((wanted & taken).none()) return end - count;
  }
  return std::nullopt;
}

std::vector<Bundle> bundles_of(const std::vector<Mark>& marks, const Patch& patch) {
  std::vector<std::uint32_t> order(marks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(
      order, {}, [&](std::uint32_t i) { return std::pair(marks[i].place(), !marks[i].is_after); });
  std::vector<Bundle> bundles;
  for (const std::uint32_t index : order) {
    if (bundles.empty() || !join(bundles.back(), marks, index, patch))
      bundles.push_back({{{index, 0}}, taken_at(patch.kernel(), marks[index].place())});
  }
  return bundles;
}

}  // namespace guardbit::capture::sass
