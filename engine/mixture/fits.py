"""From a run or a step to a Fit: criteria, canonical order and notes."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.arrays import Ints
from engine.families.dataset import Dataset
from engine.families.interface import Run
from engine.mixture import criteria, parameters
from engine.mixture.notes import spurious_note
from engine.mixture.records import Fit, Optimum, Step
from engine.mixture.samples import row_reports
from engine.mixture.screening import Screened
from engine.work import Work


def of_step(step: Step, structure: str, data: Dataset, scope: Screened | Fit) -> Fit:
    """A step as a fit, its components left in their order. ICL would cost a pass, and is NaN."""
    df = parameters.count(step.mixture, structure)
    evidence = step.log_likelihood * data.rows_a_weight
    return Fit(
        mixture=step.mixture,
        structure=structure,
        log_likelihood=step.log_likelihood,
        df=df,
        bic=criteria.bic(evidence, df, data.sample_size),
        icl=math.nan,
        aic=criteria.aic(evidence, df),
        converged=step.converged,
        iterations=step.iteration,
        columns=scope.columns,
        left_out=scope.left_out,
        set_aside=scope.set_aside,
        collapsed=step.collapsed,
        notes=scope.notes,
    )


def describing(
    run: Run, converged: bool, table: Screened, optima: Sequence[Optimum], remarks: Sequence[str]
) -> Work[tuple[Fit, Ints]]:
    """The run's fit, and which of the run's components each of the fit's is."""
    data, mixture = run.data, run.kernel.unpack(run.point)
    order = parameters.canonical_order(mixture.means)
    collapsed = run.floored[order].nonzero()[0].tolist()
    doubtful = [k for k in run.starved[order].nonzero()[0].tolist() if k not in collapsed]
    notes = list(table.notes)
    notes += [_collapse_note(run, table, int(order[k]), k + 1) for k in collapsed]
    notes += [spurious_note(k, run.counts[order[k]] * data.rows_a_weight) for k in doubtful]
    notes += remarks
    if not converged:
        notes.append(f"The fit has not converged after {run.steps:,} iterations.")
    runs = sum(optimum.count for optimum in optima)
    if runs > 1:
        notes.append(
            f"{optima[0].count} of {runs} runs from different starts reached this fit"
            + ("; the others ended at poorer ones." if len(optima) > 1 else ".")
        )
    mixture, likelihood = mixture.take(order), run.likelihood + run.kernel.shift
    step = Step(run.steps, mixture, likelihood, run.counts[order], mixture, converged)
    fit = of_step(step, run.variant, data, table)
    described = replace(
        fit,
        icl=fit.bic + 2 * data.rows_a_weight * (yield from _uncertainty(run, mixture.noise > 0)),
        collapsed=tuple(collapsed),
        spurious=tuple(doubtful),
        optima=tuple(optima),
        notes=tuple(notes),
    )
    return described, order


def _uncertainty(run: Run, background: bool) -> Work[float]:
    """Minus the log probability that every row belongs to its likeliest component."""
    if run.uncertainty is not None:
        return run.uncertainty
    data, total = run.data, 0.0
    for first, report in row_reports(run) if run.k > 1 or background else ():
        likeliest = report[:-1].max(axis=0)
        weights = data.weights[first : first + len(likeliest)] if len(data.weights) else 1.0
        if background:
            likeliest = np.maximum(likeliest, weights - report[:-1].sum(axis=0))
        total -= float((weights * np.log(likeliest / weights)).sum())
        yield
    return total


def _collapse_note(run: Run, table: Screened, k: int, number: int) -> str:
    data = run.data
    rows = run.counts[k] * data.rows_a_weight
    variances = run.kernel.unpack(run.following).covariances[k].diagonal() / data.units**2
    flat = np.flatnonzero(variances < 1.01 * data.floors)
    if rows < 1.5:
        cause = "it sits on a single row"
    elif len(flat) == data.d:
        cause = f"it sits on {rows:,.0f} identical rows"
    elif rows < data.d + 0.5:
        cause = f"its {rows:,.0f} rows are too few for {data.d} columns"
    elif len(flat):
        names = ", ".join(table.wording.column(table.columns[j]) for j in flat)
        cause = f"its {rows:,.0f} rows share one value of {names}"
    else:
        cause = f"its {rows:,.0f} rows lie flat, with no spread in one direction"
    return f"Component {number} has collapsed: {cause}. The fit is not to be trusted."
