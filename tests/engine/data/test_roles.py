"""Default types and roles, on seeded columns of each kind beside two real measurements."""

import numpy as np
import pytest

from engine.data.reader import read_text
from engine.data.selection import Selection, default_selection, observe

ROWS = 80
SEEDS = range(3)


def table_of(columns):
    rows = [columns, *zip(*columns.values(), strict=True)]
    return read_text("".join("\t".join(map(str, row)) + "\n" for row in rows))


def beside_measurements(name, make, seed):
    random = np.random.default_rng(seed)
    length = random.normal(random.choice([10, 16], ROWS), 1).round(2)
    mass = random.normal(4 * length, 3).round(1)
    return table_of({name: make(random), "length": length, "mass": mass})


NOT_MEASURED = {
    "SUBJID": lambda r: np.r_[1001:1041, 2001:2041],
    "Cell": lambda r: np.r_[1:13, 1:30, 1:8, 1:33],
    "Frame": lambda r: np.tile(np.arange(0, 200, 10), 4),
    "family": lambda r: np.repeat(1000 + r.choice(9000, 20, replace=False), 4),
    "ring": lambda r: 5000 + r.permutation(100)[:ROWS],
    "MRN": lambda r: r.integers(10**6, 10**7, ROWS),
    "mobile": lambda r: r.integers(2 * 10**9, 10**10, ROWS),
    "objid": lambda r: r.integers(1237648 * 10**12, 1237649 * 10**12, ROWS),
    "Sample ID": lambda r: [f"{n // 2 + 1}.{n % 2 + 1}" for n in range(ROWS)],
    "Time [s]": lambda r: r.exponential(1, ROWS).cumsum().round(2),
    "acq": lambda r: r.normal(np.arange(ROWS) / 4, 0.01).round(3),
    "sex": lambda r: r.integers(1, 3, ROWS),
    "Operator": lambda r: r.choice([101, 205, 317], ROWS),
    "colour": lambda r: r.choice([255, 65280, 16711680], ROWS),
    "clone": lambda r: [f"{n % 8 + 1}{r.choice(['D', 'E'])}{n % 12 + 1}" for n in range(ROWS)],
    "grade": lambda r: r.choice(["1", "2", "2+", "3-", "3"], ROWS),
    "plot": lambda r: [f"{n // 8 + 1}-{n % 8 + 1}" for n in range(ROWS)],
    "lap": lambda r: [f"1:{second}" for second in r.integers(10, 60, ROWS)],
    "birth_year": lambda r: r.integers(1950, 2000, ROWS),
    "collected": lambda r: 20230000 + 100 * r.integers(1, 13, ROWS) + r.integers(1, 29, ROWS),
    "gain": lambda r: [2.5] * ROWS,
}  # fmt: skip
MEASURED = {
    "income_per_year": lambda r: r.integers(20_000, 70_000, ROWS),
    "strike": lambda r: [f"{angle:03.0f}" for angle in r.normal(50, 8, ROWS)],
    "height": lambda r: np.sort(r.normal(170, 9, ROWS).round(1)),
    "age": lambda r: np.sort(r.normal(45, 12, ROWS).round().astype(int)),
    "reaction time": lambda r: np.sort(r.lognormal(6, 0.6, ROWS).astype(int)),
    "copy number": lambda r: r.poisson(30, ROWS),
    "lipid": lambda r: r.normal(3000, 100, ROWS).astype(int),
    "population": lambda r: r.lognormal(13, 0.3, ROWS).astype(int),
    "ID (mm)": lambda r: r.normal(5, 1, ROWS).round(2),
    "cfu": lambda r: [f"{r.normal(5):.1f}E{r.integers(3, 7)}" for _ in range(ROWS)],
    "pain": lambda r: r.integers(0, 11, ROWS),
}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", NOT_MEASURED)
def test_identifiers_and_codes_are_not_fitted_and_the_user_is_told(name, seed):
    table = beside_measurements(name, NOT_MEASURED[name], seed)
    selection = default_selection(table)
    assert selection.columns == ("length", "mass")
    assert name in " ".join(observe(table, selection).notes)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", MEASURED)
def test_measurements_that_resemble_them_are_fitted(name, seed):
    assert name in default_selection(beside_measurements(name, MEASURED[name], seed)).columns


