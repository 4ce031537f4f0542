"""The lines from a score to its root, for each way in which an M-step is solved."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import sympy as sp

from engine.symbolic.algebra.factors import is_rational, lowest_terms
from engine.symbolic.algebra.functions import slope
from engine.symbolic.algebra.identities import grouped
from engine.symbolic.algebra.notation import Named, Notation
from engine.symbolic.algebra.text import is_longer
from engine.symbolic.proofs import lines as checks
from engine.symbolic.steps.lines import Lines, product, ratio, total, words

TITLE = "from the score to the M-step for {}"
MOST_SOLVED = 2
LONGEST_Q = 400


@dataclass(frozen=True)
class Problem:
    """One part of Q, its unknowns by name, and their solution if it has a closed form."""

    q: sp.Expr
    names: Mapping[sp.Symbol, str]
    solution: Mapping[sp.Symbol, sp.Expr]
    write: Notation
    numbers: Notation | None = None

    def lines(self, *unknowns: sp.Symbol) -> Lines:
        subject = [self.names[symbol] for symbol in unknowns]
        lines = Lines(TITLE, subject, self.write, numbers=self.numbers)
        own = sp.Add(*(term for term in sp.Add.make_args(self.q) if term.has(*unknowns)))
        lines.given("Q", own, "The terms of Q that matter here.", "=", r"+ \dots")
        return lines


def partial(write: Notation, symbol: sp.Symbol, of: str = "Q") -> str:
    return rf"\frac{{\partial {of}}}{{\partial {write(symbol)}}}"


def score_of(q: sp.Expr, symbol: sp.Symbol) -> sp.Expr:
    return sp.Add(*map(cancelled, sp.Add.make_args(slope(q, symbol))))


def cancelled(term: sp.Expr) -> sp.Expr:
    """A product with each sum's common number and sign taken out: (x - m)/s, not -(2m - 2x)/2s."""
    number, factors = sp.S.One, []
    for factor in sp.Mul.make_args(term):
        if factor.is_Add:
            size, rest = factor.primitive()
            # Taking 0.001 out of the user's decimals would only hide them.
            if size.is_Integer or {*rest.as_coefficients_dict().values()} <= {1, -1}:
                number, factor = number * size, rest
        if factor.is_Number:
            number *= factor
        else:
            factors.append(factor)
    for place, factor in enumerate(factors):
        signs = {part.could_extract_minus_sign() for part in factor.args} if factor.is_Add else ()
        if signs == {True} or (number < 0 and len(signs) == 2):
            number, factors[place] = -number, -factor
    rest = sp.Mul(*factors)
    return product(number, rest) if rest.is_Add else number * rest


def solved(problem: Problem, route: str) -> Iterator[Lines]:
    """`route` is that of a `Maximisation`, or "linear"."""
    if problem.q == 0 or is_longer(problem.q, LONGEST_Q):
        return
    if route == "linear":
        yield _linear(problem)
    elif route == "simplex" and len(problem.names) > 1:
        yield _simplex(problem)
    else:
        yield from (_root(problem, symbol) for symbol in problem.names)


def _level(lines: Lines, q: sp.Expr, symbol: sp.Symbol) -> None:
    lines.last = score_of(q, symbol)
    check = checks.is_slope(lines.last, q, symbol)
    reason = "Differentiate. At a maximum inside the range the slope is 0."
    lines.add(reason, check, partial(lines.write, symbol), "=", lines.last, "= 0")


def _root(problem: Problem, symbol: sp.Symbol) -> Lines:
    lines = problem.lines(symbol)
    q, solution = lines.last, problem.solution
    _level(lines, q, symbol)
    if is_rational(lines.last) and (symbol in solution or len(problem.names) == 1):
        cleared, factor = _cleared(lines.last)
        if factor != 1:
            reason = (
                "Clear the fractions." if factor.free_symbols else "Divide by the common number."
            )
            lines.equation(cleared, sp.S.Zero, reason, factor)
        if others := {s: v for s, v in solution.items() if s != symbol and lines.last.has(s)}:
            if any(is_longer(value, 12) for value in others.values()):
                return _substituted(lines, solution, symbol, "Solve with the other equations.")
            lines.last = lines.last.xreplace(others)
            told = f"Put in the solution for {words([problem.names[s] for s in others])}."
            lines.equation(sp.factor_terms(lines.last), sp.S.Zero, told)
        _collect(lines, symbol)
    if symbol not in solution:
        return lines
    is_surd = any(not power.exp.is_Integer for power in solution[symbol].atoms(sp.Pow))
    reason = "Take the root at which the score turns negative." if is_surd else "Divide."
    return _substituted(lines, solution, symbol, reason if is_rational(lines.last) else "Solve.")


