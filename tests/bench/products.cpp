#include <cstdlib>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

#include "isa/support/parallel.hpp"
#include "isa/support/subprocess.hpp"
#include "isa/support/text.hpp"
#include "sim/report/json.hpp"
#include "sim/workloads/gemm/inputs.hpp"
#include "tests/bench/measure.hpp"
#include "tests/bench/sections.hpp"
#include "tests/support/engines.hpp"
#include "tests/support/sample_data.hpp"
#include "traces/matrices/matrix_writer.hpp"
#include "units/datapath/bit_engine.hpp"
#include "units/design/unit.hpp"
#include "units/engine/cpu/cpu_engine.hpp"
#include "units/exact/exact_sums.hpp"

namespace guardbit::bench {
namespace {

std::string source(std::string_view path) { return fmt::format("{}/{}", GUARDBIT_SOURCES, path); }

/// A and B as float32 files, and a place for D.
class Files {
 public:
  Files(std::size_t size, Data data) {
    arithmetic::Random random(1);
    for (const char* name : {"a.npy", "b.npy"}) {
      AtomicFile file(path(name));
      matrices::write_npy(file, sample_matrix(formats::f32, size, size, random, data));
      file.commit();
    }
  }

  Usage gemm(const std::string& options, const std::string& program = {}) const {
    std::vector<std::string> arguments{"gemm", path("a.npy"), path("b.npy"), "-o", path("d.npy")};
    for (const std::string_view word : split(options, ' '))
      arguments.emplace_back(word.starts_with("docs/") ? source(word) : word);
    std::filesystem::remove(path("d.npy"));  // Freeing the last run's file is not this run's work.
    return run_guardbit(arguments, program);
  }

  /// Keeps the command's own least time in `seconds`, which leaves out what measuring it costs.
  Body timed(const std::string& options, double& seconds, const std::string& program = {}) const {
    seconds = INFINITY;
    return [this, options, program, &seconds] {
      seconds = std::min(seconds, gemm(options, program).seconds);
    };
  }

  std::string path(const char* name) const { return folder_.path() / name; }

 private:
  TemporaryFolder folder_;
};

const Files& files(Data data = Data::normal) {
  static std::map<Data, Files> made;
  return made.try_emplace(data, side, data).first->second;
}

void sgemm_row(const std::string& work, double rate, double sgemm_seconds, Target target = {}) {
  const double baseline = cube / sgemm_seconds;
  if (engine::widest_instruction_set() != engine::InstructionSet::avx512) target.floor *= 0.75;
  row(work, fmt::format("{:.3g}; sgemm {:.3g}", rate, baseline), rate / baseline, "x sgemm",
      target);
}

void gemm_row(const std::string& work, const std::string& options, const Target& target = {},
              Data data = Data::normal) {
  double seconds = 0;
  const double baseline =
      fastest({sgemm(), files(data).timed("--no-errors --threads 1 " + options, seconds)})[0];
  sgemm_row(work, cube / seconds, baseline, target);
}

/// A product for an engine alone.
struct Work {
  Work(const Format& type, std::size_t m, std::size_t n, std::size_t k,
       const Unit& unit = design::load_unit("hopper"))
      : Work(unit.chain_arithmetic(unit.choose_instruction({type, type})), m, n, k) {}

  Work(Arithmetic design, std::size_t m, std::size_t n, std::size_t k)
      : arithmetic(std::move(design)),
        operands(sample_operands(arithmetic.instruction, m, n, k, random)),
        d(arithmetic.accumulator, m, n),
        size(1.0 * m * n * k) {}

  Body on(Engine& engine, int repeats = 1) {
    return [this, &engine, repeats] {
      for (int i = 0; i < repeats; ++i) engine.accumulate(arithmetic, operands, d);
    };
  }

  Body exactly(const exact::ExactOptions& options) const {
    return [this, options] {
      exact::ExactSums sums(d.rows(), d.columns(), options);
      sums.add_products(operands);
      sums.values();
    };
  }

