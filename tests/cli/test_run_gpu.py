"""`run` on a real Hopper GPU."""

import json
import random
import subprocess
import sys

import numpy as np
import pytest
from test_capture_gpu import LIBRARY_CASES, PROGRAMS, build, hopper, python  # noqa: F401

# ruff: noqa: F811

# Exponent bits, fraction bits, and the products in a wgmma.
TYPES = {"f16": (5, 10, 16), "bf16": (8, 7, 16), "e4m3": (4, 3, 32)}
RULES = ["truncated"] * 5 + ["exact", "fma", "ftz-add-mul", "truncated-rounded"]
RULES += ["grouped-truncated-rounded"]
ROUNDINGS = ["rz", "rd", "ru", "rne", "rna", "ro"]


@pytest.fixture
def run(guardbit, tmp_path):
    """Returns the program's output and the report."""

    def run(command, *options):
        result = guardbit.run("run", "-o", tmp_path / "run.json", *options, "--", *command)
        return result.stdout, json.loads((tmp_path / "run.json").read_text())

    return run


@pytest.fixture
def same_as_alone(run):
    def check(command):
        plain = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        output, report = run(command, "--emulate-all")
        assert {kernel["computed_by"] for kernel in report["kernels"]} == {"design"}
        assert report["differing_results"] == 0 < report["results"]
        assert output == plain.communicate()[0] != ""
        return report

    return check


@pytest.mark.parametrize("case", LIBRARY_CASES.split())
def test_hopper_gives_what_a_program_gives_alone(same_as_alone, python, case):
    same_as_alone([*python, PROGRAMS / "libraries.py", case])


def test_an_autotuners_trials_are_left_to_the_gpu(same_as_alone, python, monkeypatch, tmp_path):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))  # A remembered choice needs no trials.
    report = same_as_alone([*python, PROGRAMS / "routes.py", "autotuned"])
    assert report["autotuned"]


def test_so_are_cudnns(run, python):
    _, report = run([*python, PROGRAMS / "routes.py", "benchmarked"], "--emulate-all")
    assert report["autotuned"]
    assert 0 < len(report["kernels"]) <= 2  # Forward, and the weights' gradient.


def test_ptx_in_a_graph_that_is_built_node_by_node(same_as_alone):
    launch = [sys.executable, PROGRAMS / "launch.py", PROGRAMS / "tiny.ptx"]
    same_as_alone([*launch, "--graph", "--node"])


def test_module_variables_graphs_and_counts(same_as_alone, build):
    program = build(PROGRAMS / "stateful.cu", "-arch=sm_90", "--default-stream=per-thread")
    assert same_as_alone([program])["multiply_adds"] == 4 * 1024 * 8 * 16 * 8 * 8


@pytest.mark.parametrize(
    "forms",
    [
        *("mma.m8n8k4.f64*", "mma.m8n8k16*", "mma.m16n8k*.f64", "mma.m16n8k*f16.f??"),
        *("mma.m16n8k*tf32*", "mma.m16n8k*.s8.u8*", "mma.*256*.s32", "mma.sp.*f16.f??"),
        *("mma.sp.*tf32*", "mma.sp.*.u8.s8*", "wgmma.m64n256k16.f32.bf16*", "wgmma.m64n24k16.f16*"),
        *("wgmma.m64n24k8*", "wgmma.m64n24k32*e4m3.e5m2", "wgmma.m64n24k32*s8.u8*"),
        *("wgmma.m64n24k256*", "wgmma.sp.m64n24k32.f32.f16*", "wgmma.sp.m64n24k16*"),
        *("wgmma.sp.m64n24k64.f32.e5m2.e4m3", "wgmma.sp.m64n24k64*u8.s8"),
    ],
)
def test_every_kind_of_instruction_follows_the_design(guardbit, run, forms):
    is_cut = any(it in forms for it in ("f16", "tf32", "e4m3"))
    design = ["--set=fraction_bits=11"] if is_cut else []
    validate = [guardbit.path, "validate", "--gpu", "--json", "--outputs=20000", f"--instr={forms}"]
    output, report = run([*validate, *design], "--emulate-all", *design)
    assert json.loads(output)["mismatches"] == 0
    assert (report["differing_results"] > 0) == bool(design)
    assert report["results"] >= 20000


