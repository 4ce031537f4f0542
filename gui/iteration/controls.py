"""The cards that set a run up: its start, and its method."""

from typing import Any

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QComboBox, QFormLayout, QLineEdit, QSpinBox

from engine.errors import InputError
from engine.numerals import plain, read_number
from engine.studies.iteration.algorithm import Algorithm, RunSettings
from engine.studies.iteration.verdict import ORIGINS, PRECISIONS
from gui import glossary
from gui.iteration.scene import RunScene
from gui.theme import appearance
from gui.widgets.controls import ElidedLabel, IconButton, Notice, Segmented, combo, explain, label
from gui.widgets.layout import Card, form

MOST_FIELDS = 5
TOLERANCES = {
    1e-3: "Error below 10⁻³",
    1e-6: "Error below 10⁻⁶",
    1e-10: "Error below 10⁻¹⁰",
    1e-15: "Error below 10⁻¹⁵",
    1e-30: "Error below 10⁻³⁰",
    1e-50: "Error below 10⁻⁵⁰",
}
FIXED_STEPS = 0.0
NUMBERS_TIP = (
    "What every step is computed in. Shorter words stop gaining accuracy sooner. "
    "Fractions are shown while they are short, and high precision after that."
)
STOP_TIP = (
    "The error is the estimated distance still to go, relative to each parameter's size. "
    "When EM is slow it is far larger than the last step."
)


class StartCard(Card):
    """`changed` carries the settings to replace, and `moved` the parameters' new starts."""

    changed = Signal(object)
    moved = Signal(object)

    def __init__(self) -> None:
        self.origin = combo("From", {})
        self.seed = _whole_number(999_999)
        self._origins = form(
            ("From", self.origin, "Where the components begin."), ("Seed", self.seed, glossary.SEED)
        )
        self._form = form()
        self._form.setRowWrapPolicy(QFormLayout.RowWrapPolicy.WrapLongRows)
        self.notice = Notice()
        hint = label("Or drag the ◆ in the plot.", "muted")
        super().__init__("Start", self._origins, self._form, hint, self.notice)
        self.reset = IconButton("undo", "Go back to the original start", self._reset, flat=True)
        self.header.addWidget(self.reset)
        self.fields: list[QLineEdit] = []
        self._names: list[ElidedLabel] = []
        self._indices: list[int] = []
        for place in range(MOST_FIELDS):
            self.fields.append(field := QLineEdit())
            self._names.append(name := ElidedLabel())
            field.setMinimumWidth(appearance().pixels(90))
            explain(field, "A decimal or a fraction, such as 0.25 or 1/4.")
            field.editingFinished.connect(lambda p=place: self._typed(p))
            self._form.addRow(name, field)
        self._algorithm: Algorithm
        self.origin.activated.connect(lambda: self._reset(origin=self.origin.currentData()))
        self.seed.valueChanged.connect(lambda seed: self._reset(seed=seed))

    def show_algorithm(self, algorithm: Algorithm) -> None:
        self._algorithm = algorithm
        _offer(self.origin, {origin: ORIGINS[origin] for origin in algorithm.origins})
        self._origins.setRowVisible(self.origin, len(algorithm.origins) > 1)

    def draw(self, scene: RunScene, settings: RunSettings) -> None:
        algorithm = self._algorithm
        self.origin.setCurrentIndex(self.origin.findData(settings.origin))
        with QSignalBlocker(self.seed):
            self.seed.setValue(settings.seed)
        self._origins.setRowVisible(self.seed, settings.origin != "own")
        self.reset.setEnabled(bool(settings.moved))
        few = len(algorithm.parameters) <= MOST_FIELDS and len(algorithm.origins) == 1
        self._indices = list(algorithm.offered if few else scene.axes)
        for place, field in enumerate(self.fields):
            self._form.setRowVisible(field, place < len(self._indices))
        exact = algorithm.exact_start(settings)
        for index, field, name in zip(self._indices, self.fields, self._names, strict=False):
            name.setText(algorithm.parameters[index])
            name.setMaximumWidth(appearance().pixels(215))
            explain(name, algorithm.parameters[index])
            field.setAccessibleName(f"Start of {algorithm.parameters[index]}")
            if not (field.hasFocus() and field.isModified()):
                field.setText(plain(exact.get(index, scene.run.points[0, index])))

    def _typed(self, place: int) -> None:
        if not self.fields[place].isModified():
            return
        index = self._indices[place]
        self.fields[place].setModified(False)
        try:
            name = self._algorithm.parameters[index]
            value = read_number(self.fields[place].text(), f"The start of {name}")
        except InputError as error:
            self.notice.say(str(error), "error")
        else:
            self.moved.emit({index: value})

    def _reset(self, **changes: Any) -> None:
        self.changed.emit({"moved": {}, **changes})


class MethodCard(Card):
    """`changed` carries the fields of `RunSettings` to replace."""

    changed = Signal(object)

    def __init__(self) -> None:
        self.method = Segmented("Method", {"plain": "Plain EM", "fast": "SQUAREM"})
        explain(self.method.buttons["fast"], glossary.SQUAREM)
        self.precision, self.stop = combo("Numbers", {}), combo("Stop at", {})
        self.steps = _whole_number(0)
        self._form = form(
            ("Numbers", self.precision, NUMBERS_TIP),
            ("Stop at", self.stop, STOP_TIP),
            ("Steps", self.steps, "Take exactly this many steps."),
        )
        super().__init__("Method", self.method, self._form)
        emit = self.changed.emit
        self.method.chosen.connect(lambda key: emit({"accelerate": key == "fast"}))
        self.precision.activated.connect(lambda: emit({"precision": self.precision.currentData()}))
        self.stop.activated.connect(self._stop_chosen)
        self.steps.valueChanged.connect(lambda steps: emit({"steps": steps}))

    def show_algorithm(self, algorithm: Algorithm) -> None:
        _offer(self.precision, {each: PRECISIONS[each] for each in algorithm.precisions})
        self._form.setRowVisible(self.precision, len(algorithm.precisions) > 1)
        finest = 0 if "high" in algorithm.precisions else 1e-10
        tolerances = {each: text for each, text in TOLERANCES.items() if each >= finest}
        _offer(self.stop, tolerances | {FIXED_STEPS: "A number of steps"})
        with QSignalBlocker(self.steps):
            self.steps.setMaximum(algorithm.step_limit)

    def draw(self, scene: RunScene, settings: RunSettings) -> None:
        self.method.set_value("fast" if settings.accelerate else "plain")
        self.precision.setCurrentIndex(self.precision.findData(settings.precision))
        stop = settings.tolerance if settings.steps is None else FIXED_STEPS
        stops = [self.stop.itemData(place) for place in range(self.stop.count())]
        self.stop.setCurrentIndex(stops.index(stop) if stop in stops else -1)
        self._form.setRowVisible(self.steps, settings.steps is not None)
        steps = scene.run.steps if settings.steps is None else settings.steps
        if steps != self.steps.value():
            with QSignalBlocker(self.steps):
                self.steps.setValue(steps)

    def _stop_chosen(self) -> None:
        if (tolerance := self.stop.currentData()) == FIXED_STEPS:
            self.changed.emit({"steps": self.steps.value()})
        else:
            self.changed.emit({"steps": None, "tolerance": tolerance})


def _whole_number(most: int) -> QSpinBox:
    made = QSpinBox(maximum=most)
    made.setKeyboardTracking(False)
    made.setGroupSeparatorShown(True)
    return made


def _offer(choice: QComboBox, options: dict[Any, str]) -> None:
    choice.clear()
    for value, text in options.items():
        choice.addItem(text, value)
