#include "traces/matrices/quantise.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <span>
#include <vector>

#include "isa/number.hpp"
#include "units/engine/cpu/elements.hpp"

namespace guardbit::matrices {
namespace {

using formats::f32;

/// Exact. The CPU widens only normal values, since a host program may have it flush the others.
Matrix widened_to_f64(const Matrix& values) {
  Matrix result(formats::f64, values.rows(), values.columns());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto x = std::bit_cast<float>(static_cast<std::uint32_t>(values.get(0, i)));
    result.set(0, i,
               std::isnormal(x) ? std::bit_cast<Bits>(double{x})
                                : from_double(formats::f64, values.value(0, i)).bits);
  }
  return result;
}

Matrix as_tf32(const Matrix& values, ConversionCounts& counts) {
  Matrix result(formats::tf32, values.rows(), values.columns());
  const Bits ignored = low_mask(formats::tf32.ignored_bits);
  for (std::size_t i = 0; i < values.size(); ++i) {
    Converted converted =
        values.format() == f32 ? Converted{values.get(0, i)} : from_double(f32, values.value(0, i));
    if ((converted.bits & ignored) != 0) {
      const Kind seen = decode(formats::tf32, converted.bits).kind;
      converted.inexact |= seen != Kind::nan;
      converted.flushed |= seen == Kind::zero;
    }
    counts.add(converted);
    result.set(0, i, converted.bits);
  }
  return result;
}

constexpr std::size_t block_length = 256;
using ValueBlock = std::array<double, block_length>;

/// Calls body(first, count, block) for all the values, as doubles, in blocks padded with zeros.
/// Their fixed length lets the compiler vectorise.
template <class Body>
void for_each_block(const Matrix& values, Body body) {
  const engine::cpu::ElementReader reader(values);
  ValueBlock block;
  for (std::size_t first = 0; first < values.size(); first += block.size()) {
    const std::size_t count = std::min(block.size(), values.size() - first);
    reader.read({first, count}, block.data());
    std::fill(block.begin() + count, block.end(), 0.0);
    body(first, count, block);
  }
}

/// To nearest even.
Matrix as_integers(const Matrix& values, const Format& to, ConversionCounts& counts) {
  Matrix result(to, values.rows(), values.columns());
  const double least = to_double(to, largest(to, true));
  const double most = largest_value(to);
  const Bits mask = low_mask(to.bits());
  ConversionCounts own;
  for_each_block(values, [&](std::size_t first, std::size_t count, const ValueBlock& block) {
    for (std::size_t i = 0; i < count; ++i) {
      const double whole = (block[i] + 0x1.8p52) - 0x1.8p52;
      const bool inexact = whole != block[i];
      const Converted converted =
          whole >= least && whole <= most
              ? Converted{static_cast<Bits>(static_cast<std::int64_t>(whole)) & mask, inexact,
                          false, static_cast<bool>(inexact & (whole == 0))}
              : from_double(to, block[i]);
      own.add(converted);
      result.set(0, first + i, converted.bits);
    }
  });
  counts += own;
  return result;
}

using Two = double __attribute__((vector_size(2 * sizeof(double))));

Two two_at(const double* x) { return Two{x[0], x[1]}; }

/// NaN unless all are finite.
double largest_size(std::span<const double> values) {
  Two most{};
  Two zeros{};
  const auto add = [&](Two x, Two y) {
    const auto larger = [](Two p, Two q) { return p > q ? p : q; };
    most = larger(most, larger(larger(x, -x), larger(y, -y)));
    zeros += x * 0 + y * 0;
  };
  std::size_t i = 0;
  for (; i + 4 <= values.size(); i += 4) add(two_at(&values[i]), two_at(&values[i + 2]));
  for (; i < values.size(); ++i) add(Two{values[i]}, Two{});
  return std::max(most[0], most[1]) + zeros[0] + zeros[1];
}

template <class Combine>
Matrix with_scales(const Matrix& values, const Matrix& scales, std::size_t block, Combine combine) {
  Matrix result(formats::f64, values.rows(), values.columns());
  const engine::cpu::ElementReader reader(values);
  const engine::cpu::ElementReader scale_reader(scales);
  std::vector<double> line(values.columns());
  for (std::size_t row = 0; row < values.rows() && !line.empty(); ++row) {
    reader.read({row * line.size(), line.size()}, line.data());
    for (std::size_t first = 0; first < line.size(); first += block) {
      const double scale = scale_reader.at(row, first / block);
      const std::size_t end = std::min(first + block, line.size());
      std::size_t k = first;
      for (; k + 2 <= end; k += 2) {
        const Two both = combine(two_at(&line[k]), scale);
        std::memcpy(&line[k], &both, sizeof both);
      }
      for (; k < end; ++k) line[k] = combine(line[k], scale);
    }
    std::memcpy(result.row_data(row), line.data(), result.row_bytes());
  }
  return result;
}

}  // namespace

void ConversionCounts::add(const Converted& converted) {
  changed += converted.inexact;
  overflowed += converted.overflowed;
  flushed += converted.flushed;
}

ConversionCounts& ConversionCounts::operator+=(const ConversionCounts& other) {
  values += other.values;
  changed += other.changed;
  overflowed += other.overflowed;
  flushed += other.flushed;
  return *this;
}

