import torch
import torch.nn as nn
import torch.nn.functional as F

DIM, HEADS, CONTEXT = 128, 4, 160


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = nn.LayerNorm(DIM)
        self.qkv = nn.Linear(DIM, 3 * DIM)
        self.mlp = nn.Sequential(nn.Linear(DIM, 256), nn.GELU(), nn.Linear(256, DIM))

    def forward(self, x, past):
        b, t, _ = x.shape
        q, k, v = self.qkv(self.norm(x)).view(b, t, 3, HEADS, -1).permute(2, 0, 3, 1, 4)
        if past is not None:
            k, v = torch.cat([past[0], k], 2), torch.cat([past[1], v], 2)
        a = F.softmax(q @ k.transpose(-1, -2) * q.size(-1) ** -0.5, -1) @ v
        x = x + a.transpose(1, 2).reshape(b, t, DIM)
        return x + self.mlp(x), (k, v)


tok, pos = nn.Embedding(96, DIM).cuda(), nn.Embedding(CONTEXT, DIM).cuda()
blocks = nn.ModuleList(Block() for _ in range(3)).cuda()
ids = torch.zeros(8, 1, dtype=torch.long, device="cuda")
kv = [None] * len(blocks)
with torch.no_grad():
    for t in range(CONTEXT - 1):
        x = tok(ids[:, -1:]) + pos.weight[t]
        for i, block in enumerate(blocks):
            x, kv[i] = block(x, kv[i])
        ids = torch.cat([ids, (x @ tok.weight.T).argmax(-1)], 1)
print(ids.cpu().shape)
