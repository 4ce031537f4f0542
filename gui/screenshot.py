"""Write one tab, once its work is done, as PNG, SVG or PDF."""

import argparse
import os
from pathlib import Path

from PySide6.QtCore import QEventLoop, QLoggingCategory, QSizeF

from engine.cli import Answer
from engine.errors import InputError
from engine.project import SUFFIX
from gui.application import application
from gui.export import pictures
from gui.pages import TITLES
from gui.theme import appearance
from gui.window import Window


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--tab", choices=TITLES, required=True)
    parser.add_argument("--open", type=Path, metavar="FILE", help="a model, table or project")
    parser.add_argument("--theme", choices=("light", "dark"), default="light")
    parser.add_argument("--dpi", type=int, default=pictures.SCREEN_DPI, help="default: %(default)s")
    parser.add_argument("out", type=Path, metavar="OUT", help="ends in .png, .svg or .pdf")


def run(arguments: argparse.Namespace) -> Answer:
    pictures.check_ending(arguments.out)
    if not 10 <= arguments.dpi <= 1200:
        raise InputError(f"--dpi must be between 10 and 1200, not {arguments.dpi}.")
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    # Without a screen, Qt warns of each window feature that it lacks.
    QLoggingCategory.setFilterRules("default.warning=false")
    application()
    appearance().choose(arguments.theme)
    window = Window(_tabs_needed(arguments.tab, arguments.open))
    window.show()
    try:
        if arguments.open:
            window.documents.open(arguments.open, ask=False)
            settle(window, [])
        window.show_tab(arguments.tab)
        settle(window, [arguments.tab])
        figure = window.exporter.tab_figure()
        canvas = pictures.Canvas(QSizeF(figure.size()), arguments.dpi, on_white=False)
        pictures.write(pictures.capture(figure, canvas), canvas, arguments.out)
    finally:
        window.session.runner.cancel_all()
        window.hide()
    return Answer({"tab": arguments.tab, "file": str(arguments.out)}, f"Wrote {arguments.out}")


def _tabs_needed(tab: str, file: Path | None) -> list[str]:
    ending = file.suffix.lower() if file else ".toml"
    if ending == SUFFIX:
        return list(TITLES)
    return list(dict.fromkeys(["derivation" if ending == ".toml" else "clustering", tab]))


def settle(window: Window, names: list[str]) -> None:
    loop, errors = QEventLoop(), list[Exception]()
    window.session.runner.failed.connect(errors.append)

    def over() -> bool:
        return bool(errors) or window.settled(names)

    while not over():
        loop.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
    loop.processEvents()
    if errors:
        raise errors[0]
