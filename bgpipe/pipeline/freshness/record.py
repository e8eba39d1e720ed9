"""What really made a result. A netCDF file holds its record; other outputs have one beside them."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

from bgpipe.pipeline.freshness import libraries
from bgpipe.pipeline.freshness.stamps import remembered
from bgpipe.pipeline.freshness.syntax import outline


class Record(NamedTuple):
    """A result's origin. The lists also cover the results that it was made from.

    Attributes
    ----------
    fingerprint : str
        The hash of its settings, code, files and inputs.
    libraries : list of (name, version)
        The libraries that it used.
    modules : list of (path, hash)
        Local code that only running it revealed, such as a helper behind ``sys.path.insert``.
    outputs : list of str
        The hashes of the files that the record stands beside.
    """

    fingerprint: str
    libraries: list[tuple[str, str | None]]
    modules: list[tuple[str, str | None]]
    outputs: list[str | None]

    @classmethod
    def read(cls, path: str, remember: bool = False) -> "Record":
        """Return the record in a file; it is blank if the file is absent, damaged or has none."""
        found = (_remembered if remember else _record)(path)
        if found is None:
            return cls("", [], [], [])
        pairs = ([*map(tuple, found[name])] for name in ("libraries", "modules"))
        return cls(found["fingerprint"], next(pairs), next(pairs), found["outputs"])

    def changes(self, ignore_upgrades: Collection[str]) -> list[str]:
        """Name the libraries and modules that are no longer as they were."""
        ignored = set(map(libraries.normalised, ignore_upgrades))
        upgraded = [
            name
            for name, version in self.libraries
            if version != libraries.version_of(name) and libraries.normalised(name) not in ignored
        ]
        return upgraded + [path for path, digest in self.modules if outline(path).digest != digest]


def _record(path: str) -> dict[str, Any] | None:
    try:
        if path.endswith(".json"):
            return json.loads(Path(path).read_bytes())["record"]
        import netCDF4

        with netCDF4.Dataset(path) as file:
            return json.loads(file.record)
    except (OSError, ValueError, AttributeError, KeyError):
        return None


_remembered = remembered(_record)
