"""Where the application keeps its own files; never beside the program, which may be read-only."""

from pathlib import Path

from platformdirs import PlatformDirs

NAME = "em-workbench"
_folders = PlatformDirs(NAME, appauthor=False, ensure_exists=True)


def log_file() -> Path:
    return _folders.user_log_path / "errors.log"


def recovery_folder() -> Path:
    return _folders.user_state_path
