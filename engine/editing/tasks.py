"""The long steps of clustering. Each yields documents, and ends on one with its findings."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np

from engine.arrays import Floats
from engine.data.examples import Example
from engine.data.reader import Source, reading
from engine.data.selection import Observations, default_selection, observing
from engine.data.table import listed
from engine.editing.components import added, neglected_row, removed
from engine.editing.document import Document, Findings, Subject
from engine.editing.film import Origin, filming, forming, lined_up, trimmed
from engine.mixture.bootstrap import MOST_ROWS, bootstrap
from engine.mixture.dataset import Dataset, as_weights
from engine.mixture.notes import Wording
from engine.mixture.outliers import gross_outliers
from engine.mixture.records import Fit, Mixture, Settings, Step
from engine.mixture.screening import Screened, screening
from engine.mixture.structures import degrees_of_freedom
from engine.plots.palette import Palette, inherited
from engine.studies import clustering
from engine.studies.agreement import cross_table
from engine.work import Progress, Work, with_progress

Task = Iterator[Document | Progress | None]
# Rows x components x (columns + 3)² up to which the bootstrap takes about a second.
QUICK_BOOTSTRAP = 3_000_000

_screened: WeakKeyDictionary[Observations, Screened] = WeakKeyDictionary()


def opening(path: Path, settings: Settings) -> Task:
    """Read a file with the defaults, and search it."""
    table = yield from with_progress(reading(Source(str(path))))
    selection = default_selection(table)
    observations = yield from with_progress(observing(table, selection))
    yield from searching(Document(Subject(table, selection, observations), settings))


def showing(example: Example, settings: Settings, palette: Palette | None = None) -> Task:
    """Search an example, or run EM from the start that makes it fail."""
    observations = yield from with_progress(observing(example.table, example.selection))
    true_means = example.truth.means if example.truth else None
    subject = Subject(
        example.table,
        example.selection,
        observations,
        example.description,
        example.scene,
        true_means,
    )
    document = Document(subject, settings, palette=palette)
    if start := example.start:
        mixture = Mixture(start.weights, start.means, start.covariances)
        document = replace(document, slots=tuple(range(mixture.k)))
        yield from _filming(document, Origin("given", mixture), "VVV")
    else:
        yield from searching(document)


def searching(document: Document) -> Task:
    """The search under the document's settings, with the best fit so far."""
    blank = document = Document(document.subject, document.settings, palette=document.palette)
    yield blank
    for search in clustering.searching(blank.subject.observations, blank.settings):
        if search.best and search.best is not document.fit:
            document = _with_fit(blank, search.best)
        document = replace(document, search=search)
        yield document
    assert document.fit
    yield from concluding(replace(document, palette=Palette(document.fit.mixture, document.slots)))


def choosing(document: Document, fit: Fit) -> Task:
    """Show another fit of the search."""
    bare = Document(document.subject, document.settings, document.search, palette=document.palette)
    yield from concluding(_with_fit(bare, fit))


def running(document: Document, k: int, structure: str, method: str, seed: int) -> Task:
    """Plain EM from a random, k-means or k-medoids start."""
    table = yield from screened(document)
    origin = yield from forming(table.data, k, method, seed)
    origin = lined_up(origin, document.fit.mixture if document.fit else None)
    slots = inherited(document.palette, origin.start).slots
    yield from _filming(replace(document, slots=slots, locked=()), origin, structure)


def continuing(document: Document, start: Mixture, structure: str) -> Task:
    """Plain EM from `start`, whose components have the document's slots and locks."""
    table = yield from screened(document)
    if document.fit and table.columns != document.fit.columns:
        # Edits have given a left-out column something to say, or silenced another.
        yield from searching(document)
    else:
        yield from _filming(document, Origin("hand", start), structure)


def _filming(document: Document, origin: Origin, structure: str) -> Task:
    table = yield from screened(document)
    base = replace(document, by_hand=origin.method == "hand", findings=None, intervals=None)
    for news in filming(table.data, origin, structure, base.locks):
        if news:
            fit = step_fit(news[1], structure, table.data, table)
            document = replace(base, film=news[0], fit=fit)
        yield document if news else None
    assert document.fit and document.film
    palette = Palette(document.fit.mixture, document.slots)
    fit = replace(document.fit, notes=(*table.notes, *_remarks(document, document.fit)))
    yield from concluding(replace(document, fit=fit, film=trimmed(document.film), palette=palette))


