"""The engine that plans, runs, stores and reports studies. It knows none of them by name."""

# ruff: noqa: PTH100, PTH110, PTH120, since every job imports this and pathlib is slow to import

import os.path
import sys

# A wheel carries the workflow inside the package; a checkout has it at the top.
_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_PACKAGED = f"{_PACKAGE}/packaged/Snakefile"
SNAKEFILE = _PACKAGED if os.path.exists(_PACKAGED) else f"{os.path.dirname(_PACKAGE)}/Snakefile"

# Users' code may lie in the working folder. It goes last, so that it shadows nothing.
sys.path.append("")
