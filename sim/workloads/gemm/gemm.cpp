#include "sim/workloads/gemm/gemm.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "isa/support/parallel.hpp"
#include "isa/support/progress.hpp"
#include "sim/values/sketch.hpp"

namespace guardbit::workloads {
namespace {

constexpr std::size_t tile_size = 2048;

/// A's rows are converted again for each column of tiles, and B's for each row; count them once.
void count_once(Conversions& total, const Conversions& more, const Tile& tile) {
  if (tile.column == 0) total.a += more.a;
  if (tile.row == 0) total.b += more.b;
  total.c += more.c;
}

std::vector<Tile> whole_tiles(const GemmPlan& plan) {
  std::vector<Tile> tiles;
  for (std::size_t row = 0; row < plan.m(); row += tile_size) {
    for (std::size_t column = 0; column < plan.n(); column += tile_size) {
      tiles.push_back({row, column, std::min(tile_size, plan.m() - row),
                       std::min(tile_size, plan.n() - column)});
    }
  }
  return tiles;
}

void add_range_losses(const GemmPlan& plan, const values::Sums& given, const values::Sums& received,
                      int threads, PreparedTile& prepared) {
  const TileProblem& problem = prepared.problem;
  const auto left_range = [](const matrices::ConversionCounts& it) {
    return it.flushed + it.overflowed;
  };
  const auto& [a, b, c] = problem.conversions;
  // Among several tiles, one that loses nothing still lessens the share that the others lose.
  const bool is_whole = prepared.tile.rows == plan.m() && prepared.tile.columns == plan.n();
  if (is_whole && left_range(a) + left_range(b) + left_range(c) == 0) return;

  if (given.c != nullptr)
    prepared.lost_c = values::range_loss(*given.c, problem.c, problem.c.format());
  const Instruction& instruction = plan.use().instruction;
  if (plan.passes() == 1) {
    prepared.lost = values::range_loss(given.factors, received.factors, instruction, threads);
    return;
  }
  // The parts of a split value add up to its f32.
  const Operands whole = plan.original(prepared.tile).operands;
  const Operands joined{whole.a.converted(formats::f32), whole.b.converted(formats::f32)};
  prepared.lost =
      values::range_loss(given.factors, values::Factors::of(joined), instruction, threads);
}

/// Nothing if only a second exact product can tell them.
std::optional<values::Norms> input_norms(const GemmPlan& plan, const values::Sums& given,
                                         const values::Sums& received, const TileProblem& problem,
                                         const exact::ExactOptions& options) {
  // The division by a tensor scale rounds too, and is in no count.
  if (!problem.conversions.any_changed() && !plan.rescales())
    return values::Norms{.distance = 0, .changed = 1};
  if (plan.use().instruction.xor_popc) return std::nullopt;
  return values::estimate_norms(given, received, options);
}

/// The tile's exact sums against those of its inputs as given.
values::Squares input_floor(const GemmPlan& plan, const std::optional<values::Norms>& norms,
                            const PreparedTile& prepared, const exact::ExactOptions& options) {
  if (!norms) {
    // Exact sums take ten times the memory of results, so the second ones come in strips.
    const Tile& tile = prepared.tile;
    const std::size_t strip = tile_size * tile_size / 4 / tile.columns;
    values::Squares floor;
    for (std::size_t row = 0; row < tile.rows; row += strip) {
      const Tile part{tile.row + row, tile.column, std::min(strip, tile.rows - row), tile.columns};
      floor +=
          values::distance(exact_product(plan, plan.original(part), options), *prepared.exact, row);
    }
    return floor;
  }
  const long double truth =
      values::squared_norm(*prepared.exact, options.threads) / (norms->changed * norms->changed);
  return {truth, truth * norms->distance * norms->distance};
}

void add_exact_sums(const GemmPlan& plan, const exact::ExactOptions& options,
                    PreparedTile& prepared) {
  const Tile& tile = prepared.tile;
  const GemmInputs& inputs = plan.inputs();
  // Plain inputs are read where they lie.
  const bool plain = !inputs.scale_a && !inputs.c;
  const TileProblem copy = plain ? TileProblem{} : plan.original(tile);
  const values::Sums given{
      plain ? values::Factors{values::DenseRows(inputs.a.values).part(tile.row, tile.rows),
                              values::DenseRows(inputs.b.values).part(tile.column, tile.columns)}
            : values::Factors::of(copy.operands),
      inputs.c ? &copy.c : nullptr};
  const Operands& operands = prepared.problem.operands;
  const Operands meant = plan.rescales() ? plan.meant(operands) : Operands{};
  const values::Sums received{values::Factors::of(plan.rescales() ? meant : operands),
                              inputs.c ? &prepared.problem.c : nullptr};
  std::optional<values::Norms> norms;
  const std::function<void()> jobs[] = {
      [&] { prepared.exact = exact_product(plan, prepared.problem, options); },
      [&] { norms = input_norms(plan, given, received, prepared.problem, options); },
      [&] { add_range_losses(plan, given, received, options.threads, prepared); }};
  // None keeps many threads busy throughout.
  const bool has_spare = thread_count(options.threads) > std::ssize(jobs);
  parallel_for(std::size(jobs), has_spare ? std::ssize(jobs) : 1,
               [&](std::size_t i) { jobs[i](); });
  prepared.input_floor = input_floor(plan, norms, prepared, options);
}

/// Gathers a product's results and errors, tile after tile.
class Gatherer {
 public:
  Gatherer(const GemmPlan& plan, int threads) : plan_(plan), threads_(threads) {
    if (whole_tiles(plan).size() != 1) d_ = Matrix(plan.out_format(), plan.m(), plan.n());
  }

