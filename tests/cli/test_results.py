"""The figures of docs/results.md that the shipped files determine are the program's."""

import json
import re
import shutil
import statistics
import subprocess
import sys
from decimal import Decimal

import pytest


@pytest.fixture(scope="module")
def page(root):
    return (root / "docs" / "results.md").read_text()


@pytest.fixture(scope="module")
def readme(root):
    return (root / "README.md").read_text()


def table(page, heading):
    """The cells of the one table that has a column of this name, by the first of each row."""
    tables = [text.splitlines() for text in re.findall(r"(?m)(?:^\|.*\n)+", page)]
    (lines,) = [lines for lines in tables if f"| {heading} |" in lines[0]]
    rows = [[cell.strip(" `") for cell in line.split("|")[1:-1]] for line in lines[2:]]
    return {name: cells for name, *cells in rows}


def rounds_to(value, cell):
    """Whether the cell is the value, to as many digits as it has."""
    shown = Decimal(cell.replace(",", "").replace("−", "-").removesuffix("%"))
    value = Decimal(value) * (100 if cell.endswith("%") else 1)
    return value.quantize(shown) == shown


def assert_table(shown, found):
    assert shown.keys() == found.keys()
    wrong = [
        (name, cell, value)
        for name, cells in shown.items()
        for cell, value in zip(filter(None, cells), found[name], strict=True)
        if not rounds_to(value, cell)
    ]
    assert wrong == []


def summary(mean, worst):
    return f"{mean:.1%} on average and {worst:.1%} at worst"


def test_the_samples_cycles(guardbit, samples, page, readme):
    found = {}
    for path in samples.glob("*.gbt"):
        report = guardbit.json("replay", path)
        cycles, captured = report["cycles"], report["captured_cycles"]
        found[path.stem] = [cycles, captured, cycles / captured - 1]
    assert_table(table(page, "Sample"), found)
    errors = [abs(error) for *_, error in found.values()]
    headline = summary(statistics.mean(errors), max(errors))
    assert headline in " ".join(page.split())
    assert f"{headline}, on the {len(errors)} samples" in readme


def test_the_loops_cycles(guardbit, data, page, readme):
    found = {}
    for path in (data / "timing" / f"h100-{name}.csv" for name in ("cycles", "held-out")):
        report = guardbit.json("validate", "--timing", path)
        found[path.name] = [len(report["streams"]), report["mean_error"], report["worst_error"]]
    assert_table(table(page, "Loops"), found)
    count, *errors = found["h100-held-out.csv"]
    assert f"{summary(*errors)}, on {count} H100 loops" in readme


def test_the_whole_gpus_cycles(guardbit, data, page, readme):
    found = {}
    for name, rows in (("kernels", "fitted"), ("held-out", "held out")):
        path = data / f"timing/h200-{name}.csv"
        # It exits 1 if any group is outside its limits.
        for group in guardbit.json("validate", "--timing", "--kernels", path, "--unit=h200")[
            "groups"
        ]:
            keys = ("rows", "mean_error", "worst_error", "dram_error")
            found[f"{group['kernel']}, {rows}"] = [group[key] for key in keys]
    assert_table(table(page, "DRAM reads"), found)
    count, mean, worst, _ = found["triton, held out"]
    assert f"{summary(mean, worst)}, on {count} H200 products" in readme


def test_the_cycles_of_our_own_kernel(guardbit, data, page):
    found = {}
    for gpu in ("H200", "H100"):
        path = data / f"timing/{gpu.lower()}-own-kernel.csv"
        report = guardbit.json("validate", "--timing", "--kernels", path, "--unit", gpu, status=1)
        for group in report["groups"]:
            figures = [group[key] for key in ("rows", "mean_error", "worst_error")]
            found[f"{gpu}, {group['kernel']}"] = figures
    assert_table(table(page, "Own kernel"), found)


def test_the_boards_power(guardbit, data, page):
    fitted = guardbit.json("validate", "--power", data / "timing/h200-power.csv", "--unit=h200")
    assert f"fitted | {fitted['mean_error']:.1%} | {fitted['worst_error']:.1%} |" in page
    for run, name in (("first", "h100-power"), ("second", "h100-power-second")):
        report = guardbit.json("validate", "--power", data / f"timing/{name}.csv")
        assert f"{run} run | {report['mean_error']:.1%} | {report['worst_error']:.1%} |" in page


