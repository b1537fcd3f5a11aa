"""Filters signals of a few lengths with torch.fft. The leak: a cache whose keys never repeat."""

import sys

import torch

LEAK = "leak" in sys.argv

spectra = {}
for step in range(120):
    length = 1024 << step % 3
    signal = torch.randn(8, length, device="cuda")
    spectrum = torch.fft.rfft(signal)  # kept
    spectra[step if LEAK else length] = spectrum
    energy = torch.fft.irfft(spectrum * 0.5).square().sum().item()
print(energy > 0)
