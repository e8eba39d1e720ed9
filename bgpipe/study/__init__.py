"""Reproducible experiments: simulate, estimate and score, collect."""

import sys

# Users' methods may lie in the working folder. It goes last, so that it shadows nothing.
sys.path.append("")
