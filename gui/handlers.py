"""Keeps exceptions out of Qt's event handling, where they can end in a segmentation fault."""

import sys
from collections.abc import Callable
from functools import wraps
from typing import Any

from PySide6.QtCore import QObject

HANDLER_ENDINGS = ("Event", "eventFilter")


def guard_handlers(base: type = QObject) -> None:
    """Have the handlers of all our classes so far report an exception instead of raising it."""
    subclasses: list[type] = base.__subclasses__()
    for subclass in subclasses:
        guard_handlers(subclass)
    if base.__module__.startswith("gui."):
        for name, handler in list(vars(base).items()):
            if name.endswith(HANDLER_ENDINGS) and not hasattr(handler, "__wrapped__"):
                setattr(base, name, _guarded(handler))


def _guarded(handler: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(handler)
    def guarded(*arguments: Any) -> Any:
        try:
            return handler(*arguments)
        except Exception as error:
            sys.excepthook(type(error), error, error.__traceback__)
            return False

    return guarded
