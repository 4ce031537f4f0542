"""From the information, by Louis' identity, to standard errors, correlations and intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import sympy as sp

from engine.arrays import Floats
from engine.em.information import inverse_information
from engine.intervals import Z_95
from engine.numerals import fixed, latex, percent, significant
from engine.symbolic.algebra.notation import matrix
from engine.symbolic.analysis.boundary import Face, face_at
from engine.symbolic.numeric.statements import StatementProblem
from engine.symbolic.proofs import information as checks
from engine.symbolic.results import Formula, Step, Table
from engine.symbolic.steps import louis
from engine.symbolic.steps.explanation import Explanation
from engine.symbolic.steps.lines import Lines, words
from engine.symbolic.steps.louis import COMPLETE, MISSING, OBSERVED
from engine.symbolic.steps.style import step
from engine.symbolic.steps.supremum import top
from engine.symbolic.steps.work import Work

LARGEST_MATRIX = 4
MOST_CORRELATED = 8
NO_ERRORS = "There are no standard errors here, so there is nothing to derive."
# Two distances from the boundary, as shares of the range. The errors must be alike at both.
GAPS = 1e-6, 1e-7


@dataclass(frozen=True)
class Information:
    """At the estimate. `covariance` is of every reported number, the last of a vector's too.

    The matrices are of the parameters that the boundary leaves free.
    """

    face: Face
    complete: Floats
    observed: Floats
    covariance: Floats

    @property
    def missing(self) -> Floats:
        """Without what is only rounding, or the error of a difference."""
        sizes = np.sqrt(abs(self.complete.diagonal()))
        gap = self.complete - self.observed
        return np.where(abs(gap) > 1e-7 * np.outer(sizes, sizes), gap, 0)

    @cached_property
    def least(self) -> float:
        """The share of the complete information that is observed, in the worst direction."""
        inverse, regular = inverse_information(self.complete)
        if not (regular.all() and np.isfinite(self.observed).all()):
            return 0.0
        return float(np.linalg.eigvals(inverse @ self.observed).real.min())

    @property
    def errors(self) -> Floats:
        """NaN for a number that the boundary holds."""
        errors = np.sqrt(abs(self.covariance.diagonal()))
        return np.where(errors > 0, errors, np.nan) if self.on_boundary else errors

    @property
    def on_boundary(self) -> bool:
        return len(self.face.free) < len(self.face.point)


@lru_cache(maxsize=1)
@np.errstate(all="ignore")
def information_at_estimate(work: Work) -> Information | None:
    """On the boundary it is that of the model which is held there, if it has a limit."""
    if not ((best := top(work).best) and best.attained):
        return None
    point, problem = np.array(top(work).supremum.point), work.problem
    if not best.on_boundary:
        return _information(work, Face.whole(point), problem.observed_information(point))
    if not isinstance(problem, StatementProblem):
        return None
    found = [
        _information(work, face, problem.differenced_information(face.point, -1, face.axes))
        for gap in GAPS
        if (face := face_at(problem, point, gap))
    ]
    if len(found) < 2 or not np.allclose(found[0].errors, found[1].errors, 0.01, 0, True):
        return None
    # A wall that ties parameters together, as one extreme row can, would make them look precise.
    holds_each = np.isnan(found[0].errors).sum() >= len(point) - len(found[0].face.free)
    return found[0] if holds_each else None


def _information(work: Work, face: Face, observed: Floats) -> Information:
    origin = np.array(work.entries(0 * face.point))
    slopes = np.array([work.entries(axis) - origin for axis in face.axes])
    slopes[abs(slopes) < 1e-6 * abs(slopes).max(1, keepdims=True).clip(max=1)] = 0
    covariance = slopes.T @ inverse_information(observed)[0] @ slopes
    complete = face.axes @ work.problem.complete_information(face.point) @ face.axes.T
    return Information(face, complete, observed, covariance)


def report_errors(work: Work, found: Information, at: Floats) -> None:
    """Each interval is cut off at the ends of the valid range."""
    estimate, errors = np.array(work.entries(at)), found.errors
    ranges = dict(
        zip(
            work.built.numeric.parameters, zip(*work.built.numeric.bounds, strict=True), strict=True
        )
    )
    low, high = np.array([ranges.get(name, (0, 1)) for name in work.names], float).T
    ends = np.clip([estimate - Z_95 * errors, estimate + Z_95 * errors], low, high)
    scale = np.where(errors == 0, np.inf, errors)
    correlations = (found.covariance / np.outer(scale, scale)).clip(-1, 1)
    np.fill_diagonal(correlations, 1)
    work.report(
        standard_errors=tuple(errors.tolist()),
        intervals=tuple(map(tuple, ends.T.tolist())),
        correlations=tuple(map(tuple, correlations.tolist())),
    )


def _found(work: Work) -> Information | None:
    return information_at_estimate(work) if work.findings.intervals else None


def _free(work: Work, found: Information) -> list[sp.Symbol]:
    return [work.parameters[index] for index in found.face.free]


def _matrix(values: Floats) -> str:
    if values.size == 1:
        return latex(values.item(), 6)
    sizes = np.sqrt(abs(values.diagonal()))
    shown = np.where(abs(values) > 1e-7 * np.outer(sizes, sizes), values, 0)
    return matrix([latex(value, 5) for value in row] for row in shown)


def information_step(work: Work, explanations: Sequence[Explanation]) -> Step:
    if not (found := _found(work)):
        return step(NO_ERRORS)
    theta, size = work.style.theta, len(found.face.free)
    matrices = {COMPLETE: found.complete, MISSING: found.missing, OBSERVED: found.observed}
    worst = max(0.0, round(1 - found.least, 7))
    if not (work.model.is_exact or found.on_boundary):
        work.report(missing_information=worst)
    rows = [
        (
            work.name(symbol),
            *(significant(m[row, row], 6) for m in matrices.values()),
            percent(found.missing[row, row] / found.complete[row, row]),
        )
        for row, symbol in enumerate(_free(work, found))
    ]
    formulas = [
        Formula((COMPLETE, rf"= -\frac{{\partial^{{2}} Q}}{{\partial {theta}^{{2}}}}")),
        Formula((MISSING, r"= \mathrm{Var}[\text{complete score} \mid \text{data}]")),
        Formula(
            (
                OBSERVED,
                rf"= -\frac{{\partial^{{2}} \ell}}{{\partial {theta}^{{2}}}}",
                f"= {COMPLETE} - {MISSING}",
            )
        ),
    ]
    lines = Lines("the information at the estimate", "", work.style.plain)
    reasons = (
        "Minus the second derivative of Q, with the E-step taken at the estimate.",
        "The variance of the complete score. It is checked as the rate at which the expected "
        "score changes with the current parameters.",
        "The difference. It is checked against the curvature of the log-likelihood itself.",
    )
    face = found.face
    verdicts = checks.of_information(work.problem, face.point, face.axes, *matrices.values())
    for (name, values), reason, check in zip(matrices.items(), reasons, verdicts, strict=True):
        shown = (
            (name, _matrix(values))
            if size <= LARGEST_MATRIX
            else (rf"\mathrm{{tr}} \, {name}", latex(np.trace(values), 6))
        )
        lines.add(reason, check, shown[0], r"\approx", shown[1])
    lines.note = (
        "Each matrix was compared with finite differences"
        + " along a few random directions" * (size > 1)
        + "."
    )
    return step(
        "By Louis' identity, the observed information is what complete data would hold, less "
        "what is missing." + " The table has each matrix's diagonal." * (size > 1),
        formulas,
        [
            f"In the worst direction, {percent(worst)} of the information is missing." * (size > 1),
            "The complete and observed information include the prior's curvature."
            * work.model.has_prior,
            "The matrices leave out what is held on the boundary." * found.on_boundary,
        ],
        table=Table(("Parameter", "Complete", "Missing", "Observed", "Share missing"), tuple(rows)),
        working=[louis.identity(), lines, *(own for e in explanations for own in e.information())],
    )


def errors_step(work: Work) -> Step:
    found, findings = _found(work), work.findings
    if not (found and findings.estimate and findings.intervals and findings.correlations):
        return step(NO_ERRORS)
    style, size = work.style, len(free := _free(work, found))
    hat, inverse = rf"\hat{{{style.theta}}}", inverse_information(found.observed)[0]
    names = [work.name(symbol) for symbol in free]
    lines = Lines("the standard error and interval of {}", names[0], style.plain)
    own, first = rf"\hat{{{style.plain(free[0])}}}", work.names.index(names[0])
    value, error = findings.estimate[first], found.errors[first]
    lines.add(
        "Invert the observed information"
        + ", and take this parameter's place on the diagonal" * (size > 1)
        + ".",
        checks.of_inverse(found.observed, inverse),
        rf"\mathrm{{Var}}({own})",
        r"\approx",
        rf"\frac{{1}}{{{latex(found.observed[0, 0], 6)}}}" * (size == 1),
        r"\approx" * (size == 1),
        latex(inverse[0, 0], 6),
    )
    lines.add(
        "Take the square root.",
        "numerical" if np.isclose(error**2, inverse[0, 0], atol=0) else "failed",
        r"\mathrm{se}",
        r"\approx",
        latex(error, 6),
    )
    lines.add(
        "In large samples the estimate is nearly normal, and 95% of a normal lies within 1.96 "
        "standard errors.",
        "given",
        rf"{latex(value, 6)} \pm 1.96 \times {latex(error, 6)}",
        rf"\approx [{latex(value - Z_95 * error, 4)},\; {latex(value + Z_95 * error, 4)}]",
    )
    widths = zip(work.names, findings.intervals, found.errors, strict=True)
    cut = [name for name, (low, high), error in widths if high - low < 1.999 * Z_95 * error]
    formulas = [
        Formula(
            (
                rf"\mathrm{{Cov}}({hat})" if size > 1 else rf"\mathrm{{Var}}({hat})",
                rf"\approx {OBSERVED}^{{-1}}",
                *[rf"\approx {_matrix(inverse)}"] * (size <= LARGEST_MATRIX),
            )
        ),
        Formula((r"\text{interval}", r"= \text{estimate} \pm 1.96 \times \text{standard error}")),
    ]
    return step(
        "The inverse of the observed information is the estimate's variance."
        if size == 1
        else "The inverse of the observed information is the estimates' covariance. Its "
        "diagonal gives the standard errors, and the table has the correlations.",
        formulas,
        [
            f"The interval for {words(cut)} is cut off at the end of the valid range. So near an "
            "end, the normal approximation is rough."
        ]
        if cut
        else [],
        table=_correlations(work, names, np.array(findings.correlations)) if size > 1 else None,
        working=[lines],
    )


def _correlations(work: Work, names: Sequence[str], correlations: Floats) -> Table:
    places = list(map(work.names.index, names))
    free = correlations[np.ix_(places, places)]
    if len(names) <= MOST_CORRELATED:
        rows = (
            (name, *(fixed(r, 3) if at <= row else "" for at, r in enumerate(free[row])))
            for row, name in enumerate(names)
        )
        return Table(("Correlation", *names), tuple(rows))
    others = abs(free - np.eye(len(names))).argmax(1)
    strongest = (
        (name, names[other], fixed(own[other], 3))
        for name, other, own in zip(names, others, free, strict=True)
    )
    return Table(("Parameter", "Most correlated with", "Correlation"), tuple(strongest))
