import collections
import random

import torch
from torchvision.models import resnet18

random.seed(3)
net = resnet18(weights=None, num_classes=20).cuda().eval()
votes = collections.Counter()
with torch.inference_mode():
    for _album in range(40):
        photos = torch.rand(random.randint(1, 12), 3, 96, 96)
        votes.update(net((photos.cuda() - 0.45) / 0.22).argmax(1).tolist())
print(votes.most_common(3))
