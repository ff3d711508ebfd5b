#include "units/engine/plan/plan.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "isa/number.hpp"
#include "units/arithmetic/widths.hpp"

namespace guardbit::engine::lanes {
namespace {

using Source = arithmetic::Term::Source;

double power(int exponent) {
  return std::clamp(std::ldexp(1.0, exponent), least_power, most_power);
}

CutPlan plan_cut(const std::optional<arithmetic::Cut>& cut) {
  if (!cut) return {};
  return {true, cut->rounding, power(cut->fraction_bits), power(-cut->fraction_bits)};
}

NormaliserPlan plan_normaliser(const arithmetic::Normaliser& it, int first) {
  const Format& format = it.format;
  const auto limit = [&](bool negative) {
    const bool away = !format.is_integer() && rounds_outward(it.rounding, negative);
    const bool stays_finite = format.is_integer() || (it.saturate && !away);
    return to_double(format, stays_finite ? largest(format, negative) : infinity(format, negative));
  };
  NormaliserPlan plan{.most_positive = limit(false),
                      .most_negative = limit(true),
                      .flush = it.flush,
                      .saturate = it.saturate};
  if (format.is_integer()) {
    plan.result = NormaliserPlan::Result::integer;
    plan.least = plan.most_negative;
    plan.overflow = power(format.bits());
    return plan;
  }
  plan.result = NormaliserPlan::Result::real;
  plan.window = plan_cut(it.window);
  plan.last = plan_cut(arithmetic::Cut{it.result_bits, it.rounding});
  plan.least = power(format.min_exponent());
  plan.lowest = power(it.lowest_exponent());
  plan.flushes_first = it.flushes_first();
  plan.window_key = place_key(first, it.window_site);
  plan.last_key = place_key(first, it.site);
  plan.overflow = power(format.max_exponent() + 1);
  plan.zero = it.zero_sign == arithmetic::ZeroSign::positive ? 0.0 : -0.0;
  return plan;
}

FactorPlan plan_factor(const Arithmetic& arithmetic, const Format& format, bool from_scale) {
  const auto& scale = arithmetic.instruction.scale;
  return {.least_exponent = arithmetic.parameters.widen.value_or(format).min_exponent(),
          .least_scale_exponent = scale.value_or(formats::ue8m0).min_exponent(),
          .flush = arithmetic.parameters.flush_inputs && !format.is_integer(),
          .flush_keeps_sign = arithmetic.parameters.flush_keeps_sign,
          .exponent_from_scale = from_scale};
}

bool aligns(const arithmetic::Term& term) { return term.cut || term.reach; }
bool is_product(const arithmetic::Term& term) { return term.source == Source::product; }

/// Whether the sign of its zero depends on terms that were cut to nothing, or that cancelled.
bool hides_terms(const arithmetic::Node& node, const arithmetic::Tree& tree) {
  const auto can_vanish = [&](const arithmetic::Term& term) {
    return aligns(term) || (term.source == Source::node && !tree.nodes[term.index].normaliser);
  };
  return node.normaliser && node.normaliser->zero_sign == arithmetic::ZeroSign::ieee &&
         std::ranges::any_of(node.terms, can_vanish);
}

bool finds_exponent(const arithmetic::Node& node, const arithmetic::Tree& tree) {
  return !node.normaliser || std::ranges::any_of(node.terms, aligns) || hides_terms(node, tree);
}

/// Whether doubles give this node's value, and the sign of its zero.
bool fits_doubles(const arithmetic::Node& node, const Arithmetic& arithmetic) {
  const auto in_range = [](const std::optional<arithmetic::Cut>& cut) {
    return !cut || (cut->fraction_bits >= 2 && cut->fraction_bits <= 120);
  };
  const auto hides = [&](const arithmetic::Node& it) { return hides_terms(it, arithmetic.tree); };
  if (node.floor && power(*node.floor) > most_accumulator) return false;
  for (const arithmetic::Term& term : node.terms) {
    if (!in_range(term.cut) || (term.reach && std::abs(*term.reach) > 300)) return false;
    // Then even the largest term may be out of reach, and count as a true zero.
    if (term.reach && (node.floor || *term.reach < 0) &&
        std::ranges::any_of(arithmetic.tree.nodes, hides))
      return false;
  }
  if (!node.normaliser) return true;
  const arithmetic::Normaliser& it = *node.normaliser;
  return it.format.is_integer() == arithmetic.accumulator.is_integer() && in_range(it.window);
}

/// The factors carry one exponent each, so either every product gives its scales' or none does.
bool all_products_are_grouped(const Arithmetic& arithmetic, int scale_block) {
  const int length = arithmetic.instruction.products();
  const auto in_one_block = [&](int one, int other) {
    // Instructions start at the same places in their blocks again after this many products.
    for (int start = 0; start < std::lcm(length, scale_block); start += length) {
      for (int first = 0; first + std::max(one, other) < length;
           first += arithmetic.tree.products) {
        if ((start + first + one) / scale_block != (start + first + other) / scale_block)
          return false;
      }
    }
    return true;
  };
  return std::ranges::all_of(arithmetic.tree.nodes, [&](const arithmetic::Node& node) {
    if (!node.exponent_from_scales) return std::ranges::none_of(node.terms, is_product);
    const int lowest = std::ranges::min(node.terms, {}, &arithmetic::Term::index).index;
    return !node.floor && std::ranges::all_of(node.terms, [&](const arithmetic::Term& term) {
      return is_product(term) && !aligns(term) && in_one_block(lowest, term.index);
    });
  });
}

/// Appends one step of `count` products, leaving out what a short step lacks.
class StepWriter {
 public:
  StepWriter(const arithmetic::Tree& tree, int first, int count, Plan& plan)
      : tree_(tree), first_(first), count_(count), plan_(plan), slots_(tree.nodes.size(), absent) {
    last_reader_.resize(tree.nodes.size());
    for (std::size_t i = 0; i < tree.nodes.size(); ++i) {
      for (const arithmetic::Term& term : tree.nodes[i].terms) {
        if (term.source == Source::node) last_reader_[term.index] = i;
      }
    }
  }

