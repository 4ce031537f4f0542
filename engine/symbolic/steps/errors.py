"""The error after k steps, the accurate bits, and the iterations that an accuracy needs."""

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from itertools import takewhile

import sympy as sp

from engine.numerals import latex, power, significant
from engine.symbolic.algebra.mobius import RATE, START, K
from engine.symbolic.algebra.orbit import Orbit, reciprocal_error
from engine.symbolic.algebra.reals import Real
from engine.symbolic.algebra.region import as_fraction
from engine.symbolic.analysis.accuracy import ErrorCurve
from engine.symbolic.results import Claim, Convergence, Formula, Step, Table
from engine.symbolic.steps.closed_form import law_notation
from engine.symbolic.steps.limit import NO_LIMIT
from engine.symbolic.steps.style import both_ways, chain, claim, equation, step
from engine.symbolic.steps.work import Work

OFFSET, SCALE = sp.symbols("A B")
CURVE_BITS = 64
MOST_CURVE_STEPS = 10_000
LISTED_BITS = (8, 16, 24, 32, 53)


class ErrorFormula:
    """error = top / (offset + scale·growth) - shortfall, in letters or in numbers."""

    def __init__(self, work: Work, orbit: Orbit, with_numbers: bool) -> None:
        style, self.orbit = work.style, orbit
        names = {OFFSET: style.letter("A"), SCALE: style.letter("B")}
        self.write = law_notation(work, orbit.law.symbol).renamed(names)
        self.top, self.scale = sp.S.One, SCALE
        self.offset = sp.S.Zero if orbit.law.kind == "affine" else OFFSET
        self.base = 1 / RATE
        if with_numbers:
            self.offset, self.scale = orbit.coefficients
            self.base = orbit.growth.xreplace({K: sp.S.One})
            if self.offset.is_Rational and self.scale.is_Rational:
                self.top = sp.Integer(math.lcm(self.offset.q, self.scale.q))
                self.offset, self.scale = self.offset * self.top, self.scale * self.top
            else:
                self.offset, self.scale, self.base = (
                    v.evalf() for v in (self.offset, self.scale, self.base)
                )
        self.linear = orbit.law.kind == "parabolic"

    @property
    def below(self) -> str:
        k = self.write(K)
        power = (
            f"{self.write(RATE)}^{{-{k}}}"
            if self.base.has(RATE)
            else f"{self.write.bracketed(self.base)}^{{{k}}}"
        )
        dot = r"\cdot " if not self.linear and self.scale.is_number else ""
        growth = sp.Symbol(k if self.linear else f"{dot * (abs(self.scale) != 1)}{power}")
        return (
            self.write(sp.Add(self.offset, sp.Mul(self.scale, growth)))
            if self.scale.is_number
            else self._lettered(growth)
        )

    def _lettered(self, growth: sp.Symbol) -> str:
        offset = f"{self.write(self.offset)} + " if self.offset else ""
        return rf"{offset}{self.write(self.scale)} \, {growth}"

    @property
    def error(self) -> str:
        gap = rf"\frac{{{self.write(self.top)}}}{{{self.below}}}"
        if not self.orbit.is_clipped:
            return gap
        return rf"\max\left(0, {gap} - {self.write.bracketed(self.orbit.shortfall)}\right)"

    def iterations(self, reciprocal: str) -> str:
        """For an error of 1 / `reciprocal`."""
        if self.orbit.is_clipped:
            wanted = rf"\left(1 / {reciprocal} + {self.write(self.orbit.shortfall)}\right)"
            reciprocal = f"{wanted}^{{-1}}"
        grown = reciprocal if self.top == 1 else rf"{self.top} \cdot {reciprocal}"
        if self.offset:
            sign = -1 if self.offset.could_extract_minus_sign() else 1
            grown += f" {'-' if sign > 0 else '+'} {self.write(sign * self.offset)}"
        steps = rf"\frac{{{grown}}}{{{self.write(self.scale)}}}"
        if not self.linear:
            base = (
                f"(1 / {self.write(RATE)})"
                if self.base.has(RATE)
                else self.write.bracketed(self.base)
            )
            steps = rf"\log\left({steps}\right) / \log {base}"
        return rf"\left\lceil {steps} \right\rceil"


def _error_symbol(work: Work) -> str:
    return work.style.letter(f"e_{{{work.style.k}}}")


def error_step(work: Work) -> Step:
    orbit, style, left = work.orbit, work.style, _error_symbol(work)
    if work.limit is None:
        return step(NO_LIMIT)
    distance = rf"\left|{style.theta}^{{[{style.k}]}} - {style.theta}^{{\ast}}\right|"
    if orbit and orbit.is_instant:
        when = "from the start" if orbit.limit == orbit.start else "after the first step"
        return step(f"The error is exactly 0 {when}.")
    if orbit:
        ways = (
            chain(left, (distance,), (ErrorFormula(work, orbit, way).error,))
            for way in (False, True)
        )
        return step(
            "The distance from the limit, from the closed form.",
            [both_ways(ways), *_coefficients(work, orbit)],
        )
    rate = work.findings.rate
    formulas = [Formula((left, "= " + r"\max " * (len(work.parameters) > 1) + distance))]
    if rate and rate < 1:
        rho = style.letter(r"\rho")
        formulas.append(
            both_ways(
                (
                    (left, rf"\sim {style.letter('C')} \cdot {base}^{{{style.k}}}")
                    for base in (rho, f"({latex(rate)})")
                ),
                caption="For large k it falls geometrically, at the rate:",
            )
        )
    return step(
        "The error is the distance from the limit"
        + ", in whichever parameter is furthest off" * (len(work.parameters) > 1)
        + ".",
        formulas,
    )


