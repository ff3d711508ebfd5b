#include "units/engine/cuda/exact_product.hpp"

#include "units/engine/cpu/buffer.hpp"
#include "units/engine/cuda/device.hpp"

namespace guardbit::engine::cuda {
namespace {

using cpu::round_up;

Slices make_slices(Device& device, const Lines& lines, bool of_b, std::size_t depth) {
  return {lines,
          of_b,
          depth,
          device.take<double>(depth * lines.pitch),
          device.take<double>(depth * lines.pitch),
          device.take<double>(lines.pitch)};
}

/// Calls body() with each slice in turn in slices.slice.
template <class Body>
void for_each_slice(Device& device, const Slices& slices, int* flag, Body body) {
  decode_rest(slices, flag);
  for (bool more = true; more;) {
    device.clear(flag, sizeof *flag);
    device.clear(slices.squares, slices.lines.pitch * sizeof(double));
    take_slice(slices, flag);
    more = device.download(flag) != 0;
    body();
  }
}

}  // namespace

void multiply_exactly(const Operands& operands, int threads, const ExactSink& sink) {
  const std::shared_ptr<DevicePool> pool = DevicePool::shared();
  const std::shared_ptr<Device> held = pool->borrow(threads);
  Device& device = *held;
  const std::size_t depth = round_up(operands.products(), chunk_depth);
  const auto bytes = [&](std::size_t rows, std::size_t columns) {
    const std::size_t lines = round_up(rows, tile_side) + round_up(columns, tile_side);
    return Device::bytes_of(operands, false, rows) + Device::bytes_of(operands, true, columns) +
           lines * (depth + 1) * Slices::bytes + 2 * rows * columns * sizeof(double);
  };
  const auto compute = [&](const Area& area) {
    const Slices a =
        make_slices(device, device.upload(operands, false, area.row, area.rows), false, depth);
    const Slices b =
        make_slices(device, device.upload(operands, true, area.column, area.columns), true, depth);
    int* flag = device.take_zeros<int>(1);
    decode_rest(a, flag);
    decode_rest(b, flag);
    if (device.download(flag) != 0) return sink.leave(area);

    // Copies take longer than products, so only what the totals cannot hold leaves early.
    const std::size_t count = area.rows * area.columns;
    const SliceSums sums{device.take_zeros<double>(count), device.take<double>(count), flag};
    const cpu::Buffer<double> part(count);
    const auto hand_over = [&](const double* values) {
      const std::size_t width = area.columns * sizeof(double);
      device.download(values,
                      {reinterpret_cast<std::uint8_t*>(part.data()), width, width, area.rows});
      sink.add(area, part.data());
    };
    for_each_slice(device, a, flag, [&] {
      for_each_slice(device, b, flag, [&] {
        device.clear(flag, sizeof *flag);
        multiply_slices(a, b, sums);
        if (device.download(flag) != 0) hand_over(sums.carries);
      });
    });
    hand_over(sums.totals);
  };
  device.for_each_piece({0, 0, operands.m(), operands.n()},
                        {0, 0, sink.block_rows, sink.block_columns}, bytes, compute);
}

}  // namespace guardbit::engine::cuda
