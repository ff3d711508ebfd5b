#include "isa/matrix.hpp"

#include <algorithm>

#include "isa/number.hpp"
#include "isa/support/error.hpp"

namespace guardbit::inline isa {
namespace {

/// How many of `count` places from `first` on lie below `end`.
std::size_t inside(std::size_t first, std::size_t count, std::size_t end) {
  return first >= end ? 0 : std::min(count, end - first);
}

/// Turns 4 × 4 elements of four bytes, as most files hold, in vectors.
void transpose_words(const std::uint8_t* source, std::size_t source_stride, std::uint8_t* target,
                     std::size_t target_stride) {
  using Four = std::uint32_t __attribute__((vector_size(16)));
  Four x[4];
#pragma GCC unroll 4
  for (std::size_t i = 0; i < 4; ++i) std::memcpy(&x[i], source + i * source_stride, sizeof(Four));
#pragma GCC unroll 2
  for (int pass = 0; pass < 2; ++pass) {
    const Four mixed[] = {__builtin_shufflevector(x[0], x[2], 0, 4, 1, 5),
                          __builtin_shufflevector(x[0], x[2], 2, 6, 3, 7),
                          __builtin_shufflevector(x[1], x[3], 0, 4, 1, 5),
                          __builtin_shufflevector(x[1], x[3], 2, 6, 3, 7)};
    std::memcpy(x, mixed, sizeof x);
  }
#pragma GCC unroll 4
  for (std::size_t i = 0; i < 4; ++i) std::memcpy(target + i * target_stride, &x[i], sizeof(Four));
}

template <std::size_t bytes>
void transpose(const Matrix& from, Matrix& to, std::size_t first) {
  constexpr std::size_t tile = 32;  // keeps both sides in the first-level cache
  for (std::size_t top = 0; top < from.rows(); top += tile) {
    const std::size_t rows = inside(top, tile, from.rows());
    const std::size_t stride = from.row_bytes();
    std::size_t column = 0;
    for (; bytes == 4 && rows == tile && column + 4 <= from.columns(); column += 4) {
      for (std::size_t row = top; row < top + tile; row += 4) {
        transpose_words(from.row_data(row) + column * bytes, stride,
                        to.row_data(column) + (first + row) * bytes, to.row_bytes());
      }
    }
    for (; column < from.columns(); ++column) {
      const std::uint8_t* source = from.row_data(top) + column * bytes;
      std::uint8_t* target = to.row_data(column) + (first + top) * bytes;
      for (std::size_t i = 0; i < rows; ++i) {
        std::memcpy(target + i * bytes, source + i * stride, bytes);
      }
    }
  }
}

}  // namespace

double Matrix::value(std::size_t row, std::size_t column) const {
  return to_double(format_, get(row, column));
}

Matrix Matrix::block(std::size_t row, std::size_t column, std::size_t rows,
                     std::size_t columns) const {
  Matrix result(format_, rows, columns);
  const std::size_t bytes = inside(column, columns, columns_) * element_bytes_;
  for (std::size_t i = 0; bytes != 0 && i < inside(row, rows, rows_); ++i) {
    std::memcpy(result.row_data(i), row_data(row + i) + column * element_bytes_, bytes);
  }
  return result;
}

void Matrix::paste(const Matrix& source, std::size_t row, std::size_t column) {
  ensure(source.format_ == format_, "a matrix is pasted into one of its format");
  const std::size_t bytes = inside(column, source.columns_, columns_) * element_bytes_;
  for (std::size_t i = 0; bytes != 0 && i < inside(row, source.rows_, rows_); ++i) {
    std::memcpy(row_data(row + i) + column * element_bytes_, source.row_data(i), bytes);
  }
}

void Matrix::paste_transposed(const Matrix& source, std::size_t column) {
  ensure(source.format_ == format_ && source.columns_ == rows_ && column + source.rows_ <= columns_,
         "a matrix's rows fit the columns that they become");
  switch (element_bytes_) {
    case 1: return transpose<1>(source, *this, column);
    case 2: return transpose<2>(source, *this, column);
    case 4: return transpose<4>(source, *this, column);
    default: return transpose<8>(source, *this, column);
  }
}

Matrix Matrix::transposed() const {
  Matrix result(format_, columns_, rows_);
  result.paste_transposed(*this, 0);
  return result;
}

Matrix Matrix::converted(const Format& to, Rounding rounding) const {
  if (to == format_) return *this;
  Matrix result(to, rows_, columns_);
  for (std::size_t i = 0; i < size(); ++i)
    result.set(0, i, convert(format_, get(0, i), to, rounding));
  return result;
}

}  // namespace guardbit::inline isa
