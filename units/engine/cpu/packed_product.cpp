#include "units/engine/cpu/packed_product.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "units/engine/cpu/buffer.hpp"
#include "units/engine/cpu/elements.hpp"

namespace guardbit::engine::cpu {
namespace {

/// A or B, as far as one piece uses it.
struct Side {
  Side(const Matrix& values, const Matrix& scales, const lanes::FactorPlan& plan,
       const std::vector<std::size_t>& lines, std::size_t output_step, std::size_t scale_block)
      : values(values),
        scales(scales),
        plan(plan),
        lines(lines),
        length(values.columns()),
        output_step(output_step),
        scale_block(scale_block) {}

  ElementReader values;
  ElementReader scales;
  const lanes::FactorPlan& plan;
  const std::vector<std::size_t>& lines;
  std::size_t length;
  std::size_t output_step;          ///< From one line's output to the next one's, in the piece.
  std::size_t scale_block;          ///< In this side's own columns; 0 for none.
  std::vector<std::uint32_t> keys;  ///< Of each line's draws, and zeros to fill a panel.
};

/// A range of one side's columns, packed for a kernel.
template <class Real>
struct Pack {
  Pack(std::size_t size, bool scaled, std::size_t fused_bytes) : values(size), exponents(size) {
    if (fused_bytes != 0) fused = Buffer<std::byte>(size * fused_bytes);
    if (scaled) scales = Buffer<Real>(size);
  }

  /// Fills `count` places, `step` apart, from `at` on. Past the line's end they are +0 times 1.
  void add_line(const Side& side, std::size_t line, std::size_t first, std::size_t count,
                std::size_t at, std::size_t step) {
    const std::size_t real = first < side.length ? std::min(count, side.length - first) : 0;
    if (real != 0) side.values.read({line * side.length + first, real}, &values[at], step);
    if (side.scale_block != 0) {
      side.scales.read_repeated(line, first, real, side.scale_block, &scales[at], step);
    }
    blank(at + real * step, count - real, step);
  }

  void blank(std::size_t at, std::size_t count, std::size_t step = 1) {
    for (std::size_t i = 0; i < count; ++i) values[at + i * step] = 0;
    for (std::size_t i = 0; scales.data() != nullptr && i < count; ++i) scales[at + i * step] = 1;
  }

  /// Calls on_refused(place) for each value that the kernel cannot take.
  template <class OnRefused>
  void prepare(const Method<Real>& method, const Side& side, std::size_t count, bool in_panel,
               OnRefused on_refused) {
    if (method.prepare == nullptr) return;
    const std::size_t whole = round_up(count, method.width);
    blank(count, whole - count);
    extent = method.prepare(side.plan,
                            {values.data(), scales.data(), exponents.data(), whole, in_panel});
    for (std::size_t at = 0; extent.any_refused && at < count; ++at) {
      if (values[at] != refused<Real>) continue;
      values[at] = 0;
      on_refused(at);
    }
  }

  Buffer<Real> values;
  Buffer<Real> exponents;
  Buffer<Real> scales;
  Buffer<std::byte> fused;
  Extent extent;
};

/// One side gives the kernel its rows, and the other its panels' lanes. Outputs are held panel by
/// panel, and in each panel row by row.
template <class Real>
class PackedProduct {
 public:
  PackedProduct(const Method<Real>& method, const lanes::Product& product, lanes::Piece& piece,
                const Side& rows, const Side& lanes)
      : method_(method),
        product_(product),
        operands_(product.operands),
        piece_(piece),
        rows_(rows),
        lanes_(lanes),
        width_(method.width),
        height_(rows.lines.size()),
        panels_(round_up(lanes.lines.size(), width_) / width_),
        length_(product.arithmetic.instruction.products()),
        is_a_copy_(lanes.output_step == 1 &&
                   piece.d.format() == (sizeof(Real) == 4 ? formats::f32 : formats::f64)),
        depth_(block_depth()),
        a_(round_up(height_ * depth_, width_), operands_.is_scaled(), method.fused_bytes),
        b_(width_ * (operands_.is_sparse() ? 2 * (depth_ + operands_.chunk) : depth_),
           operands_.is_scaled(), method.fused_bytes),
        offsets_(operands_.is_sparse() ? height_ * depth_ : depth_),
        d_(method.read ? 3 * size() : size()),
        doubts_(size()) {}

