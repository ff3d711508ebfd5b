// A kernel may leave outputs to a slower one, which hides it from the tests of results. These
// check that it leaves few.
#include "units/engine/cpu/methods.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "tests/support/sample_data.hpp"
#include "units/design/unit.hpp"
#include "units/engine/cpu/tasks.hpp"

namespace guardbit::engine {
namespace {

constexpr std::size_t side = 48;

cpu::Methods methods_of(const Arithmetic& arithmetic) {
  return cpu::choose_methods(cpu::kernels_for(widest_instruction_set()), arithmetic,
                             arithmetic.instruction.scale_block, arithmetic.instruction.sparse);
}

template <class Real>
std::ptrdiff_t left_open(const cpu::Method<Real>& method, const Arithmetic& arithmetic,
                         const Operands& operands) {
  auto piece =
      lanes::Piece::rectangle(Matrix(arithmetic.accumulator, side, side), 0, 0, side, side);
  cpu::run_packed(method, {arithmetic, operands}, piece, {});
  return std::ranges::count(piece.open, 1);
}

TEST(Methods, TheFirstKernelOfEveryPresetFinishesOrdinaryData) {
  arithmetic::Random random(1);
  for (const Unit& unit : design::presets()) {
    for (const design::Mode& mode : unit.modes) {
      const Arithmetic arithmetic = unit.arithmetic(unit.instructions(mode).front());
      const Operands operands =
          sample_operands(arithmetic.instruction, side, side, 256, random, Data::half_zeros);
      const cpu::Methods methods = methods_of(arithmetic);
      ASSERT_FALSE(methods.empty()) << unit.name << " " << mode.name;
      EXPECT_EQ(methods.in_floats ? left_open(*methods.in_floats, arithmetic, operands)
                                  : left_open(*methods.in_doubles, arithmetic, operands),
                0)
          << unit.name << " " << mode.name;
    }
  }
}

TEST(Methods, TheFirstKernelFinishesStochasticAndFixedDesigns) {
  arithmetic::Random random(4);
  const Instruction wgmma = parse_instruction("wgmma.m64n8k16.f32.bf16.bf16");
  Operands operands = sample_operands(wgmma, side, side, 256, random);
  for (const char* key : {"alignment_rounding=sr", "result_rounding=sr"}) {
    const Arithmetic arithmetic = design::load_unit("hopper", {key}).arithmetic(wgmma);
    EXPECT_EQ(left_open(methods_of(arithmetic).in_floats.value(), arithmetic, operands), 0) << key;
  }
  for (std::size_t i = 0; i < side; ++i) operands.a.set(i, 5 * i, 0x0481);
  for (const std::vector<std::string>& keys :
       std::vector<std::vector<std::string>>{{"accumulator=fixed"},
                                             {"accumulator=fixed", "fixed_bits=16",
                                              "fixed_fraction_bits=12", "fixed_overflow=wrap"}}) {
    const Arithmetic arithmetic = design::load_unit("hopper", keys).arithmetic(wgmma);
    EXPECT_EQ(left_open(methods_of(arithmetic).in_doubles.value(), arithmetic, operands), 0);
  }
}

TEST(Methods, ANanCostsOnlyItsRowAndNothingReachesTheReference) {
  arithmetic::Random random(2);
  for (const char* width : {"fraction_bits=25", "fraction_bits=29"}) {
    const Arithmetic arithmetic =
        design::load_unit("hopper", {width})
            .arithmetic(parse_instruction("wgmma.m64n8k16.f32.bf16.bf16"));
    Operands operands =
        sample_operands(arithmetic.instruction, side, side, 512, random, Data::wide);
    for (std::size_t i = 0; i < side; ++i) {
      operands.a.set(i, 7 * i, 0x0003);  // Subnormal.
      operands.b.set(i, 5 * i, 0);
      operands.a.set(3, i, 0);
    }
    const cpu::Methods methods = methods_of(arithmetic);
    ASSERT_TRUE(methods.in_floats);
    EXPECT_EQ(left_open(*methods.in_floats, arithmetic, operands), 0);
    operands.a.set(9, 100, 0x7FC0);
    operands.b.set(20, 300, 0x7F80);
    EXPECT_EQ(left_open(*methods.in_floats, arithmetic, operands), 2 * side - 1);
    EXPECT_EQ(left_open(*methods.in_doubles, arithmetic, operands), 0);
  }
}

TEST(Methods, SumsWiderThanADoubleStayInTheKernel) {
  arithmetic::Random random(3);
  const Instruction wgmma = parse_instruction("wgmma.m64n8k16.f32.bf16.bf16");
  const Instruction mfma = parse_instruction("v_mfma_f32_32x32x4bf16");
  for (const Arithmetic& arithmetic :
       {design::load_unit("hopper", {"fraction_bits=60"}).arithmetic(wgmma),
        design::load_unit("cdna1").arithmetic(mfma)}) {
    const Operands operands = sample_operands(wgmma, side, side, 512, random, Data::wide);
    EXPECT_EQ(left_open(*methods_of(arithmetic).in_doubles, arithmetic, operands), 0);
  }
}

TEST(Tasks, ShareEveryRowAndEachHalfOfA) {
  for (const std::size_t m : {1, 65, 1000, 2048, 3001}) {
    const cpu::Tasks tasks(m, 2048, 2, 0);
    std::vector<int> uses(m);
    for (std::size_t task = 0; task < tasks.count(); task += tasks.across) {
      const std::vector<std::size_t> rows = tasks.spread_rows(task, m);
      for (const std::size_t row : rows) ++uses.at(row);
      const auto upper = std::ranges::count_if(rows, [&](std::size_t row) { return 2 * row < m; });
      EXPECT_NEAR(upper, rows.size() / 2.0, cpu::Tasks::shortest_side);
    }
    EXPECT_EQ(uses, std::vector<int>(m, 1));
  }
}

}  // namespace
}  // namespace guardbit::engine
