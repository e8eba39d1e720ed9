import numpy as np
import pylops
import pytest
import pywt
from helpers import noisy, spikes
from numpy.testing import assert_allclose
from sklearn.linear_model import Lasso

import bgpipe
from bgpipe.solvers.paper.thresholding import iht_path, warm_iht


@pytest.fixture
def system(rng):
    A = rng.standard_normal((60, 100))
    return A, noisy(rng, A @ spikes(rng, 100, 0.1), 20)


@pytest.mark.parametrize("lam", [0.5, 10.0])
def test_fista_matches_scikit_learns_lasso(system, lam):
    A, y = system
    lasso = Lasso(lam / len(y), fit_intercept=False, tol=1e-12, max_iter=100_000).fit(A, y)
    result = bgpipe.solve(A, y, method="fista", lam=lam, tol=1e-11, max_iter=50_000)
    assert result.converged
    assert_allclose(result.x, lasso.coef_, atol=1e-6)


def test_fistas_iterates_are_pylops(system):
    A, y = system
    operator, step = pylops.MatrixMult(A), 1 / np.linalg.norm(A, 2) ** 2
    expected, _, _ = pylops.optimization.sparsity.fista(operator, y, niter=15, eps=4.0, alpha=step)
    result = bgpipe.solve(operator, y, method="fista", lam=2.0, max_iter=15, tol=0)
    assert_allclose(result.x, expected, atol=1e-9)


def test_iht_thresholds_each_gradient_step_and_lowers_its_objective(system):
    A, y = system
    step, x = 1 / np.linalg.norm(A, 2) ** 2, np.zeros(100)
    for _ in range(25):
        x = pywt.threshold(x + step * A.T @ (y - A @ x), np.sqrt(2 * 0.8 * step), "hard")
    result = bgpipe.solve(A, y, method="iht", lam=0.8, max_iter=25, tol=0)
    objective = result.history["objective"]
    assert_allclose(result.x, x, atol=1e-9)
    assert objective[-1] == pytest.approx(np.sum((y - A @ x) ** 2) / 2 + 0.8 * np.count_nonzero(x))
    assert np.diff(objective).max() <= 1e-9


def test_denoising_by_iht_is_hard_thresholding_of_wavelet_coefficients(rng):
    y = rng.standard_normal((32, 48))
    coef, layout = pywt.coeffs_to_array(pywt.wavedec2(y, "db2", "periodization", 2))
    kept = pywt.threshold(coef, 1.5, "hard")
    expected = pywt.waverec2(pywt.array_to_coeffs(kept, layout, "wavedec2"), "db2", "periodization")
    result = bgpipe.denoise(y, method="iht", lam=1.5**2 / 2, basis="db2", levels=2)
    assert_allclose(result.x, expected, atol=1e-12)
    assert_allclose(result.coef, kept, atol=1e-12)


def test_a_path_starts_at_zero_and_restarts_from_each_solution(system):
    A, y = system
    problem = bgpipe.Problem(y, matrix=A)
    path = [result for result, _ in zip(iht_path(problem), range(12), strict=False)]
    assert not path[0].x.any()
    assert path[1].x.any()
    lam = path[-1].params["lam"]
    restarted = bgpipe.solve(A, y, method="iht", lam=lam, x0=path[-2].x, max_iter=100, tol=1e-3)
    assert_allclose(restarted.x, path[-1].x, atol=1e-12)
    assert_allclose(warm_iht(problem, lam=lam).x, path[-1].x, atol=1e-12)
