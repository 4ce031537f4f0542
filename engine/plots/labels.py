"""Fitting texts into their room, so that different texts still read differently."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Callable, Sequence

Width = Callable[[str], float]
# A line may break after a space or one of the marks that join words in a column's name.
_WORDS = re.compile(r"[^ _./-]*[ _./-]*")
LONGEST = 400


def fitted(texts: Sequence[str], width: Width, room: float, lines: int = 1) -> list[str]:
    """Each text on at most `lines` lines no wider than `room`. No two are shortened alike."""
    shown = {text: _wrapped(text, width, room, lines) for text in texts}
    in_order = ["", *sorted(shown), ""]
    neighbours = {text: (in_order[i], in_order[i + 2]) for i, text in enumerate(in_order[1:-1])}
    for text in _alike(shown):
        start = max(_shared(text, other) for other in neighbours[text])
        word = text[:start].rstrip("0123456789abcdefghijklmnopqrstuvwxyz")
        start = len(word) if width(f"…{text[len(word) : start + 1]}…") <= room else start
        rest = "…" * bool(start) + text[start:]
        shown[text] = _longest(lambda n, r=rest: r[:n] + "…" * (n < len(r)), len(rest), width, room)
    for number, text in enumerate(_alike(shown), 1):
        shown[text] = f"{number}:{_elided(text, width, room - width(f'{number}:'))}"
    return [shown[text] for text in texts]


def _shared(text: str, other: str) -> int:
    """How many letters the two begin with alike."""
    differences = (i for i, (a, b) in enumerate(zip(text, other, strict=False)) if a != b)
    return next(differences, min(len(text), len(other)))


def _alike(shown: dict[str, str]) -> list[str]:
    counts = Counter(shown.values())
    return [text for text, short in shown.items() if counts[short] > 1 and short != text]


def _wrapped(text: str, width: Width, room: float, lines: int) -> str:
    words, done = _WORDS.findall(" ".join(text.splitlines())), list[str]()
    while len(done) < lines - 1 and width("".join(words)) > room and len(words) > 2:
        count = 1
        while width("".join(words[: count + 1]).rstrip()) <= room:
            count += 1
        done.append("".join(words[:count]).rstrip())
        words = words[count:]
    return "\n".join(_elided(line, width, room) for line in [*done, "".join(words)] if line)


def _elided(text: str, width: Width, room: float) -> str:
    """Shortened in the middle, since names often differ at their ends."""
    if width(text) <= room:
        return text
    ends = lambda n: f"{text[: n - n // 2]}…{text[len(text) - n // 2 :]}"  # noqa: E731
    return _longest(ends, len(text) - 1, width, room)


def _longest(keeping: Callable[..., str], most: int, width: Width, room: float) -> str:
    """The text that keeps as many letters as fit."""
    return keeping(bisect(range(1, min(most, LONGEST) + 1), room, key=lambda n: width(keeping(n))))
