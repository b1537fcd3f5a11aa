import torch
import torch.nn.functional as F


class Retriever:
    def __init__(self):
        self.words = torch.nn.Embedding(8000, 256).cuda()
        self.proj = torch.nn.Linear(256, 384).cuda()
        self.shards = []

    @torch.no_grad()
    def encode(self, tokens):
        return F.normalize(self.proj(self.words(tokens.cuda()).mean(1)), dim=-1)

    def add(self, tokens):
        self.shards.append(self.encode(tokens))

    def search(self, tokens):
        q = self.encode(tokens)
        return torch.cat([q @ s.T for s in self.shards], 1).topk(5).indices.cpu()


r = Retriever()
for batch in torch.randint(8000, (10240, 32)).split(128):
    r.add(batch)
for _ in range(3):
    print(r.search(torch.randint(8000, (4, 12))))