def adding(document: Document, structure: str, mean: Floats | None = None) -> Task:
    """Add a component at `mean`, or else where the fit is poor."""
    fit = document.fit
    assert fit
    if mean is None:
        values = np.delete(document.subject.observations.values, list(fit.set_aside), axis=0)
        mean = neglected_row(
            fit.mixture, values[:: 1 + len(values) // MOST_ROWS, list(fit.columns)]
        )
    slot = min(set(range(fit.k + 1)) - set(document.slots))
    document = replace(document, slots=(*document.slots, slot))
    yield from continuing(document, added(fit.mixture, mean), structure)


def removing(document: Document, structure: str, component: int) -> Task:
    assert document.fit
    slots = document.slots[:component] + document.slots[component + 1 :]
    locked = tuple(k - (k > component) for k in document.locked if k != component)
    mixture = removed(document.fit.mixture, component)
    yield from continuing(replace(document, slots=slots, locked=locked), mixture, structure)


def locking(document: Document, structure: str, component: int) -> Task:
    """Lock a component's mean and covariance, or free them again."""
    assert document.fit
    locked = tuple(sorted(set(document.locked) ^ {component}))
    yield from continuing(replace(document, locked=locked), document.fit.mixture, structure)


def concluding(document: Document) -> Task:
    observations, fit = document.subject.observations, document.fit
    assert fit
    yield document
    result = yield from clustering.concluding(observations, fit)
    weights, crossing = observations.weights, None
    sizes = np.bincount(result.labels + 1, weights, fit.k + 1)[1:].astype(float)
    if observations.known is not None:
        counts = cross_table(observations.known, result.labels, weights)
        crossing = np.zeros((len(observations.known_names), fit.k))
        crossing[: counts.shape[0], : counts.shape[1]] = counts
    yield replace(document, findings=Findings(sizes, crossing, result.agreement, result.notes))


def can_resample(document: Document) -> bool:
    """Resamples are fitted freely, so they describe only a free fit at its optimum."""
    fit = document.fit
    return bool(fit and document.findings and fit.converged and not fit.collapsed) and (
        not document.locked
    )


def resamples_quickly(document: Document) -> bool:
    fit, rows = document.fit, min(len(document.subject.observations.values), MOST_ROWS)
    return bool(fit and rows * fit.k * (len(fit.columns) + 3) ** 2 <= QUICK_BOOTSTRAP)


def resampling(document: Document) -> Task:
    observations, fit = document.subject.observations, document.fit
    assert fit
    seed = document.settings.seed
    for intervals in bootstrap(observations.values, fit, observations.weights, seed=seed):
        yield Progress(intervals.done / intervals.total)
    yield replace(document, intervals=intervals)


def screened(document: Document) -> Work[Screened]:
    """The table ready for EM, without the rows that its fit set aside. The last is remembered."""
    seen = document.subject.observations
    weights = as_weights(seen.weights, len(seen.values), seen.row_numbers)
    aside = document.fit.set_aside if document.fit else ()
    if not document.fit and not document.settings.keep_outliers:
        aside = tuple(sorted((yield from gross_outliers(seen.values, weights)).tolist()))
    table = _screened.get(seen)
    if table is None or table.set_aside != aside:
        wording = Wording(seen.names, seen.row_numbers)
        table = yield from screening(seen.values, weights, wording, aside)
        _screened.clear()
        _screened[seen] = table
    return table


def step_fit(step: Step, structure: str, data: Dataset, scope: Screened | Fit) -> Fit:
    """A step as a fit, its components left in their order. ICL would cost a pass, and is NaN."""
    deviance = -2 * step.log_likelihood * data.rows_a_weight
    df = degrees_of_freedom(structure, step.mixture.k, data.d)
    return Fit(
        mixture=step.mixture,
        structure=structure,
        log_likelihood=step.log_likelihood,
        df=df,
        bic=deviance + df * math.log(data.total_weight * data.rows_a_weight),
        icl=math.nan,
        aic=deviance + 2 * df,
        converged=step.converged,
        iterations=step.iteration,
        columns=scope.columns,
        left_out=scope.left_out,
        set_aside=scope.set_aside,
        collapsed=step.collapsed,
        notes=scope.notes,
    )


def _with_fit(document: Document, fit: Fit) -> Document:
    return replace(document, fit=fit, slots=inherited(document.palette, fit.mixture).slots)


def _remarks(document: Document, fit: Fit) -> Iterator[str]:
    for k in fit.collapsed:
        yield (
            f"Component {k + 1} has collapsed: it has no spread left in some direction. "
            "Its likelihood is not to be trusted."
        )
    if document.locked:
        yield (
            f"Locked: cluster {listed(k + 1 for k in document.locked)}. Its mean and covariance "
            "stay as they are, whatever the others' shape; BIC counts as if they were free."
        )
    if not fit.converged:
        yield f"The fit has not converged after {fit.iterations:,} iterations."
    rival = document.search.cell(fit.k, fit.structure) if document.search else None
    behind = rival.log_likelihood - fit.log_likelihood if rival and rival.sound else 0.0
    if fit.converged and not document.locked and behind > 0.05:
        yield (
            "This run ended at a lesser optimum: the search's fit of the same kind has a "
            f"log-likelihood higher by {behind:,.2f}."
        )
