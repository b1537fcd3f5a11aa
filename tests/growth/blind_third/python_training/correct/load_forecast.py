import torch
import torch.nn as nn

cell, head = nn.GRUCell(6, 96).cuda(), nn.Linear(96, 6).cuda()
params = [*cell.parameters(), *head.parameters()]
optim = torch.optim.Adam(params)
series = torch.randn(801, 16, 6).cuda()
h = torch.zeros(16, 96).cuda()
for start in range(0, 800, 20):
    loss = 0
    for t in range(start, start + 20):
        h = cell(series[t], h)
        loss = loss + (head(h) - series[t + 1]).pow(2).mean()
    optim.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(params, 1.0)
    optim.step()
    h = h.detach()
print(loss.item())
