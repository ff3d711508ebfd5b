// Every fast engine that this machine can run, against the reference.
#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>
#include <numeric>
#include <utility>

#include "tests/support/engines.hpp"
#include "tests/support/random_arithmetic.hpp"
#include "tests/support/rejection.hpp"
#include "tests/support/sample_data.hpp"
#include "tests/support/signed_zeros.hpp"
#include "units/design/unit.hpp"
#include "units/engine/cpu/cpu_engine.hpp"

namespace guardbit::engine {
namespace {

constexpr arithmetic::Rule named_rules[] = {arithmetic::Rule::fma,
                                            arithmetic::Rule::ftz_add_mul,
                                            arithmetic::Rule::exact,
                                            arithmetic::Rule::truncated,
                                            arithmetic::Rule::scaled,
                                            arithmetic::Rule::group_scaled,
                                            arithmetic::Rule::truncated_rounded,
                                            arithmetic::Rule::grouped_truncated_rounded,
                                            arithmetic::Rule::integer};

/// GUARDBIT_TRIALS multiplies the number of random designs, for a longer search.
int trials(int usual) {
  const char* factor = std::getenv("GUARDBIT_TRIALS");
  return usual * (factor != nullptr ? std::atoi(factor) : 1);
}

std::string summary(const Arithmetic& arithmetic) {
  const arithmetic::Parameters& p = arithmetic.parameters;
  return fmt::format(
      "{} into {}: {} L={} F={} {} sticky={} R={} {} flush={},{} c_last={} every={} fixed={}",
      arithmetic.instruction.name(), arithmetic.accumulator.name(), name_of(p.rule), p.fused_terms,
      p.fraction_bits, name_of(p.alignment_rounding), p.sticky_bit, p.result_bits,
      name_of(p.result_rounding), p.flush_inputs, p.flush_results, p.c_last, p.promote_every,
      p.fixed);
}

testing::AssertionResult same_bits(const Matrix& got, const Matrix& wanted, const Matrix& c) {
  if (got == wanted) return testing::AssertionSuccess();
  std::size_t i = 0;
  while (got.get(0, i) == wanted.get(0, i)) ++i;
  return testing::AssertionFailure()
         << fmt::format("output ({}, {}) from c = {:x} is {:x}, not {:x}", i / c.columns(),
                        i % c.columns(), c.get(0, i), got.get(0, i), wanted.get(0, i));
}

Arithmetic arithmetic_of(const std::string& unit, const char* instruction,
                         const std::vector<std::string>& settings = {}) {
  return design::load_unit(unit, settings).chain_arithmetic(parse_instruction(instruction));
}

class Engines : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    if (const std::string reason = why_missing(GetParam()); !reason.empty()) GTEST_SKIP() << reason;
    const auto set = instruction_set_named(GetParam());
    engine_ =
        set ? make_cpu_engine(3, *set)
            : make_cuda_engine({.threads = 3, .least_compiled_work = compiles() ? 0 : SIZE_MAX});
  }

  /// `call` applies one of Engine's functions to `d`.
  template <class Call>
  testing::AssertionResult agrees_on(const Arithmetic& arithmetic, const Matrix& c, Call call) {
    Matrix got = c;
    Matrix wanted = c;
    call(*engine_, got);
    call(*reference_, wanted);
    return same_bits(got, wanted, c) << "\n" << summary(arithmetic);
  }

  testing::AssertionResult agrees(const Arithmetic& arithmetic,
                                  const arithmetic::Problem& problem) {
    return agrees_on(arithmetic, problem.c, [&](Engine& engine, Matrix& d) {
      engine.accumulate(arithmetic, problem.operands, d);
    });
  }

  arithmetic::Problem sample(const Arithmetic& arithmetic, std::size_t m, std::size_t n,
                             std::size_t products, Data data = Data::normal) {
    return {sample_operands(arithmetic.instruction, m, n, products, random_, data),
            sample_matrix(arithmetic.accumulator, m, n, random_, data)};
  }

