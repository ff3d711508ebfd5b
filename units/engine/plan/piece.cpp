#include "units/engine/plan/piece.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "isa/support/error.hpp"
#include "isa/support/parallel.hpp"
#include "units/arithmetic/reference.hpp"
#include "units/engine/engine.hpp"

namespace guardbit::engine::lanes {
namespace {

using Indices = std::vector<std::size_t>;

Indices count_from(std::size_t first, std::size_t count) {
  Indices indices(count);
  std::iota(indices.begin(), indices.end(), first);
  return indices;
}

bool any_open(const std::uint8_t* open, std::size_t count) {
  return count != 0 && std::memchr(open, 1, count) != nullptr;
}

Indices open_columns(const Piece& piece, const Indices& rows) {
  const std::size_t width = piece.columns.size();
  std::vector<std::uint8_t> open(width);
  for (const std::size_t row : rows) {
    for (std::size_t j = 0; j < width; ++j) open[j] |= piece.open[row * width + j];
  }
  Indices columns;
  for (std::size_t j = 0; j < width; ++j) {
    if (open[j] != 0) columns.push_back(j);
  }
  return columns;
}

/// Settles the open outputs in some of the piece's rows.
void settle_rows(Piece& piece, const Indices& rows, std::span<const Attempt> attempts) {
  if (rows.empty()) return;
  const Indices columns = open_columns(piece, rows);
  Piece part{.d = Matrix(piece.d.format(), rows.size(), columns.size())};
  for (const std::size_t row : rows) part.rows.push_back(piece.rows[row]);
  for (const std::size_t column : columns) part.columns.push_back(piece.columns[column]);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (std::size_t j = 0; j < columns.size(); ++j) {
      part.d.set(i, j, piece.d.get(rows[i], columns[j]));
      part.open.push_back(piece.open[rows[i] * piece.columns.size() + columns[j]]);
    }
  }
  settle(part, attempts);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (std::size_t j = 0; j < columns.size(); ++j) {
      piece.d.set(rows[i], columns[j], part.d.get(i, j));
      piece.open[rows[i] * piece.columns.size() + columns[j]] = 0;
    }
  }
}

Bits promoted_dot(const Product& product, std::size_t row, std::size_t column, Matrix total) {
  make_reference_engine(1)->accumulate_promoted(
      product.arithmetic, product.operands.outputs(row, column, 1, 1), product.interval, total);
  return total.get(0, 0);
}

}  // namespace

Piece Piece::rectangle(const Matrix& d, std::size_t row, std::size_t column, std::size_t rows,
                       std::size_t columns) {
  return of_rows(d, count_from(row, std::min(rows, d.rows() - row)), column, columns);
}

Piece Piece::of_rows(const Matrix& d, Indices rows, std::size_t column, std::size_t columns) {
  columns = std::min(columns, d.columns() - column);
  Matrix own(d.format(), rows.size(), columns);
  for (std::size_t i = 0; i < rows.size(); ++i)
    std::memcpy(own.row_data(i), d.row_data(rows[i]) + column * d.format().bytes(),
                own.row_bytes());
  std::vector<std::uint8_t> open(own.size(), 1);
  return {std::move(rows), count_from(column, columns), std::move(own), std::move(open)};
}

void Piece::copy_to(Matrix& to) const {
  for (std::size_t i = 0; i < rows.size(); ++i)
    std::memcpy(to.row_data(rows[i]) + columns[0] * d.format().bytes(), d.row_data(i),
                d.row_bytes());
}

Piece Piece::diagonal(const Matrix& d, std::size_t first, std::size_t count) {
  count = std::min(count, d.rows() - first);
  Piece piece{count_from(first, count), count_from(first, count), Matrix(d.format(), count, count),
              std::vector<std::uint8_t>(count * count)};
  for (std::size_t i = 0; i < count; ++i) {
    piece.d.set(i, i, d.get(first + i, 0));
    piece.open[i * count + i] = 1;
  }
  return piece;
}

void Piece::copy_diagonal_to(Matrix& to) const {
  for (std::size_t i = 0; i < rows.size(); ++i) to.set(rows[i], 0, d.get(i, i));
}

void settle(Piece& piece, std::span<const Attempt> attempts) {
  ensure(!attempts.empty(), "the last attempt closes every output");
  attempts.front()(piece);
  if (!any_open(piece.open.data(), piece.open.size())) return;

  // A hard value in A opens a row, and one in B a column. Apart, each kind is a thin rectangle.
  const std::size_t width = piece.columns.size();
  Indices full_rows;
  Indices other_rows;
  for (std::size_t row = 0; row < piece.rows.size(); ++row) {
    const std::uint8_t* open = piece.open.data() + row * width;
    const auto count = static_cast<std::size_t>(std::count(open, open + width, 1));
    if (count != 0) (2 * count > width ? full_rows : other_rows).push_back(row);
  }
  settle_rows(piece, full_rows, attempts.subspan(1));
  settle_rows(piece, other_rows, attempts.subspan(1));
}

Attempt reference_attempt(const Product& product, int threads) {
  return [&product, threads](Piece& piece) {
    const arithmetic::Reference reference(product.arithmetic);
    const std::size_t width = piece.columns.size();
    parallel_for(piece.rows.size(), threads, [&](std::size_t i) {
      for (std::size_t j = 0; j < width; ++j) {
        if (std::exchange(piece.open[i * width + j], 0) == 0) continue;
        const std::size_t row = piece.rows[i];
        const std::size_t column = piece.columns[j];
        piece.d.set(i, j,
                    product.interval == 0
                        ? reference.dot(product.operands, row, column, piece.d.get(i, j))
                        : promoted_dot(product, row, column, piece.d.block(i, j, 1, 1)));
      }
    });
  };
}

}  // namespace guardbit::engine::lanes
