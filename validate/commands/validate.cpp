#include <filesystem>

#include "isa/support/atomic_file.hpp"
#include "isa/support/progress.hpp"
#include "isa/support/text.hpp"
#include "sim/cli/options.hpp"
#include "units/design/targets.hpp"
#include "validate/report/report.hpp"

namespace guardbit::validate {
namespace {

constexpr double default_seconds = 60;
constexpr double default_power_seconds = 2;
constexpr std::int64_t default_rows = 100'000;
constexpr std::size_t default_streams = 200;

/// Opened before a measurement, so that a bad path is refused at once. An empty path saves nothing.
class OptionalOutput {
 public:
  explicit OptionalOutput(const std::string& path) {
    if (!path.empty()) file_.emplace(path);
  }

  void save(const std::string& text) {
    if (!file_) return;
    file_->write(text);
    file_->commit();
  }

 private:
  std::optional<AtomicFile> file_;
};

class Validate final : public cli::Command {
 public:
  void declare(cli::Arguments& arguments) override {
    arguments.texts("files", paths_, "Vector files, traces, or folders of them");
    arguments.text("--instr", instruction_,
                   "The instruction, if not the one that each file names; with --gpu, patterns "
                   "such as wgmma.*e4m3");
    unit_.declare(arguments);
    run_.declare(arguments);
    arguments.flag("--gpu", on_gpu_, "Compare with the real instructions of the GPU at hand");
    arguments.integer(
        "--outputs", outputs_, 1, 1'000'000'000'000,
        "The least for each instruction: by default 1000000 with --gpu, 100000 with --exec");
    arguments.integer("--seed", seed_, 0, INT64_MAX,
                      "With --gpu or --exec: of the operands (default 1)");
    arguments.text("-o,--output", output_path_,
                   "With --gpu: the vector file for any disagreements (default disagreements.txt); "
                   "with --timing or --power too, a CSV file of the measurements. With --exec: for "
                   "the shrunk rows");
    arguments.flag("--timing", timing_,
                   "Compare cycles, with CSV files of measured streams or with --gpu");
    arguments.flag("--kernels", kernels_,
                   "With --timing: only whole kernels, which the files hold");
    arguments.integer("--streams", streams_, 1, 10'000,
                      "With --gpu --timing: random streams to measure (default 200)");
    arguments.flag("--power", power_,
                   "Compare the board's power, with CSV files of measurements or with --gpu");
    arguments.real("--seconds", power_seconds_, 0.01, 600,
                   "With --gpu --power: how long each case is measured (default 2)");
    arguments.text("--exec", command_,
                   "Check a shell command that reads vector rows and answers as `dot` does");
    arguments.real("--timeout", seconds_, 0.01, 1e6,
                   "With --exec: seconds allowed for each batch of rows (default 60)");
    arguments.flag("--json", json_, "Print one JSON object");
  }

  cli::Status run() override { return agrees() ? cli::success : cli::failed_check; }

 private:
  bool agrees() const {
    if (command_.empty() && seconds_ != 0) reject("--timeout means nothing without --exec");
    if (!timing_ && streams_ != 0) reject("--streams means nothing without --gpu --timing");
    if (kernels_ && (!timing_ || (!on_gpu_ && paths_.empty())))
      reject("--kernels needs --timing, and CSV files of measured kernels or --gpu");
    if (power_seconds_ != 0 && !(power_ && on_gpu_))
      reject("--seconds means nothing without --gpu --power");
    if (power_) return compare_power();
    if (!command_.empty()) return compare_command();
    if (timing_ && (run_.level != "fast" || run_.engine != "cpu" || !run_.vcd.empty()))
      reject("--timing computes no values, so it takes no --level, --engine or --vcd");
    if (on_gpu_ && !timing_ && !paths_.empty())
      reject("--gpu makes its own operands; check files in a run of their own");
    if (!on_gpu_ && (outputs_ != 0 || seed_ >= 0 || !output_path_.empty())) {
      reject("--outputs, --seed and --output mean nothing without --gpu or --exec");
    }
    if (timing_) return compare_cycles();
    if (on_gpu_) return compare_gpu();
    if (paths_.empty()) reject("validate needs vector files or traces to check, --gpu or --exec");
    return print_checks(check_files(files_in(paths_), choice(), run_.execution()), json_);
  }

