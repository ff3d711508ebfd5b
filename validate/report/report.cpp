#include "validate/report/report.hpp"

#include <nlohmann/json.hpp>

#include "isa/number.hpp"
#include "isa/support/text.hpp"
#include "sim/report/json.hpp"
#include "sim/report/table.hpp"

namespace guardbit::validate {
namespace {

using report::print_json;
using report::Table;

constexpr std::size_t rows_shown = 10;

Json json_of(const values::Check& check) {
  return {{"path", check.path},
          {"unit", check.unit},
          {"instruction", check.instruction},
          {"backing", name_of(check.backing)},
          {"outputs", check.outputs},
          {"mismatches", check.mismatches},
          {"examples", check.examples}};
}

std::string hex(const BoxCheck& check, Bits bits) {
  return vectors::hex_text(check.arithmetic.accumulator, bits);
}

Json json_of(const BoxCheck& check) {
  Json object{{"unit", check.unit},
              {"instruction", check.arithmetic.instruction.name()},
              {"outputs", check.outputs},
              {"mismatches", check.mismatches},
              {"disagreement", nullptr}};
  if (const auto& found = check.disagreement) {
    constexpr const char* causes[] = {"row", "other_rows", "not_deterministic"};
    object["disagreement"] = {{"cause", causes[static_cast<int>(found->cause)]},
                              {"row", row_text(check.arithmetic, found->row, found->expected)},
                              {"expected", hex(check, found->expected)},
                              {"answered", hex(check, found->answered)}};
  }
  return object;
}

std::string disagreement_text(const BoxCheck& check, const Disagreement& found) {
  constexpr const char* causes[] = {
      "The smallest row found that differs:",
      "This row differs only when other rows come with it, so the command keeps some state:",
      ("The command is not deterministic: it answered one batch in two ways. One row that "
       "differed:")};
  const auto show = [&](Bits bits) {
    return fmt::format("{} ({:a})", hex(check, bits),
                       to_double(check.arithmetic.accumulator, bits));
  };
  return fmt::format("# instruction: {}\n# {}\n#   {}\n# {} gives {}, and the command {}\n{}\n",
                     check.arithmetic.instruction.name(), causes[static_cast<int>(found.cause)],
                     join(terms_text(check.arithmetic, found.row), "\n#   "), check.unit,
                     show(found.expected), show(found.answered),
                     row_text(check.arithmetic, found.row, found.expected));
}

/// Prints `text` or the list of checks, with their totals.
bool print_totals(const auto& checks, const char* key, const std::string& text, bool json) {
  std::uint64_t outputs = 0;
  std::uint64_t mismatches = 0;
  for (const auto& check : checks) {
    outputs += check.outputs;
    mismatches += check.mismatches;
  }
  if (json) {
    print_json({{"outputs", outputs},
                {"mismatches", mismatches},
                {key, transformed(checks, [](auto& it) { return json_of(it); })}});
  } else {
    fmt::print("{}{} of {} outputs differ\n", text, with_commas(mismatches), with_commas(outputs));
  }
  return mismatches == 0;
}

Json json_of(const GroupCheck& check) {
  return {{"kernels", check.kernels},
          {"refused_kernels", check.refused},
          {"outputs", check.outputs},
          {"mismatches", check.mismatches}};
}

const char* name_of(Fill fill) { return fill == Fill::bulk_copy ? "bulk copies" : "stores"; }

Json json_of(const workloads::TimingCheck::Row& row) {
  const Stream& stream = row.measured.stream;
  return {{"instruction", stream.instruction.name()},
          {"a_from", a_from_name(stream.a_space)},
          {"warps", stream.warps},
          {"batch", stream.batch},
          {"measured", row.measured.cycles_per_batch},
          {"predicted", row.predicted}};
}

Json json_of(const KernelCheck& check) {
  Json object{{"unit", check.unit}, {"gpu", report::text_or_null(check.gpu)}};
  for (const KernelCheck::Group& it : check.groups()) {
    object["groups"].push_back({{"kernel", it.kernel},
                                {"rows", it.rows},
                                {"mean_error", it.mean_error},
                                {"worst_error", it.worst_error},
                                {"dram_error", it.dram_rows != 0 ? Json(it.dram_error) : Json()},
                                {"passed", it.passed()}});
  }
  for (const KernelCheck::Row& it : check.rows) {
    object["kernels"].push_back(
        {{"kernel", it.kernel},
         {"work", it.work},
         {"measured", it.measured_cycles},
         {"predicted", it.cycles},
         {"measured_dram_read_bytes",
          it.measured_dram_bytes != 0 ? Json(it.measured_dram_bytes) : Json()},
         {"predicted_dram_read_bytes", it.dram_bytes}});
  }
  return object;
}

void print_groups(const KernelCheck& check) {
  const auto percent = [](double share) { return fmt::format("{:.1f}%", 100 * share); };
  Table table;
  table.add(
      {"kernel", "rows", "tiling", "mean error", "worst error", "DRAM reads' mean error", ""});
  for (const KernelCheck::Group& it : check.groups()) {
    table.add({it.kernel, with_commas(it.rows), it.is_tiled ? "given" : "searched",
               percent(it.mean_error), percent(it.worst_error),
               it.dram_rows != 0 ? percent(it.dram_error) : "not counted",
               it.passed() ? "passed" : "FAILED"});
  }
  fmt::print("Whole kernels{}, against {}:\n{}", check.gpu.empty() ? "" : " on the " + check.gpu,
             check.unit, table.text());
  using Group = KernelCheck::Group;
  fmt::print(
      "The limits are {}, {} and {} for a given tiling, and a mean of {} for a searched one.\n",
      percent(Group::most_mean), percent(Group::most_worst), percent(Group::most_dram),
      percent(Group::most_searched));
}

void print_as_json(const Measurements& all, const workloads::TimingCheck& check) {
  Json object{{"unit", all.unit.title()},       {"gpu", all.gpu.empty() ? Json() : Json(all.gpu)},
              {"mean_error", check.mean_error}, {"worst_error", check.worst_error},
              {"streams", Json::array()},       {"fills", Json::array()}};
  for (const workloads::TimingCheck::Row& row : check.rows)
    object["streams"].push_back(json_of(row));
  for (const MeasuredFill& fill : all.fills) {
    const workloads::StreamTime time = predict(fill, all.unit);
    Json& entry = object["fills"].emplace_back(json_of({fill.stream, time.cycles_per_batch}));
    entry["fill"] = name_of(fill.fill);
    entry["measured_bytes_per_cycle"] = fill.bytes_per_cycle;
    entry["predicted_bytes_per_cycle"] = time.fill_bytes_per_cycle;
  }
  object["whole_kernels"] = all.kernels ? json_of(*all.kernels) : Json();
  print_json(object);
}

std::string tenths(double value) { return fmt::format("{:.1f}", value); }

void print_fills(const Measurements& all) {
  if (all.fills.empty()) return;
  Table table(2);
  table.add({"stream", "beside", "cycles", "predicted", "bytes a cycle", "predicted"});
  for (const MeasuredFill& fill : all.fills) {
    const workloads::StreamTime time = predict(fill, all.unit);
    table.add({fill.stream.stream.instruction.name(), name_of(fill.fill),
               tenths(fill.stream.cycles_per_batch), tenths(time.cycles_per_batch),
               tenths(fill.bytes_per_cycle), tenths(time.fill_bytes_per_cycle)});
  }
  fmt::print("Filling shared memory:\n{}\n", table.text());
}

void print_worst(const Measurements& all, workloads::TimingCheck check) {
  std::ranges::stable_sort(check.rows, std::greater(), [](const workloads::TimingCheck::Row& row) {
    return std::abs(row.error());
  });
  Table table(2);
  table.add({"instruction", "A", "warps", "batch", "measured", "predicted", "error"});
  for (const auto& row : std::span(check.rows).first(std::min(rows_shown, check.rows.size()))) {
    const Stream& stream = row.measured.stream;
    table.add({stream.instruction.name(), std::string(a_from_name(stream.a_space)),
               std::to_string(stream.warps), std::to_string(stream.batch),
               tenths(row.measured.cycles_per_batch), tenths(row.predicted),
               fmt::format("{:+.1f}%", 100 * row.error())});
  }
  fmt::print("The largest errors, in cycles a batch:\n{}", table.text());
  fmt::print(
      "{} over {} streams{}: {:.2f}% on average (limit {:.0f}%), {:.1f}% at worst (limit "
      "{:.0f}%)\n",
      all.unit.title(), check.rows.size(), all.gpu.empty() ? "" : " on the " + all.gpu,
      100 * check.mean_error, 100 * workloads::TimingCheck::mean_limit, 100 * check.worst_error,
      100 * workloads::TimingCheck::worst_limit);
}

}  // namespace

bool print_checks(const std::vector<values::Check>& checks, bool json) {
  std::string examples;
  Table table(3);
  table.add({"file", "unit", "arithmetic", "outputs", "mismatches"});
  for (const values::Check& check : checks) {
    table.add({check.path, check.unit, std::string(name_of(check.backing)),
               with_commas(check.outputs), with_commas(check.mismatches)});
    for (const std::string& example : check.examples) examples += example + "\n";
  }
  return print_totals(checks, "files", table.text() + examples, json);
}

std::string disagreements_text(const std::vector<BoxCheck>& checks) {
  std::string rows;
  for (const BoxCheck& check : checks) {
    if (check.disagreement) rows += disagreement_text(check, *check.disagreement) + "\n";
  }
  return rows;
}

bool print_checks(const std::vector<BoxCheck>& checks, bool json) {
  Table table(2);
  table.add({"instruction", "unit", "outputs", "mismatches"});
  for (const BoxCheck& check : checks) {
    table.add({check.arithmetic.instruction.name(), check.unit, with_commas(check.outputs),
               with_commas(check.mismatches)});
  }
  return print_totals(checks, "instructions", table.text() + "\n" + disagreements_text(checks),
                      json);
}

bool print_checks(const std::vector<GroupCheck>& checks, const Gpu& gpu, const Unit& unit,
                  std::uint64_t seed, const std::string& path, bool json) {
  const GroupCheck total = total_of(checks);
  if (json) {
    Json object{
        {"gpu", gpu.name()}, {"target", gpu.target()}, {"unit", unit.title()}, {"seed", seed}};
    object.update(json_of(total));
    object["path"] = total.mismatches != 0 ? Json(path) : Json();
    for (const GroupCheck& check : checks) {
      Json& entry = object["instructions"].emplace_back(Json{{"instruction", check.name}});
      entry.update(json_of(check));
    }
    print_json(object);
  } else {
    Table table;
    table.add({"instruction", "kernels", "outputs", "mismatches"});
    for (const GroupCheck& check : checks) {
      table.add({check.name, with_commas(check.kernels), with_commas(check.outputs),
                 check.kernels == 0 ? "not run" : with_commas(check.mismatches)});
    }
    fmt::print("{}{} of {} outputs differ between {} and the {} ({})\n", table.text(),
               with_commas(total.mismatches), with_commas(total.outputs), unit.title(), gpu.name(),
               gpu.target());
    if (total.mismatches != 0) fmt::print("Examples are in {}\n", path);
  }
  return total.mismatches == 0;
}

void print_kernels(const KernelCheck& check, bool json) {
  json ? print_json(json_of(check)) : print_groups(check);
}

void print_power(const PowerCheck& check, bool json) {
  Json object{{"unit", check.unit},
              {"gpu", report::text_or_null(check.gpu)},
              {"idle_watts", check.idle_watts},
              {"mean_error", check.mean_error()},
              {"worst_error", check.worst_error()},
              {"passed", check.passed()}};
  Table table(3);
  table.add({"type", "A", "B", "measured W", "predicted W", "error"});
  for (const PowerCheck::Row& it : check.rows) {
    object["cases"].push_back({{"type", it.work.type},
                               {"a", it.work.a},
                               {"b", it.work.b},
                               {"multiply_adds_per_second", it.measured.multiply_adds_per_second},
                               {"measured", it.measured.watts},
                               {"predicted", it.watts},
                               {"at_power_limit", it.is_limited}});
    for (const auto& [stage, watts] : it.watts_by_stage)
      object["cases"].back()["watts_by_stage"][stage] = watts;
    table.add({it.work.type, it.work.a, it.work.b, fmt::format("{:.0f}", it.measured.watts),
               fmt::format("{:.0f}", it.watts),
               it.is_limited ? "at the limit" : fmt::format("{:+.1f}%", 100 * it.error())});
  }
  if (json) return print_json(object);
  if (!check.gpu.empty()) fmt::print("Measured on {} SMs of the {}.\n", check.sms, check.gpu);
  fmt::print("{}\n{}, with {:.0f} W idle: {:.1f}% off on average, and {:.1f}% at worst: {}.\n",
             table.text(), check.unit, check.idle_watts, 100 * check.mean_error(),
             100 * check.worst_error(), check.passed() ? "passed" : "FAILED");
}

void print_timing(const Measurements& all, const workloads::TimingCheck& check, bool json) {
  if (json) return print_as_json(all, check);
  print_fills(all);
  print_worst(all, check);
  if (!all.kernels) return;
  fmt::print("\n");
  print_groups(*all.kernels);
}

void print_machine(bool json) {
  Json found = Json::object();
  Table table(4);
  table.add({"part", "for", "works", ""});
  for (const OptionalPart& part : optional_parts()) {
    bool works = false;
    std::string detail;
    try {
      detail = part.check();
      works = true;
    } catch (const std::runtime_error& error) {
      detail = error.what();
    }
    found[part.name] = {{"works", works}, {"detail", detail}};
    table.add({part.name, part.used_by, works ? "yes" : "no", detail});
  }
  if (json) return print_json({{"guardbit", GUARDBIT_VERSION}, {"parts", found}});
  fmt::print("guardbit {}\n\n{}", GUARDBIT_VERSION, table.text());
}

void print_export(const ExportDesign& design, const ExportOptions& options,
                  const std::vector<ExportedRows>& rows, const std::string& folder, bool json) {
  Json modes = Json::array();
  Table table(2);
  table.add({"mode", "instruction", "lanes", "directed rows", "random", "from traces"});
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Arithmetic& arithmetic = design.modes[i].arithmetic;
    modes.push_back({{"instruction", arithmetic.instruction.name()},
                     {"lanes", arithmetic.tree.products},
                     {"directed_rows", rows[i].directed},
                     {"random_rows", rows[i].random},
                     {"trace_rows", rows[i].trace}});
    table.add({std::to_string(i), arithmetic.instruction.name(),
               std::to_string(arithmetic.tree.products), with_commas(rows[i].directed),
               with_commas(rows[i].random), with_commas(rows[i].trace)});
  }
  if (json) {
    return print_json({{"unit", design.title},
                       {"path", folder},
                       {"pipeline_depth", design.pipeline_depth},
                       {"modes", modes}});
  }
  fmt::print("{}", table.text());
  if (options.traces.empty()) fmt::print("--from-trace FILE.gbt adds rows from a real kernel.\n");
  fmt::print("Wrote {}: a dot unit of {}, {} stages deep. Run `make` there to test it.\n", folder,
             design.title, design.pipeline_depth);
}

}  // namespace guardbit::validate
