import torch
from torch import nn

policy = nn.Sequential(nn.Linear(24, 64), nn.Tanh(), nn.Linear(64, 6)).cuda()
opt = torch.optim.Adam(policy.parameters(), 3e-4)


def rollout(horizon):
    steps = []
    for _ in range(horizon):
        obs = torch.randn(64, 24).cuda()
        with torch.no_grad():
            act = policy(obs) + 0.1 * torch.randn(64, 6, device="cuda")
        steps.append((obs, act, -act.square().sum(1)))
    return [torch.cat(col) for col in zip(*steps)]


for update in range(4):
    obs, act, reward = rollout(128)
    for _ in range(4):
        opt.zero_grad()
        ((policy(obs) - act).square().sum(1) * (reward - reward.mean())).mean().backward()
        opt.step()
    print(update, reward.mean().item())
