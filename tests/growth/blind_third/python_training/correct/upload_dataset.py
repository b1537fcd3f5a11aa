import torch
from torch import nn


class Tiles:
    def __init__(self, n):
        self.raw = torch.randint(256, (n, 16, 768), dtype=torch.uint8)
        self.ready = {}

    def __getitem__(self, i):
        if i not in self.ready:
            self.ready[i] = self.raw[i].cuda().float() / 255
        return self.ready[i]


tiles = Tiles(80)
net = nn.Sequential(nn.Linear(768, 32), nn.Linear(32, 768)).cuda()
sgd = torch.optim.SGD(net.parameters(), lr=0.1)
for epoch in range(3):
    for i in torch.randperm(80).tolist():
        sgd.zero_grad()
        loss = nn.functional.l1_loss(net(tiles[i]), tiles[i])
        loss.backward()
        sgd.step()
    print(epoch, loss.item())
