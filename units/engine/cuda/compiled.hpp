#pragma once

#include <cstddef>

#include "units/engine/ptx/chain.hpp"

namespace guardbit::engine::cuda {

/// Starts a design's own kernel on so many padded lines of A and of B. The driver compiles it the
/// first time, and the process keeps it.
void run_compiled(const ptx::ChainKernel& kernel, const lanes::ChainJob& job, std::size_t rows,
                  std::size_t columns);

/// Counts `work` more multiply-adds for the kernel, and returns all that this process has counted.
std::size_t count_work(const ptx::ChainKernel& kernel, std::size_t work);

}  // namespace guardbit::engine::cuda
