#pragma once

// The Truncated and Scaled rules.

#include "units/engine/cpu/kernels/float_products.hpp"
#include "units/engine/cpu/kernels/rounding_mode.hpp"

namespace guardbit::engine::cpu {
namespace {

/// No step's sum reaches this, in units of 2^(E − F).
inline double sum_bound(const FloatPlan& plan) {
  return ((plan.fused_terms << plan.product_bits) + 2) * lanes::two_to(plan.fraction_bits);
}

/// Whether 32 bits are too few for the sums, even if those near their bound are doubted.
inline bool may_wrap_often(const FloatPlan& plan) { return sum_bound(plan) > 0x1.2p31; }

/// Unless may_wrap_often(), a sum that looks smaller than this did not wrap.
inline std::uint32_t unwrapped_limit(const FloatPlan& plan) {
  return static_cast<std::uint32_t>(0x1p32 - sum_bound(plan));
}

/// The bits of 2^E for the panel's vector v, from its products' codes and its c.
inline Ints step_power(Bytes codes, int v, Floats c) {
  return larger(power_bits(codes, v), Ints(c) & float_exponent_mask);
}

/// One row's step across a panel, on its way through the stages.
struct Stage {
  Ints power[panel_vectors];  ///< The bits of 2^E.
  Words sum[panel_vectors];
  Floats high[panel_vectors];  ///< A wide sum is high + sum.
};

struct Stages {
  Stage* begin;
  Stage* end;
};

template <int length>
[[gnu::noinline, gnu::flatten]] void find_exponents(const FloatPlan& plan,
                                                    const FloatProducts<length>& first_row,
                                                    const float* c, Stages stages) {
  FloatProducts<length> products = first_row;
  const int floor = larger(plan.floor, int{FloatPlan::least_exponent});
  const int least_c = plan.least_c_exponent;
  for (Stage* stage = stages.begin; stage != stages.end; ++stage, c += float_panel) {
    const Bytes codes = products.codes(floor);
    unrolled<panel_vectors>(
        [&](int v) { stage->power[v] = step_power(codes, v, load<Floats>(c + v * float_lanes)); });
    if (least_c > 1 - float_bias) {
      unrolled<panel_vectors>([&](int v) {
        const Ints is_normal = (load<Ints>(c + v * float_lanes) & float_exponent_mask) != 0;
        stage->power[v] = larger(stage->power[v], float_bits(least_c) & is_normal);
      });
    }
    products.next_row();
  }
}

/// Leaves only 16 bits in each sum.
inline void carry_to_high(Words* sum, Floats* high) {
  unrolled<panel_vectors>([&](int v) {
    high[v] += to_floats(Ints(sum[v] & 0xFFFF0000));
    sum[v] &= 0xFFFF;
  });
}

/// For a plan that only_cuts().
template <bool wide>
[[gnu::noinline, gnu::flatten]] void cut_results(const FloatPlan& plan, float* c, Stages stages) {
  const std::int32_t kept = -1 << (float_point - plan.result_bits);
  const std::int32_t to_unit = plan.fraction_bits << float_point;
  for (const Stage* stage = stages.begin; stage != stages.end; ++stage, c += float_panel) {
    unrolled<panel_vectors>([&](int v) {
      Floats sum = to_floats(Ints(stage->sum[v]));
      if constexpr (wide) sum += stage->high[v];
      store(c + v * float_lanes, Floats(Ints(sum) & kept) * Floats(stage->power[v] - to_unit));
    });
  }
}

[[gnu::noinline, gnu::flatten]] inline void round_in_doubles(const FloatPlan plan,
                                                             const Block<float>& block, int row,
                                                             int first, Stages stages, bool wide) {
  const double unit = lanes::two_to(-plan.fraction_bits);
  for (const Stage* stage = stages.begin; stage != stages.end; ++stage, ++row) {
    for (int v = 0; v < panel_vectors; v += panel_vectors / 2) {
      HalfPanel sum = HalfPanel::widen<std::int32_t>(stage->sum + v);
      if (wide) sum = sum + HalfPanel::widen<float>(stage->high + v);
      sum = sum * HalfPanel::widen<float>(stage->power + v) * unit;
      const Draws draws(block, row, v * float_lanes, first, plan.random_bits);
      store_result(round_result(sum, plan, draws) + 0.0, plan, block, row, v);
    }
  }
}

/// The integer sums wrap. If `wide`, their top bits are kept in a float: they move there after each
/// run of 16 products, or else come from a rough sum. Otherwise they wrap only near their bound,
/// and such lanes are doubted.
template <bool wide, int length>
class TruncatedKernel {
 public:
  [[gnu::noinline, gnu::flatten]] static void run(const FloatPlan& plan,
                                                  const Block<float>& block) {
    const TruncatedKernel kernel(plan, block);
    for_each_step(kernel.plan_, kernel.block_, [&](int row, int rows, int first, int end) {
      kernel.step(row, rows, first, end);
    });
  }

