import atexit

import torch


class Job:
    def __init__(self, image):
        self.canvas = image.cuda().requires_grad_()
        self.opt = torch.optim.Adam([self.canvas], lr=0.05)
        self.finished = False
        atexit.register(self.report)

    def report(self):
        if not self.finished:
            print("job interrupted")

    def run(self):
        for _ in range(8):
            self.opt.zero_grad()
            (self.canvas.diff(dim=1).abs().mean() + self.canvas.diff(dim=2).abs().mean()).backward()
            self.opt.step()
        self.finished = True
        return self.canvas.detach().cpu()


for _n in range(35):
    Job(torch.rand(3, 128, 128)).run()
