"""The Gaussian family, as far as it needs no kernel."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from engine.arrays import Floats, Ints
from engine.columns import Columns, Variable
from engine.errors import InputError
from engine.families.dataset import Dataset
from engine.families.gaussian.structures import NAMES, degrees_of_freedom, described, structure_code
from engine.families.gaussian.theory import theory
from engine.families.interface import (
    PLAIN,
    Block,
    Draggable,
    Explained,
    Family,
    Kernel,
    Marginals,
    Options,
    Outlines,
)
from engine.families.mixture import Mixture, plain_variables
from engine.families.theory import Theory

NOT_POSITIVE_DEFINITE = "Every covariance must be symmetric and positive definite."
_ANGLES = np.linspace(0, 2 * np.pi, 65)
CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_lower_triangle = cache(np.tril_indices)


class Gaussian(Family, Marginals, Outlines, Draggable, Explained):
    name, title = "gaussian", "Gaussian"

    def variants(self, columns: Columns) -> Mapping[str, str]:
        return NAMES

    def variant(self, name: str, columns: Columns) -> str:
        return structure_code(name)

    def describe(self, mixture: Mixture, variant: str) -> str:
        return described(variant, mixture.k, mixture.d)

    def parameter_count(self, mixture: Mixture, variant: str) -> int:
        return degrees_of_freedom(variant, mixture.k, mixture.d)

    def kernel(self, data: Dataset, options: Options = PLAIN) -> Kernel:
        from engine.families.gaussian.kernel import GaussianKernel

        return GaussianKernel(self, data)

    def memberships(self, mixture: Mixture, columns: Columns) -> Floats:
        from engine.families.gaussian.kernel import memberships

        return memberships(checked(mixture, len(columns.variables)), columns.values)

    def sample(self, mixture: Mixture, components: Ints, rng: np.random.Generator) -> Columns:
        values = rng.standard_normal((len(components), mixture.d))
        for k, root in enumerate(np.linalg.cholesky(mixture.covariances)):
            own = np.flatnonzero(components == k)
            values.T[:, own] = root @ values.take(own, axis=0).T + mixture.means[k, :, None]
        return Columns(mixture.variables or plain_variables(mixture.d), values)

    def blocks(self, mixture: Mixture, names: Sequence[str]) -> list[Block]:
        return mean_and_covariance_blocks(mixture.means, mixture.covariances, names)

    def with_blocks(self, mixture: Mixture, values: Sequence[Floats]) -> Mixture:
        return replace(mixture, means=values[0], covariances=symmetric(values[1], mixture.d))

    def check(self, mixture: Mixture) -> None:
        check_covariances(checked(mixture, mixture.d).covariances)

    def density(self, mixture: Mixture, column: int, xs: Floats) -> Floats:
        deviations = mixture.deviations[:, column, None]
        scores = (xs - mixture.means[:, column, None]) / deviations
        return np.exp(-(scores**2) / 2) / (deviations * math.sqrt(math.tau))

    def cumulative(self, mixture: Mixture, column: int, xs: Floats) -> Floats:
        from scipy.special import ndtr  # Slow to import.

        return ndtr((xs - mixture.means[:, column, None]) / mixture.deviations[:, column, None])

    def outlines(self, mixture: Mixture, axes: Floats, share: float) -> Floats:
        radius = math.sqrt(-2 * math.log(1 - share))
        return ellipses(mixture.means @ axes, axes.T @ mixture.covariances @ axes, radius)

    def moved(self, mixture: Mixture, k: int, mean: Floats, covariance: Floats) -> Mixture:
        means, covariances = mixture.means.copy(), mixture.covariances.copy()
        means[k], covariances[k] = mean, covariance
        return replace(mixture, means=means, covariances=covariances)

    def theory(self, variant: str, variables: Sequence[Variable]) -> Theory:
        return theory(variant)


GAUSSIAN = Gaussian()


def ellipses(means: Floats, covariances: Floats, radius: Floats | float) -> Floats:
    """(K, m, 2): the points in the plane that are `radius` standard deviations from each mean."""
    x, y = np.sqrt(covariances.diagonal(axis1=1, axis2=2)).T
    correlations = np.clip(covariances[:, 0, 1] / np.maximum(x * y, 1e-300), -1, 1)
    roots = np.array([[x, y * correlations], [0 * x, y * np.sqrt(1 - correlations**2)]])
    return means[:, None] + CIRCLE @ (roots * radius).transpose(2, 0, 1)


def mean_and_covariance_blocks(
    means: Floats, covariances: Floats, names: Sequence[str]
) -> list[Block]:
    """The means, and the lower triangles of the covariances."""
    rows, across = _lower_triangle(len(names))
    units = np.sqrt(np.abs(covariances.diagonal(axis1=1, axis2=2)))
    pairs = list(zip(rows.tolist(), across.tolist(), strict=True))
    return [
        Block(("mean",) * len(names), tuple(names), means, units),
        Block(
            tuple("variance" if i == j else "covariance" for i, j in pairs),
            tuple(names[i] if i == j else f"{names[j]} × {names[i]}" for i, j in pairs),
            covariances[:, rows, across],
            units[:, rows] * units[:, across],
            np.where(rows == across, 0, -np.inf),
        ),
    ]


def symmetric(triangles: Floats, d: int) -> Floats:
    """(K, d, d) from lower triangles."""
    rows, across = _lower_triangle(d)
    matrices = np.empty((len(triangles), d, d))
    matrices[:, rows, across] = matrices[:, across, rows] = triangles
    return matrices


def check_covariances(covariances: Floats) -> None:
    try:
        np.linalg.cholesky(covariances)
    except np.linalg.LinAlgError:
        raise InputError(NOT_POSITIVE_DEFINITE) from None
    deviations = np.sqrt(covariances.diagonal(axis1=1, axis2=2))
    if (
        abs(covariances - covariances.mT) > 1e-6 * deviations[:, None] * deviations[..., None]
    ).any():
        raise InputError(NOT_POSITIVE_DEFINITE)


def checked(mixture: Mixture, d: int) -> Mixture:
    """`mixture` as float arrays, or an InputError saying what is wrong with it."""
    weights, means, covariances = (
        np.asarray(part, dtype=np.float64)
        for part in (mixture.weights, mixture.means, mixture.covariances)
    )
    k = weights.size
    if not k or (weights.shape, means.shape, covariances.shape) != ((k,), (k, d), (k, d, d)):
        raise InputError(
            f"A mixture over {d} columns needs K weights, K x {d} means and K x {d} x {d} "
            f"covariances, not the shapes {weights.shape}, {means.shape} and {covariances.shape}."
        )
    if not np.isfinite(weights.sum() + means.sum() + covariances.sum()):
        raise InputError("The mixture's weights, means and covariances must be finite numbers.")
    if weights.min() < 0 or weights.max() == 0:
        raise InputError("The mixture's weights must not be negative, nor all zero.")
    return Mixture(weights / weights.sum(), means, covariances)
