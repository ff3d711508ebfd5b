#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "tests/support/rejection.hpp"
#include "traces/capture/arguments.hpp"
#include "traces/capture/files.hpp"
#include "traces/capture/machine_code/bundles.hpp"
#include "traces/capture/machine_code/instrumenter.hpp"
#include "traces/capture/machine_code/passes.hpp"
#include "traces/format/bytes.hpp"

namespace guardbit::capture::sass {
namespace {

/// tests/cli/programs/tiny.ptx, as ptxas assembled it.
class TinyCubin : public testing::Test {
 protected:
  static std::shared_ptr<const Cubin> read(std::string bytes) {
    return std::make_shared<const Cubin>(std::move(bytes));
  }

  std::size_t first(std::uint32_t operation) const {
    const auto is_wanted = [&](const Word& word) { return word[field::operation] == operation; };
    return std::ranges::find_if(words_, is_wanted) - words_.begin();
  }

  /// The kernel, with one instruction changed.
  Kernel with(std::size_t at, Word word) const {
    FunctionEdit edit{words_, {}, kernel_.function.registers};
    edit.words[at] = word;
    return {read(cubin_->with("tiny", edit).bytes), "tiny"};
  }

  const std::string bytes_{MappedFile("tests/data/traces/tiny.cubin").bytes()};
  const std::shared_ptr<const Cubin> cubin_ = read(bytes_);
  const Kernel kernel_{cubin_, "tiny"};
  const std::vector<Word>& words_ = kernel_.function.words;
  const LaunchShape shape_{.threads = {160, 1, 1}, .shared_begin = 1024, .shared_end = 3336};
  const BlockChoice blocks_{.ranges = {{0, 0}}};
};

TEST_F(TinyCubin, HasTheStepsOfItsPtxAndOneAccumulator) {
  using enum trace::EventKind;
  std::vector<trace::EventKind> kinds;
  for (const auto& [at, steps] : kernel_.steps) {
    for (const Step& step : steps) kinds.push_back(step.kind);
  }
  kinds.resize(5);  // ptxas unrolls the loop.
  EXPECT_EQ(kinds, (std::vector{fence, matrix, matrix, commit, wait}));
  EXPECT_TRUE(kernel_.sites[0].modifiers.negate_b);
  EXPECT_EQ(kernel_.sites[1].modifiers.a_space, Space::registers);
  for (const trace::Site& site : kernel_.sites) EXPECT_EQ(site.accumulator, 0U);
}

TEST_F(TinyCubin, KnowsWhichRegistersAnHgmmaStillHolds) {
  const std::size_t second = kernel_.places[1];
  const Register a = kernel_.operands[1].a.first;
  EXPECT_TRUE(kernel_.flow.live(second)[a]);
  EXPECT_TRUE(kernel_.flow.multiplying(1).none());
  EXPECT_TRUE(kernel_.flow.multiplying(second + 1)[a]);
}

TEST_F(TinyCubin, KeepsEveryInstructionOnceAndEveryAddressInUse) {
  const Kernel pinned = with(words_.size() - 1, Word{0x4794e});  // LEPC R4, in place of padding.
  for (const PatchedCubin& patched :
       {patch_for_values(pinned, shape_, blocks_), patch_for_clocks(pinned, shape_, blocks_)}) {
    const Function function = Cubin(patched.bytes).function("tiny");
    const ControlFlow flow(function);
    std::multiset<std::uint64_t> reached;
    for (std::size_t at = 0; at < flow.size(); ++at) {
      if (flow[at].is_reached) reached.insert(function.words[at].low);
    }
    for (std::size_t at = 0; at + 1 < words_.size(); ++at) {
      const Word& now = function.words[at];
      EXPECT_TRUE(now.low == words_[at].low || now[field::operation] == op::bra) << at;
      if (!kernel_.flow[at].is_reached || words_[at][field::operation] == op::bra) continue;
      ASSERT_TRUE(reached.contains(words_[at].low)) << at;
      reached.erase(reached.find(words_[at].low));
    }
    for (const std::uint64_t low : reached) EXPECT_FALSE(is_matrix(Word{low}));
    for (const BlankPlace& blank : patched.blanks) {
      EXPECT_EQ(trace::value_at<Word>(patched.bytes, blank.offset - 4)[field::opcode], 0x802U);
    }
  }
}

TEST_F(TinyCubin, InLineKeepsItsOrderAndEachBranchItsTarget) {
  Patch patch(kernel_, 5, 1);
  ASSERT_TRUE(patch.fits_in_line());
  Assembler nop;
  nop.nop();
  const Code added = nop.finish();
  std::vector<std::size_t> entries{0};
  for (std::size_t at = 0; at < words_.size(); ++at) {
    const bool grows = at % 3 == 1 && kernel_.can_move(at);
    if (grows) patch.before(at, added);
    entries.push_back(entries.back() + (grows ? 2 : 1));
  }
  const std::vector<Word> words = Cubin(patch.finish_in_line().bytes).words_of("tiny");
  std::set<std::uint32_t> aimed;
  for (std::size_t at = 0; at < words_.size(); ++at) {
    const std::size_t place = entries[at + 1] - 1;
    if (const auto target = target_of(words_[at], at)) {
      EXPECT_EQ(target_of(words[place], place), entries[*target]) << at;
      aimed.insert(words[place][field::operation]);
    } else {
      EXPECT_EQ(words[place].low, words_[at].low) << at;
    }
  }
  EXPECT_TRUE(aimed.contains(op::bra));
}

TEST_F(TinyCubin, ReadsTheClockOnlyIntoRegistersThatAreFree) {
  const Function function =
      Cubin(patch_for_clocks(kernel_, shape_, blocks_).bytes).function("tiny");
  const ControlFlow flow(function);
  std::size_t stores = 0;
  RegisterSet noted;
  for (std::size_t at = 0; at < flow.size(); ++at) {
    const Word& word = function.words[at];
    if (word[field::operation] == op::cs2r && word[{72, 8}] == 0x50) noted.set(word[field::d]);
    if (word[field::opcode] != 0x986 || word[field::a] != rz) continue;  // A bundle's STG.
    ++stores;
    EXPECT_TRUE(noted[word[field::b]]) << at;
    EXPECT_EQ(noted[word[field::b] + 2], access_bytes(word) == 16) << at;
    for (Register each = word[field::b]; each < word[field::b] + access_bytes(word) / 4; ++each) {
      EXPECT_FALSE(flow.multiplying(at)[each]) << at;
      EXPECT_LT(each, function.registers - 2);
    }
    EXPECT_FALSE(flow.live(at + 1)[word[field::b]] || flow.live(at + 1)[word[field::b] + 1]) << at;
    noted.reset();
  }
  const std::vector<Mark> marks = MarkPlan(kernel_).marks;
  EXPECT_EQ(stores, bundles_of(marks, patch_for(kernel_, shape_)).size());
  EXPECT_LT(stores, marks.size());
}

TEST_F(TinyCubin, BundlesMarksOnlyAlongStraightCodeThatLeavesTheirRegistersAlone) {
  const std::vector<Mark> marks = MarkPlan(kernel_).marks;
  const Patch patch = patch_for(kernel_, shape_);
  for (const Bundle& bundle : bundles_of(marks, patch)) {
    const std::size_t first = marks[bundle.members.front().mark].place();
    for (std::size_t at = first; at < marks[bundle.members.back().mark].place(); ++at) {
      EXPECT_EQ(kernel_.flow[at].next, std::vector{static_cast<std::uint32_t>(at + 1)});
      EXPECT_TRUE(at == first || !kernel_.flow[at].is_target);
      EXPECT_TRUE(((kernel_.flow[at].use.all() | kernel_.flow.live(at)) & ~bundle.taken).none());
    }
  }
}

TEST_F(TinyCubin, TakesNoRegistersThatWouldCostAnSmABlock) {
  const auto registers = [&](std::uint32_t blocks_on_an_sm) {
    return Cubin(Patch(kernel_, 4, blocks_on_an_sm).finish().bytes).function("tiny").registers;
  };
  EXPECT_EQ(registers(16), std::max(kernel_.function.registers, 32U));
  EXPECT_GT(registers(1), registers(16));
}

TEST_F(TinyCubin, RefusesWhatItDoesNotUnderstand) {
  const std::size_t hgmma = first(op::hgmma);
  const std::size_t branch = first(op::bra);
  const std::size_t umov = first(0x082);
  Word astray = words_[branch];
  set_branch_bytes(astray, 1 << 20);
  EXPECT_TRUE(
      rejects([&] { with(hgmma, Word(words_[hgmma]).set({95, 1}, 1)); }, {"form of HGMMA"}));
  EXPECT_TRUE(rejects([&] { with(1, Word{0x7166}); }, {"does not know", "0x166"}));
  EXPECT_TRUE(rejects([&] { with(branch, astray); }, {"leads out of it"}));
  EXPECT_TRUE(rejects([&] { with(branch, Word{0x7949}); }, {"does not list"}));
  EXPECT_TRUE(rejects([&] { with(branch, Word{0x7344}); }, {"function pointer"}));
  EXPECT_TRUE(rejects([&] { with(umov, Word(words_[umov]).set(field::d, 2)); }, {"UR0 to UR3"}));
  EXPECT_TRUE(rejects([&] { with(0, words_[1]); }, {"stack"}));
}

TEST_F(TinyCubin, RefusesEveryTruncationOfWhatItReads) {
  const auto sections = trace::value_at<std::uint64_t>(bytes_, 40);
  for (std::size_t size = 0; size < sections + 64; size += 61) {
    EXPECT_THROW(instrument(read(bytes_.substr(0, size)), "tiny"), InputError) << size;
  }
}

TEST_F(TinyCubin, LaysOutMetadataThatFollowsAAsPtxDoes) {
  // HGMMA.SP.REGOFFSET.64x8x32.F32, with its metadata in R4
  Word sparse = words_[first(op::hgmma)];
  sparse.set({59, 1}, 1).set({73, 2}, 3).set({40, 8}, 4);
  const auto kernel = instrument(with(first(op::hgmma), sparse).cubin, "tiny");
  std::vector<std::uint32_t> logged(128);
  logged[6] = 0xdc98;  // Rows 1 and 9 of chunk 2, and then of chunk 6.
  trace::Payload payload{.metadata = trace::Words(logged)};
  kernel->lay_out(0, payload);
  EXPECT_EQ(payload.metadata.span()[4], 0x0900'0800U);
  EXPECT_EQ(payload.metadata.span()[5], 0x0d00'0c00U);
}

TEST(BranchDistance, SurvivesBothSigns) {
  for (const std::int64_t bytes : {0, 16, -16, 1008, 1024, -4096, 1 << 22}) {
    Word word = bare_jump();
    set_branch_bytes(word, bytes);
    EXPECT_EQ(branch_bytes(word), bytes);
    EXPECT_EQ(word.predicate(field::predicate_in), pt);
    Word bssy{0x17945};  // BSSY B1
    set_branch_bytes(bssy, bytes);
    EXPECT_EQ(branch_bytes(bssy), bytes);
    EXPECT_EQ(bssy[field::d], 1U);
  }
}

TEST(LaunchArguments, DifferBySizesAndNotByAddresses) {
  const auto hash = [](std::uint64_t address, std::uint32_t m, std::uint32_t n) {
    return hash_of_sizes(hook::pack(address) + hook::pack(m) + hook::pack(n));
  };
  EXPECT_EQ(hash(0x7f12'0000'0000, 512, 4096), hash(0x7a00'0020'0000, 512, 4096));
  EXPECT_NE(hash(0x7f12'0000'0000, 512, 4096), hash(0x7f12'0000'0000, 512, 2048));
}

}  // namespace
}  // namespace guardbit::capture::sass
