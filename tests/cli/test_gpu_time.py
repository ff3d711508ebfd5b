"""Whole kernels on the whole GPU. test_results.py compares them with an H200's."""

import json

import numpy as np
import pytest

LARGE = ["time", "--gemm", "4096x4096x4096", "--type", "bf16"]
SKINNY = ["time", "--gemm", "16x28672x4096", "--type", "bf16"]
HEADING = "kernel,type,m,n,k,heads,causal,tile,warps,stages,cycles,clock_mhz,dram_read_bytes\n"


def test_a_wrong_gpu_fails_the_comparison_and_time_gives_the_same(guardbit, tmp_path):
    path = tmp_path / "kernels.csv"
    path.write_text(f"{HEADING}cublas,bf16,16,28672,4096,,,,,,96779,1853,235161088\n")
    check = ["validate", "--timing", "--kernels", path]
    (row,) = guardbit.json(*check, "--unit", "h200")["kernels"]
    assert "FAILED" in guardbit.run(*check, "--unit", "h100", status=1).stdout
    alone = guardbit.json(*SKINNY, "--unit", "h200", "--set", "clock_mhz=1853")
    assert alone["gpu_cycles"] == row["predicted"]
    path.write_text(f"{HEADING}triton,bf16,16,0,4096,,,,,,96779,1853,1\n")
    guardbit.rejects(*check, saying=[":2", "n is '0'"])
    path.write_text(f"{HEADING}triton,bf16,16,64,4096,,,,,,96779,0,1\n")
    guardbit.rejects(*check, saying=[":2", "clock_mhz is '0'"])


def test_an_h200s_keys_predict_an_h100_from_its_published_memory(guardbit, data):
    check = ["validate", "--timing", "--kernels", data / "timing/h100-cublas.csv", "--unit=h200"]
    memory = ["--set=dram_gb_per_s=3360", f"--set=l2_bytes={50 << 20}"]
    (changed,) = guardbit.json(*check, *memory)["groups"]
    assert changed["rows"] >= 30
    assert changed["mean_error"] < 0.07
    assert guardbit.json(*check, status=1)["groups"][0]["mean_error"] > 0.25


def test_rows_past_the_matrix_take_time_to_fill(guardbit):
    def cycles(rows, *settings):
        shape = ["--gemm", f"{rows}x16384x1024", "--type=bf16", "--tile=64x64x64"]
        shape += ["--unit=h200", "--stages=6"]
        return guardbit.json("time", *shape, *settings)["gpu_cycles"]

    assert cycles(16, "--set=zero_fill_bytes_per_cycle=4") > 1.5 * cycles(16)
    assert cycles(16) > cycles(64)
    few = ["--gemm=16x14336x4096", "--type=bf16", "--tile=64x64x64", "--stages=6", "--unit=h200"]
    assert "(feed) rests on zero_fill_bytes_per_cycle" in guardbit.run("time", *few).stdout


def test_the_figures_agree_with_each_other(guardbit):
    report = guardbit.json(*LARGE, "--tile", "128x256x64", "--stages", 3)
    gpu = report["gpu"]
    assert report["microseconds"] == pytest.approx(report["gpu_cycles"] / 1830 + 2, abs=0.01)
    assert report["tflops"] == pytest.approx(2e-6 * 4096**3 / report["microseconds"])
    assert report["l2_to_sm_bytes"] == 512 * (128 + 256) * 4096 * 2
    assert sum(gpu["breakdown"].values()) == pytest.approx(report["gpu_cycles"], abs=1)
    assert (gpu["blocks"], gpu["waves"]) == (512, 512 / 132)
    assert (gpu["tiling"]["persistent"], gpu["tiling"]["cluster"]) == (False, [1, 1])
    assert report["tflops"] < min(v for key, v in gpu["roofline"].items() if "tflops" in key)
    assert guardbit.json(*LARGE)["gpu_cycles"] < report["gpu_cycles"]


@pytest.mark.parametrize(
    ("options", "bottleneck"),
    [
        ("--gemm 4096x4096x4096", "multipliers"),
        ("--gemm 4096x4096x4096 --set smem_bytes_per_cycle=32", "shared memory"),
        ("--gemm 4096x4096x4096 --set l2_bytes_per_cycle=500", "L2"),
        ("--gemm 16x28672x4096", "DRAM"),
        ("--gemm 512x512x8192 --tile 128x256", "part-filled wave"),
        ("--gemm 4096x4096x64 --tile 128x256", "start and epilogue"),
        ("--attention 4096x4096x32 --heads 33", "other work"),
    ],
)
def test_it_says_what_limits_a_kernel(guardbit, options, bottleneck):
    report = guardbit.json("time", "--type", "f16", *options.split())
    assert report["gpu"]["bottleneck"] == report["time"]["bottleneck"] == bottleneck


def test_a_memory_bound_product_follows_dram_and_not_the_clock(guardbit):
    h100, h200 = (guardbit.json(*SKINNY, "--unit", it)["microseconds"] for it in ("h100", "h200"))
    assert 1.3 < h100 / h200 < 4800 / 3360
    slow = guardbit.json(*SKINNY, "--set", "clock_mhz=1400")
    assert slow["microseconds"] == pytest.approx(h100, rel=0.03)


