import math

import torch
from torch import nn

eps_net = nn.Sequential(
    nn.Conv2d(4, 32, 3, padding=1), nn.SiLU(), nn.Conv2d(32, 3, 3, padding=1)
).cuda()
abar = [math.cos(t / 51 * math.pi / 2) ** 2 for t in range(51)]


@torch.no_grad()
def sample(n):
    x = torch.randn(n, 3, 32, 32, device="cuda")
    for t in range(50, 0, -1):
        eps = eps_net(torch.cat([x, torch.full_like(x[:, :1], t / 50)], 1))
        x0 = ((x - math.sqrt(1 - abar[t]) * eps) / math.sqrt(abar[t])).clamp(-1, 1)
        x = math.sqrt(abar[t - 1]) * x0 + math.sqrt(1 - abar[t - 1]) * eps
    return x


print(torch.cat([sample(16).cpu() for _ in range(4)]).shape)
