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


SHORT = Kernel(8, 32)


def split_among_blocks(a, b):
    halves = zip(a.tensor_split(2, 1), b.tensor_split(2), strict=True)
    return sum(Kernel(8).sums(*half) for half in halves).to(a.dtype)


def split_among_threads(a, b):
    return sum(Kernel(1).sums(a[:, first::4], b[first::4]) for first in range(4)).to(a.dtype)


@pytest.fixture
def gpu(monkeypatch):
    """Makes tensors on the CPU count as an H100's, whose library runs the given kernel."""
    torch.manual_seed(0)

    def runs(kernel, operation="mm"):
        monkeypatch.setattr(torch.Tensor, "is_cuda", True)
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (9, 0))
        monkeypatch.setattr(torch, operation, kernel)

    return runs


def placing(x):
    return x.shape, x.stride(), x.data_ptr() % 256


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
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_kernel_sees_operands_that_lie_as_the_models_do(gpu, cancelling, layout):
    a, b = cancelling(16, 32, 105)
    a, d = LAYOUTS[layout](a), LAYOUTS[layout](torch.empty(16, 32, dtype=a.dtype))
    before, seen = a.clone(), set()

    def kernel(x, y, out):
        seen.add((placing(x), placing(y), placing(out)))
        return SHORT(x, y)

    gpu(kernel)
    with simulate("hopper"):
        torch.ops.aten.mm(a, b, out=d)
    assert torch.equal(d, SHORT(a, b))
    assert seen == {(placing(a), placing(b), placing(d))}
    assert torch.equal(a, before)


OVERLAPS = {
    "a repeated row": lambda a: a[:1].expand_as(a),
    "a repeated value": lambda a: a[:1, :1].expand_as(a),
    "frames of a signal": lambda a: a.flatten().unfold(0, 105, 50),
}


@pytest.mark.parametrize("overlap", OVERLAPS)
def test_rows_may_share_memory(gpu, cancelling, overlap):
    a, b = cancelling(16, 32, 105)
    a = OVERLAPS[overlap](a)
    gpu(SHORT)
    with simulate("hopper") as report:
        y = a @ b
    assert torch.equal(y, SHORT(a, b))
    assert "m16n8k8" in report.layers[0]["instruction"]


def test_a_batch_with_an_addend(gpu, cancelling):
    a, b = (torch.stack(each) for each in zip(*(cancelling(9, 8, 105) for _ in "12"), strict=True))
    c = torch.randn(2, 9, 8, dtype=a.dtype)

    def kernel(z, x, y, beta):
        sums = torch.stack([SHORT.sums(*pair) for pair in zip(x, y, strict=True)])
        return (sums + beta * z).to(x.dtype)

    gpu(kernel, "baddbmm")
    with simulate("hopper"):
        y = c.baddbmm(a, b, beta=2**-10)
    assert torch.equal(y, kernel(c.float(), a, b, 2**-10))


@pytest.mark.parametrize("kernel", [split_among_blocks, split_among_threads])
def test_a_split_of_k_leaves_the_units_own_order(gpu, cancelling, kernel):
    gpu(kernel)
    for k in (40, 105, 256):
        a, b = cancelling(40, 4, k)
        with simulate("hopper"):
            y = a @ b
        assert torch.equal(y, Kernel(16)(a, b)), k


@pytest.mark.parametrize(
    ("unit", "keywords", "kernel", "follows"),
    [
        ("hopper", {"instr": "mma.m16n8k16.f32.f16.f16.f32"}, SHORT, False),
        ("hopper", {"acc": "f16"}, SHORT, False),
        ("hopper", {"acc": "fp32", "type": torch.float16}, SHORT, True),
        ("hopper", {"promote": 64}, SHORT, False),
        ("hopper", {"type": "bf16"}, SHORT, False),
        ("ampere", {}, SHORT, False),
        ("cdna3", {}, SHORT, False),
        (guardbit.Unit("hopper", fraction_bits=22), {}, SHORT, True),
        (guardbit.Unit("hopper", fraction_bits=22), {}, Kernel(1), False),
    ],
    ids=str,
)
def test_what_rules_the_kernel_out(gpu, cancelling, unit, keywords, kernel, follows):
    a, b = cancelling(16, 8, 105)
    with simulate(unit, **keywords) as plain:
        on_cpu = a @ b
    gpu(kernel)
    with simulate(unit, **keywords) as report:
        assert torch.equal(a @ b, on_cpu) != follows
    assert report.layers[0]["type"] == plain.layers[0]["type"]


def test_the_report_names_what_ran(gpu, cancelling):
    gpu(lambda a, b: (SHORT if len(b) % 2 else Kernel(16))(a, b))
    odd, even = (cancelling(64, 8, k) for k in (105, 128))
    with simulate("hopper") as report:
        for a, b in (odd, even, odd):
            a.mm(b)
    short, plain = report.layers
    assert (short["instruction"], short["calls"]) == ("mma.m16n8k8.f32.f16.f16.f32", 2)
    expected = guardbit.gemm(*odd, instr=short["instruction"])[1]
    assert (short["cycles"], short["multiply_adds"]) == (2 * expected["cycles"], 2 * 64 * 8 * 105)
    assert plain["instruction"].startswith("wgmma")
    assert all(each["instruction"] in str(report) for each in report.layers)


def test_each_layout_is_probed_once(gpu):
    seen = []

    def kernel(a, b):
        seen.append((a.dtype, placing(a)))
        return SHORT(a, b)

    gpu(kernel)
    wide = torch.ones(64, 48, dtype=torch.float16)
    dense = wide[:, :40].contiguous()
    layouts = [dense, dense[:60], dense.view(torch.bfloat16), wide[:, :40], wide[:, 1:41]]
    weights = {each.dtype: each.new_ones(40, 8) for each in layouts}
    with simulate("hopper", errors=False):
        for a in layouts * 2:
            a.mm(weights[a.dtype])
    assert seen == [(a.dtype, placing(a)) for a in layouts]


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_a_linear_layer_is_probed_as_the_one_matrix_that_pytorch_makes_of_it(gpu, mode):
    shapes = set()

    def kernel(a, b):
        shapes.add(a.shape)
        return SHORT(a, b)

    gpu(kernel)
    layer = torch.nn.Linear(21, 7, bias=False, dtype=torch.float16)
    x = torch.randn(3, 5, 21, dtype=torch.float16)
    with mode(), simulate("hopper"):
        layer(x[:, -1:])
        layer(x.transpose(0, 1))
    assert shapes == {(3, 21), (15, 21)}


def test_a_recorder_around_the_simulation_does_not_see_the_probes(gpu, cancelling, tmp_path):
    gpu(torch.mm)
    a, b = cancelling(16, 8, 105)
    with guardbit.torch.record(tmp_path) as workloads, simulate("hopper", errors=False):
        a.mm(b)
    assert not workloads
