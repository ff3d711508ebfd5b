#include "units/exact/sliced_product.hpp"

#include <algorithm>
#include <array>
#include <bitset>
#include <cmath>
#include <cstring>

#include "units/engine/cpu/buffer.hpp"
#include "units/engine/cpu/elements.hpp"
#include "units/engine/plan/slices.hpp"
#include "units/engine/plan/sums.hpp"

namespace guardbit::exact {
namespace {

using engine::cpu::Buffer;
using engine::cpu::round_up;

/// Columns of B packed at a time, and its rows: together they stay in the second cache.
constexpr std::size_t most_depth = 512;
constexpr std::size_t block_columns = 128;
/// Depths are padded to this, so that half a group is a whole number of the widest vectors.
constexpr std::size_t depth_step = 16;
/// A multiple of every group's lines, and of every vector's lanes.
constexpr int period = 96;
/// A group's lines are read this far at a time, so that what they interleave in stays in the cache.
constexpr std::size_t read_depth = 64;

/// The elements of A or B, times their scales.
class Side {
 public:
  /// With `scales_apart`, read() leaves the scales out.
  Side(const Operands& operands, bool is_a, Complement complement, bool scales_apart)
      : values_(is_a ? operands.a : operands.b),
        scales_(is_a ? operands.scale_a : operands.scale_b),
        length_((is_a ? operands.a : operands.b).columns()),
        scale_block_(operands.scale_block * (!is_a && operands.is_sparse() ? 2 : 1)),
        complement_(complement == (is_a ? Complement::a : Complement::b)),
        scales_apart_(scales_apart) {}

  double scale_at(std::size_t line, std::size_t k) const {
    return scales_.at(line, k / scale_block_);
  }

  double at(std::size_t line, std::size_t k) const {
    const double x = values_.at(line, k);
    if (complement_) return 1 - x;
    return scale_block_ != 0 ? x * scale_at(line, k) : x;
  }

  /// Returns how many of the `count` lie within the line.
  std::size_t read(std::size_t line, std::size_t first, std::size_t count, double* to,
                   std::size_t step) const {
    count = first < length_ ? std::min(count, length_ - first) : 0;
    values_.read({line * length_ + first, count}, to, step);
    for (std::size_t i = 0; complement_ && i < count; ++i) to[i * step] = 1 - to[i * step];
    for (std::size_t i = 0; scale_block_ != 0 && !scales_apart_ && i < count;) {
      const std::size_t block = (first + i) / scale_block_;
      const double scale = scales_.at(line, block);
      const std::size_t end = std::min(count, (block + 1) * scale_block_ - first);
      for (; i < end; ++i) to[i * step] *= scale;
    }
    return count;
  }

  /// Interleaves `count` elements of each of `lines`, with `step` places for each k.
  void read_group(std::size_t line, std::size_t lines, std::size_t first, std::size_t count,
                  double* to, std::size_t step) const {
    if (lines < step || first + count > length_) std::fill_n(to, count * step, 0.0);
    for (std::size_t k = 0; k < count; k += read_depth) {
      const std::size_t part = std::min(read_depth, count - k);
      for (std::size_t i = 0; i < lines; ++i) {
        values_.prefetch(line + step + i, first + k, part);
        read(line + i, first + k, part, to + k * step + i, step);
      }
    }
  }