def _coefficients(work: Work, orbit: Orbit) -> Iterator[Formula]:
    write = ErrorFormula(work, orbit, False).write
    general = reciprocal_error(orbit.law.lettered, START)
    for letter, value, exact in zip((OFFSET, SCALE), general, orbit.coefficients, strict=True):
        if value:
            yield equation(write(letter), write, orbit.side * value, exact)


def bits_step(work: Work) -> Step:
    if work.orbit and work.limit:
        return _exact_bits(work, work.orbit)
    if work.progress is None:
        return step(NO_LIMIT)
    progress = work.progress
    formula = Formula((work.style.letter("b"), rf"= -\log_{{2}} {_error_symbol(work)}"))
    return _measured_bits(work, progress, formula)


def _measured_bits(work: Work, progress: ErrorCurve, *formulas: Formula) -> Step:
    def count(base: int, places: int) -> int | None:
        return progress.iterations(places * math.log2(base))

    table = _report(work, progress.bits, count, exact=False)
    needed, measured = work.findings.iterations_for_bits, len(progress.measured) - 1
    if needed is None:
        statement = f"{work.bits} bits take more than {measured:,} iterations."
        evidence = work.note(
            f"The error was still above {power(2, -work.bits)} after {measured:,} iterations."
        )
    else:
        statement = _needs(work, needed)
        evidence = "The error was measured at each step of a run"
        if needed > measured:
            evidence += (
                f" up to step {measured:,}, and carried on from there by the map's derivative"
            )
        evidence += "."
    return step(
        "An error of at most 2⁻ᵇ means b accurate bits.",
        formulas,
        table=table,
        claims=[Claim(statement, "checked numerically", evidence)],
    )


def _needs(work: Work, needed: int) -> str:
    return f"{work.bits} bits need {needed:,} iteration{'s' * (needed != 1)}."


def _exact_bits(work: Work, orbit: Orbit) -> Step:
    table = _report(work, lambda steps: float(orbit.bits(steps)), orbit.iterations, exact=True)
    needed, style = work.findings.iterations_for_bits, work.style
    b, d = style.letter("b"), style.letter("d")
    formulas, claims = [], []
    if not orbit.is_instant:
        laws = [ErrorFormula(work, orbit, way) for way in (False, True)]
        formulas = [
            both_ways(
                ((b, rf"= -\log_{{2}} {law.error}") for law in laws),
                caption="Bits after k iterations:",
            ),
            *(
                both_ways(
                    ((style.k, f"= {law.iterations(power)}") for law in laws), caption=caption
                )
                for power, caption in (
                    (f"2^{{{b}}}", "Iterations for b bits:"),
                    (f"10^{{{d}}}", "Iterations for d decimal places:"),
                )
            ),
        ]
    if needed is not None:
        start, error = as_fraction(orbit.start), Fraction(1, 2**work.bits)
        ratio = work.rational_map
        exact = ratio is not None and ratio.needs(needed, start, Real.of(orbit.limit), error)
        evidence = (
            f"The error never grows. In {'exact' if exact else 'high-precision'} arithmetic it is "
            f"at or below {power(2, -work.bits)} at that step"
            f"{', and above it one step earlier' * bool(needed)}."
        )
        claims.append(claim(_needs(work, needed), exact, evidence, otherwise="checked numerically"))
    return step(
        "An error of at most 2⁻ᵇ means b accurate bits. The closed form gives the "
        "bits after any number of iterations, and can be solved for that number.",
        formulas,
        table=table,
        claims=claims,
    )


def _report(
    work: Work,
    bits_after: Callable[[int], float | None],
    needed: Callable[[int, int], int | None],
    exact: bool,
) -> Table:
    """Records the curves and the counts asked for, and lists some."""
    counts = (needed(2, bits) for bits in range(CURVE_BITS + 1))
    iterations = [
        count for count in takewhile(lambda count: count is not None, counts) if count is not None
    ]
    last = min(max([12, *iterations]), MOST_CURVE_STEPS // (10 if exact else 1))
    curve = [bits for steps in range(last + 1) if (bits := bits_after(steps)) is not None]
    work.report(
        convergence=Convergence(tuple(curve), tuple(iterations), exact),
        iterations_for_bits=needed(2, work.bits),
        iterations_for_digits=needed(10, work.digits),
    )
    wanted = [(f"{bits} bits", needed(2, bits)) for bits in sorted({*LISTED_BITS, work.bits})]
    wanted.append((f"{work.digits} decimal places", work.findings.iterations_for_digits))
    rows = [
        (accuracy, "not reached", "–")
        if count is None
        else (accuracy, f"{count:,}", significant(bits_after(count), 5))
        for accuracy, count in wanted
    ]
    return Table(("Accuracy", "Iterations", "Bits by then"), tuple(rows))