  workloads::VectorChoice choice() const { return {unit_.unit, unit_.settings, instruction_}; }
  std::uint64_t seed() const { return seed_ >= 0 ? seed_ : 1; }

  /// --instr as a list with commas.
  std::vector<std::string> patterns() const {
    std::vector<std::string> patterns;
    for (const std::string_view pattern : split(instruction_, ',')) {
      if (!pattern.empty()) patterns.emplace_back(trim(pattern));
    }
    return patterns;
  }

  /// The unit that --unit names, or else the one that models this GPU.
  Unit unit_for(const Gpu& gpu) const {
    if (!unit_.unit.empty()) return unit_.load();
    const auto unit =
        design::unit_for_gpu({gpu.name(), gpu.target(), gpu.sm_count()}, unit_.settings);
    if (!unit)
      reject("no preset models {}; name the unit to compare it with by --unit", gpu.target());
    return *unit;
  }

  bool compare_command() const {
    if (timing_) reject("--exec checks bits; it cannot be used with --timing");
    const std::vector<std::string> files = files_in(paths_);
    const Execution execution = run_.execution();
    if (on_gpu_) reject("--exec and --gpu are two different checks; run one at a time");
    if (!execution.vcd_path.empty())
      reject("--vcd records files; run it on the one that -o writes");
    if (!files.empty() && (outputs_ != 0 || seed_ >= 0)) {
      reject("--outputs and --seed make rows; they mean nothing with files of rows");
    }
    if (files.empty() && patterns().empty()) {
      reject("--exec needs --instr, such as wgmma.m64n8k16.f32.f16.f16, or vector files to send");
    }
    std::optional<AtomicFile> file;
    if (!output_path_.empty()) file.emplace(output_path_);
    const CommandUnderTest command{command_, seconds_ != 0 ? seconds_ : default_seconds, execution};
    const std::vector<BoxCheck> checks =
        files.empty() ? check_command(command, unit_.load(), patterns(),
                                      outputs_ != 0 ? outputs_ : default_rows, seed())
                      : check_command(command, choice(), files);
    if (file && std::ranges::any_of(checks, &BoxCheck::mismatches)) {
      file->write(disagreements_text(checks));
      file->commit();
    }
    return print_checks(checks, json_);
  }

  bool compare_gpu() const {
    const Execution execution = run_.execution();
    const Gpu gpu;
    const Unit unit = unit_for(gpu);
    GpuCheckOptions options{.patterns = patterns(), .seed = seed(), .execution = execution};
    if (outputs_ != 0) options.outputs = outputs_;
    const std::string path = output_path_.empty() ? "disagreements.txt" : output_path_;
    AtomicFile file(path);

    const std::vector<GroupCheck> checks = check_on_device(issue_device(gpu), unit, options);
    const GroupCheck total = total_of(checks);
    if (total.kernels == 0)
      reject("the {} has none of these instructions: {}", gpu.name(), total.refusal);
    if (total.refused != 0) {
      warn(fmt::format("{} kernels were not run. The first: {}", with_commas(total.refused),
                       total.refusal));
    }
    if (total.mismatches != 0) {
      // A unit file is named in full, so that the rows can be checked from any folder.
      file.write(disagreement_file(
          checks, unit.built_in ? unit.name : std::filesystem::absolute(unit_.unit).string(),
          fmt::format("Measured on the {}. These differ from {}.", gpu.name(), unit.title())));
      file.commit();
    }
    return print_checks(checks, gpu, unit, seed(), path, json_);
  }

