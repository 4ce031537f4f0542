"""What the estimators share: checks of their input, seeds, scores and criteria."""

import math
from abc import ABC, abstractmethod
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from engine.arrays import Bools, Floats, Ints
from engine.errors import InputError
from engine.estimators.relation import Relation
from engine.mixture import dataset


class MixtureEstimator(DensityMixin, BaseEstimator, ABC):
    random_state: Any
    # As a model built by hand has them: no rows were set aside, and no columns left out.
    _outliers: Floats = np.empty((0, 0))
    _outlying = -math.inf  # The log density of the likeliest outlier.
    _relation: Relation | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @abstractmethod
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self: ...

    @abstractmethod
    def predict(self, X: Any) -> Ints: ...

    @abstractmethod
    def _log_densities(self, values: Floats) -> Floats:
        """Over the fitted columns, as is `_draw`."""

    @abstractmethod
    def _draw(self, n: int, seed: int) -> tuple[Floats, Ints]: ...

    @abstractmethod
    def _n_parameters(self) -> int: ...

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Ints:
        return self.fit(X, y, sample_weight).predict(X)

    def score_samples(self, X: Any) -> Floats:
        return self._scores(self._validated(X))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        densities = self.score_samples(X)
        return float(np.average(densities, weights=row_weights(sample_weight, len(densities))))

    def bic(self, X: Any, sample_weight: Any = None) -> float:
        """Lower is better. The rows that the fit set aside do not count, here or in `aic`."""
        deviance, n = self._deviance(X, sample_weight)
        return deviance + self._n_parameters() * math.log(n)

    def aic(self, X: Any, sample_weight: Any = None) -> float:
        return self._deviance(X, sample_weight)[0] + 2 * self._n_parameters()

    def sample(self, n_samples: int = 1) -> tuple[Floats, Ints]:
        """Rows in the order of their labels. Each call draws afresh, unless `random_state` is a
        number."""
        check_is_fitted(self)
        if n_samples < 1:
            raise InputError(f"Invalid value for 'n_samples': it is {n_samples}, and below 1.")
        fresh = self.random_state is None
        seed = int(check_random_state(None).randint(2**31)) if fresh else self._seed()
        values, labels = self._draw(n_samples, seed)
        values = self._relation.widened(values) if self._relation else values
        order = np.argsort(labels, kind="stable")
        return values[order], labels[order]

    def _select(self, values: Floats, columns: tuple[int, ...], set_aside: tuple[int, ...]) -> None:
        """Note which columns are fitted, and which rows are not."""
        self.columns_, self.set_aside_ = columns, tuple(map(int, set_aside))
        self._outliers, self._outlying, self._relation = values[list(set_aside)], -math.inf, None
        if len(columns) < values.shape[1]:
            self._relation = Relation.of(np.delete(values, self.set_aside_, axis=0), list(columns))

    def _note_outlying(self, log_densities: Floats) -> None:
        self._outlying = log_densities.max() + 1e-9 * abs(log_densities.max())

    def _widened(self, means: Floats, covariances: Floats) -> tuple[Floats, Floats]:
        """With the columns that were left out."""
        if not self._relation:
            return means.copy(), covariances
        slopes = self._relation.slopes
        return self._relation.widened(means), slopes.T @ covariances @ slopes

    def _scores(self, values: Floats) -> Floats:
        penalties = self._relation.log_penalties(values) if self._relation else 0.0
        return self._log_densities(values) + penalties

    def _deviance(self, X: Any, sample_weight: Any) -> tuple[float, float]:
        """Minus twice the log-likelihood and the sample size, as the search counts them."""
        values = self._validated(X)
        weights = row_weights(sample_weight, len(values)) * ~self._was_set_aside(values)
        weights[np.isnan(values).all(axis=1)] = 0
        rows = np.count_nonzero(weights)
        if not rows:
            raise InputError("No row is left to score: each is empty or was set aside.")
        if weights.sum() < rows / 4:  # Too small to be counts.
            weights *= rows / weights.sum()
        return -2 * float(weights @ self._scores(values)), float(weights.sum())

    def _was_set_aside(self, values: Floats) -> Bools:
        found = np.zeros(len(values), dtype=bool)
        for row in self._outliers:
            found |= ((values == row) | np.isnan(values) & np.isnan(row)).all(axis=1)
        return found

    def _validated(self, X: Any, fitting: bool = False) -> Floats:
        if not fitting:
            check_is_fitted(self)
        elif (
            type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 2 and len(X) > 1 <= X.size
        ):
            # scikit-learn's own checks would take longer than a small fit.
            self.n_features_in_ = X.shape[1]
            self.__dict__.pop("feature_names_in_", None)
            return X
        return validate_data(
            self,
            X,
            reset=fitting,
            dtype=[np.float64, np.float32],
            ensure_all_finite="allow-nan",
            ensure_min_samples=1 + fitting,
        )

    def _check_numbers(self, wholes: dict[str, int], reals: tuple[str, ...]) -> None:
        """The named parameters: `wholes` from the given least, and `reals` from 0."""
        for name, least in wholes.items():
            value = getattr(self, name)
            if not isinstance(value, int | np.integer) or value < least:
                raise InputError(f"{name} must be a whole number from {least} up, not {value!r}.")
        for name in reals:
            value = getattr(self, name)
            if not isinstance(value, int | float | Real) or not float(value) >= 0:
                raise InputError(f"{name} must be a number from 0 up, not {value!r}.")

    def _seed(self) -> int:
        """Without a `random_state` the seed is 0, so that a fit can always be repeated."""
        if self.random_state is None or isinstance(self.random_state, Integral):
            return int(self.random_state or 0)
        return int(check_random_state(self.random_state).randint(2**31))


def row_weights(sample_weight: Any, n: int) -> Floats:
    return np.ones(n) if sample_weight is None else dataset.as_weights(sample_weight, n)
