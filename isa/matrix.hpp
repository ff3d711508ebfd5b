#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "isa/format.hpp"
#include "isa/rounding.hpp"

namespace guardbit::inline isa {

/// Bit patterns of one format, row by row, each in format().bytes() little-endian bytes.
class Matrix {
 public:
  Matrix() = default;
  /// All bits zero.
  Matrix(const Format& format, std::size_t rows, std::size_t columns)
      : format_(format),
        rows_(rows),
        columns_(columns),
        element_bytes_(format.bytes()),
        bytes_(rows * columns * element_bytes_) {}

  const Format& format() const { return format_; }
  std::size_t rows() const { return rows_; }
  std::size_t columns() const { return columns_; }
  std::size_t size() const { return rows_ * columns_; }
  bool empty() const { return bytes_.empty(); }

  /// In row 0, `column` may run on through the later rows, up to size().
  Bits get(std::size_t row, std::size_t column) const {
    const std::uint8_t* at = bytes_.data() + (row * columns_ + column) * element_bytes_;
    switch (element_bytes_) {
      case 1: return *at;
      case 2: return load<std::uint16_t>(at);
      case 4: return load<std::uint32_t>(at);
      default: return load<std::uint64_t>(at);
    }
  }

  void set(std::size_t row, std::size_t column, Bits bits) {
    std::uint8_t* at = bytes_.data() + (row * columns_ + column) * element_bytes_;
    switch (element_bytes_) {
      case 1: *at = static_cast<std::uint8_t>(bits); break;
      case 2: std::memcpy(at, &bits, 2); break;
      case 4: std::memcpy(at, &bits, 4); break;
      default: std::memcpy(at, &bits, 8); break;
    }
  }

  double value(std::size_t row, std::size_t column) const;

  std::span<std::uint8_t> bytes() { return bytes_; }
  std::span<const std::uint8_t> bytes() const { return bytes_; }
  std::uint8_t* row_data(std::size_t row) { return bytes_.data() + row * row_bytes(); }
  const std::uint8_t* row_data(std::size_t row) const { return bytes_.data() + row * row_bytes(); }
  std::size_t row_bytes() const { return columns_ * element_bytes_; }

  /// A copy of a rectangle. What lies past the edges is zero bits, as a masked load gives.
  Matrix block(std::size_t row, std::size_t column, std::size_t rows, std::size_t columns) const;
  /// Copies `source`, of the same format, to (row, column). What lies past the edges is dropped.
  void paste(const Matrix& source, std::size_t row, std::size_t column);
  /// Makes the rows of `source` its columns from `column` on.
  void paste_transposed(const Matrix& source, std::size_t column);
  Matrix transposed() const;
  /// Every element through convert().
  Matrix converted(const Format& to, Rounding rounding = Rounding::rne) const;

  bool operator==(const Matrix&) const = default;

 private:
  template <class Word>
  static Word load(const std::uint8_t* at) {
    Word word;
    std::memcpy(&word, at, sizeof word);
    return word;
  }

  Format format_;
  std::size_t rows_ = 0;
  std::size_t columns_ = 0;
  std::size_t element_bytes_ = 1;
  std::vector<std::uint8_t> bytes_;
};

}  // namespace guardbit::inline isa
