"""A mixture's distribution over its numbers, read from its arrays."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from engine.arrays import Floats, Ints
from engine.families.continuous.scales import LogScales, skewed, unskewed
from engine.families.gaussian.family import ellipses
from engine.families.mixture import Mixture

MOST_INFLATION = 5.0  # Of a t's covariance over its scale. From 2.5 degrees down, this stands in.
RAREST = 0.02  # The least 1 + λy that pictures and summaries follow a long tail to.


@dataclass(frozen=True, eq=False)
class Parameters:
    """On the log scales, a row's distance from `locations`, without its `skews`, is t with these
    `scales` (K, d, d) and degrees of `freedom`, which are infinite for a normal."""

    locations: Floats
    scales: Floats
    freedom: float
    skews: Floats
    logs: LogScales

    @classmethod
    def of(cls, mixture: Mixture) -> Self:
        """A plain Gaussian mixture has no arrays: its means and covariances are the parameters."""
        arrays = mixture.arrays
        locations = arrays.get("locations", mixture.means)
        return cls(
            locations,
            arrays.get("scales", mixture.covariances),
            float(arrays.get("degrees of freedom", [math.inf])[0]),
            arrays.get("skews", np.zeros(locations.shape)),
            LogScales.of(mixture),
        )

    @property
    def deviations(self) -> Floats:
        return np.sqrt(self.scales.diagonal(axis1=1, axis2=2))

    @property
    def transformed(self) -> bool:
        return bool(self.skews.any() or self.logs.logged.any())

    @property
    def inflation(self) -> float:
        return 1 / max(1 - 2 / self.freedom, 1 / MOST_INFLATION)

    def take(self, columns: list[int]) -> Self:
        """The marginal distribution of these columns."""
        scales, logs = self.scales[:, np.c_[columns], columns], self.logs.take(columns)
        return type(self)(
            self.locations[:, columns], scales, self.freedom, self.skews[:, columns], logs
        )

    def values(self, symmetric: Floats) -> Floats:
        """In the table's units, for (K, m, d) distances without skew."""
        distances = skewed(symmetric, self.skews[:, None], RAREST)
        return self.logs.backward(self.locations[:, None] + distances)

    def moments(self) -> tuple[Floats, Floats]:
        """Under a transform they come from each column's Hermite series, with normal tails."""
        if not self.transformed:
            return self.locations, self.scales * self.inflation
        nodes, weights, polynomials = _quadrature()
        deviations = self.deviations
        symmetric = nodes[:, None] * deviations[:, None]
        values = self.values(symmetric)
        reached = weights[:, None] * (1 + self.skews[:, None] * symmetric > RAREST)
        reached /= reached.sum(axis=1, keepdims=True)
        means = (reached * values).sum(axis=1)
        apart = values - means[:, None]
        spreads = np.sqrt((reached * apart**2).sum(axis=1)) + 1e-150
        series = polynomials @ (reached * apart / spreads[:, None])
        series *= (spreads / (np.linalg.norm(series, axis=1) + 1e-150))[:, None]
        correlations = self.scales / (deviations[:, None] * deviations[..., None])
        powers = correlations[:, None] ** np.arange(1, len(polynomials) + 1)[:, None, None]
        return means, np.einsum("kmi,kmj,kmij->kij", series, series, powers)

    def sample(self, components: Ints, rng: np.random.Generator) -> Floats:
        symmetric = np.empty((len(components), self.locations.shape[1]))
        for k, root in enumerate(np.linalg.cholesky(self.scales)):
            wanted = np.flatnonzero(components == k)
            while len(wanted):  # A skew leaves a few draws no value; they are made again.
                drawn = rng.standard_normal((len(wanted), len(root))) @ root.T
                if math.isfinite(self.freedom):
                    drawn /= np.sqrt(rng.chisquare(self.freedom, (len(wanted), 1)) / self.freedom)
                symmetric[wanted] = drawn
                wanted = wanted[(1 + self.skews[k] * drawn <= 0).any(axis=1)]
        distances = skewed(symmetric, self.skews[components])
        return self.logs.backward(self.locations[components] + distances)

    def density(self, xs: Floats) -> Floats:
        """(K, m), for one column."""
        distances = self.logs.forward(xs[:, None]).T - self.locations
        squares, half = (unskewed(distances, self.skews) / self.deviations) ** 2, self.freedom / 2
        logs = -squares / 2
        if math.isfinite(half):
            constant = math.lgamma(half + 0.5) - math.lgamma(half) - math.log(half) / 2
            logs = constant - (half + 0.5) * np.log1p(squares / self.freedom)
        slopes = np.minimum(self.skews * distances, 100) + self.logs.log_slopes(xs[:, None]).T
        return np.exp(logs + slopes) / (self.deviations * math.sqrt(math.tau))

    def cumulative(self, xs: Floats) -> Floats:
        """(K, m), for one column."""
        from scipy.special import stdtr  # Slow to import.

        distances = self.logs.forward(np.append(xs, [-np.inf, np.inf])[:, None]).T - self.locations
        shares = stdtr(self.freedom, unskewed(distances, self.skews) / self.deviations)
        return (shares[:, :-2] - shares[:, -2:-1]) / (shares[:, -1:] - shares[:, -2:-1])

    def outlines(self, axes: Floats, share: float) -> Floats | None:
        radius = math.sqrt(-2 * math.log(1 - share))
        if math.isfinite(self.freedom):
            radius = math.sqrt(self.freedom * math.expm1(radius**2 / self.freedom))
        used = np.flatnonzero(axes.any(axis=1)).tolist()
        own, axes = self.take(used), axes[used]
        if not own.transformed:
            return ellipses(own.locations @ axes, axes.T @ own.scales @ axes, radius)
        if len(used) != 2:
            return None
        return own.values(ellipses(0 * own.locations, own.scales, radius)) @ axes


@cache
def _quadrature() -> tuple[Floats, Floats, Floats]:
    """Nodes and weights for a standard normal, and its first orthonormal polynomials there."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(24)
    norms = np.sqrt([math.factorial(order) for order in range(7)])
    return nodes, weights, (np.polynomial.hermite_e.hermevander(nodes, 6) / norms).T[1:]
