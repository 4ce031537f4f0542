"""The sidebar: which data, how many trials, and the paper's figures."""

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QDoubleSpinBox, QMenu, QProgressBar, QSpinBox

from engine.data.scenes import LIMITS, Scene
from engine.studies.starts.paper import FIGURES
from engine.studies.starts.records import MAX_ROWS
from engine.studies.starts.tables import DEFINITION
from gui import glossary
from gui.clustering.starts.state import StudyChoices
from gui.theme import GAP
from gui.widgets.controls import Segmented, button, label, menu_button
from gui.widgets.layout import Card, Sidebar, form, panel

MOST_TRIALS = 1_000
TIPS = {
    "dimensions": "The paper studies two and three.",
    "clusters": "The number of clusters drawn, and of those sought.",
    "separation": "From each mean to the nearest other one: 1 to 1.5 times this.",
    "spread": "A cluster's standard deviation along each of its axes: 0.5 to 1.25 times this.",
    "size": "The points in one scene, shared equally among its clusters.",
}


class Controls(Sidebar):
    changed = Signal()
    run_clicked = Signal()
    figure_chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__(width=232)
        self.source = Segmented("Data", {"scenes": "Generated", "table": "My table"})
        self.source.chosen.connect(self._edited)
        self.fields: dict[str, QSpinBox | QDoubleSpinBox] = {
            "dimensions": self._whole(*LIMITS["dimensions"]),
            "clusters": self._whole(*LIMITS["clusters"]),
            "separation": self._decimal(*LIMITS["separation"], step=0.5),
            "spread": self._decimal(*LIMITS["spread"], step=0.25),
            "size": self._whole(10, MAX_ROWS, step=100),
        }
        names = {name: "Points" if name == "size" else name.title() for name in self.fields}
        self._scene = panel(form(*((names[n], spin, TIPS[n]) for n, spin in self.fields.items())))
        self.table = label(look="muted", wrap=True)
        self.trials, self.seed = self._whole(1, MOST_TRIALS, step=10), self._whole(0, 999_999)
        self.run = button("Run", self.run_clicked.emit, primary=True)
        self.progress = QProgressBar(textVisible=False, maximum=1000)
        self.progress.setAccessibleName("Progress of the study")
        self.figures = QMenu(self)
        for number, figure in FIGURES.items():
            text = f"Figure &{number}: {figure.caption}"
            self.figures.addAction(text).setData(number)
        self.figures.triggered.connect(lambda action: self.figure_chosen.emit(action.data()))
        trials = form(
            ("Trials", self.trials, "In each trial every method works on the same rows."),
            ("Seed", self.seed, glossary.SEED),
        )
        tip = "Find a trial like one of the eight figures in Chen's paper, and replay it."
        for card in (
            Card("Data", self.source, self._scene, self.table),
            Card("Study", trials, self.run, self.progress),
            Card(
                "What counts as success",
                label(DEFINITION, "muted", wrap=True),
                menu_button("The paper's figures", self.figures, tip),
            ),
        ):
            self.body.addWidget(card)
        self.notes = label(look="muted", wrap=True)
        self.notes.setContentsMargins(GAP, 0, GAP, 0)
        self.body.addWidget(self.notes)
        self.body.addStretch(1)
        self.show_choices(StudyChoices())

    def choices(self) -> StudyChoices:
        values = {name: spin.value() for name, spin in self.fields.items()}
        scene = Scene(**values, seed=self.seed.value())  # type: ignore[arg-type]
        return StudyChoices(self.source.value() == "table", scene, self.trials.value())

    def show_choices(self, choices: StudyChoices) -> None:
        with QSignalBlocker(self):
            self.source.set_value("table" if choices.own_table else "scenes")
            for name, spin in (*self.fields.items(), ("seed", self.seed)):
                spin.setValue(getattr(choices.scene, name))
            self.trials.setValue(choices.trials)
            self._edited()

    def show_running(self, running: bool) -> None:
        self.run.setText("Cancel" if running else "Run")

    def show_notes(self, notes: list[str]) -> None:
        self.notes.setText(" ".join(notes))

    def show_progress(self, share: float) -> None:
        self.progress.setValue(round(1000 * share))

    def _edited(self) -> None:
        own = self.source.value() == "table"
        self._scene.setVisible(not own)
        self.table.setVisible(own)
        self.changed.emit()

    def _whole(self, least: float, most: float, step: int = 1) -> QSpinBox:
        spin = QSpinBox(minimum=int(least), maximum=int(most), singleStep=step)
        spin.setKeyboardTracking(False)
        spin.valueChanged.connect(self.changed)
        return spin

    def _decimal(self, least: float, most: float, step: float) -> QDoubleSpinBox:
        spin = QDoubleSpinBox(minimum=least, maximum=most, singleStep=step)
        spin.setKeyboardTracking(False)
        spin.valueChanged.connect(self.changed)
        return spin