def _cleared(score: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """The score without fractions, and what it was multiplied by."""
    terms, powers = sp.Add.make_args(score), dict[sp.Expr, sp.Expr]()
    for base, power in (
        f.as_base_exp() for term in terms for f in sp.Mul.make_args(term) if f.is_Pow
    ):
        powers[base] = max(powers.get(base, 0), -power)
    sizes = {abs(term.as_coeff_Mul()[0]) for term in terms}
    below = sp.Mul(*(base**power for base, power in powers.items()))
    number = 1 / sizes.pop() if len(sizes) == 1 else sp.S.One
    cleared = total(cancelled(sp.Mul(number, term, below)) for term in terms)
    if any(power.exp < 0 for power in cleared.atoms(sp.Pow)):  # Fractions within fractions.
        return sp.fraction(lowest_terms(score))
    return cleared, number * below


def _by_power(equation: sp.Expr, symbol: sp.Symbol) -> tuple[sp.Expr, list[tuple[sp.Expr, int]]]:
    """The sign that makes the highest power positive, and then each coefficient and power."""
    polynomial = sp.Poly(equation, symbol)
    sign = sp.Integer(-1 if sp.expand(polynomial.LC()).could_extract_minus_sign() else 1)
    return sign, [(cancelled(grouped(sign * c)), power) for (power,), c in polynomial.terms()]


def _collect(lines: Lines, symbol: sp.Symbol) -> None:
    (sign, terms), reason = _by_power(lines.last, symbol), "Collect the powers of the unknown."
    first, *rest = (cancelled(product(c, symbol**power)) for c, power in terms)
    if len(rest) == 1:
        lines.equation(first, cancelled(-rest[0]), reason, sign)
    else:
        lines.equation(total([first, *rest]), sp.S.Zero, reason, sign)


def own_root(q: sp.Expr, symbol: sp.Symbol) -> sp.Expr | None:
    """In Q's own numbers, if the score has one root."""
    terms = _by_power(_cleared(score_of(q, symbol))[0], symbol)[1]
    return ratio(-terms[1][0], terms[0][0]) if [power for _, power in terms] == [1, 0] else None


def _substituted(
    lines: Lines, solution: Mapping[sp.Symbol, sp.Expr], symbol: sp.Symbol, reason: str
) -> Lines:
    check = checks.equal(lines.last.xreplace(solution), sp.S.Zero)
    lines.add(reason, check, symbol, "=", solution[symbol])
    return lines


def _linear(problem: Problem) -> Lines:
    unknowns = list(problem.names)
    lines, rows = problem.lines(*unknowns), []
    for symbol in unknowns:
        _level(lines, problem.q, symbol)
        right, left = lines.last.as_independent(*unknowns, as_Add=True)
        rows.append([*(-slope(left, other) for other in unknowns), right])
        lines.equation(-left, right, "Bring the unknowns to one side.", -sp.S.One)
    if len(unknowns) <= MOST_SOLVED:
        solution = dict(zip(unknowns, by_determinants(rows), strict=True))
        scores = (slope(problem.q, symbol).xreplace(solution) for symbol in unknowns)
        check = checks.weakest(checks.equal(score, sp.S.Zero) for score in scores)
        for symbol, value in solution.items():
            lines.add("Solve the equations together, by Cramer's rule.", check, symbol, "=", value)
    return lines


def by_determinants(rows: Sequence[Sequence[sp.Expr]]) -> list[sp.Expr]:
    """The solution of linear equations, each given as its coefficients and its right side."""
    whole = sp.Matrix(rows)
    matrix = whole[:, :-1]
    return [sp.expand(top) / matrix.det() for top in matrix.adjugate() * whole[:, -1]]


def _simplex(problem: Problem) -> Lines:
    """The factors, scaled to sum to 1, come out in proportion to their weights."""
    unknowns, solution = list(problem.names), problem.solution
    lines = problem.lines(*unknowns)
    q = lines.last
    weights = {log.args[0]: q.coeff(log) for log in q.atoms(sp.log)}
    weights = dict(sorted(weights.items(), key=lambda pair: (pair[0].is_Add, str(pair[0]))))
    total = sp.Add(*weights.values())
    ones = dict.fromkeys(total.free_symbols, sp.S.One)
    scales = {f: (w / total / f.xreplace(solution)).xreplace(ones) for f, w in weights.items()}
    for symbol in unknowns if len(unknowns) <= 3 else unknowns[:1]:
        _level(lines, q, symbol)
    taken = set(problem.write.names.values())
    common = Named(next(name for name in (r"\lambda", r"\kappa", r"\Lambda") if name not in taken))
    pulls = (sp.Add(*(scales[f] * slope(f, symbol) for f in weights)) for symbol in unknowns)
    parts: list[str | sp.Expr] = []
    for factor, weight in weights.items():
        parts += [ratio(weight, product(scales[factor], factor)), "="]
    lines.add(
        "Every slope is 0 if each weight is the same multiple of its factor.",
        checks.weakest(checks.equal(pull, sp.S.Zero) for pull in pulls),
        *(parts if len(parts) <= 8 else [*parts[:4], r"\dots", "=", *parts[-2:]]),
        common,
    )
    whole = sp.Add(*(scale * factor for factor, scale in scales.items()))
    reason = "Add the numerators, and add the denominators, which sum to 1."
    lines.add(reason, checks.equal(whole, sp.S.One), common, "=", total)
    gaps = (w - total * scales[f] * f.xreplace(solution) for f, w in weights.items())
    check = checks.weakest(checks.equal(gap, sp.S.Zero) for gap in gaps)
    for symbol in unknowns if len(unknowns) <= 3 else unknowns[:1]:
        lines.add("Put that in, and solve.", check, symbol, "=", solution[symbol])
    lines.note = "The other parameters follow in the same way." * (len(unknowns) > 3)
    return lines
