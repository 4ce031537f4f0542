"""From a finished run to a Fit: criteria, canonical order and notes."""

import math
from collections.abc import Sequence

import numpy as np

from engine.arrays import Ints
from engine.mixture.notes import spurious_note
from engine.mixture.parameters import canonical_order
from engine.mixture.records import Fit, Optimum
from engine.mixture.runs import Run, row_reports
from engine.mixture.screening import Screened
from engine.mixture.soundness import starved
from engine.mixture.structures import degrees_of_freedom
from engine.work import Work


def order_of(run: Run) -> Ints:
    return canonical_order(run.packed[:, -1, :-1])


def describing(
    run: Run, table: Screened, optima: Sequence[Optimum], remarks: Sequence[str]
) -> Work[Fit]:
    data = run.data
    order = order_of(run)
    likelihood = run.likelihood + data.shift
    deviance = -2 * likelihood * data.rows_a_weight
    df = degrees_of_freedom(run.structure, run.k, data.d)
    criterion = deviance + df * math.log(data.total_weight * data.rows_a_weight)
    collapsed = run.floored[order].nonzero()[0].tolist()
    doubtful = [k for k in starved(run)[order].nonzero()[0].tolist() if k not in collapsed]
    notes = list(table.notes)
    notes += [_collapse_note(run, table, int(order[k]), k + 1) for k in collapsed]
    notes += [spurious_note(k, run.counts[order[k]] * data.rows_a_weight) for k in doubtful]
    notes += remarks
    if not run.converged:
        notes.append(f"The fit has not converged after {run.steps:,} iterations.")
    runs = sum(optimum.count for optimum in optima)
    if runs > 1:
        notes.append(
            f"{optima[0].count} of the {runs} runs that were finished reached this optimum"
            + (f"; the others found {len(optima) - 1} more." if len(optima) > 1 else ".")
        )
    return Fit(
        mixture=data.unpack(run.packed[order]),
        structure=run.structure,
        log_likelihood=likelihood,
        df=df,
        bic=criterion,
        icl=criterion + 2 * data.rows_a_weight * (yield from _uncertainty(run)),
        aic=deviance + 2 * df,
        converged=run.converged,
        iterations=run.steps,
        columns=table.columns,
        left_out=table.left_out,
        set_aside=table.set_aside,
        collapsed=tuple(collapsed),
        spurious=tuple(doubtful),
        optima=tuple(optima),
        notes=tuple(notes),
    )


def _uncertainty(run: Run) -> Work[float]:
    """Minus the log probability that every row belongs to its likeliest component."""
    data, total = run.data, 0.0
    for first, report in row_reports(data, run.packed) if run.k > 1 else ():
        likeliest = report[:-1].max(axis=0)
        weights = data.weights[first : first + len(likeliest)] if len(data.weights) else 1.0
        total -= float((weights * np.log(likeliest / weights)).sum())
        yield
    return total


def _collapse_note(run: Run, table: Screened, k: int, number: int) -> str:
    data = run.data
    rows = run.counts[k] * data.rows_a_weight
    flat = np.flatnonzero(run.following[k].diagonal()[:-1] < 1.01 * data.floors)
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
    return f"Component {number} has collapsed: {cause}. Its likelihood is not to be trusted."
