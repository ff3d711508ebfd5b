#pragma once

#include <vector>

#include "traces/capture/machine_code/marks.hpp"
#include "traces/capture/machine_code/patch.hpp"

namespace guardbit::capture::sass {

/// Marks that always run one after another, and share one store. A store holds up the warp's next
/// barrier or matrix instruction by some 25 cycles, and reading the clock by 2.
struct Bundle {
  struct Member {
    std::uint32_t mark = 0;
    int clock = 0;  ///< Which of the entry's three. Marks at one place may share one.
  };

  std::vector<Member> members;
  /// Those that the kernel may need, anywhere from the first member to the last.
  RegisterSet taken;

  Register registers() const { return members.back().clock == 0 ? 2 : 4; }
};

/// Every mark is in one. They are in the order of their places, and at one place in that in which
/// they run.
std::vector<Bundle> bundles_of(const std::vector<Mark>& marks, const Patch& patch);

/// The first of the highest `count` free registers below `limit` that are aligned.
std::optional<Register> highest_free(const RegisterSet& taken, Register count, Register limit);

}  // namespace guardbit::capture::sass
