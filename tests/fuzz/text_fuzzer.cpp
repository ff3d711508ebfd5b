// Vector files, measured streams, a black box's answers, and the names of instructions, types and
// descriptors.
#include <algorithm>
#include <sstream>

#include "isa/layout/shared.hpp"
#include "isa/stream.hpp"
#include "tests/fuzz/harness.hpp"
#include "traces/vectors/vector_file.hpp"
#include "units/design/unit.hpp"
#include "validate/black_box/black_box.hpp"
#include "validate/export/kit/testbench/vector_file.hpp"

namespace guardbit::fuzz {
namespace {

void vectors(std::string_view bytes) {
  for (const vectors::VectorSection& section : vectors::read_vector_file(saved(bytes))) {
    const auto unit = std::ranges::find(design::presets(), section.unit, &Unit::name);
    if (unit == design::presets().end()) continue;
    const Arithmetic arithmetic = unit->arithmetic(parse_instruction(section.instruction));
    const vectors::VectorRows rows = vectors::parse_vector_rows(section, arithmetic);
    ensure(rows.problem.c.rows() == section.lines.size(), "no row is lost");
  }
}

void streams(std::string_view bytes) { read_streams(saved(bytes)); }

void names(std::string_view text) {
  accepts([&] { parse_format(text); });
  accepts([&] { parse_descriptor(LayoutRule::warp_group, text); });
  accepts([&] { parse_descriptor(LayoutRule::tensor, text); });
  const Instruction instruction = parse_instruction(text);
  ensure(accepts([&] {
           ensure(parse_instruction(instruction.name()) == instruction, "a name reads back alike");
         }),
         "a name reads back");
}

void answers(std::string_view output) {
  for (const std::string_view word : validate::answers_in(output)) {
    const std::optional<Bits> bits = vectors::parse_hex(formats::f16, word);
    ensure(
        !bits || vectors::parse_hex(formats::f16, vectors::hex_text(formats::f16, *bits)) == bits,
        "an answer reads back alike");
  }
}

/// An exported testbench has a reader of its own, since it stands alone.
void testbench_vectors(std::string_view bytes) {
  golden::Mode plain{};
  plain.name = "plain";
  plain.a = plain.b = plain.accumulator = formats::f16;
  std::vector<golden::Mode> modes{plain, plain};
  modes[1].scale = formats::ue8m0;
  modes[1].scale_block = 2;
  std::istringstream in{std::string(bytes)};
  try {
    golden::VectorFile file(in, "input", modes, -1);
    while (const std::optional<golden::Row> row = file.next_row()) {
      const std::size_t blocks = modes.at(file.mode()).scale ? (row->a.size() + 1) / 2 : 0;
      ensure(row->b.size() == row->a.size() && row->scale_a.size() == blocks, "a row is whole");
    }
  } catch (const golden::BadVectors& error) {
    reject("{}", error.what());
  }
}

}  // namespace

std::span<const Target> targets() {
  static constexpr Target all[] = {vectors, streams, names, answers, testbench_vectors};
  return all;
}

}  // namespace guardbit::fuzz
