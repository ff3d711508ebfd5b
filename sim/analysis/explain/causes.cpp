#include "sim/analysis/explain/causes.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "isa/support/names.hpp"
#include "isa/support/parallel.hpp"
#include "sim/analysis/steps.hpp"
#include "sim/workloads/gemm/gemm.hpp"

namespace guardbit::analysis {
namespace {

constexpr Names<Cause, cause_count> names{
    "cause", {"input conversion", "alignment", "rounding", "flushing"}};
constexpr std::size_t max_outputs = std::size_t{1} << 24;
/// Some seconds of the reference.
constexpr std::size_t max_watched_products = std::size_t{1} << 23;

/// The values of one input that conversion changed.
class Changes {
 public:
  void add(std::size_t row, double before, double after) {
    if (before == after || (std::isnan(before) && std::isnan(after))) return;
    if (count_++ == 0 || std::abs(before) < std::abs(least_)) {
      least_ = before;
      least_after_ = after;
    }
    first_row_ = std::min(first_row_, row);
    last_row_ = std::max(last_row_, row);
    odd_by_one_ &= std::abs(std::fmod(before, 2)) == 1 && std::abs(before - after) == 1;
    toward_zero_ &= std::abs(after) < std::abs(before);
  }

  bool any() const { return count_ != 0; }

  std::string sentence(std::string_view name, std::string_view rows, const Format& format) const {
    std::string how =
        fmt::format("{} keeps {} significant bits", format.name(), format.fraction_bits + 1);
    if (format.is_integer()) {
      how = fmt::format("{} holds whole numbers from {} to {}", format.name(),
                        to_double(format, largest(format, true)), largest_value(format));
    } else if (odd_by_one_) {
      how +=
          fmt::format(", so it {} the last bit of odd values above {}",
                      toward_zero_ ? "drops" : "rounds away", std::ldexp(1.0, std::ilogb(least_)));
    }
    const std::string places =
        rows.empty() ? "" : fmt::format(", in {} {} to {}", rows, first_row_, last_row_);
    return fmt::format("{} values of {} change{}: {}. The least is {}, which becomes {}.",
                       with_commas(count_), name, places, how, least_, least_after_);
  }

