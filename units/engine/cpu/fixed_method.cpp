#include "units/engine/cpu/fixed_method.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace guardbit::engine::cpu {
namespace {

/// The third limb bounds what the other two lost. A result is sure if both ends of that give it.
void read_registers(const Kernels& kernels, const lanes::Program& program, Block<double> block,
                    double* totals) {
  const int width = panel_vectors * kernels.vector_bytes / static_cast<int>(sizeof(double));
  const std::size_t size = static_cast<std::size_t>(block.rows) * width;
  double* const lost = block.d + 2 * block.limb_step;
  bool any_lost = false;
  for (std::size_t i = 0; i < size; ++i) {
    if (!(lost[i] > 0 && lost[i] < INFINITY)) lost[i] = 0;
    any_lost |= lost[i] != 0;
  }
  std::vector<double> weights(3 * static_cast<std::size_t>(block.rows));
  std::vector<int> offsets(weights.size());
  block.products = 3;
  block.sparse = true;
  block.a = block.a_exponents = weights.data();
  block.b = block.b_exponents = block.d;
  block.b_offsets = offsets.data();
  const auto read = [&](double margin, double* d) {
    for (std::size_t i = 0; i < weights.size(); ++i) {
      weights[i] = i % 3 == 2 ? margin : 1;
      offsets[i] = static_cast<int>(i % 3 * block.limb_step + i / 3 * width);
    }
    block.d = d;
    kernels.tree(program, block);
  };
  if (!any_lost) return read(0, totals);
  std::vector<double> lower(totals, totals + size);
  read(-2, lower.data());
  read(2, totals);
  for (std::size_t i = 0; i < size; ++i)
    block.doubts[i] |= lost[i] != 0 && (lower[i] != totals[i] || totals[i] == 0);
}

}  // namespace

std::optional<Method<double>> fixed_method(const Kernels& kernels, const Arithmetic& arithmetic,
                                           int scale_block) {
  const std::optional<lanes::RegisterPlan> plan =
      lanes::make_register_plan(arithmetic, scale_block);
  if (!plan) return std::nullopt;
  return Method<double>{
      .width = panel_vectors * kernels.vector_bytes / static_cast<int>(sizeof(double)),
      .prepare = kernels.prepare_tree,
      .a = plan->read.a,
      .b = plan->read.b,
      .run = [adding = plan->adding,
              run = kernels.fixed](const Block<double>& block) { run(adding, block); },
      .least_c = 1 / lanes::most_accumulator,
      .most_c = lanes::most_accumulator,
      .read = [&kernels, step = plan->read](
                  const Block<double>& block,
                  double* totals) { read_registers(kernels, step.program(), block, totals); }};
}

}  // namespace guardbit::engine::cpu
