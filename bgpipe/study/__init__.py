"""Reproducible experiments, and the files that hold their results.

Those files name an experiment's module, and the oracles', so these modules keep their names.
"""

import sys

# Users' methods may lie in the working folder. It goes last, so that it shadows nothing.
sys.path.append("")
