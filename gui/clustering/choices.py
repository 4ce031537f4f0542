"""The Fit card: the search's settings, and those of a single run to watch."""

from dataclasses import dataclass

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QSpinBox

from engine.mixture.records import Settings, StartMethod
from engine.mixture.structures import NAMES, STRUCTURES
from gui import glossary
from gui.widgets.controls import Segmented, button, combo, explain, label
from gui.widgets.layout import Card, column, form, panel, row

MOST_CLUSTERS = 50
MODES = {"automatic": "Automatic", "steps": "Step by step"}
SHAPES = {code: f"{code}  {name}" for code, name in NAMES.items()}
STARTS = {"kmeans": "k-means", "kmedoids": "k-medoids", "random": "Random"}
SHAPE_TIP = (
    "What the clusters' ellipses may differ in: size, shape and tilt. The codes are mclust's."
)
START_TIP = "Where EM begins. It climbs to the nearest optimum, so the start can decide the result."


@dataclass(frozen=True)
class Choices:
    mode: str = "automatic"
    fewest: int = 1
    most: int = 9
    shapes: str = "all"
    starts: StartMethod = "auto"
    seed: int = 0
    k: int = 4
    shape: str = "VVV"
    start: str = "kmeans"
    following: bool = True

    def settings(self, keep_outliers: bool = False) -> Settings:
        structures = STRUCTURES if self.shapes == "all" else (self.shapes,)
        ks = tuple(range(self.fewest, self.most + 1))
        return Settings(ks, structures, self.starts, self.seed, keep_outliers)


class FitCard(Card):
    DEFAULTS = Choices()
    search_asked = Signal()
    run_asked = Signal()
    changed = Signal()

    def __init__(self) -> None:
        super().__init__("Fit")
        self.mode = Segmented("How to fit", MODES)
        explain(self.mode.buttons["automatic"], "Try every number of clusters and every shape.")
        explain(self.mode.buttons["steps"], "Watch one run of EM, forwards and back.")
        self.fewest, self.most, self.k = (_spin(1, MOST_CLUSTERS) for _ in range(3))
        self.fewest.setAccessibleName("Fewest clusters")
        self.most.setAccessibleName("Most clusters")
        self.seed = _spin(0, 2**31 - 1)
        self.shapes, self.shape = combo("", {"all": "Try all 14", **SHAPES}), combo("", SHAPES)
        self.starts, self.start = combo("", {"auto": "Many (safest)", **STARTS}), combo("", STARTS)
        self.following = QCheckBox("Fit follows my edits")
        explain(
            self.following,
            "Untick it to place clusters freely, then step through E and M yourself.",
        )
        self.search = button("Find clusters", self.search_asked.emit, primary=True)
        self.run = button("Run EM", self.run_asked.emit, primary=True)
        span = row((self.fewest, 1), label("to"), (self.most, 1), spacing=4)
        self._form = form(
            ("Clusters", span, "The numbers of clusters to try."),
            ("Shape", self.shapes, SHAPE_TIP),
            ("Start", self.starts, START_TIP),
            ("Clusters", self.k, "How many clusters to fit."),
            ("Shape", self.shape, SHAPE_TIP),
            ("Start", self.start, START_TIP),
            ("Seed", self.seed, glossary.SEED),
        )
        self.header.addWidget(self.mode)
        self.body.addLayout(
            column(panel(self._form), self.following, self.search, self.run, spacing=6)
        )
        self._spins = {"fewest": self.fewest, "most": self.most, "seed": self.seed, "k": self.k}
        self._boxes: dict[str, QComboBox] = {
            name: getattr(self, name) for name in ("shapes", "starts", "shape", "start")
        }
        self.show_choices(self.DEFAULTS)
        for box in (self.shapes, self.shape):
            box.view().setMinimumWidth(box.view().sizeHintForColumn(0) + 24)
            box.setMaxVisibleItems(box.count())
        self.fewest.valueChanged.connect(lambda k: self.most.setValue(max(k, self.most.value())))
        self.most.valueChanged.connect(lambda k: self.fewest.setValue(min(k, self.fewest.value())))
        self.mode.chosen.connect(self.show_mode)
        signals = [spin.valueChanged for spin in self._spins.values()]
        signals += [box.activated for box in self._boxes.values()]
        for signal in (*signals, self.following.clicked):
            signal.connect(self.changed)

    def choices(self) -> Choices:
        for spin in self._spins.values():
            spin.interpretText()
        values = {name: spin.value() for name, spin in self._spins.items()}
        values |= {name: box.currentData() for name, box in self._boxes.items()}
        return Choices(self.mode.value(), following=self.following.isChecked(), **values)  # type: ignore[arg-type]

    def show_choices(self, choices: Choices) -> None:
        for name, spin in self._spins.items():
            with QSignalBlocker(spin):
                spin.setValue(getattr(choices, name))
        for name, box in self._boxes.items():
            box.setCurrentIndex(max(box.findData(getattr(choices, name)), 0))
        self.following.setChecked(choices.following)
        self.show_mode(choices.mode)

    def steering(self, structure: str) -> tuple[str, bool]:
        """The structure for an edit of a fit that has this one, and whether the fit follows."""
        if self.mode.value() == "automatic":
            return structure, True
        return self.shape.currentData(), self.following.isChecked()

    def follow_fit(self, k: int, structure: str) -> None:
        """A run to watch starts out as the kind of fit that is on show."""
        with QSignalBlocker(self.k):
            self.k.setValue(k)
        self.shape.setCurrentIndex(self.shape.findData(structure))

    def show_mode(self, mode: str) -> None:
        self.mode.set_value(mode)
        automatic = mode == "automatic"
        for place in range(3):
            self._form.setRowVisible(place, automatic)
            self._form.setRowVisible(place + 3, not automatic)
        self.search.setVisible(automatic)
        self.run.setVisible(not automatic)
        self.following.setVisible(not automatic)


def _spin(least: int, most: int) -> QSpinBox:
    made = QSpinBox(minimum=least, maximum=most)
    made.setKeyboardTracking(False)
    return made
