"""Files shipped with the application."""

from pathlib import Path

FOLDER = Path(__file__).parent
MANUAL = FOLDER.parent / "docs"
