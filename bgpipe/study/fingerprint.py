"""A hash of the code that a job uses, blind to comments, docstrings and layout."""

import ast
import hashlib
from collections.abc import Iterator
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path

_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef)


def code_hash(*calls: str) -> str:
    """Hash the syntax trees of these ``module[:function]`` and of the modules that they import."""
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
    spec, name = None, ""
    for part in module.split("."):
        name = f"{name}.{part}" if name else part
        if spec is None:
            spec = find_spec(name)
        else:
            spec = PathFinder.find_spec(part, list(spec.submodule_search_locations or ()))
        if spec is None:
            return None
    return Path(spec.origin) if spec and spec.origin and spec.has_location else None


@cache
def _read(module: str) -> tuple[str, list[str]]:
    """Return a module's syntax tree as text, and the modules of its package that it imports."""
    path = source_of(module)
    if path is None:
        raise ValueError(f"cannot find the module {module!r}")
    tree = ast.parse(path.read_bytes(), path)
    package = module if path.stem == "__init__" else module.rpartition(".")[0]
    imports = [
        name
        for name in _imported(tree, package)
        if name.startswith(module.partition(".")[0] + ".") and source_of(name)
    ]
    return ast.dump(tree), imports


def _imported(tree: ast.AST, package: str) -> Iterator[str]:
    """Yield every name that may be an imported module, and strip docstrings on the way."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            yield from (base, *(f"{base}.{alias.name}" for alias in node.names))
        elif isinstance(node, _DOCUMENTED) and ast.get_docstring(node, clean=False) is not None:
            del node.body[0]
