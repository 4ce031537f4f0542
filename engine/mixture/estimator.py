"""The mixture engine as a scikit-learn estimator."""

import math
import warnings
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from engine.arrays import Floats, Ints
from engine.errors import InputError
from engine.mixture import dataset, layouts, parameters, rows, search, starts
from engine.mixture.records import MAX_ITERATIONS, TOLERANCE, Mixture, Settings, StartMethod
from engine.mixture.runs import NOT_POSITIVE_DEFINITE, Run
from engine.mixture.structures import degrees_of_freedom, structure_code
from engine.work import finish

STARTS: dict[str, StartMethod] = {
    "auto": "auto",
    "kmeans": "kmeans",
    "k-means++": "kmeans",
    "kmedoids": "kmedoids",
    "random": "random",
    "random_from_data": "random",
}


class GaussianMixture(DensityMixin, BaseEstimator):
    """A Gaussian mixture with scikit-learn's parameters, attributes and methods.

    `covariance_type` also takes mclust's 14 codes, and `init_params` "auto" and "kmedoids".
    `tol` bounds the estimated gain still to come, a row. `fit` takes `sample_weight` and NaN.
    With a full start, `tol=0` and `accelerate=False` it makes exactly `max_iter` plain EM steps.

    Further fitted attributes: `notes_` (sentences), `columns_` (those fitted), `set_aside_`
    (outlying rows), `collapsed_` (components) and `optima_`.
    """

    def __init__(
        self,
        n_components: int = 1,
        *,
        covariance_type: str = "full",
        tol: float = TOLERANCE,
        max_iter: int = MAX_ITERATIONS,
        n_init: int = 1,
        init_params: str = "auto",
        weights_init: Any = None,
        means_init: Any = None,
        precisions_init: Any = None,
        random_state: Any = None,
        accelerate: bool = True,
        keep_outliers: bool = False,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.tol = tol
        self.max_iter = max_iter
        self.n_init = n_init
        self.init_params = init_params
        self.weights_init = weights_init
        self.means_init = means_init
        self.precisions_init = precisions_init
        self.random_state = random_state
        self.accelerate = accelerate
        self.keep_outliers = keep_outliers

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        self._check_parameters()
        values = self._validated(X, fitting=True)
        self._structure, self._outlying = structure_code(self.covariance_type), -math.inf
        if self.weights_init is None and self.means_init is None and self.precisions_init is None:
            self._search(values, sample_weight)
        else:
            self._continue(values, sample_weight)
        self.weights_, self.means_ = self._mixture.weights, self._mixture.means
        covariances = self._mixture.covariances
        if len(self.columns_) < self.n_features_in_:
            self._relation = _relation(values, self.columns_, self.set_aside_)
            self.means_ = self._widened(self.means_)
            covariances = self._relation[1:].T @ covariances @ self._relation[1:]
        self.covariances_ = layouts.compact(covariances, self.covariance_type)
        if not self.converged_ and self.tol > 0 and self.max_iter > 0:
            message = f"The fit has not converged after {self.n_iter_} iterations; raise max_iter."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def _search(self, values: Floats, sample_weight: Any) -> None:
        settings = Settings(
            (self.n_components,),
            (self._structure,),
            STARTS[self.init_params],
            self._seed(),
            self.keep_outliers,
            self.n_init,
            self.tol,
            self.max_iter,
            self.accelerate,
        )
        names = getattr(self, "feature_names_in_", None)
        fit = search.best_fit(values, settings, sample_weight, names)
        self._mixture, self.converged_, self.n_iter_ = fit.mixture, fit.converged, fit.iterations
        self.columns_, self.set_aside_, self.collapsed_ = fit.columns, fit.set_aside, fit.collapsed
        self.notes_, self.optima_ = fit.notes, fit.optima
        weights = np.ones(1) if sample_weight is None else np.asarray(sample_weight, dtype=float)
        weights = np.broadcast_to(weights, len(values))
        total = weights.sum() - weights[list(fit.set_aside)].sum()
        self.lower_bound_ = fit.log_likelihood / total
        self.lower_bounds_ = [self.lower_bound_]
        if fit.set_aside:
            densities = self._densities(values[list(fit.set_aside)])
            self._outlying = densities.max() + 1e-9 * abs(densities.max())

    def _continue(self, values: Floats, sample_weight: Any) -> None:
        """EM from the given parameters, on all rows and columns, components in the given order."""
        values, (n, d) = dataset.as_table(values), values.shape
        weights = dataset.as_weights(sample_weight, n)
        data = finish(dataset.standardized(values, weights, range(d)))
        exact = self.tol == 0 and not self.accelerate
        if not exact:
            data = dataset.with_rounding_floors(data)
        # scikit-learn ends on an M-step, and reports the likelihood from before it.
        ahead = exact and self.max_iter > 0
        run = Run(data, data.pack(self._start(data)), self._structure, accelerate=self.accelerate)
        history = run.keep_history(self.max_iter + 1)
        if not finish(run.pursue(self.tol, self.max_iter - ahead)).valid:
            raise InputError(NOT_POSITIVE_DEFINITE)
        self._mixture = data.unpack(run.following if ahead else run.packed)
        self.converged_, self.n_iter_ = run.converged, run.steps + ahead
        self.columns_, self.set_aside_, self.optima_ = tuple(range(d)), (), ()
        self.collapsed_ = tuple(run.floored.nonzero()[0].tolist())
        self.notes_ = tuple(f"Component {k + 1} has collapsed." for k in self.collapsed_)
        self.lower_bounds_ = ((history[: run.moves] + data.shift) / data.total_weight).tolist()
        self.lower_bound_ = (run.likelihood + data.shift) / data.total_weight

    def _start(self, data: dataset.Dataset) -> Mixture:
        k, d, given = self.n_components, data.d, {}
        if self.weights_init is not None:
            given["weights"] = layouts.shaped(self.weights_init, (k,), "weights_init")
        if self.means_init is not None:
            given["means"] = layouts.shaped(self.means_init, (k, d), "means_init")
        if self.precisions_init is not None:
            kind = self.covariance_type
            given["covariances"] = layouts.covariances_from(self.precisions_init, kind, k, d)
        if len(given) == 3:
            return Mixture(**given)
        if "means" in given:
            rest = starts.from_centres(data, given["means"])
        else:
            method = STARTS[self.init_params].replace("auto", "kmedoids")
            rest = starts.start(data, k, method, self._seed())
        return Mixture(**(vars(rest) | given))

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Ints:
        return self.fit(X, y, sample_weight).predict(X)

    def predict(self, X: Any) -> Ints:
        """Each row's likeliest component; -1 for a row as unlikely as one that was set aside."""
        values = self._validated(X)
        labels = np.empty(len(values), np.int64)
        for part, report in rows.reports(self._mixture, values, self.columns_):
            likeliest = rows.likeliest(report)
            labels[part] = np.where(report[-1] <= self._outlying, rows.SET_ASIDE, likeliest)
        return labels

    def predict_proba(self, X: Any) -> Floats:
        values = self._validated(X)
        shares = np.empty((len(values), self._mixture.k))
        for part, report in rows.reports(self._mixture, values, self.columns_):
            shares[part] = report[:-1].T
        return shares

    def score_samples(self, X: Any) -> Floats:
        return self._densities(self._validated(X))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        return float(np.average(self.score_samples(X), weights=sample_weight))

    def bic(self, X: Any, sample_weight: Any = None) -> float:
        """Lower is better. Rows that `predict` labels -1 do not count, here or in `aic`."""
        deviance, df, n = self._criterion_parts(X, sample_weight)
        return deviance + df * math.log(n)

    def aic(self, X: Any, sample_weight: Any = None) -> float:
        deviance, df, _ = self._criterion_parts(X, sample_weight)
        return deviance + 2 * df

    def sample(self, n_samples: int = 1) -> tuple[Floats, Ints]:
        check_is_fitted(self)
        if n_samples < 1:
            raise InputError(f"n_samples must be at least 1, not {n_samples}.")
        values, labels = parameters.sample(self._mixture, n_samples, self._seed())
        order = np.argsort(labels, kind="stable")
        return self._widened(values[order]), labels[order]

    @property
    def precisions_(self) -> Floats:
        """Zero in the columns that were left out."""
        check_is_fitted(self)
        return self._laid_out(np.linalg.inv(self._mixture.covariances))

    @property
    def precisions_cholesky_(self) -> Floats:
        check_is_fitted(self)
        roots = np.linalg.inv(np.linalg.cholesky(self._mixture.covariances))
        return self._laid_out(np.triu(roots.transpose(0, 2, 1)))

    def _laid_out(self, matrices: Any) -> Floats:
        wide = np.zeros((len(matrices), self.n_features_in_, self.n_features_in_))
        fitted = np.array(self.columns_)
        wide[:, fitted[:, None], fitted] = matrices
        return layouts.compact(wide, self.covariance_type)

    def _widened(self, points: Floats) -> Floats:
        if len(self.columns_) == self.n_features_in_:
            return points
        return self._relation[0] + points @ self._relation[1:]

    def _densities(self, values: Floats) -> Floats:
        reports = rows.reports(self._mixture, values, self.columns_)
        return np.concatenate([report[-1].copy() for _, report in reports])

    def _criterion_parts(self, X: Any, sample_weight: Any) -> tuple[float, int, float]:
        densities = self.score_samples(X)
        weights = (densities > self._outlying).astype(np.float64)
        if sample_weight is not None:
            weights *= dataset.as_weights(sample_weight, len(weights))
        df = degrees_of_freedom(self._structure, self._mixture.k, len(self.columns_))
        return -2 * float(weights @ densities), df, float(weights.sum())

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

    def _seed(self) -> int:
        """Without a `random_state` the seed is 0, so that a fit can always be repeated."""
        if self.random_state is None or isinstance(self.random_state, Integral):
            return int(self.random_state or 0)
        return int(check_random_state(self.random_state).randint(2**31))

    def _check_parameters(self) -> None:
        for name, least in (("n_components", 1), ("max_iter", 0), ("n_init", 1)):
            value = getattr(self, name)
            if not isinstance(value, int | np.integer) or value < least:
                raise InputError(f"{name} must be a whole number from {least} up, not {value!r}.")
        if not isinstance(self.tol, int | float | Real) or not self.tol >= 0:
            raise InputError(f"tol must be a number from 0 up, not {self.tol!r}.")
        if self.init_params not in STARTS:
            known = ", ".join(STARTS)
            raise InputError(f"init_params must be one of {known}, not {self.init_params!r}.")


def _relation(values: Floats, fitted: tuple[int, ...], set_aside: tuple[int, ...]) -> Floats:
    """Every column as an offset (row 0) plus a combination of the fitted ones."""
    kept = np.setdiff1d(np.arange(0, len(values), 1 + len(values) // 4096), set_aside)
    sample = np.ma.masked_invalid(values[kept].astype(np.float64))
    centre = sample.mean(axis=0).filled(0.0)
    scale = sample.std(axis=0).filled(0.0)
    scale[scale == 0] = 1.0
    complete = ((sample - centre) / scale).filled(0.0)[
        ~np.isnan(values[kept][:, fitted]).any(axis=1)
    ]
    slopes = np.linalg.lstsq(complete[:, fitted], complete)[0] * scale / scale[list(fitted), None]
    slopes[:, fitted] = np.eye(len(fitted))
    return np.vstack([centre - centre[list(fitted)] @ slopes, slopes])
