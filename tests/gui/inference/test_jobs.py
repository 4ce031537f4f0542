"""A scientist's jobs from file to table and figure, with the command line's numbers."""

import csv

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from engine.data import laboratory
from gui.export.blocks import Grid, Methods, Picture
from tests.gui.clustering.hand import click, type_into

pytestmark = pytest.mark.slow


class Scientist:
    def __init__(self, window, settle, choose_file, folder):
        self.window, self.tab = window, window.pages.tabs["clustering"]
        self.wait, self._choose_file, self.folder = lambda: settle(window), choose_file, folder

    @property
    def panel(self):
        return self.tab.inference

    def open(self, files):
        paths = [self.folder / name for name in files]
        for path in paths:
            path.write_text(files[path.name], encoding="utf-8")
        self.tab.open_files(paths)
        self.wait()
        QTest.keyClick(self.tab.page.importer, Qt.Key.Key_Return)
        self.wait()
        return paths

    def ask(self, topic):
        self.tab.turn_to("inference")
        self.wait()
        click(self.panel.topics.buttons[topic])
        self.wait()
        return self.panel.page

    def saved(self, card):
        """The table's rows as the Save button writes them."""
        path = self._choose_file(self.folder / "saved table.csv")
        click(card.save)
        self.wait()
        with path.open(encoding="utf-8-sig", newline="") as stream:
            return list(csv.reader(stream))[1:]


@pytest.fixture
def user(open_window, settle, choose_file, tmp_path):
    return Scientist(open_window("clustering"), settle, choose_file, tmp_path)


def numbers(cells):
    return [float(cell) for cell in cells if cell not in ("", "–")]


def legend(plot):
    return [shape.legend for shape in plot.sketch.shapes if shape.legend]


def test_serology(user, command):
    expected = command("cluster", *user.open(laboratory.serology()), "--intervals")
    page = user.ask("shares")
    share, low, high = numbers(user.saved(page.cards[0])[1][1:])
    assert [share, low, high] == pytest.approx(
        [expected["weights"][1], *expected["weight_intervals"][1]]
    )
    assert low < 0.25 < high < low + 0.12
    (cutoff,), (row,) = expected["cutoffs"], user.saved(page.cards[1])
    assert numbers(row[1:5]) == pytest.approx(
        [cutoff[key] for key in ("value", "lower", "upper", "sensitivity")]
    )
    # The generating curves cross at 0.92.
    assert cutoff["lower"] < 0.92 < cutoff["upper"] and cutoff["specificity"] > 0.97
    assert "Cut-off, with 95% interval" in legend(page.plot)


def test_a_questionnaire(user, command):
    expected = command("cluster", *user.open(laboratory.questionnaire()), "--test-k", 19)
    page = user.ask("count")
    type_into(user.panel.resamples, 19)
    click(user.panel.test)
    user.wait()
    rows = user.saved(page.cards[0])
    assert [float(row[3]) for row in rows] == pytest.approx(
        [each["bic"] for each in expected["by_k"]]
    )
    assert numbers(row[-1] for row in rows) == pytest.approx(
        [each["p"] for each in expected["lrt"]]
    )
    assert expected["k"] == 3 and [each["p"] for each in expected["lrt"][:2]] == [0.05, 0.05]

    page = user.ask("compare")
    age = expected["comparisons"]["Age"]
    assert numbers(user.saved(page.cards[0])[0][1:10:3]) == pytest.approx(age["means"])
    assert sorted(age["means"]) == pytest.approx([36, 46, 52], abs=1.5) and age["p"] < 1e-6
    QTest.keyClick(page.choice, Qt.Key.Key_Down)
    assert page.plot.sketch.labels[0] == "Sex"
    blocks = user.tab.report()
    assert "BCH" in "".join(block.text for block in blocks if isinstance(block, Methods))
    assert any(isinstance(block, Grid) and "ICL" in block.headers for block in blocks)
    assert any(isinstance(block, Picture) and block.figure is page.plot for block in blocks)


def test_ten_cytometry_files_and_a_bad_one(user, command):
    files = laboratory.cytometry() | {"broken.csv": "nothing to see\n"}
    expected = command("cluster", *user.open(files))
    assert "broken.csv" in " ".join(expected["notes"])
    page = user.ask("samples")
    rows = user.saved(page.cards[0])
    assert [row[0] for row in rows] == [each["name"] for each in expected["samples"]]
    shares = np.array([each["shares"] for each in expected["samples"]])
    assert np.array([numbers(row[2 : 2 + expected["k"]]) for row in rows]) == pytest.approx(shares)
    helpers = shares[:, np.array(expected["means"])[:, 0] > 1000].sum(axis=1)
    assert [helpers[:5].mean(), helpers[5:].mean()] == pytest.approx([0.5, 0.25], abs=0.05)
    assert legend(page.plot)[:3] == ["Group 1", "Group 2", "Group 3"]


def two_groups():
    values = np.random.default_rng(0).normal(size=(120, 2)) + 9 * (np.arange(120) % 2)[:, None]
    return {"two.csv": "a,b\n" + "".join(f"{x:.3f},{y:.3f}\n" for x, y in values)}


def test_any_clustering_can_be_checked_and_a_project_asks_the_same_again(
    user, command, choose_file
):
    expected = command("cluster", *user.open(two_groups()), "--stability")
    page = user.ask("stability")
    assert numbers(row[1] for row in user.saved(page.cards[0])) == pytest.approx(
        expected["stability"]
    )
    assert min(expected["stability"]) > 0.95 and "Data" in legend(page.plot)
    QTest.keyClick(page.choice, Qt.Key.Key_Down)
    before = page.answer.summaries

    path = choose_file(user.folder / "two.emproject")
    user.window.documents.save_as()
    user.wait()
    user.tab.open_example("Iris")
    user.wait()
    user.window.documents.open(path)
    user.wait()
    page = user.panel.page
    assert (
        page.isVisible() and page.answer.summaries == before and page.plot.sketch.labels[0] == "a"
    )


def test_what_a_topic_lacks_comes_with_a_button_and_cancelled_work_can_be_resumed(user):
    user.open(two_groups())
    page = user.ask("count")
    type_into(user.panel.resamples, 100_000)
    click(user.panel.test)
    user.window.session.runner.cancel_visible()
    user.wait()
    assert page.retry.isVisible() and not page.report()
    click(user.ask("compare").remedy)
    assert user.tab.page.importer.isVisible()
    user.tab.page.importer.reject()
