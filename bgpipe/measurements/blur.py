"""The blur that a user describes: by a file, a width, a microscope, or a family to estimate."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bgpipe import files
from bgpipe.api import checks
from bgpipe.files import Measurement, Selection
from bgpipe.fitting import bead
from bgpipe.model import psfs
from bgpipe.model.convolution import gaussian_psf

_PICTURES = "png", "jpeg", "tiff", "fits"
_IMMERSIONS = 1.0, 1.33, 1.515  # air, water and oil


@dataclass(frozen=True, kw_only=True)
class Blur:
    """``bgpipe deconvolve --help`` describes each field."""

    psf: Path | str | None = None
    eta: float | None = None
    fwhm: tuple[float, ...] | None = None
    optics: str | None = None
    psf_variable: str | None = None
    raw_psf: bool = False
    flip_psf: bool = False
    normalize_psf: bool = False
    causal: bool = False
    na: float | None = None
    wavelength: float | None = None
    refractive_index: float | None = None
    pixel_size: tuple[float, ...] | None = None

    @property
    def psf_file(self) -> Path | None:
        """The PSF's file, unless there is none or `psf` names a family."""
        return None if self.psf is None or str(self.psf) in psfs.FAMILIES else Path(self.psf)

    def kernel(
        self, source: Measurement, selection: Selection
    ) -> tuple[NDArray | str | None, list[str]]:
        """Return the PSF for a measurement, and what was done to prepare it."""
        shape = tuple(
            n for a, n in enumerate(source.data.shape) if a != source.channel_axis and n > 1
        )
        shape = shape or (1,)
        if self.eta is not None:
            if not 0 <= self.eta <= max(shape) ** 2:
                raise ValueError(
                    f"eta is a variance in pixels², and {self.eta} does not suit the data"
                )
            return gaussian_psf(self.eta, len(shape)), []
        if self.fwhm:
            widths = _for_each_axis(self.fwhm, shape, "--fwhm")
            if not ((widths >= 0) & (widths <= shape)).all():
                raise ValueError(
                    f"--fwhm is in pixels, and {self.fwhm} does not suit data of shape {shape}"
                )
            psf = psfs.gaussian(widths / psfs.FWHM)
            cuts = [max(k - n + 1, 0) // 2 for k, n in zip(psf.shape, shape, strict=True)]
            psf = psf[tuple(slice(c, k - c) for c, k in zip(cuts, psf.shape, strict=True))]
            return psf / psf.sum(), []
        if self.optics:
            return self._microscope(source, shape), []
        if self.psf_file is None:
            return None if self.psf is None else str(self.psf), []
        return self._from_file(self.psf_file, shape, selection)

    def _microscope(self, source: Measurement, shape: tuple[int, ...]) -> NDArray:
        from bgpipe.model.optics import microscope_psf

        na, wavelength = self.na or 0, self.wavelength or 0
        if len(shape) == 1 or not (0 < na < 2 and 100 <= wavelength <= 3000):
            raise ValueError(
                "--optics needs an image or a stack, --na, and --wavelength in nanometres"
            )
        index = self.refractive_index or next((n for n in _IMMERSIONS if n > na), 0)
        if not index > na:
            raise ValueError(f"--refractive-index must be above the numerical aperture, {na}")
        sizes = self.pixel_size or source.extras.get("microns", ())[-len(shape) :]
        if not self.pixel_size and len(sizes) < len(shape):
            raise ValueError(
                "the file does not state its pixel size along every axis; give --pixel-size"
            )
        spacing = _for_each_axis(sizes, shape, "--pixel-size")
        if not (spacing > 0).all():
            raise ValueError(f"--pixel-size must be above 0, not {sizes}")
        return microscope_psf(
            na, wavelength / 1000, spacing.tolist(), index, self.optics == "confocal", shape
        )

    def _from_file(
        self, path: Path, shape: tuple[int, ...], selection: Selection
    ) -> tuple[NDArray, list[str]]:
        name = self.psf_variable
        wanted = Selection(
            name,
            (name,) if name else (),
            len(shape) > 1,
            selection.decimal,
            selection.max_samples,
            "--psf-variable",
        )
        kernel, done = files.read(path, wanted), list[str]()
        psf = checks.samples(kernel.data, f"the PSF in {path}")
        if kernel.channel_axis is not None:
            psf, *others = np.moveaxis(psf, kernel.channel_axis, 0)
            if not all(np.array_equal(psf, other) for other in others):
                raise ValueError(f"the PSF in {path} differs between channels; give a grey one")
        if psf.squeeze().ndim == len(shape) - 1 > 0:
            raise ValueError(
                f"the PSF has one dimension fewer than the data, of shape {shape}; "
                "for a batch, name its axis with --channel-axis"
            )
        if (
            kernel.kind in _PICTURES
            and not (self.raw_psf or self.causal)
            and psf.squeeze().ndim == len(shape)
        ):
            try:
                psf, done = bead.prepared(psf.squeeze(), shape)
            except ValueError as error:
                raise ValueError(f"{path}: {error}; --raw-psf uses it as it is") from None
        if self.normalize_psf:
            if abs(psf.sum()) <= 1e-3 * np.abs(psf).sum():
                raise ValueError(f"the PSF in {path} sums to zero, so it cannot be normalised")
            psf = psf / psf.sum()
        psf = np.flip(psf) if self.flip_psf else psf
        return psfs.causal(psf) if self.causal else psf, done


def _for_each_axis(values: tuple[float, ...], shape: tuple[int, ...], option: str) -> NDArray:
    if len(values) not in (1, len(shape)):
        raise ValueError(f"{option} takes one value, or one for each axis of shape {shape}")
    return np.broadcast_to(np.array(values, float), len(shape))
