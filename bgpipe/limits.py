"""Sizes and extensions, which the help and the planner need without a numerical library."""

from pathlib import PurePath

MAX_SAMPLES, MAX_STREAMED = 2**28, 2**38  # of a file that is read whole, and a part at a time
MEMORY = 1.5  # GB, unless the user says otherwise
TILE = 2**21  # samples; larger tiles overlap less, but leave the cache
HELD_BYTES = 40  # for each sample of a slice that waits in memory
# For each sample that is being restored, by the number of axes and whether there is blur.
WORKING_BYTES = {
    (1, False): 90,
    (2, False): 60,
    (3, False): 150,
    (1, True): 110,
    (2, True): 130,
    (3, True): 220,
}
_PROGRAM = 0.4  # GB that Python, the libraries and the sample take
_DOUBLE = ".ome.tif", ".ome.tiff", ".fits.gz", ".fits.fz", ".nii.gz", ".ome.zarr"


def work_space(memory: float) -> float:
    """Return the bytes that a budget of so many GB leaves for the data."""
    return 1e9 * max(memory - _PROGRAM, memory / 4)


def extension_of(path: PurePath) -> str:
    """Return a file's extension, with both parts of one such as ``.nii.gz``."""
    both = "".join(path.suffixes[-2:])
    return both if both.lower() in _DOUBLE else path.suffix
