#pragma once

#include <optional>

#include "units/engine/cuda/compiled.hpp"
#include "units/engine/cuda/device.hpp"
#include "units/engine/plan/piece.hpp"

namespace guardbit::engine::cuda {

/// The tree's, or else a fixed-point register's.
struct GpuPlan {
  lanes::Plan plan;
  std::optional<lanes::FixedPlan> adding;

  static std::optional<GpuPlan> of(const Arithmetic& arithmetic, int scale_block);
};

/// All but its arrays. Nothing for a product that the kernel cannot take.
std::optional<TruncatedJob> truncated_job(const lanes::Product& product, const GpuPlan& plan);

/// One product on the GPU, by one method.
class Run {
 public:
  /// Takes an area that is done. `doubts` has a byte for each output, set where it was left as it
  /// was, or is empty if there is none such.
  using Done = std::function<void(const Area&, const std::vector<std::uint8_t>& doubts)>;

  Run(Device& device, const lanes::Product& product, const GpuPlan& plan, TruncatedJob job);
  /// By the interpreter, after the design's own kernel if there is one.
  Run(Device& device, const lanes::Product& product, const GpuPlan& plan,
      std::optional<ptx::ChainKernel> compiled);

  /// `d` has the outputs of `whole`, which it takes in areas that fit the GPU's memory.
  void compute(const Area& whole, Matrix& d, const Done& done) const;

 private:
  /// Starts the kernels for some lines of A, against the lines of B that it was made with.
  using Start = std::function<void(const Lines& a, const Outputs&)>;

  std::size_t bytes(std::size_t rows, std::size_t columns, const Format& output) const;
  std::vector<std::uint8_t> compute_area(const Area& area, Matrix& d, const Area& place) const;
  Terms terms(const Lines& lines) const;
  Start truncated(const Lines& b) const;
  Factors factors(const Lines& lines, std::size_t depth) const;
  Start interpreted(const Lines& b, const Outputs& first_outputs) const;
  void run_own_kernel(InterpretedJob& job) const;

  Device& device_;
  const lanes::Product& product_;
  const Operands& operands_;
  const lanes::Plan& plan_;
  std::optional<lanes::FixedPlan> adding_;
  std::size_t products_;
  std::size_t b_depth_;
  std::optional<TruncatedJob> truncated_;
  std::optional<ptx::ChainKernel> compiled_;
};

}  // namespace guardbit::engine::cuda
