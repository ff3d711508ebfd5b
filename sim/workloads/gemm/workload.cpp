#include "sim/workloads/gemm/workload.hpp"

#include <algorithm>
#include <cmath>

#include "sim/workloads/gemm/energy_sample.hpp"
#include "sim/workloads/gemm/gemm.hpp"
#include "sim/workloads/gemm/generate.hpp"
#include "sim/workloads/kept.hpp"

namespace guardbit::workloads {
namespace {

/// The power of two that brings the largest finite value into f16's last binade but one.
int headroom(const Matrix& values) {
  double most = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (std::isfinite(values.value(0, i))) most = std::max(most, std::abs(values.value(0, i)));
  }
  return most == 0 ? 0 : std::max(formats::f16.max_exponent() - 1 - std::ilogb(most), 0);
}

void scale_up(Matrix& values, int exponent) {
  std::vector<double> scaled(values.size());
  for (std::size_t i = 0; i < scaled.size(); ++i)
    scaled[i] = std::ldexp(values.value(0, i), exponent);
  values = values::rounded_matrix(formats::f64, values.rows(), values.columns(), scaled);
}

/// Settles a policy that is not stated: an instruction that the options name keeps its shape, if
/// one SM holds it.
Tiling tiling_for(const GemmOptions& options, const Instruction& instruction, Tiling tiling) {
  if (options.split_k != 0) tiling.split_k = options.split_k;
  if (tiling.policy != ShapePolicy::unstated) return tiling;
  const bool keeps_shape = !options.instruction.empty() && !instruction.spans_two_sms();
  tiling.policy = keeps_shape ? ShapePolicy::fixed : ShapePolicy::busy_warps;
  return tiling;
}

ProductShape shape_of(const GemmPlan& plan) {
  return {.m = plan.m(),
          .n = plan.n(),
          .k = plan.k(),
          .promote = plan.promote(),
          .passes = plan.passes(),
          .partial_bytes = plan.partial_format().bytes()};
}

void write_trace(const std::string& path, const GemmPlan& plan, const Tiling& tiling, int threads) {
  if (plan.m() * plan.n() * plan.k() == 0) reject("an empty product has no instruction to trace");
  if (const Arithmetic& it = plan.use().arithmetic; it.tree.promotes || it.is_stochastic()) {
    reject(
        "a trace holds neither random bits nor a first level; write it on a unit that has neither, "
        "and replay it on this one");
  }
  const GeneratedProduct product{
      plan.use().instruction, shape_of(plan), plan.interval(),
      [&](std::size_t row, std::size_t column, std::size_t rows, std::size_t columns) {
        TileProblem problem = plan.problem({row, column, rows, columns});
        return GeneratedProduct::Part{std::move(problem.operands), plan.seed(std::move(problem.c))};
      }};
  generate_trace(path, product, tiling, plan.unit(), *values::make_engine({.threads = threads}));
}

/// The total is kept in units of the latest block's scale, which leaves the unit's sums as they
/// are.
void link_blocks(const SoftwareScales& scales, const Operands& operands, SampledOutput& sample) {
  const std::size_t block = scales.block / (operands.is_sparse() ? 2 : 1);
  for (std::size_t first = 0; first < operands.products(); first += block) {
    const double factor = scales.factor(sample.row, sample.column, first / block);
    sample.links.push_back({operands.slice(first, std::min(block, operands.products() - first)),
                            first == 0 ? 1 : static_cast<float>(sample.weight / factor)});
    sample.weight = factor;
  }
}

Samples samples_of(const GemmPlan& plan, std::size_t products) {
  const std::size_t count = outputs_to_sample(products, plan.k() * plan.passes());
  Samples samples{{plan.use().arithmetic},
                  plan.interval(),
                  plan.out_format(),
                  spread_samples(plan.m(), plan.n(), count)};
  for (SampledOutput& sample : samples.outputs) {
    TileProblem one = plan.problem({sample.row, sample.column, 1, 1});
    sample.c = plan.seed(std::move(one.c));
    if (plan.tensor_scales()) sample.weight = plan.tensor_scales()->alpha();
    if (plan.software_scales()) {
      link_blocks(*plan.software_scales(), one.operands, sample);
    } else {
      sample.links.push_back({std::move(one.operands)});
    }
  }
  // Until its last pass ends, a split product is not a shorter product.
  if (plan.passes() != 1) samples.growth.emplace();
  return samples;
}

class ProductWorkload final : public Workload {
 public:
  ProductWorkload(std::function<GemmInputs()> load, GemmOptions options, std::string trace_path)
      : load_(std::move(load)), options_(std::move(options)), trace_path_(std::move(trace_path)) {}

  UnitUse use(const Design& design) const override {
    const GemmOptions options = options_for(design);
    UnitUse use{.unit = design.unit, .promote = converted(design.unit, options).promotion()};
    use.instructions = {choose_for_types(use.unit, options)};
    return use;
  }

