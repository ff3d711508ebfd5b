// Unit files, settings, sweep specs, and a sweep's stored results.
#include "isa/support/text.hpp"
#include "sim/sweep/fingerprint.hpp"
#include "sim/sweep/run.hpp"
#include "sim/sweep/spec.hpp"
#include "tests/fuzz/harness.hpp"

namespace guardbit::fuzz {
namespace {

void resolve_modes(const Unit& unit) {
  for (const design::Mode& mode : unit.modes) {
    for (const Instruction& instruction : unit.instructions(mode)) {
      fuzz::accepts([&] { unit.arithmetic(instruction); });
      break;
    }
  }
}

void unit_file(std::string_view text) {
  if (fuzz::stays_in_folder(text)) resolve_modes(design::load_unit(fuzz::saved(text)));
}

/// One KEY=VALUE a line.
void settings(std::string_view text) {
  static const Unit base = design::load_unit("base.yaml");
  Unit unit = base;
  for (const std::string_view line : split(text, '\n'))
    design::apply_settings(unit, {std::string(line)});
  resolve_modes(unit);
}

void spec(std::string_view text) {
  if (!fuzz::stays_in_folder(text)) return;
  const sweep::Study study = sweep::read_spec(fuzz::saved(text), "", {});
  study.designs.front().design();
  study.designs.back().design();
}

/// Lines of "key result". Each is given its checksum, unless it begins with a space.
void stored_results(std::string_view text) {
  std::string log;
  for (const std::string_view line : split(text, '\n')) {
    log += fmt::format("{} {}\n", line.starts_with(' ') ? "" : sweep::hash_text(line), line);
  }
  fuzz::saved(log, "store-v1/input.log");
  const sweep::Store store(".");
  static const sweep::Study study{
      .keys = {"fraction_bits"},
      .designs = {{.label = "one",
                   .base = std::make_shared<Unit>(design::load_unit("hopper")),
                   .values = {{"fraction_bits", "13"}}}},
      .workloads = {{.name = "one", .limit = {{"relative_error", 1}}}}};
  static const sweep::Agenda agenda{
      .rows = {{{.values = "values", .time = "time", .cost = "cost", .activity = "activity"}}},
      .workarounds = {{"workarounds"}},
      .whole_costs = {"cost"}};
  if (!sweep::missing_rows(study, agenda, store).empty()) return;
  const report::Results results = sweep::gather_results(study, agenda, store);
  results.csv();
  results.summary();
  results.json_file();
}

void results_file(std::string_view bytes) { report::read_results(fuzz::saved(bytes)); }

}  // namespace

std::span<const fuzz::Target> targets() {
  static constexpr fuzz::Target all[] = {unit_file, settings, spec, stored_results, results_file};
  return all;
}

}  // namespace guardbit::fuzz
