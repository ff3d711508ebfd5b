#include "sim/report/capture.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "isa/support/error.hpp"
#include "isa/support/text.hpp"
#include "sim/report/json.hpp"
#include "sim/report/table.hpp"

namespace guardbit::report {
namespace {

constexpr std::size_t longest_name = 100;
/// Kernels that the summary names, of those that it wrote and of those that it missed.
constexpr std::size_t most_named = 12;
constexpr char fixed_graph_reason[] =
    "it is in a CUDA graph that allocates memory, has conditional nodes, spans GPUs or had a node "
    "changed after instantiation";

/// A C++ kernel's name can fill a page.
std::string brief(const std::string& name) {
  return name.size() <= longest_name ? name : name.substr(0, longest_name - 3) + "...";
}

std::string obstacle(const capture::KernelReport& kernel) {
  if (!kernel.problem.empty() || kernel.launches != 0) return kernel.problem;
  if (kernel.in_fixed_graph) return fixed_graph_reason;
  return kernel.in_graph ? "it is only inside a CUDA graph that was not launched"
                         : "it is only an autotuner's trial";
}

/// The launches of kernels that have matrix instructions, or may have.
struct MatrixWork {
  struct Part {
    std::uint64_t launches = 0;
    double microseconds = 0;
  };

  explicit MatrixWork(const trace::Profile& profile) : missed(profile.kernels.size()) {
    const std::vector<std::optional<double>> durations = profile.durations();
    for (std::size_t i = 0; i < durations.size(); ++i) {
      const trace::Profile::Launch& launch = profile.launches[i];
      if (!profile.kernels[launch.kernel].multiplies) continue;
      is_timed = is_timed && durations[i];
      for (Part* part : {&all, launch.trace ? &captured : &missed[launch.kernel]}) {
        ++part->launches;
        part->microseconds += durations[i].value_or(0);
      }
    }
    is_timed = is_timed && all.microseconds > 0;
  }

  double share(const Part& part) const { return part.microseconds / all.microseconds; }

