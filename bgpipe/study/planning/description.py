"""A job, and what makes it out of date.

A job is described by a small JSON file: its settings, its inputs and a hash of its code. That file
is an input of the job and is rewritten only when its text changes, so a job reruns exactly when
something that it depends on has changed, even after ``.snakemake/`` is deleted.
"""

import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from bgpipe.atomic import replacing
from bgpipe.study.planning.costs import Cost
from bgpipe.study.planning.fingerprint import code_hash

_MAX_HASHED_BYTES = 2**26  # a larger file is known by its size and time, to keep a no-op quick


class Job(NamedTuple):
    """A call of ``module.run``, which also uses other code and reads users' files, `sources`."""

    output: str
    module: str
    inputs: list[str]
    settings: dict[str, Any]
    uses: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    cost: Cost = Cost()

    @property
    def description(self) -> str:
        """The path of the file that describes the job."""
        return f"results/.jobs/{self.output.removeprefix('results/')}.json"

    def describe(self) -> None:
        """Bring that file up to date."""
        description = self._asdict() | {
            "code_hash": code_hash(self.module, *self.uses),
            "sources": {source: digest(source) for source in self.sources},
        }
        del description["cost"]
        text, path = json.dumps(description, sort_keys=True).encode(), Path(self.description)
        if not path.exists() or path.read_bytes() != text:
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as partial:
                partial.write_bytes(text)


@cache
def digest(source: str) -> str:
    """Return what identifies the contents of a user's file."""
    path = Path(source).expanduser()
    if (status := path.stat()).st_size > _MAX_HASHED_BYTES:
        return f"{status.st_size} bytes at {status.st_mtime_ns}"
    return hashlib.sha256(path.read_bytes()).hexdigest()
