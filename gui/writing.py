"""Every file that the window exports is written here, so that it knows which are unfinished."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from engine.errors import InputError
from gui.frames import Queue, spread, until
from gui.jobs import Job, Runner, Setback

# Writes one file in a worker. If it is a generator, it can be stopped at each yield.
Work = Callable[[], Iterable[object] | None]
Failed = Callable[[Exception], object]


class Writer(QObject):
    """Writes files one after the other, and never over a table that the work came from."""

    announced = Signal(str)
    # A file could not be written.
    refused = Signal(Exception)

    def __init__(self, runner: Runner) -> None:
        super().__init__(runner)
        self.unfinished: list[Path] = []
        # Of the files that the present table was read from. Names rather than places, because a
        # project and its tables move between folders.
        self.sources: tuple[str, ...] = ()
        self._protected: set[str] = set()
        self._runner = runner
        self._job = Job(runner, writes=True)
        self._queue = Queue(self)

    def protect(self, source: Path) -> None:
        self._protected |= _names(source)

    def protect_name(self, name: str) -> None:
        self._protected.add(name.casefold())

    def set_sources(self, names: Iterable[str]) -> None:
        """Earlier ones stay protected, since Undo can bring their table back."""
        self.sources = tuple(dict.fromkeys(names))
        for name in self.sources:
            self.protect_name(name)

    def objection(self, path: Path) -> str:
        """Why this file may not be written, or nothing."""
        if path.exists() and _names(path) & self._protected:
            return f"{path.name} is the table that these results come from, and would be lost."
        return ""

    def write(self, path: Path, work: Work, failed: Failed | None = None) -> None:
        """Errors go to `failed`, or without it to the window's banner."""
        self.write_later(path, lambda: work, failed)

    def write_later(
        self, path: Path, prepare: Callable[[], Work | None], failed: Failed | None = None
    ) -> None:
        """Call `prepare` on the GUI thread until it has the work, or refuses with `InputError`."""

        def fail(error: Exception) -> None:
            self.refused.emit(error)
            (failed or self._runner.failed.emit)(error)

        self.unfinished.append(path)
        spread(self, self._preparing(path, prepare, fail))

    def _preparing(
        self, path: Path, prepare: Callable[[], Work | None], failed: Failed
    ) -> Iterator[None]:
        work = None
        try:
            if objection := self.objection(path):
                raise InputError(f"Nothing was saved: {objection}")
            while (work := prepare()) is None:
                yield
        except InputError as error:
            failed(error)
        finally:
            if work is None:
                self.unfinished.remove(path)
        if work:
            self._queue.add(self._writing(path, work, failed))

    def _writing(self, path: Path, work: Work, failed: Failed) -> Iterator[None]:
        def saved() -> None:
            self.announced.emit(f"Saved {path.name}")

        def retry(error: Exception) -> None:
            again = {"Try again": lambda: self.write(path, work)}
            failed(Setback(error, again) if isinstance(error, InputError) else error)

        stopped = self._job.cancelled.connect(
            lambda: self.announced.emit(f"Stopped saving {path.name}")
        )
        self._job.title = f"Saving {path.name}"
        self._job.start(lambda: work() or (), id, saved, retry)
        yield from until(lambda: not self._job.running)
        QObject.disconnect(stopped)
        self.unfinished.remove(path)


def _names(path: Path) -> set[str]:
    """A link counts as the file that it leads to."""
    return {path.name.casefold(), path.resolve().name.casefold()}
