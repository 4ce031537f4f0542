"""Choosing the report's sections."""

from collections.abc import Collection, Sequence
from typing import cast

from PySide6.QtCore import QSettings, Qt, Signal
from PySide6.QtWidgets import QCheckBox, QDialog, QWidget

from gui.session import Kind
from gui.theme import GAP, appearance
from gui.widgets.controls import button, label
from gui.widgets.layout import column, row

# A tab -> its section's title in the report, and what that holds.
SECTIONS = {
    "clustering": ("Results", "The groups, with their figures and tables."),
    "derivation": ("Derivation", "The formulas of the EM algorithm, step by step."),
    "iteration": ("Iteration", "How EM converges, with a table of its steps."),
    "accuracy": ("Accuracy", "How the accuracy depends on the sample size. This can take a while."),
}
OFFERED: dict[Kind, tuple[str, ...]] = {
    "table": tuple(SECTIONS),
    "model": ("derivation", "iteration", "accuracy"),
}
DEFAULTS: dict[Kind, tuple[str, ...]] = {"table": ("clustering",), "model": OFFERED["model"]}


def remembered(kind: Kind) -> Sequence[str]:
    chosen = cast(list[str], QSettings().value(f"report/{kind}", [], list))
    return [name for name in OFFERED[kind] if name in chosen] or DEFAULTS[kind]


class ReportDialog(QDialog):
    save_chosen = Signal()

    def __init__(self, parent: QWidget, kind: Kind, loaded: Collection[str]) -> None:
        super().__init__(parent, modal=True)
        self.setWindowTitle("Save PDF report")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.save = button("Save…", self.save_chosen.emit, primary=True)
        self.save.setDefault(True)
        self.boxes = {
            name: QCheckBox(SECTIONS[name][0]) for name in OFFERED[kind] if name in loaded
        }
        whole = column(label("What should the report hold?", "title"), margin=2 * GAP)
        for name, box in self.boxes.items():
            box.setChecked(name in remembered(kind))
            box.toggled.connect(self._offer)
            note = label(SECTIONS[name][1], "muted")
            note.setIndent(appearance().pixels(22))
            whole.addLayout(column(box, note, spacing=0))
        whole.addWidget(label("Methods and references for these sections are always included."))
        whole.addLayout(row(None, button("Cancel", self.reject), self.save))
        self.setLayout(whole)
        self.accepted.connect(lambda: QSettings().setValue(f"report/{kind}", self.chosen))
        self._offer()

    @property
    def chosen(self) -> list[str]:
        return [name for name, box in self.boxes.items() if box.isChecked()]

    def _offer(self) -> None:
        self.save.setEnabled(bool(self.chosen))
