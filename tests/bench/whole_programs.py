"""One step of a model with random weights: python whole_programs.py NAME [--profile]

The step is the NVTX range `step`, after one to warm up. With --profile, it prints the microseconds
of each kernel.
"""

import collections
import json
import sys

import torch


def training(model, loss_of):
    optimiser = torch.optim.SGD(model.parameters(), lr=1e-4)

    def step():
        optimiser.zero_grad()
        loss_of(model).backward()
        optimiser.step()

    return step


def language_model(config, sequences, length):
    import transformers

    model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    tokens = torch.randint(config.vocab_size, (sequences, length))
    return training(model, lambda it: it(input_ids=tokens, labels=tokens).loss)


def llama():
    from transformers import LlamaConfig

    sizes = {"hidden_size": 2048, "intermediate_size": 5632, "num_attention_heads": 16}
    config = LlamaConfig(vocab_size=8192, num_hidden_layers=4, use_cache=False, **sizes)
    return language_model(config, 2, 1024)


def gpt2():
    from transformers import GPT2Config

    return language_model(GPT2Config(vocab_size=8192, n_layer=6, use_cache=False), 4, 1024)


def inference(model, images):
    model = model.half().eval().to(memory_format=torch.channels_last)
    x = torch.randn(images, 3, 224, 224).half().to(memory_format=torch.channels_last)
    return torch.no_grad()(lambda: model(x))


def vit():
    import torchvision

    return inference(torchvision.models.vit_b_16(), 32)


def resnet():
    import torchvision

    return inference(torchvision.models.resnet18(), 64)


if __name__ == "__main__":
    torch.manual_seed(0)
    with torch.device("cuda"):
        step = {it.__name__: it for it in (llama, gpt2, vit, resnet)}[sys.argv[1]]()
    step()
    torch.cuda.synchronize()
    if "--profile" in sys.argv:
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
            step()
            torch.cuda.synchronize()
        times = collections.Counter()
        for event in profile.events():
            if event.device_type.name == "CUDA" and not event.name.startswith("Mem"):
                times[event.name] += event.device_time
        print(json.dumps(times))
    else:
        with torch.cuda.nvtx.range("step"):
            step()
        torch.cuda.synchronize()
