"""A statement model as the E-step sees it. Exported scripts copy this file.

Formulas take the parameters t, the columns d, the hidden numbers u by their variable, and the
variable's own value x. Arrays end in two axes: the points that are worked on together, and the
rows. Each hidden number that is integrated out adds an axis of nodes in front.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

Formula = Callable[..., Any]


@dataclass(frozen=True, eq=False)
class Sheet:
    """Each cell lies from `low` to `high`, of shape (columns, rows), and is NaN if missing.

    `groups`, of shape (levels, rows), numbers the units that share a draw, coarsest first.
    `sequences` numbers a chain's separate runs. With truncation the last rows are not data: they
    are the range that is seen and then those that are not, once for each total in `totals`.
    """

    low: Any
    high: Any
    weights: Any
    groups: Any = None
    sequences: Any = None
    totals: Any = None


@dataclass(frozen=True)
class RandomVariable:
    """Its `role` is "finite", "continuous" (it is in u) or "leaf". A hidden one has no column.

    It is drawn once for each unit of its `level`; the level after the last of groups is the rows.
    """

    column: int | None
    role: str
    parents: tuple[int, ...] = ()
    level: int = 0
    is_chain: bool = False


@dataclass(frozen=True)
class Term:
    """One log-density. `shape` gives its lowest and highest value, mean and deviation.

    `natural` gives the coefficients of the statistics of a conjugate `stage`. `base` is a part of
    the log-density that depends only on the data, and is left out of `density`. Priors and moves
    have no variable.
    """

    density: Formula
    variable: int | None = None
    law: str = ""
    whole: bool = False
    arguments: Any = None
    shape: Any = None
    base: Any = None
    natural: Any = None
    stage: int | None = None


@dataclass(frozen=True)
class Configuration:
    """The finite variables' values, and the terms that then apply.

    `moves` are the terms for reaching the chain's `state`: in a first row, then from each state.
    """

    values: dict[int, int]
    terms: tuple[int, ...]
    state: int = 0
    moves: tuple[int, ...] = ()


@dataclass(frozen=True)
class Stage:
    """Hidden numbers that are integrated out together, given those of the stages before.

    The `method` is a conjugate family, "quadrature" or "sum".
    """

    variables: tuple[int, ...]
    method: str


@dataclass(frozen=True)
class Structure:
    variables: Sequence[RandomVariable]
    terms: Sequence[Term]
    configurations: Sequence[Configuration]
    stages: Sequence[Stage] = ()
    priors: tuple[int, ...] = ()

    @property
    def chain(self) -> int | None:
        """The variable that is a Markov chain, if any is."""
        return next((i for i, variable in enumerate(self.variables) if variable.is_chain), None)


@dataclass(frozen=True)
class Batch:
    """Completed data for one term: some rows, with values for what is hidden, and their weights."""

    weights: Any
    rows: Any
    d: Any
    u: Any
    x: Any = None

    def totals(self, values: Sequence[Any]) -> Any:
        """The weighted sum of each of these, for each point."""
        weights = self.weights
        sums = np.array([np.einsum("...i,...i->...", weights, np.atleast_1d(v)) for v in values])
        if np.isnan(sums).any():
            sums = np.array([np.where(weights > 0, weights * v, 0).sum(-1) for v in values])
        return sums.reshape(len(sums), -1, sums.shape[-1]).sum(1) if sums.ndim > 2 else sums


@dataclass
class Completion:
    """Each term's batches, and each configuration's weight in each row."""

    batches: list[list[Batch]]
    shares: dict[int, Any]


@dataclass
class Completed:
    """An E-step. Its weights are only worked out if more than the likelihood is asked for.

    `log_likelihood` has one number a point, and `units` one for each coarsest group, or row.
    """

    log_likelihood: Any
    units: Any
    complete: Callable[[], Completion]

    @cached_property
    def completion(self) -> Completion:
        return self.complete()

    def total(self, term: int, formula: Formula, t: Any) -> Any:
        """The expected sum of each of the formula's results."""
        batches = self.completion.batches[term]
        return sum(batch.totals(formula(t, batch.d, batch.u, batch.x)) for batch in batches)


def active_rows(variables: Sequence[RandomVariable], sheet: Sheet) -> list[Any]:
    """Where each variable counts. A missing value that nothing seen depends on sums out to 1."""
    everywhere = np.ones(len(sheet.weights), bool)
    active = [
        everywhere if v.column is None or v.is_chain else ~np.isnan(sheet.low[v.column])
        for v in variables
    ]
    for index, variable in reversed(list(enumerate(variables))):
        if sheet.groups is not None and variable.level < len(sheet.groups):
            groups = sheet.groups[variable.level]
            active[index] = (np.bincount(groups, active[index]) > 0)[groups]
        for parent in variable.parents:
            active[parent] = active[parent] | active[index]
    return active
