"""Exported folders, built and run outside the checkout."""

import os
import re
import shlex
import shutil
import subprocess

import pytest
from saving import ENCODINGS, as_bytes

# In the order of own_unit.sv's modes.
BF16, F16, HALF = MODES = [
    "wgmma.m64n8k16.f32.bf16.bf16",
    "wgmma.m64n8k16.f32.f16.f16",
    "wgmma.m64n8k16.f16.f16.f16",
]
# Each with an instruction that shows it.
ARITHMETIC_FAULTS = {
    "one_bit_fewer": F16,
    "rd_for_rz": F16,
    "floor_too_high": HALF,
    "floor_too_low": BF16,
    "ties_away": HALF,
    "zeros_set_exponent": F16,
    "products_normalised": F16,
    "negative_zero": BF16,
    "overflow_saturates": BF16,
    "opposite_infinities": F16,
    "shift_wraps_in_one_lane": F16,
    "adder_one_bit_short": F16,
}
HANDSHAKE_FAULTS = {
    "stall_ignored": "changed while out_ready_i was low",
    "reset_ignored": "should be|no step inside",
    "stale_mode": "should be",
    "upper_c_bits_read": "should be",
    "stops_answering": "no result for 10000 cycles",
}


def run(folder, *command, status=0):
    result = subprocess.run(
        command, cwd=folder, capture_output=True, text=True, timeout=1800, check=False
    )
    assert result.returncode == status, (result.stdout + result.stderr)[-4000:]
    return result.stdout + result.stderr


def counts(report):
    """The total of each line of coverage, over the modes."""
    totals = {}
    for name, count in re.findall(r"^  (\S.*?) +(\d+)(?: +\(.*\))?$", report, re.MULTILINE):
        totals[name] = totals.get(name, 0) + int(count)
    return totals


class Exported:
    def __init__(self, folder, module):
        self.folder = folder
        self.program = folder / "build" / module / "testbench"

    def run(self, *plusargs, status=0):
        return run(self.folder, self.program, *plusargs, status=status)

    def exec_arguments(self, instruction, *plusargs):
        command = [str(self.program), "+dot", f"+mode={MODES.index(instruction)}", *plusargs]
        return ["validate", "--instr", instruction, "--outputs", 500, "--exec", shlex.join(command)]


@pytest.fixture(scope="module")
def own(guardbit, verilator, data, samples, tmp_path_factory):
    """An exported folder that has been moved, with the testbench built for a user's module."""
    first = tmp_path_factory.mktemp("export") / "unit"
    chosen = [word for each in MODES for word in ("--instr", each)]
    guardbit.run(
        "export", "-o", first, *chosen, "--rows", 500, "--from-trace", samples / "gemm-f16.gbt"
    )
    folder = first.rename(first.with_name("moved kit"))
    shutil.copy(data / "export" / "own_unit.sv", folder / "own unit.sv")
    run(folder, "make", "build", "DUT=own_unit", "SOURCES='own unit.sv'")
    return Exported(folder, "own_unit")


