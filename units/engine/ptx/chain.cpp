#include "units/engine/ptx/chain.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>

#include "units/arithmetic/widths.hpp"
#include "units/engine/plan/interpreter.hpp"
#include "units/engine/ptx/ordinary.hpp"

namespace guardbit::engine::ptx {
namespace {

using lanes::ChainJob;
using lanes::group_lines;

constexpr int least_turn_products = 8;
/// Above this, a thread takes fewer outputs, so that the driver compiles the kernel soon.
constexpr int long_turn_products = 64;

/// Whole steps, of which a whole number make an instruction.
int products_in_a_turn(const Arithmetic& arithmetic) {
  const int step = arithmetic.tree.products;
  const int all = arithmetic.instruction.products();
  for (int count = step; count < all; count += step) {
    if (count >= least_turn_products && all % count == 0) return count;
  }
  return all;
}

B64 advanced(B64 address, B32 count, std::size_t bytes) {
  return B64::of("mad.wide.u32", {count, B32(bytes), address});
}

/// A thread's neighbouring lines of A or of B, from some k on.
class OwnLines {
 public:
  /// `side` is a ChainJob::Side's place in the parameter.
  OwnLines(std::size_t side, B32 first, int count) : side_(side), first_(first), count_(count) {
    const B32 depth = load_parameter(32, side + offsetof(ChainJob::Side, depth));
    row_ = (first >> std::countr_zero(group_lines)) * depth;
  }

  OwnLines from(B32 k) const {
    OwnLines later = *this;
    later.row_ = row_ + k;
    return later;
  }

  Real value(int line, int k) const {
    return Real(B64(load(64, side_ + offsetof(ChainJob::Side, values), line, k)));
  }
  B32 power(int line, int k) const {
    return load(32, side_ + offsetof(ChainJob::Side, powers), line, k);
  }
  B32 place(int line, int k) const { return load(32, offsetof(ChainJob, places), line, k); }
  B32 key(int line) const {
    const B64 keys = load_parameter(64, side_ + offsetof(ChainJob::Side, keys));
    return load_global(32, advanced(keys, first_, 4), 4 * line, 1)[0];
  }

  void prefetch(bool with_powers) const {
    prefetch_global(address(side_ + offsetof(ChainJob::Side, values), 8));
    if (with_powers) prefetch_global(address(side_ + offsetof(ChainJob::Side, powers), 4));
  }

 private:
  B64 address(std::size_t array, int bytes) const {
    const B64 own = advanced(load_parameter(64, array), first_ & (group_lines - 1), bytes);
    return advanced(own, row_, group_lines * bytes);
  }

  Register load(int bits, std::size_t array, int line, int k) const {
    const int bytes = bits / 8;
    const int together = std::min(count_, 16 / bytes);
    const int offset = (k * static_cast<int>(group_lines) + line - line % together) * bytes;
    return load_global(bits, address(array, bytes), offset, together)[line % together];
  }

  std::size_t side_;
  B32 first_;
  int count_;
  B32 row_ = 0;
};

/// Of one output, in one turn of the loop.
struct TurnProducts {
  OwnLines rows;
  OwnLines columns;  ///< From k = 0 on, if A is sparse.
  int row;
  int column;
  bool is_sparse;
  B32 key;
  int random_bits;

  Real a(int k) const { return rows.value(row, k); }
  Real b(int k) const { return is_sparse ? met(k).value(column, 0) : columns.value(column, k); }
  Real power(int k) const {
    return Real::power(rows.power(row, k) +
                       (is_sparse ? met(k).power(column, 0) : columns.power(column, k)));
  }
  Draw threshold(std::uint32_t site) const { return {key + site, random_bits, site % 2 != 0}; }

  OwnLines met(int k) const { return columns.from(rows.place(row, k)); }
};

}  // namespace

class ChainKernel::Body {
 public:
  explicit Body(const ChainKernel& kernel)
      : kernel_(kernel),
        arithmetic_(kernel.arithmetic_),
        plan_(kernel.plan_),
        widths_(arithmetic::derive_widths(arithmetic_)),
        outputs_(kernel.own_rows_ * kernel.own_columns_),
        // A warp is 8 threads across and 4 down, so that it loads few lines.
        thread_(special("%tid.x")),
        down_(thread_ >> 3 & 15),
        across_((thread_ >> 7) * 8 + (thread_ & 7)),
        row_((special("%ctaid.y") * threads_across + down_) * kernel.own_rows_),
        column_((special("%ctaid.x") * threads_across + across_) * kernel.own_columns_),
        rows_(offsetof(ChainJob, a), row_, kernel.own_rows_),
        columns_(offsetof(ChainJob, b), column_, kernel.own_columns_) {}

