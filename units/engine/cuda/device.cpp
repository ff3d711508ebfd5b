#include "units/engine/cuda/device.hpp"

#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "isa/support/error.hpp"
#include "isa/support/parallel.hpp"
#include "isa/support/text.hpp"
#include "units/engine/cpu/buffer.hpp"
#include "units/engine/cuda/cuda_engine.hpp"

namespace guardbit::engine {

void require_cuda() {
  int count = 0;
  const cudaError_t error = cudaGetDeviceCount(&count);
  if (error == cudaSuccess && count > 0) return;
  int driver = 0;
  cudaDriverGetVersion(&driver);
  reject("the CUDA engine found no GPU that it can use ({}); use --engine cpu",
         driver == 0 ? "no NVIDIA driver is installed" : cudaGetErrorString(error));
}

namespace cuda {
namespace {

using cpu::round_up;

constexpr std::size_t alignment = 256;
/// For alignment, flags and the program.
constexpr std::size_t overhead_bytes = std::size_t{1} << 20;
/// Left to the driver, for the kernels' code and local memory.
constexpr std::size_t spare_bytes = std::size_t{512} << 20;
/// One core copies at a fraction of the bus's rate, so several stage a chunk each.
constexpr int most_copy_threads = 12;
constexpr std::size_t chunk_bytes = std::size_t{1} << 20;
/// Keeps a kernel short enough for progress reports, and its grid within every GPU's limits.
constexpr std::size_t longest_side = 8192;

void check(cudaError_t error) {
  if (error == cudaSuccess) return;
  cudaGetLastError();
  if (error == cudaErrorMemoryAllocation) {
    reject(
        "the GPU has too little free memory for the CUDA engine; free some, or use --engine cpu");
  }
  reject("the CUDA engine failed ({}); use --engine cpu", cudaGetErrorString(error));
}

/// Calls body(host bytes, offset from `first`, size) over a range of the rows laid back to back.
template <class Body>
void for_each_run(const HostRows& rows, std::size_t first, std::size_t size, Body body) {
  for (std::size_t done = 0; done < size;) {
    const std::size_t within = (first + done) % rows.width;
    const std::size_t run = std::min(size - done, rows.width - within);
    body(rows.data + (first + done) / rows.width * rows.pitch + within, done, run);
    done += run;
  }
}

}  // namespace

HostRows HostRows::of(const Matrix& matrix, const Area& area) {
  const std::size_t element = matrix.format().bytes();
  return {const_cast<std::uint8_t*>(matrix.row_data(area.row)) + area.column * element,
          matrix.row_bytes(), area.columns * element, area.rows};
}

Device::Device() {
  require_cuda();
  check(cudaFree(nullptr));  // Starts the context, which itself needs memory.
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, 0));
  name_ = properties.name;
  multiprocessors_ = properties.multiProcessorCount;
}

void Device::limit(int threads, std::size_t most_bytes) {
  threads_ = std::min(thread_count(threads), most_copy_threads);
  most_bytes_ = most_bytes;
}

Device::~Device() {
  for (cudaStream_t stream : streams_) cudaStreamDestroy(stream);
  for (cudaEvent_t event : events_) cudaEventDestroy(event);
  cudaFreeHost(pinned_);
  cudaFree(memory_);
}

void Device::for_each_piece(const Area& whole, const Area& least,
                            const std::function<std::size_t(std::size_t, std::size_t)>& bytes,
                            const std::function<void(const Area&)>& body) {
  std::size_t rows = round_up(std::min(whole.rows, longest_side), least.rows);
  std::size_t columns = round_up(std::min(whole.columns, longest_side), least.columns);
  const auto needed = [&] { return bytes(rows, columns) + overhead_bytes; };
  if (needed() > reserved_ || most_bytes_ != 0) {
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total));
    std::size_t room = free + reserved_ - std::min(free + reserved_, spare_bytes);
    if (most_bytes_ != 0) room = std::min(room, most_bytes_);
    while (needed() > room) {
      if (rows > least.rows && (rows >= columns || columns == least.columns)) {
        rows = round_up(rows / 2, least.rows);
      } else if (columns > least.columns) {
        columns = round_up(columns / 2, least.columns);
      } else {
        reject(
            "the GPU has too little free memory: one piece of {} x {} outputs needs {} bytes, and "
            "{} are to be had; free some, or use --engine cpu",
            rows, columns, with_commas(needed()), with_commas(room));
      }
    }
    reserve(needed());
  }
  for (std::size_t row = 0; row < whole.rows; row += rows) {
    for (std::size_t column = 0; column < whole.columns; column += columns) {
      taken_ = marks_ = 0;
      body({whole.row + row, whole.column + column, std::min(rows, whole.rows - row),
            std::min(columns, whole.columns - column)});
    }
  }
}

void Device::reserve(std::size_t bytes) {
  if (bytes <= reserved_) return;
  check(cudaFree(memory_));
  memory_ = nullptr;
  reserved_ = 0;
  check(cudaMalloc(reinterpret_cast<void**>(&memory_), bytes));
  reserved_ = bytes;
}

void* Device::take_bytes(std::size_t bytes) {
  void* data = memory_ + taken_;
  taken_ += round_up(bytes, alignment);
  ensure(taken_ <= reserved_, "a piece takes no more GPU memory than it asked for");
  return data;
}

