#include "sim/workloads/tiling/product_time.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "isa/support/error.hpp"
#include "isa/support/progress.hpp"
#include "sim/workloads/tiling/launch.hpp"
#include "sim/workloads/tiling/search.hpp"
#include "sim/workloads/tiling/tile_loop.hpp"

namespace guardbit::workloads {
namespace {

gpu::Usage run_gemm_tile(const Unit& unit, const TileLayout& layout, const Tiling& tiling,
                         const ProductShape& shape, int rows, int columns,
                         const gpu::SmOptions& options) {
  const Instruction& instruction = layout.instruction;
  const std::uint64_t slice_k = unit.chain_arithmetic(instruction).instruction.k;
  const std::vector<ShareWriter> writers = writers_of(unit, layout, 0, 0);
  const auto k_in = [&](std::uint64_t step) {
    return std::min<std::uint64_t>(tiling.tile_k, shape.k - step * tiling.tile_k);
  };
  const TileLoop loop{
      .program = {{{instruction, place_of_a(instruction, true)}}, issuers_of(layout)},
      .steps = divide_up(shape.k, tiling.tile_k),
      .stages = tiling.stages,
      .stage_bytes =
          [&](std::uint64_t step) { return operand_bytes(instruction, rows, columns, k_in(step)); },
      .body =
          [&](std::size_t issuer, std::uint64_t step, std::vector<gpu::Operation>& out) {
            for (const IssueBatch& batch : batches_in(shape, step * tiling.tile_k, k_in(step))) {
              writers[issuer].batch(out, divide_up(batch.k, slice_k) * shape.passes,
                                    batch.from_zero, false, tiling.persistent ? 1 : 0);
              if (batch.promotes)
                add_work(out, writers[issuer].work_cycles(unit.timing.add_cycles));
            }
          }};
  return loop.run(unit, options, fmt::format("{}x{} tile", rows, columns));
}

/// One tile's main loop, on the detailed SM.
void measure_gemm_step(gpu::Kernel& kernel, const Unit& unit, const TileLayout& layout,
                       Tiling tiling, ProductShape shape) {
  // Promotion that is rarer than this costs less than the model's error.
  constexpr std::uint64_t longest_period = 16;
  std::uint64_t period = divide_up(shape.promote, tiling.tile_k);
  if (period > longest_period || shape.promote == tiling.split_k) shape.promote = period = 0;
  tiling.stages = 0;
  measure_step(kernel, unit, layout.instruction, 2 * std::max<std::uint64_t>(period, 1),
               [&](std::uint64_t steps) {
                 shape.k = steps * tiling.tile_k;
                 return run_gemm_tile(unit, layout, tiling, shape, tiling.tile_m, tiling.tile_n,
                                      {});
               });
}

/// A is M × K and B is N × K, both K-major. A split product stores each slice's sums.
gpu::Kernel gemm_kernel(const Unit& unit, const TileLayout& layout, const Tiling& tiling,
                        const ProductShape& shape) {
  const Instruction& instruction = layout.instruction;
  const std::uint64_t rows = std::uint64_t{1} * tiling.tile_m * tiling.cluster_m;
  const std::uint64_t columns = std::uint64_t{1} * tiling.tile_n * tiling.cluster_n;
  const std::uint64_t down = divide_up(shape.m, rows);
  const std::uint64_t across = divide_up(shape.n, columns);
  const std::uint64_t splits = splits_of(tiling, shape);
  const std::uint64_t k = splits > 1 ? tiling.split_k : shape.k;
  const std::uint64_t steps = divide_up(k, tiling.tile_k);
  const std::uint64_t out_bytes = splits > 1 ? shape.partial_bytes : shape.out_bytes;
  const std::uint64_t a_bytes = operand_bytes(instruction, 1, 0, tiling.tile_k);
  const std::uint64_t b_bytes = operand_bytes(instruction, 0, 1, tiling.tile_k);
  const std::uint64_t group = divide_up(grouped_tile_rows, tiling.cluster_m);
  if (static_cast<double>(down * across) * static_cast<double>(splits * shape.batch) > 0x1p48)
    reject("the product has too many blocks to count; use larger tiles, or longer slices of K");

  gpu::Kernel kernel{
      .blocks = down * across * splits * shape.batch,
      .steps = {steps},
      .last_step_share = static_cast<double>(k - (steps - 1) * tiling.tile_k) / tiling.tile_k,
      .stored_bytes = static_cast<double>(shape.m * shape.n) *
                      static_cast<double>(splits * shape.batch * out_bytes),
      .cluster = tiling.cluster_m * tiling.cluster_n,
      .blocks_per_sm = blocks_per_sm(tiling, unit.timing, block_memory(instruction, shape, tiling)),
      .stages = tiling.stages,
      .persistent = tiling.persistent,
      .has_producer = tiling.persistent,
      .stage_bytes = operand_bytes(instruction, tiling.tile_m, tiling.tile_n, tiling.tile_k),
      .epilogue_cycles = epilogue_cycles(unit.timing, tiling.tile_m * tiling.tile_n, out_bytes)};
  kernel.block = [=](std::uint64_t index) {
    const std::uint64_t slice = index / (down * across);
    const std::uint64_t tile = index % (down * across);
    const std::uint64_t first = tile / (group * across) * group;
    const std::uint64_t height = std::min(group, down - first);
    const std::uint64_t row = (first + tile % (group * across) % height) * rows;
    const std::uint64_t column = tile % (group * across) / height * columns;
    const std::uint64_t m = std::min(rows, shape.m - row);
    const std::uint64_t n = std::min(columns, shape.n - column);
    const auto tile_of = [&](int matrix, std::uint64_t line, std::uint64_t lines,
                             std::uint64_t bytes) {
      return gpu::Kernel::Tile{address_of(matrix) + line * steps * bytes, lines * bytes, bytes};
    };
    return gpu::Kernel::Block{
        .loads = {tile_of(0, slice * shape.m + row, m, a_bytes),
                  tile_of(1, slice * shape.n + column, n, b_bytes)},
        .store = {address_of(2) + index * rows * columns * out_bytes, m * n * out_bytes}};
  };
  measure_gemm_step(kernel, unit, layout, tiling, shape);
  if (!tiling.persistent && is_asynchronous(instruction.family)) {
    kernel.queued_cycles = unit.timing.queue_depth * kernel.sm.breakdown.multiplying /
                           static_cast<double>(kernel.sm.instructions);
    kernel.fills_zeros = kernel.cluster == 1 && (shape.m % rows != 0 || shape.n % columns != 0);
  }
  return kernel;
}

/// The second kernel of a split product, which adds the slices in order.
gpu::Kernel reduction_kernel(const design::Timing& timing, const ProductShape& shape,
                             std::uint64_t splits) {
  constexpr std::uint64_t outputs_each = 4096;
  const std::uint64_t all = shape.m * shape.n * shape.batch;
  const std::uint64_t outputs = std::clamp<std::uint64_t>(
      divide_up(all, static_cast<std::uint64_t>(timing.sm_count)), 256, outputs_each);
  const std::uint64_t bytes = outputs * shape.partial_bytes;
  const double adds =
      timing.add_cycles * static_cast<double>(outputs) / gpu::warp_lanes / timing.sub_cores;
  return {.blocks = divide_up(all, outputs),
          .block =
              [=](std::uint64_t index) {
                const std::uint64_t stored = outputs * shape.out_bytes;
                return gpu::Kernel::Block{
                    .loads = {{{index * bytes, bytes, all * shape.partial_bytes}}},
                    .store = {address_of(2) + index * stored, stored}};
              },
          .steps = {splits},
          .stored_bytes = static_cast<double>(all) * shape.out_bytes,
          .stages = 16,
          .persistent = true,
          .stage_bytes = bytes,
          .sm = {.cycles = 1, .breakdown = {.other_work = 1}},
          .step_cycles = adds,
          .busy_cycles = adds};
}

double multiply_adds_of(const Instruction& instruction, const ProductShape& shape) {
  return static_cast<double>(shape.m * shape.n) * static_cast<double>(shape.batch) *
         static_cast<double>(instruction.sparse ? shape.k / 2 : shape.k);
}

GpuTime launch_gemm(const Unit& unit, const Instruction& instruction, const ProductShape& shape,
                    const Tiling& tiling, const gpu::GpuOptions& options) {
  const TileLayout layout = lay_out_tile(unit, instruction, tiling, tiling.tile_m, tiling.tile_n);
  const gpu::Kernel kernel = gemm_kernel(unit, layout, tiling, shape);
  gpu::GpuUsage usage = gpu::simulate_gpu(kernel, unit.timing, options, unit.title() + ": GPU");
  const std::uint64_t splits = splits_of(tiling, shape);
  if (splits > 1) {
    usage.add(gpu::simulate_gpu(reduction_kernel(unit.timing, shape, splits), unit.timing, options,
                                unit.title() + ": GPU, adding the slices"));
  }
  // Every pass keeps the multipliers busy, but together they do the product's work once.
  const double peak_rate = unit.products_per_cycle(instruction) / shape.passes;
  return {.record = gpu::make_gpu_record(usage, kernel.sm, multiply_adds_of(instruction, shape),
                                         peak_rate, unit.timing, options),
          .launch = launch_of(kernel, unit.timing),
          .tiling = tiling,
          .layouts = {layout},
          .splits = splits};
}

}  // namespace

ProductTime time_gemm(const Unit& unit, const Instruction& instruction, const ProductShape& shape,
                      const Tiling& tiling, const gpu::SmOptions& options) {
  gpu::require_timing(unit);
  const std::uint64_t products = instruction.sparse ? shape.k / 2 : shape.k;
  const std::uint64_t multiply_adds = shape.m * shape.n * products * shape.passes;
  if (instruction.is_scalar()) {
    return estimate(unit, instruction, static_cast<double>(multiply_adds));
  }
  ProductTime time{.tiling = choose_tiling(unit, instruction, shape, tiling)};
  const Progress progress("timing");
  gpu::Usage total;
  for (const TileRun& down : tile_runs(shape.k > 0 ? shape.m : 0, time.tiling.tile_m)) {
    for (const TileRun& across : tile_runs(shape.n, time.tiling.tile_n)) {
      const TileLayout layout =
          lay_out_tile(unit, instruction, time.tiling, down.length, across.length);
      const gpu::Usage usage =
          run_gemm_tile(unit, layout, time.tiling, shape, down.length, across.length, options);
      total.add(usage, down.count * across.count);
      if (!time.layouts.empty()) continue;
      time.layouts = {layout};
      time.cycles_per_step = static_cast<double>(usage.cycles) /
                             static_cast<double>(divide_up(shape.k, time.tiling.tile_k));
    }
  }
  time.record = record_of(total, unit, instruction, multiply_adds);
  // Every pass keeps the multipliers busy, but together they do the product's work once.
  time.record.multiply_adds /= shape.passes;
  return time;
}

GpuTime time_gemm_on_gpu(const Unit& unit, const Instruction& instruction,
                         const ProductShape& shape, const Tiling& tiling,
                         const gpu::GpuOptions& options) {
  gpu::require_timing(unit);
  ensure(shape.m > 0 && shape.n > 0 && shape.k > 0, "an empty product is not launched");
  if (instruction.is_scalar()) {
    const auto values = [&](std::uint64_t count, std::uint64_t bytes) {
      return static_cast<double>(count) * static_cast<double>(bytes * shape.batch);
    };
    return estimate_on_gpu(unit, instruction, multiply_adds_of(instruction, shape),
                           values((shape.m + shape.n) * shape.k, instruction.a.bytes()),
                           values(shape.m * shape.n, shape.out_bytes), options);
  }
  const Progress progress("timing");
  const double clock_mhz = options.clock_mhz > 0 ? options.clock_mhz : unit.timing.clock_mhz;
  const std::vector<Tiling> tilings =
      promising_tilings(unit, instruction, shape, tiling, clock_mhz);
  gpu::GpuOptions unseen = options;
  unseen.timeline = nullptr;
  std::optional<GpuTime> best;
  const auto price = [](const GpuTime& it) {
    return time_with_traffic(it.record.microseconds, it.record.time.utilisation(), it.tiling);
  };
  for (const Tiling& each : tilings) {
    GpuTime time = launch_gemm(unit, instruction, shape, each, unseen);
    if (!best || price(time) < price(*best)) best = std::move(time);
  }
  if (options.timeline) launch_gemm(unit, instruction, shape, best->tiling, options);
  best->may_cluster = may_cluster(unit.timing, shape, tiling);
  return *best;
}

}  // namespace guardbit::workloads
