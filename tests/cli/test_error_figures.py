"""No figure may look good because outputs were not finite, or inputs did not fit their type."""

import json
import subprocess
import sys

import numpy as np
import pytest

FIGURES = [
    *("relative_error", "worst_row_error", "mean_signed_error", "bias"),
    *("p50_ulps", "p90_ulps", "p99_ulps", "p999_ulps", "worst_ulps"),
]


def normal(*shape, seed=1):
    return np.random.default_rng(seed).standard_normal(shape)


@pytest.fixture
def run(guardbit, tmp_path):
    """A command on matrices: its JSON, or with `text` its process."""

    def run(command, *matrices, text=False):
        files = [f"{i}.npy" for i in range(len(matrices))]
        for name, values in zip(files, matrices, strict=True):
            np.save(tmp_path / name, values)
        name, *options = command.split()
        return (guardbit.run if text else guardbit.json)(name, *files, *options, cwd=tmp_path)

    return run


@pytest.fixture
def sweep(guardbit, tmp_path):
    def sweep(workload, **spec):
        (tmp_path / "spec.yaml").write_text(json.dumps({"workloads": [workload], **spec}))
        return guardbit.json("sweep", "spec.yaml", "-o", "out", cwd=tmp_path)

    return sweep


def test_one_infinite_output_leaves_no_figure(run):
    a, b = normal(4, 16), normal(16, 4, seed=2)
    a[0, 0] = b[0, 0] = 300
    report = run("gemm --type f16 --acc f16 --analyse", a, b)
    assert [report[key] for key in FIGURES] == [None] * len(FIGURES)
    assert report["non_finite"] == 1
    assert 0 < report["finite_relative_error"] < 1e-3
    analysis = report["analysis"]
    assert (analysis["growth"], analysis["sources"]["result_rounding"]) == ([], None)
    assert analysis["risk_details"][0]["workarounds"][0]["relative_error"] < 1e-6
    lines = run("gemm --type f16 --acc f16", a, b, text=True).stdout.splitlines()
    assert ["relative", "error", "infinite"] in [line.split() for line in lines]
    assert run("explain --type f16 --acc f16", a, b)["non_finite"] == 1


def test_products_beyond_a_doubles_range(run):
    tiny, huge = np.array([[1e-200]]), np.array([[1e200]])
    report = run("gemm --type f64 --analyse", tiny, tiny)
    assert (report["relative_error"], report["rounding_floor"], report["bias"]) == (1, 1, -1)
    assert report["analysis"]["sources"]["result_rounding"] == 1
    assert run("gemm --type f32", tiny, tiny)["input_floor"] == 1
    # 1e-320 is subnormal, and keeps 11 bits.
    subnormal = run("gemm --type f64", tiny, np.array([[1e-120]]))
    assert subnormal["relative_error"] == pytest.approx(1 - 2024 * 4.9406564584124654 / 1e4, 1e-3)
    report = run("gemm --type f64", huge, huge)
    assert (report["relative_error"], report["non_finite"]) == (None, 1)
    toward_zero = run("gemm --instr mma.m8n8k4.f64.f64.f64.f64.rz", huge, huge)
    assert (toward_zero["relative_error"], toward_zero["non_finite"]) == (1, 0)
    assert run("explain --type f64", tiny, tiny)["underflowed"] == 1
    assert "1e-400" in run("explain --type f64 --at 0,0", tiny, tiny, text=True).stdout


@pytest.mark.parametrize(
    ("options", "scale", "cause"),
    [
        ("--type e4m3", 1e-4, "flush to zero"),
        ("--type e4m3", 2e-3, "flush to zero"),
        ("--type e4m3", 1e3, "saturate"),
        ("--type f16", 1e-8, "flush to zero"),
        ("--type f16", 1e5, "overflow"),
        ("--type s8", 0.1, "flush to zero"),
        ("--type tf32x3", 1e-50, "flush to zero"),
    ],
)
def test_inputs_that_do_not_fit_leave_no_figure(run, options, scale, cause):
    a, b = normal(8, 64), scale * normal(64, 8, seed=2)
    report = run(f"gemm {options}", a, b)
    assert report["spoilt"].startswith("B ")
    assert cause in report["spoilt"]
    assert [report[key] for key in FIGURES] == [None] * len(FIGURES)
    process = run(f"gemm {options}", a, b, text=True)
    assert report["spoilt"] in process.stderr
    assert ["relative", "error", "withheld"] in map(str.split, process.stdout.splitlines())


