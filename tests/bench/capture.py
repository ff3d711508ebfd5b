"""Measures capture on a Hopper GPU that nothing else uses: how near replay's cycles come, how much
the clock reads disturb a kernel, and what a training step's capture costs.

It needs PyTorch, Triton, transformers and Nsight Compute.
"""

import argparse
import csv
import json
import math
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import mean

ROOT = Path(__file__).resolve().parents[2]
GUARDBIT = Path(os.environ.get("GUARDBIT", ROOT / "build/guardbit"))


def output_of(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def untouched_cycles(program, names):
    """The busiest SM's, for each launch of those kernels."""
    ncu = ["ncu", "--csv", "--cache-control=none", "--clock-control=none", "--print-units=base"]
    stems = {name.split("<")[0].split("(")[0].split()[-1].split("::")[-1] for name in names}
    only = ["--metrics=sm__cycles_active.max", "--kernel-name=regex:" + "|".join(stems)]
    lines = [it for it in output_of(*ncu, *only, *program).splitlines() if it.startswith('"')]
    return [float(row["Metric Value"].replace(",", "")) for row in csv.DictReader(lines)]


def summary(errors):
    sizes = [abs(it) for it in errors]
    return f"{mean(sizes):.1%} on average ({mean(errors):+.1%} signed), {max(sizes):.1%} at worst"


def measure_cycles(kernels, folder):
    program = [sys.executable, ROOT / "tests/bench/capture_kernels.py", kernels]
    capture = [GUARDBIT, "capture", "--json", "--max-size=32M", "-o", folder, "--", *program]
    traces = {Path(it["path"]).name: it for it in json.loads(output_of(*capture))["traces"]}
    profile = json.loads((folder / "profile.json").read_text())
    launches = [it for it in profile["launches"] if it["trace"] is not None]
    untouched = untouched_cycles(program, {it["kernel"] for it in traces.values()})
    errors, disturbances = [], []
    print(f"{kernels} on {profile['gpu']}: cycles, captured; block's life, untouched; blocks")
    for launch, plain in zip(launches, untouched, strict=True):
        name = profile["traces"][launch["trace"]]
        trace, blocks = traces[name], math.prod(launch["grid"])
        replay = json.loads(output_of(GUARDBIT, "replay", "--json", folder / name))
        figures = replay["cycles"], trace["captured_cycles"], trace["block_cycles"], plain, blocks
        print(*(f"{it or 0:8.0f}" for it in figures), name[:70])
        if trace["captured_cycles"]:
            errors.append(replay["cycles"] / trace["captured_cycles"] - 1)
        if (
            blocks
            <= json.loads(output_of(GUARDBIT, "trace", "info", "--json", folder / name))["sm_count"]
        ):
            disturbances.append(trace["block_cycles"] / plain - 1)
    print(f"cycles of {len(errors)} of {len(launches)} kernels: {summary(errors)}")
    print(f"life of {len(disturbances)} blocks in one wave: {summary(disturbances)}")


def measure_cost(folder):
    def seconds(*command):
        start = time.monotonic()
        output_of(*command)
        return time.monotonic() - start

    program = [sys.executable, ROOT / "tests/cli/programs/libraries.py", "llama"]
    plain = min(seconds(*program) for _ in range(2))  # The first also fills the disk's cache.
    captured = seconds(GUARDBIT, "capture", "-o", folder, "--", *program)
    size = sum(it.stat().st_size for it in folder.iterdir())
    print(
        f"a training step: {captured / plain:.2f} times its {plain:.1f} s, and {size / 1e6:.0f} MB"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the captures")
    parser.add_argument("parts", nargs="+", choices=["library", "triton", "step"])
    options = parser.parse_args()
    os.environ["PYTHONPATH"] = str(ROOT / "traces/samples")
    for part in options.parts:
        if part == "step":
            measure_cost(options.folder / part)
        else:
            measure_cycles(part, options.folder / part)
