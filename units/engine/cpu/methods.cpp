#include "units/engine/cpu/methods.hpp"

#include <algorithm>
#include <cmath>

#include "units/engine/cpu/fixed_method.hpp"

namespace guardbit::engine::cpu {
namespace {

using lanes::fits_f32;
using lanes::inputs_fit_f32;
using lanes::Plan;

constexpr float least_normal = std::numeric_limits<float>::min();

template <class Real>
int panel_width(const Kernels& kernels) {
  return panel_vectors * kernels.vector_bytes / static_cast<int>(sizeof(Real));
}

/// The settings that the kernels in floats share, if the design's types and widths fit.
std::optional<FloatPlan> float_plan(const Arithmetic& arithmetic) {
  const arithmetic::Parameters& p = arithmetic.parameters;
  const Instruction& it = arithmetic.instruction;
  const Format& accumulator = arithmetic.accumulator;
  const int scale_bits = it.scale && it.scale->fraction_bits != 0 ? it.scale->fraction_bits + 1 : 0;
  const bool has_subnormals = accumulator.exponent_bits < 8;
  const int floor = p.floor.value_or(formats::f64.min_exponent());
  if (!inputs_fit_f32(arithmetic) || !fits_f32(accumulator) ||
      it.a.fraction_bits + it.b.fraction_bits + 2 * scale_bits > 22 ||
      (has_subnormals && (p.flush_inputs || p.flush_results))) {
    return std::nullopt;
  }
  const arithmetic::Node& sum = arithmetic.tree.nodes.back();
  return FloatPlan{.products = it.products(),
                   .fused_terms = std::min(p.fused_terms, it.products()),
                   .product_bits = scale_bits != 0 ? 4 : 2,
                   .fraction_bits = p.fraction_bits,
                   .result_bits = p.result_bits,
                   .rounding = p.result_rounding,
                   .floor = floor,
                   .least_c_exponent = accumulator.min_exponent(),
                   .overflow = std::ldexp(1.0, accumulator.max_exponent() + 1),
                   .random_bits = p.random_bits,
                   .c_site = sum.terms.back().site,
                   .result_site = sum.normaliser->site};
}

/// Takes the further cuts from the tree, if the design is one that the kernel knows.
bool add_rounded_down_cuts(const Arithmetic& arithmetic, FloatPlan& plan) {
  const arithmetic::Parameters& p = arithmetic.parameters;
  if (!arithmetic::is_rounded_down(p.rule) || p.sticky_bit || p.c_last || p.interleave != 0 ||
      arithmetic.accumulator.exponent_bits != 8 || plan.product_bits != 2) {
    return false;
  }
  const arithmetic::Node& sum = arithmetic.tree.nodes.back();
  plan.alignment = p.alignment_rounding;
  plan.sum_bits = sum.terms.front().cut->fraction_bits;
  plan.window_bits = sum.normaliser->window->fraction_bits;
  plan.reach = sum.terms.back().reach.value_or(0);
  const int summed = plan.reach != 0 ? (plan.fused_terms + 1) / 2 : plan.fused_terms;
  return std::ldexp(4.0 * summed, p.fraction_bits) <= 0x1p31;
}

int last_place(const Format& format) { return format.min_exponent() - format.fraction_bits; }

/// Whether a float holds the sum of a group's products, times their scales.
bool sums_groups_in_floats(const Instruction& it) {
  const int scale_bits = it.scale ? it.scale->fraction_bits : 0;
  const int top = it.a.max_exponent() + it.b.max_exponent() + 2;
  const int bottom = last_place(it.a) + last_place(it.b);
  return top - bottom + 4 + (scale_bits != 0 ? 2 * scale_bits + 2 : 0) <= 24 &&
         std::max({std::abs(it.a.max_exponent()), std::abs(it.b.max_exponent()), -last_place(it.a),
                   -last_place(it.b)}) <= 6;
}

bool add_group_cuts(const Arithmetic& arithmetic, FloatPlan& plan) {
  const arithmetic::Parameters& p = arithmetic.parameters;
  const Instruction& it = arithmetic.instruction;
  if (p.rule != arithmetic::Rule::group_scaled || p.c_last || p.flush_inputs || p.flush_results ||
      !sums_groups_in_floats(it)) {
    return false;
  }
  const arithmetic::Cut& cut = *arithmetic.tree.nodes.back().terms.front().cut;
  plan.alignment = cut.rounding;
  plan.sum_bits = cut.fraction_bits;
  plan.last_place =
      last_place(it.a) + last_place(it.b) - (it.scale ? 2 * it.scale->fraction_bits : 0);
  const int product_bits = it.a.max_exponent() + it.b.max_exponent() + plan.product_bits;
  return std::ldexp(std::ldexp(plan.fused_terms, product_bits) + 2, plan.sum_bits) <= 0x1p53;
}

using FloatKernel = Kernels::FloatKernel;

FloatKernel float_kernel(const Kernels& kernels, const Arithmetic& arithmetic, FloatPlan& plan) {
  if (add_group_cuts(arithmetic, plan)) return kernels.group_scaled;
  if (plan.fraction_bits + plan.product_bits > FloatPlan::most_term_bits) return nullptr;
  const arithmetic::Parameters& p = arithmetic.parameters;
  if (lanes::is_one_cut_sum(arithmetic) && p.alignment_rounding == Rounding::rz)
    return kernels.truncated;
  if (lanes::is_one_cut_sum(arithmetic) && p.alignment_rounding == Rounding::sr)
    return kernels.stochastic;
  return add_rounded_down_cuts(arithmetic, plan) ? kernels.rounded_down : nullptr;
}

/// Whether fused sums in floats will do. A step's sum must fit in 23 bits, and the tiny number that
/// stands for a zero must stay below the cut, whatever it is multiplied by.
bool fuses_in_floats(const Instruction& it, const FloatPlan& plan) {
  const auto is_narrow = [](const Format& format) {
    return std::max(format.max_exponent(), -format.min_exponent()) <= 20;
  };
  return !it.scale && is_narrow(it.a) && is_narrow(it.b) &&
         std::ldexp(4.0 * plan.fused_terms + 3, plan.fraction_bits) <= 0x1p22;
}

/// Null if none can stand in for `plain`.
const Kernels::Fused* fused_kernel(const Kernels& kernels, FloatKernel plain,
                                   const Instruction& instruction, const FloatPlan& plan) {
  const auto if_steps_suit = [&](const Kernels::Fused& it) {
    return it.products != 0 && plan.fused_terms % it.products == 0 ? &it : nullptr;
  };
  if (plan.products % plan.fused_terms != 0) return nullptr;
  if (plain == kernels.rounded_down && plan.has_hardware_cuts() && plan.reach == 0 &&
      plan.fraction_bits >= plan.result_bits) {
    return if_steps_suit(kernels.fused_rounded_down);
  }
  if (plain != kernels.truncated || !plan.only_cuts()) return nullptr;
  return if_steps_suit(fuses_in_floats(instruction, plan) ? kernels.fused_floats
                                                          : kernels.fused_doubles);
}

std::optional<Method<float>> cut_products(const Kernels& kernels, const Arithmetic& arithmetic,
                                          const Plan& plan, bool sparse) {
  std::optional<FloatPlan> settings = float_plan(arithmetic);
  const FloatKernel run = settings ? float_kernel(kernels, arithmetic, *settings) : nullptr;
  if (run == nullptr) return std::nullopt;
  const Kernels::Fused* fused =
      sparse ? nullptr : fused_kernel(kernels, run, arithmetic.instruction, *settings);
  // A fused sum in floats holds 2^(E − F + 23), and its cut must lie above the tiny products.
  const int margin = fused == &kernels.fused_floats ? 20 : 0;
  const int least_c_exponent = FloatPlan::least_exponent + margin;
  const int most_c_exponent = FloatPlan::most_c_exponent - margin;
  if (settings->floor > most_c_exponent) return std::nullopt;
  if (margin != 0) settings->floor = std::max(settings->floor, least_c_exponent);
  Method<float> method{.width = panel_width<float>(kernels),
                       .prepare = kernels.prepare_floats,
                       .a = plan.a,
                       .b = plan.b,
                       .run = std::bind_front(fused != nullptr ? fused->run : run, *settings),
                       .least_c = std::ldexp(1.0F, least_c_exponent),
                       .most_c = std::ldexp(1.0F, most_c_exponent + 1),
                       .knows_specials = false,
                       .panel_bytes = 65536};
  if (fused != nullptr) {
    method.fuse_a = std::bind_front(fused->pack_a, *settings);
    method.fuse_b = std::bind_front(fused->pack_b, *settings);
    method.fused_bytes = fused->packed_bytes;
  }
  return method;
}

std::optional<Method<float>> add_mul(const Kernels& kernels, const Arithmetic& arithmetic,
                                     const Plan& plan) {
  const arithmetic::Parameters& p = arithmetic.parameters;
  const int terms = p.fused_terms;
  const int bits = arithmetic.instruction.a.fraction_bits + arithmetic.instruction.b.fraction_bits;
  if (p.rule != arithmetic::Rule::ftz_add_mul || !inputs_fit_f32(arithmetic) ||
      !lanes::rounds_natively(arithmetic, formats::f32) || p.result_rounding != Rounding::rne ||
      !p.flush_inputs || !p.flush_results || p.flush_keeps_sign ||
      p.flush_test != arithmetic::FlushTest::rounded || (terms != 2 && terms != 4) ||
      arithmetic.instruction.products() % terms != 0) {
    return std::nullopt;
  }
  return Method<float>{
      .width = panel_width<float>(kernels),
      .prepare = kernels.prepare_add_mul,
      .a = plan.a,
      .b = plan.b,
      .run = [=, run = kernels.add_mul](const Block<float>& block) { run(terms, bits, block); },
      .least_c = least_normal};
}

template <class Real>
std::optional<Method<Real>> fma(const Kernels& kernels, const Arithmetic& arithmetic,
                                const Format& format, void (*run)(Rounding, const Block<Real>&)) {
  const arithmetic::Parameters& p = arithmetic.parameters;
  if (!lanes::is_native_fma(arithmetic, format)) return std::nullopt;
  return Method<Real>{
      .width = panel_width<Real>(kernels),
      .run = [=, rounding = p.result_rounding](const Block<Real>& block) { run(rounding, block); }};
}

Method<double> tree(const Kernels& kernels, const Plan& plan) {
  return {
      .width = panel_width<double>(kernels),
      .prepare = kernels.prepare_tree,
      .a = plan.a,
      .b = plan.b,
      .run = [=, run = kernels.tree](const Block<double>& block) { run(plan.program(), block); },
      .least_c = 1 / lanes::most_accumulator,
      .most_c = lanes::most_accumulator};
}

}  // namespace

Methods choose_methods(const Kernels& kernels, const Arithmetic& arithmetic, int scale_block,
                       bool sparse) {
  if (arithmetic.tree.fixed())
    return {.in_doubles = fixed_method(kernels, arithmetic, scale_block)};
  const std::optional<Plan> plan = lanes::make_plan(arithmetic, scale_block);
  if (!plan) return {};
  Methods methods{cut_products(kernels, arithmetic, *plan, sparse),
                  fma(kernels, arithmetic, formats::f64, kernels.fma_f64)};
  if (!methods.in_floats) methods.in_floats = add_mul(kernels, arithmetic, *plan);
  if (!methods.in_floats) {
    methods.in_floats = fma(kernels, arithmetic, formats::f32, kernels.fma_f32);
  }
  if (!methods.in_doubles) methods.in_doubles = tree(kernels, *plan);
  if (passes_nans(arithmetic.parameters.nan)) {
    // Only the reference says which NaN.
    if (methods.in_floats) methods.in_floats->knows_specials = false;
    methods.in_doubles->knows_specials = false;
  }
  return methods;
}

}  // namespace guardbit::engine::cpu
