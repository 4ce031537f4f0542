"""What the page says, in reading order and apart from how it is drawn."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import Literal, get_args

from engine.symbolic.answer import CHECKS, Headline, checks_of, headlines, many_estimates
from engine.symbolic.document import escaped
from engine.symbolic.results import (
    Check,
    Claim,
    Derivation,
    Formula,
    Status,
    Step,
    Table,
    Verdict,
    Working,
)

Style = Literal["title", "body", "aside", "caption", "note", "alarm", "good", "error"]
EDGE = " {}"
OPEN_ENDS = ("=", "+", "-", r"\approx", r"\le", r"\ge", r"\cdot")
UNTITLED = "Untitled model"


@dataclass(frozen=True)
class Prose:
    text: str
    style: Style = "body"


@dataclass(frozen=True)
class Results:
    tiles: tuple[Headline, ...]


@dataclass(frozen=True)
class StepTitle:
    """`tally` counts the step's claims, which a folded step would otherwise hide."""

    number: int
    title: str
    folded: bool = False
    tally: tuple[tuple[Status, int], ...] = ()
    remark: str = ""


@dataclass(frozen=True)
class Math:
    pieces: tuple[str, ...]
    number: str = ""

    @property
    def latex(self) -> str:
        return " ".join(self.pieces)

    @cached_property
    def drawn(self) -> tuple[str, ...]:
        """The pieces to typeset: {} keeps the spacing of an operator at the edge of its piece."""
        drawn: list[str] = []
        for piece in self.pieces:
            continues = bool(drawn) and not drawn[-1].endswith(EDGE) and piece[:1] in "+-="
            is_open = piece.rstrip().endswith(OPEN_ENDS)
            drawn.append(EDGE * continues + piece + EDGE * is_open)
        return tuple(drawn)


@dataclass(frozen=True)
class Statement:
    text: str
    status: Status


@dataclass(frozen=True)
class WorkingTitle:
    """`checks` counts the lines by how they were checked."""

    title: str
    checks: str
    folded: bool
    failed: bool = False


@dataclass(frozen=True)
class Reason:
    """Why the line of working below it holds, and how that was checked."""

    text: str
    check: Check


Part = Prose | Results | StepTitle | Math | Statement | Table | WorkingTitle | Reason


@dataclass(frozen=True)
class Entry:
    """`key` finds the same place again in another version of the page.

    `claim` is the status of the claim that the entry is part of, and `in_working` marks the lines
    of a working. A faded entry is out of date.
    """

    key: str
    part: Part
    step: str = ""
    claim: Status | None = None
    faded: bool = False
    in_working: bool = False


def page_entries(
    derivation: Derivation,
    with_numbers: bool,
    folded: Collection[str] = (),
    earlier: Sequence[Step] = (),
    waiting: str = "",
    opened: Collection[str] | None = None,
) -> list[Entry]:
    """A step still to come is marked `waiting`, and its `earlier` version keeps its place.

    Only the `opened` workings show their lines, or by default all.
    """
    entries = [Entry(key, part) for key, part in _opening(derivation)]
    stand_ins = {step.key: step for step in earlier}
    for number, step in enumerate((*derivation.steps, *derivation.pending), 1):
        pending = number > len(derivation.steps)
        remark = waiting if pending else "not finished" if step.timed_out else ""
        title = StepTitle(number, step.title, step.key in folded, tally(step.claims), remark)
        entries.append(Entry(step.key, title, step.key, faded=pending))
        shown = stand_ins.get(step.key) if pending else step
        if shown and not title.folded:
            entries += _step_entries(shown, number, with_numbers, pending, opened)
    return entries


def working_keys(step: Step) -> list[str]:
    return [f"{step.key}/working {index}" for index in range(len(step.workings))]


def verdict_entries(verdict: Verdict) -> list[Entry]:
    claim = verdict.claim
    told = f"{claim.statement.rstrip('.')} ({claim.status}). {claim.evidence}"
    entries = [Entry("verdict", Prose(told, "good" if verdict.equal else "error"))]
    # Side by side, where they fit, so that the eye can find the difference.
    compared: list[str] = []
    for formula in claim.formulas:
        compared += [rf"\text{{{escaped(formula.caption)}}}\quad {formula.symbols[0]}"]
        compared += formula.symbols[1:]
        compared[-1] += r" \qquad" * (formula is not claim.formulas[-1])
    return [*entries, Entry("formulas", Math(tuple(compared)))] if compared else entries