@pytest.mark.xdist_group("export")
class TestOwnModule:
    def test_it_passes_and_everything_is_covered(self, own):
        report = own.run()
        assert "PASS" in report
        assert "missed" not in report
        assert [name for name, count in counts(report).items() if count == 0] == ["short step"]
        assert int(re.search(r"latency +1 to (\d+)", report)[1]) > 30

    def test_it_passes_with_no_latency(self, own):
        assert re.search(r"latency +0 to 0\nPASS", own.run("+combinational", "+seed=2"))

    @pytest.mark.parametrize("instruction", MODES)
    def test_it_passes_validate_exec(self, guardbit, own, instruction):
        assert guardbit.json(*own.exec_arguments(instruction))["mismatches"] == 0

    @pytest.mark.parametrize(("fault", "instruction"), ARITHMETIC_FAULTS.items())
    def test_a_fault_in_its_arithmetic_is_caught_both_ways(self, guardbit, own, fault, instruction):
        assert "should be" in own.run(f"+fault={fault}", status=1)
        result = guardbit.json(*own.exec_arguments(instruction, f"+fault={fault}"), status=1)
        found = result["instructions"][0]["disagreement"]
        assert found["cause"] == "row"
        a = found["row"].split()[0].removeprefix("a=").split(",")
        assert len(a) - a.count("0000") <= (16 if fault == "adder_one_bit_short" else 3)

    @pytest.mark.parametrize(("fault", "saying"), HANDSHAKE_FAULTS.items())
    def test_a_fault_in_its_handshake_is_caught(self, own, fault, saying):
        assert re.search(saying, own.run(f"+fault={fault}", status=1))

    def test_the_vectors_are_vector_files(self, guardbit, own):
        names = {path.name for path in (own.folder / "vectors").iterdir()}
        assert {"mode0-directed.txt", "mode2-random.txt", "mode1-trace0.txt"} < names
        assert guardbit.json("validate", own.folder / "vectors")["mismatches"] == 0

    def test_bad_vectors_are_not_a_pass(self, own, tmp_path):
        rows = (own.folder / "vectors" / "mode0-random.txt").read_text()
        assert "no vector file" in own.run(f"+vectors={tmp_path}", status=2)
        (tmp_path / "a.txt").write_text(rows)
        assert "no row for mode 1" in own.run(f"+vectors={tmp_path}", status=2)
        (tmp_path / "a.txt").write_text(rows + "a=0 b=0,0 c=0\n")
        assert "a.txt:504: is not a row" in own.run(f"+vectors={tmp_path}", status=2)
        (tmp_path / "a.txt").write_text(
            "".join(f"# mode: {n}\na=0 b=0 c=0 d=1\n" for n in range(3))
        )
        assert "not the row's d=" in own.run(f"+vectors={tmp_path}", status=1)
        for line, saying in {
            "# mode: 3": "the modes are 0 to 2",
            "# mode: 99999999999": "the modes are 0 to 2",
            "a=0 b=0 c=0 a=1": "a= stands twice",
            "a=10000 b=0 c=0": "'10000' is not 16 bits",
            "7 a=0 b=0 c=0": "is not a row",
            "0" * (2**20 + 1): "is longer than the limit",
        }.items():
            (tmp_path / "a.txt").write_text(f"# mode: 0\r\n{line}\n")
            assert f"a.txt:2: {saying}" in own.run(f"+vectors={tmp_path}", status=2)

    def test_vectors_may_be_saved_in_any_way(self, own, tmp_path):
        files = sorted(own.folder.glob("vectors/*-random.txt"))
        clean = "".join(line for each in files for line in each.read_text().splitlines(True)[:20])
        (tmp_path / "été.Txt").write_text(clean)
        expected = own.run(f"+vectors={tmp_path}")
        for name, save in {
            **ENCODINGS,
            "upper case": str.upper,
            "tabs": lambda text: text.replace(" ", "\t"),
            "spaces": lambda text: text.replace(",", ", ").replace("=", " = "),
            "0x": lambda text: re.sub("([=,])", r"\g<1>0x", text),
        }.items():
            (tmp_path / "été.Txt").write_bytes(as_bytes(save(clean)))
            assert own.run(f"+vectors={tmp_path}") == expected, name

    @pytest.mark.full
    def test_the_top_level_with_delays(self, own, data, tmp_path):
        # Verilator's own build, which this uses, refuses a folder whose path holds a space.
        folder = shutil.copytree(own.folder, tmp_path / "kit")
        shutil.copy(data / "export" / "own_unit.sv", folder)
        sources = [*folder.glob("model/*.cpp"), folder / "testbench" / "rows.cpp"]
        flags = "--binary --top-module guardbit_tb_top +define+GUARDBIT_DUT=own_unit own_unit.sv"
        files = ["-F", "testbench/files.f", "testbench/guardbit_tb_top.sv", *sources]
        run(folder, "verilator", *flags.split(), "-CFLAGS", f"-I{folder}/model", *files)
        assert "PASS" in run(folder, "obj_dir/Vguardbit_tb_top")


