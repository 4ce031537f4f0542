import csv
import json
import math
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from scipy.stats import multivariate_normal
from sklearn.metrics import adjusted_rand_score

from engine.data.reader import read_table
from engine.mixture.records import Settings
from engine.studies.agreement import adjusted_rand, cross_table
from engine.studies.clustering import cluster

TWO = ("--k", 2, "--covariance", "full")
RANDOM = np.random.default_rng(0)
GROUPS = np.arange(80) % 2
POINTS = (RANDOM.normal(size=(80, 2)) * [3, 2] + np.outer(GROUPS, [30, 15]) + [150, 50]).round(2)


def write(path, header, rows, above=""):
    path.write_text(above + "\n".join(",".join(map(str, row)) for row in [header, *rows]))
    return path


@pytest.fixture
def table(tmp_path):
    rows = [[f"s{i}", *POINTS[i], "ab"[GROUPS[i]]] for i in range(80)]
    return write(tmp_path / "people.csv", ["name", "height", "mass", "group"], rows)


def test_the_defaults_find_the_groups_and_the_numbers_are_consistent(command, table):
    found = command("cluster", table)
    assert (found["k"], found["columns"], found["converged"]) == (2, ["height", "mass"], True)
    assert (found["labels"], found["adjusted_rand"]) == (GROUPS.tolist(), 1.0)
    parts = zip(found["weights"], found["means"], found["covariances"], strict=True)
    density = sum(w * multivariate_normal(m, c).pdf(POINTS) for w, m, c in parts)
    assert found["log_likelihood"] == pytest.approx(np.log(density).sum())
    assert found["bic"] == pytest.approx(found["df"] * math.log(80) - 2 * found["log_likelihood"])
    assert found["bic"] == min(fit["bic"] for fit in found["search"] if fit["sound"])


def test_the_command_and_the_function_agree(command, table):
    found = command("cluster", table, "--k", "2-3", "--covariance", "diag,EEE", "--init", "random")
    fit, result = cluster(read_table(table), None, Settings((2, 3), ("VVI", "EEE"), "random"))
    assert (found["log_likelihood"], found["labels"]) == (fit.log_likelihood, [*result.labels])


def test_notes_use_the_files_own_rows_and_names(command, tmp_path):
    rows = [[a, b, round(a + b, 2), 7] for a, b in POINTS.tolist()]
    rows[10], rows[20] = [15000, 50, 15050, 7], ["NA", "NA", "NA", 7]
    path = write(tmp_path / "messy.csv", ["height", "mass", "both", "gain"], rows, "Title\n\n")
    found = command("cluster", path, *TWO)
    expected = GROUPS.copy()
    expected[[10, 20]] = -1
    assert (found["labels"], found["set_aside_rows"]) == (expected.tolist(), [14, 24])
    assert found["columns"] == ["height", "mass"]
    notes = " ".join(found["notes"])
    assert all(words in notes for words in ("Row 14", "row 24", "both = height + mass", "gain"))
    assert command("cluster", path, *TWO, "--keep-outliers")["set_aside_rows"] == [24]


def test_a_weight_is_that_many_copies(command, tmp_path):
    counts = 1 + np.arange(80) % 3
    weighted = write(tmp_path / "w.csv", "abn", np.column_stack([POINTS, counts]))
    copied = write(tmp_path / "c.csv", "ab", POINTS.repeat(counts, axis=0))
    one, other = (
        command("cluster", weighted, *TWO, "--weights", "n"),
        command("cluster", copied, *TWO),
    )
    assert one["bic"] == pytest.approx(other["bic"])


@pytest.mark.parametrize(
    ("options", "columns"),
    [
        (["--ignore", "MASS"], ["height"]),
        (["--ignore", "mass,group", "--ignore", "name"], ["height"]),
        (["--columns", "mass", "--log", "mass"], ["log10(mass)"]),
    ],
)
def test_columns_are_chosen(command, table, options, columns):
    assert command("cluster", table, *TWO, *options)["columns"] == columns


