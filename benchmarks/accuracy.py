"""Measure auto's accuracy beside peers that are tuned on the truth.

    python benchmarks/accuracy.py [SECTION ...] [--data FOLDER]

FOLDER may hold boat.512.tiff and bsd68_test001.png.
"""

import argparse
from itertools import product
from pathlib import Path

import common as bench  # isort: skip
import imageio.v3 as iio
import numpy as np
import pywt.data
from matplotlib import rc_context
from scipy import ndimage
from sklearn.linear_model import LassoCV, OrthogonalMatchingPursuitCV

import bgpipe
from bgpipe.figures import style
from bgpipe.model.operators import Matrix
from bgpipe.studies.shared import sparse_signals
from bgpipe.studies.shared.oracles import ridge_on_support

FIRST_SEED = 1000  # the studies and the tests use other seeds


def papers_trial(eta, seed):
    rng = np.random.default_rng(FIRST_SEED + seed)
    return sparse_signals.simulate(rng, 0.01, 10, eta, [200, 200], "db4", None)


def paper(_):
    columns = "η", "auto (dB)", "over IHT at its best λ", "error of p", "of σx²", "of σe²"
    bench.header("The paper's deconvolution, 16 seeds; mean absolute errors", *columns)
    for eta in (0.3, 0.5, 1, 2):
        rows = []
        for seed in range(16):
            trial = papers_trial(eta, seed)
            y, model = (
                trial.problem.y,
                {"psf": trial.problem.psf, "basis": "db4", "boundary": "periodic"},
            )
            result = bgpipe.deconvolve(y, **model)
            lams = result.params["lam"] * np.logspace(6, -1.5, 61)
            path = bgpipe.lambda_path(y, lams, max_iter=300, tol=1e-4, **model)
            osnr, tuned = (
                bench.snr(trial.signal, result.x),
                max(bench.snr(trial.signal, r.x) for r in path),
            )
            errors = [
                abs(result.params[k] / trial.data[f"{k}_real"] - 1) for k in ("p", "var_x", "var_e")
            ]
            rows.append([osnr, osnr - tuned, *errors])
        osnr, lead, *errors = np.mean(rows, axis=0)
        bench.row(eta, f"{osnr:.1f}", f"{lead:+.2f}", *(f"{error:.1%}" for error in errors))


def sparse_system(name, rng):
    """Return A, the true x, y, the noise's variance and auto's result."""
    if name.startswith("Ricker"):
        psf = bench.ricker(float(name.split()[1]))
        A = ndimage.convolve1d(np.eye(1000), psf, axis=0, mode="constant")
        x = bench.spikes(rng, 1000, 0.02)
    else:
        A = bench.correlated_matrix(rng, (450, 900), 0.9 if name.startswith("AR") else 0.0)
        x = bench.spikes(rng, 900, 0.05)
    y = bench.noisy(rng, A @ x, 20)
    result = bgpipe.deconvolve(y, psf) if name.startswith("Ricker") else bgpipe.solve(A, y)
    return A, x, y, np.mean((A @ x) ** 2) / 100, result


def systems(_):
    columns = "problem", "auto", "LassoCV", "OMP-CV", "over the better", "under the known support"
    bench.header("Correlated columns at 20 dB, 20 seeds; oSNR in dB", *columns)
    for name in ("Ricker 0.1", "Ricker 0.05", "AR(0.9)", "Gaussian"):
        rows = []
        for seed in range(20):
            A, x, y, var_e, result = sparse_system(name, np.random.default_rng(FIRST_SEED + seed))
            peers = (
                peer(fit_intercept=False).fit(A, y).coef_
                for peer in (LassoCV, OrthogonalMatchingPursuitCV)
            )
            known = ridge_on_support(Matrix(A), y, x != 0, var_e)
            ours, lasso, omp, bound = (bench.snr(x, e) for e in (result.x, *peers, known))
            rows.append([ours, lasso, omp, ours - max(lasso, omp), bound - ours])
        bench.row(name, *(f"{value:.2f}" for value in np.mean(rows, axis=0)))


def images(folder):
    pictures = {name: getattr(pywt.data, name)() for name in ("camera", "ascent", "aero")}
    files = [folder / "boat.512.tiff", folder / "bsd68_test001.png"] if folder else []
    pictures |= {path.name[:5].strip("."): iio.imread(path) for path in files}
    bench.header("Images: gain over the peer, in dB", "η", "iSNR", *pictures, "mean")
    rng = np.random.default_rng(FIRST_SEED)
    for cells in (product([0], [10, 20]), product([1, 2, 4], [10, 20, 30])):
        table = []
        for eta, isnr in cells:
            gains, psf = [], bgpipe.gaussian_psf(eta)
            for x in (picture.astype(float) for picture in pictures.values()):
                y = bench.noisy(rng, ndimage.convolve(x, psf, mode="wrap"), isnr)
                if eta:
                    ours = bgpipe.deconvolve(y, psf, boundary="periodic")
                    peer = bench.best_wiener(y, psf, lambda estimate, x=x: bench.snr(x, estimate))
                else:
                    ours, peer = bgpipe.denoise(y), bench.snr(x, bench.bayes_shrink(y))
                gains.append(bench.snr(x, ours.x) - peer)
            table.append([*gains, np.mean(gains)])
            bench.row(eta, isnr, *(f"{gain:+.2f}" for gain in table[-1]))
        bench.row("**mean**", "", *(f"**{gain:+.2f}**" for gain in np.mean(table, axis=0)))


def calibration(_):
    """Draw docs/calibration.png."""

    def blurred(eta, seed):
        trial = papers_trial(eta, seed)
        problem = trial.problem
        result = bgpipe.deconvolve(problem.y, problem.psf, basis="db4", boundary="periodic")
        return result.inclusion, problem.arrange(trial.data["truth"])

    def system(name, seed):
        _, x, _, _, result = sparse_system(name, np.random.default_rng(FIRST_SEED + seed))
        return result.inclusion, x

    cases = {f"db4, η = {eta}": [blurred(eta, seed) for seed in range(20)] for eta in (0.3, 1)}
    cases |= {
        name: [system(name, s) for s in range(150)]
        for name in ("Ricker 0.1", "Ricker 0.05", "AR(0.9)")
    }
    edges = np.array([0, 0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98, 1.0001])
    with rc_context(style.RC):
        figure = style.new_figure(3.2)
        figure.set_figwidth(4.4)
        ax = figure.subplots()
        ax.plot([0, 1], [0, 1], color="0.6", linewidth=0.8)
        for (name, pairs), colour in zip(cases.items(), style.PALETTE, strict=False):
            inclusion, truth = (np.ravel(part) for part in zip(*pairs, strict=True))
            count, stated, real = (
                np.histogram(inclusion, edges, weights=w)[0]
                for w in (None, inclusion, 1.0 * (truth != 0))
            )
            ax.plot(stated / count, real / count, "o-", color=colour, label=name)
        ax.set(xlabel="stated inclusion probability", ylabel="share that is truly non-zero")
        ax.legend()
        figure.savefig(Path(__file__).parents[1] / "docs/calibration.png", dpi=130)


if __name__ == "__main__":
    sections = {f.__name__: f for f in (paper, systems, images, calibration)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=list(sections), help=", ".join(sections))
    parser.add_argument("--data", type=Path)
    arguments = parser.parse_args()
    for section in arguments.sections:
        sections[section](arguments.data)