  design::RunTraits traits(const Design& design, const Outcome* timed) override {
    design::RunTraits run{.values = true, .priced = true, .converts = true};
    if (timed == nullptr || timed->time) run = gemm_traits(use(design).instructions.front(), timed);
    run.dithers = options_.convert == Rounding::sr;
    return run;
  }

  void compute(const Design& design, Engine& engine, const RunOptions& run,
               Outcome& outcome) override {
    const auto inputs = inputs_for(design);
    const GemmOptions options = options_for(design);
    const GemmPlan plan(design.unit, options, *inputs, engine);
    ProductFacts facts{shape_of(plan), plan.out_format()};
    if (const auto& scales = plan.tensor_scales()) facts.tensor_scales = {scales->a, scales->b};
    facts.scaling = name_of(plan.tensor_scales() ? Scaling::tensor : plan.options().scaling);
    facts.split_k = options.split_k;
    facts.partial_format = plan.partial_format();
    outcome.facts = facts;
    outcome.arithmetic = {plan.use()};
    if (!run.keep) {
      const Tiling tiling = tiling_for(options, plan.use().instruction, design.tiling);
      if (!trace_path_.empty()) write_trace(trace_path_, plan, tiling, run.execution.threads);
      return run_gemm(plan, engine, run.execution, run.errors, outcome);
    }
    const auto tiles =
        tiles_.get(fmt::format("{} {}", inputs_key(design), plan.preparation()), [&] {
          if (plan.m() * plan.n() * plan.k() == 0)
            reject("{}: the product is empty", inputs->a.name);
          return prepare_gemm(plan, values::exact_options(run.execution));
        });
    whatever_the_design([&] { run_gemm(plan, engine, *tiles, outcome); });
    outcome.samples = samples_of(plan, run.sampled_products);
    if (plan.partial_format() != formats::f32)
      outcome.notes.emplace_back(
          "The sources of error leave out the rounding of the slices' sums.");
    // Values that were converted beforehand have the floor of that conversion.
    if (design.recast == Recast::as_f16) outcome.input_floor.reset();
  }

  bool computes_beside_timing() const override { return trace_path_.empty(); }

  void release() override {
    tiles_.clear();
    patches_.clear();
    recast_.clear();
    given_.clear();
  }

  std::optional<ProductTime> time(const Design& design, const gpu::SmOptions& sm) override {
    const auto inputs = inputs_for(design);
    const GemmOptions options = options_for(design);
    // The plan refuses what cannot be computed, and so need not be timed.
    const GemmPlan plan(design.unit, options, *inputs, *engine::make_reference_engine(1),
                        GemmPlan::Purpose::time);
    if (plan.m() * plan.n() * plan.k() == 0) return std::nullopt;
    return time_product(design, options, plan.m(), plan.n(), plan.k(), sm);
  }

  std::optional<GpuTime> gpu_time(const Design& design, const ProductTime* own,
                                  const gpu::GpuOptions& gpu) override {
    if (own == nullptr) return std::nullopt;
    const GemmOptions options = options_for(design);
    const GemmPlan plan(design.unit, options, *inputs_for(design),
                        *engine::make_reference_engine(1), GemmPlan::Purpose::time);
    ProductShape shape = shape_of(plan);
    // A wider accumulator is rounded to the instruction's type on its way out.
    shape.out_bytes =
        options.out_type.empty() ? plan.use().instruction.d.bytes() : plan.out_format().bytes();
    Design launched = design;
    // The report describes the kernel whose trace is written.
    if (!trace_path_.empty() && !own->layouts.empty()) {
      launched.tiling = design.tiling.tile_m != 0 ? own->tiling : within(shape, own->tiling);
    }
    return product_on_gpu(launched, options, shape, gpu);
  }

  energy::Sample sample(const Design& design, const RunOptions& run) override {
    const auto inputs = inputs_for(design);
    const GemmPlan plan(design.unit, options_for(design), *inputs,
                        *engine::make_reference_engine(1));
    if (plan.m() * plan.n() * plan.k() == 0) return {};
    const auto patches =
        patches_.get(fmt::format("{} {} {}", inputs_key(design), plan.preparation(),
                                 plan.use().instruction.products()),
                     [&] { return product_patches(plan, plan.k()); });
    const std::uint64_t least = run.keep ? full_gpu_rows : 0;
    return product_sample(plan, *patches, std::max(plan.m(), least), std::max(plan.n(), least));
  }

  FullGpu full_gpu(const Design& design, const gpu::TimeRecord&) override {
    const auto inputs = inputs_for(design);
    const std::uint64_t m = std::max(inputs->a.values.rows(), full_gpu_rows);
    const std::uint64_t n = std::max(inputs->b.values.rows(), full_gpu_rows);
    const std::uint64_t k = inputs->a.values.columns();
    return {product_on_gpu(design, options_for(design), {m, n, k}).record,
            fmt::format("{} × {} × {}", m, n, k)};
  }

