"""Formulas typeset in a child process, the most urgent first, and remembered."""

from collections.abc import Iterable, Sequence
from itertools import chain, islice
from typing import ClassVar

from PySide6.QtCore import QObject, Signal

from engine.work.service import Service
from gui.derivation.page.drawing import Drawing
from gui.jobs import Job

MODULE = "gui.derivation.page.outlines"
# A batch is never interrupted, since that would cost a new child; so it is short.
BATCH = 16
TIME_LIMIT = 10.0
MOST_SPARE = 2000


class Typesetter(QObject):
    """`drawings` holds each finished piece of LaTeX: its drawing, or None if there can be none."""

    drawings: ClassVar[dict[str, Drawing | None]] = {}
    progressed = Signal()

    def __init__(self, job: Job, parent: QObject) -> None:
        super().__init__(parent)
        service = self.service = Service([MODULE])
        parent.destroyed.connect(lambda: service.close())
        self._job = job
        self._wishes: dict[str, Sequence[str]] = {}
        self._batch: list[str] = []

    @property
    def busy(self) -> bool:
        return self._job.running

    def want(self, reader: str, pieces: Iterable[str]) -> None:
        """Replace all that `reader` wanted before. Its pieces now come first, in this order."""
        self._wishes.pop(reader, None)
        self._wishes[reader] = list(pieces)
        self._continue()

    def _continue(self) -> None:
        if self._job.running:
            return
        wanted = dict.fromkeys(chain(*reversed(self._wishes.values())))
        spare = [piece for piece in self.drawings if piece not in wanted]
        for piece in spare[:-MOST_SPARE]:
            del self.drawings[piece]
        batch = self._batch = list(islice((p for p in wanted if p not in self.drawings), BATCH))
        if batch:
            self._job.collect(
                lambda: self.service.stream(f"{MODULE}:draw_all", batch, time_limit=TIME_LIMIT),
                self._store,
                self._continue,
                self._give_up,
            )

    def _store(self, drawn: Sequence[tuple[str, Drawing | None]]) -> None:
        self.drawings.update(drawn)
        self.progressed.emit()

    def _give_up(self, error: Exception) -> None:
        """The piece that stalled or killed the child is shown as text."""
        self._store([(piece, None) for piece in self._batch if piece not in self.drawings][:1])
        self._continue()
