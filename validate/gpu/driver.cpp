#include "validate/gpu/driver.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <atomic>

#include "traces/capture/cuda_driver.hpp"

namespace guardbit::validate {
namespace {

void* library() {
  static void* const handle = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) {
    throw GpuError("this needs an NVIDIA GPU and its driver, but libcuda.so.1 was not found");
  }
  return handle;
}

std::string explain(CUresult result);

/// A function of the driver.
template <class Prototype>
struct Function;

template <class... Parameters>
struct Function<CUresult(Parameters...)> {
  const char* name;

  CUresult attempt(Parameters... arguments) const {
    void* const symbol = dlsym(library(), name);
    if (symbol == nullptr) throw GpuError(fmt::format("the NVIDIA driver is too old: no {}", name));
    return reinterpret_cast<CUresult (*)(Parameters...)>(symbol)(arguments...);
  }

  void operator()(Parameters... arguments) const {
    if (const CUresult result = attempt(arguments...); result != CUDA_SUCCESS) {
      throw GpuError(fmt::format("the GPU failed in {}: {}", name, explain(result)));
    }
  }
};

#define GUARDBIT_DRIVER(name) (Function<decltype(name)>{#name})

std::string explain(CUresult result) {
  const char* text = nullptr;
  GUARDBIT_DRIVER(cuGetErrorString).attempt(result, &text);
  return fmt::format("{} (CUDA error {})", text != nullptr ? text : "unknown", unsigned{result});
}

CUdeviceptr address_of(const GpuBuffer& it) {
  return reinterpret_cast<CUdeviceptr>(it.memory.get());
}

/// The device's primary context, which every Gpu of the process shares.
std::atomic<CUcontext> context = nullptr;

/// The driver keeps the current context for each thread.
void enter() { GUARDBIT_DRIVER(cuCtxSetCurrent)(context.load()); }

/// Owns a handle. Errors in releasing it are dropped: after a failed kernel every call fails.
template <class Handle>
std::shared_ptr<void> own(Handle handle, Function<CUresult(Handle)> release) {
  return {reinterpret_cast<void*>(handle), [=](void*) {
            GUARDBIT_DRIVER(cuCtxSetCurrent).attempt(context.load());
            release.attempt(handle);
          }};
}

/// The options that make the driver's compiler write its errors here.
struct CompilerLog {
  char text[1024] = {};
  CUjit_option options[2] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void* values[2] = {text, reinterpret_cast<void*>(sizeof text - 1)};

  void check(CUresult result) const {
    if (result == CUDA_SUCCESS) return;
    const std::string_view lines(text);
    throw GpuError(fmt::format("the driver cannot compile a kernel: {}: {}", explain(result),
                               lines.substr(0, lines.find('\n'))));
  }
};

}  // namespace

void GpuBuffer::upload(std::span<const std::byte> data, std::size_t offset) const {
  ensure(offset + data.size() <= bytes, "an upload fits its buffer");
  enter();
  GUARDBIT_DRIVER(cuMemcpyHtoD_v2)(address_of(*this) + offset, data.data(), data.size());
}

void GpuBuffer::download(std::span<std::byte> data, std::size_t offset) const {
  ensure(offset + data.size() <= bytes, "a download stays inside its buffer");
  enter();
  GUARDBIT_DRIVER(cuMemcpyDtoH_v2)(data.data(), address_of(*this) + offset, data.size());
}

