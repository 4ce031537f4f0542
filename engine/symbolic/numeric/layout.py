"""Which rows each part of a statement model's E-step works on. Exported scripts copy this file."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.symbolic.numeric.latent import Sheet, Stage, Structure, Term, active_rows

EVERY = slice(None)
FEWEST_SETTLED = 100


class Level:
    """The units of one level: groups, or rows. `up` is each one's unit in the level above."""

    def __init__(self, sheet: Sheet, firsts: Any, up: Any) -> None:
        self.firsts, self.up = firsts, up
        self.low, self.high = sheet.low[:, firsts], sheet.high[:, firsts]
        self.size = self.low.shape[1]
        # A row counts as often as it was seen, and the range that is seen counts against it.
        self.weights = sheet.weights if firsts is EVERY else np.ones(self.size)
        signed = self.weights
        if firsts is EVERY and sheet.totals is not None:
            signed = np.append(signed[signed > 0], -sheet.totals)
        self.order: Any = slice(len(signed))
        if up is not None:
            if (np.diff(up[self.order]) < 0).any():
                self.order = np.argsort(up[self.order], kind="stable")
            self.starts = np.flatnonzero(np.diff(up[self.order], prepend=-1))
        self.signed = None if (signed == 1).all() else signed[self.order]

    def summed(self, values: Any) -> Any:
        """Over each unit of the level above, or over them all."""
        if np.shape(values)[-1:] != (self.size,):
            values = values + np.zeros(self.size)
        values = values[..., self.order]
        values = values if self.signed is None else values * self.signed
        if self.up is None:
            return values.sum(-1, keepdims=True)
        return np.add.reduceat(values, self.starts, -1)

    def handed_down(self, values: Any) -> Any:
        return values if self.up is None or values.shape[-1] == 1 else values.take(self.up, -1)


@dataclass(frozen=True)
class Part:
    """Some units of a level, with the ends of their cells. If `settled`, they hide no number."""

    rows: Any
    low: Any
    high: Any
    settled: bool = False

    def of(self, values: Any) -> Any:
        return values if self.rows is EVERY or values.shape[-1] == 1 else values.take(self.rows, -1)

    def among(self, values: Any, size: int) -> Any:
        """With 0 for the level's other units."""
        if self.rows is EVERY:
            return values
        whole = np.zeros((*np.shape(values)[:-1], size))
        whole[..., self.rows] = values
        return whole


@dataclass(frozen=True)
class Branch:
    """A value for each finite variable down to one level, and the terms of that level's variables.

    `base` is what the data alone add to each unit's log-density, and `barred` marks the units that
    rule the branch out, if any do. `configuration` is the first that goes through it.
    """

    level: int
    configuration: int
    terms: dict[int, int]
    base: Any
    barred: Any
    children: Sequence["Branch"]


