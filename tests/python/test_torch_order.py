"""simulate follows the order of a GPU's kernel. Stand-ins on the CPU play the kernels."""

from dataclasses import dataclass

import numpy as np
import pytest

import guardbit

pytestmark = [pytest.mark.full, pytest.mark.filterwarnings("ignore:.*flush to zero")]
torch = pytest.importorskip("torch", reason="needs PyTorch, which ./run.sh test --full installs")
simulate = guardbit.torch.simulate
DTYPES = {"f16": torch.float16, "bf16": torch.bfloat16}


@dataclass(frozen=True)
class Kernel:
    """Instructions of `step` values of k. What does not fill a `tile` comes first."""

    step: int
    tile: int = 1

    def __call__(self, a, b):
        return self.sums(a, b).to(a.dtype)

    def sums(self, a, b):
        if self.step == 1:
            return torch.from_numpy(guardbit.gemm(a, b, type="f32", errors=False)[0])
        name = "f16" if a.dtype == torch.float16 else "bf16"
        instr = f"mma.m16n8k{self.step}.f32.{name}.{name}.f32"
        d = np.zeros((len(a), b.shape[1]), np.float32)
        for part in torch.arange(len(b)).tensor_split([len(b) % self.tile]):
            for ks in part.split(self.step) if len(part) else ():
                d = guardbit.dot(a[:, None, ks], b.T[None, :, ks], d, instr=instr)
        return torch.from_numpy(d)


def split_among_blocks(a, b):
    halves = zip(a.tensor_split(2, 1), b.tensor_split(2), strict=True)
    return sum(Kernel(8).sums(*half) for half in halves).to(a.dtype)


def split_among_threads(a, b):
    return sum(Kernel(1).sums(a[:, first::4], b[first::4]) for first in range(4)).to(a.dtype)


@pytest.fixture
def gpu(monkeypatch):
    """Makes tensors on the CPU count as a GPU's, whose library runs the given kernel."""
    torch.manual_seed(0)

    def runs(kernel):
        def call_of(_, given):
            return guardbit.torch._order.Call(kernel, (given["self"], given["mat2"]), {})

        monkeypatch.setattr(guardbit.torch._intercept, "_gpu_call_of", call_of)

    return runs


# The profiler's name for each kernel gave its step and its tile.
H100_KERNELS = {
    "k8-f16": Kernel(8, 32),
    "k8-bf16": Kernel(8, 32),
    "k16-tile32-f16": Kernel(16, 32),
    "k16-tile64-f16": Kernel(16, 64),
    "k16-tile64-bf16": Kernel(16, 64),
    "wmma-tile128-f16": Kernel(16, 128),
    "wmma-tile128-bf16": Kernel(16, 128),
    "wgmma-f16": Kernel(16),
    "wgmma-bf16": Kernel(16),
    "ffma-f16": Kernel(1),
}


@pytest.mark.parametrize("case", H100_KERNELS)
def test_each_of_cublas_orders_gives_what_an_h100_did(root, gpu, case):
    dtype = DTYPES[case.rpartition("-")[2]]
    with np.load(root / "tests" / "data" / "gemms" / "orders.npz") as stored:
        a, b, d = (torch.from_numpy(stored[f"{case}-{each}"]).to(dtype) for each in "abd")
    with simulate("hopper"):
        plain = a @ b
    gpu(H100_KERNELS[case])
    with simulate("hopper"):
        followed = a @ b
    assert torch.equal(followed, d)
    assert torch.equal(plain, d) == case.startswith("wgmma")


@pytest.mark.parametrize("dtype", DTYPES.values(), ids=str)
@pytest.mark.parametrize("kernel", dict.fromkeys([*H100_KERNELS.values(), Kernel(8)]), ids=str)
def test_the_order_is_found_for_any_depth(gpu, cancelling, kernel, dtype):
    gpu(kernel)
    for k in [*range(2, 70), *range(70, 300, 7)]:
        a, b = cancelling(40, 4, k, dtype)
        with simulate("hopper", errors=False):
            y = a @ b
        assert torch.equal(y, kernel(a, b)), k


LAYOUTS = {
    "one row": lambda a: a[:1],
    "three rows": lambda a: a[:3],
    "transposed": lambda a: a.T.contiguous().T,
    "every other row, unaligned": lambda a: torch.nn.functional.pad(a, (3, 0))[1::2, 3:],
    "a repeated row": lambda a: a[:1].expand_as(a),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_kernel_sees_operands_that_lie_as_the_models_do(gpu, cancelling, layout):
    a, b = cancelling(16, 32, 105)
    a = LAYOUTS[layout](a)
    before, seen = a.clone(), set()

    def placing(x):
        return x.shape, x.stride(), x.data_ptr() % 256

    def kernel(x, y):
        seen.add((placing(x), placing(y)))
        return Kernel(8, 32)(x, y)

    gpu(kernel)
    with simulate("hopper"):
        y = torch.mm(a, b)
    assert torch.equal(y, Kernel(8, 32)(a, b))
    assert seen == {(placing(a), placing(b))}
    assert torch.equal(a, before)


@pytest.mark.parametrize("kernel", [split_among_blocks, split_among_threads])
def test_a_split_of_k_leaves_the_units_own_order(gpu, cancelling, kernel):
    gpu(kernel)
    for k in (40, 105, 256):
        a, b = cancelling(40, 4, k)
        with simulate("hopper"):
            y = a @ b
        assert torch.equal(y, Kernel(16)(a, b)), k


@pytest.mark.parametrize(
    ("unit", "keywords"),
    [
        ("hopper", {"instr": "mma.m16n8k16.f32.f16.f16.f32"}),
        ("hopper", {"acc": "f16"}),
        ("hopper", {"promote": 64}),
        ("hopper", {"type": "bf16"}),
        ("volta", {}),
        ("cdna3", {}),
    ],
    ids=str,
)
def test_an_option_or_a_unit_that_rules_the_kernel_out_decides(gpu, cancelling, unit, keywords):
    a, b = cancelling(16, 8, 105)
    with simulate(unit, **keywords):
        expected = a @ b
    gpu(Kernel(8, 32))
    with simulate(unit, **keywords):
        assert torch.equal(a @ b, expected)


def test_the_report_names_what_ran_and_a_shape_is_probed_once(gpu, cancelling):
    depths = []

    def kernel(a, b):
        depths.append(len(b))
        return (Kernel(8, 32) if len(b) % 2 else Kernel(16))(a, b)

    gpu(kernel)
    odd, even = (cancelling(64, 8, k) for k in (105, 128))
    with simulate("hopper") as report:
        for operands in (odd, even, odd):
            torch.mm(*operands)
    assert depths == [105, 128]
    short, plain = report.layers
    assert (short["instruction"], short["calls"]) == ("mma.m16n8k8.f32.f16.f16.f32", 2)
    expected = guardbit.gemm(*odd, instr=short["instruction"])[1]
    assert (short["cycles"], short["multiply_adds"]) == (2 * expected["cycles"], 2 * 64 * 8 * 105)
    assert plain["instruction"].startswith("wgmma")
