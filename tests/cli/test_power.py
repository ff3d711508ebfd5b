"""Energy from the operands, and the clock within the power limit."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import power_fit
import pytest

LARGE = ["time", "--gemm", "8192x8192x2048", "--type", "e4m3"]
POWER_HEADING = "type,a,b,watts,multiply_adds_per_second\n"
POWER = ("pj_per_multiply_add", "watts", "sustained_tflops")


@pytest.fixture(scope="module")
def board(guardbit, data):
    return guardbit.json("validate", "--power", data / "timing/h200-power.csv", "--unit", "h200")


@pytest.fixture(scope="module")
def hopper(guardbit):
    return guardbit.json(*LARGE)


@pytest.fixture
def saved(tmp_path):
    def save(*matrices):
        paths = [
            tmp_path / f"m{len(list(tmp_path.iterdir())) + i}.npy" for i in range(len(matrices))
        ]
        for path, matrix in zip(paths, matrices, strict=True):
            np.save(path, matrix)
        return paths

    return save


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape)


def test_an_h200s_board_power(board):
    assert len(board["cases"]) == 66
    assert board["mean_error"] < 0.03
    assert board["worst_error"] < 0.10


def test_the_keys_are_the_fit_and_it_predicts_patterns_that_it_did_not_see(board):
    factors, _ = power_fit.fit_sm(board, np.ones(len(board["cases"]), bool))
    assert factors == pytest.approx(dict.fromkeys(factors, 1), rel=0.15)
    errors = np.abs(power_fit.held_out_errors(board))
    assert errors.mean() < 0.035
    assert errors.max() < 0.12


def test_a_case_may_name_matrix_files(guardbit, tmp_path):
    columns = np.repeat(normal(1, 512), 512, axis=0)
    np.save(tmp_path / "alike.npy", columns)
    np.save(tmp_path / "across.npy", columns.T)
    np.save(tmp_path / "normal.npy", normal(512, 512))
    names = ["normal", "normal.npy", "alike.npy", "across.npy.T"]
    rows = [f"f16,{name},{name},300,1e14\n" for name in names]
    (path := tmp_path / "cases.csv").write_text(POWER_HEADING + "".join(rows))
    report = guardbit.json("validate", "--power", path, "--unit=h200", status=1)
    pattern, file, alike, transposed = (case["predicted"] for case in report["cases"])
    assert file == pytest.approx(pattern, rel=0.02)
    assert transposed == alike < 0.9 * file
    for scale in (1e6, 1e-9):
        np.save(tmp_path / "normal.npy", scale * normal(512, 512))
        guardbit.rejects("validate", "--power", path, saying=["normal.npy", "range of f16"])
    path.write_text(POWER_HEADING + "f16,absent.npy,normal,300,1e14\n")
    guardbit.rejects("validate", "--power", path, saying=["cases.csv:2", "absent.npy"])


@pytest.mark.parametrize("unit", ["h100", "h200"])
def test_sustained_throughput(guardbit, tmp_path, unit):
    errors = np.abs(power_fit.sustained_errors(guardbit.json, tmp_path, unit=unit))
    watts = np.array([float(row["watts"]) for row in power_fit.sustained_rows(unit)])
    assert errors[watts >= power_fit.AT_THE_LIMIT, 0].max() < 0.05
    assert errors[:, 0].max() < 0.10
    assert errors[:, 1].max() < 0.20


def test_the_parts_add_up(hopper):
    energy = hopper["energy"]
    assert sum(energy["by_stage"].values()) == pytest.approx(hopper["pj_per_multiply_add"])
    assert energy["watts_by_part"]["idle"] == pytest.approx(123)
    assert (energy["limit"], hopper["watts"]) == ("power limit", pytest.approx(700))
    work = 2e-6 * 8192 * 8192 * 2048
    assert hopper["sustained_tflops"] == pytest.approx(work / hopper["sustained_microseconds"])
    assert hopper["joules"] == pytest.approx(700e-6 * hopper["sustained_microseconds"])


def test_the_limit_is_a_key_and_lifting_it_leaves_the_loaded_clock(guardbit, hopper):
    low, free = (guardbit.json(*LARGE, f"--set=power_limit_watts={it}") for it in (400, 0))
    assert low["watts"] == pytest.approx(400)
    assert low["sustained_tflops"] < hopper["sustained_tflops"] < free["sustained_tflops"]
    assert free["energy"]["limit"] == "loaded clock"
    assert free["sustained_tflops"] < 0.9 * free["tflops"]
    guardbit.rejects(*LARGE, "--set=power_limit_watts=100", saying=["above idle_watts"])


@pytest.mark.parametrize(
    ("setting", "stage"),
    [
        ("fraction_bits=24", "adder_tree"),
        ("pipeline_depth=16", "clock"),
        ("b_sharing=2", "shared_memory"),
        ("accumulator=fixed", "register_file"),
        ("alignment_rounding=sr", "random_source"),
        ("promote_every=128", "normaliser"),
        ("clock_mhz=1950", "multiplier_array"),
    ],
)
def test_a_change_costs_energy_where_it_is_made(guardbit, hopper, setting, stage):
    changed = guardbit.json(*LARGE, "--set", setting)
    assert changed["energy"]["by_stage"][stage] > 1.05 * hopper["energy"]["by_stage"][stage]
    assert changed["pj_per_multiply_add"] > hopper["pj_per_multiply_add"]


def test_a_lengthened_instruction_has_an_energy(guardbit, hopper):
    longer = guardbit.json(*LARGE, "--set=fused_terms=64")
    assert 0.7 < longer["pj_per_multiply_add"] / hopper["pj_per_multiply_add"] < 1


def test_the_operand_that_streams_sets_the_energy(guardbit, saved):
    varied, alike = normal(64, 256), np.tile(normal(1, 256), (64, 1))

    def energy(a, b, held):
        like = ["--like", *saved(a, b.T), "--tile=128x256", f"--set=held_operand={held}"]
        return guardbit.json(*LARGE, *like)["energy"]["by_stage"]["multiplier_array"]

    assert energy(varied, alike, "a") < 0.2 * energy(alike, varied, "a")
    assert energy(alike, varied, "b") < 0.2 * energy(varied, alike, "b")


def test_a_product_its_trace_and_its_shape_agree(guardbit, saved, tmp_path):
    a, b = saved(np.maximum(normal(128, 512), 0), normal(512, 256))
    kernel = ["--type=f16", "--tile=128x256"]
    product = guardbit.json("gemm", a, b, *kernel, "--trace", tmp_path / "t.gbt")
    shape = guardbit.json("time", "--gemm=128x256x512", *kernel, "--like", a, b)
    ordinary = guardbit.json("time", "--gemm=128x256x512", *kernel)
    energy = product["pj_per_multiply_add"]
    assert shape["pj_per_multiply_add"] == pytest.approx(energy, rel=0.01)
    replayed = guardbit.json("replay", tmp_path / "t.gbt")
    assert replayed["pj_per_multiply_add"] == pytest.approx(energy, rel=0.04)
    assert energy < 0.9 * ordinary["pj_per_multiply_add"]


def test_attention_counts_its_own_values(guardbit, saved):
    q, k, v = saved(normal(128, 64), normal(256, 64), normal(256, 64)[::-1])
    (zeros,) = saved(np.zeros((256, 64)))
    head = guardbit.json("attention", q, k, v, "--type=f16")["pj_per_multiply_add"]
    assert (
        guardbit.json("attention", q, zeros, zeros, "--type=f16")["pj_per_multiply_add"] < head / 2
    )
    shape = ["time", "--attention=128x256x64", "--type=f16"]
    assert guardbit.json(*shape)["energy"]["watts_by_part"]["ordinary_cores"] > 0
    assert guardbit.json(*shape, "--like", q, zeros, zeros)["pj_per_multiply_add"] < head / 2


def test_a_whole_program_has_one_clock_and_its_other_kernels_cost_too(guardbit, samples):
    program = guardbit.json("replay", samples / "gpt2-step")
    assert all(each[name] > 0 for each in [program, *program["kernels"]] for name in POWER)
    assert program["sustained_microseconds"] == pytest.approx(program["microseconds"], rel=0.1)
    assert program["joules"] > sum(kernel["joules"] for kernel in program["kernels"])


def test_a_gpu_that_nobody_measured_has_no_watts(guardbit):
    command = ["time", "--gemm=4096x4096x4096", "--type=f16", "--unit=a100"]
    report = guardbit.json(*command)
    assert (report["watts"], report["sustained_tflops"]) == (None, None)
    assert report["energy"]["backing"] == "assumed"
    assert "ignore the power limit" in guardbit.run(*command).stdout
    guardbit.rejects(*command, "--set=power_limit_watts=300", saying=["idle_watts"])
    assert guardbit.json(*command, "--set=idle_watts=60")["watts"] == pytest.approx(400)


def test_like_refuses_what_it_cannot_use(guardbit, saved):
    a, empty = saved(normal(8, 32), np.zeros((32, 0)))
    guardbit.rejects(*LARGE, "--like", a, saying=["two matrices"])
    guardbit.rejects(*LARGE, "--like", a, a, saying=[a.name])
    guardbit.rejects(*LARGE, "--like", a, empty, saying=["empty"])
    guardbit.rejects(*LARGE[:-1], "f32", "--like", a, f"{a}.T", saying=["change nothing"])


@pytest.fixture
def sweep(guardbit, tmp_path):
    def run(vary, **more):
        workloads = [{"distribution": "normal", "type": "e4m3", "m": 16, "n": 16, "k": 2048}]
        spec = {"vary": vary, "workloads": workloads, "limit": {"relative_error": 1}} | more
        (tmp_path / "spec.yaml").write_text(json.dumps(spec))
        results = guardbit.json("sweep", tmp_path / "spec.yaml", "-o", tmp_path / "out")
        return results["answer"], results["workloads"][0]["rows"]

    return run


def test_a_sweep_chooses_on_sustained_throughput_and_on_energy(sweep, hopper):
    vary = {"clock_mhz": [1000, 1830]}
    answer, (slow, fast) = sweep(vary)
    assert [fast[name] for name in POWER] == pytest.approx([hopper[it] for it in POWER], rel=0.03)
    assert (answer["design"], answer["throughput"]) == (1, "sustained_tflops")
    assert fast["area_per_tflops"] == pytest.approx(132 * fast["area"] / fast["sustained_tflops"])
    assert slow["pareto"] == fast["pareto"] == "front"
    assert sweep(vary, choose="energy")[0]["design"] == 0
    between = (slow["pj_per_multiply_add"] + fast["pj_per_multiply_add"]) / 2
    assert sweep(vary, limit={"pj_per_multiply_add": between})[0]["design"] == 0
    assert sweep(vary, limit={"sustained_tflops": 0.99 * fast["tflops"]})[0]["design"] is None


def test_a_sweep_never_sets_a_limited_throughput_beside_one_that_is_not(sweep):
    answer, rows = sweep({"unit": ["hopper", "blackwell"]})
    assert [row["sustained_tflops"] is None for row in rows] == [False, True]
    assert answer["throughput"] == "tflops"
    assert "ignore the power limit" in answer["text"]


@pytest.fixture(scope="module")
def fake_board(tmp_path_factory):
    folder = tmp_path_factory.mktemp("board")
    source = Path(__file__).parent / "programs" / "fake_board.cpp"
    subprocess.run(["c++", "-shared", "-fPIC", source, "-o", folder / "libcuda.so.1"], check=True)
    (folder / "libnvidia-ml.so.1").symlink_to("libcuda.so.1")
    (folder / "cases.csv").write_text(
        POWER_HEADING + "f16,zeros,zeros,1,1\ne4m3,normal,signs,1,1\n"
    )
    path = os.pathsep.join(filter(None, [str(folder), os.environ.get("LD_LIBRARY_PATH")]))
    command = ["validate", "--gpu", "--power", folder / "cases.csv", "--seconds", 0.1]
    return command, os.environ | {"LD_LIBRARY_PATH": path, "FAKE_WATTS": "500"}


def test_validate_reads_the_energy_counter_and_saves_what_it_measured(
    guardbit, fake_board, tmp_path
):
    command, env = fake_board
    report = guardbit.json(*command, "-o", tmp_path / "power.csv", env=env, status=1)
    assert (report["unit"], report["idle_watts"]) == ("h200", pytest.approx(100, rel=0.1))
    assert [case["measured"] for case in report["cases"]] == pytest.approx([350, 600], rel=0.1)
    idle = f"--set=idle_watts={report['idle_watts']}"
    again = guardbit.json(
        "validate", "--power", tmp_path / "power.csv", "--unit=h200", idle, status=1
    )
    assert again["worst_error"] == pytest.approx(report["worst_error"], abs=0.002)


def test_validate_leaves_out_what_reaches_the_limit_and_needs_the_counter(guardbit, fake_board):
    command, env = fake_board
    report = guardbit.json(*command, env=env | {"FAKE_WATTS": "800"}, status=1)
    assert [case["at_power_limit"] for case in report["cases"]] == [False, True]
    guardbit.rejects(*command, env=env | {"FAKE_NO_COUNTER": "1"}, saying=["Not Supported"])
    guardbit.rejects(*command, "--unit=ampere", env=env, saying=["wgmma"])


@pytest.mark.full
def test_this_gpus_power_is_its_units(guardbit, gpu):
    if not any(name in gpu for name in ("H100", "H200")):
        pytest.skip("needs an H100 or an H200")
    assert guardbit.json("validate", "--gpu", "--power", "--seconds", 1)["passed"]
