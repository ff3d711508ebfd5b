#include "traces/capture/machine_code/kernel.hpp"

#include <algorithm>

#include "isa/support/error.hpp"

namespace guardbit::capture::sass {
namespace {

constexpr std::uint32_t variables_bank = 3;
constexpr std::uint32_t addresses_bank = 4;
constexpr Register first_kernel_uniform = 4;

bool calls_out(const std::vector<Word>& words) {
  return std::ranges::any_of(words,
                             [](const Word& it) { return it[field::operation] == op::call_abs; });
}

/// Added code needs a stack, and four uniform registers.
void check_conventions(const Kernel& kernel) {
  const std::vector<Word>& words = kernel.function.words;
  if (words[0].low != 0x00000a00ff017b82 || kernel.flow[0].is_target) {  // LDC R1, c[0x0][0x28]
    reject("it does not begin by setting up a stack");
  }
  for (std::size_t at = 1; at < words.size(); ++at) {
    const RegisterUse& use = kernel.flow[at].use;
    if (use.overwrites[stack_pointer] && !use.reads[stack_pointer] &&
        words[at].low != words[0].low) {
      reject("it sets its stack pointer afresh at {:#x}", at * word_bytes);
    }
    if (operation_of(words[at])->kind == Operation::Kind::uniform &&
        words[at][{16, 6}] < first_kernel_uniform) {
      reject("it uses the uniform registers UR0 to UR3, which capture needs");
    }
  }
  if (calls_out(words) && !kernel.cubin->separate_functions().empty()) {
    reject(
        "it calls functions that were compiled separately, as with -G, -rdc, or the driver's "
        "helpers for PTX; build it for this GPU, without those options");
  }
}

std::vector<Step> read_steps(Kernel& kernel, std::size_t at) {
  const std::vector<Word>& words = kernel.function.words;
  const Word& word = words[at];
  if (word[field::operation] == op::warpgroup) {
    // WARPGROUP.ARRIVE and then WARPGROUP.WAIT is a barrier for four warps, and no fence.
    const auto is_barrier = [&](std::size_t i) {
      return i < words.size() && words[i][field::operation] == op::warpgroup &&
             words[i][{79, 2}] == 1;
    };
    if (is_barrier(at) || is_barrier(at + 1)) return {};
    if (word.guard() != pt) reject("its WARPGROUP at {:#x} has a guard", at * word_bytes);
    if (word[{80, 1}] == 0) return {{trace::EventKind::fence}};
    return {{trace::EventKind::wait, word[{72, 6}]}};
  }
  if (!is_matrix(word)) return {};
  const MatrixWord matrix = decode_matrix(word);
  std::vector<Step> steps;
  if (!matrix.is_empty()) {
    steps.push_back({trace::EventKind::matrix, static_cast<std::uint32_t>(kernel.sites.size())});
    kernel.sites.push_back(matrix.site);
    kernel.operands.push_back(matrix);
    kernel.places.push_back(at);
  }
  if (matrix.commits) steps.push_back({trace::EventKind::commit});
  return steps;
}

/// The patched kernel is a module of its own, so it gets copies of the original's variables.
std::vector<std::string> variables_used(const Function& function) {
  bool reads_constants = false;
  bool reads_any_address = false;
  std::set<std::uint64_t> slots;
  for (const Word& word : function.words) {
    const std::uint32_t code = word[field::operation];
    const bool is_arithmetic = code < 0x118 && (word[field::form] == 3 || word[field::form] == 5);
    if (!is_arithmetic && code != op::ldc) continue;
    reads_constants = reads_constants || word[field::constant_bank] == variables_bank;
    if (word[field::constant_bank] != addresses_bank) continue;
    slots.insert(word[field::constant_offset] / 8 * 8);
    reads_any_address =
        reads_any_address || code == op::uldc_indexed || (code == op::ldc && word[field::a] != rz);
  }
  std::vector<std::string> names;
  for (const Variable& variable : function.variables) {
    const bool is_used = (variable.is_constant && reads_constants) || variable.is_named_in_code ||
                         std::ranges::any_of(variable.address_slots, [&](std::uint64_t slot) {
                           return reads_any_address || slots.contains(slot);
                         });
    // The compiler's own strings and tables never change.
    const std::string& name = variable.name;
    if (!is_used || name.starts_with('$') || name.starts_with("__unnamed_") ||
        name.starts_with("__cudart_")) {
      continue;
    }
    if (variable.is_managed) {
      reject("it uses the __managed__ variable {}, which a rewritten kernel cannot share", name);
    }
    names.push_back(name);
  }
  return names;
}

}  // namespace

bool multiplies(const Cubin& cubin, std::string_view name) {
  const auto has_matrix = [&](std::string_view function) {
    return std::ranges::any_of(cubin.words_of(function), is_matrix);
  };
  return has_matrix(name) || (calls_out(cubin.words_of(name)) &&
                              std::ranges::any_of(cubin.separate_functions(), has_matrix));
}

Kernel::Kernel(std::shared_ptr<const Cubin> module, std::string_view name)
    : cubin(std::move(module)), function(cubin->function(name)), flow(function) {
  check_conventions(*this);
  for (std::size_t at = 0; at < flow.size(); ++at) {
    if (!flow[at].is_reached) continue;
    std::vector<Step> found = read_steps(*this, at);
    if (found.empty()) continue;
    if (!can_move(at)) reject("its matrix instruction at {:#x} cannot be moved", at * word_bytes);
    steps[at] = std::move(found);
  }
  variables = variables_used(function);
  number_register_sets(*this);
}

bool Kernel::can_move(std::size_t at) const {
  return operation_of(function.words[at])->kind != Operation::Kind::pinned &&
         !flow[at].is_collective && !function.relocated.contains(at) && at + 1 < flow.size();
}

}  // namespace guardbit::capture::sass
