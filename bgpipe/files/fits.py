"""FITS."""

import gzip
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bgpipe import __version__
from bgpipe.files.measurement import Measurement, Selection

_STALE = "BSCALE", "BZERO", "BLANK", "CHECKSUM", "DATASUM", "DATAMIN", "DATAMAX"


@contextmanager
def _opened(path: Path, **options: Any) -> Iterator[Any]:
    from astropy.io import fits

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        with fits.open(path, memmap=False, **options) as file:
            yield file


def read(path: Path, selection: Selection) -> Measurement:
    """Read one image, by its extension's name or number; by default, the one called SCI."""
    with _opened(path) as file:
        labels, by_number = [hdu.name for hdu in file], (selection.variable or "").isdigit()
        places = {
            hdu.name if labels.count(hdu.name) == 1 and hdu.name and not by_number else str(k): k
            for k, hdu in enumerate(file)
            if hdu.is_image and hdu.shape
        }
        if selection.variable is None and "SCI" in places:
            places = {"SCI": places["SCI"]}
        index = places[selection.pick({name: file[k].shape for name, k in places.items()})]
        return Measurement(np.array(file[index].data), "fits", extras={"fits": (path, index)})


def write(path: Path, values: NDArray, like: Measurement, packing: str = "") -> None:
    """Write an image. If the input was FITS, all else that it held is copied."""
    from astropy.io import fits

    source, index = like.extras.get("fits", (None, 0))
    blank = nullcontext(fits.HDUList([fits.PrimaryHDU()]))
    # Unscaled and still compressed, the other extensions come back bit for bit.
    raw = {"do_not_scale_image_data": True, "disable_image_compression": True}
    with _opened(source) if source else blank as file:
        header = file[index].header.copy()
    for key in _STALE:
        header.remove(key, ignore_missing=True)
    header.add_history(f"Restored by bgpipe {__version__}")
    with _opened(source, **raw) if source else blank as file:
        units = list(file)
        if packing == "fz":  # without quantisation, which would add noise
            packed = fits.CompImageHDU(values, header, compression_type="GZIP_2", quantize_level=0)
            units[index : index + 1] = [packed] if index else [fits.PrimaryHDU(), packed]
        else:
            units[index] = (fits.ImageHDU if index else fits.PrimaryHDU)(values, header)
        if "EXTEND" in header:  # which astropy takes out
            units[0].header.set(
                "EXTEND",
                header["EXTEND"] or len(units) > 1,
                after=f"NAXIS{units[0].header['NAXIS'] or ''}",
            )
        fits.HDUList(units).writeto(stored := io.BytesIO(), output_verify="silentfix+ignore")
    contents = stored.getbuffer()
    path.write_bytes(gzip.compress(contents, 1, mtime=0) if packing == "gz" else contents)
