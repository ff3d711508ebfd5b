#include "sim/report/metrics.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "isa/support/text.hpp"
#include "sim/analysis/risks.hpp"
#include "sim/report/area.hpp"
#include "sim/report/details.hpp"
#include "sim/report/power.hpp"
#include "sim/report/quality.hpp"
#include "sim/report/table.hpp"

namespace guardbit::report {
namespace {

using analysis::Sources;
using cost::UnitCost;
using gpu::TimeRecord;
using values::Errors;
using workloads::Outcome;

template <class Type>
Value to_value(const Type& it) {
  if constexpr (requires { it.has_value(); }) {
    return it ? to_value(*it) : nullptr;
  } else if constexpr (std::is_same_v<Type, Json>) {
    return it.is_null() ? Value(nullptr) : std::make_shared<const Json>(it);
  } else if constexpr (std::is_convertible_v<Type, std::string_view>) {
    return it.empty() ? Value(nullptr) : std::string(it);
  } else if constexpr (std::is_integral_v<Type> && !std::is_same_v<Type, bool>) {
    return static_cast<std::uint64_t>(it);
  } else {
    return it;
  }
}

/// Reads one part of a record, which `find` gives if the record has it. `get` is a member of that
/// part, or a function of it.
template <class Part>
struct From {
  Stage stage;
  const Part* (*find)(const Record&);

