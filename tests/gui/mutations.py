"""Saved projects with one field changed, opened in the window.

Each must be refused before any view sees it, or else be shown without an error.
`python -m tests.gui.mutations [AREA …]` tries every change to every field.
"""

import logging
import random
import sys
import tempfile
import time
import traceback
from collections import defaultdict
from dataclasses import fields, is_dataclass
from pathlib import Path

import numpy as np

from engine.project import VERSION, read_project, write_project
from engine.project.schema import CLASS_KEY, class_path, declared
from tests import schema
from tests.engine.test_schema import FIXTURES
from tests.gui.impatient import pump, wait_for

# A changed setting may start a long study, which need not be seen to its end.
WATCH_SECONDS = 1.5


def changes(value):
    """Name -> a wrong value of the same type."""
    if isinstance(value, np.ndarray) and value.size:
        wrong = {"shorter": value[:-1], "deeper": value[..., None]}
        if value.ndim > 1:
            wrong["narrower"] = value[..., :-1]
        if value.dtype.kind == "f":
            wrong |= {"NaN": value * np.nan, "negative": -1 - abs(value)}
        return wrong | ({"too large": value + 1000} if value.dtype.kind == "i" else {})
    if isinstance(value, bool):
        return {"flipped": not value}
    if isinstance(value, int):
        return {"negative": -7, "too large": value + 1000}
    if isinstance(value, float):
        return {"NaN": np.nan, "negative": -1.0}
    if isinstance(value, str):
        return {"unknown": "no such\x01thing"}
    if isinstance(value, tuple) and value:
        first = {f"first {name}": (new, *value[1:]) for name, new in changes(value[0]).items()}
        return {"empty": (), "shorter": value[:-1], "longer": (*value, value[-1])} | first
    if isinstance(value, dict) and value:
        return {"shorter": dict(list(value.items())[1:])}
    return {"absent": None} if is_dataclass(value) else {}


def resaved(window, folder):
    """The fixtures as today's window saves them, so that opening one works nothing out again."""
    for fixture in FIXTURES:
        window.documents.open(fixture)
        wait_for(window.settled)
        window.documents.path = path = folder / fixture.name
        window.documents.save()
        wait_for(window.settled)
        yield path


def mutations(projects):
    """“area.Record.field: change” -> (sections, record, field, value) wherever that can be done."""
    names = {record.get(CLASS_KEY): name for name, record in declared(VERSION).items()}
    found = defaultdict(list)
    for path in projects:
        sections, seen = read_project(path, schema.sections()), set()
        for section in sections:
            for record in schema.records(sections[section]):
                name = names.get(class_path(type(record)), type(record).__name__)
                for field in fields(record):
                    for change, value in changes(getattr(record, field.name)).items():
                        if (key := f"{name}.{field.name}: {change}") not in seen:
                            seen.add(key)
                            found[key].append((sections, section, record, field.name, value))
    return dict(sorted(found.items()))


class Errors(logging.Handler):
    """Collects what is logged or escapes from a slot."""

    def __enter__(self):
        self.found, self._hook = [], sys.excepthook
        sys.excepthook = lambda kind, error, trace: self.found.append(error)
        logging.getLogger().addHandler(self)
        return self.found

    def __exit__(self, *_):
        sys.excepthook = self._hook
        logging.getLogger().removeHandler(self)

    def emit(self, record):
        if record.levelno >= logging.ERROR and record.exc_info:
            self.found.append(record.exc_info[1])


def fault(window, path, sections, section, record, field, value):
    """The first error on opening the changed project and looking at it, or None."""
    before = getattr(record, field)
    object.__setattr__(record, field, value)
    try:
        list(write_project(path, sections))
    finally:
        object.__setattr__(record, field, before)
    window.documents.path = None
    with Errors() as errors:
        window.documents.open(path)
        wait_for(lambda: not window.documents.busy)
        if window.documents.path == path:
            try:
                _look(window, section)
            except Exception as error:
                errors.append(error)
        window.session.runner.cancel_all()
        wait_for(window.settled)
    if not errors:
        return None
    place = traceback.extract_tb(errors[0].__traceback__)[-1]
    return f"{errors[0]!r:.90} at {'/'.join(Path(place.filename).parts[-2:])}:{place.lineno}"


def _look(window, section):
    for name in [section] if section in window.pages.tabs else window.pages.tabs:
        window.show_tab(name)
        end = time.monotonic() + WATCH_SECONDS
        wait_for(lambda name=name, end=end: window.settled([name]) or time.monotonic() > end)
        pump(0)
        window.pages.grab()
        window.pages.tab.report()


def main(areas):
    from tests.benchmarks.windows import shown_window

    rng = random.Random(0)
    with shown_window() as window, tempfile.TemporaryDirectory() as folder:
        wait_for(window.settled)
        for name, places in mutations(resaved(window, Path(folder))).items():
            if name.startswith(tuple(areas) or ""):
                told = fault(window, Path(folder) / "changed.emproject", *rng.choice(places))
                print(name, "->", told or ("shown" if window.documents.path else "refused"))


if __name__ == "__main__":
    main(sys.argv[1:])
