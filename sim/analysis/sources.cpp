#include "sim/analysis/sources.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "isa/support/progress.hpp"
#include "sim/analysis/steps.hpp"
#include "sim/analysis/truncated_losses.hpp"
#include "sim/values/chain_sum.hpp"
#include "sim/values/errors.hpp"
#include "units/arithmetic/reference.hpp"
#include "units/exact/exact_sums.hpp"

namespace guardbit::analysis {
namespace {

using values::ChainSum;
using values::Squares;
using workloads::SampledOutput;

/// A multiple of every sparse chunk.
constexpr std::size_t first_checkpoint = 32;

Matrix negated(Matrix matrix) {
  const Format format = matrix.format();
  const bool by_sign = format.is_signed && !format.is_integer() && !format.nan_is_minus_zero();
  for (std::size_t i = 0; i < matrix.size(); ++i) {
    matrix.set(0, i,
               by_sign ? matrix.get(0, i) ^ format.sign_mask()
                       : from_double(format, -matrix.value(0, i)).bits);
  }
  return matrix;
}

/// For one output whose losses nobody asks for.
class UnwatchedEngine final : public Engine {
 public:
  void accumulate(const Arithmetic& arithmetic, const Operands& operands, Matrix& d) override {
    Losses unused;
    const Bits c = d.get(0, 0);
    const auto quick = follow_truncated(arithmetic, operands, c, unused);
    d.set(0, 0, quick ? *quick : arithmetic::Reference(arithmetic).dot(operands, 0, 0, c));
  }
  std::string describe(const Arithmetic&) const override { return "reference"; }
};

class Finder {
 public:
  explicit Finder(const workloads::Samples& run) : run_(run) {}

  void add(const SampledOutput& sample) {
    const Format& accumulator = run_.arithmetic[sample.links.front().arithmetic].accumulator;
    const Matrix c = sample.c.value_or(Matrix(accumulator, 1, 1));
    WatchingEngine watcher(false);
    exact::ExactSums exact(c);
    ChainSum mirror(negated(c), accumulator, run_.interval);
    const Matrix d =
        follow(sample, ChainSum(c, accumulator, run_.interval), mirror, watcher, exact);
    const long double sum = exact.long_values(0)[0];
    const long double lost = -exact.long_errors(0, d)[0];
    if (!std::isfinite(sum)) return;
    const auto add_to = [&](Squares& source, long double loss) {
      source.add(sample.weight * sum, sample.weight * loss);
    };
    // A result that overflows has lost everything in that rounding.
    if (!std::isfinite(lost)) return add_to(rounding_, INFINITY);

    const Losses& losses = watcher.losses;
    // Beyond a double's range, which is the losses' too, only the result's rounding can lose much.
    const long double rounding =
        exact.exceeds_double() ? lost - losses.flushing - losses.alignment : losses.rounding;
    const long double by_unit = losses.flushing + losses.alignment + rounding;
    const bool untouched =
        run_.interval == 0 && c.format() == accumulator &&
        std::ranges::all_of(sample.links, [](const auto& link) { return link.factor == 1; });
    add_to(flushing_, losses.flushing);
    add_to(alignment_, losses.alignment);
    add_to(rounding_, rounding);
    add_to(software_, untouched ? 0 : lost - by_unit);
    output_.add(sample.weight * sum, lost_on_output(sample.weight * d.value(0, 0)));
    ++sources_.outputs;
    if (const auto error = static_cast<double>(sample.weight * std::abs(by_unit));
        error >= sources_.worst_error) {
      sources_.worst_error = error;
      sources_.bound = sample.weight * losses.bound;
    }
    asymmetric_ += is_asymmetric(d, mirror);
  }

  Sources finish() && {
    sources_.flushed_subnormals = flushing_.relative();
    sources_.alignment = alignment_.relative();
    sources_.result_rounding = rounding_.relative();
    sources_.software = software_.relative();
    sources_.output_type = output_.relative();
    sources_.asymmetry = static_cast<double>(asymmetric_) /
                         static_cast<double>(std::max<std::size_t>(sources_.outputs, 1));
    for (const auto& [products, norms] : growth_)
      sources_.growth.push_back({products, norms.relative()});
    return std::move(sources_);
  }