 private:
  engine::cpu::ElementReader values_;
  engine::cpu::ElementReader scales_;
  std::size_t length_;
  std::size_t scale_block_;
  bool complement_;
  bool scales_apart_;
};

/// For each k, the values of a few lines.
struct Slice {
  Buffer<std::uint32_t> places;                                    ///< As ExactTile takes them.
  std::array<double, engine::cpu::ExactTile::most_columns> units;  ///< Of each line's integers.
  bool listed = false;  ///< Only the k in `ks` have a value that is not zero.
  std::vector<int> ks;
  std::bitset<most_depth> used;  ///< The same k, as a set.
};

/// A few lines of one side, in slices. It keeps its memory from one use to the next.
struct Group {
  std::vector<Slice> slices;
  std::size_t count = 0;
};

/// Whether the significands are so short that one slice of integers holds nearly every value.
bool suits_integers(const Matrix& values, const Matrix& scales) {
  const Format& format = values.format();
  const int scale_bits = scales.empty() ? 0 : scales.format().fraction_bits;
  return format.fraction_bits + scale_bits <= (format.is_integer() ? 11 : 5);
}

/// Whether narrow elements lie in long blocks under f32 scales, as a kernel's own are. It is then
/// faster to scale each block's sums than its elements.
bool suits_scales_apart(const Operands& operands) {
  const auto block = static_cast<std::size_t>(operands.scale_block);
  const auto suits = [](const Matrix& values, const Matrix& scales) {
    if (scales.format() != formats::f32 || !suits_integers(values, {})) return false;
    for (std::size_t i = 0; i < scales.size(); ++i) {
      if (!std::isfinite(scales.value(0, i))) return false;
    }
    return true;
  };
  return block >= 64 && (block % depth_step == 0 || block >= operands.products()) &&
         !operands.is_sparse() && suits(operands.a, operands.scale_a) &&
         suits(operands.b, operands.scale_b);
}

class SlicedProduct {
 public:
  SlicedProduct(const engine::cpu::Kernels& kernels, const Operands& operands,
                Complement complement, std::size_t row, std::size_t column, Expansions& sums)
      : kernels_(kernels),
        operands_(operands),
        stretch_(operands.is_sparse() ? 2 : 1),
        scales_apart_(suits_scales_apart(operands)),
        a_(operands, true, complement, scales_apart_),
        b_(operands, false, complement, scales_apart_),
        may_be_tiny_(operands.a.format().exponent_bits > 8 ||
                     operands.b.format().exponent_bits > 8),
        in_integers_(scales_apart_ || (suits_integers(operands.a, operands.scale_a) &&
                                       suits_integers(operands.b, operands.scale_b))),
        row_(row),
        column_(column),
        sums_(sums),
        width_(sums.tile_columns()),
        capacity_(std::min(most_depth, round_up(operands.products() * stretch_, depth_step))),
        rest_(capacity_ * std::max(width_, height)),
        stored_(capacity_),
        a_groups_(round_up(sums.rows(), height) / height),
        b_groups_(block_columns / width_) {}

  void run(const Report& progress) {
    const std::size_t length = operands_.products() * stretch_;
    for (first_ = 0; first_ < length; first_ += depth_) {
      const std::size_t block = scales_apart_ ? operands_.scale_block : length;
      const std::size_t end = std::min(length, (first_ / block + 1) * block);
      depth_ = std::min(capacity_, round_up(end - first_, depth_step));
      for (std::size_t i = 0; i < a_groups_.size(); ++i) pack_a(i * height, a_groups_[i]);
      for (std::size_t column = 0; column < sums_.columns(); column += block_columns) {
        const std::size_t groups =
            round_up(std::min(block_columns, sums_.columns() - column), width_) / width_;
        for (std::size_t j = 0; j < groups; ++j) pack_b(column + j * width_, b_groups_[j]);
        for (std::size_t i = 0; i < a_groups_.size(); ++i) {
          const Group& next = a_groups_[(i + 1) % a_groups_.size()];
          for (std::size_t j = 0; j < groups; ++j) {
            multiply(a_groups_[i], b_groups_[j], next, i * height, column + j * width_);
          }
        }
      }
      progress(sums_.rows() * sums_.columns() * std::min(depth_, end - first_) / stretch_);
    }
  }

 private:
  static constexpr std::size_t height = Expansions::tile_rows;
  using Tile = std::array<double, height * engine::cpu::ExactTile::most_columns>;

  void pack_a(std::size_t row, Group& group) {
    const std::size_t lines = std::min(height, sums_.rows() - row);
    if (operands_.is_sparse()) {
      spread_a(row, lines);
    } else {
      a_.read_group(row_ + row, lines, first_, depth_, rest_.data(), height);
    }
    slice(height, group,
          [&](std::size_t i, std::size_t k, double x) { add_one_of_a(row + i, k, x); });
  }

  /// A sparse A is spread out over the columns of B that it meets.
  void spread_a(std::size_t row, std::size_t lines) {
    std::fill_n(rest_.data(), depth_ * height, 0.0);
    for (std::size_t i = 0; i < lines; ++i) {
      const std::size_t count = a_.read(row_ + row + i, first_ / 2, depth_ / 2, stored_.data(), 1);
      for (std::size_t k = 0; k < count; ++k) {
        const std::size_t column = operands_.b_column(row_ + row + i, first_ / 2 + k);
        double& place = rest_[(column - first_) * height + i];
        place == 0 ? void(place = stored_[k]) : add_one_of_a(row + i, column, stored_[k]);
      }
    }
  }

