"""Returns the hidden features behind each prediction. Every request registers another forward hook,
and each hook holds a feature map of its own for good."""

import torch
from torch import nn


class Explainer:
    def __init__(self):
        self.model = nn.Sequential(nn.Linear(128, 1024), nn.ReLU(), nn.Linear(1024, 5)).cuda()

    @torch.no_grad()
    def explain(self, inputs):
        captured = {}

        def capture(_module, _inputs, output):
            captured.setdefault("features", output)

        self.model[1].register_forward_hook(capture)  # leaks
        scores = self.model(inputs.cuda())
        return scores.cpu(), captured["features"].mean(dim=0).cpu()


if __name__ == "__main__":
    torch.manual_seed(14)
    explainer = Explainer()
    for _ in range(150):
        explainer.explain(torch.randn(16, 128))