  void run(const Progress& progress) {
    load();
    if (method_.read) {
      fill_and_read(progress);
    } else if (product_.interval == 0) {
      accumulate(0, operands_.products(), progress);
    } else {
      promote(progress);
    }
    store();
  }

 private:
  std::size_t size() const { return panels_ * height_ * width_; }
  std::size_t lanes_in(std::size_t panel) const {
    return std::min(width_, lanes_.lines.size() - panel * width_);
  }
  Stride outputs_of(std::size_t panel, std::size_t row) const {
    return {row * rows_.output_step + panel * width_ * lanes_.output_step, lanes_in(panel),
            lanes_.output_step};
  }

  std::uint8_t* bytes_at(const Stride& outputs) const {
    return piece_.d.bytes().data() + outputs.first * sizeof(Real);
  }

  std::size_t block_depth() const {
    const std::size_t bytes_a_product = width_ * sizeof(Real) * (operands_.is_sparse() ? 2 : 1);
    const std::size_t instructions =
        std::max<std::size_t>(method_.panel_bytes / bytes_a_product / length_, 1);
    return std::min(instructions * length_, round_up(operands_.products(), length_));
  }

  void load() {
    const ElementReader c(piece_.d);
    Real* to = d_.data();
    for (std::size_t panel = 0; panel < panels_; ++panel) {
      for (std::size_t row = 0; row < height_; ++row, to += width_) {
        const Stride from = outputs_of(panel, row);
        is_a_copy_ ? void(std::memcpy(to, bytes_at(from), from.count * sizeof(Real)))
                   : c.read(from, to);
        std::fill(to + lanes_in(panel), to + width_, Real{0});
        if (product_.interval == 0) doubt_hard_accumulators(to, &doubts_[to - d_.data()]);
      }
    }
  }

  /// Of one row of a panel, while it is in the first cache.
  void doubt_hard_accumulators(const Real* d, std::uint8_t* doubts) const {
    const Real least = method_.least_c;
    const Real most = method_.most_c;
    const bool finite_only = !method_.knows_specials;
    // Most products start from zeros.
    if (d[0] == 0 && std::memcmp(d, d + 1, (width_ - 1) * sizeof(Real)) == 0) return;
    for (std::size_t i = 0, end = width_; i < end; ++i) {
      const Real size = std::abs(d[i]);
      doubts[i] = size < INFINITY ? ((size < least) & (size != 0)) | (size > most) : finite_only;
    }
  }

  void promote(const Progress& progress) {
    std::vector<float> totals(d_.data(), d_.data() + size());
    for (std::size_t first = 0; first < operands_.products(); first += product_.interval) {
      std::fill_n(d_.data(), size(), Real{0});
      accumulate(first, std::min(first + product_.interval, operands_.products()), progress);
      for (std::size_t i = 0; i < totals.size(); ++i) totals[i] += static_cast<float>(d_[i]);
    }
    std::copy(totals.begin(), totals.end(), d_.data());
  }

  void fill_and_read(const Progress& progress) {
    std::vector<Real> totals(d_.data(), d_.data() + size());
    const std::size_t every = product_.arithmetic.parameters.promote_every;
    for (std::size_t first = 0, end = 0; first < operands_.products(); first = end) {
      end = every != 0 ? std::min(first + every, operands_.products()) : operands_.products();
      std::fill_n(d_.data(), 3 * size(), Real{0});
      accumulate(first, end, progress);
      for (std::size_t panel = 0; panel < panels_; ++panel)
        method_.read(block(panel, round_up(end, length_), 0), &totals[panel * height_ * width_]);
    }
    std::copy(totals.begin(), totals.end(), d_.data());
  }

