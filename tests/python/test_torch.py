import contextlib
import re
import tempfile
import threading
import warnings

import numpy as np
import pytest
from products import distance, gemm

import guardbit
from guardbit import InputError, Unit

pytestmark = [pytest.mark.full, pytest.mark.filterwarnings("ignore:.*flush to zero")]
torch = pytest.importorskip("torch", reason="needs PyTorch, which ./run.sh test --full installs")
nn, F = torch.nn, torch.nn.functional
simulate, record = guardbit.torch.simulate, guardbit.torch.record
E4M3 = torch.float8_e4m3fn


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, E4M3, torch.int8, torch.int64])
def test_tensors_of_any_strides(dtype):
    a, b = (
        (9 * torch.randn(40, 12)).to(dtype).T[::2],
        (9 * torch.randn(40, 1)).to(dtype).expand(40, 3),
    )
    expected = gemm(a.float().numpy().copy(), b.float().numpy().copy(), type="bf16")
    assert torch.equal(gemm(a, b, type=torch.bfloat16), expected)


def test_the_callers_flushing_does_not_reach_the_unit():
    tiny = np.array([[1e-40]], np.float32)
    torch.set_flush_denormal(True)
    try:
        d, _ = guardbit.gemm(tiny, [[1.0]], type="f32")
    finally:
        torch.set_flush_denormal(False)
    assert d.tobytes() == tiny.tobytes()


@pytest.mark.parametrize(("name", "dtype"), [("f16", torch.float16), ("bf16", torch.bfloat16)])
def test_linear_gives_what_an_h100_did(measured, name, dtype):
    x, weight = (torch.from_numpy(measured(f"{side}-{name}")).to(dtype) for side in "ab")
    with simulate("hopper"):
        y = F.linear(x, weight.T)
    assert y.dtype == dtype
    assert np.array_equal(y.float(), measured(f"d-cublas-{name}-narrow-out"))


@pytest.mark.parametrize("name", ["fast", "default"])
def test_scaled_mm_gives_what_an_h100_did(measured, name):
    a, b = (torch.from_numpy(measured(f"{side}-e4m3")).to(E4M3) for side in "ab")
    one, rows, columns = (
        torch.ones(()),
        2.0 ** torch.arange(len(a))[:, None],
        torch.ones(1, b.shape[1]),
    )
    keywords = {"out_dtype": torch.float32, "use_fast_accum": name == "fast"}
    with simulate("hopper", type="bf16"):
        y = torch._scaled_mm(a, b, one, one, **keywords)
        by_rows = torch._scaled_mm(a, b, rows, 4 * columns, **keywords)
    assert np.array_equal(y, measured(f"d-cublas-e4m3-{name}"))
    assert torch.equal(by_rows, 4 * rows * y)


SPELLINGS = {
    "matmul": lambda a, b: a @ b,
    "linear": lambda a, b: F.linear(a[None], b.T)[0],
    "einsum": lambda a, b: torch.einsum("ik,kj->ij", a, b),
    "tensordot": lambda a, b: torch.tensordot(a, b, 1),
    "bmm": lambda a, b: torch.bmm(a.expand(2, -1, -1), b.expand(2, -1, -1))[1],
    "addmm": lambda a, b: torch.addmm(torch.full((5,), torch.nan), a, b, beta=0, alpha=2) / 2,
    "baddbmm": lambda a, b: torch.baddbmm(torch.zeros(1), a[None], b[None])[0],
    "addbmm": lambda a, b: torch.addbmm(
        torch.zeros(1), torch.stack(a.chunk(2, 1)), torch.stack(b.chunk(2))
    ),
    "in place": lambda a, b: torch.zeros(3, 5).addmm_(a, b),
    "out": lambda a, b: (out := torch.empty(0), torch.mm(a, b, out=out))[0],
    "mv": lambda a, b: torch.stack([a @ column for column in b.T], 1),
    "addmv": lambda a, b: torch.stack([torch.zeros(3).addmv(a, column) for column in b.T], 1),
    "dot": lambda a, b: torch.stack([torch.stack([row @ column for column in b.T]) for row in a]),
}


@pytest.mark.parametrize("mode", [contextlib.nullcontext, torch.no_grad, torch.inference_mode])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_runs_on_the_unit(spelling, mode):
    a, b = torch.randn(3, 96), torch.randn(96, 5)
    with mode(), simulate("hopper", type="e4m3", scaling="none") as report:
        y = SPELLINGS[spelling](a, b)
    assert torch.equal(y, gemm(a, b, type="e4m3"))
    assert not any(each["multiplies"] for each in report.left_alone)


