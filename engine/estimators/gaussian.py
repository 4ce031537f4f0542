"""The Gaussian mixture as a scikit-learn estimator."""

import warnings
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import sklearn.mixture
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from engine.arrays import Floats, Ints
from engine.errors import InputError
from engine.estimators import layouts
from engine.estimators.base import MixtureEstimator, row_weights
from engine.families.dataset import Dataset
from engine.families.gaussian.family import GAUSSIAN, NOT_POSITIVE_DEFINITE
from engine.families.gaussian.kernel import GaussianKernel
from engine.families.gaussian.structures import ALIASES, degrees_of_freedom, structure_code
from engine.families.mixture import Mixture
from engine.mixture import dataset, em, parameters, rows, search, starts
from engine.mixture.records import MAX_ITERATIONS, TOLERANCE, Settings, StartMethod
from engine.work import finish

STARTS: dict[str, StartMethod] = {
    "auto": "auto",
    "kmeans": "kmeans",
    "k-means++": "kmeans",
    "kmedoids": "kmedoids",
    "random": "random",
    "random_from_data": "random",
}
FEWEST_STEPS = 12  # With fewer allowed, there is no room for a race of starts or for leaps.


class GaussianMixture(MixtureEstimator):
    """A Gaussian mixture with scikit-learn's parameters, attributes and methods.

    `covariance_type` also takes mclust's 14 codes, and `init_params` "auto" and "kmedoids".
    `tol` bounds the estimated gain still to come, a row. `fit` takes `sample_weight` and NaN.
    With a full start, `tol=0` and `accelerate=False` it makes exactly `max_iter` plain EM steps.

    Further fitted attributes: `notes_` (sentences), `columns_` (those fitted), `set_aside_`
    (outlying rows), `collapsed_` (components) and `optima_`.
    """

    _fitted: Mixture | None = None  # A model built by hand has none.

    def __init__(
        self,
        n_components: int = 1,
        *,
        covariance_type: str = "full",
        tol: float = TOLERANCE,
        reg_covar: float = 0.0,
        max_iter: int = MAX_ITERATIONS,
        n_init: int = 1,
        init_params: str = "auto",
        weights_init: Any = None,
        means_init: Any = None,
        precisions_init: Any = None,
        random_state: Any = None,
        warm_start: bool = False,
        verbose: int = 0,
        verbose_interval: int = 10,
        accelerate: bool = True,
        keep_outliers: bool = False,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.tol = tol
        self.reg_covar = reg_covar
        self.max_iter = max_iter
        self.n_init = n_init
        self.init_params = init_params
        self.weights_init = weights_init
        self.means_init = means_init
        self.precisions_init = precisions_init
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose
        self.verbose_interval = verbose_interval
        self.accelerate = accelerate
        self.keep_outliers = keep_outliers

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        self._check_parameters()
        warm = self.warm_start and hasattr(self, "converged_")
        values = self._validated(X, fitting=not warm)
        sample_weight = None if sample_weight is None else np.asarray(sample_weight)
        given = (self.weights_init, self.means_init, self.precisions_init)
        try:
            if warm and not (self._relation and self._relation.log_penalties(values).min() < -1):
                mixture = self._resume(values, sample_weight)
            elif all(part is None for part in given) and not self._needs_ridge(values):
                mixture = self._search(values, sample_weight)
            else:
                self._select(values, tuple(range(values.shape[1])), ())
                mixture = self._continue(self._prepared(values, sample_weight), None)
        except InputError as error:
            raise self._in_scikit_learns_words(values) or error from None
        self._publish(mixture)
        if self.verbose:
            self._print_history()
        if not self.converged_ and self.tol > 0 and self.max_iter > 0:
            message = f"The fit did not converge in {self.n_iter_} iterations; raise max_iter."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def _needs_ridge(self, values: Floats) -> bool:
        """With fewer distinct rows than components, only `reg_covar` makes a fit possible."""
        k = self.n_components
        parts = (values[: 10 * k], values) if self.reg_covar and len(values) >= k else ()
        return bool(parts) and all(len(np.unique(part, axis=0)) < k for part in parts)

    def _in_scikit_learns_words(self, values: Floats) -> InputError | None:
        """Its refusal of the same start, for programs that look for its messages."""
        if self.covariance_type in ALIASES:
            names = ("covariance_type", "weights_init", "means_init", "precisions_init")
            options = {name: getattr(self, name) for name in names}
            theirs = sklearn.mixture.GaussianMixture(self.n_components, max_iter=0, **options)
            stand_in = np.random.default_rng(0).random(values[: self.n_components + 1].shape)
            try:
                theirs.fit(stand_in)
            except ValueError as error:
                return InputError(str(error))
        return None

    def _search(self, values: Floats, sample_weight: Any) -> Mixture:
        hurried = self.init_params == "auto" and self._hurried
        settings = Settings(
            ks=(self.n_components,),
            structures=(structure_code(self.covariance_type),),
            start="kmeans" if hurried else STARTS[self.init_params],
            seed=self._seed(),
            keep_outliers=self.keep_outliers,
            restarts=self.n_init,
            tolerance=self.tol,
            max_iterations=0 if self.reg_covar else self.max_iter,
            accelerate=self.accelerate and not self._hurried,
        )
        names = getattr(self, "feature_names_in_", None)
        fit = search.best_fit(values, settings, sample_weight, names)
        if self.n_init > 1 and settings.start == "auto":  # More effort must never end lower.
            first = search.best_fit(values, replace(settings, restarts=1), sample_weight, names)
            fit = fit if fit.bic < first.bic - 1e-6 else first
        self._select(values, fit.columns, fit.set_aside)
        if self.reg_covar:
            return self._continue(self._prepared(values, sample_weight), self._ridged(fit.mixture))
        self.converged_, self.n_iter_ = fit.converged, fit.iterations
        self.collapsed_, self.notes_, self.optima_ = fit.collapsed, fit.notes, fit.optima
        total = np.delete(row_weights(sample_weight, len(values)), fit.set_aside).sum()
        self.lower_bound_ = fit.log_likelihood / total
        self.lower_bounds_ = [self.lower_bound_]
        return fit.mixture

    def _resume(self, values: Floats, sample_weight: Any) -> Mixture:
        """EM from the present attributes. Rows that were set aside before stay so."""
        start, before = self._mixture(), self.lower_bound_
        if start.k != self.n_components:
            raise InputError(f"A warm start cannot turn {start.k} components into another number.")
        self._select(values, self.columns_, tuple(np.flatnonzero(self._was_set_aside(values))))
        mixture = self._continue(self._prepared(values, sample_weight), start)
        self.converged_ |= abs(self.lower_bound_ - before) < self.tol
        return mixture

    def _prepared(self, values: Floats, sample_weight: Any) -> Dataset:
        weights = dataset.as_weights(sample_weight, len(values))
        table = dataset.as_table(values)
        data = finish(dataset.standardized(table, weights, self.columns_, self.set_aside_))
        return data if self._exact or self.reg_covar else dataset.with_rounding_floors(data)

    @property
    def _hurried(self) -> bool:
        return self.max_iter < FEWEST_STEPS

    @property
    def _exact(self) -> bool:
        return self.tol == 0 and not self.accelerate

    def _continue(self, data: Dataset, start: Mixture | None) -> Mixture:
        """EM from `start`, or else from the given parameters. Components keep their order."""
        start = start or self._start(data)
        running = self._ridged_run if self.reg_covar else self._run
        mixture, history = running(data, start, structure_code(self.covariance_type))
        self.lower_bounds_ = (history / data.total_weight).tolist()
        self.lower_bound_, self.optima_ = self.lower_bounds_[-1], ()
        self.notes_ = tuple(f"Component {k + 1} has collapsed." for k in self.collapsed_)
        return mixture

    def _run(self, data: Dataset, start: Mixture, structure: str) -> tuple[Mixture, Floats]:
        # scikit-learn ends on an M-step, and reports the likelihood from before it.
        ahead = self._exact and self.max_iter > 0

        kernel, accelerate = GaussianKernel(GAUSSIAN, data), self.accelerate and not self._hurried
        run = kernel.run(kernel.pack(start), structure, accelerate=accelerate)
        history = run.keep_history(self.max_iter + 1)
        if not finish(run.pursue(self.tol, self.max_iter - ahead)).valid:
            raise InputError(NOT_POSITIVE_DEFINITE)
        self.converged_, self.n_iter_ = run.converged, run.steps + ahead
        self.collapsed_ = tuple(run.floored.nonzero()[0].tolist())
        history = history[: run.moves]
        history[-1] = run.likelihood
        return kernel.unpack(run.following if ahead else run.point), history + data.shift

    def _ridged_run(
        self, data: Dataset, mixture: Mixture, structure: str
    ) -> tuple[Mixture, Floats]:
        """With `reg_covar` a step may lose likelihood, so there are no leaps, and no estimate of
        the gain to come: it stops on a small step, as scikit-learn does."""
        history: list[float] = []
        self.converged_, self.collapsed_, least = False, (), self.tol * data.total_weight
        while len(history) < self.max_iter and not self.converged_:
            step = em.step(data, mixture, structure)
            self.converged_ = bool(history) and abs(step.log_likelihood - history[-1]) < least
            history.append(step.log_likelihood)
            mixture = self._ridged(step.following)
        self.n_iter_ = len(history)
        return mixture, np.array(history or [em.log_likelihood(data, mixture)])

    def _ridged(self, mixture: Mixture) -> Mixture:
        ridge = self.reg_covar * np.eye(mixture.means.shape[1])
        return replace(mixture, covariances=mixture.covariances + ridge)

    def _start(self, data: Dataset) -> Mixture:
        k, d = self.n_components, data.d
        given: dict[str, Any] = {}
        if self.weights_init is not None:
            weights = given["weights"] = layouts.shaped(self.weights_init, (k,), "weights_init")
            if min(shares := weights.tolist()) < 0 or abs(sum(shares) - 1) > 1e-6:
                raise InputError(f"weights_init must be shares that add up to 1, not {weights}.")
        if self.means_init is not None:
            given["means"] = layouts.shaped(self.means_init, (k, d), "means_init")
        if self.precisions_init is not None:
            name = "precisions_init"
            precisions = layouts.expanded(self.precisions_init, self.covariance_type, k, d, name)
            given["covariances"] = layouts.inverted(precisions, name)
        if len(given) == 3:
            return Mixture(**given)
        if "means" in given:
            rest = starts.from_centres(data, given["means"])
        elif not given:
            points = np.nan_to_num(data.columns.T) * data.units + data.centres
            centres = np.resize(np.unique(points, axis=0), (k, d))
            rest = Mixture(np.full(k, 1 / k), centres, np.zeros((k, d, d)))
        else:
            method = STARTS[self.init_params].replace("auto", "kmedoids")
            rest = starts.start(data, k, method, self._seed())
        return replace(self._ridged(rest), **given)

    def _publish(self, mixture: Mixture) -> None:
        means, covariances = self._widened(mixture.means, mixture.covariances)
        self._fitted, self.weights_, self.means_ = mixture, mixture.weights.copy(), means
        self.covariances_ = layouts.compact(covariances, self.covariance_type)
        for name in ("precisions_", "precisions_cholesky_"):
            self.__dict__.pop(name, None)
        if self.set_aside_:
            self._note_outlying(self._log_densities(self._outliers))

    def _print_history(self) -> None:
        for iteration in range(
            self.verbose_interval, len(self.lower_bounds_), self.verbose_interval
        ):
            print(f"Iteration {iteration}: {self.lower_bounds_[iteration]:.6f} a row")
        outcome = "Converged" if self.converged_ else "Stopped"
        print(f"{outcome} after {self.n_iter_} iterations at {self.lower_bound_:.6f} a row.")

    @cached_property
    def precisions_(self) -> Floats:
        """Zero in the columns that were left out."""
        return self._laid_out(np.linalg.inv(self._fitted_covariances()))

    @cached_property
    def precisions_cholesky_(self) -> Floats:
        return self._fitted_roots()

    def _fitted_roots(self) -> Floats:
        roots = np.linalg.inv(np.linalg.cholesky(self._fitted_covariances()))
        return self._laid_out(np.triu(roots.mT))

    def _fitted_covariances(self) -> Floats:
        check_is_fitted(self)
        return (self._fitted or self._mixture()).covariances

    def _laid_out(self, matrices: Any) -> Floats:
        if self._relation:
            placing = np.eye(self.n_features_in_)[self._relation.fitted]
            matrices = placing.T @ matrices @ placing
        return layouts.compact(matrices, self.covariance_type)

    def _mixture(self) -> Mixture:
        """The public attributes, over the fitted columns. `precisions_cholesky_` gives the
        covariances if it was set or edited, and otherwise `covariances_` does."""
        means, kind = np.asarray(self.means_, dtype=np.float64), self.covariance_type
        used = self._relation.fitted if self._relation else slice(None)

        def matrices(name: str) -> Floats:
            full = layouts.expanded(getattr(self, name), kind, len(means), means.shape[1], name)
            return full[:, used][:, :, used]

        roots = vars(self).get("precisions_cholesky_")
        if roots is None or (self._fitted and np.array_equal(roots, self._fitted_roots())):
            covariances = matrices("covariances_")
        else:
            roots = matrices("precisions_cholesky_")
            covariances = layouts.inverted(roots @ roots.mT, "The precision")
        return Mixture(np.asarray(self.weights_), means[:, used], covariances)

    def _reports(self, values: Floats) -> Any:
        mixture = self._mixture()
        columns = self._relation.fitted if self._relation else range(values.shape[1])
        return rows.reports(mixture, values, columns)

    def predict(self, X: Any) -> Ints:
        """Each row's likeliest component; -1 for a row as unlikely as one that was set aside."""
        labels = [
            np.where(report[-1] <= self._outlying, rows.SET_ASIDE, report[:-1].argmax(axis=0))
            for _, report in self._reports(self._validated(X))
        ]
        return np.concatenate(labels)

    def predict_proba(self, X: Any) -> Floats:
        return np.vstack([report[:-1].T for _, report in self._reports(self._validated(X))])

    def _log_densities(self, values: Floats) -> Floats:
        return np.concatenate([report[-1].copy() for _, report in self._reports(values)])

    def _draw(self, n: int, seed: int) -> tuple[Floats, Ints]:
        return parameters.sample(self._mixture(), n, seed)

    def _n_parameters(self) -> int:
        return degrees_of_freedom(
            structure_code(self.covariance_type), *self._mixture().means.shape
        )

    def _check_parameters(self) -> None:
        wholes = {
            "n_components": 1,
            "max_iter": 0,
            "n_init": 1,
            "verbose": 0,
            "verbose_interval": 1,
        }
        self._check_numbers(wholes, ("tol", "reg_covar"))
        if self.init_params not in STARTS:
            known = ", ".join(STARTS)
            raise InputError(f"init_params must be one of {known}, not {self.init_params!r}.")