  Block<Real> block(std::size_t panel, std::size_t first, std::size_t count) {
    const std::size_t at = panel * height_ * width_;
    return {.rows = static_cast<int>(height_),
            .products = static_cast<int>(count),
            .a = a_.values.data(),
            .a_exponents = a_.exponents.data(),
            .b = b_.values.data(),
            .b_exponents = b_.exponents.data(),
            .b_offsets = offsets_.data(),
            .sparse = operands_.is_sparse(),
            .a_extent = a_.extent,
            .b_extent = b_.extent,
            .d = &d_[at],
            .doubts = &doubts_[at],
            .row_keys = rows_.keys.data(),
            .lane_keys = lanes_.keys.data() + panel * width_,
            .key = place_key(operands_.origin.product + first, 0),
            .a_fused = a_.fused.data(),
            .b_fused = b_.fused.data(),
            .limb_step = size()};
  }

  void accumulate(std::size_t begin, std::size_t end, const Progress& progress) {
    for (std::size_t first = begin; first < end; first += depth_) {
      const std::size_t real = std::min(depth_, end - first);
      const std::size_t count = round_up(real, length_);
      pack_rows(first, count);
      if (method_.fuse_a) method_.fuse_a(block(0, first, count), a_.fused.data());
      const Stride columns = find_columns(first, count);
      for (std::size_t panel = 0; panel < panels_; ++panel) {
        pack_panel(panel, columns);
        const Block<Real> own = block(panel, first, count);
        if (method_.fuse_b) method_.fuse_b(own, b_.fused.data());
        method_.run(own);
      }
      if (progress) progress(piece_.d.size() * real);
    }
  }

  void pack_rows(std::size_t first, std::size_t count) {
    for (std::size_t row = 0; row < height_; ++row) {
      rows_.values.prefetch(rows_.lines[row] + 3, first, count);
      a_.add_line(rows_, rows_.lines[row], first, count, row * count, 1);
    }
    std::size_t doubted = height_;
    a_.prepare(method_, rows_, height_ * count, false, [&](std::size_t at) {
      if (at / count == doubted) return;
      doubted = at / count;
      for (std::size_t panel = 0; panel < panels_; ++panel) {
        std::fill_n(&doubts_[(panel * height_ + doubted) * width_], width_, 1);
      }
    });
  }

  /// The columns of B that `count` products from `first` on can meet. Sets the offsets into them.
  Stride find_columns(std::size_t first, std::size_t count) {
    if (!operands_.is_sparse()) {
      for (std::size_t k = 0; k < count; ++k) offsets_[k] = static_cast<int>(k * width_);
      return {first, count};
    }
    const std::size_t stored = operands_.chunk / 2;
    const std::size_t start = first / stored * operands_.chunk;
    const Stride columns{start, 2 * round_up(first + count, stored) - start};
    const std::size_t real = std::min(count, operands_.products() - first);
    for (std::size_t k = 0; k < count; ++k) {
      // Products past the end meet the blank column that follows the others.
      const std::size_t chunk =
          k < real ? (first + k) / stored * operands_.chunk - start : columns.count;
      for (std::size_t row = 0; row < height_; ++row) {
        const std::size_t position =
            k < real ? operands_.positions.get(rows_.lines[row], first + k) : 0;
        offsets_[row * count + k] = static_cast<int>((chunk + position) * width_);
      }
    }
    return columns;
  }

  void pack_panel(std::size_t panel, const Stride& columns) {
    const std::size_t count = (columns.count + (operands_.is_sparse() ? 1 : 0)) * width_;
    const std::size_t written = lanes_in(panel) == width_ ? columns.count * width_ : 0;
    b_.blank(written, count - written);
    // The lanes interleave in a part that stays in the first cache.
    constexpr std::size_t part = 64;
    for (std::size_t k = 0; k < columns.count; k += part) {
      for (std::size_t lane = 0; lane < lanes_in(panel); ++lane) {
        const std::size_t line = lanes_.lines[panel * width_ + lane];
        const std::size_t length = std::min(part, columns.count - k);
        lanes_.values.prefetch(line + width_, columns.first + k, length);
        b_.add_line(lanes_, line, columns.first + k, length, k * width_ + lane, width_);
      }
    }
    b_.prepare(method_, lanes_, count, true, [&](std::size_t at) {
      for (std::size_t row = 0; row < height_; ++row) {
        doubts_[(panel * height_ + row) * width_ + at % width_] = 1;
      }
    });
  }

