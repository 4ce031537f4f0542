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
    r"(?:.* )?(?:id|uid|barcode|code|zip|postcode)|id .*|unnamed 0.*|level 0|index|idx|#"
    r"|(?:row|sample|subject|patient|participant|respondent|specimen|case|obs|observation|record"
    r"|serial|animal|mouse|rep|replicate|plate|well|batch|tube|lane|slide)"
    r"(?: (?:no|nr|num|number|name|index|code|#))?"
)
_HINTED = re.compile(r".*(?:id|\bno|\bnr|number|#|phone)")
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
    if distinct and count >= 20 and (steps > 0).all() and _HINTED.fullmatch(words):
        return "it numbers the rows"
    digits = {len(f"{end:.0f}") for end in (levels[0], levels[-1])}
    if padded and (distinct or max(digits) > 3):
        return "it has leading zeros"
    if distinct and count >= SHORTEST_COUNT and len(digits) == 1 and levels[0] > 0:
        width = max(digits)
        hinted = width > 3 and _HINTED.fullmatch(words)
        # Serial numbers spread evenly, where measurements crowd about a middle.
        even = (
            width > 6 and count >= 50 and _unevenness(levels, np.arange(count)) < 1.5 * count**-0.5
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
    """Each number has equally many rows, as by design, or all its rows together. A sorted
    measurement has the latter too, but its counts rise and fall smoothly."""
    if len(levels) < 6 or np.median(counts) < 2:
        return False
    if len(steps) > 30 and np.mean(counts == np.median(counts)) > 0.9:
        return True
    if len(levels) < 12 or np.count_nonzero(steps) >= len(levels):
        return False
    in_order = (steps >= 0).all() or (steps <= 0).all()
    return bool(not in_order or (np.mean(np.diff(levels) == 1) > 0.9 and not is_smooth(counts)))


def _why_clock(words: str, values: Floats, rows: Ints, steps: Floats) -> str:
    """A sorted measurement rises too, but not at a steady rate."""
    if len(values) < 20 or steps.min() < 0 or len(np.unique(values)) < 12:
        return ""
    # Events that come at random stray from a straight line by less than 1.5 times this.
    chance = len(values) ** -0.5
    if _CLOCK.fullmatch(words):
        allowed = max(0.1, 1.5 * chance)
    elif len(values) >= 200:
        allowed = 0.05
    else:
        # Even decimal steps may be a series of concentrations, or of lengths.
        graded = np.allclose(steps, steps[0]) and not steps[0].is_integer()
        allowed = 0 if graded else 0.2 * chance
    steady = _unevenness(values, rows) < allowed or words == "time"
    return "it rises steadily, like a clock" if steady else ""


def _unevenness(rising: Floats, rows: Ints) -> float:
    """The furthest that it strays from a straight line, as a share of its range."""
    share = (rising - rising[0]) / (rising[-1] - rising[0])
    return float(np.abs(share - (rows - rows[0]) / (rows[-1] - rows[0])).max())


def is_smooth(counts: Floats | Ints) -> bool:
    """Whether neighbours are alike, as in a histogram."""
    return bool(np.mean(np.diff(counts) ** 2) < np.var(counts))