  /// Fewer where the driver compiles a kernel for each.
  int designs(int usual) const { return trials(compiles() ? (usual + 3) / 4 : usual); }
  bool compiles() const { return GetParam() == std::string_view("cuda_compiled"); }

  std::size_t up_to(std::size_t most) { return 1 + random_() % most; }

  std::unique_ptr<Engine> engine_;
  const std::unique_ptr<Engine> reference_ = make_reference_engine(0);
  arithmetic::Random random_{2511};
};

TEST_P(Engines, MatchOnHardRowsOfRandomDesigns) {
  for (const arithmetic::Rule rule : named_rules) {
    for (int trial = 0; trial < designs(rule == arithmetic::Rule::truncated ? 120 : 30); ++trial) {
      const Arithmetic arithmetic = arithmetic::random_arithmetic(rule, random_);
      const arithmetic::Problem rows = arithmetic::hard_rows(arithmetic, 100, random_);
      ASSERT_TRUE(agrees_on(arithmetic, rows.c, [&](Engine& engine, Matrix& d) {
        engine.dot_rows(arithmetic, rows.operands, d);
      }));
      if (arithmetic.parameters.fixed) continue;
      ASSERT_EQ(engine_->describe(arithmetic).find("reference"), std::string::npos)
          << summary(arithmetic);
    }
  }
}

TEST_P(Engines, MatchOnHardAndOrdinaryProductsOfRandomDesigns) {
  for (const arithmetic::Rule rule : named_rules) {
    for (int trial = 0; trial < designs(rule == arithmetic::Rule::truncated ? 60 : 15); ++trial) {
      const Arithmetic arithmetic = arithmetic::random_arithmetic(rule, random_);
      const std::size_t length = arithmetic.instruction.products();
      const std::size_t m = up_to(trial % 2 == 0 ? 3 : 40);
      const std::size_t n = up_to(120 / m);
      ASSERT_TRUE(agrees(arithmetic,
                         arithmetic::hard_product(arithmetic, m, n, up_to(2) * length, random_)));
      const auto data = static_cast<Data>(trial % 3);
      ASSERT_TRUE(agrees(arithmetic, sample(arithmetic, m, n, up_to(300), data)));
    }
  }
}

TEST_P(Engines, MatchOnEveryModeOfEveryPreset) {
  for (const Unit& unit : design::presets()) {
    for (const design::Mode& mode : unit.modes) {
      const std::vector<Instruction> instructions = unit.instructions(mode);
      for (int trial = 0; trial < trials(2); ++trial) {
        const Arithmetic arithmetic =
            unit.arithmetic(instructions[random_() % instructions.size()]);
        const std::size_t length = arithmetic.instruction.products();
        ASSERT_TRUE(
            agrees(arithmetic, arithmetic::hard_product(arithmetic, 9, 9, length, random_)));
        ASSERT_TRUE(agrees(arithmetic, sample(arithmetic, 3, 5, 2 * length + 1)));
        ASSERT_EQ(engine_->describe(arithmetic).find("reference"), std::string::npos)
            << summary(arithmetic);
      }
    }
  }
}

// Products and c of one sign, with every significand just below 2, fill the adder.
TEST_P(Engines, HoldTheLargestSums) {
  for (const int terms : {4, 16, 17, 32, 128}) {
    for (const int bits : {13, 22, 23, 24, 25, 26, 27, 29, 30, 43, 44, 47, 48, 52, 60}) {
      const Arithmetic arithmetic = arithmetic_of(
          "hopper", "wgmma.m64n8k16.f32.f16.f16",
          {fmt::format("fused_terms={}", terms), fmt::format("fraction_bits={}", bits)});
      arithmetic::Problem problem = sample(arithmetic, 4, 2, arithmetic.instruction.products());
      for (std::size_t k = 0; k < problem.operands.products(); ++k) {
        for (std::size_t i = 0; i < 4; ++i) {
          problem.operands.a.set(i, k, (i % 2 == 0 ? 0x3FFF : 0xBFFF) - random_() % (1 + 20 * i));
          problem.operands.b.set(i / 2, k, 0x3FFF);
          problem.c.set(i, k % 2, (i % 2 == 0 ? 0x3FFFFFFF : 0xBFFFFFFF) - k % 2 * 0x1800000);
        }
      }
      ASSERT_TRUE(agrees(arithmetic, problem));
    }
  }
}

