"""Users' files as the configuration names them: one by one, by folder or by pattern."""

import glob
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, ValidationInfo

from bgpipe.pipeline.config.schema import LIST


def matches(pattern: str, results: str, folders: bool = False) -> list[str]:
    """Return the files that a name or a pattern stands for, with `folders` those within too."""
    path = Path(pattern).expanduser()
    if _is_measurement(path, folders):  # a real name may hold brackets, which a glob would misread
        return [str(path)]
    found = [path] if path.is_dir() else map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
    if folders:
        found = [file for entry in found for file in (entry, *_within(entry))]
    ours = Path(results).resolve()  # a wide pattern must not feed the pipeline its own outputs
    ours /= "measurements" if ours in path.absolute().parents else ""
    files = [
        file
        for file in found
        if _is_measurement(file, folders) and ours not in file.resolve().parents
    ]
    if not files:
        raise ValueError(f"no file matches {pattern!r}")
    return sorted(map(str, files))


def _is_measurement(path: Path, files_only: bool = False) -> bool:
    return path.is_file() or (not files_only and path.suffix.lower() == ".zarr" and path.is_dir())


def files_of(name: str) -> list[str]:
    """Return a file's name, or those of the files that make up a Zarr store."""
    path = Path(name)
    return sorted(str(f) for f in path.rglob("*") if f.is_file()) if path.is_dir() else [name]


def _within(folder: Path) -> list[Path]:
    names = glob.glob("**", root_dir=folder, recursive=True) if folder.is_dir() else []  # noqa: PTH207
    return [folder / name for name in names if "__pycache__" not in name]


def named_in(values: Any) -> Iterator[str]:
    """Yield each text among these options that is the path of a file."""
    if isinstance(values, dict | list):
        for value in values.values() if isinstance(values, dict) else values:
            yield from named_in(value)
    elif isinstance(values, str) and os.path.isfile(path := os.path.expanduser(values)):  # noqa: PTH111, PTH113
        yield path


def results_of(info: ValidationInfo) -> str:
    """Return the results folder of the configuration that is being checked."""
    return (info.context or {}).get("results", "results")


def _existing(path: str) -> str:
    if not Path(path).expanduser().is_file():
        raise ValueError(f"there is no file {path!r}")
    return str(Path(path).expanduser())


def _files(patterns: list[str], info: ValidationInfo, folders: bool = False) -> list[str]:
    return sorted({file for text in patterns for file in matches(text, results_of(info), folders)})


def _inputs(patterns: list[str], info: ValidationInfo) -> list[str]:
    return _files(patterns, info, folders=True)


File = Annotated[str, AfterValidator(_existing)]
Files = Annotated[list[str], *LIST, AfterValidator(_files)]
Inputs = Annotated[list[str], LIST[0], AfterValidator(_inputs)]
