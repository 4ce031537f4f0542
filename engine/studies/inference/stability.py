"""How well each group survives resampling: the mean Jaccard index of Hennig (2007)."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats, Ints
from engine.families.interface import Kernel, Run
from engine.families.mixture import Mixture
from engine.mixture import starts
from engine.mixture.bootstrap import resampler
from engine.mixture.em import kernel_for
from engine.mixture.joining import separate_heaps
from engine.mixture.moves import proposals_of
from engine.mixture.parameters import match
from engine.studies.inference.analysis import Analysis, Study, best_run, height, tracked
from engine.work import Work
from engine.work.replicates import random_stream, replicates

RESAMPLES = 100
FRESH_STARTS = 4
MOST_ROWS = 20_000
# Hennig's bounds on the index.
STABLE, DOUBTFUL, DISSOLVED = 0.85, 0.6, 0.5


@dataclass(frozen=True)
class Stability:
    """`overlaps` (resamples, groups): each group's Jaccard index with the refit's closest group.

    It is NaN for a group that is no row's likeliest. Each of the `heaps` lists groups with no gap
    between them, which may be slices of one cloud however stable they are.
    """

    overlaps: Floats
    heaps: tuple[tuple[int, ...], ...] = ()

    @property
    def means(self) -> Floats:
        return self.overlaps.mean(axis=0)

    @property
    def dissolved(self) -> Floats:
        """The share of the resamples in which each group is not found again."""
        return (~(self.overlaps > DISSOLVED)).mean(axis=0)


def assessing_stability(analysis: Analysis, resamples: int = RESAMPLES) -> Study[Stability]:
    """Each resample is fitted from fresh starts too, or a poor grouping would only find itself."""
    fit, whole = analysis.fit, (yield from analysis.prepared())
    data = whole.sample(MOST_ROWS, random_stream(analysis.seed))
    kernel = kernel_for(whole, fit.mixture).over(data)
    point = kernel.pack(fit.mixture)
    labels = _labels(kernel, point, fit.mixture)
    counted = not data.source.survey_weights and data is whole
    resampled = resampler(data, max(round(data.sample_size), 1) if counted else data.n)

    def overlaps(rng: np.random.Generator) -> Work[Floats]:
        again = kernel.over(resampled(rng))
        proposals = proposals_of(again, fit.structure)
        fresh = yield from starts.varied(again, proposals, fit.components, FRESH_STARTS, rng)
        own = yield from best_run(again, [point], fit.structure)
        best = max(own, (yield from best_run(again, fresh, fit.structure)), key=height)
        mixture = kernel.unpack(best.point)
        mixture = mixture.take(match(fit.mixture, mixture)).joined(fit.mixture.group_of)
        found = _labels(kernel, kernel.pack(mixture), mixture)
        return _jaccard(labels, found, data.row_weights, fit.k)

    replicating = replicates(overlaps, resamples, analysis.seed, tuple)
    found = np.array((yield from tracked(replicating, resamples)))
    run = yield from best_run(kernel, [point], fit.structure)
    return Stability(found, (yield from _heaps(run, fit.mixture)))


def _heaps(run: Run, mixture: Mixture) -> Work[tuple[tuple[int, ...], ...]]:
    """Between the answers to a questionnaire there is no place for a gap."""
    if any(variable.levels for variable in run.data.variables):
        return ()
    labels = yield from separate_heaps(run)
    heaps = (np.unique(np.array(mixture.group_of)[labels == label]) for label in np.unique(labels))
    return tuple(tuple(heap.tolist()) for heap in heaps if len(heap) > 1)


def _labels(kernel: Kernel, point: Floats, mixture: Mixture) -> Ints:
    """Each row's likeliest group. The background comes after the last."""
    counts = mixture.by_group(kernel.report(point)[:-1])
    return np.vstack([counts, kernel.data.row_weights - counts.sum(axis=0)]).argmax(axis=0)


def _jaccard(labels: Ints, others: Ints, weights: Floats, groups: int) -> Floats:
    size = groups + 1
    both = np.bincount(labels * size + others, weights, size**2).reshape(size, size)
    either = both.sum(axis=1)[:, None] + both.sum(axis=0) - both
    closest = (both / np.maximum(either, 1e-300))[:groups, :groups].max(axis=1)
    return np.where(both.sum(axis=1)[:groups] > 0, closest, np.nan)
