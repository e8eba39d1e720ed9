"""How noise is spread over a signal, as an image prior is told it."""

from typing import NamedTuple

from numpy.typing import NDArray


class Spread(NamedTuple):
    """Where the noise is.

    Attributes
    ----------
    local : numpy.ndarray or None
        A factor on its variance, for each sample. A prior averages it over each neighbourhood, so
        it need only be right on average, and for counts it can be the counts.
    floor : float
        The least that such a mean is taken to be.
    seen : float
        The share of the samples that were measured. The others are smooth, and hold no noise.
    """

    local: NDArray | None = None
    floor: float = 1.0
    seen: float = 1.0


EVENLY = Spread()
