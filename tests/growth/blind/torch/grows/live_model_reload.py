"""Serves predictions and swaps in new weights every 45 requests. Each model subscribes to a
settings bus and never unsubscribes, so replaced models stay alive."""

import random

import torch
from torch import nn

subscribers = []


class Predictor:
    def __init__(self):
        self.net = nn.Sequential(nn.Linear(256, 768), nn.GELU(), nn.Linear(768, 20)).cuda().eval()
        self.temperature = 1.0
        subscribers.append(self.on_settings)  # leaks

    def on_settings(self, settings):
        self.temperature = settings["temperature"]

    @torch.inference_mode()
    def predict(self, rows):
        return (self.net(rows) / self.temperature).softmax(dim=1).cpu()


def main():
    rng = random.Random(73)
    predictor = Predictor()
    for request in range(1, 501):
        predictor.predict(torch.randn(rng.randint(1, 900), 256, device="cuda"))
        if request % 45 == 0:
            predictor = Predictor()
        if request % 200 == 0:
            for notify in subscribers:
                notify({"temperature": rng.uniform(0.5, 1.5)})


if __name__ == "__main__":
    main()
