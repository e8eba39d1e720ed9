"""What happened to one measurement: input, result, residual, noise and convergence."""

import textwrap
from collections.abc import Iterable
from math import prod
from typing import Literal

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import AsinhNorm, FuncNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter
from numpy.typing import NDArray

from bgpipe.api.axes import Layout
from bgpipe.figures import noise_plots, style
from bgpipe.files import Measurement
from bgpipe.fitting import gaps
from bgpipe.model.problem import Problem
from bgpipe.model.result import Result
from bgpipe.model.sense import centred_fft
from bgpipe.solvers.constant import sharp_constant

_MAX_LINES = 4  # more traces than this are shown as an image
_MAX_ROWS = 8  # of channels; a longer axis is a batch, of which the first are shown
_PROGRESS = {
    "objective": "objective",
    "var_e": "noise variance",
    "change": "relative change",
    "p": "active share",
}


def overview(source: Measurement, result: Result, boundary: str, show_psf: bool = False) -> Figure:
    """Draw the figure of ``--plot``. The residual should look like noise."""
    layout = Layout(result.x.shape, source.axes, result.batch_axes)
    count, shape = prod(layout.batch_shape), [n for n in layout.slice_shape if n > 1] or [1]

    def shown(values: NDArray) -> NDArray:
        slices = np.array(layout.slices(values)[: _MAX_ROWS if len(shape) > 1 else None])
        return slices.reshape(len(slices), *shape)

    y, x = shown(source.data), shown(result.x)
    psf = result.psf
    is_each = psf is not None and psf.ndim > 1 and psf.squeeze().ndim == y.ndim  # one to a channel
    kernels: list = list(psf) if psf is not None and is_each else [psf] * count
    psf = kernels[0]
    residual = y - np.array([_blurred(*pair, boundary) for pair in zip(x, kernels, strict=False)])
    if psf is not None and "baseline" in result.params:  # a band-pass PSF cannot put it back
        if np.shape(result.baseline) == result.x.shape and not sharp_constant(1.0, psf):
            residual -= shown(result.baseline)
        residual -= np.nanmean(residual, axis=tuple(range(1, residual.ndim)), keepdims=True)
    panels = {
        "input": y,
        "result": x,
        "residual" + " after blurring again" * (psf is not None): residual,
    }

    is_lines = y.ndim == 2 and count <= _MAX_LINES
    row = 0.7 + 1.9 * np.clip(y.shape[-2] / y.shape[-1], 0.3, 1.5)
    height = 4.2 if is_lines else 3.2 if y.ndim == 2 else row * len(y)
    figure = style.new_figure(height + 2.3)
    above, below = figure.subfigures(2, squeeze=False, height_ratios=[height, 2.3]).flat
    same_scale = psf is None or abs(psf.sum() - 1) < 0.1
    if is_lines:
        _draw_traces(list(above.subplots(3, height_ratios=[1, 1, 0.7])), panels, source)
    elif y.ndim == 2:  # a batch of traces, one to a column
        _draw_pictures(
            above.subplots(1, 3), {k: v.T for k, v in panels.items()}, same_scale, "auto"
        )
    else:
        for index, axes in enumerate(above.subplots(len(y), 3, squeeze=False)):
            planes = {
                k: v[index] if v.ndim == 3 else v[index, v.shape[1] // 2] for k, v in panels.items()
            }
            _draw_pictures(axes, planes, same_scale)
            parts = [f"{index + 1} of {count}"] * (count > 1) + ["middle slice"] * (y.ndim == 4)
            axes[0].set_ylabel(", ".join(parts))

    if show_psf:
        below, beside = below.subfigures(1, 2, width_ratios=[4, 1])
        _draw_psf(beside.subplots(), np.squeeze(psf))
    noises = result.noise if isinstance(result.noise, list) else [result.noise] * len(y)
    noise_plots.draw(
        below, list(zip(y, residual, noises, strict=False))[:_MAX_ROWS], bool(_progress(result))
    )
    if _progress(result):
        _draw_progress(below.add_subplot(1, 3, 3), result)
    lines = [f"{result.method}: {result.model}; {result.status}", *result.warnings[:3]]
    figure.suptitle(
        "\n".join(textwrap.fill(line, 110) for line in lines), fontsize="medium", parse_math=False
    )
    return figure


def reconstruction(kspace: NDArray, result: Result) -> Figure:
    """Draw the figure of ``bgpipe sense --plot``: the aliased input beside the image."""
    figure = style.new_figure(6.4)
    *axes, progress = figure.subplots(2, 2).flat
    aliased = np.linalg.norm(centred_fft(kspace, inverse=True), axis=0)
    panels = {
        "zero-filled input": aliased,
        "magnitude": np.abs(result.x),
        "phase": np.angle(result.x),
    }
    _draw_pictures(axes, panels, same_scale=False)
    _draw_progress(progress, result)
    return figure


def _blurred(x: NDArray, psf: NDArray | None, boundary: str) -> NDArray:
    if psf is None:
        return x
    sides = psf.shape if psf.ndim == x.ndim else psf.squeeze().shape
    kernel = psf.reshape((1,) * (x.ndim - len(sides)) + sides)
    x = gaps.filled(x)
    model = Problem(x, kernel, boundary=boundary)
    blurred = model.operator.matvec(model.coefficients(x)).reshape(x.shape)
    if boundary == "periodic":
        return blurred
    inner = tuple(
        slice((k - 1) // 2, n - k // 2) for n, k in zip(x.shape, kernel.shape, strict=True)
    )
    known = np.full(x.shape, np.nan)  # the edges also depend on the scene outside the frame
    known[inner] = blurred[inner]
    return known


def _draw_psf(ax: Axes, psf: NDArray) -> None:
    if psf.ndim == 1:
        ax.plot(np.arange(psf.size) - psf.size // 2, psf, color=style.PALETTE[0], linewidth=0.8)
        ax.set(title="PSF used", xlabel="delay")
    else:
        _draw_pictures(
            [ax], {"PSF used": psf if psf.ndim == 2 else psf[:, psf.shape[1] // 2]}, False
        )


def _draw_traces(axes: list[Axes], panels: dict[str, NDArray], source: Measurement) -> None:
    length = panels["input"].shape[1]
    timed = source.time is not None and len(source.time) == length
    time = source.time if timed else np.arange(length)
    for ax, (title, traces) in zip(axes, panels.items(), strict=True):
        for trace, colour in zip(traces, style.PALETTE, strict=False):
            ax.plot(np.asarray(time), trace, color=colour, linewidth=0.6)
        ax.set_title(title)
        ax.margins(x=0)
    label = source.extras.get("time", "time") if timed else "sample"
    axes[-1].set_xlabel(label, parse_math=False)


def _draw_pictures(
    axes: Iterable[Axes],
    panels: dict[str, NDArray],
    same_scale: bool,
    aspect: Literal["equal", "auto"] = "equal",
) -> None:
    """Draw pictures; missing samples are green, and negative ones below the scale blue."""
    look = None
    for ax, (title, picture) in zip(axes, panels.items(), strict=True):
        if look is None or title.startswith("residual") or not same_scale:
            look = _stretch(picture, title.startswith(("residual", "phase")))
        norm, cmap = look
        is_under = cmap == "gray" and bool(np.any(picture < min(norm.vmin or 0, 0)))
        shown = ax.imshow(
            picture,
            colormaps[cmap].with_extremes(
                bad=style.PALETTE[2], under=style.PALETTE[0] if is_under else None
            ),
            norm,
            aspect=aspect,
        )
        ticks = norm.inverse(np.linspace(0, 1, 2 if title.startswith("PSF") else 5))
        bar = ax.figure.colorbar(
            shown,
            ax=ax,
            location="bottom",
            extend="min" if is_under else "neither",
            pad=0.03,
            ticks=ticks,
            format=FuncFormatter(lambda v, _: f"{v:.3g}"),
        )
        bar.minorticks_off()
        bar.ax.tick_params(labelsize=6)
        ax.set(title=title, xticks=[], yticks=[], frame_on=False)


def _stretch(picture: NDArray, is_signed: bool) -> tuple[Normalize, str]:
    """Return a scale that is linear through the bulk of the values, and logarithmic beyond."""
    fill = gaps.constant_fill(picture)
    values = picture[np.isfinite(picture) & (True if fill is None else ~fill)].astype(float)
    low, dim, middle, bright, high = np.quantile(
        values if values.size else [0], [0.0005, 0.1, 0.5, 0.75, 0.9995]
    )
    if is_signed or low < -0.5 * high:
        reach = max(-low, high) or np.abs(values).max(initial=0) or 1.0
        return AsinhNorm(max(2 * (bright - dim), reach / 100), -reach, reach), "RdBu_r"
    high = max(high, middle + (np.ptp(values) or 1.0) / 100)
    width = max(bright - dim, (high - low) / 1000)
    ways = lambda v: np.arcsinh((v - dim) / width), lambda v: dim + width * np.sinh(v)
    return FuncNorm(ways, low, high), "gray"


def _progress(result: Result) -> str | None:
    """Name what shows the method converging; a fixed schedule has nothing to show."""
    names = (name for name in _PROGRESS if name in result.history)
    return next(names, None) if result.converged is not None and result.n_iter > 2 else None


def _draw_progress(ax: Axes, result: Result) -> None:
    if not (name := _progress(result)):
        ax.set(title=result.status, xticks=[], yticks=[], frame_on=False)
        return
    values = np.atleast_2d(result.history[name]).T
    ax.plot(np.arange(1, len(values) + 1), values, color=style.PALETTE[0], linewidth=0.8)
    ax.set(
        title=_PROGRESS[name],
        xlabel="iteration",
        yscale="log" if np.nanmin(values) > 0 else "linear",
    )
    ax.locator_params("x", integer=True, min_n_ticks=1)
