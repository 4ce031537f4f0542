"""The Fit card: the search's settings, and those of a single run to watch."""

import html
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QSpinBox

from engine.columns import Columns
from engine.errors import InputError, require
from engine.families.registry import FAMILIES
from engine.mixture.records import AUTOMATIC, Fit, Settings, StartMethod
from gui import glossary
from gui.widgets.controls import Segmented, button, combo, explain, label
from gui.widgets.layout import Card, column, form, panel, row

MOST_GROUPS = 50
PROBED_ROWS = 2000
MODES = {"automatic": "Search", "steps": "Step by step"}
STARTS = {"kmeans": "k-means", "kmedoids": "k-medoids", "random": "Random"}
FAMILY_WORDS = {
    "gaussian": "Bell-shaped (Gaussian)",
    "t": "Long tails (Student t)",
    "factor": "Many related columns (factor analysers)",
    "poisson": "Counts (Poisson)",
    "negative-binomial": "Widely spread counts (negative binomial)",
    "categorical": "Answers (latent classes)",
}
FAMILY_TIP = (
    "The kind of distribution that each group follows. Automatic tries those that suit your "
    "columns, and says why it chose one."
)
SHAPE_TIP = "What the groups may differ in. The codes for Gaussian groups are mclust's."
START_TIP = "Where EM begins. It climbs to the nearest optimum, so the start can decide the result."
GROUPS_TIP = "The numbers of groups to try. With “any”, more are tried while more fit better."


@dataclass(frozen=True)
class Choices:
    """`shapes` and `starts` are the search's, and `k`, `shape` and `start` a single run's.
    With a `most` of 0, the search decides how far to go."""

    mode: Literal["automatic", "steps"] = "automatic"
    family: str = "auto"
    fewest: int = 1
    most: int = 0
    shapes: str = "all"
    starts: StartMethod = "auto"
    seed: int = 0
    k: int = 4
    shape: str = "VVV"
    start: Literal["kmeans", "kmedoids", "random"] = "kmeans"
    following: bool = True

    def settings(self, keep_outliers: bool = False) -> Settings:
        ks = tuple(range(self.fewest, (self.most or max(AUTOMATIC.ks[-1], self.fewest + 1)) + 1))
        chosen = self.family != "auto"
        structures = (self.shapes,) if chosen and self.shapes != "all" else AUTOMATIC.structures
        start = self.starts if chosen else "auto"
        return Settings(
            ks, structures, start, self.seed, keep_outliers, family=self.family, grow=not self.most
        )

    def validate(self) -> None:
        counts = (self.fewest, self.most or 1, self.k)
        require(all(1 <= count <= MOST_GROUPS for count in counts), "there are too many groups")
        require(0 <= self.seed < 2**31, "the seed is out of range")


