#include "units/cost/fit.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <mutex>
#include <numeric>

#include "isa/support/atomic_file.hpp"
#include "isa/support/csv.hpp"
#include "isa/support/error.hpp"
#include "isa/support/parallel.hpp"
#include "isa/support/progress.hpp"
#include "isa/support/text.hpp"
#include "units/cost/activity.hpp"
#include "units/cost/liberty.hpp"
#include "units/cost/synthesis.hpp"

namespace guardbit::cost {
namespace {

constexpr std::size_t max_runs_bytes = std::size_t{1} << 24;
constexpr std::size_t design_columns = 4;
constexpr std::size_t result_columns = 3 + rtl::part_count + section_count;
constexpr int least_width_step = 4;

std::vector<std::string> column_names() {
  std::vector<std::string> names{"role", "unit",     "instructions",     "settings",
                                 "area", "delay_ns", "register_bit_area"};
  for (std::size_t i = 0; i < rtl::part_count; ++i)
    names.emplace_back(name_of(static_cast<rtl::Part>(i)));
  for (std::size_t i = 0; i < section_count; ++i)
    names.push_back(fmt::format("{}_fj", name_of(static_cast<Section>(i))));
  return names;
}

std::vector<std::string> words_of(std::string_view text) {
  std::vector<std::string> words;
  for (const std::string_view word : split(text, ' ')) {
    if (!word.empty()) words.emplace_back(word);
  }
  return words;
}

SynthesisRun parse_run(std::vector<std::string> cells, DecimalMarks& marks) {
  while (cells.size() > design_columns && cells.back().empty()) cells.pop_back();
  if (cells.size() != design_columns && cells.size() != design_columns + result_columns) {
    reject("a row has {} cells, or {} with its results, not {}", design_columns,
           design_columns + result_columns, cells.size());
  }
  const std::string role = lower_case(cells[0]);
  if (role != "fit" && role != "held-out") reject("the role must be fit or held-out");
  SynthesisRun run{role == "held-out", cells[1], cells[2], cells[3]};
  run.design();  // Rejects a bad row before any is synthesised.
  if (cells.size() == design_columns) return run;
  std::vector<double> numbers;
  for (const std::string_view cell : std::span(cells).subspan(design_columns)) {
    const auto number = csv_number(cell);
    if (!number || !std::isfinite(*number) || *number < 0 || (*number == 0 && numbers.size() < 3)) {
      reject("'{}' is not an area, a delay or an energy", cell);
    }
    marks.add(cell);
    numbers.push_back(*number);
  }
  SynthesisRun::Result& result = run.result.emplace();
  result.price = {numbers[0], numbers[1], numbers[2]};
  std::ranges::copy(std::span(numbers).subspan(3, rtl::part_count), result.part_areas.begin());
  std::ranges::copy(std::span(numbers).last(section_count), result.energy_fj.begin());
  return run;
}

const SynthesisRun::Result& result_of(const SynthesisRun& run) {
  if (!run.result) reject("{} has not been synthesised", run.title());
  return *run.result;
}

class LeastSquares {
 public:
  /// Its error counts relative to `scale`.
  void add(const Terms& terms, double value, double scale) {
    const Vector row = Vector(terms.data()) / scale;
    gram_ += row * row.transpose();
    moments_ += row * (value / scale);
  }

  /// The best fit with no coefficient below zero is the free fit of some subset of the terms.
  Terms solve() const {
    Terms best{};
    double most_explained = 0;
    for (int subset = 1; subset < 1 << size; ++subset) {
      Vector kept;
      for (int i = 0; i < size; ++i) kept[i] = subset >> i & 1;
      const Vector x = Square(kept.asDiagonal() * gram_ * kept.asDiagonal()).ldlt().solve(moments_);
      // A term that only repeats others gains nothing but rounding errors.
      const double explained = x.dot(2 * moments_ - gram_ * x);
      if (x.minCoeff() < 0 || explained <= most_explained * (1 + 1e-12)) continue;
      most_explained = explained;
      std::ranges::copy(x, best.begin());
    }
    return best;
  }

