import functools
import random

import torch


@functools.cache
def rotary(length):
    freq = 10000 ** (-torch.arange(64, device="cuda") / 64)
    angle = torch.arange(length, device="cuda")[:, None] * freq
    return angle.cos(), angle.sin()


rng = random.Random(11)
total = 0.0
for _ in range(250):
    length = -(-rng.randint(1, 512) // 32) * 32
    a, b = torch.randn(4, length, 128).cuda().chunk(2, -1)
    cos, sin = rotary(length)
    total += torch.cat([a * cos - b * sin, a * sin + b * cos], -1).mean().item()
print(total)
