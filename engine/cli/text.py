"""Tables for the terminal."""

from collections.abc import Sequence


def aligned(*rows: Sequence[str]) -> str:
    """The first column flush left, and the others flush right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([first.ljust(widths[0]), *map(str.rjust, others, widths[1:])]).rstrip()
        for first, *others in rows
    )
