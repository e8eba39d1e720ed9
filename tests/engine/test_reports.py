import csv
import io
import json

import numpy as np
import pytest
import pywt.data
import xarray as xr
from markdown_it import MarkdownIt
from scipy import stats
from skimage import metrics as reference

import bgpipe
from bgpipe.pipeline import metrics
from bgpipe.pipeline.jobs.leaderboard import Leaderboard
from bgpipe.pipeline.reports import overview
from bgpipe.pipeline.reports.verdicts import Claim, judge
from bgpipe.studies.shared import sweep_plots

ODD = r"=1+1 <b>*a*</b> | 5% of $x_1$ & \z"


def study_of(osnr, methods=("a",), kinds=("k",), **more):
    """Return a study with these scores, by kind, seed and method."""
    dims, osnr = ("kind", "seed", "method"), np.reshape(osnr, (len(kinds), -1, len(methods)))
    arrays = {
        "osnr": osnr,
        "converged": osnr * 0 + 1,
        "seconds": osnr * 0 + 1,
        "error": 10 ** (-osnr / 10),
    }
    facts = {
        "name": "my_study",
        "labels": {},
        "rank_by": "osnr",
        "metrics": {"error": {"best": "low"}},
        "methods": {
            m: {"label": m, "family": m.split("(")[0], "sees_truth": False} for m in methods
        },
    }
    variables = {k: (dims, v, {"units": "dB" if k == "osnr" else "1"}) for k, v in arrays.items()}
    coords = {"kind": list(kinds), "seed": range(osnr.shape[1]), "method": list(methods)}
    return xr.Dataset(variables, coords, {"settings": json.dumps(facts | more)})


@pytest.mark.parametrize(
    ("scores", "word"),
    [
        ([[3, 3.1, 2.9], [5, 5, 5]], "holds"),
        ([[-9, 0, 9], [1, 1.1, 0.9]], "fails"),  # though its worst mean is undecided
        ([[1, 3, 5], [5, 5, 5]], "undecided"),
        ([[9], [9]], "undecided"),
        ([[9, np.nan], [9, 9]], "not measured"),
    ],
)
def test_a_claim_gets_its_verdict(scores, word):
    claim = Claim("", "", ("a",), "", lambda study: study.osnr.sel({"method": "a"}), "≥", 2)
    assert judge(claim, study_of(scores, kinds=("x", "y"))).word == word


def test_intervals_are_students_and_an_errors_is_not_negative():
    (row,) = csv.DictReader(io.StringIO(Leaderboard(study_of(scores := [0, 20, 30.0])).csv()))
    expected = stats.ttest_1samp(scores, 0).confidence_interval()
    assert (float(row["osnr_low"]), float(row["osnr_high"])) == pytest.approx(expected)
    assert float(row["error_low"]) == 0


def test_a_grids_best_setting_is_an_oracle_and_any_metric_can_rank():
    methods = "plain", "r(a=1)", "r(a=2)"
    study = study_of([[[5, 9, 0]] * 2, [[5, 0, 7]] * 2], methods, ("x", "y"), rank_by="error")
    rows = Leaderboard(study).markdown().split("## ")[1].splitlines()[4:8]
    assert rows[0].startswith(f"| `r(best)` † | {(10**-0.9 + 10**-0.7) / 2:.3g} ")
    assert rows[1].startswith("| `plain` |")
    assert "leader" in rows[1]


def test_names_stay_text_in_every_table_and_figure():
    study = study_of(np.arange(4.0), (f"r(a={ODD})",), (ODD, "plain"))
    board = Leaderboard(study)
    html = MarkdownIt("js-default").render(board.markdown())
    assert html.count(ODD.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")) == 4
    assert next(csv.DictReader(io.StringIO(board.csv())))["kind"] == "'" + ODD
    assert (
        r"{*}a{*}\textless{}/b\textgreater{} \textbar{} 5\% of \$x\_1\$ \& \textbackslash{}z"
        in board.tex()
    )
    assert {line.replace(r"\&", "").count("&") for line in board.tex_by_point().splitlines()} == {
        0,
        1,
    }
    overview.scores(study).savefig(io.BytesIO())


def test_sweeps_with_different_grids_are_each_one_curve():
    lams, curves = np.geomspace(1e-3, 1, 12), np.full((1, 2, 2, 12), np.nan)
    curves[0, :, 0, ::3], curves[0, 0, 1, 1::3], curves[0, 1, 1, 2::3] = 1, 2, 2
    study = study_of(np.ones(4), ("ours", "theirs")).assign_coords(lam=lams)
    study["sweep_osnr"] = ("kind", "seed", "method", "lam"), curves
    ours, theirs = (
        line.get_ydata() for line in sweep_plots.figure_of(study, "kind", []).axes[0].lines
    )
    assert ours.tolist() == [1] * 4
    assert theirs[1:-1].tolist() == [2] * 6


def test_psnr_and_ssim_are_scikit_images(rng):
    x = pywt.data.camera()[:99, :140].astype(float)
    trial, result = bgpipe.Trial(None, x, data={"peak": 255}), bgpipe.Result(rng.normal(x, 9))
    assert metrics.psnr(trial, result) == pytest.approx(
        reference.peak_signal_noise_ratio(x, result.x, data_range=255)
    )
    options = {"gaussian_weights": True, "use_sample_covariance": False, "data_range": 255}
    assert metrics.ssim(trial, result) == pytest.approx(
        reference.structural_similarity(x, result.x, **options)
    )


@pytest.mark.parametrize("basis", ["identity", "db2"])
def test_support_is_counted_in_the_problems_basis(basis):
    problem, true, found = bgpipe.Problem(np.zeros(64), basis=basis), np.zeros(64), np.zeros(64)
    true[[3, 9, 40, 50]], found[[3, 9, 41]] = 1, 2
    trial, result = (
        bgpipe.Trial(problem, problem.signal(true)),
        bgpipe.Result(problem.signal(found)),
    )
    assert (metrics.precision(trial, result), metrics.recall(trial, result)) == (2 / 3, 1 / 2)