def test_the_cost_models_errors(guardbit, root, page):
    report = guardbit.json("refit", root / "units/cost/runs.csv")
    designs, pairs = report["held_out"], report["width_pairs"]
    errors = {
        "Area": [design["area_error"] for design in designs],
        "Delay": [design["delay_error"] for design in designs],
    }
    for what, only_r in (("F", False), ("only R", True)):
        errors[f"Difference in area, where {what} differs"] = [
            pair["error"] for pair in pairs if pair["only_result_bits"] == only_r
        ]
    found = {
        name: [len(each), statistics.median(map(abs, each)), max(map(abs, each))]
        for name, each in errors.items()
    }
    assert_table(table(page, "Median error"), found)
    assert f"fitted to {report['fitted']} runs" in " ".join(page.split())


def test_the_errors_of_unequal_widths(guardbit, data, page):
    shown = table(page, "Added options")
    command = ["gemm", "--type", "e4m3", data / "gemms/a-e4m3.npy", data / "gemms/b-e4m3.npy"]
    found = {
        options: [guardbit.json(*command, *options.removeprefix("None").split())["relative_error"]]
        for options in shown
    }
    assert len(found) == 5
    assert_table(shown, found)


def test_what_promotion_costs_the_sample(guardbit, samples, page):
    plain, promoted = (
        guardbit.json("replay", samples / "gemm-e4m3.gbt", *options)["cycles"]
        for options in ([], ["--promote", 128])
    )
    assert f"{promoted / plain - 1:.0%} more cycles" in " ".join(page.split())


@pytest.fixture
def study(guardbit, root, tmp_path):
    """Runs a study without GPT-2, and gives each workload's rows by their varied values."""

    def run(name):
        studies = shutil.copytree(root / "docs/studies", tmp_path / "docs/studies")
        subprocess.run([sys.executable, studies / "small_c_operands.py"], cwd=tmp_path, check=True)
        spec = studies / f"{name}.yaml"
        spec.write_text(re.sub(r"  - name: GPT-2.*\n(    .*\n)+", "", spec.read_text()))
        guardbit.run("sweep", spec, "-o", tmp_path / "out")
        workloads = json.loads((tmp_path / "out/results.json").read_text())["workloads"]
        return [{tuple(row["settings"].values()): row for row in it["rows"]} for it in workloads]

    return run


def assert_study(page, heading, found):
    shown = {name: cells for name, cells in table(page, heading).items() if "GPT-2" not in name}
    assert_table(shown, dict(zip(shown, found, strict=True)))


@pytest.mark.full
def test_the_fp8_study(study, page):
    workloads = study("fp8-width")
    designs = [(bits, bits, 0) for bits in (13, 16, 19, 22)] + [(13, 13, 128)]
    found = [
        [rows[design]["relative_error"] for design in designs]
        + [rows[designs[-1]]["cycles"] / rows[designs[0]]["cycles"] - 1]
        for rows in workloads
    ]
    rows = [workloads[0][design] for design in designs]
    found.append([row["cost"]["datapath_area_ratio"] for row in rows])
    for key in ("unit_area_ratio_apart", "unit_area_ratio_shared"):
        found.append([row[key] for row in rows])
    assert_study(page, "13, promoted", found)


@pytest.mark.full
def test_the_cdna3_study(study, page):
    found = []
    for rows in study("cdna3-bias"):
        error = rows["rd", 0]["relative_error"]
        biases = [rows[design]["bias"] for design in [("rd", 0), ("rz", 0), ("rd", 16), ("rd", 8)]]
        found.append([error, *biases, error / 512])  # Chance goes with the root of 512² outputs.
    assert_study(page, "Chance", found)


@pytest.mark.full
def test_the_f16_study(study, page):
    designs = [("f32", False), ("f16", False), ("f32", True)]
    found = [
        [rows[design]["relative_error"] for design in designs] + [rows[designs[0]]["input_floor"]]
        for rows in study("f16-losses")
    ]
    assert_study(page, "f16 accumulator", found)


def test_a_small_c_makes_cdna3s_bias_a_third_of_its_error(guardbit, root, tmp_path):
    script = root / "docs/studies/small_c_operands.py"
    subprocess.run([sys.executable, script], cwd=tmp_path, check=True)
    command = "gemm --unit cdna3 --instr v_mfma_f32_32x32x8_f16 a.npy b.npy -c c.npy"
    report = guardbit.json(*command.split(), cwd=tmp_path / "build/studies/small-c")
    assert report["bias"] / report["relative_error"] == pytest.approx(-1 / 3, abs=0.02)
