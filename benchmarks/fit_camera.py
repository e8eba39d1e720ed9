"""Choose ``bgpipe.api.colour._PROCESSED`` on a simulated camera.

    python benchmarks/fit_camera.py PICTURES

PICTURES is a folder of colour photographs. It prints the mean PSNR under each factor.
"""

import io
import sys
from pathlib import Path

import common as bench  # isort: skip
import numpy as np
from PIL import Image
from scipy import ndimage

import bgpipe
from bgpipe.api import colour

BAYER = np.array([[0, 1], [1, 2]])
TENT = np.outer([1, 2, 1], [1, 2, 1])[..., None]


def photograph(rng, light, photons, saturation, sharpening, quality):
    """Count photons under a mosaic, demosaic, raise the colour, compress the range and sharpen."""
    seen = np.eye(3)[np.tile(BAYER, np.array(light.shape[:2]) // 2)]
    raw = seen * rng.normal(rng.poisson(light * photons), 3) / photons
    plain = ndimage.convolve(raw, TENT) / ndimage.convolve(seen, TENT)
    differences = seen * (raw - plain[..., 1:2])
    rgb = plain[..., 1:2] + ndimage.convolve(differences, TENT) / ndimage.convolve(seen, TENT)
    grey = rgb.mean(axis=2, keepdims=True)
    rgb = (grey + saturation * (rgb - grey)).clip(0, 1) ** (1 / 2.2)
    rgb += sharpening * (rgb - ndimage.gaussian_filter(rgb, (1, 1, 0)))
    stored = Image.fromarray((255 * rgb).round().clip(0, 255).astype("uint8"))
    stored.save(file := io.BytesIO(), "jpeg", quality=quality, subsampling=1)
    return np.asarray(Image.open(file), float)


def main(folder):
    rng, pairs = np.random.default_rng(0), []
    for path in sorted(Path(folder).glob("*.jpg"))[::2]:
        picture = Image.open(path).convert("RGB")
        part = np.asarray(picture.reduce(max(picture.width // 900, 1)))[100:420, 200:520]
        settings = (
            rng.uniform(200, 1500),
            rng.uniform(1, 1.5),
            rng.uniform(0, 1),
            int(rng.integers(90, 99)),
        )
        frames = [photograph(rng, 0.02 + 0.8 * (part / 255) ** 2.2, *settings) for _ in range(20)]
        pairs.append((frames[0], np.mean(frames[1:], axis=0)))
    bench.row("input", f"{np.mean([bench.psnr(x, y) for y, x in pairs]):.2f}")
    for colour._PROCESSED in (1, 1.25, 1.5, 1.75, 2, 2.5, 3):
        scores = [bench.psnr(x, bgpipe.denoise(y, channel_axis=2).x) for y, x in pairs]
        bench.row(colour._PROCESSED, f"{np.mean(scores):.2f}")


if __name__ == "__main__":
    main(sys.argv[1])
