"""Groups named, coloured, ordered and joined, and their numbers taken out."""

import csv

import numpy as np
import pytest
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QApplication, QColorDialog, QInputDialog

from engine.data import laboratory
from engine.plots.sketch import Line
from gui.export.blocks import Grid, Methods
from tests.gui.clustering.hand import click, pick, submenu
from tests.gui.clustering.test_files import VALUES, accept_preview, clean

pytestmark = pytest.mark.slow


def choose(ui, group, *texts):
    ui.picture.select(group)
    menu = ui.page.group_menu
    menu.fill()
    for text in texts:
        (action,) = [each for each in menu.actions() if each.text() == text]
        menu = submenu(menu, action)
    action.trigger()
    return ui.rest()


def copied(ui):
    ui.page.tables.table.copy(everything=True)
    return list(csv.DictReader(QApplication.clipboard().text().splitlines(), delimiter="\t"))


def test_a_name_colour_and_order_reach_every_table_and_export(ui, choose_file, tmp_path):
    ui.tab.open_file(clean(tmp_path), ask=False)
    ui.rest()
    choose(ui, 1, "Rename…")
    (dialog := ui.page.findChild(QInputDialog)).setTextValue("=Sick & <b>")
    dialog.accept()
    ui.rest()
    choose(ui, 1, "Colour…")
    (dialog := ui.page.findChild(QColorDialog)).setCurrentColor(QColor("#123456"))
    dialog.accept()
    ui.rest()
    choose(ui, 1, "Move up")
    assert (ui.plot.display.colours[0], ui.plot.display.names[0]) == ("#123456", "1 =Sick & <b>")
    fitted = ui.window.session.mixture
    assert (fitted.group_names[0], fitted.colours[0]) == ("=Sick & <b>", "#123456")
    assert fitted.mixture.means[0] == pytest.approx([8, 8], abs=0.5)
    assert next(b for b in ui.tab.report() if isinstance(b, Grid)).rows[0][0] == "=Sick & <b>"
    path = choose_file(tmp_path / "out.csv")
    click(ui.tab.save)
    ui.rest()
    row = list(csv.DictReader(path.read_text().splitlines()))[1]
    assert (row["label"], row["cluster"]) == ("0", "'=Sick & <b>")


def test_groups_are_joined_and_split_by_hand_and_the_report_says_so(ui):
    before = ui.rest()
    joined = choose(ui, 0, "Join with", "Group 3")
    assert (ui.page.result.heading.text(), ui.page.result.verdict.text()) == ("3 groups", "By hand")
    assert joined.tally.sizes.sum() == 400 and len(ui.plot.sketch.grips.centres) == 3
    (methods,) = [block.text for block in ui.tab.report() if isinstance(block, Methods)]
    assert "3 groups from 4 components" in methods and "by hand" in methods
    parted = choose(ui, 0, "Split into its 2 components")
    assert parted.tally.sizes.tolist() == before.tally.sizes.tolist()
    assert choose(ui, 0, "Split in two").fit.k == 5


def test_shares_and_methods_account_for_every_row(ui, choose_file, tmp_path):
    values = VALUES.copy()
    values[4, 1], values[7], values[9, 0] = 9000, np.nan, np.nan
    ui.tab.open_file(clean(tmp_path, values), ask=False)
    shown = ui.rest()
    rows = copied(ui)
    assert sum(float(row["Rows"]) for row in rows) == 90 and rows[-1]["Group"] == "Empty"
    assert sum(float(row["Share"]) for row in rows[:-1]) == pytest.approx(1)
    assert (rows[-2]["Group"], float(rows[-2]["Share"])) == ("Set aside", pytest.approx(1 / 89))
    mean = [float(rows[0][f"Mean length{end}"]) for end in (", lower", "", ", upper")]
    assert mean[0] < mean[1] == pytest.approx(shown.fit.mixture.means[0, 0], rel=1e-10)
    assert mean[1] < mean[2]
    (methods,) = [block for block in ui.tab.report() if isinstance(block, Methods)]
    assert "to 88 rows" in methods.text and "Missing values, in 1 row" in methods.text
    assert len(methods.references) == 5
    path = choose_file(tmp_path / "groups.csv")
    ui.page.tables.table.save()
    ui.rest()
    assert list(csv.DictReader(path.read_text().splitlines())) == rows


def test_length_frequencies_become_age_classes_over_their_histogram(ui, tmp_path):
    ((name, text),) = laboratory.length_frequencies().items()
    (tmp_path / name).write_text(text)
    pick(ui.page.fit.family, "auto")
    ui.tab.open_file(tmp_path / name)
    accept_preview(ui)
    rows = copied(ui)
    assert [float(row["Share"]) for row in rows] == pytest.approx([0.45, 0.35, 0.2], abs=0.03)
    assert [float(row["Mean Length (cm)"]) for row in rows] == pytest.approx([18, 31, 43], abs=0.5)
    sketch = ui.plot.sketch
    bars = np.vstack([s.points for s in sketch.shapes if isinstance(s, Line) and s.fill])
    counts = [int(line.split(",")[1]) for line in text.splitlines()[1:]]
    assert sketch.labels == ("Length (cm)", "Count") and len(sketch.grips.centres) == 3
    assert np.nanmax(bars[:, 1]) == pytest.approx(max(counts), rel=0.01)
