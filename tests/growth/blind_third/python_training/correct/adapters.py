import torch
from torch import nn


class LoRA(nn.Module):
    def __init__(self, base, rank=8):
        super().__init__()
        self.base = base.requires_grad_(False)
        self.a = nn.Parameter(torch.randn(base.in_features, rank, device=base.weight.device) * 0.02)
        self.b = nn.Parameter(torch.zeros(rank, base.out_features, device=base.weight.device))

    def forward(self, x):
        return self.base(x) + x @ self.a @ self.b


net = nn.Sequential(*[nn.Sequential(nn.Linear(256, 256), nn.GELU()) for _ in range(32)]).cuda()
for block in net:
    block[0] = LoRA(block[0])
opt = torch.optim.AdamW([p for p in net.parameters() if p.requires_grad])
for step in range(6):
    x = torch.randn(32, 256, device="cuda")
    loss = (net(x) - x).square().mean()
    loss.backward()
    opt.step()
    opt.zero_grad()
    print(step, loss.item())