def test_small_values_count_by_what_they_multiply(run):
    sizes = np.repeat([1e-4, 1], 32)
    a, b = normal(8, 64) * sizes, normal(64, 8, seed=2)
    assert run("gemm --type e4m3", a, b)["spoilt"] is None
    assert run("gemm --type e4m3", a, b * np.repeat([100, 0.02], 32)[:, None])["spoilt"]


@pytest.mark.parametrize("distribution", ["normal", "uniform", "log-normal", "heavy-tailed"])
@pytest.mark.parametrize("type", ["e4m3", "mxfp4", "nvfp4"])
def test_ordinary_rounding_to_zero_spoils_nothing(sweep, type, distribution):
    workload = {"distribution": distribution, "type": type, "m": 8, "n": 8, "k": 256}
    (row,) = sweep(workload, unit="blackwell")["workloads"][0]["rows"]
    assert row["conversions"]["a"]["flushed"] > 0 or type == "e4m3"
    assert (row["spoilt"], row["qk"], row["pv"], row["end_to_end"]) == (None,) * 4
    assert row["relative_error"] < 1e-6


@pytest.mark.parametrize(
    "kind", [{"distribution": "normal", "m": 8, "n": 8, "k": 256}, {"keys": 128}]
)
@pytest.mark.parametrize(("scale", "cause"), [(1e-4, "flush to zero"), (1e4, "saturate")])
def test_a_sweep_of_inputs_that_do_not_fit_has_no_answer(sweep, kind, scale, cause):
    workload = kind | {"type": "e4m3", "scale": scale}
    results = sweep(workload, vary={"fraction_bits": [4, 13]}, limit={"relative_error": 1e-2})
    assert results["answer"]["design"] is None
    assert cause in results["answer"]["text"]
    for row in results["workloads"][0]["rows"]:
        assert cause in row["spoilt"]
        assert row["relative_error"] is None


def test_the_worst_group_of_a_trace_decides(guardbit, sweep, samples):
    trace = samples / "attention-e4m3.gbt"
    report = guardbit.json("replay", trace)
    for key in FIGURES:
        assert report[key] == max((group[key] for group in report["groups"]), key=abs), key
    assert report["relative_error"] == pytest.approx(2.95e-3, rel=0.01)
    vary = {"fraction_bits": [13, 14], "result_bits": {"with": "fraction_bits"}}
    results = sweep({"trace": str(trace)}, vary=vary, limit={"relative_error": 2.5e-3})
    hopper, wider = results["workloads"][0]["rows"]
    assert (hopper["meets_limit"], wider["meets_limit"]) == (False, True)
    assert all(hopper[key] == report[key] for key in (*FIGURES, "groups"))
    assert hopper["analysis"]["growth"][-1]["relative_error"] == pytest.approx(2.95e-3, rel=0.2)


@pytest.mark.parametrize("level", ["fast", "bit"])
def test_a_trace_is_scaled_into_a_kind_with_less_range(guardbit, run, tmp_path, level):
    # e4m3 reaches 448, and CDNA 3's kind of it 240. Both hold these values, the second halved.
    rng = np.random.default_rng(1)
    a, b = (
        rng.integers(-14, 15, shape) * 2.0 ** rng.integers(-9, 6, shape)
        for shape in ((64, 64), (64, 8))
    )
    assert min(np.abs(a).max(), np.abs(b).max()) > 240
    run("gemm --type e4m3 --trace t.gbt", a, b)
    replayed = guardbit.json("replay", tmp_path / "t.gbt", "--unit", "cdna3", "--level", level)
    ported = run("gemm --type e4m3 --unit cdna3", a / 2, b / 2)
    assert (replayed["changed_operands"], ported["input_floor"]) == (0, 0)
    assert replayed["relative_error"] == pytest.approx(ported["relative_error"], rel=1e-12)
    assert replayed["mean_signed_error"] == pytest.approx(4 * ported["mean_signed_error"])
    assert replayed["relative_error"] > 0


