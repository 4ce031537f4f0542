"""Seeded Gaussian clusters whose true parameters and labels are known."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats, Ints
from engine.data.table import Table, table_from_arrays
from engine.errors import InputError

LIMITS = {
    "dimensions": (1, 50),
    "clusters": (1, 50),
    "separation": (0.01, 1000),
    "spread": (0.01, 1000),
    "size": (2, 10_000_000),
}


@dataclass(frozen=True, eq=False)
class Components:
    weights: Floats  # (clusters,)
    means: Floats  # (clusters, dimensions)
    covariances: Floats  # (clusters, dimensions, dimensions)


@dataclass(frozen=True)
class Scene:
    """Equally large, tilted clusters. For one seed, the points move smoothly with
    `separation` and `spread`, and more `clusters` leave the earlier ones in place."""

    dimensions: int = 2
    clusters: int = 4
    separation: float = 4.0  # from each mean to its nearest neighbour: 1 to 1.5 times this
    spread: float = 1.0  # standard deviation along each axis of a cluster: 0.5 to 1.25 times this
    size: int = 400  # points in all
    seed: int = 0

    def validate(self) -> None:
        for name, (least, most) in LIMITS.items():
            if not least <= (value := getattr(self, name)) <= most:
                raise InputError(
                    f"A scene's {name} must be from {least:,} to {most:,}, not {value}."
                )
        if self.seed < 0:
            raise InputError(f"The seed must be 0 or more, not {self.seed}.")


@dataclass(frozen=True, eq=False)
class Sample:
    points: Floats  # (size, dimensions)
    labels: Ints  # the component that made each point
    truth: Components


def generate(scene: Scene) -> Sample:
    scene.validate()
    places, shapes, draws = np.random.default_rng(scene.seed).spawn(3)
    means = scene.separation * _means(scene.clusters, scene.dimensions, places)
    axes = scene.spread * np.array([_axes(scene.dimensions, shapes) for _ in means])
    weights = np.full(scene.clusters, 1 / scene.clusters)
    return draw(Components(weights, means, axes @ axes.mT), scene.size, draws)


def draw(truth: Components, size: int, random: np.random.Generator) -> Sample:
    """`size` points in random order, shared among the components in proportion to their weights."""
    points = random.standard_normal((size, truth.means.shape[1]))
    labels = np.searchsorted(np.cumsum(truth.weights), (random.permutation(size) + 0.5) / size)
    for label, (mean, covariance) in enumerate(zip(truth.means, truth.covariances, strict=True)):
        members = labels == label
        points[members] = mean + points[members] @ np.linalg.cholesky(covariance).T
    return Sample(points, labels, truth)


def axis_names(dimensions: int) -> tuple[str, ...]:
    return (
        tuple("xyz"[:dimensions])
        if dimensions <= 3
        else tuple(f"x{i + 1}" for i in range(dimensions))
    )


def sample_table(name: str, sample: Sample) -> Table:
    """The points, exactly, with their labels in a text column named "truth"."""
    columns = dict(zip(axis_names(sample.points.shape[1]), sample.points.T, strict=True))
    return table_from_arrays(name, {**columns, "truth": sample.labels})


def _means(clusters: int, dimensions: int, random: np.random.Generator) -> Floats:
    """Each mean lies 1 to 1.5 from an earlier one, and at least 1 from all of them."""
    means = np.zeros((1, dimensions))
    while len(means) < clusters:
        direction = random.standard_normal(dimensions)
        step = direction * random.uniform(1, 1.5) / np.linalg.norm(direction)
        candidate = means[random.integers(len(means))] + step
        if np.linalg.norm(means - candidate, axis=1).min() >= 1:
            means = np.vstack([means, candidate])
    return means


def _axes(dimensions: int, random: np.random.Generator) -> Floats:
    rotation = np.linalg.qr(random.standard_normal((dimensions, dimensions))).Q
    return rotation * random.uniform(0.5, 1.25, dimensions)
