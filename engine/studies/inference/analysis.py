"""A fit with its table, and the steps that the methods of inference share."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from engine.arrays import Floats, Ints
from engine.columns import Columns
from engine.data.selection import Observations
from engine.families.dataset import Dataset
from engine.families.interface import Kernel, Run
from engine.families.mixture import Mixture
from engine.mixture.bootstrap import refits
from engine.mixture.dataset import preparing
from engine.mixture.parameters import simulate
from engine.mixture.records import Fit
from engine.mixture.rows import reports
from engine.work import Progress, Work

LEVEL = 0.95
# Each start runs for so many steps before the best is chosen, and that for so many in all.
TRIAL_STEPS, FINAL_STEPS = 6, 100
# A refit stops once no more log-likelihood than this remains to be gained.
NEGLIGIBLE_GAIN = 0.05

T = TypeVar("T")
Study = Generator[Progress | None, None, T]
"""Long work that reports its progress when it can, and returns its result."""


@dataclass(frozen=True, eq=False)
class Analysis:
    """`others` are further fits of the same table, as the search found them."""

    observations: Observations
    fit: Fit
    others: Sequence[Fit] = ()
    seed: int = 0

    @property
    def first_column(self) -> str:
        """Its name in the table, before any logarithm."""
        variable = self.observations.columns.variables[self.fit.columns[0]]
        return variable.column or variable.name

    def prepared(self) -> Work[Dataset]:
        return preparing(self.observations.columns, None, self.fit)

    def fitted_rows(self) -> Ints:
        """The rows of the observations that the fit rests on."""
        values, weights = self.observations.values, self.observations.weights
        used = np.zeros(len(values), bool)
        for column in self.fit.columns:
            used |= ~np.isnan(values[:, column])
        used[list(self.fit.set_aside)] = False
        return np.flatnonzero(used if weights is None else used & (weights > 0))

    def table(self, rows: Ints) -> Columns:
        """These rows of the fitted columns."""
        return self.observations.columns.rows(rows).columns(list(self.fit.columns))


def row_weights(table: Columns) -> Floats:
    return np.ones(len(table.values)) if table.weights is None else table.weights


def probabilities(mixture: Mixture, table: Columns, by_group: bool = True) -> Work[Floats]:
    """(groups, rows), with the background as one more group if there is one."""
    parts = []
    for _, report in reports(mixture, table):
        own = mixture.by_group(report[:-1]) if by_group else report[:-1]
        rest = np.maximum(1 - own.sum(axis=0), 0)
        parts.append(np.vstack([own, rest]) if mixture.noise else own)
        yield
    return np.hstack(parts)


def simulated(mixture: Mixture, like: Columns, n: int, rng: np.random.Generator) -> Columns:
    """`n` rows drawn from the mixture, with gaps as the table `like` has them."""
    drawn = replace(simulate(mixture, n, rng)[0], variables=like.variables)
    if not np.isnan(like.values).any():
        return drawn
    weights = row_weights(like)
    gaps = np.isnan(like.values[rng.choice(len(weights), n, p=weights / weights.sum())])
    bounds = None if drawn.bounds is None else np.where(gaps, np.nan, drawn.bounds)
    return replace(drawn, values=np.where(gaps, np.nan, drawn.values), bounds=bounds)


def height(run: Run) -> float:
    """What EM climbs, or minus infinity if a component has collapsed or holds too few rows."""
    sound = run.valid and not (run.floored.any() or run.starved.any())
    return run.likelihood + run.log_prior if sound else -np.inf


def best_run(kernel: Kernel, starts: Sequence[Floats], variant: str) -> Work[Run]:
    """A few steps from each start, and then the best of them to its end."""
    tolerance = NEGLIGIBLE_GAIN / kernel.data.total_weight
    runs = [kernel.run(start, variant) for start in starts]
    for run in runs if len(runs) > 1 else ():
        yield from run.pursue(tolerance, TRIAL_STEPS)
    best = max(runs, key=height) if len(runs) > 1 else runs[0]
    return (yield from best.pursue(tolerance, FINAL_STEPS))


def tracked(replicating: Generator[Sequence[T], None, Sequence[T]], total: int) -> Study[list[T]]:
    """All the results of a driver that yields those it has so far."""
    results: Sequence[T] = ()
    try:
        for results in replicating:
            yield Progress(len(results) / total)
    finally:
        replicating.close()
    return list(results)


def bootstrapping(analysis: Analysis, resamples: int) -> Study[tuple[list[Mixture], float]]:
    """The fit of each resample, and the factor that scales their deviations to the whole table."""
    shrinks = [1.0]

    def noted(mixtures: Sequence[Mixture], shrink: float) -> Sequence[Mixture]:
        shrinks[0] = shrink
        return mixtures

    columns = analysis.observations.columns
    fitting = refits(columns, analysis.fit, noted, None, resamples, analysis.seed)
    return (yield from tracked(fitting, resamples)), shrinks[0]
