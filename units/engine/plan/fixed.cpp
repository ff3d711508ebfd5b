#include "units/engine/plan/fixed.hpp"

#include <algorithm>
#include <cmath>

#include "units/arithmetic/widths.hpp"

namespace guardbit::engine::lanes {
namespace {

constexpr int farthest_place = 450;

Arithmetic read_as_step(Arithmetic arithmetic) {
  using Source = arithmetic::Term::Source;
  arithmetic::Node read = arithmetic.tree.nodes.back();
  read.terms = {{Source::c}, {Source::product, 0}, {Source::product, 1}, {Source::product, 2}};
  arithmetic.tree = {.products = 3, .nodes = {read}, .sites = arithmetic.tree.sites};
  arithmetic.product_overflow.reset();
  return arithmetic;
}

}  // namespace

std::optional<RegisterPlan> make_register_plan(const Arithmetic& arithmetic, int scale_block) {
  if (!arithmetic.tree.fixed()) return std::nullopt;
  const arithmetic::FixedPoint fixed = *arithmetic.tree.fixed();
  const arithmetic::Parameters& p = arithmetic.parameters;
  const Instruction& it = arithmetic.instruction;
  std::optional<Plan> read = make_plan(read_as_step(arithmetic), scale_block, 3);
  const arithmetic::Width product = arithmetic::product_width(it);
  const bool cuts = fixed.fraction_bits < product.fraction_bits - product.min_exponent;
  if (!read || arithmetic.accumulator.is_integer() || fixed.top() < -farthest_place ||
      (cuts && (read->settings.wide_products || std::abs(fixed.fraction_bits) > farthest_place))) {
    return std::nullopt;
  }
  const int places = std::clamp(fixed.fraction_bits, -2 * farthest_place, 2 * farthest_place);
  const double top = std::ldexp(1.0, std::min(fixed.top(), 2 * farthest_place));
  const FixedPlan plan{
      .products = it.products(),
      .fused_terms = p.fused_terms,
      .cut = {cuts, p.alignment_rounding, std::ldexp(1.0, places), std::ldexp(1.0, -places)},
      .random_bits = p.random_bits,
      .wide_products = read->settings.wide_products,
      .product_limit =
          std::min(arithmetic.product_overflow.value_or(2 * farthest_place), 2 * farthest_place),
      .overflow = fixed.overflow,
      .top = top,
      .near_top = top * (1 - 0x1p-20),
      .fits_a_double = fixed.bits <= formats::f64.fraction_bits};
  read->settings.wide_products = false;
  return RegisterPlan{plan, *std::move(read)};
}

}  // namespace guardbit::engine::lanes
