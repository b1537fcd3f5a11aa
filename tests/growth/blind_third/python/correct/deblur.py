import torch

observed = torch.rand(256, 256, device="cuda")


def value_and_grad(x):
    x = x.detach().requires_grad_()
    blurred = (x + x.roll(1, 0) + x.roll(1, 1)) / 3
    f = (blurred - observed).square().sum() + 0.01 * x.square().sum()
    return f.detach(), torch.autograd.grad(f, x)[0]


def lbfgs(x, iters=50, m=12):
    pairs = []
    f, g = value_and_grad(x)
    for _ in range(iters):
        d, alphas = -g, []
        for s, y, rho in reversed(pairs):
            alphas.append(rho * (s * d).sum())
            d = d - alphas[-1] * y
        for (s, y, rho), a in zip(pairs, reversed(alphas)):
            d = d + s * (a - rho * (y * d).sum())
        s = 0.5 * d
        x = x + s
        f, new = value_and_grad(x)
        y, g = new - g, new
        pairs = [*pairs[-(m - 1) :], (s, y, 1 / ((s * y).sum() + 1e-10))]
    return x, f


print(lbfgs(observed.clone())[1].item())
