"""The points where EM stands still, and the starts that lead to each."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import sympy as sp

from engine.symbolic.algebra.dynamics import Root, between, roots_in
from engine.symbolic.algebra.factors import rational_function
from engine.symbolic.algebra.model import CellModel
from engine.symbolic.analysis.limit import Rest, same_place
from engine.symbolic.analysis.search import STARTS, Found
from engine.symbolic.results import Claim, FixedPoint, Formula, Step, Table
from engine.symbolic.steps.style import number, step
from engine.symbolic.steps.work import Work

MOST_LISTED = 12
HIGHEST_SHOWN_DEGREE = 8
GRID = 400


@dataclass(frozen=True)
class Census:
    """Every fixed point of a one-parameter map, highest first, and the equation of those inside."""

    found: list[Found]
    equation: sp.Poly
    roots: list[Root]

    def root_at(self, rest: Rest) -> Root | None:
        close = (
            r
            for r in self.roots
            if abs(float(r.value) - rest.point[0]) <= 1e-13 * abs(rest.point[0])
        )
        return next(close, None)


@lru_cache(maxsize=1)
def census(work: Work) -> Census | None:
    """A fixed point inside the range is a stationary point of the likelihood, so a root."""
    equation = None if "fixed-points" in work.skipped else _equation(work)
    if equation is None or equation.is_zero:
        return None
    roots = roots_in(equation, work.interval)
    found: list[Found] = []
    for value in (*(root.value for root in roots), *(e for e in work.interval if e.is_finite)):
        point = np.array([float(value)])
        still = same_place(work.problem, point, work.problem.update(point), 1e-9)
        new = not any(same_place(work.problem, point, one.rest.point, 1e-14) for one in found)
        if still and new and np.isfinite(work.problem.log_likelihood(point)):
            found.append(Found(work.exactly_at(value)))
    found.sort(key=lambda one: -one.rest.log_likelihood)
    return Census(found, equation.clear_denoms()[1].primitive()[1], roots)


def _equation(work: Work) -> sp.Poly | None:
    model, (symbol, *others) = work.model, work.parameters
    if work.rational_map:
        return work.rational_map.movement
    if others or not isinstance(model, CellModel):
        return None
    score = sp.Add(*(w * f.diff(symbol) / f for f, w in model.observed_weights.items()))
    return sp.Poly(rational_function(score, [symbol]).numer.as_expr(), symbol)


def all_found(work: Work) -> list[Found]:
    exact = census(work)
    return exact.found if exact else work.searched


def fixed_points_step(work: Work) -> Step:
    exact, found = census(work), all_found(work)
    sentence = (
        "EM stands still at a fixed point. A stable one attracts the starts around it: its basin."
    )
    if not found:
        return step(f"{sentence} None was found at which the likelihood is finite.")
    intervals = _intervals(work, found)
    basins = intervals or [f"{_starts(work, one.rest)} of {STARTS} starts" for one in found]
    points = tuple(
        FixedPoint(
            tuple(r.point.tolist()), r.log_likelihood, r.rate, r.stability, r.on_boundary, basin
        )
        for r, basin in zip((one.rest for one in found), basins, strict=True)
    )
    work.report(fixed_points=points)
    rows = [
        (
            *map(number, fixed.point),
            number(fixed.log_likelihood, 9),
            number(fixed.rate, 5),
            fixed.stability + ", on the boundary" * fixed.on_boundary,
            fixed.basin or "–",
        )
        for fixed in points[:MOST_LISTED]
    ]
    header = (*map(work.name, work.parameters), "log-likelihood", "rate", "kind", "basin")
    formulas = []
    if exact and 0 < exact.equation.degree() <= HIGHEST_SHOWN_DEGREE:
        factored = sp.factor(exact.equation.as_expr() * sp.sign(exact.equation.LC()))
        caption = "Inside the range, a fixed point solves:"
        formulas.append(Formula((*work.style.plain.pieces(factored), "= 0"), caption=caption))
    return step(
        sentence,
        formulas,
        [f"The {MOST_LISTED} highest of {len(points)} are listed." * (len(points) > MOST_LISTED)],
        _claims(work, exact, bool(intervals)),
        Table(header, tuple(rows)),
    )


def _starts(work: Work, rest: Rest) -> int:
    reached = (one for one in work.searched if same_place(work.problem, one.rest.point, rest.point))
    return sum(one.starts for one in reached)


def _claims(work: Work, exact: Census | None, has_intervals: bool) -> list[Claim]:
    statement = "There is no other fixed point with a finite likelihood."
    if exact:
        evidence = (
            f"Every real root in the range of a polynomial of degree {exact.equation.degree()} "
            "was isolated exactly; these and the ends of the range are the only candidates."
        )
        claims = [Claim(statement, "proved", evidence)]
    else:
        evidence = (
            f"These were found by EM and by Newton's method from {STARTS} seeded random starts, "
            "which can miss some. Of a ridge of fixed points, one is listed."
        )
        claims = [Claim(statement, "not established", evidence)]
    if has_intervals:
        proved = exact and work.proof and work.proof.route == "increasing"
        claims.append(
            Claim(
                "Each start goes to the fixed point whose basin holds it.",
                "proved" if proved else "checked numerically",
                f"The map is increasing{'' if proved else f' on a grid of {GRID} points'}, so "
                "between two fixed points every start moves the same way, to the next one.",
            )
        )
    return claims


def _intervals(work: Work, found: list[Found]) -> list[str]:
    """Each fixed point's basin, if there is one parameter and its map is increasing."""
    if work.parameters[1:] or not _is_increasing(work, found):
        return []
    low, high = map(float, work.interval)
    places = sorted(float(one.rest.point[0]) for one in found)
    name = work.name(work.parameters[0])

    def flow(left: float, right: float) -> float:
        middle = np.array([float(between(sp.Float(left), sp.Float(right)))])
        return float(work.problem.update(middle)[0] - middle[0]) if left < right else 0

    def sign(end: float, own: float) -> str:
        (following,) = work.problem.update(np.array([end]))
        leaves = np.isfinite([end, following]).all() and following != end
        return "≤" if end == own or (leaves and end not in places) else "<"

    basins = {}
    for before, place, after in zip([low, *places], places, [*places[1:], high], strict=False):
        left = before if flow(before, place) > 0 else place
        right = after if flow(place, after) < 0 else place
        stretch = f"{number(left)} {sign(left, place)} {name} {sign(right, place)} {number(right)}"
        basins[place] = stretch if left < right else "only itself"
    return [basins[float(one.rest.point[0])] for one in found]


def _is_increasing(work: Work, found: list[Found]) -> bool:
    if work.proof and work.proof.route == "increasing":
        return census(work) is not None
    if any(end.is_infinite for end in work.interval) or work.problem.data.values.size > 10 * GRID:
        return False
    grid = np.linspace(float(work.interval[0]), float(work.interval[1]), GRID + 2)[1:-1, None]
    images = work.problem.update(grid)[:, 0]
    moves = np.sign(images - grid[:, 0])
    turns = grid[np.flatnonzero(moves[:-1] != moves[1:]), 0]
    places = np.array([one.rest.point[0] for one in found])
    explained = all(abs(places - turn).min() <= 2 * (grid[1, 0] - grid[0, 0]) for turn in turns)
    return explained and bool(moves.any() and (np.diff(images) >= -1e-9).all())
