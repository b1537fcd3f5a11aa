"""Embeds a stream of documents and writes them out in shards. Embeddings wait on the device only
until their shard has 4,096 rows."""

import io
import random

import torch


class ShardWriter:
    def __init__(self, rows_per_shard):
        self.rows_per_shard = rows_per_shard
        self.pending = []
        self.shards = 0

    def add(self, embeddings):
        self.pending.append(embeddings)
        if sum(len(part) for part in self.pending) >= self.rows_per_shard:
            self.flush()

    def flush(self):
        if self.pending:
            torch.save(torch.cat(self.pending).cpu(), io.BytesIO())
            self.pending.clear()
            self.shards += 1


rng = random.Random(30)
encoder = torch.nn.Linear(300, 128).cuda().requires_grad_(False)
writer = ShardWriter(4096)
for _ in range(560):
    documents = torch.randn(rng.randint(8, 64), 300, device="cuda")
    writer.add(torch.nn.functional.normalize(encoder(documents), dim=1))
writer.flush()
print(writer.shards, "shards")
