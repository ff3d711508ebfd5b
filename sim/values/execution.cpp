#include "sim/values/execution.hpp"

#include "isa/support/parallel.hpp"
#include "sim/values/errors.hpp"
#include "units/datapath/bit_engine.hpp"
#include "units/engine/cpu/cpu_engine.hpp"
#include "units/engine/cuda/cuda_engine.hpp"
#include "units/exact/exact_sums.hpp"

namespace guardbit::values {
namespace {

class ExactEngine final : public Engine {
 public:
  explicit ExactEngine(const exact::ExactOptions& options) : options_(options) {}

  void accumulate(const Arithmetic&, const Operands& operands, Matrix& d) override {
    exact::ExactSums sums(d, options_);
    sums.add_products(operands);
    d = rounded_matrix(d.format(), d.rows(), d.columns(), sums.values());
  }

  std::string describe(const Arithmetic&) const override { return "exact sums"; }

 private:
  exact::ExactOptions options_;
};

}  // namespace

std::unique_ptr<Engine> make_engine(const Execution& execution) {
  if (execution.exact) return std::make_unique<ExactEngine>(exact_options(execution));
  if (execution.level == Level::rtl) {
    return datapath::make_bit_engine(
        {.processes = execution.threads, .logic = datapath::DotLogic::rtl});
  }
  if (execution.level == Level::bit) {
    return datapath::make_bit_engine(
        {.processes = execution.threads,
         .waveform = {execution.vcd_path, execution.vcd_first, execution.vcd_last,
                      execution.vcd_dot_unit, execution.vcd_sub_core}});
  }
  if (execution.engine == EngineKind::cuda) return engine::make_cuda_engine({execution.threads});
  return engine::make_cpu_engine(execution.threads);
}

void use_unit(Engine& engine, const Unit& unit) {
  engine.set_pipeline_depths(unit.timing.depth(false), unit.timing.depth(true));
}

exact::ExactOptions exact_options(const Execution& execution) {
  return {execution.threads, execution.engine == EngineKind::cuda};
}

void share_out(
    std::size_t jobs, const Execution& execution, Engine& shared,
    const std::function<void(std::size_t job, Engine&, const exact::ExactOptions&)>& body) {
  const int threads = thread_count(execution.threads);
  if (execution.level != Level::fast || execution.engine != EngineKind::cpu || threads == 1 ||
      jobs <= 1) {
    for (std::size_t job = 0; job < jobs; ++job) body(job, shared, exact_options(execution));
    return;
  }
  Execution each = execution;
  each.threads = static_cast<int>(std::max<std::size_t>(1, threads / jobs));
  parallel_for(jobs, threads,
               [&](std::size_t job) { body(job, *make_engine(each), exact_options(each)); });
}

}  // namespace guardbit::values
