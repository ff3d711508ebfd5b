"""Every key of --set changes a command's result at some value, or the command refuses it.

The keys and their ranges come from the program's own messages, so a new key is covered too.
"""

import functools
import json
import re
import shutil
import subprocess

import numpy as np
import pytest

WGMMA = "wgmma.m64n32k16.f32.f16.f16"
MMA = "mma.m16n8k16.f32.f16.f16.f32"
F64 = "mma.m8n8k4.f64.f64.f64.f64"
# Only a NaN or a subnormal shows these, and not every input has one.
SPECIAL_VALUES = {"nan", "flush_inputs", "flush_results", "widen"}

RUNS = {
    "time wgmma": f"time --instr {WGMMA} --batch 2",
    "time sparse wgmma": "time --instr wgmma.sp.m64n32k32.f32.f16.f16 --a-from regs --batch 2",
    "time mma": f"time --instr {MMA}",
    "time sparse mma": "time --instr mma.sp.m16n8k32.f32.f16.f16.f32",
    "time f64": f"time --instr {F64}",
    "time gemm": "time --gemm 1024x1024x256 --type f16",
    "time few rows": "time --gemm 16x4096x256 --type f16 --tile 64x64",
    "validate --timing": "validate --timing streams.csv",
    "gemm": "gemm --type f16 --promote 128 long.npy long.npy.T",
    "gemm of one stage": "gemm --type f16 --warps 4 --tile 64x32 square.npy square.npy",
    "gemm on mma": "gemm --unit ampere --type f16 long.npy long.npy.T",
    "gemm at random": "gemm --unit random.yaml --type f16 long.npy long.npy.T",
    "gemm in fixed point": "gemm --unit fixed.yaml --type f16 long.npy long.npy.T",
    "gemm f32": "gemm --type f32 square.npy square.npy",
    "attention": "attention --type f16 --tile-keys 32 keys.npy keys.npy keys.npy --stages 2",
    "attention, few queries": "attention --type f16 square.npy keys.npy keys.npy",
    "replay": "replay {samples}/gemm-specialised.gbt",
    "replay re-cut": "replay --unit cdna3 generated.gbt",
    "sweep": "sweep spec.yaml -o out",
    "dot": "dot rows.txt",
    "validate": "validate rows.txt",
    "explain": "explain --type f16 square.npy square.npy --at 1,1",
    "list --six-results": "list --six-results --unit cdna2",
    "list --instructions": "list --instructions --unit volta",
    "list": "list --unit volta",
    "export": f"export --instr {WGMMA} --rows 20 -o out",
    "probe": "probe --unit volta --instr mma.m8n8k4.f32.f16.f16.f32 --trials 100 -o out",
    "synth": "synth --unit volta --instr mma.m8n8k4.f32.f16.f16.f32",
}
SHAPES = {"square": (64, 64), "long": (32, 512), "keys": (128, 64), "small": (32, 32)}
HAS_SPECIAL_VALUES = {"dot", "validate", "export", "probe"}


@pytest.fixture(scope="module")
def table(guardbit):
    """Each key, and the values at the ends of its range."""

    def message(setting):
        return guardbit.run("list", "--set", setting, status=2).stderr.strip()

    def extremes(key):
        text = message(f"{key}=?")
        if names := re.search(r"(?:Known|one of): (.*)", text):
            return names[1].split(", ")
        if "neither true nor false" in text:
            return ["true", "false"]
        least, most = re.search(r"from (\S+) to (\S+)", text).groups()
        # A run length at either end of its range is plain order, so one more value lies between.
        between = {"promote_every": "64", "power_limit_watts": "123.1"}.get(key, "2")
        return [value for value in (most, least, between) if re.fullmatch(r"[-+.e\d]+", value)]

    return {key: extremes(key) for key in message("?=1").split("Known: ")[1].split(", ")}


@pytest.fixture(scope="module")
def folder(guardbit, data, tmp_path_factory):
    path = tmp_path_factory.mktemp("keys")
    random = np.random.default_rng(1)
    for name, shape in SHAPES.items():
        values = random.standard_normal(shape) * 2.0 ** random.integers(-8, 2, shape)
        np.save(path / f"{name}.npy", values)
    (path / "streams.csv").write_text(
        f"instruction,a_from,warps,batch,cycles_per_batch\n{WGMMA},smem,4,2,90\n"
    )
    (path / "spec.yaml").write_text(
        "workloads: [{distribution: normal, type: f16, m: 8, n: 8, k: 512}]"
    )
    (path / "random.yaml").write_text("extends: hopper\nset: {result_rounding: sr}")
    (path / "fixed.yaml").write_text(
        "extends: hopper\nset: {accumulator: fixed, fixed_bits: 28, fixed_fraction_bits: 20}"
    )
    measured = data / "vectors" / "measured"
    bf16 = (measured / "mma.m16n8k16.f32.bf16.bf16.f32.txt").read_text()
    # Only a largest product that has a subnormal factor shows `widen`.
    subnormal = f"# instruction: {MMA}\na=1,1{',0' * 14} b=3c00,10{',0' * 14} c=0 d=33800000\n"
    (path / "bf16.txt").write_text(bf16)
    (path / "rows.txt").write_text(bf16 + subnormal)
    product = ["small.npy", "small.npy", "--type", "f16"]
    guardbit.run("gemm", *product, "--trace", "generated.gbt", cwd=path)
    return path


