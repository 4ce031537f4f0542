"""Where a run on a fitted table begins. Each start obeys the variant, so every step climbs."""

from dataclasses import replace

import numpy as np

from engine.families.interface import Draggable, Kernel
from engine.families.mixture import Mixture
from engine.mixture import starts
from engine.studies.iteration.algorithm import RunSettings
from engine.studies.subject import FittedTable
from engine.work import finish

# How far "near the fit" moves each mean, in its component's standard deviations.
DISPLACEMENT = 1.5
# Where means cannot be moved, the share of each row that is dealt out at random instead.
SHUFFLED = 0.7


def first_mixture(
    subject: FittedTable, kernel: Kernel, sample: Kernel, settings: RunSettings
) -> Mixture:
    """`sample` is the kernel over fewer rows, if there are many."""
    if settings.origin == "own" and subject.start:
        return subject.start
    fitted, rng = subject.mixture, np.random.default_rng(settings.seed)
    if isinstance(kernel.family, Draggable):
        return _moved(subject, kernel, kernel.family, settings, rng)
    if settings.origin == "near":
        counts = sample.report(sample.pack(fitted))[:-1]
        dealt = rng.dirichlet(np.full(fitted.k, 0.3), sample.data.n).T * counts.sum(axis=0)
        point = sample.start((1 - SHUFFLED) * counts + SHUFFLED * dealt, subject.variant)
    else:
        point = finish(starts.named(sample, subject.variant, fitted.k, settings.origin, rng))
    return sample.unpack(finish(sample.run(point, subject.variant).pursue(0.0, 0)).following)


def _moved(
    subject: FittedTable,
    kernel: Kernel,
    family: Draggable,
    settings: RunSettings,
    rng: np.random.Generator,
) -> Mixture:
    """The fit with other means, wider components and equal weights, except where locked."""
    fitted, locks, k = subject.mixture, subject.locks, subject.mixture.k
    if settings.origin == "near":
        directions = rng.standard_normal((k, fitted.d, 1))
        directions *= DISPLACEMENT / np.linalg.norm(directions, axis=1, keepdims=True)
        means = fitted.means + (np.linalg.cholesky(fitted.covariances) @ directions)[..., 0]
        covariances = 2 * fitted.covariances
    else:
        point = finish(starts.named(kernel, subject.variant, k, settings.origin, rng))
        means = kernel.unpack(point).means
        covariances = np.tile(2 * np.tensordot(fitted.weights, fitted.covariances, 1), (k, 1, 1))
    weights = fitted.weights.copy()
    if free := [j for j in range(k) if j not in locks.weights]:
        weights[free] = weights[free].mean()
    mixture = replace(fitted, weights=weights)
    for j in range(k):
        mean = (fitted.means if j in locks.means else means)[j]
        covariance = (fitted.covariances if j in locks.covariances else covariances)[j]
        mixture = family.moved(mixture, j, mean, covariance)
    return mixture
