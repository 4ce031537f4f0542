"""One visual language: colours, type and spacing, in light and dark."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import cache
from string import Template

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QColor, QFont, QFontDatabase, QPalette
from PySide6.QtWidgets import QApplication, QWidget

import resources

FONT_FAMILY = "Inter"
TEXT_PIXELS = 13
GAP = 8

# Okabe and Ito's colour-blind-safe set, then Tol's; each reads on both backgrounds.
SERIES = (
    "#1f83c4", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9",
    "#999933", "#7a68c9", "#aa4499", "#44aa99", "#cc6677", "#8c8c8c",
)  # fmt: skip


def searchable(font: QFont) -> QFont:
    """Inter's alternative brackets and signs have no character, and drop out of a PDF's text."""
    font.setFeature(QFont.Tag("calt"), 0)
    return font


def series_colour(index: int) -> str:
    return SERIES[index % len(SERIES)]


@dataclass(frozen=True)
class Theme:
    window: str
    surface: str
    sunken: str
    border: str
    grid: str
    ink: str
    muted: str
    accent: str
    on_accent: str
    accent_wash: str
    good: str
    good_wash: str
    warning: str
    warning_wash: str
    error: str
    error_wash: str


LIGHT = Theme(
    window="#f2f4f7", surface="#ffffff", sunken="#f6f8fa", border="#d5dae1", grid="#e9ecf0",
    ink="#1b232e", muted="#5a6675", accent="#0b6cb0", on_accent="#ffffff", accent_wash="#e2effa",
    good="#0a7352", good_wash="#e0f4ec", warning="#8a5a00", warning_wash="#fdf2d9",
    error="#b3341b", error_wash="#fde9e4",
)  # fmt: skip
DARK = Theme(
    window="#14181e", surface="#1d232b", sunken="#242b35", border="#38424f", grid="#2a323d",
    ink="#e5e9ef", muted="#9ba7b6", accent="#5cb3f0", on_accent="#0c1a26", accent_wash="#1d374c",
    good="#5bd1a6", good_wash="#173a30", warning="#efbe5c", warning_wash="#3d3218",
    error="#f59780", error_wash="#45231d",
)  # fmt: skip


class Appearance(QObject):
    """The application's theme and text size. `changed` tells custom-painted views to repaint,
    and `zoomed`, which follows it if the size is new, to measure their text again."""

    changed = Signal()
    zoomed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.theme = LIGHT
        self.zoom = 1.0
        self.choice = "system"
        for font in (resources.FOLDER / "fonts").glob("*.otf"):
            QFontDatabase.addApplicationFont(str(font))
        QApplication.setStyle("Fusion")
        QApplication.styleHints().colorSchemeChanged.connect(lambda: self.choose(self.choice))

    def choose(self, choice: str, zoom: float | None = None) -> None:
        """`choice` is light, dark or system."""
        before, self.choice, self.zoom = self.zoom, choice, zoom or self.zoom
        system_dark = QApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
        self._apply(DARK if choice == "dark" or (choice == "system" and system_dark) else LIGHT)
        if self.zoom != before:
            self.zoomed.emit()

    def dress(self, window: QWidget) -> None:
        """Style a window and all that it holds, from now on. A style sheet for the application
        would restyle each new widget whenever it gets a parent, which doubles the time to build."""
        sheet = Template((resources.FOLDER / "style.qss").read_text(encoding="utf-8"))
        sizes = {"small": 12, "text": TEXT_PIXELS, "large": 15, "huge": 19}
        values = asdict(self.theme) | {name: f"{self.pixels(px)}px" for name, px in sizes.items()}
        window.setProperty("dressed", True)
        window.setStyleSheet(
            sheet.substitute(values, icons=(resources.FOLDER / "icons").as_posix())
        )

    @contextmanager
    def on_white(self, controls: bool = False) -> Iterator[None]:
        """The light theme for what we paint ourselves; restyling the `controls` too is slow."""
        before, switch = self.theme, self._apply if controls else self._announce
        if before is not LIGHT:
            switch(LIGHT)
        try:
            yield
        finally:
            if before is not LIGHT:
                switch(before)

    def font(self, scale: float = 1.0, bold: bool = False) -> QFont:
        font = QFont(FONT_FAMILY)
        font.setPixelSize(self.pixels(TEXT_PIXELS * scale))
        font.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
        font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
        return searchable(font)

    def pixels(self, unzoomed: float) -> int:
        return round(unzoomed * self.zoom)

    def _apply(self, theme: Theme) -> None:
        self.theme = theme
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.setPalette(_palette(theme))
        if application.font() != self.font():
            application.setFont(self.font())
        for window in application.topLevelWidgets():
            if window.property("dressed"):
                self.dress(window)
        self.changed.emit()

    def _announce(self, theme: Theme) -> None:
        self.theme = theme
        self.changed.emit()


@cache
def appearance() -> Appearance:
    created = Appearance()
    created.choose("system")
    return created


def _palette(theme: Theme) -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(QColor(theme.surface), QColor(theme.window))
    texts = (role.WindowText, role.Text, role.ButtonText, role.ToolTipText)
    colours = dict.fromkeys(texts, theme.ink) | {
        role.Base: theme.surface,
        role.AlternateBase: theme.sunken,
        role.ToolTipBase: theme.surface,
        role.PlaceholderText: theme.muted,
        role.Highlight: theme.accent,
        role.HighlightedText: theme.on_accent,
        role.Link: theme.accent,
        role.Accent: theme.accent,
    }
    for colour_role, colour in colours.items():
        palette.setColor(colour_role, QColor(colour))
    for text in texts:
        palette.setColor(QPalette.ColorGroup.Disabled, text, QColor(theme.muted))
    return palette
