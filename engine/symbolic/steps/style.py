"""The symbols that a model's formulas are written in, and small builders of formulas and steps."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import sympy as sp

from engine.symbolic.algebra.mobius import K
from engine.symbolic.algebra.model import Model
from engine.symbolic.algebra.notation import Notation, Pieces, indexed, name_latex, subscripted
from engine.symbolic.algebra.typed import Typed, as_typed, typed_decimals
from engine.symbolic.results import Claim, Formula, Status, Step, Table
from engine.symbolic.steps.lines import Lines, workings

TOTAL = sp.Symbol("n")
UNCONFIRMED = "The exact check did not succeed."


class Style:
    """`plain` writes counts and parameters, `hatted` expected counts, `current` the k-th iterate.

    `legend` explains each symbol that could not be made from its name.
    """

    def __init__(self, model: Model) -> None:
        self.model, spec = model, model.spec
        self.legend: list[str] = []
        self._names: dict[sp.Symbol, str] = {}
        self._letters: dict[str, str] = {}
        for row, symbol in enumerate(model.parameters, 1):
            self._name(symbol, _parameter(model, symbol), "theta", row, "parameter")
        self._cells = model.statistics if model.counts else ()
        for head, what, symbols in (("x", "cell", self._cells), ("y", "category", model.counts)):
            for row, symbol in enumerate(symbols, 1):
                name = model.names[symbol]
                numbered = re.fullmatch("[a-zA-Z]_?[0-9]+", name)
                latex = name_latex(name) if numbered else subscripted(head, name)
                self._name(symbol, latex, head, row, what)
        for symbol in () if self._cells else model.statistics:
            name = model.names[symbol]
            self._names[symbol] = self.letter(indexed(name[0], re.findall("[0-9]+", name)))
        self.k = self.letter("k")
        texts = [
            *(cell.probability for cell in spec.cells),
            *(text for c in spec.components for text in (c.weight, c.distribution)),
            *(text for statement in spec.statements for text in statement.distributions),
            *(parameter.prior for parameter in spec.parameters),
        ]
        letters = {K: self.k, TOTAL: self.letter("n")}
        self.plain = Notation(self._names | letters, typed_decimals(texts))

    def typed(self, text: str, write: Notation) -> Typed:
        """A formula in the parameters, as the user typed it."""
        symbols = {self.model.names[symbol]: symbol for symbol in self.model.parameters}
        return as_typed(text, lambda name, _: write(symbols[name]))

    def logs(self, value: sp.Expr) -> dict[sp.Expr, int]:
        """A probability's factors and their powers: the user's own, unless others are plainer."""
        found: dict[sp.Expr, int] = defaultdict(int)
        for own, power in (part.as_base_exp() for part in sp.Mul.make_args(value)):
            scale, factors = self.model.region.factorise(own)
            numbers = (n for factor in factors for n in factor.as_coefficients_dict().values())
            # Clearing the user's decimals leaves numbers that they would not recognise.
            strange = self.plain.decimals and max(map(abs, numbers), default=0) > 1
            shorter = sp.count_ops(own) < sum(map(sp.count_ops, factors))
            for factor, times in (
                {own: 1} if scale > 0 and (strange or shorter) else factors
            ).items():
                found[factor] += power * times
        return found

    def weights(self, logs: Iterable[tuple[sp.Expr, sp.Expr]]) -> dict[sp.Expr, sp.Expr]:
        """Σ weight·log(base) as the weight of each of those factors."""
        found: dict[sp.Expr, sp.Expr] = defaultdict(int)
        for weight, base in logs:
            for factor, power in self.logs(base).items():
                found[factor] += power * weight
        return {factor: weight for factor, weight in found.items() if weight != 0}

    def letter(self, wanted: str) -> str:
        """A symbol of our own, marked if the user has taken it."""
        if wanted not in self._letters:
            head, *rest = wanted.partition("_")
            marked = (rf"\{mark}{{{head}}}{''.join(rest)}" for mark in ("tilde", "bar"))
            self._letters[wanted] = next(
                n for n in (wanted, *marked) if n not in self._names.values()
            )
        return self._letters[wanted]

    @cached_property
    def hatted(self) -> Notation:
        hats = {cell: re.sub("^([^_]+)", r"\\hat{\1}", self._names[cell]) for cell in self._cells}
        return self.plain.renamed(hats)

    @cached_property
    def current(self) -> Notation:
        return self.hatted.renamed({s: self.at(s, self.k) for s in self.model.parameters})

    @property
    def theta(self) -> str:
        """All the parameters."""
        first, *others = self.model.parameters
        return self.letter(r"\theta") if others else self._names[first]

    @property
    def definition(self) -> list[Formula]:
        """Of `theta`, where that stands for several parameters."""
        first, *others = listed([self._names[symbol] for symbol in self.model.parameters])
        pieces = (self.theta, f"= ( {first}", *others, ")")
        return [Formula(pieces, caption="The parameters together:")] if others else []

    def at(self, symbol: sp.Symbol, step: object) -> str:
        return f"{self._names[symbol]}^{{[{step}]}}"

    def star(self, symbol: sp.Symbol) -> str:
        return rf"{self._names[symbol]}^{{\ast}}"

    def _name(self, symbol: sp.Symbol, latex: str | None, head: str, row: int, what: str) -> None:
        if latex is None or latex in self._names.values():
            taken = self._names.values()
            names = (f"{head}{number}" for number in range(row, row + len(taken) + 1))
            name = next(name for name in names if name_latex(name) not in taken)
            latex = str(name_latex(name))
            self.legend.append(f"{name} stands for the {what} “{self.model.names[symbol]}”.")
        self._names[symbol] = latex


def _parameter(model: Model, symbol: sp.Symbol) -> str | None:
    """A statement's w[1] has its index as a subscript."""
    head, *indices = re.findall(r"\w+", model.names[symbol])
    return name_latex(head) if model.is_exact else indexed(head, indices)


