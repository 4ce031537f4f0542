"""The M-step: Q falls into blocks of parameters, and each gets a closed form if one is found."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import sympy as sp

from engine.symbolic.algebra.elimination import eliminate, score_equation
from engine.symbolic.algebra.factors import degree
from engine.symbolic.algebra.functions import falling_root, xlogy
from engine.symbolic.algebra.identities import grouped, never_negative
from engine.symbolic.algebra.model import Model
from engine.symbolic.algebra.region import Interval
from engine.symbolic.numeric.program import Method

Route = Literal["simplex", "sign change", "elimination", "roots", "numerical"]
HIGHEST_ROOT_DEGREE = 60


@dataclass(frozen=True)
class Maximisation:
    """One block: its part of Q, and `solution` before any clipping, if it has a closed form.

    For one parameter, `polynomial` is the score's numerator, whose signs are known at `ends`.
    A solution that is `in_range` is valid whatever the statistics are.
    """

    parameters: tuple[sp.Symbol, ...]
    q: sp.Expr
    route: Route = "numerical"
    solution: tuple[sp.Expr, ...] = ()
    polynomial: tuple[sp.Expr, ...] = ()
    ends: Interval | None = None
    in_range: bool = False

    @property
    def method(self) -> Method:
        if self.solution:
            return "closed" if self.in_range or len(self.parameters) == 1 else "guarded"
        return "roots" if self.route == "roots" else "numerical"

    @property
    def plain_q(self) -> sp.Expr:
        return self.q.replace(xlogy, lambda weight, factor: weight * sp.log(factor))


def maximisations(model: Model, closed_forms: bool = True) -> tuple[Maximisation, ...]:
    blocks = linked(model.parameters, (*model.q_terms, *model.region.joint))
    return tuple((closed_form if closed_forms else _unsolved)(model, block) for block in blocks)


def _unsolved(model: Model, parameters: tuple[sp.Symbol, ...]) -> Maximisation:
    return Maximisation(parameters, sp.Add(*(t for t in model.q_terms if t.has(*parameters))))


def closed_form(
    model: Model, parameters: tuple[sp.Symbol, ...], several: bool = True
) -> Maximisation:
    """Without `several`, elimination is not tried."""
    block = _unsolved(model, parameters)
    if block.q == 0:
        return block
    if found := () if model.rest.has(*parameters) else _simplex(model, parameters):
        block = replace(block, route="simplex", solution=found)
    elif len(parameters) == 1:
        block = _one_parameter(model, block)
    elif several:
        block = _several_parameters(model, block)
    return replace(block, in_range=bool(block.solution) and _stays_in_range(model, block))


def linked(symbols: Iterable[sp.Symbol], links: Iterable[sp.Expr]) -> list[tuple[sp.Symbol, ...]]:
    """The symbols in groups, such that no link has symbols of two."""
    groups = [{symbol} for symbol in symbols]
    for link in links:
        joined = [group for group in groups if group & link.free_symbols]
        if joined[1:]:
            groups = [group for group in groups if group not in joined] + [set().union(*joined)]
    return sorted((tuple(sorted(group, key=str)) for group in groups), key=str)


def _one_parameter(model: Model, block: Maximisation) -> Maximisation:
    (symbol,) = block.parameters
    equation, common = score_equation(block.plain_q, symbol, block.parameters)
    if common.xreplace(model.region.inside) < 0:
        equation, common = -equation, -common
    polynomial = sp.Poly(equation, symbol)
    if polynomial.degree() in (1, 2) and common.xreplace(model.region.inside) != 0:
        for intervals in (model.region.natural, model.region.intervals):
            ends = intervals[symbol]
            if model.region.keeps_sign(common, intervals) and _falls(polynomial, ends):
                coefficients = tuple(map(grouped, polynomial.all_coeffs()))
                root = _falling_root(coefficients)
                return replace(
                    block, route="sign change", solution=(root,), polynomial=coefficients, ends=ends
                )
    whole = sp.Poly(equation * sp.numer(common), symbol)
    if not 1 <= whole.degree() <= HIGHEST_ROOT_DEGREE:
        return block
    return replace(block, route="roots", polynomial=tuple(whole.all_coeffs()))


def _falls(polynomial: sp.Poly, ends: Interval) -> bool:
    """Whether, whatever the statistics, it is ≥ 0 at the low end and ≤ 0 at the high end."""

    def value(end: sp.Expr) -> sp.Expr:
        if end.is_finite:
            return polynomial.as_expr().xreplace({polynomial.gen: end})
        return polynomial.LC() * sp.sign(end) ** polynomial.degree()

    return never_negative(value(ends[0])) and never_negative(-value(ends[1]))


def _falling_root(coefficients: Sequence[sp.Expr]) -> sp.Expr:
    if len(coefficients) == 2:
        return sp.factor_terms(coefficients[1]) / sp.factor_terms(-coefficients[0])
    return falling_root(*coefficients)


def _several_parameters(model: Model, block: Maximisation) -> Maximisation:
    found = eliminate(block.plain_q, block.parameters, model.region)
    return replace(block, route="elimination", solution=found) if found else block


def _simplex(model: Model, parameters: Sequence[sp.Symbol]) -> tuple[sp.Expr, ...]:
    """d + 1 affine factors with Σ aᵢfᵢ = 1 are a multinomial's cells: aᵢfᵢ = wᵢ / Σw."""
    weights = {f: w for f, w in model.weights.items() if f.has(*parameters)}
    if len(weights) != len(parameters) + 1 or not all(
        degree(factor) == 1
        and model.region.keeps_sign(factor, model.region.intervals)
        and never_negative(weight)
        for factor, weight in weights.items()
    ):
        return ()
    origin = dict.fromkeys(parameters, sp.S.Zero)
    rows: Any = sp.Matrix(
        [[*(f.coeff(s) for s in parameters), f.xreplace(origin)] for f in weights]
    )
    if rows.to_DM().det() == 0:
        return ()
    inverse = rows.to_DM().to_field().inv().to_Matrix()
    scales = inverse.row(-1)
    if not all(scale > 0 for scale in scales):
        return ()
    parts = sp.Matrix([w / scale for w, scale in zip(weights.values(), scales, strict=True)])
    total = sp.factor_terms(sp.Add(*weights.values()))
    return tuple(sp.factor_terms(top) / total for top in (inverse * parts)[:-1])


def _stays_in_range(model: Model, block: Maximisation) -> bool:
    """Whether each constraint, at the solution, is a ratio of sums that cannot be negative."""
    region = model.region
    if block.route == "sign change":
        return block.ends == region.intervals[block.parameters[0]]
    solution = dict(zip(block.parameters, block.solution, strict=True))
    for constraint in region.constraints(block.parameters):
        room = constraint.xreplace(solution)
        room = room.base if room.is_Pow and room.exp == sp.S.Half else room
        if not all(power.exp.is_Integer for power in room.atoms(sp.Pow)):
            return False
        if not all(map(never_negative, sp.fraction(sp.together(room)))):
            return False
    return True
