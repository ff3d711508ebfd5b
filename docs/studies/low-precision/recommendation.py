"""The study's one page, from the results of its sweeps."""

import math
from collections.abc import Iterable
from typing import Any

Record = dict[str, Any]
FORMATS = {"e4m3": "FP8", "mxfp4": "MXFP4", "nvfp4": "NVFP4"}


def table(heading: list[str], rows: Iterable[list[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in (heading, *rows)]
    return "\n".join([lines[0], "|---" * len(heading) + "|", *lines[1:]])


def interval(row: Record, name: str, digits: int = 2) -> str:
    if row[name] is None:
        return "invalid" if row["invalid"] else "not finite"
    return f"{row[name]:.{digits}f}±{row['high'][name] - row[name]:.{digits}f}"


def price(row: Record, others: Record) -> list[str]:
    def scaled(value: float | None, unit: float, digits: int) -> str:
        return f"{value / unit:.{digits}f}" if value else "-"

    model = row["model"] or {}
    time, joules = model.get("sustained_microseconds"), model.get("joules")
    if time and others:
        time, joules = time + others["microseconds"], joules + others["joules"]
    return [scaled(time, 1e3, 2), scaled(joules, 1, 2), scaled(row["area"], 1e6, 3)]


def choice(view: Record, names: list[str]) -> str:
    design = view["answer"]["design"]
    return "none is proven" if design is None else f"**{names[design]}**"


def undecided(sweep: Record, names: list[str]) -> str:
    """Cheaper designs than inference's answer whose mean is within its limit, and the text that
    would prove it."""
    rows, design = sweep["workloads"][0]["rows"], sweep["workloads"][0]["answer"]["design"]
    return "; ".join(
        f"{names[row['design']]} ({row['sequences_to_decide']:,})"
        for row in rows
        if row["sequences_to_decide"]
        and row["kl_multiple"] < sweep["workloads"][0]["limit"]["kl_multiple"]
        and (design is None or row["area_per_tflops"] < rows[design]["area_per_tflops"])
    )


def of_format(title: str, sweep: Record, names: list[str], others: Record) -> str:
    inference, training = (each["rows"] for each in sweep["workloads"][:2])
    heading = [title, "KL", "KL multiple", "Gradient multiple", "Loss change", "ms", "J", "mm²"]
    return table(
        heading,
        (
            [name, interval(read, "kl_divergence", 3), interval(read, "kl_multiple")]
            + [interval(trained, "gradient_multiple"), interval(trained, "loss_change", 3)]
            + price(read, others)
            for name, read, trained in zip(names, inference, training, strict=True)
        ),
    )


def of_layers(sweep: Record) -> str:
    layers = sweep["workloads"][0]["rows"][0]["layers"]
    total = sum(each["kl_divergence"] for each in layers)
    return table(
        ["Layers, in FP8 with 10 bits", "K", "Share of the sums' KL"],
        (
            [f"`{it['layer']}`", f"{it['k']:,}", f"{it['kl_divergence'] / total:.0%}"]
            for it in layers
        ),
    )


def page(model: str, names: list[str], results: dict[str, Record]) -> str:
    answers = []
    for type, title in FORMATS.items():
        sweep, reading = results[type], results[type]["workloads"][0]
        first = next(row for row in reading["rows"] if row["format_alone"])
        chosen = [choice(reading, names), choice(sweep["together"], names)]
        alone = f"{first['format_alone']['kl_divergence']:.3f}"
        answers.append([title, alone, *chosen, undecided(sweep, names) or "-"])
    heading = ["Format", "Its own KL", "Inference", "With training", "Likely (sequences to prove)"]
    others = results.get("others", {})
    beside = "Other operators are not counted; --gpu measures them."
    if others:
        beside = (
            f"They include {others['microseconds'] / 1e3:.2f} ms of other operators, which a "
            f"capture measured on an {others['gpu']}."
        )
    parts = [
        f"# Accumulators for {model}",
        "These are the cheapest designs that surely add under a tenth to their format's own loss, "
        f"on {first['sequences']} sequences. A design is named by its fraction bits, and truncates "
        "unless it says otherwise.",
        table(heading, answers),
        "KL is from exact sums, in nats, with a 95% interval. The gradient and the loss are those "
        "of a small model that trains under `simulate`. Time and energy are modelled, for 16 "
        f"sequences within the power limit. {beside} Area is one SM's datapath for the "
        "format, as estimated at 7 nm.",
        *(of_format(title, results[type], names, others) for type, title in FORMATS.items()),
        of_layers(results["layers"]),
    ]
    if "training" in results:
        rows = results["training"]["workloads"][0]["rows"]
        runnable = [name for name in names if "promotes" not in name]
        losses = [
            [name, row["invalid"] or f"{row['metrics']['loss'] or math.nan:.3f}"]
            for name, row in zip(runnable, rows, strict=True)
        ]
        parts.append(table(["FP8 training under `guardbit run`", "Loss after 200 steps"], losses))
    return "\n\n".join(parts) + "\n"
