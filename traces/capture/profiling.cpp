#include "traces/capture/profiling.hpp"

#include <algorithm>
#include <cmath>

namespace guardbit::capture {
namespace {

/// A launch that was recorded, and may stand for others of its kernel and grid.
struct Candidate {
  std::size_t launch = 0;
  std::uint64_t sizes = 0;
  const TraceReport* report = nullptr;
  std::optional<std::uint32_t> trace;
};

/// The launch itself, or else one with the same sizes, or else one that took about as long.
const Candidate* stand_in_for(std::size_t index, const SeenLaunch& launch,
                              const std::vector<Candidate>& candidates) {
  constexpr double most_ratio = 1.25;
  const Candidate* best = nullptr;
  double best_distance = std::log(most_ratio);
  for (const Candidate& each : candidates) {
    if (each.launch == index) return &each;
    double distance = each.sizes == launch.sizes ? (each.trace ? -2 : -1) : INFINITY;
    if (distance > 0 && each.trace && launch.microseconds && each.report->microseconds) {
      distance = std::abs(std::log(*launch.microseconds / *each.report->microseconds));
    }
    if (distance >= best_distance) continue;
    best = &each;
    best_distance = distance;
  }
  return best;
}

}  // namespace

trace::Profile profile_of(const CapturePass& first, const std::vector<TraceReport>& traces) {
  trace::Profile profile{.gpu = first.gpu(), .is_cut = first.is_cut()};
  for (const KernelReport& kernel : first.kernels()) {
    profile.kernels.push_back(
        {kernel.name, !kernel.is_plain, kernel.is_plain ? "" : kernel.problem});
  }
  std::map<std::pair<std::uint32_t, LaunchShape>, std::vector<Candidate>> candidates;
  for (std::size_t i = 0; i < traces.size(); ++i) {
    const std::size_t index = first.recorded()[i].launch;
    const SeenLaunch& launch = first.launches()[index];
    Candidate candidate{index, launch.sizes, &traces[i]};
    if (traces[i].problem.empty()) {
      candidate.trace = profile.traces.size();
      profile.traces.push_back(traces[i].path.filename());
      if (traces[i].trace.share) profile.shares[profile.traces.back()] = *traces[i].trace.share;
    }
    candidates[{launch.variant, launch.shape}].push_back(candidate);
  }

  for (std::size_t index = 0; index < first.launches().size(); ++index) {
    const SeenLaunch& seen = first.launches()[index];
    trace::Profile::Launch& launch = profile.launches.emplace_back(
        trace::Profile::Launch{seen.number, seen.variant, seen.shape.grid, seen.shape.threads,
                               seen.shape.cluster, seen.in_graph, seen.microseconds});
    trace::Profile::Kernel& kernel = profile.kernels[seen.variant];
    if (!kernel.multiplies) continue;
    const Candidate* stand_in = stand_in_for(index, seen, candidates[{seen.variant, seen.shape}]);
    if (stand_in != nullptr) launch.trace = stand_in->trace;
    if (stand_in != nullptr && stand_in->launch == index && !launch.microseconds) {
      launch.microseconds = stand_in->report->microseconds;
    }
    if (!launch.trace && kernel.reason.empty()) {
      kernel.reason = stand_in != nullptr ? stand_in->report->problem
                                          : "no launch of that shape was chosen; see --launch";
    }
  }
  return profile;
}

}  // namespace guardbit::capture