  void pack_b(std::size_t column, Group& group) {
    const std::size_t lines = std::min(width_, sums_.columns() - column);
    b_.read_group(column_ + column, lines, first_, depth_, rest_.data(), width_);
    slice(width_, group,
          [&](std::size_t j, std::size_t k, double y) { add_one_of_b(column + j, k, y); });
  }

  /// Products with an element of B that slices cannot hold are left to add_one_of_b().
  void add_one_of_a(std::size_t row, std::size_t k, double x) {
    for (std::size_t column = 0; column < sums_.columns(); ++column) {
      const double y = b_.at(column_ + column, k);
      if (engine::lanes::can_slice(y)) sums_.add_product(row, column, x, y);
    }
  }

  void add_one_of_b(std::size_t column, std::size_t k, double y) {
    const std::size_t stored = operands_.is_sparse() ? operands_.chunk / 2 : 1;
    const std::size_t first = k / (stored * stretch_) * stored;
    const std::size_t end = std::min(first + stored, operands_.products());
    for (std::size_t row = 0; row < sums_.rows(); ++row) {
      for (std::size_t product = first; product < end; ++product) {
        if (operands_.b_column(row_ + row, product) != k) continue;
        sums_.add_product(row, column, a_.at(row_ + row, product), y);
      }
    }
  }

  /// Takes out of `rest_` what slices cannot hold, and gives each to add_one(line, k, value).
  template <class AddOne>
  void set_aside(std::size_t lines, AddOne add_one) {
    for (std::size_t line = 0; line < lines; ++line) {
      bool all_nan = false;
      for (std::size_t k = 0; k < depth_; ++k) {
        double& x = rest_[k * lines + line];
        if (engine::lanes::can_slice(x)) continue;
        if (!all_nan) add_one(line, first_ + k, x);
        // Nothing changes a line's sums after a NaN, unless a sparse A may pass it by.
        all_nan |= std::isnan(x) && !operands_.is_sparse();
        x = 0;
      }
    }
  }

  template <class AddOne>
  void slice(std::size_t lines, Group& group, AddOne add_one) {
    const std::size_t count = depth_ * lines;
    std::array<double, period> magic{};
    if (may_be_tiny_ || !find_magic(lines, magic)) {
      set_aside(lines, add_one);
      find_magic(lines, magic);
    }
    group.count = 0;
    for (bool more = true; more;) {
      if (group.count == group.slices.size()) {
        group.slices.push_back(
            {Buffer<std::uint32_t>(in_integers_ ? capacity_ / 2 * lines : 2 * capacity_ * lines)});
      }
      Slice& slice = group.slices[group.count++];
      const auto take = in_integers_ ? kernels_.take_integers : kernels_.take_slice;
      more = take(rest_.data(), magic.data(), period, slice.places.data(), count);
      for (std::size_t line = 0; line < lines; ++line)
        slice.units[line] = engine::lanes::power_of(magic[line]) * 0x1p-52;
      slice.listed = group.count > 1 && list_used(slice, lines);
      if (more) find_magic(lines, magic);
    }
  }

  /// Returns whether every line's norm is finite.
  bool find_magic(std::size_t lines, std::array<double, period>& magic) const {
    kernels_.sum_squares(rest_.data(), period, magic.data(), depth_ * lines);
    bool finite = true;
    for (std::size_t line = 0; line < lines; ++line) {
      double squares = 0;
      for (int i = static_cast<int>(line); i < period; i += lines) squares += magic[i];
      finite &= std::isfinite(squares);
      // The margin keeps an element from rounding up to 2^15.
      const double own = in_integers_ ? engine::lanes::magic_for(squares * 1.001, 15)
                                      : engine::lanes::magic_for(squares);
      for (int i = static_cast<int>(line); i < period; i += lines) magic[i] = own;
    }
    return finite;
  }

  /// Returns whether so few k are used that the list is worth following.
  bool list_used(Slice& slice, std::size_t lines) const {
    slice.ks.clear();
    slice.used.reset();
    const std::size_t words = in_integers_ ? lines : 2 * lines;
    for (std::size_t k = 0; k < places() && 4 * slice.ks.size() < 3 * places(); ++k) {
      Bits any = 0;
      for (std::size_t i = 0; i < words; i += 2) {
        Bits two = 0;
        std::memcpy(&two, &slice.places[k * words + i], sizeof two);
        any |= two;
      }
      if (any == 0) continue;
      slice.ks.push_back(static_cast<int>(k));
      slice.used.set(k);
    }
    return 4 * slice.ks.size() < 3 * places();
  }

