"""That no point of the valid range has a higher likelihood than a given one."""

import math
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from itertools import combinations, islice
from typing import Any

import sympy as sp

from engine.symbolic.algebra.factors import degree
from engine.symbolic.algebra.intervals import IV, span
from engine.symbolic.algebra.likelihood import Likelihood
from engine.symbolic.algebra.model import Model
from engine.symbolic.algebra.reals import Range, Real, inner_roots, polynomials
from engine.symbolic.algebra.region import Region
from engine.symbolic.proofs.m_step import factored_logs

# A number and the side from which it is approached: 1 from above. None is the infinity there.
Approach = tuple[Real | None, int]
DECREMENT = sp.Rational(1, 10**9)
MOST_FACES = 20


def beats_every_candidate(likelihood: Likelihood, within: Range, claimed: Approach) -> bool:
    """For one parameter. Between its score's roots and poles, the likelihood is monotone."""
    top, bottom = likelihood.score
    rivals: list[Approach] = [(within[0], 1), (within[1], -1)]
    rivals += [(root, 1) for root in inner_roots(top, within)]
    rivals += [(pole, side) for pole in inner_roots(bottom, within) for side in (1, -1)]
    others = [rival for rival in rivals if not _is_same(rival, claimed)]
    if len(others) == len(rivals) or top.is_zero:
        return top.is_zero
    height = _limit(likelihood, claimed)
    return bool(abs(height) < math.inf) and all(
        bool(height >= _limit(likelihood, rival)) or _is_tie(likelihood, claimed[0], rival[0])
        for rival in others
    )


def _is_same(first: Approach, second: Approach) -> bool:
    if first[0] and second[0]:
        return not first[0].compare(second[0])
    return first == second


def _limit(likelihood: Likelihood, approach: Approach) -> Any:
    """An enclosure of the log-likelihood's limit, which may be infinite."""
    (symbol,) = likelihood.parameters
    order, height = _leading_term(likelihood.rest, symbol, approach)
    if order < 0:
        return IV.mpf(math.inf if height > 0 else -math.inf if height < 0 else [-IV.inf, IV.inf])
    vanishing, height = 0, height * (order == 0)
    for weight, base in likelihood.logs:
        order, coefficient = _leading_term(base, symbol, approach)
        vanishing += weight * order
        height += IV.mpf(weight.p) / weight.q * IV.log(abs(coefficient))
    return height if not vanishing else IV.mpf(-math.inf if vanishing > 0 else math.inf)


def _leading_term(value: sp.Expr, symbol: sp.Symbol, approach: Approach) -> tuple[int, Any]:
    """k and c, where the value is like c·h^k at a small distance h."""
    at, side = approach
    if value == 0:
        return 0, IV.mpf(0)
    if at is None:
        return _leading_term(
            value.xreplace({symbol: -side / symbol}), symbol, (Real.of(sp.S(0)), 1)
        )
    at.approximation(250)
    box, terms = span(at.low, at.high), []
    for polynomial in polynomials(value, symbol):
        order = 0
        while at.is_root_of(polynomial):
            order += 1
            polynomial = polynomial.diff() * sp.Rational(side, order)
        coefficient = IV.mpf(0)
        for c in polynomial.all_coeffs():
            coefficient = coefficient * box + IV.mpf(c.p) / c.q
        terms.append((order, coefficient))
    return terms[0][0] - terms[1][0], terms[0][1] / terms[1][1]


def _is_tie(likelihood: Likelihood, *places: Real | None) -> bool:
    """Whether the same probabilities have the same total counts at two fractions or surds."""
    tallies = []
    for place in places:
        if place is None or place.expression is None:
            return False
        at, tally = {likelihood.parameters[0]: place.expression}, Counter[sp.Expr]()
        for weight, base in likelihood.logs:
            tally[sp.expand(sp.radsimp(base.xreplace(at)))] += weight
        if not all(base.is_finite and base != 0 for base in tally):
            return False
        tallies.append((tally, sp.expand(likelihood.rest.xreplace(at))))
    return tallies[0] == tallies[1]