// Fused sums fill a float.
TEST_P(Engines, MatchOnFp8AtEveryNarrowWidth) {
  for (const char* name : {"wgmma.m64n8k32.f32.e4m3.e4m3", "wgmma.m64n8k32.f32.e5m2.e5m2",
                           "wgmma.m64n8k32.f32.e4m3.e5m2"}) {
    for (int bits = 4; bits <= 18; ++bits) {
      const Arithmetic arithmetic = arithmetic_of(
          "hopper", name,
          {fmt::format("fraction_bits={}", bits), fmt::format("result_bits={}", 4 + random_() % 20),
           fmt::format("fused_terms={}", bits < 15 ? 32 : 32 >> (bits - 14))});
      arithmetic::Problem problem = sample(arithmetic, 11, 9, 64, static_cast<Data>(bits % 3));
      for (std::size_t k = 0; k < 64; ++k) {
        problem.operands.a.set(0, k, 0x3F);
        problem.operands.a.set(1, k, 0xBF);
        problem.operands.b.set(0, k, 0x3F);
        problem.operands.a.set(2, k, random_() % 0x7C | (k % 2) << 7);
        problem.operands.b.set(1, k, random_() % 0x7C);
        problem.operands.b.set(2, k, random_() % 4);
      }
      ASSERT_TRUE(agrees(arithmetic, problem));
      ASSERT_TRUE(agrees(arithmetic, arithmetic::hard_product(arithmetic, 9, 9, 32, random_)));
    }
  }
}

// The fused kernels keep several tiles in hand, and take rows in groups.
TEST_P(Engines, MatchWhateverRowsAreLeftOver) {
  for (const Arithmetic& arithmetic : {arithmetic_of("hopper", "wgmma.m64n8k32.f32.e4m3.e4m3"),
                                       arithmetic_of("hopper", "wgmma.m64n8k16.f32.f16.f16"),
                                       arithmetic_of("cdna3", "v_mfma_f32_32x32x8_f16")}) {
    for (std::size_t rows = 1; rows <= 42; ++rows)
      ASSERT_TRUE(agrees(arithmetic, sample(arithmetic, rows, 64, 1 + rows % 3 * 32)));
  }
}

// A fused kernel nudges each a, which must carry no product over its cut. Nor may the tiny number
// that it takes for a zero show beside the least c.
TEST_P(Engines, MatchOnProductsNextToTheCutAndOnZerosTimesTheLargest) {
  for (const int bits : {4, 15, 20, 25, 29}) {
    const Arithmetic arithmetic = arithmetic_of("hopper", "wgmma.m64n8k16.f32.f16.f16",
                                                {fmt::format("fraction_bits={}", bits)});
    arithmetic::Problem problem = sample(arithmetic, 64, 64, 16);
    Operands& operands = problem.operands;
    // Significands that end in 1 and in 1…1 make products that end in 1…1.
    constexpr Bits fractions[] = {0x000, 0x001, 0x3FF, 0x3FE};
    for (Matrix* factors : {&operands.a, &operands.b}) {
      for (std::size_t i = 0; i < factors->size(); ++i)
        factors->set(0, i, (random_() & 0x9C00) | 0x2000 | fractions[random_() % 4]);
    }
    ASSERT_TRUE(agrees(arithmetic, problem));

    for (std::size_t i = 0; i < operands.a.size(); ++i) {
      operands.a.set(0, i, (random_() & 0x8000) | (i % 2 == 0 ? 0 : 0x7BFF));
      operands.b.set(0, i, (random_() & 0x8000) | (i % 2 == 0 ? 0x7BFF : 0));
    }
    for (std::size_t i = 0; i < problem.c.size(); ++i)
      problem.c.set(0, i, i % 5 == 0 ? 0 : (random_() & 0x807FFFFF) | (20 + i % 64) << 23);
    ASSERT_TRUE(agrees(arithmetic, problem));
  }
}

