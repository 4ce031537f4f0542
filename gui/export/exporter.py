"""The window's side of saving pictures and reports."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QSizeF
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication, QWidget
from shiboken6 import isValid

from engine.errors import InputError
from gui import dialogs
from gui.export import pictures
from gui.export.blocks import Block, Figure, Picture
from gui.export.dialog import PictureDialog
from gui.export.pictures import Canvas, WidgetFigure
from gui.export.recording import Recording
from gui.export.report import Plate, captured, write_report
from gui.export.report_dialog import SECTIONS, ReportDialog, remembered
from gui.frames import until
from gui.jobs import Setback
from gui.pages import TITLES, Pages
from gui.session import Session
from gui.writing import Work

CLIPBOARD_DPI = 192


class Exporter(QObject):
    def __init__(self, window: QWidget, session: Session, pages: Pages) -> None:
        super().__init__(window)
        self._window, self._session, self._pages = window, session, pages
        self._previewing = session.job()
        self._copying = session.job("Copying the picture")

    def tab_figure(self) -> Figure:
        pages = self._pages
        return WidgetFigure(f"{TITLES[pages.name]} tab", pages)

    def offer(self, figure: Figure | None = None, to_clipboard: bool = False) -> None:
        """Open the picture dialog, on `figure` if one is given; or copy that figure at once."""
        if figure and to_clipboard:
            self.copy(figure, Canvas(QSizeF(figure.size()), CLIPBOARD_DPI))
            return
        figure = figure if isValid(figure) else None  # It may have closed with a dialog.
        self._pages.show_tab(self._pages.name)  # The start page may be in front of it.
        tab = self._pages.tab
        figures = tab.figures() if tab else []
        figures += [figure] if figure and figure not in figures else []
        figures += [self.tab_figure(), WidgetFigure("Whole window", self._window)]
        dialog = PictureDialog(self._window, figures, figure or figures[0], self._previewing)
        dialog.save_chosen.connect(lambda: self._ask_path(dialog))
        dialog.copy_chosen.connect(lambda: self.copy(dialog.figure, dialog.canvas))
        dialog.copy_chosen.connect(dialog.accept)
        dialog.show()

    def copy_tab(self) -> None:
        self.offer(self.tab_figure(), to_clipboard=True)

    def copy(self, figure: Figure, canvas: Canvas) -> None:
        def copied(image: QImage) -> None:
            QApplication.clipboard().setImage(image)
            self._session.announced.emit(f"Copied “{figure.title}”")

        if recording := self._capture(figure, canvas):
            failed = partial(self._refuse, figure)
            self._copying.call(lambda: pictures.rasterise(recording, canvas), copied, failed)

    def save(self, figure: Figure, canvas: Canvas, path: Path) -> None:
        if recording := self._capture(figure, canvas):
            work = partial(pictures.write, recording, canvas, path)
            self._session.writer.write(path, work, partial(self._refuse, figure))

    def ask_report(self) -> None:
        def ask_path() -> None:
            problem = self._session.problem
            name = f"{problem.title} report" if problem else "report"
            if path := dialogs.ask_save(dialog, "Save the report", name, {"PDF": ".pdf"}):
                dialog.accept()
                self.save_report(path)

        if self._pages.isVisible() and self._pages.name == "clustering" and self._session.mixture:
            self._session.choose("table")  # That tab shows it, whichever problem is current.
        dialog = ReportDialog(self._window, self._session.kind, self._pages.names)
        dialog.save_chosen.connect(ask_path)
        dialog.show()

    def save_report(self, path: Path) -> None:
        """With the sections that the user chose last for this kind of problem."""
        self._session.announced.emit("The report follows as soon as its results are ready…")
        composing = self._composing(path)
        self._session.writer.write_later(path, lambda: next(composing))

    def _capture(self, figure: Figure, canvas: Canvas) -> Recording | None:
        try:
            return pictures.capture(figure, canvas)
        except InputError as error:
            self._session.runner.failed.emit(error)
            return None

    def _refuse(self, figure: Figure, error: Exception) -> None:
        again = {"Change the settings…": lambda: self.offer(figure)}
        self._session.runner.failed.emit(Setback(error, again))

    def _reported(self) -> list[str]:
        return [name for name in remembered(self._session.kind) if name in self._pages.tabs]

    def _composing(self, path: Path) -> Iterator[Work | None]:
        """A picture at a time. Should the user change the problem meanwhile, it starts again."""
        session, tabs = self._session, self._pages.tabs
        yield from until(lambda: self._pages.settled(self._reported()))
        problem = session.problem
        parts: dict[str, list[Block | Plate]] = {}
        for name in self._reported():
            part = parts[SECTIONS[name][0]] = []
            for block in tabs[name].report():
                if isinstance(block, Picture):
                    yield None
                    if session.problem is not problem or session.runner.visible_jobs():
                        yield from self._composing(path)
                        return
                part.append(captured(block))
        yield lambda: write_report(path, problem.title if problem else "Report", parts)

    def _ask_path(self, dialog: PictureDialog) -> None:
        figure, canvas, ending = dialog.figure, dialog.canvas, dialog.ending.value()
        kinds = {pictures.KINDS[end]: end for end in (ending, *pictures.KINDS)}
        if path := dialogs.ask_save(dialog, "Save the picture", figure.title, kinds):
            dialog.accept()
            self.save(figure, canvas, path)
