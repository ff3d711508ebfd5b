"""An unmodified GPT-2 (OpenAI, MIT licence), which the first run downloads."""

import os
import re
import shutil
import subprocess
import sys
from pydoc_data.topics import topics

import pytest

import guardbit

pytestmark = pytest.mark.full
REASON = "needs PyTorch and transformers, which ./run.sh test --full installs"
torch = pytest.importorskip("torch", reason=REASON)
transformers = pytest.importorskip("transformers", reason=REASON)

TOKENS = torch.tensor([[464, 7404, 550, 530, 7696, 11, 290, 790]])
LAYERS, WIDTH, WORDS = 12, 768, 50257


def gpt2(attention="sdpa"):
    load = transformers.AutoModelForCausalLM.from_pretrained
    return load("openai-community/gpt2", attn_implementation=attention).eval()


@pytest.mark.parametrize(
    ("attention", "padding", "operation"),
    [("sdpa", 0, "attention"), ("sdpa", 2, "unfused attention"), ("eager", 0, "matmul")],
)
def test_every_product_runs_on_the_unit(attention, padding, operation):
    model, count = gpt2(attention), TOKENS.numel()
    mask = (torch.arange(count) >= padding)[None]
    with guardbit.torch.simulate("hopper", type="f16", errors=False) as report:
        logits = model(TOKENS, attention_mask=mask).logits
    plain = model(TOKENS, attention_mask=mask).logits
    assert 0 < (logits - plain)[mask].abs().max() < 0.5

    # The fused kernel leaves out the scores that the causal mask hides.
    scores = count * (count + 1) // 2 if operation == "attention" else count * count
    work = count * WIDTH * (LAYERS * 12 * WIDTH + WORDS) + LAYERS * 2 * scores * WIDTH
    assert sum(each["multiply_adds"] for each in report.layers) == work
    assert [(each["layer"], each["operation"]) for each in report.layers[:2]] == [
        ("transformer.h.0.attn.c_attn", "matmul"),
        ("transformer.h.0.attn", operation),
    ]
    left_alone = {each["operation"]: each["multiplies"] for each in report.left_alone}
    assert {"embedding", "native_layer_norm", "tanh"} <= set(left_alone)
    assert not any(left_alone.values())


def test_it_generates_the_same_words_in_f16():
    model, keywords = gpt2(), {"max_new_tokens": 3, "do_sample": False, "pad_token_id": 0}
    with guardbit.torch.simulate("hopper", type="f16", errors=False) as report:
        words = model.generate(TOKENS, **keywords)
    assert torch.equal(words, model.generate(TOKENS, **keywords))
    assert {each["calls"] for each in report.layers} == {3}


def test_the_manuals_spec_ranks_widths_on_a_pretrained_model(root, tmp_path):
    spec = re.search(r"(?s)```yaml\n(.*?)```", (root / "docs/quality.md").read_text())[1]
    (tmp_path / "spec.yaml").write_text(spec.replace("type:", "context: 128, type:"))
    (tmp_path / "book.txt").write_text(" ".join(topics["specialnames"].split()))
    rows = guardbit.sweep(tmp_path / "spec.yaml")["workloads"][0]["rows"]
    assert rows[0]["low"]["kl_divergence"] > rows[3]["high"]["kl_divergence"]
    assert 3 not in rows[0]["tied_with"] and not rows[0]["meets_limit"]


def test_its_tensors_draw_the_power_that_an_h200_measured(command, root, tmp_path):
    script = [sys.executable, root / "docs/studies/gpt2_operands.py"]
    subprocess.run(script, check=True, env=os.environ | {"PYTHONPATH": root / "traces/samples"})
    for path in (root / "build/studies/gpt2").glob("mlp-*.npy"):
        shutil.copy(path, tmp_path)
    cases = shutil.copy(root / "tests/data/timing/h200-power-gpt2.csv", tmp_path)
    report = command("validate", "--power", cases, "--unit=h200", "--set=idle_watts=129")
    assert len(report["cases"]) == 16
    assert report["mean_error"] < 0.05
    assert report["worst_error"] < 0.15
