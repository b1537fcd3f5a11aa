import copy
import random
from collections import deque

import torch
from torch import nn

q = nn.Sequential(nn.Linear(128, 64), nn.ReLU(), nn.Linear(64, 4)).cuda()
target = copy.deepcopy(q)
opt = torch.optim.RMSprop(q.parameters())
replay = deque(maxlen=300)
obs = torch.randn(128).cuda()
for t in range(700):
    action = random.randrange(4)
    nxt = torch.randn(128).cuda()
    replay.append((obs, action, random.random(), nxt))
    obs = nxt
    if t >= 64 and t % 4 == 0:
        s, a, r, s2 = zip(*random.sample(replay, 32))
        with torch.no_grad():
            y = torch.tensor(r).cuda() + 0.99 * target(torch.stack(s2)).amax(1)
        pred = (q(torch.stack(s)) * torch.eye(4)[list(a)].cuda()).sum(1)
        opt.zero_grad()
        nn.functional.smooth_l1_loss(pred, y).backward()
        opt.step()
    if t % 100 == 0:
        target.load_state_dict(q.state_dict())