def test_attention_is_retuned_for_a_taller_instruction(guardbit):
    heads = ["time", "--attention", "4096x4096x128", "--heads", 32, "--type", "bf16", "--unit"]
    hopper, blackwell = guardbit.json(*heads, "h200"), guardbit.json(*heads, "b200")
    assert [it["gpu"]["tiling"]["tile"][0] for it in (hopper, blackwell)] == [128, 256]
    assert blackwell["tflops"] > 1.4 * hopper["tflops"]


def test_a_cluster_relieves_l2(guardbit):
    tiled = [*LARGE, "--tile", "128x128", "--set", "l2_merge_cycles=0"]
    plain, shared = guardbit.json(*tiled), guardbit.json(*tiled, "--cluster", "2x1")
    assert shared["gpu_cycles"] < 0.9 * plain["gpu_cycles"]
    assert shared["l2_to_sm_bytes"] == plain["l2_to_sm_bytes"]


def test_gemm_and_attention_have_the_time_of_their_shapes(guardbit, tmp_path):
    x = tmp_path / "x.npy"
    np.save(x, np.ones((256, 128), np.float32))
    keys = ("gpu_cycles", "microseconds", "dram_read_bytes", "l2_to_sm_bytes", "tflops")
    for values, shapes in (
        (["gemm", x, f"{x}.T", "--out-type=f16"], ["--gemm", "256x256x128"]),
        (["attention", x, x, x, "--causal"], ["--attention", "256x256x128", "--causal"]),
    ):
        computed = guardbit.json(*values, "--type=f16", "--no-errors")
        timed = guardbit.json("time", *shapes, "--type=f16")
        assert [computed[key] for key in keys] == [timed[key] for key in keys]


def test_k_is_split_only_on_request(gemm):
    random = np.random.default_rng(1)
    inputs = random.standard_normal((8, 16384)), random.standard_normal((16384, 8)), "--type=f16"
    whole, unsplit = gemm(*inputs)
    sliced, split = gemm(*inputs, "--split-k", 1024)
    assert (unsplit["gpu"]["tiling"]["splits"], split["gpu"]["tiling"]["splits"]) == (1, 16)
    assert split["gpu_cycles"] < unsplit["gpu_cycles"] / 2
    assert np.array_equal(whole, gemm(*inputs, "--tile", "64x64")[0])
    assert np.array_equal(sliced, gemm(*inputs, "--promote", 1024)[0])
    assert not np.array_equal(whole, sliced)


def test_the_timeline_shows_the_sms_l2_and_dram(guardbit, tmp_path):
    path = tmp_path / "timeline.json"
    product = ["--gemm", "1024x1024x512", "--tile", "128x256", "--type", "f16"]
    report = guardbit.json("time", *product, "--timeline", path)
    events = json.loads(path.read_text())["traceEvents"]
    names = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    spans = [e for e in events if e["ph"] == "X"]
    assert {names[e["tid"]] for e in spans} == {f"SM {i}" for i in range(32)} | {"L2", "DRAM"}
    assert sum(e["name"] == "step" for e in spans) == 32 * 8
    end = max(e["ts"] + e["dur"] for e in spans if e["name"] == "epilogue")
    assert round(1000 * end) == report["gpu_cycles"]


@pytest.mark.parametrize(
    "options",
    [
        "--gemm 1x1x1 --type f16",
        "--gemm 1000000x1000000x1000000 --type e4m3 --promote 128",
        "--gemm 300x500x700 --type f32",
        "--gemm 300x500x700 --type tf32x3",
        "--gemm 300x500x700 --type f16 --sparse",
        "--gemm 300x500x700 --type nvfp4 --unit blackwell",
        "--gemm 300x500x700 --instr mma.m16n8k16.f32.f16.f16.f32",
        "--attention 1x100000x128 --heads 1000000 --type f16",
        "--attention 1000x100x64 --causal --type f16 --unit cdna3",
    ],
)
def test_no_shape_or_type_beats_the_roofline(guardbit, options):
    report = guardbit.json("time", *options.split())
    roofline = report["gpu"]["roofline"]
    limit = min(roofline["multipliers_tflops"], roofline["dram_tflops"])
    assert 0 < report["tflops"] <= limit * 1.001


@pytest.mark.parametrize(
    ("options", "saying"),
    [
        ("", "--gemm, --attention or --instr"),
        ("--gemm 64x64 --type f16", "MxNxK"),
        ("--gemm 64x0x64 --type f16", "from 1 to"),
        ("--gemm 64x64x64", "--type f16"),
        ("--gemm 64x64x64 --type f16 --heads 2", "for --attention"),
        ("--gemm 64x64x64 --type f16 --cluster 2 --unit a100", "most_cluster_blocks is 1"),
        ("--gemm 64x64x64 --type f16 --tile 512x512", "accumulator_bytes"),
        ("--gemm 64x64x64 --type f32 --tile 64x64", "not simulated"),
        ("--gemm 64x64x64 --type f16 --set nan=quiet", "computed values"),
        ("--gemm 9999999x9999999x99999 --type f16 --tile 1x1 --split-k 1", "too many blocks"),
        ("--attention 64x64x64 --type s8", "floating-point"),
        ("--attention 64x64x64 --type f16 --cluster 2", "for --gemm"),
        ("--instr mma.m16n8k16.f32.f16.f16.f32 --stages 2", "for --gemm and --attention"),
    ],
)
def test_bad_shapes_and_options(guardbit, options, saying):
    guardbit.rejects("time", *options.split(), saying=[saying])
