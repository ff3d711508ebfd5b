"""Computes a model's products on a unit."""

import contextlib
import functools
import inspect
import itertools
import math
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import ParamSpec

import torch
from torch import Tensor

from guardbit import _native, _options
from guardbit._arrays import Given, given, optional
from guardbit._options import Convert, Engine, InputError, Level, Options, ScaleRounding
from guardbit._unit import Unit, UnitLike, as_unit
from guardbit.torch._intercept import Block, intercept
from guardbit.torch._layers import Choice, Layers, Patterns
from guardbit.torch._report import Report, Tally
from guardbit.torch._scaling import Scaled, Scaling, TypeChooser, Types
from guardbit.torch._work import Attention, Product

P = ParamSpec("P")
_TILE_KEYS = 128
_PRODUCTS_OF_NAMED_UNITS = itertools.count()


def _total_error(result: Tensor, truth: Tensor) -> float:
    if not (result.isfinite().all() and truth.isfinite().all()):
        return math.inf
    most = float(truth.abs().amax())
    if most == 0:
        return math.inf if result.any() else 0.0
    # The squares of f64 values need not fit in f64.
    return float(((result - truth) / most).norm() / (truth / most).norm())


def _first_loss(tallies: Collection[Tally]) -> str | None:
    """The first link in the chain: operands that do not fit make sums that do not."""

    def where(tally: Tally) -> str:
        kind = f"the {tally.operation} of " if "gradient" in tally.operation else ""
        return f"{kind}layer {tally.layer!r}"

    # Block scales let a block's largest values saturate by design.
    if lossy := [it for it in tallies if it.losses["overflowed"] and not it.types.block_scaled]:
        name = lossy[0].types.name
        return f"operands overflow {name}, first in {where(lossy[0])}; the report counts them"
    if lossy := [it for it in tallies if it.spoilt]:
        return f"in {where(lossy[0])}, {lossy[0].spoilt}"
    if lossy := [it for it in tallies if it.losses["non_finite"]]:
        return f"outputs are not finite, first in {where(lossy[0])}"
    return None


def _factors(a: Tensor, b: Tensor) -> tuple[Given, Given]:
    return given("A", a), given("B", b, transpose=True)