// One output in some hundreds has a tie that only the window's cut makes.
TEST_P(Engines, CutTheWindowOfTheRoundedDownRules) {
  for (const char* name : {"v_mfma_f32_32x32x8_f16", "v_mfma_f32_32x32x16_fp8_bf8"}) {
    const Arithmetic arithmetic = arithmetic_of("cdna3", name);
    for (const Data data : {Data::normal, Data::wide})
      ASSERT_TRUE(agrees(arithmetic, sample(arithmetic, 64, 64, 32, data)));
  }
}

// Short significands make ties and exact zeros, and c lies anywhere from far below to far above.
TEST_P(Engines, RoundDownBesideAnyC) {
  for (int bits = 22; bits <= 26; ++bits) {
    const Arithmetic arithmetic = arithmetic_of(
        "cdna3", "v_mfma_f32_32x32x8_f16",
        {fmt::format("fraction_bits={}", bits), fmt::format("fused_terms={}", 8 >> bits % 2)});
    for (const int reach : {2, 30, 95}) {
      arithmetic::Problem problem = sample(arithmetic, 64, 64, 8, Data::half_zeros);
      for (Matrix* factors : {&problem.operands.a, &problem.operands.b}) {
        for (std::size_t i = 0; i < factors->size() / 2; ++i)
          factors->set(0, i, factors->get(0, i) & (i < 128 ? 0xFC00 : 0xFC03));
      }
      for (std::size_t i = 0; i < problem.c.size(); ++i) {
        const Bits kept = i % 3 == 0 ? 0x8000'0000 : 0x807F'FFFF;
        problem.c.set(0, i, (random_() & kept) | (127 - reach + up_to(2 * reach)) << 23);
      }
      ASSERT_TRUE(agrees(arithmetic, problem));
    }
  }
}

