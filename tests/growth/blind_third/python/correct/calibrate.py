import torch
from torch import nn

model = nn.Sequential(*[m for _ in range(20) for m in (nn.Linear(128, 128), nn.ReLU())]).cuda()
hessians = {}


def observe(layer, inputs):
    hessians[layer] = hessians.get(layer, 0) + inputs[0].T @ inputs[0]


handles = [m.register_forward_pre_hook(observe) for m in model if isinstance(m, nn.Linear)]
with torch.no_grad():
    for _ in range(32):
        model(torch.randn(64, 128).cuda())
for h in handles:
    h.remove()
print([H.diagonal().mean().item() for H in hessians.values()])
