"""Facts about files that the help and the planner need without loading a numerical library."""

from pathlib import PurePath

MAX_SAMPLES = 2**28
_DOUBLE = ".ome.tif", ".ome.tiff", ".fits.gz", ".fits.fz", ".nii.gz"


def extension_of(path: PurePath) -> str:
    """Return a file's extension, with both parts of one such as ``.nii.gz``."""
    both = "".join(path.suffixes[-2:])
    return both if both.lower() in _DOUBLE else path.suffix
