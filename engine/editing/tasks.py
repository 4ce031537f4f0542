"""The long steps of clustering. Each yields documents, and ends on one with its findings."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from engine.data.examples import Example
from engine.data.reader import Source
from engine.data.selection import Observations, default_selection, observing
from engine.data.several import reading_several
from engine.data.table import listed
from engine.editing.document import Document, OpenTable, Tally
from engine.editing.run_history import Method, Start, forming, recording
from engine.families.mixture import Mixture
from engine.families.registry import family_named
from engine.mixture import fits, parameters, starts
from engine.mixture.bootstrap import MOST_ROWS, bootstrap
from engine.mixture.dataset import as_weights
from engine.mixture.notes import Wording
from engine.mixture.outliers import gross_outliers
from engine.mixture.records import Fit, Settings
from engine.mixture.screening import Screened, screening
from engine.plots.criteria import counterpart
from engine.plots.palette import Palette, inherited
from engine.studies import clustering
from engine.studies.agreement import cross_table
from engine.work import Progress, Work, with_progress

Task = Iterator[Document | Progress | None]
# Rows x components x (columns + 3)² up to which the bootstrap takes about a second.
QUICK_BOOTSTRAP = 3_000_000

_screened: WeakKeyDictionary[Observations, Screened] = WeakKeyDictionary()


def opening(sources: Sequence[Source]) -> Iterator[OpenTable | Progress | None]:
    """Read one file, or several as one table, with the defaults."""
    table = yield from with_progress(reading_several(sources))
    selection = default_selection(table)
    yield OpenTable(table, selection, (yield from with_progress(observing(table, selection))))


def showing(example: Example, settings: Settings, palette: Palette | None = None) -> Task:
    """Search an example, or run EM from the start that makes it fail."""
    observations = yield from with_progress(observing(example.table, example.selection))
    true_means = example.truth.means if example.truth else None
    data = OpenTable(
        example.table,
        example.selection,
        observations,
        example.description,
        example.scene,
        true_means,
    )
    document = Document(data, settings, palette=palette)
    if start := example.start:
        mixture = Mixture(start.weights, start.means, start.covariances)
        document = replace(document, styles=inherited(None, mixture))
        yield from _recording(document, Start("given", mixture), "VVV")
    else:
        yield from searching(document)


def searching(document: Document) -> Task:
    """The search under the document's settings, with the best fit so far."""
    blank = document = Document(document.data, document.settings, palette=document.palette)
    yield blank
    best = None
    for search in clustering.searching(blank.data.observations, blank.settings):
        if search.best and search.best is not best:
            document, best = _with_fit(blank, search.best), search.best
        document = replace(document, search=search)
        yield document
    yield from concluding(document.with_palette())


def choosing(document: Document, fit: Fit) -> Task:
    """Show another fit of the search."""
    bare = Document(document.data, document.settings, document.search, palette=document.palette)
    yield from concluding(_with_fit(bare, fit))


def running(
    document: Document, k: int, family: str, variant: str, method: Method, seed: int
) -> Task:
    """Plain EM from a random, k-means or k-medoids start."""
    data, before = (yield from screened(document)).data, document.fit
    if before and before.family == family:
        like = before.mixture
    else:
        kernel, rng = family_named(family).kernel(data), np.random.default_rng(seed)
        like = kernel.unpack((yield from starts.named(kernel, variant, 1, "random", rng)))
    start = yield from forming(data, k, method, seed, like, variant)
    if before and before.mixture.d == data.d:
        start = start.take(parameters.match(before.mixture, start.mixture))
    else:
        start = start.take(parameters.canonical_order(start.mixture.means))
    styles = inherited(document.palette, start.mixture)
    document = replace(document, styles=styles, locked=(), regrouped=False)
    yield from _recording(document, start, variant)


def continuing(document: Document, variant: str) -> Task:
    """Plain EM from the document's mixture, which the user has changed."""
    assert document.fit
    if (yield from screened(document)).columns != document.fit.columns:
        # Edits have given a left-out column something to say, or silenced another.
        yield from searching(document)
    else:
        yield from _recording(document, Start("hand", document.fit.mixture), variant)


def _recording(document: Document, start: Start, variant: str) -> Task:
    table = yield from screened(document)
    base = replace(document, by_hand=start.method == "hand", tally=None, intervals=None)
    for news in recording(table.data, start, variant, base.locks):
        if news:
            fit = fits.of_step(news[1], variant, table.data, table)
            document = replace(base, history=news[0], fit=fit)
        yield document if news else None
    assert document.fit and document.history
    fit = replace(document.fit, notes=(*table.notes, *_remarks(document, document.fit)))
    # The copy leaves behind the room that the history had to grow in.
    history = replace(
        document.history.take(np.arange(fit.components)), start=document.history.start
    )
    yield from concluding(replace(document, fit=fit, history=history).with_palette())


