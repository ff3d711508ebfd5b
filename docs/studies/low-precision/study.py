"""What FP8 and FP4 need of an accumulator, for inference and training, and at what price.

It runs a sweep for each format, and writes their reports and a recommendation. If it is stopped,
the same command goes on from there. Parts may run on different machines: the page takes what its
folder holds.
"""

import argparse
import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

from recommendation import page

import guardbit

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]
PROGRAM = Path(guardbit.__file__).with_name("guardbit")
DEFAULT_MODEL = "distilbert/distilgpt2"
CPU_PARTS = ["e4m3", "mxfp4", "nvfp4", "layers"]
PARTS = [*CPU_PARTS, "training", "others"]
Record = dict[str, Any]


class Design(NamedTuple):
    bits: int
    rounding: str = "rz"
    promote: int = 0  # By the kernel.
    promote_every: int = 0  # Inside the unit.

    @property
    def name(self) -> str:
        words = [str(self.bits), self.rounding if self.rounding != "rz" else ""]
        words += [
            "kernel promotes" * bool(self.promote),
            "unit promotes" * bool(self.promote_every),
        ]
        return ", ".join(filter(None, words))


def remedies(bits: int) -> list[Design]:
    rounded = [Design(bits, rounding) for rounding in ("rne", "sr")]
    return [*rounded, Design(bits, promote=128), Design(bits, promote_every=128)]


QUICK = [*map(Design, (8, 10, 13, 16)), *remedies(8)]
FULL = [*QUICK, Design(6), Design(22), *remedies(6), *remedies(10), *remedies(13)]
# The unit, its mode that is varied, and the gradients' type. Hopper has no FP4, so we give it some.
FP4_UNIT = ROOT / "docs/gallery/fp4-wgmma.yaml"
FORMATS = {
    "e4m3": ("hopper", "fp8", "e5m2"),
    "mxfp4": (FP4_UNIT, "fp4", "mxfp4"),
    "nvfp4": (FP4_UNIT, "fp4", "nvfp4"),
}
# The sums may add a tenth to what the format itself loses.
FOR_INFERENCE = {"kl_multiple": 1.1}
FOR_TRAINING = {"gradient_multiple": 1.1, "loss_change": 0.01}


def varied(designs: list[Design], mode: str) -> Record:
    bits, rounding, promote, promote_every = zip(*designs, strict=True)
    leader = f"{mode}.fraction_bits"
    others = {
        f"{mode}.result_bits": bits,
        f"{mode}.alignment_rounding": rounding,
        f"{mode}.result_rounding": rounding,
        f"{mode}.promote_every": promote_every,
        "promote": promote,
    }
    return {leader: bits} | {key: {"with": leader, "values": it} for key, it in others.items()}


def default_text(folder: Path) -> Path:
    """The King James Bible (public domain outside the United Kingdom), without its numbers."""
    try:
        verses = subprocess.check_output(["bible", "-f", "Gen1:1-Mal4:6"], text=True)
    except FileNotFoundError:
        sys.exit("Give a --text, or install Debian's package bible-kjv.")
    (path := folder / "text.txt").write_text(re.sub(r"(?m)^\S+ ", "", verses))
    return path


def specs(given: argparse.Namespace, designs: list[Design]) -> dict[str, Record]:
    model = Path(given.model).resolve() if Path(given.model).is_dir() else given.model
    reading = {"model": model, "text": given.text or default_text(given.output)}
    reading["sequences"] = given.sequences or (64 if given.full else 5)
    found = {}
    for type, (unit, mode, gradient_type) in FORMATS.items():
        # As in published recipes, attention and the output layer keep 16 bits.
        forward = {"type": type, "attention": False}
        both = forward | {"gradient_type": gradient_type}
        training: Record = {"function": f"{HERE}/train.py:{'full' if given.full else 'quick'}"}
        training |= {"sequences": 8 if given.full else 3, "skip": "head", "limit": FOR_TRAINING}
        workloads = [
            {"name": "inference", "limit": FOR_INFERENCE} | reading | forward,
            {"name": "training from scratch"} | training | both,
        ]
        if given.full:
            limit = {"gradient_multiple": FOR_TRAINING["gradient_multiple"]}
            tuning = {"name": "the pretrained model's gradients", "gradients": True, "limit": limit}
            workloads.append(tuning | reading | both)
        found[type] = {"unit": unit, "vary": varied(designs, mode), "workloads": workloads}
    layers = reading | {"type": "e4m3", "sequences": 2, "sensitivity": "kinds"}
    found["layers"] = {"vary": varied([Design(10)], "fp8"), "workloads": [layers]}
    return found


