#include "units/energy/sample.hpp"

#include <algorithm>
#include <cmath>

#include "units/engine/cpu/elements.hpp"

namespace guardbit::energy {
namespace {

constexpr std::size_t most_patches = 96;
/// A patch holds a step of any design.
constexpr std::size_t patch_products = arithmetic::max_fused_terms;

/// Anything that is not finite counts as zero.
double finite_or_zero(double value) { return std::isfinite(value) ? value : 0; }

/// For each column, the values of a patch's lines, times their scales.
using Columns = std::vector<std::array<double, Patch::side>>;

Columns columns_of(const Matrix& values, const Matrix& scales, std::size_t scale_block) {
  Columns columns(values.columns());
  const engine::cpu::ElementReader reader(values);
  const engine::cpu::ElementReader scale_reader(scales);
  std::vector<double> line(values.columns());
  for (std::size_t i = 0; i < values.rows() && !line.empty(); ++i) {
    reader.read({i * line.size(), line.size()}, line.data());
    const std::size_t block = scale_block != 0 ? scale_block : line.size();
    for (std::size_t first = 0; first < line.size(); first += block) {
      const bool is_scaled = first / block < scales.columns();
      const double scale = is_scaled ? finite_or_zero(scale_reader.at(i, first / block)) : 1;
      for (std::size_t k = first; k < std::min(first + block, line.size()); ++k)
        columns[k][i] = finite_or_zero(line[k]) * scale;
    }
  }
  return columns;
}

/// The operands of a patch's outputs.
class PatchFactors {
 public:
  explicit PatchFactors(const Operands& own)
      : own_(own),
        a_(columns_of(own.a, own.scale_a, own.scale_block)),
        b_(columns_of(own.b, own.scale_b, own.scale_block * (own.is_sparse() ? 2UL : 1UL))) {}

  /// Adds products `first` to `end` to their sums.
  void advance(Patch::Sums& sums, std::size_t first, std::size_t end) const {
    for (std::size_t i = 0; i < own_.m(); ++i) {
      std::array<double, Patch::side> row;
      std::copy_n(&sums[i * Patch::side], Patch::side, row.begin());
      for (std::size_t k = first; k < end; ++k) {
        const auto& b = b_[own_.b_column(i, k)];
        for (std::size_t j = 0; j < Patch::side; ++j) row[j] += a_[k][i] * b[j];
      }
      std::ranges::copy(row, &sums[i * Patch::side]);
    }
  }

 private:
  const Operands& own_;
  Columns a_;
  Columns b_;
};

Sampler::Chain::Spot spot_at(const Matrix& c, std::size_t row, std::size_t column) {
  Sampler::Chain::Spot spot{row, column};
  for (std::size_t i = 0; i < std::min(Patch::side, c.rows()); ++i) {
    for (std::size_t j = 0; j < std::min(Patch::side, c.columns()); ++j)
      spot.sums[i * Patch::side + j] = finite_or_zero(c.value(row + i, column + j));
  }
  return spot;
}

/// `own` has the spot's outputs alone.
Patch patch_at(const Sampler::Chain::Spot& spot, const Operands& own, std::size_t k,
               std::size_t step) {
  const std::size_t span = (patch_products + step - 1) / step * step;
  const std::size_t start = k / span * span;
  return {.operands = own.slice(start, std::min(span, own.products() - start)),
          .first = k - start,
          .c = spot.sums};
}

}  // namespace

std::pair<std::size_t, std::size_t> patch_corner(std::size_t index, std::size_t rows,
                                                 std::size_t columns) {
  // Steps of 1/p and 1/p², for the plastic number p, fill a square most evenly.
  const auto along = [&](double step, std::size_t size) {
    const double at = std::fmod(0.5 + step * static_cast<double>(index), 1.0);
    const std::size_t corner = static_cast<std::size_t>(at * static_cast<double>(size));
    return std::min(corner / Patch::side * Patch::side, size - std::min(size, Patch::side));
  };
  return {along(0.7548776662, rows), along(0.5698402910, columns)};
}

/// SplitMix64, as a share of 1.
double Sampler::draw() {
  std::uint64_t x = ++draws_ * 0x9E3779B97F4A7C15;
  x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9;
  x = (x ^ x >> 27) * 0x94D049BB133111EB;
  return static_cast<double>((x ^ x >> 31) >> 11) * 0x1p-53;
}

Sampler::Chain Sampler::begin(const Matrix& c) {
  // Spots lie ever further apart, so that short work has enough and long work costs little.
  constexpr double first_spots = 8;
  constexpr double widest_spacing = 16384;
  const auto outputs = static_cast<double>(c.size());
  outputs_ += outputs;
  Chain chain{.outputs_each = std::min(outputs_ / first_spots, widest_spacing)};
  const auto spots = static_cast<std::size_t>(outputs / chain.outputs_each + draw());
  for (std::size_t i = 0; i < spots && !c.empty(); ++i) {
    const auto [row, column] = patch_corner(draws_ + i, c.rows(), c.columns());
    chain.spots.push_back(spot_at(c, row, column));
  }
  return chain;
}

Sampler::Chain Sampler::begin_patch(const Matrix& c) { return {{spot_at(c, 0, 0)}}; }

void Sampler::add(Chain& chain, const Operands& operands, std::size_t step, std::size_t kind,
                  std::span<const float> factors) {
  const std::size_t products = operands.products();
  for (Chain::Spot& spot : chain.spots) {
    for (std::size_t i = 0; i < spot.sums.size(); ++i) {
      const std::size_t row = spot.row + i / Patch::side;
      if (row < factors.size()) spot.sums[i] *= factors[row];
    }
    const Operands own =
        operands.outputs(spot.row, spot.column, std::min(Patch::side, operands.m()),
                         std::min(Patch::side, operands.n()));
    const PatchFactors values(own);
    for (std::size_t k = 0; k < products; k += step) {
      const std::size_t end = std::min(k + step, products);
      const double priority = draw() / (chain.outputs_each * static_cast<double>(end - k));
      if (heap_.size() == most_patches && priority < heap_.front().priority) {
        std::ranges::pop_heap(heap_, {}, &Entry::priority);
        heap_.pop_back();
      }
      if (heap_.size() < most_patches) {
        Patch& patch = heap_.emplace_back(Entry{priority, patch_at(spot, own, k, step)}).patch;
        patch.before = chain.products + k;
        patch.kind = kind;
        std::ranges::push_heap(heap_, {}, &Entry::priority);
      }
      values.advance(spot.sums, k, end);
    }
  }
  chain.products += products;
}

std::vector<Patch> Sampler::patches() const {
  std::vector<Patch> all;
  for (const Entry& entry : heap_) all.push_back(entry.patch);
  return all;
}

}  // namespace guardbit::energy
