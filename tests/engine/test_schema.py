"""The project format changes only when that is announced, and old projects lose nothing."""

import json
import zipfile
from collections import Counter
from dataclasses import fields, is_dataclass
from pathlib import Path

import numpy as np
import pytest

from engine import project
from engine.project.schema import conform, declared
from tests import schema

FIXTURES = sorted((Path(__file__).parents[1] / "data").glob("version-*.emproject"))
AREAS = sorted({name.partition(".")[0] for name in declared(project.VERSION)})


def version_of(path):
    return int(path.stem.split("-")[1])


def stored_sections(path):
    with zipfile.ZipFile(path) as archive:
        members = project._Members(archive)
        return json.loads(archive.read(project.DOCUMENT), object_hook=members)["sections"]


def numbers_in(value):
    """Every finite floating-point number, wherever it stands."""
    if isinstance(value, np.ndarray | float):
        flat = np.ravel(value)
        return set(flat[np.isfinite(flat)].tolist()) if flat.dtype.kind == "f" else set()
    if is_dataclass(value):
        value = [getattr(value, field.name) for field in fields(value)]
    items = value.values() if isinstance(value, dict) else value
    return set().union(*map(numbers_in, items)) if isinstance(value, dict | list | tuple) else set()


@pytest.mark.parametrize("area", AREAS)
def test_the_stored_classes_have_the_declared_schema(area):
    actual, announced = schema.actual(), declared(project.VERSION)
    assert schema.of_area(actual, area) == schema.of_area(announced, area), (
        f"Announce the change with `python -m tests.schema {area}`, and migrate older projects."
    )


@pytest.mark.parametrize("version", range(1, project.VERSION))
def test_the_fixtures_hold_every_record_of_each_earlier_version(version):
    seen, records = Counter(), declared(version)
    for path in FIXTURES:
        if version_of(path) == version:
            conform(stored_sections(path), records, lambda name, _: seen.update([name]))
    assert seen.keys() == records.keys()


@pytest.mark.parametrize("path", FIXTURES, ids=lambda path: path.stem)
def test_an_old_project_keeps_its_results_through_migration_and_saving(path, tmp_path):
    old, types = stored_sections(path), schema.sections()
    new = project.read_project(path, types)
    list(project.write_project(tmp_path / "again.emproject", new))
    again = project.read_project(tmp_path / "again.emproject", types)
    for name in types:
        assert numbers_in(again[name]) == numbers_in(new[name]), name
        assert (old[name] is None) == (new[name] is None), name

    def kept(name, record):
        for field in record.keys() & RESULTS.get(name, ()):
            assert numbers_in(record[field]) <= everything, f"{name}.{field}"
        return record

    everything = numbers_in(new)
    conform(old, declared(version_of(path)), kept)


# What users would quote or could not make again. It must be there exactly, wherever it has moved.
RESULTS = {
    "data.Observations": ("values", "weights"),
    "mixture.Fit": ("mixture", "log_likelihood"),
    "mixture.Intervals": ("weights", "means"),
    "clustering.Film": ("means", "log_likelihoods"),
    "iteration.Run": ("points", "log_likelihoods"),
    "derivation.Findings": ("estimate", "standard_errors"),
    "accuracy.Rounded": ("estimates",),
    "accuracy.Sampled": ("rmse", "coverage"),
    "accuracy.Recovery": ("rmse", "rand"),
    "starts.Outcome": ("overlap", "adjusted_rand"),
}
