"""Data and measures that tests share, written independently of the package."""

import numpy as np


def snr(truth, estimate):
    error = np.linalg.norm(truth - estimate)
    return 20 * np.log10(np.linalg.norm(truth) / error) if error else np.inf


def spikes(rng, shape, p):
    return rng.standard_normal(shape) * (rng.random(shape) < p)


def noisy(rng, clean, isnr):
    return clean + rng.standard_normal(clean.shape) * np.sqrt(np.mean(clean**2) / 10 ** (isnr / 10))


def ricker(frequency):
    reach = int(1.6 / frequency)
    phase = (np.pi * frequency * np.arange(-reach, reach + 1)) ** 2
    return (1 - 2 * phase) * np.exp(-phase)
