"""The derivation's part of the PDF report, in blocks small enough to flow from page to page."""

from collections.abc import Iterator, Sequence

from engine.symbolic.readable import readable
from engine.symbolic.results import Derivation, Table
from gui.derivation.page.content import (
    Entry,
    Math,
    Prose,
    Results,
    Statement,
    StepTitle,
    WorkingTitle,
    plain_text,
    tally,
)
from gui.derivation.page.drawing import svg
from gui.derivation.page.formulas import OVERHANG, Drawings, break_lines, typeset
from gui.export.blocks import Block, Formula, Grid, Heading, Methods, Paragraph

# The report's text width, in the pixels of a drawing.
WIDTH = 780


def report_blocks(entries: Sequence[Entry], drawings: Drawings) -> Iterator[Block]:
    for entry in entries:
        match entry.part:
            case Math() as math if pieces := typeset(math, drawings):
                for line in break_lines(pieces, WIDTH):
                    yield Formula(svg(line.placed, "black", OVERHANG))
            case Math() as math:
                yield Paragraph(readable(math.latex))
            case StepTitle() as title:
                yield Heading(plain_text(title) + (title.remark and f" ({title.remark})"))
            case WorkingTitle(subject):
                yield Heading(f"Working: {subject}")
            case Statement(text, status):
                yield Paragraph(f"{status.capitalize()}: {text}")
            case Prose(text, "alarm"):
                yield Heading("Warning")
                yield Paragraph(text)
            case Results(tiles):
                rows = [(tile.name, tile.value, tile.detail.replace("\n", " · ")) for tile in tiles]
                yield Grid(("Result", "Value", ""), rows)
            case Table(header, cells):
                yield Grid(header, cells)
            case part:
                yield Paragraph(plain_text(part))


def methods(derivation: Derivation, names: Sequence[str], start: Sequence[object]) -> Methods:
    starts = ", ".join(f"{n} = {v}" for n, v in zip(names, start, strict=True))
    claims = tally([claim for step in derivation.steps for claim in step.claims])
    counts = ", ".join(f"{count} {status}" for status, count in claims) or "none"
    return Methods(
        "The EM algorithm of the model was derived by computer algebra (SymPy) and started from "
        f"{starts}. Its claims are marked by their evidence ({counts}). Iteration counts are for "
        f"an accuracy of {derivation.bits} bits, or of {derivation.digits} decimal digits."
    )