void Device::clear(void* data, std::size_t bytes) { check(cudaMemsetAsync(data, 0, bytes)); }

std::uint8_t* Device::upload(const HostRows& from) {
  auto* data = take<std::uint8_t>(from.width * from.count);
  copy(data, from, true);
  return data;
}

Lines Device::upload(const Operands& operands, bool of_b, std::size_t first, std::size_t count) {
  const auto rows_of = [&](const Matrix& matrix) -> Elements {
    return {upload(HostRows::of(matrix, {first, 0, count, matrix.columns()})), matrix.format(),
            matrix.columns()};
  };
  Lines lines{.count = count, .pitch = round_up(count, tile_side)};
  lines.values = rows_of(of_b ? operands.b : operands.a);
  if (operands.is_scaled()) {
    lines.scales = rows_of(of_b ? operands.scale_b : operands.scale_a);
    lines.scale_block = operands.scale_block * (of_b && operands.is_sparse() ? 2 : 1);
  }
  if (operands.is_sparse() && !of_b) lines.positions = rows_of(operands.positions).data;
  return lines;
}

std::size_t Device::bytes_of(const Operands& operands, bool of_b, std::size_t count) {
  return count * (of_b ? operands.b.row_bytes() + operands.scale_b.row_bytes()
                       : operands.a.row_bytes() + operands.scale_a.row_bytes() +
                             operands.positions.row_bytes());
}

std::size_t Device::mark() {
  check(cudaGetLastError());
  if (marks_ == events_.size()) {
    cudaEvent_t event = nullptr;
    check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    events_.push_back(event);
  }
  check(cudaEventRecord(events_[marks_]));
  return marks_++;
}

void Device::download(const void* from, const HostRows& to, std::size_t mark) {
  check(cudaEventSynchronize(events_[mark]));
  copy(static_cast<std::uint8_t*>(const_cast<void*>(from)), to, false);
}

void Device::download(const void* from, const HostRows& to) {
  check(cudaGetLastError());
  check(cudaStreamSynchronize(nullptr));
  copy(static_cast<std::uint8_t*>(const_cast<void*>(from)), to, false);
}

void Device::copy(std::uint8_t* device, const HostRows& host, bool to_device) {
  const std::size_t size = host.width * host.count;
  if (size == 0) return;
  // The kernels' own stream would wait for them.
  while (std::ssize(streams_) < threads_) {
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    streams_.push_back(stream);
  }
  if (size <= chunk_bytes && (host.count == 1 || host.pitch == host.width)) {
    check(to_device
              ? cudaMemcpyAsync(device, host.data, size, cudaMemcpyHostToDevice, streams_[0])
              : cudaMemcpyAsync(host.data, device, size, cudaMemcpyDeviceToHost, streams_[0]));
    return check(cudaStreamSynchronize(streams_[0]));
  }
  if (pinned_chunks_ < threads_) {
    pinned_chunks_ = 0;
    check(cudaFreeHost(std::exchange(pinned_, nullptr)));
    check(cudaMallocHost(reinterpret_cast<void**>(&pinned_), threads_ * chunk_bytes));
    pinned_chunks_ = threads_;
  }
  const std::size_t workers =
      std::min<std::size_t>(threads_, round_up(size, chunk_bytes) / chunk_bytes);
  parallel_for(workers, threads_, [&](std::size_t worker) {
    std::uint8_t* staged = pinned_ + worker * chunk_bytes;
    cudaStream_t stream = streams_[worker];
    for (std::size_t first = worker * chunk_bytes; first < size; first += workers * chunk_bytes) {
      const std::size_t count = std::min(chunk_bytes, size - first);
      if (to_device) {
        for_each_run(host, first, count,
                     [&](auto* row, auto at, auto run) { std::memcpy(staged + at, row, run); });
        check(cudaMemcpyAsync(device + first, staged, count, cudaMemcpyHostToDevice, stream));
        check(cudaStreamSynchronize(stream));
      } else {
        check(cudaMemcpyAsync(staged, device + first, count, cudaMemcpyDeviceToHost, stream));
        check(cudaStreamSynchronize(stream));
        for_each_run(host, first, count,
                     [&](auto* row, auto at, auto run) { std::memcpy(row, staged + at, run); });
      }
    }
  });
}

std::shared_ptr<DevicePool> DevicePool::shared() {
  static std::mutex mutex;
  static std::weak_ptr<DevicePool> living;
  const std::lock_guard lock(mutex);
  std::shared_ptr<DevicePool> pool = living.lock();
  if (!pool) living = pool = std::make_shared<DevicePool>();
  return pool;
}

std::shared_ptr<Device> DevicePool::borrow(int threads, std::size_t most_bytes) {
  std::unique_ptr<Device> device;
  if (const std::lock_guard lock(mutex_); !idle_.empty()) {
    device = std::move(idle_.back());
    idle_.pop_back();
  }
  if (!device) device = std::make_unique<Device>();
  device->limit(threads, most_bytes);
  return {device.release(), [this](Device* returned) {
            const std::lock_guard lock(mutex_);
            idle_.emplace_back(returned);
          }};
}

}  // namespace cuda
}  // namespace guardbit::engine
