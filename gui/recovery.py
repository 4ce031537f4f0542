"""Unsaved work, kept on the side so that it survives a crash or a kill."""

import secrets
from pathlib import Path

from PySide6.QtCore import QLockFile

from engine.project import SUFFIX
from gui import places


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

    def clear(self) -> None:
        self.path.unlink(missing_ok=True)

    def discard(self) -> None:
        self.clear()
        self._lock.unlock()
