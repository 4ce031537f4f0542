"""A typeset piece of LaTeX as plain data."""

from collections.abc import Iterable
from dataclasses import dataclass

# The size of type in every drawing, in pixels at the window's normal text size.
EM = 18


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
