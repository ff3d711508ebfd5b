#include <algorithm>
#include <cstdio>
#include <stdexcept>

#include "traces/capture/hook/driver_calls.hpp"
#include "traces/capture/hook/record.hpp"

namespace guardbit::capture::hook {
namespace {

constexpr CUfunction_attribute settable_attributes[] = {
    CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
    CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
    CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH,
    CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT,
    CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH,
    CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED,
    CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE};
constexpr std::size_t piece_bytes = 16U << 20;

// The parts of a `record` answer.
enum OrderPart { image_part = 2, path_part, size_part, blanks_part, first_variable };

}  // namespace

std::string failure(CUresult status, std::string_view action, std::string_view detail) {
  const char* name = "an unknown error";
  cuGetErrorName(status, &name);
  std::string message = std::string(action) + " failed with " + (name ? name : "an unknown error");
  if (!detail.empty()) message.append(": ").append(detail.substr(0, detail.find('\n')));
  return message;
}

void check(CUresult status, std::string_view action, std::string_view detail) {
  if (status != CUDA_SUCCESS) throw std::runtime_error(failure(status, action, detail));
}

void copy_attributes(CUfunction from, CUfunction to) {
  for (const CUfunction_attribute attribute : settable_attributes) {
    int wanted = 0;
    int present = 0;
    cuFuncGetAttribute(&wanted, attribute, from);
    cuFuncGetAttribute(&present, attribute, to);
    if (wanted != present) cuFuncSetAttribute(to, attribute, wanted);
  }
}

RelaxedCapture::RelaxedCapture() { cuThreadExchangeStreamCaptureMode(&mode_); }
RelaxedCapture::~RelaxedCapture() { cuThreadExchangeStreamCaptureMode(&mode_); }

Recording::Recording(const Launch& launch, const Order& order, CUstream stream)
    : stream_(stream), report_{recorded, order.answer[path_part], "", ""} {
  const Message& answer = order.answer;
  try {
    open_log(unpack<LogSize>(answer[size_part]));
    load(launch, order);
    for (std::size_t i = first_variable; i < answer.size(); ++i) {
      copy_variable(answer[i], order.function);
    }
  } catch (const std::exception& error) {
    fail(error.what());
  }
}

Recording::~Recording() {
  if (log_ != 0) cuMemFree_v2(log_);
  if (module_ != nullptr) cuModuleUnload(module_);
  attempt([&] { ask(report_); });
}

void Recording::fail(std::string_view why) {
  function_ = nullptr;
  if (report_[2].empty()) report_[2] = why;
}

void Recording::finish() {
  try {
    restore_variables();
    save_log();
  } catch (const std::exception& error) {
    fail(error.what());
  }
}

void Recording::open_log(LogSize size) {
  std::size_t free = 0;
  std::size_t total = 0;
  check(cuMemGetInfo_v2(&free, &total), "asking for the free memory");
  log_bytes_ = std::min<std::uint64_t>(size.bytes, free / 2);
  if (log_bytes_ < size.first_free) throw std::runtime_error("the GPU has no memory for a log");
  check(cuMemAlloc_v2(&log_, log_bytes_), "allocating the log");
  check(cuMemsetD8Async(log_, 0, log_bytes_, stream_), "clearing the log");
  upload(log_, pack(size.first_free));
}

void Recording::load(const Launch& launch, const Order& order) {
  std::string image = order.answer[image_part];
  const auto blanks = unpack_all<BlankPlace>(order.answer[blanks_part]);
  const std::uint64_t numbers[] = {log_, log_ >> 32, log_bytes_};
  for (const auto [offset, blank] : blanks) {
    image.replace(offset, 4, pack(static_cast<std::uint32_t>(numbers[static_cast<int>(blank)])));
  }

  char errors[1024] = "";
  std::string remarks(1U << 18, '\0');
  CUjit_option options[] = {CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES,
                            CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
                            CU_JIT_LOG_VERBOSE};
  void* values[] = {remarks.data(), reinterpret_cast<void*>(remarks.size()), errors,
                    reinterpret_cast<void*>(sizeof errors - 1), reinterpret_cast<void*>(1)};
  const CUresult status =
      cuModuleLoadDataEx(&module_, image.c_str(), std::size(options), options, values);
  check(status, blanks.empty() ? "compiling the rewritten PTX" : "loading the patched cubin",
        errors);
  check(cuModuleGetFunction(&function_, module_, order.name.c_str()),
        "finding the rewritten kernel");
  copy_attributes(order.function, function_);
  report_[3] =
      pack(Assembly{blocks_on_an_sm(launch, order.function), blocks_on_an_sm(launch, function_),
                    remarks.find("instructions are serialized") != std::string::npos});
  if (!blanks.empty()) return;
  CUdeviceptr symbol = 0;
  std::size_t bytes = 0;
  check(cuModuleGetGlobal_v2(&symbol, &bytes, module_, log_symbol), "finding the log's symbol");
  upload(symbol, pack(log_) + pack(log_bytes_));
}

void Recording::copy_variable(const std::string& name, CUfunction original) {
  Variable variable;
  std::size_t bytes = 0;
  CUmodule module = nullptr;
  check(cuFuncGetModule(&module, original), "finding the kernel's module");
  // The assembler drops a variable whose value it has folded into the code.
  if (cuModuleGetGlobal_v2(&variable.original, &bytes, module, name.c_str()) != CUDA_SUCCESS ||
      cuModuleGetGlobal_v2(&variable.copy, &bytes, module_, name.c_str()) != CUDA_SUCCESS) {
    return;
  }
  variable.before = download(variable.original, bytes);
  upload(variable.copy, variable.before);
  variables_.push_back(std::move(variable));
}

/// Only the bytes that changed go back, as the kernel may have written others through a pointer.
void Recording::restore_variables() {
  check(cuStreamSynchronize(stream_), "running the rewritten kernel");
  for (const Variable& variable : variables_) {
    const std::string after = download(variable.copy, variable.before.size());
    if (after == variable.before) continue;
    std::string merged = download(variable.original, after.size());
    for (std::size_t i = 0; i < after.size(); ++i) {
      if (after[i] != variable.before[i]) merged[i] = after[i];
    }
    upload(variable.original, merged);
  }
}

void Recording::save_log() const {
  const std::string& path = report_[1];
  const auto used = std::min(unpack<std::uint64_t>(download(log_, sizeof log_)), log_bytes_);
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "wbe"),
                                                             std::fclose);
  bool written = file != nullptr;
  for (std::uint64_t at = 0; written && at < used; at += piece_bytes) {
    const std::string piece = download(log_ + at, std::min<std::size_t>(piece_bytes, used - at));
    written = std::fwrite(piece.data(), 1, piece.size(), file.get()) == piece.size();
  }
  if (!written || std::fflush(file.get()) != 0) {
    throw std::runtime_error("writing " + path + " failed: " + std::strerror(errno));
  }
}

// Copies go through the launch's stream, so that they keep their order with the program's work.
void Recording::upload(CUdeviceptr to, const std::string& bytes) const {
  check(cuMemcpyHtoDAsync_v2(to, bytes.data(), bytes.size(), stream_), "copying to the GPU");
  check(cuStreamSynchronize(stream_), "copying to the GPU");
}

std::string Recording::download(CUdeviceptr from, std::size_t size) const {
  std::string bytes(size, '\0');
  check(cuMemcpyDtoHAsync_v2(bytes.data(), from, size, stream_), "copying from the GPU");
  check(cuStreamSynchronize(stream_), "copying from the GPU");
  return bytes;
}

}  // namespace guardbit::capture::hook
