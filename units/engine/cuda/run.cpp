#include "units/engine/cuda/run.hpp"

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <tuple>

#include "isa/support/error.hpp"
#include "units/arithmetic/widths.hpp"
#include "units/engine/cpu/buffer.hpp"

namespace guardbit::engine::cuda {
namespace {

using cpu::round_up;
using lanes::Plan;
using lanes::Product;

InterpretedJob::Method method_for(const Arithmetic& arithmetic, const Plan& plan) {
  if (lanes::is_native_fma(arithmetic, formats::f32)) return InterpretedJob::fma_f32;
  if (lanes::is_native_fma(arithmetic, formats::f64)) return InterpretedJob::fma_f64;
  const auto fits = [](const arithmetic::Width& width) { return width.bits() <= 53; };
  return !plan.settings.wide_products && !lanes::products_can_overflow(arithmetic) &&
                 std::ranges::all_of(arithmetic::derive_widths(arithmetic).sums, fits)
             ? InterpretedJob::singles
             : InterpretedJob::pairs;
}

}  // namespace

std::optional<GpuPlan> GpuPlan::of(const Arithmetic& arithmetic, int scale_block) {
  if (auto fixed = lanes::make_register_plan(arithmetic, scale_block))
    return GpuPlan{std::move(fixed->read), fixed->adding};
  std::optional<Plan> plan = lanes::make_plan(arithmetic, scale_block);
  return plan ? std::optional(GpuPlan{*std::move(plan)}) : std::nullopt;
}

std::optional<TruncatedJob> truncated_job(const Product& product, const GpuPlan& gpu_plan) {
  const Plan& plan = gpu_plan.plan;
  constexpr int double_bits = 53;
  const Arithmetic& arithmetic = product.arithmetic;
  const arithmetic::Parameters& p = arithmetic.parameters;
  const Instruction& it = arithmetic.instruction;
  if (!lanes::is_one_truncated_sum(arithmetic) || product.operands.is_sparse() || p.flush_inputs)
    return std::nullopt;
  const lanes::NormaliserPlan& to = plan.nodes[0].normaliser;
  const int scale_bits = it.scale ? it.scale->fraction_bits + 1 : 0;
  const int a_bits = it.a.fraction_bits + 1 + scale_bits;
  const int b_bits = it.b.fraction_bits + 1 + scale_bits;
  // A scale's significand, like a factor's, is below 2.
  const int product_bits = it.scale ? 4 : 2;
  // The nudge must move a product by less than its own last place, and less than the sum's.
  const int spare_bits = double_bits - a_bits;
  const int fused_terms = std::min(p.fused_terms, it.products());
  const int slots = static_cast<int>(round_up(fused_terms, TruncatedJob::quad));
  const auto steps = [&](std::size_t products) {
    return round_up(products, it.products()) / it.products() * arithmetic.steps();
  };
  const bool fits =
      !it.a.is_integer() && !it.b.is_integer() &&
      spare_bits >= std::max(a_bits + b_bits, p.fraction_bits + product_bits) &&
      std::ldexp(fused_terms + 1, p.fraction_bits + product_bits) < TruncatedJob::most_sum &&
      arithmetic.accumulator.fraction_bits < double_bits - 3 && to.least <= FLT_MIN &&
      to.overflow > FLT_MAX && to.last.rounding == Rounding::rz && p.result_bits > 0 &&
      plan.nodes[0].floor <= 0x1p100 && steps(product.operands.products()) * slots < 1U << 30;
  if (!fits) return std::nullopt;
  return TruncatedJob{.products = it.products(),
                      .fused_terms = fused_terms,
                      .slots = slots,
                      .steps = static_cast<int>(steps(product.operands.products())),
                      .interval_steps = static_cast<int>(
                          steps(std::min(product.interval, product.operands.products()))),
                      .fraction_bits = p.fraction_bits,
                      .result_bits = p.result_bits,
                      .floor = plan.nodes[0].floor,
                      .least_exponent = std::ldexp(double{FLT_MIN}, p.fraction_bits),
                      .nudge = 1 + std::ldexp(1.0, -spare_bits)};
}

Run::Run(Device& device, const Product& product, const GpuPlan& plan,
         std::optional<ptx::ChainKernel> compiled)
    : device_(device),
      product_(product),
      operands_(product.operands),
      plan_(plan.plan),
      adding_(plan.adding),
      products_(round_up(operands_.products(), product.arithmetic.instruction.products())),
      b_depth_(operands_.is_sparse() ? operands_.b.columns() + 1 : products_),
      compiled_(std::move(compiled)) {}

Run::Run(Device& device, const Product& product, const GpuPlan& plan, TruncatedJob job)
    : Run(device, product, plan, std::nullopt) {
  truncated_ = job;
}

void Run::compute(const Area& whole, Matrix& d, const Done& done) const {
  device_.for_each_piece(
      whole, {0, 0, tile_side, tile_side},
      [&](std::size_t rows, std::size_t columns) { return bytes(rows, columns, d.format()); },
      [&](const Area& area) {
        done(area, compute_area(area, d,
                                {area.row - whole.row, area.column - whole.column, area.rows,
                                 area.columns}));
      });
}

std::size_t Run::bytes(std::size_t rows, std::size_t columns, const Format& output) const {
  return Device::bytes_of(operands_, false, rows) + Device::bytes_of(operands_, true, columns) +
         (truncated_ ? (rows + columns) * truncated_->depth() * Terms::bytes
                     : (rows * (products_ + 1) + columns * (b_depth_ + 1)) * Factors::bytes) +
         rows * columns * (output.bytes() + 1 + (truncated_ || compiled_ ? sizeof(double) : 0)) +
         plan_.nodes.size() * sizeof(lanes::NodePlan) + plan_.runs.size() * sizeof(lanes::TermRun) +
         plan_.terms.size() * sizeof(int);
}

std::vector<std::uint8_t> Run::compute_area(const Area& area, Matrix& d, const Area& place) const {
  const std::size_t count = area.rows * area.columns;
  const bool has_own_nan = d.format().encoding == Encoding::ieee;
  Outputs outputs{.d = {nullptr, d.format(), area.columns},
                  .nan = has_own_nan ? fixed_nan(product_.arithmetic.parameters.nan, d.format())
                                     : canonical_nan(d.format()),
                  .any_doubt = device_.take_zeros<int>(1),
                  .products = products_,
                  .interval = product_.interval,
                  .origin = operands_.origin};
  outputs.origin.column += area.column;
  auto* const all_doubts = device_.take_zeros<std::uint8_t>(count);
  const Lines b = device_.upload(operands_, true, area.column, area.columns);
  const Start start = truncated_ ? truncated(b) : interpreted(b, outputs);

  // Bands of about a tile an SM, so that one band's copies overlap another's arithmetic.
  const std::size_t band =
      tile_side * std::max<std::size_t>(device_.multiprocessors() / (b.pitch / tile_side), 1);
  std::vector<std::tuple<const void*, HostRows, std::size_t>> results;
  // SMs idle as each band ends, so a slow kernel takes several at once between its first and last.
  const std::size_t most_bands = truncated_ ? 1 : 6;
  for (std::size_t row = 0; row < area.rows; row += outputs.rows) {
    const std::size_t left = area.rows - row;
    const std::size_t bands =
        row == 0 ? 1 : std::clamp<std::size_t>((left - 1) / band, 1, most_bands);
    outputs.rows = std::min(bands * band, left);
    const auto host = HostRows::of(d, {place.row + row, place.column, outputs.rows, area.columns});
    outputs.origin.row = operands_.origin.row + area.row + row;
    outputs.d.data = device_.upload(host);
    outputs.doubts = all_doubts + row * area.columns;
    start(device_.upload(operands_, false, area.row + row, outputs.rows), outputs);
    results.emplace_back(outputs.d.data, host, device_.mark());
  }
  for (const auto& [result, host, mark] : results) device_.download(result, host, mark);

  if (device_.download(outputs.any_doubt) == 0) return {};
  std::vector<std::uint8_t> doubts(count);
  device_.download(all_doubts, {doubts.data(), count, count, 1});
  return doubts;
}

Terms Run::terms(const Lines& lines) const {
  const std::size_t count = truncated_->depth() * lines.pitch;
  return {lines, device_.take<double>(count), device_.take<std::uint32_t>(count),
          device_.take<std::uint32_t>(count / TruncatedJob::quad)};
}

Run::Start Run::truncated(const Lines& b) const {
  TruncatedJob job = *truncated_;
  job.b = terms(b);
  decode_terms(plan_.b, job, true);
  return [this, job](const Lines& a, const Outputs& outputs) mutable {
    job.a = terms(a);
    job.sums = device_.take<double>(a.pitch * job.b.lines.pitch);
    decode_terms(plan_.a, job, false);
    stage_sums(outputs, a, job.b.lines, job.sums);
    run_truncated(job);
    keep_sums(outputs, a, job.b.lines, job.sums);
  };
}

Factors Run::factors(const Lines& lines, std::size_t depth) const {
  const std::size_t count = depth * lines.pitch;
  return {lines,
          {device_.take<double>(count), device_.take<std::int32_t>(count),
           device_.take<std::uint32_t>(lines.pitch), depth},
          device_.take_zeros<std::uint8_t>(lines.pitch)};
}

Run::Start Run::interpreted(const Lines& b, const Outputs& first_outputs) const {
  ensure(std::popcount(static_cast<unsigned>(operands_.chunk)) <= 1, "a chunk is a power of two");
  const arithmetic::Parameters& p = product_.arithmetic.parameters;
  InterpretedJob job{
      .program = plan_.program(),
      .b = factors(b, b_depth_),
      .chunk = operands_.chunk,
      .outputs = first_outputs,
      .doubts_nan = passes_nans(p.nan),
      .method = adding_ ? InterpretedJob::fixed : method_for(product_.arithmetic, plan_),
      .fma_rounding = p.result_rounding,
      .adding = adding_.value_or(lanes::FixedPlan{}),
      .read_every = static_cast<std::size_t>(p.promote_every),
      .seed = p.seed};
  job.program.nodes = device_.upload(plan_.nodes);
  job.program.runs = device_.upload(plan_.runs);
  job.program.terms = device_.upload(plan_.terms);
  decode_factors(plan_.b, job, true);
  return [this, job](const Lines& a, const Outputs& outputs) mutable {
    job.a = factors(a, products_);
    job.outputs = outputs;
    if (job.chunk != 0) job.places = device_.take<std::uint32_t>(products_ * a.pitch);
    decode_factors(plan_.a, job, false);
    if (compiled_) run_own_kernel(job);
    run_interpreted(job);
  };
}

void Run::run_own_kernel(InterpretedJob& job) const {
  const std::size_t rows = job.a.lines.pitch;
  const std::size_t columns = job.b.lines.pitch;
  job.sums = device_.take<double>(rows * columns);
  stage_sums(job.outputs, job.a.lines, job.b.lines, job.sums);
  run_compiled(*compiled_,
               {job.a.decoded, job.b.decoded, job.places, job.sums,
                static_cast<std::uint32_t>(columns), static_cast<std::uint32_t>(products_),
                static_cast<std::uint32_t>(std::min(product_.interval, products_))},
               rows, columns);
}

}  // namespace guardbit::engine::cuda
