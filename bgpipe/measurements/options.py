"""The options of a restoration. The command line and the configuration are both made from them."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, get_args

from bgpipe.limits import MEMORY

# This repeats `psfs.FAMILIES`, since importing that would make `--help` load NumPy.
Family = Literal["gaussian", "exponential", "pulse"]
StoredType = Literal["uint8", "uint16", "int16", "int32", "float32", "float64"]

FILE, DATA, METHOD = "the file", "the data", "the method (the defaults need no tuning)"
WHICH_BLUR, BLUR, OPTICS = "the blur (choose one)", "the blur's details", "for --optics"


def _option(group: str, default: Any, help: str, metavar: str = "", **more: Any) -> Any:
    """Declare an option. `least` bounds a number, and `alias` is a second flag."""
    return field(
        default=default, metadata={"group": group, "help": help, "metavar": metavar} | more
    )


@dataclass(frozen=True, kw_only=True)
class Options:
    """How to read, restore and store a measurement."""

    variable: str | None = _option(
        FILE, None, "which array or FITS extension, if there are several", "NAME"
    )
    max_samples: int | None = _option(
        FILE, None, "refuse larger inputs (default: 2^28, or 2^38 if streamed)", "N", least=1
    )

    psf: Family | Path | None = _option(
        WHICH_BLUR,
        None,
        "a file with its kernel, centred at n // 2, or with a picture of a bead or a star; "
        "or gaussian, exponential or pulse, to estimate it",
        "PSF",
    )
    fwhm: tuple[float, ...] | None = _option(
        WHICH_BLUR, None, "a Gaussian of this width, or of one for each axis", "PIXELS", least=0
    )
    optics: Literal["widefield", "confocal"] | None = _option(
        WHICH_BLUR, None, "a microscope; see below"
    )
    eta: float | None = _option(
        WHICH_BLUR, None, "a Gaussian of this variance, in pixels²", "VARIANCE", least=0
    )

    psf_variable: str | None = _option(
        BLUR, None, "which array, extension or column of the PSF's file", "NAME"
    )
    raw_psf: bool = _option(BLUR, False, "use a picture as it is, and do not prepare it")
    causal: bool = _option(BLUR, False, "the PSF's first sample is the response at no delay")
    normalize_psf: bool = _option(BLUR, False, "scale the PSF to sum to 1")
    flip_psf: bool = _option(BLUR, False, "reverse the PSF, if it is a correlation kernel")
    boundary: Literal["unknown", "periodic"] = _option(
        BLUR, "unknown", "outside the frame (default: unknown)"
    )
    nonnegative: bool | Literal["auto"] = _option(
        BLUR, "auto", "keep the result above its dark level (default: unless the data are signed)"
    )

    na: float | None = _option(OPTICS, None, "the objective's numerical aperture", least=0)
    wavelength: float | None = _option(OPTICS, None, "of the emitted light", "NM", least=0)
    refractive_index: float | None = _option(
        OPTICS, None, "default: air, water or oil, by --na", "N", least=1
    )
    pixel_size: tuple[float, ...] | None = _option(
        OPTICS, None, "one, or one for each axis (default: from the file)", "MICRONS", least=0
    )

    axes: str | None = _option(
        DATA, None, "a letter for each axis, as in TZCYX (default: from the file)", "LETTERS"
    )
    channel_axis: int | None = _option(
        DATA, None, "the axis of colours, or of a batch", "AXIS", alias="--axis"
    )
    column: tuple[str, ...] = _option(
        DATA, (), "a table's signal, by heading or number from 1; repeat it, or say 'all'", "NAME"
    )
    matrix: bool = _option(DATA, False, "read a table as one image")
    decimal: Literal[".", ","] | None = _option(
        DATA, None, "a table's decimal mark, if in doubt", "MARK"
    )
    header: bool | None = _option(
        DATA, None, "whether a first row of numbers is a table's headings"
    )
    mask: Path | None = _option(DATA, None, "not zero where a sample is bad; NaNs are too", "FILE")
    mask_variable: str | None = _option(
        DATA, None, "the mask's array in that file or the input, such as DQ", "NAME"
    )
    error: Path | None = _option(DATA, None, "each sample's standard deviation", "FILE")
    error_variable: str | None = _option(
        DATA, None, "their array in that file or the input, such as ERR", "NAME"
    )
    fill: bool = _option(DATA, False, "estimate bad samples, in place of writing NaN")
    dtype: StoredType | None = _option(
        DATA, None, f"the type to store: {', '.join(get_args(StoredType))}", "TYPE"
    )
    memory: float = _option(
        DATA, MEMORY, f"restore in tiles what would need more (default: {MEMORY})", "GB", least=0.01
    )

    method: str = _option(
        METHOD, "auto", "auto (default), em, mmap, iht, fista, mcmc or module:function"
    )
    basis: str = _option(
        METHOD,
        "auto",
        "auto (default), identity for spikes, image, stationary or learned, or a wavelet",
    )
    levels: int | None = _option(METHOD, None, "a wavelet's depth", "N", least=1)
    noise: Literal["auto", "white"] = _option(
        METHOD, "auto", "fit shot noise, correlation and clipping (default), or not"
    )

    @property
    def psf_file(self) -> Path | None:
        """The PSF's file, unless there is none or `psf` names a family."""
        return None if self.psf is None or self.psf in get_args(Family) else Path(self.psf)

    @property
    def other_files(self) -> list[Path]:
        """The files that are read besides the input."""
        return [Path(file) for file in (self.psf_file, self.mask, self.error) if file]

    @property
    def blurs(self) -> list[str]:
        """The options that are set, of those that describe a blur."""
        named = (f.name for f in fields(Options) if f.metadata["group"] == WHICH_BLUR)
        return [name for name in named if getattr(self, name) is not None]


def alternatives(option: Any) -> list[Any]:
    """Return the types that an option may have, besides None."""
    is_union = getattr(option.type, "__name__", "Union") in ("Union", "Optional")
    return [
        t for t in (get_args(option.type) if is_union else [option.type]) if t is not type(None)
    ]
