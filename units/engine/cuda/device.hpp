#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "isa/operands.hpp"
#include "units/engine/cuda/exact_product.hpp"
#include "units/engine/cuda/kernels.hpp"

struct CUevent_st;
struct CUstream_st;

namespace guardbit::engine::cuda {

/// Rows of bytes on the host, which lie back to back on the GPU.
struct HostRows {
  std::uint8_t* data;
  std::size_t pitch;
  std::size_t width;
  std::size_t count;

  static HostRows of(const Matrix& matrix, const Area& area);
};

/// The GPU's memory, and copies to and from it. A failure is an InputError that names its cause.
class Device {
 public:
  Device();
  ~Device();
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;

  /// The threads that copy, and the most memory to take; 0 for all that there are.
  void limit(int threads, std::size_t most_bytes);

  const std::string& name() const { return name_; }
  std::size_t multiprocessors() const { return multiprocessors_; }

  /// Cuts `whole` into areas that are multiples of `least`'s sides and fit the memory, and calls
  /// body(area) on each with all the memory free. bytes(rows, columns) is what an area needs.
  void for_each_piece(const Area& whole, const Area& least,
                      const std::function<std::size_t(std::size_t, std::size_t)>& bytes,
                      const std::function<void(const Area&)>& body);

  template <class T>
  T* take(std::size_t count) {
    return static_cast<T*>(take_bytes(count * sizeof(T)));
  }
  template <class T>
  T* take_zeros(std::size_t count) {
    T* data = take<T>(count);
    clear(data, count * sizeof(T));
    return data;
  }
  void clear(void* data, std::size_t bytes);

  std::uint8_t* upload(const HostRows& from);
  template <class T>
  const T* upload(const std::vector<T>& from) {
    auto* bytes = reinterpret_cast<std::uint8_t*>(const_cast<T*>(from.data()));
    const std::size_t size = from.size() * sizeof(T);
    return reinterpret_cast<const T*>(upload({bytes, size, size, 1}));
  }
  /// `count` lines of A or of B, from `first` on.
  Lines upload(const Operands& operands, bool of_b, std::size_t first, std::size_t count);
  /// What that takes.
  static std::size_t bytes_of(const Operands& operands, bool of_b, std::size_t count);

  /// Names the work that has been started so far, until the next piece.
  std::size_t mark();
  /// Waits only for the marked work, so later kernels run meanwhile.
  void download(const void* from, const HostRows& to, std::size_t mark);
  /// Waits for all the kernels first.
  void download(const void* from, const HostRows& to);
  template <class T>
  T download(const T* from) {
    T value;
    download(from, {reinterpret_cast<std::uint8_t*>(&value), sizeof value, sizeof value, 1});
    return value;
  }

 private:
  void* take_bytes(std::size_t bytes);
  void reserve(std::size_t bytes);
  void copy(std::uint8_t* device, const HostRows& host, bool to_device);

  std::string name_;
  std::size_t multiprocessors_ = 0;
  int threads_ = 1;
  std::size_t most_bytes_ = 0;
  std::uint8_t* memory_ = nullptr;
  std::size_t reserved_ = 0;
  std::size_t taken_ = 0;
  std::vector<CUevent_st*> events_;
  std::size_t marks_ = 0;
  /// Each thread that copies has a stream, and for large copies a pinned chunk.
  std::uint8_t* pinned_ = nullptr;
  int pinned_chunks_ = 0;
  std::vector<CUstream_st*> streams_;
};

/// Keeps Devices for their next users, since their buffers take long to make.
class DevicePool {
 public:
  /// The process's one, which frees its memory when nobody holds it.
  static std::shared_ptr<DevicePool> shared();

  /// A Device that nobody else has until it is dropped, which must be before the pool is.
  std::shared_ptr<Device> borrow(int threads, std::size_t most_bytes = 0);

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<Device>> idle_;
};

}  // namespace guardbit::engine::cuda
