"""Measures how well `replay DIR` predicts whole programs, on a Hopper GPU that nothing else uses.

A capture's measured times are set beside the model's. The program then runs with every wgmma issued
twice, which `multipliers=1024` must predict from the plain capture. It needs PyTorch, torchvision,
transformers, and `ninja -C build guardbit_twice`.
"""

import argparse
import json
import sys
from pathlib import Path

from capture import GUARDBIT, ROOT, output_of

PROGRAMS = ROOT / "tests/bench/whole_programs.py"


def measure(name, folder):
    """Saves the capture, and what PyTorch's profiler gives for the plain and the doubled step."""
    program = [sys.executable, PROGRAMS, name]
    output_of(GUARDBIT, "capture", "--nvtx=step", "--max-size=32M", "-o", folder, "--", *program)
    for kind, launcher in (("plain", []), ("twice", [GUARDBIT.with_name("guardbit_twice")])):
        (folder / f"{kind}.json").write_text(output_of(*launcher, *program, "--profile"))


def compare(name, folder):
    def line(what, predicted, measured):
        print(f"{name}, {what}: {predicted:.0f} us against {measured:.0f}", end="")
        print(f", {predicted / measured - 1:+.1%}")

    def matrix_time(replay, key):
        return sum(kernel[key] for kernel in replay["kernels"])

    plain = json.loads(output_of(GUARDBIT, "replay", "--json", folder))
    half = json.loads(output_of(GUARDBIT, "replay", "--json", "--set=multipliers=1024", folder))
    once, twice = (json.loads((folder / f"{it}.json").read_text()) for it in ("plain", "twice"))
    # The profiler leaves out what the capture's events add to each launch.
    added = sum(twice.values()) - sum(once.values())
    matrix = matrix_time(plain, "captured_microseconds")
    simulated = matrix_time(plain, "simulated_microseconds") / matrix_time(plain, "microseconds")
    print(f"{name} on {plain['gpu']}: {simulated:.0%} of the matrix kernels' time is simulated")
    line("all kernels", plain["microseconds"], plain["captured_microseconds"])
    line("matrix kernels", matrix_time(plain, "microseconds"), matrix)
    line("all kernels, twice", half["microseconds"], plain["captured_microseconds"] + added)
    line("matrix kernels, twice", matrix_time(half, "microseconds"), matrix + added)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the captures; those that exist are kept")
    parser.add_argument("programs", nargs="+", choices=["llama", "gpt2", "vit", "resnet"])
    options = parser.parse_args()
    for each in options.programs:
        if not (options.folder / each / "twice.json").exists():
            measure(each, options.folder / each)
        compare(each, options.folder / each)
