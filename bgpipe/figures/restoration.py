"""What happened to one measurement: input, result, residual and convergence."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from bgpipe.figures import style
from bgpipe.files import Measurement
from bgpipe.model.problem import Problem
from bgpipe.model.result import Result
from bgpipe.model.sense import centred_fft

_MAX_LINES = 3  # more traces than this are shown as an image
_PROGRESS = {
    "objective": "objective",
    "var_e": "noise variance",
    "change": "relative change",
    "p": "active share",
}


def overview(source: Measurement, result: Result, psf: NDArray | None, boundary: str) -> Figure:
    """Draw the figure of ``--plot``. The residual should look like noise."""
    axis = result.channel_axis
    y, x = (a[None] if axis is None else np.moveaxis(a, axis, 0) for a in (source.data, result.x))
    y, x = (a.reshape(len(a), *([n for n in a.shape[1:] if n > 1] or [1])) for a in (y, x))
    residual = y - np.array([_blurred(channel, psf, boundary) for channel in x])
    if psf is not None and "baseline" in result.params:  # a band-pass PSF cannot put it back
        residual -= np.nanmean(residual, axis=tuple(range(1, residual.ndim)), keepdims=True)
    panels = {
        "input": y,
        "result": x,
        "residual" if psf is None else "residual after blurring again": residual,
    }

    figure = style.new_figure(6.4)
    if y.ndim == 2 and len(y) <= _MAX_LINES:
        *axes, progress = figure.subplots(4, height_ratios=[1, 1, 0.7, 0.6])
        _draw_traces(axes, panels, source)
    else:
        *axes, progress = figure.subplots(2, 2).flat
        _draw_pictures(axes, panels, same_scale=psf is None or abs(psf.sum() - 1) < 0.1)
    _draw_progress(progress, result)
    model = {"identity": "spikes", "stationary": "image model"}.get(result.basis, result.basis)
    noise = result.params.get("var_e")
    level = "" if noise is None else f", noise σ = {np.sqrt(np.mean(noise)):.3g}"
    figure.suptitle(f"{result.method}: {model}{level}")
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
    _draw_pictures(
        axes, {title: picture[None] for title, picture in panels.items()}, same_scale=False
    )
    _draw_progress(progress, result)
    return figure


def _blurred(x: NDArray, psf: NDArray | None, boundary: str) -> NDArray:
    if psf is None:
        return x
    sides = psf.shape if psf.ndim == x.ndim else psf.squeeze().shape
    kernel = psf.reshape((1,) * (x.ndim - len(sides)) + sides)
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


def _draw_pictures(axes: list[Axes], panels: dict[str, NDArray], same_scale: bool) -> None:
    limits = None
    for ax, (title, channels) in zip(axes, panels.items(), strict=True):
        is_residual = title.startswith("residual")
        if channels.ndim == 4:
            channels, title = channels[:, channels.shape[1] // 2], f"{title}, middle slice"
        if channels.ndim == 2:  # a batch of traces, one to a column
            picture, aspect = channels.T, "auto"
        elif len(channels) == 3 and not is_residual:
            picture, aspect = np.moveaxis(channels, 0, -1), "equal"
        else:
            picture, aspect = channels[len(channels) // 2], "equal"
            title += f", channel {len(channels) // 2}" * (len(channels) > 1)
        if limits is None or is_residual or not same_scale:
            low, high = np.nanquantile(
                picture, [0.001, 0.999] if aspect == "equal" else [0.02, 0.98]
            )
            low, high = (
                (low, high) if high > low else (np.nanmin(picture), np.nanmax(picture) + 1e-30)
            )
            signed = is_residual or low < -0.5 * high
            limits = (-max(-low, high), max(-low, high)) if signed else (low, high)
        if picture.ndim == 3:
            ax.imshow(np.clip((picture - limits[0]) / (limits[1] - limits[0]), 0, 1))
        else:
            cmap = "RdBu_r" if signed else "gray"
            shown = ax.imshow(picture, cmap, vmin=limits[0], vmax=limits[1], aspect=aspect)  # type: ignore[arg-type]
            ax.figure.colorbar(shown, ax=ax, shrink=0.8)
        ax.set_title(title)
        ax.grid(False)


def _draw_progress(ax: Axes, result: Result) -> None:
    state = "converged" if result.converged else "NOT converged"
    ax.set(
        title=f"{state} after {result.n_iter} iteration{'s' * (result.n_iter != 1)}",
        xlabel="iteration",
    )
    for name in (name for name in _PROGRESS if name in result.history):
        values = np.atleast_2d(result.history[name]).T
        dots = "o" if len(values) < 20 else ""
        ax.plot(
            np.arange(1, len(values) + 1),
            values,
            color=style.PALETTE[0],
            marker=dots,
            linewidth=0.8,
        )
        ax.set(ylabel=_PROGRESS[name], yscale="log" if np.nanmin(values) > 0 else "linear")
        ax.locator_params("x", integer=True, min_n_ticks=1)
        return
