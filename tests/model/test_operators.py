import tracemalloc

import numpy as np
import pytest
import pywt
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import integrate, ndimage, sparse, stats

from bgpipe.kernels.filters import FilterBank, Separable, box_mean
from bgpipe.model.convolution import Convolution, gaussian_psf
from bgpipe.model.operators import Matrix
from bgpipe.model.problem import Problem
from bgpipe.model.wavelets import BlurredWavelet, Wavelet, default_levels

shapes = st.lists(st.integers(2, 13), min_size=1, max_size=3).map(tuple)
seeds = st.integers(0, 2**32 - 1)


def random_psf(rng, shape, separable):
    size = [rng.integers(1, n + 1) for n in shape]
    if not separable:
        return rng.standard_normal(size)
    return np.prod(np.meshgrid(*map(rng.standard_normal, size), indexing="ij"), axis=0)


def assert_consistent(operator, rng):
    x, y = rng.standard_normal(operator.shape[1]), rng.standard_normal(operator.shape[0])
    assert (operator @ x) @ y == pytest.approx(x @ (operator.H @ y), rel=1e-9, abs=1e-9)
    normal = np.empty_like(x)
    operator.apply_normal(x, normal)
    assert_allclose(normal, operator.H @ (operator @ x), atol=1e-8)


@given(
    shapes,
    st.sampled_from(["identity", "haar", "db4"]),
    st.sampled_from(["periodic", "unknown"]),
    st.sampled_from([None, True, False]),
    seeds,
)
def test_every_problem_passes_the_adjoint_test(shape, basis, boundary, separable, seed):
    rng = np.random.default_rng(seed)
    psf = None if separable is None else random_psf(rng, shape, separable)
    assert_consistent(Problem(np.zeros(shape), psf, None, basis, 2, boundary).operator, rng)


@pytest.mark.parametrize("shape", [(7, 12), (12, 7), (1, 5), (5, 1)])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, sparse.linalg.aslinearoperator])
def test_a_matrix_has_its_adjoint_and_its_norm(rng, shape, form):
    A = rng.standard_normal(shape)
    operator = Matrix(form(A))
    assert_consistent(operator, rng)
    assert operator.squared_norm == pytest.approx(np.linalg.norm(A, 2) ** 2)


def test_the_norm_of_a_long_blur_takes_few_products():
    A, calls = sparse.diags_array([1.0, 2, 1], offsets=[-1, 0, 1], shape=(5000, 5000)), []
    counted = sparse.linalg.LinearOperator(A.shape, lambda x: calls.append(1) or A @ x, A.dot)
    assert Matrix(counted).squared_norm == pytest.approx(16, rel=1e-4)
    assert len(calls) < 1000


@given(shapes, st.booleans(), seeds)
def test_convolution_is_scipys(shape, separable, seed):
    rng = np.random.default_rng(seed)
    x, psf = rng.standard_normal(shape), random_psf(rng, shape, separable)
    expected = ndimage.convolve(x, psf, mode="wrap")
    assert_allclose(Convolution(psf, shape) @ x.ravel(), expected.ravel(), atol=1e-9)


@pytest.mark.parametrize("psf", [gaussian_psf(0.7), np.array([[1.0, -2, 0.5], [0.3, 1, -1]])])
def test_the_norm_of_a_convolution_is_its_largest_singular_value(psf):
    operator = Convolution(psf, (10, 9))
    assert operator.squared_norm == pytest.approx(np.linalg.norm(operator @ np.eye(90), 2) ** 2)


def test_an_unknown_boundary_sees_a_scene_larger_than_the_frame(rng):
    psf = rng.random((4, 5))
    problem = Problem(np.zeros((11, 13)), psf, boundary="unknown")
    scene = rng.standard_normal(problem.grid)
    unrolled = ndimage.convolve(np.roll(scene, (1, 2), (0, 1)), psf, mode="constant")
    assert_allclose(problem.operator @ scene.ravel(), unrolled[1:12, 2:15].ravel(), atol=1e-12)


@pytest.mark.filterwarnings("ignore:Level value")
@pytest.mark.parametrize("name", ["haar", "db2", "db3", "db4", "sym8", "coif3"])
@pytest.mark.parametrize(
    ("shape", "levels"), [((2600,), 3), ((8,), 3), ((24, 40), 3), ((4, 4104), 2), ((8, 12, 20), 2)]
)
def test_the_wavelet_transform_is_pywavelets(rng, name, shape, levels):
    x, wavelet = rng.standard_normal(shape), Wavelet(name, shape, levels)
    expected, _ = pywt.coeffs_to_array(pywt.wavedecn(x, name, "periodization", levels))
    coef = wavelet.H @ x.ravel()
    assert_allclose(wavelet.arrange(coef), expected, atol=1e-12)
    assert_allclose(wavelet @ coef, x.ravel(), atol=1e-9)


