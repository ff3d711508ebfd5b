import json
import statistics
import subprocess
from collections import defaultdict

import numpy as np
import pytest

N128 = "wgmma.m64n128k16.f32.f16.f16"
HEADING = "instruction,a_from,warps,batch,cycles_per_batch\n"


@pytest.fixture
def matrices(tmp_path):
    def make(m, n, k, sparse=False):
        random = np.random.default_rng(1)
        a = random.standard_normal((m, k), np.float32)
        if sparse:
            a[:, 1::2] = 0
        np.save(tmp_path / "a.npy", a)
        np.save(tmp_path / "b.npy", random.standard_normal((k, n), np.float32))
        np.save(tmp_path / "c.npy", random.standard_normal((m, n), np.float32))
        return tmp_path / "a.npy", tmp_path / "b.npy"

    return make


@pytest.mark.parametrize("name", ["h100-cycles.csv", "h100-held-out.csv"])
def test_streams_are_within_2_percent_on_average_and_10_at_worst(guardbit, data, name):
    report = guardbit.json("validate", "--timing", data / "timing" / name)
    errors = [abs(row["predicted"] / row["measured"] - 1) for row in report["streams"]]
    assert len(errors) >= 300
    assert report["mean_error"] == pytest.approx(np.mean(errors))
    assert np.mean(errors) <= 0.02
    assert max(errors) <= 0.10


def test_a_wrong_unit_fails_the_comparison(guardbit, tmp_path):
    path = tmp_path / "streams.csv"
    path.write_text(f"{HEADING}{N128},smem,8,4,512.1\n")
    guardbit.run("validate", "--timing", path)
    guardbit.run("validate", "--timing", path, "--set", "multipliers=1024", status=1)


def test_streams_as_a_spreadsheet_saves_them(guardbit, tmp_path):
    path = tmp_path / "streams.csv"
    text = (
        f'Warps; Batch;instruction;a_from;cycles_per_batch\r\n8;4;"{N128}";SMEM;512,1\r\n;;;;\r\n'
    )
    path.write_text(text, encoding="utf-8-sig")
    assert guardbit.json("validate", "--timing", path)["streams"][0]["measured"] == 512.1


@pytest.mark.parametrize(
    ("text", "saying"),
    [
        ("", "holds no stream"),
        ("instruction,warps\n", "no column 'a_from'"),
        (f"{HEADING}{N128},smem,8,4\n", ":2: has 4 cells"),
        (f"{HEADING}{N128},smem,6,4,1\n", "multiple of 4"),
        (f"{HEADING}{N128},smem,8,4,nan\n", "positive number"),
    ],
)
def test_bad_stream_files(guardbit, tmp_path, text, saying):
    path = tmp_path / "streams.csv"
    path.write_text(text)
    guardbit.rejects("validate", "--timing", path, saying=[str(path), saying])


@pytest.mark.parametrize(
    ("name", "options", "saying"),
    [
        ("h200-kernels", [], "add --kernels"),
        ("h200-power-gpt2", [], "use --power"),
        ("h100-cycles", ["--kernels"], "leave out --kernels"),
    ],
)
def test_a_table_of_another_kind_gets_one_message(guardbit, data, name, options, saying):
    result = guardbit.run("validate", "--timing", *options, data / f"timing/{name}.csv", status=2)
    (message,) = result.stderr.splitlines()
    assert saying in message


def test_whole_kernels_are_measured_on_the_gpu_at_hand(guardbit, gpu, data, tmp_path):
    """docs/results.md says how far the model is from these."""
    name = next((it for it in ("H100 80GB HBM3", "H200") if gpu.endswith(it)), None)
    if name is None:
        pytest.skip("needs an H100 SXM or an H200")
    path = tmp_path / "kernels.csv"
    command = [guardbit.path, "validate", "--timing", "--kernels", "--json"]
    results = [
        subprocess.run([*command, *options], capture_output=True, text=True, check=False)
        for options in (
            ["--gpu", "-o", path],
            [path, "--unit", gpu],
            [data / f"timing/{name[:4].lower()}-own-kernel.csv", "--unit", gpu],
        )
    ]
    now, saved, kept = (json.loads(it.stdout) for it in results)
    assert results[0].returncode == (0 if all(it["passed"] for it in now["groups"]) else 1)
    assert saved["kernels"] == now["kernels"]
    pairs = zip(now["kernels"], kept["kernels"], strict=True)
    assert statistics.mean(abs(a["measured"] / b["measured"] - 1) for a, b in pairs) < 0.03


def test_the_gpu_at_hand_agrees(guardbit, gpu, tmp_path):
    if "H100" not in gpu and "H200" not in gpu:
        pytest.skip("only Hopper's timing is measured")
    path = tmp_path / "streams.csv"
    report = guardbit.json("validate", "--gpu", "--timing", "--streams", 100, "-o", path)
    assert len(report["streams"]) == 100
    assert guardbit.json("validate", "--timing", path)["mean_error"] <= 0.02


