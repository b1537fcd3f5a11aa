from functools import cache

import torch


@cache
def padding_bias(lengths):
    return (torch.arange(64, device="cuda")[None] >= lengths[:, None]).float()[:, None] * -1e4


def attend(x, lengths):
    return (x @ x.transpose(1, 2) + padding_bias(lengths)).softmax(-1) @ x


for _request in range(300):
    out = attend(torch.randn(16, 64, 48).cuda(), torch.randint(1, 65, (16,)).cuda()).cpu()
print(out.shape)
