// The part of reading that the binary formats share: from a header's claims to a matrix.
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <deque>
#include <memory>

#include "isa/support/error.hpp"
#include "isa/support/text.hpp"
#include "traces/matrices/readers.hpp"

namespace guardbit::matrices {
namespace {

constexpr std::uint64_t max_dimension = std::uint64_t{1} << 30;
constexpr std::size_t max_names_shown = 12;

std::string shape_text(const std::vector<std::uint64_t>& shape) {
  return fmt::format("({})", fmt::join(shape, ", ")).substr(0, 80);
}

/// A batch of one is still one matrix.
std::pair<std::size_t, std::size_t> rows_and_columns(const std::vector<std::uint64_t>& shape) {
  if (shape.size() == 1) {
    reject(
        "its shape is ({0},), which may be a row or a column; give it two dimensions, (1, {0}) or "
        "({0}, 1)",
        shape[0]);
  }
  if (shape.empty() || std::any_of(shape.begin(), shape.end() - 2, [](auto n) { return n != 1; })) {
    if (shape.empty()) reject("it is one number, and a matrix has two dimensions");
    reject("its shape is {}, and a matrix has two dimensions; choose one with [{}] after its name",
           shape_text(shape),
           join(std::vector<std::string>(std::min<std::size_t>(shape.size() - 2, 8), "0"), ","));
  }
  const std::uint64_t rows = shape[shape.size() - 2];
  const std::uint64_t columns = shape.back();
  if (std::max(rows, columns) > max_dimension || rows * columns > max_matrix_values) {
    reject("its shape is {}, and the limit is {} values, with {} in one dimension",
           shape_text(shape), with_commas(max_matrix_values), with_commas(max_dimension));
  }
  return {rows, columns};
}

/// Where an index's values lie in an array, counted in values.
struct Selection {
  std::uint64_t first = 0;
  std::vector<std::uint64_t> shape;
  std::vector<std::uint64_t> strides;
  std::uint64_t whole_size = 1;
};

Selection select(const StoredArray& array, const ArrayChoice& choice) {
  const std::vector<std::uint64_t>& shape = array.shape;
  if (choice.index.size() > shape.size())
    reject("its shape is {}, which has too few dimensions for that index", shape_text(shape));
  Selection part;
  std::vector<std::uint64_t> strides(shape.size());
  for (std::size_t i = 0; i < shape.size(); ++i) {
    const std::size_t axis = array.fortran_order ? i : shape.size() - 1 - i;
    strides[axis] = part.whole_size;
    // Held where no file reaches, and no count of bytes overflows.
    constexpr std::uint64_t most = std::uint64_t{1} << 60;
    part.whole_size *= std::min(shape[axis], most / std::max<std::uint64_t>(part.whole_size, 1));
  }
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (axis >= choice.index.size() || !choice.index[axis]) {
      part.shape.push_back(shape[axis]);
      part.strides.push_back(strides[axis]);
      continue;
    }
    const std::int64_t given = *choice.index[axis];
    const std::uint64_t place = given < 0 ? shape[axis] + given : given;
    if (place >= shape[axis]) {
      reject("its shape is {}, so {} is out of range for dimension {}; both count from 0",
             shape_text(shape), given, axis);
    }
    part.first += place * strides[axis];
  }
  // gpt-oss's checkpoints give each block of a row's packed FP4 an axis of its own.
  if (choice.name.ends_with("blocks") && array.format == formats::u8 && part.shape.size() == 3 &&
      part.shape[2] == 16 && part.strides[1] == 16 && part.strides[2] == 1) {
    part.shape = {part.shape[0], part.shape[1] * 16};
    part.strides = {part.strides[0], 1};
  }
  return part;
}

/// Takes "[0,3]" or "[0][3]" off the end of a name.
void take_index(ArrayChoice& choice) {
  const std::size_t open = choice.name.rfind('[');
  if (open == std::string::npos || !choice.name.ends_with(']')) return;
  const std::string inside = choice.name.substr(open + 1, choice.name.size() - open - 2);
  choice.name.resize(open);
  std::vector<std::optional<std::int64_t>> places;
  for (const std::string_view word : split(inside, ',')) {
    if (places.emplace_back(parse_integer(trim(word))) || trim(word) == ":") continue;
    reject("'{}' is no index; write a whole number or : for each dimension, as in [0,:,3]", word);
  }
  // What was written further right applies to the dimensions that this index leaves.
  auto later = choice.index.begin();
  for (auto& place : places) {
    if (!place && later != choice.index.end()) place = *later++;
  }
  places.insert(places.end(), later, choice.index.end());
  choice.index = places;
}

/// A pipe has no size to check a header against, so its bytes are taken in pieces as they come. The
/// new stream frees each piece once it is read.
ByteStream read_ahead(ByteStream& pipe, std::size_t count) {
  constexpr std::size_t piece_bytes = 1 << 20;
  const auto pieces = std::make_shared<std::deque<std::string>>();
  for (std::size_t at = 0; at < count; at += piece_bytes) {
    std::string& piece = pieces->emplace_back(std::min(piece_bytes, count - at), '\0');
    pipe.read(piece.data(), piece.size());
  }
  const auto source = [pieces, at = std::size_t{0}](void* into, std::size_t wanted) mutable {
    for (std::size_t done = 0; done < wanted;) {
      const std::size_t more =
          pieces->front().copy(static_cast<char*>(into) + done, wanted - done, at);
      done += more;
      at += more;
      if (at < pieces->front().size()) continue;
      pieces->pop_front();
      at = 0;
    }
    return wanted;
  };
  return {source, count};
}

}  // namespace