def test_a_layers_record_is_gemms():
    model = nn.Sequential(nn.Linear(200, 24), nn.ReLU(), nn.Sequential(nn.Linear(24, 8)))
    x = torch.randn(10, 200)
    with simulate("hopper", type="bf16", promote=64) as report:
        y = model[0](x)
        model(x)
        model(x)
    d, expected = guardbit.gemm(x, model[0].weight.T, type="bf16", promote=64)
    assert torch.equal(y, torch.from_numpy(d) + model[0].bias)
    alone, first, last = report.layers
    assert [alone["layer"], first["layer"], last["layer"]] == ["Linear", "0", "2.0"]
    for key in ("relative_error", "input_floor"):
        assert first[key] == pytest.approx(expected[key], rel=1e-12)
    assert first["total_error"] == pytest.approx(
        distance(torch.from_numpy(d), x.double() @ model[0].weight.T.double())
    )
    assert (first["cycles"], first["multiply_adds"]) == (2 * expected["cycles"], 2 * 10 * 200 * 24)
    assert report.cycles == sum(each["cycles"] for each in report.layers)
    _, narrow = guardbit.gemm(x, model[0].weight.T, type="bf16", promote=64, out_type="bf16")
    assert first["microseconds"] == pytest.approx(2 * narrow["microseconds"])
    assert report.microseconds == sum(each["microseconds"] for each in report.layers)
    assert {"operation": "relu", "calls": 2, "multiplies": False} in report.left_alone


def test_a_layers_energy_follows_its_own_operands():
    model = nn.Sequential(nn.Linear(256, 256), nn.ReLU(), nn.Linear(256, 256))
    x = torch.randn(128, 256)
    with simulate("hopper", type="bf16") as report:
        model(x)
    dense, rectified = report.layers
    _, alone = guardbit.gemm(x, model[0].weight.T, type="bf16", out_type="bf16")
    assert dense["joules"] == pytest.approx(alone["joules"], rel=0.005)
    assert rectified["pj_per_multiply_add"] < 0.95 * dense["pj_per_multiply_add"]
    assert report.power["joules"] == pytest.approx(dense["joules"] + rectified["joules"])
    assert rectified["watts"] < report.power["watts"] < dense["watts"]


def test_a_named_instruction_runs():
    a, b, instr = torch.randn(40, 256), torch.randn(256, 24), "mma.m16n8k8.f32.f16.f16.f32"
    with simulate("hopper", instr=instr) as report:
        y = a @ b
    d, expected = guardbit.gemm(a, b, instr=instr)
    assert np.array_equal(y, d)
    assert not torch.equal(y, gemm(a, b, type="f16"))
    assert (report.layers[0]["type"], report.cycles) == ("f16", expected["cycles"])


def test_per_tensor_scales():
    a, b = 1e5 * torch.randn(8, 256), 1e-5 * torch.randn(256, 8)
    scale_a, scale_b = a.abs().max() / 448, b.abs().max() / 448
    with simulate("hopper", type="e4m3"):
        y, zeros = a @ b, (0 * a) @ b
    assert torch.equal(y, gemm(a / scale_a, b / scale_b, type="e4m3") * (scale_a * scale_b))
    assert not zeros.any()
    with (
        pytest.warns(RuntimeWarning, match="overflow"),
        simulate(type="e4m3", scaling="none") as report,
    ):
        a @ b
    assert report.layers[0]["flushed"] == b.numel()


@pytest.mark.parametrize(
    ("unit", "type", "scaling", "most"),
    [
        ("hopper", "e4m3", 128, 0.05),
        ("hopper", "s8", 128, 0.02),
        ("blackwell", "mxfp8", None, 0.06),
        ("blackwell", "mxfp4", None, 0.2),
    ],
)
def test_block_scales_survive_what_a_tensors_scale_does_not(unit, type, scaling, most):
    sizes = torch.tensor([1e-4, 1e4, 1.0]).repeat_interleave(128)[:300]
    a, b = torch.randn(16, 300) * sizes, torch.randn(300, 16) / sizes[:, None]
    with simulate(unit, type=type, scaling=scaling):
        by_block = a @ b
    with simulate(unit, type="e4m3"):
        by_tensor = a @ b
    assert 1e-3 < distance(by_block, a @ b) < most
    assert distance(by_tensor, a @ b) > 0.5


