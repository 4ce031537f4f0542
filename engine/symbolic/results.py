"""A derivation as plain data: what the window, the LaTeX document and the JSON all print.

Every `str` not documented as LaTeX is plain text, may hold the user's words, and must be escaped
by whoever shows it. Parameter values are tuples in the order of `Derivation.parameters`.
"""

import math
from dataclasses import dataclass
from typing import Literal

from engine.errors import require
from engine.symbolic.spec import CheckKind

Status = Literal["proved", "checked numerically", "not established"]
# How a line of working stands to the one before. A "given" one is a definition or a theorem.
Check = Literal["given", "exact", "numerical", "failed"]
Stability = Literal["stable", "unstable", "saddle", "neutral"]
LimitKind = Literal["interior", "boundary", "saddle", "sublinear", "ridge", "degenerate", "unknown"]
Point = tuple[float, ...]


@dataclass(frozen=True)
class Formula:
    """LaTeX in pieces. Each piece is valid alone, and a line may break between any two.

    `numbers` is the same formula with the current data put in, or empty if that changes nothing.
    """

    symbols: tuple[str, ...]
    numbers: tuple[str, ...] = ()
    caption: str = ""

    def pieces(self, with_numbers: bool) -> tuple[str, ...]:
        return (with_numbers and self.numbers) or self.symbols

    def latex(self, with_numbers: bool) -> str:
        return " ".join(self.pieces(with_numbers))


@dataclass(frozen=True)
class Claim:
    """`evidence` says what the machine checked; `formulas` show it."""

    statement: str
    status: Status
    evidence: str
    formulas: tuple[Formula, ...] = ()


@dataclass(frozen=True)
class Table:
    """Plain text, not LaTeX."""

    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]

    def validate(self) -> None:
        widths = {len(self.header), *map(len, self.rows)}
        require(len(widths) == 1 and 0 not in widths, "a table's rows do not match its header")


@dataclass(frozen=True)
class Line:
    """One line of working. Its formula's caption is the reason for it."""

    formula: Formula
    check: Check


@dataclass(frozen=True)
class Working:
    """How a result is reached. `note` says what the checks leave out, if anything."""

    title: str
    lines: tuple[Line, ...]
    note: str = ""


@dataclass(frozen=True)
class Step:
    """Shown in this order: title, sentence, formulas, table, remarks, workings, claims."""

    key: str
    title: str
    sentence: str
    formulas: tuple[Formula, ...] = ()
    table: Table | None = None
    remarks: tuple[str, ...] = ()
    claims: tuple[Claim, ...] = ()
    timed_out: bool = False
    workings: tuple[Working, ...] = ()


@dataclass(frozen=True)
class FixedPoint:
    """`rate` is the spectral radius of the map's derivative; `basin` is in words, if known."""

    point: Point
    log_likelihood: float
    rate: float | None
    stability: Stability
    on_boundary: bool
    basin: str = ""


@dataclass(frozen=True)
class Convergence:
    """How the error falls from the model's own start: the largest over the parameters.

    `bits[k]` is -log2(error after k steps), infinite once exact. `iterations[b]` is the least k
    with error ≤ 2^-b, for b = 0, 1, ..., as far as it is known. Both come from the closed form
    if `from_closed_form`, else from a run.
    """

    bits: tuple[float, ...]
    iterations: tuple[int, ...]
    from_closed_form: bool


@dataclass(frozen=True)
class ErrorLaw:
    """A one-parameter Möbius or affine map about its limit: e → rate·e / (1 + bend·e)."""

    limit: float
    rate: float
    bend: float

    def bits(self, start: float, steps: int) -> float:
        """-log2 |error| after `steps` steps from any start that leads to the limit."""
        error = start - self.limit
        if error == 0 or (self.rate == 0 and steps):
            return math.inf
        if steps == 0:
            return -math.log2(abs(error))
        series = steps if self.rate == 1 else (1 - self.rate**steps) / (1 - self.rate)
        damping = abs(1 + self.bend * error * series) or math.ulp(0)
        return math.log2(damping) - math.log2(abs(error)) - steps * math.log2(abs(self.rate))