std::size_t ArrayChoice::find_among(const std::vector<std::string>& names) {
  if (names.empty()) reject("holds no array");
  if (name.ends_with(".T") && std::ranges::count(names, name) == 0) {
    name.resize(name.size() - 2);
    orientation =
        orientation == Orientation::as_stored ? Orientation::transposed : Orientation::as_stored;
  }
  for (std::size_t size = 0; size != name.size() && std::ranges::count(names, name) == 0;) {
    size = name.size();
    take_index(*this);
  }
  if (name.empty() && names.size() == 1) return 0;
  const auto found = std::ranges::find(names, name);
  if (found != names.end() && !name.empty()) return found - names.begin();

  std::vector<std::string> shown;
  for (std::size_t i = 0; i < std::min(names.size(), max_names_shown); ++i)
    shown.push_back(names[i].substr(0, 200));
  const std::string list = join(shown) + (shown.size() < names.size() ? ", ..." : "");
  if (name.empty()) {
    reject("holds {} arrays; name one after a colon, as in FILE:{}. It has: {}",
           with_commas(names.size()), shown.front(), list);
  }
  reject("there is no such array; did you mean '{}'? It has: {}",
         nearest(name, names).substr(0, 200), list);
}

Format integer_format(int bytes, bool is_signed) {
  const Format format{nullptr, Encoding::integer, is_signed, 0, 8 * bytes - is_signed};
  const auto known = std::ranges::find(builtin_formats(), format);
  return known != builtin_formats().end() ? *known : format;
}

ByteStream ByteStream::of(FileReader& file) {
  ByteStream bytes{std::bind_front(&FileReader::read, &file), file.size()};
  if (file.size()) bytes.seek_on = std::bind_front(&FileReader::skip, &file);
  return bytes;
}

void ByteStream::read(void* into, std::size_t count) {
  if (count > left.value_or(count) || source(into, count) != count) {
    reject("ends too soon; save it again");
  }
  if (left) *left -= count;
}

void ByteStream::skip(std::uint64_t count) {
  std::array<char, 1 << 14> unused;
  if (seek_on && count > unused.size() && count <= left) {
    seek_on(count);
    *left -= count;
    return;
  }
  for (std::size_t piece = 0; count != 0; count -= piece)
    read(unused.data(), piece = std::min<std::uint64_t>(count, unused.size()));
}

Matrix read_stored_array(ByteStream& bytes, const StoredArray& array, const ArrayChoice& choice) {
  const Selection part = select(array, choice);
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::tie(rows, columns) = rows_and_columns(part.shape);
  const std::size_t item_bytes = array.format.bytes();
  const std::uint64_t needed = part.whole_size * item_bytes;
  if (!bytes.left) bytes = read_ahead(bytes, needed);
  if (*bytes.left != needed) {
    reject("its header gives {} values, or {} bytes, but {} follow; save it again",
           fmt::format("{}", fmt::join(array.shape, " × ")).substr(0, 80), with_commas(needed),
           with_commas(*bytes.left));
  }

  // From here on, rows are the runs in which the file holds the values.
  std::uint64_t row_stride = part.strides[part.strides.size() - 2];
  std::uint64_t column_stride = part.strides.back();
  if (array.fortran_order) {
    std::swap(rows, columns);
    std::swap(row_stride, column_stride);
  }
  const std::size_t run = column_stride == 1 ? columns : 1;
  const auto read_rows = [&](std::size_t first, std::size_t count) {
    Matrix strip(array.format, count, columns);
    const std::span<std::uint8_t> raw = strip.bytes();
    const std::size_t step = run == columns && row_stride == columns ? strip.size() : run;
    for (std::size_t i = 0; i < strip.size(); i += step) {
      const std::uint64_t place =
          part.first + (first + i / columns) * row_stride + i % columns * column_stride;
      bytes.skip(place * item_bytes - (needed - *bytes.left));
      bytes.read(raw.data() + i * item_bytes, step * item_bytes);
    }
    for (std::size_t at = 0; array.big_endian && at < raw.size(); at += item_bytes) {
      std::ranges::reverse(raw.subspan(at, item_bytes));
    }
    return strip;
  };
  const bool turn = array.fortran_order != (choice.orientation == Orientation::transposed);
  Matrix matrix = turn ? Matrix(array.format, columns, rows) : read_rows(0, rows);
  // In strips that stay in the cache, so that the matrix is never held twice.
  constexpr std::size_t strip = 32;
  for (std::size_t row = 0; turn && row < rows && !matrix.empty(); row += strip) {
    matrix.paste_transposed(read_rows(row, std::min(strip, rows - row)), row);
  }
  bytes.skip(*bytes.left);
  return matrix;
}

}  // namespace guardbit::matrices
