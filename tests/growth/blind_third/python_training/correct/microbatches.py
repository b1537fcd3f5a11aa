import torch
from torch import nn

ACCUM = 8
model = nn.Sequential(nn.LayerNorm(96), nn.Linear(96, 384), nn.GELU(), nn.Linear(384, 96)).cuda()
opt = torch.optim.AdamW(model.parameters())
running = torch.zeros((), device="cuda")
for i in range(192):
    seq = min(128, 16 * (1 + i // 16))
    x = torch.randn(8, seq, 96).cuda()
    with torch.autocast("cuda", dtype=torch.float16):
        loss = nn.functional.mse_loss(model(x), x) / ACCUM
    loss.backward()
    running += loss.detach()
    if (i + 1) % ACCUM == 0:
        opt.step()
        opt.zero_grad(set_to_none=True)
        print(i, running.item())
        running.zero_()
