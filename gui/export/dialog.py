"""Choosing what to save as a picture, and how large."""

from collections.abc import Sequence

from PySide6.QtCore import QSizeF, Qt, Signal
from PySide6.QtWidgets import QCheckBox, QDialog, QDoubleSpinBox, QSpinBox, QWidget

from gui.export.blocks import Figure
from gui.export.pictures import KINDS, Canvas
from gui.export.recording import SCREEN_DPI
from gui.theme import GAP, appearance
from gui.widgets.controls import Segmented, button, combo, label
from gui.widgets.layout import column, form, row

PIXELS_PER_CM = SCREEN_DPI / 2.54


class PictureDialog(QDialog):
    save_chosen = Signal()
    copy_chosen = Signal()

    def __init__(self, parent: QWidget, figures: Sequence[Figure], first: Figure) -> None:
        super().__init__(parent, modal=True)
        self.setWindowTitle("Save picture")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(appearance().pixels(420))
        self._figures = figures
        self.subject = combo("Picture", dict(enumerate(figure.title for figure in figures)))
        self.subject.setCurrentIndex(figures.index(first))
        self.ending = Segmented("Format", {end: end[1:].upper() for end in KINDS})
        self.wide = QDoubleSpinBox(suffix=" cm", decimals=1, minimum=3, maximum=200)
        self.high = QDoubleSpinBox(suffix=" cm", decimals=1, minimum=2, maximum=500)
        self.dpi = QSpinBox(suffix=" dpi", minimum=50, maximum=1200, singleStep=50, value=300)
        self.on_white = QCheckBox("On white, whatever the theme")
        self.on_white.setChecked(True)
        self.summary = label(look="muted", wrap=True)
        self.save = button("Save…", self.save_chosen.emit, primary=True)
        self.save.setDefault(True)
        self.copy = button("Copy", self.copy_chosen.emit, "Put the picture on the clipboard.")
        fields = form(
            ("Picture", self.subject, "One figure, this tab or the whole window."),
            ("Format", self.ending, "PDF and SVG stay sharp at any size; journals prefer them."),
            ("Width", self.wide, "A journal's single column is about 8.5 cm, its page 17.5 cm."),
            ("Height", self.high, "Text keeps its size when a plot is made larger or smaller."),
            ("Resolution", self.dpi, "For PNG, and for large clouds of points in PDF and SVG."),
        )
        buttons = row(self.copy, None, button("Cancel", self.reject), self.save)
        self.setLayout(column(fields, self.on_white, self.summary, buttons, margin=2 * GAP))
        self.subject.currentIndexChanged.connect(self._take_natural_size)
        for changed in (self.wide.valueChanged, self.high.valueChanged, self.dpi.valueChanged):
            changed.connect(self._summarise)
        self.ending.chosen.connect(self._summarise)
        self._take_natural_size()

    @property
    def figure(self) -> Figure:
        return self._figures[self.subject.currentIndex()]

    @property
    def canvas(self) -> Canvas:
        size = QSizeF(self.wide.value(), self.high.value()) * PIXELS_PER_CM
        return Canvas(size, self.dpi.value(), self.on_white.isChecked())

    def _take_natural_size(self) -> None:
        self.wide.setValue(self.figure.size().width() / PIXELS_PER_CM)
        self.high.setValue(self.figure.size().height() / PIXELS_PER_CM)

    def _summarise(self) -> None:
        pixels = self.canvas.pixels
        self.summary.setText(
            f"{pixels.width():,} × {pixels.height():,} pixels"
            if self.ending.value() == ".png"
            else "Lines, axes and text are vectors."
        )
