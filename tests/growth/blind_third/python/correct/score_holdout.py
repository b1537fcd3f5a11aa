import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


@torch.no_grad()
def predict(model, loader):
    preds, targets = [], []
    for x, y in loader:
        preds.append(model(x.cuda()))
        targets.append(y.cuda())
    return torch.cat(preds), torch.cat(targets)


holdout = TensorDataset(torch.randn(6000, 40), torch.randn(6000, 12))
model = nn.Sequential(nn.Linear(40, 128), nn.ReLU(), nn.Linear(128, 12)).cuda().eval()
p, y = predict(model, DataLoader(holdout, batch_size=64))
r2 = 1 - (p - y).square().sum(0) / (y - y.mean(0)).square().sum(0)
print("R2", r2.mean().item(), "MAE", (p - y).abs().mean().item())
