"""The search over families and numbers of groups, as a scikit-learn estimator."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, Self, get_args

import numpy as np

from engine.arrays import Floats, Ints
from engine.columns import Columns, Variable, VariableType
from engine.data.column_types import describing
from engine.data.table import table_from_arrays
from engine.errors import InputError
from engine.estimators.base import MixtureEstimator
from engine.mixture import parameters, rows, search
from engine.mixture.records import AUTOMATIC, MAX_ITERATIONS, TOLERANCE, Memberships
from engine.numerals import plain
from engine.work import finish, silently

TYPES: tuple[VariableType, ...] = get_args(VariableType)
TYPING_ROWS = 5000  # Enough to tell a column's type.


class AutoMixture(MixtureEstimator):
    """A mixture whose family and number of groups are chosen, as by the `cluster` command.

    `n_groups` is a number, several to choose from, or None for any. `column_types` is one type or
    one for each column; by default they are told from the values. Labels are groups, and -1 is the
    background or an outlier. `fit` takes `sample_weight` and NaN.
    """

    def __init__(
        self,
        n_groups: int | Sequence[int] | None = None,
        *,
        family: str = "auto",
        column_types: str | Sequence[str] | None = None,
        tol: float = TOLERANCE,
        max_iter: int = MAX_ITERATIONS,
        n_init: int = 1,
        random_state: Any = None,
        keep_outliers: bool = False,
    ) -> None:
        self.n_groups = n_groups
        self.family = family
        self.column_types = column_types
        self.tol = tol
        self.max_iter = max_iter
        self.n_init = n_init
        self.random_state = random_state
        self.keep_outliers = keep_outliers

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        self._check_numbers({"max_iter": 0, "n_init": 1}, ("tol",))
        values = self._validated(X, fitting=True).astype(np.float64, copy=False)
        settings = replace(
            AUTOMATIC,
            family=self.family,
            seed=self._seed(),
            keep_outliers=self.keep_outliers,
            restarts=self.n_init,
            tolerance=self.tol,
            max_iterations=self.max_iter,
        )
        if self.n_groups is not None:
            ks = tuple(np.ravel(self.n_groups).tolist())
            if not all(isinstance(k, Integral) for k in ks):
                raise InputError(f"n_groups must be whole numbers, not {self.n_groups!r}.")
            settings = replace(settings, ks=ks, grow=False)
        weights = None if sample_weight is None else np.asarray(sample_weight)
        self.variables_ = self._variables(values, weights)
        table = Columns(self.variables_, values)
        self.search_ = finish(search.search(table, settings, weights, table.names))
        assert self.search_.best
        self.fit_ = fit = self.search_.best
        self.family_, self.n_groups_, self.reason_ = fit.family, fit.k, self.search_.reason
        self.converged_, self.n_iter_, self.notes_ = fit.converged, fit.iterations, fit.notes
        self.columns_, self.set_aside_ = fit.columns, fit.set_aside
        groups, self.background_ = fit.mixture.group_moments(), fit.mixture.noise
        self._select(values, fit.columns, fit.set_aside)
        self.weights_ = groups.weights
        self.means_, self.covariances_ = self._widened(groups.means, groups.covariances)
        if fit.set_aside:
            self._note_outlying(self._memberships(self._outliers).log_densities)
        return self

    def _variables(self, values: Floats, weights: Any) -> tuple[Variable, ...]:
        d = values.shape[1]
        names = getattr(self, "feature_names_in_", [f"column {j + 1}" for j in range(d)])
        if weights is not None and weights.shape == values.shape[:1]:
            values = values[weights != 0]
        types = (
            _types(values) if self.column_types is None else np.ravel(self.column_types).tolist()
        )
        if len(types) not in (1, d) or not set(types) <= set(TYPES):
            known = ", ".join(TYPES)
            raise InputError(f"column_types needs one of {known} for all {d} columns, or for each.")
        variables = []
        for name, kind, cells in zip(names, types * (d // len(types)), values.T, strict=True):
            listed = kind in ("rating", "category")
            levels = tuple(np.unique(cells[~np.isnan(cells)]).tolist()) if listed else ()
            variables.append(Variable(name, kind, levels, tuple(plain(x, 10) for x in levels)))
        return tuple(variables)

    def _memberships(self, values: Floats) -> Memberships:
        table = Columns(self.variables_, values.astype(np.float64, copy=False))
        return finish(rows.classifying(self.fit_.mixture, table, self.columns_))

    def predict(self, X: Any) -> Ints:
        """Each row's likeliest group; -1 for the background, or a row as unlikely as an outlier."""
        values = self._validated(X)
        found = self._memberships(values)
        return np.where(found.log_densities <= self._outlying, rows.SET_ASIDE, found.labels)

    def predict_proba(self, X: Any) -> Floats:
        """What a row's probabilities lack of 1 is the background's."""
        values = self._validated(X)
        return self._memberships(values).responsibilities

    def _log_densities(self, values: Floats) -> Floats:
        return self._memberships(values).log_densities

    def _draw(self, n: int, seed: int) -> tuple[Floats, Ints]:
        return parameters.sample(self.fit_.mixture, n, seed)

    def _n_parameters(self) -> int:
        return self.fit_.df


def _types(values: Floats) -> list[Any]:
    """As the reader of tables would give them."""
    sample = values[:: 1 + len(values) // TYPING_ROWS]
    whole = np.flatnonzero(~(sample % 1 > 0).any(axis=0) & ~np.isnan(sample).all(axis=0))
    types = ["number"] * values.shape[1]
    if len(whole):
        cells = np.where(np.isnan(sample[:, whole]), "", np.char.mod("%.0f", sample[:, whole]))
        table = table_from_arrays("", {f"x{j}": own for j, own in zip(whole, cells.T, strict=True)})
        for j, column in zip(
            whole, finish(silently(describing(table.columns, len(sample)))), strict=True
        ):
            types[j] = column.type if column.type in TYPES else "number"
    return types
