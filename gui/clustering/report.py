"""The tab's part of the PDF report."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from PySide6.QtWidgets import QWidget

from engine.data.table import listed
from engine.editing.document import Document
from engine.numerals import fixed
from engine.plots.criteria import distinct_fits, draw_curves
from engine.plots.sketch import Viewport
from engine.plots.views import Kind, View, suits
from gui.clustering import grids
from gui.clustering.charts import FitsPlot
from gui.clustering.methods import methods
from gui.clustering.mixture_plot import MixturePlot
from gui.clustering.summary import explanation
from gui.export.blocks import Block, Grid, Heading, Paragraph, Picture
from gui.session import Session

MOST_KNOWN_LABELS = 10
GROUPS_A_TABLE = 4
LISTED_FITS = 8
SQUARE = ("pairs", "space")


class Figures:
    """The report's figures: the view on show, and hidden plots for those that are not."""

    def __init__(self, session: Session, parent: QWidget) -> None:
        self._session, self._parent = session, parent

    @cached_property
    def _plots(self) -> tuple[MixturePlot, FitsPlot, FitsPlot]:
        plots = MixturePlot(self._session, "Profiles"), FitsPlot("curves"), FitsPlot("climb")
        for plot in plots:
            plot.setParent(self._parent)
            plot.hide()
        return plots

    def pictures(self, document: Document, plot: MixturePlot) -> list[Picture]:
        if not plot.display:
            return []
        profiles, curves, climb = self._plots
        views = [plot]
        kind: Kind = "items" if View().kind_for(plot.display.cloud) == "items" else "profile"
        if suits(kind, plot.display.cloud) and plot.kind != kind:
            profiles.display, profiles.choice = plot.display, View(kind)
            views.append(profiles)
        pictures = [Picture(view, _caption(view, document), view.kind in SQUARE) for view in views]
        curves.document = climb.document = document
        if document.search and len(document.search.fits) > 1:
            caption = draw_curves(document.search, document.fit).sketch.caption
            pictures.append(Picture(curves, f"BIC of each fit of the search. {caption}"))
        if document.history:
            pictures.append(Picture(climb, "The log-likelihood at each iteration of EM."))
        return pictures


def _caption(view: MixturePlot, document: Document) -> str:
    sketch = view.sketch if view.isVisible() else view.draw(Viewport(200, 100, later=True))
    assert view.display
    colouring = "group" if view.display.labels is None else "known label"
    caption = sketch.caption if sketch else ""
    coloured = f", coloured by {colouring}" * (view.kind != "items")
    return f"{document.data.table.name}{coloured}. {caption}"


def blocks(document: Document, pictures: Sequence[Picture], column: int | None) -> Iterator[Block]:
    """`column` is the histogram's, if that view is shown."""
    fit, tally, search = document.fit, document.tally, document.search
    if not fit:
        yield Paragraph(f"{document.data.table.name} has not been fitted.")
        return
    yield methods(document)
    yield Paragraph(
        f"The fit has {grids.size_name(fit)}, a log-likelihood of {fit.log_likelihood:,.2f} with "
        f"{fit.df:,} free parameters, and a BIC of {fit.bic:,.2f}. ".replace(" -", " −")
        + (explanation(document) or f"{grids.model_name(fit)}.")
    )
    yield from pictures
    yield Heading("Groups")
    brackets = " Brackets hold 95% bootstrap intervals." * bool(document.intervals)
    caption = f"The rows assigned to each group, and its estimated share of all rows.{brackets}"
    yield Grid(["Group", "Rows", "Share"], grids.shares(document), caption)
    scorings = dict.fromkeys(
        f"from {v.levels[0]:g} ({v.level_names[0]}) to {v.levels[-1]:g} ({v.level_names[-1]})"
        for v in grids.variables(document)
        if v.type == "rating" and len(v.level_names) > 2
    )
    scored = f" Answers are scored {listed(scorings)}." * bool(scorings)
    measures, names = grids.measures(document), document.group_names
    for first in range(0, fit.k, GROUPS_A_TABLE):
        groups = range(fit.k)[first : first + GROUPS_A_TABLE]
        rows = [[title, *map(cell, groups)] for title, cell in measures]
        yield Grid(
            ["", *(names[group] for group in groups)],
            rows,
            f"The groups, column by column.{scored}{brackets}",
        )
    if any(len(variable.levels) > 2 for variable in grids.variables(document)):
        yield replace(grids.answers_grid(document), caption="The probability of each answer.")
    if column is not None and (cutoffs := grids.cutoff_grid(document, column)).rows:
        yield replace(cutoffs, caption="Cut-offs, with the errors expected under the fit.")
    if tally and tally.agreement is not None:
        yield Heading("Known labels")
        agreement = fixed(tally.agreement, 3)
        yield Paragraph(f"The adjusted Rand index with the known labels is {agreement}.")
        if len((known := grids.known_grid(document)).headers) <= MOST_KNOWN_LABELS + 1:
            yield replace(known, caption="The rows of each known label in each group.")
    if search and search.best and len(search.fits) > 1:
        yield Heading("Best fits of the search")
        fits = grids.fits_grid(search, distinct_fits(search)[:LISTED_FITS])
        yield replace(fits, caption="The chosen fit, and the others with the lowest BIC.")


def notes(document: Document) -> Iterator[Block]:
    if found := [*grids.notes(document), *filter(None, [document.data.description])]:
        yield Heading("Notes")
        yield from map(Paragraph, found)
