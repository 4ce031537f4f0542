"""The points where EM stands still, and the starts that lead to each."""

from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise

import numpy as np
import sympy as sp

from engine.numerals import plain, significant
from engine.symbolic.algebra.reals import Real, between, inner_roots
from engine.symbolic.analysis.limit import same_place
from engine.symbolic.analysis.rest import Rest
from engine.symbolic.analysis.search import STARTS, Found
from engine.symbolic.proofs.dynamics import holds_every_fixed_point
from engine.symbolic.results import Claim, FixedPoint, Formula, Step, Table
from engine.symbolic.steps.style import claim, step
from engine.symbolic.steps.work import Work

MOST_ACROSS = 5
MOST_LISTED = 12
HIGHEST_SHOWN_DEGREE = 8
GRID = 400


@dataclass(frozen=True)
class Census:
    """The fixed points of one parameter, highest first, and the same as exact numbers."""

    found: list[Found]
    roots: list[Real]


@lru_cache(maxsize=1)
def census(work: Work) -> Census | None:
    """A fixed point inside the range is a stationary point of the likelihood, so a root."""
    likelihood = None if work.parameters[1:] else work.likelihood
    if likelihood is None or likelihood.score[0].is_zero:
        return None
    low, high = work.within
    pairs, fine = [], work.problem.finest()
    for root in filter(None, (low, *inner_roots(likelihood.score[0], work.within), high)):
        point = fine.arithmetic.array([root.approximation()])
        move = abs((fine.update(point) - point).astype(float) / fine.scale(point))
        end = root in (low, high) and fine is not work.problem
        if move[0] <= (1e-25 if end else 1e-9) and likelihood.is_finite_at(root):
            pairs.append((Found(work.exactly_at(root.approximation())), root))
    pairs.sort(key=lambda pair: -pair[0].rest.log_likelihood)
    return Census([one for one, _ in pairs], [root for _, root in pairs])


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
    intervals, proved = _intervals(work, found)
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
            *(significant(value, 7) for value in fixed.point),
            significant(fixed.log_likelihood, 9),
            significant(fixed.rate, 5),
            fixed.stability + ", on the boundary" * fixed.on_boundary,
            fixed.basin or "–",
        )
        for fixed in points[:MOST_LISTED]
    ]
    header = (*map(work.name, work.parameters), "log-likelihood", "rate", "kind", "basin")
    table = Table(header, tuple(rows))
    if len(work.parameters) > MOST_ACROSS:
        numbers = ("fixed point", *(str(number) for number in range(1, len(rows) + 1)))
        table = Table(numbers, tuple(zip(header, *rows, strict=True)))
    formulas = []
    if exact and 0 < (equation := _equation(work)).degree() <= HIGHEST_SHOWN_DEGREE:
        factored = sp.factor(equation.as_expr() * sp.sign(equation.LC()))
        caption = "Inside the range, a fixed point solves:"
        formulas.append(Formula((*work.style.plain.pieces(factored), "= 0"), caption=caption))
    return step(
        sentence,
        formulas,
        [f"The {MOST_LISTED} highest of {len(points)} are listed." * (len(points) > MOST_LISTED)],
        [_completeness(work, exact), *[_basins(proved)] * bool(intervals)],
        table,
    )


def _starts(work: Work, rest: Rest) -> int:
    reached = (one for one in work.searched if same_place(work.problem, one.rest.point, rest.point))
    return sum(one.starts for one in reached)


def _equation(work: Work) -> sp.Poly:
    assert work.likelihood is not None
    equation = work.rational_map.movement if work.rational_map else work.likelihood.score[0]
    return equation.clear_denoms()[1].primitive()[1]


def _completeness(work: Work, exact: Census | None) -> Claim:
    statement = "There is no other fixed point with a finite likelihood."
    if exact and work.likelihood:
        return claim(
            statement,
            holds_every_fixed_point(work.model, work.likelihood, work.within, exact.roots),
            "Every real root of the likelihood's derivative in the range was isolated exactly. "
            "These and the ends are the only candidates, and from an end not listed Q rises.",
        )
    evidence = (
        f"These were found by EM and by Newton's method from {STARTS} seeded random starts, "
        "which can miss some. Of a ridge of fixed points, one is listed."
    )
    return Claim(statement, "not established", evidence)


def _basins(proved: bool) -> Claim:
    statement = "Each start goes to the fixed point whose basin holds it."
    reason = "so between two fixed points every start moves the same way, to the next one."
    if proved:
        return claim(statement, True, f"The map is increasing, {reason}")
    evidence = f"The map is increasing on a grid of {GRID} points, {reason}"
    return Claim(statement, "checked numerically", evidence)


def _intervals(work: Work, found: list[Found]) -> tuple[list[str], bool]:
    """Each fixed point's basin, if one parameter has an increasing map; and whether proved."""
    if work.parameters[1:]:
        return [], False
    exact, ratio, fine = census(work), work.rational_map, work.problem.finest()
    roots = exact.roots if exact else [Real.of(Fraction(one.rest.point[0])) for one in found]
    order = sorted(range(len(roots)), key=lambda row: roots[row].approximation())
    cuts = [work.within[0], *(roots[row] for row in order), work.within[1]]

    def direction(left: Real | None, right: Real | None) -> int:
        if left and right and left.compare(right) >= 0:
            return 0
        middle = fine.arithmetic.array([between(left, right)])
        return int(np.nan_to_num(np.sign(float(fine.update(middle)[0] - middle[0]))))

    directions = [direction(*pair) for pair in pairwise(cuts)]
    proved = bool(exact and ratio and work.proof and work.proof.route == "increasing")
    if ratio and proved and not ratio.has_basins([roots[row] for row in order], directions):
        return [], False
    if not proved and not _is_increasing(work, found):
        return [], False
    low, high = map(float, work.interval)
    places = [low, *(float(roots[row]) for row in order), high]
    name = work.name(work.parameters[0])

    def sign(end: float, own: float) -> str:
        (following,) = work.problem.update(np.array([end]))
        leaves = np.isfinite([end, following]).all() and following != end
        return "≤" if end == own or (leaves and end not in places[1:-1]) else "<"

    basins = {}
    for rank, row in enumerate(order):
        before, place, after = places[rank : rank + 3]
        left = before if directions[rank] > 0 else place
        right = after if directions[rank + 1] < 0 else place
        lower, upper = (
            f"{plain(left, 7)} {sign(left, place)}",
            f"{sign(right, place)} {plain(right, 7)}",
        )
        stretch = f"{lower} {name} {upper}".replace("inf", "∞")
        basins[row] = stretch if left < right else "only itself"
    return [basins[row] for row in range(len(roots))], proved


def _is_increasing(work: Work, found: list[Found]) -> bool:
    if any(end.is_infinite for end in work.interval) or work.problem.data.values.size > 10 * GRID:
        return False
    grid = np.linspace(float(work.interval[0]), float(work.interval[1]), GRID + 2)[1:-1, None]
    images = work.problem.update(grid)[:, 0]
    moves = np.sign(images - grid[:, 0])
    turns = grid[np.flatnonzero(moves[:-1] != moves[1:]), 0]
    places = np.array([one.rest.point[0] for one in found])
    explained = all(abs(places - turn).min() <= 2 * (grid[1, 0] - grid[0, 0]) for turn in turns)
    return explained and bool(moves.any() and (np.diff(images) >= -1e-9).all())