 private:
  GemmOptions options_for(const Design& design) const {
    GemmOptions options = options_;
    options.promote = design.promote.value_or(options.promote);
    if (design.recast == Recast::none || design.recast == Recast::scaled_up) return options;
    const Instruction usual = use({design.unit}).instructions.front();
    if (usual.scale) reject("only block-scaled instructions take its scales");
    options = converted(design.unit, options);
    const bool is_scaled = options.scaling != Scaling::unstated && options.scaling != Scaling::none;
    if (design.recast == Recast::as_f16 && is_scaled)
      reject("its narrow values exist only under their scales");
    options.instruction.clear();
    options.sparse = usual.sparse;
    options.type = usual.a.name() + "," + usual.b.name();
    if (design.recast == Recast::f32_result) {
      options.accumulator = "f32";
    } else {
      options.type = design.recast == Recast::as_f16 ? "f16" : "bf16";
    }
    return options;
  }

  std::string inputs_key(const Design& design) const {
    if (design.recast == Recast::scaled_up) return "scaled up";
    return design.recast == Recast::as_f16 ? use({design.unit}).instructions.front().name() : "";
  }

  std::shared_ptr<const GemmInputs> inputs_for(const Design& design) {
    const auto given = given_.get("", [&] {
      GemmInputs inputs = load_();
      // The types that decide this are the workload's own, so any design will do.
      settle_integers(inputs, design.unit, options_);
      check_shapes(inputs);
      return inputs;
    });
    const std::string key = inputs_key(design);
    if (key.empty()) return given;
    return recast_.get(key, [&] {
      GemmInputs inputs = *given;
      if (design.recast == Recast::as_f16) {
        const Instruction usual = use({design.unit}).instructions.front();
        const matrices::Dithering draws{design.unit.seed,
                                        design.unit.arithmetic(usual).parameters.random_bits};
        matrices::ConversionCounts unused;
        inputs.a.values = matrices::quantise(inputs.a.values, usual.a, options_.convert, unused,
                                             draws.of(matrices::Converting::a));
        inputs.b.values = matrices::quantise(inputs.b.values, usual.b, options_.convert, unused,
                                             draws.of(matrices::Converting::b));
        return inputs;
      }
      const int a = headroom(inputs.a.values);
      const int b = headroom(inputs.b.values);
      scale_up(inputs.a.values, a);
      scale_up(inputs.b.values, b);
      if (inputs.c) scale_up(inputs.c->values, a + b);
      return inputs;
    });
  }

  std::function<GemmInputs()> load_;
  GemmOptions options_;
  std::string trace_path_;
  Kept<GemmInputs> given_;
  Kept<GemmInputs> recast_;
  Kept<std::vector<PreparedTile>> tiles_;
  Kept<std::vector<energy::Patch>> patches_;
};

}  // namespace

std::unique_ptr<Workload> product_workload(std::function<GemmInputs()> load, GemmOptions options,
                                           std::string trace_path) {
  return std::make_unique<ProductWorkload>(std::move(load), std::move(options),
                                           std::move(trace_path));
}

ProductTime time_product(Design design, const GemmOptions& options, std::uint64_t m,
                         std::uint64_t n, std::uint64_t k, const gpu::SmOptions& sm) {
  const Instruction instruction = choose_for_types(design.unit, options);
  const ProductShape shape{m, n, k, converted(design.unit, options).promotion(),
                           passes_of(options)};
  return time_gemm(design.unit, instruction, shape, tiling_for(options, instruction, design.tiling),
                   sm);
}

GpuTime product_on_gpu(Design design, const GemmOptions& options, ProductShape shape,
                       const gpu::GpuOptions& gpu) {
  const Instruction instruction = choose_for_types(design.unit, options);
  shape.promote = converted(design.unit, options).promotion();
  shape.passes = passes_of(options);
  if (!options.partial_type.empty())
    shape.partial_bytes = design.unit.format(options.partial_type).bytes();
  return time_gemm_on_gpu(design.unit, instruction, shape,
                          tiling_for(options, instruction, design.tiling), gpu);
}

design::RunTraits gemm_traits(const Instruction& instruction, const Outcome* timed) {
  design::RunTraits run = tile_traits(instruction);
  run.clusters = timed == nullptr || (timed->gpu && timed->gpu->may_cluster);
  run.fills_zeros = timed == nullptr || (timed->gpu && timed->gpu->launch.fills_zeros);
  run.producer = timed == nullptr || (timed->gpu && timed->gpu->tiling.persistent);
  return run;
}

}  // namespace guardbit::workloads
