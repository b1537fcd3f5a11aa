import torch
from torch import nn

net = nn.Sequential(nn.Linear(128, 512), nn.ReLU(), nn.Linear(512, 10)).cuda()


def features(x):
    box = {}
    net[1].register_forward_hook(lambda m, i, o: box.update(value=o.clone()))
    with torch.no_grad():
        net(x)
    return box["value"]


for _batch in range(90):
    print(features(torch.randn(32, 128).cuda()).mean().item())
