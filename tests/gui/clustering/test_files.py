"""From messy files to exported labels."""

import csv
import json

import numpy as np
import openpyxl
import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from gui import dialogs
from tests.gui.clustering.hand import choose, click, drag, pick, type_into

pytestmark = pytest.mark.slow

GROUPS = np.arange(90) % 3
VALUES = (np.random.default_rng(1).normal(size=(90, 2)) + 8 * np.c_[GROUPS, GROUPS % 2]).round(3)


def clean(folder, values=VALUES, name="clean.csv"):
    np.savetxt(folder / name, values, "%g", ",", header="length,width", comments="")
    return folder / name


def messy(folder):
    lines = ["Measurements of 3 May", "", "Sample;length;width;remark"]
    for number, row in enumerate(VALUES):
        cells = [f"{value:g}".replace(".", ",").replace("-", "−") for value in row]
        lines.append(";".join([f"S-{number}", *cells, "=1+1" if number == 0 else f"µ{number}"]))
    (folder / "messy.csv").write_text("\r\n".join(lines), encoding="utf-16")
    return folder / "messy.csv"


def accept_preview(ui):
    ui.rest()
    QTest.keyClick(ui.page.importer, Qt.Key.Key_Return)
    return ui.rest()


def saved_rows(ui, choose_file, path, separator=","):
    choose_file(path)
    click(ui.tab.save)
    ui.rest()
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter=separator))


def test_it_opens_on_a_worked_example_without_taking_over_the_session(ui):
    assert ui.page.result.heading.text() == "4 groups"
    assert float(ui.page.result.agreement.value.text()) > 0.95
    session = ui.window.session
    assert (session.kind, session.mixture.mixture.k) == ("model", 4)
    assert not ui.window.documents.modified and not ui.tab.undo.isEnabled()


def test_a_messy_file_gives_the_commands_labels_for_the_clean_one(
    ui, choose_file, command, tmp_path
):
    expected = command("cluster", clean(tmp_path), "--k", "2-4", "--covariance", "VVV", "--seed", 7)
    type_into(ui.page.fit.fewest, 2)
    type_into(ui.page.fit.most, 4)
    type_into(ui.page.fit.seed, 7)
    pick(ui.page.fit.shapes, "VVV")
    choose_file(messy(tmp_path))
    click(ui.page.source.open)
    assert accept_preview(ui).fit.bic == expected["bic"]
    rows = saved_rows(ui, choose_file, tmp_path / "out.csv", ";")
    assert [int(row["label"]) for row in rows] == expected["labels"] == GROUPS.tolist()
    assert [row["Sample"] for row in rows] == [f"S-{number}" for number in range(90)]
    assert (ui.window.session.kind, ui.window.session.mixture.title) == ("table", "messy.csv")

    choose_file(tmp_path / "out.xlsx")
    click(ui.tab.save)
    ui.rest()
    remark = openpyxl.load_workbook(tmp_path / "out.xlsx").active["D2"]
    assert (remark.value, remark.data_type) == ("=1+1", "s")


def test_pasting_and_dropping_open_a_table_and_undo_brings_the_last_one_back(ui, tmp_path):
    QApplication.clipboard().setText("mass\n" + "\n".join(map(str, VALUES[:, 0])))
    ui.plot.setFocus()
    QTest.keyClick(ui.plot, Qt.Key.Key_V, Qt.KeyboardModifier.ControlModifier)
    assert (accept_preview(ui).fit.k, ui.plot.kind) == (3, "histogram")
    click(ui.page.tables.pages.buttons["cutoffs"])
    cells = ui.page.tables.table.model()
    found = [float(cells.index(row, 0).data()) for row in range(cells.rowCount())]
    assert found == pytest.approx([4, 12], abs=0.6)

    files = QMimeData()
    files.setUrls([QUrl.fromLocalFile(clean(tmp_path))])
    no_keys = (Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier)
    ui.window.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, files, *no_keys))
    assert accept_preview(ui).data.table.name == "clean.csv"
    click(ui.tab.undo)
    assert ui.rest().data.observations.names == ("mass",)


