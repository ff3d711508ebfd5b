"""Fits the energy keys of the h200 to its measurements, and prints them.

python3 tests/cli/power_fit.py build/guardbit
"""

import csv
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

Record = dict[str, Any]
Run = Callable[..., Record]

DATA = Path(__file__).resolve().parents[1] / "data" / "timing"
MODES = {"f16": "f16", "bf16": "bf16", "tf32": "tf32", "e4m3": "fp8", "e5m2": "fp8", "s8": "int8"}
# The key that scales each stage. The others are the dot units' logic.
OUTSIDE = {
    "shared_memory": "smem_pj_per_bit",
    "register_file": "register_pj_per_bit",
    "rest_of_the_sm": "sm_pj_per_cycle",
}
INSIDE = {"operand_wires": "operand_pj_per_toggle", "clock": "clock_energy_scale"}
SM_KEYS = [*OUTSIDE.values(), *INSIDE.values(), "logic_energy_scale"]
BOARD_KEYS = ["voltage_slope", "l2_pj_per_bit", "dram_pj_per_bit", "loaded_clock_mhz"]
AT_THE_LIMIT = 685


def fit_sm(report: Record, fitted: np.ndarray) -> tuple[dict[str, float], np.ndarray]:
    """Factors for the keys and the modes, from the rows in `fitted`, and every row's error."""
    cases = report["cases"]
    measured = np.array([case["measured"] for case in cases])
    terms = np.zeros((len(cases), len(SM_KEYS)))
    for row, case in zip(terms, cases, strict=True):
        for stage, watts in case["watts_by_stage"].items():
            row[SM_KEYS.index((OUTSIDE | INSIDE).get(stage, SM_KEYS[-1]))] += watts
    terms /= measured[:, None]
    target = 1 - report["idle_watts"] / measured
    modes = np.array([MODES[case["type"]] for case in cases])
    inside = np.arange(len(SM_KEYS)) >= len(OUTSIDE)
    scales = dict.fromkeys(MODES.values(), 1.0)
    for _ in range(200):
        scaled = terms * np.where(inside, np.array([scales[it] for it in modes])[:, None], 1)
        factors = np.linalg.lstsq(scaled[fitted], target[fitted], rcond=None)[0]
        own, rest = terms @ (factors * inside), target - terms @ (factors * ~inside)
        for mode in scales.keys() - {"f16"}:
            rows = fitted & (modes == mode)
            scales[mode] = own[rows] @ rest[rows] / (own[rows] @ own[rows])
    return dict(zip(SM_KEYS, factors, strict=True)) | scales, scaled @ factors - target


def held_out_errors(report: Record) -> np.ndarray:
    """Each row's, from a fit that saw its patterns in no type and in neither operand."""
    patterns = [{case["a"], case["b"]} - {"normal"} for case in report["cases"]]
    errors = []
    for i, own in enumerate(patterns):
        fitted = [not own & other if own else bool(other) for other in patterns]
        errors.append(fit_sm(report, np.array(fitted))[1][i])
    return np.array(errors)


def pattern_values(pattern: str, shape: tuple[int, int], seed: int) -> np.ndarray:
    random = np.random.default_rng(seed)
    x, u = random.standard_normal(shape), random.random(shape)
    return {
        "zeros": 0 * u,
        "normal": x,
        "signs": np.sign(x),
        "small-integers": np.round(2 * x) + 0.0,
        "half-zeros": np.where(u < 0.5, x, 0),
        "mostly-zeros": np.where(u < 0.1, x, 0),
    }[pattern]


def sustained_rows(unit: str = "h200") -> list[Record]:
    return list(csv.DictReader((DATA / f"{unit}-sustained.csv").read_text().splitlines()))


def sustained_errors(run: Run, folder: Path, *settings: str, unit: str = "h200") -> np.ndarray:
    """For each row: the errors of its throughput and of its power."""
    errors = []
    for row in sustained_rows(unit):
        paths = [folder / f"{row['pattern']}-{side}.npy" for side in "ab"]
        for seed, (path, shape) in enumerate(zip(paths, [(128, 256), (256, 256)], strict=True)):
            np.save(path, pattern_values(row["pattern"], shape, seed))
        shape = "x".join(row[side] for side in "mnk")
        options = [f"--unit={unit}", f"--type={row['type']}", *settings, "--like", *paths]
        found = run("time", "--gemm", shape, *options)
        real = np.array([row["tflops"], row["watts"]], float)
        errors.append([found["sustained_tflops"], found["watts"]] / real - 1)
    return np.array(errors)


def main(program: str) -> None:
    def run(*arguments: object) -> Record:
        command = [program, *map(str, arguments), "--json"]
        return json.loads(subprocess.run(command, capture_output=True, check=False).stdout)

    def sizes(errors: np.ndarray) -> str:
        return f"{np.abs(errors).mean():.1%} on average, {np.abs(errors).max():.1%} at worst"

    report = run("validate", "--power", DATA / "h200-power.csv", "--unit=h200")
    factors, errors = fit_sm(report, np.ones(len(report["cases"]), bool))
    timing = run("list", "--unit=h200")["timing"]
    keys = {key: factors[key] * timing[key]["value"] for key in SM_KEYS}
    print(f"Board power: {sizes(errors)}; held out, {sizes(held_out_errors(report))}")
    for mode in dict.fromkeys(MODES.values()):
        print(f"{mode}: multiply energy_scale by {factors[mode]:.3f}")

    # One step of Gauss and Newton's method. Run it again until the keys settle.
    with tempfile.TemporaryDirectory() as folder:
        at = np.array([timing[key]["value"] for key in BOARD_KEYS])
        now = sustained_errors(run, Path(folder))
        slopes = [
            sustained_errors(run, Path(folder), f"--set={key}={value * 1.05:.4g}") - now
            for key, value in zip(BOARD_KEYS, at, strict=True)
        ]
    limited = np.array([float(row["watts"]) >= AT_THE_LIMIT for row in sustained_rows()])
    weights = np.where(limited[:, None], [4, 0], [1, 0.5])
    columns = np.array([(weights * it).ravel() for it in slopes]).T
    steps = np.linalg.lstsq(columns, -(weights * now).ravel(), rcond=None)[0]
    print(f"Throughput at the limit: {sizes(now[limited, 0])}; below it: {sizes(now[~limited, 0])}")
    print(f"Power below the limit: {sizes(now[~limited, 1])}")
    for key, value in (keys | dict(zip(BOARD_KEYS, at * (1 + 0.05 * steps), strict=True))).items():
        print(f"{key}: {value:.4g}")


if __name__ == "__main__":
    main(sys.argv[1])