  void add(Engine& engine, const PreparedTile& prepared, Matrix c) {
    const Tile& tile = prepared.tile;
    count_once(conversions_, prepared.problem.conversions, tile);
    Matrix d = plan_.compute(engine, prepared.problem.operands, std::move(c));
    if (d.format() != plan_.out_format()) {
      d = matrices::quantise(d, plan_.out_format(), Rounding::rne, rounded_);
      engine::write_nans(plan_.use().arithmetic, d);
    }
    if (prepared.exact) errors_.add(d, *prepared.exact, plan_.ulp_format(), tile.row, threads_);
    input_floor_ += prepared.input_floor;
    lost_ += prepared.lost;
    lost_c_ += prepared.lost_c;
    if (d_.empty()) {
      d_ = std::move(d);
    } else {
      d_.paste(d, tile.row, tile.column);
    }
  }

  void finish(bool with_errors, Outcome& outcome) && {
    const auto& [a, b, c] = conversions_;
    outcome.output = std::move(d_);
    outcome.conversions = {{"a", a}, {"b", b}, {"c", c}};
    if (with_errors) {
      const values::Errors errors = errors_.errors();
      if (errors.outputs != 0) outcome.input_floor = input_floor_.relative();
      outcome.spoilt = spoilt_input();
      outcome.errors = outcome.spoilt.empty() ? errors : errors.withheld();
    }
    using values::warn_of_losses;
    const GemmInputs& inputs = plan_.inputs();
    const Instruction& it = plan_.use().instruction;
    std::vector<std::string>& warnings = outcome.warnings;
    // Under a scale that is computed from its block, clamping and flushing are ordinary rounding.
    const bool scaled = it.scale || plan_.software_scales();
    if (!scaled || inputs.scale_a || outcome.spoilt.starts_with("A"))
      warn_of_losses(warnings, inputs.a.name, it.a, a, "A", outcome.spoilt, scaled);
    if (!scaled || inputs.scale_b || outcome.spoilt.starts_with("B"))
      warn_of_losses(warnings, inputs.b.name, it.b, b, "B", outcome.spoilt, scaled);
    if (inputs.c)
      warn_of_losses(warnings, inputs.c->name, plan_.total_format(), c, "C", outcome.spoilt);
    warn_of_losses(warnings, "the result", plan_.out_format(), rounded_);
  }

