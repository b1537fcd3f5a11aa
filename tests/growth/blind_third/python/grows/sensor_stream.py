import torch


class Detector(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.cell = torch.nn.LSTMCell(20, 128)
        self.out = torch.nn.Linear(128, 1)
        self.state = None

    def forward(self, frame):
        self.state = self.cell(frame, self.state)
        return self.out(self.state[0]).sigmoid()


det = Detector().cuda().eval()
for _tick in range(400):
    score = det(torch.randn(8, 20).cuda()).max().item()
print(score)
