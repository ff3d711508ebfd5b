#include "units/engine/plan/kernel_engine.hpp"

#include "isa/support/error.hpp"
#include "units/engine/plan/plan.hpp"

namespace guardbit::engine::lanes {

void KernelEngine::accumulate(const Arithmetic& arithmetic, const Operands& operands, Matrix& d) {
  ensure(d.format() == arithmetic.accumulator, "d is in the accumulator's format");
  if (arithmetic.parameters.first_level) {
    accumulate_promoted(arithmetic.first_level(), operands, arithmetic.parameters.promote_every, d);
  } else {
    run_if_any({arithmetic, operands}, d);
  }
}

void KernelEngine::accumulate_promoted(const Arithmetic& arithmetic, const Operands& operands,
                                       std::size_t interval, Matrix& total) {
  const bool in_kernel = fits_f32(arithmetic.accumulator) && !arithmetic.tree.promotes &&
                         interval != 0 && interval % arithmetic.instruction.products() == 0;
  if (in_kernel) {
    run_if_any({arithmetic, operands, interval}, total);
  } else {
    Engine::accumulate_promoted(arithmetic, operands, interval, total);
  }
}

void KernelEngine::run_if_any(const Product& product, Matrix& d) {
  const Operands& operands = product.operands;
  ensure(d.rows() == operands.m() && d.columns() == operands.n(), "d has the product's shape");
  if (operands.products() == 0 || d.empty()) return;
  run(product, d);
}

}  // namespace guardbit::engine::lanes
