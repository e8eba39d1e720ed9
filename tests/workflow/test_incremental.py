"""One small pipeline is built once; each test changes something and sees what is redone."""

import json
import re
import shutil
from pathlib import Path

import imageio.v3 as iio
import numpy as np
import pytest
import pywt.data
import xarray as xr
from helpers import snr
from pipeline import Checkout

import bgpipe
from bgpipe.cli import main

IMAGE = "l'été {1} $x.png"


def short(method):
    return {"methods": [method], "options": {method: {"n_sweeps": 30}}}


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    cell = {"p": [0.05], "isnr": [10], "shape": [32, 32]}
    picture = {"image": [IMAGE], "isnr": [10], "seeds": 1, "methods": ["em", "iht"]}
    studies = {
        "denoise": cell | {"methods": ["em", "mmap", "iht"]},
        "deconvolve": cell | {"eta": [0.3], "block": 2, "methods": ["em", "mmap", "iht"]},
        "image_denoise": picture | {"noise": {"shot": 0.5, "smoothing": 0.5, "clip": [0, 255]}},
        "robustness": cell | {"eta": [2], "seeds": 1, "methods": ["auto", "known_support"]},
        "sense": {"image": IMAGE, "R": 2, "isnr": 30, "seeds": 1, "methods": ["ml", "auto"]},
        "frame_table": {"delta": 1e-4, "shape": [16, 16], "seeds": 1} | short("mcmc"),
        "frame_denoise": {"image": IMAGE, "delta": 30, "side": 16, "seeds": 1} | short("mcmc_tv"),
        "image_deconvolve": picture | {"psf": "kernels.npz", "boundary": "unknown"},
        "compressed_sensing": {
            "matrix": "binary",
            "m": [8, 24],
            "k": 2,
            "n": 32,
            "methods": "auto",
        },
        "misspecified": {"scene": "stars", "error": [0, 20], "seeds": 1, "methods": "auto"},
        "paired": {"noisy": "pairs/*_noisy.npy", "reference": "pairs/*_mean.npy", "rescale": True},
    }
    checkout = Checkout(tmp_path_factory.mktemp("repo"), {"seeds": 3, "studies": studies})
    iio.imwrite(checkout.folder / IMAGE, pywt.data.camera()[::8, ::8])
    np.savez(checkout.folder / "kernels.npz", shake=np.eye(3), smear=np.ones((1, 4)))
    (checkout.folder / "pairs").mkdir()
    for name, clean in {"a": pywt.data.aero()[::8, ::8], "b": pywt.data.ecg()}.items():
        np.save(checkout.folder / f"pairs/{name}_mean.npy", 2.0 * clean + 7)
        np.save(
            checkout.folder / f"pairs/{name}_noisy.npy", np.random.default_rng(0).normal(clean, 20)
        )
    checkout.build()
    return checkout


def runs(written):
    return {name.removeprefix("runs/") for name in written if name.startswith("runs/")}


def test_every_figure_and_the_claims_are_made(repo):
    names = [
        *(f"fig{n}" for n in range(1, 7)),
        "robustness",
        "sense",
        "frame_table",
        "frame_denoise",
        "compressed_sensing",
        "misspecified",
        "paired_pictures",
    ]
    figures = {f"figures/{name}.{kind}" for name in names for kind in ("png", "pdf")}
    assert figures <= set(repo.outputs())
    claims = (repo.folder / "results/claims.md").read_text()
    assert "η a variance" in claims
    assert "η a standard deviation" in claims
    assert re.search(r"wavelets with TV gain 2.06 dB .* one seed .*undecided", claims)
    assert re.search(r"η a variance . absolute error of σe².*fails", claims)


def test_real_pairs_are_ranked_and_any_kernel_is_an_axis(repo):
    psnr = repo.study("paired").psnr.squeeze("seed")
    assert psnr.image.values.tolist() == ["a", "b"]
    assert (psnr.sel({"method": "auto"}) > psnr.sel({"method": "as_measured"}) + 1).all()
    blurred = repo.study("image_deconvolve")
    assert blurred.psf.values.tolist() == ["kernels.shake", "kernels.smear"]
    assert blurred.picture_clean.count(["row", "column"]).values.ravel().tolist() == [
        62 * 62,
        64 * 61,
    ]


