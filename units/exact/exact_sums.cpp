#include "units/exact/exact_sums.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <optional>
#include <utility>

#include "isa/support/error.hpp"
#include "isa/support/parallel.hpp"
#include "isa/support/progress.hpp"
#include "units/engine/cpu/elements.hpp"
#include "units/engine/cpu/tasks.hpp"
#include "units/engine/cuda/cuda_engine.hpp"
#include "units/engine/cuda/exact_product.hpp"
#include "units/exact/sliced_product.hpp"

namespace guardbit::exact {

namespace {

bool is_blank(const Matrix& matrix) {
  const std::span<const std::uint8_t> bytes = matrix.bytes();
  return bytes.empty() || (matrix.value(0, 0) == 0 && bytes[0] == 0 &&
                           std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0);
}

}  // namespace

/// The sums in rectangles, one for each task of a thread.
class ExactSums::State {
 public:
  State(std::size_t rows, std::size_t columns, const ExactOptions& options)
      : rows(rows),
        columns(columns),
        kernels_(engine::cpu::kernels_for(options.instruction_set)),
        options_(options),
        threads_(thread_count(options.threads)),
        tasks_(rows, columns, threads_, least_shared_outputs),
        blocks_(tasks_.count()) {
    if (options.cuda) engine::require_cuda();
    parallel_for(blocks_.size(), threads_for(1), [&](std::size_t i) {
      blocks_[i].emplace(kernels_, std::min(tasks_.rows, rows - tasks_.first_row(i)),
                         std::min(tasks_.columns, columns - tasks_.first_column(i)));
    });
  }

  /// Calls body(block, its first row, its first column). `work` is roughly the multiply-adds that
  /// one output costs.
  template <class Body>
  void for_each_block(std::size_t work, Body body) {
    parallel_for(blocks_.size(), threads_for(work), [&](std::size_t i) {
      body(*blocks_[i], tasks_.first_row(i), tasks_.first_column(i));
    });
  }

  template <class Body>
  void for_each_row(Body body) const {
    if (columns == 0) return;
    parallel_for(tasks_.down, threads_for(1), [&](std::size_t i) {
      for (std::size_t row = i * tasks_.rows; row < std::min(rows, (i + 1) * tasks_.rows); ++row)
        body(row);
    });
  }

  void add_products(const Operands& operands, Complement complement) {
    const std::size_t work = rows * columns * operands.products();
    std::optional<Progress> shown;
    if (work >= least_shown_work) shown.emplace("exact sums", work);
    const Report progress = [&](std::uint64_t done) {
      if (shown) shown->advance(done);
    };
    const bool on_gpu = options_.cuda && complement == Complement::neither &&
                        !operands.is_sparse() && work >= options_.least_cuda_work;
    if (!on_gpu) return add_on_cpu(operands, complement, {0, 0, rows, columns}, progress);
    const auto add = [&](const engine::cuda::Area& area, const double* part) {
      for_each_block(1, [&](Expansions& block, std::size_t row, std::size_t column) {
        if (!holds(area, row, column)) return;
        block.add_all(part + (row - area.row) * area.columns + column - area.column, area.columns);
      });
    };
    const auto leave = [&](const engine::cuda::Area& area) {
      add_on_cpu(operands, complement, area, progress);
    };
    engine::cuda::multiply_exactly(operands, threads_, {tasks_.rows, tasks_.columns, add, leave});
  }

  void add_row_to(std::size_t row, double* values) const {
    for (std::size_t i = 0; columns != 0 && i < tasks_.across; ++i) {
      blocks_[row / tasks_.rows * tasks_.across + i]->add_row_to(row % tasks_.rows,
                                                                 values + tasks_.first_column(i));
    }
  }

  long double long_plus(std::size_t row, std::size_t column, double x) const {
    return blocks_[row / tasks_.rows * tasks_.across + column / tasks_.columns]->long_plus(
        row % tasks_.rows, column % tasks_.columns, x);
  }

  bool has_wide_sums() const {
    return std::ranges::any_of(blocks_, [](const auto& block) { return block->has_wide_sums(); });
  }

  const std::size_t rows;
  const std::size_t columns;

 private:
  static constexpr std::size_t least_shared_outputs = std::size_t{1} << 14;
  static constexpr std::size_t least_shared_work = std::size_t{1} << 23;
  static constexpr std::size_t least_shown_work = std::size_t{1} << 30;

  static bool holds(const engine::cuda::Area& area, std::size_t row, std::size_t column) {
    return row >= area.row && row < area.row + area.rows && column >= area.column &&
           column < area.column + area.columns;
  }

