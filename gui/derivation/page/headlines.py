"""A derivation's main results, in a few words each."""

import re
from dataclasses import dataclass

from engine.numerals import significant
from engine.symbolic.results import Derivation, Point
from gui import glossary

WAITING = "…"
LONGEST_EXACT = 12
MOST_ESTIMATES = 20
CAVEATS = {"not attained": "a supremum, not attained", "unbounded": "unbounded elsewhere"}
LIMITS = {
    "saddle": "EM stops at a saddle",
    "degenerate": "EM degenerates",
    "ridge": "EM stops on a ridge",
}


@dataclass(frozen=True)
class Tile:
    name: str
    value: str
    tip: str
    detail: str = ""


def headlines(derivation: Derivation) -> tuple[Tile, ...]:
    if not derivation.parameters:
        return ()
    found = derivation.findings
    absent = WAITING if derivation.pending else "–"
    steps, for_digits = found.iterations_for_bits, found.iterations_for_digits
    tiles = _estimates(derivation, absent)
    height = found.log_likelihood
    if height is None and not derivation.pending:
        height = found.limit_log_likelihood
    caveat = CAVEATS.get(found.supremum.kind, "") if found.supremum else ""
    shown = significant(height, 7, absent)
    tiles.append(Tile("Log-likelihood", shown, glossary.LOG_LIKELIHOOD, caveat))
    is_settled = found.estimate is not None or not derivation.pending
    if found.limit and is_settled and not _same(found.limit, found.estimate):
        where = ", ".join(significant(value, 4) for value in found.limit)
        kind = LIMITS.get(found.limit_kind, "not the estimate" if found.estimate else "")
        tiles.append(Tile("Limit from this start", where, glossary.LIMIT, kind))
    return (
        *tiles,
        Tile("Rate", significant(found.rate, 4, absent), glossary.RATE, _exactly(found.exact_rate)),
        Tile(
            f"Iterations for {derivation.bits} bits",
            absent if steps is None else f"{steps:,}",
            glossary.BITS,
            "" if for_digits is None else f"{for_digits:,} for {derivation.digits} digits",
        ),
    )


def _estimates(derivation: Derivation, absent: str) -> list[Tile]:
    found = derivation.findings
    top = found.supremum
    if top and top.at and (top.kind == "not attained" or top.point is None):
        where = ", ".join(
            f"{n} → {significant(v, 4)}" for n, v in zip(derivation.parameters, top.at, strict=True)
        )
        tip = "No valid point has the highest likelihood, so there is no estimate."
        how = "unbounded" if top.kind == "unbounded" else "highest"
        return [Tile("Estimate", "No maximum", tip, f"{how} as {where}")]
    if found.identifiable is False:
        tip = "Different parameters give the same probabilities, so no data can tell them apart."
        return [Tile("Estimate", "Not identifiable", tip)]
    tip = f"{glossary.ESTIMATE} Standard error: {glossary.STANDARD_ERROR.lower()}"
    tiles = []
    for index, name in enumerate(derivation.parameters):
        value = significant(found.estimate[index]) if found.estimate else absent
        errors = found.standard_errors
        detail = f"standard error {significant(errors[index], 3)}" if errors else ""
        if found.exact_limit and found.limit and _same(found.limit, found.estimate):
            detail = " · ".join(filter(None, (_exactly(found.exact_limit[index]), detail)))
        tiles.append(Tile(f"Estimate of {name}", value, tip, detail))
    more = len(tiles) - MOST_ESTIMATES + 1
    return (
        tiles
        if more < 2
        else [
            *tiles[: MOST_ESTIMATES - 1],
            Tile("Estimates", f"{more} more", tip, "in the step Estimate"),
        ]
    )


def _same(limit: Point, estimate: Point | None) -> bool:
    return estimate is not None and list(map(significant, limit)) == list(
        map(significant, estimate)
    )


def _exactly(formula: str) -> str:
    """A short fraction; a whole number is exact as it stands, and anything longer needs a step."""
    is_short = len(formula) <= LONGEST_EXACT and re.fullmatch(r"-?\d+/\d+", formula)
    return f"exactly {formula}".replace("-", "−") if is_short else ""
