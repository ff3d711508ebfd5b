#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>

#include "sim/values/arithmetic_use.hpp"
#include "sim/workloads/gemm/inputs.hpp"
#include "sim/workloads/gemm/software_scales.hpp"
#include "sim/workloads/gemm/split_types.hpp"
#include "sim/workloads/gemm/tensor_scales.hpp"
#include "traces/matrices/quantise.hpp"

namespace guardbit::workloads {

/// A rectangle of outputs.
struct Tile {
  std::size_t row = 0;
  std::size_t column = 0;
  std::size_t rows = 0;
  std::size_t columns = 0;
};

/// What conversion did to each input of a tile.
struct Conversions {
  matrices::ConversionCounts a;
  matrices::ConversionCounts b;
  matrices::ConversionCounts c;

  bool any_changed() const { return a.changed + b.changed + c.changed != 0; }
};

/// What a unit receives for a tile.
struct TileProblem {
  Operands operands;
  Matrix c;  ///< In the plan's total_format().
  Conversions conversions;
  bool is_original = false;  ///< Its operands are the inputs as given, and no unit's.
};

/// An addition to the f32 total of a tile's first output, in a kernel that scales or splits its
/// sums.
struct SoftwareStep {
  std::size_t end = 0;  ///< Of the products that it adds.
  bool ends_slice = false;
  double factor = 1;
  double sum = 0;  ///< Of a slice, as it is stored.
  double total = 0;
};
using SoftwareWatcher = std::function<void(const SoftwareStep&)>;

/// One product laid onto one unit.
class GemmPlan {
 public:
  /// Time does not depend on the tensor scales, which take a pass over the inputs to find.
  enum class Purpose : std::uint8_t { values, time };

  /// Rejects types that the unit lacks, and matrices that do not fit each other or the options.
  /// `inputs` must outlive the plan.
  GemmPlan(Unit unit, const GemmOptions& options, const GemmInputs& inputs, const Engine& engine,
           Purpose purpose = Purpose::values);

  const Unit& unit() const { return unit_; }
  const values::ArithmeticUse& use() const { return use_; }
  /// After the design's conversion.
  const GemmOptions& options() const { return options_; }
  const GemmInputs& inputs() const { return inputs_; }
  /// Of C and of the sums: the accumulator's, or f32 with promotion or software's scales.
  const Format& total_format() const {
    return promote() != 0 || software_scales_ ? formats::f32 : use_.arithmetic.accumulator;
  }
  const Format& out_format() const { return out_format_; }
  std::size_t m() const { return inputs_.a.values.rows(); }
  std::size_t n() const { return inputs_.b.values.rows(); }
  std::size_t k() const { return inputs_.a.values.columns(); }
  /// Times that the unit goes over K: 3 for tf32x3.
  int passes() const { return split_type_ != nullptr ? split_type_->passes : 1; }
  const SplitType* split_type() const { return split_type_; }
  std::size_t promote() const { return options_.promotion(); }
  const Format& partial_format() const { return partial_format_; }
  /// Products between promotions, over all passes; 0 for none.
  std::size_t interval() const { return interval_; }
  /// Whose last place is an ulp: the output's, but not a new accumulator's, so that widths compare.
  const Format& ulp_format() const {
    return out_format_ == use_.arithmetic.accumulator ? use_.instruction.d : out_format_;
  }
  /// Where block scales are computed, and have too little range of their own: NVFP4's.
  const std::optional<TensorScales>& tensor_scales() const { return tensor_scales_; }
  const std::optional<SoftwareScales>& software_scales() const { return software_scales_; }
  /// Whether the unit receives quotients of the inputs, by scales that it does not see.
  bool rescales() const { return tensor_scales_ || software_scales_; }
  /// What the unit's operands stand for, with those scales. No unit takes the result.
  Operands meant(Operands operands) const;
  /// Plans of the same inputs and rounding that agree in this receive the same operands.
  std::string preparation() const;

  /// With two threads or more (0: all cores), A and B are converted side by side.
  TileProblem problem(const Tile& tile, int threads = 1) const;
  /// The same without C.
  Operands operands(const Tile& tile, Conversions& counts, int threads = 1) const;
  /// The tile's inputs before conversion, whose exact product is the true one.
  TileProblem original(const Tile& tile) const;
  /// What the unit's sums start from: `c`, or zeros where scales leave C to software.
  Matrix seed(Matrix c) const;
  /// The tile's results, before the rounding to out_format().
  Matrix compute(Engine& engine, const TileProblem& problem,
                 const SoftwareWatcher& watcher = {}) const;
  /// The same, from a c of which the caller needs no copy.
  Matrix compute(Engine& engine, const Operands& operands, Matrix c,
                 const SoftwareWatcher& watcher = {}) const;
  /// All of that but the epilogue of tensor scales: `d` plus the products.
  Matrix accumulate(Engine& engine, const Operands& operands, Matrix d,
                    const SoftwareWatcher& watcher = {}) const;

 private:
  void check_recipe() const;
  void check_scales() const;
  void choose_scales(Purpose purpose);
  void cut_k();
  /// Columns of the inputs under one block scale, which may span several of the instruction's.
  std::size_t logical_block() const;
  /// Of A, or else of B, from the row that `place` gives on.
  Matrix elements(const Matrix& values, bool of_a, const matrices::Dithering& place, Matrix& scales,
                  matrices::ConversionCounts& counts) const;
  /// The same for some rows of the input, strip by strip.
  Matrix converted_rows(bool of_a, std::size_t first, std::size_t count, Matrix& scales,
                        matrices::ConversionCounts& counts, int threads) const;
  std::size_t padded(std::size_t products) const;
  /// Adds one slice of K, which begins at product `first`.
  Matrix add_slice(Engine& engine, const Operands& operands, std::size_t first, Matrix d,
                   const SoftwareWatcher& watcher) const;
  /// The unit's own work, with any promotion.
  Matrix add_products(Engine& engine, const Operands& operands, Matrix d) const;
  Matrix zero_sums(const Operands& operands) const;

  Unit unit_;
  GemmOptions options_;
  const GemmInputs& inputs_;
  values::ArithmeticUse use_;
  const SplitType* split_type_;
  std::size_t interval_ = 0;
  /// The same, or 0 where each interval is a whole slice or block, which is then added apart.
  std::size_t inner_interval_ = 0;
  std::size_t slice_ = 0;  ///< Products in a slice of K, if that is more than a promotion.
  Format partial_format_ = formats::f32;
  Format out_format_;
  std::optional<TensorScales> tensor_scales_;
  std::optional<SoftwareScales> software_scales_;
  Matrix positions_;  ///< Of the whole of a sparse A.
};

}  // namespace guardbit::workloads