def test_time(guardbit):
    report = guardbit.json("time", "--instr", N128, "--a-from", "smem", "--warps", 4, "--batch", 4)
    assert report["cycles_per_batch"] == 319
    assert sum(report["time"]["breakdown"].values()) == pytest.approx(319)
    faster = ["--warps", 8, "--batch", 8, "--set", "multipliers=4096"]
    assert "Bottleneck: shared memory" in guardbit.run("time", "--instr", N128, *faster).stdout


def test_time_rejects(guardbit):
    guardbit.rejects("time", "--instr", N128, "--unit", "ampere", saying=["hopper has it"])
    guardbit.rejects("time", "--instr", N128, "--warps", 2, saying=["multiple of 4"])
    mma = "mma.m16n8k16.f32.f16.f16.f32"
    guardbit.rejects("time", "--instr", mma, "--a-from", "smem", saying=["registers"])
    guardbit.rejects("validate", "--timing", saying=["--gpu"])


def test_kernel_time_is_within_5_percent_of_the_samples_on_average(guardbit, samples):
    reports = [guardbit.json("replay", path) for path in sorted(samples.glob("*.gbt"))]
    timed = [report for report in reports if report["captured_cycles"]]
    assert len(timed) >= 8
    assert all(report["time"]["kind"] == "kernel time" for report in timed)
    assert np.mean([abs(each["cycles"] / each["captured_cycles"] - 1) for each in timed]) <= 0.05


def test_half_the_multipliers_slow_a_compute_bound_sample(guardbit, samples):
    path = samples / "gemm-specialised.gbt"
    half = guardbit.json("replay", path, "--set", "multipliers=1024")
    assert half["cycles"] >= 1.7 * guardbit.json("replay", path)["cycles"]


def test_timeline_has_a_track_for_each_warp_group_and_unit(guardbit, samples, tmp_path):
    path = tmp_path / "timeline.json"
    report = guardbit.json("replay", samples / "gemm-e4m3.gbt", "--timeline", path)
    events = json.loads(path.read_text())["traceEvents"]
    names = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    spans = defaultdict(list)
    for event in events:
        if event["ph"] == "X":
            begin = round(1000 * event["ts"])
            spans[names[event["tid"]]].append((begin, begin + round(1000 * event["dur"])))
    assert {"block 0, warp group 0", "block 0, warp group 1", "matrix unit 3"} <= spans.keys()
    for track in spans.values():
        assert all(a[1] <= b[0] for a, b in zip(track, track[1:], strict=False))
    busy = sum(end - begin for begin, end in spans["matrix unit 0"])
    assert busy == report["time"]["breakdown"]["multiplying"]


def products_in(path):
    """The product of each instruction on the first matrix unit, in order."""
    events = json.loads(path.read_text())["traceEvents"]
    track = next(e["tid"] for e in events if e.get("args") == {"name": "matrix unit 0"})
    return [e["name"].rpartition(": ")[0] for e in events if e["ph"] == "X" and e["tid"] == track]


@pytest.mark.parametrize("unit", ["hopper", "ampere"])
def test_timeline_tells_attentions_products_apart(guardbit, tmp_path, unit):
    rng = np.random.default_rng(0)
    files = [tmp_path / f"{name}.npy" for name in "qkv"]
    for file, width in zip(files, (128, 128, 64), strict=True):
        np.save(file, rng.standard_normal((128, width), np.float32))
    path = tmp_path / "timeline.json"
    guardbit.run("attention", *files, "--type", "f16", "--unit", unit, "--timeline", path)
    products = products_in(path)
    assert (products[0], products[-1], set(products)) == ("Q·Kᵀ", "P·V", {"Q·Kᵀ", "P·V"})


@pytest.mark.parametrize(
    "sample, options, products",
    [
        ("attention-f16", [], ["Q·Kᵀ", "P·V"]),
        ("attention-e4m3", ["--level", "bit"], ["Q·Kᵀ", "P·V"]),
        ("attention-f16", ["--unit", "ampere"], ["Q·Kᵀ", "P·V"]),
        ("gemm-e4m3-promoted", [], [""]),
        ("gemm-mma", [], [""]),
    ],
)
def test_timeline_names_the_products_that_a_trace_shows(
    guardbit, samples, tmp_path, sample, options, products
):
    path = tmp_path / "timeline.json"
    guardbit.run("replay", samples / f"{sample}.gbt", *options, "--timeline", path)
    found = products_in(path)
    assert (found[0], found[-1], set(found)) == (products[0], products[-1], set(products))
    assert len({found.count(product) for product in products}) == 1


