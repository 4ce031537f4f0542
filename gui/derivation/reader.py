"""A derivation's page with its controls: symbols or numbers, folding, and what state it is in."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QMenu

from engine.symbolic.results import Derivation, Step
from gui.derivation.page.content import Entry, Prose, page_entries, tally, working_keys
from gui.derivation.page.typesetter import Typesetter
from gui.derivation.page.view import TOP, Anchor, PageView
from gui.theme import GAP
from gui.widgets.controls import ElidedLabel, Level, Notice, Segmented, button, explain, menu_button
from gui.widgets.layout import column, panel, row


@dataclass(frozen=True)
class Reading:
    """How the reader has arranged the page: which steps are folded, and which workings opened."""

    with_numbers: bool = False
    folded: tuple[str, ...] = ()
    anchor: Anchor = TOP
    opened: tuple[str, ...] = ()


class Reader(QFrame):
    """`rearranged` fires for the user's changes; `resumed` is the notice's button."""

    rearranged = Signal()
    resumed = Signal()

    def __init__(self, name: str, typesetter: Typesetter, exports: QMenu) -> None:
        super().__init__()
        self.setObjectName("card")
        self.derivation: Derivation | None = None
        self._earlier: Sequence[Step] = ()
        self._stale = self._running = False
        self._folded: set[str] = set()
        self._opened: set[str] = set()
        self.view = PageView(name, typesetter)
        self.view.fold_toggled.connect(self._toggle)
        self.notation = Segmented("Notation", {"symbols": "Symbols", "numbers": "Numbers"})
        explain(self.notation, "Keep the data as symbols, or put in the current numbers.")
        self.notation.chosen.connect(lambda: self._fold(self._folded))
        self.summary = ElidedLabel(look="muted")
        self.steps = QMenu(self)
        self.steps.aboutToShow.connect(self._list_steps)
        self.notice = Notice()
        self.resume = button("Try again", self.resumed.emit)
        tools = row(
            self.notation,
            (self.summary, 1),
            menu_button("Steps", self.steps, "Go to a step, fold them, or show all the working."),
            menu_button("Export", exports, "Save this derivation as LaTeX, code or a picture."),
            margin=GAP - 2,
        )
        self._message = panel(row((self.notice, 1), self.resume, margin=GAP - 2))
        rule = QFrame()
        rule.setObjectName("rule")
        self.setLayout(column(tools, rule, self._message, (self.view, 1), margin=2, spacing=0))
        self.say("")

    @property
    def reading(self) -> Reading:
        with_numbers = self.notation.value() == "numbers"
        folded, opened = (tuple(sorted(keys)) for keys in (self._folded, self._opened))
        return Reading(with_numbers, folded, self.view.anchor, opened)

    def restore(self, reading: Reading) -> None:
        self.notation.set_value("numbers" if reading.with_numbers else "symbols")
        self._folded, self.view.anchor = set(reading.folded), reading.anchor
        self._opened = set(reading.opened)
        self._refresh()

    def turn_to_top(self) -> None:
        self.restore(replace(self.reading, folded=(), anchor=TOP, opened=()))

    def show_derivation(
        self,
        derivation: Derivation | None,
        running: bool,
        stale: bool = False,
        earlier: Sequence[Step] = (),
    ) -> None:
        """A stale page is greyed, and so are `earlier` steps in the places of those to come."""
        shown = (self.derivation, self._running, self._stale)
        if derivation is not shown[0] or (running, stale) != shown[1:] or not self.view.entries:
            self.derivation, self._running, self._stale = derivation, running, stale
            self._earlier = earlier
            self._refresh()

    def say(self, text: str, level: Level = "info", resumable: bool = False) -> None:
        self.notice.say(text, level)
        self.resume.setVisible(resumable)
        self._message.setVisible(bool(text))

    def _refresh(self) -> None:
        entries = [Entry("#wait", Prose("Deriving…", "aside"))] if self._running else []
        if self.derivation:
            entries = page_entries(
                self.derivation,
                self.reading.with_numbers,
                self._folded,
                self._earlier if self._running or self._stale else (),
                "" if self._running else "not derived",
                self._opened,
            )
        self.view.show_entries(entries, self._stale and bool(self.derivation))
        self.summary.setText(self._summary())

    def _summary(self) -> str:
        if not self.derivation or self._stale:
            return "Deriving…" if self._running else ""
        steps, pending = self.derivation.steps, self.derivation.pending
        if pending and self._running:
            return f"Step {len(steps) + 1} of {len(steps) + len(pending)}: {pending[0].title}…"
        claims = tally([claim for step in steps for claim in step.claims])
        counts = ", ".join(f"{count} {status}" for status, count in claims)
        return counts and f"Claims: {counts}"

    def _toggle(self, key: str) -> None:
        if "/" in key:
            self._open(self._opened ^ {key})
        else:
            self._fold(self._folded ^ {key})

    def _open(self, keys: set[str]) -> None:
        self._opened = keys
        self._fold(self._folded)

    def _fold(self, keys: set[str]) -> None:
        self._folded = keys
        self._refresh()
        self.rearranged.emit()

    def _list_steps(self) -> None:
        steps = self.derivation.steps if self.derivation else ()
        self.steps.clear()
        self.steps.addAction("&Fold all", lambda: self._fold({step.key for step in steps}))
        self.steps.addAction("&Unfold all", lambda: self._fold(set()))
        if workings := {key for step in steps for key in working_keys(step)}:
            self.steps.addAction("Show all &working", lambda: self._open(workings))
            self.steps.addAction("&Hide all working", lambda: self._open(set()))
        self.steps.addSeparator()
        for number, step in enumerate(steps, 1):
            title = f"{number}.  {step.title}".replace("&", "&&")
            self.steps.addAction(title, partial(self._go_to, step.key))

    def _go_to(self, key: str) -> None:
        self.view.anchor = (key, 0.0)
        self._fold(self._folded - {key})
