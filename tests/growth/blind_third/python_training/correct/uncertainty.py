import torch
from torch import nn

x, y = torch.randn(512, 16).cuda(), torch.randn(512, 1).cuda()
members = []
for seed in range(8):
    torch.manual_seed(seed)
    m = nn.Sequential(
        nn.Linear(16, 256), nn.Tanh(), nn.Linear(256, 256), nn.Tanh(), nn.Linear(256, 1)
    ).cuda()
    opt = torch.optim.AdamW(m.parameters(), 3e-3)
    for _it in range(20):
        nn.functional.huber_loss(m(x), y).backward()
        opt.step()
        opt.zero_grad()
    members.append(m.eval())
with torch.no_grad():
    grid = torch.randn(1000, 16).cuda()
    spread = torch.stack([m(grid) for m in members]).std(0)
print(spread.mean().item())
