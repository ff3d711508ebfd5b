// What `validate` and `doctor` check, apart from the bits of the GPU at hand.
#pragma once

#include <span>
#include <string>

#include "sim/values/execution.hpp"
#include "sim/workloads/stream/stream_time.hpp"
#include "sim/workloads/vectors/vectors.hpp"
#include "validate/black_box/comparison.hpp"
#include "validate/gpu/stream_meter.hpp"

namespace guardbit::validate {

/// A folder stands for the vector files and traces below it.
std::vector<std::string> files_in(const std::vector<std::string>& paths);

/// Compares the results that traces and vector files hold with the unit's.
std::vector<values::Check> check_files(const std::vector<std::string>& paths,
                                       const workloads::VectorChoice& choice,
                                       const Execution& execution);

/// A user's own RTL or model, as make_program_box() takes it.
struct CommandUnderTest {
  std::string line;
  double seconds = 0;
  Execution execution;  ///< Of the unit that it is compared with.
};

struct BoxCheck {
  std::string unit;
  Arithmetic arithmetic;
  std::uint64_t outputs = 0;
  std::uint64_t mismatches = 0;
  std::optional<Disagreement> disagreement;
};

/// On the rows of vector files.
std::vector<BoxCheck> check_command(const CommandUnderTest& command,
                                    const workloads::VectorChoice& choice,
                                    const std::vector<std::string>& files);
/// On directed rows of each instruction, and `rows` hard ones.
std::vector<BoxCheck> check_command(const CommandUnderTest& command, const Unit& unit,
                                    const std::vector<std::string>& instructions,
                                    std::uint64_t rows, std::uint64_t seed);

/// How a unit's times for whole kernels compare with a GPU's.
struct KernelCheck {
  struct Row {
    std::string kernel;  ///< Its library or compiler.
    std::string work;
    bool is_tiled = false;  ///< The file gives its tile; otherwise the model chose one.
    std::uint64_t measured_cycles = 0;
    std::uint64_t measured_dram_bytes = 0;  ///< 0 if they were not counted.
    std::uint64_t cycles = 0;
    std::uint64_t dram_bytes = 0;

    double error() const { return 1.0 * cycles / measured_cycles - 1; }
    double dram_error() const { return 1.0 * dram_bytes / measured_dram_bytes - 1; }
  };
  /// The errors' magnitudes, for the rows of one `kernel`.
  struct Group {
    static constexpr double most_mean = 0.05;
    static constexpr double most_worst = 0.15;
    static constexpr double most_dram = 0.10;
    static constexpr double most_searched = 0.08;

    std::string kernel;
    bool is_tiled = false;
    std::uint64_t rows = 0;
    double mean_error = 0;
    double worst_error = 0;
    std::uint64_t dram_rows = 0;
    double dram_error = 0;

    bool passed() const {
      return is_tiled
                 ? mean_error <= most_mean && worst_error <= most_worst && dram_error <= most_dram
                 : mean_error <= most_searched;
    }
  };

  std::string unit;
  std::vector<Row> rows;
  std::string gpu;  ///< Empty if the rows come from files, as is the next.
  std::string csv;  ///< As check_kernels() reads it.

  std::vector<Group> groups() const;
  bool passed() const;
};

/// Each row of these CSV files runs at its own measured clock.
KernelCheck check_kernels(const std::vector<std::string>& paths, const Unit& unit);
/// Measures the files' products that state their tiling on the GPU at hand, with a kernel of our
/// own. With no file, it takes a set that is bound by memory and one that is not.
KernelCheck measure_kernels(const Gpu& gpu, const std::vector<std::string>& paths,
                            const Unit& unit);

struct Measurements {
  Unit unit;
  std::string gpu;  ///< Empty if they come from files.
  std::vector<MeasuredStream> streams;
  std::vector<MeasuredFill> fills;
  std::optional<KernelCheck> kernels;
};

/// Measures the `given` streams anew, or if there are none, `count` random ones that match
/// `patterns`.
Measurements measure_streams(const Gpu& gpu, const Unit& unit,
                             std::span<const MeasuredStream> given,
                             const std::vector<std::string>& patterns, std::size_t count,
                             std::uint64_t seed);
Measurements recorded_streams(const Unit& unit, std::vector<MeasuredStream> streams);

workloads::StreamTime predict(const MeasuredFill& measured, Unit unit);

/// A part of Guardbit that needs something of the machine.
struct OptionalPart {
  const char* name;
  const char* used_by;
  std::string (*check)();  ///< Says what it found, or throws std::runtime_error.
};

std::span<const OptionalPart> optional_parts();

}  // namespace guardbit::validate
