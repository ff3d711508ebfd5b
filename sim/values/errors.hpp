#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "isa/matrix.hpp"

namespace guardbit::exact {
class ExactSums;
}

namespace guardbit::values {

/// Outputs by their error in ulps, in four classes to each power of two.
class UlpHistogram {
 public:
  void add(double ulps) {
    // A double's exponent and first two fraction bits are the class; its upper end belongs to it.
    const auto code = [](double x) { return (std::bit_cast<std::int64_t>(x) - 1) >> 50; };
    constexpr double first_end = 1.0 / (1 << -least_exponent);
    ++counts_[std::clamp<std::int64_t>(code(ulps) - code(first_end), 0, classes - 1)];
  }
  UlpHistogram& operator+=(const UlpHistogram& other);

  /// The upper end of the class that holds this share of the outputs: at most a quarter too high.
  double percentile(double share) const;
  /// Outputs of at most 1/2 ulp, at most 1, at most 2, and so on, each apart from those before.
  std::vector<std::uint64_t> by_power_of_two() const;

 private:
  static constexpr int least_exponent = -4;
  static constexpr int classes = 4 * 64;
  static double upper_end(int index);

  std::array<std::uint64_t, classes> counts_{};
};

/// Two norms, squared. The square of an f64 result needs a wider exponent than a double's.
struct Squares {
  long double truth = 0;
  long double error = 0;

  void add(long double true_value, long double lost);
  Squares& operator+=(const Squares& other);
  /// ‖error‖ / ‖truth‖: 0 without an error, and infinite with one that is not finite.
  double relative() const;
};

/// How far `changed` lies from `original`. A value that was not finite to begin with is left out.
Squares distance(std::span<const double> original, std::span<const double> changed);
/// `original` stands for the rows of `changed` from `first_row` on.
Squares distance(const exact::ExactSums& original, const exact::ExactSums& changed,
                 std::size_t first_row = 0);

/// The sum of the squares of those that are finite.
long double squared_norm(const exact::ExactSums& sums, int threads);

/// The shares of the outputs that Errors::percentile_ulps is for.
inline constexpr std::array<double, 4> percentile_shares{0.5, 0.9, 0.99, 0.999};

/// Results against exact sums. One output that is not finite, or whose exact sum is not, makes
/// every figure infinite, but for `finite_relative` and `rounding_floor`, which leave it out.
struct Errors {
  std::uint64_t outputs = 0;
  std::uint64_t non_finite = 0;
  /// ‖d − exact‖ / ‖exact‖. Like the others, nothing if there is no output.
  std::optional<double> relative;
  /// The same over the outputs that are finite.
  std::optional<double> finite_relative;
  /// The largest |d − exact|, in units of the result type's last place at the exact sum.
  std::optional<double> worst_ulps;
  /// The mean of d − exact.
  std::optional<double> mean_signed;
  /// The relative error of the exact sums rounded once to the result's format.
  std::optional<double> rounding_floor;
  /// The largest relative error of one row.
  std::optional<double> worst_row;
  /// The mean of d − exact, over the root mean square of the exact sums.
  std::optional<double> bias;
  std::array<std::optional<double>, percentile_shares.size()> percentile_ulps;
  UlpHistogram ulps;

  /// The counts alone, for when the figures would mislead.
  Errors withheld() const { return {outputs, non_finite}; }
};

/// The errors of two kinds of output, whose sizes may be far apart, so that one norm over both
/// would hide the smaller kind. Each figure is the worse of the two, and the counts add up. The
/// rounding floor is that of the kind with the larger relative error.
Errors worse_of(const Errors& first, const Errors& second);

/// Gathers Errors. Add and merge in a fixed order, and the figures repeat to the last bit.
class ErrorSums {
 public:
  /// `ulp_format` gives the last place, so that designs of different widths can be compared.
  /// With `first_row`, the rows of `d` are parts of longer ones, which other calls add to.
  void add(const Matrix& d, const exact::ExactSums& exact, const Format& ulp_format,
           std::optional<std::size_t> first_row = {}, int threads = 1);
  /// The same where the truth is known only as doubles, row by row.
  void add(const Matrix& d, const std::vector<double>& truth, const Format& ulp_format);
  ErrorSums& operator+=(const ErrorSums& other);

  Errors errors() const;

 private:
  /// These add all of a row's figures but its squares, which they return.
  template <class Real>
  Squares add_row(std::span<const Real> truth, std::span<const Real> errors,
                  std::span<const Real> floors, const Format& ulp_format);
  Squares add_row(std::span<const double> truth, std::span<const double> errors,
                  const Format& format, const Format& ulp_format);
  std::optional<Squares> add_ordinary_row(std::span<const double> truth,
                                          std::span<const double> errors, const Format& format,
                                          const Format& ulp_format);
  /// `index` is the row's, if other calls add to it.
  void close_row(const Squares& row, std::optional<std::size_t> index);

  std::uint64_t outputs_ = 0;
  std::uint64_t non_finite_ = 0;
  Squares squares_;
  std::vector<Squares> open_rows_;
  double worst_row_ = 0;
  UlpHistogram ulps_;
  long double floor_squares_ = 0;
  long double error_sum_ = 0;
  double worst_ulps_ = 0;
};

std::vector<double> values_of(const Matrix& matrix);
/// Each of `values`, row by row, rounded to nearest even.
Matrix rounded_matrix(const Format& format, std::size_t rows, std::size_t columns,
                      std::span<const double> values);

}  // namespace guardbit::values
