#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "isa/operands.hpp"
#include "validate/gpu/nvml.hpp"

namespace guardbit::validate {

/// A PowerKernel's product: a type, and for each operand a pattern of values or a matrix file. A
/// file's first rows are taken, with K along them, and are scaled to fill an 8-bit type.
struct PowerCase {
  std::string type;
  std::string a;
  std::string b;
  std::filesystem::path folder;  ///< Of the files.

  /// Rejects a pattern that it does not know, and a file that is too small.
  Operands operands(const Format& format) const;
};

/// Those that `validate --gpu --power` measures.
std::vector<PowerCase> power_cases();

struct MeasuredPower {
  double watts = 0;
  double multiply_adds_per_second = 0;
};

/// Measures the board at the settings that it has, for `seconds` each time, after half as long for
/// it to settle.
class PowerMeter {
 public:
  PowerMeter(const Gpu& gpu, double seconds);

  /// Few enough to stay below the power limit.
  int sms() const { return sms_; }
  double limit_watts() const { return board_.limit_watts(); }

  double idle_watts() const;
  MeasuredPower measure(const Instruction& instruction, const Operands& operands) const;

 private:
  /// `work` takes a few milliseconds, and returns its multiply-adds.
  MeasuredPower measure(const std::function<double()>& work) const;

  const Gpu& gpu_;
  Board board_;
  double seconds_;
  int sms_;
};

}  // namespace guardbit::validate
