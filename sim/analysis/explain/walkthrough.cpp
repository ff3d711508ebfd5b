#include "sim/analysis/explain/walkthrough.hpp"

#include <algorithm>

#include "isa/support/error.hpp"
#include "sim/analysis/explain/causes.hpp"
#include "sim/workloads/gemm/gemm.hpp"
#include "sim/workloads/trace/chain_replay.hpp"
#include "units/design/input_types.hpp"

namespace guardbit::analysis {
namespace {

Walkthrough conclude(const Unit& unit, const Arithmetic& arithmetic, WatchingEngine& engine,
                     const Matrix& d, const exact::ExactSums& exact) {
  Walkthrough walk{unit.title(),
                   arithmetic.instruction.name(),
                   values::describe(arithmetic),
                   std::move(engine.steps),
                   d.format(),
                   d.get(0, 0),
                   exact.values()[0],
                   exact.errors(d)[0]};
  if (exact.exceeds_double()) {
    walk.after.push_back(
        fmt::format("The figures here are doubles. Beyond their range, the exact sum is {:.6g} and "
                    "the error {:.6g}.",
                    exact.long_values(0)[0], exact.long_errors(0, d)[0]));
  }
  return walk;
}

/// Follows the f32 total that each interval's result is added to.
void add_promotions(Walkthrough& walk, Matrix total, std::size_t interval) {
  for (std::size_t i = 0; i < walk.steps.size(); ++i) {
    const StepRecord& step = walk.steps[i];
    const bool last = i + 1 == walk.steps.size();
    if (!last && (walk.steps[i + 1].products == 0 || walk.steps[i + 1].first % interval != 0))
      continue;
    Matrix part(step.accumulator, 1, 1);
    part.set(0, 0, step.result);
    const double before = total.value(0, 0);
    engine::add_promoted(part, total);
    walk.after.push_back(fmt::format("Promotion after step {}: {} + {} = {} in f32.", i, before,
                                     part.value(0, 0), total.value(0, 0)));
  }
}

/// Tells of the scales that software applies on either side of the unit.
void add_tensor_scales(Walkthrough& walk, const workloads::GemmPlan& plan,
                       const workloads::TileProblem& problem, double total) {
  const workloads::TensorScales& scales = *plan.tensor_scales();
  WatchingEngine engine(false);
  const Matrix sum = plan.accumulate(engine, problem.operands, plan.seed(problem.c));
  walk.before.push_back(fmt::format(
      "A is divided by its tensor scale {:.9g}, and B by {:.9g}. The steps sum the quotients.",
      scales.a, scales.b));
  walk.after.push_back(
      fmt::format("The epilogue applies the tensor scales and adds c: {:.9g} × {} + {} = {}.",
                  scales.alpha(), sum.value(0, 0), problem.c.value(0, 0), total));
}

bool gives_nan(const StepRecord& step) {
  return decode(step.accumulator, step.result).kind == Kind::nan;
}

void check_output(std::size_t row, std::size_t column, std::size_t rows, std::size_t columns) {
  if (row >= rows || column >= columns) {
    reject("--at {},{} lies outside the {} × {} result; rows and columns count from 0", row, column,
           rows, columns);
  }
}

}  // namespace

VectorRow vector_row(const std::string& path, std::size_t row) {
  std::size_t before = 0;
  for (vectors::VectorSection& section : vectors::read_vector_file(path)) {
    if (row < before + section.lines.size()) {
      return {{section.path, section.unit, section.instruction, {section.lines[row - before]}},
              row - before};
    }
    before += section.lines.size();
  }
  reject("{}: has {} rows, so --row {} is past its end; rows count from 0", path, before, row);
}

Walkthrough explain_vector_row(const VectorRow& row, const Arithmetic& written_for,
                               const Unit& unit) {
  const vectors::VectorRows rows = vectors::parse_vector_rows(row, written_for);
  if (design::converts(unit, written_for.instruction))
    reject("convert_to needs a product or a trace, and not a row of vectors");
  const Arithmetic arithmetic =
      unit.arithmetic(workloads::replay_instruction(unit, written_for.instruction));
  Operands operands = workloads::in_own_kinds(rows.problem.operands, arithmetic.instruction);
  operands.origin = {.row = row.number, .column = row.number};
  Matrix d = rows.problem.c.converted(arithmetic.accumulator);
  exact::ExactSums exact(d);
  exact.add_products(operands, arithmetic.instruction.xor_popc);
  WatchingEngine engine(true);
  engine.accumulate(arithmetic, operands, d);
  Walkthrough walk = conclude(unit, arithmetic, engine, d, exact);
  if (rows.expected[0]) walk.recorded = to_double(written_for.accumulator, *rows.expected[0]);
  return walk;
}

Walkthrough explain_product_output(const workloads::GemmPlan& plan, std::size_t row,
                                   std::size_t column) {
  check_output(row, column, plan.m(), plan.n());
  WatchingEngine engine(true);
  const workloads::TileProblem problem = plan.problem({row, column, 1, 1});
  std::vector<std::string> additions;
  const Matrix total = plan.compute(engine, problem, [&](const workloads::SoftwareStep& it) {
    additions.push_back(
        it.ends_slice
            ? fmt::format("The slice that ends after {} products is stored as {} in {}, and "
                          "brings the f32 total to {}.",
                          it.end, it.sum, plan.partial_format().name(), it.total)
            : fmt::format("After {} products, the kernel adds {} times its scale {:.9g}, "
                          "which gives {} in f32.",
                          it.end, it.sum, it.factor, it.total));
  });
  matrices::ConversionCounts unused;
  Matrix d = matrices::quantise(total, plan.out_format(), Rounding::rne, unused);
  engine::write_nans(plan.use().arithmetic, d);
  Walkthrough walk = conclude(plan.unit(), plan.use().arithmetic, engine, d,
                              workloads::exact_product(plan, problem));
  walk.instruction = plan.use().instruction.name();
  walk.before = plan.use().notes();
  if (plan.passes() != 1 && std::ranges::any_of(walk.steps, gives_nan)) {
    walk.before.push_back(fmt::format("{} drops the sum of its small passes where that is NaN.",
                                      plan.split_type()->name));
  }
  if (problem.conversions.any_changed()) {
    const workloads::TileProblem given = plan.original({row, column, 1, 1});
    for (std::string& sentence : describe_conversions(plan, problem, given, false))
      walk.before.push_back(std::move(sentence));
    const double sum = workloads::exact_product(plan, given).values()[0];
    walk.before.push_back(
        fmt::format("The inputs as given sum to {}, so conversion loses {} before the first step.",
                    sum, sum - walk.exact));
  }
  walk.after.insert(walk.after.end(), additions.begin(), additions.end());
  if (plan.interval() != 0 && additions.empty())
    add_promotions(walk, plan.seed(problem.c), plan.interval());
  if (plan.tensor_scales()) add_tensor_scales(walk, plan, problem, total.value(0, 0));
  if (d.format() != total.format()) {
    walk.after.push_back(fmt::format("Rounding to {} turns {} into {}.", d.format().name(),
                                     total.value(0, 0), d.value(0, 0)));
  }
  return walk;
}

Walkthrough explain_trace_output(const std::string& path, const Unit& unit, std::uint64_t chain,
                                 std::size_t row, std::size_t column, std::size_t promote) {
  chains::ChainReader chains(path);
  WatchingEngine engine(true);
  workloads::ReplayPlan plan(unit, chains.trace().header(), promote, engine);
  if (plan.rescales()) plan.set_ranges(workloads::measure_chains(path));
  std::optional<workloads::ChainConverter> converter;
  std::optional<values::ChainSum> sum;
  std::optional<exact::ExactSums> exact;
  std::optional<Walkthrough> walk;
  // To the end, so that every checksum has passed.
  while (const std::optional<chains::Segment> segment = chains.next()) {
    if (segment->chain != chain) continue;
    check_output(row, column, segment->operands.m(), segment->operands.n());
    const Arithmetic& arithmetic = plan.arithmetic(segment->instruction);
    const chains::Segment one = workloads::one_output(*segment, row, column);
    if (one.c) {
      const Matrix c = converter.emplace(plan.converter(one)).seed(*one.c);
      sum.emplace(c, arithmetic.accumulator, plan.interval(one.instruction));
      exact.emplace(c);
    }
    for (const workloads::ConvertedPiece& piece : converter->take(one)) {
      if (!piece.factors.empty()) {
        sum->rescale(engine, piece.factors);
        exact->scale_rows(piece.factors);
      }
      sum->add(engine, plan.arithmetic(piece.captured), piece.received);
      exact->add_products(piece.received, arithmetic.instruction.xor_popc);
    }
    if (!segment->result) continue;
    const Matrix d = std::move(*sum).finish(engine);
    walk = conclude(unit, arithmetic, engine, d, *exact);
    const values::ArithmeticUse use = values::use_arithmetic(
        unit, workloads::replay_instruction(unit, segment->instruction), engine);
    walk->instruction = use.instruction.name();
    walk->before = use.notes();
    walk->before.insert(walk->before.end(), plan.notes().begin(), plan.notes().end());
    walk->recorded = segment->result->value(row, column);
    if (converter->weight() == 1) continue;
    walk->after.push_back(fmt::format("The kernel then takes its scales out, which gives {}.",
                                      converter->result(d).value(0, 0)));
  }
  if (!walk) {
    reject("{}: has {} chains, so --chain {} is past its end; chains count from 0", path,
           chains.summary().chains, chain);
  }
  return std::move(*walk);
}

std::optional<Parting> find_parting(const Walkthrough& first, const Walkthrough& second) {
  // Steps of masked products end where the one before them did; the last of them counts.
  const auto end_of = [](const Walkthrough& walk, std::size_t& step) {
    while (step + 1 < walk.steps.size() && walk.steps[step + 1].products == 0) ++step;
    return walk.steps[step].first + walk.steps[step].products;
  };
  Parting at;
  std::size_t& i = at.first.last_step;
  std::size_t& j = at.second.last_step;
  while (i < first.steps.size() && j < second.steps.size()) {
    const std::size_t first_end = end_of(first, i);
    const std::size_t second_end = end_of(second, j);
    if (first_end != second_end) {
      ++(first_end < second_end ? i : j);
      continue;
    }
    const StepRecord& x = first.steps[i];
    const StepRecord& y = second.steps[j];
    if (!values::same_value(x.accumulator, x.result, y.accumulator, y.result)) return at;
    at.first.first_step = ++i;
    at.second.first_step = ++j;
  }
  return std::nullopt;
}

}  // namespace guardbit::analysis
