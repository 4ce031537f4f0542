"""Regenerate the manual's screenshots: ./run pictures."""

import os

import resources
from gui.application import application
from gui.pages import TITLES
from gui.screenshot import settle
from gui.theme import appearance
from gui.window import Window


def main() -> None:
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    application()
    appearance().choose("light")
    window = Window()
    window.show()
    folder = resources.MANUAL / "pictures"
    folder.mkdir(exist_ok=True)
    for name in TITLES:
        window.show_tab(name)
        settle(window, [name])
        window.grab().save(str(folder / f"{name}.png"))


if __name__ == "__main__":
    main()
