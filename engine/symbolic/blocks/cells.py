"""A multinomial sample whose cells are seen only in sums, and some perhaps not at all."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import sympy as sp

from engine.symbolic.algebra.functions import share_of_power, xlogy
from engine.symbolic.algebra.source import Source, derivatives
from engine.symbolic.blocks.interface import ExactBlock, Formulas, Logs, ScriptPart, denominators
from engine.symbolic.numeric.cells import CompiledCells
from engine.symbolic.script.code import Code
from engine.symbolic.spec import CheckKind, in_formulas

MOST_UNKNOWNS_FACTORED = 5


@dataclass(frozen=True)
class Category:
    count: sp.Symbol
    cells: tuple[sp.Symbol, ...]


@dataclass(frozen=True, eq=False)
class Cells(ExactBlock):
    """The statistics are the cells' counts, and `cells` has each one's probability.

    The data count the `categories`. Objects in the `unseen` ones were never recorded, so their
    number is negative binomial (Dempster, Laird & Rubin 1977, section 4.2).
    """

    names: Mapping[sp.Symbol, str]
    cells: Mapping[sp.Symbol, sp.Expr]
    categories: tuple[Category, ...]
    unseen: tuple[Category, ...] = ()
    name: str = ""

    @property
    def statistics(self) -> tuple[sp.Symbol, ...]:
        return tuple(self.cells)

    @property
    def q(self) -> tuple[Logs, sp.Expr]:
        return [(cell, value) for cell, value in self.cells.items() if value != 0], sp.S.Zero

    @property
    def likelihood(self) -> tuple[Logs, sp.Expr]:
        return [(self.counts[y], chance) for y, chance in self.probabilities.items()], sp.S.Zero

    @property
    def divisors(self) -> list[sp.Expr]:
        return denominators([*self.cells.values()]) + [self.seen_chance] * bool(self.unseen)

    @cached_property
    def counts(self) -> dict[sp.Symbol, sp.Integer]:
        pairs = zip(self.categories, self.data.counts, strict=True)
        return {category.count: sp.Integer(int(count)) for category, count in pairs}

    @cached_property
    def count_of(self) -> dict[sp.Symbol, sp.Symbol]:
        """For each cell that is seen, its category."""
        owners = {cell: category.count for category in self.categories for cell in category.cells}
        return {cell: owners[cell] for cell in self.cells if cell in owners}

    @cached_property
    def seen_chance(self) -> sp.Expr:
        """As the sum of the seen cells: no term cancels another."""
        return sp.Add(*map(self.cells.get, self.count_of)) if self.unseen else sp.S.One

    @cached_property
    def _over_seen(self) -> Mapping[sp.Symbol, sp.Expr]:
        """Each cell's probability over `seen_chance`."""
        return self._over(list(self.count_of), list(self.cells)) if self.unseen else self.cells

    @cached_property
    def probabilities(self) -> dict[sp.Symbol, sp.Expr]:
        return {c.count: sp.Add(*map(self._over_seen.get, c.cells)) for c in self.categories}

    @cached_property
    def shares(self) -> dict[sp.Symbol, sp.Expr]:
        """Each seen cell's probability given its category."""
        shares: dict[sp.Symbol, sp.Expr] = {}
        for category in self.categories:
            shares |= self._over(category.cells, category.cells)
        return {cell: shares[cell] for cell in self.count_of}

    def _over(
        self, below: Sequence[sp.Symbol], above: Sequence[sp.Symbol]
    ) -> dict[sp.Symbol, sp.Expr]:
        """Each cell `above` over the sum of those `below`, with common factors cancelled."""
        factored = [self.region.factorise(self.cells[cell]) for cell in below]
        powers = [factors for constant, factors in factored if constant]
        if not powers:
            return dict.fromkeys(above, sp.S.Zero)
        common = sp.Mul(*(f ** min(own.get(f, 0) for own in powers) for f in set().union(*powers)))
        common *= sp.gcd_list([constant for constant, _ in factored])
        parts = {cell: self.region.factored(self.cells[cell] / common) for cell in above}
        # Multiplied out, a sum of products is long, and loses its accuracy in floats.
        summed = sp.Add(*(sp.Mul(*parts[cell].as_coeff_Mul()) for cell in below))
        whole = self.shortest(summed)
        if whole is summed:
            return {cell: part / whole for cell, part in parts.items()}
        return {cell: self.region.factored(part / whole) for cell, part in parts.items()}

    def shortest(self, value: sp.Expr) -> sp.Expr:
        """Factored, unless it is shorter as it stands."""
        if len(value.free_symbols) > MOST_UNKNOWNS_FACTORED and value.is_Add:
            return value
        return min(self.region.factored(value), value, key=sp.count_ops)

    @cached_property
    def _multiples(self) -> dict[sp.Symbol, tuple[sp.Expr, sp.Expr]]:
        """Each cell's expected count, as a known count and a factor."""
        return {
            cell: (self.count_of[cell], self.shares[cell])
            if cell in self.count_of
            else (sp.Add(*self.counts), self._over_seen[cell])
            for cell in self.cells
        }

    @cached_property
    def expected(self) -> dict[sp.Symbol, sp.Expr]:
        return {cell: count * factor for cell, (count, factor) in self._multiples.items()}

    @property
    def expected_with_data(self) -> Formulas:
        return {cell: value.xreplace(self.counts) for cell, value in self.expected.items()}

    @cached_property
    def seen_counts(self) -> dict[sp.Symbol, sp.Integer]:
        return {
            cell: share * self.counts[self.count_of[cell]]
            for cell, share in self.shares.items()
            if share.is_Integer
        }

    @property
    def totals(self) -> list[sp.Expr]:
        return [sp.Add(*self.count_of), sp.Add(*self.counts)]

    @property
    def splits(self) -> dict[sp.Expr, list[sp.Symbol]]:
        groups = {category.count: category.cells for category in self.categories}
        if self.unseen:
            groups = {
                sp.Add(*self.counts) / self.shortest(self.seen_chance): self.statistics
            } | groups
        return {count: [x for x in own if self.cells[x] != 0] for count, own in groups.items()}

    @property
    def targets(self) -> dict[str, sp.Expr]:
        return {self.names[cell]: value for cell, value in self.expected.items()}

    def named(self, kind: CheckKind) -> Iterator[tuple[str, sp.Expr]]:
        if kind == "m-step":
            for category in (*self.categories, *self.unseen):
                yield self.names[category.count], sp.Add(*category.cells)
        else:
            yield from ((self.names[count], count) for count in self.counts)
            yield from ((self.names[cell], self.count_of[cell]) for cell in self.seen_counts)
        if self.name:
            yield f"n_{in_formulas(self.name)}", self.totals[kind != "m-step"]

    def _guarded(self) -> list[sp.Expr]:
        """The E-step, in which a count of 0 adds nothing even where its probability is 0."""
        expected = []
        for count, factor in self._multiples.values():
            top, bottom = factor.as_numer_denom()
            guarded = top * share_of_power(count, bottom, 1)
            expected.append(guarded if bottom.free_symbols else count * factor)
        return expected

    def compiled(self) -> CompiledCells:
        source, t, chances = Source(), self.parameters, list(self.probabilities.values())
        source.define("cells", [t], list(map(self._over_seen.get, self.count_of)))
        source.define("categories", [t], chances)
        source.define("expect", [t, list(self.counts)], self._guarded())
        source.define("category_derivatives", [t], [(p, *derivatives(p, t)) for p in chances])
        owners = tuple(map(list(self.counts).index, self.count_of.values()))
        terms = len(self.cells) * len(t)
        return CompiledCells(source.text(), self.data, bool(self.unseen), owners, terms)

    def script(self, code: Code) -> ScriptPart:
        # On a joint boundary, rounding can leave a share just below zero.
        form = "{} = abs({})" if self.region.joint else "{} = {}"
        pairs = zip(self.cells, self._guarded(), strict=True)
        return ScriptPart(
            ["# The observed counts.", *(f"{code(y)} = {n}.0" for y, n in self.counts.items())],
            [form.format(code(cell), code(value)) for cell, value in pairs],
            code(sp.Add(*(xlogy(y, chance) for y, chance in self.probabilities.items()))),
        )
