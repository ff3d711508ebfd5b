#include "sim/workloads/workload.hpp"

#include <algorithm>
#include <exception>
#include <numeric>
#include <thread>

#include "isa/support/caller.hpp"
#include "isa/support/parallel.hpp"
#include "isa/support/progress.hpp"
#include "units/design/key_check.hpp"

namespace guardbit::workloads {
namespace {

/// Prices the design, which sets its clock, and launches the work at that clock. The times get a
/// note if the design cannot meet it.
void price_and_launch(Workload& workload, const Design& design, const UnitUse& use,
                      gpu::Timeline* timeline, Outcome& outcome) {
  double clock_mhz = use.unit.timing.clock_mhz;
  std::string note;
  try {
    const cost::Clock& clock =
        outcome.cost.emplace(cost::estimate_cost(use.unit, use.instructions)).clock;
    clock_mhz = clock.mhz;
    if (!clock.meets_timing()) note = clock.failure();
  } catch (const InputError& error) {
    note = fmt::format("No cost, and the clock as given: {}.", error.what());
  }
  if (!use.unit.timing.known()) return;
  ProductTime* own = outcome.time ? &*outcome.time : nullptr;
  outcome.gpu = workload.gpu_time(design, own, {clock_mhz, timeline});
  if (own) own->record.clock_mhz = clock_mhz;
  if (note.empty()) return;
  if (own) own->record.notes.push_back(note);
  if (outcome.gpu) outcome.gpu->record.time.notes.push_back(note);
}

void time_each(Workload& workload, std::span<const Design> designs, const gpu::SmOptions& sm,
               std::vector<Outcome>& outcomes) {
  for (std::size_t i = 0; i < designs.size(); ++i) {
    std::optional<ProductTime>& time = outcomes[i].time;
    if (!time && designs[i].unit.timing.known())
      time = workload.time(designs[i], i == 0 ? sm : gpu::SmOptions{});
    if (time && time->record.kind == gpu::TimeKind::kernel)
      outcomes[i].kernel_cycles = time->record.cycles;
  }
  // Kernel time has the softmax and the copies in it, so it never stands beside matrix time.
  if (std::ranges::none_of(outcomes, [](auto& it) { return it.time && !it.kernel_cycles; })) return;
  for (std::size_t i = 0; i < designs.size(); ++i) {
    if (outcomes[i].kernel_cycles) outcomes[i].time->record = workload.matrix_time(designs[i]);
  }
}

/// Calls `first` here and `second` on another thread, which is stopped if `first` fails.
void side_by_side(const std::function<void()>& first, const std::function<void()>& second) {
  std::exception_ptr failure;
  std::jthread other([&](const std::stop_token& stop) {
    const Caller caller{stop};
    current_caller = &caller;
    try {
      second();
    } catch (...) {
      failure = std::current_exception();
    }
  });
  first();
  other.join();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace

std::vector<Arithmetic> UnitUse::arithmetic() const {
  std::vector<Arithmetic> all;
  for (const Instruction& each : instructions) all.push_back(unit.chain_arithmetic(each));
  return all;
}

FullGpu Workload::full_gpu(const Design&, const gpu::TimeRecord&) {
  broken_invariant("only products, heads and traces are swept", std::source_location::current());
}

void Workload::compute_all(std::span<const Design> designs, const RunOptions& options,
                           std::span<Outcome> outcomes) {
  const std::unique_ptr<Engine> engine = values::make_engine(options.execution);
  for (std::size_t i = 0; i < designs.size(); ++i)
    compute(designs[i], *engine, options, outcomes[i]);
  engine->finish();
}

std::vector<Outcome> run(Workload& workload, std::span<const Design> designs,
                         const RunOptions& options) {
  std::vector<UnitUse> uses;
  std::vector<Outcome> outcomes;
  for (const Design& design : designs)
    outcomes.push_back({uses.emplace_back(workload.use(design)).unit});
  const auto price_each = [&] {
    for (std::size_t i = 0; i < designs.size(); ++i) {
      price_and_launch(workload, designs[i], uses[i], i == 0 ? options.sm.timeline : nullptr,
                       outcomes[i]);
    }
  };

  // Whatever can be refused comes before the long work, or stops it at its start.
  const bool timed_first = options.timed && !workload.keeps_time();
  if (timed_first) time_each(workload, designs, options.sm, outcomes);
  const auto price_and_check = [&] {
    if (timed_first) price_each();
    design::KeyCheck keys;
    for (std::size_t i = 0; i < designs.size(); ++i) {
      if (options.scrutiny == Scrutiny::none || uses[i].unit.changes.empty()) continue;
      design::RunTraits traits = workload.traits(designs[i], timed_first ? &outcomes[i] : nullptr);
      traits.clocked = !traits.cycles && value_traits(options.execution).clocked;
      keys.add(uses[i].unit, uses[i].instructions, traits);
    }
    options.scrutiny == Scrutiny::strict ? keys.refuse_idle() : keys.refuse_if_all_idle();
  };
  const auto compute = [&] { workload.compute_all(designs, options, outcomes); };
  const auto find_power = [&] {
    for (std::size_t i = 0; i < designs.size(); ++i)
      outcomes[i].power = power_of(workload, designs[i], options, outcomes[i]);
  };
  // The whole GPU is timed on one thread, which would leave the command's other cores idle.
  const Execution& execution = options.execution;
  if (timed_first && outcomes.size() == 1 && outcomes[0].time &&
      workload.computes_beside_timing() && current_caller == nullptr &&
      execution.level == values::Level::fast && execution.engine == values::EngineKind::cpu &&
      thread_count(execution.threads) > 1) {
    side_by_side(
        [&] {
          price_and_check();
          find_power();
        },
        compute);
  } else {
    price_and_check();
    compute();
    if (options.timed && !timed_first) {
      time_each(workload, designs, options.sm, outcomes);
      price_each();
    }
    find_power();
  }
  if (options.scrutiny == Scrutiny::none) return outcomes;
  for (const Outcome& outcome : outcomes) {
    for (const std::string& warning : outcome.warnings) warn(warning);
  }
  return outcomes;
}

std::optional<gpu::Power> power_of(Workload& workload, const Design& design,
                                   const RunOptions& options, const Outcome& outcome) {
  if (!outcome.cost || !outcome.gpu || !outcome.time) return std::nullopt;
  const gpu::Traffic sm = traffic_of(outcome.time->record);
  const gpu::Traffic all = traffic_of(outcome.gpu->record);
  if (sm.lanes == 0 || all.lanes == 0) return std::nullopt;
  const energy::Sample sample = workload.sample(design, options);
  if (sample.patches.empty()) return std::nullopt;
  // A small launch on the whole GPU may leave its mean SM less than one multiply-add.
  const bool has_own = outcome.time->record.kind != gpu::TimeKind::gpu;
  return gpu::Power(energy::activity_of(outcome.unit, sample), has_own ? sm : all, all,
                    outcome.unit, outcome.cost->clock);
}

Outcome run(Workload& workload, const Design& design, const RunOptions& options) {
  return std::move(run(workload, {&design, 1}, options).front());
}

design::RunTraits value_traits(const Execution& execution) {
  return {.values = true, .clocked = execution.level != values::Level::fast};
}

design::RunTraits tile_traits(const Instruction& instruction) {
  const bool asynchronous = is_asynchronous(instruction.family);
  return {.values = true,
          .priced = true,
          .cycles = true,
          .throughput = true,
          .whole_gpu = true,
          .converts = true,
          .a_from_shared = asynchronous,
          .a_from_registers = !asynchronous,
          .fences = true,
          .loads_fragments = !asynchronous,
          .copies = true,
          .holds_stages = true,
          .holds_accumulators = true,
          .branches = true,
          .adds = true};
}

std::size_t outputs_to_sample(std::size_t sampled_products, std::size_t length) {
  if (sampled_products == 0) return 0;
  return std::clamp<std::size_t>(sampled_products / std::max<std::size_t>(length, 1), 8, 1024);
}

std::vector<SampledOutput> spread_samples(std::size_t rows, std::size_t columns,
                                          std::size_t count) {
  const std::size_t size = rows * columns;
  // A stride near the golden section that shares no factor with the size visits no place twice.
  auto stride = static_cast<std::size_t>(static_cast<double>(size) * 0.6180339887) + 1;
  while (size != 0 && std::gcd(stride, size) != 1) ++stride;
  std::vector<SampledOutput> samples;
  for (std::size_t at = 0; samples.size() < std::min(count, size); at = (at + stride) % size) {
    samples.push_back({at / columns, at % columns});
  }
  return samples;
}

}  // namespace guardbit::workloads