def figures(value):
    """The results in a record, without its account of the design that gave them."""
    if isinstance(value, dict):
        echoes = ("unit", "label", "title", "arithmetic", "backing", "source", "notes", "box")
        return {key: figures(each) for key, each in value.items() if key not in echoes}
    return [figures(each) for each in value] if isinstance(value, list) else value


@pytest.fixture(scope="module")
def outcome(guardbit, folder, samples):
    """A run's figures under some settings, or the message that refuses them."""

    @functools.cache
    def outcome(run, *settings, unit=None):
        out = folder / "out"
        shutil.rmtree(out) if out.is_dir() else out.unlink(missing_ok=True)
        line = re.sub(r" --unit \S+", "", RUNS[run]) + f" --unit {unit}" if unit else RUNS[run]
        words = [word.format(samples=samples) for word in line.split()]
        command = [guardbit.path, *words, "--json", *(f"--set={each}" for each in settings)]
        result = subprocess.run(command, capture_output=True, text=True, check=False, cwd=folder)
        assert result.returncode in (0, 1, 2), result.stderr
        if result.returncode == 2:
            assert settings or unit, result.stderr
            return result.stderr
        # Comments name the design, and so differ whatever the key does.
        files = sorted(out.rglob("*.sv")) + sorted(out.rglob("*.txt")) if run == "export" else []
        texts = [re.sub(r"(//|#).*", "", file.read_text()) for file in files]
        return figures(json.loads(result.stdout)), texts

    return outcome


@pytest.fixture(scope="module")
def verdict(table, outcome):
    """Whether a run "reads" a key, "refuses" it, or "ignores" it."""

    def judge(run, key):
        accepted = 0
        for value in table[key]:
            result = outcome(run, f"{key}={value}")
            if not isinstance(result, str):
                if result != outcome(run):
                    return "reads"
                accepted += 1
            elif "does not fit" in result:
                return "reads"
            elif re.search("(changes|means) nothing", result):
                assert key in result or key == "rule"
                if not accepted and key != "rule":
                    return "refuses"
        # One value may be the unit's own.
        return "ignores" if accepted > 1 else "refuses"

    return judge


@pytest.mark.parametrize(
    "run", [pytest.param(run, marks=[pytest.mark.full] * (run == "synth")) for run in RUNS]
)
def test_no_command_ignores_a_key(table, verdict, run, request):
    if run == "synth":
        request.getfixturevalue("synth")
    unseen = set() if run in HAS_SPECIAL_VALUES else SPECIAL_VALUES
    if run == "list --six-results":
        unseen = unseen | {"result_bits"}  # Its one result fits the narrowest R.
    ignored = [key for key in table if key not in unseen and verdict(run, key) == "ignores"]
    assert not ignored, " ".join(ignored)


@pytest.mark.parametrize("run", ["time wgmma", "time f64", "gemm", "replay re-cut"])
def test_no_command_refuses_a_key_that_it_reads(table, outcome, folder, run):
    """A unit file may hold any key, and so shows what a refused one would have done."""

    def from_file(settings):
        base = "cdna3" if "cdna3" in RUNS[run] else "hopper"
        (folder / "unit.yaml").write_text(f"extends: {base}\nset: {{{settings}}}")
        return outcome.__wrapped__(run, unit="unit.yaml")

    plain = from_file("")
    read = [
        f"{key}={value}"
        for key, values in table.items()
        if "changes nothing" in str(outcome(run, f"{key}={values[0]}"))
        for value in values[:3]
        if not isinstance(result := from_file(f"{key}: {value}"), str) and result != plain
    ]
    assert not read, " ".join(read)


def test_some_run_reads_every_key(table, verdict):
    assert {"rule", "rate", "exp_cycles"} <= table.keys()
    runs = [run for run in RUNS if run.startswith(("dot", "time", "gemm", "attention"))]
    assert [key for key in table if all(verdict(run, key) != "reads" for run in runs)] == []


