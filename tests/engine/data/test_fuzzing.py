"""Whatever a file holds, it is read or refused with a message, and prints no warning."""

import numpy as np
import pytest

import main
from engine.data.reader import Source, read_table
from engine.data.selection import default_selection, observe
from engine.data.several import reading_several
from engine.errors import InputError
from engine.work import finish
from tests.engine.data import fuzzing

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("error::RuntimeWarning")]


def is_read(read, *arguments):
    try:
        table = read(*arguments)
        observations = observe(table, default_selection(table))
    except InputError:
        return False
    table.validate()
    observations.validate()
    return True


@pytest.mark.parametrize(
    ("kind", "trials"),
    [("text", 200), ("fcs", 400), ("xlsx", 200), ("ods", 100), ("xls", 200), ("survey", 6)],
)
def test_a_spoilt_table_is_read_or_refused(kind, trials, tmp_path):
    outcomes = set()
    for seed in range(trials):
        (tmp_path / "table").write_bytes(getattr(fuzzing, kind)(np.random.default_rng(seed)))
        outcomes.add(is_read(read_table, tmp_path / "table"))
    assert outcomes == {True, False}


def test_several_spoilt_tables_are_read_or_refused(tmp_path):
    paths, outcomes = [tmp_path / f"{name}.csv" for name in "abc"], set()
    for rng in map(np.random.default_rng, range(60)):
        header, *body = fuzzing.rows(rng)
        for path in paths:
            own = fuzzing.pick(rng, (body, fuzzing.rows(rng, len(header))[1:]))
            path.write_bytes(fuzzing.text(rng, [header, *own]))
        outcomes.add(is_read(finish, reading_several([Source(str(path)) for path in paths])))
    assert outcomes == {True, False}


def save_mixtures(folder):
    """A table and its saved mixture's text, for each kind of parameter."""
    rng, saved = np.random.default_rng(0), []
    groups = np.arange(60)[:, None] % 2
    numbers = np.exp(rng.normal(groups, 0.2, (60, 4))).round(3)
    counts, items = rng.poisson(2 + 9 * groups, (60, 2)), rng.integers(1, 3, (60, 2)) + groups
    limited = np.where(numbers < 0.9, "<0.9", numbers.astype(str))
    mixed = np.hstack([numbers[:, :1], counts[:, :1], items[:, :1]])
    for name, cells, options in (
        ("gaussian", numbers, "--covariance VVV --log x0"),
        ("t", limited[:, :2], "--covariance VVV --arcsinh x1=5"),
        ("skew", numbers[:, :2], "--covariance VVV+skews"),
        ("factor", numbers, "--covariance EVF1"),
        ("negative-binomial", counts, "--covariance own+zeros"),
        ("categorical", items, ""),
        ("mixed", mixed, "--columns x0,x1,x2 --covariance VVV"),
    ):
        table, model = folder / f"{name}.csv", folder / f"{name}.json"
        header = ",".join(f"x{place}" for place in range(cells.shape[1]))
        np.savetxt(table, cells, "%s", ",", header=header, comments="")
        words = ["--family", name, "--k", "2", "--save-model", str(model), *options.split()]
        assert main.main(["cluster", str(table), *words]) == 0
        saved.append((table, model.read_text("utf-8")))
    return saved


def test_a_spoilt_mixture_labels_a_table_or_is_refused(tmp_path):
    saved, model, statuses = save_mixtures(tmp_path), tmp_path / "spoilt.json", set()
    for rng in map(np.random.default_rng, range(200)):
        table, sound = fuzzing.pick(rng, saved)
        model.write_text(fuzzing.saved_mixture(rng, sound))
        statuses.add(main.main(["cluster", str(table), "--model", str(model)]))
    assert statuses == {0, 2}
