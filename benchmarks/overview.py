"""Draw the README's picture, docs/overview.png, from PyWavelets' photographs and a simulation."""

from pathlib import Path

import numpy as np
import pywt.data
from matplotlib import rc_context
from scipy import ndimage

import bgpipe
from bgpipe.figures import style

rng = np.random.default_rng(0)
dim = rng.poisson(pywt.data.camera()[70:270, 170:370] / 12)
soft = rng.normal(ndimage.gaussian_filter(pywt.data.ascent()[120:320, 210:410] * 1.0, 1.6), 1.5)
spikes = (rng.random(2000) < 0.03) * rng.uniform(0.7, 1.5, 2000)
trace = rng.normal(np.convolve(spikes, 0.92 ** np.arange(80))[:2000], 0.15)
pairs = {
    "denoise(y)": (dim, bgpipe.denoise(dim).x),
    "deconvolve(y, psf)": (soft, bgpipe.deconvolve(soft, bgpipe.gaussian_psf(1.6**2)).x),
    'deconvolve(y, "exponential")': (trace[:400], bgpipe.deconvolve(trace, "exponential").x[:400]),
}

with rc_context(style.RC):
    figure = style.new_figure(4.6)
    for column, (call, (y, x)) in zip(figure.subplots(2, 3).T, pairs.items(), strict=True):
        for ax, values, title in zip(column, (y, x), ("y", call), strict=True):
            if y.ndim == 1:
                ax.plot(values, color=style.PALETTE[0], linewidth=0.7)
            else:
                ax.imshow(values, "gray", vmin=0, vmax=np.quantile(x, 0.999))
            ax.set(title=title, xticks=[], yticks=[], frame_on=False, box_aspect=1)
    figure.savefig(Path(__file__).parents[1] / "docs/overview.png", dpi=110)
