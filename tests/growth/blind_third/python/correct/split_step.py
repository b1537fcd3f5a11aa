import cupy as cp
import numpy as np

N, dt = 256, 1e-3
x = cp.asarray(np.linspace(-8, 8, N, endpoint=False))
k = cp.asarray(2 * np.pi * np.fft.fftfreq(N, 16 / N))
V = 0.5 * (x[:, None] ** 2 + x[None, :] ** 2)
kinetic = cp.exp(-0.5j * dt * (k[:, None] ** 2 + k[None, :] ** 2))
psi = cp.exp(-V).astype(cp.complex128)
mass = []
for n in range(300):
    psi = cp.fft.ifft2(kinetic * cp.fft.fft2(psi))
    psi *= cp.exp(-1j * dt * (V + 50 * cp.abs(psi) ** 2))
    if n % 25 == 0:
        mass.append(float((cp.abs(psi) ** 2).sum()))
print(mass)
