"""The Table card: what is open, how to open something else, and a scene's sliders."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QGridLayout, QMenu, QPushButton, QSlider

from engine.data.examples import EXAMPLES, FAILURES
from engine.data.scenes import Scene
from engine.editing.document import OpenTable
from engine.numerals import counted
from gui.widgets.controls import ElidedLabel, button, explain, label, menu_button, small
from gui.widgets.layout import Card, column, panel, row

# A scene's field -> its name, least and most steps, the size of a step, and its tooltip.
SLIDERS = {
    "clusters": ("Groups", 1, 9, 1, "How many groups the points are drawn from."),
    "separation": ("Separation", 5, 80, 0.1, "The least distance between two true means."),
    "spread": ("Spread", 2, 30, 0.1, "The typical standard deviation of a group."),
}


class SourceCard(Card):
    open_asked = Signal()
    paste_asked = Signal()
    columns_asked = Signal()
    example_chosen = Signal(str)
    scene_chosen = Signal(Scene)

    def __init__(self) -> None:
        super().__init__("Table")
        self._data: OpenTable | None = None
        self.size_line = ElidedLabel(" ", "muted")
        self.open = button(
            "Open…",
            self.open_asked.emit,
            "Open a table, or several as samples of one. You can also drop them on the window.",
        )
        self.paste = button(
            "Paste", self.paste_asked.emit, "Cells copied from a spreadsheet (Ctrl+V)."
        )
        self.columns = button(
            "Columns…",
            self.columns_asked.emit,
            "Choose the fitted columns, weights, known labels and logarithms.",
        )
        self.samples = QPushButton("Shares in each sample", autoDefault=False)
        self.examples = QMenu(self)
        for title in EXAMPLES:
            if title == next(iter(FAILURES)):
                self.examples.addSeparator()
                self.examples.addAction("Watch EM go wrong").setEnabled(False)
            self.examples.addAction(title, partial(self.example_chosen.emit, title))
        self.sliders: dict[str, QSlider] = {}
        self._readings = {name: label(look="muted") for name in SLIDERS}
        grid = QGridLayout()
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setVerticalSpacing(0)
        for place, (name, (title, least, most, _, tip)) in enumerate(SLIDERS.items()):
            slider = self.sliders[name] = QSlider(Qt.Orientation.Horizontal)
            slider.setRange(least, most)
            slider.setPageStep(max((most - least) // 8, 1))
            slider.setAccessibleName(title)
            explain(slider, tip)
            slider.valueChanged.connect(self._slid)
            for across, part in enumerate((label(title, tip=tip), slider, self._readings[name])):
                grid.addWidget(part, place, across)
        grid.setColumnMinimumWidth(2, 20)
        self._scene = panel(grid)
        self.samples.hide()
        self.header.addWidget(small(self.columns))
        buttons = row((self.open, 1), self.paste, menu_button("Examples", self.examples), spacing=4)
        self.body.addLayout(column(self.size_line, buttons, self.samples, self._scene, spacing=6))

    def show_table(self, data: OpenTable) -> None:
        if data is self._data:
            return
        self._data = data
        self.heading.setText(data.table.name)
        explain(self.heading, data.table.name)
        rows, columns = data.observations.values.shape
        size = f"{counted(rows, 'row', 'rows')} × {counted(columns, 'column', 'columns')}"
        self.size_line.setText(size + ", edited" * data.edited)
        self.samples.setVisible(bool(data.observations.sample_names))
        self._scene.setVisible(data.scene is not None)
        if data.scene and not any(slider.isSliderDown() for slider in self.sliders.values()):
            for name, slider in self.sliders.items():
                with QSignalBlocker(slider):
                    slider.setValue(round(getattr(data.scene, name) / SLIDERS[name][3]))
            self._read()

    def _read(self) -> dict[str, float]:
        values = {n: round(s.value() * SLIDERS[n][3], 1) for n, s in self.sliders.items()}
        for name, value in values.items():
            self._readings[name].setText(str(value))
        return values

    def _slid(self) -> None:
        if self._data and self._data.scene:
            self.scene_chosen.emit(replace(self._data.scene, **self._read()))  # type: ignore[arg-type]
