"""Opening, saving and closing, without ever losing work.

One rule holds. Each request is a task in one queue, and looks at the window only when its turn
comes. While a task replaces the project, the window takes no input.
"""

import logging
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QApplication, QWidget

from engine.errors import InputError
from engine.numerals import shortened
from engine.project import SUFFIX, read_project, write_project
from gui import dialogs, sections
from gui.dialogs import MODELS, PROJECTS
from gui.frames import Queue, until
from gui.jobs import Setback
from gui.pages import TITLES, Pages
from gui.recent import remember
from gui.recovery import Autosave, RecoveryFile
from gui.sections import HOLDERS, Overview, Sections
from gui.session import Session
from gui.widgets.layout import column
from gui.widgets.message import Banner

if TYPE_CHECKING:
    from gui.tab import Tab

# A part of a task that says whether the task may go on.
Consent = Generator[None, None, bool]
log = logging.getLogger(__name__)


class Documents(QObject):
    # The project is about to be replaced, or (False) the window may take input again.
    locked = Signal(bool)
    opened = Signal()

    def __init__(self, window: QWidget, session: Session, pages: Pages) -> None:
        super().__init__(window)
        self.path: Path | None = None
        self.restoring = False
        # These have banners of their own, so that no other message hides them.
        self.recovery_offer, self.wait_notice = Banner(), Banner()
        self.banners = column(self.recovery_offer, self.wait_notice, spacing=0)
        self._window, self._session, self._pages = window, session, pages
        self._edits = self._saved_edits = 0
        self._on_disk: tuple[Path, int] | None = None
        self._may_close = False
        self._queue = Queue(self)
        self._reading = session.job("Opening the project")
        self._saving = session.job("Saving the project", writes=True)
        self._autosave = Autosave(session.job(), self._unsaved)
        session.start_project = self._start_project
        self._show_title()

    @property
    def modified(self) -> bool:
        return self._edits != self._saved_edits

    @property
    def busy(self) -> bool:
        return self._queue.busy

    def mark_edited(self) -> None:
        self._edits += 1
        self._window.setWindowModified(True)
        self._autosave.request()

    def choose(self, kinds: dialogs.Kinds = dialogs.EVERYTHING) -> None:
        self.open_all(dialogs.ask_open_several(self._window, "Open", kinds))

    def open_all(self, paths: Sequence[Path]) -> None:
        """Several tables become the samples of one."""
        others = [path for path in paths if path.suffix.lower() in (SUFFIX, *MODELS.values())]
        if len(paths) == 1:
            self.open(paths[0])
        elif others:
            told = InputError("Only tables can be opened together.")
            alone = {f"Open {shortened(others[0].name, 30)}": lambda: self.open(others[0])}
            self._session.runner.failed.emit(Setback(told, alone))
        elif paths:
            self.hand_to(HOLDERS["table"], lambda tab: tab.open_files(paths))

    def paste(self) -> None:
        text = QApplication.clipboard().text()
        self.hand_to(HOLDERS["table"], lambda tab: tab.paste(text))

    def offer_templates(self, from_file: bool = False) -> None:
        self.hand_to(HOLDERS["model"], lambda tab: tab.offer_templates(from_file))

    def open(self, path: Path, ask: bool = True) -> None:
        """Open a project, a model or a table, going by the file's ending."""
        ending = path.suffix.lower()
        if ending == SUFFIX:
            self._add(self._opening(path))
        else:
            name = HOLDERS["model" if ending in MODELS.values() else "table"]
            self.hand_to(name, lambda tab: tab.open_file(path, ask))
        if ask:
            remember(path)

    def hand_to(self, name: str, action: Callable[["Tab"], object]) -> None:
        """Turn to a tab, and give it something to open as soon as it can take it."""
        pages = self._pages

        def task(first: bool) -> Iterator[None]:
            if first:
                in_sight = pages.isVisible() and pages.name == name
                pages.show_tab(name)
                self.opened.emit()
                if not in_sight:
                    yield  # Its first paint and a dialog's would make one long frame.
            if name in pages.tabs:
                action(pages.tabs[name])
            elif pages.ready:
                raise InputError(pages.failed.get(name, f"There is no {TITLES[name]} tab."))
            else:
                # A tab can take long to load, so this task lets the others go first.
                yield
                self._add(task(first=False))

        self._add(task(first=True))

    def new(self) -> None:
        def task() -> Iterator[None]:
            if (yield from self._leaving("The new project starts")):
                with self._lock():
                    yield from until(lambda: self._pages.ready)
                    yield from self._showing({"window": Overview()}, "The new project")
                    self._settle_at(None)

        self._add(task())

    def save(self) -> None:
        self._add(self._storing())

    def save_as(self) -> None:
        self._add(self._storing(rename=True))

    def may_close(self) -> bool:
        """If not yet, the window is closed later, unless the user decides otherwise."""

        def task() -> Iterator[None]:
            if (yield from self._leaving("EM Workbench closes", hurried=True)):
                self._may_close = True
                self._window.close()

        # The user has already answered for the work that is being replaced.
        if not (self._may_close or self.restoring):
            self._add(task())
        agreed, self._may_close = self._may_close or self.restoring, False
        if agreed:
            self._mark_saved(self._edits)
        return agreed

    def offer_recovery(self) -> None:
        found = RecoveryFile.abandoned()
        if not found:
            self.recovery_offer.clear()
            return

        def recovering() -> Iterator[None]:
            if found.claimed and (yield from self._opening(found.path, recovered=True)):
                self._autosave.adopt(found)
                self.mark_edited()
                self.offer_recovery()

        def discard() -> None:
            found.discard()
            self.offer_recovery()

        def recover() -> None:
            offer()  # It stands until the work has been opened.
            self._add(recovering())

        def offer() -> None:
            choices = {"Recover it": recover, "Discard it": discard}
            told = "EM Workbench was closed before your last work was saved."
            self.recovery_offer.say(told, "warning", choices)

        offer()

    def _add(self, task: Iterator[None]) -> None:
        def reported() -> Iterator[None]:
            try:
                yield from task
            except InputError as error:
                self._session.runner.failed.emit(error)

        self._queue.add(reported())

    def _start_project(self, then: Callable[[], object], sources: Sequence[Path] = ()) -> None:
        def task() -> Iterator[None]:
            # Without a file nothing can be overwritten, and Undo brings the earlier work back.
            if self.path and not (yield from self._settling_unsaved()):
                return
            self.path = None
            self._show_title()
            self._session.note_sources(sources)
            then()

        self._add(task())

    def _leaving(self, what_follows: str, hurried: bool = False) -> Consent:
        """Wait for unfinished exports, then ask about unsaved work."""
        unfinished, answers = self._session.writer.unfinished, list[bool]()
        if unfinished:
            names = ", ".join(path.name for path in unfinished)
            choices = {"Keep working": lambda: answers.append(False)}
            if hurried:
                choices["Close without it"] = lambda: answers.append(True)
            self.wait_notice.say(f"{what_follows} once {names} is saved.", "info", choices)
            errors: list[Exception] = []
            watch = self._session.writer.refused.connect(errors.append)
            yield from until(lambda: not unfinished or self.wait_notice.isHidden())
            QObject.disconnect(watch)
            self.wait_notice.clear()
            if not (answers[0] if answers else not (unfinished or errors)):
                return False
        return (yield from self._settling_unsaved())

    def _settling_unsaved(self) -> Consent:
        # The user can go on typing during the save.
        while self.modified:
            answer = dialogs.ask_unsaved(self._window)
            if answer != "save":
                return answer == "discard"
            if not (yield from self._storing()):
                return False
        return True

    def _storing(self, rename: bool = False) -> Consent:
        path, problem = self.path, self._session.problem
        if not path or rename:
            name = path.stem if path else problem.title if problem else "project"
            path = dialogs.ask_save(self._window, "Save the project", name, PROJECTS)
        elif self._changed_on_disk(path):
            told = f"{path.name} was changed outside this window."
            path = path if dialogs.ask_replace(self._window, told) else None
        if not path:
            return False
        stored, edits = sections.taken(self._session, self._pages), self._edits
        try:
            written: list[None] | None = yield from self._saving.awaited(
                lambda: write_project(path, stored)
            )
        except InputError as error:
            raise Setback(error, {"Save elsewhere…": self.save_as}) from error
        if written is None:
            self._session.announced.emit("The project was not saved.")
            return False
        self._settle_at(path, edits)
        remember(path)
        self._session.announced.emit(f"Saved {path.name}")
        return True

    def _changed_on_disk(self, path: Path) -> bool:
        known = self._on_disk
        return bool(known and known[0] == path and _version(path) not in (None, known))

    def _opening(self, source: Path, recovered: bool = False) -> Consent:
        if not (yield from self._leaving(f"{source.name} opens")):
            return False
        with self._lock():
            yield from until(lambda: self._pages.ready)
            types = sections.section_types(self._pages.tabs)
            read = yield from self._reading.awaited(lambda: [read_project(source, types)])
            if not read:
                return False
            yield from self._showing(read[0], source.name)
            # Saving over the file would drop the sections of a tab that failed to load.
            self._settle_at(None if recovered or self._pages.failed else source)
        self.opened.emit()
        self._session.announced.emit("Recovered" if recovered else f"Opened {source.name}")
        if absent := " and ".join(TITLES[name] for name in self._pages.failed):
            raise InputError(f"{source.name} was opened as a copy, without its {absent} tab.")
        return True

    def _showing(self, wanted: Sections, name: str) -> Iterator[None]:
        """All of it, or else what was there before."""
        session, pages = self._session, self._pages
        before = sections.taken(session, pages)
        session.runner.cancellable = False
        try:
            yield from sections.showing(session, pages, wanted)
        except Exception as error:
            log.error("Could not show %s", name, exc_info=error)
            yield from sections.showing(session, pages, before)
            raise InputError(f"{name} is damaged: its parts do not fit together.") from error
        finally:
            session.runner.cancellable = True

    @contextmanager
    def _lock(self) -> Iterator[None]:
        self.restoring = True
        self.locked.emit(True)
        try:
            yield
        except Exception:  # Not GeneratorExit, which means that the window is gone.
            self._unlock()
            raise
        self._unlock()

    def _unlock(self) -> None:
        self.restoring = False
        self.locked.emit(False)
        if self.modified:  # The attempt may have cancelled the copy that was being made.
            self._autosave.request()

    def _unsaved(self) -> Sections | None:
        stored = self.modified and not self.restoring
        return sections.taken(self._session, self._pages) if stored else None

    def _settle_at(self, path: Path | None, edits: int | None = None) -> None:
        self.path, self._on_disk = path, _version(path) if path else None
        self._mark_saved(self._edits if edits is None else edits)

    def _mark_saved(self, edits: int) -> None:
        self._saved_edits = edits
        if not self.modified:
            self._autosave.discard()
        self._show_title()

    def _show_title(self) -> None:
        name = self.path.stem.replace("[*]", "[*][*]") if self.path else "Untitled"
        self._window.setWindowTitle(f"{name}[*] – EM Workbench")
        self._window.setWindowModified(self.modified)


def _version(path: Path) -> tuple[Path, int] | None:
    try:
        return path, path.stat().st_mtime_ns
    except OSError:
        return None
