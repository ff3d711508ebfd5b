// The kernels that the CUDA engine compiles for a design, run on the CPU against the reference.

#include "units/engine/ptx/chain.hpp"

#include <gmock/gmock.h>

#include <numeric>

#include "tests/support/random_arithmetic.hpp"
#include "tests/support/sample_data.hpp"
#include "tests/validate/gpu/ptx_warp.hpp"
#include "tests/validate/gpu/ptxas.hpp"
#include "units/design/unit.hpp"
#include "units/engine/engine.hpp"
#include "units/engine/plan/interpreter.hpp"

namespace guardbit::validate {
namespace {

using engine::ptx::ChainKernel;
namespace lanes = engine::lanes;

/// One operand, as the engine's own kernel decodes it.
struct DecodedSide {
  DecodedSide(const Arithmetic& arithmetic, const Operands& operands, bool of_a, std::size_t depth)
      : values(depth * lanes::group_lines),
        powers(values.size(), lanes::power_code(0, of_a)),
        keys(lanes::group_lines) {
    const lanes::Plan plan = *lanes::make_plan(arithmetic, operands.scale_block);
    const Matrix& lines = of_a ? operands.a : operands.b;
    const Matrix& scales = of_a ? operands.scale_a : operands.scale_b;
    const std::size_t block = operands.scale_block * (!of_a && operands.is_sparse() ? 2 : 1);
    for (std::size_t line = 0; line < lines.rows(); ++line) {
      keys[line] = of_a ? row_key(arithmetic.parameters.seed, 0, line)
                        : column_key(arithmetic.parameters.seed, 0, line);
      for (std::size_t k = 0; k < lines.columns(); ++k) {
        const double scale = block != 0 ? scales.value(line, k / block) : 1;
        const auto factor = lanes::make_factor(lines.value(line, k), scale, of_a ? plan.a : plan.b);
        const std::size_t at = lanes::factor_place(line, k, depth);
        values[at] = factor.out_of_range ? NAN : factor.value;
        powers[at] = lanes::power_code(factor.out_of_range ? 0 : factor.power, of_a);
      }
    }
  }

  lanes::ChainJob::Side side() {
    return {values.data(), powers.data(), keys.data(), values.size() / lanes::group_lines};
  }

  std::vector<double> values;
  std::vector<std::int32_t> powers;
  std::vector<std::uint32_t> keys;
};

/// Runs a kernel's first warp, whose outputs these are.
class ChainWarp {
 public:
  static constexpr std::size_t rows = 4, columns = 16;

  ChainWarp(const Arithmetic& arithmetic, const ChainKernel& kernel)
      : arithmetic_(arithmetic), warp_(kernel.ptx()) {}

  /// Expects each result that it is sure of to be the reference's, and returns their share.
  double sure_share(const arithmetic::Problem& problem, std::size_t interval = 0) {
    Matrix wanted = problem.c;
    const std::unique_ptr<Engine> reference = engine::make_reference_engine(1);
    interval == 0 ? reference->accumulate(arithmetic_, problem.operands, wanted)
                  : reference->accumulate_promoted(arithmetic_, problem.operands, interval, wanted);
    const std::vector<double> sums = run(problem, interval);
    int sure = 0;
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      const double x = sums[i / columns * lanes::group_lines + i % columns];
      if (!std::isfinite(x) || (interval == 0 && lanes::out_of_range(problem.c.value(0, i))))
        continue;
      ++sure;
      EXPECT_EQ(lanes::bits_of(wanted.format(), x), wanted.get(0, i))
          << "output " << i << " of " << arithmetic_.instruction.name() << " under "
          << name_of(arithmetic_.parameters.rule);
    }
    return 1.0 * sure / wanted.size();
  }

 private:
  std::vector<double> run(const arithmetic::Problem& problem, std::size_t interval) {
    const Operands& operands = problem.operands;
    const std::size_t length = arithmetic_.instruction.products();
    const std::size_t products = (operands.products() + length - 1) / length * length;
    const std::size_t b_depth = operands.is_sparse() ? operands.b.columns() + 1 : products;
    DecodedSide a(arithmetic_, operands, true, products);
    DecodedSide b(arithmetic_, operands, false, b_depth);
    std::vector<std::uint32_t> places(a.values.size(), b_depth - 1);
    std::vector<double> sums(lanes::group_lines * lanes::group_lines);
    for (std::size_t row = 0; row < rows; ++row) {
      for (std::size_t k = 0; k < operands.products(); ++k)
        places[lanes::factor_place(row, k, products)] = operands.b_column(row, k);
      for (std::size_t j = 0; j < columns; ++j)
        sums[row * lanes::group_lines + j] = problem.c.value(row, j);
    }
    const lanes::ChainJob job{a.side(),
                              b.side(),
                              places.data(),
                              sums.data(),
                              lanes::group_lines,
                              static_cast<std::uint32_t>(products),
                              static_cast<std::uint32_t>(interval)};
    PtxWarp::Memory memory{.parameter = &job};
    warp_.run(memory);
    return sums;
  }

