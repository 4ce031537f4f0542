"""From statements as typed to a checked model: what is hidden, and how it is found."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import Any, NoReturn

import numpy as np
import sympy as sp

from engine.errors import InputError
from engine.numerals import shortened
from engine.symbolic.algebra import checking
from engine.symbolic.algebra.identities import vanishes
from engine.symbolic.numeric.latent import RandomVariable, Sheet, active_rows
from engine.symbolic.spec import ModelError, ModelSpec, Place, StatementSpec
from engine.symbolic.statements import sheet as sheets
from engine.symbolic.statements.laws import Call
from engine.symbolic.statements.parameters import ParameterSet, rooms_of
from engine.symbolic.statements.parsing import mentioned, parse_distribution

U = sp.Symbol("u")
MOST_CONFIGURATIONS = 512
MOST_VALUES = 50


@dataclass
class Line:
    """A variable. One with no `statement` is a column that serves as an index.

    `values` are all that it can take, if they are few, and `levels` the words that they stand for.
    """

    name: str
    statement: StatementSpec | None = None
    row: int = 0
    column: int | None = None
    role: str = "leaf"
    parents: tuple[int, ...] = ()
    values: tuple[int, ...] = ()
    levels: list[str] = field(default_factory=list)
    uses: tuple[str, ...] = ()

    @property
    def symbol(self) -> sp.Symbol:
        """What stands for it in formulas, if it is a hidden number."""
        return U

    @property
    def per(self) -> str:
        return self.statement.per if self.statement else ""

    def place(self, part: str = "distributions") -> Place:
        return Place("model", self.row, "" if part == "distributions" else part, self.name)

    def refuse(self, cause: str, part: str = "distributions") -> NoReturn:
        raise ModelError(cause, self.place(part))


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
        self.chain = self._only("first", "a model can have one Markov chain.")
        self.cut = self._only("truncated", "only one variable can be truncated.")
        self.sheet = self._sheet()
        self._assign_roles()

    @property
    def variables(self) -> list[RandomVariable]:
        return [
            RandomVariable(line.column, line.role, line.parents, bool(line.per))
            for line in self.lines
        ]

    @property
    def numbers(self) -> list[Line]:
        """The variables that are integrated out."""
        return [line for line in self.lines if line.role == "continuous"]

    @property
    def cuts(self) -> list[Line]:
        return [line for line in self.lines if line.statement and line.statement.truncated]

    @property
    def continuous(self) -> Line | None:
        return next((line for line in self.lines if line.role == "continuous"), None)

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
        for name in line.uses:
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
        self, line: Line, values: Mapping[int, int], previous: int = 0, rough: bool = False
    ) -> Call:
        """A line's distribution, given the finite variables and the chain's last state, or 0."""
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
                names[other.name] = U
        names |= self.parameters.values | (
            {"previous": sp.Integer(previous)} if statement.first else {}
        )
        text, part = statement.distributions[0], "distributions"
        if statement.first and not previous:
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
            if kind in ("fixed", "trials") and value.has(*self.parameters.free, *[U] * (not rough)):
                line.refuse(
                    f"{call.name}'s {role} cannot depend on a parameter or a hidden number.", part
                )
        if call.name == "Categorical" and not vanishes(sp.Add(*call.arguments) - 1):
            line.refuse("these probabilities do not sum to 1.", part)
        list(rooms_of(call, line.place(part)))
        self._calls[key] = call
        return call

    def _only(self, option: str, cause: str) -> Line | None:
        lines = [line for line in self.lines if getattr(line.statement, option, "")]
        if lines[1:]:
            lines[1].refuse(cause, option)
        return lines[0] if lines else None

    def _sheet(self) -> Sheet:
        if all(line.column is None or not line.statement for line in self.lines):
            cause = (
                "no statement is about a column; the columns are "
                f"{shortened(', '.join(self.columns.cells), 200)}."
            )
            raise ModelError(cause, Place("model"))
        low, high = (np.array(ends) for ends in zip(*self._ends, strict=True))
        if all(line.column is not None for line in self.lines) and not self.cut:
            self._impute(low, high)
        sheet = Sheet(low, high, self.columns.weights, self._groups(low))
        if self.chain and (self.spec.table.weights or sheet.groups is not None):
            self.chain.refuse(
                "a Markov chain cannot be combined with weights or with per.", "first"
            )
        if not (cut := self.cut):
            return sheet
        assert cut.statement is not None
        if cut.column is None or self.chain or sheet.groups is not None:
            cut.refuse(
                "only a column can be truncated, in a model with no chain or per.", "truncated"
            )
        try:
            first, last = (sheets.number(text, "each end") for text in cut.statement.truncated)
        except (InputError, ValueError):
            first = last = math.nan
        if not first < last:
            cut.refuse("this must be two numbers in order, such as [1, inf].", "truncated")
        outside = (high[cut.column] < first) | (low[cut.column] > last)
        self.columns.refuse(cut.name, outside, "this lies outside the range given by truncated.")
        modelled = {line.column for line in self.lines if line.statement}
        given = [column for column in range(len(low)) if column not in modelled]
        return sheets.truncated(sheet, cut.column, (first, last), given)

    def _impute(self, low: Any, high: Any) -> None:
        """With nothing else hidden, a gap in a last column is an interval over all its values."""
        parents = {index for line in self.lines for index in line.parents}
        for index, line in enumerate(self.lines):
            assert line.column is not None
            if (
                index not in parents
                and line.statement
                and "vonmises" not in str(line.statement).lower()
            ):
                known = [self.lines[parent].column or 0 for parent in line.parents]
                gaps = np.isnan(low[line.column]) & (low[known] == high[known]).all(0)
                low[line.column, gaps], high[line.column, gaps] = -np.inf, np.inf

    def _groups(self, low: Any) -> Any:
        shared = [line for line in self.lines if line.per]
        if not shared:
            return None
        self.columns.require(shared[0].per, shared[0].place("per"))
        groups = self.columns.groups(shared[0].per)
        firsts = np.unique(groups, return_index=True)[1][groups]
        for line in shared:
            if line.per != shared[0].per:
                line.refuse("all statements with per must name the same column.", "per")
            if line.column is not None:
                line.refuse("only a hidden variable can have per.", "per")
            for name in line.uses:
                index = self._index(name)
                other = None if index is None else self.lines[index]
                varies = bool(other and other.statement and not other.per)
                if name in self.column_names:
                    values = low[self.column_names.index(name)]
                    varies |= bool((values != values[firsts]).any())
                if varies:
                    line.refuse(
                        f"it is drawn once for each {line.per}, but '{name}' varies within one."
                    )
        return groups

    def _assign_roles(self) -> None:
        active = active_rows(self.variables, self.sheet)
        for index, line in enumerate(self.lines):
            children = [i for i, other in enumerate(self.lines) if index in other.parents]
            if line.column is None and not children:
                hint = sheets.suggestion(line.name, list(self.columns.cells))
                line.refuse(f"no column has this name, and no later line uses it; {hint}", "name")
            unseen = line.column is None or bool(
                (
                    np.any([active[i] for i in children], 0)
                    & (self.sheet.low[line.column] != self.sheet.high[line.column])
                ).any()
            )
            if line.values and children and (unseen or len(line.values) == 2):
                line.role = "finite"
            elif unseen:
                if self.continuous:
                    line.refuse(
                        "only one continuous variable can be unseen where another depends "
                        f"on it, and '{self.continuous.name}' is already."
                    )
                if self.is_vague(line):
                    line.refuse("a later line uses this column, so its cells cannot be intervals.")
                if self.sheet.groups is not None and not line.per:
                    line.refuse("beside a statement with per, an unseen number must have per too.")
                line.role = "continuous"
        if self.chain and (
            self.chain.role != "finite" or self.chain.parents or self.chain.values[0] != 1
        ):
            self.chain.refuse(
                "a Markov chain must be Categorical, use only parameters and previous, and "
                "be used by a later line."
            )