// The CPU skips alignment where the scales and c show that it would cut nothing.
TEST_P(Engines, CutGroupsWhoseScalesOrCLieApart) {
  for (int trial = 0; trial < designs(160); ++trial) {
    const Arithmetic arithmetic =
        arithmetic_of("blackwell", "tcgen05.m128n8k64.f32.e2m1.e2m1.ue4m3.block16",
                      {fmt::format("fraction_bits={}", 19 + up_to(17)),
                       trial % 2 == 0 ? "result_rounding=rz" : "result_rounding=ru"});
    arithmetic::Problem problem = sample(arithmetic, 5, 16, 64, static_cast<Data>(trial % 3));
    for (Matrix* scales : {&problem.operands.scale_a, &problem.operands.scale_b}) {
      const std::size_t spread = up_to(0x7D);
      const std::size_t least = up_to(0x7E - spread);
      for (std::size_t i = 0; i < scales->size(); ++i) scales->set(0, i, least + up_to(spread));
    }
    const std::size_t exponent = 100 + up_to(64);
    for (std::size_t i = 0; i < problem.c.size(); ++i)
      problem.c.set(0, i, trial % 5 == 0 ? 0 : (random_() & 0x807F'FFFF) | exponent << 23);
    ASSERT_TRUE(agrees(arithmetic, problem));
  }
}

// A large c is the first to cut the last place of the products, which rounding up would show.
TEST_P(Engines, CutTheLastPlaceOfAGroup) {
  const Arithmetic arithmetic =
      arithmetic_of("blackwell", "tcgen05.m128n8k64.f32.e2m1.e2m1.ue4m3.block16",
                    {"fraction_bits=23", "result_rounding=ru"});
  arithmetic::Problem problem = sample(arithmetic, 16, 16, 64);
  for (Matrix* scales : {&problem.operands.scale_a, &problem.operands.scale_b})
    std::ranges::fill(scales->bytes(), 0x39);
  for (Bits exponent = 127; exponent < 160; ++exponent) {
    for (std::size_t i = 0; i < problem.c.size(); ++i) problem.c.set(0, i, exponent << 23);
    ASSERT_TRUE(agrees(arithmetic, problem));
  }
}

TEST_P(Engines, MatchOnStochasticRoundingAndFixedRegisters) {
  const char* const f16 = "wgmma.m64n8k16.f32.f16.f16";
  const char* const bf16 = "wgmma.m64n8k16.f32.bf16.bf16";
  std::vector<Arithmetic> all;
  for (const std::string key : {"alignment_rounding=sr", "result_rounding=sr"}) {
    all.push_back(arithmetic_of("hopper", f16, {key, "fraction_bits=12", "result_bits=9"}));
    all.push_back(arithmetic_of("hopper", bf16, {key, "random_bits=24"}));
    all.push_back(arithmetic_of("cdna3", "v_mfma_f32_32x32x16_fp8_bf8", {key}));
    all.push_back(arithmetic_of(
        "hopper", bf16, {key, "accumulator=fixed", "fixed_fraction_bits=9", "promote_every=48"}));
  }
  all.push_back(arithmetic_of("hopper", bf16, {"accumulator=fixed"}));
  for (const std::string rule : {"infinity", "saturate", "wrap"}) {
    for (const int places : {6, 48}) {
      all.push_back(arithmetic_of("hopper", f16,
                                  {"accumulator=fixed", "fixed_overflow=" + rule,
                                   fmt::format("fixed_fraction_bits={}", places),
                                   fmt::format("fixed_bits={}", places + 4)}));
    }
  }
  for (const Arithmetic& design : all) {
    for (const Data data : {Data::normal, Data::wide}) {
      arithmetic::Problem problem = sample(design, 3, 10, 300, data);
      // Too far below the others for two doubles to hold.
      if (design.instruction.a == formats::bf16) problem.operands.a.set(1, 7, 0x0481);
      ASSERT_TRUE(agrees(design, problem));
    }
  }
}

// Kernels skip their tests for subnormals and overflow where the inputs' sizes rule those out.
TEST_P(Engines, MatchOnEitherSideOfWhatTheyCallOrdinary) {
  for (const int bits : {13, 25, 43}) {
    const Arithmetic arithmetic = arithmetic_of("hopper", "wgmma.m64n8k16.f32.bf16.bf16",
                                                {fmt::format("fraction_bits={}", bits)});
    for (const int exponent : {-66, -48, -41, -40, 0, 40, 41, 47, 48, 63}) {
      for (const Bits c : {0x0, 0x7FFFFF, 0x800001, 0x71800000, 0x7F7FFFFF}) {
        arithmetic::Problem problem = sample(arithmetic, 5, 6, 64);
        for (Matrix* factors : {&problem.operands.a, &problem.operands.b}) {
          for (std::size_t i = factors->columns(); i < factors->size(); ++i)
            factors->set(0, i, (random_() & 0x807F) | (exponent + 127) << 7);
          for (std::size_t k = 0; k < factors->columns(); ++k) factors->set(0, k, 0);
        }
        for (std::size_t i = 0; i < problem.c.size(); ++i) problem.c.set(0, i, c | i % 2 << 31);
        ASSERT_TRUE(agrees(arithmetic, problem));
      }
    }
  }
}

TEST_P(Engines, MatchAcrossTasksAndReportAllTheirProgress) {
  const Arithmetic arithmetic = arithmetic_of("hopper", "wgmma.m64n8k16.f32.bf16.bf16");
  arithmetic::Problem problem = sample(arithmetic, 200, 330, 270);
  problem.operands.a.set(70, 3, 0x7FC0);
  problem.operands.b.set(300, 200, 0xFF80);
  problem.operands.b.set(5, 140, 0x0001);
  std::atomic<std::uint64_t> done = 0;
  engine_->on_progress = [&](std::uint64_t more) { done += more; };
  Matrix got = problem.c;
  engine_->accumulate(arithmetic, problem.operands, got);
  EXPECT_EQ(done, 200U * 330 * 270);
  for (const auto& [row, column] : {std::pair{60, 0}, {120, 120}, {188, 290}, {64, 318}}) {
    const Matrix c = problem.c.block(row, column, 12, 12);
    Matrix wanted = c;
    reference_->accumulate(arithmetic, problem.operands.outputs(row, column, 12, 12), wanted);
    EXPECT_TRUE(same_bits(got.block(row, column, 12, 12), wanted, c));
  }
}

TEST_P(Engines, PromoteAsTheReferenceDoes) {
  for (const arithmetic::Rule rule : named_rules) {
    for (int trial = 0; rule != arithmetic::Rule::integer && trial < designs(8); ++trial) {
      const Arithmetic arithmetic = arithmetic::random_arithmetic(rule, random_);
      const std::size_t length = arithmetic.instruction.products();
      const Operands operands =
          trial % 2 == 0 ? arithmetic::hard_product(arithmetic, 5, 6, 3 * length, random_).operands
                         : sample(arithmetic, 5, 6, 4 * length + 3).operands;
      const std::size_t interval = up_to(2) * std::lcm(length, std::max(operands.scale_block, 1));
      const Matrix total = sample_matrix(formats::f32, 5, 6, random_);
      ASSERT_TRUE(agrees_on(arithmetic, total, [&](Engine& engine, Matrix& d) {
        engine.accumulate_promoted(arithmetic, operands, interval, d);
      }));
    }
  }
}

TEST_P(Engines, TakeSparseOperandsWhateverTheInstruction) {
  const Instruction sparse = parse_instruction("wgmma.sp.m64n8k32.f32.f16.f16");
  Arithmetic dense = arithmetic_of("hopper", "wgmma.m64n8k16.f32.f16.f16", {"fused_terms=21"});
  arithmetic::Problem problem{sample_operands(sparse, 4, 40, 171, random_),
                              Matrix(formats::f32, 4, 40)};
  // Only the rows that select these see them.
  for (std::size_t j = 0; j < 40; j += 3) problem.operands.b.set(j, 343 - 8 * j, 0x7E00);
  EXPECT_TRUE(agrees(dense, problem));
}

TEST_P(Engines, LeaveEmptyProductsAlone) {
  const Arithmetic arithmetic = arithmetic_of("hopper", "wgmma.m64n8k32.f32.e4m3.e4m3");
  EXPECT_TRUE(agrees(arithmetic, sample(arithmetic, 3, 3, 0)));
  EXPECT_TRUE(agrees(arithmetic, sample(arithmetic, 0, 3, 32)));
}

TEST_P(Engines, FollowAWrittenOutTreeOrSayThatTheReferenceDoes) {
  using Source = arithmetic::Term::Source;
  arithmetic::Parameters p = arithmetic::default_parameters(arithmetic::Rule::tree, formats::f32);
  p.fused_terms = 3;
  const arithmetic::Node pair{
      .name = "pair",
      .terms = {{Source::product, 0, arithmetic::Cut{9, Rounding::rna}, 6}, {Source::product, 2}},
      .normaliser = arithmetic::Normaliser{.format = formats::f16,
                                           .rounding = Rounding::ru,
                                           .zero_sign = arithmetic::ZeroSign::underflow}};
  const arithmetic::Node sum{
      .name = "sum",
      .terms = {{Source::node, 0, arithmetic::Cut{20}},
                {Source::product, 1},
                {Source::c, 0, arithmetic::Cut{12}}},
      .floor = -30,
      .normaliser = arithmetic::Normaliser{.zero_sign = arithmetic::ZeroSign::positive}};
  p.nodes = {pair, sum};
  const Instruction instruction = parse_instruction("wgmma.m64n8k16.f32.f16.f16");
  for (const bool has_kernel : {true, false}) {
    if (!has_kernel) p.nodes[1].terms[0].cut->fraction_bits = 130;
    const Arithmetic arithmetic(instruction, p, formats::f32);
    EXPECT_TRUE(agrees(arithmetic, arithmetic::hard_product(arithmetic, 30, 30, 32, random_)));
    EXPECT_EQ(engine_->describe(arithmetic).starts_with("reference"), !has_kernel);
  }
}

TEST_P(Engines, GiveZerosTheirSignsUnderTreesThatCutTerms) {
  for (const Arithmetic& arithmetic : arithmetic::trees_with_signed_zeros()) {
    EXPECT_TRUE(agrees(arithmetic, arithmetic::product_of_zeros(arithmetic, 60, 60, random_)));
    EXPECT_TRUE(agrees(arithmetic, arithmetic::hard_product(arithmetic, 20, 20, 32, random_)));
    EXPECT_FALSE(engine_->describe(arithmetic).starts_with("reference"));
  }
}

TEST(CudaEngine, WorksInPiecesWhenMemoryIsShortAndRefusesWhenOneIsTooMuch) {
  if (const std::string reason = why_missing("cuda"); !reason.empty()) GTEST_SKIP() << reason;
  arithmetic::Random random(5);
  for (const char* name : {"wgmma.m64n8k16.f32.f16.f16", "wgmma.sp.m64n8k32.f32.f16.f16"}) {
    const Arithmetic arithmetic = arithmetic_of("hopper", name);
    const Operands operands = sample_operands(arithmetic.instruction, 900, 1100, 100, random);
    const Matrix c = sample_matrix(formats::f32, 900, 1100, random);
    Matrix wanted = c;
    make_cpu_engine(0)->accumulate(arithmetic, operands, wanted);

    Matrix got = c;
    EXPECT_TRUE(
        rejects([&] { make_cuda_engine({3, 1'200'000})->accumulate(arithmetic, operands, got); },
                {"too little free memory", "128 x 128", "--engine cpu"}));
    for (const std::size_t most_bytes : {0, 4'000'000}) {
      const std::unique_ptr<Engine> engine = make_cuda_engine({3, most_bytes});
      int pieces = 0;
      engine->on_progress = [&](std::uint64_t) { ++pieces; };
      engine->accumulate(arithmetic, operands, got);
      EXPECT_TRUE(same_bits(std::exchange(got, c), wanted, c));
      EXPECT_EQ(pieces > 1, most_bytes != 0);
    }
  }
}

TEST(CudaEngine, GivesTheCpusBitsOnLargeProductsOfEveryRule) {
  if (const std::string reason = why_missing("cuda"); !reason.empty()) GTEST_SKIP() << reason;
  arithmetic::Random random(6);
  for (const arithmetic::Rule rule : named_rules) {
    for (int trial = 0; trial < trials(2); ++trial) {
      const Arithmetic arithmetic = arithmetic::random_arithmetic(rule, random);
      Operands operands = sample_operands(arithmetic.instruction, 4500, 1100, 100, random);
      operands.origin = {1, 2, 3, 256};
      Matrix got = sample_matrix(arithmetic.accumulator, 4500, 1100, random);
      const Matrix c = got;
      Matrix wanted = c;
      make_cpu_engine(0)->accumulate(arithmetic, operands, wanted);
      make_cuda_engine({.least_compiled_work = 0})->accumulate(arithmetic, operands, got);
      EXPECT_TRUE(same_bits(got, wanted, c)) << summary(arithmetic);
    }
  }
}

const auto engine_name = [](const auto& info) { return std::string(info.param); };
INSTANTIATE_TEST_SUITE_P(, Engines, testing::ValuesIn(engine_names), engine_name);
INSTANTIATE_TEST_SUITE_P(Own, Engines, testing::Values("cuda_compiled"), engine_name);

}  // namespace
}  // namespace guardbit::engine
