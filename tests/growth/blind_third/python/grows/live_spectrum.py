import cupy as cp
import numpy as np

WINDOW = 8192
taper = cp.asarray(np.hanning(WINDOW).astype("f4"))
audio = cp.zeros(WINDOW, dtype=cp.float32)
for _block in range(300):
    audio = cp.concatenate([audio, cp.asarray(np.random.randn(2048).astype("f4"))])
    level = float(cp.abs(cp.fft.rfft(audio[-WINDOW:] * taper)).max())
print(level)
