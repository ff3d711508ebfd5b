// Runs a program on a Hopper GPU with every wgmma issued twice, which is what a unit with half the
// multipliers would take: guardbit_twice COMMAND... Its sums come out about twice too large.

#include <elf.h>
#include <fmt/core.h>

#include <map>

#include "isa/support/atomic_file.hpp"
#include "traces/capture/fatbin.hpp"
#include "traces/capture/hook/emulation.hpp"
#include "traces/capture/hooked_program.hpp"
#include "traces/capture/machine_code/instrumenter.hpp"
#include "traces/capture/machine_code/patch.hpp"

namespace guardbit::capture {
namespace {

/// Nothing for a kernel that has no wgmma.
std::optional<std::string> doubled(const std::shared_ptr<const sass::Cubin>& cubin,
                                   const std::string& name, const LaunchShape& shape) {
  if (!cubin || !sass::multiplies(*cubin, name)) return std::nullopt;
  const sass::Kernel kernel(cubin, name);
  sass::Patch patch(kernel, shape.block_warps(), std::max(shape.blocks_per_sm, 1U));
  for (std::size_t site = 0; site < kernel.sites.size(); ++site) {
    const std::size_t at = kernel.places[site];
    if (kernel.operands[site].is_asynchronous())
      patch.before(at, {.words = {sass::leaving_open(kernel.function.words[at])}});
  }
  if (patch.added_words() == 0) return std::nullopt;
  return (patch.fits_in_line() ? patch.finish_in_line() : patch.finish()).bytes;
}

class Doubler {
 public:
  hook::Message answer(const hook::Message& request) {
    if (request[0] == hook::image) {
      std::optional<std::string> code = request[2];
      if (!code->starts_with(ELFMAG))
        code = code->starts_with(hook::pack(hook::FatbinHeader::fatbin))
                   ? cubin_for(*code, sass::hopper)
                   : std::nullopt;
      cubins_[request[1]] = code ? std::make_shared<const sass::Cubin>(*code) : nullptr;
    }
    if (request[0] == hook::send_module) {
      return {hook::module, patched_.at(hook::unpack<std::size_t>(request[1])), "",
              hook::pack(std::size_t{0})};
    }
    if (request[0] != hook::launching) return {hook::run};
    if (!cubins_.contains(request[2])) return {hook::send_image};
    const auto [found, is_new] =
        answers_.try_emplace({request[2], request[1]}, hook::Message{hook::run_always});
    if (!is_new) return found->second;
    if (auto bytes =
            doubled(cubins_[request[2]], request[1], hook::unpack<LaunchShape>(request[4]))) {
      found->second = {hook::emulate, hook::pack(patched_.size())};
      patched_.push_back(*std::move(bytes));
    }
    return found->second;
  }

 private:
  std::map<std::string, std::shared_ptr<const sass::Cubin>> cubins_;      ///< By the hook's key.
  std::map<std::pair<std::string, std::string>, hook::Message> answers_;  ///< By key and kernel.
  std::vector<std::string> patched_;
};

}  // namespace
}  // namespace guardbit::capture

// SystemC's library refers to this.
extern "C" [[gnu::visibility("default")]] int sc_main(int, char**) { return 1; }

int main(int argc, char** argv) try {
  using namespace guardbit::capture;
  const guardbit::TemporaryFolder folder;
  const HookedProgram program({argv + 1, argv + argc}, folder.path(),
                              {.needs_ptx = false, .is_emulated = true});
  Doubler doubler;
  const auto answer = [&](const hook::Message& request) -> hook::Message {
    try {
      return doubler.answer(request);
    } catch (const std::exception& error) {
      fmt::print(stderr, "{}: {}\n", request.at(1), error.what());
      return {hook::stop};
    }
  };
  return program.run(HookedProgram::Output::unchanged, answer).status != 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 2;
}
