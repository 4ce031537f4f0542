"""Working, written a line at a time. What is printed is the expression that is checked."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TypeVar

import sympy as sp

from engine.symbolic.algebra.indices import Index, with_indices, with_names
from engine.symbolic.algebra.notation import Named, Notation, Over, Pieces
from engine.symbolic.proofs import lines as checks
from engine.symbolic.results import Check, Formula, Line, Working

PIECE, LINE = "\x00", "\x01"
CONSTANT = r"+ \mathrm{const}"
LEAST_LIKEWISE = 4
MOST_FORMULAS = 64
MOST_WORKINGS = 8
MOST_SUBJECTS = 4
MOST_WORKED_ALIKE = 12
T = TypeVar("T")


class Lines:
    """`title` has {} for the `subject`. `meanings` says what each stand-in symbol is.

    `rows` are the symbols that vary under an operator, and so cannot be taken out of it.
    """

    def __init__(
        self,
        title: str,
        subject: str | Sequence[str],
        write: Notation,
        meanings: Mapping[sp.Expr, sp.Expr] | None = None,
        rows: Collection[sp.Symbol] = (),
        numbers: Notation | None = None,
    ) -> None:
        self.title, self.write, self.numbers = title, write, numbers
        self.subjects = [subject] if isinstance(subject, str) else subject
        self.meanings, self.note = dict(meanings or {}), ""
        self.lines: list[Line] = []
        self.last: sp.Expr = sp.S.Zero
        self._rows = frozenset(rows)
        self._shown: Pieces = ()

    def named(self, latex: str, meaning: sp.Expr, kind: type[Named] = Named) -> sp.Expr:
        symbol = kind(latex)
        self.meanings[symbol] = meaning
        return symbol

    def meant(self, value: sp.Expr) -> sp.Expr:
        """With every stand-in put back, and each operator as weights on two general rows."""
        while (fuller := value.xreplace(self.meanings)) != value:
            value = fuller
        return value.replace(Over, self._on_two_rows)

    def _on_two_rows(self, sign: sp.Expr, body: sp.Expr) -> sp.Expr:
        own = self._rows | sign.free_symbols
        return sp.Add(
            *((sign * body).xreplace({s: _in_row(s, row) for s in own}) for row in (0, 1))
        )

    def add(self, reason: str, check: Check, *parts: str | sp.Expr | Pieces) -> None:
        """A line of LaTeX and expressions. A sign such as = is tied to what follows it."""
        symbols = _set(self.write, parts)
        numbers = _set(self.numbers, parts) if self.numbers else symbols
        self.lines.append(
            Line(Formula(symbols, () if numbers == symbols else numbers, reason), check)
        )

    def given(self, left: str, value: sp.Expr, reason: str, sign: str = "=", *after: str) -> None:
        self.last, self._shown = value, self.write.pieces(value)
        self.add(reason, "given", left, sign, value, *after)

    def then(self, value: sp.Expr, reason: str, check: Check, sign: str = "=", *after: str) -> None:
        """Left out if it reads as the line before does."""
        self.last = value
        if (shown := self.write.pieces(value)) != self._shown or check == "failed":
            self._shown = shown
            self.add(reason, check, sign, value, *after)

    def equals(self, value: sp.Expr, reason: str) -> None:
        self.then(value, reason, checks.equal(self.meant(self.last), self.meant(value)))

    def equals_but_for_a_constant(
        self, value: sp.Expr, reason: str, unknowns: Collection[sp.Symbol]
    ) -> None:
        sides = self.meant(self.last), self.meant(value)
        check = checks.equal_but_for_a_constant(*sides, unknowns)
        self.then(value, reason, check, "=", CONSTANT)

    def equation(
        self, left: sp.Expr, right: sp.Expr, reason: str, factor: sp.Expr = sp.S.One
    ) -> None:
        """The equation before, whose sides differ by `last`, after multiplying it by `factor`."""
        check = checks.equal(self.meant(self.last * factor), self.meant(left - right))
        self.last = left - right
        if (shown := _set(self.write, (left, "=", right))) != self._shown or check == "failed":
            self._shown = shown
            self.add(reason, check, left, "=", right)


@lru_cache(maxsize=4096)
def _in_row(symbol: sp.Symbol, row: int) -> sp.Symbol:
    return sp.Dummy()


def _set(write: Notation, parts: Sequence[str | sp.Expr | Pieces]) -> Pieces:
    pieces: list[str] = []
    for part in filter(lambda part: part != "", parts):
        first, *rest = (
            (part,)
            if isinstance(part, str)
            else part
            if isinstance(part, tuple)
            else write.pieces(part)
        )
        if pieces and pieces[-1] in ("=", r"\propto", r"\approx", r"\sim"):
            first = f"{pieces.pop()} {first}"
        pieces += [first, *rest]
    return tuple(pieces)


def product(*factors: sp.Expr) -> sp.Expr:
    """With nothing multiplied out or cancelled."""
    flat = (part for factor in factors for part in sp.Mul.make_args(factor) if part != 1)
    return sp.Mul(*sorted(flat, key=lambda part: not part.is_Number), evaluate=False)


def total(terms: Iterable[sp.Expr]) -> sp.Expr:
    """With like terms left apart."""
    return sp.Add(*(term for term in terms if term != 0), evaluate=False)


def ratio(top: sp.Expr, bottom: sp.Expr) -> sp.Expr:
    return product(top, sp.Pow(bottom, -1, evaluate=False)) if bottom != 1 else sp.S(top)


def each_shape(
    items: Sequence[tuple[T, sp.Basic, Sequence[str]]], work: Callable[[T], Iterable[Lines]]
) -> Iterator[Lines]:
    """Each item has its formulas and subjects. Of many that differ by name alone, one is worked."""
    groups = defaultdict(list)
    for item, formulas, subjects in items:
        symbols = sorted(formulas.free_symbols, key=str)
        groups[
            formulas.xreplace({s: sp.Symbol(f"{s.name[0]}{at}") for at, s in enumerate(symbols)})
        ].append((item, subjects))
    for group in groups.values():
        if len(group) <= MOST_WORKED_ALIKE:
            yield from (lines for item, _ in group for lines in work(item))
            continue
        for lines in work(group[0][0]):
            lines.subjects = [subject for _, subjects in group for subject in subjects]
            lines.note += f" The other {len(group) - 1} differ from this one only in their names."
            yield lines


def _ranges(indices: Sequence[Index]) -> list[str]:
    return [r"\qquad (" + r";\;\; ".join(index.latex for index in indices) + ")"] if indices else []


def condensed(formulas: Iterable[Formula], likewise: int = LEAST_LIKEWISE) -> list[Formula]:
    """Like formulas once, with indices; or if they differ by name, the first with the names."""
    every = list(dict.fromkeys(formulas))
    texts = [PIECE.join(formula.symbols) for formula in every]
    # A few lines with numbers of their own are easier to read apart.
    general = with_indices(texts, LEAST_LIKEWISE if any(f.numbers for f in every) else 2)
    texts = [PIECE.join([one.text, *_ranges(one.indices)]) for one in general]
    shown = []
    for places, others in with_names(texts, likewise):
        members = [every[member] for place in places for member in general[place].members]
        numbers = [p for one in members for p in (*one.pieces(True)[:-1], _spaced(one))]
        numbers[-1] = members[-1].pieces(True)[-1]
        has_numbers = any(member.numbers for member in members)
        symbols = tuple(texts[places[0]].split(PIECE))
        shown.append(Formula(symbols, tuple(numbers) * has_numbers, members[0].caption))
        shown += [Formula(tuple(others))] if others else []
    if len(shown) > MOST_FORMULAS:
        rest = Formula((r"\dots",), caption=f"And {len(shown) - MOST_FORMULAS} more of these:")
        return [*shown[:MOST_FORMULAS], rest]
    return shown


def _spaced(formula: Formula) -> str:
    return rf"{formula.pieces(True)[-1]},\qquad"


def workings(every: Iterable[Lines]) -> tuple[Working, ...]:
    """Like ones once. Each was checked, and a line has the weakest check of those it stands for."""
    written = [one for one in every if one.lines]
    texts = [LINE.join(PIECE.join(line.formula.symbols) for line in one.lines) for one in written]
    general, found = with_indices(texts), []
    for places, others in with_names([one.text + str(len(one.indices)) for one in general], 2):
        members = [written[member] for place in places for member in general[place].members]
        shown, first, lines = general[places[0]], members[0], []
        for row, text in enumerate(shown.text.split(LINE)):
            line = first.lines[row]
            if line.check != "given":
                line = replace(line, check=checks.weakest(one.lines[row].check for one in members))
            if shown.indices:
                pieces = (*text.split(PIECE), *_ranges(() if row else shown.indices))
                line = replace(line, formula=Formula(pieces, caption=line.formula.caption))
            lines.append(line)
        if others:
            reason = "The others differ only in their names."
            check = checks.weakest(x.check for x in lines if x.check != "given")
            is_checked = any(x.check != "given" for x in lines)
            lines.append(
                Line(Formula(tuple(others), caption=reason), check if is_checked else "given")
            )
        subjects = list(dict.fromkeys(name for one in members for name in one.subjects))
        if len(subjects) > 2:
            subjects = list(dict.fromkeys(re.sub(r"\[\d+\]", "", name) for name in subjects))
        if len(subjects) > MOST_SUBJECTS:
            subjects = [*subjects[:2], f"{len(subjects) - 2} more"]
        found.append(Working(first.title.format(words(subjects)), tuple(lines), first.note.strip()))
    if len(found) > MOST_WORKINGS:
        told = f"{len(found) - MOST_WORKINGS} more are worked in the same way, and are left out."
        last = found[MOST_WORKINGS - 1]
        found[MOST_WORKINGS - 1 :] = [replace(last, note=f"{last.note} {told}".strip())]
    return tuple(found)


def words(items: Sequence[str]) -> str:
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} and {items[-1]}"
