"""Many like lines of LaTeX as one. Putting values back for its indices gives each line exactly."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

# A whole number in a subscript, or the value in a condition such as (z = 2).
NUMBER = re.compile(
    r"((?:(?<=_\{)|(?<=,)|(?<=_\{i))(?:0|[1-9]\d*)(?=[,}])|(?<=\} = )\d+(?=[)\]\0]|,\\,| \\mid))"
)
# A letter or word with any subscript. Commands and upright words match too, and stay as they are.
NAME = re.compile(
    r"(\\(?:text|mathrm)\{[^{}]*\}"
    r"|(?:\\(?:mathit|hat|tilde)\{[^{}]*\}|\\[A-Za-z]+|[A-Za-z])(?:_\{(?:[^{}]|\{[^{}]*\})*\})?)"
)
FIXED = re.compile(
    r"\\(text|mathrm|left|right|frac|sqrt|log|exp|sum|prod|int|cdot|mid|partial|propto|approx"
    r"|sim|le|ge|q?quad|infty|Gamma)(?![a-z])"
)
MOST_LISTED = 4
LEAST_GATHERED = 5
Column = tuple[int, ...]


@dataclass(frozen=True)
class Index:
    letter: str
    first: int
    last: int

    @property
    def latex(self) -> str:
        values = list(map(str, range(self.first, self.last + 1)))
        values = values if len(values) <= 3 else [values[0], r"\dots", values[-1]]
        return f"{self.letter} = {', '.join(values)}"


@dataclass(frozen=True)
class General:
    """`text` stands for the lines at the places `members`."""

    text: str
    members: tuple[int, ...]
    indices: tuple[Index, ...] = ()


def with_indices(lines: Sequence[str], least: int = 2, letters: str = "jlmhq") -> list[General]:
    """Lines that differ only by numbers in step with one another are given once."""
    parts = [NUMBER.split(line) for line in lines]
    groups = defaultdict(list)
    for place, own in enumerate(parts):
        groups[tuple(own[::2])].append(place)
    found = [one for group in groups.values() for one in _merged(parts, group, least, letters)]
    return sorted(found, key=lambda one: one.members)


def gathered(parts: Sequence[str], sign: str) -> Iterator[tuple[int, str]]:
    """The place of each term or factor to show, with Σ or Π over its like ones if it has any."""
    for one in with_indices(parts, LEAST_GATHERED, "lmh"):
        signs = "".join(f"{sign}_{{{i.letter}={i.first}}}^{{{i.last}}} " for i in one.indices)
        yield one.members[0], signs and signs + one.text


def _merged(
    parts: Sequence[list[str]], group: list[int], least: int, letters: str
) -> Iterator[General]:
    rows = [list(map(int, parts[place][1::2])) for place in group]
    columns: list[Column] = list(zip(*rows, strict=True))
    varying = list(dict.fromkeys(column for column in columns if len(set(column)) > 1))
    if len(group) < least or not varying:
        yield from (General("".join(parts[place]), (place,)) for place in group)
        return
    template = list(parts[group[0]])
    used = re.sub(r"\\(text|math\w\w)\{[^{}]*\}|\\[A-Za-z]+", "", "".join(template))
    free = [letter for letter in letters if letter not in used]
    written: dict[Column, str] = {}
    bases: dict[Column, Index] = {}
    for column in sorted(varying, key=lambda column: (len(set(column)), max(column))):
        steps = (_in_step(column, base, index.letter) for base, index in bases.items())
        if formula := next(filter(None, steps), ""):
            written[column] = formula
        elif free and len(set(column)) == max(column) - min(column) + 1:
            bases[column] = Index(free.pop(0), min(column), max(column))
            written[column] = bases[column].letter
    every = math.prod(index.last - index.first + 1 for index in bases.values())
    if len(written) == len(varying) and every == len(group) == len({*zip(*bases, strict=True)}):
        template[1::2] = [written.get(column, str(column[0])) for column in columns]
        yield General("".join(template), tuple(group), tuple(bases.values()))
        return
    # A first subscript mostly tells unlike things apart, as in S₁ and S₂.
    split = next((column for column in varying if len(set(column)) < len(group)), varying[0])
    for value in dict.fromkeys(split):
        own = [place for place, each in zip(group, split, strict=True) if each == value]
        yield from _merged(parts, own, least, letters)


def _in_step(column: Column, base: Column, letter: str) -> str:
    """The column as 2j-1 or the like. Any two points lie on a line, so that takes three."""
    pairs = sorted({*zip(base, column, strict=True)})
    (x, y), step = pairs[0], pairs[1][1] - pairs[0][1]
    if len(set(base)) < 3 or step < 1 or any(b != y + step * (a - x) for a, b in pairs):
        return ""
    offset = y - step * x
    return f"{step if step > 1 else ''}{letter}" + f"{offset:+}" * bool(offset)


def with_names(lines: Sequence[str], least: int) -> list[tuple[tuple[int, ...], list[str]]]:
    """Groups of lines that differ only by their names, and pieces that say so after the first."""
    groups, names = defaultdict(list), []
    for place, line in enumerate(lines):
        parts = NAME.split(line)
        own = list(dict.fromkeys(name for name in parts[1::2] if not FIXED.match(name)))
        parts[1::2] = [str(own.index(name)) if name in own else name for name in parts[1::2]]
        groups[tuple(parts)].append(place)
        names.append(own)
    found: list[tuple[tuple[int, ...], list[str]]] = []
    for group in groups.values():
        if len(group) < least:
            found += [((place,), []) for place in group]
            continue
        columns = zip(*(names[place] for place in group), strict=True)
        varying = [column for column in columns if len(set(column)) > 1]
        rows = [f"({', '.join(row)})" if row[1:] else row[0] for row in zip(*varying, strict=True)]
        found.append((tuple(group), _likewise(rows[0], rows[1:]) if rows else []))
    return sorted(found)


def _likewise(first: str, others: list[str]) -> list[str]:
    if len(others) > MOST_LISTED:
        others = [*others[:2], r"\dots", others[-1]]
    listed = [*(rf"{row},\;" for row in others[:-1]), others[-1]]
    return [r"\text{and likewise with}\;\;", *listed, rf"\;\;\text{{for}}\;\; {first}"]
