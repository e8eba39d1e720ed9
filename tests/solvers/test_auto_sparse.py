from itertools import product

import numpy as np
import pylops
import pytest
from helpers import noisy, ricker, snr, spikes
from numpy.testing import assert_allclose
from scipy import linalg, ndimage, sparse, special, stats
from scipy.sparse.linalg import aslinearoperator
from sklearn.linear_model import LassoCV

import bgpipe
from bgpipe.model import columns
from bgpipe.model.gram import gram as gram_of
from bgpipe.model.problem import Problem
from bgpipe.solvers.sparse import restore as sparse_solver
from bgpipe.solvers.sparse.support_moves import sweep


def exact_posterior(A, y, p, var_x, var_e):
    """The inclusion probabilities and the mean, summed over every support."""
    supports = np.array(list(product([0, 1], repeat=A.shape[1])))
    logs, means = [], []
    for support in supports:
        covariance = var_x * (A * support) @ A.T + var_e * np.eye(len(y))
        prior = stats.bernoulli.logpmf(support, p).sum()
        logs.append(prior + stats.multivariate_normal.logpdf(y, cov=covariance))
        means.append(var_x * support * (A.T @ np.linalg.solve(covariance, y)))
    weights = special.softmax(logs)
    return weights @ supports, weights @ means


@pytest.mark.parametrize("side", [3, 8])
def test_the_sampler_targets_the_exact_posterior(rng, side):
    A = rng.standard_normal((6, 8)) @ linalg.cholesky(linalg.toeplitz(0.85 ** np.arange(8)))
    y = A @ np.array([0, 1.5, 0, 0, -1, 0, 0, 0]) + 0.5 * rng.standard_normal(6)
    problem, theta = Problem(y, matrix=A), (0.3, 1.5, 0.25)
    norms = columns.squared_norms(problem)
    gram = gram_of(problem, norms, 0.0, 0.0)
    x, correlation, draws = np.zeros(8), (A.T @ y)[gram.order], np.empty((40_000, 8))
    fixed = norms[gram.order], np.full(8, 0.3), gram.arrays, np.array([1, 1, side])
    for seed in range(len(draws)):
        sweep(x, correlation, *fixed, *theta, seed)
        draws[seed, gram.order] = x
    inclusion, mean = exact_posterior(A, y, *theta)
    assert_allclose(np.mean(draws != 0, axis=0), inclusion, atol=0.02)
    assert_allclose(draws.mean(axis=0), mean, atol=0.025)


@pytest.mark.parametrize("basis", ["identity", "db2"])
@pytest.mark.parametrize("shape", [(24,), (90,), (12, 8), (6, 50), (4, 8, 4)])
def test_norms_and_stencils_are_those_of_the_dense_operator(rng, basis, shape):
    framed = Problem(np.zeros(shape), rng.random((3,) * len(shape)), None, basis, 2, "unknown")
    dense = framed.operator @ np.eye(framed.operator.shape[1])
    assert_allclose(columns.squared_norms(framed), np.sum(dense**2, axis=0), atol=1e-10)

    whole = columns.unframed(framed)
    dense = whole.operator @ np.eye(dense.shape[1])
    gram, rebuilt = gram_of(whole, columns.squared_norms(whole), 0.0, 0.0), np.zeros_like(dense)
    for site, kind in enumerate(gram.stencils.kind):
        entries = slice(*gram.stencils.bounds[kind : kind + 2])
        places = gram.stencils.offsets[entries] + np.unravel_index(site, gram.shape)
        others = np.ravel_multi_index(places.T, gram.shape, mode="wrap")
        rebuilt[gram.order[site], gram.order[others]] = gram.stencils.values[entries]
    assert_allclose(rebuilt, dense.T @ dense, atol=1e-10)


@pytest.mark.parametrize("eta", [0.3, 2])
def test_the_papers_parameters_are_found_under_blur(rng, eta):
    model = Problem(np.zeros((200, 200)), bgpipe.gaussian_psf(eta), basis="db4")
    coef = spikes(rng, 40_000, 0.01)
    clean = (model.operator @ coef).reshape(200, 200)
    y = noisy(rng, clean, 10)
    result = bgpipe.deconvolve(y, model.psf, basis="db4", boundary="periodic")
    real = np.mean(coef != 0), np.mean(coef[coef != 0] ** 2), np.mean((y - clean) ** 2)
    assert result.converged
    assert [result.params[k] for k in ("p", "var_x", "var_e")] == pytest.approx(real, rel=0.15)
    assert np.sum(result.coef_std**2) == pytest.approx(
        np.sum((model.arrange(coef) - result.coef) ** 2), rel=0.35
    )