@dataclass(frozen=True)
class Supremum:
    """The top of the likelihood. `point` is a valid point at it, or as near as floats allow; it
    leaves out a parameter that is 1 less some others.

    If it is "not attained", `at` is the limit where it is approached, which may be infinite.
    If it is "unbounded", `at` is one such limit, and `point` the best regular maximum, if any.
    """

    kind: Literal["attained", "not attained", "unbounded"]
    log_likelihood: float
    at: Point
    point: Point | None


@dataclass(frozen=True)
class FitTest:
    """Pearson's X² and the deviance G², over `classes` that are left once sparse ones are pooled.

    `p` is Pearson's. If exact values were put into bins, it lies between `p` and `highest_p`.
    """

    pearson: float
    deviance: float
    classes: int
    df: int
    p: float
    highest_p: float | None = None


@dataclass(frozen=True)
class Findings:
    """The numerical results. Each is None or empty until its step is done, or where meaningless.

    `limit` is where EM goes from the start, with `rate` there. `estimate` is the best maximum
    found, with `log_likelihood` and `standard_errors`. `em_map` and `closed_form` are plain
    formulas, one for each parameter. `warnings` are those `notes` that must not be overlooked.
    `intervals` are at 95%. They and the errors are NaN for a number held on the boundary.
    """

    limit: Point | None = None
    limit_kind: LimitKind = "unknown"
    limit_log_likelihood: float | None = None
    rate: float | None = None
    missing_information: float | None = None
    estimate: Point | None = None
    log_likelihood: float | None = None
    standard_errors: Point | None = None
    identifiable: bool | None = None
    fixed_points: tuple[FixedPoint, ...] = ()
    em_map: tuple[str, ...] = ()
    closed_form: tuple[str, ...] = ()
    exact_limit: tuple[str, ...] = ()
    exact_rate: str = ""
    error_law: ErrorLaw | None = None
    convergence: Convergence | None = None
    iterations_for_bits: int | None = None
    iterations_for_digits: int | None = None
    notes: tuple[str, ...] = ()
    supremum: Supremum | None = None
    warnings: tuple[str, ...] = ()
    intervals: tuple[tuple[float, float], ...] | None = None
    correlations: tuple[Point, ...] | None = None
    fit: FitTest | None = None


@dataclass(frozen=True)
class CheckTarget:
    """Something "check my formula" can check, and the names that the formula may use."""

    kind: CheckKind
    target: str
    names: tuple[str, ...]


@dataclass(frozen=True)
class Verdict:
    """`counterexample` holds (name, value) at which `yours` and `derived` differ."""

    equal: bool
    claim: Claim
    counterexample: tuple[tuple[str, str], ...] = ()
    yours: str = ""
    derived: str = ""


@dataclass(frozen=True)
class Derivation:
    """A snapshot. `pending` holds the steps still to come, bare, the one in work first.

    `bits` and `digits` are the accuracies that the findings' iteration counts refer to.
    An `outdated` one was stored by an earlier version, and is shown only until derived again.
    """

    title: str
    parameters: tuple[str, ...] = ()
    steps: tuple[Step, ...] = ()
    pending: tuple[Step, ...] = ()
    findings: Findings = Findings()
    check_targets: tuple[CheckTarget, ...] = ()
    bits: int = 24
    digits: int = 6
    background: str = ""
    citation: str = ""
    outdated: bool = False

    def validate(self) -> None:
        found = self.findings
        points = [found.limit, found.estimate, found.standard_errors, found.exact_limit or None]
        points += [fixed.point for fixed in found.fixed_points]
        points += [found.supremum.at or None] if found.supremum else []
        rows = found.correlations or ()
        lists = [*points, found.intervals, found.correlations, *rows]
        sizes = {len(each) for each in lists if each is not None}
        require(sizes <= {len(self.parameters)}, "a result does not have one value a parameter")
