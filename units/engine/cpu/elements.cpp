#include "units/engine/cpu/elements.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <list>
#include <mutex>
#include <vector>

#include "units/engine/plan/scalar.hpp"

namespace guardbit::engine::cpu {
namespace {

const float* table_of(const Format& format) {
  static std::mutex mutex;
  static std::list<std::pair<Format, std::vector<float>>> tables;
  const std::scoped_lock lock(mutex);
  for (const auto& [known, table] : tables) {
    if (known == format) return table.data();
  }
  std::vector<float> table(std::size_t{1} << 8 * format.bytes());
  for (std::size_t bits = 0; bits < table.size(); ++bits) {
    table[bits] = static_cast<float>(lanes::value_of(format, bits));
  }
  return tables.emplace_back(format, std::move(table)).second.data();
}

template <class Word, class Real, class Decode>
void read_words(const Matrix& matrix, Stride from, Real* to, std::size_t to_step, Decode decode) {
  const std::uint8_t* bytes = matrix.bytes().data() + from.first * sizeof(Word);
#pragma GCC unroll 4
  for (std::size_t i = 0; i < from.count; ++i) {
    Word word;
    std::memcpy(&word, bytes + i * from.step * sizeof word, sizeof word);
    to[i * to_step] = static_cast<Real>(decode(word));
  }
}

}  // namespace

ElementReader::ElementReader(const Matrix& matrix) : matrix_(matrix) {
  const Format& format = matrix.format();
  if (!matrix.empty() && format.bytes() <= 2 && format.exponent_bits <= 8)
    table_ = table_of(format);
}

template <class Real>
void ElementReader::read(const Stride& from, Real* to, std::size_t to_step) const {
  const Format& format = matrix_.format();
  const auto look_up = [table = table_](std::size_t word) { return table[word]; };
  if (table_ != nullptr && format.bytes() == 1) {
    read_words<std::uint8_t>(matrix_, from, to, to_step, look_up);
  } else if (table_ != nullptr) {
    read_words<std::uint16_t>(matrix_, from, to, to_step, look_up);
  } else if (format == formats::f32 || format == formats::tf32) {
    const auto kept = static_cast<std::uint32_t>(~low_mask(format.ignored_bits));
    read_words<std::uint32_t>(matrix_, from, to, to_step, [=](std::uint32_t word) {
      return std::bit_cast<float>(word & kept);
    });
  } else if (format == formats::f64) {
    read_words<double>(matrix_, from, to, to_step, [](double word) { return word; });
  } else {
    for (std::size_t i = 0; i < from.count; ++i) {
      const Bits bits = matrix_.get(0, from.first + i * from.step);
      to[i * to_step] = static_cast<Real>(lanes::value_of(format, bits));
    }
  }
}

template <class Real>
void ElementReader::read_repeated(std::size_t row, std::size_t first, std::size_t count,
                                  std::size_t repeat, Real* to, std::size_t to_step) const {
  for (std::size_t i = 0; i < count;) {
    const std::size_t column = (first + i) / repeat;
    const auto value = static_cast<Real>(at(row, column));
    const std::size_t end = std::min(count, (column + 1) * repeat - first);
    for (; i < end; ++i) to[i * to_step] = value;
  }
}

void ElementReader::prefetch(std::size_t row, std::size_t first, std::size_t count) const {
  constexpr std::size_t cache_line = 64;
  if (row >= matrix_.rows()) return;
  const std::size_t bytes = matrix_.format().bytes();
  const std::size_t end = std::min(first + count, matrix_.columns()) * bytes;
  for (std::size_t at = first * bytes; at < end; at += cache_line) {
    __builtin_prefetch(matrix_.row_data(row) + at);
  }
}

double ElementReader::at(std::size_t row, std::size_t column) const {
  const Bits bits = matrix_.get(row, column);
  return table_ != nullptr ? table_[bits] : lanes::value_of(matrix_.format(), bits);
}

template <class Real>
void write_elements(const Real* from, Matrix& matrix, const Stride& to) {
  const Format format = matrix.format();
  const auto [first, count, step] = to;
  if (format != formats::f32) {
    for (std::size_t i = 0; i < count; ++i) {
      matrix.set(0, first + i * step, lanes::bits_of(format, from[i]));
    }
    return;
  }
  std::uint8_t* bytes = matrix.bytes().data() + first * sizeof(float);
  for (std::size_t i = 0; i < count; ++i) {
    const auto value = static_cast<float>(from[i]);
    const auto nan = static_cast<std::uint32_t>(canonical_nan(formats::f32));
    const std::uint32_t bits = value != value ? nan : std::bit_cast<std::uint32_t>(value);
    std::memcpy(bytes + i * step * sizeof bits, &bits, sizeof bits);
  }
}

template void ElementReader::read(const Stride&, float*, std::size_t) const;
template void ElementReader::read(const Stride&, double*, std::size_t) const;
template void ElementReader::read_repeated(std::size_t, std::size_t, std::size_t, std::size_t,
                                           float*, std::size_t) const;
template void ElementReader::read_repeated(std::size_t, std::size_t, std::size_t, std::size_t,
                                           double*, std::size_t) const;
template void write_elements(const float*, Matrix&, const Stride&);
template void write_elements(const double*, Matrix&, const Stride&);

}  // namespace guardbit::engine::cpu
