#include "units/exact/expansions.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <boost/multiprecision/cpp_int.hpp>
#include <cmath>

#include "isa/number.hpp"
#include "isa/support/error.hpp"
#include "units/engine/plan/sums.hpp"

namespace guardbit::exact {
namespace {

using engine::cpu::round_up;
using TwoSum = engine::lanes::Pair<double>;

/// Each limb is far smaller than the one before, so a double's range holds fewer than this.
constexpr std::size_t any_limbs = 127;
/// What scaling keeps.
constexpr std::size_t scaled_limbs = 3;
constexpr std::size_t largest_tile = Expansions::tile_rows * engine::cpu::ExactTile::most_columns;

/// Sums finite doubles exactly, in parts that do not overlap (Shewchuk, 1997), and rounds once.
class NearestSum {
 public:
  void add(double x) {
    std::size_t kept = 0;
    for (std::size_t i = 0; i < count_; ++i) {
      const TwoSum sum = TwoSum::sum(x, parts_[i]);
      x = sum.high;
      if (sum.low != 0) parts_[kept++] = sum.low;
    }
    parts_[kept] = x;
    count_ = kept + 1;
  }

  double total() const {
    double high = 0;
    for (std::size_t i = count_; i-- > 0;) {
      const TwoSum sum = TwoSum::sum(high, parts_[i]);
      high = sum.high;
      if (sum.low == 0) continue;
      // The smaller parts matter only if this was a tie, and they lie on its far side.
      const double beyond = high + 2 * sum.low;
      const bool pushed = i > 0 && (parts_[i - 1] < 0) == (sum.low < 0);
      return pushed && beyond - high == 2 * sum.low ? beyond : high;
    }
    return high;
  }

 private:
  std::array<double, any_limbs + 1> parts_;  // Ascending in magnitude.
  std::size_t count_ = 0;
};

}  // namespace

/// A fixed-point sum that holds any product of two doubles. It is slow, and takes only the f64
/// values that lie too near the ends of a double's range for an expansion.
class WideSum {
 public:
  /// Of finite numbers.
  void add_product(double x, double y) { units_ += times(times(Integer(1) << point, x), y); }
  void scale(double factor) { units_ = times(units_, factor); }

  double nearest() const {
    if (units_ == 0) return 0;
    const Integer size = abs(units_);
    const int leading = std::max(static_cast<int>(msb(size)), point + formats::f64.min_exponent());
    const int last = leading - formats::f64.fraction_bits;
    const auto kept = static_cast<std::uint64_t>(size >> last);
    const bool up = rounds_up(Rounding::rne, false, (kept & 1) != 0, bit_test(size, last - 1),
                              static_cast<int>(lsb(size)) < last - 1, false);
    return std::ldexp(static_cast<double>(kept + up), last - point) * units_.sign();
  }

  /// Its leading 64 bits, with an exponent that a double may lack.
  long double leading_bits() const {
    if (units_ == 0) return 0;
    const Integer size = abs(units_);
    const int last = std::max(static_cast<int>(msb(size)) - 63, 0);
    const auto kept = static_cast<std::uint64_t>(size >> last);
    return std::ldexp(static_cast<long double>(kept), last - point) * units_.sign();
  }

 private:
  using Integer = boost::multiprecision::cpp_int;
  static constexpr int point = 2304;

  /// Drops what falls below 1.
  static Integer times(const Integer& integer, double factor) {
    const Number number = decode(formats::f64, std::bit_cast<Bits>(factor));
    const int shift = number.exponent - number.point;
    Integer size = abs(integer) * number.significand;
    shift >= 0 ? size <<= shift : size >>= -shift;
    return (integer < 0) != number.negative ? Integer(-size) : size;
  }

