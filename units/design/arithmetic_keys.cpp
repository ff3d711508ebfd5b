#include "units/design/arithmetic_keys.hpp"

#include <algorithm>

#include "isa/support/error.hpp"
#include "isa/support/text.hpp"
#include "isa/support/yaml_file.hpp"

namespace guardbit::design {
namespace {

using arithmetic::b1_fused_terms, arithmetic::has_fraction_bits, arithmetic::max_floor,
    arithmetic::max_fused_terms, arithmetic::parse_rule;
using arithmetic::Parameters;
using arithmetic::Rule;
using Text = std::string_view;

bool any_rule(Rule) { return true; }
bool float_rule(Rule rule) { return rule != Rule::integer; }
bool named_float_rule(Rule rule) { return rule != Rule::integer && rule != Rule::tree; }

/// For a key that takes other words too.
bool parse_switch_or(Text text, Text others) {
  try {
    return parse_switch(text);
  } catch (const InputError&) {
    reject("'{}' is neither true nor false, nor {}", text, others);
  }
}

template <bool Parameters::* member>
void store_switch(Parameters& p, Text value, const Unit&) {
  p.*member = parse_switch(value);
}

constexpr ArithmeticKey keys[] = {
    {"rule", RunPart::step, any_rule,
     [](Parameters& p, Text value, const Unit&) { p.rule = parse_rule(value); }},
    {"fused_terms", RunPart::step, any_rule,
     [](Parameters& p, Text value, const Unit&) {
       // check_parameters() allows b1's K for integers alone.
       const bool is_b1s = whole_number(value) == b1_fused_terms;
       p.fused_terms = is_b1s ? b1_fused_terms : parse_whole_number(value, 1, max_fused_terms);
     }},
    {"fraction_bits", RunPart::gates, has_fraction_bits,
     [](Parameters& p, Text value, const Unit&) {
       p.fraction_bits =
           parse_whole_number(value, arithmetic::min_fraction_bits, arithmetic::max_fraction_bits);
     }},
    {"result_bits", RunPart::gates, named_float_rule,
     [](Parameters& p, Text value, const Unit&) {
       // Its range is the accumulator's, which check_parameters() knows.
       const auto bits = whole_number(value);
       if (!bits || *bits < 2 || *bits > formats::f64.fraction_bits) {
         reject(
             "'{}' is out of range; it may be from 2 to the result type's fraction bits: 23 for "
             "f32, 10 for f16",
             value);
       }
       p.result_bits = static_cast<int>(*bits);
     }},
    {"alignment_rounding", RunPart::gates, has_fraction_bits,
     [](Parameters& p, Text value, const Unit&) { p.alignment_rounding = parse_rounding(value); }},
    {"result_rounding", RunPart::gates, named_float_rule,
     [](Parameters& p, Text value, const Unit&) { p.result_rounding = parse_rounding(value); }},
    {"sticky_bit", RunPart::gates, has_fraction_bits, store_switch<&Parameters::sticky_bit>},
    {"floor", RunPart::gates, arithmetic::is_truncated,
     [](Parameters& p, Text value, const Unit&) {
       p.floor.reset();
       if (!names_none(value)) p.floor = parse_whole_number(value, -max_floor, max_floor);
     }},
    // resolve() reads this one first, since the defaults of others depend on it.
    {"accumulator", RunPart::gates, float_rule,
     [](Parameters& p, Text value, const Unit& unit) {
       p.fixed = names_fixed_point(value);
       if (!p.fixed) unit.format(value);
     }},
    {"fixed_bits", RunPart::gates, float_rule,
     [](Parameters& p, Text value, const Unit&) {
       p.fixed_bits = parse_whole_number(value, 2, arithmetic::max_fixed_bits);
     }},
    {"fixed_fraction_bits", RunPart::gates, float_rule,
     [](Parameters& p, Text value, const Unit&) {
       p.fixed_fraction_bits = parse_whole_number(value, -max_floor, max_floor);
     }},
    {"fixed_overflow", RunPart::gates, float_rule,
     [](Parameters& p, Text value, const Unit&) {
       p.fixed_overflow = arithmetic::parse_overflow(value);
     }},
    {"promote_every", RunPart::gates, float_rule,
     [](Parameters& p, Text value, const Unit&) {
       p.promote_every =
           names_none(value) ? 0 : parse_whole_number(value, 0, arithmetic::max_promote_every);
     }},
    {"random_bits", RunPart::random, float_rule,
     [](Parameters& p, Text value, const Unit&) {
       p.random_bits = parse_whole_number(value, 1, most_random_bits);
     }},
    {"flush_inputs", RunPart::bits, float_rule,
     [](Parameters& p, Text value, const Unit&) {
       p.flush_keeps_sign = lower_case(value) == "signed";
       p.flush_inputs = p.flush_keeps_sign || parse_switch_or(value, "signed");
     }},
    {"flush_results", RunPart::bits, named_float_rule,
     [](Parameters& p, Text value, const Unit&) {
       const std::optional<arithmetic::FlushTest> test = parse_flush_results(value);
       p.flush_results = test.has_value();
       p.flush_test = test.value_or(arithmetic::FlushTest::rounded);
     }},
    {"nan", RunPart::nan, float_rule,
     [](Parameters& p, Text value, const Unit&) { p.nan = arithmetic::parse_nan_result(value); }},
    {"widen", RunPart::gates, float_rule,
     [](Parameters& p, Text value, const Unit& unit) {
       p.widen.reset();
       if (!names_none(value)) p.widen = unit.format(value);
     }},
    {"interleave", RunPart::step_order, any_rule,
     [](Parameters& p, Text value, const Unit&) {
       p.interleave = parse_whole_number(value, 0, max_fused_terms);
     }},
    {"c_last", RunPart::step_end, any_rule, store_switch<&Parameters::c_last>},
};

}  // namespace

bool ArithmeticKey::applies(Rule rule, bool fixed) const {
  // A fixed-point register cuts products too, though its rule has no F.
  return belongs_to(rule) || (fixed && name == "alignment_rounding");
}

std::span<const ArithmeticKey> arithmetic_keys() { return keys; }

const ArithmeticKey* find_arithmetic_key(std::string_view name) {
  const ArithmeticKey* key = std::ranges::find(keys, name, &ArithmeticKey::name);
  return key == std::end(keys) ? nullptr : key;
}

bool names_none(std::string_view value) { return lower_case(value) == "none"; }

bool names_fixed_point(std::string_view accumulator) {
  return lower_case(trim(accumulator)) == "fixed";
}

std::optional<arithmetic::FlushTest> parse_flush_results(std::string_view text) {
  using arithmetic::FlushTest;
  for (const FlushTest test : {FlushTest::unbounded, FlushTest::unrounded}) {
    if (lower_case(trim(text)) == name_of(test)) return test;
  }
  if (parse_switch_or(text, "unbounded, nor unrounded")) return FlushTest::rounded;
  return std::nullopt;
}

}  // namespace guardbit::design
