import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from bgpipe.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Start with the slowest files, so that no core is left idle at the end."""
    items.sort(key=lambda item: item.path.parent.name != "workflow")


@pytest.fixture
def rng():
    return np.random.default_rng(2022)


@pytest.fixture
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(capsys, in_a_folder):
    def succeed(*arguments):
        assert main([*arguments, "--json"]) == 0, capsys.readouterr().err
        return json.loads(capsys.readouterr().out)

    return succeed


@pytest.fixture
def refusal(capsys, in_a_folder):
    def fail(*arguments):
        before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
        assert main(list(arguments)) == 1
        assert {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()} == before
        (line,) = capsys.readouterr().err.splitlines()
        return line

    return fail
