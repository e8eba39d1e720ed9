import numpy as np
import pytest

from bgpipe.study.planning.config import Config
from bgpipe.study.planning.plan import Plan
from bgpipe.study.running.estimate import evaluate
from bgpipe.study.running.simulate import draw


def settings_of(method, eta, isnr=10):
    study = {"p": 0.02, "isnr": isnr, "eta": eta, "shape": [48, 48], "methods": method}
    jobs = Plan(Config.checked({"seeds": 1, "studies": {"deconvolve": study}})).jobs
    return next(job.settings for path, job in jobs.items() if path.endswith(f"/{method}.nc"))


def test_data_have_the_requested_snr_and_depend_on_the_key_alone():
    settings = settings_of("em", 0.5)
    data = draw(settings, 3)
    trial, _, _ = evaluate(settings, data)
    blurred = trial.problem.operator @ data["truth"]
    assert 10 * np.log10(np.mean(blurred**2) / data["var_e"]) == pytest.approx(10)
    assert np.mean((data["y"].ravel() - blurred) ** 2) == pytest.approx(data["var_e"], rel=0.1)
    assert np.array_equal(draw(settings_of("iht", 0.5), 3)["y"], data["y"])
    assert not np.array_equal(draw(settings, 4)["truth"], data["truth"])


@pytest.mark.parametrize("method", ["iht", "fista"])
@pytest.mark.parametrize(("eta", "isnr"), [(0, 50), (0.1, 0), (1, 10), (4, 30)])
def test_a_sweep_holds_its_optimum(method, eta, isnr):
    settings = settings_of(method, eta, isnr)
    _, _, row = evaluate(settings, draw(settings, 0))
    curve = row["sweep_osnr"]
    assert min(curve) * 3 < row["lam_hat"] < max(curve)
    assert row["osnr"] == max(curve.values())
