"""Where a mixture lies among a cloud's rows: exactly where its family can say, else by sampling."""

import numpy as np

from engine.arrays import Floats
from engine.columns import Columns
from engine.families.gaussian.family import CIRCLE
from engine.families.interface import Outlines
from engine.families.mixture import Mixture, plain_variables
from engine.families.registry import family_of
from engine.mixture.parameters import sample
from engine.mixture.rows import memberships
from engine.plots.cloud import Cloud
from engine.plots.projections import Projection
from engine.plots.sketch import Limits

OUTLINED_SHARE = 0.95
CONTOUR_SHARES = (0.2, 0.4, 0.6, 0.8, 0.95)
CONTOUR_GRID = (96, 128)
DRAWS = 3000
# How closely a sampled outline follows the draws in each direction.
SHARPNESS = 6.0


def draws(cloud: Cloud, mixture: Mixture) -> Floats:
    """(K, DRAWS, d): rows from each component, where they would be drawn."""

    def make() -> tuple[Mixture, Floats]:
        components, rng = np.arange(mixture.k).repeat(DRAWS), np.random.default_rng(0)
        values = cloud.shown(family_of(mixture).sample(mixture, components, rng).values)
        return mixture, np.where(np.isnan(values), cloud.extent[0], values)

    # The mixture is remembered too, so that its id stays its own.
    return cloud.remember("draws", id(mixture), make)[1].reshape(mixture.k, DRAWS, -1)


def moments(cloud: Cloud, mixture: Mixture) -> Mixture:
    """Each group's weight, mean and covariance along the cloud's axes."""
    if cloud.warps:
        mixture = _summary(mixture, draws(cloud, mixture))
    return mixture.group_moments()


def exact_outlines(cloud: Cloud, mixture: Mixture, panel: Projection) -> Floats | None:
    family, used = family_of(mixture), panel.columns
    if not isinstance(family, Outlines):
        return None
    if not set(used) & set(cloud.warps):
        found = family.outlines(mixture, panel.axes, OUTLINED_SHARE)
        return None if found is None else found - panel.centre @ panel.axes + panel.offset
    pair = np.eye(cloud.d)[:, used]
    found = family.outlines(mixture, pair, OUTLINED_SHARE) if len(used) == 2 else None
    return None if found is None else _placed(panel, cloud.shown(found @ pair.T))


def outlines(cloud: Cloud, mixture: Mixture, panel: Projection) -> Floats:
    """(K, m, 2): a curve around 95% of each component. NaN where a few levels give no shape."""
    if (exact := exact_outlines(cloud, mixture, panel)) is not None:
        return exact
    if len(panel.columns) <= 3 and set(panel.columns) & set(cloud.levels):
        return np.full((mixture.k, len(CIRCLE), 2), np.nan)
    return np.array([_around(points) for points in _placed(panel, draws(cloud, mixture))])


def contours(cloud: Cloud, mixture: Mixture, panel: Projection, limits: Limits) -> Floats:
    """(count, 2, 2): lines of equal density that enclose `CONTOUR_SHARES` of the mixture.
    Unless the plane is of two measured columns, each component counts as a Gaussian."""
    xs = np.linspace(limits.left, limits.right, CONTOUR_GRID[1])
    grid = np.stack(np.meshgrid(xs, np.linspace(*limits.spans[1], CONTOUR_GRID[0])), axis=-1)
    places, variables = grid.reshape(-1, 2), cloud.variables
    if len(panel.columns) > 2 or any(variables[c].type != "number" for c in panel.columns):
        drawn = _summary(mixture, draws(cloud, mixture)) if cloud.warps else mixture
        mixture, variables = panel.marginal(drawn), plain_variables(2)
        probes = np.vstack([sample(mixture, DRAWS)[0], places])
    else:
        # The other columns are left as gaps, which gives the density of these two.
        probes, seen = np.full((DRAWS + len(places), cloud.d), np.nan), sample(mixture, DRAWS)[0]
        for along, column in zip(places.T, panel.axes.argmax(axis=0), strict=True):
            warp = cloud.warps.get(column)
            probes[:, column] = np.append(seen[:, column], warp.original(along) if warp else along)
    heights = memberships(mixture, Columns(variables, probes)).log_densities.clip(-1e9)
    field = heights[DRAWS:].reshape(CONTOUR_GRID)
    levels = np.quantile(heights[:DRAWS], 1 - np.array(CONTOUR_SHARES))
    return np.concatenate([level_segments(grid, field - level) for level in levels])


def level_segments(grid: Floats, field: Floats) -> Floats:
    """(count, 2, 2): where `field` (rows, columns) is zero on `grid` (rows, columns, 2)."""
    corners = (np.s_[:-1, :-1], np.s_[:-1, 1:], np.s_[1:, 1:], np.s_[1:, :-1])
    heights = np.stack([field[corner] for corner in corners], axis=-1)
    crossed = (heights > 0) != np.roll(heights > 0, -1, axis=-1)
    # A square's sides are crossed twice or four times, so crossings pair up in order.
    row, column, side = np.nonzero(crossed)
    down, across = np.array([0, 0, 1, 1, 0]), np.array([0, 1, 1, 0, 0])
    start, end = ((row + down[s], column + across[s]) for s in (side, side + 1))
    share = field[start] / (field[start] - field[end])
    return (grid[start] + share[:, None] * (grid[end] - grid[start])).reshape(-1, 2, 2)


def _placed(panel: Projection, values: Floats) -> Floats:
    return panel.place(values.reshape(-1, values.shape[-1])).reshape(len(values), -1, 2)


def _summary(mixture: Mixture, values: Floats) -> Mixture:
    means = values.mean(axis=1)
    apart = values - means[:, None]
    return Mixture(mixture.weights, means, apart.mT @ apart / DRAWS, groups=mixture.groups)


def _around(points: Floats) -> Floats:
    """A smooth curve around 95% of the points, reaching further where they do."""
    centre = np.median(points, axis=0)
    units = np.maximum(np.abs(points - centre).mean(axis=0), 1e-300)
    scores = (points - centre) / units
    variances, directions = np.linalg.eigh(scores.T @ scores / len(scores) + 1e-9 * np.eye(2))
    round_scores = scores @ directions / np.sqrt(variances)
    radii = np.maximum(np.hypot(*round_scores.T), 1e-9)
    nearness = np.exp(SHARPNESS * CIRCLE @ (round_scores / radii[:, None]).T)
    reach = nearness @ np.minimum(radii, np.quantile(radii, 0.99)) / nearness.sum(axis=1)
    reach *= np.quantile(radii / reach[nearness.argmax(axis=0)], OUTLINED_SHARE)
    return centre + (CIRCLE * reach[:, None] * np.sqrt(variances)) @ directions.T * units