def equation(
    left: str,
    notation: Notation,
    value: sp.Expr,
    numbers: sp.Expr | Mapping[sp.Symbol, sp.Expr] | None = None,
    caption: str = "",
) -> Formula:
    """`numbers` is the value with the data put in, or the data to put in."""
    filled = value.xreplace(numbers) if isinstance(numbers, Mapping) else numbers
    differs = filled is not None and filled != value and not filled.has(sp.nan, sp.zoo)
    return Formula(
        chain(left, notation.pieces(value)),
        chain(left, notation.pieces(filled)) if differs else (),
        caption,
    )


def chain(left: str, *sides: Pieces) -> Pieces:
    """left = one side = the next, which may break before each sign."""
    return (left, *(piece for first, *rest in sides for piece in (f"= {first}", *rest)))


def both_ways(ways: Iterable[Pieces], caption: str = "") -> Formula:
    """From a formula in symbols, then in numbers."""
    symbols, numbers = ways
    return Formula(symbols, () if numbers == symbols else numbers, caption)


def listed(items: Sequence[str]) -> Pieces:
    return (*(rf"{item},\;" for item in items[:-1]), items[-1])


def step(
    sentence: str,
    formulas: Iterable[Formula] = (),
    remarks: Iterable[str] = (),
    claims: Iterable[Claim] = (),
    table: Table | None = None,
    working: Iterable[Lines] = (),
) -> Step:
    """A step's content; the plan gives it its key and title."""
    parts = tuple(formulas), table, tuple(filter(None, remarks)), tuple(claims)
    return Step("", "", sentence, *parts, workings=workings(working))


def claim(
    statement: str,
    holds: bool,
    evidence: str,
    *formulas: Formula,
    otherwise: Status = "not established",
) -> Claim:
    """The only source of the mark "proved": `holds` must be the answer of an exact check."""
    if holds:
        return Claim(statement, "proved", evidence, formulas)
    failed = otherwise == "not established"
    return Claim(statement, otherwise, UNCONFIRMED if failed else evidence, formulas)
