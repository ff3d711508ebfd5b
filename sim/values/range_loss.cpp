#include "sim/values/range_loss.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "isa/support/parallel.hpp"
#include "isa/support/text.hpp"

namespace guardbit::values {
namespace {

struct ColumnLoss {
  long double squares = 0;  ///< Of the finite values that were given.
  Squares loss;
};

/// Whether rounding explains how far a value moved. Rounding in any direction moves a
/// value by less than its last place, which is `step` + `precision` times the value.
struct Tolerance {
  explicit Tolerance(const Format& type)
      : step(type.is_integer() ? 1 : 0),
        precision(type.is_integer() ? 0 : std::ldexp(1.0, -type.fraction_bits)) {}

  template <class Real>
  auto holds(Real before, Real after) const {
    const Real moved = after - before;
    const Real most = step + precision * (before < 0 ? -before : before);
    return (after != 0) & (moved < most) & (-moved < most);
  }

  double step;
  double precision;
};

/// Calls visit(before, after) for each row. Both are padded with zeros.
template <class Visit>
void for_each_row(const DenseRows& given, const DenseRows& received, Visit visit) {
  std::vector<double> before(given.columns() + 1);
  std::vector<double> after(std::max(given.columns(), received.columns()) + 1);
  for (std::size_t row = 0; row < given.rows(); ++row) {
    given.read(row, before.data());
    received.read(row, after.data());
    visit(before.data(), after.data());
  }
}

using Two = double __attribute__((vector_size(16)));

/// Of two columns.
struct Totals {
  Two sizes{};
  Two squares{};
  Two lost{};
};

std::vector<Totals> totals_of(const DenseRows& given, const DenseRows& received,
                              const Tolerance tolerance) {
  std::vector<Totals> totals((given.columns() + 1) / 2);
  for_each_row(given, received, [&](const double* before, const double* after) {
    for (Totals& it : totals) {
      const Two x{before[0], before[1]};
      const Two y{after[0], after[1]};
      it.sizes += x < 0 ? -x : x;
      it.squares += x * x;
      it.lost += tolerance.holds(x, y) ? Two{} : (y - x) * (y - x);
      before += 2;
      after += 2;
    }
  });
  return totals;
}

/// In doubles. Nothing if a value is extreme or not finite.
std::optional<std::vector<ColumnLoss>> ordinary_losses(const DenseRows& given,
                                                       const DenseRows& received,
                                                       const Tolerance tolerance, int threads) {
  // The strips do not depend on the threads, so that sums keep their order.
  const std::size_t rows = given.rows();
  std::vector<std::vector<Totals>> strips(std::clamp<std::size_t>(rows / 256, 1, 8));
  parallel_for(strips.size(), threads, [&](std::size_t i) {
    const std::size_t first = rows * i / strips.size();
    const std::size_t count = rows * (i + 1) / strips.size() - first;
    strips[i] = totals_of(given.part(first, count), received.part(first, count), tolerance);
  });
  std::vector<ColumnLoss> columns;
  for (std::size_t k = 0; k < given.columns(); ++k) {
    Totals it;
    for (const std::vector<Totals>& strip : strips) {
      const auto& [sizes, squares, lost] = strip[k / 2];
      it = {it.sizes + sizes, it.squares + squares, it.lost + lost};
    }
    const double size = it.sizes[k % 2];
    if (!(size < 0x1p300 && (size == 0 || size > 0x1p-300) && it.lost[k % 2] < 0x1p900)) return {};
    columns.push_back({it.squares[k % 2], {it.squares[k % 2], it.lost[k % 2]}});
  }
  return columns;
}

std::vector<ColumnLoss> column_losses(const DenseRows& given, const DenseRows& received,
                                      const Format& type, int threads = 1) {
  const Tolerance tolerance(type);
  if (auto columns = ordinary_losses(given, received, tolerance, threads))
    return *std::move(columns);
  std::vector<ColumnLoss> columns(given.columns());
  for_each_row(given, received, [&](const double* before, const double* after) {
    for (std::size_t k = 0; k < columns.size(); ++k) {
      const long double value = before[k];
      if (std::isfinite(value)) columns[k].squares += value * value;
      // A NaN, such as the scale of a block that holds an infinity, shows in the outputs.
      if (std::isnan(after[k])) continue;
      if (std::isfinite(value) != std::isfinite(after[k])) columns[k].loss.error = INFINITY;
      if (!std::isfinite(value) || !std::isfinite(after[k])) continue;
      columns[k].loss.add(value, tolerance.holds(before[k], after[k]) ? 0 : after[k] - value);
    }
  });
  return columns;
}

/// Each column counts as much as the partner's, if there is one.
Squares weighed(const std::vector<ColumnLoss>& columns, const std::vector<ColumnLoss>& partner) {
  Squares total;
  for (std::size_t k = 0; k < columns.size(); ++k) {
    const long double weight = partner.empty() ? 1 : partner[k].squares;
    const auto [truth, error] = columns[k].loss;
    total += {weight * truth, std::isinf(error) ? error : weight * error};
  }
  return total;
}

double tolerated_loss(const Format& type) {
  // Integers have no small values, so to them much rounding to zero is ordinary.
  if (type.is_integer()) return 0.5;
  return std::max(std::ldexp(0.5, -type.fraction_bits), least_spoiling_loss);
}

}  // namespace

Squares range_loss(const Matrix& given, const Matrix& received, const Format& type,
                   const Matrix& partner) {
  if (given.empty()) return {};
  const DenseRows other(partner);
  return weighed(column_losses(DenseRows(given), DenseRows(received), type),
                 partner.empty() ? std::vector<ColumnLoss>() : column_losses(other, other, type));
}

ProductLoss& ProductLoss::operator+=(const ProductLoss& other) {
  a += other.a;
  b += other.b;
  return *this;
}

ProductLoss range_loss(const Factors& given, const Factors& received,
                       const Instruction& instruction, int threads) {
  const std::vector<ColumnLoss> a = column_losses(given.a, received.a, instruction.a, threads);
  const std::vector<ColumnLoss> b = column_losses(given.b, received.b, instruction.b, threads);
  return {weighed(a, b), weighed(b, a)};
}

std::string why_spoilt(std::string_view name, const Format& type,
                       const matrices::ConversionCounts& counts, double share) {
  std::vector<std::string> causes;
  if (counts.flushed != 0) causes.push_back(with_commas(counts.flushed) + " flush to zero");
  if (counts.overflowed != 0) {
    causes.push_back(with_commas(counts.overflowed) +
                     (type.has_infinity() ? " overflow" : " overflow and saturate"));
  }
  if (causes.empty() || share <= tolerated_loss(type)) return "";
  return fmt::format(
      "{} does not fit the range of {}: of its {} values, {}, which loses {:.0f}% of it. Errors "
      "against what is left would say nothing about the unit, so scale {} to fit.",
      name, type.name(), with_commas(counts.values), join(causes, " and "),
      100 * std::min(share, 1.0), name);
}

void warn_of_losses(std::vector<std::string>& warnings, const std::string& name,
                    const Format& format, const matrices::ConversionCounts& counts,
                    std::string_view letter, std::string_view spoilt, bool block_scaled) {
  if (counts.overflowed + counts.flushed == 0) return;
  if (!spoilt.starts_with(letter)) spoilt = {};
  const char* fate = format.has_infinity() && !block_scaled ? ""
                     : format.has_nan()                     ? " (they saturate)"
                                                            : " or are NaN (they saturate)";
  warnings.push_back(fmt::format("{}: of {} values, {} overflow {}{} and {} flush to zero{}{}",
                                 name, with_commas(counts.values), with_commas(counts.overflowed),
                                 format.name(), fate, with_commas(counts.flushed),
                                 spoilt.empty() ? "" : ". ", spoilt));
}

}  // namespace guardbit::values
