"""Repeats cuBLAS's product for each row of a file such as tests/data/timing/h100-sustained.csv, and
prints the rows with this GPU's figures for the last of three seconds. It needs PyTorch and NVML.
"""

import csv
import functools
import sys
import time
from pathlib import Path

import numpy as np
import pynvml
import torch

sys.path.append(str(Path(__file__).parents[1] / "cli"))
from power_fit import pattern_values

TYPES = {"f16": torch.float16, "bf16": torch.bfloat16, "e4m3": torch.float8_e4m3fn}


def operand(row, lines, seed):
    values = pattern_values(row["pattern"], (1024, int(row["k"])), seed)
    # Drawing every row would take longer than the measurement.
    rows = torch.from_numpy(values.astype(np.float32)).cuda()
    return rows[torch.arange(lines) % len(rows)].to(TYPES[row["type"]])


def product(row):
    a, b = operand(row, int(row["m"]), 0), operand(row, int(row["n"]), 1)
    if row["type"] != "e4m3":
        return functools.partial(torch.mm, a, b.T)
    one = torch.ones((), device="cuda")
    options = {"out_dtype": torch.bfloat16, "use_fast_accum": True}
    return functools.partial(torch._scaled_mm, a, b.T, one, one, **options)


def repeat(multiply, seconds):
    """Products a second."""
    start, count = time.perf_counter(), 0
    while (spent := time.perf_counter() - start) < seconds:
        for _ in range(50):
            multiply()
        torch.cuda.synchronize()
        count += 50
    return count / spent


def main(path):
    pynvml.nvmlInit()
    board = pynvml.nvmlDeviceGetHandleByIndex(0)
    keys = ["type", "pattern", "m", "n", "k"]
    print(*keys, "tflops", "watts", "clock_mhz", "celsius", sep=",")
    for row in csv.DictReader(Path(path).read_text().splitlines()):
        multiply = product(row)
        repeat(multiply, 2)
        rate = repeat(multiply, 1)
        watts = pynvml.nvmlDeviceGetPowerUsage(board) / 1e3  # The mean of the last second.
        tflops = 2e-12 * rate * int(row["m"]) * int(row["n"]) * int(row["k"])
        clock = pynvml.nvmlDeviceGetClockInfo(board, pynvml.NVML_CLOCK_SM)
        celsius = pynvml.nvmlDeviceGetTemperature(board, pynvml.NVML_TEMPERATURE_GPU)
        print(*map(row.get, keys), f"{tflops:.1f}", f"{watts:.0f}", clock, celsius, sep=",")


if __name__ == "__main__":
    main(sys.argv[1])
