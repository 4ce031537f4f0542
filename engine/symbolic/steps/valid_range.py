"""Where the parameters may lie."""

import sympy as sp

from engine.numerals import latex
from engine.symbolic.algebra.notation import Notation
from engine.symbolic.algebra.region import Interval
from engine.symbolic.results import Formula, Step
from engine.symbolic.steps.style import listed, step, words
from engine.symbolic.steps.work import Work


def end_latex(write: Notation, end: sp.Expr) -> str:
    return latex(float(end)) if end.has(sp.CRootOf) else write(end)


def within(write: Notation, symbol: sp.Symbol, interval: Interval) -> str:
    low, high = (end_latex(write, end) for end in interval)
    below, above = (r"\le" if end.is_finite else "<" for end in interval)
    return f"{low} {below} {write(symbol)} {above} {high}"


def narrowed(work: Work) -> list[sp.Symbol]:
    """The parameters whose min or max is tighter than the model needs."""
    region = work.model.region
    return [s for s in work.parameters if region.intervals[s] != region.natural[s]]


def range_step(work: Work) -> Step:
    region, write = work.model.region, work.style.plain
    formulas = [Formula((within(write, s, region.natural[s]),)) for s in work.parameters]
    formulas += [Formula((*write.pieces(joint), r"\ge 0")) for joint in region.joint]
    if tighter := narrowed(work):
        ranges = [within(write, symbol, region.intervals[symbol]) for symbol in tighter]
        formulas.append(Formula(listed(ranges), caption="The min and max given narrow this to:"))
    starts = [f"{work.style.at(s, 0)} = {write(value)}" for s, value in work.model.start.items()]
    formulas.append(Formula(listed(starts), caption="EM starts from:"))
    names = [work.name(symbol) for symbol in tighter]
    return step(
        "The model makes sense in this range around the start: here no probability, rate or "
        "spread is negative. It is worked out from the factors of the formulas.",
        formulas,
        [f"The M-step keeps {words(names)} within the narrower range."] if names else [],
    )
