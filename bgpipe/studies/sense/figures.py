"""The slides' panel of SENSE reconstructions, with their errors."""

import xarray as xr
from matplotlib.figure import Figure

from bgpipe.figures import style
from bgpipe.pipeline.reports import drawing
from bgpipe.pipeline.reports.stored import slices
from bgpipe.studies.shared import picture_plots


def panel(study: xr.Dataset) -> Figure:
    """Draw each method's magnitude and error for seed 0, under its mean SNR."""
    cells = list(slices(study, ["image", "R", "isnr"]))[: 3 * picture_plots.MOST_SHOWN]
    methods = study.method.values
    tile = style.WIDTH / (len(methods) + 1.4)
    figure = style.new_figure((2 * tile + 0.75) * len(cells))
    for part, (key, cell) in zip(
        figure.subfigures(len(cells), squeeze=False).flat, cells, strict=True
    ):
        above, below = part.subplots(2, len(methods) + 1)
        peak = float(cell.picture_clean.max())
        above[0].imshow(picture_plots.unpadded(cell.picture_clean), cmap="gray", vmin=0, vmax=peak)
        above[0].set_title("true\n")
        for method, top, bottom in zip(methods, above[1:], below[1:], strict=True):
            run = cell.sel({"method": method})
            top.imshow(picture_plots.unpadded(run.picture_restored), cmap="gray", vmin=0, vmax=peak)
            top.set_title(f"{drawing.method_label(method, study)}\n{float(run.osnr.mean()):.1f} dB")
            error = picture_plots.unpadded(run.picture_error) / peak
            shown = bottom.imshow(error, cmap="cividis", vmin=0, vmax=0.1)
            bottom.set_xlabel(f"inside: {float(run.osnr_inside.mean()):.1f} dB", fontsize=7)
        for ax in (*above, *below):
            ax.set(xticks=[], yticks=[], frame_on=False)
        bar = below[0].inset_axes((0.75, 0.05, 0.08, 0.9))
        part.colorbar(shown, cax=bar, ticklocation="left", label="|error| / peak")
        part.suptitle(
            f"{drawing.key_label(study, key)}; SNR is the mean of {study.sizes['seed']} seeds"
        )
    return figure