  bool write() {
    const std::size_t first_node = plan_.nodes.size();
    for (std::size_t i = 0; i < tree_.nodes.size(); ++i) {
      NodePlan node = plan_node(tree_.nodes[i]);
      if (node.first_run == node.end_run) continue;
      node.index = static_cast<int>(i);
      node.starts_step = plan_.nodes.size() == first_node;
      node.slot = slots_[i] = i + 1 == tree_.nodes.size() ? 0 : take_slot(i);
      if (node.slot == absent) return false;
      plan_.nodes.push_back(node);
    }
    return slots_.back() == 0;
  }

 private:
  static constexpr int absent = -1;

  int take_slot(std::size_t node) {
    for (int slot = 1; slot < most_slots; ++slot) {
      if (busy_until_[slot] > node) continue;
      busy_until_[slot] = last_reader_[node];
      return slot;
    }
    return absent;
  }

  int place_of(const arithmetic::Term& term) const {
    if (is_product(term)) return term.index < count_ ? first_ + term.index : absent;
    return term.source == Source::c ? 0 : slots_[term.index];
  }

  void add_term(const arithmetic::Term& term, NodePlan& node) {
    const int place = place_of(term);
    if (place == absent) return;
    const int at = static_cast<int>(plan_.terms.size());
    plan_.terms.push_back(place);
    const TermRun run{is_product(term),
                      at,
                      at + 1,
                      plan_cut(term.cut),
                      term.reach ? power(-*term.reach) : 0,
                      place_key(first_, term.site)};
    if (node.end_run != node.first_run) {
      TermRun& last = plan_.runs.back();
      const bool follows = run.cut.rounding != Rounding::sr ||
                           run.key == last.key + place_key(0, last.end - last.first);
      if (last.products == run.products && last.cut == run.cut && last.reach == run.reach &&
          follows) {
        ++last.end;
        return;
      }
    }
    plan_.runs.push_back(run);
    ++node.end_run;
  }

  NodePlan plan_node(const arithmetic::Node& node) {
    NodePlan plan{.finds_exponent = finds_exponent(node, tree_),
                  .hides_terms = hides_terms(node, tree_)};
    plan.first_run = plan.end_run = static_cast<int>(plan_.runs.size());
    for (const arithmetic::Term& term : node.terms) add_term(term, plan);
    if (node.floor) plan.floor = power(*node.floor);
    if (const auto& it = node.normaliser) {
      const bool ieee = it->zero_sign == arithmetic::ZeroSign::ieee;
      plan.normaliser = plan_normaliser(*it, first_);
      plan.empty_sum = ieee ? -0.0 : 0.0;
      plan.cancels_to_negative = ieee && it->rounding == Rounding::rd;
    }
    return plan;
  }

