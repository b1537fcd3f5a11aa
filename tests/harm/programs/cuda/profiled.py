"""Prints how often each kernel and copy ran, as torch.profiler saw it."""

from collections import Counter

import torch

layer = torch.nn.Linear(64, 64).cuda()
layer(torch.ones(8, 64, device="cuda")).sum().backward()
with torch.profiler.profile() as profile:
    for _ in range(5):
        layer(torch.ones(8, 64).cuda()).sum().backward()
    torch.cuda.synchronize()
names = Counter(event.name for event in profile.events() if event.device_type.name == "CUDA")
assert names
print(sorted(names.items()))
