"""What a fitted model says about its own rows, and about any others."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TextIO

import numpy as np
from scipy import special

from engine.arrays import Floats, Ints
from engine.em.loop import quietly
from engine.numerals import plain
from engine.spreadsheets import write_rows
from engine.symbolic.numeric.latent import Sheet, Structure, Term
from engine.symbolic.numeric.statements import StatementProblem, StatementProgram
from engine.symbolic.spec import TableSpec

# The means that a law's `shape` gives only roughly.
MEANS = {
    "Weibull": lambda shape, scale: scale * special.gamma(1 + 1 / shape),
    "LogNormal": lambda mu, sigma: np.exp(mu + sigma**2 / 2),
}


@dataclass(frozen=True)
class NamedVariable:
    """`values` are all that it can take, if they are few, and `levels` the words for them.

    One that is not `modelled` is a column that serves as an index.
    """

    name: str
    values: tuple[int, ...]
    levels: tuple[str, ...]
    modelled: bool

    def word(self, value: float) -> str:
        """A column of words is numbered from the variable's least value."""
        place = int(value) - min(self.values, default=0)
        return self.levels[place] if place < len(self.levels) else plain(value, 12)


@dataclass(frozen=True, eq=False)
class RowFit:
    """Variables and columns are given by their places. Cells are arrays (columns, rows).

    `headings` name the columns that the model uses, `numbers` are its rows' places in `table`,
    and `per` is the column of the finest groups that share a draw.
    """

    program: StatementProgram
    point: Floats
    variables: tuple[NamedVariable, ...]
    headings: tuple[str, ...]
    table: TableSpec
    numbers: Ints
    per: str = ""

    @cached_property
    def problem(self) -> StatementProblem:
        return self.program.problem()

    @property
    def structure(self) -> Structure:
        return self.problem.structure

    @cached_property
    def sheet(self) -> Sheet:
        """Only the rows that are data, with NaN in every gap, and only the finest groups."""
        seen = self.problem.seen
        low, high = seen.low, seen.high
        first, last = self.seen_ranges(low)
        gaps = (low <= np.fmax(first, -np.inf)) & (high >= np.fmin(last, np.inf))
        low, high = (np.where(gaps, np.nan, end) for end in (low, high))
        return Sheet(low, high, seen.weights, None if seen.groups is None else seen.groups[-1])

    @cached_property
    def exact(self) -> Floats:
        """The cells that are one number, and NaN for the others."""
        return np.where(self.sheet.low == self.sheet.high, self.sheet.low, np.nan)

    @cached_property
    def responses(self) -> dict[int, int]:
        """The column of each variable that is modelled and seen, and is not a chain's state."""
        pairs = zip(self.variables, self.structure.variables, strict=True)
        return {
            index: own.column
            for index, (named, own) in enumerate(pairs)
            if named.modelled and own.column is not None and not own.is_chain
        }

    @property
    def is_chain(self) -> bool:
        return self.structure.chain is not None

    @property
    def has_independent_rows(self) -> bool:
        """And none that were never seen."""
        return not (self.is_chain or self.per) and self.problem.sheet.totals is None

    @cached_property
    def finite_columns(self) -> dict[int, NamedVariable]:
        """Those that hold one of a few values, as an index or an item does."""
        pairs = zip(self.variables, self.structure.variables, strict=True)
        return {
            own.column: named
            for named, own in pairs
            if own.column is not None and (own.role == "finite" or named.levels)
        }

    def given(self, variable: int) -> list[int]:
        """The columns that a variable's distribution is conditional on."""
        own = self.structure.variables
        known = {index for index in self.ancestors(variable) if own[index].role != "finite"}
        drawn = {
            own[i].column
            for i, named in enumerate(self.variables)
            if named.modelled and i not in known
        }
        return [column for column in range(len(self.headings)) if column not in drawn]

    def laws(self, variable: int) -> dict[str, bool]:
        """The names of its distributions, and whether each gives whole numbers."""
        return {term.law: term.whole for term in self.terms(variable)}

    def trials(self, variable: int, cells: Floats) -> Floats | None:
        """Of a binomial variable in rows with these cells, if they are known; else None."""
        if self.laws(variable).keys() - {"PointMass"} != {"Binomial"}:
            return None
        term = next(term for term in self.terms(variable) if term.law == "Binomial")
        trials = term.shape(self.point, cells, defaultdict(lambda: np.nan), None)[1]
        return np.where(trials, trials, np.nan) if np.isfinite(trials).any() else None

    def ancestors(self, variable: int) -> set[int]:
        parents = self.structure.variables[variable].parents
        return {*parents}.union(*map(self.ancestors, parents))

    def terms(self, variable: int) -> list[Term]:
        """Its distribution in each configuration."""
        terms = self.structure.terms
        return [
            next(terms[k] for k in each.terms if terms[k].variable == variable)
            for each in self.structure.configurations
        ]

    def classes(self, variable: int) -> tuple[list[str], Floats]:
        """The components of a variable's distribution, and which configurations (down) are in each
        (across). They are the values of the first finite variable behind it, hidden if any is."""
        own, configurations = self.structure.variables, self.structure.configurations
        finite = [
            index for index in sorted(self.ancestors(variable)) if own[index].role == "finite"
        ]
        if not finite:
            return [""], np.ones((len(configurations), 1))
        index = min(finite, key=lambda index: own[index].column is not None)
        named, values = self.variables[index], [each.values[index] for each in configurations]
        names = [f"{named.name} = {named.word(value)}" for value in named.values]
        return names, np.equal.outer(values, named.values).astype(float)

    @cached_property
    def posterior(self) -> Floats:
        """Each configuration's chance (down) in each row."""
        return self.problem.chances(self.point)

    @cached_property
    def shares(self) -> Floats:
        """Each configuration's share of the data."""
        return self.posterior @ self.sheet.weights / self.sheet.weights.sum()

    def expected(self, variable: int) -> Floats:
        """A variable's mean in each row, given what was seen."""
        return self.problem.means(self.point, variable)

    def joint(self, low: Floats, high: Floats) -> Floats:
        """See `StatementProblem.joint`."""
        return self.problem.joint(self.point, low, high)

    def seen_ranges(self, cells: Floats) -> Floats:
        """(2, columns, rows): the ends between which such rows are seen; NaN without truncation."""
        truncation, ends = self.problem.truncation, np.full((2, *cells.shape), np.nan)
        for column, own in zip(truncation.columns, truncation.ranges(cells), strict=True):
            ends[:, column] = own
        return ends

    @quietly
    def moments(self, variable: int, cells: Floats, rows: Ints | None = None) -> Floats:
        """(2, configurations, rows): a variable's mean and rough spread in rows with these cells.

        A hidden number is at its own mean, or at the one that it has in these `rows` of the data.
        A binomial count is a share of its `trials`.
        """
        own = self.structure.variables
        numbers = [i for i in sorted(self.ancestors(variable)) if own[i].role == "continuous"]
        hidden = {} if rows is None else {i: self.expected(i)[rows] for i in numbers}
        trials, found = self.trials(variable, cells), []
        unit = np.ones(cells.shape[1]) * (1 if trials is None else trials)
        for place, term in enumerate(self.terms(variable)):
            u: dict[int, Any] = dict(hidden)
            for number in (number for number in numbers if number not in hidden):
                u[number] = self.terms(number)[place].shape(self.point, cells, u, None)[2]
                if (column := own[number].column) is not None:
                    u[number] = np.where(np.isfinite(cells[column]), cells[column], u[number])
            mean, spread = term.shape(self.point, cells, u, None)[2:]
            if term.law in MEANS:
                mean = MEANS[term.law](*term.arguments(self.point, cells, u, None))
            found.append([mean / unit, spread / unit])
        return np.swapaxes(found, 0, 1)

    def hidden_values(self) -> dict[str, Floats]:
        """A finite variable's likeliest value and chances; the mean of any other unseen one."""
        found, sheet = {}, self.sheet
        for index, (named, own) in enumerate(
            zip(self.variables, self.structure.variables, strict=True)
        ):
            if own.column is not None and (sheet.low[own.column] == sheet.high[own.column]).all():
                continue
            if own.role == "finite":
                values = [each.values[index] for each in self.structure.configurations]
                chances = np.equal.outer(named.values, values) @ self.posterior
                for value, row in zip(named.values, chances, strict=True):
                    found[f"P({named.name} = {value})"] = row
                found[f"Likeliest {named.name}"] = np.take(named.values, chances.argmax(0))
            else:
                found[f"Expected {named.name}"] = self.expected(index)
        return found

    def write_hidden_values(self, stream: TextIO) -> Iterator[None]:
        """As CSV: each row's number, its hidden values, and its own cells."""
        numbers = {"row": self.numbers + 1} | self.hidden_values()
        found, table = list(numbers.values()), self.table

        def cell(row: int, column: int) -> str:
            if column >= len(found):
                return table.columns[column - len(found)][self.numbers[row]]
            return "NA" if np.isnan(value := found[column][row]) else plain(float(value), 10)

        return write_rows(stream, [*numbers, *table.names], cell, range(len(self.numbers)), ",")
