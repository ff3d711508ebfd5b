#include "sim/workloads/gemm/plan.hpp"

#include <algorithm>
#include <utility>

#include "isa/number.hpp"
#include "isa/support/error.hpp"
#include "isa/support/parallel.hpp"
#include "sim/values/execution.hpp"
#include "traces/chains/recut.hpp"
#include "traces/matrices/sparsity.hpp"

namespace guardbit::workloads {
namespace {

Matrix rows_of(const Matrix& matrix, std::size_t first, std::size_t count) {
  return matrix.block(first, 0, count, matrix.columns());
}

/// The same, without a copy when all are wanted.
const Matrix& rows_of(const Matrix& matrix, std::size_t first, std::size_t count, Matrix& copy) {
  return count == matrix.rows() ? matrix : copy = rows_of(matrix, first, count);
}

Matrix tile_of(const Matrix& matrix, const Tile& tile) {
  return matrix.block(tile.row, tile.column, tile.rows, tile.columns);
}

/// Each column `times` over, up to `columns` of them.
Matrix repeated(const Matrix& scales, std::size_t times, std::size_t columns) {
  Matrix all(scales.format(), scales.rows(), columns);
  for (std::size_t row = 0; row < all.rows(); ++row) {
    for (std::size_t j = 0; j < columns; ++j) all.set(row, j, scales.get(row, j / times));
  }
  return all;
}

}  // namespace

GemmPlan::GemmPlan(Unit unit, const GemmOptions& options, const GemmInputs& inputs,
                   const Engine& engine, Purpose purpose)
    : unit_(std::move(unit)),
      options_(converted(unit_, options)),
      inputs_(inputs),
      use_(values::use_arithmetic(unit_, choose_for_types(unit_, options_), engine)),
      split_type_(find_split_type(options_.type)) {
  if (inputs.scale_a && options_.type != options.type)
    reject("convert_to computes scales of its own, so it takes values, and no --scale-a");
  check_recipe();
  check_shapes(inputs, false);
  choose_scales(purpose);
  cut_k();
  out_format_ = options.out_type.empty()
                    ? total_format()
                    : at_place("--out-type", [&] { return unit_.format(options.out_type); });
  if (use_.instruction.sparse) {
    positions_ = at_place(inputs.a.name, [&] {
      return matrices::sparse_positions(inputs.a.values, use_.instruction.sparse_chunk());
    });
  }
}

void GemmPlan::check_recipe() const {
  const Instruction& it = use_.instruction;
  const Scaling scaling = options_.scaling;
  const bool scaled = scaling != Scaling::none && scaling != Scaling::unstated;
  if (split_type_ != nullptr && (options_.sparse || options_.convert || scaled)) {
    reject(
        "{} splits dense f32 values in its own way, so it takes neither --sparse nor --convert, "
        "nor --scaling",
        split_type_->name);
  }
  if (it.scale && (options_.scales_lines() || (scaled && !needs_tensor_scales(it)))) {
    reject("{} has block scales of its own; leave out --scaling {}", it.name(), name_of(scaling));
  }
  if (scaled && std::max(it.a.bits(), it.b.bits()) > 16)
    reject("{} has the range that it needs; leave out --scaling {}", it.a.name(), name_of(scaling));
  if (scaling == Scaling::row && options_.scale_block != 0)
    reject("--scaling row has no blocks; use --scaling block with --scale-block");
  if (inputs_.scale_a.has_value() != inputs_.scale_b.has_value())
    reject("give both --scale-a and --scale-b, or neither to compute them");
  if (options_.scale_rounding && (inputs_.scale_a || (!it.scale && !scaled)))
    reject("--scale-rounding is for scales that are computed, as with --type mxfp8 or --scaling");
  if (!options_.partial_type.empty() && options_.split_k == 0)
    reject("--partial-type is the type of the slices' sums, so it needs --split-k");
  if (scaling == Scaling::block && options_.software_block() % promote() != 0) {
    reject("each block of {} values of k is promoted, so --promote must divide that",
           options_.software_block());
  }
  const std::size_t piece = scaling == Scaling::block ? options_.software_block() : promote();
  if (options_.split_k != 0 && options_.split_k % piece != 0)
    reject("--split-k {} must be a multiple of the {} values of k between promotions",
           options_.split_k, piece);
}

void GemmPlan::choose_scales(Purpose purpose) {
  const Instruction& it = use_.instruction;
  if (!it.scale && (options_.scales_lines() || options_.scaling == Scaling::tensor)) {
    const Format type =
        options_.scale_type.empty() ? formats::f32 : unit_.format(options_.scale_type);
    if (type.is_integer() || type.bits() > formats::f32.bits())
      reject("--scale-type {}: a kernel's scales are floats, up to f32", type.name());
    software_scales_ = workloads::software_scales(use_.arithmetic, options_, inputs_, type);
  } else if (inputs_.scale_a) {
    check_scales();
  } else if (needs_tensor_scales(it) && !options_.prescaled && options_.scaling != Scaling::none) {
    tensor_scales_ = purpose == Purpose::time
                         ? TensorScales{}
                         : choose_tensor_scales(use_.arithmetic, inputs_.a.values, inputs_.b.values,
                                                promote() != 0 ? std::min(promote(), k()) : k());
  }
}

void GemmPlan::cut_k() {
  Instruction promoted = use_.instruction;
  // A scale turns an integer sum into a float.
  if (software_scales_ && options_.promote == 0) promoted.d = formats::f32;
  interval_ = chains::promotion_interval(promoted, promote());
  if (split_type_ != nullptr) interval_ = passes() * padded(interval_);
  if (!options_.partial_type.empty()) {
    partial_format_ =
        at_place("--partial-type", [&] { return unit_.format(options_.partial_type); });
    if (partial_format_.is_integer()) reject("--partial-type must be a float type");
    if (tensor_scales_ && partial_format_.exponent_bits < formats::f32.exponent_bits)
      reject("tensor scales fill the range of f32, so --partial-type needs as much: bf16, say");
  }
  const std::size_t split_k = options_.split_k;
  const bool is_promotion =
      split_k == promote() && partial_format_ == formats::f32 && !software_scales_;
  if (split_k != 0 && !is_promotion) slice_ = split_k / promote() * interval_;
  const bool ends_block =
      options_.scaling == Scaling::block && promote() == options_.software_block();
  inner_interval_ = ends_block || slice_ == interval_ ? 0 : interval_;
}

void GemmPlan::check_scales() const {
  const auto& scale_a = inputs_.scale_a;
  const auto& scale_b = inputs_.scale_b;
  if (!use_.instruction.scale) {
    reject(
        "{} takes no block scales; add --scale-type ue8m0 or ue4m3, or --scaling for a kernel's "
        "own",
        use_.instruction.name());
  }
  for (const NamedMatrix* scales : {&*scale_a, &*scale_b}) {
    for (std::size_t i = 0; i < scales->values.size(); ++i) {
      const double value = scales->values.value(0, i);
      const Converted scale = from_double(*use_.instruction.scale, value);
      if (!scale.inexact) continue;
      reject("{}: has the scale {}, which {} cannot hold; the nearest is {}", scales->name, value,
             use_.instruction.scale->name(), to_double(*use_.instruction.scale, scale.bits));
    }
  }
  const std::size_t blocks = (k() + logical_block() - 1) / logical_block();
  if (scale_a->values.rows() != m() || scale_a->values.columns() != blocks) {
    reject("{} is {} × {}; a scale for each {} values of A makes {} × {}", scale_a->name,
           scale_a->values.rows(), scale_a->values.columns(), logical_block(), m(), blocks);
  }
  if (scale_b->values.rows() != n() || scale_b->values.columns() != blocks) {
    reject("{} is {} × {}; a scale for each {} values of B makes {} × {}", scale_b->name,
           scale_b->values.columns(), scale_b->values.rows(), logical_block(), blocks, n());
  }
}

std::string GemmPlan::preparation() const {
  const Instruction& it = use_.instruction;
  const TensorScales scales = tensor_scales_.value_or(TensorScales{});
  const matrices::Dithering draws =
      options_.convert == Rounding::sr ? use_.dithering : matrices::Dithering{};
  // A narrow accumulator lowers what software's scales reach for.
  const double reach =
      software_scales_
          ? reach_of(use_.arithmetic,
                     std::max<std::size_t>(promote() != 0 ? std::min(promote(), k()) : k(), 1))
                .first
          : 0;
  return fmt::format("{} {} {} {} {} {} {} {} {} {} {} {} {} {}", it.a.name(), it.b.name(),
                     it.sparse_chunk(), it.scale.value_or(Format{}).name(), it.scale_block,
                     inputs_.c ? total_format().name() : "", passes() != 1 ? promote() : 0,
                     passes() != 1 ? padded(1) : 0, scales.a, scales.b, draws.seed,
                     draws.random_bits, name_of(options_.scaling), reach);
}

std::size_t GemmPlan::logical_block() const {
  const std::size_t stored = std::max(options_.scale_block, use_.instruction.scale_block);
  return stored * (use_.instruction.sparse ? 2 : 1);
}

std::size_t GemmPlan::padded(std::size_t products) const {
  const std::size_t length = use_.arithmetic.instruction.products();
  return (products + length - 1) / length * length;
}

Matrix GemmPlan::elements(const Matrix& values, bool of_a, const matrices::Dithering& place,
                          Matrix& scales, matrices::ConversionCounts& counts) const {
  const Instruction& it = use_.instruction;
  const Format& format = of_a ? it.a : it.b;
  if (!it.scale && !software_scales_)
    return matrices::quantise(values, format, options_.convert, counts, place);
  const std::optional<NamedMatrix>& given = of_a ? inputs_.scale_a : inputs_.scale_b;
  Matrix quotients;
  if (software_scales_) {
    const Matrix& own = of_a ? software_scales_->a : software_scales_->b;
    if (!given)
      quotients =
          f32_quotients(values, rows_of(own, place.row, values.rows()), software_scales_->block);
  } else if (given) {
    scales = rows_of(given->values, place.row, values.rows()).converted(*it.scale);
  } else {
    if (tensor_scales_)
      quotients =
          matrices::divide_by_tensor_scale(values, of_a ? tensor_scales_->a : tensor_scales_->b);
    const Matrix& blocks = tensor_scales_ ? quotients : values;
    scales = matrices::compute_scales(blocks, format, *it.scale, logical_block(),
                                      options_.scale_rounding);
    quotients = matrices::divide_by_scales(blocks, scales, logical_block());
  }
  if (it.scale && options_.scale_block > it.scale_block) {
    const std::size_t block = it.scale_block * (it.sparse ? 2UL : 1UL);
    scales = repeated(scales, logical_block() / block, (k() + block - 1) / block);
  }
  return matrices::quantise_elements(given ? values : quotients, format, options_.convert, counts,
                                     place);
}

Matrix GemmPlan::converted_rows(bool of_a, std::size_t first, std::size_t count, Matrix& scales,
                                matrices::ConversionCounts& counts, int threads) const {
  const auto convert = [&](std::size_t from, std::size_t rows, Matrix& own_scales,
                           matrices::ConversionCounts& own_counts) {
    Matrix copy;
    const auto operand = of_a ? matrices::Converting::a : matrices::Converting::b;
    return elements(rows_of((of_a ? inputs_.a : inputs_.b).values, from, rows, copy), of_a,
                    use_.dithering.of(operand, from), own_scales, own_counts);
  };
  // Scaling goes through several wide copies, which should stay in the cache.
  constexpr std::size_t strip_values = 1 << 15;
  const std::size_t strip = strip_values / (k() + 1) + 1;
  const bool is_scaled = use_.instruction.scale || software_scales_;
  if (count <= strip || (!is_scaled && threads == 1)) return convert(first, count, scales, counts);

  Matrix all = convert(first, strip, scales, counts).block(0, 0, count, k());
  if (!scales.empty()) scales = scales.block(0, 0, count, scales.columns());
  std::vector<matrices::ConversionCounts> more((count - 1) / strip);
  parallel_for(more.size(), threads, [&](std::size_t i) {
    const std::size_t row = (i + 1) * strip;
    Matrix own_scales;
    all.paste(convert(first + row, std::min(strip, count - row), own_scales, more[i]), row, 0);
    if (!scales.empty()) scales.paste(own_scales, row, 0);
  });
  for (const matrices::ConversionCounts& each : more) counts += each;
  return all;
}

Operands GemmPlan::operands(const Tile& tile, Conversions& counts, int threads) const {
  const Instruction& instruction = use_.instruction;
  Operands operands;
  if (split_type_ != nullptr) {
    Matrix a_copy;
    Matrix b_copy;
    operands = split_operands(*split_type_, rows_of(inputs_.a.values, tile.row, tile.rows, a_copy),
                              rows_of(inputs_.b.values, tile.column, tile.columns, b_copy),
                              promote() != 0 ? promote() : std::max<std::size_t>(k(), 1), padded(1),
                              counts.a, counts.b);
  } else {
    const int each = std::max(thread_count(threads) / 2, 1);
    parallel_for(2, threads, [&](std::size_t side) {
      if (side == 0) {
        operands.a = converted_rows(true, tile.row, tile.rows, operands.scale_a, counts.a, each);
      } else {
        operands.b =
            converted_rows(false, tile.column, tile.columns, operands.scale_b, counts.b, each);
      }
    });
    operands.scale_block = instruction.scale_block;
  }
  if (instruction.sparse) {
    operands.chunk = instruction.sparse_chunk();
    operands.positions = rows_of(positions_, tile.row, tile.rows);
    operands.a = matrices::stored_half(operands.a, operands.positions, operands.chunk);
    operands.b = operands.b.block(0, 0, tile.columns, 2 * operands.products());
  }
  operands.origin = {.row = tile.row, .column = tile.column};
  return operands;
}

Operands GemmPlan::meant(Operands operands) const {
  if (software_scales_) return software_scales_->attached_to(std::move(operands));
  return tensor_scales_ ? tensor_scales_->folded_into(std::move(operands)) : std::move(operands);
}

TileProblem GemmPlan::problem(const Tile& tile, int threads) const {
  TileProblem problem;
  Conversions& counts = problem.conversions;
  problem.operands = operands(tile, counts, threads);
  const Format format = total_format();
  problem.c = inputs_.c ? matrices::quantise(tile_of(inputs_.c->values, tile), format,
                                             Rounding::rne, counts.c)
                        : Matrix(format, tile.rows, tile.columns);
  return problem;
}

TileProblem GemmPlan::original(const Tile& tile) const {
  TileProblem problem{{.a = rows_of(inputs_.a.values, tile.row, tile.rows),
                       .b = rows_of(inputs_.b.values, tile.column, tile.columns)}};
  problem.is_original = true;
  if (inputs_.scale_a) {
    const auto& own = software_scales_;
    const auto scaled = [&](const Matrix& values, const Matrix& scales, std::size_t first) {
      return matrices::times_scales(values, rows_of(scales, first, values.rows()),
                                    own ? own->block : logical_block());
    };
    problem.operands.a =
        scaled(problem.operands.a, own ? own->a : inputs_.scale_a->values, tile.row);
    problem.operands.b =
        scaled(problem.operands.b, own ? own->b : inputs_.scale_b->values, tile.column);
  }
  problem.c =
      inputs_.c ? tile_of(inputs_.c->values, tile) : Matrix(formats::f32, tile.rows, tile.columns);
  return problem;
}

Matrix GemmPlan::seed(Matrix c) const {
  if (!rescales()) return c;
  return Matrix(interval_ != 0 ? formats::f32 : use_.arithmetic.accumulator, c.rows(), c.columns());
}

Matrix GemmPlan::compute(Engine& engine, const TileProblem& problem,
                         const SoftwareWatcher& watcher) const {
  return compute(engine, problem.operands, problem.c, watcher);
}

Matrix GemmPlan::compute(Engine& engine, const Operands& operands, Matrix c,
                         const SoftwareWatcher& watcher) const {
  if (!tensor_scales_) return accumulate(engine, operands, std::move(c), watcher);
  Matrix d = tensor_scales_->epilogue(accumulate(engine, operands, seed(c), watcher), c);
  engine::write_nans(use_.arithmetic, d);
  return d;
}

Matrix GemmPlan::accumulate(Engine& engine, const Operands& operands, Matrix d,
                            const SoftwareWatcher& watcher) const {
  values::use_unit(engine, unit_);
  if (operands.products() == 0) return d;
  if (slice_ == 0) return add_slice(engine, operands, 0, std::move(d), watcher);
  for (std::size_t first = 0; first < operands.products(); first += slice_) {
    const Operands slice = operands.slice(first, std::min(slice_, operands.products() - first));
    const Matrix zeros =
        software_scales_ ? Matrix(formats::f32, d.rows(), d.columns()) : zero_sums(slice);
    matrices::ConversionCounts unused;
    const Matrix partial = matrices::quantise(add_slice(engine, slice, first, zeros, watcher),
                                              partial_format_, Rounding::rne, unused);
    engine::add_promoted(partial, d);
    if (watcher) watcher({first + slice.products(), true, 1, partial.value(0, 0), d.value(0, 0)});
  }
  engine::write_nans(use_.arithmetic, d);
  return d;
}

Matrix GemmPlan::add_slice(Engine& engine, const Operands& operands, std::size_t first, Matrix d,
                           const SoftwareWatcher& watcher) const {
  if (!software_scales_) return add_products(engine, operands, std::move(d));
  const std::size_t block = software_scales_->block / (operands.is_sparse() ? 2 : 1);
  for (std::size_t at = 0; at < operands.products(); at += block) {
    const std::size_t count = std::min(block, operands.products() - at);
    const std::size_t index = (first + at) / block;
    const Matrix sums = count == operands.products()
                            ? add_products(engine, operands, zero_sums(operands))
                            : add_products(engine, operands.slice(at, count), zero_sums(operands));
    software_scales_->add(sums, operands, index, d);
    if (!watcher) continue;
    const float factor =
        software_scales_->factor(operands.origin.row, operands.origin.column, index);
    watcher({first + at + count, false, factor, sums.value(0, 0), d.value(0, 0)});
  }
  engine::write_nans(use_.arithmetic, d);
  return d;
}

Matrix GemmPlan::zero_sums(const Operands& operands) const {
  return {inner_interval_ != 0 ? formats::f32 : use_.arithmetic.accumulator, operands.m(),
          operands.n()};
}

Matrix GemmPlan::add_products(Engine& engine, const Operands& operands, Matrix d) const {
  if (split_type_ != nullptr && can_make_nan(use_.arithmetic, operands)) {
    accumulate_dropping_nans(engine, use_.arithmetic, operands, passes(), inner_interval_, d);
  } else if (inner_interval_ != 0) {
    engine.accumulate_promoted(use_.arithmetic, operands, inner_interval_, d);
  } else {
    engine.accumulate(use_.arithmetic, operands, d);
  }
  return d;
}

}  // namespace guardbit::workloads
