import cupy as cp
import numpy as np


def arnoldi(A, b, m):
    Q = [b / cp.sqrt((b * b).sum())]
    H = np.zeros((m + 1, m))
    for j in range(m):
        w = A @ Q[j]
        for i, q in enumerate(Q):
            h = (q * w).sum()
            w -= h * q
            H[i, j] = float(h)
        beta = cp.sqrt((w * w).sum())
        H[j + 1, j] = float(beta)
        Q.append(w / beta)
    return Q, H


A = cp.asarray(np.random.rand(2048, 2048).astype("f4"))
Q, H = arnoldi(A, cp.ones(2048, dtype="f4"), 48)
print(len(Q), np.trace(H))
