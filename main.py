"""Derive, prove and run the EM algorithm of a model, or cluster a table.

Without a command the window opens, with FILE (a model, table or project) if one is given.
"""

import atexit
import errno
import gc
import io
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path

import engine
from engine import cli
from engine.errors import InputError

COMMANDS = cli.COMMANDS | {
    "screenshot": "gui.screenshot",
    "install-launcher": "engine.cli.install_launcher",
}
INTERRUPTED = 130
CLOSED_PIPE = errno.EINVAL if sys.platform == "win32" else errno.EPIPE
WARNING_ICON = 0x30


def complain(message: str) -> None:
    if sys.platform == "win32" and sys.stderr is None:  # Double-clicked, so there is no console.
        import ctypes

        ctypes.windll.user32.MessageBoxW(None, message, "EM Workbench", WARNING_ICON)
    else:
        print(f"em-workbench: {message}", file=sys.stderr)


def require_qt(window: bool) -> None:
    from gui import system

    if obstacle := system.obstacle(window):
        raise InputError(obstacle)


def open_window(words: Sequence[str]) -> int:
    parser = cli.Parser(
        prog="em-workbench",
        description=__doc__,
        epilog=f"Commands, each with its own --help: {', '.join(COMMANDS)}.",
    )
    parser.add_argument("file", metavar="FILE", nargs="?", type=Path)
    parser.add_argument("--version", action="version", version=engine.__version__)
    file = parser.parse_args(words).file
    if file and not file.exists():
        raise InputError(f"{file} is neither a file nor a command ({', '.join(COMMANDS)}).")
    require_qt(window=True)

    from gui.application import run

    return run(file)


def main(argv: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    atexit.register(gc.freeze)  # Spares the last collections, which sweep every library.
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A Windows pipe has no ≤ or µ, and a result should not be lost over one letter.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        if words and words[0] in COMMANDS:
            if COMMANDS[words[0]].startswith("gui."):
                require_qt(window=False)
            cli.run_command(words[0], COMMANDS[words[0]], words[1:])
            return 0
        return open_window(words)
    except InputError as error:
        complain(str(error))
        return cli.BAD_INPUT
    except MemoryError:
        complain("there is not enough memory for this input.")
        return cli.BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    except OSError as error:
        if error.errno != CLOSED_PIPE or error.filename:
            raise
        # The reader, such as `head`, has had enough; Python would complain again at exit.
        sys.stdout = None
        return 1


if __name__ == "__main__":
    sys.excepthook = lambda _, error, __: complain("".join(traceback.format_exception(error)))
    sys.exit(main())
