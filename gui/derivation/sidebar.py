"""The left side of the tab: the model's files, its form, and the accuracy wanted."""

from functools import partial

from PySide6.QtCore import QSignalBlocker, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import (
    QApplication,
    QLineEdit,
    QMenu,
    QPlainTextEdit,
    QSizePolicy,
    QSpinBox,
    QWidget,
)

from engine.symbolic.jobs import MOST_BITS, MOST_DIGITS
from gui import glossary
from gui.derivation.deriver import Accuracy
from gui.derivation.form.draft import NEW_MODELS, Draft
from gui.derivation.form.editor import ModelForm
from gui.widgets.controls import IconButton, button, explain, menu_button, set_look
from gui.widgets.layout import Card, Sidebar, row

WIDTH = 430
TYPED_IN = QLineEdit | QPlainTextEdit


class CalmSpinBox(QSpinBox):
    """Scrolling the sidebar past it does not change its value."""

    def wheelEvent(self, event: QWheelEvent) -> None:
        if self.hasFocus():
            super().wheelEvent(event)
        else:
            event.ignore()


class ModelSidebar(Sidebar):
    new_chosen = Signal(Draft)
    open_clicked = Signal()
    save_clicked = Signal()
    template_clicked = Signal()
    accuracy_changed = Signal()

    def __init__(self, form: ModelForm, data: QMenu) -> None:
        super().__init__(width=WIDTH)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        form.marked.connect(self._reveal)
        self.verticalScrollBar().valueChanged.connect(form.assistant.close)
        self.examples = button("Examples", lambda: None, "Choose a model from the literature.")
        self.examples.setCheckable(True)
        self.new = QMenu(self)
        for name, draft in NEW_MODELS.items():
            self.new.addAction(name, partial(self.new_chosen.emit, draft))
        self.new.addSeparator()
        self.new.addAction("From a &template…", self.template_clicked.emit)
        self.open = button("Open…", self.open_clicked.emit, "Open a model file.")
        self.save = button("Save…", self.save_clicked.emit, "Save this model as a model file.")
        files = row(
            self.examples,
            menu_button("New", self.new, "Start from a small model of any kind."),
            self.open,
            self.save,
            spacing=4,
        )
        model = Card("Model", form.title, files)
        self.describe = button("Description", lambda: None, "Edit the background and citation.")
        self.describe.setCheckable(True)
        self.describe.toggled.connect(form.description.setVisible)
        set_look(self.describe, "link")
        form.description.hide()
        model.header.addWidget(self.describe)
        for card in (form.table, form.data, form.cards["observed"]):
            choose = menu_button(
                "From a table", data, "Take the data from the open table or a file."
            )
            set_look(choose, "link")
            card.header.addWidget(choose)
        tip = "Fit a common model to columns of a table, without typing a formula."
        self.template = button("Templates…", self.template_clicked.emit, tip)
        set_look(self.template, "link")
        form.cards["statements"].header.addWidget(self.template)
        self.undo = IconButton("undo", "Undo (Ctrl+Z)", form.history.undo, flat=True)
        self.redo = IconButton("redo", "Redo (Ctrl+Shift+Z)", form.history.redo, flat=True)
        for made, possible in (
            (self.undo, form.history.canUndoChanged),
            (self.redo, form.history.canRedoChanged),
        ):
            made.setEnabled(False)
            possible.connect(made.setEnabled)
            model.header.addWidget(made)
        self.bits = self._spin("bits", MOST_BITS, glossary.BITS)
        self.digits = self._spin("digits", MOST_DIGITS, "Accurate decimal digits after the point.")
        wanted = Card("Accuracy wanted", tip="The derivation counts the iterations that reach it.")
        wanted.header.addWidget(self.bits)
        wanted.header.addWidget(self.digits)
        wanted.body.setSpacing(0)
        self.show_accuracy(Accuracy())
        for part in (model, form.description, form, wanted):
            self.body.addWidget(part)
        self.body.addStretch(1)

    def minimumSizeHint(self) -> QSize:
        scroll_bar = self.verticalScrollBar().sizeHint().width()
        return QSize(self.body.minimumSize().width() + scroll_bar, 0)

    @property
    def accuracy(self) -> Accuracy:
        return Accuracy(self.bits.value(), self.digits.value())

    def show_accuracy(self, accuracy: Accuracy) -> None:
        with QSignalBlocker(self):
            self.bits.setValue(accuracy.bits)
            self.digits.setValue(accuracy.digits)

    def _reveal(self, anchor: QWidget | None) -> None:
        """Scroll to a fault, unless the user is typing in the form."""
        focus = QApplication.focusWidget()
        if anchor and not (isinstance(focus, TYPED_IN) and self.isAncestorOf(focus)):
            QTimer.singleShot(0, anchor, lambda: self.ensureWidgetVisible(anchor, 0, 0))

    def _spin(self, unit: str, most: int, tip: str) -> QSpinBox:
        spin = CalmSpinBox(suffix=f" {unit}", minimum=1, maximum=most)
        spin.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        spin.setAccessibleName(f"{unit.capitalize()} wanted")
        explain(spin, tip)
        spin.valueChanged.connect(lambda: self.accuracy_changed.emit())
        return spin
