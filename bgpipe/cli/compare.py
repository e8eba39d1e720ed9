"""The command that compares two results folders."""

from pathlib import Path
from pkgutil import resolve_name

from bgpipe.figures.draw import render
from bgpipe.lookup import open_study
from bgpipe.pipeline.keys import file_name
from bgpipe.pipeline.reports.comparison import Comparison
from bgpipe.pipeline.reports.stored import description


def compare(a: Path, b: Path, tolerance: float = 0.01, output: Path = Path("comparison")) -> int:
    """Print what differs and draw the overlaid figures; return 1 past the tolerance."""
    if not tolerance >= 0:
        raise ValueError(f"--tolerance must be at least 0, not {tolerance}")
    names = [{path.stem for path in folder.glob("*.nc")} for folder in (a, b)]
    for folder, found in zip((a, b), names, strict=True):
        if not found:
            raise ValueError(f"{folder} holds no study; it should be a results folder")
    if output.resolve() in (a.resolve() / "figures", b.resolve() / "figures"):
        raise ValueError(f"{output} holds one side's own figures; choose another --output")

    print(f"A is {a} and B is {b}.")
    largest = []
    for name in sorted(names[0] | names[1]):
        print(f"\n## {name}\n")
        if name not in names[0] & names[1]:
            print(f"Only in {'A' if name in names[0] else 'B'}.")
            continue
        comparison = Comparison(open_study(name, a), open_study(name, b))
        print(*comparison.describe(), sep="\n\n")
        if not comparison.is_empty:
            largest.append(comparison.largest)
            _draw(comparison, output)
    if not largest:
        raise ValueError("the two folders have no run in common")
    is_past = max(largest) > tolerance
    verdict = f"is {'PAST' if is_past else 'within'} the tolerance of {tolerance:g} dB"
    print(f"\nThe largest difference, {max(largest):.3g} dB, {verdict}.")
    print(f"The overlaid figures are in {output}.")
    return int(is_past)


def _draw(comparison: Comparison, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    overlay = comparison.overlay()
    for name, call in description(overlay)["figures"].items():
        try:
            render(lambda call=call: resolve_name(call)(overlay), folder / f"{file_name(name)}.png")  # type: ignore[misc]
        except Exception as error:  # a user's figure may be elsewhere, or expect its own methods
            print(f"\nThe figure {name} could not show both sides: {error!r}")