@pytest.mark.parametrize(
    ("run", "setting", "reason"),
    [
        ("time wgmma", "mma_issue_cycles=9", "the cycles of mma or MFMA"),
        ("time wgmma", "nan=quiet", "computed values"),
        ("time mma", "queue_depth=1", "wgmma or tcgen05"),
        ("dot", "multipliers=4096", "cycles or a price"),
        ("dot", "interleave=2", "several steps"),
        ("gemm", "e4m3.fraction_bits=20", "no e4m3 instruction"),
        ("gemm", "fp8.rate=4", "no fp8 instruction"),
        ("gemm of one stage", "producer_start_cycles=9", "warps that only copy"),
        ("time wgmma", "dram_gb_per_s=9", "the whole GPU"),
        ("replay", "exp_cycles=1", "softmax"),
        ("synth", "feed_latency=1", "copies"),
    ],
)
def test_a_refusal_says_what_the_key_needs(guardbit, folder, samples, run, setting, reason):
    command = [word.format(samples=samples) for word in RUNS[run].split()]
    saying = [f"{setting} changes nothing", reason]
    guardbit.rejects(*command, "--set", setting, saying=saying, cwd=folder)


def test_a_key_that_another_overrides_is_refused(guardbit, folder):
    settings = ["--set", "fraction_bits=20", "--set", "bf16.fraction_bits=22"]
    guardbit.rejects("dot", "bf16.txt", *settings, saying=["=22 overrides it"], cwd=folder)
    guardbit.run("dot", "rows.txt", *settings[:2], "--set", "fraction_bits=22", cwd=folder)


def test_a_refused_run_writes_nothing(guardbit, folder, tmp_path):
    outputs = ["-o", tmp_path / "d.npy", "--timeline", tmp_path / "t.json"]
    outputs += ["--trace", tmp_path / "t.gbt"]
    guardbit.run(*RUNS["gemm"].split(), *outputs, "--set", "exp_cycles=1", status=2, cwd=folder)
    assert list(tmp_path.iterdir()) == []


def test_a_unit_file_may_have_keys_for_other_runs(guardbit, folder, tmp_path):
    unit = tmp_path / "unit.yaml"
    unit.write_text("extends: hopper\nset: {e4m3.fraction_bits: 20, mma_issue_cycles: 9}\n")
    assert guardbit.run("dot", "rows.txt", "--unit", unit, cwd=folder).stderr == ""


def test_one_compared_design_that_reads_a_key_is_enough(guardbit, folder):
    replay = ["replay", "generated.gbt", "--compare"]
    guardbit.rejects(*replay, "mma_issue_cycles=99", saying=["changes nothing"], cwd=folder)
    guardbit.run(*replay, "fused_terms=32", "--set", "fused_terms=8", cwd=folder)
    guardbit.run(*replay[:2], "--unit", "all", "--set", "mma_issue_cycles=99", cwd=folder)


@pytest.mark.parametrize("option", ["--tile=64x64", "--warps=4", "--stages=2", "--timeline=t.json"])
def test_options_of_the_sm_are_refused_where_it_does_not_run(guardbit, folder, option):
    guardbit.rejects(*RUNS["gemm f32"].split(), option, saying=["the SM"], cwd=folder)


@pytest.mark.parametrize(
    ("spec", "reason"),
    [
        ({"vary": {"warps": [4, 8]}}, "warps changes nothing"),
        ({"vary": {"e5m2.fraction_bits": [14]}}, "no e5m2 instruction"),
        ({"vary": {"mma_issue_cycles": [1, 9]}}, "mma or MFMA"),
        ({"set": {"add_cycles": 9}}, "promotion"),
        ({"set": {"result_bits": 9}, "vary": {"accumulator": ["f16", "f32"]}}, "overrides it"),
    ],
)
def test_a_sweep_refuses_a_key_that_no_row_reads(guardbit, folder, tmp_path, spec, reason):
    workloads = [{"trace": str(folder / "generated.gbt")}]
    (tmp_path / "spec.yaml").write_text(json.dumps(spec | {"workloads": workloads}))
    guardbit.rejects("sweep", "spec.yaml", "-o", "out", saying=[reason], cwd=tmp_path)


def test_one_row_of_a_sweep_that_reads_a_key_is_enough(guardbit, folder, tmp_path):
    product = {"distribution": "normal", "type": "bf16", "m": 8, "n": 8, "k": 32}
    spec = {
        "set": {"bf16.fraction_bits": 20, "mma_issue_cycles": 9, "add_cycles": 2},
        "vary": {"unit": ["hopper", "ampere"], "promote": [0, 16], "warps": [4]},
        "workloads": [{"trace": str(folder / "generated.gbt")}, product],
    }
    (tmp_path / "spec.yaml").write_text(json.dumps(spec))
    assert (
        "changes nothing" not in guardbit.run("sweep", "spec.yaml", "-o", "o", cwd=tmp_path).stderr
    )
