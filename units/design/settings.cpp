#include "units/design/settings.hpp"

#include <algorithm>
#include <cmath>

#include "isa/support/error.hpp"
#include "isa/support/text.hpp"
#include "units/design/input_types.hpp"

namespace guardbit::design {
namespace {

using arithmetic::Parameters;
using arithmetic::Rule;
using arithmetic::Term, arithmetic::has_fraction_bits, arithmetic::parse_rule;
using Text = std::string_view;

constexpr Text rate_key = "rate";
constexpr Text seed_key = "seed";

std::uint64_t parse_seed(Text text) {
  const std::optional<std::int64_t> seed = parse_integer(trim(text));
  if (!seed || *seed < 0)
    reject("'{}' is out of range; it may be a whole number from 0 to {}", text, INT64_MAX);
  return *seed;
}

constexpr Text energy_key = "energy_scale";

double parse_energy_scale(Text text) {
  const auto scale = parse_real(text);
  if (!scale || !(*scale >= 0.01 && *scale <= 100))
    reject("'{}' is out of range; it may be a number from 0.01 to 100", text);
  return *scale;
}

double parse_rate(Text text) {
  const auto rate = parse_real(text);
  if (!rate || !(*rate >= 1.0 / 4096 && *rate <= 256)) {
    reject("'{}' is out of range; it may be a number from 1/4096 to 256", text);
  }
  return *rate;
}

/// A type's own name, or else a mode's.
std::string checked_selector(const Unit& unit, const std::string& selector) {
  const bool is_type = unit.added.formats.contains(selector) || find_format(selector);
  std::vector<std::string> known;
  for (const Mode& mode : unit.modes) {
    if (is_type && std::ranges::count(mode.inputs, unit.format(selector)) != 0)
      return unit.format(selector).name();
    known.push_back(mode.name);
    for (const Format& input : mode.inputs) known.push_back(input.name());
  }
  if (contains(known, selector)) return selector;
  std::ranges::sort(known);
  known.erase(std::unique(known.begin(), known.end()), known.end());
  reject_unknown(fmt::format("input type or mode of {}:", unit.name), selector, known);
}

/// A tree that leaves out a term, or adds one twice, is no dot product.
void check_each_term_once(const Parameters& p) {
  const auto check = [&](Term::Source source, int index, const std::string& name) {
    std::ptrdiff_t uses = 0;
    for (const arithmetic::Node& node : p.nodes) {
      uses += std::ranges::count_if(node.terms, [&](const Term& term) {
        return term.source == source && term.index == index;
      });
    }
    if (uses != 1)
      reject("the tree adds {} {} times; it must add c, each product and each earlier node once",
             name, uses);
  };
  if (p.nodes.empty()) return;
  check(Term::Source::c, 0, "c");
  for (int i = 0; i < p.fused_terms; ++i) check(Term::Source::product, i, fmt::format("p{}", i));
  for (int i = 0; i + 1 < std::ssize(p.nodes); ++i) check(Term::Source::node, i, p.nodes[i].name);
}

const Setting* last_of(const std::vector<Setting>& settings, Text key) {
  const auto found = std::find_if(settings.rbegin(), settings.rend(),
                                  [&](const Setting& each) { return each.key == key; });
  return found == settings.rend() ? nullptr : &*found;
}

bool is_fixed(const Setting* accumulator) {
  return accumulator != nullptr && names_fixed_point(accumulator->value);
}

/// A fixed accumulator brings the exact rule with it, in place of one that aligns or rounds.
void imply_rule(std::vector<Setting>& settings) {
  const Setting* accumulator = last_of(settings, "accumulator");
  const Setting* rule = last_of(settings, "rule");
  if (!is_fixed(accumulator) || (rule != nullptr && rule->layer >= accumulator->layer)) return;
  if (rule != nullptr) {
    const Rule earlier = parse_rule(rule->value);
    if (earlier == Rule::fma || earlier == Rule::exact || earlier == Rule::integer) return;
  }
  Setting exact = *accumulator;
  exact.key = "rule";
  exact.value = name_of(Rule::exact);
  settings.insert(settings.begin() + (accumulator - settings.data()), std::move(exact));
}

/// In the order in which they take effect.
std::vector<Setting> settings_for(const Mode& mode, const Instruction& instruction,
                                  const std::vector<Setting>& changes) {
  std::vector<Setting> all = mode.settings;
  for (const Mode::Result& result : mode.results) {
    if (result.format != instruction.d) continue;
    all.insert(all.end(), result.settings.begin(), result.settings.end());
  }
  for (const Setting& change : changes) {
    if (selects(change, mode, instruction)) all.push_back(change);
  }
  std::ranges::stable_sort(all, {}, &Setting::layer);
  imply_rule(all);
  return all;
}

/// Whether a setting comes from a unit file that lies under `later`.
bool is_inherited(const Setting& setting, const Setting* later) {
  return later != nullptr && !setting.is_change() && setting.layer < later->layer;
}

/// The rule that was in force where `setting` was written.
std::optional<Rule> rule_beside(const Setting& setting, const std::vector<Setting>& settings) {
  std::optional<Rule> rule;
  for (const Setting& each : settings) {
    if (each.key == "rule" && each.layer <= setting.layer) rule = parse_rule(each.value);
  }
  return rule;
}

/// The later rule or accumulator that an arithmetic setting was not written for; or null.
const Setting* outdating(const Setting& setting, const std::vector<Setting>& settings,
                         const Unit& unit, const Instruction& instruction) {
  const Setting* accumulator = last_of(settings, "accumulator");
  if (setting.key == "result_bits" && accumulator && setting.layer < accumulator->layer)
    return accumulator;
  if (setting.key.starts_with("fixed_") && accumulator && !is_fixed(accumulator) &&
      setting.layer < accumulator->layer) {
    return accumulator;
  }
  // A GPU's own roundings and shortcuts would keep a fixed accumulator from being exact.
  constexpr Text shortcuts[] = {"alignment_rounding", "result_rounding", "floor",
                                "flush_inputs",       "flush_results",   "widen",
                                "interleave",         "c_last"};
  if (is_fixed(accumulator) && is_inherited(setting, accumulator) &&
      (std::ranges::count(shortcuts, setting.key) != 0 ||
       (setting.key == "nan" && passes_nans(arithmetic::parse_nan_result(setting.value))))) {
    return accumulator;
  }
  // A floor lies just below the range of the result type that it came with.
  if (setting.key == "floor" && is_inherited(setting, accumulator) &&
      unit.format(accumulator->value).min_exponent() < instruction.d.min_exponent()) {
    return accumulator;
  }
  const Setting* rule = last_of(settings, "rule");
  if (setting.layer >= rule->layer) return nullptr;
  const Rule chosen = parse_rule(rule->value);
  if (!find_arithmetic_key(setting.key)->applies(chosen, is_fixed(accumulator))) return rule;
  if (setting.key == "fused_terms" && chosen == Rule::fma) return rule;
  // A narrow R goes with the F that it matched: an exact sum is not rounded to 13 bits.
  if (setting.key == "result_bits" && is_inherited(setting, rule) && !has_fraction_bits(chosen) &&
      has_fraction_bits(rule_beside(setting, settings).value_or(chosen))) {
    return rule;
  }
  return nullptr;
}

}  // namespace

std::vector<std::string> mode_keys() {
  std::vector<std::string> names = texts_of(arithmetic_keys(), &ArithmeticKey::name);
  names.emplace_back(rate_key);
  names.emplace_back(energy_key);
  return names;
}

RunPart part_of(std::string_view key) {
  if (key == rate_key) return RunPart::lanes;
  if (key == convert_key) return RunPart::step;
  if (key == seed_key) return RunPart::seed;
  if (key == energy_key) return RunPart::energy;
  if (const ArithmeticKey* arithmetic = find_arithmetic_key(key)) return arithmetic->part;
  return std::ranges::find(timing_keys(), key, &TimingKey::name)->part;
}

void check_setting(const Unit& unit, const Setting& setting) {
  at_place(setting.where, [&] {
    if (setting.key == rate_key) {
      parse_rate(setting.value);
    } else if (setting.key == energy_key) {
      parse_energy_scale(setting.value);
    } else {
      Parameters scratch;
      find_arithmetic_key(setting.key)->store(scratch, setting.value, unit);
    }
  });
}

void add_setting(Unit& unit, std::string_view name, std::string_view value, std::string where,
                 int layer) {
  const std::string full = lower_case(trim(name));
  const std::size_t dot = full.rfind('.');
  Setting setting{full.substr(dot + 1), std::string(trim(value)), std::move(where), "", layer};
  if (setting.key == convert_key) {
    at_place(setting.where, [&] {
      // The work's type need not be one of the unit's.
      if (dot != std::string::npos) setting.selector = unit.format(full.substr(0, dot)).name();
      if (!names_none(setting.value)) read_input_type(unit, setting.value);
    });
    unit.settings.push_back(std::move(setting));
    return;
  }
  const bool is_of_a_mode = at_place(setting.where, [&] {
    std::vector<std::string> known = mode_keys();
    if (contains(known, setting.key)) {
      if (dot != std::string::npos) setting.selector = checked_selector(unit, full.substr(0, dot));
      return true;
    }
    known.emplace_back(seed_key);
    if (setting.key == seed_key) {
      if (dot != std::string::npos)
        reject("seed is the whole unit's, not one type's; write seed={}", setting.value);
      unit.seed = parse_seed(setting.value);
      return false;
    }
    for (const TimingKey& key : timing_keys()) {
      known.emplace_back(key.name);
      if (key.name != setting.key) continue;
      if (dot != std::string::npos) {
        reject(
            "{0} is the whole SM's, not one type's; write {0}={1}{2}", key.name, setting.value,
            key.part == RunPart::lanes ? fmt::format(", or set {}.rate", full.substr(0, dot)) : "");
      }
      set_timing(unit.timing, key, setting.value, {});
      return false;
    }
    known.emplace_back(convert_key);
    reject_unknown("key", setting.key, known);
  });
  if (is_of_a_mode) check_setting(unit, setting);
  // Any other change has taken effect, and is kept only so that a run can check that it reads it.
  if (is_of_a_mode || setting.is_change()) unit.settings.push_back(std::move(setting));
}

void add_change(Unit& unit, std::string_view name, std::string_view value, std::string where,
                int layer) {
  add_setting(unit, name, value, std::move(where), layer);
  unit.changes.push_back(fmt::format("{}={}", name, value));
}

double rate_of(const Mode& mode, const Instruction& instruction,
               const std::vector<Setting>& changes) {
  const std::vector<Setting> settings = settings_for(mode, instruction, changes);
  const Setting* rate = last_of(settings, rate_key);
  return rate != nullptr ? parse_rate(rate->value) : 1;
}

bool rounds_stochastically(const Unit& unit, const Instruction& instruction) {
  try {
    return unit.arithmetic(instruction).is_stochastic();
  } catch (const InputError&) {
    return false;
  }
}

double energy_scale_of(const Unit& unit, const Instruction& instruction) {
  const auto own = last_value(unit, instruction, energy_key);
  return own ? parse_energy_scale(*own) : 1;
}

Format accumulator_of(const Unit& unit, const Instruction& instruction) {
  const auto own = last_value(unit, instruction, "accumulator");
  return own && !names_fixed_point(*own) ? unit.format(*own) : instruction.d;
}

bool selects(const Setting& setting, const Mode& mode, const Instruction& instruction) {
  const std::string& selector = setting.selector;
  return selector.empty() || selector == mode.name || selector == instruction.a.name() ||
         selector == instruction.b.name();
}

std::optional<Setting> overriding(const Unit& unit, const Instruction& instruction,
                                  const Setting& setting) {
  const std::vector<Setting> settings =
      settings_for(unit.mode(instruction), instruction, unit.settings);
  const Setting* last = last_of(settings, setting.key);
  if (last->selector != setting.selector) return *last;
  const Setting* later =
      find_arithmetic_key(last->key) ? outdating(*last, settings, unit, instruction) : nullptr;
  return later != nullptr ? std::optional(*later) : std::nullopt;
}

std::optional<std::string> last_value(const Unit& unit, const Instruction& instruction,
                                      std::string_view key) {
  const std::vector<Setting> settings =
      settings_for(unit.mode(instruction), instruction, unit.settings);
  const Setting* last = last_of(settings, key);
  return last != nullptr ? std::optional(last->value) : std::nullopt;
}

std::string narrower_width(const Unit& unit, const Instruction& instruction) {
  const std::vector<Setting> settings =
      settings_for(unit.mode(instruction), instruction, unit.settings);
  const Arithmetic arithmetic = unit.arithmetic(instruction);
  const Parameters& p = arithmetic.parameters;
  const Setting* f = last_of(settings, "fraction_bits");
  const Setting* r = last_of(settings, "result_bits");
  if (!has_fraction_bits(p.rule) || r == nullptr) return "";
  if (is_inherited(*f, r) && p.fraction_bits < p.result_bits) {
    return fmt::format(
        "The inherited fraction_bits = {0} still cuts c and every product to {0} bits, so "
        "result_bits = {1} gains little; set both.",
        p.fraction_bits, p.result_bits);
  }
  if (is_inherited(*r, f) &&
      p.result_bits < std::min(p.fraction_bits, arithmetic.accumulator.fraction_bits)) {
    return fmt::format(
        "The inherited result_bits = {0} still rounds every step to {0} bits, so fraction_bits = "
        "{1} gains little, and may lose; set both.",
        p.result_bits, p.fraction_bits);
  }
  return "";
}

Arithmetic resolve(const Unit& unit, const Mode& mode, const Instruction& instruction,
                   const std::vector<Setting>& changes) {
  const std::string subject = fmt::format("{} on {}", instruction.name(), unit.name);
  std::vector<Setting> settings = settings_for(mode, instruction, changes);
  const auto require = [&](Text key) -> const Setting& {
    if (const Setting* found = last_of(settings, key)) return *found;
    reject("{}: mode {} needs `{}`", subject, mode.name, key);
  };
  const Rule rule = parse_rule(require("rule").value);
  const Setting* own = last_of(settings, "accumulator");
  Format accumulator = own != nullptr && !is_fixed(own) ? unit.format(own->value) : instruction.d;
  if (const Setting* every = last_of(settings, "promote_every"); every && is_fixed(own)) {
    Parameters scratch;
    find_arithmetic_key(every->key)->store(scratch, every->value, unit);
    if (scratch.promote_every != 0) accumulator = formats::f32;
  }

  Parameters p = arithmetic::default_parameters(rule, accumulator);
  p.seed = unit.seed;
  if (rule == Rule::integer) p.fused_terms = instruction.products();
  if (rule == Rule::tree) p.nodes = mode.nodes;

  for (const Setting& setting : settings) {
    const ArithmeticKey* key = find_arithmetic_key(setting.key);
    if (key == nullptr || outdating(setting, settings, unit, instruction) != nullptr) continue;
    if (key->name.starts_with("fixed_") && !is_fixed(own)) {
      reject("{}: {} means nothing without accumulator: fixed, which {} lacks", setting.where,
             key->name, subject);
    }
    if (!key->applies(rule, is_fixed(own))) {
      reject("{}: {} means nothing for the {} rule, which {} follows", setting.where, key->name,
             name_of(rule), subject);
    }
    key->store(p, setting.value, unit);
  }
  if (instruction.rounding != Rounding::rne && !last_of(settings, "result_rounding")) {
    p.result_rounding = instruction.rounding;
  }
  // c is aligned like any other term, so an inherited F would cut a wider accumulator back down.
  if (has_fraction_bits(rule) && is_inherited(require("fraction_bits"), own)) {
    p.fraction_bits = std::max(p.fraction_bits, p.result_bits);
  }
  if (rule != Rule::fma && rule != Rule::integer) require("fused_terms");
  return at_place(subject, [&] {
    Arithmetic arithmetic(instruction, p, accumulator);
    check_each_term_once(p);
    return arithmetic;
  });
}

}  // namespace guardbit::design
