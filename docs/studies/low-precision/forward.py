"""One forward pass of a model's shapes in bf16, for a capture: python forward.py MODEL"""

import sys

import torch
import transformers

SEQUENCES, MOST_TOKENS = 16, 1024

if __name__ == "__main__":
    config = transformers.AutoConfig.from_pretrained(sys.argv[1], use_cache=False)
    with torch.device("cuda"), torch.no_grad():
        model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).eval()
        length = min(MOST_TOKENS, config.max_position_embeddings)
        tokens = torch.randint(config.vocab_size, (SEQUENCES, length))
        model(input_ids=tokens)
        with torch.cuda.nvtx.range("forward"):
            model(input_ids=tokens)
        torch.cuda.synchronize()
