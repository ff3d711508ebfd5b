#include "validate/checks/power.hpp"

#include <algorithm>
#include <cmath>

#include "isa/support/csv.hpp"
#include "isa/support/progress.hpp"
#include "isa/support/text.hpp"
#include "sim/workloads/shapes/shapes.hpp"
#include "units/design/key_check.hpp"
#include "validate/gpu/power_kernel.hpp"

namespace guardbit::validate {
namespace {

const std::vector<std::string> power_columns{"type", "a", "b", "watts", "multiply_adds_per_second"};
constexpr std::size_t most_power_rows = 1000;

/// Rejects one that the kernel cannot repeat.
Instruction power_instruction(const Unit& unit, const PowerCase& work) {
  const Format type = unit.format(work.type);
  Instruction instruction = unit.choose_instruction({type, type});
  if (type.bits() < 8)
    reject("power is measured on types of 8 bits or more, and not {}", work.type);
  const PowerKernel checked(instruction);
  return instruction;
}

/// With the kernel's tile.
gpu::Power power_of_case(const Unit& unit, const PowerCase& work, const Operands& operands) {
  const workloads::Shapes shapes{
      .types = {.type = work.type},
      .shape = workloads::ProductShape{operands.m(), operands.n(), operands.products()},
      .like = {{"A", operands.a}, {"B", operands.b}}};
  const workloads::Tiling tiling{
      .tile_m = PowerKernel::rows, .tile_n = PowerKernel::columns, .warps = 8};
  const workloads::Outcome outcome = workloads::run(
      *workloads::shapes_workload(shapes), {unit, tiling}, {.scrutiny = workloads::Scrutiny::none});
  if (!outcome.power) reject("the RTL cannot build {}, so it has no energy", unit.title());
  return *outcome.power;
}

std::vector<PowerCheck::Row> read_power_rows(const std::vector<std::string>& paths,
                                             const Unit& unit, bool is_measured) {
  std::vector<PowerCheck::Row> rows;
  std::filesystem::path folder;
  const auto add_row = [&](std::vector<std::string> cells, DecimalMarks& marks) {
    const auto number = [&](std::size_t i) {
      const double value = csv_number(cells[i]).value_or(0);
      if (!(value > 0 && std::isfinite(value)))
        reject("{} is '{}', but must be a positive number", power_columns[i], cells[i]);
      marks.add(cells[i]);
      return value;
    };
    if (rows.size() == most_power_rows) reject("at most {} rows are checked", most_power_rows);
    rows.push_back({{cells[0], cells[1], cells[2], folder}});
    if (is_measured) rows.back().measured = {number(3), number(4)};
    const PowerCase& work = rows.back().work;
    work.operands(power_instruction(unit, work).a);  // Refuses bad ones before any is measured.
  };
  for (const std::string& path : paths) {
    const std::size_t before = rows.size();
    folder = std::filesystem::path(path).parent_path();
    read_csv_table(path, {.file_bytes = 1 << 20, .line_bytes = 1 << 16}, {power_columns}, add_row);
    if (rows.size() == before) {
      reject("{}: holds no measurement; it needs a heading ({}) and a row for each", path,
             join(power_columns, ","));
    }
  }
  return rows;
}

void refuse_keys_without_energy(const Unit& unit, const std::vector<PowerCheck::Row>& rows) {
  Unit below_limit = unit;
  below_limit.timing.idle_watts = 0;
  design::KeyCheck keys;
  for (const PowerCheck::Row& row : rows) {
    const Instruction instruction = power_instruction(unit, row.work);
    design::RunTraits traits = workloads::tile_traits(instruction);
    traits.values = false;
    keys.add(below_limit, instruction, traits);
  }
  keys.refuse_idle();
}

void predict_watts(PowerCheck::Row& row, const Unit& unit, double idle_watts,
                   const Operands& operands) {
  row.watts = idle_watts;
  row.watts_by_stage = power_of_case(unit, row.work, operands).by_stage;
  for (auto& [stage, amount] : row.watts_by_stage) {
    amount *= 1e-12 * row.measured.multiply_adds_per_second;
    row.watts += amount;
  }
}

}  // namespace

double PowerCheck::mean_error() const {
  double sum = 0;
  for (const Row& row : rows) sum += row.is_limited ? 0 : std::abs(row.error());
  return sum / static_cast<double>(std::ranges::count(rows, false, &Row::is_limited));
}

double PowerCheck::worst_error() const {
  double worst = 0;
  for (const Row& row : rows) worst = std::max(worst, row.is_limited ? 0 : std::abs(row.error()));
  return worst;
}

std::string PowerCheck::csv() const {
  std::string text = fmt::format("# Measured on {} SMs of the {}, whose idle_watts is {:.0f}\n{}\n",
                                 sms, gpu, idle_watts, join(power_columns, ","));
  for (const auto& [work, measured, watts, by_stage, is_limited] : rows) {
    if (is_limited) continue;
    text += csv_line({work.type, work.a, work.b, fmt::format("{:.1f}", measured.watts),
                      fmt::format("{:.4e}", measured.multiply_adds_per_second)});
  }
  return text;
}

PowerCheck check_power(const std::vector<std::string>& paths, const Unit& unit) {
  PowerCheck check{.unit = unit.title(),
                   .idle_watts = unit.timing.idle_watts,
                   .rows = read_power_rows(paths, unit, true)};
  refuse_keys_without_energy(unit, check.rows);
  Progress progress("power", check.rows.size());
  for (PowerCheck::Row& row : check.rows) {
    predict_watts(row, unit, check.idle_watts, row.work.operands(unit.format(row.work.type)));
    progress.advance();
  }
  return check;
}

PowerCheck measure_power(const Gpu& gpu, const std::vector<std::string>& paths, const Unit& unit,
                         double seconds) {
  constexpr double near_the_limit = 0.95;
  PowerCheck check{
      .unit = unit.title(), .gpu = gpu.name(), .rows = read_power_rows(paths, unit, false)};
  if (paths.empty()) {
    for (const PowerCase& work : power_cases()) check.rows.push_back({work});
  }
  refuse_keys_without_energy(unit, check.rows);
  const PowerMeter meter(gpu, seconds);
  check.sms = meter.sms();
  Progress progress("measuring", check.rows.size());
  check.idle_watts = meter.idle_watts();
  for (PowerCheck::Row& row : check.rows) {
    const Instruction instruction = power_instruction(unit, row.work);
    const Operands operands = row.work.operands(instruction.a);
    row.measured = meter.measure(instruction, operands);
    row.is_limited = row.measured.watts > near_the_limit * meter.limit_watts();
    predict_watts(row, unit, check.idle_watts, operands);
    progress.advance();
  }
  if (std::ranges::all_of(check.rows, &PowerCheck::Row::is_limited))
    reject("the {} was at its power limit throughout; is other work running on it?", gpu.name());
  return check;
}

}  // namespace guardbit::validate
