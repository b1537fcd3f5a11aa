"""A correct PyTorch training loop."""

import torch

model = torch.nn.Sequential(torch.nn.Linear(256, 1024), torch.nn.ReLU(), torch.nn.Linear(1024, 1))
model.cuda()
optimizer = torch.optim.Adam(model.parameters())
for _ in range(30):
    inputs = torch.randn(512, 256, device="cuda")
    loss = (model(inputs) - inputs[:, :1]).square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
print(f"loss {loss.item():.3f}, reserved {torch.cuda.memory_reserved()}")
