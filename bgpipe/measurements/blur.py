"""The blur that a user describes: by a file, a width, a microscope, or a family to estimate."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bgpipe import files
from bgpipe.api import checks
from bgpipe.api.axes import Layout
from bgpipe.files import Measurement, Selection
from bgpipe.fitting import bead
from bgpipe.measurements.options import Options
from bgpipe.model import psfs

_PICTURES = "png", "jpeg", "tiff", "fits"
_IMMERSIONS = 1.0, 1.33, 1.515  # air, water and oil


def kernel(
    options: Options, source: Measurement, layout: Layout
) -> tuple[NDArray | str | None, list[str]]:
    """Return the PSF for a measurement, and what was done to prepare it."""
    shape, letters = _signal(layout)
    steps = [source.spacing.get(letter) for letter in letters]
    # One width is in pixels along X, and follows the voxel's shape along the other axes.
    unit = source.spacing.get("X")
    stretch = np.array([unit / step if unit and step else 1.0 for step in steps])
    if options.eta is not None:
        if not 0 <= options.eta <= max(shape) ** 2:
            raise ValueError(
                f"eta is a variance in pixels², and {options.eta} does not suit the data"
            )
        return _gaussian(np.sqrt(options.eta) * stretch, shape), []
    if options.fwhm:
        widths = _for_each_axis(options.fwhm, shape, "--fwhm")
        if not ((widths >= 0) & (widths <= (shape if len(options.fwhm) > 1 else max(shape)))).all():
            raise ValueError(
                f"--fwhm is in pixels, and {options.fwhm} does not suit data of shape {shape}"
            )
        return _gaussian(widths / psfs.FWHM * (stretch if len(options.fwhm) == 1 else 1), shape), []
    if options.optics:
        stated = tuple(filter(None, steps)) if source.is_in_microns else ()
        return _microscope(options, shape, letters, stated), []
    if options.psf_file is None:
        return None if options.psf is None else str(options.psf), []
    return _from_file(options, options.psf_file, layout)


def _signal(layout: Layout) -> tuple[tuple[int, ...], str]:
    """Return a slice's shape and labels, without its axes of length 1."""
    long = [axis for axis in layout.signal if layout.shape[axis] > 1] or layout.signal[-1:]
    return tuple(layout.shape[a] for a in long), "".join(layout.labels[a] for a in long)


def _gaussian(deviations: NDArray, shape: tuple[int, ...]) -> NDArray:
    """Return it, cut down to the data's size."""
    psf = psfs.gaussian(np.minimum(deviations, shape))
    cuts = [max(k - n + 1, 0) // 2 for k, n in zip(psf.shape, shape, strict=True)]
    psf = psf[tuple(slice(c, k - c) for c, k in zip(cuts, psf.shape, strict=True))]
    return psf / psf.sum()


def _microscope(
    options: Options, shape: tuple[int, ...], letters: str, stated: tuple[float, ...]
) -> NDArray:
    from bgpipe.model.optics import microscope_psf

    na, wavelength = options.na or 0, options.wavelength or 0
    if len(shape) == 1 or not (0 < na < 2 and 100 <= wavelength <= 3000):
        raise ValueError("--optics needs an image or a stack, --na, and --wavelength in nanometres")
    index = options.refractive_index or next((n for n in _IMMERSIONS if n > na), 0)
    if not index > na:
        raise ValueError(f"--refractive-index must be above the numerical aperture, {na}")
    if not options.pixel_size and len(stated) < len(shape):
        raise ValueError(
            "the file does not state its pixel size along every axis; give --pixel-size"
        )
    spacing = _for_each_axis(options.pixel_size or stated, shape, "--pixel-size")
    if not (spacing > 0).all():
        raise ValueError(f"--pixel-size must be above 0, not {options.pixel_size}")
    order = np.argsort([letter != "Z" for letter in letters], stable=True)  # the optical axis first
    is_confocal, limit = options.optics == "confocal", np.take(shape, order).tolist()
    psf = microscope_psf(na, wavelength / 1000, spacing[order].tolist(), index, is_confocal, limit)
    return psf.transpose(np.argsort(order))


def _from_file(options: Options, path: Path, layout: Layout) -> tuple[NDArray, list[str]]:
    name, is_matrix = options.psf_variable, len(_signal(layout)[0]) > 1
    columns = (name,) if name else ()
    wanted = Selection(
        name, columns, is_matrix, options.decimal, options.max_samples, flag="--psf-variable"
    )
    stored, done = files.read(path, wanted), list[str]()
    psf = checks.samples(stored.data, f"the PSF in {path}")
    if stored.channel_axis is not None:
        psf, *others = np.moveaxis(psf, stored.channel_axis, 0)
        if not all(np.array_equal(psf, other) for other in others):
            raise ValueError(f"the PSF in {path} differs between channels; give a grey one")
    shape, _ = _signal(Layout.of(layout.shape, layout.labels, psf=psf))
    if psf.squeeze().ndim == len(shape) - 1 > 0:
        raise ValueError(
            f"the PSF has one dimension fewer than the data, of shape {shape}; "
            "for a batch, name its axis with --channel-axis or --axes"
        )
    is_picture = stored.kind in _PICTURES and psf.squeeze().ndim == len(shape)
    if is_picture and not (options.raw_psf or options.causal):
        try:
            psf, done = bead.prepared(psf.squeeze(), shape)
        except ValueError as error:
            raise ValueError(f"{path}: {error}; --raw-psf uses it as it is") from None
    if options.normalize_psf:
        if abs(psf.sum()) <= 1e-3 * np.abs(psf).sum():
            raise ValueError(f"the PSF in {path} sums to zero, so it cannot be normalised")
        psf = psf / psf.sum()
    psf = np.flip(psf) if options.flip_psf else psf
    return psfs.causal(psf) if options.causal else psf, done


def _for_each_axis(values: tuple[float, ...], shape: tuple[int, ...], option: str) -> NDArray:
    if len(values) not in (1, len(shape)):
        raise ValueError(f"{option} takes one value, or one for each axis of shape {shape}")
    return np.broadcast_to(np.array(values, float), len(shape))
