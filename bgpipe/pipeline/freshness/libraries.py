"""The installed libraries: which one a file belongs to, and the versions that it rests on."""

import re
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from bgpipe.pipeline.freshness.stamps import digest_of, remembered


class Library(NamedTuple):
    """A distribution, with the top-level modules that it installs and the libraries it needs."""

    name: str
    version: str
    modules: list[str]
    requires: list[str]


@cache
def normalised(name: str) -> str:
    """Return a library's name as pip compares it."""
    return re.sub(r"[-_.]+", "-", name).lower()


def version_of(name: str) -> str | None:
    """Return the version that an import would get; None if the library is not installed."""
    if name == "python":
        return "{}.{}".format(*sys.version_info)
    library = _by_name().get(normalised(name))
    return library.version if library else None


def owners(file: str) -> list[str]:
    """Return the libraries that installed a file. Local code and editable installs have none."""
    for folder, by_module in _by_folder().items():
        if file.startswith(folder):
            module = re.split(r"[/.]", file.removeprefix(folder))[0]
            if module in by_module:
                return [library.name for library in by_module[module]]
    return []


def with_requirements(names: Iterable[str]) -> set[str]:
    """Return these libraries, and every installed one that they need."""
    found, pending = set(), list(names)
    while pending:
        library = _by_name().get(normalised(pending.pop()))
        if library and library.name not in found:
            found.add(library.name)
            pending += library.requires
    return found


def listing(environment: str) -> list[str]:
    """Return the names and versions of everything in another Python environment."""
    patterns = "conda-meta/*.json", "lib/python*/site-packages/*.dist-info"
    return sorted({path.name for pattern in patterns for path in Path(environment).glob(pattern)})


@cache
def _by_folder() -> dict[str, dict[str, list[Library]]]:
    index: dict[str, dict[str, list[Library]]] = {}
    for folder in dict.fromkeys(Path(entry).absolute() for entry in sys.path):
        files = [*folder.glob("*.dist-info/METADATA")]
        if folder.name.endswith("-packages"):  # elsewhere, an egg-info marks a source tree
            files += folder.glob("*.egg-info/PKG-INFO")
        for library in (Library(*_describe(str(file))) for file in sorted(files)):
            for module in library.modules:
                index.setdefault(f"{folder}/", {}).setdefault(module, []).append(library)
    return index


@cache
def _by_name() -> dict[str, Library]:
    everything = [lib for tops in _by_folder().values() for libs in tops.values() for lib in libs]
    return {normalised(library.name): library for library in reversed(everything)}


@remembered
def _describe(metadata: str) -> Library:
    from importlib.metadata import PathDistribution

    found = PathDistribution(Path(metadata).parent)
    name, version = found.name or "", found.version
    rows = [
        row
        for row in (found.read_text("RECORD") or "").splitlines()
        if not re.match(r"\.\./|[^/]*\.dist-info/|.*\.pyc,", row)
    ]
    modules = {re.split(r"[/.,]", row)[0] for row in rows}
    modules |= {*(found.read_text("top_level.txt") or "").split(), name.replace("-", "_").lower()}
    if found.read_text("direct_url.json"):  # built from a folder, so any code may have this version
        version += f" ({digest_of(sorted(rows))[:8]})"
    requires = [
        re.split(r"[^\w.-]", line)[0] for line in found.requires or () if "extra" not in line
    ]
    return Library(name, version, sorted(modules - {""}), requires)
