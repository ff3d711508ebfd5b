"""For each fuzzer, good inputs to start from, and the files in its working folder.

A seed's first byte is the index of one of that fuzzer's targets().
"""

import ctypes
import gzip
import json
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests" / "data"
sys.path.append(str(ROOT / "tests" / "cli"))
from saving import npy, npz, raw_npy, raw_safetensors, safetensors  # noqa: E402

A = np.array([[1.5, -2.0, 0.25], [3.0, 0.5, -1.0]])


def for_target(index, *inputs):
    return [bytes([index]) + (each.encode() if isinstance(each, str) else each) for each in inputs]


def guardbit(folder, *arguments):
    command = [ROOT / "build" / "guardbit", *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout


def matrix(folder):
    tensors = {"b": ("I16", A.astype("i2")), "w": ("BF16", A.astype("u2"))}
    files = [
        *(npy(A.astype(dtype)) for dtype in ("<f2", ">f8", "|i1", ">u8")),
        npy(np.asfortranarray(A[None]), (3, 0)),
        raw_npy("<V2", "(1L, 2L)", bytes(4)),
        npz(w=A),
        npz(np.savez_compressed, b=A[0], w=A.astype("i8")),
        safetensors(tensors),
        raw_safetensors({"w": {"dtype": "F8_E4M3", "shape": [1, 1], "data_offsets": [0, 1]}}, b"8"),
        "\ufeffTitle; 2024\r\n\r\nx;y\r\n1,5;-2e3\r\n\u22123;nan\r\n",
        ",0,1\n0,1.5,0x1p-2\n1,3,\u00a0inf\n",
        '# note\n"","a","b"\n"r",1,"2"\n#N/A,1,2',
        "1,234\t5\n-0,5\t1.0\n",
        "  1 2\n \U0001f600 4\n".encode("utf-16"),
    ]
    return for_target(0, *files) + for_target(1, *files[6:10])


def text(folder):
    seeds = []
    for path in sorted(DATA.glob("vectors/*/*.txt")):
        lines = path.read_text().splitlines()
        rows = [line for line in lines if line.startswith("a=")]
        comments = [line for line in lines if line.startswith(("# unit", "# instruction"))]
        seeds += for_target(0, "\n".join(comments[:2] + rows[:1]))
        seeds += for_target(2, comments[1].partition(":")[2])
    streams = (DATA / "timing" / "h100-cycles.csv").read_text().splitlines()
    heading = next(line for line in streams if line.startswith("instruction"))
    table = "\n".join(["A title", heading, *streams[20::100]])
    names = [
        "mma.sp::ordered_metadata.sync.aligned.m16n8k128.row.col.kind::mxf4nvf4.block_scale"
        ".scale_vec::4X.f32.e2m1.e2m1.f32.ue4m3",
        "tcgen05.mma.ws.cta_group::1.kind::f16.m64n64k16.f32.bf16.bf16",
        "wgmma.mma_async.sync.aligned.m64n8k256.s32.b1.b1.and.popc;",
        "__builtin_amdgcn_mfma_f32_32x32x8f16",
        "fma.rn.f32",
        "torch.float8_e4m3fn",
        "0x4000404000010040",
    ]
    german = table.replace(",", ";").replace(".0\n", ",0\n")
    modes = "# mode: 0\na=3c00,0 b=1,2 c=0 d=0\n# MODE = 1\r\nA=1, 2;3 b=0x1,2,3 c=0 sa=7f,1 sb=0,0"
    return [
        *seeds,
        *for_target(1, table, german),
        *for_target(2, *names),
        *for_target(3, "\ufeff# a note\n3c00\r\n\n 0XFFFF # another"),
        *for_target(4, modes, "\ufeff" + modes.replace(" ", "\u00a0"), modes.encode("utf-16")),
    ]


# Small, since reading a preset would take most of each run's time.
BASE = """\
timing: {clock_mhz: 1000}
modes:
  f16: {instructions: [mma.m16n8k16], inputs: [f16], results: [f32], rule: truncated,
        fused_terms: 16, fraction_bits: 25}
"""
SPEC = """\
version: 1
title: t
unit: base.yaml
set: {result_rounding: rne}
vary:
  fraction_bits: &range {from: 14, to: 20, step: 6}
  f16.result_bits: {with: fraction_bits, times: 1, plus: -2}
  promote: {with: fraction_bits, values: [0, 64]}
  multipliers: {from: 2048, to: 4096, times: 2}
  stages: 2..3
  policy: busy-warps
  tile_k: *range
workloads:
  - {trace: m.npz, limit: {floor_multiple: 1000}}
limit: {relative_error: 0.01}
area: model
"""
WORKLOADS = [
    "{name: n, a: 'm.npz:w', b: m.npz.T, c: m.npz, type: f16, convert: rz, sparse: false}",
    "{q: m.npz, k: m.npz, v: m.npz, type: f16, tile_keys: 32, causal: true, softmax_scale: 1}",
    "{distribution: heavy-tailed, seed: 2, scale: 2, mean: 1, m: 8, n: 8, k: [32, 64], instr: x}",
    "{keys: 1..3, queries: 64, head_size: 32, v_mean: 0.5, type: bf16, promote: 128}",
    "{a: m.npz, b: m.npz, type: s8, scaling: block, scale_rounding: up, split_k: 256}",
    "{distribution: normal, k: 64, type: bf16x9, split_k: 32, partial_type: e5m6}",
    "{keys: 64, type: s8, pv_type: e4m3, pv_acc: f16, scaling: row, smooth_k: true}",
]


def stored_results(folder):
    """A real sweep's, under the keys that the fuzzer asks for."""
    (folder / "real.yaml").write_text("workloads: [{distribution: normal, k: 64, type: e4m3}]")
    guardbit(folder, "sweep", "real.yaml", "-o", "real")
    keys = {"analysis": "values", "sm_count": "time", "area": "cost", "unit": "workarounds"}
    keys = {"activity": "activity"} | keys
    lines = {}
    for log in folder.glob("real/store-v1/*.log"):
        for line in log.read_text().splitlines():
            result = line.split(" ", 2)[2]
            stored = json.loads(result)
            first = stored[0] if isinstance(stored, list) else stored
            lines[next(key for mark, key in keys.items() if mark in first)] = result
    return "\n".join(f"{key} {lines[key]}" for key in keys.values())


NEW_INSTRUCTIONS = """\
formats:
  log4: {exponent_bits: 3, fraction_bits: 0, bias: 2, specials: finite, subnormals: no}
  tiny: {integer_bits: 3, signed: false}
families:
  wide: {like: wgmma, m: 128, n: 8..32/8, k_bytes: 64, has: names_c, transposes: 8}
  amx: {forms: [{name: "tdp{shape}", inputs: [tiny, s2], shapes: 16x16x64}]}
  mma: {forms: [{k: 32, sparse_k: 64, inputs: [binary8p3, e3m4fnftz], scales: ue5m3fn/8}]}
modes:
  one: {instructions: wide.*, inputs: log4, results: bf16, rule: exact, fused_terms: 8}
  two: {instructions: mma.m32n16k*, inputs: e4m3b11fnuz, scales: f16, scale_blocks: [4, 8],
        results: f32, rule: scaled, fused_terms: 8, fraction_bits: 20}
"""


def design(folder):
    (folder / "base.yaml").write_text(BASE)
    (folder / "m.npz").write_bytes(npz(w=A))
    (folder / "store-v1").mkdir()
    every_key = (DATA / "units" / "version-1.yaml").read_text()
    alone = every_key.replace("extends: cdna3\n", "").replace("  xf32: none\n", "")
    alone = alone.replace("  bf16.fraction_bits: 20\n", "").replace(
        "  fp8:\n", "  fp8:\n    instructions: v_mfma_*\n    inputs: e4m3fnuz\n    results: f32\n"
    )
    rules = [
        "rule=grouped-truncated-rounded\nfused_terms=8",
        "f16.fraction_bits=30\naccumulator=e8m31\nresult_bits=31\nsticky_bit=on\nfloor=-20",
        "alignment_rounding=rd\nnan=canonical\nwiden=f32\ninterleave=2\nc_last=yes",
        "convert_to=mxfp4\nf16.convert_to=binary8p4\nbf16.convert_to=none",
        "result_rounding=sr\nalignment_rounding=sr\nrandom_bits=5\nseed=7\npromote_every=64",
        "accumulator=fixed\nfixed_bits=40\nfixed_fraction_bits=-3\nfixed_overflow=wrap",
        "nan=propagate\nflush_inputs=signed\nflush_results=unbounded",
        "multipliers=2048\nsmem_bytes_per_cycle=64\npipeline_depth=9",
    ]
    variant = "extends: base.yaml\nmodes: {f16: &m {rate: 2}}\nset: {f16.result_bits: 9}\n"
    view = {"answer": {"text": "t"}, "rows": [{"design": 0}]}
    specs = [SPEC, *(f"unit: base.yaml\nworkloads: [{each}]" for each in WORKLOADS)]
    return [
        *for_target(0, BASE, alone, variant, NEW_INSTRUCTIONS, "extends: NVIDIA V100-SXM2-16GB"),
        *for_target(0, (ROOT / "units" / "presets" / "amx.yaml").read_text()),
        *for_target(1, *rules),
        *for_target(2, *specs),
        *for_target(3, stored_results(folder)),
        *for_target(4, json.dumps({"version": 1, **view, "together": view, "workloads": [view]})),
    ]


def unpacked_chunks(trace):
    zstd, chunks, at = ctypes.CDLL("libzstd.so.1"), b"", 20
    while at < len(trace):
        tag, stored, size = struct.unpack_from("<4sII", trace, at)
        content = ctypes.create_string_buffer(size)
        sizes = ctypes.c_size_t(size), ctypes.c_size_t(stored)
        zstd.ZSTD_decompress(content, sizes[0], trace[at + 12 :], sizes[1])
        chunks += tag + content.raw
        at += 12 + stored + 8
    return chunks


def one_instruction(text):
    """A generated trace's first instruction alone."""
    signature, header, *events = text.decode().splitlines()
    first = next(line for line in events if line.startswith("matrix") and " d=" in line)
    words = [word for word in first.split() if not word.startswith(("seed", "fate", "c="))]
    return "\n".join([signature, header, "fence", " ".join(words), "commit", "wait", "end"])


def trace(folder):
    kept = (DATA / "traces" / "version-1.gbt").read_bytes()
    seeds = for_target(0, kept) + for_target(1, unpacked_chunks(kept))
    seeds += for_target(2, (DATA / "traces" / "version-1.txt").read_bytes())
    np.save(folder / "a.npy", np.tile([1.0, 0, 0, 2], (8, 2)))
    for unit, instruction in [
        ("hopper", "mma.m8n8k4.f64.f64.f64.f64"),
        ("volta", "mma.m8n8k4.f16.f16.f16.f16"),
        ("hopper", "mma.sp.m16n8k16.f16.f16.f16.f16"),
        ("hopper", "wgmma.m64n8k32.f16.e4m3.e5m2"),
        ("rtx-blackwell", "mma.m16n8k64.f32.e2m1.e2m1.f32.ue4m3.block16"),
        ("blackwell", "tcgen05.m64n8k16.f16.f16.f16"),
        ("cdna3", "v_mfma_f32_16x16x16_f16"),
    ]:
        options = ["--unit", unit, "--instr", instruction, "--trace", "whole.gbt"]
        guardbit(folder, "gemm", "a.npy", "a.npy", *options)
        short = one_instruction(guardbit(folder, "trace", "export", "whole.gbt"))
        (folder / "short.txt").write_text(short)
        guardbit(folder, "trace", "import", "short.txt", "-o", "short.gbt")
        seeds += for_target(1, unpacked_chunks((folder / "short.gbt").read_bytes()))
        seeds += for_target(2, short)
    return seeds


KERNEL = """\
.version 8.7
.target sm_120a, debug
.global .b32 table[2] = {1, 2};
.func (.param .b32 r) helper() { ld.global.b32 %r, [table]; ret; }
.visible .entry k(.param .u64 p) .maxntid 128 {
  .loc 1 2 3
  mov.b32 %one, 1; /* a comment */
  cp.async.cg.shared.global [%s], [%g], 16;
  stmatrix.sync.aligned.m8n8.x2.shared.b16 [%s], {%a0, %a1};
  barrier.sync 1, 64; bar.arrive %one, 64; barrier.cluster.arrive; barrier.cluster.wait;
  mbarrier.arrive.expect_tx.shared.b64 _, [%m+8], 4096;
  cp.async.mbarrier.arrive.noinc.shared.b64 [%m];
  bar.red.popc.u32 %n, 0, %p;
loop:
  ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%a0, %a1, %a2, %a3}, [%s];
  ld.shared.v2.b32 {%b0, %b1}, [%s];
  @!%p INSTRUCTION;
  { call.uni (r), helper, (); }
  mul.f32 %c0, %d0, %f; selp.f32 %c1, %d1, %c1, %p;
  list: .branchtargets loop; brx.idx %one, list;
  exit;
}
"""
FOUR = "{%d0, %d1, %d2, %d3}, {%a0, %a1, %a2, %a3}"
INSTRUCTIONS = [
    "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%d0, %d1}, {%a0}, {%b0}, {%c0, %c1}",
    f"wgmma.mma_async.sp.sync.aligned.m64n8k32.f32.bf16.bf16 {FOUR}, %b, %e, 0, %p, %one, 1, 0",
    "mma.sync.aligned.m16n8k32.row.col.kind::mxf8f6f4.block_scale.scale_vec::1X.f32.e4m3.e5m2.f32"
    f".ue8m0 {FOUR}, {{%b0, %b1}}, {{%c0, %c1, %c2, %c3}}, %sa, {{0, 1}}, %sb, {{0, 0}}",
]


def fat_binary(kind, member, flags=0, unpacked=0):
    entry = struct.pack(
        "<HHIQI8xIQQQQ", kind, 1, 64, len(member), len(member), 90, 0, flags, 0, unpacked
    )
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, 64 + len(member)) + entry + member


