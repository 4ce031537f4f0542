"""Names and colours that stay with their groups from one fit to the next."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

from engine.errors import require
from engine.families.mixture import Mixture
from engine.mixture.parameters import pairs


@dataclass(frozen=True)
class Style:
    """A group has the colour at `slot` in the window's series, unless the user chose one."""

    slot: int
    name: str = ""
    colour: str = ""

    def validate(self) -> None:
        require(bool(re.fullmatch("(#[0-9a-f]{6})?", self.colour)), "a colour is not #rrggbb")


@dataclass(frozen=True)
class Palette:
    """The style of each group of `mixture`. If `ordered`, the user put them in this order."""

    mixture: Mixture
    styles: tuple[Style, ...]
    ordered: bool = False

    def partners(self, other: Mixture) -> dict[int, int]:
        """For groups of another mixture, those here that they correspond to."""
        if other.d != self.mixture.d:
            return {}
        olds, news = pairs(self.mixture.group_moments(), other.group_moments())
        return dict(zip(news.tolist(), olds.tolist(), strict=True))

    def validate(self) -> None:
        require(len(self.styles) == self.mixture.group_count, "the colours are not the groups'")


def inherited(before: Palette | None, mixture: Mixture) -> tuple[Style, ...]:
    """Groups take the styles of those they correspond to, and new ones the first free colours."""
    partners = before.partners(mixture) if before else {}
    styles = {new: before.styles[old] for new, old in partners.items() if before}
    for group in range(mixture.group_count):
        styles.setdefault(group, unused(list(styles.values())))
    return tuple(styles[group] for group in range(mixture.group_count))


def unused(styles: Sequence[Style]) -> Style:
    taken = {style.slot for style in styles}
    return Style(next(slot for slot in count() if slot not in taken))


def shade(series: Sequence[str], slot: int) -> str:
    """The slot's colour; once the series runs out, its colours return darker, then lighter."""
    turn, place = divmod(slot, len(series))
    return blended(series[place], *(("#000000", 0), ("#000000", 0.38), ("#ffffff", 0.45))[turn % 3])


def blended(colour: str, towards: str, share: float) -> str:
    pairs = zip(bytes.fromhex(colour[1:]), bytes.fromhex(towards[1:]), strict=True)
    return "#" + bytes(round(old + share * (new - old)) for old, new in pairs).hex()
