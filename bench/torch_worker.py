"""Work in PyTorch, paced as worker.c's jobs are.

Usage: torch_worker.py JOB [recorder | timer]
"""

import ctypes
import sys
from collections.abc import Callable
from typing import Any

import torch
from pacing import turns
from torch import nn

Step = Callable[[], object]


def training(model: nn.Module, loss: Callable[[], Any]) -> Step:
    optimizer = torch.optim.Adam(model.parameters())

    def step() -> None:
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()

    return step


def encoder_step() -> Step:
    layer = nn.TransformerEncoderLayer(128, nhead=4, dim_feedforward=512, batch_first=True)
    model = nn.TransformerEncoder(layer, num_layers=4).cuda()
    batch = torch.randn(8, 32, 128, device="cuda")
    return training(model, lambda: model(batch).square().mean())


def small_llama() -> Any:
    from transformers import LlamaConfig, LlamaForCausalLM

    config = LlamaConfig(
        vocab_size=8000,
        hidden_size=256,
        intermediate_size=688,
        num_hidden_layers=4,
        num_attention_heads=4,
        pad_token_id=0,
    )
    return LlamaForCausalLM(config).cuda()


def llama_step() -> Step:
    model, tokens = small_llama(), torch.randint(3, 8000, (4, 128), device="cuda")
    return training(model, lambda: model(input_ids=tokens, labels=tokens).loss)


def llama_generate() -> Step:
    model, prompt = small_llama().eval(), torch.randint(3, 8000, (1, 16), device="cuda")
    return lambda: model.generate(prompt, min_new_tokens=4, max_new_tokens=4, do_sample=False)


def arithmetic() -> Step:
    x = torch.ones(1000, device="cuda")
    return lambda: (x + 1) * x


def take_counter(name: str) -> int:
    counter = ctypes.c_int64.in_dll(ctypes.CDLL(None), name)
    value, counter.value = counter.value, 0
    return value


def main(job: str, mode: str = "") -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    if mode == "recorder":
        torch.cuda.memory._record_memory_history(stacks="python", max_entries=100_000)
    jobs = {one.__name__: one for one in (encoder_step, llama_step, llama_generate, arithmetic)}
    for steps in turns(jobs[job](), torch.cuda.synchronize):
        if mode == "timer":
            print("hook_ns", take_counter("hook_timer_ns") / steps)
            print("hook_calls", take_counter("hook_timer_calls") / steps)


if __name__ == "__main__":
    main(*sys.argv[1:])
