"""Trains a GPT-2 built from a config. The leak: each step's logits are kept."""

import sys

import torch
from transformers import GPT2Config, GPT2LMHeadModel

LEAK = "leak" in sys.argv

config = GPT2Config(vocab_size=512, n_positions=64, n_embd=64, n_layer=2, n_head=2)
config.bos_token_id = config.eos_token_id = 0
model = GPT2LMHeadModel(config).cuda()
optimizer = torch.optim.AdamW(model.parameters())
logits = []
for _ in range(60):
    tokens = torch.randint(512, (4, 32), device="cuda")
    output = model(tokens, labels=tokens)  # kept
    optimizer.zero_grad()
    output.loss.backward()
    optimizer.step()
    logits.append(output.logits.detach() if LEAK else output.logits.detach().cpu())
print(len(logits))
