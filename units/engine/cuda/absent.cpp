// Stands in for this folder in a build without nvcc.
#include "isa/support/error.hpp"
#include "units/engine/cuda/cuda_engine.hpp"
#include "units/engine/cuda/exact_product.hpp"

namespace guardbit::engine {

void require_cuda() {
  reject(
      "this build has no CUDA engine, since nvcc was not found or GUARDBIT_CUDA was OFF; install "
      "the CUDA toolkit and build again in an empty build folder, or use --engine cpu");
}

std::unique_ptr<Engine> make_cuda_engine(const CudaOptions&) {
  require_cuda();
  return nullptr;
}

void cuda::multiply_exactly(const Operands&, int, const ExactSink&) { require_cuda(); }

}  // namespace guardbit::engine