  const Arithmetic& arithmetic_;
  PtxWarp warp_;
};

arithmetic::Problem ordinary_problem(const Arithmetic& arithmetic, const Format& c,
                                     arithmetic::Random& random, Data data = Data::normal) {
  const std::size_t products = 2 * arithmetic.instruction.products() + 4;
  return {sample_operands(arithmetic.instruction, ChainWarp::rows, ChainWarp::columns, products,
                          random, data),
          sample_matrix(c, ChainWarp::rows, ChainWarp::columns, random, data)};
}

class ChainKernelOfRule : public testing::TestWithParam<arithmetic::Rule> {};

TEST_P(ChainKernelOfRule, IsRightWhereverItIsSure) {
  const char* factor = std::getenv("GUARDBIT_TRIALS");
  const int trials = 5 * (factor != nullptr ? std::atoi(factor) : 1);
  arithmetic::Random random(7);
  double sure = 0;
  for (int trial = 0; trial < trials && !HasFailure();) {
    const Arithmetic arithmetic = arithmetic::random_arithmetic(GetParam(), random).first_level();
    const Format& c = arithmetic.accumulator;
    const arithmetic::Problem plain = ordinary_problem(arithmetic, c, random);
    const auto kernel = ChainKernel::of(arithmetic, plain.operands);
    if (!kernel) continue;
    ++trial;
    ChainWarp warp(arithmetic, *kernel);
    sure += warp.sure_share(plain) / trials;
    warp.sure_share(ordinary_problem(arithmetic, c, random, Data::wide));
    const std::size_t length = arithmetic.instruction.products();
    warp.sure_share(
        arithmetic::hard_product(arithmetic, ChainWarp::rows, ChainWarp::columns, length, random));
    if (!lanes::fits_f32(c)) continue;
    warp.sure_share(ordinary_problem(arithmetic, formats::f32, random, Data::half_zeros),
                    std::lcm(length, std::max(plain.operands.scale_block, 1)));
  }
  EXPECT_GT(sure, 0.5);
}

INSTANTIATE_TEST_SUITE_P(, ChainKernelOfRule,
                         testing::Values(arithmetic::Rule::fma, arithmetic::Rule::ftz_add_mul,
                                         arithmetic::Rule::exact, arithmetic::Rule::truncated,
                                         arithmetic::Rule::scaled, arithmetic::Rule::group_scaled,
                                         arithmetic::Rule::truncated_rounded,
                                         arithmetic::Rule::grouped_truncated_rounded,
                                         arithmetic::Rule::integer));

TEST(ChainKernel, IsSureOfOrdinaryDataOnRealUnitsAndAssembles) {
  arithmetic::Random random(8);
  for (const auto& [unit, name] : {std::pair{"cdna1", "v_mfma_f32_32x32x8f16"},
                                   {"cdna2", "v_mfma_f32_32x32x8f16"},
                                   {"cdna3", "v_mfma_f32_32x32x4_xf32"},
                                   {"cdna3", "v_mfma_f32_32x32x16_fp8_bf8"},
                                   {"hopper", "mma.m16n8k16.f64.f64.f64.f64"},
                                   {"hopper", "wgmma.m64n8k32.s32.s8.s8"},
                                   {"hopper", "wgmma.sp.m64n8k32.f16.f16.f16"}}) {
    const Arithmetic arithmetic = design::load_unit(unit).chain_arithmetic(parse_instruction(name));
    const arithmetic::Problem problem =
        ordinary_problem(arithmetic, arithmetic.accumulator, random);
    const ChainKernel kernel = *ChainKernel::of(arithmetic, problem.operands);
    EXPECT_EQ(ChainWarp(arithmetic, kernel).sure_share(problem), 1) << name;
    if (!has_ptxas()) continue;
    EXPECT_THAT(ptxas_warnings(kernel.ptx(), "sm_90"), testing::Not(testing::HasSubstr("error")));
  }
}

}  // namespace
}  // namespace guardbit::validate
