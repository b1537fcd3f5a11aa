import random
from concurrent.futures import ThreadPoolExecutor

import torch

ranker = (
    torch.nn.Sequential(torch.nn.Linear(200, 400), torch.nn.ReLU(), torch.nn.Linear(400, 1))
    .cuda()
    .eval()
)


def handle(candidates):
    with torch.inference_mode():
        return ranker(torch.randn(candidates, 200).cuda()).flatten().tolist()


random.seed(1)
with ThreadPoolExecutor(4) as pool:
    replies = list(pool.map(handle, [random.randint(10, 300) for _ in range(300)]))
print(len(replies), "served")