def test_a_trace_that_saturates_in_a_units_own_types_has_no_figure(guardbit, run, sweep, tmp_path):
    run("gemm --type e5m2 --trace t.gbt", 384 * np.sign(normal(64, 32)), np.sign(normal(32, 8)))
    (tmp_path / "narrow.yaml").write_text(
        "extends: cdna3\nformats: {e5m2: e4m3fnuz}\n", encoding="utf-8"
    )
    hopper = guardbit.json("replay", "t.gbt", "--compare", "narrow.yaml", cwd=tmp_path)
    (narrow,) = hopper["compared"]
    assert (hopper["spoilt"], hopper["input_floor"], narrow["relative_error"]) == (None,) * 3
    assert "2,048 overflow and saturate" in narrow["spoilt"]
    assert narrow["input_floor"] == pytest.approx(1 - 240 / 384)
    results = sweep({"trace": "t.gbt"}, unit="narrow.yaml", limit={"relative_error": 1e-2})
    assert results["answer"]["design"] is None
    assert narrow["spoilt"] in results["answer"]["text"]


def test_c_counts_beside_the_whole_sum(run, tmp_path):
    np.save(tmp_path / "c.npy", np.full((4, 4), 1e-9))
    command = "gemm --type f16 --acc f16 -c c.npy"
    assert run(command, normal(4, 16), normal(16, 4))["spoilt"] is None
    assert run(command, np.zeros((4, 16)), normal(16, 4))["spoilt"].startswith("C ")


@pytest.mark.parametrize(
    "options", ["--type e4m3 --sparse", "--unit blackwell --type mxfp8 --sparse"]
)
def test_a_sparse_input_is_judged_by_its_values(run, options):
    a, b = normal(8, 128) * np.tile([0, 1, 1, 0], 32), normal(128, 8, seed=2)
    a[0, 1] = 1e-12
    report = run(f"gemm {options}", a, b)
    assert (report["conversions"]["a"]["flushed"] > 0, report["spoilt"]) == (True, None)
    assert run(f"gemm {options}", 1e-50 * a, b)["spoilt"].startswith("A ")


@pytest.mark.parametrize("case", ["normal", "one outlier", "with c", "one sign", "mxfp8"])
def test_a_large_products_input_floor_is_near_the_exact_one(run, tmp_path, case):
    a, b, c = normal(520, 64), normal(64, 600, seed=2), np.zeros((520, 600))
    a, b = a.astype(np.float16).astype(float), b.astype(np.float32).astype(float)
    options = "--type f16"
    if case == "one outlier":
        a[77, 5], b[5, 300] = 4096, 1000.3
    if case == "with c":
        c = normal(520, 600, seed=3).astype(np.float32) * 20
        np.save(tmp_path / "c.npy", c)
        options += " -c c.npy"
    if case == "one sign":  # The error has rank one, which no estimate can be sure of.
        a, b = np.full(a.shape, 3.0), abs(b)
    received = b.astype(np.float16).astype(float)
    if case == "mxfp8":
        # Every block is 1 to 1.75 in quarters, times its own scale, and B is a little off that.
        a, received = (np.sign(x) * (1 + np.floor(abs(x) * 99 % 4) / 4) for x in (a, b))
        a[:, 32:] *= 2.0**20
        b = received * (1 + 0.01 * abs(normal(64, 600, seed=4)))
        options = "--unit blackwell --type mxfp8"
    wanted = np.linalg.norm(a @ (received - b)) / np.linalg.norm(a @ b + c)
    floors = [run(f"gemm {options} --threads {n}", a, b)["input_floor"] for n in (1, 2)]
    assert floors[0] == floors[1] == pytest.approx(wanted, rel=1e-9 if case == "one sign" else 0.04)


def test_a_second_exact_product_comes_in_strips(guardbit, tmp_path):
    a, b = normal(2048, 16) * np.arange(1, 2049)[:, None], normal(16, 2048, seed=2)
    np.save(tmp_path / "b.npy", b)

    def run():
        np.save(tmp_path / "a.npy", a)
        # A child's peak is at least its parent's size, so a small program must start it.
        script = (
            "import resource, subprocess, sys; subprocess.check_call(sys.argv[1:]);"
            "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
        )
        command = [guardbit.path, "gemm", "a.npy", "b.npy", "--type=f16", "--threads=1", "--json"]
        output = subprocess.check_output([sys.executable, "-c", script, *command], cwd=tmp_path)
        report, _, peak = output.strip().rpartition(b"\n")
        return json.loads(report), int(peak)

    _, usual_peak = run()
    a[0, 0] = np.nan  # The floor can no longer be estimated.
    report, peak = run()
    truth = a[1:] @ b
    lost = a[1:].astype(np.float16).astype(float) @ b.astype(np.float16).astype(float) - truth
    assert report["input_floor"] == pytest.approx(np.linalg.norm(lost) / np.linalg.norm(truth))
    assert peak < 1.5 * usual_peak
