import re
import tomllib

import pytest
import yaml
from pipeline import ROOT

from bgpipe.study import keys
from bgpipe.study.planning.config import Config
from bgpipe.study.planning.plan import Plan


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
        (config(methods=["emm"]), "studies.deconvolve.methods: 'emm'"),
        (
            {"seeds": 1, "studies": {"image_denoise": {"image": ["gone.png"], "isnr": 1}}},
            "studies.image_denoise.image: 'gone.png'",
        ),
    ],
)
def test_an_invalid_config_names_its_key(bad, message):
    with pytest.raises(ValueError, match=message):
        Config.checked(bad)


def test_spellings_of_a_number_share_a_key():
    study = Config.checked(config(p="1e-3", isnr=[10, "10.0"], eta=[3 * 0.1, 0.3])).active[
        "deconvolve"
    ]
    assert [keys.folder(cell) for cell in study.cells()] == ["p=0.001/isnr=10/eta=0.3"]


def test_a_method_brings_the_one_that_gives_it_its_lambda():
    assert list(Config.checked(config(methods=["mmap"])).methods_of("deconvolve")) == ["em", "mmap"]


def test_a_jobs_resources_follow_its_size():
    def cost(side):
        jobs = Plan(Config.checked(config(shape=[side, side]))).jobs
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
    assert not Config.checked({"studies": {"denoise": "null", "sense": None}}).active
