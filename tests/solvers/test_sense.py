from pathlib import Path

import numpy as np
import pylops
import pyproximal
import pytest
import xarray as xr
from helpers import snr
from numpy.testing import assert_allclose
from scipy import io, linalg, optimize

import bgpipe
from bgpipe.cli import main
from bgpipe.model.sense import Encoding
from bgpipe.solvers.mri.scan import DataTerm
from bgpipe.studies.sense import experiment as mri
from bgpipe.studies.shared.pictures import load_picture

METHODS = ["ml", "tikhonov", "tv", "wavelet", "wavelet_tv", "auto"]


def gaussian(rng, *shape):
    return (rng.standard_normal(shape) + 1j * rng.standard_normal(shape)) / np.sqrt(2)


def acquire(maps, image, mask):
    shifted = np.fft.ifftshift(maps * image, (1, 2))
    return np.fft.fftshift(np.fft.fft2(shifted, norm="ortho"), (1, 2)) * mask


def dense(maps, mask):
    units = np.eye(mask.size).reshape(-1, *mask.shape)
    return np.transpose([acquire(maps, unit, mask)[:, mask].ravel() for unit in units])


def mask_of(kind, shape):
    rows, columns = np.indices(shape)
    return {
        "rows": rows % 3 == 1,
        "columns": columns % 2 == 0,
        "lattice": (rows + columns) % 2 == 0,
        "calibrated": (rows % 3 == 0) | (abs(rows - shape[0] // 2) < max(1, shape[0] // 8)),
        "random": np.random.default_rng(0).random(shape) < 0.6,
        "full": rows >= 0,
    }[kind]


@pytest.fixture
def head(rng):
    """A small scan of odd size, with calibration lines and maps that are zero outside the body."""
    image = load_picture("brain")[3::3, 24:-22:3]
    maps = mri.birdcage(6, image.shape) * (image > 0)
    mask = mask_of("calibrated", image.shape)
    return acquire(maps, image, mask) + 2 * gaussian(rng, *maps.shape) * mask, maps, image


@pytest.mark.parametrize("shape", [(6, 8), (7, 5), (9, 4)])
@pytest.mark.parametrize("kind", ["rows", "columns", "lattice", "calibrated", "random", "full"])
def test_the_operator_its_prox_and_noiseless_ml_match_dense_algebra(rng, shape, kind):
    maps, mask, z = gaussian(rng, 6, *shape), mask_of(kind, shape), gaussian(rng, *shape)
    encoding, S, y = Encoding(maps, mask), dense(maps, mask), gaussian(rng, 6, *shape)
    assert np.vdot(encoding.forward(z), y) == pytest.approx(np.vdot(z, encoding.adjoint(y)))
    assert_allclose(encoding.normal(z).ravel(), S.conj().T @ S @ z.ravel(), atol=1e-10)

    # step·‖y − Sv‖²/noise + ½‖v − z‖², as one least-squares problem
    stacked = np.vstack([S * np.sqrt(0.3 / 0.5), np.eye(z.size) / np.sqrt(2)])
    target = np.r_[y[:, mask].ravel() * np.sqrt(0.3 / 0.5), z.ravel() / np.sqrt(2)]
    prox = DataTerm(encoding, encoding.adjoint(y), 0.5, n_iter=200)(z, 0.3)
    assert_allclose(prox.ravel(), linalg.lstsq(stacked, target)[0], atol=1e-5)
    assert_allclose(bgpipe.sense(acquire(maps, z, mask), maps, method="ml").x, z, atol=1e-7)


@pytest.fixture
def tiny(rng):
    maps, mask, root = gaussian(rng, 3, 4, 4), mask_of("columns", (4, 4)), gaussian(rng, 3, 3)
    psi, kspace = root @ root.conj().T + np.eye(3), 5 * gaussian(rng, 3, 4, 4) * mask
    precision = np.kron(np.linalg.inv(psi), np.eye(mask.sum()))
    return (kspace, maps), psi, dense(maps, mask), precision, kspace[:, mask].ravel()


@pytest.mark.parametrize("options", [{"method": "ml"}, {"method": "tikhonov", "lam": 0.4}])
def test_the_noise_covariance_weights_the_linear_solutions(tiny, options):
    scan, psi, S, precision, y = tiny
    normal = S.conj().T @ precision @ S + options.get("lam", 0) * np.eye(16)
    expected = np.linalg.solve(normal, S.conj().T @ precision @ y)
    assert_allclose(bgpipe.sense(*scan, noise_cov=psi, **options).x.ravel(), expected, atol=1e-8)


@pytest.mark.parametrize("bases", [("haar",), ("haar", "db2")])
def test_ppxa_reaches_the_minimum_that_bfgs_finds(tiny, bases):
    scan, psi, S, precision, y = tiny
    frame, tv = bgpipe.Frame(bases, (4, 4), 1), bgpipe.TotalVariation(0.3)

    def criterion(flat):
        x = flat.view(complex).reshape(len(bases), 16)
        z = frame.synthesise(x)
        misfit = y - S @ z.ravel()
        return np.vdot(misfit, precision @ misfit).real + 0.5 * np.sum(abs(x) ** 1.5) + tv.value(z)

    best = optimize.minimize(criterion, np.ones(32 * len(bases)), method="BFGS")
    options = {"weight": 0.5, "exponent": 1.5, "tv_weight": 0.3, "bases": bases, "levels": 1}
    result = bgpipe.sense(
        *scan, noise_cov=psi, method="wavelet_tv", tol=1e-8, max_iter=5000, **options
    )
    assert result.converged
    assert_allclose(result.x, frame.synthesise(best.x.view(complex).reshape(-1, 16)), atol=2e-3)


def test_ppxas_iterates_are_pyproximals(rng):
    A, y = rng.standard_normal((8, 5)), rng.standard_normal(8)
    data = pyproximal.L2(Op=pylops.MatrixMult(A), b=y, densesolver="numpy")
    terms = [data, pyproximal.L1(sigma=0.4), pyproximal.Box(-0.3, 0.3)]
    expected = pyproximal.optimization.primal.PPXA(
        terms, np.zeros(5), tau=0.5, eta=1.5, niter=7, tol=None
    )
    proxes = [data.prox, bgpipe.Power(0.4), bgpipe.Box(np.zeros(5), 0.3)]
    assert_allclose(
        bgpipe.ppxa(proxes, np.zeros(5), step=0.5, max_iter=7, tol=0).x, expected, atol=1e-9
    )


@pytest.mark.parametrize(
    ("method", "floor"), [("tv", 23), ("wavelet", 23.3), ("wavelet_tv", 23.9), ("auto", 24.4)]
)
def test_each_method_tunes_itself_on_the_slides_problem(rng, method, floor):
    trial = mri.simulate(rng, "brain", R=4, isnr=31.9, coils=8, calibration=0)
    scan = trial.problem.kspace, trial.problem.maps
    assert snr(trial.signal, bgpipe.sense(*scan, method="ml").x) == pytest.approx(13.7, abs=0.15)
    result = bgpipe.sense(*scan, method=method)
    assert result.converged is (None if method == "auto" else True)
    assert snr(trial.signal, result.x) >= floor


@pytest.mark.parametrize("method", METHODS)
def test_the_result_follows_the_datas_scale(head, method):
    kspace, maps, image = head
    result, scaled = (
        bgpipe.sense(kspace * a, maps * b, method=method) for a, b in [(1, 1), (1e-9, 50)]
    )
    assert snr(result.x, scaled.x * 50e9) > 60
    assert snr(image, result.x) > 20
    assert not result.x[image == 0].any()
    assert result.params.get("var_e", 4) == pytest.approx(4, rel=0.15)
    assert result.to_xarray().x.dtype == complex


def test_maps_come_from_the_calibration_block(head):
    kspace, _, image = head
    assert snr(image, np.abs(bgpipe.sense(kspace).x)) > 20


def test_the_slides_step_and_relaxation_are_options(head):
    result = bgpipe.sense(*head[:2], method="wavelet", weight=0.05, step=200, relaxation=1.99)
    assert result.params["step"] == pytest.approx(200)
    assert snr(head[2], result.x) > 20


def test_bad_scans_are_refused(head):
    kspace, maps, _ = head
    for arguments, options, message in [
        ((kspace, maps[:, 1:]), {}, "maps have shape"),
        ((kspace[0], maps[0]), {}, r"\(coil, y, x\)"),
        ((kspace * mask_of("rows", kspace.shape[1:]),), {}, "calibration"),
        ((kspace, maps), {"noise_cov": np.ones((6, 6))}, "not positive definite"),
        ((kspace, maps), {"noise_cov": np.eye(5)}, "6 coils"),
        ((kspace, maps), {"method": "wavelet", "exponent": 0.7}, "exponent"),
    ]:
        with pytest.raises(ValueError, match=message):
            bgpipe.sense(*arguments, **options)


def test_the_command_reads_and_writes_each_format(head, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    kspace, maps = (array.astype("c8") for array in head[:2])
    expected, (coils, ny, nx) = bgpipe.sense(kspace, maps).x, kspace.shape
    np.moveaxis(kspace, 0, -1).ravel("F").tofile("k.cfl")
    Path("k.hdr").write_text(f"# Dimensions\n1 {ny} {nx} {coils} 1\n")
    io.savemat("k.mat", {"k": np.moveaxis(kspace, 0, -1)})
    np.save("maps.npy", maps)
    for source, target in [("k.cfl", "z.cfl"), ("k.mat", "z.nc"), ("k.cfl", "z.mat")]:
        assert main(["sense", source, "--maps", "maps.npy", "-o", target]) == 0
    assert main(["sense", "k.cfl", "-o", "z.npy", "--plot"]) == 0
    assert Path("z.hdr").read_text() == f"# Dimensions\n1 {ny} {nx} 1 1\n"
    assert_allclose(np.fromfile("z.cfl", "c8").reshape((ny, nx), order="F"), expected, rtol=1e-5)
    assert_allclose(xr.load_dataset("z.nc", auto_complex=True).x, expected)
    assert_allclose(io.loadmat("z.mat")["x"], expected)
