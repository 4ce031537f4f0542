"""Edits to the groups of a document that has a fit. `variant` is the one for EM to go on with."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.arrays import Floats, Ints
from engine.editing.document import Document
from engine.editing.tasks import Task, concluding, continuing, in_order, screened
from engine.families.interface import Draggable
from engine.families.mixture import Mixture
from engine.families.registry import family_of
from engine.mixture import em, starts
from engine.mixture.bootstrap import MOST_ROWS
from engine.mixture.rows import memberships
from engine.plots.palette import Style, unused

WORST_FITTED_SHARE = 0.02


def adding(document: Document, variant: str, mean: Floats | None = None) -> Task:
    """Add a group at `mean`, or else where the fit is poor, half as wide as the others.
    A family whose components cannot be placed has its largest one cut in two instead."""
    mixture = _mixture(document)
    family, k = family_of(mixture), mixture.k
    if not isinstance(family, Draggable):
        yield from _cutting(document, variant, int(mixture.weights.argmax()))
        return
    pooled = np.average(mixture.covariances, axis=0, weights=mixture.weights)
    more = mixture.take([*range(k), 0]).joined([*mixture.group_of, k])
    more = family.moved(more, k, _neglected_row(document) if mean is None else mean, pooled / 4)
    more = more.with_weights(np.append(mixture.weights, mixture.weights.mean()))
    yield from continuing(_with_mixture(document, more, [*mixture.group_of, -1]), variant)


def removing(document: Document, variant: str, group: int) -> Task:
    mixture = _mixture(document)
    kept = np.flatnonzero(mixture.group_of != group)
    fewer = mixture.take(kept).with_weights(np.maximum(mixture.weights[kept], 1e-12))
    yield from continuing(_with_mixture(document, fewer, mixture.group_of[kept]), variant)


def locking(document: Document, variant: str, group: int) -> Task:
    """Lock a group's means and covariances, or free them again."""
    locked = tuple(sorted(set(document.locked) ^ {group}))
    yield from continuing(replace(document, locked=locked), variant)


def joining(document: Document, group: int, other: int) -> Task:
    """Report two groups as one, with the first's name and colour. The mixture stays as it is."""
    old = _mixture(document).group_of
    merged = np.where(old == other, group, old)
    yield from _regrouping(document, merged, merged)


def splitting(document: Document, variant: str, group: int) -> Task:
    """Part a group into its components. If it has only one, fit two in its place."""
    mixture, (first, *others) = _mixture(document), document.components_of(group)
    if not others:
        yield from _cutting(document, variant, first)
        return
    old = mixture.group_of
    yield from _regrouping(document, np.where(old == group, -1 - np.arange(mixture.k), old), old)


def ordering(document: Document, order: Sequence[int]) -> Task:
    """Number the groups in this order."""
    yield from concluding(in_order(document, order).with_palette(ordered=True))


def styling(document: Document, group: int, style: Style) -> Task:
    """Rename or recolour a group."""
    styles = (*document.styles[:group], style, *document.styles[group + 1 :])
    yield replace(document, styles=styles).with_palette()


def _mixture(document: Document) -> Mixture:
    assert document.fit
    return document.fit.mixture


def _with_mixture(document: Document, mixture: Mixture, came_from: Ints | list[int]) -> Document:
    """`came_from` is the group that each component was in, or -1. A new group has the style and
    the lock of its first component's, if no earlier group has taken them."""
    assert document.fit
    olds = np.array(came_from)[np.unique(mixture.group_of, return_index=True)[1]].tolist()
    heirs = {olds.index(old): old for old in olds if old >= 0}
    styles = {new: document.styles[old] for new, old in heirs.items()}
    for group in range(len(olds)):
        styles.setdefault(group, unused(list(styles.values())))
    return replace(
        document,
        fit=replace(document.fit, mixture=mixture),
        styles=tuple(styles[group] for group in range(len(olds))),
        locked=tuple(new for new, old in enumerate(olds) if old in document.locked),
        tally=None,
        intervals=None,
    )


def _regrouping(document: Document, labels: Ints, came_from: Ints) -> Task:
    history = document.history
    if history:
        start = replace(history.start, mixture=history.start.mixture.joined(labels))
        history = replace(history, start=start)
    document = _with_mixture(document, _mixture(document).joined(labels), came_from)
    yield from concluding(replace(document, history=history, regrouped=True).with_palette())


def _cutting(document: Document, variant: str, component: int) -> Task:
    """Cut a component's rows in two across their longest direction, and run EM from there."""
    mixture, data = _mixture(document), (yield from screened(document)).data
    kernel = em.kernel_for(data, mixture)
    counts = kernel.report(kernel.pack(mixture))[:-1]
    own, places = counts[component].copy(), np.nan_to_num(kernel.coordinates)
    apart = places - (places @ own / max(own.sum(), 1e-300))[:, None]
    beyond = np.linalg.eigh(apart * own @ apart.T)[1][:, -1] @ apart > 0
    counts[component] = own * ~beyond
    start = starts.from_counts(data, np.vstack([counts, own * beyond]), mixture, variant)
    if isinstance(family := family_of(mixture), Draggable):
        for k in document.locks.means:
            start = family.moved(start, k, mixture.means[k], mixture.covariances[k])
    start = start.joined([*mixture.group_of, mixture.k])
    yield from continuing(_with_mixture(document, start, [*mixture.group_of, -1]), variant)


def _neglected_row(document: Document) -> Floats:
    """A row that the mixture fits badly, though not the very worst, which may stand alone."""
    fit, table = document.fit, document.data.observations.columns
    assert fit
    rows = np.delete(np.arange(len(table.values)), list(fit.set_aside))
    table = table.rows(rows[:: 1 + len(rows) // MOST_ROWS]).columns(list(fit.columns))
    centre = np.average(fit.mixture.means, axis=0, weights=fit.mixture.weights)
    filled = replace(
        table, values=np.where(np.isnan(table.values), centre, table.values), bounds=None
    )
    order = memberships(fit.mixture, filled).log_densities.argsort()
    return filled.values[order[int(WORST_FITTED_SHARE * len(order))]]
