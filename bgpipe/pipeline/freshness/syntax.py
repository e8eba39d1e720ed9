"""What a source file does and imports, blind to comments, docstrings and layout."""

import ast
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from bgpipe.pipeline.freshness.stamps import contents, digest_of, remembered

_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef)
# With one of these, a module can reach a definition without naming it.
_REFLECTION = {"globals", "locals", "vars", "eval", "exec", "modules", "__getattr__"}


class Outline(NamedTuple):
    """A hash of the code, the names that it imports, and those that only the rest imports."""

    digest: str | None
    imports: list[str]
    other_imports: list[str]


def outline(path: str, function: str = "") -> Outline:
    """Outline a whole module, or the part of it that can affect one of its functions."""
    return Outline(*_outline(path, function))


@remembered
def _outline(path: str, function: str) -> Outline:
    try:
        tree = ast.parse(Path(path).read_bytes())
    except (SyntaxError, ValueError, OSError):  # compiled, broken or gone
        return Outline(contents(path), [], [])
    for node in ast.walk(tree):
        if isinstance(node, _DOCUMENTED) and ast.get_docstring(node, clean=False) is not None:
            del node.body[0]
    body = [part for statement in tree.body for part in _split(statement)]
    kept = _reaching(body, function)
    imports = set(_imports(kept))
    text = [ast.unparse(statement) for statement in kept]
    return Outline(digest_of(text), sorted(imports), sorted(set(_imports(body)) - imports))


def _split(statement: ast.stmt) -> list[ast.stmt]:
    """Give each imported name a statement of its own, and drop what only a script would run."""
    match statement:
        case ast.Import(names):
            return [ast.Import([alias]) for alias in names]
        case ast.ImportFrom(module, names, level):
            return [ast.ImportFrom(module, [alias], level) for alias in names]
        case ast.If(test, orelse=[]) if ast.unparse(test) == "__name__ == '__main__'":
            return []
    return [statement]


def _reaching(body: list[ast.stmt], function: str) -> list[ast.stmt]:
    """Leave out the other functions, and the constants and imports that only they use."""
    uses = [{n.id for n in ast.walk(s) if isinstance(n, ast.Name)} - _defined(s) for s in body]
    used = set().union(*uses)
    defined = [_defined(statement) for statement in body]
    attributes = {n.attr for s in body for n in ast.walk(s) if isinstance(n, ast.Attribute)}
    if not any(function in names for names in defined) or _REFLECTION & (used | attributes):
        return body
    kept = {
        index
        for index, (statement, names) in enumerate(zip(body, defined, strict=True))
        if not (names and (isinstance(statement, ast.FunctionDef) or names <= used))
    }
    while True:
        wanted = {function}.union(*(uses[index] for index in kept))
        if not (more := {index for index, names in enumerate(defined) if names & wanted} - kept):
            return [body[index] for index in sorted(kept)]
        kept |= more


def _defined(statement: ast.stmt) -> set[str]:
    """Return the names that a statement binds, if it does nothing else."""
    match statement:
        case ast.FunctionDef(name=name, decorator_list=[]):
            return {name}
        case ast.Import([alias]) | ast.ImportFrom(names=[alias]):
            return {alias.asname or alias.name.partition(".")[0]}
        case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), value=value):
            if value and not any(isinstance(node, ast.Call) for node in ast.walk(value)):
                return {name}
    return set()


def _imports(statements: list[ast.stmt]) -> Iterator[str]:
    """Yield every name that may be an imported module; a relative one keeps its dots."""
    nodes = [node for statement in statements for node in ast.walk(statement)]
    ours = {"bgpipe"}
    ours |= {n.asname or "" for n in nodes if isinstance(n, ast.alias) and n.name == "bgpipe"}
    for node in nodes:
        match node:
            case ast.Import(names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module, names, level):
                base = "." * level + (f"{module}." if module else "")
                yield from (base + alias.name for alias in names)
            case ast.Attribute(ast.Name(name), attribute) if name in ours:
                yield f"bgpipe.{attribute}"
            case ast.Call(
                ast.Name("import_module" | "__import__") | ast.Attribute(attr="import_module"),
                [ast.Constant(str(name)), *_],
            ):
                yield name
