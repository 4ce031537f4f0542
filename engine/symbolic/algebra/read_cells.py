"""From a [cells] model as typed to a checked one."""

from collections.abc import Mapping

import numpy as np
import sympy as sp

from engine.numerals import shortened
from engine.symbolic.algebra import checking
from engine.symbolic.algebra.factors import factorise
from engine.symbolic.algebra.model import Category, CellModel, symbols
from engine.symbolic.algebra.parser import parse_formula, suggestion
from engine.symbolic.algebra.region import Requirement
from engine.symbolic.numeric.program import Data
from engine.symbolic.spec import ModelError, ModelSpec, Place


def read_cells(spec: ModelSpec) -> CellModel:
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
    parameters.require_sum_of_one(list(cells.values()), "probabilities", Place("cells"))
    categories = _categories(spec, by_name)
    counts = _counts(spec, [all(cells[cell] == 0 for cell in c.cells) for c in categories])
    names = parameters.names | {symbol: name for name, symbol in by_name.items()}
    names |= {c.count: typed.name for c, typed in zip(categories, spec.observed, strict=True)}
    return CellModel(
        spec,
        names,
        tuple(parameters.start),
        parameters.start,
        parameters.region(requirements, []),
        statistics=tuple(cells),
        logs=tuple((cell, value) for cell, value in cells.items() if value != 0),
        rest=sp.S.Zero,
        data=Data(np.array(counts, float)),
        cells=cells,
        categories=categories,
    )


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


def _counts(spec: ModelSpec, impossible: list[bool]) -> list[int]:
    counts = []
    for row, category in enumerate(spec.observed):
        place = Place("observed", row, "count", category.name)
        counts.append(checking.parse_count(category.count, place))
        if counts[-1] and impossible[row]:
            raise ModelError("this category has probability 0, so its count must be 0.", place)
    if not any(counts):
        raise ModelError("every count is 0, so there are no data.", Place("observed"))
    return counts
