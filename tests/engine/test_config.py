import re
import tomllib

import numpy as np
import pytest
import tifffile
import yaml
from pipeline import ROOT

from bgpipe.pipeline import keys
from bgpipe.pipeline.config.whole import Config
from bgpipe.pipeline.planning.plan import Plan
from bgpipe.studies.catalogue import built_in


def checked(config):
    return Config.of(config, built_in())


def own(**changes):
    return {"studies": {"cs": {"call": "helpers:spikes"} | changes}}


def config(**changes):
    return {"seeds": 2, "studies": {"deconvolve": {"p": [0.1], "isnr": [10], "eta": [1]} | changes}}


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (config(etas=[1]), "studies.deconvolve.etas: unknown key"),
        (config() | {"seed": 3}, "seed: unknown key"),
        (config(p=[0.1, 1]), "studies.deconvolve.p: .* less than 1"),
        (config(p=[]), "studies.deconvolve.p"),
        (config(eta=[-0.1]), "studies.deconvolve.eta"),
        (config(isnr=[True]), "studies.deconvolve.isnr: expected a number"),
        (config(isnr=["nan"]), "studies.deconvolve.isnr"),
        (config(seeds=0), "studies.deconvolve.seeds"),
        (config(basis="bior2.2"), "studies.deconvolve.basis: .* not orthogonal"),
        (config() | {"methods": {"mine": {"call": "absent:f"}}}, "methods.mine.call: cannot find"),
        (config() | {"methods": {"em": {"call": "em"}}}, "methods.em: that name is taken"),
        (config() | {"measurements": {"a": {"files": "gone/*.tif"}}}, "measurements.a.files"),
        (own(gird={}), "studies.cs.gird: unknown key"),
        (own(grid={"seed": [1]}), "studies.cs.grid: the name 'seed'"),
        (own(grid={"m": []}), "studies.cs.grid.m: .* at least one"),
        (own(grid={"m": [1]}, settings={"m": 2}), "'m' is in both"),
        (own(metrics=["snr"]), "studies.cs.metrics.snr: 'snr' is neither"),
        (own(rank_by="hits"), "rank_by: 'hits'"),
        (own(figures={"claims": "helpers:snr"}), "already called 'claims'"),
        (own(inputs="gone.npy"), "studies.cs.inputs: no file matches"),
        ({"studies": {"deconvolv": {}}}, "'deconvolv' needs a call"),
        ({"results": "."}, "results: .* a folder of their own"),
        (config(methods=["emm"]), "studies.deconvolve.methods: 'emm'"),
        (
            {"seeds": 1, "studies": {"image_denoise": {"image": ["gone.png"], "isnr": 1}}},
            "studies.image_denoise.image: 'gone.png'",
        ),
    ],
)
def test_an_invalid_config_names_its_key(bad, message):
    with pytest.raises(ValueError, match=message):
        Plan(bad, built_in())


def test_spellings_of_a_number_share_a_key():
    study = checked(config(p="1e-3", isnr=[10, "10.0"], eta=[3 * 0.1, 0.3])).studies["deconvolve"]
    assert ["/".join(keys.folders(key)) for key, _ in study.points()] == ["p=0.001/isnr=10/eta=0.3"]


def test_a_method_brings_the_one_that_gives_it_its_lambda():
    assert list(checked(config(methods=["mmap"])).methods_of("deconvolve")) == ["em", "mmap"]


def test_a_jobs_resources_follow_its_size():
    def cost(side):
        jobs = Plan(config(shape=[side, side]), built_in()).jobs
        return next(job.cost for path, job in jobs.items() if path.endswith("iht.nc"))

    assert cost(4000).mem_mb > 4 * cost(200).mem_mb
    assert cost(4000).minutes > 4 * cost(200).minutes


def test_the_environment_has_every_dependency_at_its_pinned_version():
    pinned = set((ROOT / "constraints.txt").read_text().lower().splitlines())
    listed = yaml.safe_load((ROOT / "environment.yml").read_text())["dependencies"][-1]["pip"]
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert [entry.split("==")[0] for entry in listed] == [entry.split(">=")[0] for entry in needed]
    assert {re.sub(r"\[.*]", "", entry).lower() for entry in listed} <= pinned


def test_a_study_can_be_left_out_from_the_command_line():
    assert not checked({"studies": {"denoise": "null", "sense": None}}).studies


def test_a_stack_asks_for_memory_by_its_samples_and_a_large_one_is_submitted_alone(tmp_path):
    def cost(side, **options):
        path = tmp_path / f"{side}.tif"
        tifffile.imwrite(path, np.zeros((27, side, side), "uint16"), **options)
        plan = Plan({"measurements": {"stacks": {"files": str(path)}}}, {})
        return plan.job(f"<results>/measurements/stacks/{side}.tif.json").cost

    assert cost(512) == cost(512, compression="zlib")
    assert 820 < cost(512).mem_mb < 3 * 640  # it takes 640 MB in white noise, and 820 in shot noise
    large = cost(2048, compression="zlib")
    assert not large.is_light
    assert large.mem_mb < 32_000
    assert large.minutes < 120


def test_a_folder_or_a_pattern_of_pictures_is_an_axis(tmp_path):
    for name in ("b.npy", "a.npy", "notes.md", "README.txt"):
        with (tmp_path / name).open("wb") as file:
            np.save(file, np.eye(8))
    for image in (tmp_path, tmp_path / "*.npy"):
        study = checked({"studies": {"image_denoise": {"image": str(image), "isnr": 1}}})
        assert list(study.studies["image_denoise"].grid["image"]) == ["a", "b"]
