"""The files that were opened or saved last."""

from pathlib import Path
from typing import cast

from PySide6.QtCore import QSettings

MOST_RECENT = 8


def recent() -> list[Path]:
    return [Path(entry) for entry in cast(list[str], QSettings().value("recent", [], list))]


def remember(path: Path) -> None:
    path = path.resolve()
    paths = [path, *(other for other in recent() if other != path)]
    QSettings().setValue("recent", [str(entry) for entry in paths[:MOST_RECENT]])