class Layout:
    """`exact` has the units in which each variable's value is at hand or in u, and `vague` those
    with only an interval; either may be None. `finest_class` is the last level at which a finite
    variable is hidden, or -1."""

    def __init__(self, structure: Structure, sheet: Sheet, start: Any) -> None:
        self.structure, self.sheet, self.start = structure, sheet, start
        groups = [] if sheet.groups is None else list(sheet.groups)
        firsts = [*(np.unique(own, return_index=True)[1] for own in groups), EVERY]
        ups = [None, *(own[first] for own, first in zip(groups, firsts[1:], strict=True))]
        self.levels = [Level(sheet, *pair) for pair in zip(firsts, ups, strict=True)]
        self.active = active_rows(structure.variables, sheet)
        self.exact, self.vague = zip(*map(self._parts, range(len(self.active))), strict=True)
        hidden = [
            variable.level
            for variable in structure.variables
            if variable.role == "finite"
            and (variable.column is None or (sheet.low != sheet.high)[variable.column].any())
        ]
        self.finest_class = max(hidden, default=-1)
        self._held = self._supports()
        self.branches = self._branches(0, range(len(structure.configurations)))

    def _parts(self, index: int, among: Any = True, settled: bool = False) -> tuple[Any, Any]:
        variable = self.structure.variables[index]
        level, vague = self.levels[variable.level], np.False_
        if variable.role == "leaf":
            vague = level.low[variable.column] < level.high[variable.column]
        active, parts = self.active[index][level.firsts] & among, []
        for chosen in (active & ~vague, active & vague):
            rows = EVERY if chosen.all() else np.flatnonzero(chosen)
            part = Part(rows, level.low[:, rows], level.high[:, rows], settled)
            parts.append(part if chosen.any() else None)
        return parts[0], parts[1]

    def split(self, index: int) -> list[tuple[Part | None, Part | None]]:
        """A variable's exact and vague parts. Rows that show every number need no nodes."""
        variables = self.structure.variables
        level = variables[index].level
        ends = [
            self.cell(i)
            for i, v in enumerate(variables)
            if v.role == "continuous" and v.level == level
        ]
        settled = np.all(np.broadcast_arrays(*(np.equal(*pair) for pair in ends)), 0)
        if np.sum(settled) < FEWEST_SETTLED:
            return [(self.exact[index], self.vague[index])]
        return [self._parts(index, ~settled), self._parts(index, settled, True)]

    def cell(self, index: int) -> tuple[Any, Any]:
        """The ends of a hidden number's own cells. Where it does not count, any value will do."""
        variable = self.structure.variables[index]
        if variable.column is None:
            return -np.inf, np.inf
        level = self.levels[variable.level]
        active = self.active[index][level.firsts]
        low, high = (
            np.where(active, np.where(np.isnan(ends), far, ends), 0.0)
            for ends, far in (
                (level.low[variable.column], -np.inf),
                (level.high[variable.column], np.inf),
            )
        )
        return low, high

    def _agrees(self, values: dict[int, int]) -> Any:
        """The rows whose cells allow these values of finite variables."""
        allowed, first = np.ones(len(self.sheet.weights), bool), self.structure.configurations[0]
        for index, value in values.items():
            if (column := self.structure.variables[index].column) is not None:
                differs = (value < self.sheet.low[column]) | (value > self.sheet.high[column])
                allowed &= np.where(self.active[index], ~differs, value == first.values[index])
        return allowed

    def _supports(self) -> dict[int, Any]:
        """For each term of a column: the rows whose value it can give, or that have none."""
        structure, sheet, held = self.structure, self.sheet, {}
        unknown: Any = defaultdict(lambda: np.nan)
        for index, variable in enumerate(structure.variables):
            if variable.role == "finite" or variable.column is None:
                continue
            x, atoms = sheet.low[variable.column], np.False_
            own = {k: term for k, term in enumerate(structure.terms) if term.variable == index}
            for number, term in own.items():
                lowest, highest, _, _ = term.shape(self.start, sheet.low, unknown, None)
                held[number] = ~((x < lowest) | (x > highest))
                if term.whole and term.law != "PointMass":
                    held[number] &= x == np.floor(x)
            # A value that has a probability of its own cannot have come from a density.
            if len({term.whole for term in own.values()}) > 1:
                for configuration in structure.configurations:
                    for number in (k for k in configuration.terms if k in own and own[k].whole):
                        atoms = atoms | (held[number] & self._agrees(configuration.values))
            for number, term in own.items():
                held[number] = (held[number] & (term.whole | ~atoms)) | (
                    x != sheet.high[variable.column]
                )
        return held

    def _branches(self, depth: int, chosen: Sequence[int]) -> list[Branch]:
        structure, level = self.structure, self.levels[depth]
        here = {i for i, variable in enumerate(structure.variables) if variable.level == depth}
        alike = defaultdict(list)
        for number in chosen:
            values = structure.configurations[number].values
            alike[tuple((i, value) for i, value in values.items() if i in here)].append(number)
        branches, bases = [], {}
        for own_values, numbers in alike.items():
            terms = {
                index: k
                for k in structure.configurations[numbers[0]].terms
                if (index := structure.terms[k].variable) in here
            }
            allowed, base = self._agrees(dict(own_values)), np.zeros(level.size)
            for number in terms.values():
                allowed &= self._held.get(number, True)
                if number not in bases:
                    bases[number] = self._base(structure.terms[number], level)
                base = base + bases[number]
            barred = ~allowed[level.firsts]
            children = self._branches(depth + 1, numbers) if level.firsts is not EVERY else []
            own = np.where(barred, -np.inf, base), barred if barred.any() else None
            branches.append(Branch(depth, numbers[0], terms, *own, children))
        return branches

    def _base(self, term: Term, level: Level) -> Any:
        assert term.variable is not None
        if not (term.base and (part := self.exact[term.variable])):
            return 0.0
        column = self.structure.variables[term.variable].column
        x = None if column is None else part.low[column]
        return part.among(term.base(self.start, part.low, None, x)[0], level.size)

    def stages(self, level: int, two_nodes: bool) -> list[tuple[int, Stage]]:
        """A level's stages by number. An interval among its terms spoils a conjugate one."""
        structure, stages = self.structure, []
        for number, stage in enumerate(structure.stages):
            if structure.variables[stage.variables[0]].level != level:
                continue
            own: Any = [term.variable for term in structure.terms if term.stage == number]
            if any(self.vague[index] for index in own) or (
                stage.method == "Beta" and not two_nodes
            ):
                stages += [(number, Stage((index,), "quadrature")) for index in stage.variables]
            else:
                stages.append((number, stage))
        return stages

    def impossible_rows(self) -> Any:
        """Those that no configuration can give, whatever the parameters are."""
        branches = self.branches
        while branches[0].children:
            branches = [child for branch in branches for child in branch.children]
        return np.flatnonzero(np.all([np.isneginf(branch.base) for branch in branches], 0))