  /// Of one line, in a slice.
  std::size_t places() const { return in_integers_ ? depth_ / 2 : depth_; }

  void multiply(const Group& a, const Group& b, const Group& next_a, std::size_t row,
                std::size_t column) {
    alignas(64) Tile tile;
    sums_.prefetch_tile(row, column);
    for (const Slice& x : std::span(a.slices).first(a.count)) {
      for (const Slice& y : std::span(b.slices).first(b.count)) {
        if (x.listed && y.listed && (x.used & y.used).none()) continue;
        const Slice& thinner = !y.listed || (x.listed && x.ks.size() < y.ks.size()) ? x : y;
        const std::size_t count = thinner.listed ? thinner.ks.size() : places();
        (in_integers_ ? kernels_.multiply_integers : kernels_.multiply_slices)(
            {x.places.data(), y.places.data(), thinner.listed ? thinner.ks.data() : nullptr,
             static_cast<int>(count), next_a.slices[0].places.data(), x.units.data(),
             y.units.data()},
            tile.data());
        if (scales_apart_) scale_tile(row, column, tile);
        sums_.add_tile(row, column, tile.data());
      }
    }
  }

  /// Multiplies a tile by its scales, and adds what that rounds off to the sums.
  void scale_tile(std::size_t row, std::size_t column, Tile& tile) {
    std::array<double, engine::cpu::ExactTile::most_columns> of_b{};
    for (std::size_t j = 0; j < std::min(width_, sums_.columns() - column); ++j)
      of_b[j] = b_.scale_at(column_ + column + j, first_);
    alignas(64) Tile factors{};
    for (std::size_t i = 0; i < std::min(height, sums_.rows() - row); ++i) {
      const double of_a = a_.scale_at(row_ + row + i, first_);
      for (std::size_t j = 0; j < width_; ++j) factors[i * width_ + j] = of_a * of_b[j];
    }
    alignas(64) Tile rest;
    kernels_.scale_limb(tile.data(), factors.data(), rest.data(), height * width_);
    sums_.add_tile(row, column, rest.data());
  }

  const engine::cpu::Kernels& kernels_;
  const Operands& operands_;
  const std::size_t stretch_;  ///< Columns of B for each product.
  const bool scales_apart_;
  const Side a_;
  const Side b_;
  const bool may_be_tiny_;  ///< Or huge: finite values may lie outside the slices' range.
  const bool in_integers_;
  const std::size_t row_;
  const std::size_t column_;
  Expansions& sums_;
  const std::size_t width_;
  const std::size_t capacity_;
  std::size_t first_ = 0;  ///< The columns of B in hand.
  std::size_t depth_ = 0;
  engine::cpu::Buffer<double> rest_;  ///< What is not yet in a slice.
  Buffer<double> stored_;
  std::vector<Group> a_groups_;
  std::vector<Group> b_groups_;
};

/// For products that a double holds.
void add_one_output(const Operands& operands, std::size_t row, std::size_t column,
                    Expansions& sums) {
  std::vector<double> a(operands.a.columns());
  std::vector<double> b(operands.b.columns());
  engine::cpu::ElementReader(operands.a).read({row * a.size(), a.size()}, a.data());
  engine::cpu::ElementReader(operands.b).read({column * b.size(), b.size()}, b.data());
  double total = 0;
  for (std::size_t k = 0; k < a.size(); ++k) {
    const auto sum = engine::lanes::Pair<double>::sum(total, a[k] * b[operands.b_column(row, k)]);
    total = sum.high;
    if (std::abs(sum.low) > 0) sums.add_product(0, 0, sum.low, 1);
  }
  sums.add_product(0, 0, total, 1);
}

}  // namespace

void add_sliced_products(const engine::cpu::Kernels& kernels, const Operands& operands,
                         Complement complement, std::size_t row, std::size_t column,
                         Expansions& sums, const Report& progress) {
  // One output would fill little of a tile.
  const bool alone = sums.rows() * sums.columns() == 1 && !operands.is_scaled() &&
                     complement == Complement::neither &&
                     engine::lanes::fits_f32(operands.a.format()) &&
                     engine::lanes::fits_f32(operands.b.format());
  alone ? add_one_output(operands, row, column, sums)
        : SlicedProduct(kernels, operands, complement, row, column, sums).run(progress);
}

}  // namespace guardbit::exact
