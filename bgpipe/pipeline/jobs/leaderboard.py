"""The job that ranks a study's methods, in Markdown, CSV and LaTeX."""

import csv
import io
import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr

from bgpipe.pipeline.keys import text
from bgpipe.pipeline.reports import latex, markdown
from bgpipe.pipeline.reports.intervals import Interval
from bgpipe.pipeline.reports.stored import Scores, axes_of, description, slices


def run(settings: dict[str, Any], inputs: list[str], outputs: list[str]) -> None:
    """Write one ranking over the whole grid, and one for each of its points."""
    board = Leaderboard(xr.open_dataset(inputs[0], engine="netcdf4", auto_complex=True))
    source, page, *others = outputs
    markdown.write(board.markdown(), source, page)
    for path, table in zip(others, [board.csv(), board.tex(), board.tex_by_point()], strict=True):
        markdown.write_text(path, table)


class Leaderboard:
    """A study's rankings."""

    def __init__(self, study: xr.Dataset) -> None:
        self.name, self.scores, self.axes = (
            description(study)["name"],
            Scores(study),
            axes_of(study),
        )
        self.points = list(slices(self.scores.runs, self.axes))
        self.failures = {
            f["method"]: f for f in json.loads(study.attrs.get("failures", "{}")).values()
        }
        self.metric = self.scores.metrics[0]
        if study.sizes["seed"] > 1:
            self.overall = self.scores.runs.mean(self.axes, skipna=False, keep_attrs=True)
            self.spread = f"95% intervals over {study.sizes['seed']} seeds"
        else:  # as with real files, whose only replicates are the files
            self.overall = self.scores.runs
            self.spread = f"95% intervals over the grid's {len(self.points)} points, at one seed"

    def markdown(self) -> str:
        """Return every ranking."""
        titles = [markdown.escaped(self.scores.title(metric)) for metric in self.scores.metrics]
        header = ["Method", titles[0], "Behind the leader", *titles[1:], "Finished", "Seconds"]
        parts = [
            f"# Leaderboard: {markdown.escaped(self.name)}\n",
            f"Methods are ranked by {titles[0]}, with {self.spread}; differences are paired. "
            "A † marks a method that sees the truth, which cannot lead.\n",
            *(
                f"**{markdown.code(name) if name else 'A job'} failed**: "
                f"{markdown.escaped(failure['cause'])} (see {markdown.code(failure['log'])}).\n"
                for name, failure in self.failures.items()
            ),
            "## Mean over the grid\n",
            markdown.table(header, self._markdown_rows(self.overall)),
        ]
        for key, runs in self.points if self.axes else ():
            heading = ", ".join(f"{axis} = {text(label)}" for axis, label in key.items())
            parts += [
                f"## {markdown.escaped(heading)}\n",
                markdown.table(header, self._markdown_rows(runs)),
            ]
        return "\n".join(parts)

    def csv(self) -> str:
        """Return a row for each method at each point, with each metric's mean and interval."""
        metrics, file = self.scores.metrics, io.StringIO()
        columns = [metric + part for metric in metrics for part in ("", "_low", "_high")]
        others = [name for name in ("converged", "seconds") if name not in metrics]
        writer = csv.writer(file)
        writer.writerow([*self.axes, "method", "sees_truth", *columns, *others])
        for key, runs in self.points:
            for name, own in self._ranked(runs).items():
                numbers = [value for m in metrics for value in self._interval(own, m)]
                numbers += [own[other].mean() for other in others]
                cells = ["" if np.isnan(value) else f"{value:.8g}" for value in numbers]
                writer.writerow(
                    [*map(_inert, key.values()), name, name in self.scores.oracles, *cells]
                )
        return file.getvalue()

    def tex(self) -> str:
        """Return a row for each method, with each metric's mean over the grid."""
        ranked, metrics = self._ranked(self.overall), self.scores.metrics
        columns = [self._tex_cells(ranked, metric) for metric in metrics]
        rows = ([self._tex_name(name), *(column[name] for column in columns)] for name in ranked)
        header = ["Method", *(latex.escaped(self.scores.title(metric)) for metric in metrics)]
        return latex.tabular(
            self._tex_note(f"Means over the grid, with {self.spread}"), 1, header, rows
        )

    def tex_by_point(self) -> str:
        """Return a row for each point, with each method's mean of the metric that ranks."""
        names, rows = list(self._ranked(self.overall)), []
        for key, runs in self.points:
            cells = self._tex_cells(self._ranked(runs), self.metric)
            rows.append(
                [*(latex.escaped(text(v)) for v in key.values()), *map(cells.__getitem__, names)]
            )
        header = [*map(latex.escaped, self.axes), *map(self._tex_name, names)]
        return latex.tabular(self._tex_note(f"Mean {self.metric}"), len(self.axes), header, rows)

    def _ranked(self, runs: xr.Dataset) -> dict[str, dict[str, np.ndarray]]:
        """Return each method's values, best first."""
        columns = {str(name): array.transpose("method", ...).values for name, array in runs.items()}
        by_method = {
            method: {name: values[index].ravel() for name, values in columns.items()}
            for index, method in enumerate(runs.method.values.tolist())
        }
        order = sorted(by_method, key=lambda name: -self._merit(by_method[name], self.metric))
        return {name: by_method[name] for name in order}

    def _merit(self, own: dict[str, np.ndarray], metric: str) -> float:
        return float(np.nan_to_num(self.scores.sign(metric) * own[metric].mean(), nan=-np.inf))

    def _interval(self, own: dict[str, np.ndarray], metric: str) -> Interval:
        return Interval.of(own[metric], self.scores.ranges[metric])

    def _digits(self, metric: str) -> str:
        return ".2f" if self.scores.runs[metric].attrs["units"] == "dB" else ".3g"

    def _markdown_rows(self, runs: xr.Dataset) -> Iterator[list[str]]:
        ranked, metrics = self._ranked(runs), self.scores.metrics
        leader = next((name for name in ranked if name not in self.scores.oracles), None)
        for name, own in ranked.items():
            label = markdown.code(name) + " †" * (name in self.scores.oracles)
            if np.isnan(own["seconds"]).any():
                yield [label, "failed", *[""] * (len(metrics) + 2)]
                continue
            gap = "leader" * (name == leader)
            if leader and not gap:
                behind = self.scores.sign(self.metric) * (
                    ranked[leader][self.metric] - own[self.metric]
                )
                gap = format(Interval.of(behind), self._digits(self.metric))
            first, *others = (format(self._interval(own, m), self._digits(m)) for m in metrics)
            work = f"{own['converged'].mean():.0%}", f"{own['seconds'].mean():.3g}"
            yield [label, first, gap, *others, *work]

    def _tex_name(self, name: str) -> str:
        return latex.escaped(name) + r"$^\dagger$" * (name in self.scores.oracles)

    def _tex_note(self, what: str) -> str:
        return f"{what}. A dagger marks a method that sees the truth; the best of the rest is bold."

    def _tex_cells(self, ranked: dict[str, dict[str, np.ndarray]], metric: str) -> dict[str, str]:
        fair = [own for name, own in ranked.items() if name not in self.scores.oracles]
        best = max((self._merit(own, metric) for own in fair), default=None)
        cells, digits = {}, self._digits(metric)
        for name, own in ranked.items():
            mean, low, high = self._interval(own, metric)
            cell = latex.number(mean, digits)
            if name not in self.scores.oracles and self._merit(own, metric) == best:
                cell = rf"\mathbf{{{cell}}}"
            if not np.isnan(low):
                cell += (
                    rf" \pm {latex.number(max(mean - low, high - mean), digits.replace('3', '2'))}"
                )
            cells[name] = "--" if np.isnan(mean) else f"${cell}$"
        return cells


def _inert(label: Any) -> str:
    """Keep a spreadsheet from taking a text for a formula."""
    return (
        f"'{label}"
        if isinstance(label, str) and label.startswith(tuple("=+-@\t\r"))
        else text(label)
    )
