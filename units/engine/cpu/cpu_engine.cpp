#include "units/engine/cpu/cpu_engine.hpp"

#include <algorithm>

#include "isa/support/parallel.hpp"
#include "units/engine/cpu/methods.hpp"
#include "units/engine/cpu/tasks.hpp"
#include "units/engine/plan/kernel_engine.hpp"

namespace guardbit::engine {
namespace {

using lanes::Attempt;
using lanes::Piece;
using lanes::Product;

/// Less work than this, in multiply-adds, does not repay starting a thread.
constexpr std::size_t least_shared_work = std::size_t{1} << 22;

class CpuEngine final : public lanes::KernelEngine {
 public:
  CpuEngine(int threads, InstructionSet set)
      : threads_(thread_count(threads)), set_(set), kernels_(cpu::kernels_for(set)) {}

  /// The kernels need rectangles, so the rows are the diagonals of small ones.
  void dot_rows(const Arithmetic& arithmetic, const Operands& operands, Matrix& d) override {
    constexpr std::size_t side = 8;
    constexpr std::size_t rows_a_task = 256 * side;
    if (operands.products() == 0) return;
    const Product product{arithmetic, operands};
    const std::vector<Attempt> attempts = attempts_for(product, no_progress_);
    parallel_for(cpu::round_up(d.rows(), rows_a_task) / rows_a_task, threads_,
                 [&](std::size_t task) {
                   const std::size_t end = std::min(d.rows(), (task + 1) * rows_a_task);
                   for (std::size_t first = task * rows_a_task; first < end; first += side) {
                     Piece piece = Piece::diagonal(d, first, side);
                     settle(piece, attempts);
                     piece.copy_diagonal_to(d);
                   }
                 });
    write_nans(arithmetic, d);
  }

  std::string describe(const Arithmetic& arithmetic) const override {
    const int scale_block = arithmetic.instruction.scale_block;
    if (cpu::choose_methods(kernels_, arithmetic.first_level(), scale_block).empty()) {
      return "reference (no vector kernel)";
    }
    return std::string(name_of(set_));
  }

 private:
  void run(const Product& product, Matrix& d) override {
    const Operands& operands = product.operands;
    const std::vector<Attempt> attempts = attempts_for(product, on_progress);
    const bool on_reference = methods_.empty();
    const std::size_t least_outputs =
        on_reference ? 0 : 2 * least_shared_work / operands.products();
    const cpu::Tasks tasks(d.rows(), d.columns(), threads_, least_outputs);
    parallel_for(tasks.count(), threads_, [&](std::size_t task) {
      Piece piece = Piece::of_rows(d, tasks.spread_rows(task, d.rows()), tasks.first_column(task),
                                   tasks.columns);
      settle(piece, attempts);
      write_nans(product.arithmetic, piece.d);
      piece.copy_to(d);
      if (on_reference && on_progress) on_progress(piece.d.size() * operands.products());
    });
  }

  /// Only the first reports progress, since it alone sees every output.
  std::vector<Attempt> attempts_for(const Product& product, const cpu::Progress& progress) {
    choose_methods(product);
    std::vector<Attempt> attempts;
    const auto add = [&](const auto& method) {
      if (!method) return;
      const cpu::Progress& report = attempts.empty() ? progress : no_progress_;
      attempts.emplace_back([&method, &product, &report](Piece& piece) {
        cpu::run_packed(*method, product, piece, report);
      });
    };
    add(methods_.in_floats);
    add(methods_.in_doubles);
    attempts.push_back(lanes::reference_attempt(product, 1));
    return attempts;
  }

  /// A replay asks for the same arithmetic many times, each for little work.
  void choose_methods(const Product& product) {
    const int scale_block = product.operands.scale_block;
    const bool sparse = product.operands.is_sparse();
    if (chosen_for_ == product.arithmetic && scale_block_ == scale_block && sparse_ == sparse)
      return;
    methods_ = cpu::choose_methods(kernels_, product.arithmetic, scale_block, sparse);
    chosen_for_ = product.arithmetic;
    scale_block_ = scale_block;
    sparse_ = sparse;
  }

  const int threads_;
  const InstructionSet set_;
  const cpu::Kernels& kernels_;
  const cpu::Progress no_progress_;
  std::optional<Arithmetic> chosen_for_;
  int scale_block_ = 0;
  bool sparse_ = false;
  cpu::Methods methods_;
};

}  // namespace

std::unique_ptr<Engine> make_cpu_engine(int threads, InstructionSet set) {
  return std::make_unique<CpuEngine>(threads, set);
}

}  // namespace guardbit::engine
