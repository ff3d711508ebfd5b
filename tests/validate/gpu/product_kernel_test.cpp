#include "validate/gpu/product_kernel.hpp"

#include <gtest/gtest.h>

#include "tests/support/rejection.hpp"
#include "tests/validate/gpu/ptxas.hpp"

namespace guardbit::validate {
namespace {

TEST(ProductKernel, PtxasTakesItAndKeepsItAsynchronous) {
  if (!has_ptxas()) GTEST_SKIP() << "needs ptxas, from the CUDA toolkit";
  for (const auto& [name, tiling] :
       {std::pair{"wgmma.m64n8k16.f32.bf16.bf16", workloads::Tiling{128, 256, 64, 8, 4}},
        {"wgmma.m64n8k32.f32.e4m3.e4m3", {128, 128, 128, 4, 3}},
        {"wgmma.m64n8k8.f32.tf32.tf32", {64, 64, 32, 4, 6}}}) {
    const ProductKernel kernel(parse_instruction(name), tiling);
    EXPECT_EQ(ptxas_warnings(kernel.ptx("sm_90a"), "sm_90a"), "") << name;
  }
}

TEST(ProductKernel, RefusesWhatItCannotBeBuiltFor) {
  const Instruction f16 = parse_instruction("wgmma.m64n8k16.f32.f16.f16");
  for (const workloads::Tiling& tiling : {workloads::Tiling{64, 128, 64, 8, 3},
                                          {128, 256, 64, 4, 3},
                                          {128, 96, 64, 4, 3},
                                          {128, 128, 32, 4, 3},
                                          {128, 128, 64, 4, 8},
                                          {128, 128, 64, 0, 0}}) {
    EXPECT_TRUE(rejects([&] { ProductKernel(f16, tiling); }, {"measuring kernel needs"}));
  }
  const Instruction mma = parse_instruction("mma.m16n8k16.f32.f16.f16.f32");
  EXPECT_TRUE(rejects([&] { ProductKernel(mma, {128, 128, 64, 4, 3}); }, {"wgmma", "Hopper"}));
}

}  // namespace
}  // namespace guardbit::validate
