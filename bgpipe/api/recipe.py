"""Fitting a large measurement once, on a sample, so that every tile is restored alike."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bgpipe.api import checks, posing
from bgpipe.api.axes import Layout
from bgpipe.api.tiles import FEW_CHANNELS, Index, Tiling
from bgpipe.fitting.spectrum import middle_of
from bgpipe.model.problem import IMAGE_BASES, Problem
from bgpipe.model.result import ARRAYS, Result
from bgpipe.solvers.auto import auto
from bgpipe.solvers.restoration.sharing import shared

_GLANCES, _GLANCE, _SAMPLE = 16, 2**15, 2**19  # places that are read, and the samples of each


@dataclass(frozen=True)
class Recipe:
    """What the tiles share.

    Attributes
    ----------
    models : list of Problem or None
        For each channel, a problem that lacks only its data. A photograph's colours, and a long
        axis of channels, have none: their tiles share just the PSF and the model.
    sample : numpy.ndarray
        The part that was fitted.
    fitted : Result
        Its restoration.
    """

    layout: Layout
    setting: posing.Setting
    options: dict[str, Any]
    fill: bool
    models: list[Problem] | None
    sample: NDArray
    fitted: Result

    @staticmethod
    def applies(setting: posing.Setting, method: str, options: dict[str, Any]) -> bool:
        """Say whether tiles can give what the whole would."""
        is_periodic = setting.psf is not None and setting.boundary == "periodic"
        is_uneven = np.ndim(options.get("var_e", 0)) or np.ndim(
            getattr(setting.noise, "variance", 0)
        )
        is_local = setting.basis in ("auto", "identity", *IMAGE_BASES)
        return method == "auto" and is_local and not (is_periodic or is_uneven)

    @staticmethod
    def of(
        read: Callable[[Index], NDArray],
        layout: Layout,
        setting: posing.Setting,
        fill: bool,
        options: dict[str, Any],
    ) -> "Recipe":
        """Glance at places all over the data, and fit around the one of typical variance."""
        setting = replace(setting, axes=layout.labels, channel_axis=None)
        options = {name: value for name, value in options.items() if name != "callback"}
        places, glances = _glances(read, layout)
        powers = np.array([np.nanvar(glance) for glance in glances])
        reach = _psf_shape(setting.psf, layout)
        sample = read(
            _window(layout, places[np.abs(powers - powers.mean()).argmin()], _SAMPLE, reach)
        )
        fitted = posing.restore(sample, setting, None, True, "auto", dict(options))

        if isinstance(setting.psf, str):
            assert fitted.psf is not None
            is_shared = fitted.psf.ndim <= len(layout.signal)
            setting = replace(
                setting, psf=fitted.psf if is_shared else fitted.psf[0], is_psf_fitted=True
            )
        if setting.basis == "auto":
            setting = replace(
                setting, basis="image" if fitted.basis in IMAGE_BASES else fitted.basis
            )
        colours = 1 if layout.colour_axis is None else layout.shape[layout.colour_axis]
        models = None
        if colours <= FEW_CHANNELS and not ("S" in layout.labels and colours == 3):
            is_most = 2 * sample.size > prod(layout.shape)  # the glances then add nothing
            models = _models(sample, [sample] if is_most else glances, setting, fitted, options)
        return Recipe(layout, setting, options, fill, models, sample, fitted)

    def tiling(self, samples: int) -> Tiling:
        """Return tiles of about so many samples to a slice."""
        return Tiling.of(self.layout, _psf_shape(self.setting.psf, self.layout), samples)

    def __call__(self, block: NDArray, dtype: Any = np.float32) -> NDArray:
        """Restore a tile."""
        layout, x = replace(self.layout, shape=block.shape), np.full(block.shape, np.nan, dtype)
        if self.models is None:
            if np.isnan(block).all():
                return x
            found = posing.restore(block, self.setting, None, self.fill, "auto", dict(self.options))
            return found.x.astype(dtype)
        slices, targets = layout.slices(block), layout.slices(x)
        options = {name: value for name, value in self.options.items() if name != "var_e"}
        sides = zip(layout.slice_shape, self.layout.slice_shape, strict=True)
        shape = [n for n, whole in sides if whole > 1] or [1]
        for group in layout.colour_groups():
            for model, k in zip(self.models, group, strict=True):
                if (missing := np.isnan(slices[k])).all():
                    continue
                y = checks.samples(slices[k], "y", gaps=True).reshape(shape)
                (found,) = posing.run([replace(model, y=y)], "auto", options)
                targets[k][...] = found.x.reshape(missing.shape)
                targets[k][missing & (not self.fill)] = np.nan
        return x

    def without_sample(self) -> "Recipe":
        """Return what is worth sending to another process."""
        return replace(self, sample=np.empty(0), fitted=Result(np.empty(0)))

    def result(self, x: Any) -> Result:
        """Return what was fitted, with this estimate of the whole."""
        axis = self.layout.colour_axis
        if axis is not None and self.layout.shape[axis] > FEW_CHANNELS:
            axis = None  # the sample has just one of them
        shape = () if axis is None else (-1,)
        params = {name: np.reshape(value, shape)[()] for name, value in self.fitted.params.items()}
        noises = (
            [model.noise for model in self.models]
            if self.models
            else np.ravel(self.fitted.noise).tolist()
        )
        arrays: dict[str, Any] = dict.fromkeys({*ARRAYS, "baseline"} - {"x"})
        noise = noises[0] if axis is None else noises
        return replace(
            self.fitted, x=x, params=params, history={}, channel_axis=axis, noise=noise, **arrays
        )


def _glances(
    read: Callable[[Index], NDArray], layout: Layout
) -> tuple[list[NDArray], list[NDArray]]:
    """Return the places of a Latin hypercube, as shares of each axis, and the data there."""
    ranks = np.random.default_rng(0).permuted(
        np.tile(np.arange(_GLANCES), (len(layout.shape), 1)), axis=1
    )
    flat = (1,) * len(layout.signal)
    found = [
        (place, read(_window(layout, place, _GLANCE, flat))) for place in (ranks.T + 0.5) / _GLANCES
    ]
    found = [(place, glance) for place, glance in found if not np.isnan(glance).all()]
    if not found:
        raise ValueError("every sample that was looked at is missing")
    return [place for place, _ in found], [glance for _, glance in found]


def _window(layout: Layout, place: NDArray, samples: int, reach: tuple[int, ...]) -> Index:
    """Return a part around a place: one slice of the batch, but all of a few channels."""
    sides, long = np.ones(len(layout.shape), int), [a for a in layout.signal if layout.shape[a] > 1]
    reaches = tuple(-(-k // 4) for a, k in zip(layout.signal, reach, strict=True) if a in long)
    parts = middle_of(tuple(layout.shape[a] for a in long), samples, reaches) if long else ()
    sides[long] = [part.stop - part.start for part in parts]
    if (axis := layout.colour_axis) is not None and layout.shape[axis] <= FEW_CHANNELS:
        sides[axis] = layout.shape[axis]
    starts = np.clip((place * layout.shape).astype(int) - sides // 2, 0, layout.shape - sides)
    return tuple(map(slice, starts.tolist(), (starts + sides).tolist()))


def _psf_shape(psf: NDArray | str | None, layout: Layout) -> tuple[int, ...]:
    if not isinstance(psf, np.ndarray):
        return (1,) * len(layout.signal)
    return checks.point_spread(psf, layout.slice_shape).shape


def _models(
    sample: NDArray,
    glances: list[NDArray],
    setting: posing.Setting,
    fitted: Result,
    options: dict[str, Any],
) -> list[Problem]:
    """Return each channel's problem, with all that was learnt of it."""
    layout = setting.layout(sample.shape)
    problems = posing.channel_problems(checks.samples(sample, "y", gaps=True), setting, auto)
    seen = [replace(layout, shape=glance.shape).slices(glance) for glance in glances]
    noises, models = np.ravel(fitted.noise), []
    for k, problem in enumerate(problems):
        params = {name: float(np.ravel(value)[k]) for name, value in fitted.params.items()}
        psf = problem.psf
        if psf is not None and fitted.psf is not None:
            is_own = (
                len(problems) > 1
                and fitted.psf.squeeze().ndim > psf.ndim
                and len(fitted.psf) == len(problems)
            )
            used = fitted.psf[k] if is_own else fitted.psf
            psf = used if used.ndim == psf.ndim else checks.point_spread(used, problem.shape)
        mosaic = np.concatenate(
            [each[k].squeeze() if each[k].size > 1 else each[k].ravel() for each in seen],
            dtype=float,
        )
        is_given = options.get("var_e") is not None
        models.append(shared(replace(problem, psf=psf), mosaic, noises[k], params, is_given))
    return models