TensorMap::TensorMap(const GpuBuffer& buffer, std::uint64_t rows, std::uint64_t row_bytes,
                     std::uint32_t tile_rows) {
  ensure(rows * row_bytes <= buffer.bytes, "a tensor fits its buffer");
  const std::uint64_t size[] = {row_bytes, rows};
  const std::uint32_t tile[] = {tile_bytes, tile_rows};
  const std::uint32_t steps[] = {1, 1};
  enter();
  GUARDBIT_DRIVER(cuTensorMapEncodeTiled)(
      reinterpret_cast<CUtensorMap*>(opaque), CU_TENSOR_MAP_DATA_TYPE_UINT8, 2, buffer.memory.get(),
      size, &row_bytes, tile, steps, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
      CU_TENSOR_MAP_L2_PROMOTION_L2_256B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}

void GpuModule::run(const char* kernel, const GpuLaunch& launch, const GpuBuffer& first,
                    const GpuBuffer& second, unsigned number) const {
  CUdeviceptr addresses[] = {address_of(first), address_of(second)};
  void* parameters[] = {&addresses[0], &addresses[1], &number};
  run(kernel, launch, parameters);
}

void GpuModule::run(const char* kernel, const GpuLaunch& launch,
                    std::span<void*> parameters) const {
  enter();
  CUfunction function = nullptr;
  GUARDBIT_DRIVER(cuModuleGetFunction)(&function, static_cast<CUmodule>(handle.get()), kernel);
  GUARDBIT_DRIVER(cuFuncSetAttribute)(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                      static_cast<int>(launch.shared_bytes));
  GUARDBIT_DRIVER(cuLaunchKernel)(function, launch.blocks, 1, 1, launch.threads, 1, 1,
                                  launch.shared_bytes, nullptr, parameters.data(), nullptr);
  GUARDBIT_DRIVER(cuCtxSynchronize)();
}

Gpu::Gpu() {
  if (const CUresult result = GUARDBIT_DRIVER(cuInit).attempt(0); result != CUDA_SUCCESS) {
    throw GpuError("this needs an NVIDIA GPU, but the driver says: " + explain(result));
  }
  GUARDBIT_DRIVER(cuDeviceGet)(&device_, 0);
  char name[256] = {};
  GUARDBIT_DRIVER(cuDeviceGetName)(name, sizeof name - 1, device_);
  name_ = name;
  const auto attribute = [&](CUdevice_attribute which) {
    int value = 0;
    GUARDBIT_DRIVER(cuDeviceGetAttribute)(&value, which, device_);
    return value;
  };
  const int sm = 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                 attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  target_ = fmt::format("sm_{}{}", sm, sm >= 90 ? "a" : "");
  sm_count_ = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  CUcontext primary = nullptr;
  GUARDBIT_DRIVER(cuDevicePrimaryCtxRetain)(&primary, device_);
  context = primary;
}

Gpu::~Gpu() { GUARDBIT_DRIVER(cuDevicePrimaryCtxRelease_v2).attempt(device_); }

std::string Gpu::bus_id() const {
  char id[32] = {};
  GUARDBIT_DRIVER(cuDeviceGetPCIBusId)(id, sizeof id - 1, device_);
  return id;
}

GpuModule Gpu::load(const std::string& image) const {
  enter();
  CompilerLog log;
  CUmodule handle = nullptr;
  log.check(GUARDBIT_DRIVER(cuModuleLoadDataEx)
                .attempt(&handle, image.c_str(), 2, log.options, log.values));
  return {own(handle, GUARDBIT_DRIVER(cuModuleUnload))};
}

std::string Gpu::compile(const std::string& ptx) const {
  enter();
  CompilerLog log;
  CUlinkState handle = nullptr;
  GUARDBIT_DRIVER(cuLinkCreate_v2)(2, log.options, log.values, &handle);
  const std::shared_ptr<void> link = own(handle, GUARDBIT_DRIVER(cuLinkDestroy));
  log.check(GUARDBIT_DRIVER(cuLinkAddData_v2)
                .attempt(handle, CU_JIT_INPUT_PTX, const_cast<char*>(ptx.c_str()), ptx.size() + 1,
                         "kernel", 0, nullptr, nullptr));
  void* image = nullptr;
  std::size_t bytes = 0;
  log.check(GUARDBIT_DRIVER(cuLinkComplete).attempt(handle, &image, &bytes));
  return {static_cast<const char*>(image), bytes};
}

GpuBuffer Gpu::allocate(std::size_t bytes) const {
  enter();
  CUdeviceptr memory = 0;
  GUARDBIT_DRIVER(cuMemAlloc_v2)(&memory, std::max<std::size_t>(bytes, 1));
  GpuBuffer buffer{own(memory, GUARDBIT_DRIVER(cuMemFree_v2)), bytes};
  GUARDBIT_DRIVER(cuMemsetD8_v2)(memory, 0, bytes);
  return buffer;
}

}  // namespace guardbit::validate
