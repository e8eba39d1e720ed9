"""A scan in standard units, with the facts about it that every method needs."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from bgpipe.model.result import Result
from bgpipe.model.sense import Encoding, SenseProblem, centred_fft

_PILOT_RIDGE = 1e-3  # tames only the directions that the coils hardly see
_PILOT_ITER = 30
_LINES = 16  # of the image, from which the noise is read
_MIN_NOISE = 1e-10


class Scan:
    """The problem whitened and rescaled, so that N has mean diagonal 1 and Sᴴy has mean square 1.

    The data term is then ``‖y − Sz‖²/noise``, and nothing depends on the units of the input.

    Attributes
    ----------
    unit : float
        What an image in these units is multiplied by to get back to the input's.
    """

    def __init__(self, problem: SenseProblem, dtype: type = np.complex128) -> None:
        kspace, maps, self._is_whitened = (
            problem.kspace,
            problem.maps,
            problem.noise_cov is not None,
        )
        if problem.noise_cov is not None:
            whitener = linalg.inv(linalg.cholesky(problem.noise_cov, lower=True))
            kspace, maps = np.tensordot(whitener, kspace, 1), np.tensordot(whitener, maps, 1)
        strength = np.sum(maps.real**2 + maps.imag**2, axis=0) * problem.mask.mean()
        gain, level = (
            np.sqrt(strength[strength > 0].mean()),
            np.sqrt(np.vdot(kspace, kspace).real / strength.size),
        )
        self.encoding = Encoding((maps / gain).astype(dtype), problem.mask)
        self.data = (kspace / level).astype(dtype)
        self.folded = self.encoding.adjoint(self.data)
        self.unit, self._level = float(level / gain), float(level)

    @cached_property
    def pilot(self) -> NDArray:
        """The SENSE image, barely regularised."""
        return self.resolve(self.folded)

    @cached_property
    def probe(self) -> NDArray:
        """Sᴴn for one draw of noise of variance 1."""
        return self.encoding.adjoint(_unit_noise(self.data, self.encoding.mask))

    @cached_property
    def pilot_probe(self) -> NDArray:
        """What `pilot` makes of that draw."""
        return self.resolve(self.probe)

    @cached_property
    def noise(self) -> float:
        """The variance of one sample: as given, or else the smaller of two upper bounds.

        One is the misfit of the SENSE image, over the misfit that unit noise leaves. The other is
        the power of the outermost samples, which serves when there are too few coils for a misfit.
        """
        if self._is_whitened:
            return max(self._level**-2, _MIN_NOISE)
        mask = self.encoding.mask
        radius = np.hypot(*np.meshgrid(*(np.linspace(-1, 1, n) for n in mask.shape), indexing="ij"))
        outer = mask & (radius >= np.quantile(radius[mask], 0.95))
        bounds = [np.mean(np.abs(self.data[:, outer]) ** 2)]
        encoding, data = self._some_lines()
        draw = _unit_noise(data, encoding.mask)
        misfit, unit_misfit = (
            np.linalg.norm(y - encoding.forward(_resolve(encoding, encoding.adjoint(y)))) ** 2
            for y in (data, draw)
        )
        if unit_misfit > 0.05 * np.linalg.norm(draw) ** 2:
            bounds.append(misfit / unit_misfit)
        return max(float(min(bounds)), _MIN_NOISE)

    def resolve(self, rhs: NDArray) -> NDArray:
        """Return ``(N + εI)⁻¹ rhs`` for the pilot's small ε."""
        return _resolve(self.encoding, rhs)

    def risk(self, image: NDArray, sensitivity: NDArray) -> float:
        """Return Stein's estimate of the squared error, up to a constant, where the coils see.

        `sensitivity` is the derivative of `image` along `probe`.
        """
        seen = image - _PILOT_RIDGE * self.resolve(image)
        spread = 2 * self.noise * np.vdot(self.pilot_probe, sensitivity)
        return float((np.vdot(image, seen - 2 * self.pilot) + spread).real)

    def finish(self, result: Result, with_noise: bool = True) -> Result:
        """Return a result in the input's units, and zero where no coil sees."""
        params = result.params
        if with_noise and not self._is_whitened:
            params = {"var_e": self.noise * self._level**2} | params
        x = np.where(self.encoding.support, result.x, 0).astype(complex) * self.unit
        return replace(result, x=x, params=params)

    def _some_lines(self) -> tuple[Encoding, NDArray]:
        """Return a smaller scan: along an axis that is fully sampled, lines are independent."""
        maps, mask = self.encoding.maps, self.encoding.mask
        for axis, n in enumerate(mask.shape):
            if n >= 2 * _LINES and (mask == mask.take([0], axis)).all():
                lines = np.linspace(0, n, _LINES + 2)[1:-1].astype(int)
                some = centred_fft(self.data, inverse=True).take(lines, axis + 1)
                return Encoding(maps.take(lines, axis + 1), mask.take(lines, axis)), centred_fft(
                    some
                )
        return self.encoding, self.data


def _resolve(encoding: Encoding, rhs: NDArray) -> NDArray:
    return encoding.solve(rhs, _PILOT_RIDGE, _PILOT_ITER)[0]


def _unit_noise(like: NDArray, mask: NDArray) -> NDArray:
    draw = np.zeros_like(like)
    phases = np.random.default_rng(0).integers(4, size=(len(draw), np.count_nonzero(mask)))
    draw[:, mask] = np.array([1, 1j, -1, -1j])[phases]
    return draw


class DataTerm:
    """``‖y − Sz‖²/noise``, whose prox is ``(N + rI)⁻¹(Sᴴy + rx)`` with ``r = noise/2·step``.

    Where that takes conjugate gradients, each call starts from the last one's answer.
    """

    def __init__(self, encoding: Encoding, folded: NDArray, noise: float, n_iter: int = 4) -> None:
        self.encoding, self.folded, self.noise, self.n_iter = encoding, folded, noise, n_iter
        self._last: NDArray | None = None

    def __call__(self, x: NDArray, step: float) -> NDArray:
        """Return the prox."""
        ridge = self.noise / (2 * step)
        start = x if self._last is None else self._last
        rhs = self.folded + ridge * x
        self._last, _ = self.encoding.solve(rhs, ridge, self.n_iter, 1e-7, start)
        return self._last
