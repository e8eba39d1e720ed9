import numpy as np
import pytest

import bgpipe
from bgpipe.pipeline.jobs.estimate import evaluate
from bgpipe.pipeline.jobs.simulate import draw
from bgpipe.pipeline.planning.plan import Plan
from bgpipe.pipeline.storage import kept
from bgpipe.pipeline.storage.blocks import block_of, read_rows
from bgpipe.studies.catalogue import built_in


def settings_of(method, eta=0.5, isnr=10, **study):
    study |= {"p": 0.02, "isnr": isnr, "eta": eta, "shape": [48, 48], "methods": method}
    jobs = Plan({"seeds": 1, "studies": {"deconvolve": study}}, built_in()).jobs
    return next(job.order.settings for path, job in jobs.items() if path.endswith(f"/{method}.nc"))


@pytest.fixture
def calling(monkeypatch):
    """Return settings in which a function is the method, or the simulation."""

    def settings(function, key="method", **method):
        monkeypatch.setattr(bgpipe, "under_test", function, raising=False)
        base = settings_of("em", 0)
        if key == "call":
            return base | {"call": "bgpipe:under_test"}
        return base | {"method": base["method"] | {"call": "bgpipe:under_test"} | method}

    return settings


def test_data_have_the_requested_snr_and_depend_on_the_key_alone():
    trial = draw(settings_of("em"), 3)
    blurred, var_e = trial.problem.operator @ trial.data["truth"], trial.data["var_e"]
    assert 10 * np.log10(np.mean(blurred**2) / var_e) == pytest.approx(10)
    assert np.mean((trial.problem.y.ravel() - blurred) ** 2) == pytest.approx(var_e, rel=0.1)
    assert np.array_equal(draw(settings_of("iht"), 3).problem.y, trial.problem.y)
    assert not np.array_equal(draw(settings_of("em"), 4).signal, trial.signal)


@pytest.mark.parametrize("method", ["iht", "fista"])
@pytest.mark.parametrize(("eta", "isnr"), [(0, 50), (0.1, 0), (1, 10), (4, 30)])
def test_a_sweep_holds_its_optimum(method, eta, isnr):
    settings = settings_of(method, eta, isnr)
    _, row = evaluate(settings, draw(settings, 0))
    curve = row["sweep_osnr"]
    assert min(curve) * 3 < row["lam_hat"] < max(curve)
    assert row["osnr"] == max(curve.values())


def test_a_sweep_that_updates_one_result_in_place_is_scored_at_its_peak(calling):
    def sweep(problem):
        result = bgpipe.Result(np.empty(problem.shape))
        for result.params["lam"] in np.geomspace(3, 1e-3, 20):
            coef = problem.coefficients(problem.y)
            result.x[:] = problem.signal(coef * (abs(coef) > result.params["lam"]))
            yield result

    settings = calling(sweep, sweep=True)
    result, row = evaluate(settings, trial := draw(settings, 0))
    lam, peak = max(row["sweep_osnr"].items(), key=lambda point: point[1])
    assert (row["osnr"], row["lam_hat"]) == (peak, lam)
    assert 20 * np.log10(
        np.linalg.norm(trial.signal) / np.linalg.norm(trial.signal - result.x)
    ) == pytest.approx(peak)


def test_every_number_in_params_is_stored(calling):
    params = {"rank": 3, "ok": np.True_, "mean": np.array(0.5), "name": "x", "bands": np.ones(2)}
    settings = calling(lambda problem: bgpipe.Result(problem.y, params=params))
    row = evaluate(settings, draw(settings, 0))[1]
    found = {k: v for k, v in row.items() if k.endswith("_hat") and not np.isnan(v)}
    assert found == {"rank_hat": 3, "ok_hat": 1, "mean_hat": 0.5}


def test_accuracy_against_time_follows_iterations_and_ends_at_the_score(calling):
    settings = settings_of("em", against_time=True)
    _, row = evaluate(settings, trial := draw(settings, 0))
    assert row["progress_osnr"].size == int(np.ceil(np.log2(row["n_iter"]))) + 1
    four = bgpipe.deconvolve(
        trial.problem.y,
        trial.problem.psf,
        method="em",
        basis="db4",
        boundary="periodic",
        max_iter=4,
    )
    assert row["progress_osnr"][2] == pytest.approx(
        10 * np.log10(np.sum(trial.signal**2) / np.sum((trial.signal - four.x) ** 2))
    )
    assert (row["progress_osnr"][-1], row["progress_seconds"][-1]) == (row["osnr"], row["seconds"])

    settings = calling(lambda problem: (problem.y * gain for gain in (0, 0.5, 0.9)))
    _, row = evaluate(settings, draw(settings, 0))
    assert (row["n_iter"], row["progress_osnr"][0]) == (3, 0)
    assert (np.diff(row["progress_seconds"]) > 0).all()


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        ((np.ones(3), np.ones(3)), "returned tuple, not bgpipe.Trial"),
        (bgpipe.Trial(np.ones(3), np.ones(3)), "problem is ndarray"),
        (bgpipe.Trial(bgpipe.Problem(np.ones(3)), np.ones(4)), r"signal has shape \(4,\)"),
        (bgpipe.Trial(bgpipe.Problem(np.ones(3), matrix=np.eye(4)), np.ones(4)), "its matrix has"),
    ],
)
def test_a_bad_trial_is_named(calling, returned, message):
    with pytest.raises((TypeError, ValueError), match=message):
        draw(calling(lambda rng, **_: returned, "call"), 0)


def test_kept_results_come_back_whole_whatever_their_shapes(tmp_path, rng):
    results = [
        bgpipe.Result(
            rng.random(n), params={"lam": 0.5} if n > 3 else {}, history={"cost": rng.random(n + 1)}
        )
        for n in (3, 5)
    ]
    rows = [kept.row_of(result) | {"converged": True, "n_iter": 1} for result in results]
    block_of({"key": {}, "seeds": [0, 2], "meanings": None}, rows).write(tmp_path / "run.nc")
    for result, row in zip(results, read_rows(tmp_path / "run.nc"), strict=True):
        np.testing.assert_equal(
            vars(kept.result_of(row)), vars(result) | {"n_iter": 1, "converged": True}
        )
