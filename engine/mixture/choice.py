"""Which fit wins a search: the lowest BIC among those that chance cannot explain."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from operator import attrgetter

from engine.mixture.notes import spurious_note
from engine.mixture.records import Fit

# BIC is a large-sample rule. In a small table a fit's gain over one with fewer components is
# discounted by this many rows for each column and each added component, as in Bartlett's
# correction, and must then lead by MARGIN / rows. Set by simulation from single Gaussians.
ROWS_A_COLUMN = 1.0
ROWS_A_COMPONENT = 2.0
MARGIN = 160.0
HEAP = 9.5


@dataclass(frozen=True, eq=False)
class Entry:
    """A fit, the deviance it may owe to `luck`, and the component most in doubt."""

    fit: Fit
    luck: float
    weakest: int
    handicap: float = 0.0
    copies: float = 1.0  # Of a typical row.

    @cached_property
    def score(self) -> float:
        return self.fit.bic + self.luck + self.handicap


def winner(entries: Sequence[Entry], rows: float) -> Entry:
    """Going up in K, a sound fit takes the lead if its discounted gain still pays BIC's price."""
    sound = [entry for entry in entries if entry.fit.sound]
    if (
        len({entry.fit.components for entry in entries}) == 1
    ):  # Then a heap of equal rows is a cluster.
        sound += [entry for entry in entries if _collapsed_on_heaps(entry.fit, rows)]
    if not sound:
        return min(entries, key=lambda entry: (bool(entry.fit.spurious), entry.score))
    leader = None
    for _, level in groupby(
        sorted(sound, key=attrgetter("fit.components")), key=attrgetter("fit.components")
    ):
        able = [entry for entry in level if not leader or _beats(entry, leader, rows)]
        leader = min(able, key=attrgetter("score"), default=leader)
    assert leader
    return leader


def _collapsed_on_heaps(fit: Fit, rows: float) -> bool:
    held = fit.mixture.weights[list(fit.collapsed)] * rows
    return bool(len(held) and not fit.spurious and held.min() > max(HEAP, 3 * len(fit.columns)))


def _beats(entry: Entry, leader: Entry, rows: float) -> bool:
    lead = leader.score - entry.score
    if lead <= 0:
        return False
    gain = lead + (entry.fit.df - leader.fit.df) * math.log(rows)
    added = entry.fit.components - leader.fit.components
    # Bartlett's is for full covariances. A sparing fit spends far fewer rows on each column.
    d = len(entry.fit.columns)
    spent = ROWS_A_COLUMN * min(d, 2 * entry.fit.df / d * entry.copies) + ROWS_A_COMPONENT * added
    return lead > (max(gain, 0) * spent + MARGIN) / rows


def judged(entry: Entry, best: Entry, rows: float, veto: str = "") -> Fit:
    """The entry's fit, with the reason for passing it over if its BIC is the lower."""
    fit = entry.fit
    if fit.bic >= best.fit.bic:
        return fit
    if fit.collapsed:
        return replace(fit, passed_over=f"Component {fit.collapsed[0] + 1} has collapsed.")
    if fit.spurious:
        return replace(fit, passed_over=f"Component {fit.spurious[0] + 1} rests on too few rows.")
    if veto:
        return replace(fit, passed_over=veto)
    if entry.score - entry.handicap < best.score <= entry.score:
        return replace(fit, passed_over="It fits only slightly better than a more usual kind.")
    if fit.components <= best.fit.components and not entry.luck:
        return replace(fit, passed_over="Its lead is within chance, for so few rows.")
    note = spurious_note(entry.weakest, fit.mixture.weights[entry.weakest] * rows)
    return replace(fit, spurious=(entry.weakest,), notes=(*fit.notes, note), passed_over=note)