class _Simulator:
    def __init__(
        self,
        forward: TypeChooser,
        backward: Sequence[TypeChooser],
        options: Options,
        promote: int | None,
        report: Report,
        timed: bool,
        products: Iterator[int],
    ) -> None:
        self._forward = forward
        self._backward = backward  # For A's gradient and for B's, if they are wanted.
        self._options = options
        self._promote = promote
        self._report = report
        self._timed = timed
        self._has_ended = False
        self._products = products
        self._called: set[Tally] = set()
        self._warned_of: set[object] = set()
        # A model has few shapes, and each is timed once.
        self._cycles: dict[tuple[object, ...], int | None] = {}
        self._launches: dict[tuple[object, ...], _native.Launch] = {}

    def product(self, layer: str, product: Product) -> Tensor:
        chooser, operation = self._forward, "matmul"
        if gradient := product.gradient:
            if gradient.in_b:  # PyTorch chooses the side by the tensors' strides.
                return self.product(layer, product.transposed()).mT
            chooser, operation = self._backward[gradient.of_b], gradient.operation
        with self._at(layer):
            tally = self._tally(layer, product.operation or operation, chooser.of_product(product))
            tally.k = max(tally.k, product.a.shape[2])
            sums = self._multiply(tally, product)
        tally.losses["non_finite"] += int((~sums.isfinite()).sum())
        if self._options["errors"]:
            tally.add_error("total_error", _total_error(sums, product.in_f64()))
        return sums

    def attention(self, layer: str, attention: Attention) -> Tensor:
        q, k, v = attention.q, attention.k, attention.v
        with self._at(layer):
            types = self._forward.choose(q, k)
            if (types.can_fuse or self._options["pv_type"]) and attention.can_fuse:
                tally = self._tally(layer, "attention", types)
                output = self._fused(tally, attention)
            else:
                tally = self._tally(layer, "unfused attention", types)
                output = self._unfused(tally, attention)
        tally.k = max(tally.k, *k.shape[2:])
        tally.losses["non_finite"] += int((~output.isfinite()).sum())
        if self._options["errors"]:
            truth = attention.weights(q.double() @ k.double().mT) @ v.double()
            tally.add_error("total_error", _total_error(output, truth))
        return output

    def miss(self, operation: str, multiply_adds: int | None) -> None:
        if multiply_adds != 0:
            missed = self._report._missed
            before = missed.get(operation, 0)
            missed[operation] = None if before is None else multiply_adds and before + multiply_adds

    def end_call(self) -> None:
        for tally in self._called:
            tally.calls += 1
        self._called.clear()
        if self._has_ended:  # A backward pass after the block has no later chance.
            self._warn(stacklevel=1)

    def end_block(self) -> None:
        self._has_ended = True
        tallies = self._report._tallies.values()
        used = [(each.types, each.operation == "attention") for each in tallies]
        # The backward pass may be still to come.
        used += [(each.asked, False) for each in self._backward if each.asked]
        for unit in {types.unit for types, _ in used} if tallies else [self._forward.unit]:
            calls = {(types.instruction, fused) for types, fused in used if types.unit is unit}
            if not unit._is_checked:
                _native.check_model_keys(unit._native, sorted(calls))
        self._warn(stacklevel=5)

    def _warn(self, stacklevel: int) -> None:
        report = self._report
        if not self._warned_of.issuperset(report._missed):
            self._warned_of.update(report._missed)
            warnings.warn(report._of_missed(), RuntimeWarning, stacklevel)
        if (loss := _first_loss(report._tallies.values())) and loss not in self._warned_of:
            self._warned_of.add(loss)
            warnings.warn(loss, RuntimeWarning, stacklevel)

    def _tally(self, layer: str, operation: str, types: Types) -> Tally:
        tally = self._report._tally(layer, operation, types)
        self._called.add(tally)
        return tally

    @contextlib.contextmanager
    def _at(self, layer: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(f"{layer}: {error}" if layer else str(error)) from None

    def _multiply(self, tally: Tally, product: Product) -> Tensor:
        types, a, b, scales = tally.types, product.a, product.b, product.scales
        promote = product.promote if self._promote is None else self._promote
        options = self._options | types.options | {"promote": promote}
        if scales or not types.block_scaled:
            options["scale_rounding"] = ""
        if scales and scales.type:
            launch = self._time(tally, a, b, options)
            tally.add_launch(launch, lambda: _factors(a[0], b[0]))
            return self._gemm(tally, options, a[0], b[0], scales.a, scales.b)[None]
        k = a.shape[2]
        block = scales.size if scales else types.scaling if isinstance(types.scaling, int) else k
        interval = promote or (block if block < k else 0)
        launch = self._time(tally, a, b, options | {"promote": interval})
        total = None
        for i, (x, y) in enumerate(zip(a.split(block, 2), b.split(block, 1), strict=True)):
            if scales:
                left, right = Scaled(x, scales.a[:, i, None]), Scaled(y, scales.b[i])
            else:
                left, right = types.factors(x, y)
            pairs = list(zip(left.values, right.values, strict=True))
            if i == 0:
                tally.add_launch(launch, functools.partial(_factors, *pairs[0]))
            sums = torch.stack([self._gemm(tally, options, *pair) for pair in pairs])
            if scales or types.scaling != "none":
                sums = sums * (left.scale * right.scale)
            total = sums if total is None else total + sums
        assert total is not None
        return total

    def _numbered(self, options: Options) -> Options:
        return options | {"earlier_products": next(self._products)}

    def _gemm(
        self,
        tally: Tally,
        options: Options,
        a: Tensor,
        b: Tensor,
        scale_a: Tensor | None = None,
        scale_b: Tensor | None = None,
    ) -> Tensor:
        scales = optional("scale_a", scale_a), optional("scale_b", scale_b, transpose=True)
        unit = tally.types.unit._native
        d, record = _native.gemm(
            unit, *_factors(a, b), None, *scales, self._numbered(options), whole=False
        )
        tally.add_record(record)
        return torch.from_numpy(d)

    def _time(self, tally: Tally, a: Tensor, b: Tensor, options: Options) -> _native.Launch | None:
        (batch, m, k), n, unit = a.shape, b.shape[2], tally.types.unit
        if not self._timed:
            tally.add_work(m * n * k, None, batch)
            return None
        key = unit, *tally.types.options.values(), options["promote"], m, n, k
        if key not in self._cycles:
            self._cycles[key] = _native.gemm_cycles(unit._native, m, n, k, options)
        tally.add_work(m * n * k, self._cycles[key], batch)
        return self._launch(key, unit, (m, n, k, batch), options)

    def _launch(
        self, key: tuple[object, ...], unit: Unit, sizes: tuple[int, ...], options: Options
    ) -> _native.Launch | None:
        if self._cycles[key] is None:
            return None
        if (key, sizes) not in self._launches:
            self._launches[key, sizes] = _native.Launch(unit._native, sizes, options)
        return self._launches[key, sizes]

    def _unfused(self, tally: Tally, attention: Attention) -> Tensor:
        q, k, v = attention.q, attention.k, attention.v
        scores = self._multiply(tally, Product(q.flatten(0, 1), k.flatten(0, 1).mT))
        scores = scores if scores.is_floating_point() else scores.float()
        weights = attention.weights(scores.unflatten(0, q.shape[:2]))
        output = self._multiply(tally, Product(weights.flatten(0, 1), v.flatten(0, 1)))
        return output.unflatten(0, q.shape[:2])

    def _fused(self, tally: Tally, attention: Attention) -> Tensor:
        types = tally.types
        head_of = types.unscaled_head if self._options["pv_type"] else types.head
        (q, scale_q), (k, scale_k), (v, scale_v) = head_of(attention.q, attention.k, attention.v)
        options = self._head_options(types, attention, float(scale_q) * float(scale_k))
        batch, heads, queries, size = q.shape
        keys, value_size = v.shape[2:]
        key = "attention", types.name, queries, keys, size, value_size, attention.causal
        unit, outputs = types.unit._native, []
        for at in itertools.product(range(batch), range(heads)):
            head = given("Q", q[at]), given("K", k[at]), given("V", v[at])
            timed = self._timed and key not in self._cycles
            output, record = _native.attention(
                unit, *head, self._numbered(options), timed=timed, warns=False
            )
            self._cycles.setdefault(key, record["cycles"])
            tally.add_record(record)
            tally.add_work(record["multiply_adds"], self._cycles[key], 1)
            outputs.append(torch.from_numpy(output))
        sizes = queries, keys, size, value_size, batch * heads
        launch = self._launch(key, types.unit, sizes, options)
        tally.add_launch(launch, lambda: head, options["softmax_scale"])
        return torch.stack(outputs).unflatten(0, (batch, heads)) * scale_v

    def _head_options(self, types: Types, attention: Attention, scale: float) -> Options:
        promote = self._promote or 0
        # With a type for each product, the kernel chooses its own scales for each head.
        is_scaled = self._options["pv_type"] and types.scaling != "none" and not types.block_scaled
        return self._options | {
            "type": types.name,
            "scaling": "row" if is_scaled else "",
            "scale_rounding": self._options["scale_rounding"] if types.block_scaled else "",
            "causal": attention.causal is not None,
            "causal_corner": attention.causal or "",
            "softmax_scale": attention.scale * scale,
            "tile_keys": math.gcd(promote, _TILE_KEYS),
            "promote": promote,
        }


def simulator_block(
    unit: UnitLike = "hopper",
    *,
    type: object = None,
    scaling: Scaling = None,
    acc: object = None,
    instr: str | None = None,
    promote: int | None = None,
    convert: Convert | None = None,
    scale_rounding: ScaleRounding | None = None,
    split_k: int | None = None,
    partial_type: object = None,
    p_scale: float | None = None,
    pv_type: object = None,
    pv_acc: object = None,
    smooth_k: bool = False,
    backward: bool = True,
    gradient_type: object = None,
    gradient_unit: UnitLike | None = None,
    only: Choice = (),
    skip: Patterns = (),
    attention: bool = True,
    exact: bool = False,
    errors: bool = True,
    timed: bool = True,
    level: Level = "fast",
    engine: Engine = "cpu",
    threads: int | None = None,
) -> Block:
    """Inside, this thread's matmuls, convolutions and attention run on the unit.

    `type` is what it multiplies; by default, each tensor's own. Types of 8 bits or fewer are scaled
    per "tensor", unless `scaling` is "none" or a number of values of k, and no further up than the
    accumulator can sum. `p_scale` is fused attention's factor for P, and with `pv_type` it scales
    each token and each column of V. `only` and `skip` choose layers by name or pattern, and
    `attention=False` leaves fused attention to PyTorch. With `exact`, the operands are rounded as
    usual, but their sums are exact.

    The gradients of those products run on the unit too, wherever backward() is called, unless
    `backward` is False. They may have their own `gradient_type` and `gradient_unit`.
    """
    # A loop may open a block at every step, and no two steps may draw the same random bits.
    products = unit._products if isinstance(unit, Unit) else _PRODUCTS_OF_NAMED_UNITS
    unit = as_unit(unit)
    if exact:
        if type is None:
            raise InputError("exact=True needs a type")
        with contextlib.suppress(InputError):  # Integers and f64 have a wide one of their own.
            wide = _options.product(type=type, acc="f32", convert=None, promote=None, errors=False)
            found = _native.gemm_types(unit._native, wide)
            acc = "f32" if found["bits"] < 64 else acc
        promote, split_k, partial_type, pv_acc = 0, None, None, None
    options = _options.product(
        type=type,
        acc=acc,
        instr=instr,
        convert=convert,
        promote=promote,
        errors=errors,
        scale_rounding=scale_rounding,
        split_k=split_k,
        partial_type=partial_type,
    )
    options |= _options.tiling() | _options.execution(level, engine, threads)
    options["exact"] = bool(exact)
    options["p_scale"] = _options.real("p_scale", p_scale)
    options |= _options.two_types(pv_type, pv_acc, smooth_k)
    options["prescaled"] = True  # One tensor scale spans a whole batch, and `scaling` decides it.
    promote = None if promote is None else options["promote"]
    forward, gradients = TypeChooser(unit, options, scaling), []
    if scale_rounding and not (forward.asked and forward.asked.block_scaled):
        raise InputError("scale_rounding needs a type with block scales, such as type='mxfp8'")
    if backward:
        design = unit if gradient_unit is None else as_unit(gradient_unit)
        name = _options.type_name(gradient_type)
        gradients = [forward.for_gradients(design, name, of_b) for of_b in (False, True)]
    elif gradient_type is not None or gradient_unit is not None:
        raise InputError("backward=False leaves no use for gradient_type or gradient_unit")
    report = Report(str(unit) if gradient_unit is None else f"{unit}, with gradients on {design}")
    simulator = _Simulator(forward, gradients, options, promote, report, timed, products)
    layers, left_alone = Layers(only, skip), report._left_alone
    return Block(simulator, layers, left_alone, backward=backward, attention=attention)


def _as_statement(make: Callable[P, Block]) -> Callable[P, AbstractContextManager[Report]]:
    @functools.wraps(make, assigned=["__doc__"])
    def simulate(*args: P.args, **keywords: P.kwargs) -> Iterator[Report]:
        block = make(*args, **keywords)
        assert isinstance(block.handler, _Simulator)
        with intercept(block):
            yield block.handler._report
        block.handler.end_block()

    simulate.__qualname__ = "simulate"
    signature = inspect.signature(make).replace(return_annotation=Iterator[Report])
    simulate.__dict__["__signature__"] = signature
    return contextlib.contextmanager(simulate)


simulate = _as_statement(simulator_block)
