"""From a [cells] model as typed to a checked one."""

from collections.abc import Mapping, Sequence

import numpy as np
import sympy as sp

from engine.numerals import shortened
from engine.symbolic.algebra import checking
from engine.symbolic.algebra.factors import factorise
from engine.symbolic.algebra.model import Model
from engine.symbolic.algebra.parser import parse_formula, suggestion
from engine.symbolic.algebra.region import Requirement
from engine.symbolic.algebra.source import symbols
from engine.symbolic.blocks.cells import Category, Cells
from engine.symbolic.numeric.program import Data
from engine.symbolic.spec import ModelError, ModelSpec, Place


def read_cells(spec: ModelSpec) -> Model:
    parameters = checking.Parameters.read(spec)
    checking.check_names("cells", [cell.name for cell in spec.cells])
    by_name = dict(zip((c.name for c in spec.cells), symbols("s", len(spec.cells)), strict=True))
    cells, requirements = {}, []
    for row, cell in enumerate(spec.cells):
        place = Place("cells", row, "probability", cell.name)
        value = checking.check_size(
            parse_formula(cell.probability, parameters.by_name, place), place
        )
        constant, powers = factorise(value)
        if constant < 0 and not powers:
            raise ModelError("a probability cannot be negative.", place)
        cells[by_name[cell.name]] = value if powers else constant
        fault = f"the probability of cell {shortened(cell.name)} is negative"
        requirements.append(Requirement(value, fault))
    categories = _categories(spec, by_name)
    names = parameters.names | {symbol: name for name, symbol in by_name.items()}
    names |= {c.count: typed.name for c, typed in zip(categories, spec.observed, strict=True)}
    samples = _samples(spec)
    own_cells = {}
    for sample, rows in samples.items():
        members = {cell for row in rows for cell in categories[row].cells}
        own_cells[sample] = {cell: value for cell, value in cells.items() if cell in members}
        what = f"probabilities{_within(sample)}"
        parameters.require_sum_of_one(list(own_cells[sample].values()), what, Place("cells"))
    impossible = [all(cells[cell] == 0 for cell in c.cells) for c in categories]
    counts = {sample: _counts(spec, rows, impossible) for sample, rows in samples.items()}
    region = parameters.region(requirements, [])
    blocks = [
        Cells(
            tuple(parameters.start),
            region,
            Data(np.array(list(counts[sample].values()), float)),
            names,
            own_cells[sample],
            tuple(categories[row] for row in counts[sample]),
            tuple(categories[row] for row in rows if row not in counts[sample]),
            sample,
        )
        for sample, rows in samples.items()
    ]
    return Model.of(spec, names, parameters.start, blocks)


def _samples(spec: ModelSpec) -> dict[str, list[int]]:
    """Each sample's rows among the categories."""
    samples: dict[str, list[int]] = {}
    for row, category in enumerate(spec.observed):
        sample, place = category.sample.strip(), Place("observed", row, "sample", category.name)
        if not sample and any(other.sample.strip() for other in spec.observed):
            raise ModelError("this is missing: once one category names a sample, all must.", place)
        if len(sample) > checking.LONGEST_NAME:
            cause = f"this is longer than the limit of {checking.LONGEST_NAME} characters."
            raise ModelError(cause, place)
        samples.setdefault(sample, []).append(row)
    return samples


def _within(sample: str) -> str:
    return f" in sample {shortened(sample)}" * bool(sample)


def _categories(spec: ModelSpec, cells: Mapping[str, sp.Symbol]) -> tuple[Category, ...]:
    checking.check_names("observed", [category.name for category in spec.observed])
    owner: dict[str, str] = {}
    for row, category in enumerate(spec.observed):
        place = Place("observed", row, "cells", category.name)
        if not category.cells:
            raise ModelError("a category needs at least one cell.", place)
        for name in category.cells:
            if name not in cells:
                hint = suggestion(name, list(cells))
                raise ModelError(f"unknown cell '{shortened(name)}'; {hint}", place)
            if name in owner:
                cause = f"cell {shortened(name)} is already in category {shortened(owner[name])}"
                raise ModelError(f"{cause}; each cell belongs to exactly one.", place)
            owner[name] = category.name
    for row, name in enumerate(cells):
        if name not in owner:
            raise ModelError("this cell is in no observed category.", Place("cells", row, "", name))
    return tuple(
        Category(count, tuple(cells[name] for name in category.cells))
        for count, category in zip(symbols("y", len(spec.observed)), spec.observed, strict=True)
    )


def _counts(spec: ModelSpec, rows: Sequence[int], impossible: list[bool]) -> dict[int, int]:
    """By row, for those of one sample's categories that were seen."""
    counts = {}
    for row in (row for row in rows if spec.observed[row].is_seen):
        place = Place("observed", row, "count", spec.observed[row].name)
        counts[row] = checking.parse_count(spec.observed[row].count, place)
        if counts[row] and impossible[row]:
            raise ModelError("this category has probability 0, so its count must be 0.", place)
    if not any(counts.values()):
        where = _within(spec.observed[rows[0]].sample.strip())
        unknown = " or unknown" * (len(counts) < len(rows))
        raise ModelError(
            f"every count{where} is 0{unknown}, so there are no data.", Place("observed")
        )
    return counts
