import csv
import datetime
import shutil

import numpy as np
import openpyxl
import pytest
import xlsxwriter

from engine.data.reader import read_table, read_text
from engine.data.results import write_results, writing_results
from engine.data.selection import default_selection
from engine.errors import InputError
from engine.work import finish

TABLE = read_text(
    "id,day,=note,mass\n007,2024-03-01,=1+1,-1.50\n008,2024-03-02,@home,2.5\n"
    '009,2024-03-03,"é, ""b""",NA\n'
)
LABELS = np.array([1, 0, -1])
PROBABILITIES = np.array([[0.25, 0.75], [1, 0], [np.nan, np.nan]])
ADDED = ["label", "cluster", "probability_cluster_1", "probability_cluster_2", "uncertainty"]


def test_csv_keeps_every_cell_and_runs_no_formula(tmp_path):
    write_results(tmp_path / "out.csv", TABLE, LABELS, PROBABILITIES)
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file)) == [
            ["id", "day", "'=note", "mass", *ADDED],
            ["007", "2024-03-01", "'=1+1", "-1.50", "1", "Cluster 2", "0.25", "0.75", "0.25"],
            ["008", "2024-03-02", "'@home", "2.5", "0", "Cluster 1", "1.0", "0.0", "0.0"],
            ["009", "2024-03-03", 'é, "b"', "NA", "-1", "Set aside", "", "", ""],
        ]


def test_xlsx_keeps_text_as_text_and_numbers_as_numbers(tmp_path):
    write_results(tmp_path / "out.xlsx", TABLE, LABELS, PROBABILITIES)
    rows = list(openpyxl.load_workbook(tmp_path / "out.xlsx").active.rows)
    first = ["007", datetime.datetime(2024, 3, 1), "=1+1", -1.5, 1, "Cluster 2", 0.25, 0.75, 0.25]
    assert [cell.value for cell in rows[1]] == first
    assert [cell.value for cell in rows[3]][3:] == ["NA", -1, "Set aside", None, None, None]
    assert "f" not in {cell.data_type for row in rows for cell in row}


def test_results_of_results_neither_clash_nor_get_fitted(tmp_path):
    path = tmp_path / "out.csv"
    write_results(path, TABLE, LABELS, PROBABILITIES)
    write_results(path, read_table(path), LABELS, PROBABILITIES)
    table = read_table(path)
    assert table.names[4:] == (*ADDED, *(f"{name}_em" for name in ADDED))
    assert default_selection(table).columns == ("mass",)


def test_semicolons_and_decimal_commas_go_out_as_they_came(tmp_path):
    table = read_text("a;b\n1,5;2\n2,5;7\n3,5;1\n")
    write_results(tmp_path / "out.csv", table, LABELS, PROBABILITIES)
    assert (tmp_path / "out.csv").read_text().split("\n")[1] == "1,5;2;1;Cluster 2;0,25;0,75;0,25"


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_cancelling_leaves_the_old_file(tmp_path, name):
    (tmp_path / name).write_text("old")
    steps = writing_results(tmp_path / name, TABLE, LABELS, PROBABILITIES)
    next(steps)
    steps.close()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_an_unknown_format_is_refused(tmp_path):
    with pytest.raises(InputError, match="end its name in"):
        write_results(tmp_path / "out.ods", TABLE, LABELS, PROBABILITIES)


def test_groups_keep_their_names_and_the_background_its_probabilities(tmp_path):
    shares = np.array([[0.25, 0.75], [1, 0], [0.125, 0.125]])
    finish(writing_results(tmp_path / "out.csv", TABLE, LABELS, shares, ["=A, B", "C"]))
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))[1:]
    assert [row[5] for row in rows] == ["C", "'=A, B", "Background"]
    assert rows[2][6:] == ["0.125", "0.125", "0.25"]


def test_a_cancelled_workbook_closes_its_rows_before_they_are_deleted(tmp_path, monkeypatch):
    """Windows refuses to delete an open file."""
    sheets, open_at_deletion = [], []
    add, remove = xlsxwriter.Workbook.add_worksheet, shutil.rmtree

    def adding(*arguments):
        sheets.append(add(*arguments))
        return sheets[-1]

    def removing(*arguments, **options):
        open_at_deletion.append(not sheets[0].row_data_fh.closed)
        remove(*arguments, **options)

    monkeypatch.setattr(xlsxwriter.Workbook, "add_worksheet", adding)
    monkeypatch.setattr(shutil, "rmtree", removing)
    steps = writing_results(tmp_path / "out.xlsx", TABLE, LABELS, PROBABILITIES)
    next(steps)
    steps.close()
    assert open_at_deletion == [False]


def test_a_workbook_holds_every_kind_of_cell_as_it_was(tmp_path):
    words = ["a<b&c>", " x ", "=1+1", "_x0041_", "bell\a", "two\nlines", "é😀"] * 100
    masses = np.random.default_rng(0).normal(size=700).round(12).tolist()
    rows = [
        (word, "" if n == 3 else "<0.5" if n == 600 else repr(mass), f"2024-02-{n % 28 + 1:02}")
        for n, (word, mass) in enumerate(zip(words, masses, strict=True))
    ]
    with (tmp_path / "in.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows([("word", "mass", "day"), *rows])
    table, shares = read_table(tmp_path / "in.csv"), np.tile([0.25, 0.75], (700, 1))
    write_results(tmp_path / "out.xlsx", table, np.ones(700, int), shares)
    again = read_table(tmp_path / "out.xlsx")
    assert [again.row(n) for n in range(700)] == [
        (*row, "1", "Cluster 2", "0.25", "0.75", "0.25") for row in rows
    ]
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert sheet.dimensions == "A1:H701" and sheet["B2"].value == masses[0]
    assert sheet["C2"].value == datetime.datetime(2024, 2, 1) and sheet["A4"].data_type == "s"
