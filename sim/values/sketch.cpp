#include "sim/values/sketch.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <numeric>
#include <vector>

#include "isa/support/parallel.hpp"
#include "units/exact/exact_sums.hpp"

namespace guardbit::values {
namespace {

constexpr double most_standard_error = 0.02;
constexpr std::size_t fewest_buckets = 128;

/// Deals rows evenly into buckets, in a random order and with random signs.
class Deal {
 public:
  Deal(std::size_t rows, std::size_t fold, std::uint64_t seed)
      : buckets(std::min(rows, std::max(fewest_buckets, rows / fold))), order_(rows), signs_(rows) {
    const auto random = [&] {  // Knuth's generator, from MMIX.
      return (seed = seed * 6364136223846793005U + 1442695040888963407U) >> 33;
    };
    std::iota(order_.begin(), order_.end(), 0);
    for (std::size_t i = 0; i < rows; ++i) {
      std::swap(order_[i], order_[random() % (i + 1)]);
      signs_[i] = random() >> 30 != 0 ? -1 : 1;
    }
  }

  /// The sums of the buckets' rows.
  Matrix of(const DenseRows& rows, int threads) const {
    constexpr std::size_t step = 8;  // A fixed count, which the compiler vectorises.
    Matrix sums(formats::f64, buckets, rows.columns());
    parallel_for(buckets, threads, [&](std::size_t bucket) {
      std::vector<std::array<double, step>> sum(rows.columns() / step + 1);
      std::vector<double> row(sum.size() * step);
      for (std::size_t i = bucket; i < order_.size(); i += buckets) {
        rows.read(order_[i], row.data());
        const double sign = signs_[i];
        for (std::size_t j = 0; j < sum.size(); ++j) {
          std::array<double, step> next;
          for (std::size_t k = 0; k < step; ++k) next[k] = sum[j][k] + sign * row[j * step + k];
          sum[j] = next;
        }
      }
      std::memcpy(sums.row_data(bucket), sum.data(), sums.row_bytes());
    });
    return sums;
  }

  /// What this deal adds to the variance of the squared norm of `x`, whose lines are its buckets.
  /// That grows with how alike the lines are, so a few pairs of them are compared.
  double variance(const std::vector<double>& x, std::size_t line_step, std::size_t step) const {
    constexpr std::size_t pairs = 4;
    if (buckets == order_.size()) return 0;
    double alike = 0;
    for (std::size_t i = 0; i < buckets * pairs; ++i) {
      const double* one = &x[i / pairs * line_step];
      const double* other = &x[(i / pairs + 1 + i % pairs) % buckets * line_step];
      double dot = 0;
      for (std::size_t k = 0; k < x.size() / buckets; ++k) dot += one[k * step] * other[k * step];
      alike += dot * dot;
    }
    const double shared = 1 - static_cast<double>(buckets) / static_cast<double>(order_.size());
    return 2 * shared * alike / pairs;
  }

  const std::size_t buckets;

 private:
  std::vector<std::size_t> order_;
  std::vector<double> signs_;
};

std::vector<double> sketch(const Sums& sums, const Deal& down, const Deal& across,
                           const exact::ExactOptions& options) {
  Matrix c(formats::f64, down.buckets, across.buckets);
  if (sums.c != nullptr) {
    const Matrix turned = down.of(DenseRows(*sums.c), options.threads).transposed();
    c = across.of(DenseRows(turned), options.threads).transposed();
  }
  exact::ExactSums product(c, options);
  product.add_products(
      {down.of(sums.factors.a, options.threads), across.of(sums.factors.b, options.threads)});
  return product.values();
}

double squared_norm(const std::vector<double>& x) {
  return std::inner_product(x.begin(), x.end(), x.begin(), 0.0);
}

}  // namespace

std::optional<Norms> estimate_norms(const Sums& original, const Sums& changed,
                                    const exact::ExactOptions& options) {
  const std::size_t m = original.factors.a.rows();
  const std::size_t n = original.factors.b.rows();
  if (original.factors.a.columns() == 0) return {};
  for (const std::size_t fold : {8, 4}) {
    const Deal down(m, fold, 1);
    const Deal across(n, fold, 2);
    if (m * n == 0 || 16 * down.buckets * across.buckets > m * n) break;
    std::vector<double> truth;
    std::vector<double> lost;
    exact::ExactOptions each = options;
    each.threads = std::max(thread_count(options.threads) / 2, 1);
    parallel_for(2, options.threads, [&](std::size_t i) {
      (i == 0 ? truth : lost) = sketch(i == 0 ? original : changed, down, across, each);
    });
    const double whole = squared_norm(truth);
    const double kept = squared_norm(lost);
    for (std::size_t i = 0; i < lost.size(); ++i) lost[i] -= truth[i];
    const double error = squared_norm(lost);
    // The variance needs fourth powers, and the buckets' sums were rounded to doubles.
    if (!(whole > 0x1p-400 && whole < 0x1p400 && error > whole * 0x1p-80 && error < whole / 16))
      break;
    const double variance =
        down.variance(lost, across.buckets, 1) + across.variance(lost, 1, across.buckets);
    if (std::sqrt(variance) <= 2 * most_standard_error * error)
      return Norms{std::sqrt(error / whole), std::sqrt(kept / whole)};
  }
  return {};
}

}  // namespace guardbit::values
