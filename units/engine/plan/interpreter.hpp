#pragma once

#include <type_traits>

#include "units/engine/plan/sums.hpp"

namespace guardbit::engine::lanes {

/// Follows a Program for one output in each lane. The CPU and CUDA engines share it, and so does
/// the code that `guardbit run` puts into kernels.
///
/// `Products` gives a(k), b(k) and power(k), the product of their powers, for the k-th product of
/// the instruction, and threshold(key) for its draws. With Single sums, no product may reach
/// Program::product_overflow.
template <class Sum, class Products>
class Interpreter {
 public:
  using Reals = typename Sum::Reals;
  using Mask = MaskOf<Reals>;

  /// The values of c and of the nodes that are still to be read.
  struct Slots {
    Sum value[most_slots];
    Reals power[most_slots];
  };

  GUARDBIT_SHARED Interpreter(const Program& program, const Products& products, Slots& slots)
      : program_(program), products_(products), slots_(slots) {}

  GUARDBIT_SHARED Reals run(const Reals& c) {
    slots_.value[0] = Sum::of(c);
    for (int i = 0; i < program_.node_count; ++i) {
      if (program_.nodes[i].starts_step) read_c();
      evaluate(program_.nodes[i]);
    }
    return slots_.value[0].high;
  }

  /// The lanes whose result may be wrong, since a sum needed more than a Pair.
  GUARDBIT_SHARED const Mask& doubt() const { return doubt_; }

 private:
  static constexpr bool can_lose = std::is_same_v<Sum, Pair<Reals>>;

  GUARDBIT_SHARED void read_c() {
    Reals& c = slots_.value[0].high;
    if (program_.flush_c) c = flushed(c, program_.least_c, program_.flush_keeps_sign);
    if (program_.uses_exponents) slots_.power[0] = power_in_format(c, program_.least_c);
  }

  GUARDBIT_SHARED void evaluate(const NodePlan& node) {
    const Reals largest = node.finds_exponent ? largest_power(node) : Reals(0.0);
    const Reals top = greater(largest, Reals(node.floor));
    Adder<Sum> adder(node.empty_sum);
    for (int r = node.first_run; r < node.end_run; ++r) add_run(program_.runs[r], top, adder);
    Sum sum = adder.total();

    if (node.normaliser.result == NormaliserPlan::Result::none) {
      if constexpr (can_lose) doubt_ = doubt_ || adder.lost > 0.0;
      slots_.value[node.slot] = sum;
      slots_.power[node.slot] = choose(largest > 0.0, top, Reals(0.0));
      return;
    }
    if (node.hides_terms) {
      const Reals zero(node.cancels_to_negative ? -0.0 : 0.0);
      sum.high = choose(sum.high == 0.0 && largest > 0.0, zero, sum.high);
    }
    if (node.cancels_to_negative && any(sum.high == 0.0)) {
      sum.high = choose(sum.high == 0.0 && !all_positive_zeros(node), Reals(-0.0), sum.high);
    }
    const Reals result = round_sum(sum, adder, node.normaliser);
    slots_.value[node.slot] = Sum::of(result);
    if (node.slot != 0 && program_.uses_exponents) {
      slots_.power[node.slot] = power_in_format(result, node.normaliser.least);
    }
  }

  GUARDBIT_SHARED Reals largest_power(const NodePlan& node) const {
    Reals largest(0.0);
    for (int r = node.first_run; r < node.end_run; ++r) {
      const TermRun& run = program_.runs[r];
      if (run.products) {
        for (int t = run.first; t < run.end; ++t) {
          largest = greater(largest, products_.power(program_.terms[t]));
        }
      } else {
        for (int t = run.first; t < run.end; ++t) {
          largest = greater(largest, slots_.power[program_.terms[t]]);
        }
      }
    }
    return largest;
  }

  GUARDBIT_SHARED void add_run(const TermRun& run, const Reals& top, Adder<Sum>& adder) const {
    const bool simple = run.products && run.reach == 0 && !program_.xor_popc &&
                        run.cut.rounding != Rounding::sr &&
                        !(Sum::is_pair && program_.wide_products);
    if (simple && !run.cut.cuts) {
      for (int t = run.first; t < run.end; ++t) add_whole_product(program_.terms[t], adder);
    } else if (simple && run.cut.rounding == Rounding::rz) {
      add_cut_products(run, top * run.cut.unit, Rounding::rz, adder);
    } else if (simple) {
      add_cut_products(run, top * run.cut.unit, run.cut.rounding, adder);
    } else {
      for (int t = run.first; t < run.end; ++t) adder.add(aligned(run, t, top));
    }
  }

