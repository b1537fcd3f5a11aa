"""A server whose requests wait for each other between their lines."""

import asyncio
import sys

import torch
from torch import nn

model = nn.Sequential(nn.Linear(64, 256), nn.ReLU(), nn.Linear(256, 8)).cuda()
kept = []


async def answer():
    request = torch.randn(64, 64, device="cuda")
    await asyncio.sleep(0)
    with torch.no_grad():
        return model(request)


async def keep():
    kept.append(await answer())


async def keeps_answers():
    for _ in range(5):
        await asyncio.gather(*(keep() for _ in range(40)))


async def reads_answers_back():
    for output in await asyncio.gather(*(answer() for _ in range(300))):
        output.cpu()


asyncio.run(globals()[sys.argv[1]]())
