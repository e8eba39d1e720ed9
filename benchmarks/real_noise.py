"""Measure auto on real noise: python benchmarks/real_noise.py DATA.

DATA holds the folders confocal, widefield and camera_noise, each with pairs NAME_noisy.png and
NAME_mean.png; the folder set12; and fish.wav.
"""

import io
import sys
from pathlib import Path

import common as bench  # isort: skip
import imageio.v3 as iio
import numpy as np
from common import psnr
from PIL import Image
from scipy import fft, ndimage
from scipy.io import wavfile
from skimage import data

import bgpipe
from bgpipe.fitting.noise import fit_noise


def denoised(y, **options):
    return bgpipe.denoise(y, channel_axis=2 if y.ndim == 3 else None, **options).x


def as_jpeg(y):
    file = io.BytesIO()
    Image.fromarray(y.round().clip(0, 255).astype("uint8")).save(file, "jpeg", quality=75)
    return np.asarray(Image.open(file), float)


def pairs(folder):
    bench.header(
        "Real pairs: mean PSNR in dB", "files", "input", 'noise="white"', "stationary", "auto"
    )
    for name in ("confocal", "widefield", "camera_noise"):
        rows = []
        for path in sorted(folder.glob(f"{name}/*_noisy.png")):
            y, x = (iio.imread(str(path).replace("noisy", end)) * 1.0 for end in ("noisy", "mean"))
            estimates = [
                y,
                denoised(y, noise="white"),
                denoised(y, basis="stationary"),
                denoised(y),
            ]
            if name == "widefield":  # whose means were rescaled
                estimates = [np.polyval(np.polyfit(e.ravel(), x.ravel(), 1), e) for e in estimates]
            rows.append([psnr(x, estimate) for estimate in estimates])
        bench.row(f"{name} ({len(rows)})", *(f"{value:.2f}" for value in np.mean(rows, axis=0)))


def simulated(folder):
    rng = np.random.default_rng(1000)
    grey = [iio.imread(path) * 1.0 for path in sorted(folder.glob("set12/*.png"))]
    colour = [iio.imread(path) * 1.0 for path in sorted(folder.glob("camera_noise/*_mean.png"))]
    colour += [data.immunohistochemistry() * 1.0, data.stereo_motorcycle()[0] * 1.0]

    def row(name, signals, spoil, baseline=lambda y: y):
        gains = [psnr(x, denoised(y := spoil(x))) - psnr(x, baseline(y)) for x in signals]
        bench.row(name, f"{np.mean(gains):+.2f}", f"{min(gains):+.2f} to {max(gains):+.2f}")

    def smoothed(x):
        noise = ndimage.gaussian_filter(rng.standard_normal(x.shape), 0.8)
        return x + 20 * noise / noise.std()

    def with_hiss(x, isnr):
        spectrum = fft.rfft(rng.standard_normal(x.size))
        hiss = fft.irfft(np.r_[0, spectrum[1:] / np.sqrt(np.arange(1, spectrum.size))], x.size)
        return x + hiss * x.std() / hiss.std() / 10 ** (isnr / 20)

    def by_channel(y):
        return np.stack([denoised(y[..., c], basis="stationary") for c in range(3)], axis=2)

    bench.header("Added noise: gain in dB", "signal and noise", "mean", "range")
    row("Set12, σ = 20 smoothed over 0.8 px", grey, smoothed)
    for name, pictures, sigmas in ("Set12", grey, (5, 10, 15)), ("Colour", colour, (10, 20)):
        for sigma in sigmas:
            row(
                f"{name}, σ = {sigma}, then JPEG 75",
                pictures,
                lambda x, s=sigma: as_jpeg(rng.normal(x, s)),
            )
    row("Colour, σ = 25, over wavelets by channel", colour, lambda x: rng.normal(x, 25), by_channel)
    speech = [wavfile.read(folder / "fish.wav")[1] * 1.0] * 3
    for isnr in (20, 10, 0):
        row(f"Speech, pink hiss at {isnr} dB", speech, lambda x, isnr=isnr: with_hiss(x, isnr))


def cost(_):
    bench.header("Time in ms", "size", "fitting the noise", "wavelets with var_e given")
    for tiles in (1, 4):
        y = np.random.default_rng(0).normal(np.tile(data.camera(), (tiles, tiles)), 20)
        jobs = lambda y=y: fit_noise(y), lambda y=y: denoised(y, var_e=400, basis="stationary")
        bench.row(
            "×".join(map(str, y.shape)), *(f"{1e3 * bench.timed(job, 5)[0]:.1f}" for job in jobs)
        )


if __name__ == "__main__":
    for section in (pairs, simulated, cost):
        section(Path(sys.argv[1]))