def concluding(document: Document) -> Task:
    """Label the rows, and count them."""
    observations, fit = document.data.observations, document.fit
    assert fit
    yield document
    result = yield from clustering.concluding(observations, fit)
    weights, crossing = observations.weights, None
    aside = np.isnan(result.probabilities[:, 0])
    counts = np.bincount(result.labels + 2 - aside, weights, fit.k + 2).astype(float)
    if observations.known is not None:
        crossed = cross_table(observations.known, result.labels, weights)
        crossing = np.zeros((len(observations.known_names), fit.k))
        crossing[: crossed.shape[0], : crossed.shape[1]] = crossed
    tally = Tally(counts[2:], crossing, result.agreement, result.notes, float(counts[1]))
    yield replace(document, tally=tally)


def in_order(document: Document, order: Sequence[int]) -> Document:
    """With the groups numbered in this order. The rows are yet to be counted."""
    fit, history, rank = document.fit, document.history, np.argsort(order)
    assert fit
    components = rank[fit.mixture.group_of].argsort(kind="stable")

    def moved(olds: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(np.flatnonzero(np.isin(components, olds)).tolist())

    mixture, collapsed = fit.mixture.take(components), moved(fit.collapsed)
    return replace(
        document,
        fit=replace(fit, mixture=mixture, collapsed=collapsed, spurious=moved(fit.spurious)),
        history=history and history.take(components),
        styles=tuple(document.styles[group] for group in order),
        locked=tuple(sorted(int(rank[group]) for group in document.locked)),
        tally=None,
        intervals=None,
    )


def can_resample(document: Document) -> bool:
    """Resamples are fitted freely, so they describe only a free fit at its optimum."""
    fit = document.fit
    return bool(fit and document.tally and fit.converged and not fit.collapsed) and (
        not document.locked
    )


def resamples_quickly(document: Document) -> bool:
    fit, rows = document.fit, min(len(document.data.observations.values), MOST_ROWS)
    return bool(fit and rows * fit.k * (len(fit.columns) + 3) ** 2 <= QUICK_BOOTSTRAP)


def resampling(document: Document) -> Task:
    observations, fit = document.data.observations, document.fit
    assert fit
    seed = document.settings.seed
    for intervals in bootstrap(observations.columns, fit, seed=seed):
        yield Progress(intervals.done / intervals.total)
    yield replace(document, intervals=intervals)


def screened(document: Document) -> Work[Screened]:
    """The table ready for EM, without the rows that its fit set aside. The last is remembered."""
    seen = document.data.observations
    aside = document.fit.set_aside if document.fit else ()
    if not document.fit and not document.settings.keep_outliers:
        weights = as_weights(seen.weights, len(seen.values), seen.row_numbers)
        aside = tuple(sorted((yield from gross_outliers(seen.values, weights)).tolist()))
    table = _screened.get(seen)
    if table is None or table.set_aside != aside:
        wording = Wording(seen.names, seen.row_numbers)
        table = yield from screening(seen.columns, None, wording, aside)
        _screened.clear()
        _screened[seen] = table
    return table


def _with_fit(document: Document, fit: Fit) -> Document:
    """Its groups have the styles, and any chosen order, of those that they correspond to."""
    palette = document.palette
    document = replace(document, fit=fit, styles=inherited(palette, fit.mixture))
    if not (palette and palette.ordered):
        return document
    partners = palette.partners(fit.mixture)
    return in_order(document, sorted(range(fit.k), key=lambda group: partners.get(group, np.inf)))


def _remarks(document: Document, fit: Fit) -> Iterator[str]:
    for k in fit.collapsed:
        yield (
            f"Component {k + 1} has collapsed: it has no spread left in some direction. "
            "The fit is not to be trusted."
        )
    if document.locked:
        yield (
            f"Locked: group {listed(k + 1 for k in document.locked)}. Its place and shape "
            "(mean and covariance) stay as they are; the score counts them as if they were free."
        )
    if not fit.converged:
        yield f"The fit had not settled (converged) after {fit.iterations:,} iterations."
    rival = counterpart(document.search, fit)
    behind = rival.log_likelihood - fit.log_likelihood if rival and rival.sound else 0.0
    if fit.converged and not document.locked and behind > 0.05:
        yield (
            "This run got stuck short of the best fit (at a lesser optimum). The search's fit of "
            f"the same kind has a log-likelihood higher by {behind:,.2f}."
        )