  void write() {
    const B32 products = load_parameter(32, offsetof(ChainJob, products));
    const B32 interval = load_parameter(32, offsetof(ChainJob, interval));
    const Flag promotes = !is_zero(interval);
    std::vector<Variable> totals;
    for (int i = 0; i < outputs_; ++i) {
      const Real c(B64(load_global(64, address_of(i), 0, 1, false)[0]));
      totals.emplace_back(c.to_float());
      sums_.emplace_back(choose(promotes, 0.0, c).bits());
    }
    repeat([&] {
      const B32 end =
          select(promotes, B32::of("min.s32", {k_.get() + interval, products}), products);
      repeat([&] { return turn() < end; });
      when(promotes, [&] {
        for (int i = 0; i < outputs_; ++i) {
          totals[i].set(B32::of("add.rn.f32", {totals[i].get(), sum(i).to_float()}));
          sums_[i].set(B64(0));
        }
      });
      return end < products;
    });
    for (int i = 0; i < outputs_; ++i) {
      const Real x = choose(promotes, Real::from_float(totals[i].get()), sum(i));
      Flag doubt = !is_zero(doubts_.get());
      if (!knows_zeros()) doubt = doubt || x == 0.0;
      store_global(address_of(i), choose(doubt, lanes::infinite, x).bits());
    }
  }

 private:
  bool is_fma(const Format& format) const { return lanes::is_native_fma(arithmetic_, format); }
  bool has_positive_zeros() const { return !std::signbit(plan_.nodes.back().normaliser.zero); }
  bool knows_zeros() const {
    return has_positive_zeros() || arithmetic_.accumulator.is_integer() || is_fma(formats::f32) ||
           is_fma(formats::f64);
  }

  B64 address_of(int output) const {
    const B32 pitch = load_parameter(32, offsetof(ChainJob, pitch));
    const B32 place =
        (row_ + output / kernel_.own_columns_) * pitch + column_ + output % kernel_.own_columns_;
    return advanced(load_parameter(64, offsetof(ChainJob, sums)), place, sizeof(double));
  }

  Real sum(int output) const {
    const Real x(B64(sums_[output].get()));
    return has_positive_zeros() ? x + 0.0 : x;
  }

  /// A lean thread has no registers for loading early. Threads that share lines each ask for one k.
  void prefetch_turn(B32 first) const {
    const B32 last = load_parameter(32, offsetof(ChainJob, products)) - 1;
    for (int k = 0; k < plan_.settings.products; k += threads_across) {
      const auto own = [&](B32 thread) { return B32::of("min.s32", {first + thread + k, last}); };
      rows_.from(own(across_)).prefetch(plan_.settings.uses_exponents);
      columns_.from(own(down_)).prefetch(plan_.settings.uses_exponents);
    }
  }

  /// Returns the next turn's k.
  B32 turn() {
    const B32 k = k_.get();
    const OwnLines rows = rows_.from(k);
    const OwnLines columns = kernel_.is_sparse_ ? columns_ : columns_.from(k);
    if (kernel_.is_lean()) prefetch_turn(k + plan_.settings.products);
    std::vector<Flag> doubts(outputs_);
    Writer::current().side_by_side(outputs_, [&](int i) {
      const int row = i / kernel_.own_columns_;
      const int column = i % kernel_.own_columns_;
      const B32 key = rows.key(row) + columns.key(column) + k * place_key(1, 0);
      const TurnProducts products{
          rows, columns, row, column, kernel_.is_sparse_, key, plan_.settings.random_bits};
      sums_[i].set(add_products(products, Real(B64(sums_[i].get())), doubts[i]).bits());
    });
    Flag any;
    for (const Flag doubt : doubts) any = any || doubt;
    doubts_.set(select(any, B32(1), doubts_.get()));
    const B32 next = k + plan_.settings.products;
    k_.set(next);
    return next;
  }

