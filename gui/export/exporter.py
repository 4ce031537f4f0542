"""The window's side of saving pictures and reports."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QSizeF
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication

from engine.errors import InputError
from gui import dialogs
from gui.export import pictures
from gui.export.blocks import Block, Figure, Picture
from gui.export.dialog import PictureDialog
from gui.export.pictures import Canvas, WidgetFigure
from gui.export.recording import Recording
from gui.export.report import Plate, captured, write_report
from gui.frames import spread
from gui.pages import TITLES

if TYPE_CHECKING:
    from gui.window import Window

CLIPBOARD_DPI = 192


class Exporter(QObject):
    def __init__(self, window: "Window") -> None:
        super().__init__(window)
        self._window = window
        self._writing = window.session.job("Saving")
        self._copying = window.session.job("Copying the picture")

    def tab_figure(self) -> Figure:
        pages = self._window.pages
        return WidgetFigure(f"{TITLES[pages.name]} tab", pages)

    def offer(self, figure: Figure | None = None, to_clipboard: bool = False) -> None:
        """Open the picture dialog, on `figure` if one is given; or copy that figure at once."""
        if figure and to_clipboard:
            self.copy(figure, Canvas(QSizeF(figure.size()), CLIPBOARD_DPI))
            return
        tab = self._window.pages.tab
        figures = tab.figures() if tab else []
        figures += [figure] if figure and figure not in figures else []
        figures += [self.tab_figure(), WidgetFigure("Whole window", self._window)]
        dialog = PictureDialog(self._window, figures, figure or figures[0])
        dialog.save_chosen.connect(lambda: self._ask_path(dialog))
        dialog.copy_chosen.connect(lambda: self.copy(dialog.figure, dialog.canvas))
        dialog.copy_chosen.connect(dialog.accept)
        dialog.show()

    def copy_tab(self) -> None:
        self.offer(self.tab_figure(), to_clipboard=True)

    def copy(self, figure: Figure, canvas: Canvas) -> None:
        def copied(image: QImage) -> None:
            QApplication.clipboard().setImage(image)
            self._window.session.announced.emit(f"Copied “{figure.title}”")

        if recording := self._capture(figure, canvas):
            self._copying.call(lambda: pictures.rasterise(recording, canvas), copied)

    def save(self, figure: Figure, canvas: Canvas, path: Path) -> None:
        if recording := self._capture(figure, canvas):
            self._write(lambda: pictures.write(recording, canvas, path), path)

    def ask_report(self) -> None:
        problem = self._window.session.problem
        name = f"{problem.title} report" if problem else "report"
        if path := dialogs.ask_save(self._window, "Save the report", name, {"PDF": ".pdf"}):
            self.save_report(path)

    def save_report(self, path: Path) -> None:
        window = self._window
        window.session.announced.emit("The report follows as soon as every tab has its results…")
        self._compose_when_settled(path)

    def _capture(self, figure: Figure, canvas: Canvas) -> Recording | None:
        try:
            return pictures.capture(figure, canvas)
        except InputError as error:
            self._window.show_error(error)
            return None

    def _compose_when_settled(self, path: Path) -> None:
        window = self._window
        window.when(
            lambda: window.settled(self._reported()), lambda: spread(self, self._composing(path))
        )

    def _reported(self) -> list[str]:
        table = self._window.session.kind == "table"
        return ["clustering"] * table + ["derivation", "iteration", "accuracy"]

    def _composing(self, path: Path) -> Iterator[None]:
        """A picture at a time. Should the user change the problem meanwhile, it starts again."""
        session, tabs = self._window.session, self._window.pages.tabs
        problem = session.problem
        parts: dict[str, list[Block | Plate]] = {}
        for name in self._reported():
            part = parts[TITLES[name]] = []
            for block in tabs[name].report():
                part.append(captured(block))
                if isinstance(block, Picture):
                    yield
                    if session.problem is not problem or session.runner.visible_jobs():
                        self._compose_when_settled(path)
                        return
        self._write(lambda: write_report(path, problem.title if problem else "Report", parts), path)

    def _ask_path(self, dialog: PictureDialog) -> None:
        figure, canvas, ending = dialog.figure, dialog.canvas, dialog.ending.value()
        kind = {pictures.KINDS[ending]: ending}
        if path := dialogs.ask_save(dialog, "Save the picture", figure.title, kind):
            dialog.accept()
            self.save(figure, canvas, path)

    def _write(self, write: Callable[[], None], path: Path) -> None:
        announce = self._window.session.announced.emit
        self._window.when(
            lambda: not self._writing.running,
            lambda: self._writing.call(write, lambda _: announce(f"Saved {path.name}")),
        )
