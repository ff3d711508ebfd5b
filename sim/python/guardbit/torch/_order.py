"""Finds the order in which the GPU at hand sums a 16-bit product.

cuBLAS picks a kernel by rules that it does not publish, and the kernels cut K into instructions
differently. So we run the same operation on marked operands, whose results show the cuts.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.utils._python_dispatch import _disable_current_modes

# A unit aligns an instruction's products to the largest, so beside _LARGE it loses _SMALL.
_LARGE = 2.0**15
_SMALL = 2.0**-14
# Every value of B. Its second bit lets a single product be a tie.
_WEIGHT = 1.5
# cuBLAS also chooses by how its pointers are aligned, up to so many bytes.
_ALIGNMENT = 256
_TILES_OF_K = (32, 64, 128)
_STEPS = (16, 8)


@dataclass(frozen=True)
class Order:
    """One chain through all of K."""

    step: int  # The instruction's K; 1 for FMAs on the ordinary cores.
    residue: int = 0  # Kernels from before Hopper begin with what does not fill a tile of K.

    def cuts_before(self, k: int) -> bool:
        return (k if k < self.residue else k - self.residue) % self.step == 0

    def padded(self, factor: Tensor, axis: int) -> Tensor:
        """With the zeros that fill the residue's last instruction."""
        shape = list(factor.shape)
        shape[axis] = -self.residue % self.step
        if shape[axis] == 0:
            return factor
        residue, rest = factor.tensor_split([self.residue], axis)
        return torch.cat([residue, factor.new_zeros(shape), rest], axis)


@dataclass(frozen=True)
class Call:
    """A product as PyTorch would have run it."""

    operation: Callable[..., Tensor]
    operands: tuple[Tensor, ...]  # What is added, if anything, then A and B.
    keywords: dict[str, object]
    out: Tensor | None

    @property
    def target(self) -> str:
        """The GPU's architecture, without the letter that PTX may add."""
        major, minor = torch.cuda.get_device_capability(self.operands[-1].device)
        return f"{'gfx' if torch.version.hip else 'sm_'}{major}{minor}"

    @property
    def key(self) -> tuple[object, ...]:
        """What the choice of a kernel rests on."""
        layouts = (
            (each.device, each.dtype, each.shape, each.stride(), each.data_ptr() % _ALIGNMENT)
            for each in (*self.operands, self.out)
            if each is not None
        )
        return self.operation, *self.keywords.items(), *layouts


@dataclass(frozen=True)
class _Probe:
    """A row of A that is zero but for `values`. It answers yes with a result above `level`."""

    values: dict[int, float]
    level: float = 0


def _twin(tensor: Tensor, value: float) -> Tensor:
    """A tensor of one value that lies in memory as this one does."""
    size = tensor.element_size()
    steps = zip(tensor.shape, tensor.stride(), strict=True)
    span = 1 + sum((length - 1) * stride for length, stride in steps)
    flat = tensor.new_full((span + _ALIGNMENT // size,), value)
    offset = (tensor.data_ptr() - flat.data_ptr()) % _ALIGNMENT // size
    return flat.as_strided(tensor.shape, tensor.stride(), offset)


def _rows_overlap(a: Tensor) -> bool:
    reach = 1
    for stride, length in sorted(zip(a.stride()[-2:], a.shape[-2:], strict=True)):
        if length > 1:
            if stride < reach:
                return True
            reach = stride * length
    return False


def _answers(call: Call, probes: list[_Probe]) -> list[bool]:
    *addend, a, b = call.operands
    # Marks need room, and PyTorch too gives cuBLAS a plain copy of such a matrix.
    a = a.new_zeros(a.shape) if _rows_overlap(a) else _twin(a, 0)
    addend, b = [_twin(each, 0) for each in addend], _twin(b, _WEIGHT)
    out = {} if call.out is None else {"out": _twin(call.out, 0)}
    marks = torch.zeros(len(probes), a.shape[-1], dtype=a.dtype, device="cpu")
    for row, probe in zip(marks, probes, strict=True):
        row[list(probe.values)] = row.new_tensor(list(probe.values.values()))
    rows = a if a.ndim == 2 else a[0]
    results: list[float] = []
    for some in marks.to(a.device).split(len(rows)):
        rows[: len(some)] = some
        d = call.operation(*addend, a, b, **call.keywords, **out)
        results += (d if d.ndim == 2 else d[0])[: len(some), 0].to(a.dtype).tolist()
    return [result > probe.level for result, probe in zip(results, probes, strict=True)]


def _cut_probe(k: int) -> _Probe:
    """_SMALL survives only if it starts an instruction, after the others have cancelled."""
    return _Probe({0: _LARGE, k - 1: -_LARGE, k: _SMALL})


def _rounding_probe(depth: int, dtype: torch.dtype) -> _Probe:
    """A tie in the output's type, then 3/4 of an f32 ulp, which only an FMA rounds up."""
    tie = _LARGE / 2 * (1 + 3 * torch.finfo(dtype).eps)
    return _Probe({0: tie, depth - 1: math.ldexp(_LARGE / 2, -24)}, level=tie * _WEIGHT)


def find_order(call: Call) -> Order | None:
    """None if no single chain answers as the GPU does: it splits K, among blocks or threads."""
    a = call.operands[-2]
    depth = a.shape[-1]
    residues = [depth % tile for tile in _TILES_OF_K]
    places = [k for k in {*range(18), *residues, *range(depth - 16, depth)} if 2 <= k < depth]
    with _disable_current_modes():  # A recorder around us must not take these for the model's.
        answers = _answers(call, [_rounding_probe(depth, a.dtype), *map(_cut_probe, places)])
    orders = [Order(step, residue) for step in _STEPS for residue in (0, *residues)]
    for order in (*orders, Order(1)):
        if answers == [order.step == 1, *map(order.cuts_before, places)]:
            return order
    return None
