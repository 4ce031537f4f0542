"""The tab's part of the PDF report."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from PySide6.QtWidgets import QWidget

from engine.arrays import Floats
from engine.data.table import listed
from engine.editing.document import Document
from engine.numerals import counted
from engine.plots.criteria import is_same
from engine.plots.display import number
from engine.plots.lens import FEWEST_COLUMNS, Lens
from engine.plots.sketch import Viewport
from gui.clustering import grids
from gui.clustering.charts import Chart
from gui.clustering.player import START_NAMES
from gui.clustering.summary import origin
from gui.clustering.views.view import ClusterView
from gui.export.blocks import Block, Grid, Heading, Methods, Paragraph, Picture
from gui.session import Session

MOST_KNOWN_LABELS = 10


class Plates:
    """The report's figures: the view on show, and hidden plots for those that are not."""

    def __init__(self, session: Session, parent: QWidget) -> None:
        self._session, self._parent = session, parent

    @cached_property
    def _plots(self) -> tuple[ClusterView, Chart, Chart]:
        plots = ClusterView(self._session, "Profiles"), Chart("curves"), Chart("climb")
        for plot in plots:
            plot.setParent(self._parent)
            plot.hide()
        return plots

    def pictures(self, document: Document, stage: ClusterView) -> list[Picture]:
        if not stage.display:
            return []
        profiles, curves, climb = self._plots
        views = [stage]
        if stage.display.cloud.d >= FEWEST_COLUMNS["profile"] and stage.kind != "profile":
            profiles.display, profiles.lens = stage.display, Lens("profile")
            views.append(profiles)
        pictures = [Picture(view, _caption(view, document)) for view in views]
        curves.document = climb.document = document
        if document.search and len(document.search.fits) > 1:
            caption = (
                "BIC of each fit of the search. A star marks the best, a ring the one reported."
            )
            pictures.append(Picture(curves, caption + " Crosses are collapsed or spurious fits."))
        if document.film:
            pictures.append(Picture(climb, "The log-likelihood at each iteration of EM."))
        return pictures


def _caption(view: ClusterView, document: Document) -> str:
    sketch = view.sketch if view.isVisible() else view.draw(Viewport(200, 100, later=True))
    assert view.display
    colouring = "cluster" if view.display.labels is None else "known label"
    caption = sketch.caption if sketch else ""
    return f"{document.subject.table.name}, coloured by {colouring}. {caption}"


def blocks(
    document: Document, pictures: Sequence[Picture], cut: tuple[int, Floats] | None
) -> Iterator[Block]:
    fit, findings, search = document.fit, document.findings, document.search
    if not fit:
        yield Paragraph(f"{document.subject.table.name} has not been fitted.")
        return
    yield Methods(" ".join(_methods(document)))
    yield Paragraph(
        f"The fit has {grids.fit_name(fit)}: log-likelihood {fit.log_likelihood:,.2f}, "
        f"{fit.df:,} free parameters, BIC {fit.bic:,.2f}."
    )
    yield from pictures
    yield Heading("Clusters")
    if document.intervals:
        yield Paragraph("Brackets hold 95% bootstrap intervals.")
    estimates, clusters = grids.Estimates(document), range(fit.k)
    rows = [[number(k), estimates.rows(k), estimates.share(k)] for k in clusters]
    yield Grid(["Cluster", "Rows", "Share"], rows)
    rows = [
        [name, number(k), estimates.mean(k, column), estimates.deviation(k, column)]
        for column, name in enumerate(grids.column_names(document))
        for k in clusters
    ]
    yield Grid(["Column", "Cluster", "Mean", "Standard deviation"], rows)
    if cut and (cutoffs := grids.cutoff_grid(document, *cut)).rows:
        yield from (Heading("Cut-offs"), cutoffs)
    if findings and findings.agreement is not None and (known := grids.known_grid(document)):
        yield Heading("Known labels")
        yield Paragraph(
            f"The adjusted Rand index with the known labels is {findings.agreement:.3f}."
        )
        if len(known.headers) <= MOST_KNOWN_LABELS + 1:
            yield known
    if search and len(search.fits) > 1:
        yield from (Heading("Best fits of the search"), grids.ranking_grid(search))
    if notes := [*grids.notes(document), *filter(None, [document.subject.description])]:
        yield Heading("Notes")
        yield from map(Paragraph, notes)


def _methods(document: Document) -> Iterator[str]:
    subject, settings, search, fit = (
        document.subject,
        document.settings,
        document.search,
        document.fit,
    )
    assert fit
    rows, names = len(subject.observations.values), listed(grids.column_names(document), 30)
    weighted = f", weighted by {subject.selection.weight}" if subject.selection.weight else ""
    yield (
        f"A Gaussian mixture was fitted by EM to {counted(rows, 'row', 'rows')} of "
        f"{subject.table.name} ({names}){weighted}."
    )
    if subject.edited:
        yield "Points had been added, erased or moved by hand."
    if fit.set_aside:
        yield f"{counted(len(fit.set_aside), 'outlier was', 'outliers were')} set aside first."
    if document.film:
        ending = "until it converged" if fit.converged else "and stopped before it converged"
        steps = counted(fit.iterations, "iteration", "iterations")
        yield f"Plain EM was run from {origin(document)} for {steps}, {ending}."
    elif search:
        ks = f"{search.ks[0]} to {search.ks[-1]}" if len(search.ks) > 1 else search.ks[0]
        starts = (
            "many starts" if settings.start == "auto" else f"a {START_NAMES[settings.start]} start"
        )
        yield (
            f"The search covered {ks} clusters and the covariance structures "
            f"{listed(search.structures, 14)}, from {starts} "
            f"with seed {settings.seed} and a tolerance of {settings.tolerance:g} a row"
            + ("." if search.done else ", and was stopped before its end.")
        )
        yield (
            "The fit with the lowest BIC and no collapsed or spurious component was chosen."
            if is_same(fit, search.best)
            else "The fit reported was picked by hand from these, and is not the search's choice."
        )
    yield f"It has {grids.fit_name(fit)}."
    if document.locked:
        locked = listed(map(number, document.locked))
        yield f"The mean and covariance were held fixed for cluster {locked}."
    if intervals := document.intervals:
        yield (
            f"Intervals are {intervals.level:.0%} percentile intervals from {intervals.done} "
            f"bootstrap resamples (seed {settings.seed})."
        )
