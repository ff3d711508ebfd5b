#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "isa/support/error.hpp"

namespace guardbit::validate {

/// The CUDA driver failed or is missing. The message has the driver's own words.
class GpuError : public InputError {
 public:
  using InputError::InputError;
};

/// Memory on the GPU, freed on destruction. It must not outlive its Gpu.
struct GpuBuffer {
  std::shared_ptr<void> memory;
  std::size_t bytes = 0;

  void upload(std::span<const std::byte> data, std::size_t offset = 0) const;
  void download(std::span<std::byte> data, std::size_t offset = 0) const;
};

/// What a bulk copy needs to move tiles of a buffer that holds rows of bytes. A tile is 128 bytes
/// wide, and swizzled in shared memory.
struct alignas(128) TensorMap {
  static constexpr std::uint32_t tile_bytes = 128;

  TensorMap(const GpuBuffer& buffer, std::uint64_t rows, std::uint64_t row_bytes,
            std::uint32_t tile_rows);

  std::byte opaque[128] = {};
};

struct GpuLaunch {
  unsigned blocks = 1;
  unsigned threads = 32;
  unsigned shared_bytes = 0;  ///< Dynamic; it may exceed 48 KiB.
};

/// Compiled PTX, unloaded on destruction. It must not outlive its Gpu.
struct GpuModule {
  std::shared_ptr<void> handle;

  /// Runs a kernel to its end.
  void run(const char* kernel, const GpuLaunch& launch, std::span<void*> parameters) const;
  /// Most of ours take two addresses and a .u32.
  void run(const char* kernel, const GpuLaunch& launch, const GpuBuffer& first,
           const GpuBuffer& second, unsigned number) const;
};

/// The first visible NVIDIA GPU, through libcuda.so.1 loaded at run time, so that building needs
/// no CUDA toolkit. Its methods may be called from any thread.
class Gpu {
 public:
  /// Throws GpuError if there is no driver or no GPU.
  Gpu();
  ~Gpu();
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;

  const std::string& name() const { return name_; }
  /// For PTX's .target, with every feature of this GPU: "sm_80", "sm_90a".
  const std::string& target() const { return target_; }
  int sm_count() const { return sm_count_; }

  /// Its place on the PCI bus, by which NVML knows it whatever CUDA_VISIBLE_DEVICES says.
  std::string bus_id() const;

  /// PTX, or what compile() made of it. A GpuError carries the compiler's first message.
  GpuModule load(const std::string& image) const;
  /// Machine code. load() compiles one module at a time, but this runs on many threads at once.
  std::string compile(const std::string& ptx) const;
  /// Filled with zeros.
  GpuBuffer allocate(std::size_t bytes) const;

 private:
  int device_ = 0;
  std::string name_;
  std::string target_;
  int sm_count_ = 0;
};

}  // namespace guardbit::validate
