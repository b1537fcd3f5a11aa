import torch
from torch import nn


class Whiten(nn.Module):
    def __init__(self, n):
        super().__init__()
        self.register_buffer("var", torch.ones(n))

    def forward(self, x):
        self.var = 0.99 * self.var + 0.01 * x.var(0)
        return x / (self.var.detach() + 1e-5).sqrt()


net = nn.Sequential(nn.Linear(32, 192), Whiten(192), nn.ReLU(), nn.Linear(192, 32)).cuda()
opt = torch.optim.Adam(net.parameters())
for _i in range(200):
    x = torch.randn(128, 32).cuda()
    opt.zero_grad()
    nn.functional.mse_loss(net(x), x).backward()
    opt.step()
print(net[1].var.mean().item())