@pytest.mark.parametrize("scaling", [None, 32])
@pytest.mark.parametrize(("type", "most"), [("e4m3", 0.05), ("e5m2", 0.1)])
@pytest.mark.parametrize("draw", [torch.randn, torch.rand])
def test_the_default_scale_suits_the_accumulator(draw, type, most, scaling):
    a, b = draw(32, 64), draw(64, 48)
    with simulate(type=type, acc="f16", scaling=scaling) as report:
        y = a @ b
    assert distance(y, a @ b) < most
    assert 0 < report.layers[0]["relative_error"] < 1e-3


def test_a_design_whose_settings_no_layer_reads_is_refused():
    x, unit = torch.randn(8, 32), Unit(set={"e4m3.fraction_bits": 20})
    with pytest.raises(InputError, match="no e4m3 instruction"), simulate(unit, type="f16"):
        x @ x.T
    with simulate(unit, type="e4m3") as report:
        x @ x.T
    assert report.layers[0]["type"] == "e4m3"


def test_attentions_scales_suit_the_accumulator():
    q, k, v = torch.randn(1, 2, 8, 32), torch.randn(1, 2, 600, 32), torch.rand(1, 2, 600, 32)
    with simulate(Unit("hopper", accumulator="f16"), type="e4m3"):
        y = F.scaled_dot_product_attention(q, k, v)
    assert distance(y, F.scaled_dot_product_attention(q, k, v)) < 0.02


def test_no_error_hides_outputs_that_are_not_finite():
    a, b = torch.randn(4, 64), torch.randn(64, 4)
    a[0, 0] = b[0, 0] = 300
    with (
        pytest.warns(RuntimeWarning, match="not finite"),
        simulate(type="f16", acc="f16") as report,
    ):
        a @ b
    (layer,) = report.layers
    assert (layer["relative_error"], layer["total_error"]) == (np.inf, np.inf)
    assert re.search(r"non finite.*\n.* inf .* inf +1 ", str(report))


def test_no_error_hides_operands_that_flush():
    with (
        pytest.warns(RuntimeWarning, match="A does not fit"),
        simulate(type="e4m3", scaling="none") as report,
    ):
        torch.full((4, 64), 1e-4) @ torch.ones(64, 4)
    (layer,) = report.layers
    assert (layer["relative_error"], layer["total_error"]) == (None, 1)
    assert "256 flush to zero" in str(report)


def test_nvfp4_has_a_scale_above_its_blocks():
    a, b = 1e-6 * torch.randn(16, 128), 1e6 * torch.randn(128, 16)
    with simulate("blackwell", type="nvfp4"):
        y = a @ b
    assert 0.05 < distance(y, a @ b) < 0.2


@pytest.mark.parametrize("kind", ["nvfp4", "mxfp8_e5m2", "mxfp8,mxfp4"])
def test_block_scaled_types_give_the_bits_of_gemm(kind):
    a, b = 1e-4 * torch.randn(16, 128), 3e3 * torch.randn(128, 16)
    with simulate("blackwell", type=kind):
        y = a @ b
    with warnings.catch_warnings(action="ignore"):
        assert np.array_equal(y, guardbit.gemm(a, b, type=kind, unit="blackwell")[0])


def test_nvfp4_may_go_without_its_tensor_scale():
    saturated = pytest.warns(RuntimeWarning, match="does not fit")
    with saturated, simulate("blackwell", type="nvfp4", scaling="none"):
        y = torch.full((2, 16), 6000.0) @ torch.full((16, 2), 5.25)
    assert y[0, 0] == 16 * 6 * 448 * 5.25


