#include "units/engine/cuda/compiled.hpp"

#include <cuda.h>
#include <dlfcn.h>

#include <algorithm>
#include <list>
#include <mutex>

#include "isa/support/error.hpp"

namespace guardbit::engine::cuda {
namespace {

/// The runtime has loaded the driver by now. Only recent ones can load PTX themselves.
template <class Function, class... Arguments>
void call_driver(const char* name, Arguments... arguments) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  const CUresult result = reinterpret_cast<Function*>(dlsym(driver, name))(arguments...);
  if (result != CUDA_SUCCESS)
    reject("the CUDA engine failed (error {} in {}); use --engine cpu", int{result}, name);
}

#define GUARDBIT_CALL(name, ...) call_driver<decltype(name)>(#name, __VA_ARGS__)

struct KnownKernel {
  ptx::ChainKernel kernel;
  std::size_t work = 0;
  CUfunction function = nullptr;
};

std::mutex known_kernels_mutex;

KnownKernel& known(const ptx::ChainKernel& kernel) {
  static std::list<KnownKernel> all;
  const auto found = std::ranges::find(all, kernel, &KnownKernel::kernel);
  return found != all.end() ? *found : all.emplace_front(KnownKernel{kernel});
}

}  // namespace

std::size_t count_work(const ptx::ChainKernel& kernel, std::size_t work) {
  const std::lock_guard lock(known_kernels_mutex);
  return known(kernel).work += work;
}

void run_compiled(const ptx::ChainKernel& kernel, const lanes::ChainJob& job, std::size_t rows,
                  std::size_t columns) {
  const std::lock_guard lock(known_kernels_mutex);
  CUfunction& function = known(kernel).function;
  if (function == nullptr) {
    CUmodule module = nullptr;
    GUARDBIT_CALL(cuModuleLoadData, &module, kernel.ptx().c_str());
    GUARDBIT_CALL(cuModuleGetFunction, &function, module, kernel.name);
  }
  lanes::ChainJob parameter = job;
  void* parameters[] = {&parameter};
  GUARDBIT_CALL(cuLaunchKernel, function, columns / kernel.columns(), rows / kernel.rows(), 1,
                kernel.threads_across * kernel.threads_across, 1, 1, 0, nullptr, parameters,
                nullptr);
}

}  // namespace guardbit::engine::cuda
