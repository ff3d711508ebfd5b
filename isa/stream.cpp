#include "isa/stream.hpp"

#include <cmath>

#include "isa/support/csv.hpp"
#include "isa/support/error.hpp"
#include "isa/support/text.hpp"

namespace guardbit::inline isa {
namespace {

constexpr TextLimits limits{.file_bytes = 16 << 20, .line_bytes = 1 << 16};

const std::vector<std::string> column_names{"instruction", "a_from", "warps", "batch",
                                            "cycles_per_batch"};

int count_in(std::string_view cell, std::string_view name, int most) {
  const auto value = csv_number(cell);
  if (!value || !(*value >= 1 && *value <= most) || *value != std::floor(*value)) {
    reject("{} is '{}', but must be a whole number from 1 to {}", name, cell, most);
  }
  return static_cast<int>(*value);
}

MeasuredStream read_row(const std::vector<std::string>& cells, DecimalMarks& marks) {
  const Stream stream{parse_instruction(cells[0]), parse_a_from(lower_case(cells[1])),
                      count_in(cells[2], "warps", Stream::most_warps),
                      count_in(cells[3], "batch", Stream::most_batch)};
  check_stream(stream);
  const auto cycles = csv_number(cells[4]);
  if (!cycles || !(*cycles > 0 && *cycles < 1e12)) {
    reject("cycles_per_batch is '{}', but must be a positive number", cells[4]);
  }
  marks.add(cells[4]);
  return {stream, *cycles};
}

}  // namespace

void check_stream(const Stream& stream) {
  const Family family = stream.instruction.family;
  Modifiers modifiers = default_modifiers(stream.instruction);
  modifiers.a_space = stream.a_space;
  check_modifiers(stream.instruction, modifiers);
  if (is_asynchronous(family) && stream.warps % 4 != 0) {
    reject("{} warps cannot issue {}, which takes whole warp groups; use a multiple of 4",
           stream.warps, name_of(family));
  }
}

std::string_view a_from_name(Space space) {
  return space == Space::shared ? "smem" : space == Space::tensor ? "tmem" : "regs";
}

Space parse_a_from(std::string_view name) {
  for (const Space space : {Space::shared, Space::registers, Space::tensor}) {
    if (name == a_from_name(space)) return space;
  }
  reject_unknown("place of A", name, {"smem", "regs", "tmem"});
}

std::vector<MeasuredStream> read_streams(const std::string& path) {
  std::vector<MeasuredStream> streams;
  read_csv_table(path, limits,
                 {.names = column_names,
                  .other_kinds = "For whole kernels add --kernels, and for watts use --power"},
                 [&](auto cells, auto& marks) { streams.push_back(read_row(cells, marks)); });
  if (streams.empty()) {
    reject("{}: holds no stream; it needs a heading ({}) and a row for each", path,
           join(column_names, ","));
  }
  return streams;
}

std::string stream_file(std::span<const MeasuredStream> streams, std::string_view comment) {
  std::string text = fmt::format("# {}\n{}\n", comment, join(column_names, ","));
  for (const auto& [stream, cycles] : streams) {
    text += fmt::format("{},{},{},{},{:.1f}\n", stream.instruction.name(),
                        a_from_name(stream.a_space), stream.warps, stream.batch, cycles);
  }
  return text;
}

}  // namespace guardbit::inline isa