  void add_on_cpu(const Operands& operands, Complement complement, const engine::cuda::Area& area,
                  const Report& progress) {
    for_each_block(
        operands.products(), [&](Expansions& block, std::size_t row, std::size_t column) {
          if (!holds(area, row, column)) return;
          add_sliced_products(kernels_, operands, complement, row, column, block, progress);
        });
  }

  int threads_for(std::size_t work) const {
    return rows * columns * (work + 64) < least_shared_work ? 1 : threads_;
  }

  const engine::cpu::Kernels& kernels_;
  const ExactOptions options_;
  const int threads_;
  const engine::cpu::Tasks tasks_;
  std::vector<std::optional<Expansions>> blocks_;
};

ExactSums::ExactSums(std::size_t rows, std::size_t columns, const ExactOptions& options)
    : state_(std::make_unique<State>(rows, columns, options)) {}

ExactSums::ExactSums(const Matrix& c, const ExactOptions& options)
    : ExactSums(c.rows(), c.columns(), options) {
  add(c);
}

void ExactSums::add(const Matrix& c) {
  ensure(c.rows() == rows() && c.columns() == columns(), "c has the sums' shape");
  if (is_blank(c)) return;
  const engine::cpu::ElementReader reader(c);
  state_->for_each_block(1, [&](Expansions& block, std::size_t row, std::size_t column) {
    const std::size_t width = block.columns();
    std::vector<double> values(block.rows() * width);
    for (std::size_t i = 0; i < block.rows(); ++i) {
      reader.read({(row + i) * columns() + column, width}, &values[i * width]);
    }
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (!(std::abs(values[i]) > Expansions::most_term)) continue;
      block.add_product(i / width, i % width, std::exchange(values[i], 0), 1);
    }
    block.add_all(values.data(), width);
  });
}

ExactSums::ExactSums(ExactSums&&) noexcept = default;
ExactSums& ExactSums::operator=(ExactSums&&) noexcept = default;
ExactSums::~ExactSums() = default;

std::size_t ExactSums::rows() const { return state_->rows; }
std::size_t ExactSums::columns() const { return state_->columns; }

void ExactSums::add_products(const Operands& operands, bool xor_popc) {
  ensure(operands.m() == rows() && operands.n() == columns(), "the product has the sums' shape");
  if (operands.products() == 0 || rows() * columns() == 0) return;
  state_->add_products(operands, xor_popc ? Complement::a : Complement::neither);
  if (xor_popc) state_->add_products(operands, Complement::b);
}

void ExactSums::scale_rows(std::span<const float> factors) {
  ensure(factors.size() == rows(), "each row has a factor");
  state_->for_each_block(1, [&](Expansions& block, std::size_t row, std::size_t) {
    const std::span<const float> own = factors.subspan(row, block.rows());
    block.scale_rows(std::vector<double>(own.begin(), own.end()));
  });
}

void ExactSums::scale(double factor) {
  state_->for_each_block(1, [&](Expansions& block, std::size_t, std::size_t) {
    block.scale_rows(std::vector<double>(block.rows(), factor));
  });
}

std::vector<double> ExactSums::values() const {
  std::vector<double> values(rows() * columns());
  state_->for_each_row([&](std::size_t row) { row_values(row, &values[row * columns()]); });
  return values;
}

std::vector<double> ExactSums::errors(const Matrix& d) const {
  ensure(d.rows() == rows() && d.columns() == columns(), "d has the sums' shape");
  const engine::cpu::ElementReader reader(d);
  std::vector<double> errors(d.size());
  state_->for_each_row([&](std::size_t row) {
    reader.read({row * columns(), columns()}, &errors[row * columns()]);
    row_errors(row, &errors[row * columns()]);
  });
  return errors;
}

void ExactSums::row_values(std::size_t row, double* values) const {
  std::fill_n(values, columns(), 0.0);
  state_->add_row_to(row, values);
}

void ExactSums::row_errors(std::size_t row, double* d) const {
  const auto negate = [d, count = columns()] {
    for (std::size_t j = 0; j < count; ++j) d[j] = 0 - d[j];
  };
  negate();
  state_->add_row_to(row, d);
  negate();
}

bool ExactSums::exceeds_double() const { return state_->has_wide_sums(); }

std::vector<long double> ExactSums::long_values(std::size_t row) const {
  std::vector<long double> values(columns());
  for (std::size_t j = 0; j < columns(); ++j) values[j] = state_->long_plus(row, j, 0);
  return values;
}

std::vector<long double> ExactSums::long_errors(std::size_t row, const Matrix& d) const {
  ensure(d.size() == columns(), "d is one row");
  std::vector<long double> errors(columns());
  for (std::size_t j = 0; j < columns(); ++j)
    errors[j] = 0 - state_->long_plus(row, j, -d.value(0, j));
  return errors;
}

}  // namespace guardbit::exact
