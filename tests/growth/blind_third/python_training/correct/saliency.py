import torch
import torchvision

model = torchvision.models.resnet50(weights=None).eval().to("cuda")
image = torch.rand(1, 3, 160, 160, device="cuda", requires_grad=True)
model(image)[0, 207].backward()
heat = image.grad.abs().amax(1)[0]
heat = (heat - heat.min()) / (heat.max() - heat.min() + 1e-8)
print(heat.cpu().numpy().shape)
