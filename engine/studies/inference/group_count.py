"""The table that journals expect: one kind of mixture for each K, and the test of each K."""

import math
from dataclasses import dataclass, replace

import numpy as np

from engine.families.dataset import Dataset
from engine.families.mixture import Mixture
from engine.mixture import criteria, parameters
from engine.mixture.em import kernel_for
from engine.mixture.race import Race
from engine.mixture.records import MAX_ITERATIONS, TOLERANCE, Fit
from engine.mixture.rows import entropy
from engine.mixture.samples import first_look
from engine.studies.inference.analysis import Analysis, Study, height, probabilities
from engine.studies.inference.likelihood_ratio import p_value_of
from engine.work import Progress, Work
from engine.work.replicates import random_stream

SIGNIFICANCE = 0.05
FURTHER_KS = 2
MOST_RESAMPLES = 100_000
SEARCH_ROUNDS = 2


@dataclass(frozen=True)
class FitScores:
    """The best fit with `k` components. `statistic` and `p` test it against `k` + 1.

    It is not `sound` if a component has collapsed or rests on too few rows.
    """

    mixture: Mixture
    log_likelihood: float
    parameters: int
    bic: float
    aic: float
    icl: float
    entropy: float
    smallest_share: float
    sound: bool
    statistic: float | None = None
    p: float | None = None

    @property
    def k(self) -> int:
        return self.mixture.k


@dataclass(frozen=True)
class GroupCounts:
    """`chosen` is the fit's own number of components. With no `resamples`, nothing was tested.

    The fit's components are `joined` if they form fewer groups.
    """

    candidates: tuple[FitScores, ...]
    chosen: int
    resamples: int
    joined: bool

    @property
    def noun(self) -> str:
        """What K counts."""
        return "component" if self.joined else "group"


def counting_groups(analysis: Analysis, resamples: int = 0) -> Study[GroupCounts]:
    """Every K up to two beyond the fit's, and any further ones that the search has fitted.

    With `resamples`, each K up to the fit's is tested, and higher ones until one is not rejected.
    """
    fit, data = analysis.fit, (yield from analysis.prepared())
    known = {other.components: other for other in analysis.others if _is_alike(other, fit)}
    known[fit.components] = fit
    most = min(max(fit.components + FURTHER_KS, *known), max(data.n // 2, fit.components))
    found = []
    for k in range(1, most + 1):
        if candidate := (yield from _candidate(analysis, data, k, known.get(k))):
            found.append(candidate)
    for place, (null, larger) in enumerate(
        zip(found, found[1:] if resamples else (), strict=False)
    ):
        if larger.k != null.k + 1:
            break
        statistic = max(2 * (larger.log_likelihood - null.log_likelihood) * data.rows_a_weight, 0)
        # Chance almost never wins on BIC, so such a gain counts even if the quick search misses it.
        certain = statistic if larger.sound and larger.bic < null.bic else 0.0
        test = p_value_of(data, null.mixture, fit.structure, resamples, analysis.seed, certain)
        p = yield from _as_part(test, place, max(fit.components, place + 1))
        found[place] = replace(null, statistic=statistic, p=p)
        if null.k >= fit.components and p > SIGNIFICANCE:
            break
    return GroupCounts(tuple(found), fit.components, resamples, fit.k < fit.components)


def _is_alike(other: Fit, fit: Fit) -> bool:
    """Whether the two differ only in K and in what was estimated."""

    def kind(each: Fit) -> tuple[object, ...]:
        mixture = each.mixture
        settings = {*mixture.arrays}, {*mixture.shared}, mixture.noise > 0
        return each.family, each.structure, each.columns, each.set_aside, settings

    return kind(other) == kind(fit)


def _candidate(
    analysis: Analysis, data: Dataset, k: int, known: Fit | None
) -> Work[FitScores | None]:
    variant = analysis.fit.structure
    if known:
        mixture, likelihood, sound = known.mixture, known.log_likelihood, known.sound
    else:
        kernel, rng = kernel_for(data, analysis.fit.mixture), random_stream(analysis.seed, k)
        race = Race((yield from first_look(kernel, k, rng)), k, variant, rng, False)
        yield from race.explore(SEARCH_ROUNDS)
        run = yield from kernel.run(race.best.point, variant).pursue(TOLERANCE, MAX_ITERATIONS)
        if not run.valid:
            return None
        mixture, likelihood = kernel.unpack(run.point), run.likelihood + kernel.shift
        sound = math.isfinite(height(run))
    shares = yield from probabilities(mixture, data.table, by_group=False)
    count, evidence = parameters.count(mixture, variant), likelihood * data.rows_a_weight
    bic = known.bic if known else criteria.bic(evidence, count, data.sample_size)
    doubt = -float(data.row_weights @ np.log(shares.max(axis=0))) * data.rows_a_weight
    return FitScores(
        mixture,
        likelihood,
        count,
        bic,
        criteria.aic(evidence, count),
        bic + 2 * doubt,
        entropy(shares[:k].T, data.row_weights) if k > 1 else math.nan,
        float(mixture.weights.min()),
        sound,
    )


def _as_part(test: Study[float], place: int, count: int) -> Study[float]:
    try:
        while True:
            step = next(test)
            yield step and Progress((place + step.progress) / count)
    except StopIteration as end:
        return end.value
    finally:
        test.close()
