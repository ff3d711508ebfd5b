#include "units/engine/ptx/dot.hpp"

#include <algorithm>
#include <cmath>

#include "isa/support/error.hpp"
#include "units/arithmetic/widths.hpp"
#include "units/engine/plan/interpreter.hpp"
#include "units/engine/ptx/sums.hpp"

namespace guardbit::engine::ptx {
namespace {

B32 integer_at(const Line& line, const Format& format, int k) {
  const int bits = format.bits();
  const B32 at_top = line[k * bits / 32] << (32 - bits - k * bits % 32);
  return B32::of(format.is_signed ? "shr.s32" : "shr.u32", {at_top, B32(32 - bits)});
}

Real element_at(const Line& line, const Format& format, int k) {
  if (format == formats::f64) return Real(B64(join(line[2 * k], line[2 * k + 1])));
  if (!format.is_integer()) return Real::from_float(float_at(line, format, k));
  return Real(B64::of("cvt.rn.f64.s32", {integer_at(line, format, k)}));
}

/// Decodes each factor where the interpreter first asks for it, so that it takes no register
/// before.
class LineProducts {
 public:
  LineProducts(const Dot& dot, const Line& a, const Line& b, B32 key)
      : dot_(dot), a_(a), b_(b), key_(key), factors_(2 * dot.plan().settings.products) {}

  Real a(int k) const { return factor(k, true).value; }
  Real b(int k) const { return factor(k, false).value; }
  Real power(int k) const { return factor(k, true).power * factor(k, false).power; }
  Real threshold(std::uint32_t key) const {
    return threshold_of(key_ + key, dot_.plan().settings.random_bits);
  }
  Flag is_out_of_range(int k) const {
    return factor(k, true).out_of_range || factor(k, false).out_of_range;
  }

 private:
  const lanes::Factor<Real>& factor(int k, bool of_a) const {
    const Instruction& in = dot_.arithmetic().instruction;
    std::optional<lanes::Factor<Real>>& it = factors_[2 * k + of_a];
    if (!it) {
      it = lanes::make_factor(of_a ? element_at(a_, in.a, k) : element_at(b_, in.b, k), Real(1.0),
                              of_a ? dot_.plan().a : dot_.plan().b);
    }
    return *it;
  }

  const Dot& dot_;
  const Line& a_;
  const Line& b_;
  B32 key_;
  mutable std::vector<std::optional<lanes::Factor<Real>>> factors_;
};

/// Under NanResult::propagate, the NaN that each slot of the interpreter holds, in D's format.
class SlotNans {
 public:
  /// `invalid` is for a NaN that no operand brought.
  SlotNans(const Dot& dot, const Line& a, const Line& b, Register invalid)
      : dot_(dot), in_(dot.arithmetic().instruction), a_(a), b_(b), invalid_(invalid) {}

  void set(int slot, const Real& value, Register nan) { slots_[slot] = {is_nan(value), nan}; }
  Register of(int slot) const { return slots_[slot].bits; }

  /// The first term that has a NaN wins.
  void follow(const lanes::NodePlan& node, const Real& value) {
    Register nan = invalid_;
    const auto prefer = [&](const Nan& it) { nan = select(it.is_nan, it.bits, nan); };
    for (int r = node.end_run - 1; r >= node.first_run; --r) {
      const lanes::TermRun& run = dot_.plan().runs[r];
      for (int t = run.end - 1; t >= run.first; --t) {
        const int term = dot_.plan().terms[t];
        if (run.products) prefer(of_factor(b_, in_.b, term));
        prefer(run.products ? of_factor(a_, in_.a, term) : slots_[term]);
      }
    }
    set(node.slot, value, nan);
  }

 private:
  struct Nan {
    Flag is_nan;
    Register bits;
  };

