#include "validate/gpu/power_meter.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <thread>

#include "isa/number.hpp"
#include "isa/support/caller.hpp"
#include "isa/support/text.hpp"
#include "traces/matrices/distribution.hpp"
#include "traces/matrices/matrix_file.hpp"
#include "traces/matrices/quantise.hpp"
#include "validate/gpu/power_kernel.hpp"

namespace guardbit::validate {
namespace {

/// What a pattern makes an element from.
struct Draws {
  double normal;
  double uniform;  ///< From −1 to 1.
  double first_of_line;
  double of_first_line;
};

struct Pattern {
  std::string_view name;
  double (*value)(const Draws&);
};

constexpr Pattern value_patterns[] = {
    {"zeros", [](const Draws&) { return 0.0; }},
    {"ones", [](const Draws&) { return 1.0; }},
    {"constant", [](const Draws&) { return 1.377; }},
    {"normal", [](const Draws& it) { return it.normal; }},
    {"uniform", [](const Draws& it) { return it.uniform; }},
    {"positive", [](const Draws& it) { return std::abs(it.normal); }},
    {"signs", [](const Draws& it) { return std::copysign(1.0, it.normal); }},
    {"small-integers", [](const Draws& it) { return std::round(2 * it.normal) + 0.0; }},
    {"half-zeros", [](const Draws& it) { return it.uniform < 0 ? it.normal : 0; }},
    {"mostly-zeros", [](const Draws& it) { return it.uniform < -0.8 ? it.normal : 0; }},
    {"same-along-k", [](const Draws& it) { return it.first_of_line; }},
    {"same-along-mn", [](const Draws& it) { return it.of_first_line; }}};

const Pattern& pattern_named(const std::string& name) {
  const auto* pattern = std::ranges::find(value_patterns, lower_case(name), &Pattern::name);
  if (pattern == std::end(value_patterns))
    reject_unknown("pattern", name, texts_of(value_patterns, &Pattern::name));
  return *pattern;
}

Matrix pattern_lines(const Format& format, const Pattern& pattern, std::size_t lines,
                     std::uint64_t seed) {
  using matrices::Distribution;
  const std::size_t k = PowerKernel::k_bytes / format.bytes();
  const Matrix normal = matrices::random_matrix(Distribution::normal, lines, k, seed);
  const Matrix uniform = matrices::random_matrix(Distribution::uniform, lines, k, seed + 1);
  Matrix values(formats::f32, lines, k);
  for (std::size_t line = 0; line < lines; ++line) {
    for (std::size_t i = 0; i < k; ++i) {
      double x = pattern.value({normal.value(line, i), uniform.value(line, i),
                                normal.value(line, 0), normal.value(0, i)});
      if (format.is_integer())
        x = std::clamp(std::round(32 * x), format.is_signed ? -127.0 : 0.0, 127.0);
      values.set(line, i, from_double(formats::f32, x).bits);
    }
  }
  matrices::ConversionCounts unused;
  return matrices::quantise(values, format, {}, unused);
}

Matrix file_lines(const Format& format, const std::string& name, std::size_t lines) {
  const std::size_t k = PowerKernel::k_bytes / format.bytes();
  const Matrix given = matrices::read_matrix(name);
  if (given.rows() < lines || given.columns() < k) {
    reject("{}: is {} x {}, but the kernel needs {} x {}", name, given.rows(), given.columns(),
           lines, k);
  }
  Matrix values = given.block(0, 0, lines, k).converted(formats::f64);
  double largest = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!std::isfinite(values.value(0, i))) reject("{}: has a value that is not finite", name);
    largest = std::max(largest, std::abs(values.value(0, i)));
  }
  for (std::size_t i = 0; format.bits() == 8 && largest != 0 && i < values.size(); ++i) {
    double x = values.value(0, i) / largest * largest_value(format);
    if (format.is_integer()) x = std::round(format.is_signed ? x : std::abs(x));
    values.set(0, i, from_double(formats::f64, x).bits);
  }
  // Infinities, or nothing but zeros, would draw far less power than the file's own values.
  if (const Converted top = from_double(format, largest);
      format.bits() != 8 && (top.overflowed || top.flushed)) {
    reject("{}: lies outside the range of {}; scale it", name, format.name());
  }
  matrices::ConversionCounts unused;
  return matrices::quantise(values, format, {}, unused);
}

}  // namespace

