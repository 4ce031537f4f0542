"""Data that a mixture would give at known parameters, drawn at random or in expectation."""

from collections.abc import Callable, Iterable

import numpy as np

from engine.arrays import Floats
from engine.symbolic.numeric.program import Data
from engine.symbolic.numeric.support import Support

# Each component's mean, deviation and support.
Moments = Iterable[tuple[float, float, Support]]
DEVIATIONS = np.arange(-10.0, 41.0)
MOST_WHOLE_NODES = 20_000


def censoring_law(data: Data) -> tuple[Floats, Floats]:
    """The times at which observation ends and their chances, by reverse Kaplan-Meier.

    The last time is infinite: never censored. Censoring is taken as independent of the value.
    """
    seen = data.censored_counts > 0
    times, position = np.unique(data.censored[seen], return_inverse=True)
    ended = np.bincount(position, data.censored_counts[seen], len(times))
    order = np.argsort(data.values)
    from_the_top = np.append(np.cumsum(data.counts[order][::-1])[::-1], 0)
    later_values = from_the_top[np.searchsorted(data.values[order], times, side="right")]
    at_risk = later_values + np.cumsum(ended[::-1])[::-1]
    still_observed = np.concatenate([[1], np.cumprod(1 - ended / at_risk), [0]])
    return np.append(times, np.inf), -np.diff(still_observed)


def censored(values: Floats, like: Data, random: np.random.Generator) -> Data:
    """A batch of drawn values, censored as other data are."""
    times, chances = censoring_law(like)
    if len(times) == 1:
        return Data(np.ones(values.shape), values)
    ends = random.choice(times, values.shape, p=chances)
    hidden = values > ends
    seen = np.minimum(values, ends)
    return Data((~hidden).astype(float), seen, seen, hidden.astype(float))


def tallied(outcomes: Data, tallies: np.ndarray) -> Data:
    counts, censored_counts = np.split(tallies.astype(float), [len(outcomes.values)], axis=1)
    drawn = counts.any(0)
    return Data(counts[:, drawn], outcomes.values[drawn], outcomes.censored, censored_counts)


@np.errstate(all="ignore")
def expected_data(
    moments: Moments, like: Data, log_probabilities: Callable[[Data], Floats]
) -> Data:
    times, chances = censoring_law(like)
    values, widths = _nodes(moments, times[:-1])
    probabilities = np.exp(log_probabilities(Data(widths, values, times[:-1], chances[:-1])))
    still_observed = np.cumsum(chances[::-1])[::-1][np.searchsorted(times, values)]
    counts = widths * probabilities[: len(values)] * still_observed
    kept = counts > 1e-30
    return Data(counts[kept], values[kept], times[:-1], chances[:-1] * probabilities[len(values) :])


def _nodes(moments: Moments, breaks: Floats) -> tuple[Floats, Floats]:
    """Values that cover every component, and the stretch of the axis that each stands for."""
    atoms, edges = [np.zeros(0)], []
    for mean, deviation, support in moments:
        reach = float(mean) + float(deviation) * DEVIATIONS
        if not np.all(np.isfinite(reach)):
            continue
        if not support.discrete:
            edges.append(reach)
        elif deviation == 0:
            atoms.append(reach[:1])
        else:
            whole = np.linspace(max(reach[0], 0), reach[-1] + 20, MOST_WHOLE_NODES)
            atoms.append(np.unique(np.floor(whole)))
    values = np.unique(np.concatenate(atoms))
    widths = _whole_widths(values, atoms)
    if edges:
        ends = np.unique(np.concatenate([*edges, breaks]))
        roots, weights = np.polynomial.legendre.leggauss(8)
        half = np.diff(ends)[:, None] / 2
        values = np.append(values, ends[:-1, None] + half * (1 + roots))
        widths = np.append(widths, half * weights)
    return values, widths


def _whole_widths(values: Floats, atoms: list[Floats]) -> Floats:
    """1, unless a component is so wide that only some of its whole numbers are nodes."""
    widths = np.ones(len(values))
    for nodes in atoms:
        if len(nodes) == MOST_WHOLE_NODES:
            covered = (values >= nodes[0]) & (values <= nodes[-1])
            widths[covered] = np.gradient(values[covered])
    return widths
