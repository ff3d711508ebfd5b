#include <algorithm>
#include <mutex>
#include <set>

#include "traces/capture/hook/driver_calls.hpp"
#include "traces/capture/hook/record.hpp"
#include "traces/capture/hook/stopwatch.hpp"

namespace guardbit::capture::hook {
namespace {

struct Kernel {
  std::string name;
  std::shared_ptr<const Image> image;
  bool is_function = true;  ///< Rather than a library's CUkernel.
};

Kernel identify(CUfunction function) {
  const char* name = nullptr;
  CUmodule module = nullptr;
  if (cuFuncGetModule(&module, function) == CUDA_SUCCESS &&
      cuFuncGetName(&name, function) == CUDA_SUCCESS) {
    return {name, image_of(module)};
  }
  const auto kernel = reinterpret_cast<CUkernel>(function);
  if (cuKernelGetName(&name, kernel) != CUDA_SUCCESS) return {"", image_of(nullptr)};
  CUlibrary library = nullptr;
  cuKernelGetLibrary(&library, kernel);
  return {name, image_of(library), false};
}

/// The bytes of the kernel's parameters, each at its offset.
std::string arguments_of(const Launch& launch, CUfunction function) {
  // `extra` is pairs of a key and a value: 1 for the bytes, and 2 for their number.
  if (launch.extra != nullptr) {
    const void* values[3] = {};
    for (void** pair = launch.extra; *pair != nullptr; pair += 2) {
      const auto key = reinterpret_cast<std::uintptr_t>(pair[0]);
      if (key < std::size(values)) values[key] = pair[1];
    }
    if (values[1] == nullptr || values[2] == nullptr) return {};
    return {static_cast<const char*>(values[1]), *static_cast<const std::size_t*>(values[2])};
  }
  std::string bytes;
  std::size_t offset = 0;
  std::size_t size = 0;
  for (std::size_t i = 0; launch.parameters != nullptr &&
                          cuFuncGetParamInfo(function, i, &offset, &size) == CUDA_SUCCESS;
       ++i) {
    bytes.resize(std::max(bytes.size(), offset + size));
    std::memcpy(&bytes[offset], launch.parameters[i], size);
  }
  return bytes;
}

std::array<std::uint32_t, 3> cluster_of(const Launch& launch, CUfunction function) {
  std::array<std::uint32_t, 3> cluster = launch.cluster;
  for (unsigned axis = 0; axis < cluster.size(); ++axis) {
    int required = 0;
    cuFuncGetAttribute(
        &required, CUfunction_attribute{CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH + axis}, function);
    cluster[axis] = std::max({cluster[axis], static_cast<std::uint32_t>(required), 1U});
  }
  return cluster;
}

Message describe(const Launch& launch, const Kernel& kernel, Purpose purpose, CUfunction function) {
  CUdevice device = 0;
  cuCtxGetDevice(&device);
  const auto attribute = [&](CUdevice_attribute which) {
    int value = 0;
    cuDeviceGetAttribute(&value, which, device);
    return static_cast<std::uint32_t>(value);
  };
  char gpu[256] = "";
  cuDeviceGetName(gpu, int{sizeof gpu}, device);
  int static_bytes = 0;
  cuFuncGetAttribute(&static_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function);
  int driver_version = 0;
  cuDriverGetVersion(&driver_version);

  const std::uint32_t begin = attribute(CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK);
  const std::uint32_t major = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  const std::uint32_t minor = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  const LaunchShape shape{
      .grid = launch.grid,
      .threads = launch.threads,
      .shared_begin = begin,
      .shared_end = begin + static_bytes + launch.dynamic_shared_bytes,
      .compute_capability = 10 * major + minor,
      .sm_count = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
      .driver_version = static_cast<std::uint32_t>(driver_version),
      .cluster = cluster_of(launch, function),
      .blocks_per_sm = static_cast<std::uint32_t>(blocks_on_an_sm(launch, function))};
  return {launching,
          kernel.name,
          kernel.image->key,
          pack(purpose),
          pack(shape),
          gpu,
          arguments_of(launch, function),
          pack_all(take_durations())};
}

/// Whether the kernel is one that `guardbit capture` has no more use for. `add` makes it one.
bool is_dismissed(const Kernel& kernel, Purpose purpose, bool add = false) {
  static auto* const mutex = new std::mutex;
  static auto* const dismissed = new std::set<std::string>;
  const std::string key = pack(purpose) + kernel.image->key + kernel.name;
  const std::lock_guard lock(*mutex);
  if (add) dismissed->insert(key);
  return dismissed->contains(key);
}

void start_as_ordered(const Launch& launch, CUstream stream,
                      const std::function<CUresult(CUfunction)>& start,
                      std::optional<CUresult>& status) {
  const RelaxedCapture relaxed;
  if (is_building_graph(stream)) {
    note_module_of(launch.function);
    report_launch(launch, Purpose::new_node);
    return;
  }
  if (!is_in_chosen_range()) return;
  const Order order = report_launch(launch, is_tuning() ? Purpose::tuning : Purpose::work);
  std::optional<Recording> recording;
  if (order.is(record)) recording.emplace(launch, order, stream);

  Stopwatch stopwatch(order.ticket());
  stopwatch.start(stream, recording ? nullptr : order.function);
  if (recording && recording->function() != nullptr) {
    const CUresult result = start(recording->function());
    if (result == CUDA_SUCCESS) status = result;
    if (!status) recording->fail(failure(result, "launching the rewritten kernel"));
  }
  if (!status) status = start(launch.function);
  if (status == CUDA_SUCCESS) stopwatch.stop(stream);
  if (recording && recording->function() != nullptr) recording->finish();
  if (recording) send_durations();
}

}  // namespace

void note_module_of(CUfunction function) {
  const auto kernel = reinterpret_cast<CUkernel>(function);
  CUlibrary library = nullptr;
  CUmodule module = nullptr;
  if (!identify(function).is_function && cuKernelGetLibrary(&library, kernel) == CUDA_SUCCESS &&
      cuKernelGetFunction(&function, kernel) == CUDA_SUCCESS &&
      cuFuncGetModule(&module, function) == CUDA_SUCCESS) {
    note_same_image(module, library);
  }
}

bool is_tuning() { return std::getenv(tuning_variable) != nullptr; }

bool is_building_graph(CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  return cuStreamIsCapturing(stream, &status) != CUDA_SUCCESS ||
         status != CU_STREAM_CAPTURE_STATUS_NONE;
}

int blocks_on_an_sm(const Launch& launch, CUfunction function) {
  int blocks = 0;
  const auto threads = launch.threads[0] * launch.threads[1] * launch.threads[2];
  cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, function, static_cast<int>(threads),
                                              launch.dynamic_shared_bytes);
  return blocks;
}

Order report_launch(const Launch& launch, Purpose purpose) {
  const Kernel kernel = identify(launch.function);
  Order order{kernel.name, launch.function, {run_always}, kernel.image->key};
  if (is_dismissed(kernel, purpose)) return order;
  if (!kernel.is_function) {
    cuKernelGetFunction(&order.function, reinterpret_cast<CUkernel>(launch.function));
  }
  const Message request = describe(launch, kernel, purpose, order.function);
  order.answer = ask(request);
  if (order.is(send_image)) {
    ask({image, kernel.image->key, std::string(kernel.image->bytes)});
    order.answer = ask(request);
  }
  if (order.answer.empty() && !is_emulating()) order.answer = {run_always};
  if (order.is(run_always)) is_dismissed(kernel, purpose, true);
  return order;
}

CUresult intercept(const Launch& launch, CUstream stream,
                   const std::function<CUresult(CUfunction)>& start) {
  if (is_emulating()) return launch_emulated(launch, stream, start);
  std::optional<CUresult> status;
  attempt([&] { start_as_ordered(launch, stream, start, status); });
  return status ? *status : start(launch.function);
}

}  // namespace guardbit::capture::hook
