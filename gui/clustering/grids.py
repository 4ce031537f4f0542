"""A fit in words and tables, for the screen and the report alike."""

import numpy as np

from engine.arrays import Floats
from engine.editing.document import Document
from engine.mixture.records import Fit, Search
from engine.mixture.structures import simplest_equivalent
from engine.numerals import counted, percent, to_scale
from engine.plots.cutoffs import Marginal, cutoffs
from engine.plots.display import number
from engine.plots.wording import structure_name
from gui.export.blocks import Grid


def shape_name(fit: Fit) -> str:
    return f"{structure_name(fit.structure, len(fit.columns))} ({fit.structure})"


def distinct_fits(search: Search) -> list[Fit]:
    """With one cluster or one column, several codes name the same fit."""
    kinds = {
        (f.k, simplest_equivalent(f.structure, f.k, len(f.columns))): f
        for f in reversed(search.fits)
    }
    return list(kinds.values())


def fit_name(fit: Fit) -> str:
    return f"{counted(fit.k, 'cluster', 'clusters')}, {shape_name(fit)}"


def column_names(document: Document) -> list[str]:
    assert document.fit
    return [document.subject.observations.names[column] for column in document.fit.columns]


def notes(document: Document) -> list[str]:
    if document.findings:
        found = list(document.findings.notes)
    else:
        found = [
            *document.subject.observations.notes,
            *(document.fit.notes if document.fit else ()),
        ]
    # What the fit noticed matters more than how the file was read.
    read = len(document.subject.observations.notes)
    own = ["Points were edited by hand."] * document.subject.edited
    search = document.search
    if search and search.done and search.best and search.ks[0] < search.ks[-1] == search.best.k:
        own.append(
            f"The best fit has the most clusters tried, {search.best.k}. More may fit better."
        )
    return found[read:] + own + found[:read]


class Estimates:
    """The fit's numbers as text, each with its bootstrap interval if there is one."""

    def __init__(self, document: Document) -> None:
        assert document.fit
        self._document, self._mixture = document, document.fit.mixture
        self._deviations = np.sqrt(self._mixture.covariances.diagonal(axis1=1, axis2=2))
        self._scales = self._mixture.weights @ self._deviations

    def rows(self, k: int) -> str:
        findings = self._document.findings
        return f"{findings.sizes[k]:,.10g}" if findings else ""

    def share(self, k: int) -> str:
        text, ends = percent(self._mixture.weights[k]), self._document.intervals
        return (
            f"{text}  ({100 * ends.weights[0, k]:.0f} to {100 * ends.weights[1, k]:.0f})"
            if ends
            else text
        )

    def mean(self, k: int, column: int) -> str:
        ends = self._document.intervals
        return self._text(self._mixture.means, ends.means if ends else None, k, column)

    def deviation(self, k: int, column: int) -> str:
        ends = self._document.intervals
        return self._text(self._deviations, ends.deviations if ends else None, k, column)

    def _text(self, values: Floats, ends: Floats | None, k: int, column: int) -> str:
        scale = 3 * self._scales[column]
        if ends is None:
            return to_scale(values[k, column], scale)
        low, high = ends[:, k, column]
        scale = min(scale, 20 * (high - low)) or scale
        return "{}  ({} to {})".format(
            *(to_scale(v, scale) for v in (values[k, column], low, high))
        )


def known_grid(document: Document) -> Grid | None:
    """Each cluster's rows, by known label."""
    crossing = document.findings.crossing if document.findings else None
    if crossing is None:
        return None
    rows = [[number(k), *(f"{n:,.10g}" for n in counts)] for k, counts in enumerate(crossing.T)]
    return Grid(["Cluster", *document.subject.observations.known_names], rows)


def cutoff_grid(document: Document, column: int, extent: Floats) -> Grid:
    """`column` is a place among the fitted ones, and `extent` its least and greatest value."""
    assert document.fit
    marginal = Marginal.of(document.fit.mixture, column)
    rows = [
        [
            to_scale(cut.value, marginal.deviations.min()),
            f"Cluster {number(cut.below)}",
            f"Cluster {number(cut.above)}",
            f"{percent(cut.rises)} of cluster {number(cut.below)}",
            f"{percent(cut.falls)} of cluster {number(cut.above)}",
        ]
        for cut in cutoffs(marginal, *extent)[0]
    ]
    name = column_names(document)[column]
    return Grid([f"Cut-off in {name}", "Below", "Above", "Wrongly above", "Wrongly below"], rows)


def ranking_grid(search: Search, most: int = 5) -> Grid:
    """The best fits that could have won."""
    assert search.best
    fits = sorted((fit for fit in distinct_fits(search) if fit.sound), key=lambda fit: fit.bic)
    rows = [
        [
            fit_name(fit),
            f"{fit.log_likelihood:,.2f}",
            str(fit.df),
            f"{fit.bic:,.2f}",
            f"{fit.bic - search.best.bic:,.2f}",
        ]
        for fit in fits[:most]
    ]
    return Grid(["Fit", "Log-likelihood", "Parameters", "BIC", "Above the best"], rows)