def test_an_instruction_that_the_driver_makes_into_a_call_stops_the_program(guardbit):
    validate = [guardbit.path, "validate", "--gpu", "--outputs=1000", "--instr=mma.*256*xor*"]
    result = guardbit.run("run", "--emulate-all", "--", *validate, status=2)
    assert "compiled separately" in result.stderr


def hard_matrix(kind, generator):
    """Each row has its own range of exponents. A few have every code, and some cancel."""
    exponent_bits, fraction_bits, _ = TYPES[kind]
    top, bias, shape = 2**exponent_bits - 1, 2 ** (exponent_bits - 1) - 1, (128, 128)
    middle = generator.choice([0, 2, bias // 2, bias, bias, bias, top - 3], (128, 1))
    spread = generator.choice([0, 1, 3, bias // 2], (128, 1))
    field = np.clip(np.rint(middle + spread * generator.standard_normal(shape)), 0, top - 1)
    fraction = generator.integers(2**fraction_bits, size=shape) / 2**fraction_bits
    values = (fraction + (field > 0)) * 2.0 ** (np.maximum(field, 1) - bias)
    values *= generator.choice([-1, 1], shape) * (
        generator.random(shape) < generator.random((128, 1)) * 3
    )
    values[::4, 1::2] = values[::4, ::2] * generator.choice([-1, 1], (32, 1))
    values[5, 70] = np.nan
    if kind != "e4m3":
        values[6, 3], values[7, 3], values[7, 90] = np.inf, -np.inf, np.inf
    return values.astype(np.float32)


def random_design(seed):
    dice, rule = random.Random(seed), RULES[seed % len(RULES)]
    for kind, (_, _, products) in TYPES.items():
        accumulator, most = dice.choice([("f32", 23)] * 3 + [("e8m14", 14), ("e6m17", 17)])
        keys = {"rule": rule, "accumulator": accumulator, "result_bits": dice.randint(4, most)}
        keys["result_rounding"] = dice.choice(ROUNDINGS)
        if rule != "fma":
            keys["fused_terms"] = dice.choice([2, 4, 8, 16, products])
        if "truncated" in rule:
            keys["fraction_bits"] = dice.randint(4, dice.choice([28, 60]))
            keys["alignment_rounding"] = dice.choice(["rz", "rz", *ROUNDINGS])
        if rule == "truncated":
            keys["floor"] = dice.choice(["none", -133, -20])
        keys[dice.choice(["flush_inputs", "flush_results"])] = dice.choice(
            ["true", "false", "false"]
        )
        yield kind, [f"--set={kind}.{key}={value}" for key, value in keys.items()]


@pytest.fixture(scope="session")
def operands():
    generator = np.random.default_rng(0)
    hard = {kind: (hard_matrix(kind, generator), hard_matrix(kind, generator).T) for kind in TYPES}
    plain = generator.standard_normal((2, 128, 128)).astype(np.float16).astype(np.float32)
    return hard | {"f16_plain": tuple(plain)}


def saved(path, operands):
    np.savez(path, **{f"{name}_{'ab'[i]}": operands[name][i] for name in operands for i in (0, 1)})
    return path


@pytest.fixture(scope="session")
def captured(guardbit, operands, tmp_path_factory):
    """Captures every block of the plain product, the first time that it is asked."""
    folder = tmp_path_factory.mktemp("captured")

    def trace(command):
        if not list(folder.glob("*.gbt")):
            given = saved(folder / "in.npz", {"f16_plain": operands["f16_plain"]})
            options = ["-o", folder, "--no-timing", "--blocks=0-255"]
            guardbit.run("capture", *options, "--", *command, given, folder / "out.npz")
        (path,) = folder.glob("*.gbt")
        return path

    return trace


@pytest.mark.parametrize("seed", range(30))
def test_cublas_equals_gemm_and_replay(
    guardbit, run, gemm, python, operands, captured, tmp_path, seed
):
    design = dict(random_design(seed))
    command = [*python, PROGRAMS / "products.py"]
    files = [saved(tmp_path / "in.npz", operands), tmp_path / "out.npz"]
    run([*command, *files], *(it for settings in design.values() for it in settings))
    results = np.load(files[1])
    for name, (a, b) in operands.items():
        kind = name.split("_")[0]
        wanted, _ = gemm(a, b, "--type", kind, "--no-errors", *design[kind])
        np.testing.assert_array_equal(results[name], wanted, name)

    a, b = operands["f16_plain"]
    exact = a.astype(float) @ b.astype(float)
    error = np.linalg.norm(results["f16_plain"] - exact) / np.linalg.norm(exact)
    replayed = guardbit.json("replay", captured(command), *design["f16"])
    assert replayed["relative_error"] == pytest.approx(error, rel=1e-6)


@pytest.mark.parametrize("unit", ["cdna3", "blackwell"])
def test_another_gpus_arithmetic(run, gemm, python, operands, tmp_path, unit):
    files = [saved(tmp_path / "in.npz", operands), tmp_path / "out.npz"]
    run([*python, PROGRAMS / "products.py", *files], "--unit", unit)
    # CDNA 3 has an e4m3 of its own, to which gemm would convert.
    for kind in ["f16", "bf16"] + ["e4m3"] * (unit != "cdna3"):
        wanted, _ = gemm(*operands[kind], "--type", kind, "--no-errors", "--unit", unit)
        np.testing.assert_array_equal(np.load(files[1])[kind], wanted, kind)


@pytest.fixture
def on_design(run, python, root, tmp_path):
    """cuBLAS's products, with every type computed by a design of the gallery."""

    def products(name, operands, *options):
        files = [saved(tmp_path / "in.npz", operands), tmp_path / "out.npz"]
        unit = ["--unit", root / f"docs/gallery/{name}.yaml", "--emulate-all"]
        _, report = run([*python, PROGRAMS / "products.py", *files], *unit, *options)
        assert {kernel["computed_by"] for kernel in report["kernels"]} == {"design"}
        return dict(np.load(files[1]))

    return products


@pytest.mark.parametrize("name", ["e3m4", "fine-scales", "fp4-wgmma", "int2", "p3109", "rows-128"])
def test_the_gallerys_designs_compute_the_kernels_own_types(on_design, gemm, root, operands, name):
    results = on_design(name, operands)
    for kind in TYPES:
        unit = ["--unit", root / f"docs/gallery/{name}.yaml"]
        wanted, _ = gemm(*operands[kind], "--type", kind, "--no-errors", *unit)
        np.testing.assert_array_equal(results[kind], wanted, kind)


def test_amx_takes_each_instruction_as_a_tile(on_design, gemm, operands):
    a, b = operands["bf16"]
    wanted = np.zeros((128, 128), np.float32)
    for k in range(0, 128, 16):
        tile = [a[:, k : k + 16], b[k : k + 16], "-c", wanted]
        wanted, _ = gemm(*tile, "--unit", "amx", "--type", "bf16", "--no-errors")
    np.testing.assert_array_equal(on_design("amx-array", {"bf16": (a, b)})["bf16"], wanted)


def test_stochastic_rounding_repeats_by_its_seed_and_errs_as_gemms_does(on_design, gemm, root):
    generator = np.random.default_rng(1)
    shape = (2, 128, 2048)
    a, b = generator.integers(8, 16, shape) / 2.0 ** generator.integers(3, 9, shape)
    b = b.T
    given = {"e4m3": (a.astype(np.float32), b.astype(np.float32))}
    first, again, other = (
        on_design("stochastic", given, f"--set=seed={seed}")["e4m3"] for seed in (1, 1, 2)
    )
    np.testing.assert_array_equal(first, again)
    assert np.mean(first != other) > 0.5
    _, report = gemm(a, b, "--type", "e4m3", "--unit", root / "docs/gallery/stochastic.yaml")
    errors = (first - a @ b) / np.sqrt(np.mean((a @ b) ** 2))
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(report["relative_error"], rel=0.05)
    assert np.mean(errors) == pytest.approx(report["bias"], abs=0.05 * report["relative_error"])


def test_a_tree_that_is_written_out(run, gemm, python, root, operands, tmp_path):
    files = [saved(tmp_path / "in.npz", {"e4m3": operands["e4m3"]}), tmp_path / "out.npz"]
    unit = ["--unit", root / "tests/bench/tree.yaml"]
    run([*python, PROGRAMS / "products.py", *files], *unit)
    wanted, _ = gemm(*operands["e4m3"], "--type", "e4m3", "--no-errors", *unit)
    np.testing.assert_array_equal(np.load(files[1])["e4m3"], wanted)


def test_training_at_hoppers_width_is_the_gpus_own(same_as_alone, python, samples):
    same_as_alone([*python, samples / "train_fp8.py"])
