import random
from collections import OrderedDict

import torch


class Registry:
    def __init__(self, slots):
        self.slots, self.loaded = slots, OrderedDict()

    def get(self, tenant):
        if tenant not in self.loaded:
            if len(self.loaded) == self.slots:
                self.loaded.popitem(last=False)
            self.loaded[tenant] = torch.nn.Linear(256, 200).cuda()
        self.loaded.move_to_end(tenant)
        return self.loaded[tenant]


random.seed(5)
torch.set_grad_enabled(False)
registry = Registry(12)
for _n in range(240):
    answer = registry.get(random.randrange(60))(torch.randn(8, 256).cuda()).cpu()
print(answer.shape)
