import io

import torch
from torch import nn


def train(model):
    opt = torch.optim.Adam(model.parameters())
    history = []
    for _step in range(150):
        logits = model(torch.randn(64, 100).cuda())
        loss = nn.functional.cross_entropy(logits, torch.randint(200, (64,)).cuda())
        opt.zero_grad()
        loss.backward()
        opt.step()
        history.append({"loss": loss.item(), "logits": logits.detach()})
    return [h["loss"] for h in history]


@torch.no_grad()
def evaluate(model):
    return (
        sum(model(torch.randn(64, 100).cuda()).softmax(1).amax(1).mean().item() for _ in range(300))
        / 300
    )


model = nn.Sequential(nn.Linear(100, 128), nn.ReLU(), nn.Linear(128, 200)).cuda()
print(train(model)[-1])
print(evaluate(model.eval()))
torch.save(model.half().state_dict(), io.BytesIO())
