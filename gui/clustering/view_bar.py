"""The choice of view, of its columns, and of what is drawn over the rows."""

from dataclasses import asdict, replace
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QMenu, QWidget

from engine.plots.cloud import Cloud
from engine.plots.pairs import MOST_COLUMNS
from engine.plots.views import FEWEST_COLUMNS, View, suits
from gui.clustering.displays import Layers
from gui.widgets.controls import Segmented, combo, explain, label, menu_button
from gui.widgets.layout import column, panel, row

VIEWS = {
    "histogram": ("Histogram", "One column, with the cut-offs between its groups."),
    "plane": ("2-D", "Any two columns."),
    "space": ("3-D", "Any three columns. Drag to turn the view."),
    "pairs": ("Pairs", "Every pair of up to five columns."),
    "principal": ("PCA", "Principal components: the plane in which the rows vary most."),
    "profile": ("Profiles", "All columns side by side, with each group's mean and spread."),
    "items": ("Answers", "How likely each answer is in each group (item probabilities)."),
}
AXES = {"histogram": 1, "plane": 2, "space": 3}
LAYERS = {
    "contours": "Density &contours",
    "trails": "&Trails of the means",
    "true_means": "True &means",
    "known_labels": "Colour by &known labels",
    "log_axes": "&Log axes for skewed columns",
}


class ViewBar(QWidget):
    view_chosen = Signal(View)
    layers_chosen = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._view, self._names = View(), tuple[str, ...]()
        self.views = Segmented("View", {view: name for view, (name, _) in VIEWS.items()})
        for view, (_, tip) in VIEWS.items():
            explain(self.views.buttons[view], tip)
        self.views.chosen.connect(
            lambda view: self.view_chosen.emit(replace(self._view, kind=view))
        )
        self.axes = [combo(f"Column {place + 1}", {}) for place in range(MOST_COLUMNS)]
        self._letters = [label(axis, "muted") for axis in "xyz  "]
        for place, box in enumerate(self.axes):
            box.activated.connect(partial(self._choose_column, place))
        menu = QMenu(self)
        self.switches = {layer: menu.addAction(text) for layer, text in LAYERS.items()}
        for layer, switch in self.switches.items():
            switch.setCheckable(True)
            switch.triggered.connect(partial(self._switch, layer))
        self.show_layers(Layers())
        show = menu_button("Show", menu, "What is drawn over the rows.")
        self._choosers = [
            panel(row(letter, (box, 1), spacing=4))
            for letter, box in zip(self._letters, self.axes, strict=True)
        ]
        self.top = row(self.views, None, show, spacing=4)
        self._second = panel(row(*((chooser, 1) for chooser in self._choosers)))
        self.setLayout(column(self.top, self._second, spacing=4))

    def show_layers(self, layers: Layers) -> None:
        self.layers = layers
        for layer, on in asdict(layers).items():
            self.switches[layer].setChecked(bool(on))

    def _switch(self, layer: str) -> None:
        self.layers = replace(self.layers, **{layer: self.switches[layer].isChecked()})
        self.layers_chosen.emit()

    def show_view(self, view: View, cloud: Cloud) -> None:
        names = cloud.names
        d, renamed = len(names), tuple(names) != self._names
        self._view, self._names = view, tuple(names)
        kind = view.kind_for(cloud)
        for each in FEWEST_COLUMNS:
            self.views.buttons[each].setVisible(suits(each, cloud))
        self.views.set_value(kind)
        self.switches["log_axes"].setChecked(cloud.log_axes)
        wanted = MOST_COLUMNS if kind == "pairs" else AXES.get(kind, 0)
        self._second.setVisible(0 < wanted < d)
        for place, box in enumerate(self.axes):
            if renamed:
                box.clear()
                box.addItems(names)
            self._letters[place].setVisible(kind != "pairs")
            self._choosers[place].setVisible(place < wanted)
            box.setCurrentIndex(view.columns_of(d)[place] if place < d else -1)

    def _choose_column(self, place: int, chosen: int) -> None:
        """The column that was on this axis takes the chosen one's place."""
        columns = self._view.columns_of(len(self._names))
        columns[columns.index(chosen)], columns[place] = columns[place], chosen
        self.view_chosen.emit(replace(self._view, columns=tuple(columns[: len(self.axes)])))
