"""Run one job of the pipeline: ``python -m bgpipe.study.job JOB.json``."""

import gc
import json
import sys
from importlib import import_module
from pathlib import Path

if __name__ == "__main__":
    # Most of a short job is imports, and a quarter of that is the collector scanning modules.
    gc.set_threshold(200_000)
    job = json.loads(Path(sys.argv[1]).read_bytes())
    import_module(job["module"]).run(job)
    gc.freeze()
