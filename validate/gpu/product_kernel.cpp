#include "validate/gpu/product_kernel.hpp"

#include <algorithm>

#include "isa/layout/shared.hpp"
#include "validate/gpu/driver.hpp"
#include "validate/gpu/ptx_instruction.hpp"

namespace guardbit::validate {
namespace {

constexpr int tile_width = TensorMap::tile_bytes;
constexpr int slab_rows = 64;
constexpr int instruction_bytes = 32;
constexpr int most_accumulators = 128;
constexpr int most_product_shared_bytes = 227 << 10;

/// Thread 0 starts the copies of step %next into stage %free.
constexpr const char* product_load = R"(setp.lt.and.u32 %p, %next, %steps, %first;
mad.lo.u32 %t0, %free, 8, %barriers;
mad.lo.u32 %t1, %free, {stage_bytes}, %base;
mul.lo.u32 %t2, %next, {width};
@%p mbarrier.arrive.expect_tx.shared.b64 _, [%t0], {stage_bytes};
@%p cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes
  [%t1], [%a_map, {{%t2, %row}}], [%t0];
@%p cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes
  [%t1 + {a_bytes}], [%b_map, {{%t2, %column}}], [%t0];
add.u32 %next, %next, 1;
add.u32 %free, %free, 1;
setp.eq.u32 %p, %free, {stages};
selp.u32 %free, 0, %free, %p;
)";

constexpr const char* product_text = R"(
.extern .shared .align 1024 .b8 window[];
.visible .entry product(.param .align 64 .b8 a[128], .param .align 64 .b8 b[128],
  .param .align 64 .b8 d[128], .param .u64 lives, .param .u32 down, .param .u32 across,
  .param .u32 steps)
.maxntid {threads}, 1, 1
{{
.reg .pred %p, %first;
.reg .b32 %thread, %group, %base, %barriers, %row, %column, %steps, %step, %stage, %phase;
.reg .b32 %next, %free, %pair, %t<5>, %d<{accumulators}>;
.reg .b64 %a_map, %b_map, %d_map, %a_base, %b_base, %a_desc, %b_desc, %life, %cycle, %ns;
mov.u64 %cycle, %clock64;
mov.u64 %ns, %globaltimer;
mov.u32 %thread, %tid.x;
setp.eq.u32 %first, %thread, 0;
mov.u32 %t0, %ctaid.x;
ld.param.u64 %life, [lives];
mad.wide.u32 %life, %t0, 40, %life;
@%first st.global.u64 [%life], %cycle;
@%first st.global.u64 [%life + 16], %ns;
mov.b64 %a_map, a;
mov.b64 %b_map, b;
mov.b64 %d_map, d;
cvta.param.u64 %a_map, %a_map;
cvta.param.u64 %b_map, %b_map;
cvta.param.u64 %d_map, %d_map;
ld.param.u32 %steps, [steps];
ld.param.u32 %t1, [across];
ld.param.u32 %t2, [down];
shl.b32 %t1, %t1, 3;
div.u32 %row, %t0, %t1;
rem.u32 %t0, %t0, %t1;
shl.b32 %row, %row, 3;
sub.u32 %t2, %t2, %row;
min.u32 %t2, %t2, 8;
div.u32 %column, %t0, %t2;
rem.u32 %t0, %t0, %t2;
add.u32 %row, %row, %t0;
mul.lo.u32 %row, %row, {tile_m};
mul.lo.u32 %column, %column, {tile_n};
mov.u32 %base, window;
add.u32 %barriers, %base, {barriers};
shr.u32 %group, %thread, 7;
shfl.sync.idx.b32 %group, %group, 0, 31, -1;
setp.lt.u32 %p, %thread, {stages};
mad.lo.u32 %t0, %thread, 8, %barriers;
@%p mbarrier.init.shared.b64 [%t0], 1;
fence.proxy.async.shared::cta;
bar.sync 0;
mov.u32 %next, 0;
mov.u32 %free, 0;
mov.u32 %step, 0;
mov.u32 %stage, 0;
mov.u32 %phase, 0;
{fill}{zeros}STEP:
.pragma "nounroll";
mad.lo.u32 %t0, %stage, 8, %barriers;
WAIT:
mbarrier.try_wait.parity.shared.b64 %p, [%t0], %phase;
@!%p bra WAIT;
mad.lo.u32 %t0, %stage, {stage_bytes}, %base;
bfe.u32 %t0, %t0, 4, 14;
cvt.u64.u32 %b_base, %t0;
mad.wide.u32 %a_base, %group, {group_bytes} / 16, %b_base;
wgmma.fence.sync.aligned;
{step}wgmma.commit_group.sync.aligned;
wgmma.wait_group.sync.aligned 1;
bar.sync 0;
{load}add.u32 %stage, %stage, 1;
setp.eq.u32 %p, %stage, {stages};
selp.u32 %stage, 0, %stage, %p;
@%p xor.b32 %phase, %phase, 1;
add.u32 %step, %step, 1;
setp.lt.u32 %p, %step, %steps;
@%p bra.uni STEP;
wgmma.wait_group.sync.aligned 0;
bar.sync 0;
bfe.u32 %t0, %thread, 2, 3;
bfe.u32 %t1, %thread, 5, 2;
mad.lo.u32 %t1, %t1, 16, %t0;
mad.lo.u32 %t1, %t1, {width}, %base;
mad.lo.u32 %t1, %group, {group_bytes}, %t1;
and.b32 %t2, %thread, 3;
mad.lo.u32 %t1, %t2, 4, %t1;
shl.b32 %t0, %t0, 4;
{results}fence.proxy.async.shared::cta;
bar.sync 0;
@!%first ret;
shl.b32 %column, %column, 1;
{stores}cp.async.bulk.commit_group;
cp.async.bulk.wait_group 0;
mov.u64 %cycle, %clock64;
mov.u64 %ns, %globaltimer;
st.global.u64 [%life + 8], %cycle;
st.global.u64 [%life + 24], %ns;
mov.u32 %t0, %smid;
st.global.u32 [%life + 32], %t0;
ret;
}}
)";

}  // namespace