def test_an_outlier_is_marked_and_one_click_puts_it_back(ui, choose_file, tmp_path):
    values = VALUES.copy()
    values[4, 1] = 9000
    ui.tab.open_file(clean(tmp_path, values), ask=False)
    assert ui.rest().fit.set_aside == (4,)
    assert "Row 6" in ui.page.notes.text.toPlainText()
    assert ui.plot.sketch.limits.top < 20 and "at the edge" in ui.picture.hint.text()
    assert len(ui.window.session.mixture.table.values) == 89
    assert saved_rows(ui, choose_file, tmp_path / "out.csv")[4]["label"] == "-1"
    click(ui.page.notes.outliers)
    assert ui.rest().fit.set_aside == ()
    assert ui.plot.sketch.limits.top > 9000
    assert saved_rows(ui, choose_file, tmp_path / "out.csv")[4]["label"] != "-1"


def test_erased_rows_keep_their_place_in_the_results(ui, choose_file, tmp_path):
    ui.tab.open_file(clean(tmp_path), ask=False)
    ui.rest()
    click(ui.picture.tools["erase"])
    drag(ui.plot, VALUES[7], VALUES[7])
    left = len(ui.rest().data.observations.values)
    click(ui.picture.tools["paint"])
    drag(ui.plot, [16, 1], [16, 0])
    painted = len(ui.rest().data.observations.values) - left
    rows = saved_rows(ui, choose_file, tmp_path / "out.csv")
    assert painted and len(rows) == 90 + painted
    assert [float(row["length"]) for row in rows[:90]] == VALUES[:, 0].tolist()
    labels = np.array([int(row["label"]) for row in rows])
    assert labels[7] == -1 and (labels == -1).sum() == 90 - left
    assert ((labels[:90] == GROUPS) | (labels[:90] == -1)).all() and (labels[90:] == 2).all()


def test_the_parameters_are_saved_and_label_another_table(ui, choose_file, monkeypatch, tmp_path):
    ui.tab.open_file(clean(tmp_path), ask=False)
    fit = ui.rest().fit
    _, parameters, another = ui.tab.export_actions()
    choose_file(tmp_path / "fit.json")
    parameters.trigger()
    ui.rest()
    assert json.loads((tmp_path / "fit.json").read_text())["means"] == fit.mixture.means.tolist()

    choose_file(tmp_path / "out.csv")
    (tmp_path / "new.csv").write_text("width,length\n0.1,16.2\n8.3,7.9\n0.5,-0.2\n")
    monkeypatch.setattr(dialogs, "ask_open", lambda *_: tmp_path / "new.csv")
    another.trigger()
    ui.rest()
    lines = (tmp_path / "out.csv").read_text().splitlines()
    assert [row["label"] for row in csv.DictReader(lines)] == ["2", "1", "0"]
    (tmp_path / "new.csv").write_text("height,length\n0.1,16.2\n8.3,7.9\n")
    another.trigger()
    ui.rest()
    assert "no column “width”" in ui.tab.message.text()


def test_failures_are_told_in_place_and_lose_nothing(ui, choose_file, tmp_path):
    before = ui.rest()
    (tmp_path / "words.csv").write_text("a,b\nx,y\nu,v\n")
    ui.tab.open_file(tmp_path / "words.csv", ask=False)
    assert ui.rest() is before and not ui.tab.undo.isEnabled()
    assert "words.csv" in ui.window.banner.notice.text()

    choose_file(tmp_path / "missing" / "out.csv")
    click(ui.tab.save)
    ui.rest()
    assert "does not exist" in ui.tab.message.text()
    saved = choose_file(tmp_path / "out.csv")
    choose(ui.tab.message, "Save as…")
    ui.rest()
    assert saved.exists() and not ui.tab.message.isVisible()

    ui.tab.open_file(clean(tmp_path, VALUES[:6]), ask=False)
    fitted = ui.rest()
    type_into(ui.page.fit.fewest, 9)
    click(ui.page.fit.search)
    ui.rest()
    assert "6 distinct rows" in ui.picture.complaint.text()
    choose(ui.picture.complaint, "Choose automatically")
    assert ui.rest().fit and ui.page.fit.fewest.value() == 1
    click(ui.tab.undo)
    click(ui.tab.undo)
    assert ui.rest().fit is fitted.fit and not ui.picture.complaint.isVisible()


def test_several_files_are_one_table_whose_shares_are_a_click_away(ui, tmp_path):
    ui.tab.open_files([clean(tmp_path, VALUES[n::2], f"{n}.csv") for n in range(2)], ask=False)
    shown = ui.rest()
    assert (shown.fit.k, len(shown.data.observations.sample_names)) == (3, 2)
    click(ui.page.source.samples)
    ui.rest()
    assert ui.tab.state().page == "inference" and ui.tab.inference.pages["samples"].answer
