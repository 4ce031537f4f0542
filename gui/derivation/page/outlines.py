"""LaTeX to outlines, with ziamath. This runs in a child process, and must not import Qt."""

import re
from collections.abc import Iterator, Sequence
from typing import Any
from xml.etree import ElementTree

import ziamath
from ziamath import operators, styles
from ziamath.nodes import Mrow
from ziamath.tex import tex2mml

from gui.derivation.page.drawing import EM, Drawing
from gui.derivation.page.spacing import as_tex_would

LONGEST_PIECE = 6000
MISSING_GLYPH = 0

ziamath.config.svg2 = False
ziamath.config.precision = 2
# ziamath only reads the copy, and copying deeply takes a quarter of its time.
styles.asdict = vars


class MeasuredOnce(Mrow, tag="mrow"):  # type: ignore[call-arg]
    """ziamath lays every row out twice to size its brackets, which is exponential in nesting.

    This row takes the place of its own. It measures only if something stretches, and remembers.
    """

    def _get_height_nostretch(self, line: list[Any], **options: Any) -> tuple[float, float]:
        if not any(map(_stretches, line)):
            return 0, 0
        setting = {name: value for name, value in options.items() if not name.startswith("rowy")}
        content = [(part.tag, part.text, *part.items()) for top in line for part in top.iter()]
        key = repr((content, self.style, setting | {"nostretch": True}))
        if key not in _heights:
            _heights[key] = super()._get_height_nostretch(line, **options)
        return _heights[key]


_heights: dict[str, tuple[float, float]] = {}


def _stretches(element: ElementTree.Element) -> bool:
    if element.tag in ("mo", "mi"):
        usual = operators.get_params((element.text or "").strip(), element.get("form", "infix"))
        return element.get("stretchy", usual.get("stretchy", "false")) != "false"
    return element.tag != "mrow" and any(map(_stretches, element))


def draw_all(pieces: Sequence[str]) -> Iterator[tuple[str, Drawing | None]]:
    for piece in pieces:
        yield piece, draw(piece)


def draw(latex: str) -> Drawing | None:
    """None if it is too long, is not LaTeX that ziamath knows, or needs a letter the font lacks."""
    if len(latex) > LONGEST_PIECE:
        return None
    _heights.clear()
    try:
        node = ziamath.Math(as_tex_would(tex2mml(latex)), size=EM).node
        canvas = ElementTree.Element("g")
        node.draw(0, 0, canvas)
    except Exception:
        # Neither ziamath nor its LaTeX reader has one kind of error.
        return None
    if not _is_legible(node):
        return None
    shapes = ElementTree.tostring(canvas, encoding="unicode").replace(' fill="black"', "")
    box = node.bbox
    return Drawing(shapes, max(node.xadvance(), box.xmax), max(box.ymax, 0), max(-box.ymin, 0))


def _is_legible(node: Any) -> bool:
    if node.mtag == "mi" and re.match(r"\s*\\[A-Za-z]", node.string):
        return False
    if hasattr(node, "glyph"):
        return bool(node.glyph.index != MISSING_GLYPH)
    return all(map(_is_legible, node.nodes))
