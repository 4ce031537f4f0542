"""Why the best fit won, and how far to trust it."""

import math
from dataclasses import replace

import numpy as np

from engine.arrays import Floats
from engine.families.registry import family_of
from engine.mixture import criteria, parameters
from engine.mixture.records import Fit, Search, Settings
from engine.mixture.screening import Screened
from engine.numerals import counted, fixed
from engine.work import Work

SLIGHT = 2.0  # A lead in BIC that is not worth a mention.
COMPARED_ROWS = 20_000
# A column is fitted badly if its distribution and the model's differ by this share of the rows,
# beyond what Kolmogorov's test allows to chance at the 1% level.
MISFIT, KOLMOGOROV = 0.02, 1.63


def judging(search: Search, table: Screened, settings: Settings) -> Work[Search]:
    """The search with its reason, verdict and caution."""
    best = search.best
    assert best
    search = replace(search, reason=_reason(search, best))
    if not best.sound:
        doubted = "has collapsed" if best.collapsed else "rests on too few rows"
        return replace(search, verdict="poor", caution=f"A component of this fit {doubted}.")
    if best.components == search.ks[-1] > search.ks[0] and best.components < table.distinct:
        caution = f"No more than {best.components} groups were tried, and there may be more."
        return replace(search, verdict="poor", caution=caution)
    if (column := (yield from _worst_fitted(best, table, settings.seed))) is not None:
        caution = f"Even this fit describes {table.wording.column(best.columns[column])} badly."
        return replace(search, verdict="poor", caution=caution)
    # A rival that is far less sure of its rows only cuts a group in two, as joined components do.
    vaguest = math.inf if best.k == 1 else best.icl + criteria.STRONG + 0.1 * table.data.sample_size
    rivals = [
        fit
        for fit in ([] if best.mixture.groups else search.fits)
        if fit.sound and not fit.passed_over and fit.k != best.k and fit.icl < vaguest
    ]
    rival = min(rivals, key=lambda fit: fit.bic, default=None)
    if rival and rival.bic - best.bic < criteria.STRONG:
        caution = (
            f"A fit with {counted(rival.k, 'group')} is nearly as good: "
            f"its BIC is higher by only {fixed(rival.bic - best.bic, 1)}."
        )
        return replace(search, verdict="close", caution=caution, rival=rival)
    return search


def _reason(search: Search, best: Fit) -> str:
    reason = f"{best.title}: {family_of(best.mixture).describe(best.mixture, best.structure)}"
    others = [fit for fit in search.fits if fit.sound and fit.title != best.title]
    usual = [fit for fit in others if fit.title == "Gaussian"] or others
    other = min(usual, key=lambda fit: fit.bic, default=None)
    if other and (lead := other.bic - best.bic) > SLIGHT:
        reason += f", better than {other.title} by {fixed(lead, int(lead < 10))} in BIC"
    if best.mixture.groups:
        reason += (
            f". Its {best.components} components form {counted(best.k, 'group')}, since no gap "
            "parts those that were joined"
        )
    return reason + "."


def _worst_fitted(fit: Fit, table: Screened, seed: int) -> Work[int | None]:
    """The column whose values are furthest from a sample of the model, if that is too far."""
    rng = np.random.default_rng(seed)
    data = table.data.sample(COMPARED_ROWS, rng)
    size = int(np.clip(10 * data.sample_size, 1000, COMPARED_ROWS))
    seen, drawn = data.table, parameters.simulate(fit.mixture, size, rng)[0]
    excesses = []
    for j, (values, expected) in enumerate(zip(seen.values.T, drawn.values.T, strict=True)):
        kept = ~np.isnan(values)
        upper = values if seen.bounds is None else seen.bounds[1, :, j]
        lower = values if seen.bounds is None else seen.bounds[0, :, j]
        weights = data.row_weights[kept]
        chance = KOLMOGOROV * math.sqrt(1 / (weights.sum() * data.rows_a_weight + 1e-9) + 1 / size)
        excesses.append(_distance(lower[kept], upper[kept], weights, np.sort(expected)) - chance)
        yield
    return int(np.argmax(excesses)) if max(excesses) > MISFIT else None


def _distance(lower: Floats, upper: Floats, weights: Floats, expected: Floats) -> float:
    """Kolmogorov's distance, taken midway between the values seen so that rounding and intervals
    do not count against the model."""
    ends = np.unique(np.concatenate([lower, upper]))
    ends = ends[np.isfinite(ends)]
    cuts = (ends[1:] + ends[:-1]) / 2

    def below(values: Floats) -> Floats:
        order = values.argsort()
        return (
            np.append(0, weights[order].cumsum())[values[order].searchsorted(cuts)] / weights.sum()
        )

    model = expected.searchsorted(cuts) / len(expected)
    return float(np.maximum(below(upper) - model, model - below(lower)).max(initial=0.0))
