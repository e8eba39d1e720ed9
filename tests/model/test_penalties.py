import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize

from bgpipe import Box, Frame, Power, TotalVariation


def brute_force(penalty, x, step):
    """Minimise over real and imaginary parts, with no use of the penalty's structure."""

    def cost(flat):
        z = flat.view(x.dtype).reshape(x.shape)
        return step * penalty(z) + np.sum(np.abs(z - x) ** 2) / 2

    best = x.ravel().view(float)
    for _ in range(6):
        options = {"xatol": 1e-9, "fatol": 1e-14, "adaptive": True, "maxfev": 4000}
        best = optimize.minimize(cost, best, method="Nelder-Mead", options=options).x
    return best.view(x.dtype).reshape(x.shape), cost


@given(
    st.floats(1, 4) | st.sampled_from([1.0, 2.0]),
    st.floats(0, 3),
    st.floats(-5, 5),
    st.floats(-5, 5) | st.none(),
)
def test_the_power_prox_matches_brute_force(p, weight, real, imag):
    x = np.array([real if imag is None else complex(real, imag)])
    expected, _ = brute_force(lambda z: weight * np.sum(np.abs(z) ** p), x, 0.7)
    assert_allclose(Power(weight, p)(x, 0.7), expected, atol=3e-4)


def test_an_exponent_below_one_is_refused():
    with pytest.raises(ValueError, match="exponent"):
        Power(1.0, [1.5, 0.8])


def total_variation(z):
    z = np.pad(np.atleast_2d(z), (0, 1), "edge")
    return np.hypot(abs(z[1:, :-1] - z[:-1, :-1]), abs(z[:-1, 1:] - z[:-1, :-1])).sum()


@pytest.mark.parametrize(("shape", "unit"), [((5,), 0), ((2, 3), 0), ((2, 2), 1j)])
@pytest.mark.parametrize("weight", [0.1, 0.6])
def test_the_tv_prox_matches_brute_force(rng, shape, unit, weight):
    x = rng.standard_normal(shape) + unit * rng.standard_normal(shape)
    expected, cost = brute_force(lambda z: weight * total_variation(z), x, 0.8)
    found = TotalVariation(weight, 2000)(x, 0.8)
    assert TotalVariation(weight).value(x) == pytest.approx(weight * total_variation(x))
    assert cost(found.ravel().view(float)) <= cost(expected.ravel().view(float)) + 1e-9
    assert_allclose(found, expected, atol=0.02)


@pytest.mark.parametrize("shape", [(16,), (8, 12), (7, 10)])
def test_a_union_of_bases_is_tight_and_splits_into_range_and_null_space(rng, shape):
    frame = Frame(("db4", "db2", "haar"), shape, 2)
    z = rng.standard_normal(shape) + 1j * rng.standard_normal(shape)
    x = rng.standard_normal(frame.analyse(z).shape)
    assert_allclose(frame.synthesise(frame.analyse(z)), 3 * z)
    assert np.vdot(frame.analyse(z), x) == pytest.approx(np.vdot(z, frame.synthesise(x)))
    in_range, null = frame.split(x)
    assert_allclose(frame.synthesise(null), 0, atol=1e-12)
    assert np.vdot(in_range, null) == pytest.approx(0, abs=1e-10)


def test_a_composed_prox_is_the_projection_that_scipy_finds(rng):
    frame, centre = Frame(("db2", "haar"), (4,), 1), rng.standard_normal(4)
    x = 2 * rng.standard_normal((2, 4))
    synthesis = np.transpose([frame.synthesise(unit.reshape(2, 4)) for unit in np.eye(8)])
    inside = optimize.LinearConstraint(synthesis, centre - 0.3, centre + 0.3)
    best = optimize.minimize(
        lambda v: np.sum((v - x.ravel()) ** 2), np.zeros(8), constraints=inside, tol=1e-12
    )
    assert_allclose(frame.compose(Box(centre, 0.3))(x, 1.0).ravel(), best.x, atol=1e-5)
