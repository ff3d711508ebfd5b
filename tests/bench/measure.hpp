#pragma once

#include <functional>
#include <string>
#include <vector>

namespace guardbit::bench {

using Body = std::function<void()>;

/// The seconds of each body's fastest run. They take turns, so that a busy machine slows them
/// alike: at least three times, and then until `least_seconds` have passed.
std::vector<double> fastest(const std::vector<Body>& bodies, double least_seconds = 2);

/// The side of the square products, and of OpenBLAS's.
inline constexpr std::size_t side = 2048;
inline constexpr double cube = 1.0 * side * side * side;

/// One sgemm of that size, on one thread.
Body sgemm();
/// OpenBLAS runs an old kernel on a processor that it does not know, or if the environment forces
/// one. This then starts the program again, with a kernel that suits the processor.
void restart_if_openblas_is_slow(char** argv);
/// OpenBLAS's version and kernel, with a warning if the kernel is too old for this processor.
std::string describe_openblas();

struct Usage {
  double seconds = 0;
  double peak_bytes = 0;
  double cpu_seconds = 0;
};

/// Runs `program`, by default the guardbit that lies beside this one, and waits for it to succeed.
Usage run_guardbit(const std::vector<std::string>& arguments, const std::string& program = {});

/// The same, for what it prints.
std::string guardbit_output(const std::vector<std::string>& arguments);

/// Linux counts a parent's memory in its child's peak, so run_guardbit() starts this program afresh
/// with this first argument, and that starts the command and prints its Usage.
inline constexpr const char* measuring_argument = "--measure";
void measure_command(const std::vector<std::string>& command);

}  // namespace guardbit::bench