 private:
  using Products = FloatProducts<length>;
  static constexpr bool carries = wide && length == 16;

  TruncatedKernel(const FloatPlan& plan, const Block<float>& block)
      : plan_(plan),
        block_(block),
        least_sure_(
            least_sure_exponent(block, plan.fraction_bits + plan.product_bits, plan.fraction_bits)),
        may_wrap_(!wide && sum_bound(plan) > 0x1p31),
        unwrapped_(may_wrap_ ? unwrapped_limit(plan) : 0) {}

  void step(int row, int rows, int first, int end) const {
    Stage all[row_group];
    const Stages stages{all, all + rows};
    const Products products(block_, row, first, end);
    if (least_sure_ > larger(plan_.floor, -float_bias)) [[unlikely]] {
      doubt_low_exponents(block_, row, rows, first, end, least_sure_, true);
    }
    find_exponents(plan_, products, c_at(row, 0), stages);
    const Words largest = add(products, c_at(row, 0), stages);
    if (may_wrap_ && any_lane(Longs(largest >= unwrapped_))) [[unlikely]] {
      for (int i = 0; i < rows; ++i) doubt_wrapped_sums(row + i, all[i]);
    }
    plan_.only_cuts() ? cut_results<wide>(plan_, c_at(row, 0), stages)
                      : round_in_doubles(plan_, block_, row, first, stages, wide);
  }

  float* c_at(std::ptrdiff_t row, int v) const {
    return block_.d + row * float_panel + v * float_lanes;
  }

  static void add_terms(const Products& products, const float* c, int fraction_bits, Stage& stage,
                        Words& largest) {
    // This stage is the long one, so the next group's data arrives meanwhile.
    products.prefetch();
    Floats to_units[panel_vectors];
    Words sum[panel_vectors];
    Floats rough[panel_vectors];
    unrolled<panel_vectors>([&](int v) {
      __builtin_prefetch(c + row_group * float_panel + v * float_lanes);
      to_units[v] = units_under(stage.power[v], fraction_bits);
      rough[v] = load<Floats>(c + v * float_lanes) * to_units[v];
      sum[v] = Words(truncate(rough[v]));
      if (carries) rough[v] = Floats{};
    });
    const auto add = [&](int v, Floats a, Floats b) {
      const Floats term = a * b * to_units[v];
      sum[v] += Words(truncate(term));
      if (wide && !carries) rough[v] += term;
    };
    const auto carry = [&] {
      if (carries) carry_to_high(sum, rough);
    };
    carry();
    products.factors(add, carry);
    unrolled<panel_vectors>([&](int v) {
      if constexpr (carries) {
        stage.high[v] = rough[v];
        stage.sum[v] = sum[v];
      } else if constexpr (wide) {
        const Ints top = truncate(rough[v] * 0x1p-16F);
        stage.high[v] = to_floats(top) * 0x1p16F;
        stage.sum[v] = sum[v] - (Words(top) << 16);
      } else {
        stage.sum[v] = sum[v];
        largest = larger(largest, absolute(sum[v]));
      }
    });
  }

  /// Returns the largest magnitudes among the sums.
  [[gnu::noinline, gnu::flatten]] Words add(const Products& first_row, const float* c,
                                            Stages stages) const {
    Products products = first_row;
    const int fraction_bits = plan_.fraction_bits;
    Words largest{};
    for (Stage* stage = stages.begin; stage != stages.end; ++stage, c += float_panel) {
      add_terms(products, c, fraction_bits, *stage, largest);
      products.next_row();
    }
    return largest;
  }