def tally(claims: Sequence[Claim]) -> tuple[tuple[Status, int], ...]:
    statuses = Counter(claim.status for claim in claims)
    return tuple((status, statuses[status]) for status in get_args(Status) if statuses[status])


def pieces(entries: Sequence[Entry]) -> Iterator[str]:
    for entry in entries:
        if isinstance(entry.part, Math):
            yield from entry.part.drawn


def plain_text(part: Part) -> str:
    """What Copy puts on the clipboard and what a screen reader says: LaTeX for a formula."""
    match part:
        case Math():
            return part.latex
        case StepTitle():
            return f"{part.number}. {part.title}"
        case Statement():
            return f"{part.text} ({part.status})"
        case WorkingTitle():
            return f"Working: {part.title} ({part.checks})"
        case Reason():
            return f"{part.text} ({CHECKS[part.check]})"
        case Results():
            return "\n".join(f"{tile.name}: {tile.value}" for tile in part.tiles)
        case Table():
            return "\n".join("\t".join(cells) for cells in (part.header, *part.rows))
    return part.text


def _opening(derivation: Derivation) -> Iterator[tuple[str, Part]]:
    yield "#title", Prose(derivation.title or UNTITLED, "title")
    warnings = dict.fromkeys(derivation.findings.warnings)
    for index, warning in enumerate(warnings):
        yield f"#warning/{index}", Prose(warning, "alarm")
    if table := many_estimates(derivation):
        yield "#estimates", table
    if tiles := headlines(derivation):
        yield "#results", Results(tiles)
    for index, note in enumerate(dict.fromkeys(derivation.findings.notes)):
        if note not in warnings:
            yield f"#note/{index}", Prose(note, "note")
    if derivation.background:
        yield "#background", Prose(derivation.background)
    if derivation.citation:
        yield "#citation", Prose(derivation.citation, "caption")


def _step_entries(
    step: Step, number: int, with_numbers: bool, faded: bool, opened: Collection[str] | None
) -> Iterator[Entry]:
    places, equations = count(), count(1)

    def entry(part: Part, claim: Status | None = None) -> Entry:
        if isinstance(part, Math):
            part = replace(part, number=f"{number}.{next(equations)}")
        return Entry(f"{step.key}/{next(places)}", part, step.key, claim, faded)

    own: list[Part] = [Prose(step.sentence), *_formulas(step.formulas, with_numbers)]
    own += [step.table] if step.table else []
    yield from map(entry, [*own, *map(Prose, step.remarks)])
    for key, working in zip(working_keys(step), step.workings, strict=True):
        folded = opened is not None and key not in opened
        failed = any(line.check == "failed" for line in working.lines)
        title = WorkingTitle(working.title, checks_of(working), folded, failed)
        yield Entry(key, title, step.key, faded=faded)
        for place, part in enumerate(() if folded else _lines(working, with_numbers)):
            yield Entry(f"{key}/{place}", part, step.key, faded=faded, in_working=True)
    for claim in step.claims:
        yield from (entry(part, claim.status) for part in _claim(claim, with_numbers))


def _lines(working: Working, with_numbers: bool) -> Iterator[Part]:
    for line in working.lines:
        yield Reason(line.formula.caption, line.check)
        yield Math(line.formula.pieces(with_numbers))
    if working.note:
        yield Prose(working.note, "caption")


def _claim(claim: Claim, with_numbers: bool) -> Iterator[Part]:
    yield Statement(claim.statement, claim.status)
    if claim.evidence:
        yield Prose(claim.evidence, "aside")
    yield from _formulas(claim.formulas, with_numbers)


def _formulas(formulas: Sequence[Formula], with_numbers: bool) -> Iterator[Part]:
    for formula in formulas:
        if formula.caption:
            yield Prose(formula.caption, "caption")
        yield Math(formula.pieces(with_numbers))