def full(*values):
    return pytest.param(*values, marks=pytest.mark.full)


@pytest.mark.parametrize(
    "options",
    [
        "--unit volta --set fused_terms=3",
        full("--unit hopper --datapath fp8"),
        full("--unit amx"),
        full("--unit volta --set result_rounding=sr --set alignment_rounding=sr --seed 3"),
        full("--unit volta --instr mma.m8n8k4.f32.f16.f16.f32 --set promote_every=16"),
        full("--unit volta --set accumulator=fixed"),
        full("--unit hopper --type f16 --type bf16 --type tf32 --set fused_terms=24"),
        full("--unit cdna3 --type f16 --type e4m3"),
        full("--unit blackwell --type nvfp4 --type mxfp8"),
    ],
)
def test_our_rtl_passes(guardbit, verilator, tmp_path, options):
    depth = guardbit.json("export", "-o", tmp_path, "--rows", 500, *options.split())[
        "pipeline_depth"
    ]
    report = run(tmp_path, "make")
    assert re.search(rf"latency +{depth} to \d+\nPASS", report)
    assert "%Warning" not in report
    # Each empty bin says whether it could have been filled.
    assert not re.search(r"^  \S.*? +0$", report, re.MULTILINE)
    has_one_mode = "amx" in options or "--instr" in options
    assert (counts(report)["mode changes"] == 0) == has_one_mode == ("is one mode" in report)
    assert (counts(report)["short step"] > 0) == ("fused_terms" in options)


def test_the_specification_follows_the_design(guardbit, tmp_path):
    settings = ["--set", "fraction_bits=17", "--set", "result_bits=15", "--set", "pipeline_depth=3"]
    guardbit.run("export", "-o", tmp_path, "--type", "e4m3", "--rows", 1, *settings)
    text = " ".join((tmp_path / "specification.md").read_text().split())
    for fact in [
        "| `a_i` | 256 |",
        "3 edges later",
        "Adds p0 to p31, c, cut at E - 17, rz",
        "rounds the sum at e - 15, rz, and gives it as f32",
        "A NaN result is 0x7fffffff",
        "What backs it: proposed",
    ]:
        assert fact in text


def test_names_from_a_unit_file_stay_in_comments(guardbit, tmp_path):
    unit = tmp_path / "unit.yaml"
    unit.write_text('extends: volta\nname: "x */ `y\\nendmodule $(z) \\\\"\n')
    guardbit.run("export", "-o", tmp_path / "out", "--unit", unit, "--rows", 1)
    for path in (tmp_path / "out").rglob("*.*"):
        assert not re.search(
            r"`y|\$\(z\)|endmodule _|x \*/", path.read_text().replace("_endmodule", "")
        )


def test_bad_input_leaves_nothing(guardbit, samples, tmp_path):
    def rejects(*arguments, saying):
        guardbit.rejects("export", "--rows", 1, *arguments, saying=[saying])

    out = tmp_path / "out"
    rejects("-o", out, "--datapath", "fp9", saying="fp8")
    rejects("-o", out, "--datapath", "fp8", "--type", "f16", saying="either")
    rejects("-o", out, "--unit", "volta", "--type", "e4m3", saying="e4m3")
    rejects(
        "-o",
        out,
        "--type",
        "f16",
        "--from-trace",
        samples / "gemm-e4m3.gbt",
        saying="exported types",
    )
    rejects("-o", out, "--type", "f16", "--from-trace", tmp_path / "none.gbt", saying="none.gbt")
    assert os.listdir(tmp_path) == []
    (tmp_path / "mine.sv").write_text("kept")
    rejects("-o", tmp_path, saying="overwrites nothing")
    rejects("-o", tmp_path / "mine.sv" / "below", "--type", "f16", saying="cannot be written")
    assert os.listdir(tmp_path) == ["mine.sv"]
