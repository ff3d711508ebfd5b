#include "units/engine/cuda/cuda_engine.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "units/engine/cpu/cpu_engine.hpp"
#include "units/engine/cuda/run.hpp"
#include "units/engine/plan/kernel_engine.hpp"

namespace guardbit::engine::cuda {
namespace {

using lanes::Piece;
using lanes::Product;

/// Gives the piece's open outputs the values that they have in `all`, but for those in `doubts`.
void close_from(const Matrix& all, const std::vector<std::uint8_t>& doubts, Piece& piece) {
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (piece.open[i] == 0 || (!doubts.empty() && doubts[i] != 0)) continue;
    piece.d.set(0, i, all.get(0, i));
    piece.open[i] = 0;
  }
}

class CudaEngine final : public lanes::KernelEngine {
 public:
  explicit CudaEngine(const CudaOptions& options)
      : options_(options),
        device_(pool_->borrow(options.threads, options.most_bytes)),
        cpu_(make_cpu_engine(options.threads)) {}

  /// The kernels need rectangles, so the rows are the diagonals of tiles.
  void dot_rows(const Arithmetic& arithmetic, const Operands& operands, Matrix& d) override {
    const std::optional<GpuPlan> plan = GpuPlan::of(arithmetic, operands.scale_block);
    if (!plan || operands.products() == 0) return cpu_->dot_rows(arithmetic, operands, d);
    const Product product{arithmetic, operands};
    for (std::size_t first = 0; first < d.rows(); first += tile_side) {
      Piece piece = Piece::diagonal(d, first, tile_side);
      if (const auto job = truncated_job(product, *plan))
        attempt(Run(*device_, product, *plan, *job), piece);
      settle(product, *plan, piece);
      piece.copy_diagonal_to(d);
    }
  }

  std::string describe(const Arithmetic& arithmetic) const override {
    if (GpuPlan::of(arithmetic.first_level(), arithmetic.instruction.scale_block))
      return fmt::format("cuda ({})", device_->name());
    return "reference (no CUDA kernel)";
  }

 private:
  static Area area_of(const Piece& piece) {
    return {piece.rows[0], piece.columns[0], piece.rows.size(), piece.columns.size()};
  }

  Run general_run(const Product& product, const GpuPlan& plan, const Area& area) const {
    std::optional<ptx::ChainKernel> own =
        ptx::ChainKernel::of(product.arithmetic, product.operands);
    const std::size_t work = area.rows * area.columns * product.operands.products();
    if (own && count_work(*own, work) < options_.least_compiled_work) own.reset();
    return {*device_, product, plan, std::move(own)};
  }

  /// On a piece that is a rectangle.
  static void attempt(const Run& run, Piece& piece) {
    const Area whole = area_of(piece);
    Matrix all = piece.d;
    std::vector<std::uint8_t> doubts(all.size());
    run.compute(whole, all, [&](const Area& area, const std::vector<std::uint8_t>& more) {
      for (std::size_t i = 0; i < more.size(); ++i) {
        const std::size_t row = area.row - whole.row + i / area.columns;
        doubts[row * whole.columns + area.column - whole.column + i % area.columns] = more[i];
      }
    });
    close_from(all, doubts, piece);
  }

  void on_cpu(const Product& product, const Operands& operands, Matrix& d) {
    product.interval == 0
        ? cpu_->accumulate(product.arithmetic, operands, d)
        : cpu_->accumulate_promoted(product.arithmetic, operands, product.interval, d);
  }

  /// Computes what the first kernel left open.
  void settle(const Product& product, const GpuPlan& plan, Piece& piece, bool has_tried = false) {
    // The CPU's kernels compute so many outputs in the time that the reference takes for one.
    constexpr std::size_t kernels_gain = 100;
    const auto open = [&]() -> std::size_t { return std::ranges::count(piece.open, 1); };
    const Area area = area_of(piece);
    if (!has_tried && open() != 0) attempt(general_run(product, plan, area), piece);
    if (open() * kernels_gain <= piece.d.size())
      return lanes::reference_attempt(product, options_.threads)(piece);
    Matrix all = piece.d;
    on_cpu(product, product.operands.outputs(area.row, area.column, area.rows, area.columns), all);
    close_from(all, {}, piece);
  }

  void run(const Product& product, Matrix& d) override {
    const Operands& operands = product.operands;
    const std::optional<GpuPlan> plan = GpuPlan::of(product.arithmetic, operands.scale_block);
    cpu_->on_progress = plan ? nullptr : on_progress;
    if (!plan) return on_cpu(product, operands, d);
    const Area whole{0, 0, d.rows(), d.columns()};
    const std::optional<TruncatedJob> job = truncated_job(product, *plan);
    std::vector<Piece> unsettled;
    const Run first =
        job ? Run(*device_, product, *plan, *job) : general_run(product, *plan, whole);
    first.compute(whole, d, [&](const Area& area, const std::vector<std::uint8_t>& doubts) {
      if (!doubts.empty()) {
        unsettled.push_back(Piece::rectangle(d, area.row, area.column, area.rows, area.columns));
        unsettled.back().open = doubts;
      }
      if (on_progress) on_progress(area.rows * area.columns * operands.products());
    });
    for (Piece& piece : unsettled) {
      settle(product, *plan, piece, !job);
      piece.copy_to(d);
    }
  }

  const CudaOptions options_;
  const std::shared_ptr<DevicePool> pool_ = DevicePool::shared();
  const std::shared_ptr<Device> device_;
  const std::unique_ptr<Engine> cpu_;
};

}  // namespace
}  // namespace guardbit::engine::cuda

std::unique_ptr<guardbit::Engine> guardbit::engine::make_cuda_engine(const CudaOptions& options) {
  return std::make_unique<cuda::CudaEngine>(options);
}