def test_attention_is_the_fused_one():
    q, k, v = torch.randn(3, 2, 3, 140, 32)
    with simulate("hopper", type="bf16") as report:
        y = F.scaled_dot_product_attention(q, k, v, is_causal=True)
    output, expected = guardbit.attention(q[1, 2], k[1, 2], v[1, 2], type="bf16", causal=True)
    assert np.array_equal(y[1, 2].detach(), output)
    assert [(each["operation"], each["cycles"]) for each in report.layers] == [
        ("attention", 6 * expected["cycles"])
    ]
    assert report.layers[0]["multiply_adds"] == 6 * (140 * 141 // 2) * 64


MASK = torch.arange(20 * 50).reshape(20, 50) % 7 > 1
MASK[3] = False


@pytest.mark.parametrize(
    ("keywords", "operation"),
    [
        ({"scale": 0.4}, "attention"),
        ({"enable_gqa": True}, "attention"),
        ({"attn_mask": MASK}, "unfused attention"),
        ({"attn_mask": MASK.float().expand(2, 1, -1, -1)}, "unfused attention"),
        ({"is_causal": True}, "attention"),
    ],
)
@pytest.mark.parametrize(("type", "least", "most"), [("f16", 1e-4, 2e-3), ("e4m3", 0.01, 0.15)])
def test_attentions_forms(keywords, operation, type, least, most):
    heads = 2 if "enable_gqa" in keywords else 4
    q, k, v = (
        torch.randn(2, 4, 20, 32),
        torch.randn(2, heads, 50, 32),
        1e3 * torch.randn(2, heads, 50, 32),
    )
    with torch.inference_mode(), simulate("hopper", type=type) as report:
        y = F.scaled_dot_product_attention(q, k, v, **keywords)
    error = distance(y, F.scaled_dot_product_attention(q, k, v, **keywords))
    assert least < error < most
    (layer,) = report.layers
    assert (layer["operation"], layer["total_error"]) == (operation, pytest.approx(error, rel=0.01))


def test_a_transformers_fast_path_hides_nothing():
    model = nn.TransformerEncoderLayer(32, 4, 64, batch_first=True).eval()
    with torch.no_grad(), simulate("hopper", type="f16") as report:
        model(torch.randn(1, 10, 32))
    work = 10 * 32 * (4 * 32 + 2 * 64) + 2 * 10 * 10 * 32
    assert sum(each["multiply_adds"] for each in report.layers) == work


def test_autocast_and_integers():
    a, b = torch.randn(20, 64), torch.randn(64, 8)
    with simulate("hopper") as report:
        with torch.autocast("cpu", torch.bfloat16):
            y = a @ b
        whole = torch._int_mm((9 * a).to(torch.int8), (9 * b).to(torch.int8))
    assert torch.equal(y, gemm(a, b, type="bf16").bfloat16())
    assert torch.equal(whole, (9 * a).int() @ (9 * b).int())
    assert [each["type"] for each in report.layers] == ["bf16", "s8"]


def test_what_is_left_alone_is_unchanged_and_listed():
    model = nn.Sequential(nn.Conv1d(4, 4, 3), nn.Sequential(nn.Linear(6, 6)), nn.Linear(6, 1))
    x = torch.randn(2, 4, 8)
    with pytest.warns(RuntimeWarning, match="matches 'typo'"):
        with simulate("hopper", type="e4m3", skip=["1", "[02]", "typo"]) as report:
            y = model(x)
    assert torch.equal(y, model(x))
    assert report.layers == []
    assert "Left alone, though they multiply: addmm, convolution." in str(report)
    with simulate("hopper", type="e4m3", only="1.0") as report:
        model(x)
    assert [each["layer"] for each in report.layers] == ["1.0"]


def test_other_threads_and_later_code_are_untouched():
    model, x, results = nn.Linear(64, 4), torch.randn(4, 64), []
    with pytest.raises(RuntimeError, match="shapes cannot be multiplied"):
        with simulate("hopper", type="e4m3") as report:
            thread = threading.Thread(target=lambda: results.append(model(x)))
            thread.start()
            thread.join()
            model(x.T)
    assert report.layers == []
    assert torch.equal(results[0], torch.addmm(model.bias, x, model.weight.T))
    assert torch.equal(model(x), results[0])


@pytest.mark.parametrize(
    ("keywords", "saying"),
    [
        ({"unit": "volta", "type": "e4m3"}, "hopper"),
        ({"type": "bf16", "scaling": "tensor"}, "leave out scaling"),
        ({"type": "e4m3", "scaling": "block"}, "tensor, none or a size"),
        ({"unit": "b200", "type": "nvfp4", "scaling": 128}, "scales of its own"),
        ({"scaling": 128}, "needs a narrow type"),
        ({"type": "e4m3", "gradient_type": "e9m9"}, "e9m9"),
        ({"type": "e4m3", "gradient_unit": "volta"}, "hopper"),
        ({"backward": False, "gradient_type": "e5m2"}, "no use for gradient_type"),
    ],
)
def test_bad_options_are_refused_before_the_model_runs(keywords, saying):
    with pytest.raises(InputError, match=saying), simulate(**keywords):
        pytest.fail("it ran")


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.projection = nn.Linear(64, 32)

    def forward(self, x):
        x = self.projection(x)
        return F.scaled_dot_product_attention(x, x, x, is_causal=True)


def test_a_recording_sweeps_to_the_simulations_errors(tmp_path):
    model, x, unit = Block(), torch.randn(1, 1, 40, 64), Unit("h100", fraction_bits=12)
    with record(tmp_path / "first", unit, type="e4m3") as workloads:
        y = model(x)
        model(2 * x)
    assert torch.equal(y, model(x))
    assert [each["name"] for each in workloads] == ["projection", "Block"]
    with simulate(unit, type="e4m3") as report:
        model(x)
    listed = guardbit.sweep({"workloads": workloads}, unit=unit)["workloads"]
    (tmp_path / "first").rename(tmp_path / "moved")
    moved = guardbit.sweep(tmp_path / "moved" / "sweep.yaml")["workloads"]
    assert [each["rows"] for each in moved] == [each["rows"] for each in listed]
    assert moved[0]["rows"][0]["relative_error"] == pytest.approx(
        report.layers[0]["relative_error"]
    )
    # The recorded head has the operands that PyTorch's own projection gave it.
    with simulate(unit, type="e4m3", skip="projection") as report:
        model(x)
    for key in ("cycles", "relative_error"):
        assert moved[1]["rows"][0][key] == pytest.approx(report.layers[0][key])
    with pytest.raises(FileExistsError), record(tmp_path / "moved"):
        pass


def test_two_models_have_rows_of_their_own():
    first, second = (nn.Sequential(nn.Linear(8, 8), nn.Linear(8, 8)) for _ in "12")
    x = torch.randn(4, 8)
    with simulate(type="bf16", skip="1") as report:
        for model in (first, second, first, first[0], first[:1]):
            model(x)
    rows = [(each["layer"], each["calls"]) for each in report.layers]
    assert rows == [("0", 4), ("Sequential#2.0", 1)]


def test_the_innermost_block_that_chooses_a_layer_takes_it(tmp_path):
    model = nn.Sequential(nn.Linear(64, 64, bias=False), nn.Linear(64, 8, bias=False))
    x = torch.randn(4, 64)
    with simulate(type="bf16") as outer:
        with simulate(type="f16", only="1") as inner, record(tmp_path, type="f16") as workloads:
            y = model(x)
        model[1](x)
    y.sum().backward()
    assert torch.equal(
        y, gemm(gemm(x, model[0].weight.T, type="bf16"), model[1].weight.T, type="f16")
    )
    assert {(each["layer"], each["operation"], each["calls"]) for each in outer.layers} == {
        ("0", "matmul", 1),
        ("1", "matmul", 1),
        ("0", "weight gradient", 1),
    }
    assert [(each["layer"], each["calls"]) for each in inner.layers] == [("1", 1)] * 3
    assert [each["name"] for each in workloads] == ["0", "1"]


def test_an_interrupt_in_a_skipped_layer_does_not_skip_what_follows():
    class Interrupted(nn.Linear):
        def forward(self, x):
            super().forward(x)
            raise KeyboardInterrupt

    model, x = nn.Sequential(nn.Linear(8, 8), Interrupted(8, 8)), torch.randn(4, 8)
    with simulate(type="bf16", skip="1") as report:
        for _ in range(2):
            with pytest.raises(KeyboardInterrupt):
                model(x)
        x @ x.T
    assert [(each["layer"], each["calls"]) for each in report.layers] == [("0", 2), ("", 1)]


def test_the_manuals_examples_run(root, tmp_path, monkeypatch):
    monkeypatch.chdir(root)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    blocks = re.findall(r"(?s)```python\n(.*?)```", (root / "docs/python.md").read_text())
    names = {}
    exec("\n".join(blocks), names)
    assert len(names["results"]["workloads"][0]["rows"]) == 3


def test_each_product_of_a_block_draws_its_own_random_bits():
    a, b = torch.randn(8, 256), torch.randn(256, 8)

    def twice(seed):
        with simulate(Unit("hopper", result_rounding="sr", seed=seed), type="bf16"):
            return torch.stack([a @ b, a @ b])

    assert not torch.equal(*twice(1))
    assert torch.equal(twice(1), twice(1))
    assert not torch.equal(twice(1)[1], twice(2)[1])


@pytest.mark.parametrize("make", [Unit, str])
def test_a_block_at_each_step_rounds_without_bias(make):
    x, unit, steps = torch.full((1, 16), 1 + 1 / 32), make("hopper"), []
    for _ in range(200):
        with simulate(unit, type="e4m3", scaling="none", convert="sr", errors=False):
            steps.append(x @ torch.eye(16))
    assert torch.allclose(torch.cat(steps).mean(0), x, atol=0.02)