def cubin(ptx):
    names = b"\0.nv_debug_ptx_txt\0"
    header = b"\x7fELF" + bytes(36) + struct.pack("<Q10xHHH", 64, 64, 2, 0)
    sections = [(0, 192, len(names)), (1, 192 + len(names), len(ptx))]
    return header + b"".join(struct.pack("<I20xQQ24x", *each) for each in sections) + names + ptx


def capture(folder):
    tiny = Path(shutil.copy(ROOT / "tests" / "cli" / "programs" / "tiny.ptx", folder)).read_bytes()
    machine_code = Path(shutil.copy(DATA / "traces" / "tiny.cubin", folder)).read_bytes()
    profile = (DATA / "traces" / "profile-version-1.json").read_bytes()
    for name in ("values.log", "clocks.log", "cubin-values.log", "cubin-clocks.log"):
        log = gzip.decompress((DATA / "traces" / f"tiny-{name}.gz").read_bytes())
        (folder / name).write_bytes(log[: struct.unpack_from("<Q", log)[0]])
    kernels = [KERNEL.replace("INSTRUCTION", each) for each in INSTRUCTIONS]
    empty = b".entry k(){}"
    lz4 = bytes([len(empty) << 4]) + empty
    zstd = b"\x28\xb5\x2f\xfd\x20" + bytes([len(empty), len(empty) << 3 | 1, 0, 0]) + empty
    images = [
        cubin(empty),
        fat_binary(1, empty),
        fat_binary(2, cubin(empty)),
        fat_binary(1, lz4, 0x2000, len(empty)),
        fat_binary(1, zstd, 0x8000, len(empty)),
    ]
    flips = [b"", *(struct.pack("<HI", place, 1) for place in range(8))]
    targets = [[tiny, *kernels, *images], flips, flips, [machine_code], flips, [profile]]
    return [seed for target, seeds in enumerate(targets) for seed in for_target(target, *seeds)]