def test_results_are_labelled_datasets_under_their_keys(repo):
    study = repo.study("deconvolve")
    assert study.osnr.dims == ("p", "isnr", "eta", "seed", "method")
    assert study.converged.dtype == bool
    assert all({"long_name", "units"} <= set(array.attrs) for array in study.variables.values())
    run = xr.load_dataset(
        repo.folder / "results/runs/deconvolve/p=0.05/isnr=10/eta=0.3/seeds=2-2/em.nc"
    )
    key = {name: run[name].item() for name in ("p", "isnr", "eta", "seed", "method")}
    assert study.osnr.sel(key) == run.osnr.item()
    assert run.format_version == study.format_version == 2
    assert json.loads(run.versions)["numpy"] == np.__version__
    assert json.loads(study.runs)["em"]["code_hash"] == [run.code_hash]
    assert (study.lam_hat.sel({"method": "mmap"}) == study.lam_hat.sel({"method": "em"})).all()


def test_the_report_is_one_page_with_captions_claims_and_leaderboards(repo):
    assert repo.build("--report", "report.html") == set()
    page = (repo.folder / "report.html").read_text()
    assert all(text in page for text in ("warm-started IHT", "claims.html", "sense.html"))
    assert not re.search(r"<(script|link)[^>]*(src|href)=.http", page)


def test_every_study_can_be_compared_and_its_runs_rebuilt(repo, monkeypatch, capsys):
    monkeypatch.chdir(repo.folder)
    assert main(["compare", "results", "results", "--tolerance", "0"]) == 0
    assert len(list(Path("comparison").glob("*.png"))) == 18
    for name, method in [("deconvolve", "mmap"), ("image_denoise", "iht"), ("sense", "auto")]:
        run = bgpipe.rebuild_run(name, method, seed=0, isnr=30 if name == "sense" else 10)
        stored = bgpipe.open_study(name).osnr.sel({"method": method, "seed": 0}).item()
        assert snr(run.signal, run.estimate.x) == pytest.approx(stored)
    with pytest.raises(ValueError, match="seed must be one of"):
        bgpipe.rebuild_run("denoise", "em", seed=9)


def test_a_second_run_does_nothing(repo):
    assert repo.build() == set()


def test_a_comment_a_docstring_or_a_touch_reruns_nothing(repo):
    solver = repo.folder / "bgpipe/solvers/paper/em.py"
    solver.write_text(solver.read_text().replace('"""The EM', '"""Now the EM') + "# A remark.\n")
    (repo.folder / IMAGE).touch()
    (repo.folder / "pairs/a_mean.npy").touch()
    assert repo.build() == set()


def test_a_figure_edit_redraws_only_its_figures(repo):
    repo.append("bgpipe/studies/shared/error_plots.py", "EDITED = 1\n")
    names = "fig1", "fig4", "robustness"
    assert repo.build() == {f"figures/{name}.{kind}" for name in names for kind in ("png", "pdf")}


def test_a_changed_image_reruns_its_studies(repo):
    iio.imwrite(repo.folder / IMAGE, pywt.data.ascent()[::8, ::8])
    written = repo.build("results/leaderboards/image_denoise.md", "denoise")
    assert {name.rsplit("/")[-1] for name in runs(written)} == {"data.nc", "em.nc", "iht.nc"}
    assert written - {f"runs/{name}" for name in runs(written)} == {
        "image_denoise.nc",
        "leaderboards/image_denoise.md",
        "leaderboards/image_denoise.csv",
    }


def test_a_solver_edit_reruns_what_uses_it_even_without_snakemakes_records(repo):
    shutil.rmtree(repo.folder / ".snakemake")
    repo.append("bgpipe/solvers/paper/thresholding.py", "EDITED = 1\n")
    written = repo.build("results/denoise.nc", "results/deconvolve.nc")
    assert {(name.split("/")[0], name.split("/")[-1]) for name in runs(written)} == {
        ("denoise", "iht.nc"),
        ("deconvolve", "iht.nc"),
        ("deconvolve", "mmap.nc"),
    }


def test_a_grid_that_grows_computes_only_what_is_new(repo):
    repo.build("results/deconvolve.nc")
    before = repo.study("deconvolve")
    repo.config["studies"]["deconvolve"] |= {"eta": [0.1, 0.3], "seeds": 4}
    folders = {
        name.split("/", 3)[3].rsplit("/", 1)[0]
        for name in runs(repo.build("results/deconvolve.nc"))
    }
    assert folders == {"eta=0.1/seeds=0-1", "eta=0.1/seeds=2-3", "eta=0.3/seeds=2-3"}
    xr.testing.assert_equal(repo.study("deconvolve").osnr.sel(before.osnr.coords), before.osnr)


def test_an_invalid_config_stops_before_any_job(repo):
    before = repo.outputs()
    done = repo.snakemake("--config", "studies={denoise: {p: [1.5]}}")
    assert done.returncode != 0
    assert "studies.denoise.p" in done.stderr
    assert repo.outputs() == before


def test_the_workflow_passes_snakemakes_lint(repo):
    done = repo.snakemake("--lint")
    assert done.returncode == 0, done.stderr
