"""The one dialog for saving a picture, with a preview of what will be saved."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QSettings, QSize, QSizeF, Qt, QTimer, Signal
from PySide6.QtGui import QImage, QPixmap
from PySide6.QtWidgets import QCheckBox, QDialog, QDoubleSpinBox, QLineEdit, QSpinBox, QWidget

from engine.errors import InputError
from gui.export import pictures
from gui.export.blocks import Figure, Lettered, Lettering
from gui.export.pictures import KINDS, Canvas
from gui.export.recording import SCREEN_DPI
from gui.jobs import Job, describe
from gui.theme import GAP, appearance
from gui.widgets.controls import Segmented, button, combo, explain, label
from gui.widgets.layout import column, form, row

PIXELS_PER_CM = SCREEN_DPI / 2.54
JOURNAL_WIDTHS = {8.5: "One column", 12.0: "One and a half columns", 17.5: "Whole page"}
# A plot's first height, as a share of its width: as on screen, within these limits.
FLATTEST, TALLEST = 0.75, 1.0
PREVIEW = QSize(520, 430)
TYPING_MS = 60
DEFAULTS = {"format": ".pdf", "dpi": 300, "white": True, "width": 8.5, "text": 8.0, "legend": True}


class PictureDialog(QDialog):
    """A plot is laid out again for the chosen size. Any other figure is scaled as a whole."""

    save_chosen = Signal()
    copy_chosen = Signal()

    def __init__(self, parent: QWidget, figures: Sequence[Figure], first: Figure, job: Job) -> None:
        super().__init__(parent, modal=True)
        self.setWindowTitle("Save picture")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._figures, self._job, self._aspect = figures, job, 1.0
        self._typing = QTimer(self, singleShot=True, interval=TYPING_MS)
        self.subject = combo("Picture", dict(enumerate(figure.title for figure in figures)))
        self.subject.setCurrentIndex(figures.index(first))
        self.ending = Segmented("Format", {end: end[1:].upper() for end in KINDS})
        widths = {cm: f"{name}, {cm:g} cm" for cm, name in JOURNAL_WIDTHS.items()}
        self.journal = combo("Journal size", widths | {0.0: "Another size"})
        self.wide = QDoubleSpinBox(suffix=" cm", decimals=1, minimum=3, maximum=200)
        self.high = QDoubleSpinBox(suffix=" cm", decimals=1, minimum=1, maximum=500)
        self.text = QDoubleSpinBox(suffix=" pt", decimals=1, minimum=5, maximum=36, singleStep=0.5)
        self.dpi = QSpinBox(suffix=" dpi", minimum=50, maximum=1200, singleStep=50)
        self.title = QLineEdit(placeholderText="None")
        self.axis_titles = QLineEdit(), QLineEdit()
        self.legend = QCheckBox("Legend")
        self.on_white = QCheckBox("On white")
        self.preview, self.summary = label(wrap=True), label(look="muted")
        self.save = button("Save…", self.save_chosen.emit, primary=True)
        self.save.setDefault(True)
        self.copy = button("Copy", self.copy_chosen.emit, "Put the picture on the clipboard.")
        self._lay_out()
        self._connect()
        if _recalled("format") in KINDS:
            self.ending.set_value(_recalled("format"))
        self.dpi.setValue(_recalled("dpi"))
        self.text.setValue(_recalled("text"))
        self.legend.setChecked(_recalled("legend"))
        self.on_white.setChecked(_recalled("white"))
        self._turn_to_figure()

    @property
    def figure(self) -> Figure:
        return self._figures[self.subject.currentIndex()]

    @property
    def canvas(self) -> Canvas:
        size = QSizeF(self.wide.value(), self.high.value()) * PIXELS_PER_CM
        canvas = Canvas(size, self.dpi.value(), self.on_white.isChecked())
        if not isinstance(self.figure, Lettered):
            return canvas
        x, y = (field.text() if field.isEnabled() else None for field in self.axis_titles)
        lettering = Lettering(self.legend.isChecked(), x, y)
        return replace(
            canvas, text_points=self.text.value(), title=self.title.text(), lettering=lettering
        )

    def _lay_out(self) -> None:
        self.preview.setObjectName("preview")
        self.preview.setAccessibleName("Preview")
        self.preview.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.preview.setFixedSize(PREVIEW)
        self.subject.setMinimumWidth(appearance().pixels(220))
        explain(self.on_white, "Use the light colours, whichever theme is on screen.")
        fields = form(
            ("Picture", self.subject, "One figure, this tab or the whole window."),
            ("Format", self.ending, "PDF and SVG stay sharp at any size; journals prefer them."),
            ("Journal size", self.journal, "The usual widths. Your journal's guide has its own."),
            ("Width", self.wide, "The width in print."),
            ("Height", self.high, "The height in print."),
            ("Text size", self.text, "Of the numbers on the axes. Journals ask for 6 to 9 pt."),
            ("Title", self.title, "Above the plot. Most journals put it in the caption instead."),
            ("Horizontal axis", self.axis_titles[0], "Its title, with the unit."),
            ("Vertical axis", self.axis_titles[1], "Its title, with the unit."),
            ("Resolution", self.dpi, "For PNG, and for large clouds of points in PDF and SVG."),
            ("", row(self.legend, self.on_white, None), ""),
        )
        buttons = row(self.copy, None, button("Cancel", self.reject), self.save)
        sides = column(self.preview, self.summary), column(fields, None, buttons)
        self.setLayout(row(*sides, margin=2 * GAP, spacing=2 * GAP))

    def _connect(self) -> None:
        self.subject.currentIndexChanged.connect(self._turn_to_figure)
        self.journal.activated.connect(
            lambda: self.wide.setValue(self.journal.currentData() or self.wide.value())
        )
        self.wide.valueChanged.connect(self._follow_width)
        self.high.editingFinished.connect(self._keep_aspect)
        for changed in (
            *(spin.valueChanged for spin in (self.wide, self.high, self.text, self.dpi)),
            *(field.textChanged for field in (self.title, *self.axis_titles)),
            *(box.toggled for box in (self.legend, self.on_white)),
            self.ending.chosen,
        ):
            changed.connect(lambda: self._typing.start())
        self._typing.timeout.connect(self._draw)
        self.accepted.connect(self._remember)
        self.finished.connect(self._typing.stop)
        self.finished.connect(self._job.cancel)

    def _turn_to_figure(self) -> None:
        figure, natural = self.figure, self.figure.size()
        titles = figure.axis_titles() if isinstance(figure, Lettered) else ("", "")
        for field, title in zip(self.axis_titles, titles, strict=True):
            field.setText(title)
            field.setEnabled(bool(title))
        for control in (self.text, self.title, self.legend, self.high):
            control.setEnabled(isinstance(figure, Lettered))
        self.title.clear()
        self._aspect, width = natural.height() / natural.width(), natural.width() / PIXELS_PER_CM
        if isinstance(figure, Lettered):
            first = min(max(self._aspect, FLATTEST), TALLEST)
            self._aspect, width = _recalled(self._aspect_key(), first), _recalled("width")
        self.wide.setValue(width)
        self._follow_width()
        self._typing.start()

    def _follow_width(self) -> None:
        width = self.wide.value()
        self.journal.setCurrentIndex(self.journal.findData(width * (width in JOURNAL_WIDTHS)))
        self.high.setValue(width * self._aspect)

    def _keep_aspect(self) -> None:
        self._aspect = self.high.value() / self.wide.value()

    def _aspect_key(self) -> str:
        return f"aspect of {''.join(filter(str.isalnum, self.figure.title))}"

    def _draw(self) -> None:
        canvas, pixels = self.canvas, self.canvas.pixels
        png = self.ending.value() == ".png"
        self.summary.setText(
            f"{self.wide.value():g} × {self.high.value():g} cm. "
            + (f"{pixels.width():,} × {pixels.height():,} pixels." if png else "Sharp at any size.")
        )
        room = QSizeF(self.preview.size()) - QSizeF(3 * GAP, 3 * GAP)
        zoom = min(room.width() / canvas.size.width(), room.height() / canvas.size.height())
        shown = replace(canvas, dpi=max(int(SCREEN_DPI * zoom * self.devicePixelRatioF()), 1))
        try:
            recording = pictures.capture(self.figure, shown)
        except InputError as error:
            self._explain(error)
        else:
            self._job.call(lambda: pictures.rasterise(recording, shown), self._show, self._explain)

    def _show(self, image: QImage) -> None:
        image.setDevicePixelRatio(self.devicePixelRatioF())
        self.preview.setPixmap(QPixmap.fromImage(image))

    def _explain(self, error: Exception) -> None:
        self.preview.setText(describe(error))

    def _remember(self) -> None:
        chosen = {
            "format": self.ending.value(),
            "dpi": self.dpi.value(),
            "white": self.on_white.isChecked(),
        }
        if isinstance(self.figure, Lettered):
            chosen |= {
                "width": self.wide.value(),
                "text": self.text.value(),
                "legend": self.legend.isChecked(),
                self._aspect_key(): self.high.value() / self.wide.value(),
            }
        for key, value in chosen.items():
            QSettings().setValue(f"picture/{key}", value)


def _recalled(key: str, default: float | None = None) -> Any:
    first = DEFAULTS.get(key, default)
    return QSettings().value(f"picture/{key}", first, type(first))
