import pathlib
import tempfile

import torch


def build():
    return torch.nn.Sequential(*[torch.nn.Linear(192, 192) for _ in range(12)])


with tempfile.TemporaryDirectory() as d:
    for n in range(10):
        torch.save(build().state_dict(), f"{d}/epoch{n}.pt")
    paths = sorted(pathlib.Path(d).glob("*.pt"))
    mean = {}
    for path in paths:
        for name, w in torch.load(path, map_location="cuda").items():
            mean[name] = mean.get(name, 0) + w / len(paths)
    model = build().cuda()
    model.load_state_dict(mean)
    print(model(torch.ones(1, 192).cuda()).norm().item())