def test_rows_go_out_with_their_labels(command, table, tmp_path):
    for name in ("out.csv", "out.xlsx"):
        command("cluster", table, *TWO, "--out", tmp_path / name)
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert [(r["name"], int(r["label"])) for r in rows] == [(f"s{i}", i % 2) for i in range(80)]
    assert float(rows[1]["probability_cluster_2"]) > 0.99
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert [cell.value for cell in sheet[3]][:6] == ["s1", *POINTS[1], "b", 1, "Cluster 2"]


def test_a_saved_model_labels_a_new_table(command, table, tmp_path):
    model = tmp_path / "model.json"
    fitted = command("cluster", table, *TWO, "--log", "mass", "--save-model", model)
    assert json.loads(model.read_text())["means"] == fitted["means"]
    assert command("cluster", table, "--model", model)["labels"] == fitted["labels"]
    rows = [[65, 180], [50, 150], ["", 181], [50, 1500], ["NA", "NA"]]
    found = command(
        "cluster", write(tmp_path / "new.csv", ["Mass", "height"], rows), "--model", model
    )
    assert found["labels"] == [1, 0, 1, -1, -1]
    assert "10 standard deviations from every cluster: row 5" in " ".join(found["notes"])


@pytest.mark.parametrize(
    "damage",
    [
        {"format": "other"},
        {"means": [[1.0], [1.0, 2.0]]},
        {"weights": [1.0]},
        {"covariances": [[[1, 2], [2, 1]]] * 2},
        {"covariances": [[[1, 0.5], [0, 1]]] * 2},
        {"columns": 3},
    ],
)
def test_a_damaged_model_is_refused(command, refusal, table, tmp_path, damage):
    model = tmp_path / "model.json"
    command("cluster", table, *TWO, "--save-model", model)
    model.write_text(json.dumps(json.loads(model.read_text()) | damage))
    assert "model.json is not a saved mixture" in refusal("cluster", table, "--model", model)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--k", "9-1"], "“9-1” is not a number from 1"),
        (["--k", "0"], "“0” is not a number from 1"),
        (["--k", "90"], "80 distinct rows, fewer than K=90"),
        (["--covariance", "XYZ"], "not a covariance structure"),
        (["--ignore", "heigth"], "Did you mean “height”"),
        (["--ignore", "height,mass"], "No column is left"),
        (["--weights", "name"], "Row 2, column “name”"),
        (["--seed", "-1"], "seed"),
        (["--out", "labels.pdf"], ".csv, .tsv or .xlsx"),
        (["--model", "m.json", "--k", "2"], "--k has no effect"),
    ],
)
def test_bad_options(refusal, table, options, message):
    assert message in refusal("cluster", table, *options)


def test_the_table_is_never_overwritten(refusal, table):
    before = table.read_bytes()
    assert "would replace" in refusal("cluster", table, "--out", table)
    assert table.read_bytes() == before


def test_the_summary_is_readable(table, capsys):
    import main

    assert main.main(["cluster", str(table), *map(str, TWO)]) == 0
    printed = capsys.readouterr().out
    assert "2 groups in 80 rows" in printed
    assert f"{POINTS[::2, 0].mean():.2f} ± {POINTS[::2, 0].std():.2f}" in printed


@pytest.mark.parametrize("seed", range(10))
def test_the_adjusted_rand_index_is_scikit_learns(seed):
    random = np.random.default_rng(seed)
    known, found = random.integers(-1, [[1 + seed % 4], [1 + seed % 3]], (2, 50))
    copies = random.integers(1, 4, 50) * ((known >= 0) & (found >= 0))
    expected = adjusted_rand_score(known.repeat(copies), found.repeat(copies))
    assert adjusted_rand(cross_table(known, found, copies + 0.0)) == pytest.approx(expected)


def test_a_mixture_saved_by_the_first_release_gives_the_same_labels(command):
    folder = Path(__file__).parents[2] / "data"
    model = folder / "version-1-mixture.json"
    found = command("cluster", folder / "saved-mixture-table.csv", "--model", model)
    assert (found["labels"], found["family"]) == ([0, 1] * 20, "gaussian")
    assert found["means"] == json.loads(model.read_text())["means"]
