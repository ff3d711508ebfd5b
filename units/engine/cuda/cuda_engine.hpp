#pragma once

#include <cstddef>
#include <memory>

#include "units/engine/engine.hpp"

namespace guardbit::engine {

/// Rejects a build without the CUDA engine, or a machine without a GPU for it, and says which.
void require_cuda();

struct CudaOptions {
  int threads = 0;             ///< That copy to and from the GPU; 0 for all cores.
  std::size_t most_bytes = 0;  ///< Of the GPU's memory; 0 for what is free.
  /// Once a design has had so many multiply-adds, it is worth compiling a kernel for it.
  std::size_t least_compiled_work = std::size_t{1} << 32;
};

/// Computes on the first GPU's ordinary cores, in pieces that fit its memory.
std::unique_ptr<Engine> make_cuda_engine(const CudaOptions& options);

}  // namespace guardbit::engine
