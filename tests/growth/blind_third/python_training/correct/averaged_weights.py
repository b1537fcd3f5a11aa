import torch
from torch import nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

net = nn.Sequential(nn.Linear(64, 512), nn.SiLU(), nn.Linear(512, 8)).cuda()
opt = torch.optim.SGD(net.parameters(), 0.01, momentum=0.9)
ema = AveragedModel(net, multi_avg_fn=get_ema_multi_avg_fn(0.99))
swa = None
X, Y = torch.randn(1024, 64).cuda(), torch.randn(1024, 8).cuda()
for epoch in range(16):
    for x, y in zip(X.split(128), Y.split(128)):
        opt.zero_grad()
        nn.functional.mse_loss(net(x), y).backward()
        opt.step()
        ema.update_parameters(net)
    if epoch >= 10:
        if swa is None:
            swa = AveragedModel(net)
        swa.update_parameters(net)
with torch.no_grad():
    print([(m(X) - Y).abs().mean().item() for m in (net, ema, swa)])
