import torch
from torch import nn

model = nn.Sequential(nn.Linear(80, 256), nn.ReLU(), nn.Linear(256, 80)).cuda().eval()
total = 0
for n in range(1, 201):
    x = torch.randn(64, 80).cuda()
    err = nn.functional.mse_loss(model(x), x)
    total += err
    if n % 50 == 0:
        print(n, total.item() / n)