Operands PowerCase::operands(const Format& format) const {
  const auto lines = [&](const std::string& name, std::size_t count, std::uint64_t seed) {
    return name.find('.') == std::string::npos
               ? pattern_lines(format, pattern_named(name), count, seed)
               : file_lines(format, folder / name, count);
  };
  return {lines(a, PowerKernel::rows, 1), lines(b, PowerKernel::columns, 3)};
}

std::vector<PowerCase> power_cases() {
  std::vector<PowerCase> cases;
  for (const char* type : {"f16", "bf16", "tf32", "e4m3", "e5m2", "s8"}) {
    for (const char* both : {"zeros", "signs", "half-zeros", "normal"})
      cases.push_back({type, both, both});
  }
  for (const char* type : {"f16", "e4m3"}) {
    for (const char* both : {"uniform", "positive", "small-integers"})
      cases.push_back({type, both, both});
    for (const char* one : {"mostly-zeros", "same-along-mn"})
      cases.insert(cases.end(), {{type, one, "normal"}, {type, "normal", one}});
  }
  return cases;
}

PowerMeter::PowerMeter(const Gpu& gpu, double seconds) : gpu_(gpu), board_(gpu), seconds_(seconds) {
  // An SM of Hopper takes up to half of this, which leaves the rest for the idle board.
  constexpr double watts_for_each_sm = 14.5;
  sms_ = std::clamp(static_cast<int>(board_.limit_watts() / watts_for_each_sm), 1, gpu.sm_count());
}

MeasuredPower PowerMeter::measure(const std::function<double()>& work) const {
  using Clock = std::chrono::steady_clock;
  struct Reading {
    double seconds = 0;
    double joules = 0;
    double multiply_adds = 0;
  };
  constexpr double most_seconds_between_steps = 5;
  const Clock::time_point start = Clock::now();
  Reading now{.joules = board_.joules()};
  // A reading is as old as the counter's last step, so it is taken just after one.
  const auto first_step_after = [&](double seconds) {
    for (;;) {
      const double before = now.joules;
      now.multiply_adds += work();
      now.joules = board_.joules();
      now.seconds = std::chrono::duration<double>(Clock::now() - start).count();
      if (now.seconds >= seconds && now.joules != before) return now;
      if (now.seconds > seconds + most_seconds_between_steps)
        throw GpuError("NVML's energy counter does not move on this GPU");
      check_for_stop();
    }
  };
  const Reading first = first_step_after(seconds_ / 2);
  const Reading last = first_step_after(first.seconds + seconds_);
  const double span = last.seconds - first.seconds;
  return {(last.joules - first.joules) / span, (last.multiply_adds - first.multiply_adds) / span};
}

double PowerMeter::idle_watts() const {
  const auto wait = [] {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    return 0.0;
  };
  return measure(wait).watts;
}

MeasuredPower PowerMeter::measure(const Instruction& instruction, const Operands& operands) const {
  constexpr unsigned repeats = 2048;  // About 5 ms.
  const PowerKernel kernel(instruction);
  const GpuModule module = gpu_.load(kernel.ptx(gpu_.target()));
  const GpuBuffer words = gpu_.allocate(PowerKernel::threads * sizeof(std::uint32_t));
  const GpuBuffer image = gpu_.allocate(PowerKernel::shared_bytes);
  const std::vector<std::uint8_t> bytes = kernel.image(operands);
  image.upload(std::as_bytes(std::span(bytes)));
  // A block takes most of an SM's shared memory, so each gets an SM of its own.
  const GpuLaunch launch{static_cast<unsigned>(sms_), PowerKernel::threads,
                         PowerKernel::shared_bytes};
  return measure([&] {
    module.run("power", launch, words, image, repeats);
    return 1.0 * sms_ * repeats * static_cast<double>(operands.a.size() * operands.n());
  });
}

}  // namespace guardbit::validate
