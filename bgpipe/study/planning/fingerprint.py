"""A hash of the code that a job uses, blind to comments, docstrings and layout."""

import ast
import hashlib
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path

import bgpipe
from bgpipe import methods

_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef)
_INSTALLED = {Path(sysconfig.get_path(kind)) for kind in ("purelib", "platlib")}


@cache
def code_hash(*calls: str) -> str:
    """Hash the syntax trees of these ``module[:function]`` and of the modules that they import.

    Imports are followed within a module's own package, into bgpipe, and into local code; other
    installed libraries are recorded by their versions instead.
    """
    found: dict[str, str] = {}
    pending = [call.partition(":")[0] for call in calls]
    while pending:
        module = pending.pop()
        if module not in found:
            found[module], imports = _read(module)
            pending += imports
    return hashlib.sha256(repr(sorted(found.items())).encode()).hexdigest()[:16]


@cache
def source_of(module: str) -> Path | None:
    """Find a module's file without running it or its packages."""
    top, *parts = module.split(".")
    spec = find_spec(top) if top.isidentifier() else None
    for part in parts:
        folders = spec and spec.submodule_search_locations
        spec = PathFinder.find_spec(part, list(folders)) if folders else None
    return Path(spec.origin) if spec and spec.origin and spec.has_location else None


@cache
def _read(module: str) -> tuple[str, list[str]]:
    """Return a module's syntax tree as text, and the imports to follow."""
    path, top = source_of(module), module.partition(".")[0]
    if path is None:
        raise ValueError(f"cannot find the module {module!r}")
    if path.suffix != ".py":
        return hashlib.sha256(path.read_bytes()).hexdigest(), []
    try:
        tree = ast.parse(path.read_bytes(), path)
    except SyntaxError:  # the job itself will fail, and say why
        return path.read_text(errors="replace"), []
    names = set(_imported(tree, module if path.stem == "__init__" else module.rpartition(".")[0]))
    if top != "bgpipe":
        # The package's public names are loaded lazily, and its functions load methods by name.
        names |= {
            f"bgpipe.{home}" for name, home in bgpipe._HOMES.items() if f"bgpipe.{name}" in names
        }
        if "bgpipe.api" in names:
            calls = [*methods.SPARSE.values(), *methods.SENSE.values(), *methods.FRAME.values()]
            names |= {call.partition(":")[0] for call in calls}
    return ast.dump(tree), [name for name in names - {"bgpipe"} if _is_followed(name, top)]


def _is_followed(name: str, home: str) -> bool:
    top = name.partition(".")[0]
    if top not in (home, "bgpipe") and (home == "bgpipe" or top in sys.stdlib_module_names):
        return False
    path = source_of(name)
    return path is not None and (top in (home, "bgpipe") or _INSTALLED.isdisjoint(path.parents))


def _imported(tree: ast.AST, package: str) -> Iterator[str]:
    """Yield every name that may be an imported module, and strip docstrings on the way."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            yield from (base, *(f"{base}.{alias.name}" for alias in node.names))
        elif isinstance(node, ast.Attribute) and node.attr in bgpipe._HOMES:
            yield f"bgpipe.{node.attr}"  # under whatever name the package was imported
        elif isinstance(node, _DOCUMENTED) and ast.get_docstring(node, clean=False) is not None:
            del node.body[0]