def training_on_gpu(designs: list[Design]) -> Record:
    """A running kernel cannot be given a promotion."""
    runnable = [it for it in designs if not it.promote and not it.promote_every]
    program = {"command": [sys.executable, ROOT / "traces/samples/train_fp8.py"], "type": "e4m3"}
    return {"vary": varied(runnable, "fp8"), "workloads": [program]}


def other_operators(model: str, folder: Path) -> Record:
    """What a forward pass spends outside its matrix kernels, from a capture on the GPU at hand."""
    program = [sys.executable, HERE / "forward.py", model]
    capture = [PROGRAM, "capture", "--nvtx=forward", "--max-size=4M", "-o", folder, "--", *program]
    subprocess.run(list(map(str, capture)), check=True)
    whole = json.loads(subprocess.check_output([PROGRAM, "replay", "--json", folder]))
    joules = whole["joules"] - sum(kernel["joules"] for kernel in whole["kernels"])
    return {"gpu": whole["gpu"], "microseconds": whole["other_microseconds"], "joules": joules}


def saved_results(folder: Path, model: str) -> dict[str, Record]:
    """Without a capture of its own, the default model takes the one that is kept here."""
    paths = {name: folder / name / "results.json" for name in PARTS}
    if model == DEFAULT_MODEL and not paths["others"].exists():
        paths["others"] = HERE / "other-operators.json"
    results = {name: json.loads(path.read_text()) for name, path in paths.items() if path.exists()}
    if results.get("others", {}).get("model") != Path(model).name:
        results.pop("others", None)
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=DEFAULT_MODEL, help="a name or a folder")
    parser.add_argument("--text", type=Path, help="a file of UTF-8 text for it to read")
    parser.add_argument("--sequences", type=int, help="of up to 1,024 tokens each")
    parser.add_argument("--full", action="store_true", help="more designs, text and training")
    parser.add_argument("--gpu", action="store_true", help="the CUDA engine, `run` and `capture`")
    parser.add_argument("--only", nargs="+", choices=PARTS, help="the last two need a Hopper GPU")
    parser.add_argument("--threads", type=int)
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "build/studies/low-precision")
    given = parser.parse_args()
    given.output.mkdir(parents=True, exist_ok=True)
    designs = FULL if given.full else QUICK
    parts = given.only or (PARTS if given.gpu else CPU_PARTS)
    sweeps = specs(given, designs) if set(parts) & set(CPU_PARTS) else {}
    for name, spec in (sweeps | {"training": training_on_gpu(designs)}).items():
        if name not in parts:
            continue
        print(f"Sweeping {name}.", file=sys.stderr)
        try:
            guardbit.sweep(
                {"title": f"Accumulators: {name}"} | spec,
                given.output / name,
                report=given.output / f"{name}.html",
                engine="cuda" if given.gpu else "cpu",
                threads=given.threads,
            )
        except guardbit.InputError as error:
            sys.exit(str(error))
    if "others" in parts:
        others = {"model": Path(given.model).name} | other_operators(
            given.model, given.output / "others"
        )
        (given.output / "others/results.json").write_text(json.dumps(others))
    results = saved_results(given.output, given.model)
    if missing := [name for name in CPU_PARTS if name not in results]:
        print(f"The page still needs: {', '.join(missing)}.")
        return
    text = page(given.model, [each.name for each in designs], results)
    (given.output / "recommendation.md").write_text(text)
    print(text, f"This page and the reports are in {given.output}.", sep="\n")


if __name__ == "__main__":
    main()
