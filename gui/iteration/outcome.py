"""Why the run stopped, and the runs pinned for comparison."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from engine.numerals import counted
from engine.studies.iteration.algorithm import Algorithm
from engine.studies.iteration.verdict import (
    ending_text,
    run_name,
    shortfall,
    start_text,
    verdict,
)
from engine.symbolic.results import Supremum
from gui import glossary
from gui.iteration.scene import MOST_PINS, Pin, RunScene
from gui.widgets.controls import ElidedLabel, IconButton, Level, Notice, button, explain, label
from gui.widgets.layout import Card, column, row


class PinRow(QWidget):
    def __init__(self, outcome: "Outcome") -> None:
        super().__init__()
        self.pin: Pin
        self.swatch, self.name, self.start = label("■"), ElidedLabel(), ElidedLabel(look="muted")
        self.remove = IconButton("close", "Unpin", lambda: outcome.unpinned.emit(self.pin), True)
        words = column(self.name, self.start, spacing=0)
        self.setLayout(row(self.swatch, (words, 1), self.remove, spacing=4))

    def draw(self, algorithm: Algorithm, pin: Pin) -> None:
        self.pin, run = pin, pin.run
        self.swatch.setStyleSheet(f"color: {pin.colour}")
        self.name.setText(f"{pin.name}: {run_name(run)}")
        effort = counted(int(run.evaluations[-1]), "evaluation")
        self.start.setText(f"{effort} from {start_text(algorithm, run)}")
        explain(self, f"{self.start.text()}. {verdict(run, [], None)}")


class Outcome(Card):
    pin_wanted = Signal()
    comparison_wanted = Signal()
    rerun_wanted = Signal()
    further_wanted = Signal()
    unpinned = Signal(object)

    def __init__(self) -> None:
        super().__init__("Result")
        self.verdict = Notice()
        self.ending = label(tip="The last step of the run.", wrap=True)
        self.ending.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.ending.setMinimumWidth(1)
        self.rerun = button("Run again", self.rerun_wanted.emit)
        self.further = button("Go further", self.further_wanted.emit, "Take ten times the steps.")
        self.pin = button(
            "Pin",
            self.pin_wanted.emit,
            f"Keep this run in the plots, to compare others with; up to {MOST_PINS}. (P)",
        )
        self.compare = button(
            "",
            self.comparison_wanted.emit,
            f"Pin this run, and repeat it by the other method. {glossary.SQUAREM}",
        )
        self.body.addLayout(
            column(
                self.verdict,
                self.ending,
                self.rerun,
                self.further,
                row(self.pin, (self.compare, 1)),
            )
        )
        self.rows: list[PinRow] = []

    def draw(
        self, algorithm: Algorithm, scene: RunScene, best: Supremum | None, running: bool
    ) -> None:
        run = scene.run
        level: Level = "warning"
        if run.stop == "converged" and not shortfall(run, best):
            level = "good"
        elif run.stop == "step limit" and run.settings.steps is not None:
            level = "info"
        if running and not run.stop:
            self.verdict.say(f"Running: {counted(run.steps, 'step')} so far.")
        else:
            self.verdict.say(verdict(run, scene.runs[1:], best), level)
        self.ending.setText(ending_text(algorithm, run, scene.axes[0]))
        self.rerun.setVisible(not running and not run.stop)
        cut_short = run.stop == "step limit" and run.steps < algorithm.step_limit
        self.further.setVisible(cut_short and not running)
        self.pin.setEnabled(scene.can_pin)
        self.compare.setEnabled(scene.can_pin or len(scene.other_pins) < len(scene.pins))
        self.compare.setText(f"Compare {'plain EM' if run.settings.accelerate else 'SQUAREM'}")
        while len(self.rows) < len(scene.pins):
            self.rows.append(PinRow(self))
            self.body.addWidget(self.rows[-1])
        for place, pin_row in enumerate(self.rows):
            pin_row.setVisible(place < len(scene.pins))
        for pin_row, pin in zip(self.rows, scene.pins, strict=False):
            pin_row.draw(algorithm, pin)
