"""Opening files, saving projects, and never losing unsaved work."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from PySide6.QtCore import QObject, QSettings, QTimer

from engine.errors import InputError
from engine.project import SUFFIX, read_project, write_project
from gui import dialogs
from gui.recovery import RecoveryFile
from gui.session import Kind
from gui.widgets.controls import button

if TYPE_CHECKING:
    from gui.window import Window

PROJECTS = {"EM Workbench project": SUFFIX}
TABLES = {"Tables": ".csv .tsv .txt .xlsx .xls .ods"}
MODELS = {"Models": ".toml"}
EVERYTHING = {"Tables, models and projects": " ".join((TABLES | MODELS | PROJECTS).values())}
# These two tabs hold the problems; the others only look at them.
SOURCES = ("derivation", "clustering")
MOST_RECENT = 8
AUTOSAVE_MS = 5_000
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Overview:
    tab: str
    problem: Kind


def section_types(tabs: Mapping[str, Any]) -> dict[str, Any]:
    """What a project stores of these tabs, and of the window."""
    return {name: tab.State | None for name, tab in tabs.items()} | {"window": Overview}


class Documents(QObject):
    def __init__(self, window: "Window") -> None:
        super().__init__(window)
        self.path: Path | None = None
        self.restoring = False
        self._window = window
        self._edits = self._saved_edits = 0
        self._opening = window.session.job("Opening the project")
        self._saving = window.session.job("Saving the project")
        self._autosaving = window.session.job()
        self._recovery: RecoveryFile | None = None
        self._autosave = QTimer(self, singleShot=True, interval=AUTOSAVE_MS)
        self._autosave.timeout.connect(self._keep_aside)
        self._show_title()

    @property
    def modified(self) -> bool:
        return self._edits != self._saved_edits

    def mark_edited(self) -> None:
        self._edits += 1
        self._window.setWindowModified(True)
        if not self._autosave.isActive():
            self._autosave.start()

    def choose(self, kinds: dialogs.Kinds = EVERYTHING) -> None:
        if path := dialogs.ask_open(self._window, "Open", kinds):
            self.open(path)

    def open(self, path: Path, ask: bool = True) -> None:
        """Open a project, a model or a table, going by the file's ending."""
        window, ending = self._window, path.suffix.lower()
        if ending == SUFFIX:
            self._after_saving(lambda: self._read(path, path))
        else:
            name = "derivation" if ending == ".toml" else "clustering"
            window.show_tab(name)
            window.banner.hide()
            tabs = window.pages.tabs
            window.when(
                lambda: name in tabs and not self.restoring, lambda: tabs[name].open_file(path, ask)
            )
        if ask:
            remember(path)

    def save(self, then: Callable[[], object] | None = None) -> None:
        if self.path:
            self._write(self.path, then)
        else:
            self.save_as(then)

    def save_as(self, then: Callable[[], object] | None = None) -> None:
        problem = self._window.session.problem
        name = self.path.stem if self.path else problem.title if problem else "project"
        if path := dialogs.ask_save(self._window, "Save the project", name, PROJECTS):
            self._write(path if path.suffix == SUFFIX else Path(f"{path}{SUFFIX}"), then)

    def may_close(self) -> bool:
        if self._saving.running:
            self._window.when(lambda: not self._saving.running, self._window.close)
            return False
        answer = dialogs.ask_unsaved(self._window) if self.modified else "discard"
        if answer == "save":
            self.save(self._window.close)
        elif answer == "discard":
            self._mark_saved(self._edits)
        return answer == "discard"

    def offer_recovery(self) -> None:
        found = RecoveryFile.abandoned()
        if not found:
            return

        def recovered() -> None:
            self._recovery = found
            self.mark_edited()

        def discard() -> None:
            found.discard()
            self._window.banner.hide()
            self.offer_recovery()

        def recover() -> None:
            self._after_saving(lambda: self._read(found.path, None, recovered))

        self._window.banner.show(
            "EM Workbench was closed before your last work was saved.",
            "warning",
            button("Recover it", recover, primary=True),
            button("Discard it", discard),
        )

    def _after_saving(self, action: Callable[[], object]) -> None:
        answer = dialogs.ask_unsaved(self._window) if self.modified else "discard"
        if answer == "save":
            self.save(action)
        elif answer == "discard":
            action()

    def _sections(self) -> dict[str, Any]:
        """Views are left out if they show another problem than the one the project will open."""
        window = self._window
        in_step = self._has_published(window.session.kind)
        states = {
            name: tab.state() if name in SOURCES or (in_step and tab.is_current) else None
            for name, tab in window.pages.tabs.items()
        }
        return states | {"window": Overview(window.pages.name, window.session.kind)}

    def _has_published(self, kind: Kind) -> bool:
        session = self._window.session
        source = self._window.pages.tabs.get("derivation" if kind == "model" else "clustering")
        shown = session.kind == kind and session.problem is not None
        return shown and (source is None or source.has_published)

    def _can_store(self) -> bool:
        return self._window.pages.ready and not self.restoring and not self._saving.running

    def _write(self, path: Path, then: Callable[[], object] | None) -> None:
        def begin() -> None:
            sections, edits = self._sections(), self._edits
            self._saving.start(lambda: write_project(path, sections), id, lambda: saved(edits))

        def saved(edits: int) -> None:
            self.path = path
            self._mark_saved(edits)
            remember(path)
            self._window.session.announced.emit(f"Saved {path.name}")
            if then:
                then()

        self._window.when(self._can_store, begin)

    def _keep_aside(self) -> None:
        if not self._can_store() or self._autosaving.running:
            self._autosave.start()
        elif self.modified:
            self._recovery = self._recovery or RecoveryFile.fresh()
            path, sections = self._recovery.path, self._sections()
            self._autosaving.start(
                lambda: write_project(path, sections),
                id,
                failed=lambda error: log.warning("Unsaved work was not kept aside: %s", error),
            )

    def _mark_saved(self, edits: int) -> None:
        self._saved_edits = edits
        if self._recovery and not self.modified:
            self._autosaving.cancel()
            self._recovery.discard()
            self._recovery = None
        self._show_title()

    def _show_title(self) -> None:
        name = self.path.stem.replace("[*]", "[*][*]") if self.path else "Untitled"
        self._window.setWindowTitle(f"{name}[*] – EM Workbench")
        self._window.setWindowModified(self.modified)

    def _read(
        self, source: Path, home: Path | None, then: Callable[[], object] | None = None
    ) -> None:
        def begin() -> None:
            types = section_types(self._window.pages.tabs)
            self._opening.call(lambda: read_project(source, types), read)

        def read(sections: dict[str, Any]) -> None:
            self._window.when(self._can_store, lambda: show(sections))

        def show(sections: dict[str, Any]) -> None:
            before = self._sections()
            self._restore(sections, opened, lambda error: roll_back(before, error))

        def opened() -> None:
            self.path = home
            self._mark_saved(self._edits)
            self._window.banner.hide()
            self._window.session.announced.emit(f"Opened {source.name}" if home else "Recovered")
            if then:
                then()

        def roll_back(before: dict[str, Any], error: Exception) -> None:
            log.error("Could not show %s", source, exc_info=error)
            message = InputError(f"{source.name} is damaged: its parts do not fit together.")
            show_error = self._window.show_error
            self._restore(before, lambda: show_error(message), show_error)

        self._window.when(self._can_store, begin)

    def _restore(
        self,
        sections: dict[str, Any],
        done: Callable[[], object],
        failed: Callable[[Exception], object],
    ) -> None:
        """Sources first; the views follow once the problems they look at exist again."""
        window, tabs = self._window, self._window.pages.tabs

        def attempt(names: list[str], then: Callable[[], object]) -> None:
            try:
                for name in names:
                    if name not in SOURCES:
                        tabs[name].catch_up()
                    tabs[name].restore(sections[name])
            except Exception as error:
                self._set_restoring(False)
                failed(error)
            else:
                then()

        def sources_restored() -> None:
            window.session.choose(sections["window"].problem)
            window.when(window.settled, problem_restored)

        def problem_restored() -> None:
            views = [name for name in tabs if name not in SOURCES and sections[name] is not None]
            attempt(
                views if self._has_published(sections["window"].problem) else [], views_restored
            )

        def views_restored() -> None:
            self._set_restoring(False)
            if sections["window"].tab in tabs:
                window.show_tab(sections["window"].tab)
            done()

        self._set_restoring(True)
        window.session.runner.cancel_all()
        window.show_tab(SOURCES[0])  # A view in sight would work out what is about to be restored.
        attempt([name for name in tabs if name in SOURCES], sources_restored)

    def _set_restoring(self, restoring: bool) -> None:
        self.restoring = restoring
        self._window.session.runner.cancellable = not restoring
        self._window.header.setDisabled(restoring)
        self._window.pages.setDisabled(restoring)


def recent() -> list[Path]:
    return [Path(entry) for entry in cast(list[str], QSettings().value("recent", [], list))]


def remember(path: Path) -> None:
    path = path.resolve()
    paths = [path, *(other for other in recent() if other != path)]
    QSettings().setValue("recent", [str(entry) for entry in paths[:MOST_RECENT]])
