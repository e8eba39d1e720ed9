"""Every chain starts cold, from the data alone."""

import numpy as np
import pytest
import pywt
import xarray as xr
from helpers import snr
from numpy.testing import assert_allclose
from scipy import stats

import bgpipe
from bgpipe.cli import main
from bgpipe.kernels import threads
from bgpipe.solvers.mcmc.carrying import Carrier
from bgpipe.solvers.mcmc.chains import Chains
from bgpipe.solvers.mcmc.hyper import Hyperparameters
from bgpipe.studies.frame_denoise import experiment as frame_denoise

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")
PRIOR = {"exponents": (0.8, 2.5), "scales": (0.5, 2.0)}


def prior_draw(rng, shape):
    p = rng.uniform(*PRIOR["exponents"], shape)
    return p, np.exp(rng.uniform(*np.log(PRIOR["scales"]), shape))


@pytest.mark.parametrize("method", ["slice", "slides"])
def test_a_tiny_posterior_matches_quadrature(method):
    """Two samples and one Haar basis: a and d have their own (p, γ), and only the box ties them."""
    y, delta = np.array([2.0, 0.6]), 0.9
    noise = (np.arange(300) + 0.5) / 150 - 1
    z = y[:, None, None] + delta * np.array(np.meshgrid(noise, noise, indexing="ij"))
    coef = np.array([z[0] + z[1], z[0] - z[1]]) / np.sqrt(2)
    p, scale = (
        grid.ravel()
        for grid in np.meshgrid(
            0.8 + 1.7 * (np.arange(12) + 0.5) / 12, 0.5 * 4 ** ((np.arange(12) + 0.5) / 12)
        )
    )
    joint = stats.gennorm.pdf(coef[..., None], p, scale=scale)
    marginal = joint.sum(axis=-1)
    weight = marginal.prod(axis=0) / marginal.prod(axis=0).sum()

    def expected(values):
        return np.sum(weight * values, axis=(-2, -1))

    result = bgpipe.sample_frame(
        y, delta, bases=["haar"], levels=1, method=method, n_sweeps=6000, rng=1, **PRIOR
    )
    assert result.converged
    assert_allclose(result.x, expected(z), atol=0.025)
    assert_allclose(result.std, np.sqrt(expected(z**2) - expected(z) ** 2), atol=0.02)
    assert_allclose(result.params["p"][0], expected(joint @ p / marginal), atol=0.05)
    assert_allclose(result.params["gamma"][0], expected(joint @ scale**p / marginal), rtol=0.05)


