"""How far a model's outputs on a design lie from those with exact sums, and from its own."""

import functools
import math
import re
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from guardbit._options import Engine, InputError, Options, Record
from guardbit._unit import Unit
from guardbit.torch._intercept import intercept
from guardbit.torch._report import Report
from guardbit.torch._simulate import simulate, simulator_block
from guardbit.torch._subject import Outputs, Subject
from guardbit.torch._sum_errors import SumErrors

# Logits that are compared at a time, so that they stay in the cache.
_CHUNK = 1 << 18


class InvalidDesign(Exception):
    """It cannot run what exact sums can."""


def _divergences(logits: Tensor, *references: Tensor) -> list[float]:
    """The mean KL divergence from each reference. f32 would drown a wide design's in its noise."""
    totals = [0.0] * len(references)
    rows = max(_CHUNK // logits.shape[1], 1)
    for chunk, *others in zip(*(it.split(rows) for it in (logits, *references)), strict=True):
        log_q = chunk.log_softmax(-1, dtype=torch.float64)
        for i, other in enumerate(others):
            log_p = other.log_softmax(-1, dtype=torch.float64)
            # A class that both rule out gives 0 × NaN.
            totals[i] += float((log_p.exp() * (log_p - log_q)).nansum())
    return [max(each, 0) / len(logits) for each in totals]


def _gradient_error(found: list[Tensor], truth: list[Tensor]) -> float:
    def size(tensors: Any) -> float:
        return math.hypot(*(float(torch.linalg.vector_norm(it.double())) for it in tensors))

    return _ratio(size(x - y for x, y in zip(found, truth, strict=True)), size(truth), 0)


def _ratio(x: float, y: float, of_zeros: float) -> float:
    return x / y if y else math.inf if x else of_zeros


def compare(found: Outputs, *references: Outputs) -> list[Record]:
    records: list[Record] = [{} for _ in references]
    if found.logits is not None:
        logits = [each.logits for each in references if each.logits is not None]
        if [each.shape for each in logits] != [found.logits.shape] * len(references):
            raise InputError("its logits must have the same shape on every design")
        best, divergences = found.logits.argmax(-1), _divergences(found.logits, *logits)
        for record, other, divergence in zip(records, logits, divergences, strict=True):
            record["kl_divergence"] = divergence
            record["top1_agreement"] = float((other.argmax(-1) == best).double().mean())
    for record, reference in zip(records, references, strict=True):
        if found.loss is not None and reference.loss is not None:
            record["loss_change"] = found.loss - reference.loss
        if found.gradients is not None and reference.gradients is not None:
            record["gradient_error"] = _gradient_error(found.gradients, reference.gradients)
    return records


class Judge:
    """It keeps one sequence's references, so a sweep takes all designs through each in turn."""

    def __init__(self, subject: Subject, keywords: Options) -> None:
        self._subject = subject
        self._keywords: Options = keywords | {"errors": False, "timed": False}
        self._own = functools.lru_cache(1)(subject.run)
        self._exact = functools.lru_cache(1)(self._run_exactly)

    def sequence(self, unit: Unit, index: int, keywords: Options) -> Record:
        exact, format_alone, _ = self._exact(unit._name, index, keywords["engine"])
        try:
            with simulate(unit._restarted(), **self._keywords | keywords):
                found = self._subject.run(index)
        except InputError as error:
            raise InvalidDesign(error) from None
        if not found.are_finite():
            return {"non_finite": 1}
        record, total = compare(found, exact, self._own(index))
        for name, key in ("kl_multiple", "kl_divergence"), ("gradient_multiple", "gradient_error"):
            if key in total:
                record[name] = _ratio(total[key], format_alone[key], 1)
        return record | {"loss": found.loss, "format_alone": format_alone, "non_finite": 0}

    def layers(self, unit: Unit, by_kind: bool, keywords: Options) -> list[Record]:
        """What each layer's sums do to the first sequence, when all else is the model's own."""
        groups: dict[str, set[str]] = {}
        longest: dict[str, int] = {}
        for row in self._exact(unit._name, 0, keywords["engine"])[2].layers:
            name = re.sub(r"(?<![^.])\d+(?![^.])", "*", row["layer"]) if by_kind else row["layer"]
            # An outer product, as in a rotary embedding, has no sum.
            if row["k"] > 1:
                groups.setdefault(name, set()).add(row["layer"])
                longest[name] = max(longest.get(name, 0), row["k"])
        records = []
        for name, members in groups.items():
            try:
                chosen: Options = self._keywords | keywords | {"only": members.__contains__}
                block = simulator_block(unit._restarted(), **chosen)
                exactly: Options = chosen | {"exact": True, "level": "fast"}
                exact = simulator_block(unit._restarted(), **exactly)
                errors = SumErrors(block.handler, exact.handler)
                with intercept(replace(block, handler=errors)):
                    found = self._subject.run(0)
            except InputError as error:
                raise InvalidDesign(error) from None
            (figures,) = compare(found, self._own(0)) if found.are_finite() else [{}]
            figures.pop("top1_agreement", None)
            record = {"layer": name, "k": longest[name], "relative_error": errors.relative_error}
            records.append(record | figures)
        return records

    def _run_exactly(self, unit: str, index: int, engine: Engine) -> tuple[Outputs, Record, Report]:
        own = self._own(index)
        with simulate(Unit(unit), **self._keywords, exact=True, engine=engine) as report:
            exact = self._subject.run(index)
        if not report.layers:
            raise InputError("no product ran on the unit, so no design could change it")
        if not (own.are_finite() and exact.are_finite()):
            raise InputError(f"sequence {index} is not finite, whatever the sums")
        return exact, compare(exact, own)[0], report
