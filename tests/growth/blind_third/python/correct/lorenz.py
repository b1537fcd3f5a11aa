import torch


def rhs(u):
    x, y, z = u.unbind(-1)
    return torch.stack([10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z], -1)


def odeint(f, u, dt, n):
    path = [u]
    for _ in range(n):
        a = f(u)
        b = f(u + dt / 2 * a)
        c = f(u + dt / 2 * b)
        d = f(u + dt * c)
        u = u + dt / 6 * (a + 2 * b + 2 * c + d)
        path.append(u)
    return torch.stack(path)


solution = odeint(rhs, torch.randn(2048, 3, device="cuda"), 0.01, 200)
print(solution.std(1).cpu()[::40])