def fits_exactly(model: Model, point: Sequence[Fraction]) -> bool:
    """Whether each category's probability is its observed share, which by Gibbs is the best."""
    at = dict(zip(model.parameters, map(sp.Rational, point), strict=True))
    values = [base.xreplace(at) for _, base in model.logs]
    values += [room.xreplace(at) for room in model.region.constraints(model.parameters)]
    return all(value.is_Rational and value >= 0 for value in values) and all(
        block.size * chance.xreplace(at) == block.counts[y]
        for block in model.exact
        for y, chance in block.probabilities.items()
    )


def tops_a_concave_likelihood(
    likelihood: Likelihood, region: Region, point: Sequence[Fraction]
) -> bool:
    """Whether the global maximum is within 2·DECREMENT standard errors of `point`.

    A sum of logarithms of affine functions, with weights of 1 or more, is concave and
    self-concordant. On a face of the range, a Newton decrement λ < 1/2 therefore puts its maximum
    within 2λ in the Hessian's norm (Nesterov 2004, theorem 4.1.13), where no factor has changed by
    more than that share. If no multiplier can be negative there, it is the maximum of the range.
    """
    symbols, weights = likelihood.parameters, factored_logs(likelihood.logs, region)
    limits = region.constraints(symbols)
    if (
        not weights
        or likelihood.rest.free_symbols
        or any(degree(f) > 1 for f in (*weights, *limits))
    ):
        return False
    ends = [end for interval in region.intervals.values() for end in interval]
    # No probability is negative in the range, so a factor with an odd power keeps its sign.
    odd = {f for _, base in likelihood.logs for f, k in region.factorise(base)[1].items() if k % 2}
    signed = (f in odd or region.keeps_sign(f, region.intervals) for f in weights)
    if not all(signed) or min(weights.values()) < 1:
        return False
    if not all(end.is_Rational or end.is_infinite for end in ends):
        return False
    origin = dict.fromkeys(symbols, sp.S.Zero)
    factors, walls = (
        sp.Matrix(
            len(forms), len(symbols) + 1, [c for f in forms for c in _row(f, symbols, origin)]
        )
        for forms in (list(weights), limits)
    )
    at = sp.Matrix([*point, 1])
    # This only proposes faces; each is then checked exactly.
    near = [row for row, room in enumerate(walls * at) if room < sp.Rational(1, 10**19)]
    faces = islice(combinations(near, walls[near, :-1].rank()), MOST_FACES)
    counts = list(weights.values())
    return any(_tops_face(factors, counts, walls, list(face), at) for face in faces)


def _row(form: sp.Expr, symbols: Sequence[sp.Symbol], origin: Any) -> list[sp.Expr]:
    return [*map(form.coeff, symbols), form.xreplace(origin)]


def _tops_face(
    factors: sp.Matrix, counts: list[sp.Expr], walls: sp.Matrix, face: list[int], at: sp.Matrix
) -> bool:
    size, normals = at.rows - 1, walls[face, :-1]
    if normals.rank() < len(face):
        return False
    projector = (normals * normals.T).inv() * normals
    at = at - (projector.T * walls[face, :] * at).col_join(sp.zeros(1))
    values, slopes = factors * at, factors[:, :-1]
    if not all(value > 0 for value in values):
        return False
    along = sp.Matrix.hstack(sp.zeros(size, 0), *normals.nullspace())
    pulls = sp.Matrix([count / value for count, value in zip(counts, values, strict=True)])
    # Curvatures rounded down keep the bounds true, and the fractions short.
    bends = [sp.Rational(0.999 * float(p / v)) for p, v in zip(pulls, values, strict=True)]
    hessian = ((slopes * along).T * sp.diag(*bends) * slopes * along).to_DM().to_field()
    if hessian.rank() < along.cols:
        return False
    inverse = along * hessian.inv().to_Matrix() * along.T if along.cols else sp.zeros(size)
    gradient = slopes.T * pulls
    squared = (gradient.T * inverse * gradient)[0]
    reach = 2 * DECREMENT if squared else 0
    rooms = zip(walls * at, (walls[:, :-1] * inverse * walls[:, :-1].T).diagonal(), strict=True)
    parts = -projector * slopes.T * sp.diag(*pulls)
    return (
        bool(squared <= DECREMENT**2)
        and all(room >= 0 and room**2 >= reach**2 * spread for room, spread in rooms)
        and all(sum(row) >= 2 * reach * sum(map(abs, row)) for row in parts.tolist())
    )