 private:
  /// Names the first of A, B and C that its type could not hold.
  std::string spoilt_input() const {
    const Instruction& instruction = plan_.use().instruction;
    const Conversions& counts = conversions_;
    std::string why = values::why_spoilt("A", instruction.a, counts.a, lost_.a.relative());
    if (why.empty()) why = values::why_spoilt("B", instruction.b, counts.b, lost_.b.relative());
    // A C that is small beside the products may flush without harm.
    const values::Squares of_sums{std::max(lost_c_.truth, input_floor_.truth), lost_c_.error};
    if (why.empty())
      why = values::why_spoilt("C", plan_.total_format(), counts.c, of_sums.relative());
    return why;
  }

  const GemmPlan& plan_;
  const int threads_;
  Matrix d_;
  Conversions conversions_;
  matrices::ConversionCounts rounded_;  ///< To the output's type.
  values::ErrorSums errors_;
  values::Squares input_floor_;
  values::ProductLoss lost_;
  values::Squares lost_c_;
};

}  // namespace

exact::ExactSums exact_product(const GemmPlan& plan, const TileProblem& problem,
                               const exact::ExactOptions& options) {
  const Operands& operands = problem.operands;
  exact::ExactSums exact(operands.m(), operands.n(), options);
  // Folded into the operands, a tensor scale would lengthen every significand to a double's.
  const std::optional<TensorScales> whole =
      problem.is_original ? std::nullopt : plan.tensor_scales();
  if (plan.use().instruction.xor_popc) {
    exact.add_products({operands.a.converted(formats::b1), operands.b.converted(formats::b1)},
                       true);
  } else if (plan.software_scales() && !problem.is_original && operands.products() != 0) {
    exact.add_products(plan.meant(operands));
  } else {
    exact.add_products(operands);
  }
  if (whole) exact.scale(whole->a * whole->b);
  if (plan.inputs().c) exact.add(problem.c);
  return exact;
}

void run_gemm(const GemmPlan& plan, Engine& engine, const Execution& execution, bool with_errors,
              Outcome& outcome) {
  const std::size_t products = plan.k() * plan.passes() / (plan.use().instruction.sparse ? 2 : 1);
  // Only the engine's work counts, since it may be far slower than the exact sums.
  Progress progress("gemm", plan.m() * plan.n() * products);
  engine.on_progress = [&](std::uint64_t done) { progress.advance(done); };
  Gatherer gatherer(plan, execution.threads);
  // A GPU waits for the host, whose threads one tile does not keep busy.
  const int threads = thread_count(execution.threads);
  const std::size_t at_once = execution.engine == values::EngineKind::cuda && threads >= 8 ? 2 : 1;
  const std::vector<Tile> tiles = whole_tiles(plan);
  for (std::size_t first = 0; first < tiles.size(); first += at_once) {
    std::vector<PreparedTile> batch(std::min(at_once, tiles.size() - first));
    exact::ExactOptions options = values::exact_options(execution);
    options.threads = threads / static_cast<int>(batch.size());
    parallel_for(batch.size(), threads, [&](std::size_t i) {
      batch[i] = {tiles[first + i], plan.problem(tiles[first + i], options.threads)};
      if (with_errors) add_exact_sums(plan, options, batch[i]);
    });
    for (PreparedTile& tile : batch) gatherer.add(engine, tile, std::move(tile.problem.c));
  }
  engine.on_progress = nullptr;
  std::move(gatherer).finish(with_errors, outcome);
}

std::vector<PreparedTile> prepare_gemm(const GemmPlan& plan, const exact::ExactOptions& options) {
  Progress progress("preparing", plan.m() * plan.n());
  std::vector<PreparedTile> tiles;
  for (const Tile& tile : whole_tiles(plan)) {
    add_exact_sums(plan, options,
                   tiles.emplace_back(PreparedTile{tile, plan.problem(tile, options.threads)}));
    progress.advance(tile.rows * tile.columns);
  }
  return tiles;
}

void run_gemm(const GemmPlan& plan, Engine& engine, const std::vector<PreparedTile>& tiles,
              Outcome& outcome) {
  Gatherer gatherer(plan, 1);
  for (const PreparedTile& tile : tiles) {
    // Without a C, tiles are shared among accumulators of any format.
    gatherer.add(engine, tile,
                 plan.inputs().c ? tile.problem.c
                                 : Matrix(plan.total_format(), tile.tile.rows, tile.tile.columns));
  }
  std::move(gatherer).finish(true, outcome);
}

}  // namespace guardbit::workloads