 private:
  static constexpr int size = std::tuple_size_v<Terms>;
  using Vector = Eigen::Vector<double, size>;
  using Square = Eigen::Matrix<double, size, size>;

  Square gram_ = Square::Zero();
  Vector moments_ = Vector::Zero();
};

void widen_range(CostModel& model, const Structure& structure) {
  model.rules.insert(structure.rules.begin(), structure.rules.end());
  for (const auto& [name, own] : structure.extents) {
    auto& [least, most] = model.extents.try_emplace(name, own).first->second;
    least = std::min(least, own.first);
    most = std::max(most, own.second);
  }
}

HeldOut held_out_errors(std::span<const SynthesisRun> runs, const CostModel& model) {
  HeldOut errors;
  for (const SynthesisRun& run : runs) {
    if (!run.held_out) continue;
    const Price real = result_of(run).price;
    const Price estimate = model.price(Structure(run.design()));
    ++errors.designs;
    errors.worst_area = std::max(errors.worst_area, std::abs(estimate.area / real.area - 1));
    errors.worst_delay =
        std::max(errors.worst_delay, std::abs(estimate.delay_ns / real.delay_ns - 1));
  }
  return errors;
}

bool differ_only_in_width(const rtl::RtlDesign& narrow, const rtl::RtlDesign& wide) {
  if (narrow.modes.size() != 1 || wide.modes.size() != 1 ||
      narrow.pipeline_depth != wide.pipeline_depth) {
    return false;
  }
  const Arithmetic& x = narrow.modes.front();
  const Arithmetic& y = wide.modes.front();
  arithmetic::Parameters widened = x.parameters;
  widened.fraction_bits = y.parameters.fraction_bits;
  widened.result_bits = y.parameters.result_bits;
  const int more_f = widened.fraction_bits - x.parameters.fraction_bits;
  const int more_r = widened.result_bits - x.parameters.result_bits;
  return widened == y.parameters && x.instruction == y.instruction &&
         x.accumulator == y.accumulator && std::min(more_f, more_r) >= 0 &&
         std::max(more_f, more_r) >= least_width_step;
}

}  // namespace

std::string SynthesisRun::title() const {
  return std::string(trim(fmt::format("{} {} {}", unit, instructions, settings)));
}

rtl::RtlDesign SynthesisRun::design() const {
  const Unit loaded = design::load_unit(unit, words_of(settings));
  auto modes = transformed(words_of(instructions),
                           [&](auto& name) { return loaded.arithmetic(loaded.instruction(name)); });
  if (modes.empty()) reject("a run needs an instruction");
  return sm_datapath(loaded, "", std::move(modes)).design;
}

void SynthesisRun::synthesise(const Library& library) {
  rtl::RtlDesign own = design();
  const Synthesis synthesis = guardbit::cost::synthesise(own, library);
  own.modes[0] = at_full_length(own.modes[0]);
  const Activity activity =
      measure_activity(synthesis, own, normal_product(own.modes[0]), Feed::hold_a);
  ensure(activity.mismatches == 0,
         "Yosys reads the RTL as Verilator does, so its gates match the reference");
  result = {synthesis.price, synthesis.part_areas, activity.energy_fj};
}

std::vector<SynthesisRun> read_runs(const std::string& path) {
  std::vector<SynthesisRun> runs;
  const CsvColumns columns{
      column_names(), design_columns,
      "refit writes this file anew, and would lose the columns that it does not know"};
  read_csv_table(path, {max_runs_bytes, max_runs_bytes}, columns,
                 [&](auto cells, auto& marks) { runs.push_back(parse_run(cells, marks)); });
  const auto held_out = std::ranges::count_if(runs, &SynthesisRun::held_out);
  if (held_out == 0 || held_out == std::ssize(runs)) {
    reject("{}: a model needs rows to fit, and held-out rows to find its error", path);
  }
  return runs;
}

std::string runs_text(std::span<const SynthesisRun> runs) {
  std::string text = join(column_names(), ",") + "\n";
  for (const SynthesisRun& run : runs) {
    text += fmt::format("{},{},{},{}", run.held_out ? "held-out" : "fit", run.unit,
                        run.instructions, run.settings);
    if (run.result) {
      const Price& price = run.result->price;
      text +=
          fmt::format(",{:.7g},{:.4f},{:.6g}", price.area, price.delay_ns, price.register_bit_area);
      for (const double area : run.result->part_areas) text += fmt::format(",{:.6g}", area);
      for (const double energy : run.result->energy_fj) text += fmt::format(",{:.4g}", energy);
    }
    text += "\n";
  }
  return text;
}

std::vector<SynthesisRun> complete_runs(const std::string& path, std::vector<SynthesisRun> runs,
                                        bool all, int threads) {
  std::vector<SynthesisRun*> wanted;
  for (SynthesisRun& run : runs) {
    if (all || !run.result) wanted.push_back(&run);
  }
  if (wanted.empty()) return runs;
  const Library& library = default_library();
  std::mutex mutex;
  std::size_t done = 0;
  Progress progress("synthesis", wanted.size(), "designs");
  parallel_for(wanted.size(), threads, [&](std::size_t i) {
    SynthesisRun run = *wanted[i];
    at_place(run.title(), [&] { run.synthesise(library); });
    const std::scoped_lock lock(mutex);
    inform(fmt::format("{} of {}: {}", ++done, wanted.size(), run.title()));
    progress.advance();
    wanted[i]->result = run.result;
    write_whole(path, runs_text(runs));
  });
  return read_runs(path);
}

Terms fit_terms(std::span<const Observation> observations) {
  LeastSquares squares;
  for (const auto& [terms, value, scale] : observations) squares.add(terms, value, scale);
  return squares.solve();
}

CostModel fit_model(std::span<const SynthesisRun> runs) {
  CostModel model{.library = default_library().name};
  std::array<LeastSquares, rtl::part_count> parts;
  LeastSquares overhead;
  LeastSquares delay;
  for (const SynthesisRun& run : runs) {
    if (run.held_out) continue;
    const auto& [price, part_areas, energy] = result_of(run);
    const Structure structure(run.design());
    for (std::size_t i = 0; i < rtl::part_count; ++i) {
      // Judged against the part alone, one that is mostly wires would pull every estimate down.
      // Judged against the design, a small part's growth with width would hardly count.
      const double scale = std::sqrt(std::max(part_areas.at(i), price.area / 1000) * price.area);
      parts.at(i).add(structure.parts.at(i), part_areas.at(i), scale);
    }
    const double logic = std::reduce(part_areas.begin(), part_areas.end());
    overhead.add(structure.overhead_terms(logic), price.area - logic, price.area);
    delay.add(structure.delay_terms(), price.delay_ns, price.delay_ns);
    model.register_bit_area = price.register_bit_area;
    widen_range(model, structure);
  }
  std::ranges::transform(parts, model.parts.begin(), &LeastSquares::solve);
  model.overhead = overhead.solve();
  model.delay = delay.solve();
  model.held_out = held_out_errors(runs, model);
  return model;
}

std::vector<WidthPair> width_pairs(std::span<const SynthesisRun> runs, const CostModel& model) {
  std::map<std::size_t, rtl::RtlDesign> designs;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    if (runs[i].held_out) designs[i] = runs[i].design();
  }
  std::vector<WidthPair> pairs;
  for (const auto& [i, narrow] : designs) {
    for (const auto& [j, wide] : designs) {
      if (!differ_only_in_width(narrow, wide)) continue;
      pairs.push_back(
          {i, j, narrow.modes[0].parameters.fraction_bits == wide.modes[0].parameters.fraction_bits,
           result_of(runs[j]).price.area - result_of(runs[i]).price.area,
           model.price(Structure(wide)).area - model.price(Structure(narrow)).area});
    }
  }
  return pairs;
}

}  // namespace guardbit::cost