ProductKernel::ProductKernel(const Instruction& instruction, const workloads::Tiling& tiling)
    : instruction_(instruction), modifiers_(default_modifiers(instruction)), tiling_(tiling) {
  if (!instruction.follows(LayoutRule::warp_group) || instruction.sparse ||
      instruction.d != formats::f32) {
    reject("whole kernels are measured on wgmma into f32, which Hopper has, and not on {}",
           instruction.name());
  }
  const bool has_slabs = (tiling.warps == 4 || tiling.warps == 8) && tiling.tile_m != 0 &&
                         tiling.tile_m % (16 * tiling.warps) == 0;
  if (!has_slabs || tiling.tile_n == 0 || tiling.tile_n % 64 != 0 ||
      slabs() * tiling.tile_n / 2 > most_accumulators ||
      tiling.tile_k * instruction.container_bits() != 8 * tile_width || tiling.stages < 2 ||
      shared_bytes() > most_product_shared_bytes) {
    reject(
        "the measuring kernel needs 4 or 8 warps with 16 rows or more each, a multiple of 64 "
        "columns, at most {} results a thread, {} bytes of K, and 2 or more stages that fit",
        most_accumulators, tile_width);
  }
  instruction_.n = tiling.tile_n;
  modifiers_.a_space = Space::shared;
}

int ProductKernel::slabs() const { return tiling_.tile_m / (16 * tiling_.warps); }
int ProductKernel::stage_bytes() const { return (tiling_.tile_m + tiling_.tile_n) * tile_width; }

/// The results take the stages' place, and the mbarriers follow.
unsigned ProductKernel::shared_bytes() const {
  return std::max(tiling_.stages * stage_bytes(), 2 * tiling_.tile_m * tiling_.tile_n) +
         8 * tiling_.stages;
}

std::string ProductKernel::step() const {
  const auto bits = [](int row, int index) {
    return encode_descriptor(
        LayoutRule::warp_group,
        {static_cast<std::uint32_t>(row * tile_width + index * instruction_bytes), shared_run_bytes,
         8 * tile_width, 0, Swizzle::b128});
  };
  const int registers = tiling_.tile_n / 2;
  std::string text;
  for (int slab = 0; slab < slabs(); ++slab) {
    for (int i = 0; i < tile_width / instruction_bytes; ++i) {
      text += fmt::format("add.u64 %a_desc, %a_base, {:#x};\nadd.u64 %b_desc, %b_base, {:#x};\n",
                          bits(slab * slab_rows, i), bits(tiling_.tile_m, i));
      const PtxOperands names{.d = ptx_list("%d", registers, slab * registers),
                              .a = "%a_desc",
                              .b = "%b_desc",
                              .scale_d = "1"};
      text += ptx_statement(instruction_, modifiers_, names) + "\n";
    }
  }
  return text;
}

/// Into swizzled tiles of 64 columns. %t1 leads to the thread's first row, and %t0 has its swizzle.
std::string ProductKernel::results() const {
  std::string text;
  for (int d = 0; d < slabs() * tiling_.tile_n / 2; d += 2) {
    const int eight = d / 4 % (tiling_.tile_n / 8);
    const int row = d / (tiling_.tile_n / 2) * slab_rows + d / 2 % 2 * 8;
    text += fmt::format(
        "cvt.rn.bf16x2.f32 %pair, %d{}, %d{};\nxor.b32 %t2, %t0, {};\nadd.u32 %t2, %t2, %t1;\n"
        "st.shared.b32 [%t2 + {}], %pair;\n",
        d + 1, d, eight % 8 * shared_run_bytes, (eight / 8 * tiling_.tile_m + row) * tile_width);
  }
  return text;
}

std::string ProductKernel::ptx(std::string_view target) const {
  using fmt::arg;
  const int accumulators = slabs() * tiling_.tile_n / 2;
  const int a_bytes = tiling_.tile_m * tile_width;
  const std::string load =
      fmt::format(product_load, arg("stage_bytes", stage_bytes()), arg("width", tile_width),
                  arg("a_bytes", a_bytes), arg("stages", tiling_.stages));
  std::string fill, zeros, stores;
  for (int i = 1; i < tiling_.stages; ++i) fill += load;
  for (int i = 0; i < accumulators; ++i) zeros += fmt::format("mov.b32 %d{}, 0;\n", i);
  for (int i = 0; i < 2 * tiling_.tile_n / tile_width; ++i) {
    stores += fmt::format(
        "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%d_map, {{%column, %row}}], "
        "[%base + {}];\nadd.u32 %column, %column, {};\n",
        i * a_bytes, tile_width);
  }
  return ptx_header(instruction_, modifiers_, target) +
         fmt::format(product_text, arg("threads", threads()), arg("accumulators", accumulators),
                     arg("tile_m", tiling_.tile_m), arg("tile_n", tiling_.tile_n),
                     arg("stages", tiling_.stages), arg("stage_bytes", stage_bytes()),
                     arg("barriers", shared_bytes() - 8 * tiling_.stages), arg("width", tile_width),
                     arg("group_bytes", slabs() * slab_rows * tile_width), arg("fill", fill),
                     arg("zeros", zeros), arg("step", step()), arg("load", load),
                     arg("results", results()), arg("stores", stores));
}

}  // namespace guardbit::validate