def test_bands_are_in_the_order_of_wavedec2(rng):
    x = rng.standard_normal((32, 64))
    approximation, *details = pywt.wavedec2(x, "db2", "periodization", 2)
    expected = np.concatenate([approximation, *sum(details, ())], axis=None)
    assert_allclose(Wavelet("db2", x.shape, 2).H @ x.ravel(), expected, atol=1e-12)


def test_default_levels_are_the_papers():
    assert (default_levels((200, 200)), default_levels((512, 512))) == (3, 4)


@pytest.mark.parametrize("name", ["bior2.2", "dmey", "nope"])
def test_only_orthogonal_wavelets_are_accepted(name):
    with pytest.raises(ValueError, match=name):
        Wavelet(name, (8,), 1)


@pytest.mark.parametrize("eta", [0.05, 0.3, 4.0])
def test_the_gaussian_kernel_integrates_the_density_of_variance_eta(eta):
    kernel, density = gaussian_psf(eta), stats.norm(scale=eta**0.5).pdf
    pixel, _ = integrate.dblquad(lambda u, v: density(u) * density(v), -0.5, 0.5, 0.5, 1.5)
    centre = len(kernel) // 2
    assert kernel[centre, centre + 1] == pytest.approx(pixel, rel=1e-4)
    assert kernel.sum() == pytest.approx(1)


def test_the_papers_operator_allocates_no_array(rng):
    operator = Problem(np.zeros((256, 256)), gaussian_psf(1.0), basis="db4").operator
    x, out = rng.standard_normal((2, 256 * 256))
    operator.apply_normal(x, out)
    tracemalloc.start()
    operator.apply_normal(x, out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 10


@pytest.mark.filterwarnings("ignore:Level value")
@pytest.mark.parametrize("levels", [1, 2])
@pytest.mark.parametrize("shape", [(8,), (4100,), (12, 72), (4, 2060), (8, 12, 40)])
def test_the_blurred_wavelet_is_scipys_blur_of_pywavelets_synthesis(rng, shape, levels):
    psf, signal = random_psf(rng, np.minimum(shape, 40), True), rng.standard_normal(shape)
    problem = Problem(signal, psf, basis="db3", levels=levels)
    assert isinstance(problem.operator, BlurredWavelet)
    expected = ndimage.convolve(signal, psf, mode="wrap").ravel()
    assert_allclose(problem.operator @ problem.coefficients(signal), expected, atol=1e-9)
    assert_consistent(problem.operator, rng)


@given(
    st.lists(st.integers(1, 5), max_size=2),
    st.integers(1, 70) | st.integers(1000, 2100),
    st.integers(1, 3),
    st.sampled_from([np.float32, np.float64]),
    seeds,
)
def test_a_separable_bank_sums_rolled_copies_and_stays_in_bounds(leading, n, outputs, dtype, seed):
    rng, shape = np.random.default_rng(seed), (*leading, n)
    banks = [FilterBank.of(rng.random((outputs, 3)), rng.integers(-90, 90, 3)) for _ in shape]
    guarded = np.full(np.prod(shape) + 128, np.nan, dtype)
    guarded[64:-64] = rng.random(np.prod(shape))
    expected = guarded[64:-64].reshape(shape)
    for axis, bank in enumerate(banks):
        rolled = [np.roll(expected, -shift, axis - len(shape)) for shift in bank.shifts]
        expected = np.tensordot(bank.taps[:, 0], rolled, 1)
    out = np.full(expected.size + 128, np.nan, dtype)
    Separable(banks, shape, dtype)(guarded[64:-64], out[64:-64])
    assert_allclose(out, np.pad(expected.ravel(), 64, constant_values=np.nan), rtol=1e-5)


@pytest.mark.parametrize(
    ("shape", "sides"), [((50,), (71,)), ((9, 40), (4, 7)), ((5, 6, 37), (11, 1, 3))]
)
def test_the_box_mean_is_scipys(rng, shape, sides):
    values = rng.standard_normal(shape)
    expected = ndimage.uniform_filter(values, sides, mode="wrap")
    assert_allclose(box_mean(values, sides), expected, atol=1e-6)
