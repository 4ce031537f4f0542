"""A witness that watches a folder while the window is being used, and fails on any loss."""

import re
import xml.etree.ElementTree as xml

from engine.data.table import Table
from engine.project import SUFFIX, read_project
from tests import schema

LAST_BYTES = {".png": b"IEND\xaeB`\x82", ".pdf": b"%%EOF"}


def tables_in(value):
    """A generated scene is renamed as its sliders move, and is still the same table."""
    tables = (record for record in schema.records(value) if isinstance(record, Table))
    return {re.sub(r"\d+ clusters?", "clusters", table.name) for table in tables}


class Witness:
    """A file may change only if the user named it in a dialog, or if it is a project. A project
    may then hold only a table that the window had shown before the user named it."""

    def __init__(self, window, folder):
        self._window, self._folder = window, folder
        self._files = self._read()
        self._named, self._shown, self._allowed = set(), set(), {}

    def named(self, path):
        self._named.add(path)
        self._note_tables()
        if path.suffix == SUFFIX:
            self._allowed[path] = self._shown | self._allowed.get(path, set())
        return path

    def check(self):
        self._note_tables()
        before, self._files = self._files, self._read()
        assert before.keys() <= self._files.keys(), "a file is gone"
        for path in self._files:
            if self._files[path] != before.get(path):
                assert path in self._named, f"{path.name} was written unasked"
                self._check_whole(path)

    def check_tidy(self):
        self.check()
        assert not list(self._folder.glob(".*")), "a draft was left behind"

    def _check_whole(self, path):
        if path.suffix == SUFFIX:
            held = tables_in(read_project(path, schema.sections()))
            assert held <= self._allowed[path], f"{path.name} was given the unrelated {held}"
        elif path.suffix == ".svg":
            xml.parse(path)
        else:
            assert path.read_bytes().rstrip().endswith(LAST_BYTES.get(path.suffix, b""))

    def _note_tables(self):
        self._shown |= tables_in(self._window.pages.tabs["clustering"].state())

    def _read(self):
        paths = [path for path in self._folder.iterdir() if not path.name.startswith(".")]
        return {path: path.stat().st_mtime_ns for path in paths}
