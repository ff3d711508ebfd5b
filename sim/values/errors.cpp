#include "sim/values/errors.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "isa/number.hpp"
#include "isa/support/parallel.hpp"
#include "units/engine/cpu/elements.hpp"
#include "units/engine/plan/scalar.hpp"
#include "units/exact/exact_sums.hpp"

namespace guardbit::values {
namespace {

/// Up to here, a double tells a rounding error to three digits or more.
constexpr int fraction_bits_seen_by_double = 40;

/// Threads take this many rows at a time, whatever their number, so that sums keep their order.
constexpr std::size_t strip_rows = 48;

std::size_t strips_of(std::size_t rows) { return (rows + strip_rows - 1) / strip_rows; }

/// Whether a sum of squares in doubles has lost nothing to overflow or underflow.
bool is_ordinary(double squares) { return squares > 0x1p-800 && squares < 0x1p800; }

std::vector<double> minus(const Matrix& d, std::span<const double> truth) {
  std::vector<double> differences(truth.size());
  for (std::size_t i = 0; i < truth.size(); ++i) differences[i] = d.value(0, i) - truth[i];
  return differences;
}

template <class Real>
double in_ulps(Real error, Real truth, const Format& format) {
  if (format.is_integer()) return static_cast<double>(std::abs(error));
  const int exponent = std::max(std::ilogb(truth), format.min_exponent());
  return static_cast<double>(std::ldexp(std::abs(error), format.fraction_bits - exponent));
}

template <class Real>
Squares distance_of(std::span<const Real> original, std::span<const Real> changed) {
  Squares squares;
  for (std::size_t i = 0; i < original.size(); ++i) {
    const long double value = original[i];
    if (std::isfinite(value)) squares.add(value, changed[i] - value);
  }
  return squares;
}

}  // namespace

std::vector<double> values_of(const Matrix& matrix) {
  std::vector<double> values(matrix.size());
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = matrix.value(0, i);
  return values;
}

Matrix rounded_matrix(const Format& format, std::size_t rows, std::size_t columns,
                      std::span<const double> values) {
  Matrix rounded(format, rows, columns);
  const bool is_f32 = format == formats::f32;
  for (std::size_t i = 0; i < values.size(); ++i) {
    rounded.set(0, i,
                is_f32 ? std::bit_cast<std::uint32_t>(static_cast<float>(values[i]))
                       : from_double(format, values[i]).bits);
  }
  return rounded;
}

double UlpHistogram::upper_end(int index) {
  return std::ldexp(1 + index % 4 / 4.0, least_exponent + index / 4);
}

UlpHistogram& UlpHistogram::operator+=(const UlpHistogram& other) {
  for (int i = 0; i < classes; ++i) counts_[i] += other.counts_[i];
  return *this;
}

double UlpHistogram::percentile(double share) const {
  const double wanted = share * std::accumulate(counts_.begin(), counts_.end(), 0.0);
  std::uint64_t seen = 0;
  for (int i = 0; i + 1 < classes; ++i) {
    if (static_cast<double>(seen += counts_[i]) >= wanted) return upper_end(i);
  }
  return INFINITY;
}

std::vector<std::uint64_t> UlpHistogram::by_power_of_two() const {
  std::vector<std::uint64_t> counts;
  for (int i = 0; i < classes; ++i) {
    if (counts_[i] == 0) continue;
    const auto bin = static_cast<std::size_t>(std::max((i + 3) / 4 + least_exponent + 1, 0));
    counts.resize(bin + 1);
    counts[bin] += counts_[i];
  }
  return counts;
}

void Squares::add(long double true_value, long double lost) {
  truth += true_value * true_value;
  error += lost * lost;
}

Squares& Squares::operator+=(const Squares& other) {
  truth += other.truth;
  error += other.error;
  return *this;
}

double Squares::relative() const {
  if (error == 0) return 0;
  if (truth == 0 || !std::isfinite(error)) return INFINITY;
  return static_cast<double>(std::sqrt(error / truth));
}

Squares distance(std::span<const double> original, std::span<const double> changed) {
  return distance_of(original, changed);
}

Squares distance(const exact::ExactSums& original, const exact::ExactSums& changed,
                 std::size_t first_row) {
  const bool is_long = original.exceeds_double() || changed.exceeds_double();
  std::vector<double> before(original.columns());
  std::vector<double> after(original.columns());
  Squares squares;
  for (std::size_t row = 0; row < original.rows(); ++row) {
    if (is_long) {
      squares +=
          distance_of<long double>(original.long_values(row), changed.long_values(first_row + row));
    } else {
      original.row_values(row, before.data());
      changed.row_values(first_row + row, after.data());
      squares += distance(before, after);
    }
  }
  return squares;
}

long double squared_norm(const exact::ExactSums& sums, int threads) {
  if (sums.exceeds_double()) return distance(sums, sums).truth;
  std::vector<long double> strips(strips_of(sums.rows()));
  parallel_for(strips.size(), threads, [&](std::size_t strip) {
    std::vector<double> values(sums.columns());
    const std::size_t end = std::min(sums.rows(), (strip + 1) * strip_rows);
    for (std::size_t row = strip * strip_rows; row < end; ++row) {
      sums.row_values(row, values.data());
      const double squares = std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
      strips[strip] += is_ordinary(squares) ? squares : distance(values, values).truth;
    }
  });
  return std::accumulate(strips.begin(), strips.end(), 0.0L);
}

Errors worse_of(const Errors& first, const Errors& second) {
  Errors worst = second.relative > first.relative ? second : first;
  const auto further = [](std::optional<double> x, std::optional<double> y) {
    return !x || (y && std::abs(*y) > std::abs(*x)) ? y : x;
  };
  for (const auto figure : {&Errors::finite_relative, &Errors::worst_ulps, &Errors::mean_signed,
                            &Errors::worst_row, &Errors::bias}) {
    worst.*figure = further(first.*figure, second.*figure);
  }
  for (std::size_t i = 0; i < percentile_shares.size(); ++i)
    worst.percentile_ulps[i] = further(first.percentile_ulps[i], second.percentile_ulps[i]);
  if (!worst.rounding_floor)
    worst.rounding_floor = further(first.rounding_floor, second.rounding_floor);
  worst.outputs = first.outputs + second.outputs;
  worst.non_finite = first.non_finite + second.non_finite;
  worst.ulps = first.ulps;
  worst.ulps += second.ulps;
  return worst;
}

void ErrorSums::add(const Matrix& d, const exact::ExactSums& exact, const Format& ulp_format,
                    std::optional<std::size_t> first_row, int threads) {
  if (d.empty()) return;
  const std::size_t columns = d.columns();
  std::vector<Squares> rows(d.rows());
  const bool is_long = exact.exceeds_double();
  const engine::cpu::ElementReader reader(d);
  std::vector<ErrorSums> strips(strips_of(d.rows()));
  parallel_for(strips.size(), threads, [&](std::size_t strip) {
    ErrorSums& sums = strips[strip];
    std::vector<double> truth(columns);
    std::vector<double> errors(columns);
    const std::size_t end = std::min(d.rows(), (strip + 1) * strip_rows);
    for (std::size_t row = strip * strip_rows; row < end; ++row) {
      exact.row_values(row, truth.data());
      reader.read({row * columns, columns}, errors.data());
      const auto best = [&] { return rounded_matrix(d.format(), 1, columns, truth); };
      if (is_long) {
        rows[row] = sums.add_row<long double>(exact.long_values(row),
                                              exact.long_errors(row, d.block(row, 0, 1, columns)),
                                              exact.long_errors(row, best()), ulp_format);
        continue;
      }
      exact.row_errors(row, errors.data());
      if (d.format().fraction_bits > fraction_bits_seen_by_double) {
        std::vector<double> floors = values_of(best());
        exact.row_errors(row, floors.data());
        rows[row] = sums.add_row<double>(truth, errors, floors, ulp_format);
      } else {
        rows[row] = sums.add_row(truth, errors, d.format(), ulp_format);
      }
    }
  });
  for (const ErrorSums& strip : strips) *this += strip;
  for (std::size_t row = 0; row < d.rows(); ++row)
    close_row(rows[row], first_row ? std::optional(*first_row + row) : std::nullopt);
}

void ErrorSums::add(const Matrix& d, const std::vector<double>& truth, const Format& ulp_format) {
  const std::vector<double> errors = minus(d, truth);
  for (std::size_t at = 0; at < truth.size(); at += d.columns()) {
    close_row(
        add_row({&truth[at], d.columns()}, {&errors[at], d.columns()}, d.format(), ulp_format), {});
  }
}

template <class Real>
Squares ErrorSums::add_row(std::span<const Real> truth, std::span<const Real> errors,
                           std::span<const Real> floors, const Format& ulp_format) {
  const auto square = [](long double x) { return x * x; };
  outputs_ += truth.size();
  Squares row;
  for (std::size_t i = 0; i < truth.size(); ++i) {
    if (!std::isfinite(errors[i]) || !std::isfinite(truth[i])) {
      ++non_finite_;
      continue;
    }
    row.add(truth[i], errors[i]);
    // A sum that rounds to an infinity can be no nearer than this result is.
    floor_squares_ += square(std::isfinite(floors[i]) ? floors[i] : errors[i]);
    error_sum_ += errors[i];
    const double ulps = in_ulps(errors[i], truth[i], ulp_format);
    worst_ulps_ = std::max(worst_ulps_, ulps);
    ulps_.add(ulps);
  }
  return row;
}

Squares ErrorSums::add_row(std::span<const double> truth, std::span<const double> errors,
                           const Format& format, const Format& ulp_format) {
  if (const auto row = add_ordinary_row(truth, errors, format, ulp_format)) return *row;
  return add_row<double>(truth, errors,
                         minus(rounded_matrix(format, 1, truth.size(), truth), truth), ulp_format);
}

/// The same figures in plain doubles, for a row that has no extreme value.
std::optional<Squares> ErrorSums::add_ordinary_row(std::span<const double> truth,
                                                   std::span<const double> errors,
                                                   const Format& format, const Format& ulp_format) {
  using namespace engine::lanes;
  const bool whole = format.is_integer();
  if (!format.is_signed || (!whole && !format.is_ieee_style()) ||
      format.fraction_bits > fraction_bits_seen_by_double || format.min_exponent() < -300 ||
      whole != ulp_format.is_integer()) {
    return {};
  }
  // An integer's last place is that of a float whose exponent is always 0.
  const double most = whole ? 1 : infinite;
  const double least = two_to(format.min_exponent());
  const double to_magic = 1.5 * two_to(52 - (whole ? 0 : format.fraction_bits));
  double squares = 0;
  double error_squares = 0;
  double floor_squares = 0;
  double error_sum = 0;
  double largest = 0;
  for (std::size_t i = 0; i < truth.size(); ++i) {
    const double magic = lesser(greater(power_of(truth[i]), least), most) * to_magic;
    const double floor = ((truth[i] + magic) - magic) - truth[i];
    squares += truth[i] * truth[i];
    error_squares += errors[i] * errors[i];
    floor_squares += floor * floor;
    error_sum += errors[i];
    largest = greater(largest, magnitude(truth[i]));
  }
  const auto is_zero = [](double x) { return x == 0; };
  if (!is_ordinary(squares) || largest > largest_value(format) ||
      !(is_ordinary(error_squares) || std::ranges::all_of(errors, is_zero))) {
    return {};
  }
  const double least_ulp = two_to(ulp_format.min_exponent());
  const double ulps_in_one = two_to(whole ? 0 : ulp_format.fraction_bits);
  double worst = worst_ulps_;
  for (std::size_t i = 0; i < truth.size(); ++i) {
    const double power = lesser(greater(power_of(truth[i]), least_ulp), most);
    const double ulps = magnitude(errors[i]) * ulps_in_one * reciprocal(power);
    worst = greater(worst, ulps);
    ulps_.add(ulps);
  }
  worst_ulps_ = worst;
  outputs_ += truth.size();
  floor_squares_ += floor_squares;
  error_sum_ += error_sum;
  return Squares{squares, error_squares};
}

void ErrorSums::close_row(const Squares& row, std::optional<std::size_t> index) {
  squares_ += row;
  if (index) {
    open_rows_.resize(std::max(open_rows_.size(), *index + 1));
    open_rows_[*index] += row;
  } else {
    worst_row_ = std::max(worst_row_, row.relative());
  }
}

ErrorSums& ErrorSums::operator+=(const ErrorSums& other) {
  outputs_ += other.outputs_;
  non_finite_ += other.non_finite_;
  squares_ += other.squares_;
  floor_squares_ += other.floor_squares_;
  error_sum_ += other.error_sum_;
  worst_ulps_ = std::max(worst_ulps_, other.worst_ulps_);
  worst_row_ = std::max(worst_row_, other.worst_row_);
  open_rows_.insert(open_rows_.end(), other.open_rows_.begin(), other.open_rows_.end());
  ulps_ += other.ulps_;
  return *this;
}

Errors ErrorSums::errors() const {
  Errors errors{.outputs = outputs_, .non_finite = non_finite_, .ulps = ulps_};
  if (outputs_ != non_finite_) {
    errors.finite_relative = squares_.relative();
    // Sums that are all zero have no floor, which tells them from sums that a unit got right.
    if (squares_.truth != 0)
      errors.rounding_floor = Squares{squares_.truth, floor_squares_}.relative();
  }
  if (non_finite_ != 0) {
    errors.relative = errors.worst_ulps = errors.mean_signed = INFINITY;
    errors.worst_row = errors.bias = INFINITY;
    errors.percentile_ulps.fill(INFINITY);
  }
  if (non_finite_ != 0 || outputs_ == 0) return errors;

  const auto count = static_cast<long double>(outputs_);
  const double bias = Squares{squares_.truth, error_sum_ * error_sum_ / count}.relative();
  errors.relative = errors.finite_relative;
  errors.worst_ulps = worst_ulps_;
  errors.mean_signed = static_cast<double>(error_sum_ / count);
  errors.bias = error_sum_ < 0 ? -bias : bias;
  double worst_row = worst_row_;
  for (const Squares& row : open_rows_) worst_row = std::max(worst_row, row.relative());
  errors.worst_row = worst_row;
  for (std::size_t i = 0; i < percentile_shares.size(); ++i)
    errors.percentile_ulps[i] = std::min(ulps_.percentile(percentile_shares[i]), worst_ulps_);
  return errors;
}

}  // namespace guardbit::values
