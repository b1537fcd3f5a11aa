import torch

length = torch.ones(4096, device="cuda", requires_grad=True)
theta = torch.full((4096,), 0.6, device="cuda")
omega = torch.zeros_like(theta)
for _ in range(400):
    omega = omega - 0.005 * 9.81 / length * theta.sin()
    theta = theta + 0.005 * omega
theta.square().sum().backward()
print("sensitivity", length.grad.mean().item())
