"""Prints how often torch.profiler saw each event on the device, and each of the allocator's."""

from collections import Counter

import torch
from torch.profiler import ProfilerActivity, profile

layer = torch.nn.Linear(128, 128).cuda()


def step():
    layer(torch.ones(64, 128, device="cuda")).relu().sum().backward()
    torch.cuda.synchronize()


step()
with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA], profile_memory=True) as run:
    for _ in range(5):
        step()
events = run.profiler.kineto_results.events()
on_device = torch.autograd.DeviceType.CUDA
names = Counter(event.name() for event in events if event.device_type() == on_device)
for name, count in sorted(names.items()):
    print(count, name)