  void store() {
    const Real* d = d_.data();
    std::uint8_t* doubts = doubts_.data();
    if (!method_.knows_specials) {
      for (std::size_t i = 0, end = size(); i < end; ++i) doubts[i] |= !(std::abs(d[i]) < INFINITY);
    }
    const bool all_wanted = std::memchr(piece_.open.data(), 0, piece_.open.size()) == nullptr;
    const bool all_sure = all_wanted && std::memchr(doubts, 1, size()) == nullptr;
    for (std::size_t panel = 0; panel < panels_; ++panel) {
      for (std::size_t row = 0; row < height_; ++row, d += width_, doubts += width_) {
        const Stride outputs = outputs_of(panel, row);
        if (!all_sure) {
          store_sure(d, doubts, outputs);
        } else if (is_a_copy_ && !method_.knows_specials) {
          std::memcpy(bytes_at(outputs), d, outputs.count * sizeof(Real));
        } else {
          write_elements(d, piece_.d, outputs);
        }
      }
    }
    if (all_sure) std::ranges::fill(piece_.open, 0);
  }

  void store_sure(const Real* d, const std::uint8_t* doubts, const Stride& outputs) {
    for (std::size_t lane = 0; lane < outputs.count; ++lane) {
      const std::size_t at = outputs.first + lane * outputs.step;
      if (doubts[lane] != 0 || piece_.open[at] == 0) continue;
      write_elements(d + lane, piece_.d, {at, 1});
      piece_.open[at] = 0;
    }
  }

  const Method<Real>& method_;
  const lanes::Product& product_;
  const Operands& operands_;
  lanes::Piece& piece_;
  const Side& rows_;
  const Side& lanes_;
  const std::size_t width_;
  const std::size_t height_;
  const std::size_t panels_;
  const std::size_t length_;  ///< Products in an instruction.
  const bool is_a_copy_;      ///< A panel's row has the same bytes in the piece.
  const std::size_t depth_;   ///< Products in a block.
  Pack<Real> a_;
  Pack<Real> b_;
  Buffer<int> offsets_;
  Buffer<Real> d_;
  std::vector<std::uint8_t> doubts_;
};

}  // namespace

template <class Real>
void run_packed(const Method<Real>& method, const lanes::Product& product, lanes::Piece& piece,
                const Progress& progress) {
  const Operands& operands = product.operands;
  const std::size_t m = piece.rows.size();
  const std::size_t n = piece.columns.size();
  const std::size_t block = operands.scale_block;
  Side a(operands.a, operands.scale_a, method.a, piece.rows, n, block);
  Side b(operands.b, operands.scale_b, method.b, piece.columns, 1,
         operands.is_sparse() ? 2 * block : block);
  a.keys.resize(round_up(m, method.width));
  b.keys.resize(round_up(n, method.width));
  if (product.arithmetic.is_stochastic()) {
    const std::uint64_t seed = product.arithmetic.parameters.seed;
    const Origin& at = operands.origin;
    for (std::size_t i = 0; i < m; ++i) a.keys[i] = row_key(seed, at.stream, at.row + a.lines[i]);
    for (std::size_t j = 0; j < n; ++j)
      b.keys[j] = column_key(seed, at.stream, at.column + b.lines[j]);
  }
  // A dense product is symmetric, so a narrow one can fill the lanes with the rows of A.
  const bool turn = !operands.is_sparse() &&
                    9 * round_up(m, method.width) * n < 8 * round_up(n, method.width) * m;
  PackedProduct<Real>(method, product, piece, turn ? b : a, turn ? a : b).run(progress);
}

template void run_packed(const Method<float>&, const lanes::Product&, lanes::Piece&,
                         const Progress&);
template void run_packed(const Method<double>&, const lanes::Product&, lanes::Piece&,
                         const Progress&);

}  // namespace guardbit::engine::cpu
