"""A typeset piece of LaTeX as plain data, and what stands in for one that cannot be typeset."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

# The size of type in every drawing, in pixels at the window's normal text size.
EM = 18
COMMANDS = {
    "cdot": "·", "times": "×", "le": "≤", "leq": "≤", "ge": "≥", "geq": "≥", "ne": "≠", "neq": "≠",
    "approx": "≈", "to": "→", "infty": "∞", "sum": "Σ", "prod": "Π", "sqrt": "√", "mid": "|",
    "partial": "∂", "pm": "±", "in": "∈", "lambda": "λ", "Lambda": "Λ", "quad": " ", "qquad": " ",
    "lceil": "⌈", "rceil": "⌉", "lfloor": "⌊", "rfloor": "⌋", "ell": "ℓ", "ldots": "…",
}  # fmt: skip
STYLING = re.compile(r"\\(left|right|text\w*|math\w+|operatorname|[bB]igg?[lr]?)(?![A-Za-z])")
ATOM = re.compile(r"[\d.]+|[^\W\d](_\w)?|[A-Za-z]+|\([^()]*\)")
TOKEN = re.compile(r"\\[A-Za-z]+|\\?.", re.DOTALL)


@dataclass(frozen=True)
class Drawing:
    """SVG shapes without a colour, about an origin at the left end of the baseline."""

    shapes: str
    width: float
    ascent: float
    descent: float


def svg(placed: Iterable[tuple[float, Drawing]], ink: str, margin: float = 0) -> bytes:
    """One line of drawings, each at its distance from the left."""
    placed = list(placed)
    width = max(x + drawing.width for x, drawing in placed) + 2 * margin
    ascent = max(drawing.ascent for _, drawing in placed) + margin
    height = ascent + max(drawing.descent for _, drawing in placed) + margin
    body = "".join(f'<g transform="translate({x:.2f})">{piece.shapes}</g>' for x, piece in placed)
    # Without the zero width, Qt's PDF and SVG writers outline every letter.
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.2f}" height="{height:.2f}" '
        f'viewBox="{-margin} {-ascent:.2f} {width:.2f} {height:.2f}">'
        f'<g fill="{ink}" stroke-width="0">{body}</g></svg>'
    ).encode()


def readable(latex: str) -> str:
    """LaTeX as one would type it in a message: (a + b)/c for a fraction, λ for its command."""
    groups: list[list[str]] = [[]]
    for token in TOKEN.findall(STYLING.sub("", latex)):
        if token == "{":
            groups.append([])
        elif token == "}" and len(groups) > 1:
            _close(groups.pop(), groups[-1])
        else:
            groups[-1].append(token if token.endswith("frac") else _symbol(token))
    return " ".join("".join(text for group in groups for text in group).split())


def _close(group: list[str], outer: list[str]) -> None:
    text = "".join(group).strip()
    bracketed = text if ATOM.fullmatch(text) else f"({text})"
    before = outer[-1] if outer else ""
    if before.endswith("frac"):
        outer[-1:] = [bracketed, "/"]
    else:
        outer.append(bracketed if before in ("/", "^", "_", "√") else text)


def _symbol(token: str) -> str:
    name = token.removeprefix("\\")
    if name == token or not name.isalpha():
        return " " if token in ("\\,", "\\;", "\\!", "\\\\", "&") else name
    try:
        case = "CAPITAL" if name[0].isupper() else "SMALL"
        return COMMANDS.get(name) or unicodedata.lookup(f"GREEK {case} LETTER {name}")
    except KeyError:
        return f"{name} "
