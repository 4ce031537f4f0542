"""A derivation's main results, in a few words each."""

import re
from dataclasses import dataclass

from engine.symbolic.results import Derivation, Point
from gui import glossary

WAITING = "…"
LONGEST_EXACT = 12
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
    tiles.append(Tile("Log-likelihood", number(height, 7) or absent, glossary.LOG_LIKELIHOOD))
    is_settled = found.estimate is not None or not derivation.pending
    if found.limit and is_settled and not _same(found.limit, found.estimate):
        where = ", ".join(number(value, 4) for value in found.limit)
        kind = LIMITS.get(found.limit_kind, "not the estimate" if found.estimate else "")
        tiles.append(Tile("Limit from this start", where, glossary.LIMIT, kind))
    return (
        *tiles,
        Tile("Rate", number(found.rate, 4) or absent, glossary.RATE, _exactly(found.exact_rate)),
        Tile(
            f"Iterations for {derivation.bits} bits",
            absent if steps is None else f"{steps:,}",
            glossary.BITS,
            "" if for_digits is None else f"{for_digits:,} for {derivation.digits} digits",
        ),
    )


def number(value: float | None, digits: int = 6) -> str:
    return "" if value is None else f"{value + 0:.{digits}g}".replace("-", "−")


def _estimates(derivation: Derivation, absent: str) -> list[Tile]:
    found = derivation.findings
    if found.identifiable is False:
        tip = "Different parameters give the same probabilities, so no data can tell them apart."
        return [Tile("Estimate", "Not identifiable", tip)]
    tip = f"{glossary.ESTIMATE} Standard error: {glossary.STANDARD_ERROR.lower()}"
    tiles = []
    for index, name in enumerate(derivation.parameters):
        value = number(found.estimate[index]) if found.estimate else absent
        errors = found.standard_errors
        detail = f"standard error {number(errors[index], 3)}" if errors else ""
        if found.exact_limit and found.limit and _same(found.limit, found.estimate):
            detail = " · ".join(filter(None, (_exactly(found.exact_limit[index]), detail)))
        tiles.append(Tile(f"Estimate of {name}", value, tip, detail))
    return tiles


def _same(limit: Point, estimate: Point | None) -> bool:
    return estimate is not None and list(map(number, limit)) == list(map(number, estimate))


def _exactly(formula: str) -> str:
    """A short fraction; a whole number is exact as it stands, and anything longer needs a step."""
    is_short = len(formula) <= LONGEST_EXACT and re.fullmatch(r"-?\d+/\d+", formula)
    return f"exactly {formula}".replace("-", "−") if is_short else ""
