"""The code that a job's functions can reach, found without running any of it."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import resolve_name
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import bgpipe
from bgpipe import methods
from bgpipe.pipeline.freshness import libraries
from bgpipe.pipeline.freshness.stamps import digest_of, watch
from bgpipe.pipeline.freshness.syntax import outline


class Code(NamedTuple):
    """A hash of source code, the files that hold it, and the libraries that it imports."""

    digest: str
    files: set[str]
    libraries: set[str]


@cache
def survey(*calls: str) -> Code:
    """Survey these ``module[:function]``, and the modules that they import.

    Imports are followed into bgpipe, into local code and within a call's own package. Any other
    library is only named, with those that it requires.
    """
    homes = {"bgpipe", *(call.partition(":")[0].partition(".")[0] for call in calls)}
    digests: dict[str, str | None] = {}
    files, used, pending = set(), set(), list(calls)
    while pending:
        if (call := pending.pop()) in digests:
            continue
        module, _, function = call.partition(":")
        digests[call], imported, imported_libraries = _survey_one(
            module, function, frozenset(homes)
        )
        files |= {source_of(module) or ""}
        used |= imported_libraries
        pending += imported
    return Code(digest_of(digests), files - {""}, used)


@cache
def source_of(module: str) -> str | None:
    """Find a module's file without running it or its packages."""
    top, *parts = module.split(".")
    finders = sys.meta_path if top.isidentifier() else []
    spec = next(filter(None, (finder.find_spec(top, None) for finder in finders)), None)
    for part in parts:
        folders = spec and spec.submodule_search_locations
        spec = PathFinder.find_spec(part, list(folders)) if folders else None
    return str(Path(spec.origin).absolute()) if spec and spec.origin and spec.has_location else None


def libraries_imported_by(file: str) -> set[str]:
    """Return the libraries that a local file imports, with those that they require."""
    paths = filter(None, map(source_of, _modules(outline(file).imports, "")))
    return libraries.with_requirements(name for path in paths for name in libraries.owners(path))


@cache
def _survey_one(
    module: str, function: str, homes: frozenset[str]
) -> tuple[str | None, set[str], set[str]]:
    """Return the hash of a module or a function, the modules to follow, and the libraries."""
    if (path := source_of(module)) is None:
        return None, set(), set()
    watch(path)
    code, is_ours = outline(path, function), module.startswith("bgpipe.")
    package = module if Path(path).stem == "__init__" else module.rpartition(".")[0]
    followed, used, missing = set(), set(), []
    for name in {*_modules([*code.imports, package], package, is_ours)}:
        top = name.partition(".")[0]
        if (file := source_of(name)) is None:
            missing += [name] * (name == top)
            continue
        owners = libraries.owners(file) if top != "bgpipe" else []
        used.update(owners)
        if top in homes or not (owners or is_ours):
            followed.add(name)
    if is_ours:
        return code.digest, followed, used
    # The file's other functions import local modules too, and that may have effects of its own.
    others = {n: source_of(n) for n in _modules(code.other_imports, package)}
    followed |= {
        name
        for name, file in others.items()
        if file and not name.startswith("bgpipe.") and not libraries.owners(file)
    }
    # Installing an optional import changes what the code does.
    return digest_of([code.digest, sorted(missing)]), followed, libraries.with_requirements(used)


def _modules(names: list[str], package: str, is_ours: bool = False) -> Iterator[str]:
    """Yield the modules that importing these names may run, their packages included."""
    for name in filter(None, names):
        with suppress(ImportError):  # relative, outside a package; the job will say so
            top, *parts = _absolute(name, package).split(".")
            if top not in sys.stdlib_module_names:
                yield from (n for n in accumulate([top, *parts], "{}.{}".format) if n != "bgpipe")
            if top == "bgpipe" and parts and not is_ours:
                yield from _behind(parts[0])


def _absolute(name: str, package: str) -> str:
    return resolve_name(name, package) if name.startswith(".") else name


def _behind(public: str) -> Iterator[str]:
    """Yield the modules behind one of bgpipe's public names, which are loaded lazily."""
    homes = set(bgpipe._HOMES.values()) if public == "*" else {bgpipe._HOMES.get(public, public)}
    yield from (f"bgpipe.{home}" for home in homes)
    if homes & {"api", "api.functions"}:  # its functions load methods by name
        tables = methods.SPARSE, methods.PATHS, methods.SENSE, methods.FRAME
        yield from (call.partition(":")[0] for table in tables for call in table.values())
