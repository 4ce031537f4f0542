import errno
import json
import os
import random
import subprocess
import sys
import zipfile
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pytest

from engine import project
from engine.arrays import Floats, Ints, require_shape
from engine.errors import InputError


@dataclass(frozen=True)
class Work:
    title: str
    values: Floats
    labels: Ints | None
    exact: tuple[Fraction, ...]
    errors: dict[int, float]
    note: str = ""

    def validate(self):
        require_shape((None, 3), values=self.values)


WORK = Work(
    "µ <b>", np.arange(12.0).reshape(3, 4).T, np.empty((0, 2), np.int64),
    (Fraction(-(7**9000), 3**9000),), {1: float("inf")},
)  # fmt: skip


def save(path, work=WORK):
    list(project.write_project(path, {"work": work}))
    return path


def load(path):
    return project.read_project(path, {"work": Work})["work"]


def rewritten(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    document = json.loads(members[project.DOCUMENT])
    change(document)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {project.DOCUMENT: json.dumps(document)}).items():
            archive.writestr(name, content)
    return path


@pytest.fixture
def path(tmp_path):
    return save(tmp_path / "work.emproject")


def test_round_trip(path):
    work = load(path)
    assert (work.title, work.exact, work.errors) == (WORK.title, WORK.exact, WORK.errors)
    np.testing.assert_array_equal(work.values, WORK.values, strict=True)
    np.testing.assert_array_equal(work.labels, WORK.labels, strict=True)


def test_long_texts_stay_out_of_the_document(path):
    blocks = tuple(f'{number}\0µ\n"\u2028' * 500 for number in range(40))
    list(project.write_project(path, {"cells": blocks}))
    assert project.read_project(path, {"cells": tuple[str, ...]}) == {"cells": blocks}
    with zipfile.ZipFile(path) as archive:
        assert archive.getinfo(project.DOCUMENT).file_size < 200


def test_a_newer_file_is_named_as_such(path):
    with pytest.raises(InputError, match="newer EM Workbench"):
        load(rewritten(path, lambda document: document.update(version=project.VERSION + 1)))


@pytest.mark.parametrize("lie", [{"type": "|O"}, {"shape": [10**12]}, {"array": "../x"}])
def test_arrays_must_be_numbers_of_the_stated_size(path, lie):
    with pytest.raises(InputError, match="damaged"):
        load(rewritten(path, lambda document: document["sections"]["work"]["values"].update(lie)))


def test_a_file_past_the_limit_is_refused_unread(path, monkeypatch):
    monkeypatch.setattr(project, "MOST_DATA_BYTES", 8)
    with pytest.raises(InputError, match="limits"):
        load(path)


@pytest.mark.slow
def test_damage_is_refused_or_harmless(path):
    whole, rng, refused = path.read_bytes(), random.Random(0), 0
    for trial in range(600):
        damaged = bytearray(whole[: rng.randrange(1, len(whole))] if trial % 5 == 0 else whole)
        # Half of the blows go to the archive's index, at the end.
        reach = len(damaged) if trial % 2 else min(len(damaged), 250)
        damaged[-1 - rng.randrange(reach)] ^= rng.randrange(1, 256)
        path.write_bytes(damaged)
        try:
            work = load(path)
        except InputError:
            refused += 1
        else:
            assert work.exact == WORK.exact
            np.testing.assert_array_equal(work.values, WORK.values)
    assert refused > 300


@pytest.mark.slow
def test_a_kill_during_a_save_leaves_the_old_file(path):
    before = path.read_bytes()
    dying = (
        "import os, pathlib, sys, numpy\nfrom engine.project import write_project\n"
        "saving = write_project(pathlib.Path(sys.argv[1]), {'work': numpy.arange(1e6)})\n"
        "next(saving)\nos.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", dying, path]).returncode not in (0, 1)
    assert path.read_bytes() == before


def test_a_cancelled_save_leaves_nothing_behind(path):
    before = path.read_bytes()
    saving = project.write_project(path, {"work": np.arange(1e6)})
    next(saving)
    saving.close()
    assert [file.read_bytes() for file in path.parent.iterdir()] == [before]


def test_a_full_disk_loses_nothing(path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match=r"work\.emproject: No space left"):
        save(path, Work("other", np.zeros(1), None, (), {}))
    assert [file.read_bytes() for file in path.parent.iterdir()] == [before]


@pytest.mark.parametrize(
    ("change", "told"),
    [
        (lambda work: work.update(remark=work.pop("note")), "lacks the field “note” and has an"),
        (lambda work: work.pop("note"), "lacks the field “note”"),
        (lambda work: work.update(labels=work["values"]), "whole numbers"),
        (lambda work: work["values"].update(shape=[12]), "“values” has the shape"),
    ],
)
def test_no_field_becomes_a_default_and_a_record_checks_itself(path, change, told):
    with pytest.raises(InputError, match=told):
        load(rewritten(path, lambda document: change(document["sections"]["work"])))
