"""SENSE with wavelet and total-variation penalties, minimised by PPXA."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import gammaln

from bgpipe.model.frames import Frame
from bgpipe.model.result import Result
from bgpipe.model.sense import SenseProblem
from bgpipe.priors.penalties import Power, TotalVariation
from bgpipe.solvers.monitor import Callback
from bgpipe.solvers.mri.scan import DataTerm, Scan
from bgpipe.solvers.ppxa import Prox, ppxa

_STEP = 15.0  # over the data term's mean curvature, whose weak directions set the pace
_TV_ITER = 6
_TUNING_ITER = 30
_MAX_DOUBLINGS = 6


def regularised(
    problem: SenseProblem,
    *,
    weight: ArrayLike | None = None,
    exponent: ArrayLike | None = None,
    tv_weight: float | None = None,
    bases: Sequence[str] = ("sym4",),
    levels: int = 4,
    step: float | None = None,
    relaxation: float = 1.5,
    max_iter: int = 300,
    tol: float = 1e-3,
    callback: Callback | None = None,
) -> Result:
    """Minimise ``(y − Sz)ᴴΨ⁻¹(y − Sz) + Σ ω|x|^p + λ·TV(z)`` over the coefficients x of z = F*x.

    Parameters
    ----------
    problem : SenseProblem
        The scan.
    weight, exponent : array_like, optional
        ω and p ≥ 1, one for all or one for each (basis, band). By default they match each band's
        second and fourth moments in the SENSE image, less the noise's.
    tv_weight : float, optional
        λ. Weights that are not given share one factor, which minimises Stein's risk estimate.
    bases, levels
        The frame: a union of orthogonal wavelets.
    step, relaxation
        PPXA's γ, by default from the data's curvature, and its λ. Chaari (2011) has 200 and 1.99.
    max_iter, tol, callback
        As for `ppxa`.

    Returns
    -------
    Result
        With the ``weight``, ``exponent``, ``tv_weight`` and ``step`` used among its ``params``.
    """
    scan = Scan(problem)
    frame = Frame(
        bases, problem.mask.shape, min(levels, max(1, min(problem.mask.shape).bit_length() - 1))
    )
    has_wavelets, has_tv = weight is None or bool(np.any(weight)), bool(tv_weight != 0)
    n_penalties = max(1, has_wavelets + has_tv)
    powers, natural = _band_priors(scan, frame, exponent)
    natural_tv = _gradient_prior(scan)

    def weights(factor: float) -> tuple[NDArray, float]:
        share = factor / n_penalties
        return (
            share * natural
            if weight is None
            else frame.per_band(weight, "weight") * scan.unit**powers,
            share * natural_tv if tv_weight is None else tv_weight * scan.unit,
        )

    gamma = step / scan.unit**2 if step else _STEP * scan.noise / (1 + n_penalties)

    def solve(factor: float, folded: NDArray, **stopping: Any) -> Result:
        omega, lam = weights(factor)
        terms: list[Prox] = [DataTerm(scan.encoding, folded, scan.noise)]
        terms += [TotalVariation(lam, _TV_ITER)] * has_tv
        start = scan.encoding.solve(folded, scan.noise, 10)[0]
        if not has_wavelets:
            return ppxa(terms, start, step=gamma, relaxation=relaxation, **stopping)
        terms = [*map(frame.compose, terms), Power(*map(frame.per_coefficient, (omega, powers)))]
        start = frame.analyse(start) / frame.redundancy
        result = ppxa(terms, start, step=gamma, relaxation=relaxation, **stopping)
        return replace(
            result, x=frame.synthesise(result.x), coef=frame.arrange(result.x) * scan.unit
        )

    @cache
    def risk(doublings: int) -> float:
        nudge = 0.1 * np.sqrt(scan.noise)
        image, nudged = (
            solve(2.0**doublings, folded, max_iter=_TUNING_ITER, tol=0).x
            for folded in (scan.folded, scan.folded + nudge * scan.probe)
        )
        return scan.risk(image, (nudged - image) / nudge)

    factor = 2.0 ** _descend(risk) if weight is None or tv_weight is None else 1.0
    result = solve(factor, scan.folded, max_iter=max_iter, tol=tol, callback=callback)
    omega, lam = weights(factor)
    result.params = {"tv_weight": lam / scan.unit, "step": gamma * scan.unit**2}
    if has_wavelets:
        result.params |= {"weight": omega / scan.unit**powers, "exponent": powers}
        result.basis = "+".join(bases)
    return scan.finish(result)


tv = partial(regularised, weight=0)
wavelet = partial(regularised, tv_weight=0)


def _descend(risk: Any) -> float:
    """Walk downhill over the integers from 0, and refine the minimum by a parabola."""
    at, direction = 0, 1 if risk(1) < risk(0) else -1
    while abs(at) < _MAX_DOUBLINGS and risk(at + direction) < risk(at):
        at += direction
    left, middle, right = (risk(at + side) for side in (-1, 0, 1))
    curvature = left - 2 * middle + right
    return at + np.clip((left - right) / (2 * curvature), -1, 1) if curvature > 0 else at


def _band_priors(scan: Scan, frame: Frame, exponent: ArrayLike | None) -> tuple[NDArray, NDArray]:
    """Match p and ω of the complex density ``∝ exp(−ω|x|^p)`` to each band's moments."""
    signal, noise = (np.abs(frame.analyse(z)) ** 2 for z in (scan.pilot, scan.pilot_probe))
    noise *= scan.noise
    level = frame.band_means(noise)
    second = np.maximum(frame.band_means(signal) - level, 0.01 * level)
    fourth = frame.band_means(signal**2 - noise**2) - 4 * second * level
    if exponent is None:
        grid = np.linspace(2, 1, 21)
        kurtosis = np.exp(gammaln(6 / grid) + gammaln(2 / grid) - 2 * gammaln(4 / grid))
        # A band that the noise swamps has no reliable kurtosis, and is taken to be sparse.
        p = np.where(second > level, np.interp(fourth / second**2, kurtosis, grid), 1.0)
    else:
        p = Power(0, frame.per_band(exponent, "exponent")).exponent
    return p, (np.exp(gammaln(4 / p) - gammaln(2 / p)) / second) ** (p / 2)


def _gradient_prior(scan: Scan) -> float:
    """Match λ of the density ``∝ exp(−λ|∇z|)``, in four real dimensions, to ``E|∇z|² = 20/λ²``."""
    signal, noise = (
        sum(np.mean(np.abs(np.diff(z, axis=axis)) ** 2) for axis in (0, 1))
        for z in (scan.pilot, scan.pilot_probe * np.sqrt(scan.noise))
    )
    return float(np.sqrt(20 / max(signal - noise, 0.01 * noise))) / 2  # a pixel has two differences