  /// The sum of two numbers of p bits may be rounded to 2p + 2 bits on its way to p, with no harm.
  bool may_round_twice(const arithmetic::Node& node) const {
    const auto& to = node.normaliser;
    const auto is_short = [&](const arithmetic::Term& term) {
      return !term.cut && widths_.of(term).bits() <= to->result_bits + 1;
    };
    return to && to->rounding == Rounding::rne && !to->window && !to->flushes_first() &&
           !to->format.is_integer() && 2 * to->result_bits + 4 <= 53 && node.terms.size() == 2 &&
           std::ranges::all_of(node.terms, is_short);
  }

  Real add_products(const TurnProducts& products, Real x, Flag& doubt) const {
    if (is_fma(formats::f32) || is_fma(formats::f64)) return fuse_products(products, x);
    lanes::Interpreter<Ordinary, TurnProducts>::Slots slots;
    for (lanes::NodePlan node : plan_.nodes) {
      node.cancels_to_negative = node.hides_terms = false;
      lanes::Program program = plan_.program();
      program.nodes = &node;
      program.node_count = 1;
      const arithmetic::Width& width = widths_.sums[node.index];
      Adding adding(may_round_twice(arithmetic_.tree.nodes[node.index]) ? 0 : width.bits());
      adding.width = width;
      x = lanes::Interpreter<Ordinary, TurnProducts>(program, products, slots).run(x);
      doubt = doubt || adding.doubt;
    }
    if (plan_.settings.wide_range) doubt = doubt || lanes::out_of_range(x);
    if (!lanes::products_can_overflow(arithmetic_)) return x;
    Real largest;
    for (int k = 0; k < plan_.settings.products; ++k) largest = greater(largest, products.power(k));
    // A product's significand is below 16, with its scales'.
    doubt = doubt || largest > plan_.settings.product_overflow / 32;
    return x;
  }

  Real fuse_products(const TurnProducts& products, Real x) const {
    const std::string mode = mode_of(arithmetic_.parameters.result_rounding);
    B32 single = x.to_float();
    for (int k = 0; k < plan_.settings.products; ++k) {
      if (is_fma(formats::f64)) {
        x = multiply_add(products.a(k), products.b(k), x, mode);
      } else {
        single = B32::of("fma." + mode + ".f32",
                         {products.a(k).to_float(), products.b(k).to_float(), single});
      }
    }
    return is_fma(formats::f64) ? x : Real::from_float(single);
  }

  const ChainKernel& kernel_;
  const Arithmetic& arithmetic_;
  const lanes::Plan& plan_;
  arithmetic::TreeWidths widths_;
  int outputs_;
  B32 thread_;
  B32 down_;
  B32 across_;
  B32 row_;
  B32 column_;
  OwnLines rows_;
  OwnLines columns_;
  Variable k_{B32(0)};
  Variable doubts_{B32(0)};  ///< Of any of the thread's outputs.
  std::vector<Variable> sums_;
};

std::optional<ChainKernel> ChainKernel::of(const Arithmetic& arithmetic, const Operands& operands) {
  std::optional<lanes::Plan> plan =
      lanes::make_plan(arithmetic, operands.scale_block, products_in_a_turn(arithmetic));
  if (!plan || (plan->settings.wide_products && !lanes::is_native_fma(arithmetic, formats::f64)))
    return std::nullopt;
  return ChainKernel(arithmetic, operands, *std::move(plan));
}

// The rows of a sparse A meet different factors of B, so they have nothing to share.
ChainKernel::ChainKernel(const Arithmetic& arithmetic, const Operands& operands, lanes::Plan plan)
    : arithmetic_(arithmetic),
      scale_block_(operands.scale_block),
      is_sparse_(operands.is_sparse()),
      plan_(std::move(plan)),
      own_rows_(is_sparse_ || plan_.settings.products > long_turn_products ? 1
                : is_lean()                                                ? 2
                                                                           : 4),
      own_columns_(is_sparse_ ? 4 : 2) {}

bool ChainKernel::operator==(const ChainKernel& other) const {
  return arithmetic_ == other.arithmetic_ && scale_block_ == other.scale_block_ &&
         is_sparse_ == other.is_sparse_;
}

std::string ChainKernel::ptx() const {
  Writer writer;
  Body(*this).write();
  return fmt::format(
      ".version 6.3\n.target sm_75\n.address_size 64\n"
      ".visible .entry {}(.param .align 8 .b8 job[{}]) .maxntid {}, 1, 1 .minnctapersm {}\n"
      "{{\n{}ret;\n}}\n",
      name, sizeof(ChainJob), threads_across * threads_across, is_lean() ? 4 : 2, writer.text());
}

}  // namespace guardbit::engine::ptx