@pytest.mark.parametrize(("shape", "delta"), [((16,), 1e-4), ((4, 8), 0.7)])
def test_simulation_based_calibration(rng, shape, delta):
    """Under the right posterior, the truth's rank among the draws is uniform."""
    ranks = []
    for _ in range(70):
        sizes = [tuple(n // 2 for n in shape)] * 2 ** len(shape)
        p, scale = prior_draw(rng, (2, len(sizes)))
        signal, first = 0, None
        for basis, name in enumerate(("db2", "haar")):
            bands = [
                stats.gennorm.rvs(e, scale=s, size=n, random_state=rng)
                for e, s, n in zip(p[basis], scale[basis], sizes, strict=True)
            ]
            first = bands[0].flat[0] if first is None else first
            layout = bands if len(shape) == 1 else [bands[0], tuple(bands[1:])]
            signal = signal + (pywt.waverec if len(shape) == 1 else pywt.waverec2)(
                layout, name, "periodization"
            )
        y = signal + rng.uniform(-delta, delta, shape)
        draws = bgpipe.sample_frame(
            y, delta, bases=("db2", "haar"), levels=1, n_sweeps=120, rng=rng, **PRIOR
        ).draws
        below = draws["p"] < p, draws["gamma"] < scale**p, draws["coef"][..., 0] < first
        ranks.append([b.mean(axis=(0, 1)).ravel() for b in below])
    for values in zip(*ranks, strict=True):
        assert stats.kstest(np.ravel(values), "uniform").pvalue > 0.005


@pytest.mark.parametrize("shape", [(4,), (2, 2)])
def test_the_move_with_tv_matches_importance_sampling(rng, shape):
    y, delta, lam, frame = (
        np.reshape([1.0, 0.2, -0.5, 0.9], shape),
        0.8,
        1.5,
        bgpipe.Frame(["haar"], shape, 1),
    )
    z = y + rng.uniform(-delta, delta, (200_000, *shape))
    down, right = (np.diff(z, axis=a, append=z.take([-1], a)) for a in (1, -1))
    variation = np.abs(right) if len(shape) == 1 else np.hypot(down, right)
    flat = z.reshape(-1, 4)
    coef = flat @ (frame.wavelets[0] @ np.eye(4))
    weight = np.exp(
        -np.sum(np.abs(coef) ** 1.5, axis=1) / 2 - lam * variation.reshape(-1, 4).sum(axis=1)
    )

    state, total = Chains(frame, y, delta, rng), 0
    hyper = Hyperparameters(frame, state.x, (1, 2), (0.1, 10), rng)
    hyper.p[:], hyper.gamma[:] = 1.5, 2.0
    for _ in range(5000):
        state.move_signal(hyper.bounds(state.x), lam)
        total += state.signal.mean(axis=1) / 5000
    assert_allclose(total, weight @ flat / weight.sum(), atol=0.02)


@pytest.fixture(scope="module")
def picture():
    trial = frame_denoise.simulate(np.random.default_rng(0), "camera", 30, 64, ["db4", "db2"], 2)
    return trial.signal[:61, :62], trial.problem.y[:61, :62]


@pytest.mark.parametrize("tv", [False, True])
def test_denoising_gains_and_its_parameters_serve_ppxa(picture, tv):
    x, y = picture
    result = bgpipe.sample_frame(y, 30, tv=tv, n_sweeps=200, rng=0)
    assert snr(x, result.x) > snr(x, y) + 3
    assert np.abs(result.x - y).max() <= 30
    low, high = result.interval["x"]
    assert np.mean((low <= x) & (x <= high)) > 0.88

    known = {name: result.params.get(name) for name in ("p", "gamma", "lam")}
    most_probable = bgpipe.map_frame(y, 30, **known)
    assert most_probable.params["p"].min() >= 1
    assert np.abs(most_probable.x - y).max() <= 30 + 1e-9
    assert snr(x, most_probable.x) > snr(x, y)


def test_the_slides_move_is_never_accepted_under_real_noise(picture):
    result = bgpipe.sample_frame(picture[1], 30, method="slides", n_sweeps=60, rng=0)
    assert result.history["acceptance"][20:].mean() < 0.02
    assert not result.converged


def test_a_seed_fixes_draws_that_arviz_reads(rng):
    import arviz  # here, since two workers that import it at once race for a file

    y = rng.standard_normal((16, 16))
    first, again, other = (
        bgpipe.sample_frame(y, 1e-3, n_sweeps=40, chains=6, rng=s) for s in (5, 5, 6)
    )
    assert np.array_equal(first.draws["p"], again.draws["p"])
    assert not np.array_equal(first.draws["p"], other.draws["p"])
    assert first.draws["gamma"].shape == (6, 30, 2, 7)
    assert_allclose(arviz.rhat(arviz.convert_to_dataset(first.draws))["p"], first.r_hat["p"])
    assert first.to_xarray().p_draws.dims == ("chain", "draw", "frame_basis", "band")
    assert not first.converged


def test_chains_go_on_until_they_converge_or_reach_their_limit():
    options = {"bases": ["haar"], "levels": 1, "n_sweeps": 20, "rng": 0, **PRIOR}
    cut, whole = (bgpipe.sample_frame([2, 0.6], 0.9, max_sweeps=n, **options) for n in (35, 9999))
    assert (cut.converged, cut.n_iter) == (False, 35)
    assert whole.converged
    assert 35 < whole.n_iter < 9999
    assert np.array_equal(whole.draws["p"][:, :30], cut.draws["p"])
    with pytest.raises(ValueError, match="max_sweeps"):
        bgpipe.sample_frame([2, 0.6], 0.9, max_sweeps=10, **options)


@pytest.mark.parametrize("tv", [False, True])
def test_the_draws_do_not_depend_on_the_cores(rng, monkeypatch, tv):
    y, results = rng.standard_normal((16, 16)), []
    for count in 1, 2:
        monkeypatch.setattr(threads, "count", lambda count=count: count)
        results.append(bgpipe.sample_frame(y, 0.5, tv=tv, n_sweeps=80, chains=8, rng=0))
    assert np.array_equal(results[0].x, results[1].x)


def test_the_carrying_move_keeps_the_prior(rng):
    """With the second basis far wider than the first, the first one's posterior is its prior."""
    frame = bgpipe.Frame(["haar", "db2"], (16,), 1)
    x = rng.standard_normal((2, 16, 200))
    hyper = Hyperparameters(frame, x, PRIOR["exponents"], PRIOR["scales"], rng)
    p, scale = prior_draw(rng, hyper.p.shape)
    hyper.p, hyper.gamma = p.copy(), scale**p
    hyper.gamma[1] = 1e12
    x[0] = stats.gennorm.rvs(hyper.spread(p)[0], scale=hyper.spread(scale)[0], random_state=rng)
    carrier, before = Carrier(frame, hyper), x.copy()
    for _ in range(15):
        carrier.move(x, adapt=False)
    assert_allclose(frame.synthesise(x[..., 0]), frame.synthesise(before[..., 0]), atol=1e-9)
    assert np.mean(hyper.p[0] != p[0]) > 0.9
    p, scale = hyper.p[0], (hyper.gamma ** (1 / hyper.p))[0]
    spread = (np.repeat(values, 8, axis=0) for values in (p, 0 * p, scale))
    for uniform in (p - 0.8) / 1.7, np.log2(2 * scale) / 2, stats.gennorm.cdf(x[0], *spread):
        assert stats.kstest(uniform.ravel(), "uniform").pvalue > 0.005


@pytest.mark.parametrize("y", [np.zeros(8), np.full((8, 8), 5.0)])
@pytest.mark.parametrize("tv", [False, True])
def test_flat_data_stay_within_delta(y, tv):
    assert np.abs(bgpipe.sample_frame(y, 0.5, tv=tv, n_sweeps=40, rng=0).x - y).max() <= 0.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"delta": 0}, "delta"),
        ({"delta": 1, "bases": ["bior2.2"]}, "orthogonal"),
        ({"delta": 1, "exponents": (2, 1)}, "exponents"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        bgpipe.sample_frame(np.ones(16), **options)


def test_the_command_line_samples(picture, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("grey.npy", picture[1])
    np.save("colour.npy", np.dstack([picture[1][:21, :22]] * 3))
    np.save("row.npy", picture[1][:1])
    for name in ("grey", "colour", "row"):
        command = f"denoise {name}.npy --method mcmc --delta 30 --n-sweeps 40 --plot -o {name}.nc"
        assert main(command.split()) == 0
    expected = bgpipe.sample_frame(picture[1], 30, n_sweeps=40, rng=0)
    assert_allclose(xr.load_dataset("grey.nc").x, expected.x)
    assert xr.load_dataset("colour.nc").p.shape == (3, 2, 7)
