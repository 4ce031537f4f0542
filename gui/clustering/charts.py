"""The card of small charts: the search's BIC, in which a click shows a fit, and a run's climb."""

import html

import numpy as np
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QToolTip

from engine.editing.document import Document
from engine.mixture.records import Fit, Search
from engine.numerals import fixed
from engine.plots import criteria
from engine.plots.sketch import Sketch, Viewport
from gui import glossary
from gui.clustering.grids import fit_name
from gui.widgets.controls import Segmented, explain
from gui.widgets.plot import ARROWS, Plot, PlotCard

CHARTS = {
    "curves": ("BIC", "Score of each fit", f"{glossary.BIC} Click a point to see that fit."),
    "grid": ("Grid", "Score of each fit", "Every shape and number of groups. Click to see a fit."),
    "climb": ("Run", "Log-likelihood", glossary.LOG_LIKELIHOOD),
}
REACH_PIXELS = 24


class FitsPlot(Plot):
    fit_chosen = Signal(Fit)

    def __init__(self, kind: str = "curves") -> None:
        super().__init__(CHARTS[kind][1])
        self.kind = kind
        self.document: Document | None = None
        # The pointer asks for the chart at each move.
        self._drawn: tuple[Search, Fit | None, Viewport | None, criteria.FitsChart] | None = None
        self.setAccessibleDescription("The arrow keys move from fit to fit.")

    def draw(self, viewport: Viewport) -> Sketch | None:
        document = self.document
        if self.kind != "climb":
            chart = self.fits_drawn(viewport)
            return chart.sketch if chart else None
        if not (document and document.history and (fit := document.fit)):
            return None
        rival = criteria.counterpart(document.search, fit)
        level = rival.log_likelihood if rival and rival.sound else None
        return criteria.draw_climb(document.history.log_likelihoods, fit.iterations, level)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and (fit := self._fit_at(event.position())):
            self.fit_chosen.emit(fit)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        fit, shapes = self._fit_at(event.position()), Qt.CursorShape
        self.viewport().setCursor(shapes.PointingHandCursor if fit else shapes.ArrowCursor)
        text = ""
        if fit:
            lines = (fit_name(fit), f"BIC {fixed(fit.bic, 1)}", criteria.objection(fit))
            text = "".join(f"<div>{html.escape(line)}</div>" for line in lines)
        QToolTip.showText(event.globalPosition().toPoint(), text, self)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Left and right change the number of components, and up and down the model."""
        search, arrow = self._search(), ARROWS.get(Qt.Key(event.key()))
        if not (arrow and search and (now := self._chosen() or search.best)):
            super().keyPressEvent(event)
            return
        if arrow[0]:
            fits = [f for f in search.fits if criteria.model_of(f) == criteria.model_of(now)]
        else:
            fits = [fit for fit in search.fits if fit.components == now.components]
        if (own := criteria.counterpart(search, now)) is not None:
            place = [fit is own for fit in fits].index(True) + sum(arrow)
            if 0 <= place < len(fits):
                self.fit_chosen.emit(fits[place])

    def _search(self) -> Search | None:
        return self.document.search if self.document else None

    def _chosen(self) -> Fit | None:
        document = self.document
        return document.fit if document and not document.history else None

    def fits_drawn(self, viewport: Viewport) -> criteria.FitsChart | None:
        search = self._search()
        if not search or not search.fits or self.kind == "climb":
            return None
        chosen, room = self._chosen(), viewport if self.kind == "grid" else None
        was = self._drawn
        if not (was and was[0] is search and was[1] is chosen and was[2] == room):
            if room:
                self._drawn = search, chosen, room, criteria.draw_grid(search, chosen, room)
            else:
                self._drawn = search, chosen, room, criteria.draw_curves(search, chosen)
        return self._drawn and self._drawn[3]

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
        self.chart = FitsPlot()
        self.kinds = Segmented("Chart", {kind: name for kind, (name, _, _) in CHARTS.items()})
        for kind, (_, _, tip) in CHARTS.items():
            explain(self.kinds.buttons[kind], tip)
        super().__init__(self.chart, controls=[self.kinds])
        self._of_search, self._watched = "curves", False
        self.kinds.chosen.connect(self.turn_to)

    def show_document(self, document: Document) -> None:
        if document.by_hand and not document.history:
            return  # A drag is under way, and has nothing to chart yet.
        self.chart.document = document
        watched = document.history is not None
        kind = self.chart.kind
        if watched != self._watched or not watched or not document.search:
            kind = "climb" if watched else self._of_search
        self._watched = watched
        for name, choice in self.kinds.buttons.items():
            choice.setEnabled(watched if name == "climb" else bool(document.search) or not watched)
        self.turn_to(kind)

    def turn_to(self, kind: str) -> None:
        self.chart.kind = kind
        self._of_search = self._of_search if kind == "climb" else kind
        self.kinds.set_value(kind)
        self.set_title(CHARTS[kind][1])
        explain(self.heading, CHARTS[kind][2])
        self.chart.redraw()
