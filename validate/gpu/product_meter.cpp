#include "validate/gpu/product_meter.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "traces/matrices/distribution.hpp"
#include "traces/matrices/quantise.hpp"

namespace guardbit::validate {
namespace {

constexpr int product_launches = 5;
constexpr std::size_t repeated_values = 1'000'003;
constexpr std::uint64_t most_matrix_bytes = 4ULL << 30;
/// Several times any L2 cache.
constexpr std::size_t flushed_bytes = 512 << 20;
constexpr unsigned flushing_threads = 256;

/// Reading leaves no line for the next kernel to write back.
constexpr const char* flush_ptx = R"(.version 7.0
.target sm_80
.address_size 64
.visible .entry flush(.param .u64 from, .param .u64 to, .param .u32 unused) {
.reg .pred %p;
.reg .b32 %t<4>;
.reg .b64 %at;
ld.param.u64 %at, [from];
mov.u32 %t0, %ctaid.x;
mov.u32 %t1, %ntid.x;
mov.u32 %t2, %tid.x;
mad.lo.u32 %t0, %t0, %t1, %t2;
mad.wide.u32 %at, %t0, 16, %at;
ld.volatile.global.v4.b32 {%t0, %t1, %t2, %t3}, [%at];
setp.ne.u32 %p, %t0, 0;
@%p st.global.v4.b32 [%at], {%t0, %t1, %t2, %t3};
ret;
}
)";

std::uint32_t tiles_in(std::uint64_t length, int tile) {
  return static_cast<std::uint32_t>((length + tile - 1) / tile);
}

MeasuredProduct busiest_sm(const std::vector<ProductKernel::Life>& blocks) {
  std::map<std::uint64_t, ProductKernel::Life> sms;
  for (const ProductKernel::Life& block : blocks) {
    ProductKernel::Life& sm = sms.try_emplace(block.sm, block).first->second;
    sm = {std::min(sm.begin, block.begin), std::max(sm.end, block.end),
          std::min(sm.begin_ns, block.begin_ns), std::max(sm.end_ns, block.end_ns)};
  }
  std::uint64_t most = 0, cycles = 0, ns = 0;
  for (const auto& [number, sm] : sms) {
    most = std::max(most, sm.end - sm.begin);
    cycles += sm.end - sm.begin;
    ns += sm.end_ns - sm.begin_ns;
  }
  return {most, 1e3 * static_cast<double>(cycles) / static_cast<double>(std::max(ns, 1UL))};
}

}  // namespace

ProductMeter::ProductMeter(const Gpu& gpu)
    : gpu_(gpu), flusher_(gpu.load(flush_ptx)), flushed_(gpu.allocate(flushed_bytes)) {}

void ProductMeter::check(const ProductKernel& kernel, const workloads::ProductShape& shape) {
  const double k_bytes = 1.0 * kernel.instruction().a.bytes() * static_cast<double>(shape.k);
  const auto m = static_cast<double>(shape.m);
  const auto n = static_cast<double>(shape.n);
  if (std::fmod(k_bytes, 16) != 0 || shape.n % 8 != 0)
    reject("bulk copies need rows of A, B and D that are multiples of 16 bytes");
  if (std::max({m * k_bytes, n * k_bytes, 2 * m * n}) > most_matrix_bytes)
    reject("a measured product's matrices may have {} GiB each", most_matrix_bytes >> 30);
}

const ProductMeter::Repeated& ProductMeter::operand(const Format& type, bool of_b,
                                                    std::uint64_t count) {
  Repeated& it = operands_[{type.name(), of_b}];
  const std::size_t bytes = count * type.bytes();
  if (it.buffer.bytes >= bytes) return it;
  if (it.values.empty()) {
    matrices::ConversionCounts unused;
    it.values = matrices::quantise(
        matrices::random_matrix(matrices::Distribution::normal, 1, repeated_values, 1 + of_b), type,
        {}, unused);
  }
  it.buffer = {};
  it.buffer = gpu_.allocate(bytes);
  const auto period = std::as_bytes(it.values.bytes());
  for (std::size_t at = 0; at < bytes; at += period.size())
    it.buffer.upload(period.first(std::min(period.size(), bytes - at)), at);
  return it;
}

MeasuredProduct ProductMeter::launch(const GpuModule& module, const ProductKernel& kernel,
                                     const workloads::ProductShape& shape, const Repeated& a,
                                     const Repeated& b, const GpuBuffer& d) const {
  const workloads::Tiling& tiling = kernel.tiling();
  const std::uint64_t k_bytes = shape.k * kernel.instruction().a.bytes();
  TensorMap maps[] = {{a.buffer, shape.m, k_bytes, static_cast<std::uint32_t>(tiling.tile_m)},
                      {b.buffer, shape.n, k_bytes, static_cast<std::uint32_t>(tiling.tile_n)},
                      {d, shape.m, 2 * shape.n, static_cast<std::uint32_t>(tiling.tile_m)}};
  std::uint32_t down = tiles_in(shape.m, tiling.tile_m);
  std::uint32_t across = tiles_in(shape.n, tiling.tile_n);
  std::uint32_t steps = tiles_in(shape.k, tiling.tile_k);
  std::vector<ProductKernel::Life> lives(std::size_t{down} * across);
  const GpuBuffer log = gpu_.allocate(lives.size() * sizeof(ProductKernel::Life));
  void* address = log.memory.get();
  void* parameters[] = {&maps[0], &maps[1], &maps[2], &address, &down, &across, &steps};

  std::vector<MeasuredProduct> all;
  for (int i = 0; i < product_launches; ++i) {
    flusher_.run("flush", {flushed_bytes / 16 / flushing_threads, flushing_threads}, flushed_,
                 flushed_, 0);
    module.run("product", {down * across, kernel.threads(), kernel.shared_bytes()}, parameters);
    log.download(std::as_writable_bytes(std::span(lives)));
    all.push_back(busiest_sm(lives));
  }
  std::ranges::sort(all, {}, &MeasuredProduct::cycles);
  return all[product_launches / 2];
}

MeasuredProduct ProductMeter::measure(const ProductKernel& kernel,
                                      const workloads::ProductShape& shape) {
  const Repeated& a = operand(kernel.instruction().a, false, shape.m * shape.k);
  const Repeated& b = operand(kernel.instruction().b, true, shape.n * shape.k);
  const GpuBuffer d = gpu_.allocate(2 * shape.m * shape.n);
  const MeasuredProduct measured =
      launch(gpu_.load(kernel.ptx(gpu_.target())), kernel, shape, a, b, d);
  for (const auto& [row, column] :
       {std::pair{0UL, shape.n - 1}, {shape.m - 1, 0}, {shape.m / 3, shape.n / 3}}) {
    double sum = 0;
    for (std::uint64_t k = 0; k < shape.k; ++k)
      sum += a.at(row * shape.k + k) * b.at(column * shape.k + k);
    Matrix result(formats::bf16, 1, 1);
    d.download(std::as_writable_bytes(result.bytes()), 2 * (row * shape.n + column));
    // This is far above the unit's own errors, and far below a typical sum.
    if (!(std::abs(result.value(0, 0) - sum) < 0.05 * (std::sqrt(shape.k) + std::abs(sum))))
      reject("the measuring kernel gave {} for a sum of {}", result.value(0, 0), sum);
  }
  return measured;
}

}  // namespace guardbit::validate
