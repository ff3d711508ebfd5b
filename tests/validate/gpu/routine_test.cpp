// The code that `guardbit run` puts into kernels, run on the CPU against the reference.

#include "units/engine/ptx/routine.hpp"

#include <gtest/gtest.h>

#include <cstdlib>

#include "isa/layout/fragment.hpp"
#include "tests/support/random_arithmetic.hpp"
#include "tests/support/rejection.hpp"
#include "tests/support/signed_zeros.hpp"
#include "tests/validate/gpu/ptx_warp.hpp"
#include "tests/validate/gpu/ptxas.hpp"
#include "traces/capture/machine_code/flow.hpp"
#include "units/design/unit.hpp"
#include "units/engine/cpu/cpu_engine.hpp"
#include "units/engine/engine.hpp"
#include "validate/gpu/trial.hpp"

namespace guardbit::validate {
namespace {

using arithmetic::Rule;
using engine::ptx::Counters;
using engine::ptx::Frame;
using engine::ptx::Routine;

struct RoutineOutcome {
  std::vector<std::uint32_t> d;
  std::array<double, Counters::totals> totals{};
  std::size_t instructions = 0;
};

/// What each warp has summed before the instruction under test.
constexpr std::uint32_t earlier_products = 4096;

/// Fills each thread's frame as a patched kernel does.
RoutineOutcome run_routine(PtxWarp& warp, const Routine& routine, const IssueState& state,
                           const std::vector<std::uint32_t>& real) {
  const Instruction& in = routine.arithmetic.instruction;
  const std::size_t threads = in.follows(LayoutRule::warp_group) ? 128 : 32;
  const std::size_t registers = real.size() / threads;
  RoutineOutcome outcome{std::vector<std::uint32_t>(real.size())};
  PtxWarp::Memory memory;
  if (!state.shared.empty()) memory.shared = state.shared[0];
  for (; memory.warp < static_cast<int>(threads) / PtxWarp::lanes; ++memory.warp) {
    const std::size_t first = memory.warp * PtxWarp::lanes;
    for (std::size_t lane = 0; lane < PtxWarp::lanes; ++lane) {
      std::vector<std::uint8_t>& frame = memory.frames[lane];
      frame.assign(Frame::bytes(in.family), 0xcd);
      const auto put = [&](int at, auto value) { std::memcpy(&frame[at], &value, sizeof value); };
      const auto put_own = [&](int at, const std::vector<std::uint32_t>& words) {
        const std::size_t each = words.size() / threads;
        for (std::size_t i = 0; i < each; ++i) put(at + 4 * i, words[(first + lane) * each + i]);
      };
      put(Frame::columns, in.n);
      put(Frame::scale_d, int{state.scale_d});
      put(Frame::counters, std::uint64_t{0});
      put(Frame::shared_end, static_cast<int>(memory.shared.size()));
      put(Frame::a, state.inputs.a_descriptor);
      put(Frame::b, state.inputs.b_descriptor);
      put_own(Frame::a, state.inputs.a_words);
      put_own(Frame::b, state.inputs.b_words);
      put_own(Frame::metadata, state.inputs.metadata);
      put_own(Frame::d, state.c);
      put_own(Frame::real(in.family), real);
    }
    std::uint32_t& products = memory.products[PtxWarp::first_warp + memory.warp];
    products = earlier_products;
    outcome.instructions += warp.run(memory);
    EXPECT_EQ(products - earlier_products, routine.arithmetic.is_stochastic() ? in.products() : 0);
    for (std::size_t lane = 0; lane < PtxWarp::lanes; ++lane) {
      std::memcpy(&outcome.d[(first + lane) * registers], &memory.frames[lane][Frame::d],
                  4 * registers);
    }
  }
  outcome.totals = memory.totals;
  return outcome;
}

Matrix reference_result(const Arithmetic& arithmetic, const Trial& trial) {
  Matrix d = trial.c.converted(arithmetic.accumulator);
  const auto reference = engine::make_reference_engine(1);
  if (!arithmetic.is_stochastic()) reference->accumulate(arithmetic, trial.operands, d);
  const Fragment& layout = fragment(arithmetic.instruction, {}, Operand::d);
  for (int thread = 0; arithmetic.is_stochastic() && thread < layout.threads(); ++thread) {
    for (int value = 0; value < layout.shape().values; ++value) {
      // The whole tile, at the place that gives this one output its draws.
      const Element at = *layout.element(thread, value);
      Operands operands = trial.operands;
      operands.origin = {.row = PtxWarp::first_warp * PtxWarp::lanes + thread - at.row,
                         .column = static_cast<std::uint64_t>(value - at.column),
                         .product = earlier_products};
      Matrix all = trial.c.converted(arithmetic.accumulator);
      engine::make_cpu_engine(1)->accumulate(arithmetic, operands, all);
      d.set(at.row, at.column, all.get(at.row, at.column));
    }
  }
  return d.converted(arithmetic.instruction.d);
}

/// Each round of turns has hard, ordinary and random-bit operands, and every swizzle.
testing::AssertionResult gives_reference(const Arithmetic& arithmetic, const Modifiers& modifiers,
                                         int turns, arithmetic::Random& random) {
  const Instruction& in = arithmetic.instruction;
  const Routine routine{arithmetic, modifiers, false, 128};
  PtxWarp warp(routine.ptx());
  const Fragment& layout = fragment(in, modifiers, Operand::d);
  const std::size_t first = random() % 16;
  for (std::size_t turn = first; turn < first + turns; ++turn) {
    const Trial trial = draw_trial(arithmetic, in, modifiers, turn, random);
    const Matrix wanted = reference_result(arithmetic, trial);
    const RoutineOutcome outcome = run_routine(warp, routine, trial.state, layout.encode(wanted));
    const Matrix got = layout.decode(outcome.d);
    std::size_t wrong = 0;
    std::string example;
    for (std::size_t i = 0; i < got.size(); ++i) {
      if (got.get(0, i) == wanted.get(0, i)) continue;
      ++wrong;
      example = fmt::format("output {} is {:#x}, not {:#x}", i, got.get(0, i), wanted.get(0, i));
    }
    if (wrong > outcome.totals[Counters::beyond] || outcome.totals[Counters::differing] != wrong) {
      return testing::AssertionFailure()
             << in.name() << " " << describe(in, modifiers, trial.state) << ", turn " << turn
             << ": " << wrong << " wrong; " << example;
    }
  }
  return testing::AssertionSuccess();
}

/// $GUARDBIT_ROUNDS makes the random tests longer.
int routine_rounds() {
  const char* rounds = std::getenv("GUARDBIT_ROUNDS");
  return rounds != nullptr ? std::atoi(rounds) : 1;
}

TEST(Routine, FindsTheOperandsOfEveryKindOfInstruction) {
  const Unit hopper = design::load_unit("hopper");
  arithmetic::Random random(1);
  for (const char* name : {"wgmma.m64n24k16.f32.bf16.bf16",
                           "wgmma.m64n16k16.f16.f16.f16",
                           "wgmma.m64n8k8.f32.tf32.tf32",
                           "wgmma.m64n8k32.f32.e4m3.e5m2",
                           "wgmma.m64n8k32.s32.s8.u8",
                           "wgmma.sp.m64n8k32.f32.f16.f16",
                           "wgmma.sp.m64n8k16.f32.tf32.tf32",
                           "wgmma.sp.m64n8k64.f16.e5m2.e4m3",
                           "mma.m16n8k8.f32.f16.f16.f32",
                           "mma.m16n8k16.f32.bf16.bf16.f32",
                           "mma.m16n8k4.f32.tf32.tf32.f32",
                           "mma.m8n8k16.s32.u8.s8.s32.satfinite",
                           "mma.m16n8k128.s32.b1.b1.s32.and.popc",
                           "mma.sp.m16n8k16.f16.f16.f16.f16",
                           "mma.sp.m16n8k32.f32.bf16.bf16.f32",
                           "mma.sp.m16n8k8.f32.tf32.tf32.f32",
                           "mma.sp.m16n8k32.s32.s8.s8.s32",
                           "mma.sp.m16n8k64.s32.s8.u8.s32",
                           "mma.m8n8k4.f64.f64.f64.f64",
                           "mma.m16n8k16.f64.f64.f64.f64.rm"}) {
    const Instruction in = parse_instruction(name);
    std::vector<Modifiers> all = legal_modifiers(in);
    // The last has every modifier that the first lacks.
    std::shuffle(all.begin() + 1, all.end() - (all.size() > 1), random);
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (static_cast<int>(i) >= routine_rounds() && i + 1 != all.size()) continue;
      EXPECT_TRUE(gives_reference(hopper.arithmetic(in), all[i], 4, random));
    }
  }
}

class RoutineRule : public testing::TestWithParam<Rule> {};

TEST_P(RoutineRule, GivesTheReferencesBitsForRandomDesigns) {
  arithmetic::Random random(2);
  for (int done = 0; done < 8 * routine_rounds();) {
    const Arithmetic drawn = arithmetic::random_arithmetic(GetParam(), random, false);
    if (drawn.tree.promotes) continue;
    Instruction in = drawn.instruction;
    const bool fits = drawn.accumulator.exponent_bits <= in.d.exponent_bits &&
                      drawn.accumulator.fraction_bits <= in.d.fraction_bits;
    const bool is_hoppers = in.follows(LayoutRule::warp_group) || in.a == formats::f64;
    if (!fits || !is_hoppers || in.products() * in.a.bits() > 512 || in.k % 4 != 0) continue;
    if (in.follows(LayoutRule::warp_group) && in.products() * in.a.bits() != 256) continue;
    // One warp's share is as good a test of the arithmetic.
    if (in.a.bits() >= 16) in.family = parse_family("mma"), in.m = 16, in.c = in.d;
    ++done;
    EXPECT_TRUE(gives_reference({in, drawn.parameters, drawn.accumulator}, {}, 4, random))
        << "design " << done;
  }
}

INSTANTIATE_TEST_SUITE_P(Rules, RoutineRule,
                         testing::Values(Rule::fma, Rule::ftz_add_mul, Rule::exact, Rule::truncated,
                                         Rule::truncated_rounded, Rule::grouped_truncated_rounded));

TEST(Routine, FollowsTreesNarrowAccumulatorsAndOperandNans) {
  const Instruction f16 = parse_instruction("mma.m16n8k16.f16.f16.f16.f16");
  const Instruction bf16 = parse_instruction("mma.m16n8k16.f32.bf16.bf16.f32");
  const Instruction f64 = parse_instruction("mma.m16n8k4.f64.f64.f64.f64");
  const auto with = [](const Instruction& in, const std::vector<std::string>& settings) {
    return design::load_unit("hopper", settings).arithmetic(in);
  };
  const Arithmetic tree = with(parse_instruction("mma.m8n8k4.f16.f16.f16.f16"), {});
  arithmetic::Random random(3);
  for (const Arithmetic& arithmetic :
       {Arithmetic(f16, tree.parameters, formats::f16), with(bf16, {"bf16.accumulator=bf16"}),
        with(bf16, {"bf16.accumulator=e6m12", "bf16.result_rounding=rne"}),
        with(bf16, {"bf16.fraction_bits=40", "bf16.alignment_rounding=rna"}),
        with(bf16, {"bf16.sticky_bit=true"}), with(bf16, {"bf16.rule=exact"}),
        with(bf16, {"bf16.rule=truncated-rounded", "bf16.fraction_bits=60"}),
        with(f16, {"f16.nan=operand", "f16.fused_terms=4"}),
        with(parse_instruction("mma.m16n8k8.f32.f16.f16.f32"),
             {"f16.nan=operand", "f16.accumulator=f16"}),
        with(f64, {"f64.rule=truncated", "f64.fused_terms=4", "f64.fraction_bits=56"})}) {
    EXPECT_TRUE(gives_reference(arithmetic, {}, 8 * routine_rounds(), random));
  }
}

TEST(Routine, FollowsTreesThatCutTermsAndKeepTheSignsOfZeros) {
  const Instruction in = parse_instruction("mma.m16n8k16.f32.f16.f16.f32");
  arithmetic::Random random(9);
  for (const Arithmetic& tree : arithmetic::trees_with_signed_zeros())
    EXPECT_TRUE(gives_reference({in, tree.parameters, formats::f32}, {}, 8, random));
}

TEST(Routine, PropagatesNans) {
  const auto with = [](const char* name, const std::vector<std::string>& settings) {
    return design::load_unit("hopper", settings).arithmetic(parse_instruction(name));
  };
  const char* bf16 = "mma.m16n8k16.f32.bf16.bf16.f32";
  const Arithmetic amx = design::load_unit("amx").arithmetic(parse_instruction("tdpbf16ps"));
  arithmetic::Random random(6);
  for (const Arithmetic& arithmetic :
       {Arithmetic(parse_instruction(bf16), amx.parameters, formats::f32),
        with(bf16, {"bf16.nan=propagate", "bf16.fused_terms=4"}),
        with(bf16, {"bf16.nan=propagate", "bf16.accumulator=bf16"}),
        with(bf16, {"bf16.nan=propagate", "bf16.rule=fma"}),
        with("mma.m16n8k8.f16.f16.f16.f16", {"f16.nan=propagate"}),
        with("mma.m16n8k8.f32.tf32.tf32.f32", {"tf32.nan=propagate"}),
        with("wgmma.m64n8k32.f16.e5m2.e5m2", {"e5m2.nan=propagate"}),
        with("mma.m16n8k4.f64.f64.f64.f64", {"f64.nan=propagate"})}) {
    EXPECT_TRUE(gives_reference(arithmetic, {}, 8 * routine_rounds(), random));
  }
}

TEST(Routine, DrawsRandomBitsByThreadOutputAndProgress) {
  const Instruction bf16 = parse_instruction("mma.m16n8k16.f32.bf16.bf16.f32");
  const Instruction e4m3 = parse_instruction("wgmma.m64n16k32.f32.e4m3.e4m3");
  const auto with = [](const Instruction& in, const std::vector<std::string>& settings) {
    return design::load_unit("hopper", settings).arithmetic(in);
  };
  arithmetic::Random random(5);
  for (const Arithmetic& arithmetic :
       {with(bf16, {"bf16.result_rounding=sr", "bf16.accumulator=bf16", "seed=7"}),
        with(bf16, {"bf16.alignment_rounding=sr", "bf16.fused_terms=4", "bf16.random_bits=3"}),
        with(bf16, {"bf16.rule=exact", "bf16.result_rounding=sr"}),
        with(e4m3, {"e4m3.result_rounding=sr", "e4m3.alignment_rounding=sr"})}) {
    EXPECT_TRUE(gives_reference(arithmetic, {}, 4, random));
  }
}

TEST(Routine, ReadsMetadataThatFollowsA) {
  for (const char* name : {"wgmma.sp.m64n8k32.f32.f16.f16", "wgmma.sp.m64n8k64.f32.e4m3.e4m3"}) {
    const Instruction in = parse_instruction(name);
    const Routine routine{design::load_unit("hopper").arithmetic(in), {}, true, 128};
    arithmetic::Random random(4);
    Trial trial = draw_trial(routine.arithmetic, in, {}, 1, random);
    const Fragment& a = fragment(in, {}, Operand::a);
    for (int thread = 0; thread < a.threads(); ++thread) {
      std::uint32_t& word = trial.state.inputs.metadata[thread] = 0;
      for (int value = 0; value < a.shape().values; ++value) {
        const Element at = *a.element(thread, value);
        word |= trial.operands.positions.get(at.row, at.column) << 2 * value;
      }
    }
    const auto wanted =
        fragment(in, {}, Operand::d).encode(reference_result(routine.arithmetic, trial));
    PtxWarp warp(routine.ptx());
    EXPECT_EQ(run_routine(warp, routine, trial.state, wanted).d, wanted) << name;
  }
}

TEST(Routine, CountsItsWorkAndItsDistanceFromTheRealResults) {
  const Instruction in = parse_instruction("mma.m16n8k8.f32.bf16.bf16.f32");
  constexpr std::uint32_t two_ones = 0x3f80'3f80, ten = 0x4120'0000, eight = 0x4100'0000;
  const IssueState state{.inputs = {std::vector(64, two_ones), std::vector(32, two_ones)},
                         .c = std::vector(128, 0U)};
  std::vector<std::uint32_t> real(128, eight);
  real[5] = real[100] = ten;
  real[7] = 0x7fff'ffff;
  std::vector<std::size_t> instructions;
  for (const char* rule : {"bf16.rule=truncated", "bf16.rule=exact"}) {
    const Routine routine{design::load_unit("hopper", {rule}).arithmetic(in), {}, false, 128};
    PtxWarp warp(routine.ptx());
    const RoutineOutcome outcome = run_routine(warp, routine, state, real);
    EXPECT_EQ(outcome.d, std::vector(128, eight));
    EXPECT_EQ(outcome.totals,
              (std::array<double, Counters::totals>{1024, 128, 3, 4, 125 * 8 + 20, 0}));
    instructions.push_back(outcome.instructions);
  }
  EXPECT_LT(instructions[0], instructions[1]) << "ordinary values left the quick code";
}

// The fault that half_of() avoids shows as a shuffle whose result nothing reads.
TEST(Routine, ReadsEveryShuffleWhenRegistersAreFew) {
  if (!has_ptxas()) GTEST_SKIP() << "ptxas is not installed";
  namespace sass = capture::sass;
  const Arithmetic arithmetic =
      design::load_unit("hopper").arithmetic(parse_instruction("mma.m16n8k16.f32.f16.f16.f32"));
  for (const std::uint32_t registers : {24, 32, 48}) {
    const sass::Cubin cubin(
        assemble(Routine{arithmetic, {}, false, registers}.ptx(), "sm_90").cubin);
    const sass::Function function = cubin.function(Routine::name);
    const sass::ControlFlow flow(function);
    int shuffles = 0;
    for (std::size_t at = 0; at < flow.size(); ++at) {
      const sass::Word& word = function.words[at];
      if (sass::operation_of(word)->name != "SHFL") continue;
      ++shuffles;
      EXPECT_TRUE(flow.live(at + 1)[word[sass::field::d]]) << registers << " registers, at " << at;
    }
    EXPECT_GT(shuffles, 40);
  }
}

TEST(Routine, RefusesAnAccumulatorThatTheKernelCannotHold) {
  const Unit wide = design::load_unit("hopper", {"f16.accumulator=e8m31"});
  const Routine routine{wide.arithmetic(parse_instruction("wgmma.m64n8k16.f32.f16.f16"))};
  EXPECT_TRUE(rejects([&] { routine.ptx(); }, {"e8m31", "does not fit", "f32"}));
}

}  // namespace
}  // namespace guardbit::validate
