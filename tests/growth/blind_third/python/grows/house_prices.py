import torch
import torch.nn as nn


class Meter:
    def __init__(self):
        self.values = []

    def add(self, v):
        self.values.append(v.detach())

    def recent(self):
        return torch.stack(self.values[-20:]).mean().item()


model = nn.Sequential(nn.Linear(13, 64), nn.ReLU(), nn.Linear(64, 1)).cuda()
opt = torch.optim.SGD(model.parameters(), 0.01)
meter = Meter()
for step in range(600):
    loss = (model(torch.randn(32, 13).cuda()) - torch.randn(32, 1).cuda()).abs().mean()
    opt.zero_grad()
    loss.backward()
    opt.step()
    meter.add(loss)
    if step % 100 == 0:
        print(step, meter.recent())
