import cupy as cp


def neighbours(u):
    return u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]


def smooth(u, f, h):
    for _ in range(3):
        u[1:-1, 1:-1] = 0.2 * u[1:-1, 1:-1] + 0.2 * (neighbours(u) + h * h * f[1:-1, 1:-1])


def vcycle(u, f, h):
    smooth(u, f, h)
    if len(u) > 5:
        r = cp.zeros_like(u)
        r[1:-1, 1:-1] = f[1:-1, 1:-1] + (neighbours(u) - 4 * u[1:-1, 1:-1]) / h**2
        coarse = r[::2, ::2].copy()
        r[::2, ::2] = vcycle(cp.zeros_like(coarse), coarse, 2 * h)
        r[1::2, ::2] = (r[:-2:2, ::2] + r[2::2, ::2]) / 2
        r[:, 1::2] = (r[:, :-2:2] + r[:, 2::2]) / 2
        u += r
        smooth(u, f, h)
    return u


u, f = cp.zeros((513, 513)), cp.ones((513, 513))
for cycle in range(12):
    print(cycle, float(vcycle(u, f, 1 / 512).max()))
