"""From a finished run to a Fit: criteria, canonical order and notes."""

import math
from collections.abc import Sequence

import numpy as np

from engine.mixture.notes import counted
from engine.mixture.parameters import canonical_order
from engine.mixture.records import Fit, Optimum
from engine.mixture.runs import Run, row_report
from engine.mixture.screening import Screened
from engine.mixture.soundness import spurious
from engine.mixture.structures import degrees_of_freedom
from engine.mixture.work import Work


def bic(run: Run) -> float:
    """In the kernel's units, so only for comparing runs on the same rows."""
    data = run.data
    df = degrees_of_freedom(run.structure, run.k, data.d)
    rows = data.total_weight * data.rows_a_weight
    return -2 * run.likelihood * data.rows_a_weight + df * math.log(rows)


def describing(run: Run, table: Screened, optima: Sequence[Optimum] = ()) -> Work[Fit]:
    data = run.data
    order = canonical_order(run.packed[:, -1, :-1])
    likelihood = run.likelihood + data.shift
    deviance = -2 * likelihood * data.rows_a_weight
    df = degrees_of_freedom(run.structure, run.k, data.d)
    criterion = deviance + df * math.log(data.total_weight * data.rows_a_weight)
    collapsed = run.floored[order].nonzero()[0].tolist()
    doubtful = [k for k in spurious(run)[order].nonzero()[0].tolist() if k not in collapsed]
    notes = list(table.notes)
    notes += [_collapse_note(run, table, int(order[k]), k + 1) for k in collapsed]
    notes += [
        f"Component {k + 1} may be spurious: it rests on only "
        f"{counted(run.counts[order[k]] * data.rows_a_weight, 'row', 'rows')}."
        for k in doubtful
    ]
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
    step = max(256, (1 << 19) // (run.k * (1 + data.d**2 // 16)))
    for first in range(0, data.n if run.k > 1 else 0, step):
        likeliest = row_report(data, run.packed, first, first + step)[:-1].max(axis=0)
        weights = data.weights[first : first + step] if len(data.weights) else 1.0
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
