version: 1
name: hopper
description: NVIDIA Hopper, as in the H100 SXM
vendor: NVIDIA
year: 2022
target: sm_90a
preferred_family: wgmma

timing:
  sm_count: {value: 132, backing: published model, source: H100 SXM}
  clock_mhz: {value: 1830, backing: published model, source: H100 SXM}
  sub_cores: {value: 4, backing: published model, source: H100 SXM}
  multipliers: {value: 2048, backing: measured, source: "H100, saturated streams"}
  pipeline_depth: {value: 8, backing: estimate, source: the step in mma's latency from k8 to k16}
  smem_bytes_per_cycle: {value: 128, backing: measured, source: "H100, streams of small N"}
  register_bytes_per_multiplier:
    {value: 0.25, backing: measured, source: "H100, the spacing of mma by size of A"}
  array_rows: {value: 16, backing: measured, source: "H100, a warp's rows fill its array"}
  held_operand: {value: a, backing: measured, source: "H100, only A's read adds to the latency"}
  b_sharing: {value: 4, backing: measured, source: "H100, B crosses the port once"}
  operand_buffers:
    {value: 2, backing: measured, source: "H100, A's read overlaps the last instruction"}
  queue_depth: {value: 7, backing: measured, source: "H100, the clock after each issue"}
  fence_cycles: {value: 6, backing: measured, source: "H100, the clock after the first issue"}
  issue_cycles: {value: 4, backing: measured, source: "H100, the clock after each issue"}
  issue_columns_per_cycle: {value: 8, backing: measured, source: "H100, the clock after each issue"}
  descriptor_latency: {value: 7, backing: measured, source: "H100, latency by the place of A"}
  handover_cycles: {value: 9, backing: measured, source: "H100, streams with A in registers"}
  metadata_cycles: {value: 4, backing: measured, source: "H100, sparse streams with A in registers"}
  completion_latency: {value: 13, backing: measured, source: "H100, one wgmma's latency"}
  mma_array_rows: {value: 16, backing: measured, source: "H100, m8 is no faster than m16"}
  mma_array_share: {value: 1, backing: measured, source: "H100, streams of m16n8k8"}
  mma_issue_cycles: {value: 2, backing: measured, source: "H100, the spacing of mma by size of A"}
  mma_metadata_cycles: {value: 2, backing: measured, source: "H100, the spacing of mma.sp"}
  mma_slice_bytes: {value: 16, backing: measured, source: "H100, mma's latency by K"}
  mma_result_latency: {value: 1, backing: measured, source: "H100, dependent mma"}
  mma_forwarding: {value: false, backing: measured, source: "H100, dependent mma"}
  fma_pipeline_depth:
    {value: 2, backing: estimate, source: the most with which f64 steps leave no gap}
  fma_result_latency: {value: 14, backing: measured, source: "H100, dependent f64 mma"}
  feed_bytes_per_cycle:
    {value: 96, backing: measured, source: "H100, bulk copies from L2 by one SM"}
  feed_latency: {value: 390, backing: measured, source: "H100, one small bulk copy from L2"}
  fill_port_share: {value: 0, backing: measured, source: "H100, bulk copies beside a busy port"}
  smem_bytes: {value: 232448, backing: published model, source: H100 SXM}
  accumulator_bytes: {value: 262144, backing: published model, source: H100 SXM}
  branch_cycles: {value: 10, backing: measured, source: "H100, rolled against unrolled loops"}
  predicate_latency: {value: 13, backing: measured, source: "H100, rolled against unrolled loops"}
  add_cycles: {value: 1.5, backing: measured, source: "H100, promotion of FP8 accumulators"}
  exp_cycles: {value: 8, backing: published model, source: 16 special-function lanes an SM}
  softmax_latency: {value: 500, backing: estimate, source: "fitted to cuDNN's attention on an H200"}
  launch_microseconds: {value: 2, backing: measured, source: "H200, Nsight Compute"}
  kernel_start_cycles: {value: 600, backing: estimate, source: &fitted fitted to kernels on an H200}
  block_start_cycles: {value: 1500, backing: estimate, source: *fitted}
  producer_start_cycles: {value: 1000, backing: estimate, source: *fitted}
  copy_issue_cycles: {value: 215, backing: estimate, source: *fitted}
  zero_fill_bytes_per_cycle: {value: 9.5, backing: estimate, source: "H200, 16 rows in a tile of 64"}
  store_bytes_per_cycle: {value: 32, backing: estimate, source: "H200, the time between two tiles"}
  most_cluster_blocks: {value: 8, backing: published model, source: compute capability 9.0}
  gpcs: {value: 8, backing: published model, source: H100 SXM}
  crossbar_bytes_per_cycle:
    {value: 12288, backing: assumed, source: 16 feeds a GPC; no measured kernel needs more}
  l2_partitions: {value: 2, backing: published model, source: H100 SXM}
  l2_clock_mhz: {value: 1700, backing: estimate, source: *fitted}
  l2_bytes_per_cycle: {value: 5120, backing: estimate, source: "the A100's, which fits an H200"}
  l2_merge_cycles: {value: 38, backing: estimate, source: *fitted}
  l2_far_bytes_per_cycle: {value: 1600, backing: estimate, source: *fitted}
  l2_far_latency: {value: 200, backing: assumed, source: about as long again as a hit}
  dram_efficiency: {value: 0.93, backing: estimate, source: "H200, products of 16 rows"}
  dram_latency_ns: {value: 220, backing: estimate, source: *fitted}
  dram_jitter_ns: {value: 50, backing: estimate, source: *fitted}
  idle_watts: {value: 123, backing: measured, source: "H200, NVML"}
  energy_clock_mhz: {value: 1695, backing: estimate, source: &h100 fitted to an H100's board power}
  logic_energy_scale: {value: 3.04, backing: estimate, source: &board fitted to an H200's board power}
  clock_energy_scale: {value: 0.85, backing: estimate, source: *board}
  operand_pj_per_toggle: {value: 0.031, backing: estimate, source: *board}
  sm_pj_per_cycle: {value: 98, backing: estimate, source: *board}
  register_pj_per_bit: {value: 0.064, backing: estimate, source: *board}
  smem_pj_per_bit: {value: 0.61, backing: estimate, source: *board}
  voltage_slope: {value: 1.1, backing: estimate, source: *h100}
  l2_pj_per_bit: {value: 8.8, backing: estimate, source: &repeated fitted to cuBLAS repeated on an H200}
  dram_pj_per_bit: {value: 3.6, backing: estimate, source: *repeated}
  sram_data_share: {value: 0.7, backing: assumed, source: it suits the H200 from zeros to random data}
  dram_data_share: {value: 0.4, backing: assumed, source: no measurement tells it}
  loaded_clock_mhz: {value: 1470, backing: estimate, source: fitted to cuBLAS repeated on an H100}

modes:
  f16:
    instructions:
      [mma.m16n8k8, mma.m16n8k16, mma.sp.m16n8k16, mma.sp.m16n8k32, wgmma.m64n*k16,
       wgmma.sp.m64n*k32]
    inputs: [f16]
    results:
      f32: {floor: -133}
      f16: {floor: -21}
    rule: truncated
    fused_terms: 16
    fraction_bits: 25
    rate: 1
    datapath: f16
    backing: measured
    source: H100

  bf16:
    instructions:
      [mma.m16n8k8, mma.m16n8k16, mma.sp.m16n8k16, mma.sp.m16n8k32, wgmma.m64n*k16,
       wgmma.sp.m64n*k32]
    inputs: [bf16]
    results:
      f32: {floor: -133}
    rule: truncated
    fused_terms: 16
    fraction_bits: 25
    rate: 1
    energy_scale: 1.32  # Over f16. Each is fitted to an H200, as logic_energy_scale is.
    datapath: f16
    backing: measured
    source: H100

  tf32:
    instructions:
      [mma.m16n8k4, mma.m16n8k8, mma.sp.m16n8k8, mma.sp.m16n8k16, wgmma.m64n*k8, wgmma.sp.m64n*k16]
    inputs: [tf32]
    results:
      f32: {floor: -133}
    rule: truncated
    fused_terms: 8
    fraction_bits: 25
    rate: 0.5
    energy_scale: 1.52
    datapath: f16
    backing: measured
    source: H100

  fp8:
    instructions: [wgmma.m64n*k32, wgmma.sp.m64n*k64]
    inputs: [e4m3, e5m2]
    results:
      f32: {result_bits: 13}
      f16: {}
    rule: truncated
    fused_terms: 32
    fraction_bits: 13
    rate: 2
    energy_scale: 1.49
    datapath: fp8
    backing: measured
    source: H100

  fp8-mma:
    instructions: [mma.m16n8k32]
    inputs: [e4m3, e5m2]
    results:
      f32: {floor: -133}
      f16: {floor: -21}
    rule: truncated
    fused_terms: 16
    fraction_bits: 25
    widen: f16
    interleave: 2
    c_last: true
    emulation: two f16 HMMA that start from zero, then FADD or HADD2 for C
    rate: 1
    datapath: f16
    backing: measured
    source: H100

  fp8-mma-k16:
    instructions: [mma.m16n8k16]
    inputs: [e4m3, e5m2]
    results:
      f32: {floor: -133}
      f16: {floor: -21}
    rule: truncated
    fused_terms: 8
    fraction_bits: 25
    widen: f16
    interleave: 2
    c_last: true
    emulation: two f16 HMMA that start from zero, then FADD or HADD2 for C
    rate: 1
    datapath: f16
    backing: measured
    source: H100

  fp8-mma-sparse:
    instructions: [mma.sp.m16n8k64]
    inputs: [e4m3, e5m2]
    results:
      f32: {floor: -133}
    rule: truncated
    fused_terms: 16
    fraction_bits: 25
    widen: f16
    interleave: 2
    c_last: true
    emulation: two sparse f16 HMMA that start from zero, then FADD for C
    rate: 1
    datapath: f16
    backing: measured
    source: H100

  f64:
    instructions: [mma.m8n8k4, mma.m16n8k4, mma.m16n8k8, mma.m16n8k16]
    inputs: [f64]
    results: [f64]
    rule: fma
    nan: operand
    rate: 0.0625
    backing: measured
    source: H100

  int8:
    instructions:
      [mma.m8n8k16, mma.m16n8k16, mma.m16n8k32, mma.sp.m16n8k32, mma.sp.m16n8k64, wgmma.m64n*k32,
       wgmma.sp.m64n*k64]
    inputs: [s8, u8]
    results: [s32]
    rule: integer
    fused_terms: 32  # A shorter K takes as long.
    rate: 2
    energy_scale: 0.68
    datapath: integer
    backing: measured
    source: H100

  int4:
    instructions: [mma.m8n8k32, mma.m16n8k32, mma.m16n8k64, mma.sp.m16n8k64, mma.sp.m16n8k128]
    inputs: [s4, u4]
    results: [s32]
    rule: integer
    rate: 2
    datapath: integer
    emulation: two 8-bit IMMA on the unpacked values
    backing: measured
    source: H100

  b1:
    instructions: [mma.m8n8k128, mma.m16n8k128, mma.m16n8k256, wgmma.m64n*k256]
    inputs: [b1]
    results: [s32]
    rule: integer
    fused_terms: 256  # A shorter K takes as long.
    rate: 16
    datapath: integer
    backing: measured
    source: H100

  b1-xor:
    instructions: [mma.m8n8k128, mma.m16n8k128, mma.m16n8k256]
    inputs: [b1]
    results: [s32]
    rule: integer
    popc: xor
    fused_terms: 256
    rate: 8
    datapath: integer
    emulation: a subroutine with two and.popc BMMA
    backing: measured
    source: H100

  f16-m8n8k4:
    instructions: [mma.m8n8k4]
    inputs: [f16]
    results: [f32]
    rule: fma
    c_last: true
    rate: 0.0625
    datapath: ffma
    emulation: a chain of FFMA from zero, then FADD for C
    backing: measured
    source: H100

  f16-m8n8k4-narrow:
    instructions: [mma.m8n8k4]
    inputs: [f16]
    results: [f16]
    rule: tree
    fused_terms: 4
    nodes:
      - {name: low, terms: [p0, p1], round: {format: f32}}
      - {name: high, terms: [p2, p3], round: {format: f32}}
      - {name: add_low, terms: [c, low], round: {format: f32}}
      - {name: add_high, terms: [add_low, high], round: {format: f32}}
      - {name: narrow, terms: [add_high], round: {}}
    rate: 0.0625
    datapath: ffma
    emulation: FMUL, FFMA and FADD in f32, then a conversion to f16
    backing: measured
    source: H100

  f32:
    instructions: [fma]
    inputs: [f32]
    results: [f32]
    rule: fma
    rate: 0.0625
    datapath: ffma
    emulation: FFMA on the ordinary cores
    backing: measured
    source: H100
