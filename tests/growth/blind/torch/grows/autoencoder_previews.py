"""Trains an autoencoder and keeps one preview for each epoch until the final report. Each preview
is a view that holds the whole reconstructed validation set on the device."""

import torch
from torch import nn


def main():
    torch.manual_seed(28)
    net = nn.Sequential(nn.Linear(784, 48), nn.ReLU(), nn.Linear(48, 784), nn.Sigmoid()).cuda()
    optimizer = torch.optim.Adam(net.parameters())
    training = torch.rand(1280, 784).cuda()
    validation = torch.rand(500, 784).cuda()
    previews = {}

    for epoch in range(10):
        for images in training.split(80):
            loss = nn.functional.mse_loss(net(images), images)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        with torch.no_grad():
            previews[epoch] = net(validation)[0].view(28, 28)  # leaks

    sheet = torch.cat(list(previews.values()), dim=1).cpu()
    previews.clear()
    torch.cuda.empty_cache()
    print(tuple(sheet.shape))


if __name__ == "__main__":
    main()
