"""Check my formula: the user's E-step, M-step or update against the derived one."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QMenu, QPushButton

from engine.numerals import shortened
from engine.symbolic import jobs
from engine.symbolic.results import CheckTarget, Verdict
from engine.symbolic.spec import CheckSpec, ModelError, ModelSpec
from engine.work.service import Service
from gui.derivation.deriver import pause
from gui.derivation.form.rows import sentence, show_text
from gui.derivation.page.content import verdict_entries
from gui.derivation.page.typesetter import Typesetter
from gui.derivation.page.view import PageView
from gui.jobs import Job, describe
from gui.widgets.controls import (
    IconButton,
    Notice,
    button,
    combo,
    explain,
    label,
    menu_button,
    set_look,
)
from gui.widgets.layout import Card, row

KINDS = {"e-step": "E-step", "m-step": "M-step", "update": "Update"}
TIP = "Type your own E-step, M-step or update. It is either proved equal, or refuted by an example."
NO_CHECK = CheckSpec("update", "", "")
MOST_BUTTONS = 2
TALLEST_VERDICT = 230


@dataclass(frozen=True)
class Checked:
    check: CheckSpec = NO_CHECK
    verdict: Verdict | None = None


class Checker(Card):
    edited = Signal()

    def __init__(self, job: Job, service: Service, typesetter: Typesetter) -> None:
        self.target = combo("What the formula gives", {}, "Which step your formula is for.")
        self.target.setMinimumContentsLength(11)
        self.formula = QLineEdit()
        self.clear = IconButton("close", "Clear the formula", self._clear, flat=True)
        self.formula.setAccessibleName("Your formula")
        self.notice = Notice()
        self.view = PageView("Verdict", typesetter, margin=6, tallest=TALLEST_VERDICT)
        entry = row(self.target, label("="), (self.formula, 1), self.clear)
        super().__init__("Check my formula", entry, self.notice, self.view, tip=TIP)
        self.demonstrations: list[QPushButton] = []
        self.checked = Checked()
        self._job, self._service = job, service
        self._model: ModelSpec | None = None
        self._targets: tuple[CheckTarget, ...] = ()
        self._offered: tuple[CheckSpec, ...] = ()
        # The verdict stays true for as long as the model is this one.
        self._judged: ModelSpec | None = None
        self.target.activated.connect(lambda: self._read(typing=False))
        self.formula.textEdited.connect(lambda: self._read(typing=True))
        self.formula.returnPressed.connect(lambda: self._read(typing=False))
        job.cancelled.connect(lambda: self.notice.say("Cancelled. Press Enter to check again."))
        self._check()

    def show_model(
        self,
        model: ModelSpec | None,
        targets: tuple[CheckTarget, ...],
        offered: tuple[CheckSpec, ...],
    ) -> None:
        """Checking is suspended while the form has no valid `model`."""
        self._offer(offered)
        if model is self._model and targets == self._targets:
            return
        self._model, self._targets = model, targets
        self.target.clear()
        for each in targets:
            self.target.addItem(f"{KINDS[each.kind]}: {each.target}")
        self._check()

    def restore(self, checked: Checked, model: ModelSpec | None) -> None:
        self.checked, self._judged, self._model = checked, model, None
        self._check()

    def _offer(self, checks: tuple[CheckSpec, ...]) -> None:
        if checks == self._offered:
            return
        self._offered = checks
        for old in self.demonstrations:
            old.hide()
            old.deleteLater()
        named = {
            shortened(check.title or check.formula, 32).replace("&", "&&"): partial(
                self._ask, check
            )
            for check in checks
        }
        tip = "Check a formula that comes with this model."
        if len(named) <= MOST_BUTTONS:
            self.demonstrations = [button(f"Try: {name}", ask, tip) for name, ask in named.items()]
        else:
            menu = QMenu(self)
            for name, ask in named.items():
                menu.addAction(name, ask)
            self.demonstrations = [menu_button("Try", menu, tip)]
        for made in self.demonstrations:
            set_look(made, "link")
            self.header.addWidget(made)

    def _read(self, typing: bool) -> None:
        check = self.checked.check
        chosen = self._targets[self.target.currentIndex()] if self._targets else check
        self._ask(CheckSpec(chosen.kind, chosen.target, self.formula.text()), typing)

    def _clear(self) -> None:
        self.formula.clear()
        self.formula.setFocus()
        self._read(typing=False)

    def _ask(self, check: CheckSpec, typing: bool = False) -> None:
        self.checked = Checked(check)
        self._check(typing)
        self.edited.emit()

    def _check(self, typing: bool = False) -> None:
        model, check = self._model, self.checked.check
        self._job.cancel()
        self._show_question(check)
        self._show(None)
        if model and self._targets and check not in model.checks:
            chosen = self._targets[self.target.currentIndex()]
            check = CheckSpec(chosen.kind, chosen.target, check.formula)
        if model and self.checked.verdict and model == self._judged:
            self._show(self.checked.verdict)
        elif model and check.formula.strip():

            def work() -> Iterator[Verdict | None]:
                yield from pause(typing)
                yield (yield from jobs.check_formula(self._service, model, check))

            self.checked, self._judged = Checked(check), model
            self._job.start(work, self._conclude, failed=self._fail)
        elif check.formula.strip():
            self.notice.say("It is checked as soon as the model is valid and derived.")

    def _show_question(self, check: CheckSpec) -> None:
        show_text(self.formula, check.formula)
        self.clear.setEnabled(bool(check.formula))
        self.target.setEnabled(bool(self._targets))
        self.formula.setPlaceholderText("")
        if self._targets:

            def likeness(each: CheckTarget) -> tuple[bool, bool]:
                return each.kind == check.kind, each.target == check.target

            chosen = max(self._targets, key=likeness)
            self.target.setCurrentIndex(self._targets.index(chosen))
            names = ", ".join(chosen.names)
            self.formula.setPlaceholderText(f"your formula in {names}")
            explain(self.formula, f"{TIP} It may use {names}.")

    def _conclude(self, verdict: Verdict) -> None:
        self.checked = Checked(self.checked.check, verdict)
        self._show(verdict)

    def _show(self, verdict: Verdict | None) -> None:
        set_look(self.formula, "")
        self.notice.say("")
        self.view.setVisible(verdict is not None)
        self.view.show_entries(verdict_entries(verdict) if verdict else ())

    def _fail(self, error: Exception) -> None:
        typed = isinstance(error, ModelError)
        set_look(self.formula, "invalid" if typed else "")
        cause = error.cause if isinstance(error, ModelError) else describe(error)
        self.notice.say(sentence(cause), "error")