NETLIST = """\
.model guardbit_dot_unit
.inputs a[0] a[1]
.outputs in_ready_o out_valid_o d_o[0]
.subckt $paramod\\guardbit_rounder x=a[0] y=n
.cname rounder.first
.subckt XOR2 A=n B=$true Y=m
.subckt $_DFF_P_ C=a[1] D=m Q=d_o[0]
.conn m in_ready_o
.conn a[1] out_valid_o
.end
.model $paramod\\guardbit_rounder
.inputs x
.outputs y
.subckt INV A=x Y=y
.end
"""


def synthesis(folder):
    # The heading, the flip-flop, the inverter, the buffer and one gate.
    cells = (ROOT / "units" / "cost" / "cells.lib").read_text().split("  cell (")[:5]
    library = "  cell (".join(cells) + "}"
    (folder / "base.yaml").write_text(BASE)
    heading = (ROOT / "units" / "cost" / "runs.csv").read_text().splitlines()[0]
    design = "base.yaml,mma.m16n8k16.f32.f16.f16.f32,fraction_bits=13 pipeline_depth=4"
    runs = f"{heading}\nfit,{design}{',1' * (heading.count(',') - 3)}\nheld-out,{design}\n"
    return for_target(0, library) + for_target(1, NETLIST) + for_target(2, runs)