  arithmetic::Random random{1};
  Arithmetic arithmetic;
  Operands operands;
  Matrix d;
  double size;
};

std::string both_times(double first, double second) {
  return fmt::format("{:.3g} s against {:.3g} s", first, second);
}

void errors_row(const std::string& work, const Files& inputs, const std::string& options,
                const Target& target) {
  double with = 0;
  double without = 0;
  fastest({inputs.timed(options, with), inputs.timed(options + " --no-errors", without)});
  row(work, both_times(with, without), with / without, "x the time", target);
}

}  // namespace

void hopper_section() {
  gemm_row("hopper f16", "--type f16", {0.18, 0.33});
  gemm_row("hopper bf16", "--type bf16", {0.18, 0.33});
  gemm_row("hopper e4m3", "--type e4m3", {0.25, 0.5});
}

void widths_section() {
  const Target target{0.15, 0.25};
  gemm_row("e4m3, F = R = 22", "--type e4m3 --set fraction_bits=22 --set result_bits=22", target);
  gemm_row("f16, F = 10, R = 7", "--type f16 --set fraction_bits=10 --set result_bits=7", target);
  gemm_row("f16, F = 29", "--type f16 --set fraction_bits=29", target);
  gemm_row("bf16 that spans 2^-20 to 2^20", "--type bf16", target, Data::wide);
  gemm_row("bf16 that is half zeros", "--type bf16", target, Data::half_zeros);
}

void rules_section() {
  const Target target{0.05, 0.15};
  gemm_row("fma: f32", "--type f32", target);
  gemm_row("fma: hopper f64", "--type f64", target);
  gemm_row("ftz-add-mul: cdna2 f16", "--unit cdna2 --type f16", {0.1, 0.2});
  gemm_row("exact: cdna1 f16", "--unit cdna1 --type f16", target);
  gemm_row("exact: cdna1 bf16", "--unit cdna1 --type bf16", target);
  gemm_row("scaled: blackwell mxfp8", "--unit blackwell --type mxfp8", {0.18, 0.33});
  gemm_row("group-scaled: blackwell nvfp4", "--unit blackwell --type nvfp4", {0.18, 0.33});
  gemm_row("truncated-rounded: cdna3 f16", "--unit cdna3 --type f16", {0.1, 0.2});
  gemm_row("truncated-rounded: cdna3 tf32", "--unit cdna3 --type tf32", target);
  gemm_row("grouped-truncated-rounded: cdna3 e4m3", "--unit cdna3 --type e4m3", target);
}

void proposals_section() {
  const Target target{0.08};
  for (const auto& [unit, type] : {std::pair{"fp4-wgmma", "e2m1"},
                                   {"e3m4", "e3m4"},
                                   {"p3109", "binary8p4"},
                                   {"fine-scales", "log4"},
                                   {"int2", "s2"}}) {
    gemm_row(fmt::format("{}: {}", unit, type),
             fmt::format("--unit docs/gallery/{}.yaml --type {}", unit, type), target);
  }
  for (const std::string setting :
       {"result_rounding=sr", "alignment_rounding=sr", "promote_every=128", "accumulator=fixed"})
    gemm_row("f16, " + setting, "--type f16 --set " + setting, target);
  gemm_row("f16, fixed, 32 bits of which 16 are fraction",
           "--type f16 --set accumulator=fixed --set fixed_bits=32 --set fixed_fraction_bits=16",
           target);
  gemm_row("e4m3, converted by sr", "--type e4m3 --convert sr", target);
}

void others_section() {
  const std::string options = "--no-errors --threads 1 --type ";
  double ours = 0;
  if (const char* release = std::getenv("GUARDBIT_RELEASE")) {
    double theirs = 0;
    fastest(
        {files().timed(options + "e4m3", ours), files().timed(options + "e4m3", theirs, release)});
    row("e4m3, against the release", both_times(ours, theirs), theirs / ours, "x as fast", {1.4});
  } else {
    skipped_row("e4m3, against the release", "set GUARDBIT_RELEASE to a build of its guardbit");
  }
  const char* python = std::getenv("GUARDBIT_MMASIM_PYTHON");
  if (python == nullptr || *python == '\0')
    return skipped_row("f16, against MMA-Sim", "it is not installed");
  const ProgramResult result = run_program({python, source("tests/bench/mmasim_rate.py")});
  if (!result.succeeded())
    return skipped_row("f16, against MMA-Sim",
                       "it " + result.failure + "\n" + last_lines(result.errors, 3));
  const double rate = std::stod(result.output);
  fastest({files().timed(options + "f16", ours)});
  row("f16, against MMA-Sim", fmt::format("{:.3g}; MMA-Sim {:.3g}", cube / ours, rate),
      cube / ours / rate, "x as fast");
}

void errors_section() {
  for (const char* options : {"--type f16", "--type bf16", "--type e4m3",
                              "--unit blackwell --type mxfp8", "--unit blackwell --type nvfp4"})
    errors_row(options, files(), fmt::format("--threads 1 {}", options), {2, 1.3, true});
}

void more_rules_section() {
  gemm_row("hopper tf32", "--type tf32");
  gemm_row("hopper f16 into f16", "--type f16 --acc f16");
  gemm_row("hopper e4m3, promoted every 128", "--type e4m3 --promote 128");
  gemm_row("hopper e4m3 by mma", "--instr mma.m16n8k32.f32.e4m3.e4m3.f32");
  gemm_row("hopper s8", "--type s8");
  gemm_row("volta f16", "--unit volta --type f16");
  gemm_row("f16, alignment by rne", "--type f16 --set alignment_rounding=rne");
  gemm_row("f16, F = 40", "--type f16 --set fraction_bits=40");
}

void exact_section() {
  const std::unique_ptr<Engine> engine = engine::make_cpu_engine(1);
  for (const Format& type : {formats::f16, formats::e4m3}) {
    Work work(type, side, side, side);
    const std::vector<double> seconds = fastest({work.exactly({.threads = 1}), work.on(*engine)});
    row(type.name() + ", against hopper's", both_times(seconds[0], seconds[1]),
        seconds[0] / seconds[1], "x the time", {1, 0.5, true});
  }
}

void threads_section() {
  if (thread_count(0) < 2) return skipped_row("two threads", "this machine has one core");
  const auto gain = [](const char* work, double one, double two) {
    row(work, both_times(two, one), one / two, "x as fast", {1.8, 1.9});
  };
  for (const auto& [work, options] : {std::pair{"the whole command", "--type f16"},
                                      {"the same with --no-errors", "--type f16 --no-errors"}}) {
    double one = 0;
    double two = 0;
    fastest({files().timed(fmt::format("{} --threads 1", options), one),
             files().timed(fmt::format("{} --threads 2", options), two)},
            // Both cores are seldom left alone for a whole run.
            10);
    gain(work, one, two);
  }
  Work work(formats::f16, side, side, side);
  const std::unique_ptr<Engine> engines[] = {engine::make_cpu_engine(1),
                                             engine::make_cpu_engine(2)};
  const std::vector<double> seconds = fastest({work.on(*engines[0]), work.on(*engines[1])});
  gain("the engine alone", seconds[0], seconds[1]);
}

void shapes_section() {
  const std::unique_ptr<Engine> engine = engine::make_cpu_engine(1);
  for (const auto& [n, k] : {std::pair{256, 2048}, {128, 2048}, {8, 2048}, {128, 128}, {128, 16}}) {
    Work work(formats::f16, 64, n, k);
    const int repeats = static_cast<int>(2e8 / work.size);
    const std::vector<double> seconds = fastest({sgemm(), work.on(*engine, repeats)});
    const Target target{n >= 128 && k == 2048 ? 0.08 : 0};
    sgemm_row(fmt::format("64 x {} x {}", n, k), repeats * work.size / seconds[1], seconds[0],
              target);
  }
}

void bit_section() {
  const std::unique_ptr<Engine> engine = datapath::make_bit_engine({.processes = 1});
  for (const Format& type : {formats::f16, formats::e4m3}) {
    Work work(type, 64, 64, 1024);
    const double steps = work.size / work.arithmetic.tree.products;
    const double seconds = fastest({work.on(*engine)})[0];
    row("hopper " + type.name(), fmt::format("{:.0f} steps in {:.3g} s", steps, seconds),
        steps / seconds, "steps/s", {3e5, 1e6});
  }
}

void cuda_section() {
  if (const std::string reason = why_missing("cuda"); !reason.empty())
    return skipped_row("cuda", reason);
  struct Design {
    std::string unit;
    std::string type;
    std::string setting;
    Target target{1e12, 2e12};
  };
  const Target truncated{4e12, 6e12};
  const std::vector<Design> designs{{"hopper", "f16", "", truncated},
                                    {"hopper", "bf16", "", truncated},
                                    {"hopper", "e4m3", "", truncated},
                                    {"hopper", "s8"},
                                    {"hopper", "f32"},
                                    {"hopper", "f64"},
                                    {"cdna1", "f16"},
                                    {"cdna2", "f16"},
                                    {"cdna3", "f16"},
                                    {"cdna3", "e4m3"},
                                    {"blackwell", "mxfp8"},
                                    {"blackwell", "nvfp4"},
                                    {source("tests/bench/tree.yaml"), "e4m3"},
                                    {"hopper", "f16", "rule=fma,result_bits=16"},
                                    {"hopper", "f16", "alignment_rounding=rne"},
                                    {"hopper", "f16", "alignment_rounding=sr"},
                                    {"hopper", "f16", "result_rounding=sr"},
                                    {"hopper", "f16", "accumulator=fixed", {}}};
  std::vector<std::optional<Work>> works(designs.size());
  parallel_for(designs.size(), 0, [&](std::size_t i) {
    std::vector<std::string> settings;
    for (const std::string_view it : split(designs[i].setting, ',')) {
      if (!it.empty()) settings.emplace_back(it);
    }
    Unit unit = design::load_unit(designs[i].unit, settings);
    const Instruction instruction = workloads::choose_for_types(unit, {.type = designs[i].type});
    works[i].emplace(unit.chain_arithmetic(instruction), 2 * side, 2 * side, 2 * side);
  });
  const std::unique_ptr<Engine> engine = engine::make_cuda_engine({});
  fmt::print("  {}, 4096^3; the targets are an H100's\n", engine->describe(works[0]->arithmetic));
  const auto time = [&](const std::string& name, const Body& body, const Target& target) {
    const double seconds = fastest({body}, 0.3)[0];
    row(name, fmt::format("{:.3g} s", seconds), works[0]->size / seconds, "a second", target);
  };
  for (std::size_t i = 0; i < designs.size(); ++i) {
    const auto& [unit, type, setting, target] = designs[i];
    time(fmt::format("{} {} {}", std::filesystem::path(unit).stem().string(), type, setting),
         works[i]->on(*engine), target);
  }
  time("exact sums of f16", works[0]->exactly({.threads = 0, .cuda = true}), {});
  errors_row("the default command, 4096^3", Files(2 * side, Data::normal),
             "--type f16 --engine cuda", {1.5, 1.2, true});
}

void sweep_section() {
  const Files inputs(1024, Data::normal);
  std::ofstream(inputs.path("spec.yaml")) << "vary: {fraction_bits: 10..29, result_bits: 14..23}\n"
                                             "workloads: [{a: a.npy, b: b.npy, type: e4m3}]\n";
  const double sweep =
      run_guardbit({"sweep", inputs.path("spec.yaml"), "-o", inputs.path("out"), "--threads", "1"})
          .cpu_seconds;
  double single = INFINITY;
  fastest({[&] {
    single = std::min(single, inputs.gemm("--type e4m3 --no-errors --threads 1").cpu_seconds);
  }});
  row("against `gemm --no-errors`", both_times(sweep, single), sweep / single, "runs",
      {300, 100, true});

  const Json results = Json::parse(read_text(inputs.path("out/results.json"), 1 << 30));
  const Json& rows = results["workloads"][0]["rows"];
  std::size_t differing = 0;
  constexpr std::size_t stride = 11;
  for (std::size_t i = 0; i < rows.size(); i += stride) {
    std::vector<std::string> command{"gemm", inputs.path("a.npy"), inputs.path("b.npy"),
                                     "--type=e4m3", "--json"};
    for (const auto& [key, value] : rows[i]["settings"].items())
      command.push_back(fmt::format("--set={}={}", key, value.dump()));
    const Json alone = Json::parse(guardbit_output(command));
    const auto keys = {"relative_error", "worst_ulps", "bias", "cycles", "clock_mhz", "area"};
    differing += !std::ranges::all_of(keys, [&](auto key) { return alone[key] == rows[i][key]; });
  }
  if (differing != 0) reject("{} rows of the sweep differ from single runs of gemm", differing);
  fmt::print("  {} rows, spread over F and R, equal single runs of gemm\n",
             (rows.size() + stride - 1) / stride);
}

void large_gemm_section() {
  constexpr std::size_t large = 4 * side;
  const Files inputs(large, Data::normal);
  const double file_bytes = 3.0 * large * large * sizeof(float);
  for (const char* options : {"--type f16", "--type f16 --no-errors"}) {
    const Usage usage = inputs.gemm(options);
    row(options, fmt::format("{:.0f} MB, {:.3g} s", usage.peak_bytes / 1e6, usage.seconds),
        usage.peak_bytes / file_bytes, "x 3 files", {2, 0, true});
  }
}

}  // namespace guardbit::bench
