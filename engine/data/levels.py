"""Columns of words as numbered levels."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from engine.arrays import Ints
from engine.data.cells import CELL_BREAK, folded, is_missing, read_number
from engine.data.table import BLOCK_ROWS, Column
from engine.errors import InputError
from engine.work import Steps

MAX_LEVELS = 1_000

# Words have no order of their own, so the usual answers to questionnaires are given theirs.
_SCALES = tuple(
    scale.split(", ")
    for scale in (
        "strongly disagree, disagree, somewhat disagree, neutral, neither agree nor disagree, "
        "somewhat agree, agree, strongly agree",
        "very dissatisfied, dissatisfied, neutral, satisfied, very satisfied",
        "never, rarely, seldom, sometimes, often, usually, very often, always",
        "none, very low, low, mild, medium, moderate, high, severe, very high",
        "very poor, poor, fair, average, good, very good, excellent",
    )
)


def meaning(cell: str) -> str:
    """Spellings that differ only in case, spacing or a full stop mean the same."""
    number = read_number(cell)
    if number and not number.unit and not number.doubtful_sign and not re.search("[Ee]", cell):
        return f"{number.value('.'):.17g}"
    return folded(cell).rstrip(".")


def scale_of(meanings: Collection[str]) -> Sequence[str]:
    """The ordered scale that these words belong to, if any."""
    return next((s for s in _SCALES if len(meanings) > 2 and set(meanings) <= set(s)), ())


def reading_levels(
    column: Column, rows: int, missing: Collection[str] = ()
) -> Steps[tuple[Ints, tuple[str, ...]]]:
    """Each row's place among the names, or -1 for a gap. Names are in the order first met."""
    places = np.empty(rows, dtype=np.int64)
    names: list[str] = []
    by_meaning: dict[str, int] = {}
    by_spelling: dict[str, int] = {}
    for index, block in enumerate(column.blocks):
        cells = block.split(CELL_BREAK)
        for cell in dict.fromkeys(cells):
            if cell in by_spelling:
                continue
            if _is_gap(cell) or cell.strip() in missing or cell in column.missing:
                by_spelling[cell] = -1
                continue
            by_spelling[cell] = by_meaning.setdefault(meaning(cell), len(names))
            if by_spelling[cell] == len(names):
                names.append(column.value_labels.get(cell, cell.strip()))
        if len(names) > MAX_LEVELS:
            raise InputError(
                f"Column “{column.name}” has more than {MAX_LEVELS:,} different values, too many "
                "for labels or categories. Choose another column, or none."
            )
        places[index * BLOCK_ROWS :][: len(cells)] = list(map(by_spelling.__getitem__, cells))
        if index % 64 == 63:
            yield index / len(column.blocks)
    return places, tuple(names)


def in_order(names: Sequence[str]) -> list[str]:
    """By their scale, or else alphabetically, with 2 before 10."""
    if scale := scale_of([meaning(name) for name in names]):
        return sorted(names, key=lambda name: scale.index(meaning(name)))
    return sorted(names, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(20), folded(name)))


def _is_gap(cell: str) -> bool:
    # As a treatment or a test result, these name a group.
    return is_missing(cell) and folded(cell) not in ("none", "nil", "-")
