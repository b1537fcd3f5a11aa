import cupy as cp

T = cp.zeros((256, 256), dtype=cp.float32)
T[100:150, 100:150] = 400
probe = []
for _step in range(200):
    T = T + 0.2 * (
        cp.roll(T, 1, 0) + cp.roll(T, -1, 0) + cp.roll(T, 1, 1) + cp.roll(T, -1, 1) - 4 * T
    )
    probe.append(T[128, 90:91])
print(float(probe[-1].sum()))