class FitCard(Card):
    DEFAULTS = Choices()
    search_asked = Signal()
    run_asked = Signal()
    changed = Signal()

    def __init__(self) -> None:
        super().__init__("Fit")
        self._variants: dict[str, Mapping[str, str]] = {}
        self._followed = "gaussian"
        self._restored: Choices | None = None
        self.mode = Segmented("How to fit", MODES)
        explain(self.mode.buttons["automatic"], "Try many fits, and show the best.")
        explain(self.mode.buttons["steps"], "Watch one run of EM, forwards and back.")
        self.fewest, self.k = _spin(1, MOST_GROUPS), _spin(1, MOST_GROUPS)
        self.most, self.seed = _spin(0, MOST_GROUPS), _spin(0, 2**31 - 1)
        self.most.setSpecialValueText("any")
        self.fewest.setAccessibleName("Fewest groups")
        self.most.setAccessibleName("Most groups")
        titles = {name: FAMILY_WORDS.get(name, kind.title) for name, kind in FAMILIES.items()}
        self.family = combo("", {"auto": "Automatic", **titles})
        _widen_list(self.family)
        self.shapes, self.shape = combo("", {}), combo("", {})
        self.starts, self.start = combo("", {"auto": "Many (safest)", **STARTS}), combo("", STARTS)
        self.following = QCheckBox("Fit follows my edits")
        explain(self.following, "Untick it to place groups freely, then step through E and M.")
        self.search = button("Find groups", self.search_asked.emit, primary=True)
        self.run = button("Run EM", self.run_asked.emit, primary=True)
        span = row((self.fewest, 1), label("to"), (self.most, 1), spacing=4)
        self._form = form(
            ("Family", self.family, FAMILY_TIP),
            ("Groups", span, GROUPS_TIP),
            ("Shape", self.shapes, SHAPE_TIP),
            ("Start", self.starts, START_TIP),
            ("Groups", self.k, "How many groups to fit."),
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
            name: getattr(self, name) for name in ("family", "shapes", "starts", "shape", "start")
        }
        self.show_choices(self.DEFAULTS)
        most, fewest = self.most, self.fewest
        fewest.valueChanged.connect(lambda k: most.setValue(most.value() and max(k, most.value())))
        most.valueChanged.connect(lambda k: fewest.setValue(min(k or MOST_GROUPS, fewest.value())))
        self.mode.chosen.connect(self.show_mode)
        self.family.activated.connect(self._offer)
        signals = [spin.valueChanged for spin in self._spins.values()]
        signals += [box.activated for box in self._boxes.values()]
        for signal in (*signals, self.following.clicked):
            signal.connect(self.changed)

    @property
    def follows_edits(self) -> bool:
        return self.mode.value() == "automatic" or self.following.isChecked()

    @property
    def run_family(self) -> str:
        """A run to watch is of the chosen family, or else of the one on show."""
        return self._followed if self.family.currentData() == "auto" else self.family.currentData()

    def variant_for(self, fit: Fit) -> str:
        """The one to go on with after an edit of this fit."""
        chosen = self.mode.value() == "steps" and self.run_family == fit.family
        return (chosen and self.shape.currentData()) or fit.structure

    def choices(self) -> Choices:
        for spin in self._spins.values():
            spin.interpretText()
        values: dict[str, Any] = {name: spin.value() for name, spin in self._spins.items()}
        values |= {name: box.currentData() or "" for name, box in self._boxes.items()}
        values |= {"mode": self.mode.value(), "following": self.following.isChecked()}
        return Choices(**values)

    def show_choices(self, choices: Choices) -> None:
        for name, spin in self._spins.items():
            with QSignalBlocker(spin):
                spin.setValue(getattr(choices, name))
        self.mode.set_value(choices.mode)
        for name, box in self._boxes.items():
            box.setCurrentIndex(max(box.findData(getattr(choices, name)), 0))
            self._offer()
        self.following.setChecked(choices.following)

    def restore(self, choices: Choices) -> None:
        self.show_choices(choices)
        self._restored = self.choices()

    def start_afresh(self) -> None:
        """Choices that a project brought along were for its table, and not for the next one."""
        if self._restored == self.choices():
            self.show_choices(self.DEFAULTS)

    def show_table(self, columns: Columns) -> None:
        """Offer the families that can describe these columns, and say why the others cannot."""
        probe, self._variants = columns.rows(np.s_[:: 1 + len(columns.values) // PROBED_ROWS]), {}
        for place, (name, family) in enumerate(FAMILIES.items(), 1):
            item, refusal = self.family.model().item(place), ""  # type: ignore[attr-defined]
            try:
                self._variants[name] = family.variants(probe)
            except InputError as error:
                refusal = f"<p>{html.escape(str(error))}</p>"
            item.setEnabled(not refusal)
            item.setToolTip(refusal)
        if self.family.currentData() not in self._variants:
            self.family.setCurrentIndex(0)
        self._offer()

    def follow_fit(self, fit: Fit) -> None:
        """A run to watch starts out as the kind of fit that is on show."""
        self._followed = fit.family
        with QSignalBlocker(self.k):
            self.k.setValue(fit.components)
        self._offer()
        self.shape.setCurrentIndex(max(self.shape.findData(fit.structure), 0))

    def show_mode(self, mode: str) -> None:
        self.mode.set_value(mode)
        self._offer()

    def _offer(self) -> None:
        """Show the rows of the mode, with the family's own shapes."""
        variants = self._variants.get(self.run_family, {})
        shapes = {code: f"{text[:1].upper()}{text[1:]} ({code})" for code, text in variants.items()}
        _refill(self.shapes, {"all": "Try all", **shapes})
        _refill(self.shape, shapes)
        searching, several = self.mode.value() == "automatic", len(shapes) > 1
        chosen, steps = searching and self.family.currentData() != "auto", not searching
        shown = (searching, chosen and several, chosen, steps, steps and several, steps)
        for place, visible in enumerate(shown, 1):
            self._form.setRowVisible(place, visible)
        self.search.setVisible(searching)
        self.run.setVisible(steps)
        self.following.setVisible(steps)


def _refill(box: QComboBox, options: Mapping[str, str]) -> None:
    if list(options) != [box.itemData(place) for place in range(box.count())]:
        chosen = box.currentData()
        box.clear()
        for value, text in options.items():
            box.addItem(text, value)
        box.setCurrentIndex(max(box.findData(chosen), 0))
        _widen_list(box)


def _widen_list(box: QComboBox) -> None:
    box.view().setMinimumWidth(box.view().sizeHintForColumn(0) + 24)
    box.setMaxVisibleItems(box.count())


def _spin(least: int, most: int) -> QSpinBox:
    made = QSpinBox(minimum=least, maximum=most)
    made.setKeyboardTracking(False)
    return made