  Part all;
  Part captured;
  std::vector<Part> missed;  ///< By kernel.
  bool is_timed = true;      ///< Every launch, or another like it, was.
};

Json json_of(const capture::KernelReport& kernel) {
  const std::string why = obstacle(kernel);
  return {{"name", kernel.name},
          {"can_capture", why.empty()},
          {"reason", text_or_null(why)},
          {"instruction_names", kernel.instructions},
          {"launches", kernel.launches},
          {"first_launch", why.empty() ? Json(kernel.first_launch) : Json()},
          {"in_graph", kernel.in_graph},
          {"grid", kernel.shape.grid},
          {"threads", kernel.shape.threads}};
}

Json json_of(const capture::TraceReport& report) {
  Json json{{"kernel", report.kernel},
            {"launch", report.launch},
            {"reason", text_or_null(report.problem)}};
  const auto& [summary, note, block_cycles, share] = report.trace;
  add_keys(json,
           {{"path", report.path.string()},
            {"instructions", summary.instructions},
            {"capped", summary.capped},
            {"captured_cycles", summary.captured_cycles ? Json(*summary.captured_cycles) : Json()},
            {"block_cycles", block_cycles != 0 ? Json(block_cycles) : Json()},
            {"timing_note", text_or_null(note)}},
           report.problem.empty());
  return json;
}

void print_json_of(const capture::CaptureReport& report) {
  const auto each = [](const auto& it) { return json_of(it); };
  const MatrixWork work(report.profile);
  print_json({{"kernels", transformed(report.kernels, each)},
              {"traces", transformed(report.traces, each)},
              {"captured_share", work.is_timed ? Json(work.share(work.captured)) : Json()},
              {"program_failure", text_or_null(report.program_failure)}});
}

void print_kernels(const capture::CaptureReport& report) {
  Table table(5);
  table.add({"kernel", "launches", "first", "blocks", "capture"});
  for (const capture::KernelReport& kernel : report.kernels) {
    const std::string why = obstacle(kernel);
    table.add({brief(kernel.name), with_commas(kernel.launches),
               why.empty() ? std::to_string(kernel.first_launch) : "",
               with_commas(kernel.shape.blocks()),
               why.empty() ? "yes: " + join(kernel.instructions) : "no: " + why});
  }
  if (!report.kernels.empty()) fmt::print("{}", table.text());
}

void say_what_was_written(const capture::TraceReport& report) {
  if (!report.problem.empty()) {
    return say(fmt::format("not captured: {}, launch {}: {}", brief(report.kernel), report.launch,
                           report.problem));
  }
  const auto& [summary, note, block_cycles, share] = report.trace;
  const std::string reach =
      share ? fmt::format(", with {:.0f}% of its blocks' instructions", 100 * *share) : "";
  say(fmt::format(
      "wrote {}: {} matrix instructions{}, {}", report.path.string(),
      with_commas(summary.instructions),
      summary.capped ? " (stopped by the cap on size" + reach + "; the kernel went on)" : "",
      summary.captured_cycles ? with_commas(*summary.captured_cycles) + " cycles"
      : note.empty()          ? "no captured cycles"
                              : "no captured cycles: " + note));
}

/// A whole program's traces are summed up, and its failures are named with what was missed.
void say_what_was_written(const capture::CaptureReport& report, const std::string& folder) {
  if (report.traces.size() <= most_named) {
    for (const capture::TraceReport& trace : report.traces) say_what_was_written(trace);
    return;
  }
  std::uint64_t written = 0;
  std::uint64_t capped = 0;
  std::uint64_t untimed = 0;
  for (const capture::TraceReport& trace : report.traces) {
    if (!trace.problem.empty()) continue;
    ++written;
    capped += trace.trace.summary.capped ? 1 : 0;
    untimed += trace.trace.summary.captured_cycles ? 0 : 1;
  }
  say(fmt::format(
      "wrote {} traces in {}: {} stopped by the cap on size, {} with no captured cycles", written,
      folder, capped, untimed));
}

void say_share(const trace::Profile& profile) {
  const MatrixWork work(profile);
  if (work.captured.launches == 0) return;
  // Rounding down never shows 100% for less.
  const std::string share =
      work.is_timed ? fmt::format(", and for {:.1f}% of their {:.3g} ms on the GPU",
                                  std::floor(1000 * work.share(work.captured) + 1e-6) / 10,
                                  work.all.microseconds / 1000)
                    : "";
  say(fmt::format("the traces stand for {} of {} launches of matrix kernels{}",
                  with_commas(work.captured.launches), with_commas(work.all.launches), share));
  if (!profile.is_cut) return;
  say(
      fmt::format("the program went on after the {} launches that a profile holds; choose a part "
                  "of it with --range or --nvtx",
                  with_commas(trace::Profile::most_launches)));
}

void say_what_was_missed(const capture::CaptureReport& report,
                         const capture::CaptureOptions& options, bool has_range) {
  std::map<std::string, std::uint64_t> launches;
  std::map<std::string, std::map<std::string, double>> names_by_reason;
  const auto miss = [&](const std::string& name, const std::string& why, double share = 0) {
    names_by_reason[why][brief(name)] += share;
  };
  const MatrixWork work(report.profile);
  std::uint64_t plain_kernels = 0;
  for (std::size_t i = 0; i < report.kernels.size(); ++i) {
    const capture::KernelReport& kernel = report.kernels[i];
    plain_kernels += kernel.is_plain ? 1 : 0;
    if (kernel.is_plain) continue;
    if (kernel.problem.empty() && kernel.launches != 0) launches[kernel.name] += kernel.launches;
    if (kernel.in_fixed_graph) {
      miss(kernel.name, fixed_graph_reason);
    } else if (kernel.in_graph && kernel.launches == 0 && options.nvtx_range.empty()) {
      miss(kernel.name, obstacle(kernel));
    }
    // A few traces have had a line each, and launches that --launch left out need none.
    const bool was_said =
        kernel.problem.empty() && (!options.launches.empty() || report.traces.size() <= most_named);
    if (work.missed[i].launches != 0 && !was_said) {
      miss(kernel.name, report.profile.kernels[i].reason,
           work.is_timed ? work.share(work.missed[i]) : 0);
    }
  }
  if (plain_kernels != 0 && plain_kernels == report.kernels.size()) {
    say(plain_kernels == 1
            ? brief(report.kernels[0].name) + " has no matrix instruction"
            : fmt::format("none of the {} kernels has a matrix instruction", plain_kernels));
  }
  for (const capture::TraceReport& trace : report.traces) {
    if (!trace.problem.empty() && report.traces.size() > most_named)
      miss(trace.kernel, trace.problem);
  }
  if (has_range && !report.kernels.empty() && report.profile.launches.empty()) {
    say("the program ended before --range began");
  }
  for (const auto& [name, count] : launches) {
    if (options.launches.empty() || count > *options.launches.rbegin()) continue;
    miss(name, fmt::format("there is no launch {} (the last is {})",
                           *options.launches.lower_bound(count), count - 1));
  }
  for (const auto& [why, names] : names_by_reason) {
    std::vector<std::pair<std::string, double>> largest(names.begin(), names.end());
    std::ranges::stable_sort(largest, std::greater(), &decltype(largest)::value_type::second);
    std::vector<std::string> lines;
    for (const auto& [name, share] : largest) {
      if (lines.size() == most_named) {
        lines.push_back(fmt::format("and {} more", largest.size() - most_named));
        break;
      }
      lines.push_back(share > 0 ? fmt::format("{} ({:.1f}% of the time)", name, 100 * share)
                                : name);
    }
    say(fmt::format("not captured, since {}:\n  {}", why, join(lines, "\n  ")));
  }
}

void say_why_none(const capture::CaptureReport& report, const capture::CaptureOptions& options) {
  if (report.other_kernels.empty() && !options.nvtx_range.empty()) {
    return say(fmt::format("no CUDA kernel was launched inside an NVTX range named '{}'",
                           options.nvtx_range));
  }
  if (report.other_kernels.empty()) {
    return say(
        "no CUDA kernel was launched; capture needs an NVIDIA GPU, and a program that "
        "keeps LD_PRELOAD for the process that uses it");
  }
  say(fmt::format("no kernel's name holds '{}'; the nearest is '{}', and --list names them all",
                  join(options.kernels, "' or '"),
                  brief(nearest(options.kernels.front(), report.other_kernels))));
}

}  // namespace

void say(std::string_view message) { fmt::print(stderr, "guardbit: {}\n", message); }

bool print_capture(const capture::CaptureReport& report, const capture::CaptureOptions& options,
                   bool has_range, bool json) {
  if (json) print_json_of(report);
  if (options.folder) {
    say_what_was_written(report, options.folder->string());
    say_what_was_missed(report, options, has_range);
    say_share(report.profile);
  } else if (!json) {
    print_kernels(report);
  }
  if (report.kernels.empty()) say_why_none(report, options);
  if (!report.program_failure.empty()) {
    say(fmt::format("{} {}", options.command.front(), report.program_failure));
  }
  const auto written = [](const capture::TraceReport& trace) { return trace.problem.empty(); };
  const bool found =
      options.folder ? std::ranges::any_of(report.traces, written) : !report.kernels.empty();
  if (!found && options.folder) say("nothing was captured");
  return found && report.program_failure.empty();
}

}  // namespace guardbit::report
