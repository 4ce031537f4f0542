"""Keeping text from being run by the spreadsheet that opens it."""

import re

_SIGNED_NUMBER = re.compile(r"[+-](\d[\d.,]*|[.,]\d+)([eE][+-]?\d+)?")


def inert(cell: str) -> str:
    """`cell`, behind an apostrophe if a spreadsheet would take it for a formula."""
    text = cell.strip()
    looks_like_formula = len(text) > 1 and text[0] in "=+-@" and not _SIGNED_NUMBER.fullmatch(text)
    return f"'{cell}" if looks_like_formula else cell
