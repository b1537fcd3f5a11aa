import torch

encoder = torch.nn.Linear(300, 300).cuda()


@torch.no_grad()
def process(req):
    hidden = encoder(req["data"].cuda()).relu()
    if req["pool"] not in ("mean", "sum"):
        raise ValueError(f"unknown pooling {req['pool']}")
    return getattr(hidden, req["pool"])(0).cpu()


failures = []
for i in range(360):
    try:
        process({"data": torch.randn(100, 300), "pool": "cls" if i % 9 == 4 else "mean"})
    except ValueError as exc:
        failures.append((i, exc))
print(len(failures), "rejected")
