"""A checked model in symbols. SymPy sees only our own names; `names` gives the user's."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import sympy as sp

from engine.symbolic.algebra.families import FAMILIES, Distribution
from engine.symbolic.algebra.functions import xlogy
from engine.symbolic.algebra.region import Region
from engine.symbolic.numeric.program import Data, Summand
from engine.symbolic.spec import ModelSpec

MOST_UNKNOWNS_FACTORED = 5


def symbols(letter: str, count: int) -> tuple[sp.Symbol, ...]:
    """Numbered so that SymPy's alphabetical order is the user's order."""
    return tuple(sp.Symbol(f"{letter}{index:03}") for index in range(count))


def _denominators(values: Iterable[sp.Expr]) -> list[sp.Expr]:
    return sorted({p.base for value in values for p in value.atoms(sp.Pow) if p.exp < 0}, key=str)


@dataclass(frozen=True)
class Model(ABC):
    """Q is Σ weight·log(base) over `logs`, plus `rest`, with weights linear in `statistics`."""

    spec: ModelSpec
    names: Mapping[sp.Symbol, str]
    parameters: tuple[sp.Symbol, ...]
    start: Mapping[sp.Symbol, sp.Rational]
    region: Region
    statistics: tuple[sp.Symbol, ...]
    logs: tuple[tuple[sp.Expr, sp.Expr], ...]
    rest: sp.Expr
    data: Data

    @cached_property
    def weights(self) -> dict[sp.Expr, sp.Expr]:
        """The weight in Q of each irreducible factor's logarithm."""
        return self._by_factor(self.logs)

    @property
    @abstractmethod
    def divisors(self) -> list[sp.Expr]:
        """What must not be 0 for the model as typed to have a meaning."""

    def _by_factor(self, logs: Iterable[tuple[sp.Expr, sp.Expr]]) -> dict[sp.Expr, sp.Expr]:
        weights: dict[sp.Expr, sp.Expr] = defaultdict(int)
        for weight, base in logs:
            for factor, power in self.region.factorise(base)[1].items():
                weights[factor] += power * weight
        return {factor: weight for factor, weight in weights.items() if weight != 0}

    @cached_property
    def q_terms(self) -> list[sp.Expr]:
        """Q, less what is free of the parameters."""
        logs = [xlogy(weight, factor) for factor, weight in self.weights.items()]
        return logs + [term for term in sp.Add.make_args(self.rest) if term.has(*self.parameters)]


@dataclass(frozen=True)
class Category:
    count: sp.Symbol
    cells: tuple[sp.Symbol, ...]


@dataclass(frozen=True)
class CellModel(Model):
    """The statistics are the cells' counts."""

    cells: Mapping[sp.Symbol, sp.Expr]
    categories: tuple[Category, ...]

    @property
    def divisors(self) -> list[sp.Expr]:
        return _denominators(self.cells.values())

    @cached_property
    def counts(self) -> dict[sp.Symbol, sp.Integer]:
        pairs = zip(self.categories, self.data.counts, strict=True)
        return {category.count: sp.Integer(int(count)) for category, count in pairs}

    @cached_property
    def probabilities(self) -> dict[sp.Symbol, sp.Expr]:
        """Of each category, as the sum of its cells: no term cancels another."""
        return {c.count: sp.Add(*(self.cells[cell] for cell in c.cells)) for c in self.categories}

    @cached_property
    def shares(self) -> dict[sp.Symbol, sp.Expr]:
        """Each cell's probability given its category, with common factors cancelled."""
        shares: dict[sp.Symbol, sp.Expr] = {}
        for category in self.categories:
            shares |= self._shares_within(category)
        return {cell: shares[cell] for cell in self.statistics}

    def _shares_within(self, category: Category) -> dict[sp.Symbol, sp.Expr]:
        factored = {cell: self.region.factorise(self.cells[cell]) for cell in category.cells}
        powers = [factors for constant, factors in factored.values() if constant]
        if not powers:
            return dict.fromkeys(category.cells, sp.S.Zero)
        common = sp.Mul(*(f ** min(own.get(f, 0) for own in powers) for f in set().union(*powers)))
        common *= sp.gcd_list([constant for constant, _ in factored.values()])
        parts = {cell: self.region.factored(self.cells[cell] / common) for cell in category.cells}
        # Multiplied out, a sum of products is long, and loses its accuracy in floats.
        summed = sp.Add(
            *(constant * rest for constant, rest in map(sp.Expr.as_coeff_Mul, parts.values()))
        )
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
    def expected(self) -> dict[sp.Symbol, sp.Expr]:
        """The E-step."""
        return {cell: self.count_of[cell] * share for cell, share in self.shares.items()}

    @cached_property
    def seen_counts(self) -> dict[sp.Symbol, sp.Integer]:
        """The counts of the cells that are not hidden."""
        known = {
            cell: value for cell, value in self.expected.items() if self.shares[cell].is_Integer
        }
        return {cell: value.xreplace(self.counts) for cell, value in known.items()}

    @cached_property
    def count_of(self) -> dict[sp.Symbol, sp.Symbol]:
        return {cell: category.count for category in self.categories for cell in category.cells}


@dataclass(frozen=True)
class Component:
    """`statistics` maps the family's own symbols (N, S, ...) to this component's."""

    weight: sp.Expr
    family: str
    arguments: tuple[sp.Expr, ...]
    distribution: Distribution
    statistics: Mapping[sp.Symbol, sp.Symbol]


@dataclass(frozen=True)
class MixtureModel(Model):
    components: tuple[Component, ...]
    summands: tuple[Summand, ...]

    @property
    def divisors(self) -> list[sp.Expr]:
        return _denominators(v for c in self.components for v in (c.weight, *c.arguments)) + [
            value
            for c in self.components
            for value, kind in zip(c.arguments, FAMILIES[c.family].arguments.values(), strict=True)
            if kind in ("positive", "chance") and value.free_symbols
        ]

    @property
    def is_censored(self) -> bool:
        return bool(self.data.censored.size)

    @property
    def locations(self) -> list[sp.Symbol]:
        """The parameters in a normal's mean but in no spread."""
        laws = [component.distribution for component in self.components]
        return [
            symbol
            for symbol in self.parameters
            if any(law.mean.has(symbol) for law in laws)
            and not any(law.deviation.has(symbol) for law in laws)
        ]
