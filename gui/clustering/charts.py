"""The card of small charts: the search's BIC, in which a click shows a fit, and a run's climb."""

import html

import numpy as np
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QToolTip

from engine.editing.document import Document
from engine.mixture.records import Fit, Search
from engine.plots import criteria
from engine.plots.sketch import Sketch, Viewport
from gui import glossary
from gui.clustering.grids import fit_name
from gui.clustering.views.view import ARROWS
from gui.widgets.controls import Segmented, explain
from gui.widgets.plot import Plot, PlotCard

CHARTS = {
    "curves": ("BIC", "BIC of each fit", f"{glossary.BIC} Click a point to see that fit."),
    "grid": ("Grid", "BIC of each fit", "Every shape and number of clusters. Click to see a fit."),
    "climb": ("Run", "Log-likelihood", glossary.LOG_LIKELIHOOD),
}
REACH_PIXELS = 24


class Chart(Plot):
    fit_chosen = Signal(Fit)

    def __init__(self, kind: str = "curves") -> None:
        super().__init__(CHARTS[kind][1])
        self.kind = kind
        self.document: Document | None = None
        self.setAccessibleDescription("The arrow keys move from fit to fit.")

    def draw(self, viewport: Viewport) -> Sketch | None:
        document = self.document
        if self.kind != "climb":
            chart = self.fits_drawn(viewport)
            return chart.sketch if chart else None
        if not (document and document.film and (fit := document.fit)):
            return None
        rival = document.search.cell(fit.k, fit.structure) if document.search else None
        level = rival.log_likelihood if rival and rival.sound else None
        return criteria.draw_climb(document.film.log_likelihoods, fit.iterations, level)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and (fit := self._fit_at(event.position())):
            self.fit_chosen.emit(fit)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        fit, shapes = self._fit_at(event.position()), Qt.CursorShape
        self.viewport().setCursor(shapes.PointingHandCursor if fit else shapes.ArrowCursor)
        text = ""
        if fit:
            doubt = "" if fit.sound else "<br>Cannot win: a cluster is collapsed or spurious"
            text = f"<nobr>{html.escape(fit_name(fit))}</nobr><br>BIC {fit.bic:,.1f}{doubt}"
        QToolTip.showText(event.globalPosition().toPoint(), text, self)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        search, arrow = self._search(), ARROWS.get(Qt.Key(event.key()))
        if not (arrow and search and search.best):
            super().keyPressEvent(event)
            return
        now = self._chosen() or search.best
        down = (search.structures.index(now.structure) + arrow[1]) % len(search.structures)
        if fit := search.cell(now.k + arrow[0], search.structures[down]):
            self.fit_chosen.emit(fit)

    def _search(self) -> Search | None:
        search = self.document.search if self.document else None
        return criteria.without_repeats(search) if search else None

    def _chosen(self) -> Fit | None:
        document = self.document
        return document.fit if document and not document.film else None

    def fits_drawn(self, viewport: Viewport) -> criteria.Chart | None:
        search = self._search()
        if not search or not search.fits or self.kind == "climb":
            return None
        if self.kind == "grid":
            return criteria.draw_grid(search, self._chosen(), viewport)
        return criteria.draw_curves(search, self._chosen())

    def _fit_at(self, position: QPointF) -> Fit | None:
        if not (chart := self.fits_drawn(self.port())):
            return None
        distances = np.hypot(*((chart.places - self.to_plane(position)) * self.pixels()).T)
        # Where fits lie on one another, the click means the better one.
        near = [chart.fits[i] for i in np.flatnonzero(distances <= distances.min() + 1)]
        return min(near, key=lambda fit: fit.bic) if distances.min() <= REACH_PIXELS else None


class ChartCard(PlotCard):
    """Turns to the run when one begins, and back to BIC when the fit is the search's again."""

    def __init__(self) -> None:
        self.chart = Chart()
        self.kinds = Segmented("Chart", {kind: name for kind, (name, _, _) in CHARTS.items()})
        for kind, (_, _, tip) in CHARTS.items():
            explain(self.kinds.buttons[kind], tip)
        super().__init__(self.chart, controls=[self.kinds])
        self._of_search, self._filmed = "curves", False
        self.kinds.chosen.connect(self.turn_to)

    def show_document(self, document: Document) -> None:
        if document.by_hand and not document.film:
            return  # A drag is under way, and has nothing to chart yet.
        self.chart.document = document
        filmed = document.film is not None
        kind = self.chart.kind
        if filmed != self._filmed or not filmed or not document.search:
            kind = "climb" if filmed else self._of_search
        self._filmed = filmed
        for name, choice in self.kinds.buttons.items():
            choice.setEnabled(filmed if name == "climb" else bool(document.search) or not filmed)
        self.turn_to(kind)

    def turn_to(self, kind: str) -> None:
        self.chart.kind = kind
        self._of_search = self._of_search if kind == "climb" else kind
        self.kinds.set_value(kind)
        self.set_title(CHARTS[kind][1])
        explain(self.heading, CHARTS[kind][2])
        self.chart.redraw()