 private:
  std::uint64_t count_ = 0;
  std::size_t first_row_ = SIZE_MAX;
  std::size_t last_row_ = 0;
  double least_ = 0;
  double least_after_ = 0;
  bool odd_by_one_ = true;
  bool toward_zero_ = true;
};

/// Compares what the unit received of one input, scales applied, with what was given.
Changes changes_of(const Operands& received, const Matrix& given, bool is_a) {
  Changes changes;
  const Matrix& values = is_a ? received.a : received.b;
  const Matrix& scales = is_a ? received.scale_a : received.scale_b;
  const std::size_t block =
      static_cast<std::size_t>(received.scale_block) * (received.is_sparse() ? 2 : 1);
  for (std::size_t row = 0; row < values.rows(); ++row) {
    for (std::size_t i = 0; i < values.columns(); ++i) {
      const std::size_t k = is_a ? received.b_column(row, i) : i;
      if (k >= given.columns()) continue;
      const double scale = block != 0 ? scales.value(row, k / block) : 1;
      changes.add(row, given.value(row, k), values.value(row, i) * scale);
    }
  }
  return changes;
}

/// Each exact sum rounded once.
Matrix correctly_rounded(const exact::ExactSums& exact, const Format& format) {
  const std::vector<double> heads = exact.values();
  const std::vector<double> excess =
      exact.errors(values::rounded_matrix(formats::f64, exact.rows(), exact.columns(), heads));
  Matrix rounded(format, exact.rows(), exact.columns());
  for (std::size_t i = 0; i < heads.size(); ++i)
    rounded.set(0, i, from_two_doubles(format, heads[i], -excess[i]));
  return rounded;
}

Cause main_cause(const workloads::GemmPlan& plan, const workloads::TileProblem& whole,
                 std::size_t row, std::size_t column, long double given_sum) {
  const workloads::TileProblem one{whole.operands.outputs(row, column, 1, 1),
                                   whole.c.block(row, column, 1, 1)};
  WatchingEngine engine(false);
  // What the unit loses in a block counts as much as that block's scale makes it.
  Losses scaled;
  const auto weigh = [&](const workloads::SoftwareStep& step) {
    const Losses block = std::exchange(engine.losses, {});
    scaled.alignment += step.factor * block.alignment;
    scaled.flushing += step.factor * block.flushing;
  };
  const Matrix d = plan.compute(engine, one, weigh).converted(plan.out_format());
  weigh({});
  const exact::ExactSums received = workloads::exact_product(plan, one);
  const double alpha = plan.tensor_scales().value_or(workloads::TensorScales{}).alpha();
  const Losses lost{.alignment = alpha * scaled.alignment, .flushing = alpha * scaled.flushing};
  // What is left is rounding, promotion's and the output type's included.
  const long double rounding = -received.long_errors(0, d)[0] - lost.alignment - lost.flushing;
  const std::array<long double, cause_count> losses{given_sum - received.long_values(0)[0],
                                                    lost.alignment, rounding, lost.flushing};
  const auto size = [](long double loss) { return std::isnan(loss) ? INFINITY : std::abs(loss); };
  return static_cast<Cause>(std::ranges::max_element(losses, {}, size) - losses.begin());
}

}  // namespace

std::string_view name_of(Cause cause) { return names.of(cause); }

std::vector<std::string> describe_conversions(const workloads::GemmPlan& plan,
                                              const workloads::TileProblem& problem,
                                              const workloads::TileProblem& given,
                                              bool with_places) {
  if (const workloads::SplitType* type = plan.split_type())
    return {fmt::format("{} leaves out {}.", type->name, type->leaves_out)};
  std::vector<std::string> sentences;
  const auto say = [&](const Changes& changes, auto name, auto rows, const Matrix& received) {
    if (changes.any())
      sentences.push_back(changes.sentence(name, with_places ? rows : "", received.format()));
  };
  const Operands received = plan.meant(problem.operands);
  say(changes_of(received, given.operands.a, true), "A", "rows", received.a);
  say(changes_of(received, given.operands.b, false), "B", "columns", received.b);
  Changes c;
  for (std::size_t i = 0; i < given.c.size(); ++i)
    c.add(i / given.c.columns(), given.c.value(0, i), problem.c.value(0, i));
  say(c, "C", "rows", problem.c);
  return sentences;
}

ProductCauses explain_product(const workloads::GemmPlan& plan, const Execution& execution) {
  const workloads::Tile whole{0, 0, plan.m(), plan.n()};
  ProductCauses causes{.outputs = plan.m() * plan.n()};
  if (causes.outputs > max_outputs) {
    reject(
        "the product has {} outputs, and {} can be explained at once; choose one with --at "
        "ROW,COLUMN",
        with_commas(causes.outputs), with_commas(max_outputs));
  }
  if (causes.outputs == 0) return causes;
  const workloads::TileProblem problem = plan.problem(whole);
  const workloads::TileProblem given = plan.original(whole);
  const Matrix d =
      plan.compute(*values::make_engine(execution), problem).converted(plan.out_format());
  const exact::ExactSums exact =
      workloads::exact_product(plan, given, values::exact_options(execution));
  const Matrix best = correctly_rounded(exact, d.format());
  std::vector<std::vector<long double>> sums(d.rows());
  causes.conversions = describe_conversions(plan, problem, given, true);

  for (std::size_t row = 0; row < d.rows(); ++row) {
    InexactRow inexact{row};
    sums[row] = exact.long_values(row);
    for (std::size_t column = 0; column < d.columns(); ++column) {
      const double wanted = best.value(row, column);
      const double got = d.value(row, column);
      causes.non_finite += !std::isfinite(got);
      causes.underflowed += got == 0 && wanted == 0 && sums[row][column] != 0;
      if (wanted == got || (std::isnan(wanted) && std::isnan(got))) continue;
      inexact.columns.push_back(column);
      inexact.differences.push_back(wanted - got);
    }
    inexact.causes.resize(inexact.columns.size());
    causes.inexact += inexact.columns.size();
    if (!inexact.columns.empty()) causes.rows.push_back(std::move(inexact));
  }

  const std::size_t stride =
      causes.inexact * problem.operands.products() / max_watched_products + 1;
  std::vector<std::pair<InexactRow*, std::size_t>> chosen;
  std::size_t seen = 0;
  for (InexactRow& row : causes.rows) {
    for (std::size_t i = 0; i < row.columns.size(); ++i) {
      if (seen++ % stride == 0) chosen.emplace_back(&row, i);
    }
  }
  parallel_for(chosen.size(), execution.threads, [&](std::size_t job) {
    const auto [row, i] = chosen[job];
    const std::size_t column = row->columns[i];
    row->causes[i] = main_cause(plan, problem, row->row, column, sums[row->row][column]);
  });
  causes.examined = chosen.size();
  for (const auto& [row, i] : chosen) ++causes.by_cause[static_cast<std::size_t>(*row->causes[i])];
  return causes;
}

}  // namespace guardbit::analysis
