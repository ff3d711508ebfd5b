#include "sim/report/power.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "isa/support/error.hpp"
#include "isa/support/text.hpp"
#include "sim/report/table.hpp"

namespace guardbit::report {
namespace {

using energy::Activity;

constexpr std::pair<const char*, double Activity::*> activity_numbers[] = {
    {"random_fj", &Activity::random_fj},
    {"energy_scale", &Activity::energy_scale},
    {"streamed_toggles", &Activity::streamed_toggles},
    {"a_rate", &Activity::a_rate},
    {"b_rate", &Activity::b_rate},
    {"accumulator_rate", &Activity::accumulator_rate},
    {"accumulator_bits", &Activity::accumulator_bits},
    {"b_share", &Activity::b_share}};

/// "multiplier array 31%, adder tree 20%", largest first, without what rounds to nothing.
std::string shares_text(const Json& parts, double total) {
  std::vector<std::pair<double, std::string>> shares;
  for (const auto& [name, amount] : parts.items())
    shares.emplace_back(100 * amount.get<double>() / total, name);
  std::ranges::stable_sort(shares, {}, [](const auto& it) { return -it.first; });
  Words texts;
  for (const auto& [percent, name] : shares) {
    const std::string label = name == "l2" ? "L2" : name == "dram" ? "DRAM" : as_words(name);
    if (percent >= 0.5) texts.push_back(fmt::format("{} {:.0f}%", label, percent));
  }
  return join(texts);
}

}  // namespace

Json stages_json(const gpu::Power& power) {
  Json stages;
  for (const auto& [name, pj] : power.by_stage) stages[name] = pj;
  return stages;
}

Json consumers_json(const gpu::Sustained& board) {
  Json parts{{"idle", board.watts}};
  for (std::size_t i = 0; i < board.watts_by_consumer.size(); ++i) {
    parts[gpu::consumer_names[i]] = board.watts_by_consumer.at(i);
    parts["idle"] = parts["idle"].get<double>() - board.watts_by_consumer.at(i);
  }
  return parts;
}

Json traffic_json(const gpu::Traffic& traffic) {
  Json counts;
  for (const auto& [key, count] : gpu::traffic_counts) counts[key] = traffic.*count;
  return counts;
}

std::string sustained_text(const gpu::Sustained& board) {
  return fmt::format("{:.1f} at {:.0f} MHz{}", board.tflops, board.clock_mhz,
                     board.limit == "clock" ? "" : " (" + board.limit + ")");
}

std::string power_backing_note(design::Backing backing, bool has_watts) {
  if (backing != design::Backing::assumed) {
    return "Energy is a model's, fitted to measured board power. What a changed dot unit saves "
           "or spends is only a ratio from synthesis.";
  }
  return fmt::format(
      "Nobody measured this GPU's power: its energy is what the design would take in Hopper's "
      "silicon{}.",
      has_watts ? "" : ", and its TFLOP/s ignore the power limit");
}

Words power_notes(const gpu::Power& power, bool with_breakdown) {
  Words notes;
  if (with_breakdown) {
    notes.push_back(fmt::format("One SM's energy: {}.",
                                shares_text(stages_json(power), power.pj_per_multiply_add)));
  }
  if (const auto& board = power.sustained; board && with_breakdown)
    notes.push_back("Board's power: " + shares_text(consumers_json(*board), board->watts) + ".");
  notes.push_back(power_backing_note(power.backing, power.sustained.has_value()));
  return notes;
}

Row activity_row(const Activity& activity) {
  Json object{{"streaming_fj", activity.streaming_fj}, {"reloading_fj", activity.reloading_fj}};
  for (const auto& [name, field] : activity_numbers) object[name] = activity.*field;
  Row row;
  row.set(metric("activity"), std::make_shared<const Json>(std::move(object)));
  return row;
}

Row power_row(const Row& row, const Unit& unit) try {
  const Json stored = value_json(row[metric("activity")]);
  const Json counts = value_json(row[metric("full_gpu.traffic")]);
  const std::optional<double> slowdown = row[key::slowdown];
  workloads::Outcome it;
  if (!stored.is_null() && !counts.is_null() && slowdown && counts.at("lanes") > 0) {
    Activity activity{stored.at("streaming_fj"), stored.at("reloading_fj")};
    for (const auto& [name, field] : activity_numbers) activity.*field = stored.at(name);
    gpu::Traffic traffic;
    for (const auto& [key, count] : gpu::traffic_counts) traffic.*count = counts.at(key);
    const cost::Clock clock{.mhz = row[key::clock_mhz].value(), .slowdown = *slowdown};
    // As for the row's `tflops`, the memory of a design that is slowed is slowed too.
    traffic.fixed_microseconds *= unit.timing.clock_mhz / clock.mhz;
    it.power.emplace(activity, traffic, traffic, unit, clock);
  }
  return Row({it}, in_sweep, {Stage::power});
} catch (const Json::exception& error) {
  reject("a stored result has been edited ({}); sweep into a new folder", error.what());
}

}  // namespace guardbit::report
