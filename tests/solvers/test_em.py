import numpy as np
import pytest
from helpers import noisy, snr, spikes
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

import bgpipe
from bgpipe.priors.bernoulli_gaussian import Squares, posterior
from bgpipe.solvers.paper.em import method_of_moments

NAMES = ("p", "var_x", "var_e")


def em(y, **options):
    return bgpipe.denoise(y, method="em", basis="identity", **options)


def log_likelihood(y, p, var_x, var_e):
    densities = stats.norm.logpdf(y, scale=np.sqrt([[var_e], [var_e + var_x]]))
    return special.logsumexp(densities, 0, [[1 - p], [p]]).mean()


def papers_step(y, p, var_x, var_e):
    """Propositions 2.1 and 2.2, sample by sample."""
    slab = p * stats.norm.pdf(y, scale=np.sqrt(var_x + var_e))
    phi = slab / (slab + (1 - p) * stats.norm.pdf(y, scale=np.sqrt(var_e)))
    mu, nu = var_x / (var_x + var_e), var_x * var_e / (var_x + var_e)
    p = phi.mean()
    var_x = nu + mu**2 * np.mean(y**2 * phi) / p
    return p, var_x, np.mean(y**2) - 2 * mu * np.mean(y**2 * phi) + p * var_x


@given(st.floats(0.01, 0.5), st.floats(-5, 40), st.integers(0, 1000))
def test_em_never_lowers_the_likelihood(p, isnr, seed):
    rng = np.random.default_rng(seed)
    y = noisy(rng, spikes(rng, 2000, p), isnr)
    history = em(y, max_iter=20, tol=0).history
    exact = [log_likelihood(y, *theta) for theta in zip(*map(history.get, NAMES), strict=True)]
    assert np.diff(exact).min() >= -1e-9
    assert np.diff(history["log_likelihood"]).min() >= -1e-13


@pytest.mark.parametrize(("p", "isnr"), [(0.01, 0), (0.1, 20), (0.3, 0)])
def test_em_reaches_scipys_maximum(rng, p, isnr):
    y = noisy(rng, spikes(rng, 20_000, p), isnr)
    best = optimize.minimize(
        lambda t: -log_likelihood(y, special.expit(t[0]), *np.exp(t[1:])),
        [special.logit(p), 0, np.log(p) - isnr / 4.34],
        method="Nelder-Mead",
        options={"xatol": 1e-6, "fatol": 1e-13},
    )
    result = em(y)
    assert result.converged
    assert log_likelihood(y, *map(result.params.get, NAMES)) == pytest.approx(-best.fun, abs=1e-8)


def test_the_method_of_moments_finds_the_parameters(rng):
    y = spikes(rng, 4_000_000, 0.3) * 2 + rng.standard_normal(4_000_000)
    assert method_of_moments(Squares.of(y)) == pytest.approx((0.3, 4, 1), rel=0.05)


@pytest.mark.parametrize(
    "y", [np.zeros(50), np.ones(50), np.linspace(-1, 1, 50), np.eye(1, 50)[0], np.array([3.0, 1])]
)
def test_samples_that_defeat_the_moments_still_give_a_finite_answer(y):
    result = em(y)
    assert np.isfinite([*result.x, *result.params.values()]).all()
    assert 0 < result.params["p"] < 1


@pytest.mark.parametrize("p", [0.01, 0.05, 0.1])
@pytest.mark.parametrize("isnr", [0, 10, 30])
def test_the_posterior_mean_is_as_good_as_with_the_true_parameters(rng, p, isnr):
    x = spikes(rng, 40_000, p)
    y = noisy(rng, x, isnr)
    known = posterior(y, p, 1.0, np.mean(x**2) / 10 ** (isnr / 10)).mean
    assert snr(x, em(y).x) > snr(x, known) - 0.05


def test_algorithm_1_with_the_identity_is_the_denoising_em(rng):
    y = noisy(rng, spikes(rng, 500, 0.1), 10)
    denoised = em(y, max_iter=30, tol=0)
    solved = bgpipe.solve(np.eye(500), y, method="em", max_iter=30, tol=0)
    assert_allclose(solved.x, denoised.x, atol=1e-10)
    assert solved.params == pytest.approx(denoised.params)


@pytest.mark.parametrize("alpha", [1.0, 0.6])
def test_algorithm_1_is_the_papers(rng, alpha):
    A = rng.standard_normal((300, 400))
    y = noisy(rng, A @ spikes(rng, 400, 0.05), 20)
    step, x = alpha / np.linalg.norm(A, 2) ** 2, np.zeros(400)
    theta = method_of_moments(Squares.of(step * A.T @ y))
    for _ in range(10):
        z = x + step * A.T @ (y - A @ x)
        theta = papers_step(z, *theta)
        x = posterior(z, *theta).mean

    result = bgpipe.solve(A, y, method="em", alpha=alpha, max_iter=10, tol=0)
    assert_allclose(result.x, x, atol=1e-4)
    assert result.params["var_e"] == pytest.approx(theta[2] / step, rel=1e-4)
    assert result.params["lam"] == pytest.approx(result.params["threshold"] ** 2 / (2 * step))


def test_mmap_keeps_and_shrinks_what_passes_the_threshold(rng):
    y = noisy(rng, spikes(rng, 5000, 0.05), 10)
    result = bgpipe.denoise(y, method="mmap", basis="identity")
    var_x, var_e = result.params["var_x"], result.params["var_e"]
    assert_allclose(result.x, (result.inclusion > 0.5) * y * var_x / (var_x + var_e))


def test_a_known_noise_variance_is_kept(rng):
    assert em(noisy(rng, spikes(rng, 500, 0.1), 10), var_e=0.02).params["var_e"] == 0.02
