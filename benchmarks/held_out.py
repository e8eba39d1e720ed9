"""Score auto on files that its constants were not set on: python benchmarks/held_out.py DATA.

DATA holds these folders, as these packages install them:

- `caiman`: share/caiman of conda-forge's caiman 1.13.1
- `ViSP-images`: of Debian's visp-images-data 3.5.0
- `prim`: test/prim of Debian's eso-midas-testdata 22.02
- `sdeconv`: the package sdeconv 1.0.4
- `sima`, `thunder`: of the source archives of sima 1.3.2 and thunder-python 0.5.1
- `hyperspy`, `nitime`: of Debian 12's python3-hyperspy and python3-nitime
- `pymca`, `fityk`: share/pymca and share/fityk of Debian 12's pymca-data and fityk

Sections may follow: noise, pictures, blur. The pictures' peer needs the package bm3d.
"""

import sys
from pathlib import Path

import common as bench  # isort: skip
import imageio.v3 as iio
import nibabel
import numpy as np
import tifffile
from astropy.io import fits
from jobs import richardson_lucy
from scipy import ndimage
from skimage import color, data, restoration

import bgpipe


def exposures(folder):
    """Yield a name, and triples of a frame and two references whose noises are independent."""

    def among(frames):
        return frames[0] * 1.0, frames[1::2].mean(axis=0), frames[2::2].mean(axis=0)

    def still(name, count):  # the camera starts to move after these frames
        paths = sorted(folder.glob(f"ViSP-images/{name}/*.pgm"))[:count]
        return [among(np.array([iio.imread(path) for path in paths]))]

    def neighbours(movie, places):
        return [among(movie[[k, k - 1, k - 2, k + 1, k + 2]]) for k in places]

    def thinned(counts):  # photons that are shared out at random make independent exposures
        shares = np.random.default_rng(1000).multinomial(counts.astype(int), [0.5, 0.25, 0.25])
        return [np.moveaxis(shares * [1.0, 2, 2], -1, 0)]

    for name, file in {"Two-photon, 60×80": "demoMovie", "Endoscope": "data_endoscope"}.items():
        movie = tifffile.imread(folder / f"caiman/example_movies/{file}.tif")
        yield name, neighbours(movie, range(50, 1000, 100))
    scanned = ~np.fromfile(folder / "caiman/testdata/2d_sbx.sbx", "u2").reshape(-1, 512, 796)
    yield "Two-photon, 512×796", [among(scanned)]
    yield "Video camera, a poster", still("cube", 15)
    yield "Video camera, an ellipse", still("ellipse-1", 7)
    yield "X-ray counts, ROSAT", thinned(fits.getdata(folder / "prim/rosat.mt"))
    yield "X-ray counts, XMM-Newton", thinned(fits.getdata(folder / "prim/image_M12c.fits"))
    movie = tifffile.imread(folder / "sima/tests/data/example.tif")
    yield "Two-photon, 128×256", neighbours(movie, range(2, 18, 5))
    paths = sorted(folder.glob("thunder/utils/data/fish/images/*.tif"))
    yield "Light sheet", neighbours(np.array([tifffile.imread(p)[0] for p in paths]), (2, 7, 12))
    series = (folder / "hyperspy/tests/io/FEI_old/64x64x5_TEM_preview_1.ser").read_bytes()
    movie = np.ndarray((5, 64, 64), "f4", series, 158, (16442, 256, 4))  # between the headers
    yield "Electron microscope", neighbours(movie, [2])
    movie = nibabel.load(folder / "nitime/data/fmri1.nii.gz").get_fdata().T
    yield "Functional MRI, 18×10×10", neighbours(movie, range(5, 38, 5))
    for name, counts in {
        "X-ray fluorescence, steel": np.loadtxt(folder / "pymca/Steel.spe", skiprows=4).ravel(),
        "X-ray fluorescence, a film": np.loadtxt(folder / "pymca/XRFSpectrum.mca"),
        "X-ray diffraction": np.loadtxt(folder / "fityk/samples/SiC_Zn.dat")[:, 1],
    }.items():
        yield name, thinned(counts)


