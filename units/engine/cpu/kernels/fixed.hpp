#pragma once

// A fixed-point register, held in two doubles. As in the tree's kernel, one double is tried first.

#include "units/engine/cpu/kernels/tree.hpp"

namespace guardbit::engine::cpu {
namespace {

using arithmetic::Overflow;
using lanes::FixedPlan;

/// Gives what is not yet an infinity or NaN the rule's value, where it lies `outside`.
template <class R>
inline R overflowed(const R& x, const lanes::MaskOf<R>& outside, Overflow rule, const R& saturated,
                    const R& wrapped) {
  const R other = rule == Overflow::infinity   ? with_sign_of(R(lanes::infinite), x)
                  : rule == Overflow::saturate ? saturated
                                               : wrapped;
  return choose(outside && lanes::is_finite(x), other, x);
}

template <class R>
[[gnu::noinline, gnu::flatten]] R limited_product(const R& x, const FixedPlan& plan) {
  const double limit = lanes::two_to(plan.product_limit);
  return overflowed(x, magnitude(x) >= limit, plan.overflow, with_sign_of(R(limit), x),
                    x - round_toward_zero(x * lanes::reciprocal(limit)) * limit);
}

template <class R>
[[gnu::noinline, gnu::flatten]] R limited_sum(const R& x, const FixedPlan& plan) {
  const double span = 2 * plan.top;
  return overflowed(x, x >= plan.top || x < -plan.top, plan.overflow,
                    lesser(greater(x, -plan.top), plan.top - plan.cut.unit),
                    x - round_down((x + plan.top) * lanes::reciprocal(span)) * span);
}

/// Takes the registers of `rows` rows from `row` on through the block. `high` has their first
/// limbs.
template <class Sum>
[[gnu::noinline, gnu::flatten]] void add_to_registers(const FixedPlan plan,
                                                      const Block<double> block, int row, int rows,
                                                      double* high) {
  using R = typename Sum::Reals;
  const bool limits =
      block.a_extent.largest_exponent + block.b_extent.largest_exponent + 4 > plan.product_limit;
  const bool whole = !plan.cut.cuts && !limits;
  for (int at = row * double_panel; at < (row + rows) * double_panel; at += R::size) {
    const int own_row = at / double_panel;
    const double* a = block.a + own_row * block.products;
    const double* b = block.b + at % double_panel;
    const int* offsets = block.b_offsets + (block.sparse ? own_row * block.products : 0);
    double* const low = block.d + block.limb_step + at;
    lanes::Adder<Sum> adder(0.0);
    adder.high = R::read(high);
    if constexpr (Sum::is_pair) {
      adder.low = R::read(low);
      adder.lost = R::read(low + block.limb_step);
    }
    const auto add_step = [&](int first, int end) {
      if (!Sum::is_pair && whole) {
        for (int k = first; k < end; ++k)
          adder.high = exact_multiply_add(a[k], R::read(b + offsets[k]), adder.high);
        return;
      }
      if (!Sum::is_pair && !limits && plan.cut.rounding != Rounding::sr) {
        for (int k = first; k < end; ++k) {
          const R units = R::read(b + offsets[k]) * (a[k] * plan.cut.units);
          adder.high = exact_multiply_add(lanes::rounded(units, plan.cut.rounding), plan.cut.unit,
                                          adder.high);
        }
        return;
      }
      const Draws draws(block, own_row, at % double_panel, first, plan.random_bits);
      for (int k = first; k < end; ++k) {
        R x = R::read(b + offsets[k]) * a[k];
        if (Sum::is_pair && plan.wide_products) {
          const R rest = multiply_add(a[k], R::read(b + offsets[k]), x * -1.0);
          adder.add(lanes::Single<R>{choose(lanes::is_finite(x), rest, 0.0)});
          if (limits)
            mark_doubts(magnitude(x) >= lanes::two_to(plan.product_limit), block.doubts + at);
        }
        if (limits && any(magnitude(x) >= lanes::two_to(plan.product_limit)))
          x = limited_product(R(x), plan);
        if (plan.cut.cuts) {
          x = x * plan.cut.units;
          x = plan.cut.rounding == Rounding::sr
                  ? lanes::rounded_from(x, draws.thresholds<R>(place_key(0, k - first)))
                  : lanes::rounded(x, plan.cut.rounding);
          x = x * plan.cut.unit;
        }
        adder.add(lanes::Single<R>{x});
      }
    };
    for (int start = 0; start < block.products; start += plan.products) {
      for (int first = start; first < start + plan.products; first += plan.fused_terms) {
        add_step(first, smaller(first + plan.fused_terms, start + plan.products));
        const auto near = magnitude(adder.high) >= plan.near_top;
        if (!any(near)) continue;
        if (!Sum::is_pair && plan.fits_a_double) {
          adder.high = limited_sum(R(adder.high), plan);
        } else {
          mark_doubts(near && lanes::is_finite(adder.high), block.doubts + at);
        }
      }
    }
    const Sum total = adder.total();
    total.high.write(high);
    high += R::size;
    if constexpr (Sum::is_pair) {
      total.low.write(low);
      adder.lost.write(low + block.limb_step);
    }
  }
}

inline void run_fixed(const FixedPlan& plan, const Block<double>& block) {
  try_single_doubles(
      block, false,
      [&](int row, int rows, double* d) {
        add_to_registers<lanes::Single<Reals<panel_vectors>>>(plan, block, row, rows, d);
      },
      [&](int row, int rows, double* d) {
        add_to_registers<lanes::Pair<Reals<2>>>(plan, block, row, rows, d);
      });
}

}  // namespace
}  // namespace guardbit::engine::cpu