 private:
  /// Runs the chain, and at each power of two notes what it would give if it ended there.
  /// `mirror` becomes f(−A, B, −C).
  Matrix follow(const SampledOutput& sample, ChainSum sum, ChainSum& mirror,
                WatchingEngine& watcher, exact::ExactSums& exact) {
    std::size_t done = 0;
    std::size_t checkpoint = first_checkpoint;
    for (const SampledOutput::Link& link : sample.links) {
      if (link.factor != 1) {
        sum.rescale(watcher, {&link.factor, 1});
        mirror.rescale(*plain_, {&link.factor, 1});
        exact.scale_rows({&link.factor, 1});
        Losses& losses = watcher.losses;
        losses = {losses.alignment * link.factor, losses.rounding * link.factor,
                  losses.flushing * link.factor, losses.bound * std::abs(link.factor)};
      }
      const Arithmetic& arithmetic = run_.arithmetic[link.arithmetic];
      for (std::size_t first = 0; first < link.operands.products();) {
        const std::size_t block = std::max(link.operands.scale_block, 1);
        const bool whole = (link.operands.is_sparse() && done % first_checkpoint != 0) ||
                           (checkpoint - done) % block != 0;
        const std::size_t left = link.operands.products() - first;
        Operands piece =
            link.operands.slice(first, whole ? left : std::min(left, checkpoint - done));
        sum.add(watcher, arithmetic, piece);
        exact.add_products(piece, arithmetic.instruction.xor_popc);
        piece.a = negated(std::move(piece.a));
        mirror.add(*plain_, arithmetic, piece);
        first += piece.products();
        done += piece.products();
        if (done == checkpoint) note(done, ChainSum(sum).finish(*plain_), mirror, exact);
        while (checkpoint <= done) checkpoint *= 2;
      }
    }
    Matrix d = std::move(sum).finish(watcher);
    if (done < first_checkpoint || 2 * done != checkpoint) note(done, d, mirror, exact);
    return d;
  }

  double lost_on_output(double value) const {
    if (!run_.out_format) return 0;
    return value - to_double(*run_.out_format, from_double(*run_.out_format, value).bits);
  }

  bool is_asymmetric(const Matrix& d, ChainSum mirror) const {
    return !d.format().is_integer() && run_.arithmetic.front().instruction.a.is_signed &&
           std::move(mirror).finish(*plain_).value(0, 0) != -d.value(0, 0);
  }

  void note(std::size_t products, const Matrix& d, const ChainSum& mirror,
            const exact::ExactSums& exact) {
    const long double error = exact.long_errors(0, d)[0];
    if (!std::isfinite(error)) return;
    growth_[products].add(exact.long_values(0)[0], error);
    sources_.ever_asymmetric |= is_asymmetric(d, mirror);
  }

  const workloads::Samples& run_;
  std::unique_ptr<Engine> plain_ = std::make_unique<UnwatchedEngine>();
  Sources sources_;
  Squares flushing_, alignment_, rounding_, software_, output_;
  std::map<std::size_t, Squares> growth_;
  std::size_t asymmetric_ = 0;
};

Sources follow_all(const workloads::Samples& run, const std::vector<SampledOutput>& samples) {
  Finder finder(run);
  Progress progress("analysing", samples.size(), "outputs");
  for (const SampledOutput& sample : samples) {
    if (!sample.links.empty()) finder.add(sample);
    progress.advance();
  }
  return std::move(finder).finish();
}

/// Adds what Q·Kᵀ costs the output to the stages of P·V. The softmax is not linear, so that cost is
/// shared among the stages as their losses in the scores are.
void add_scores(Sources& sources, const Sources& scores, double through_scores) {
  const double lost =
      std::hypot(scores.flushed_subnormals, scores.alignment, scores.result_rounding);
  for (const auto stage :
       {&Sources::flushed_subnormals, &Sources::alignment, &Sources::result_rounding}) {
    if (scores.*stage == 0) continue;
    sources.*stage = std::hypot(sources.*stage, through_scores * scores.*stage / lost);
  }
  sources.ever_asymmetric |= scores.ever_asymmetric;
}

}  // namespace

Sources find_sources(const workloads::Outcome& outcome) {
  const workloads::Samples& samples = outcome.samples;
  Sources sources = follow_all(samples, samples.outputs);
  if (outcome.parts) {
    add_scores(sources, follow_all({samples.arithmetic}, samples.scores),
               outcome.parts->through_scores);
  }
  if (samples.growth) sources.growth = *samples.growth;
  return sources;
}

}  // namespace guardbit::analysis
