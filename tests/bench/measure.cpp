#include "tests/bench/measure.hpp"

#include <cblas.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <random>
#include <sstream>

#include "isa/support/error.hpp"
#include "isa/support/subprocess.hpp"
#include "isa/support/text.hpp"
#include "units/engine/cpu/instruction_set.hpp"

namespace guardbit::bench {
namespace {

double seconds_of(const Body& body) {
  const auto start = std::chrono::steady_clock::now();
  body();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

constexpr const char* kernel_variable = "OPENBLAS_CORETYPE";

/// A kernel that uses the vectors that ours do, if the present one does not.
const char* better_kernel() {
  const std::string name = lower_case(openblas_get_corename());
  const bool avx512 = name == "skylakex" || name == "cooperlake" || name == "sapphirerapids";
  const engine::InstructionSet ours = engine::widest_instruction_set();
  if (ours == engine::InstructionSet::avx512) return avx512 ? nullptr : "SkylakeX";
  const bool avx2 = name == "haswell" || name == "zen";
  return ours == engine::InstructionSet::avx2 && !avx2 ? "Haswell" : nullptr;
}

std::filesystem::path this_program() { return std::filesystem::read_symlink("/proc/self/exe"); }

std::string output_of(std::vector<std::string> command, const std::vector<std::string>& arguments) {
  command.insert(command.end(), arguments.begin(), arguments.end());
  const auto result = run_program(command);
  if (!result.failure.empty())
    reject("{} {}: {}", join(command, " "), result.failure, result.errors);
  return result.output;
}

}  // namespace

std::vector<double> fastest(const std::vector<Body>& bodies, double least_seconds) {
  std::vector<double> best(bodies.size(), 1e30);
  double spent = 0;
  for (int round = 0; round < 3 || spent < least_seconds; ++round) {
    for (std::size_t i = 0; i < bodies.size(); ++i) {
      const double seconds = seconds_of(bodies[i]);
      best[i] = std::min(best[i], seconds);
      spent += seconds;
    }
  }
  return best;
}

Body sgemm() {
  openblas_set_num_threads(1);
  std::vector<float> a(side * side);
  std::ranges::generate(
      a, [random = std::minstd_rand()]() mutable { return random() * 0x1p-30F - 1; });
  return [a, b = a, c = a]() mutable {
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, side, side, side, 1, a.data(), side,
                b.data(), side, 0, c.data(), side);
  };
}

void restart_if_openblas_is_slow(char** argv) {
  const char* better = better_kernel();
  const char* forced = std::getenv(kernel_variable);
  if (better == nullptr || (forced != nullptr && std::string_view(forced) == better)) return;
  setenv(kernel_variable, better, 1);
  execv(this_program().c_str(), argv);
}

std::string describe_openblas() {
  const std::vector<std::string_view> words = split(openblas_get_config(), ' ');
  std::string text = fmt::format("OpenBLAS {}, kernel {}", words.at(1), openblas_get_corename());
  if (std::getenv(kernel_variable) != nullptr) text += fmt::format(" (set by {})", kernel_variable);
  if (const char* better = better_kernel()) {
    text += fmt::format("\nWARNING: the baseline is too easy; this processor can run {}", better);
  }
  return text;
}

Usage run_guardbit(const std::vector<std::string>& arguments, const std::string& program) {
  const std::string own = this_program().replace_filename("guardbit");
  Usage usage;
  std::istringstream(output_of(
      {this_program(), measuring_argument, program.empty() ? own : program}, arguments)) >>
      usage.seconds >> usage.peak_bytes >> usage.cpu_seconds;
  return usage;
}

std::string guardbit_output(const std::vector<std::string>& arguments) {
  return output_of({this_program().replace_filename("guardbit")}, arguments);
}

void measure_command(const std::vector<std::string>& command) {
  const double seconds = seconds_of([&] { output_of(command, {}); });
  rusage children{};
  getrusage(RUSAGE_CHILDREN, &children);
  const auto in_seconds = [](const timeval& it) { return it.tv_sec + it.tv_usec * 1e-6; };
  fmt::print("{} {} {}\n", seconds, children.ru_maxrss * 1024,
             in_seconds(children.ru_utime) + in_seconds(children.ru_stime));
}

}  // namespace guardbit::bench
