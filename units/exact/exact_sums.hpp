#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "isa/operands.hpp"
#include "units/engine/cpu/instruction_set.hpp"

namespace guardbit::exact {

/// Where the products are summed. None of it changes a result.
struct ExactOptions {
  int threads = 1;    ///< 0: all cores.
  bool cuda = false;  ///< Large dense products go to the GPU. Rejects a machine that has none.
  std::size_t least_cuda_work = std::size_t{1} << 30;  ///< In multiply-adds.
  engine::InstructionSet instruction_set = engine::widest_instruction_set();
};

/// M × N accumulators that never round: what errors are measured against.
///
/// A NaN operand, 0 × ∞ or infinities of both signs make a sum NaN, and otherwise an infinity
/// stays. A finite sum never overflows. Zero has no sign.
///
/// A sum takes 8 bytes for every 50 or so places that its neighbours' bits span: 16 for most data.
/// Each thread of a call also holds up to about 20 MB of packed operands.
class ExactSums {
 public:
  /// All zero.
  ExactSums(std::size_t rows, std::size_t columns, const ExactOptions& options = {});
  /// Starts from the values of `c`, in any format.
  explicit ExactSums(const Matrix& c, const ExactOptions& options = {});
  ExactSums(ExactSums&&) noexcept;
  ExactSums& operator=(ExactSums&&) noexcept;
  ~ExactSums();

  std::size_t rows() const;
  std::size_t columns() const;

  /// Adds A·B, times the block scales if there are any. With `xor_popc` the operands are b1, and
  /// each term is a ^ b. Few long calls are faster than many short ones.
  void add_products(const Operands& operands, bool xor_popc = false);

  /// Multiplies row i by factors[i]. **This alone may round**, since each factor adds 24 bits to a
  /// sum: it errs by less than 2^-140 of the largest magnitude that the sum has had, as scaled. It
  /// also needs its results to stay within the range of a double.
  void scale_rows(std::span<const float> factors);
  /// The same for every row.
  void scale(double factor);
  /// Adds the values of `c`, which is M × N, in any format.
  void add(const Matrix& c);

  /// Every sum, row by row, rounded to the nearest double.
  std::vector<double> values() const;
  /// Every d − sum, row by row, rounded once to the nearest double. `d` is M × N, in any format.
  std::vector<double> errors(const Matrix& d) const;

  /// One row of each of the two above. Several threads may call them at once.
  void row_values(std::size_t row, double* values) const;
  /// `d` holds the row's results, and gets their errors.
  void row_errors(std::size_t row, double* d) const;

  /// Whether a product lay near or beyond the ends of a double's range, as those of f64 values can.
  /// Then the two above may give 0 or an infinity for a sum that is neither.
  bool exceeds_double() const;
  /// The same two with the exponent that every sum needs. They are slower.
  std::vector<long double> long_values(std::size_t row) const;
  std::vector<long double> long_errors(std::size_t row, const Matrix& d) const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace guardbit::exact
