import copy

import torch

net = torch.nn.Sequential(
    torch.nn.Linear(128, 256), torch.nn.Tanh(), torch.nn.Linear(256, 128)
).cuda()
opt = torch.optim.SGD(net.parameters(), lr=0.02)
restore_points = {}
for step in range(900):
    x = torch.randn(32, 128, device="cuda")
    opt.zero_grad()
    (net(x) - x).square().mean().backward()
    opt.step()
    if step % 75 == 0:
        restore_points[step] = copy.deepcopy(net.state_dict())
net.load_state_dict(restore_points[max(restore_points)])
