"""The tab's second page: the model's data with its fit, and the estimates."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtGui import QAction, QShowEvent
from PySide6.QtWidgets import QWidget

from engine.files import replacing
from engine.numerals import Estimate, fixed, significant, to_scale
from engine.plots.model_fit import views
from engine.plots.sketch import Sketch, Viewport
from engine.symbolic.fit import CategoryFit, fitting
from engine.symbolic.results import Derivation, Point
from engine.symbolic.spec import ModelSpec
from engine.work.service import Service
from gui.export.blocks import Block, Figure, Heading, Picture
from gui.jobs import describe
from gui.session import Session
from gui.theme import SERIES, appearance
from gui.widgets.controls import ElidedLabel, Notice, button, combo
from gui.widgets.layout import Card, row
from gui.widgets.plot import BLANK, Plot, PlotCard
from gui.widgets.table import TableView

TITLE = "The data with the fit"
MOST_VIEWS, MOST_REPORTED = 24, 6
ESTIMATES_WIDTH = 290
NO_ERRORS = "There are no standard errors: the estimate is on a boundary, or is not unique."


def saying(message: str) -> Sketch:
    return replace(BLANK, message=message, grid=False)


class LazyPlot(Plot):
    """It lays a sketch out only when it is on screen, or exported."""

    wanted: Sketch | None = None

    def show_when_seen(self, sketch: Sketch) -> None:
        self.wanted = sketch
        self.hold(None)

    def draw(self, viewport: Viewport) -> Sketch | None:
        return self.wanted


class FitPage(QWidget):
    """It works only once it is seen or exported. `view` is the title of the picture wanted."""

    edited = Signal()

    def __init__(
        self, session: Session, service: Service, save_hidden: QAction, parent: QWidget
    ) -> None:
        super().__init__(parent)
        self.view = ""
        self.sketches: dict[str, Sketch] = {}
        self._service, self._job = service, session.job("Drawing the fit")
        self._wanted: tuple[ModelSpec, Point] | None = None
        self._asked = False
        self._printed: list[LazyPlot] = []
        self.views = combo("Picture", {})
        self.views.setMinimumWidth(appearance().pixels(250))
        self.views.activated.connect(self._choose)
        self.plot = LazyPlot(TITLE, zoom="xy")
        self.picture = PlotCard(self.plot, controls=[self.views])
        self.estimates, self._height = TableView("Estimates"), ElidedLabel(look="muted")
        self.notice = Notice()
        tip = "A CSV file with each row's likeliest component, its chances, and the row's cells."
        self.save = button("Save each row's hidden values…", save_hidden.trigger, tip)
        self.save.setEnabled(save_hidden.isEnabled())
        save_hidden.enabledChanged.connect(self.save.setEnabled)
        numbers = Card("Estimates", (self.estimates, 1), self.notice, self._height, self.save)
        numbers.setFixedWidth(appearance().pixels(ESTIMATES_WIDTH))
        self.setLayout(row((self.picture, 1), numbers))
        self._job.cancelled.connect(lambda: self._say("The drawing was cancelled."))

    def show_nothing(self, message: str) -> None:
        self._wanted, self.sketches = None, {}
        self._job.cancel()
        self.estimates.show_rows((), ())
        self._height.setText("")
        self.notice.say("")
        self._say(message)

    def show_fit(self, spec: ModelSpec, derivation: Derivation) -> None:
        found = derivation.findings
        if not (found.supremum and found.supremum.point):
            return self.show_nothing("The model has no estimate, so there is no fit to draw.")
        if self._wanted and self._wanted[0] is spec and self._wanted[1] == found.supremum.point:
            return None
        self.show_nothing("Drawing…")
        self._wanted, self._asked = (spec, found.supremum.point), False
        errors = found.standard_errors or [None] * len(derivation.parameters)
        trios = zip(derivation.parameters, found.estimate or (), errors, strict=False)
        rows = [(name, *_rounded(value, error)) for name, value, error in trios]
        self.estimates.show_rows(("Parameter", "Estimate", "Std. error"), rows)
        self._height.setText(f"Log-likelihood {fixed(found.log_likelihood, 4)}")
        self.notice.say(
            next(iter(found.warnings), "" if found.standard_errors else NO_ERRORS), "warning"
        )
        return self.finish() if self.isVisible() else None

    def showEvent(self, event: QShowEvent) -> None:
        self._asked = self._job.running or bool(self.sketches)
        self.finish()

    def finish(self) -> None:
        if self._wanted and not self._asked:
            self._asked, wanted = True, self._wanted
            self._job.start(
                lambda: _drawing(self._service, *wanted),
                self._show,
                failed=lambda error: self._say(f"The fit cannot be drawn. {describe(error)}"),
            )

    def figures(self) -> list[Figure]:
        return [self.plot] if self.sketches else []

    def report(self) -> list[Block]:
        """The picture on show, and then the others."""
        sketches = self.sketches
        titles = sorted(sketches, key=lambda title: title != self.plot.title)
        blocks: list[Block] = [Heading(TITLE)] * bool(titles)
        for place, title in enumerate(titles[:MOST_REPORTED]):
            if place == len(self._printed):
                self._printed.append(LazyPlot(title))
                self._printed[place].setParent(self)
            self._printed[place].show_when_seen(sketches[title])
            blocks.append(Picture(self._printed[place], f"{title}."))
        return blocks

    def _say(self, message: str) -> None:
        self.views.hide()
        self.picture.set_title(TITLE)
        self.plot.show_when_seen(saying(message))

    def _show(self, sketches: dict[str, Sketch]) -> None:
        self.sketches = sketches
        if not sketches:
            return self._say("These data have no picture.")
        with QSignalBlocker(self.views):
            self.views.clear()
            self.views.addItems(list(sketches))
            self.views.setCurrentText(self.view)
        self.views.setVisible(len(sketches) > 1)
        return self._show_view()

    def _choose(self) -> None:
        self.view = self.views.currentText()
        self._show_view()
        self.edited.emit()

    def _show_view(self) -> None:
        if self.sketches:
            self.picture.set_title(title := self.views.currentText())
            self.plot.show_when_seen(self.sketches[title])


def _drawing(service: Service, spec: ModelSpec, point: Point) -> Iterator[dict[str, Sketch] | None]:
    fit, sketches = (yield from fitting(service, spec, point)), {}
    for title, view in list(views(fit, SERIES).items())[:MOST_VIEWS]:
        sketches[title] = view()
        yield None
    yield sketches


def writing_hidden_values(
    service: Service, spec: ModelSpec, point: Point, path: Path
) -> Iterator[None]:
    fit = yield from fitting(service, spec, point)
    assert not isinstance(fit, CategoryFit)
    # Excel needs the byte-order mark to recognise UTF-8.
    with replacing(path) as draft, draft.open("w", encoding="utf-8-sig", newline="") as stream:
        yield from fit.write_hidden_values(stream)


def _rounded(value: float, error: float | None) -> tuple[str, str]:
    """To the error's third digit. A copied table has all the digits."""
    if error is None or math.isnan(error):
        return Estimate(significant(value), value), ""
    return Estimate(to_scale(value, error), value), Estimate(to_scale(error, error), error)
