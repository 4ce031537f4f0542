"""A derivation's main results in a few words each, which every printer puts first."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from typing import Literal

from engine.numerals import ABSENT, counted, p_value, significant, to_scale
from engine.symbolic.results import Check, Derivation, Findings, FitTest, Point, Table, Working

Topic = Literal[
    "estimate", "no maximum", "not identifiable", "height", "fit", "limit", "rate", "bits"
]
WAITING = "…"
LONGEST_EXACT = 12
# More estimates than this go into a table.
MOST_HEADLINED = 3
MOST_AT_THE_TOP = 20
CAVEATS = {"not attained": "a supremum, not attained", "unbounded": "unbounded elsewhere"}
LIMITS = {
    "saddle": "EM stops at a saddle",
    "degenerate": "EM degenerates",
    "ridge": "EM stops on a ridge",
}
CHECKS: dict[Check, str] = {
    "given": "given",
    "exact": "checked exactly",
    "numerical": "checked numerically",
    "failed": "not confirmed",
}


@dataclass(frozen=True)
class Headline:
    topic: Topic
    name: str
    value: str
    detail: str = ""


def headlines(derivation: Derivation) -> tuple[Headline, ...]:
    if not derivation.parameters:
        return ()
    found = derivation.findings
    absent = WAITING if derivation.pending else "–"
    steps, for_digits = found.iterations_for_bits, found.iterations_for_digits
    lines = _estimates(derivation, absent)
    height = found.log_likelihood
    if height is None and not derivation.pending:
        height = found.limit_log_likelihood
    caveat = CAVEATS.get(found.supremum.kind, "") if found.supremum else ""
    lines.append(Headline("height", "Log-likelihood", significant(height, 7, absent), caveat))
    if test := found.fit:
        detail = f"X² = {significant(test.pearson, 3)} on {test.df:,} df"
        lines.append(Headline("fit", "Goodness of fit", p_text(test), detail))
    is_settled = found.estimate is not None or not derivation.pending
    if found.limit and is_settled and not _same(found.limit, found.estimate):
        where = ", ".join(significant(value, 4) for value in found.limit[:MOST_HEADLINED])
        where += ", …" * (len(found.limit) > MOST_HEADLINED)
        kind = LIMITS.get(found.limit_kind, "not the estimate" if found.estimate else "")
        lines.append(Headline("limit", "Limit from this start", where, kind))
    return (
        *lines,
        Headline("rate", "Rate", significant(found.rate, 4, absent), _exactly(found.exact_rate)),
        Headline(
            "bits",
            f"Iterations for {derivation.bits} bits",
            absent if steps is None else f"{steps:,}",
            "" if for_digits is None else f"{for_digits:,} for {derivation.digits} digits",
        ),
    )


def many_estimates(derivation: Derivation) -> Table | None:
    """The estimates, if they are too many for headlines."""
    names, found = derivation.parameters, derivation.findings
    if not found.estimate or len(names) <= MOST_HEADLINED:
        return None
    table = estimates_table(names, found)
    if len(names) <= MOST_AT_THE_TOP:
        return table
    rest = ("…", f"{len(names) - MOST_AT_THE_TOP + 1} more in the step Estimate", "", "")
    return Table(table.header, (*table.rows[: MOST_AT_THE_TOP - 1], rest[: len(table.header)]))


def estimates_table(names: tuple[str, ...], found: Findings, digits: int = 6) -> Table:
    columns = {
        "Parameter": names,
        "Estimate": [significant(v, digits) for v in found.estimate or ()],
    }
    if errors := found.standard_errors:
        columns["Standard error"] = [significant(error, digits - 3) for error in errors]
        if found.intervals:
            columns["95% interval"] = list(map(_interval, found.intervals, errors))
    return Table(tuple(columns), tuple(zip(*columns.values(), strict=True)))


def p_text(test: FitTest) -> str:
    low, high = p_value(test.p), p_value(test.p if test.highest_p is None else test.highest_p)
    if low[0] == "<":
        return f"p-value {high}" if high == low else f"p-value ≤ {high}"
    return f"p-value {low}" + f" to {high}" * (high != low)


def checks_of(working: Working) -> str:
    """5 lines: 3 checked exactly."""
    counts: Counter[Check] = Counter(line.check for line in working.lines if line.check != "given")
    told = ", ".join(f"{counts[check]} {words}" for check, words in CHECKS.items() if counts[check])
    return counted(len(working.lines), "line") + (told and f": {told}")


def _interval(ends: tuple[float, float], error: float) -> str:
    return ABSENT if math.isnan(error) else " to ".join(to_scale(end, error) for end in ends)


def _estimates(derivation: Derivation, absent: str) -> list[Headline]:
    names, found = derivation.parameters, derivation.findings
    top = found.supremum
    if top and top.at and (top.kind == "not attained" or top.point is None):
        where = ", ".join(f"{n} → {significant(v, 4)}" for n, v in zip(names, top.at, strict=True))
        how = "unbounded" if top.kind == "unbounded" else "highest"
        return [Headline("no maximum", "Estimate", "No maximum", f"{how} as {where}")]
    if found.identifiable is False:
        return [Headline("not identifiable", "Estimate", "Not identifiable")]
    if len(names) > MOST_HEADLINED:
        return [] if found.estimate else [Headline("estimate", "Estimates", absent)]
    lines = []
    for index, name in enumerate(names):
        value, details = significant(found.estimate[index]) if found.estimate else absent, []
        if found.exact_limit and found.limit and _same(found.limit, found.estimate):
            details.append(_exactly(found.exact_limit[index]))
        errors = found.standard_errors or ()
        if held := errors and math.isnan(errors[index]):
            details.append("on the boundary")
        elif errors:
            details.append(f"standard error {significant(errors[index], 3)}")
        detail = " · ".join(filter(None, details))
        if errors and found.intervals and not held:
            detail += f"\n95%: {_interval(found.intervals[index], errors[index])}"
        lines.append(Headline("estimate", f"Estimate of {name}", value, detail))
    return lines


def _same(limit: Point, estimate: Point | None) -> bool:
    return estimate is not None and [*map(significant, limit)] == [*map(significant, estimate)]


def _exactly(formula: str) -> str:
    """A short fraction; a whole number is exact as it stands, and anything longer needs a step."""
    is_short = len(formula) <= LONGEST_EXACT and re.fullmatch(r"-?\d+/\d+", formula)
    return f"exactly {formula}".replace("-", "−") if is_short else ""