  bool compare_power() const {
    if (timing_ || !command_.empty())
      reject("--power, --timing and --exec are different checks; run one at a time");
    if (run_.level != "fast" || run_.engine != "cpu" || !run_.vcd.empty() || outputs_ != 0 ||
        seed_ >= 0 || !instruction_.empty()) {
      reject("--power takes no --level, --engine, --vcd, --outputs, --seed or --instr");
    }
    if (!on_gpu_ && paths_.empty()) reject("--power needs CSV files of measurements, or --gpu");
    if (!on_gpu_ && !output_path_.empty()) reject("--output means nothing without --gpu");
    OptionalOutput output(output_path_);
    const auto measure = [&](const Gpu& gpu) {
      return measure_power(gpu, paths_, unit_for(gpu),
                           power_seconds_ != 0 ? power_seconds_ : default_power_seconds);
    };
    const PowerCheck check = on_gpu_ ? measure(Gpu()) : check_power(paths_, unit_.load());
    output.save(check.csv());
    print_power(check, json_);
    return check.passed();
  }

  bool compare_cycles() const {
    if (outputs_ != 0) reject("--outputs means nothing with --timing; use --streams");
    if (paths_.empty() && !on_gpu_)
      reject("--timing needs CSV files of measured streams, or --gpu");
    if (!paths_.empty() && (streams_ != 0 || seed_ >= 0 || !instruction_.empty())) {
      reject("--streams, --seed and --instr choose random streams, but the files name their own");
    }
    if (kernels_) return compare_kernels();
    std::vector<MeasuredStream> streams;
    for (const std::string& path : paths_) {
      std::ranges::move(read_streams(path), std::back_inserter(streams));
    }

    OptionalOutput output(output_path_);
    const auto measure = [&](const Gpu& gpu) {
      Measurements all = measure_streams(gpu, unit_for(gpu), streams, patterns(),
                                         streams_ != 0 ? streams_ : default_streams, seed());
      if (paths_.empty() && streams_ == 0 && instruction_.empty() && gpu.target() == "sm_90a")
        all.kernels = measure_kernels(gpu, {}, all.unit);
      return all;
    };
    const Measurements all = on_gpu_ ? measure(Gpu()) : recorded_streams(unit_.load(), streams);
    output.save(stream_file(all.streams, "Measured on the " + all.gpu));

    const workloads::TimingCheck check = workloads::check_streams(all.streams, all.unit);
    print_timing(all, check, json_);
    if (all.kernels && !all.kernels->passed())
      warn("the whole kernels miss their limits; only --kernels makes that the status");
    return check.passed();
  }

  bool compare_kernels() const {
    if (streams_ != 0 || seed_ >= 0 || !instruction_.empty())
      reject("--streams, --seed and --instr choose streams, and mean nothing with --kernels");
    OptionalOutput output(output_path_);
    const auto measure = [&](const Gpu& gpu) {
      return measure_kernels(gpu, paths_, unit_for(gpu));
    };
    const KernelCheck check = on_gpu_ ? measure(Gpu()) : check_kernels(paths_, unit_.load());
    output.save(check.csv);
    print_kernels(check, json_);
    return check.passed();
  }

  std::vector<std::string> paths_;
  std::string instruction_;
  cli::UnitOptions unit_;
  cli::RunOptions run_;
  bool on_gpu_ = false;
  std::int64_t outputs_ = 0;
  std::int64_t seed_ = -1;
  std::string output_path_;
  bool timing_ = false;
  bool kernels_ = false;
  bool power_ = false;
  double power_seconds_ = 0;
  std::int64_t streams_ = 0;
  std::string command_;
  double seconds_ = 0;
  bool json_ = false;
};

const cli::Register<Validate> validate_command("validate",
                                               "Checks a unit against what a GPU computed");

}  // namespace
}  // namespace guardbit::validate
