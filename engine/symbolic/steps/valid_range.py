"""Where the parameters may lie."""

from collections.abc import Mapping

import sympy as sp

from engine.numerals import latex
from engine.symbolic.algebra.notation import Notation
from engine.symbolic.algebra.region import Interval
from engine.symbolic.algebra.typed import typed_decimals
from engine.symbolic.results import Formula, Step
from engine.symbolic.steps.lines import condensed, words
from engine.symbolic.steps.style import listed, step
from engine.symbolic.steps.work import Work

MOST_LISTED = 12


def end_latex(write: Notation, end: sp.Expr) -> str:
    return latex(float(end)) if end.has(sp.CRootOf) else write(end)


def within(write: Notation, symbol: sp.Symbol, interval: Interval) -> str:
    if interval[0].is_finite and not interval[1].is_finite:
        return rf"{write(symbol)} \ge {end_latex(write, interval[0])}"
    low, high = (end_latex(write, end) for end in interval)
    below, above = (r"\le" if end.is_finite else "<" for end in interval)
    return f"{low} {below} {write(symbol)} {above} {high}"


def narrowed(work: Work) -> list[sp.Symbol]:
    """The parameters whose min or max is tighter than the model needs."""
    region = work.model.region
    return [s for s in work.parameters if region.intervals[s] != region.natural[s]]


def starts(work: Work, names: Mapping[sp.Symbol, str]) -> Formula:
    write = Notation({}, typed_decimals([typed.start for typed in work.model.spec.parameters]))
    values = [f"{names[symbol]} = {write(value)}" for symbol, value in work.model.start.items()]
    if len(values) > MOST_LISTED:
        few = condensed((Formula((value,)) for value in values), len(values))
        values = [one.latex(False) for one in few] if len(few) <= MOST_LISTED else values
    return Formula(listed(values), caption="EM starts from:")


def range_step(work: Work) -> Step:
    region, write = work.model.region, work.style.plain
    formulas = condensed(Formula((within(write, s, region.natural[s]),)) for s in work.parameters)
    formulas += [Formula((*write.pieces(joint), r"\ge 0")) for joint in region.joint]
    if tighter := narrowed(work):
        ranges = [within(write, symbol, region.intervals[symbol]) for symbol in tighter]
        formulas.append(Formula(listed(ranges), caption="The min and max given narrow this to:"))
    formulas.append(starts(work, {symbol: work.style.at(symbol, 0) for symbol in work.parameters}))
    names = [work.name(symbol) for symbol in tighter]
    return step(
        "The model makes sense in this range around the start: here no probability, rate or "
        "spread is negative. It is worked out from the factors of the formulas.",
        formulas,
        [f"The M-step keeps {words(names)} within the narrower range."] if names else [],
    )