def test_correlated_columns_in_any_order_beat_the_lasso(rng):
    A = rng.standard_normal((150, 300)) @ linalg.cholesky(linalg.toeplitz(0.9 ** np.arange(300)))
    A, leads = A[:, rng.permutation(300)], []
    for _ in range(4):
        x = spikes(rng, 300, 0.04)
        y = noisy(rng, A @ x, 20)
        lasso = LassoCV(fit_intercept=False, alphas=30, max_iter=5000).fit(A, y).coef_
        leads.append(snr(x, bgpipe.solve(A, y).x) - snr(x, lasso))
    assert np.mean(leads) > 4


def test_a_ricker_spike_train_is_recognised_and_resolved(rng):
    x = spikes(rng, 1500, 0.02)
    result = bgpipe.deconvolve(noisy(rng, np.convolve(x, ricker(0.1), "same"), 20), ricker(0.1))
    assert result.basis == "identity"
    assert snr(x, result.x) > 22


def test_stars_on_a_sky_are_found_up_to_the_edge_of_a_frame(rng):
    scene, psf = np.abs(spikes(rng, (90, 90), 0.01)), bgpipe.gaussian_psf(1.5)
    y = noisy(rng, ndimage.convolve(scene, psf)[10:-9, 10:-11], 25) + 7
    result = bgpipe.deconvolve(y, psf)
    assert result.basis == "identity"
    assert result.params["baseline"] == pytest.approx(7, abs=1e-3)
    assert snr(scene[10:-9, 10:-11], result.x - 7) > 15


@pytest.mark.parametrize("shape", [(200, 80), (120, 240)])
@pytest.mark.parametrize(
    "form", [np.asarray, sparse.csr_matrix, sparse.linalg.aslinearoperator, pylops.MatrixMult]
)
def test_every_form_of_a_matrix_with_uneven_columns_is_solved(rng, shape, form):
    A = rng.standard_normal(shape) * 10 ** rng.uniform(-0.5, 0.5, shape[1])
    A[:, 3] = 0
    x = spikes(rng, shape[1], 0.08) * (np.arange(shape[1]) != 3)
    result = bgpipe.solve(form(A), noisy(rng, A @ x, 30))
    assert snr(x, result.x) > 22
    assert result.inclusion[3] == pytest.approx(result.params["p"], rel=0.2)


def test_an_operator_too_large_to_write_out_is_solved_by_products_alone(rng, monkeypatch):
    monkeypatch.setattr(sparse_solver, "_MAX_DENSE_ENTRIES", 0)
    A, x = rng.standard_normal((200, 400)), spikes(rng, 400, 0.05)
    assert snr(x, bgpipe.solve(pylops.MatrixMult(A), noisy(rng, A @ x, 30)).x) > 30


def test_noiseless_data_are_fitted_exactly(rng):
    A, x = rng.standard_normal((100, 200)), spikes(rng, 200, 0.05)
    assert snr(x, bgpipe.solve(A, A @ x).x) > 80
    assert snr(x, bgpipe.denoise(x).x) > 80
    assert snr(x, bgpipe.deconvolve(np.convolve(x, ricker(0.15), "same"), ricker(0.15)).x) > 50


def test_pure_noise_gives_next_to_nothing(rng):
    A, y = rng.standard_normal((300, 600)), rng.standard_normal(300)
    assert np.mean((A @ bgpipe.solve(A, y).x) ** 2) < 0.1
    for options in ({}, {"basis": "identity"}, {"basis": "db4"}):
        assert bgpipe.denoise(y, **options).x.var() < 0.05
        assert np.mean(bgpipe.deconvolve(y, [0.25, 0.5, 0.25], **options).x ** 2) < 0.1


def test_a_dense_gaussian_signal_is_as_good_as_least_squares(rng):
    A, x = rng.standard_normal((300, 60)), rng.standard_normal(60)
    y = noisy(rng, A @ x, 20)
    assert snr(x, bgpipe.solve(A, y).x) > snr(x, np.linalg.lstsq(A, y)[0]) - 1


def test_it_says_when_it_has_not_converged(rng):
    A, seen = rng.standard_normal((50, 80)), []
    result = bgpipe.solve(
        A, noisy(rng, A @ spikes(rng, 80, 0.1), 20), max_iter=3, callback=seen.append
    )
    assert not result.converged
    assert "NOT converged" in repr(result)
    assert [row["iteration"] for row in seen] == [1, 2, 3]


@pytest.mark.parametrize("kind", [np.asarray, sparse.csc_array, aslinearoperator])
def test_columns_that_share_a_mean_do_as_well_as_centred_ones(rng, kind):
    gaps = []
    for _ in range(10):
        A, x = 1.0 * (rng.random((64, 128)) < 0.5), np.zeros(128)
        x[rng.choice(128, 8, replace=False)] = rng.uniform(0.3, 2, 8)
        y = rng.normal(A @ x, 0.05)
        centred = bgpipe.solve(A - A.mean(0), y - y.mean())
        gaps.append(snr(x, bgpipe.solve(kind(A), y).x) - snr(x, centred.x))
    assert np.mean(gaps) > -0.5
