"""How well the model's parameters are recovered."""

from collections.abc import Sequence
from itertools import cycle

import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from bgpipe.figures import style
from bgpipe.pipeline.reports import drawing
from bgpipe.pipeline.reports.stored import slices

AXIS_LABELS = {"isnr": "iSNR (dB)", "eta": r"blur variance $\eta$ (px$^2$)"}
_SYMBOLS = {"p": "$p$", "var_x": r"$\sigma_x^2$", "var_e": r"$\sigma_e^2$"}


def figure_of(study: xr.Dataset, axis: str, others: list[str]) -> Figure:
    """Draw the errors against `axis`, with a line for each point of the `others`."""
    figure = style.new_figure(2.8)
    handles = draw_errors(figure.subplots(1, 3), study, axis, others)
    title = drawing.spread_note(study)
    figure.legend(handles=handles, loc="outside lower center", ncols=5, title=title)
    return figure


def draw_errors(
    axes: Sequence[Axes], study: xr.Dataset, axis: str, others: list[str]
) -> list[Line2D]:
    """Draw ``(θ − θ̂)/θ`` for p, σx² and σe² on three axes, and return the legend's entries."""
    found: dict[bytes, str] = {}  # a method that reuses another's parameters adds nothing
    for method in study.method.values:
        if (rates := study.p_hat.sel({"method": method})).notnull().any():
            found.setdefault(rates.values.tobytes(), method)
    methods = list(found.values())
    markers = drawing.method_markers(study)
    cells = list(slices(study, others))
    by_cell, by_method = drawing.colours(len(cells)), drawing.method_colours(study)
    handles = []
    for m, (method, dashes) in enumerate(zip(methods, cycle(["-", "--", ":", "-."]))):
        line = {"linestyle": dashes, **markers[method]}
        for c, (key, cell) in enumerate(cells):
            colour = by_cell[c] if len(cells) > 1 else by_method[method]
            truths = {"p": cell.p, "var_x": 1.0, "var_e": cell.var_e}
            for ax, (name, truth) in zip(axes, truths.items(), strict=True):
                error = 1 - cell[f"{name}_hat"].sel({"method": method}) / truth
                drawing.band(ax, cell[axis], error, colour, **line)
            if m == 0 and len(cells) > 1:
                handles.append(drawing.swatch(drawing.key_label(study, key), colour))
        label = drawing.method_label(method, study)
        handles.append(
            drawing.swatch(label, "0.3" if len(cells) > 1 else by_method[method], **line)
        )

    for ax, symbol in zip(axes, _SYMBOLS.values(), strict=True):
        ax.axhline(0, color="0.5", linewidth=0.6, zorder=1)
        if ax.get_ylim()[0] < -2:  # linear within ±10%, so that small errors stay visible
            ax.set_yscale("symlog", linthresh=0.1)
            ax.autoscale_view()
        ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0 if _is_wide(ax) else 1))
        ax.set(title=symbol, xlabel=AXIS_LABELS[axis])
    axes[0].set_ylabel(r"relative error $(\theta - \hat\theta)\,/\,\theta$")
    return handles


def _is_wide(ax: Axes) -> bool:
    low, high = ax.get_ylim()
    return high - low > 0.25