  const arithmetic::Tree& tree_;
  int first_;
  int count_;
  Plan& plan_;
  std::vector<int> slots_;
  std::vector<std::size_t> last_reader_;
  std::array<std::size_t, most_slots> busy_until_{};
};

int plain_terms(const Arithmetic& arithmetic) {
  const arithmetic::Parameters& p = arithmetic.parameters;
  const int length = arithmetic.instruction.products();
  const int terms = std::min(p.fused_terms, length);
  const bool plain = (p.rule == arithmetic::Rule::exact || p.rule == arithmetic::Rule::fma) &&
                     !p.c_last && p.interleave == 0 && !p.flush_inputs && !p.flush_results &&
                     p.result_rounding == Rounding::rne && length % terms == 0 &&
                     power(arithmetic.accumulator.max_exponent()) < most_accumulator;
  const bool whole = p.rule == arithmetic::Rule::integer && !arithmetic.instruction.xor_popc &&
                     arithmetic.tree.nodes.size() == 1 && length % terms == 0;
  return plain || whole ? terms : 0;
}

Program settings_of(const Arithmetic& arithmetic) {
  const Instruction& instruction = arithmetic.instruction;
  const Format& accumulator = arithmetic.accumulator;
  const int scale_bits = instruction.scale ? instruction.scale->fraction_bits + 1 : 0;
  const auto& overflow = arithmetic.product_overflow;
  return {.products = instruction.products(),
          .plain_terms = plain_terms(arithmetic),
          .uses_exponents = std::ranges::any_of(
              arithmetic.tree.nodes,
              [&](const arithmetic::Node& node) { return finds_exponent(node, arithmetic.tree); }),
          .xor_popc = instruction.xor_popc,
          .wide_products =
              instruction.a.fraction_bits + instruction.b.fraction_bits + 2 + 2 * scale_bits > 53,
          .wide_range = power(accumulator.max_exponent()) >= most_accumulator,
          .flush_c = arithmetic.parameters.flush_inputs && !accumulator.is_integer(),
          .flush_keeps_sign = arithmetic.parameters.flush_keeps_sign,
          .least_c = power(accumulator.min_exponent()),
          .product_overflow = overflow ? power(*overflow) : 0,
          .random_bits = arithmetic.is_stochastic() ? arithmetic.parameters.random_bits : 0};
}

}  // namespace

Program Plan::program() const {
  Program program = settings;
  program.nodes = nodes.data();
  program.runs = runs.data();
  program.terms = terms.data();
  program.node_count = static_cast<int>(nodes.size());
  return program;
}

std::optional<Plan> make_plan(const Arithmetic& arithmetic, int scale_block, int products) {
  const arithmetic::Tree& tree = arithmetic.tree;
  const auto fits = [&](const arithmetic::Node& node) { return fits_doubles(node, arithmetic); };
  const bool grouped = std::ranges::any_of(tree.nodes, &arithmetic::Node::exponent_from_scales);
  if (tree.promotes) return std::nullopt;
  // The factors take their scales' format from the instruction.
  if (scale_block != 0 && !arithmetic.instruction.scale) return std::nullopt;
  if (!std::ranges::all_of(tree.nodes, fits)) return std::nullopt;
  if (grouped && !all_products_are_grouped(arithmetic, scale_block)) return std::nullopt;

  Plan plan{.settings = settings_of(arithmetic),
            .a = plan_factor(arithmetic, arithmetic.instruction.a, grouped),
            .b = plan_factor(arithmetic, arithmetic.instruction.b, grouped)};
  if (products != 0) {
    plan.settings.products = products;
    plan.settings.plain_terms = 0;
  }
  const int length = plan.settings.products;
  for (int first = 0; first < length; first += tree.products) {
    StepWriter step(tree, first, std::min(tree.products, length - first), plan);
    if (!step.write()) return std::nullopt;
  }
  return plan;
}

bool is_one_cut_sum(const Arithmetic& arithmetic) {
  const arithmetic::Parameters& p = arithmetic.parameters;
  return (p.rule == arithmetic::Rule::truncated || p.rule == arithmetic::Rule::scaled) &&
         !p.c_last && p.interleave == 0 && !p.sticky_bit && !arithmetic.tree.promotes;
}

bool is_one_truncated_sum(const Arithmetic& arithmetic) {
  return is_one_cut_sum(arithmetic) && arithmetic.parameters.alignment_rounding == Rounding::rz &&
         !arithmetic.is_stochastic();
}

bool products_can_overflow(const Arithmetic& arithmetic) {
  if (!arithmetic.product_overflow) return false;
  const arithmetic::Width product = arithmetic::derive_widths(arithmetic).product;
  return product.max_exponent + product.integer_bits > *arithmetic.product_overflow;
}

bool inputs_fit_f32(const Arithmetic& arithmetic) {
  const Instruction& it = arithmetic.instruction;
  return fits_f32(it.a) && fits_f32(it.b) && fits_f32(arithmetic.parameters.widen.value_or(it.a));
}

bool rounds_natively(const Arithmetic& arithmetic, const Format& format) {
  const arithmetic::Parameters& p = arithmetic.parameters;
  const arithmetic::Normaliser& result = *arithmetic.tree.nodes.back().normaliser;
  const bool directed = result.rounding == Rounding::rz || result.rounding == Rounding::rd ||
                        result.rounding == Rounding::ru;
  return arithmetic.accumulator == format && result.result_bits == format.fraction_bits &&
         (result.rounding == Rounding::rne || (directed && result.saturate)) && !p.c_last &&
         p.interleave == 0 && !arithmetic.instruction.scale && !arithmetic.tree.promotes;
}

bool is_native_fma(const Arithmetic& arithmetic, const Format& format) {
  const arithmetic::Parameters& p = arithmetic.parameters;
  return p.rule == arithmetic::Rule::fma && rounds_natively(arithmetic, format) &&
         !p.flush_inputs && !p.flush_results &&
         (format == formats::f64 || inputs_fit_f32(arithmetic));
}

bool fits_f32(const Format& format) {
  return !format.is_integer() && format.fraction_bits <= 23 && format.exponent_bits <= 8 &&
         format.min_exponent() >= formats::f32.min_exponent();
}

}  // namespace guardbit::engine::lanes