def test_each_type_is_told_from_the_others():
    random = np.random.default_rng(0)
    columns = {
        "number": random.normal(5, 1, 200).round(2),
        "count": random.poisson(3, 200),
        "rating": random.integers(1, 6, 200),
        "category": random.choice(["yes", "no"], 200),
        "text": [f"tube {n}" for n in range(200)],
        "date": ["2024-03-01"] * 200,
    }
    assert [column.type for column in table_of(columns).columns] == list(columns)


def items(random, classes, count):
    return {f"Q{n}": 1 + random.binomial(4, 0.2 + 0.6 * classes) for n in range(count)}


def test_a_table_of_items_is_fitted_as_items_and_compared_on_the_rest():
    random = np.random.default_rng(0)
    answers = items(random, random.integers(2, size=200), 7)
    about = {"age": random.integers(18, 80, 200), "sex": random.integers(1, 3, 200)}
    table = table_of({**about, "site": random.choice(["Ely", "Rye"], 200), **answers})
    selection = default_selection(table)
    assert (selection.columns, selection.compared) == (tuple(answers), ("age", "sex", "site"))
    assert observe(table, selection).compared.variables[2].level_names == ("Ely", "Rye")


def test_codes_join_the_measurements_only_if_they_hang_together():
    random = np.random.default_rng(0)
    classes = random.integers(2, size=200)
    measured = {name: random.normal(4 * classes).round(2) for name in "xy"}
    unrelated = {"sex": random.integers(2, size=200), "site": random.integers(3, size=200)}
    designed = {"plate": np.repeat([1, 2], 100), "day": np.repeat([1, 2, 3, 4], 50)}
    for codes, fitted in ((items(random, classes, 2), 4), (unrelated, 2), (designed, 2)):
        assert len(default_selection(table_of(measured | codes)).columns) == fitted


COUNTS = np.array([2, 9, 25, 41, 30, 14, 18, 33, 27, 11, 3, 1])
STARTS = 20 + 2 * np.arange(12)


@pytest.mark.parametrize(
    "columns",
    [
        {"length": STARTS + 0.5, "count": COUNTS},
        {"length": STARTS, "fish": COUNTS},
        {"length": np.arange(12), "frequency": COUNTS},
        {"length": [f"{x} to {x + 2}" for x in STARTS], "fish": COUNTS, "middle": STARTS + 1},
        {"length": STARTS, "n": COUNTS, "%": (COUNTS / 2.14).round(1), "so far": COUNTS.cumsum()},
        {"length": STARTS, "n": 1000 * COUNTS},
    ],
)
def test_counts_beside_values_or_bins_are_their_weights(columns):
    table = table_of(columns)
    selection = default_selection(table)
    assert (selection.columns, selection.weight) == (("length",), list(columns)[1])
    assert not observe(table, selection).survey_weights


def test_counts_of_numbered_plots_are_measurements():
    counts = np.random.default_rng(0).poisson(8, 40)
    selection = default_selection(table_of({"plot": np.arange(1, 41), "count": counts}))
    assert (selection.columns, selection.weight) == (("count",), None)


def test_survey_weights_are_told_from_counts():
    random = np.random.default_rng(0)
    x = random.normal(size=200).round(3)
    table = table_of(
        {"x": x, "people": random.integers(300, 4000, 200), "n": random.integers(1, 5, 200)}
    )
    assert observe(table, Selection(("x",), "people")).survey_weights
    assert not observe(table, Selection(("x",), "n")).survey_weights
    assert not observe(table, Selection(("x",), "people", types={"people": "count"})).survey_weights


def test_bins_may_have_their_ends_in_two_columns():
    table = table_of({"from": STARTS, "upto": [*STARTS[1:], ""], "fish": COUNTS})
    seen = observe(table, default_selection(table))
    assert (seen.names, seen.weights.tolist()) == (("from to upto",), COUNTS.tolist())
    assert seen.bounds[:, [0, -1], 0].tolist() == [[20, 42], [22, np.inf]]


def test_counts_may_stand_before_their_bins():
    table = read_text("Fish,Length\n5,10-12\n28,12-14\n89,14-16\n40,16-18\n7,18-20\n")
    selection = default_selection(table)
    assert (selection.columns, selection.weight) == (("Length",), "Fish")
