// A study's CSV and its summary.
#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "isa/support/csv.hpp"
#include "isa/support/text.hpp"
#include "sim/report/emulation.hpp"
#include "sim/report/quality.hpp"
#include "sim/report/results.hpp"
#include "sim/report/table.hpp"

namespace guardbit::report {
namespace {

std::string cell(const Json& value) {
  if (value.is_null()) return "";
  if (value.is_string()) return csv_cell(value);
  if (value.is_array() && std::ranges::all_of(value, &Json::is_string))
    return csv_cell(join(value.get<std::vector<std::string>>(), " "));
  if (value.is_array()) return csv_cell(join(transformed(value, cell), " "));
  return value.is_number_float() ? fmt::format("{}", value.get<double>()) : value.dump();
}

}  // namespace

std::string area_backing(const Row& row) {
  return row[key::cost_backing].value_or("") +
         (row[key::outside_fit].value_or(Words{}).empty() ? "" : " outside the fit");
}

std::string Results::csv() const {
  std::vector<const Metric*> columns = columns_of(&Metric::Uses::csv);
  const bool has_model = std::ranges::any_of(workloads, [](const Workload& it) {
    return std::ranges::any_of(it.rows, [](auto& row) { return row[key::sequences].has_value(); });
  });
  for (const Metric& it : metrics()) {
    if (has_model && it.uses.in == in_model && it.name != "layers") columns.push_back(&it);
  }
  // `clock_mhz` may be varied, and then its one column is the figure's.
  const auto is_figure = [&](const std::string& name) {
    return std::ranges::count(columns, name, &Metric::name) != 0;
  };
  Words cells{"design", "workload"};
  for (const std::string& name : keys) {
    if (!is_figure(name)) cells.push_back(csv_cell(name));
  }
  for (const Metric* it : columns)
    cells.push_back(it->uses.csv.title.empty() ? it->name : it->uses.csv.title);
  Words printed;
  for (const Workload& workload : workloads) {
    for (const Row& row : workload.rows) {
      for (const auto& [name, value] : program_metrics(row)) add_once(printed, name);
    }
  }
  for (const std::string& name : printed) cells.push_back(csv_cell("metrics." + name));
  std::string text = join(cells, ",") + "\n";
  for (const Workload& workload : workloads) {
    for (std::size_t design = 0; design < designs.size(); ++design) {
      const Row& row = workload.rows[design];
      cells = {std::to_string(design), csv_cell(workload.name)};
      std::map<std::string, Json> settings;
      for (const auto& [name, word] : designs[design].settings) {
        const Json& value = settings[name] = name == "unit" ? Json(word) : setting_json(word);
        if (!is_figure(name)) cells.push_back(value.is_null() ? "none" : cell(value));
      }
      for (const Metric* it : columns) {
        const Json value =
            it->name == key::cost_backing.name ? Json(area_backing(row)) : value_json(row[*it]);
        cells.push_back(cell(value.is_null() ? settings[it->name] : value));
      }
      const Json own = value_json(row[metric("metrics")]);
      for (const std::string& name : printed)
        cells.push_back(own.contains(name) ? cell(own[name]) : "");
      text += join(cells, ",") + "\n";
    }
  }
  return text;
}

std::string risks_text(const Base& base) {
  if (base.risks.empty()) return "";
  const auto is_kernel_time = [](const Row& it) {
    return it[key::time_kind] == name_of(gpu::TimeKind::kernel);
  };
  const auto count = [](std::optional<std::uint64_t> it) {
    return it ? with_commas(*it) : "unknown";
  };
  Table table;
  const auto add = [&](Words cells) {
    if (!is_kernel_time(base.row)) cells.pop_back();
    table.add(std::move(cells));
  };
  const auto add_figures = [&](const std::string& name, const Row& it) {
    add({name, figure(it[key::relative_error]), figure(it[Key<double>{"bias"}]),
         figure(it[Key<double>{"input_floor"}]), count(it[key::matrix_cycles]),
         count(is_kernel_time(it) ? it[key::cycles] : std::nullopt)});
  };
  add({"workaround", "relative error", "bias", "input floor", "matrix cycles", "kernel cycles"});
  add_figures("none", base.row);
  std::string text = fmt::format("\nOn {}:\n", base.unit);
  std::set<std::string> listed;
  for (const Base::Risk& risk : base.risks) {
    text += fmt::format("Risk: {}.\n", risk.description);
    for (const auto& [name, row] : risk.workarounds) {
      if (!listed.insert(name).second) continue;
      if (const auto why = row[key::invalid]) {
        text += fmt::format("  It cannot {}: {}.\n", name, *why);
      } else {
        add_figures(name, row);
      }
    }
  }
  return text + table.text();
}

std::string first_few(const Words& lines, std::string_view where_the_rest_is) {
  constexpr std::size_t most = 20;
  std::string text;
  for (std::size_t i = 0; i < std::min(lines.size(), most); ++i) text += "  " + lines[i] + "\n";
  if (lines.size() <= most) return text;
  return text +
         fmt::format("  and {} more, in {}\n", with_commas(lines.size() - most), where_the_rest_is);
}

std::string Results::summary() const {
  std::string text;
  Words invalid;
  for (const Workload& it : workloads) {
    text += fmt::format("{}\n  {}\n", it.name, it.answer.text) + quality_tables(it, designs);
    for (std::size_t i = 0; i < designs.size(); ++i) {
      if (const auto why = it.rows[i][key::invalid])
        invalid.push_back(fmt::format("{} on {}: {}", designs[i].label, it.name, *why));
    }
  }
  if (workloads.size() > 1) {
    text += fmt::format("All together\n  {}\n", together.answer.text);
  } else {
    for (const Base& base : workloads.front().bases) text += risks_text(base);
  }
  if (invalid.empty()) return text;
  return text + fmt::format("\n{} invalid combinations:\n{}", with_commas(invalid.size()),
                            first_few(invalid, "results.csv"));
}

}  // namespace guardbit::report