  template <class Get>
  Source operator()(Get get) const {
    Source source{stage, [get, find = find](const Record& record) {
                    const Part* part = find(record);
                    return part != nullptr ? to_value(std::invoke(get, *part)) : Value();
                  }};
    if constexpr (std::is_same_v<Part, Errors>)
      source.of_errors = [get](const Errors& it) { return to_value(std::invoke(get, it)); };
    return source;
  }
};

template <class Part>
const Part* if_any(const std::optional<Part>& part) {
  return part ? &*part : nullptr;
}

// clang-format off
const From<Outcome> of_values{Stage::values, [](const Record& it) { return &it.run; }};
const From<Errors> of_errors{Stage::values, [](const Record& it) { return if_any(it.run.errors); }};
const From<Outcome> if_errors{Stage::values, [](const Record& it) { return it.run.errors ? &it.run : nullptr; }};
const From<Sources> of_sources{Stage::values, [](const Record& it) { return it.sources; }};
const From<Record> if_sources{Stage::values, [](const Record& it) { return it.sources ? &it : nullptr; }};
const From<TimeRecord> of_time{Stage::time, [](const Record& it) { return it.run.time ? &it.run.time->record : nullptr; }};
const From<Outcome> if_time{Stage::time, [](const Record& it) { return it.run.time ? &it.run : nullptr; }};
const From<Outcome> of_timing{Stage::time, [](const Record& it) { return &it.run; }};
const From<workloads::GpuTime> if_gpu{Stage::time, [](const Record& it) { return if_any(it.run.gpu); }};
const From<gpu::GpuRecord> of_gpu{Stage::time, [](const Record& it) { return it.run.gpu ? &it.run.gpu->record : nullptr; }};
const From<workloads::FullGpu> of_full_gpu{Stage::time, [](const Record& it) { return if_any(it.run.full_gpu); }};
const From<UnitCost> of_cost{Stage::cost, [](const Record& it) { return if_any(it.run.cost); }};
const From<cost::Clock> of_clock{Stage::cost, [](const Record& it) { return it.run.cost && it.run.cost->clock.mhz > 0 ? &it.run.cost->clock : nullptr; }};
const From<gpu::Power> of_power{Stage::power, [](const Record& it) { return if_any(it.run.power); }};
const From<gpu::Sustained> of_board{Stage::power, [](const Record& it) { return it.run.power ? if_any(it.run.power->sustained) : nullptr; }};
// clang-format on

template <class Figure>
Source of_whole(Figure cost::WholeUnit::* figure) {
  return of_cost([figure](const UnitCost& it) {
    return it.whole ? std::optional<double>((*it.whole).*figure) : std::nullopt;
  });
}

Source percentile(std::size_t index) {
  return of_errors([index](const Errors& it) { return it.percentile_ulps[index]; });
}

/// A trace has them even for a unit without timing.
std::optional<datapath::Cycle> captured_cycles(const Outcome& it) {
  if (const auto* trace = std::get_if<workloads::TraceFacts>(&it.facts))
    return trace->summary.captured_cycles;
  return it.time ? it.time->record.captured_cycles : std::nullopt;
}

/// So has a head.
std::optional<std::uint64_t> multiply_adds(const Outcome& it) {
  if (const auto* head = std::get_if<workloads::HeadFacts>(&it.facts)) return head->multiply_adds;
  return it.time ? std::optional(it.time->record.multiply_adds) : std::nullopt;
}

Words risk_names(const Record& it) {
  return texts_of(analysis::find_risks(it.run, *it.sources), &analysis::Risk::name);
}

// The lines that are more than three digits.

std::string show_error(const Value& value, const Outcome& it) {
  return !it.errors->relative && it.errors->outputs != 0 ? "withheld" : figure(number_in(value));
}

std::string show_non_finite(const Value&, const Outcome& it) {
  if (it.errors->non_finite == 0) return "";
  return with_commas(it.errors->non_finite) + " of " + with_commas(it.errors->outputs);
}

std::string show_the_rest(const Value& value, const Outcome& it) {
  return it.errors->non_finite == 0 ? "" : figure(number_in(value));
}

std::string show_whole(const Value& value, const Outcome&) {
  return with_commas(std::llround(number_in(value).value()));
}

std::string show_tenths(const Value& value, const Outcome&) {
  return fmt::format("{:.1f}", number_in(value).value());
}

std::string show_percent(const Value& value, const Outcome&) {
  return fmt::format("{:.1f}%", 100 * number_in(value).value());
}

std::string show_cycles(const Value&, const Outcome& it) {
  return fmt::format("{} ({})", with_commas(it.time->record.cycles), name_of(it.time->record.kind));
}

std::string bottleneck_text(const TimeRecord& time) {
  return fmt::format("{} ({})", time.bottleneck, name_of(time.provenance.backing));
}

std::string show_bottleneck(const Value&, const Outcome& it) {
  return bottleneck_text(it.time->record);
}

std::string show_gpu_bottleneck(const Value&, const Outcome& it) {
  return bottleneck_text(it.gpu->record.time);
}

std::string show_kernel_cycles(const Value& value, const Outcome& it) {
  const bool is_news = it.kernel_cycles && it.time->record.kind != gpu::TimeKind::kernel;
  return is_news ? show_whole(value, it) : "";
}

std::string show_area(const Value& value, const Outcome& it) {
  const std::optional<double>& ratio = it.cost->area_ratio;
  return ratio ? fmt::format("{:.2f} x {}", *ratio, it.cost->base) : show_whole(value, it) + " µm²";
}

std::string show_whole_unit(const Value&, const Outcome& it) {
  return it.cost && it.cost->whole
             ? fmt::format("{:.3f} x {}", it.cost->whole->ratio, it.cost->base)
             : "";
}

std::string show_delay(const Value&, const Outcome& it) {
  const UnitCost& cost = *it.cost;
  return cost.delay_ratio ? fmt::format("{:.2f} x {}", *cost.delay_ratio, cost.base)
                          : fmt::format("{:.2f} ns", cost.delay_ns);
}

std::string show_clock(const Value&, const Outcome& it) {
  return it.cost && it.cost->clock.mhz != 0 ? fmt::format("{:.0f}", it.cost->clock.mhz) : "";
}

std::string show_slack(const Value&, const Outcome& it) { return slack_text(it.cost->clock); }

std::string show_sustained(const Value&, const Outcome& it) {
  return sustained_text(*it.power->sustained);
}

std::string show_energy(const Value& value, const Outcome& it) {
  const bool is_assumed = it.power->backing == design::Backing::assumed;
  return fmt::format("{:.3f}{}", number_in(value).value(), is_assumed ? " (assumed)" : "");
}

std::vector<Metric> declared_metrics() {
  constexpr Bound at_most = Bound::at_most;
  constexpr unsigned in_products = in_gemm | in_attention;
  // A stream's cycles count a number of repeats that only the method chooses.
  constexpr unsigned not_in_time = ~in_time;
  // clang-format off
  return {
    {"relative_error", "", "The norm of the outputs' errors, over that of their exact sums",
     of_errors(&Errors::relative),
     {.line = "relative error", .show = show_error, .csv = {1}, .page = {1}, .limit = at_most, .combine = Combine::worst}},
    {"rounding_floor", "", "The same for the exact sums, rounded once to the result's type",
     of_errors(&Errors::rounding_floor), {.line = "  floor: output rounding"}},
    {"input_floor", "", "The relative error that converting the inputs causes; for a trace, from its captured types",
     if_errors(&Outcome::input_floor), {.line = "  floor: input quantisation", .limit = at_most}},
    {"floor_multiple", "", "`relative_error` over the base design's `rounding_floor`",
     {Stage::values}, {.in = in_sweep, .csv = {17}, .limit = at_most}},
    {"worst_row_error", "", "The largest relative error of one row",
     of_errors(&Errors::worst_row), {.csv = {10}, .page = {8}, .limit = at_most}},
    {"p50_ulps", "ulps", "The median error, rounded up by at most a quarter", percentile(0), {.csv = {12}, .limit = at_most}},
    {"p90_ulps", "ulps", "Its 90th percentile", percentile(1), {.csv = {13}, .limit = at_most}},
    {"p99_ulps", "ulps", "Its 99th percentile", percentile(2), {.csv = {14}, .page = {9}, .limit = at_most}},
    {"p999_ulps", "ulps", "Its 99.9th percentile", percentile(3), {.csv = {15}, .limit = at_most}},
    {"worst_ulps", "ulps", "The largest error; a sum that nearly cancels makes it large",
     of_errors(&Errors::worst_ulps), {.line = "worst error, ulps", .csv = {16}, .limit = at_most}},
    {"mean_signed_error", "", "The mean of the errors",
     of_errors(&Errors::mean_signed), {.line = "mean signed error"}},
    {"bias", "", "That mean, over the root mean square of the exact sums",
     of_errors(&Errors::bias), {.csv = {11}, .page = {10}, .limit = at_most}},
    {"non_finite", "outputs", "Those that are not finite, or whose exact sums are not",
     of_errors(&Errors::non_finite),
     {.line = "outputs that are not finite", .show = show_non_finite, .csv = {18}, .page = {11}, .combine = Combine::sum}},
    {"finite_relative_error", "", "The relative error of the other outputs",
     of_errors(&Errors::finite_relative), {.line = "  relative error of the rest", .show = show_the_rest}},
    {"spoilt", "", "Why the error figures are withheld",
     of_values(&Outcome::spoilt), {.csv = {37}, .combine = Combine::last}},
    {"partial_sums", "", "Why they cover only partial sums",
     of_values(&Outcome::partial_sums), {.in = in_replay | in_sweep, .csv = {20}}},
    {"groups", "", "The error figures of each kind of chain in a trace",
     of_values(groups_json), {.in = in_replay | in_sweep}},
    {"conversions", "", "What conversion did to each input", of_values(conversions_json)},
    {"arithmetic", "", "The parameters and backing of each instruction that ran",
     of_values(arithmetic_json), {.in = ~in_sweep}},
    {"widths", "bits", "The first instruction's `fraction_bits` and `result_bits`",
     of_values(widths_json), {.in = in_sweep, .combine = Combine::last}},

    {"analysis.sources.sampled_outputs", "outputs", "Those that were followed bit by bit",
     of_sources(&Sources::outputs), {.in = in_sweep}},
    {"analysis.sources.input_quantisation", "", "The same as `input_floor`",
     if_errors(&Outcome::input_floor), {.in = in_sweep, .csv = {26, "error_from_input_quantisation"}}},
    {"analysis.sources.flushed_subnormals", "", "The norm of what flushing lost, over that of the exact sums",
     of_sources(&Sources::flushed_subnormals), {.in = in_sweep, .csv = {27, "error_from_flushed_subnormals"}}},
    {"analysis.sources.alignment", "", "The same for alignment",
     of_sources(&Sources::alignment), {.in = in_sweep, .csv = {28, "error_from_alignment"}}},
    {"analysis.sources.result_rounding", "", "The same for the rounding of each step's result",
     of_sources(&Sources::result_rounding), {.in = in_sweep, .csv = {29, "error_from_result_rounding"}}},
    {"analysis.sources.software", "", "The same for promotion and rescaling",
     of_sources(&Sources::software), {.in = in_sweep, .csv = {30, "error_from_software"}}},
    {"analysis.sources.output_type", "", "The same for the rounding to the output's type",
     of_sources(&Sources::output_type), {.in = in_sweep, .csv = {31, "error_from_output_type"}}},
    {"analysis.through_qk", "", "Attention's relative error if P·V were exact",
     of_values([](auto& it) { return it.parts ? std::optional(it.parts->through_scores) : std::nullopt; }), {.in = in_sweep}},
    {"analysis.asymmetry", "", "The share of outputs with f(−A, B, −C) ≠ −f(A, B, C)",
     of_sources(&Sources::asymmetry), {.in = in_sweep, .csv = {24, "asymmetry"}}},
    {"analysis.worst_sampled.error", "", "The largest error of a sampled output",
     of_sources(&Sources::worst_error), {.in = in_sweep}},
    {"analysis.worst_sampled.bound", "", "That output's proven bound",
     of_sources(&Sources::bound), {.in = in_sweep}},
    {"analysis.ulp_histogram", "outputs", "Those within ½ ulp, then up to 1, 2, 4 and so on",
     if_errors([](auto& it) { return Json(it.errors->ulps.by_power_of_two()); }), {.in = in_sweep}},
    {"analysis.growth", "", "The `relative_error` if the chains ended after `k` products",
     if_sources(growth_json), {.in = in_sweep}},
    {"analysis.risks", "", "The known weaknesses that the workload meets",
     if_sources(risk_names), {.in = in_sweep, .csv = {25, "risks"}}},

    {"tiling", "", "A block's tile, warps, stages and instructions", if_time(tiling_json), {.in = in_products | in_time}},
    {"cycles", "cycles", "The whole workload on one SM",
     of_time(&TimeRecord::cycles),
     {.in = not_in_time, .line = "cycles", .show = show_cycles, .csv = {2}, .page = {6}, .combine = Combine::sum}},
    {"captured_cycles", "cycles", "The same span on the GPU that ran a trace",
     of_timing(captured_cycles), {.in = not_in_time}},
    {"matrix_cycles", "cycles", "The matrix path alone",
     if_time([](auto& it) { return it.matrix_time.value_or(it.time->record).cycles; }),
     {.in = in_sweep, .csv = {19}, .combine = Combine::sum}},
    {"multiply_adds", "", "The work, without padding, sparse zeros, masked scores or `tf32x3`'s extra passes",
     of_timing(multiply_adds), {.in = in_attention | in_sweep, .combine = Combine::sum}},
    {"multiply_adds_per_cycle", "", "Its rate on one SM",
     of_time(&TimeRecord::multiply_adds_per_cycle), {.line = "multiply-adds a cycle", .show = show_whole}},
    {"utilisation", "", "That rate over the peak",
     of_time(&TimeRecord::utilisation), {.line = "utilisation", .show = show_percent}},
    {"sm_count", "", "The GPU's SMs", of_time(&TimeRecord::sm_count), {.in = in_sweep, .combine = Combine::last}},
    {"time.kind", "", "Whether `cycles` is kernel time, matrix time or an estimate",
     of_time([](auto& it) { return name_of(it.kind); }), {.csv = {22, "time_kind"}, .page = {7}, .combine = Combine::list}},
    {"time.breakdown", "cycles", "Where they went; for `time`, in one batch", if_time(breakdown_json)},
    {"time.bottleneck", "", "What limits `cycles`",
     of_time(&TimeRecord::bottleneck), {.line = "bottleneck", .show = show_bottleneck}},
    {"time.backing", "", "The weakest backing of the values behind that",
     of_time([](auto& it) { return name_of(it.provenance.backing); })},
    {"time.notes", "", "What a reader should know of this time", of_time(&TimeRecord::notes)},
    {"kernel_cycles", "cycles", "Kernel time, with the measured gaps and feed, if the design has one",
     if_time(&Outcome::kernel_cycles),
     {.in = in_replay | in_sweep, .line = "cycles of the whole kernel", .show = show_kernel_cycles, .csv = {36}}},
    {"gpu_cycles", "cycles", "The busiest SM's on the whole GPU, from launch to end",
     of_gpu([](auto& it) { return it.time.cycles; }), {.in = ~in_sweep, .line = "GPU's cycles", .show = show_whole}},
    {"microseconds", "", "That time, with the launch's own",
     of_gpu(&gpu::GpuRecord::microseconds), {.in = ~in_sweep, .line = "GPU's microseconds", .show = show_tenths}},
    {"tflops", "TFLOP/s", "The GPU's throughput in it; in a sweep, on `full_gpu.work`",
     if_time([](auto& it) { return it.gpu ? it.gpu->record.tflops() : it.time->record.tflops(); }),
     {.line = "GPU's TFLOP/s", .show = show_tenths, .csv = {4}, .page = {2, "TFLOP/s"}, .limit = Bound::at_least}},
    {"matrix_tflops", "TFLOP/s", "The same by matrix time", {Stage::sweep}, {.in = in_sweep}},
    {"dram_read_bytes", "", "DRAM's reads", of_gpu(&gpu::GpuRecord::dram_read_bytes), {.in = ~in_sweep}},
    {"dram_write_bytes", "", "Its writes", of_gpu(&gpu::GpuRecord::dram_write_bytes), {.in = ~in_sweep}},
    {"l2_to_sm_bytes", "", "What the SMs receive", of_gpu(&gpu::GpuRecord::l2_to_sm_bytes), {.in = ~in_sweep}},
    {"gpu", "", "The launch's `tiling`, `waves`, `breakdown`, `bottleneck`, `roofline` and more",
     if_gpu(gpu_json), {.in = ~in_sweep, .line = "GPU's bottleneck", .show = show_gpu_bottleneck}},
    {"full_gpu.work", "", "Work of the same kind that fills the GPU",
     of_full_gpu(&workloads::FullGpu::work), {.in = in_sweep}},
    {"full_gpu.multiply_adds_per_cycle", "", "One SM's rate on it",
     of_full_gpu([](auto& it) { return it.record.multiply_adds_per_cycle(); }), {.in = in_sweep, .combine = Combine::rate}},
    {"full_gpu.matrix_multiply_adds_per_cycle", "", "The same by matrix time",
     if_time([](auto& it) { return it.full_gpu_by_matrix_time.value_or(*it.full_gpu).record.multiply_adds_per_cycle(); }),
     {.in = in_sweep, .combine = Combine::rate}},
    {"full_gpu.bottleneck", "", "What limits that rate",
     of_full_gpu([](auto& it) { return it.record.time.bottleneck; }), {.in = in_sweep, .csv = {23, "bottleneck"}}},
    {"full_gpu.roofline", "", "What each resource allows",
     of_full_gpu([](auto& it) { return roofline_json(it.record); }), {.in = in_sweep}},
    // A sweep stores this and `activity`, and leaves them out of its results.
    {"full_gpu.traffic", "", "",
     of_full_gpu([](auto& it) { return traffic_json(traffic_of(it.record)); }), {.in = in_sweep}},

    {"sustained_tflops", "TFLOP/s", "The throughput when the work repeats, within the power limit",
     of_board(&gpu::Sustained::tflops),
     {.line = "sustained TFLOP/s", .show = show_sustained, .csv = {41}, .page = {2, "sustained TFLOP/s"}, .limit = Bound::at_least, .combine = Combine::rate}},
    {"watts", "W", "The board's power then",
     of_board(&gpu::Sustained::watts), {.line = "board's watts", .show = show_whole, .csv = {42}, .page = {4}, .limit = at_most, .combine = Combine::worst}},
    {"sustained_clock_mhz", "MHz", "Its clock then", of_board(&gpu::Sustained::clock_mhz), {.csv = {43}}},
    {"sustained_microseconds", "", "The time of one repeat", of_board(&gpu::Sustained::microseconds), {.in = ~in_sweep}},
    {"joules", "J", "The board's energy for it", of_board(&gpu::Sustained::joules), {.in = ~in_sweep}},
    {"pj_per_multiply_add", "pJ", "The SM's energy above idle for its matrix instructions and their operands, at the design's clock",
     of_power(&gpu::Power::pj_per_multiply_add),
     {.line = "pJ a multiply-add", .show = show_energy, .csv = {44}, .page = {4, "pJ a multiply-add"}, .limit = at_most, .combine = Combine::mean}},
    {"energy.by_stage", "pJ", "Where that goes", of_power(stages_json)},
    {"energy.dot_unit_fj", "fJ", "The dot units' energy for each product in the cell library, as `synth` gives it",
     of_power(&gpu::Power::dot_unit_fj)},
    {"energy.watts_by_part", "W", "Where the board's power goes", of_board(consumers_json)},
    {"energy.limit", "", "What holds the sustained clock: `power limit`, `loaded clock` or `clock`",
     of_board(&gpu::Sustained::limit), {.csv = {45, "clock_limit"}, .combine = Combine::list}},
    {"energy.backing", "", "`estimate` if fitted to this architecture's silicon, and otherwise `assumed`",
     of_power([](auto& it) { return name_of(it.backing); }), {.csv = {46, "energy_backing"}, .combine = Combine::last}},
    {"activity", "", "", {Stage::sweep}, {.in = in_sweep}},

    {"area", "µm²", "One SM's datapaths for the types that ran, with their ports and storage",
     of_cost(&UnitCost::area), {.line = "one SM's area (estimate)", .show = show_area, .csv = {5}}},
    {"area_ratio", "", "That over the base unit's",
     of_cost(&UnitCost::area_ratio), {.csv = {6}, .page = {3, "area over its base's"}, .limit = at_most}},
    {"unit_area", "µm²", "The whole matrix unit: `area` with every other datapath and type", of_whole(&cost::WholeUnit::area)},
    {"unit_area_ratio", "", "That over the base unit's",
     of_whole(&cost::WholeUnit::ratio), {.line = "whole unit's area (estimate)", .show = show_whole_unit, .csv = {60}}},
    {"unit_area_ratio_shared", "", "The same if FP8 shares f16's datapath", of_whole(&cost::WholeUnit::shared_ratio), {.csv = {61}}},
    {"unit_area_ratio_apart", "", "The same if it does not", of_whole(&cost::WholeUnit::apart_ratio), {.csv = {62}}},
    {"area_per_tflops", "", "Every SM's `area`, over the answer's `throughput`: the price that chooses it",
     {Stage::sweep}, {.in = in_sweep, .csv = {33}, .page = {4, "area per TFLOP/s"}}},
    {"delay_ns", "ns", "The slowest cycle of their pipelines",
     of_cost(&UnitCost::delay_ns), {.line = "delay (estimate)", .show = show_delay}},
    {"delay_ratio", "", "That over the base unit's", of_cost(&UnitCost::delay_ratio), {.csv = {7}}},
    {"clock_mhz", "MHz", "The design's clock",
     of_timing([](auto& it) { return it.time ? std::optional(it.time->record.clock_mhz) : std::nullopt; }),
     {.line = "clock, MHz", .show = show_clock, .csv = {3}, .page = {5, "clock, MHz"}, .combine = Combine::last}},
    {"max_clock_mhz", "MHz", "The highest that its delay allows", of_clock(&cost::Clock::most_mhz)},
    {"meets_timing", "", "Whether its clock is within that", of_clock(&cost::Clock::meets_timing), {.csv = {34}}},
    {"slack", "", "The share of a cycle that is left unused",
     of_clock(&cost::Clock::slack), {.line = "timing (estimate)", .show = show_slack, .csv = {35}}},
    {"cost.backing", "", "`estimate` or `synthesis`",
     of_cost([](auto& it) { return std::string(it.estimated ? "estimate" : "synthesis"); }), {.csv = {21, "area_backing"}}},
    {"cost.library", "", "The cell library", of_cost(&UnitCost::library)},
    {"cost.base", "", "The base unit", of_cost(&UnitCost::base)},
    {"cost.covers", "", "The datapaths in `area`", of_cost(&UnitCost::covers)},
    {"cost.area_parts", "µm²", "What `area` is made of", of_cost([](auto& it) { return area_parts_json(it); })},
    {"cost.datapath_area_ratio", "", "`area_ratio` without ports and storage", of_cost(&UnitCost::datapath_area_ratio)},
    {"cost.dot_unit_area", "µm²", "One dot unit of each", of_cost(&UnitCost::dot_unit_area)},
    {"cost.clock_is_set", "", "Whether the design sets its own clock", of_cost([](auto& it) { return it.clock.is_set; })},
    {"cost.slowdown", "", "Its slowest datapath's delay over its base's, or 1", of_clock(&cost::Clock::slowdown)},
    {"cost.area_error", "", "The cost model's worst relative error in area", of_cost(&UnitCost::area_error)},
    {"cost.delay_error", "", "The same in delay", of_cost(&UnitCost::delay_error)},
    {"cost.outside_fit", "", "How the design lies outside the model's fit", of_cost(&UnitCost::outside_fit)},
    {"unpriced", "", "Why the design has no area", {Stage::cost}, {.in = in_sweep}},

    {"metrics", "", "The numbers that a command printed", {Stage::sweep}, {.in = in_sweep}},
    {"emulated_multiply_adds", "", "Those of a command that the design computed", {Stage::sweep}, {.in = in_sweep}},
    {"invalid", "", "Why the design cannot run the workload", {Stage::sweep}, {.in = in_sweep, .csv = {32}}},
    {"meets_limit", "", "Whether it is within the limit", {Stage::sweep}, {.in = in_sweep, .csv = {9}}},
    {"pareto", "", "Its standing in error, area and throughput: `front`, `tied` or `beaten`",
     {Stage::sweep}, {.in = in_sweep, .csv = {8}, .page = {12}}},
  };
  // clang-format on
}

/// Each part of attention has every error figure, and shows its relative error.
std::vector<Metric> with_attention_parts(std::vector<Metric> all) {
  using workloads::AttentionParts;
  struct Part {
    Errors AttentionParts::* errors;
    const char* line;
    int csv;
  };
  const Part parts[] = {{&AttentionParts::scores, "Q·Kᵀ alone: relative error", 38},
                        {&AttentionParts::weighted_values, "P·V alone: relative error", 39},
                        {&AttentionParts::end_to_end, "output against f64 attention", 40}};
  for (const Metric& whole : std::vector(all)) {
    for (std::size_t i = 0; whole.source.of_errors && i < std::size(parts); ++i) {
      const auto read = [part = parts[i].errors, get = whole.source.of_errors](const Record& it) {
        return it.run.parts ? get((*it.run.parts).*part) : Value();
      };
      Metric& copy =
          all.emplace_back(Metric{fmt::format("{}.{}", attention_parts[i], whole.name),
                                  whole.unit,
                                  "",
                                  {Stage::values, read},
                                  {.in = in_attention | in_sweep, .limit = whole.uses.limit}});
      if (whole.name != "relative_error") continue;
      copy.uses.line = parts[i].line;
      copy.uses.csv = {parts[i].csv, fmt::format("{}_{}", attention_parts[i], whole.name)};
    }
  }
  return all;
}

}  // namespace

std::optional<double> number_in(const Value& value) {
  if (const auto* whole = std::get_if<std::uint64_t>(&value)) return static_cast<double>(*whole);
  if (const auto* real = std::get_if<double>(&value)) return *real;
  return std::nullopt;
}

const std::vector<Metric>& metrics() {
  static const std::vector<Metric> all = [] {
    std::vector<Metric> list = with_attention_parts(declared_metrics());
    add_model_metrics(list);
    return list;
  }();
  return all;
}

const Metric& metric(std::string_view name) {
  static const auto by_name = [] {
    std::unordered_map<std::string_view, const Metric*> all;
    for (const Metric& each : metrics()) all[each.name] = &each;
    return all;
  }();
  return *by_name.at(name);
}

std::vector<const Metric*> columns_of(Metric::Column Metric::Uses::* kind) {
  std::vector<const Metric*> all;
  for (const Metric& each : metrics()) {
    if ((each.uses.*kind).place != 0) all.push_back(&each);
  }
  std::ranges::stable_sort(all, {}, [&](const Metric* it) { return (it->uses.*kind).place; });
  return all;
}

std::string metrics_markdown() {
  constexpr const char* records[] = {"gemm", "attention", "replay", "time", "sweep"};
  constexpr const char* limits[] = {"", "; ≤", "; ≥"};
  constexpr const char* combined[] = {"",       "; worst", "; sum", "; rate",
                                      "; mean", "; last",  "; list"};
  Table table;
  table.add({"Metric", "Meaning", "In; limit; over workloads"});
  for (const auto& [name, unit, meaning, source, uses] : metrics()) {
    if (meaning.empty()) continue;
    const unsigned in = uses.in & (source.stage == Stage::values ? ~in_time : ~0U);
    Words only;
    for (std::size_t i = 0; i < std::size(records); ++i) {
      if ((in >> i & 1) != 0) only.emplace_back(records[i]);
    }
    if (in == in_model) only = {"model"};
    table.add({"`" + name + "`",
               unit.empty() ? std::string(meaning) : fmt::format("{} ({})", meaning, unit),
               (in == ~0U ? "all" : join(only)) + limits[static_cast<int>(uses.limit)] +
                   combined[static_cast<int>(uses.combine)]});
  }
  return table.markdown();
}

std::string slack_text(const cost::Clock& clock) {
  const double most = std::floor(clock.most_mhz);
  if (!clock.meets_timing()) return fmt::format("FAILS: {:.0f} MHz at most", most);
  return fmt::format("{:.0f}% slack, up to {:.0f} MHz", 100 * clock.slack(), most);
}

}  // namespace guardbit::report
