"""Which edits to a file count as edits to one of its functions."""

import pytest

from bgpipe.pipeline.freshness.syntax import outline

SOURCE = """
import numpy as np
GAIN, TABLE = 1, {}
LIMIT = 3

def helper(x):
    return np.minimum(x, LIMIT)

def method(x):
    return helper(x) * GAIN + TABLE.get("k", 0)

def other(x):
    return 7
"""


@pytest.mark.parametrize(
    ("before", "after", "counts"),
    [
        ("return 7", "return 8", False),
        ("def method(x):", 'def method( x ):  # note\n    """Doc."""', False),
        ("def other", "import scipy\nCUT = 2\ndef new(): return scipy, CUT\ndef other", False),
        ("def other", "if __name__ == '__main__': other(1)\ndef other", False),
        ("LIMIT = 3", "LIMIT = 4", True),
        ("np.minimum", "np.maximum", True),
        ("import numpy as np", "import cupy as np", True),
        ("def other", "TABLE['k'] = 2\ndef other", True),
        ("def other", "import patches\ndef other", True),
        ("def other", "@register\ndef other", True),
        ("def other", "def helper(x): return x\ndef other", True),
    ],
)
def test_an_edit_counts_if_it_can_reach_the_function(tmp_path, before, after, counts):
    digests = set()
    for text in (SOURCE, SOURCE.replace(before, after)):
        (tmp_path / "mine.py").write_text(text)
        digests.add(outline(str(tmp_path / "mine.py"), "method").digest)
    assert len(digests) == 1 + counts


@pytest.mark.parametrize(
    "use", ["TABLE['k'] = other(0)", "def helper(x): return globals()['other'](x)"]
)
def test_a_function_counts_once_the_module_can_call_it(tmp_path, use):
    digests = set()
    for value in "78":
        (tmp_path / "mine.py").write_text(SOURCE.replace("7", value) + use)
        digests.add(outline(str(tmp_path / "mine.py"), "method").digest)
    assert len(digests) == 2
