import numpy as np
import torch
import torch.nn as nn

features = torch.randn(2000, 30, device="cuda")
target = torch.rand(2000, 1, device="cuda").round()
oof = torch.zeros_like(target)
folds = np.array_split(np.random.default_rng(0).permutation(2000), 5)


def fit(rows):
    m = nn.Sequential(nn.Linear(30, 200), nn.ReLU(), nn.Linear(200, 1)).cuda()
    opt = torch.optim.Adam(m.parameters())
    x, y = features[rows], target[rows]
    for _ in range(30):
        opt.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(m(x), y).backward()
        opt.step()
    return m


for k, val in enumerate(folds):
    clf = fit(np.concatenate(folds[:k] + folds[k + 1 :]))
    with torch.no_grad():
        oof[val] = clf(features[val]).sigmoid()
print("brier", (oof - target).square().mean().item())
