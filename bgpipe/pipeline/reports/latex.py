"""Tables for a paper. They need no package."""

from collections.abc import Iterable, Sequence

_SPECIAL = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after a row's end, these two would be arguments of it
    "*": "{*}",
}


def escaped(text: str) -> str:
    """Return text that is not read as markup."""
    return " ".join(text.split()).translate(str.maketrans(_SPECIAL))


def tabular(note: str, names: int, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a table whose first `names` columns hold text, and the rest numbers."""
    head, *body = (" & ".join(cells) + r" \\" for cells in [header, *rows])
    columns = "l" * names + "r" * (len(header) - names)
    lines = [f"% {note}", rf"\begin{{tabular}}{{{columns}}}", r"\hline", head, r"\hline", *body]
    return "\n".join([*lines, r"\hline", r"\end{tabular}", ""])


def number(value: float, digits: str) -> str:
    """Return a number for maths mode."""
    mantissa, _, exponent = format(value, digits).partition("e")
    return mantissa + (rf" \times 10^{{{int(exponent)}}}" if exponent else "")
