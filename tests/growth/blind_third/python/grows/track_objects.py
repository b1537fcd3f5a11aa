from dataclasses import dataclass
from typing import Optional

import torch


@dataclass
class Frame:
    features: torch.Tensor
    previous: Optional["Frame"]

    def motion(self):
        return (
            0.0
            if self.previous is None
            else (self.features - self.previous.features).abs().mean().item()
        )


def main():
    backbone = torch.nn.Conv2d(3, 16, 5, stride=2).cuda().requires_grad_(False)
    frame, moved = None, 0.0
    for _ in range(180):
        frame = Frame(backbone(torch.rand(1, 3, 96, 96).cuda()), frame)
        moved += frame.motion()
    print(moved)


main()
