"""The memory and run time that jobs ask a cluster for on their first attempt."""

from math import ceil
from pathlib import Path
from typing import NamedTuple

from bgpipe.limits import MAX_SAMPLES
from bgpipe.measurements.options import Options
from bgpipe.pipeline.freshness.stamps import remembered

_HELD_BYTES = 48  # for each stored sample of a block
_WORKING_BYTES = 400  # for each sample of a study's run, by its hungriest method
_DENOISING_BYTES, _DEBLURRING_BYTES = 140, 280  # for each sample of a measurement
_TIME_MARGIN = 5  # a cluster's cores may be so many times slower
_RESTORING_SECONDS = 4e-6  # for each sample of a measurement


class Cost(NamedTuple):
    """A job's resources; the default suits one that only starts Python."""

    mem_mb: int = 500
    minutes: int = 5

    @classmethod
    def of_runs(cls, held: float, working: float, seconds: float) -> "Cost":
        """Allow for `held` stored samples, the work space of `working` more, and the time."""
        return cls._of(_HELD_BYTES * held + _WORKING_BYTES * working, seconds)

    @classmethod
    def of_restoring(cls, file: str, options: Options) -> "Cost":
        """Allow for restoring a file. Tiles keep to their budget, besides what is held whole."""
        samples = samples_in(file, options.variable or "")
        size: float = (_DEBLURRING_BYTES if options.blurs else _DENOISING_BYTES) * samples
        # This mirrors `Recipe.applies`, which planning cannot afford to import.
        is_local = options.basis in ("auto", "identity", "image", "learned", "stationary")
        is_whole = options.boundary == "periodic" or options.error or options.error_variable
        if options.method == "auto" and is_local and not is_whole:
            size = min(size, 1e9 * options.memory + 16 * min(samples, MAX_SAMPLES))
        return cls._of(size, _RESTORING_SECONDS * samples)

    @classmethod
    def _of(cls, size: float, seconds: float) -> "Cost":
        base = cls()
        return cls(base.mem_mb + ceil(size / 1e6), base.minutes + ceil(_TIME_MARGIN * seconds / 60))

    @property
    def is_light(self) -> bool:
        """Whether several such jobs, side by side, fit an ordinary node and a short queue."""
        return self.mem_mb <= 2000 and self.minutes <= 60


@remembered
def samples_in(file: str, variable: str = "") -> int:
    """Return about how many samples a file holds."""
    from bgpipe import files

    return files.count_samples(Path(file), variable or None)
