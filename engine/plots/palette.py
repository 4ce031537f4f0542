"""Colours that stay with their components from one fit to the next."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

from engine.mixture.parameters import pairs
from engine.mixture.records import Mixture


@dataclass(frozen=True)
class Palette:
    """Each component of `mixture` has the colour at its slot in the window's series."""

    mixture: Mixture
    slots: tuple[int, ...]


def inherited(before: Palette | None, mixture: Mixture) -> Palette:
    """Components take the slots of those they correspond to, and new ones the first free."""
    known: dict[int, int] = {}
    if before and before.mixture.means.shape[1] == mixture.means.shape[1]:
        olds, news = pairs(before.mixture, mixture)
        known = {int(new): before.slots[old] for old, new in zip(olds, news, strict=True)}
    free = (slot for slot in count() if slot not in known.values())
    return Palette(mixture, tuple(known[k] if k in known else next(free) for k in range(mixture.k)))


def shade(series: Sequence[str], slot: int) -> str:
    """The slot's colour; once the series runs out, its colours return darker, then lighter."""
    turn, place = divmod(slot, len(series))
    towards, share = ((0, 0.0), (0, 0.38), (255, 0.45))[turn % 3]
    channels = bytes.fromhex(series[place][1:])
    return "#" + bytes(round(c + share * (towards - c)) for c in channels).hex()
