import re

import numpy as np
import pytest
from pipeline import ROOT

from bgpipe import Result


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/methods.md",
        "docs/noise.md",
        "docs/blur.md",
        "docs/large.md",
        "docs/sense.md",
        "docs/frames.md",
    ],
)
def test_the_examples_run_and_give_finite_results(page):
    names = {}
    for example in re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL):
        exec(example, names)
    names.pop("frame", None)  # a measurement with gaps
    results = [getattr(v, "x", v) for v in names.values() if isinstance(v, Result | np.ndarray)]
    assert results
    ends = [values if isinstance(values, np.ndarray) else values[-1] for values in results]
    assert all(np.isfinite(values).all() for values in ends)  # of a lazy movie, just one frame


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"]\(([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
