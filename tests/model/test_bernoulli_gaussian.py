import numpy as np
import pytest
from helpers import noisy, spikes
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, special, stats

from bgpipe.priors.bernoulli_gaussian import Squares, Theta, posterior

thetas = st.builds(Theta, st.floats(1e-4, 0.9), st.floats(0.1, 10), st.floats(0.01, 10))


@given(thetas, st.floats(-4, 4))
def test_the_posterior_matches_quadrature(theta, y):
    x = np.linspace(-30, 30, 60_001)
    noise = stats.norm(y, theta.var_e**0.5)
    slab = theta.p * stats.norm.pdf(x, scale=theta.var_x**0.5) * noise.pdf(x)
    mass, first, second = (integrate.trapezoid(x**k * slab, x) for k in range(3))
    evidence = mass + (1 - theta.p) * noise.pdf(0)
    expected = first / evidence, second / evidence - (first / evidence) ** 2, mass / evidence
    assert np.ravel(posterior(np.array([y]), *theta)) == pytest.approx(
        expected, rel=1e-7, abs=1e-12
    )


def test_each_sample_may_have_its_own_noise(rng):
    y, var_e = rng.standard_normal(9), rng.random(9)
    singly = [posterior(y[n : n + 1], 0.2, 3.0, var_e[n]).mean[0] for n in range(9)]
    assert posterior(y, 0.2, 3.0, var_e).mean == pytest.approx(singly)


def test_huge_samples_do_not_overflow():
    law = posterior(np.array([1e100, -1e9, 0.0]), 0.01, 1.0, 1e-20)
    assert law.mean == pytest.approx([1e100, -1e9, 0])
    assert np.isfinite(law.variance).all()


@given(thetas)
def test_the_threshold_is_where_inclusion_reaches_a_half(theta):
    (inclusion,) = posterior(np.array([theta.threshold]), *theta).inclusion
    assert inclusion == pytest.approx(0.5) if theta.threshold else inclusion >= 0.5


@given(thetas)
def test_reduced_squares_keep_the_likelihood(theta):
    rng = np.random.default_rng(0)
    y = noisy(rng, spikes(rng, 20_000, 0.1), 10)
    scales = np.sqrt([[theta.var_e], [theta.var_e + theta.var_x]])
    exact = special.logsumexp(stats.norm.logpdf(y, scale=scales), 0, [[1 - theta.p], [theta.p]])
    assert Squares.of(y).expect(theta)[3] == pytest.approx(exact.mean(), abs=1e-6)