  GUARDBIT_SHARED void add_whole_product(int k, Adder<Sum>& adder) const {
    if constexpr (Sum::is_pair) {
      adder.add(short_product(k));
    } else {
      adder.high = exact_multiply_add(products_.a(k), products_.b(k), adder.high);
    }
  }

  GUARDBIT_SHARED void add_cut_products(const TermRun& run, const Reals& quantum, Rounding rounding,
                                        Adder<Sum>& adder) const {
    const Reals to_quanta = reciprocal(quantum);
    Adder<Sum> quanta(-0.0);
    for (int t = run.first; t < run.end; ++t) {
      quanta.add(short_product(program_.terms[t]).times(to_quanta).to_integer(rounding));
    }
    adder.add(quanta.total().times(quantum));
    if constexpr (can_lose) adder.lost = adder.lost + quanta.lost * quantum;
  }

  GUARDBIT_SHARED Sum aligned(const TermRun& run, int t, const Reals& top) const {
    const int term = program_.terms[t];
    Sum x = run.products ? product(term) : slots_.value[term];
    if (run.reach != 0) {
      const Reals power = run.products ? products_.power(term) : slots_.power[term];
      x = x.times(choose(power < top * run.reach && is_finite(x.high), Reals(0.0), Reals(1.0)));
    }
    if (!run.cut.cuts) return x;
    return cut_under(x, top, run.cut, products_, run.key + place_key(0, t - run.first));
  }

  /// A product that one double holds.
  GUARDBIT_SHARED Single<Reals> short_product(int k) const {
    const Reals x = products_.a(k) * products_.b(k);
    if (!Sum::is_pair || program_.product_overflow == 0) return {x};
    return {choose(magnitude(x) >= program_.product_overflow, x * infinite, x)};
  }

  GUARDBIT_SHARED Sum product(int k) const {
    if (program_.xor_popc) return Sum::of(magnitude(products_.a(k) - products_.b(k)));
    Sum x = Sum::of(short_product(k).high);
    if constexpr (Sum::is_pair) {
      if (program_.wide_products) {
        const Reals low = multiply_add(products_.a(k), products_.b(k), x.high * -1.0);
        x.low = {choose(is_finite(x.high), low, Reals(0.0))};
      }
    }
    return x;
  }

  GUARDBIT_SHARED Mask all_positive_zeros(const NodePlan& node) const {
    Mask all = !Mask();
    for (int r = node.first_run; r < node.end_run; ++r) {
      const TermRun& run = program_.runs[r];
      for (int t = run.first; t < run.end; ++t) {
        const int term = program_.terms[t];
        all = all && is_positive_zero((run.products ? product(term) : slots_.value[term]).high);
      }
    }
    return all;
  }

  /// Where bits were lost, the result is sure if both ends of their reach round to it.
  GUARDBIT_SHARED Reals round_sum(const Sum& sum, const Adder<Sum>& adder,
                                  const NormaliserPlan& to) {
    if constexpr (!can_lose) {
      return normalised(sum, to, products_);
    } else {
      const Mask inexact = adder.lost > 0.0;
      const Reals margin =
          choose(inexact, adder.lost * 2.0 + magnitude(sum.low) * 0x1p-50, Reals(0.0));
      const int ends = any(inexact) ? 2 : 1;
      Reals result(0.0);
      for (int end = 0; end < ends; ++end) {
        const Reals x =
            normalised(Sum::settled(sum.high, sum.low + margin * (1.0 - 2 * end)), to, products_);
        // A zero may also differ in its sign.
        if (end == 1) doubt_ = doubt_ || (inexact && (!(x == result) || x == 0.0));
        result = x;
      }
      return result;
    }
  }

  const Program& program_;
  const Products& products_;
  Slots& slots_;
  Mask doubt_ = Mask();
};

/// Whether the interpreter cannot take this accumulator further.
template <class Reals>
GUARDBIT_SHARED MaskOf<Reals> out_of_range(const Reals& c) {
  const Reals size = magnitude(c);
  return (size > most_accumulator && size < infinite) ||
         (size > 0.0 && size < 1 / most_accumulator);
}

}  // namespace guardbit::engine::lanes
