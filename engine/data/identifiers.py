"""Columns of numbers that name or count the rows, and measure nothing."""

import re

import numpy as np

from engine.arrays import Floats, Ints

# Fewer rows than this can count upwards by chance.
SHORTEST_COUNT = 5
# A measurement would hardly avoid so many ties: the chance is about exp(-8).
TIES_AVOIDED = 8
BY_NAME = "named as an identifier"

_NAMED = re.compile(
    r"(?:.* )?(?:id|uid|barcode|zip|postcode)|id .*|unnamed 0.*|level 0|index|idx|#"
    r"|(?:row|sample|subject|patient|participant|respondent|specimen|case|obs|observation|record"
    r"|serial|animal|mouse|rep|replicate|plate|well|batch|tube|lane|slide)"
    r"(?: (?:no|nr|num|number|name|index|code|#))?"
)
_HINTED = re.compile(r".*(?:id|\bno|\bnr|number|code|phone)")
_SAVED_INDEX = re.compile(r"\.\.\.1|X\.1")
_CLOCK = re.compile(r"t|.*(?:time|zeit|elapsed|second).*")


def name_words(name: str) -> str:
    """SampleID, sample_id and Sample.ID all as "sample id"."""
    return " ".join(re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).casefold()


def why_identifier(name: str, values: Floats, rows: Ints, padded: bool) -> str:
    """The reason, or nothing. `values` are some of the column's, from these `rows`, in order.
    `padded` says that some are written with leading zeros."""
    words, steps = name_words(name), np.diff(values)
    if not (values == np.rint(values)).all():
        # A bare ID with decimals may be an inner diameter.
        if words.endswith(" id") or (words == "id" and (steps > 0).all()):
            return BY_NAME
        return _why_clock(words, values, rows, steps)
    if _NAMED.fullmatch(words) or _SAVED_INDEX.fullmatch(name):
        return BY_NAME
    levels, counts = np.unique(values, return_counts=True)
    count, distinct = len(values), len(levels) == len(values)
    if count >= SHORTEST_COUNT and _counts_on(values, steps):
        return "it counts the rows"
    if distinct and count >= 20 and count**2 / 2 > TIES_AVOIDED * (np.ptp(values) + 1):
        return "no two rows share a number"
    if _numbers_blocks(levels, counts, steps):
        return "it numbers blocks of rows"
    digits = {len(f"{end:.0f}") for end in (levels[0], levels[-1])}
    if padded and (distinct or max(digits) > 3):
        return "it has leading zeros"
    if distinct and count >= SHORTEST_COUNT and len(digits) == 1 and levels[0] > 0:
        width = max(digits)
        hinted = width > 3 and _HINTED.fullmatch(words)
        # Serial numbers spread evenly, where measurements crowd about a middle.
        even = (
            width > 4 and count >= 50 and _unevenness(levels, np.arange(count)) < count**-0.5 * 1.2
        )
        if width > 8 or hinted or even:
            return "its numbers are all different and equally long"
    return _why_clock(words, values, rows, steps)


def _counts_on(values: Floats, steps: Floats) -> bool:
    """1, 2, 3…, perhaps with jumps, or starting again."""
    restarts = (steps < 0) & (values[1:] == values.min())
    ups = int(np.count_nonzero(steps == 1))
    if len(steps) < 12:
        return ups == len(steps)
    return ups > 0.6 * len(steps) and ups + int(restarts.sum()) >= 0.85 * len(steps)


def _numbers_blocks(levels: Floats, counts: Ints, steps: Floats) -> bool:
    """1, 1, 1, 2, 2, 3… A sorted measurement looks alike, but its counts rise and fall smoothly."""
    if len(levels) < 12 or np.median(counts) < 2 or np.mean(np.diff(levels) == 1) < 0.9:
        return False
    balanced = np.mean(counts == np.median(counts)) > 0.9
    return bool(balanced or ((steps >= 0).all() and not is_smooth(counts)))


def _why_clock(words: str, values: Floats, rows: Ints, steps: Floats) -> str:
    """A sorted measurement rises too, but not at a steady rate."""
    if len(values) < 20 or steps.min() < 0 or len(np.unique(values)) < 12:
        return ""
    unevenness = _unevenness(values, rows)
    whole = bool((steps == np.rint(steps)).all())
    allowed = 0.1 if _CLOCK.fullmatch(words) else 0.05 if len(values) >= 200 else 1e-3 * whole
    return "it rises steadily, like a clock" if unevenness < allowed or words == "time" else ""


def _unevenness(rising: Floats, rows: Ints) -> float:
    """The furthest that it strays from a straight line, as a share of its range."""
    share = (rising - rising[0]) / (rising[-1] - rising[0])
    return float(np.abs(share - (rows - rows[0]) / (rows[-1] - rows[0])).max())


def is_smooth(counts: Floats | Ints) -> bool:
    """Whether neighbours are alike, as in a histogram."""
    return bool(np.mean(np.diff(counts) ** 2) < np.var(counts))
