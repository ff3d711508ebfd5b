"""Measures cuBLAS's products of a few tokens under Nsight Compute, on cold caches, and prints them
for `guardbit validate --timing --kernels`. It needs PyTorch, and a GPU that nothing else uses.
"""

import csv
import subprocess
import sys

SIDES = [(4096, 4096), (6144, 4096), (14336, 4096), (4096, 14336), (7168, 2048), (5120, 13824)]
SIDES += [(28672, 8192), (8192, 28672), (32000, 4096), (18432, 7168), (7168, 18432), (12288, 12288)]
PRODUCTS = [
    ("e4m3" if (i + m // 64) % 2 else "bf16", m, n, k)
    for i, (n, k) in enumerate(SIDES)
    for m in (16, 64, 128)
]
METRICS = ["sm__cycles_active.max", "sm__cycles_elapsed.max", "gpu__time_duration.sum"]
METRICS += ["dram__bytes_read.sum"]


def multiply():
    import torch

    one = torch.ones((), device="cuda")
    for kind, m, n, k in PRODUCTS:
        dtype = torch.bfloat16 if kind == "bf16" else torch.float8_e4m3fn
        a, b = (torch.randn(rows, k, device="cuda").to(dtype) for rows in (m, n))
        if kind == "bf16":
            a @ b.T
        else:
            torch._scaled_mm(a, b.T, one, one, out_dtype=torch.bfloat16, use_fast_accum=True)


def measure():
    ncu = ["ncu", "--csv", "--clock-control=none", "--print-units=base"]
    only = ["--metrics=" + ",".join(METRICS), "--kernel-name=regex:nvjet|gemm|splitK|cutlass"]
    output = subprocess.check_output([*ncu, *only, sys.executable, __file__, "-"], text=True)
    totals = []
    for row in csv.DictReader(it for it in output.splitlines() if it.startswith('"')):
        # A split product's second kernel counts with its first.
        if "splitKreduce" not in row["Kernel Name"] and (not totals or totals[-1][0] != row["ID"]):
            totals.append((row["ID"], dict.fromkeys(METRICS, 0.0)))
        totals[-1][1][row["Metric Name"]] += float(row["Metric Value"].replace(",", ""))
    print("kernel,type,m,n,k,heads,causal,tile,warps,stages,cycles,clock_mhz,dram_read_bytes")
    for product, (_, total) in zip(PRODUCTS, totals, strict=True):
        cycles, elapsed, nanoseconds, read = total.values()
        figures = (f"{it:.0f}" for it in (cycles, 1e3 * elapsed / nanoseconds, read))
        print("cublas", *product, *[""] * 5, *figures, sep=",")


if __name__ == "__main__":
    multiply() if sys.argv[1:] else measure()
