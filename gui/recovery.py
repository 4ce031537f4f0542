"""Unsaved work, kept on the side so that it survives a crash or a kill."""

import logging
import secrets
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from PySide6.QtCore import QLockFile, QTimer

from engine.project import SUFFIX, write_project
from gui import places
from gui.jobs import Job

AUTOSAVE_MS = 5_000
log = logging.getLogger(__name__)


class RecoveryFile:
    """A project that belongs to whichever running window holds its lock."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = QLockFile(f"{path}.lock")
        # Only the death of its process frees a lock, never its age.
        self._lock.setStaleLockTime(0)
        self.claimed = self._lock.tryLock(0)

    @classmethod
    def fresh(cls) -> "RecoveryFile":
        return cls(places.recovery_folder() / f"unsaved-{secrets.token_hex(6)}{SUFFIX}")

    @classmethod
    def abandoned(cls) -> "RecoveryFile | None":
        """The newest one whose window is gone."""
        paths = places.recovery_folder().glob(f"unsaved-*{SUFFIX}")
        newest_first = sorted(paths, key=lambda path: -path.stat().st_mtime)
        return next((found for found in map(cls, newest_first) if found.claimed), None)

    def discard(self) -> None:
        self.claimed = False
        self.path.unlink(missing_ok=True)
        self._lock.unlock()


class Autosave:
    """Keeps a copy of what `unsaved` gives, a few seconds after each change."""

    def __init__(self, job: Job, unsaved: Callable[[], Mapping[str, Any] | None]) -> None:
        self._job, self._unsaved = job, unsaved
        self._file: RecoveryFile | None = None
        self._timer = QTimer(job, singleShot=True, interval=AUTOSAVE_MS)
        self._timer.timeout.connect(self._keep)

    def request(self) -> None:
        if not self._timer.isActive():
            self._timer.start()

    def adopt(self, file: RecoveryFile) -> None:
        self.discard()
        self._file = file

    def discard(self) -> None:
        self._timer.stop()
        self._job.cancel()
        if self._file:
            self._file.discard()
            self._file = None

    def _keep(self) -> None:
        sections = None if self._job.running else self._unsaved()
        if sections is None:
            self._timer.start()
            return
        file = self._file = self._file or RecoveryFile.fresh()

        def writing() -> Iterator[None]:
            yield from write_project(file.path, sections)
            if not file.claimed:  # It was discarded while it was being written.
                file.path.unlink(missing_ok=True)

        self._job.start(
            writing, id, failed=lambda error: log.warning("Unsaved work was not kept: %s", error)
        )