def noise(folder):
    columns = (
        "frames",
        "BayesShrink",
        "Gaussian, best",
        "non-local means, best",
        "stationary",
        "auto",
    )
    bench.header("Real noise: gain in dB", *columns)
    for name, triples in exposures(folder):

        def gain(method, triples=triples):
            """For independent a and b, the mean of (x − a)(x − b) is x's mean squared error."""
            before, after = (
                sum(np.mean(((x := f(y)) - a) * (x - b)) for y, a, b in triples)
                for f in (np.asarray, method)
            )
            return 10 * np.log10(before / after)

        deviation = np.sqrt(np.mean([np.mean((y - a) * (y - b)) for y, a, b in triples]))
        gains = (
            gain(bench.bayes_shrink),
            max(
                gain(lambda y, s=s: ndimage.gaussian_filter(y, s)) for s in np.geomspace(0.2, 8, 17)
            ),
            max(
                gain(lambda y, h=h: restoration.denoise_nl_means(np.atleast_2d(y), 5, 6, h))
                for h in deviation * np.geomspace(0.25, 8, 11)
            ),
            gain(lambda y: bgpipe.denoise(y, basis="stationary").x),
            gain(lambda y: bgpipe.denoise(y).x),
        )
        bench.row(name, *(f"{value:+.2f}" for value in gains))


def photographs(folder):
    """Return grey pictures that neither the network nor the schedules have seen."""
    names = "Klimt/Klimt.png", "Solvay/Solvay_conference_1927_Version2_640x440.png"
    names += "mire-2/image.0001.pgm", "mbt-depth/castel/castel/image_0000.pgm"
    pictures = [iio.imread(folder / "ViSP-images" / name) for name in names]
    pictures += [data.coins(), data.moon(), data.page(), data.clock()]
    return [
        (255 * color.rgb2gray(x[..., :3]) if x.ndim == 3 else x * 1.0)[:384, :384] for x in pictures
    ]


def pictures(folder):
    import bm3d

    rng, clean = np.random.default_rng(1000), photographs(folder)
    bench.header("Eight pictures: mean PSNR in dB", "σ", "stationary", "auto", "BM3D, told σ")
    for sigma in (15, 25, 50):
        scores = []
        for x in clean:
            y = rng.normal(x, sigma)
            ours = (bgpipe.denoise(y, basis=basis).x for basis in ("stationary", "auto"))
            scores.append(
                [bench.psnr(x, e) for e in (*ours, 255 * bm3d.bm3d(y / 255, sigma / 255))]
            )
        bench.row(sigma, *(f"{value:.2f}" for value in np.mean(scores, axis=0)))


def blur(folder):
    rng, clean = np.random.default_rng(1000), photographs(folder)
    columns = "PSF's width, told over true", "Richardson-Lucy, best", "auto", "auto's worst"
    bench.header("Eight pictures, with shot noise and hot pixels: gain in dB", *columns)
    for error in (0.8, 1, 1.25, None):
        gains = []
        for x, width in zip(clean, np.linspace(1, 2.5, len(clean)), strict=True):
            y = rng.poisson(20 * ndimage.convolve(x, bgpipe.gaussian_psf(width**2))) / 20
            before, y = bench.psnr(x, y), np.where(rng.random(x.shape) < 3e-4, 400, y)
            told = bgpipe.gaussian_psf((width * (error or 1)) ** 2)
            mended = np.where(y == 400, ndimage.median_filter(y, 3), y)  # for the peer alone
            estimates = (
                richardson_lucy(mended, told, x),
                bgpipe.deconvolve(y, told if error else "gaussian").x,
            )
            gains.append([bench.psnr(x, estimate) - before for estimate in estimates])
        cells = *np.mean(gains, axis=0), np.min(gains, axis=0)[1]
        bench.row(error or "not told; the peer is", *(f"{value:+.2f}" for value in cells))

    y, psf, x = (
        tifffile.imread(folder / f"sdeconv/data/pollen{part}.tif") * 1.0
        for part in ("_poisson_noise_blurred", "_psf", "")
    )
    psf = bgpipe.prepare_psf(psf, y.shape)
    estimates = y, richardson_lucy(y, psf, x), bgpipe.deconvolve(y, psf).x
    bench.header("A pollen stack: SNR in dB", "input", "Richardson-Lucy, best", "auto")
    bench.row(*(f"{bench.snr(x, estimate):.2f}" for estimate in estimates))


if __name__ == "__main__":
    sections = {f.__name__: f for f in (noise, pictures, blur)}
    for section in sys.argv[2:] or sections:
        sections[section](Path(sys.argv[1]))