  Integer units_;  ///< Of 2^-point.
};

Expansions::Expansions(const engine::cpu::Kernels& kernels, std::size_t rows, std::size_t columns)
    : kernels_(kernels),
      rows_(rows),
      columns_(columns),
      tile_columns_(engine::cpu::ExactTile::columns(kernels.vector_bytes)),
      size_(round_up(rows, tile_rows) * round_up(columns, tile_columns_)) {
  add_limb();
}

Expansions::Expansions(Expansions&&) noexcept = default;
Expansions::~Expansions() = default;

std::size_t Expansions::place(std::size_t row, std::size_t column) const {
  const std::size_t within = row % tile_rows;
  return (row - within) * round_up(columns_, tile_columns_) + column / tile_columns_ * tile_size() +
         within * tile_columns_ + column % tile_columns_;
}

void Expansions::add_limb() { std::fill_n(limbs_.emplace_back(size_).data(), size_, 0.0); }

void Expansions::prefetch(std::size_t at, std::size_t count) const {
  constexpr std::size_t cache_line = 64 / sizeof(double);
  for (const Limb& limb : limbs_) {
    for (std::size_t i = 0; i < count; i += cache_line) __builtin_prefetch(&limb[at + i], 0, 2);
  }
  asm volatile("");  // GCC drops the calls to a function that only prefetches.
}

void Expansions::prefetch_tile(std::size_t row, std::size_t column) const {
  prefetch(place(row, column), tile_size());
}

void Expansions::add_carries(std::size_t at, double* carries, std::size_t count,
                             std::size_t most_limbs) {
  for (std::size_t i = 0; i < most_limbs; ++i) {
    if (i == limbs_.size()) add_limb();
    if (!kernels_.add_to_limb(&limbs_[i][at], carries, count)) return;
  }
  ensure(most_limbs != any_limbs, "an expansion has room for every carry");
}

void Expansions::add_tile(std::size_t row, std::size_t column, double* tile) {
  add_carries(place(row, column), tile, tile_size(), any_limbs);
}

void Expansions::add_all(const double* values, std::size_t step) {
  for (std::size_t row = 0; row < rows_; row += tile_rows) {
    for (std::size_t column = 0; column < columns_; column += tile_columns_) {
      std::array<double, largest_tile> tile{};
      for (std::size_t i = 0; i < std::min(tile_rows, rows_ - row); ++i) {
        std::copy_n(values + (row + i) * step + column, std::min(tile_columns_, columns_ - column),
                    &tile[i * tile_columns_]);
      }
      add_tile(row, column, tile.data());
    }
  }
}

void Expansions::add_product(std::size_t row, std::size_t column, double x, double y) {
  const std::size_t at = place(row, column);
  const double size = std::abs(x * y);
  if (!std::isfinite(x) || !std::isfinite(y)) {
    limbs_[0][at] += x * y;
  } else if (size > 1 / most_term && size < most_term) {
    add(at, x * y);
    add(at, std::fma(x, y, -(x * y)));
  } else if (x != 0 && y != 0) {
    std::unique_ptr<WideSum>& wide = wide_[at];
    if (!wide) wide = std::make_unique<WideSum>();
    wide->add_product(x, y);
  }
}

void Expansions::add(std::size_t at, double x) {
  for (std::size_t i = 0; std::abs(x) > 0; ++i) {
    if (i == limbs_.size()) add_limb();
    const TwoSum sum = TwoSum::sum(limbs_[i][at], x);
    limbs_[i][at] = sum.high;
    x = sum.low;
  }
}

void Expansions::scale_by_special(std::size_t row, double factor) {
  for (std::size_t column = 0; column < columns_; ++column) {
    const std::size_t at = place(row, column);
    limbs_[0][at] = plus(at, 0) * factor;
    wide_.erase(at);
  }
}

void Expansions::scale_rows(std::span<const double> factors) {
  const std::size_t strip = tile_rows * round_up(columns_, tile_columns_);
  const auto finite_factor = [&](std::size_t row) {
    return row < rows_ && std::isfinite(factors[row]) ? factors[row] : 1.0;
  };
  for (std::size_t row = 0; row < rows_; ++row) {
    if (!std::isfinite(factors[row])) scale_by_special(row, factors[row]);
  }
  for (auto& [at, wide] : wide_) {
    wide->scale(finite_factor(at / strip * tile_rows + at % tile_size() / tile_columns_));
  }
  std::vector<double> tile_factors(strip);
  std::vector<double> parts;
  for (std::size_t row = 0, at = 0; row < rows_; row += tile_rows, at += strip) {
    bool all_one = true;
    for (std::size_t i = 0; i < tile_rows; ++i) all_one &= finite_factor(row + i) == 1;
    if (all_one) continue;
    for (std::size_t i = 0; i < strip / tile_columns_; ++i) {
      std::fill_n(&tile_factors[i * tile_columns_], tile_columns_,
                  finite_factor(row + i % tile_rows));
    }
    // Each limb gives two exact parts, and they are added again from the largest down.
    parts.resize(2 * limbs_.size() * strip);
    for (std::size_t i = 0; i < limbs_.size(); ++i) {
      double* high = &parts[2 * i * strip];
      std::copy_n(&limbs_[i][at], strip, high);
      std::fill_n(&limbs_[i][at], strip, 0.0);
      kernels_.scale_limb(high, tile_factors.data(), high + strip, strip);
    }
    for (std::size_t part = 0; part < parts.size(); part += strip) {
      add_carries(at, &parts[part], strip, scaled_limbs);
    }
  }
}

bool Expansions::is_wide(std::size_t at, double x) const {
  return wide_.contains(at) && std::isfinite(limbs_[0][at]) && std::isfinite(x);
}

WideSum Expansions::wide_plus(std::size_t at, double x) const {
  WideSum sum = *wide_.at(at);
  for (const Limb& limb : limbs_) sum.add_product(limb[at], 1);
  sum.add_product(x, 1);
  return sum;
}

long double Expansions::long_plus(std::size_t row, std::size_t column, double x) const {
  const std::size_t at = place(row, column);
  return is_wide(at, x) ? wide_plus(at, x).leading_bits() : plus(at, x);
}

double Expansions::plus(std::size_t at, double x) const {
  if (is_wide(at, x)) return wide_plus(at, x).nearest();
  const double first = limbs_[0][at];
  if (!std::isfinite(first) || !std::isfinite(x)) return x + first;
  NearestSum sum;
  sum.add(x);
  for (const Limb& limb : limbs_) {
    if (limb[at] != 0) sum.add(limb[at]);
  }
  return sum.total();
}

void Expansions::add_row_to(std::size_t row, double* values) const {
  const bool two_limbs_at_most = limbs_.size() <= 2 && wide_.empty();
  const double* second = limbs_.size() > 1 ? limbs_[1].data() : nullptr;
  std::size_t tile = place(row, 0);
  // A row lies in short pieces, which the hardware does not foresee.
  const std::size_t to_next_row = row + 1 < rows_ ? place(row + 1, 0) - tile : 0;
  for (std::size_t column = 0; column < columns_; column += tile_columns_, tile += tile_size()) {
    prefetch(tile + to_next_row, tile_columns_);
    const std::size_t count = std::min(tile_columns_, columns_ - column);
    const double* first = &limbs_[0][tile];
    for (std::size_t j = 0; j < count; ++j) {
      double& value = values[column + j];
      if (two_limbs_at_most && (second == nullptr || second[tile + j] == 0)) {
        value += first[j];
      } else {
        const TwoSum sum = TwoSum::sum(value, first[j]);
        const bool rounds_once = two_limbs_at_most && sum.low == 0;
        value = rounds_once ? sum.high + second[tile + j] : plus(tile + j, value);
      }
    }
  }
}

}  // namespace guardbit::exact