Matrix quantise(const Matrix& values, const Format& to, std::optional<Rounding> rounding,
                ConversionCounts& counts, const Dithering& dithering) {
  counts.values += values.size();
  if (values.format() == to) return values;
  if (to == formats::tf32 && !rounding) return as_tf32(values, counts);
  if (to == formats::f64 && values.format() == f32) return widened_to_f64(values);
  const Rounding mode = rounding.value_or(Rounding::rne);
  if (mode == Rounding::rne && can_narrow(values.format(), to)) return narrowed(values, to, counts);
  if (mode == Rounding::rne && to.is_integer() && to.bits() <= 32)
    return as_integers(values, to, counts);
  Matrix result(to, values.rows(), values.columns());
  const int bits = mode == Rounding::sr ? dithering.random_bits : 0;
  for (std::size_t row = 0; row < values.rows(); ++row) {
    const std::uint32_t key = dithering.key_of(row);
    for (std::size_t k = 0; k < values.columns(); ++k) {
      const Dither dither{bits, bits != 0 ? draw(key + place_key(k, 0), bits) : 0};
      const Converted converted = from_double(to, values.value(row, k), mode, dither);
      counts.add(converted);
      result.set(row, k, converted.bits);
    }
  }
  return result;
}

Matrix quantise_elements(const Matrix& values, const Format& to, std::optional<Rounding> rounding,
                         ConversionCounts& counts, const Dithering& dithering) {
  Matrix elements = quantise(values, to, rounding, counts, dithering);
  const Bits infinities[] = {from_double(to, INFINITY).bits, from_double(to, -INFINITY).bits};
  for (std::size_t i = 0; to.has_infinity() && i < elements.size(); ++i) {
    if (elements.get(0, i) != infinities[0] && elements.get(0, i) != infinities[1]) continue;
    const Number element = decode(to, elements.get(0, i));
    if (element.kind == Kind::infinity && std::isfinite(values.value(0, i)))
      elements.set(0, i, largest(to, element.negative));
  }
  return elements;
}

double tensor_scale(const Matrix& values, double reach) {
  ValueBlock largest{};
  for_each_block(values, [&](std::size_t, std::size_t, const ValueBlock& block) {
    for (std::size_t i = 0; i < block.size(); ++i) {
      const double size = std::abs(block[i]);
      const double finite = size != INFINITY ? size : 0;
      largest[i] = finite > largest[i] ? finite : largest[i];
    }
  });
  const double most = std::ranges::max(largest);
  if (most == 0) return 1;
  using Limits = std::numeric_limits<float>;
  return std::clamp<double>(most / reach, Limits::min(), Limits::max());
}

Matrix divide_by_tensor_scale(const Matrix& values, double scale) {
  Matrix result(f32, values.rows(), values.columns());
  for_each_block(values, [&](std::size_t first, std::size_t count, const ValueBlock& block) {
    std::array<float, block_length> quotients;
    for (std::size_t i = 0; i < block.size(); ++i)
      quotients[i] = static_cast<float>(block[i] / scale);
    std::memcpy(result.bytes().data() + first * sizeof(float), quotients.data(),
                count * sizeof(float));
  });
  return result;
}

Matrix compute_scales(const Matrix& values, const Format& element, const Format& scale,
                      std::size_t block, std::optional<Rounding> rounding) {
  Matrix scales(scale, values.rows(), (values.columns() + block - 1) / block);
  const double top = largest_value(element);
  const double largest_scale = largest_value(scale);
  const Bits least_scale =
      from_double(scale, std::numeric_limits<double>::min(), Rounding::ru).bits;
  const engine::cpu::ElementReader reader(values);
  std::vector<double> line(values.columns());
  for (std::size_t row = 0; row < scales.rows(); ++row) {
    reader.read({row * line.size(), line.size()}, line.data());
    for (std::size_t j = 0; j < scales.columns(); ++j) {
      const std::size_t first = j * block;
      const double most = largest_size({&line[first], std::min(block, line.size() - first)});
      const bool finite = std::isfinite(most);
      // Few element types can hold an infinity or NaN, so the scale stands for it.
      double wanted = finite ? most / top : NAN;
      if (finite && most != 0 && scale.fraction_bits == 0 &&
          rounding.value_or(Rounding::rd) == Rounding::rd) {
        wanted = std::ldexp(1.0, std::ilogb(most) - element.max_exponent());
      }
      scales.set(
          row, j,
          from_double(scale, std::min(wanted, largest_scale), rounding.value_or(Rounding::rne))
              .bits);
      // A scale of zero would wipe the block.
      if (scales.value(row, j) == 0) scales.set(row, j, least_scale);
    }
  }
  return scales;
}

Matrix divide_by_scales(const Matrix& values, const Matrix& scales, std::size_t block) {
  return with_scales(values, scales, block, [](auto value, double scale) {
    return std::isnan(scale) ? decltype(value){} : value / scale;
  });
}

Matrix times_scales(const Matrix& values, const Matrix& scales, std::size_t block) {
  return with_scales(values, scales, block, [](auto value, double scale) { return value * scale; });
}

Tf32Pair split_tf32(const Matrix& values, ConversionCounts& counts) {
  const Matrix whole = quantise(values, f32, Rounding::rne, counts);
  Tf32Pair pair{whole.converted(formats::tf32, Rounding::rna),
                Matrix(formats::tf32, values.rows(), values.columns())};
  for (std::size_t i = 0; i < whole.size(); ++i) {
    const double high = pair.high.value(0, i);
    pair.low.set(0, i, from_double(f32, whole.value(0, i) - high).bits);
    if (!std::isfinite(whole.value(0, i))) continue;
    counts.overflowed += !std::isfinite(high);
    // What f32 changed has been counted.
    counts.changed +=
        whole.value(0, i) == values.value(0, i) && high + pair.low.value(0, i) != whole.value(0, i);
  }
  return pair;
}

}  // namespace guardbit::matrices
