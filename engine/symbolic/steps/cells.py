"""From the probabilities to the E-step, for a multinomial whose cells are seen only in sums."""

from collections.abc import Mapping

import sympy as sp

from engine.symbolic.algebra.identities import vanishes
from engine.symbolic.algebra.model import Category, CellModel
from engine.symbolic.algebra.notation import Notation, Pieces, joined
from engine.symbolic.results import Formula, Step
from engine.symbolic.steps.style import TOTAL, both_ways, chain, claim, equation, step
from engine.symbolic.steps.work import Work


def _cells(work: Work) -> CellModel:
    assert isinstance(work.model, CellModel)
    return work.model


def _hidden(model: CellModel) -> list[Category]:
    """The categories that hide something."""
    return [c for c in model.categories if sum(model.cells[cell] != 0 for cell in c.cells) > 1]


def _data(model: CellModel) -> dict[sp.Symbol, sp.Expr]:
    return {TOTAL: sum(model.counts.values()), **model.counts, **model.seen_counts}


def model_step(work: Work) -> Step:
    model, write = _cells(work), work.style.plain
    chances = [equation(f"P({write(cell)})", write, value) for cell, value in model.cells.items()]
    sums: list[Formula] = []
    for category in model.categories:
        cells = chain(write(category.count), write.pieces(sp.Add(*category.cells)))
        caption = "" if sums else "Only these sums are seen:"
        sums.append(Formula(cells, (*cells, f"= {model.counts[category.count]}"), caption))
    return step(
        f"Each of n = {int(model.data.size):,} objects falls into one of {len(model.cells)} "
        "cells, with these probabilities.",
        [*chances, *sums, *work.style.definition],
        work.style.legend,
        [
            claim(
                "The probabilities sum to 1 for all values of the parameters.",
                vanishes(sp.Add(*model.cells.values()) - 1),
                "Their sum less 1, brought over one denominator, is the zero polynomial.",
            )
        ],
    )


def _multinomial(
    write: Notation,
    size: sp.Expr,
    chances: Mapping[sp.Symbol, sp.Expr],
    data: Mapping[sp.Symbol, sp.Expr],
) -> Pieces:
    pieces = [f"{write(size.xreplace(data))}!"]
    for count, chance in chances.items():
        shown = write(count.xreplace(data))
        pieces.append(rf"\cdot \frac{{1}}{{{shown}!}} {write.bracketed(chance)}^{{{shown}}}")
    return tuple(pieces)


def _probability(
    work: Work, left: str, size: sp.Expr, chances: Mapping[sp.Symbol, sp.Expr]
) -> Formula:
    write, data = work.style.plain, _data(_cells(work))
    return both_ways(chain(left, _multinomial(write, size, chances, at)) for at in ({}, data))


def complete_step(work: Work) -> Step:
    model, style = _cells(work), work.style
    left = rf"{style.letter('f')}({style.letter('x')} \mid {style.theta})"
    return step(
        "If every cell were counted, the counts would have this multinomial probability.",
        [_probability(work, left, TOTAL, model.cells)],
    )


def observed_step(work: Work) -> Step:
    model, style = _cells(work), work.style
    chances = {count: model.shortest(value) for count, value in model.probabilities.items()}
    left = rf"{style.letter('g')}({style.letter('y')} \mid {style.theta})"

    def height(data: Mapping[sp.Symbol, sp.Expr]) -> Pieces:
        terms = [
            (rf"{style.plain(count.xreplace(data))} \log {style.plain.bracketed(chance)}",)
            for count, chance in chances.items()
            if count.xreplace(data) != 0
        ]
        return chain(rf"\ell({style.theta})", joined(terms, "+"))

    caption = "The log-likelihood, which EM climbs, leaves out the factorials:"
    return step(
        "A category's probability is the sum of its cells' probabilities, so what is seen is "
        "multinomial too.",
        [
            _probability(work, left, TOTAL, chances),
            both_ways([height({}), height(model.counts)], caption),
        ],
    )


def conditional_step(work: Work) -> Step:
    model, style = _cells(work), work.style
    hidden = _hidden(model)
    if not hidden:
        return step("Every cell is counted by itself, so nothing is hidden.")
    formulas = []
    for category in hidden:
        cells = ", ".join(map(style.plain, category.cells))
        left = rf"P({cells} \mid {style.plain(category.count)}, {style.theta})"
        shares = {cell: model.shares[cell] for cell in category.cells}
        formulas.append(_probability(work, left, category.count, shares))
    exact = all(
        vanishes(model.shares[cell] * model.probabilities[category.count] - model.cells[cell])
        for category in hidden
        for cell in category.cells
    )
    return step(
        "The complete probability divided by the observed one: given its count, each category "
        "splits among its cells as a multinomial of its own.",
        formulas,
        claims=[
            claim(
                "These are the complete probability divided by the observed one.",
                exact,
                "For every cell, its share times its category's probability is identically "
                "the cell's probability.",
            )
        ],
    )


def e_step(work: Work) -> Step:
    model, write = _cells(work), work.style.current
    return step(
        "Each hidden count is replaced by its expected value under the current parameters: "
        "the category's count times the cell's share of it.",
        [
            equation(write(cell), write, value, model.counts)
            for cell, value in model.expected.items()
        ],
        claims=[
            claim(
                "The expected counts in each category add up to its observed count.",
                all(
                    vanishes(sp.Add(*(model.expected[cell] for cell in c.cells)) - c.count)
                    for c in _hidden(model)
                ),
                "Each sum less the count is identically 0.",
            )
        ],
    )