  void doubt_wrapped_sums(int row, const Stage& stage) const {
    for (int v = 0; v < panel_vectors; ++v) {
      mark_doubts(block_, row, v, absolute(stage.sum[v]) >= unwrapped_);
    }
  }

  const FloatPlan plan_;
  const Block<float> block_;
  const int least_sure_;
  const bool may_wrap_;
  const std::uint32_t unwrapped_;
};

/// Under Rounding::sr in alignment. The thread rounds toward zero, so a draw that is added to a
/// term's magnitude leaves the right whole part.
[[gnu::noinline, gnu::flatten]] inline void add_with_draws(const FloatPlan plan,
                                                           const Block<float>& block, int row,
                                                           int first, int end, Stages stages) {
  FloatProducts<1> products(block, row, first, end);
  const int fit_in_a_word =
      1 << (FloatPlan::most_term_bits - plan.fraction_bits - plan.product_bits);
  const std::int32_t draw_unit = float_bits(-plan.random_bits);
  for (Stage* stage = stages.begin; stage != stages.end; ++stage, ++row, products.next_row()) {
    products.prefetch();
    const Draws draws(block, row, 0, first, plan.random_bits);
    Floats to_units[panel_vectors];
    Words sum[panel_vectors] = {};
    Floats high[panel_vectors] = {};
    // Each draw is made a term early, since it takes long.
    Floats drawn[panel_vectors];
    std::uint32_t next_key = 0;
    const auto add = [&](int v, Floats x) {
      const auto unit = Floats((Ints(x) & INT32_MIN) | draw_unit);
      sum[v] += Words(truncate(fused(drawn[v], unit, x * to_units[v])));
      drawn[v] = to_floats(draws.at(next_key, v * float_lanes));
      if (v + 1 == panel_vectors) next_key += place_key(0, 1);
    };
    unrolled<panel_vectors>([&](int v) {
      const float* c = block.d + row * float_panel + v * float_lanes;
      __builtin_prefetch(c + row_group * float_panel);
      to_units[v] = units_under(stage->power[v], plan.fraction_bits);
      drawn[v] = to_floats(draws.at(place_key(0, plan.c_site), v * float_lanes));
      add(v, load<Floats>(c));
    });
    int room = 0;
    products.factors([&](int v, Floats a, Floats b) {
      if (v == 0 && room-- == 0) {
        carry_to_high(sum, high);
        room = fit_in_a_word - 1;
      }
      add(v, a * b);
    });
    carry_to_high(sum, high);
    unrolled<panel_vectors>([&](int v) {
      stage->sum[v] = sum[v];
      stage->high[v] = high[v];
    });
  }
}

inline void run_stochastic(const FloatPlan& plan, const Block<float>& block) {
  const RoundingMode mode(Rounding::rz);
  const int least_sure = least_sure_exponent(
      block, plan.fraction_bits + plan.product_bits + plan.random_bits, plan.fraction_bits);
  for_each_step(plan, block, [&](int row, int rows, int first, int end) {
    Stage all[row_group];
    const Stages stages{all, all + rows};
    if (least_sure > larger(plan.floor, -float_bias)) [[unlikely]] {
      doubt_low_exponents(block, row, rows, first, end, least_sure, true);
    }
    find_exponents(plan, FloatProducts<1>(block, row, first, end), block.d + row * float_panel,
                   stages);
    add_with_draws(plan, block, row, first, end, stages);
    plan.only_cuts() ? cut_results<true>(plan, block.d + row * float_panel, stages)
                     : round_in_doubles(plan, block, row, first, stages, true);
  });
}

inline void run_truncated(const FloatPlan& plan, const Block<float>& block) {
  const RoundingMode mode(plan.only_cuts() ? Rounding::rz : Rounding::rne);
  const int length = run_length(plan, block);
  if (!may_wrap_often(plan)) {
    (length == 16  ? TruncatedKernel<false, 16>::run
     : length == 4 ? TruncatedKernel<false, 4>::run
                   : TruncatedKernel<false, 1>::run)(plan, block);
  } else {
    // Sixteen products must fit 32 bits.
    (length == 16 && plan.fraction_bits + plan.product_bits <= 27 ? TruncatedKernel<true, 16>::run
     : length != 1 ? TruncatedKernel<true, 4>::run
                   : TruncatedKernel<true, 1>::run)(plan, block);
  }
}

}  // namespace
}  // namespace guardbit::engine::cpu
