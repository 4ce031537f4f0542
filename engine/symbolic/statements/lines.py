"""From statements as typed to a checked model: what is hidden, and how it is found."""

import math
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, NoReturn

import numpy as np
import sympy as sp

from engine.numerals import shortened
from engine.symbolic.algebra import checking
from engine.symbolic.algebra.functions import logistic
from engine.symbolic.algebra.identities import vanishes
from engine.symbolic.numeric.latent import RandomVariable, Sheet, active_rows
from engine.symbolic.numeric.sheets import with_unseen
from engine.symbolic.spec import ModelError, ModelSpec, Place, StatementSpec
from engine.symbolic.statements import sheet as sheets
from engine.symbolic.statements import units
from engine.symbolic.statements.laws import Call
from engine.symbolic.statements.line import Line as Line
from engine.symbolic.statements.parameters import ParameterSet, rooms_of
from engine.symbolic.statements.parsing import mentioned, parse_distribution

MOST_CONFIGURATIONS = 512
MOST_VALUES = 50
# Those whose missing values have expected statistics in closed form.
IMPUTED = {"Normal", "LogNormal", "Exponential", "Bernoulli", "Binomial", "Categorical", "Poisson"}


class Statements:
    """The variables, their data and the part that each plays in the E-step."""

    def __init__(self, spec: ModelSpec) -> None:
        self.spec, self.parameters = spec, ParameterSet(spec)
        checking.check_names("model", [row.name for row in spec.statements])
        self.columns = sheets.TableColumns(spec.table)
        self.lines: list[Line] = []
        self.column_names: list[str] = []
        self._ends: list[tuple[Any, Any]] = []
        self._calls: dict[Any, Call] = {}
        for row, statement in enumerate(spec.statements):
            self._add(statement, row)
        self.symbols = [sp.Symbol(f"c{index:03}") for index in range(len(self.column_names))]
        chains = [line for line in self.lines if line.is_chain]
        for other in chains[1:]:
            other.refuse("a model can have one Markov chain.", "first")
        self.chain = next(iter(chains), None)
        self._make_sheet()
        self._assign_roles()

    @property
    def variables(self) -> list[RandomVariable]:
        return [
            RandomVariable(line.column, line.role, line.parents, line.level, line.is_chain)
            for line in self.lines
        ]

    @property
    def numbers(self) -> list[Line]:
        """The variables that are integrated out."""
        return [line for line in self.lines if line.role == "continuous"]

    @property
    def cuts(self) -> list[Line]:
        return [line for line in self.lines if line.statement and line.statement.truncated]

    def is_unseen(self, line: Line) -> bool:
        """Whether it is hidden, or some of its cells are not one number."""
        sheet = self.sheet
        return line.column is None or bool(
            (sheet.low[line.column] != sheet.high[line.column]).any()
        )

    def is_vague(self, line: Line) -> bool:
        """Whether some of its cells are intervals."""
        return line.column is not None and bool(
            (self.sheet.low[line.column] < self.sheet.high[line.column]).any()
        )

    def _index(self, name: str) -> int | None:
        return next((index for index, line in enumerate(self.lines) if line.name == name), None)

    def _column(self, name: str, low: Any, high: Any) -> int:
        if name not in self.column_names:
            self.column_names.append(name)
            self._ends.append((low, high))
        return self.column_names.index(name)

    def _add(self, statement: StatementSpec, row: int) -> None:
        line, columns = Line(statement.name, statement, row), self.columns
        if line.name in self.parameters.values:
            line.refuse("a parameter has this name too.", "name")
        found = [mentioned(text) for text in (*statement.distributions, statement.first)]
        line.uses = tuple(
            dict.fromkeys(
                [*(n for names, _ in found for n in names), *filter(None, [statement.by])]
            )
        )
        indices = {statement.by}.union(*(inside for _, inside in found))
        later = {other.name for other in self.spec.statements[row:]} - {"previous"}
        for name in (*line.uses, *statement.truncated):
            if name in later and name not in self.parameters.values:
                line.refuse(f"'{name}' is not defined yet; a line may use only the lines above it.")
            if (
                name in columns.cells
                and name not in self.parameters.values
                and self._index(name) is None
            ):
                self._add_covariate(name, name in indices)
        if "previous" in line.uses and not statement.first and "previous" not in columns.cells:
            line.refuse("a Markov chain also needs first, the distribution in its first row.")
        if (len(statement.distributions) != 1 and not statement.by) or not statement.distributions:
            line.refuse("give one distribution, or say with by what chooses among them.")
        line.parents = tuple(i for name in line.uses if (i := self._index(name)) is not None)
        for parent in (self.lines[index] for index in line.parents):
            if parent.name in indices and not parent.values:
                line.refuse(
                    f"'{parent.name}' has no short list of values, so it cannot be an index."
                )
            parent.role = "finite" if parent.name in indices else parent.role
        if statement.by and self._index(statement.by) is None:
            line.refuse(f"there is no variable or column '{shortened(statement.by)}'.", "by")
        line.values = self._values(line)
        if statement.first:
            self._check_chain(line)
        if statement.truncated and line.name not in columns.cells:
            # All that is known of a hidden value is then that it lies in the range.
            line.column = self._column(line.name, *[np.full(len(columns.numbers), np.nan)] * 2)
        if line.name in columns.cells:
            if line.values and columns.has_words(line.name):
                line.levels, codes = columns.levels(line.name)
                if len(line.levels) > len(line.values):
                    line.refuse(
                        f"its column has {len(line.levels)} different words, but it can take "
                        f"{len(line.values)} values."
                    )
                line.column = self._column(line.name, *[codes - 1 + line.values[0]] * 2)
            else:
                line.column = self._column(line.name, *columns.ends(line.name))
        self.lines.append(line)

    def _check_chain(self, line: Line) -> None:
        if not line.values:
            line.refuse(
                "a Markov chain needs a few states, as Categorical gives. For a value that depends "
                "on the one seen before it, add a column of those."
            )
        line.role = "finite"

    def _add_covariate(self, name: str, is_index: bool) -> None:
        columns, levels = self.columns, list[str]()
        if is_index and columns.has_words(name):
            levels, values = columns.levels(name)[0], columns.groups(name) + 1.0
        else:
            values = columns.exact(name)
        column = self._column(name, values, values)
        if is_index:
            columns.refuse(name, values % 1 != 0, "this column is an index, so it must be whole.")
            seen = tuple(map(int, np.unique(values)))
            self.lines.append(Line(name, None, 0, column, "finite", (), seen, levels))

    def _values(self, line: Line) -> tuple[int, ...]:
        """All the values that a variable can take, or none if they are many or not whole."""
        listed = [index for index in line.parents if self.lines[index].role == "finite"]
        if math.prod(len(self.lines[index].values) for index in listed) > MOST_CONFIGURATIONS:
            self._refuse_size(line)
        values: set[int] = set()
        for chosen in product(*(self.lines[index].values for index in listed)):
            law = self._call(line, dict(zip(listed, chosen, strict=True)), 1, True).law
            ends = law.lowest, law.highest
            if not (
                law.whole
                and all(end.is_Integer for end in ends)
                and ends[1] - ends[0] < MOST_VALUES
            ):
                return ()
            values |= set(range(ends[0], ends[1] + 1))
        return tuple(sorted(values))

    def _refuse_size(self, line: Line) -> NoReturn:
        line.refuse(
            f"the finite variables have more combinations than the limit of {MOST_CONFIGURATIONS}."
        )

    def _call(
        self,
        line: Line,
        values: Mapping[int, int],
        previous: int | None = None,
        rough: bool = False,
    ) -> Call:
        """A line's distribution, given the finite variables and the chain's last state, if any."""
        statement, own = line.statement, {i: values[i] for i in line.parents if i in values}
        assert statement is not None
        key = line.name, tuple(own.items()), previous, rough
        if key in self._calls:
            return self._calls[key]
        names: dict[str, Any] = {
            name: sp.Symbol(f"c{index:03}") for index, name in enumerate(self.column_names)
        }
        names = {name: sp.Dummy() for name in self.columns.cells} | names
        for index, other in enumerate(self.lines):
            if index in own:
                names[other.name] = sp.Integer(own[index])
            elif other.column is None or other.role == "continuous":
                names[other.name] = other.symbol
        names |= self.parameters.values
        names |= (
            {} if previous is None or not statement.first else {"previous": sp.Integer(previous)}
        )
        text, part = statement.distributions[0], "distributions"
        if statement.first and previous is None:
            text, part = statement.first, "first"
        elif statement.by:
            chooser = self._index(statement.by)
            assert chooser is not None
            options = self.lines[chooser].values
            if len(options) != len(statement.distributions):
                line.refuse(
                    f"{statement.by} has {len(options)} values, so it needs as many distributions."
                )
            text = statement.distributions[options.index(own[chooser])]
        call = parse_distribution(text, names, line.place(part))
        for (role, kind), value in zip(call.kinds, call.arguments, strict=True):
            if kind in ("fixed", "trials") and value.has(*self.parameters.free):
                line.refuse(
                    f"{call.name}'s {role} cannot depend on a parameter: it limits what can be "
                    "seen, and EM cannot move such a limit.",
                    part,
                )
        if call.name == "Categorical" and not _sum_to_one(call.arguments):
            line.refuse("these probabilities do not sum to 1.", part)
        list(rooms_of(call, line.place(part)))
        self._calls[key] = call
        return call

    def _make_sheet(self) -> None:
        columns, lines, names = self.columns, self.lines, self.column_names
        if not any(line.statement and line.name in columns.cells for line in lines):
            cause = (
                "no statement is about a column; the columns are "
                f"{shortened(', '.join(columns.cells), 200)}."
            )
            raise ModelError(cause, Place("model"))
        cells = np.array(list(zip(*self._ends, strict=True)))
        groups = units.grouped(lines, columns, names, cells)
        self.truncation = units.truncation(lines, columns, names, cells)
        sequences = units.sequences(self.chain, columns, groups) if self.chain else None
        if not self.cuts:
            self._impute(*cells)
        sheet = Sheet(cells[0], cells[1], columns.weights, groups, sequences)
        self.sheet = with_unseen(sheet, self.truncation)

    def _impute(self, low: Any, high: Any) -> None:
        """With no number hidden, a gap in a last column is an interval over all its values."""
        parents = {index for line in self.lines for index in line.parents}
        if self.chain or any(
            line.column is None
            or (index in parents and not line.values and (low != high)[line.column].any())
            for index, line in enumerate(self.lines)
        ):
            return
        for index, line in enumerate(self.lines):
            laws = {call.name for key, call in self._calls.items() if key[0] == line.name}
            if index not in parents and line.statement and laws <= IMPUTED:
                known = [self.lines[parent].column or 0 for parent in line.parents]
                gaps = np.isnan(low[line.column]) & (low[known] == high[known]).all(0)
                low[line.column, gaps], high[line.column, gaps] = -np.inf, np.inf

    def _assign_roles(self) -> None:
        active, (low, high) = (
            active_rows(self.variables, self.sheet),
            (self.sheet.low, self.sheet.high),
        )
        for index, line in enumerate(self.lines):
            children = [i for i, other in enumerate(self.lines) if index in other.parents]
            if line.name not in self.columns.cells and not children:
                hint = sheets.suggestion(line.name, list(self.columns.cells))
                line.refuse(f"no column has this name, and no later line uses it; {hint}", "name")
            needed = np.any([active[i] for i in children], 0)
            unseen = line.column is None or (needed & (low != high)[line.column]).any()
            if line.role == "finite" or (
                line.values and children and (unseen or len(line.values) == 2)
            ):
                line.role = "finite"
            elif unseen:
                line.role = "continuous"
        for line in (self.lines[index] for index in (self.chain.parents if self.chain else ())):
            if self.chain and line.role == "continuous" and not line.per:
                self.chain.refuse(
                    f"a chain cannot use '{line.name}', a number that is unseen in a row."
                )


def _sum_to_one(chances: Sequence[sp.Expr]) -> bool:
    total = sp.Add(*chances).replace(
        logistic, lambda z: 1 - logistic(-z) if z.could_extract_minus_sign() else logistic(z)
    )
    return vanishes(total - 1)