  /// Not yet quiet. Where D is not f64, neither is a factor.
  Nan of_factor(const Line& line, const Format& format, int k) const {
    const Flag flag = is_nan(element_at(line, format, k));
    if (format == formats::f64) return {flag, join(line[2 * k], line[2 * k + 1])};
    const Format& d = in_.d;
    const B32 at_top = line[k * format.bits() / 32]
                       << (32 - format.bits() - k * format.bits() % 32);
    const B32 fraction = (at_top << (1 + format.exponent_bits)) &
                         low_mask(format.fraction_bits) << (32 - format.fraction_bits);
    const B32 bits = (at_top & 0x8000'0000) | infinity(d, false) << (32 - d.bits()) |
                     fraction >> (1 + d.exponent_bits);
    return {flag, d.bits() == 32 ? Register(bits) : Register(half_of(bits, 1))};
  }

  const Dot& dot_;
  const Instruction& in_;
  const Line& a_;
  const Line& b_;
  Register invalid_;
  Nan slots_[lanes::most_slots];
};

lanes::Plan plan_that_fits(const Arithmetic& arithmetic) {
  const Format& own = arithmetic.accumulator;
  const Format& d = arithmetic.instruction.d;
  if (own.exponent_bits > d.exponent_bits || own.fraction_bits > d.fraction_bits) {
    reject("its {} accumulator does not fit the {} registers in which a kernel keeps it",
           own.name(), d.name());
  }
  if (arithmetic.tree.promotes) {
    reject(
        "its accumulator has a first level inside the unit, and a kernel has no registers for it");
  }
  std::optional<lanes::Plan> plan = lanes::make_plan(arithmetic, 0);
  if (!plan)
    reject("only the scalar reference can follow its tree, and that cannot run in a kernel");
  return std::move(*plan);
}

/// Each step, or else each node, as a program of its own.
std::vector<lanes::Program> parts_of(const lanes::Plan& plan, bool by_node) {
  std::vector<lanes::Program> steps;
  for (const lanes::NodePlan& node : plan.nodes) {
    if (node.starts_step || by_node) {
      steps.push_back(plan.program());
      steps.back().nodes = &node;
      steps.back().node_count = 0;
    }
    ++steps.back().node_count;
  }
  return steps;
}

}  // namespace

B32 pair_at(const Line& line, const Format& format, int pair) {
  if (format.bits() == 16) return line[pair];
  const B16 bytes = half_of(line[pair / 2], pair % 2);
  return B32::of(format == formats::e4m3 ? "cvt.rn.f16x2.e4m3x2" : "cvt.rn.f16x2.e5m2x2", {bytes});
}

B32 float_at(const Line& line, const Format& format, int k) {
  if (format == formats::tf32) return line[k] & ~low_mask(format.ignored_bits);
  const B32 pair = pair_at(line, format, k / 2);
  if (format == formats::bf16) return k % 2 == 0 ? pair << 16 : pair & 0xffff'0000;
  return B32::of("cvt.f32.f16", {half_of(pair, k % 2)});
}

Dot::Dot(const Arithmetic& arithmetic)
    : arithmetic_(arithmetic), plan_(plan_that_fits(arithmetic)) {
  const arithmetic::TreeWidths widths = arithmetic::derive_widths(arithmetic);
  for (const arithmetic::Width& sum : widths.sums) {
    widest_sum_bits_ = std::max(widest_sum_bits_, sum.bits());
  }
  can_overflow_ = lanes::products_can_overflow(arithmetic);
}

Real Dot::value_of(Register d) const {
  const Format& format = arithmetic_.instruction.d;
  if (format.is_integer()) return Real(B64::of("cvt.rn.f64.s32", {d}));
  if (format == formats::f64) return Real(B64(d));
  return Real::from_float(format == formats::f32 ? B32(d) : B32::of("cvt.f32.f16", {d}));
}

Real Dot::accumulator_of(Register c) const {
  const Format& own = arithmetic_.accumulator;
  if (own == arithmetic_.instruction.d) return value_of(c);
  const lanes::NormaliserPlan to_nearest{
      .result = lanes::NormaliserPlan::Result::real,
      .last = {true, Rounding::rne, lanes::two_to(own.fraction_bits),
               lanes::two_to(-own.fraction_bits)},
      .least = std::max(lanes::two_to(own.min_exponent()), lanes::least_power),
      .overflow = std::ldexp(1.0, own.max_exponent() + 1),
      .most_positive = lanes::infinite,
      .most_negative = -lanes::infinite};
  return lanes::normalised(Bracketed{value_of(c)}, to_nearest);
}

/// A NaN of the accumulator's format, in D's.
Register Dot::as_result(Bits nan) const {
  const Format& d = arithmetic_.instruction.d;
  return constant(d.bits(), convert(arithmetic_.accumulator, nan, d));
}

Register Dot::bits_of(const Real& x, Register nan) const {
  const Format& d = arithmetic_.instruction.d;
  if (d.is_integer()) return B32::of("cvt.rzi.s32.f64", {x.bits()});
  if (d == formats::f64) return select(is_nan(x), nan, x.bits());
  const Register single = x.to_float();
  return select(is_nan(x), nan, d == formats::f32 ? single : emit(16, "cvt.rn.f16.f32", {single}));
}

/// An operand that is NaN, as a result. Only its sign outlasts a change of format.
Register Dot::passed_on(Register nan) const {
  const Format& d = arithmetic_.instruction.d;
  if (nan.bits < d.bits()) nan = join(B16(0), nan);
  const Bits set = arithmetic_.accumulator == d ? quiet_bit(d) : canonical_nan(d);
  return emit(nan.bits, "or.b" + std::to_string(nan.bits), {nan, constant(nan.bits, set)});
}

/// Under NanResult::operand, what a step gives if that is NaN. `nan` is c's, if c is one.
Register Dot::next_nan(const Line& a, const Line& b, int step, const Real& c, Register nan) const {
  const Format& format = arithmetic_.accumulator;
  const int first = step * arithmetic_.tree.products;
  const int end = std::min(first + arithmetic_.tree.products, plan_.settings.products);
  Register chosen = as_result(infinity(format, true) | quiet_bit(format));
  const auto prefer = [&](const Line& line) {
    for (int k = end - 1; k >= first; --k) {
      const Register bits = format == formats::f64 ? join(line[2 * k], line[2 * k + 1])
                                                   : Register(half_of(line[k / 2], k % 2));
      chosen = select(is_nan(element_at(line, format, k)), passed_on(bits), chosen);
    }
  };
  prefer(a);
  chosen = select(is_nan(c), nan, chosen);
  prefer(b);
  return chosen;
}

template <class Sum>
Register Dot::follow(const Line& a, const Line& b, Register c, B32 key, Flag& doubt) const {
  const arithmetic::Parameters& p = arithmetic_.parameters;
  const bool is_fma = lanes::is_native_fma(arithmetic_, formats::f64);
  const bool has_wide_range = arithmetic_.instruction.a == formats::f64 && !is_fma;
  const bool passes_nan = p.nan == arithmetic::NanResult::operand;
  const bool propagates = p.nan == arithmetic::NanResult::propagate;
  Adding adding(widest_sum_bits_);
  const LineProducts products(*this, a, b, key);
  typename lanes::Interpreter<Sum, LineProducts>::Slots slots;

  Register nan = passes_nan || arithmetic_.accumulator.is_integer()
                     ? passed_on(c)
                     : as_result(arithmetic::fixed_nan(p.nan, arithmetic_.accumulator));
  Real x = accumulator_of(c);
  SlotNans nans(
      *this, a, b,
      as_result(arithmetic::fixed_nan(arithmetic::NanResult::negative, arithmetic_.accumulator)));
  if (propagates) nans.set(0, x, c);
  int step = 0;
  for (const lanes::Program& program : parts_of(plan_, propagates)) {
    if (passes_nan) nan = next_nan(a, b, step, x, nan);
    if (has_wide_range) doubt = doubt || lanes::out_of_range(x);
    x = is_fma ? multiply_add(products.a(step), products.b(step), x, mode_of(p.result_rounding))
               : lanes::Interpreter<Sum, LineProducts>(program, products, slots).run(x);
    const int slot = program.nodes[program.node_count - 1].slot;
    if (propagates) nans.follow(program.nodes[0], slot == 0 ? x : slots.value[slot].high);
    if (slot == 0) ++step;
  }
  if (propagates) nan = passed_on(nans.of(0));
  for (int k = 0; k < plan_.settings.products; ++k) {
    if (has_wide_range) doubt = doubt || products.is_out_of_range(k);
    if (can_overflow_ && !Sum::is_pair) {
      doubt = doubt || products.power(k) > plan_.settings.product_overflow / 4;
    }
  }
  doubt = doubt || adding.doubt;
  return bits_of(x, nan);
}

Register Dot::fused_floats(const Line& a, const Line& b, Register c) const {
  const Instruction& in = arithmetic_.instruction;
  const arithmetic::Parameters& p = arithmetic_.parameters;
  for (int k = 0; k < in.products(); ++k) {
    c = emit(32, "fma." + mode_of(p.result_rounding) + ".f32",
             {float_at(a, in.a, k), float_at(b, in.b, k), c});
  }
  return select(Flag::of("setp.eq.f32", {c, c}), c,
                as_result(arithmetic::fixed_nan(p.nan, formats::f32)));
}

Register Dot::result(const Line& a, const Line& b, Register c, B32 key, Flag& beyond) const {
  if (lanes::is_native_fma(arithmetic_, formats::f32) &&
      !arithmetic::passes_nans(arithmetic_.parameters.nan))
    return fused_floats(a, b, c);
  if (plan_.settings.wide_products) return follow<Expansion>(a, b, c, key, beyond);
  Flag doubt;
  Flag never;
  const Variable d(c);
  Writer::current().apart([&] { d.set(follow<Bracketed>(a, b, c, key, doubt)); });
  when(in_any_lane(doubt), [&] { d.set(follow<Expansion>(a, b, c, key, never)); });
  return d.get();
}

}  // namespace guardbit::engine::ptx
