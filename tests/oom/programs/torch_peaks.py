"""Trains a small transformer with AdamW in several ways, each in a process of its own.

Each prints its pid and PyTorch's own sums.
"""

import json
import os
import signal
import sys

import torch
from transformers import GPT2Config, GPT2LMHeadModel, LlamaConfig, LlamaForCausalLM


def llama():
    sizes = {"vocab_size": 5003, "hidden_size": 200, "intermediate_size": 1401}
    return LlamaForCausalLM(LlamaConfig(**sizes, num_hidden_layers=3, num_attention_heads=5))


def gpt2():
    """Its first and last weights are one tensor."""
    return GPT2LMHeadModel(GPT2Config(vocab_size=5003, n_embd=200, n_layer=2, n_head=5))


def total(tensors):
    return sum(tensor.nbytes for tensor in tensors if tensor.is_cuda)


def train(name, make, batches, keep_gradients=False):
    model = make().cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    for batch in batches:
        tokens = torch.ones(batch, 16, dtype=torch.long, device="cuda")
        model(tokens, labels=tokens).loss.backward()
        optimizer.step()
        gradients = total(parameter.grad for parameter in model.parameters())
        optimizer.zero_grad(set_to_none=not keep_gradients)
    sums = {
        "parameters": total(model.parameters()),
        "gradients": gradients,
        "optimizer-state": total(t for state in optimizer.state.values() for t in state.values()),
    }
    print(json.dumps({"name": name, "pid": os.getpid(), "sums": sums}), flush=True)
    if name == "killed":
        os.kill(os.getpid(), signal.SIGKILL)


RUNS = [
    ("one step", llama, [1]),
    ("killed", llama, [1] * 3),
    ("tied", gpt2, [1] * 3),
    ("late peak", llama, [1] * 10 + [2] + [1] * 2),
    ("large batch", llama, [256] * 3, True),
]
for run in RUNS:
    if not os.fork():
        train(*run)
        sys.exit()
    os.wait()