def test_a_failed_run_leaves_no_timeline(guardbit, tmp_path):
    path = tmp_path / "timeline.json"
    guardbit.run("time", "--instr", N128, "--warps", 3, "--timeline", path, status=2)
    assert list(tmp_path.iterdir()) == []


def test_both_policies_give_the_same_bits(guardbit, matrices, tmp_path):
    product = ["gemm", "--type", "f16", *matrices(64, 256, 4096), "--tile", "64x256x64"]
    steps = {}
    for policy in ["largest-n", "busy-warps"]:
        output = ["-o", tmp_path / f"{policy}.npy", "--no-errors"]
        tiling = guardbit.json(*product, "--warps", 8, "--policy", policy, *output)["tiling"]
        steps[tiling["products"][0]["instruction"]] = tiling["cycles_per_step"]
    assert steps == pytest.approx({"wgmma.m64n256k16.f32.f16.f16": 575, N128: 512}, abs=2)
    assert (tmp_path / "largest-n.npy").read_bytes() == (tmp_path / "busy-warps.npy").read_bytes()


def test_tf32x3s_three_passes_do_the_work_once(guardbit, matrices):
    inputs = [*matrices(128, 256, 512), "--no-errors"]
    once, thrice = (guardbit.json("gemm", *inputs, "--type", it) for it in ("tf32", "tf32x3"))
    assert thrice["cycles"] == pytest.approx(3 * once["cycles"], rel=0.05)
    rate = "multiply_adds_per_cycle"
    assert thrice[rate] == pytest.approx(once[rate] / 3, rel=0.05)
    assert thrice["tflops"] == pytest.approx(2e-6 * 128 * 256 * 512 / thrice["microseconds"])
    assert thrice["utilisation"] > 0.95


@pytest.mark.parametrize(
    ("head_size", "options", "queries"),
    [(256, "", 128), (256, "--promote 128", 64), (64, "--set accumulator_bytes=65536", 64)],
)
def test_attentions_default_block_fits_the_sm(guardbit, tmp_path, head_size, options, queries):
    np.save(tmp_path / "x.npy", np.ones((256, head_size), np.float32))
    head = [*[tmp_path / "x.npy"] * 3, "--type", "f16", "--no-errors", *options.split()]
    report = guardbit.json("attention", *head)
    given = guardbit.json("attention", *head, "--tile-queries", queries)
    assert (report["tiling"], report["cycles"]) == (given["tiling"], given["cycles"])


def test_bad_tilings(guardbit, matrices):
    product = ["gemm", "--type", "f16", *matrices(8, 8, 8)]
    guardbit.rejects(*product, "--tile", "64", saying=["MxNxK"])
    guardbit.rejects(*product, "--tile", "1024x1024", saying=["accumulator_bytes"])
    assert guardbit.json(*product, "--set", "smem_bytes=1024")["cycles"] > 0


@pytest.mark.parametrize(
    "options",
    [
        "--type f16",
        "--type e4m3 --promote 48",
        "--type tf32x3 --promote 32",
        "--type f16 --sparse",
        "--type s8 --tile 64x24",
        "--type f64",
        "--type bf16 --unit ampere",
        "--type mxfp8 --unit blackwell",
        "--type mxfp4 --unit rtx-blackwell",
        "--type nvfp4 --unit rtx-blackwell",
        "--type e4m3 --unit cdna3",
    ],
)
def test_a_generated_trace_replays_and_passes_its_checks(guardbit, matrices, tmp_path, options):
    path = tmp_path / "product.gbt"
    inputs = [*matrices(133, 37, 200, "--sparse" in options), "-c", tmp_path / "c.npy"]
    gemm = guardbit.json("gemm", *inputs, *options.split(), "--trace", path)
    replay = guardbit.json("replay", path)
    assert replay["mismatches"] == 0
    assert replay["captured_cycles"] is None
    # A trace ends before promotion's additions, and before the epilogue of tensor scales.
    if "--promote" not in options and gemm["tensor_scales"] is None:
        # The tiles at the edge may be a group of their own, and gemm's one norm spans the groups.
        errors = [group["relative_error"] for group in replay["groups"]]
        assert min(errors) * (1 - 1e-6) <= gemm["relative_error"] <= max(errors) * (1 + 1e-6)
        assert replay["relative_error"] == max(errors)
    assert "generated" in guardbit.run("trace", "info", path).stdout
    guardbit.run("trace", "check", path)


def test_a_trace_cannot_hold_a_lengthened_instruction(guardbit, matrices, tmp_path):
    product = ["gemm", "--type", "f16", *matrices(8, 8, 64), "--set", "fused_terms=32"]
    guardbit.rejects(*product, "--trace", tmp_path / "product.gbt", saying=["that a GPU has"])
    assert not (tmp_path / "product.gbt").exists()
