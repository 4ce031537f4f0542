from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import Qt

from engine.data.scenes import Scene, generate
from engine.families.mixture import Mixture
from engine.mixture.dataset import as_columns
from engine.project import read_project, write_project
from engine.studies.subject import FittedTable
from gui.clustering.starts.panel import StartsPanel
from gui.clustering.starts.state import State, StudyChoices
from gui.export.blocks import Grid, Picture
from gui.session import Session

pytestmark = pytest.mark.slow
LEFT = Qt.MouseButton.LeftButton
FEW = State(StudyChoices(scene=Scene(size=160), trials=6))


class User:
    def __init__(self, qtbot, state):
        self.qtbot, self.session = qtbot, Session()
        self.panel = StartsPanel(self.session)
        self.edits = []
        self.panel.edited.connect(lambda: self.edits.append(True))
        qtbot.addWidget(self.panel)
        self.panel.restore(state)
        self.panel.resize(1340, 620)
        self.panel.show()

    def wait(self):
        for _ in range(2):
            self.qtbot.waitUntil(lambda: self.session.runner.idle, timeout=300_000)
            self.panel.finish()

    def click(self, widget):
        self.qtbot.mouseClick(widget, LEFT)
        self.wait()

    def click_at(self, chart, x, y):
        self.qtbot.mouseClick(
            chart.viewport(), LEFT, pos=chart.to_widget(np.array([x, y])).toPoint()
        )
        self.wait()

    def type(self, spin, text):
        spin.selectAll()
        self.qtbot.keyClicks(spin, text)
        self.qtbot.keyClick(spin, Qt.Key.Key_Return)

    @property
    def replayed(self):
        replay = self.panel.trials.pane.replay
        return replay.index, replay.rival, replay.start


@pytest.fixture
def visit(qtbot, caplog):
    users = []

    def make(state=FEW):
        users.append(User(qtbot, state))
        users[-1].wait()
        return users[-1]

    yield make
    for user in users:
        user.panel.hide()
        user.session.runner.cancel_all()
        user.wait()
    assert not [record for record in caplog.get_records("call") if record.name == "gui.jobs"]


def test_it_opens_on_the_papers_experiment_with_the_commands_numbers(visit, command):
    user = visit(State())
    table = user.panel.trials.table.model()
    shown = {table.index(r, 0).data(): table.index(r, 1).data() for r in range(table.rowCount())}
    random = command("compare")["starts"]["random"]
    assert shown["EM from random"] == f"{random['successes']} of 50"
    assert user.replayed == (random["well"].index(False), "kmeans_alone", "random")
    assert not user.edits


def test_a_click_or_a_key_replays_a_trial(visit, qtbot):
    user = visit()
    chart, pane = user.panel.trials.chart, user.panel.trials.pane
    user.click_at(chart, 4, -4)
    assert user.replayed == (3, "kmeans_alone", "kmedoids")
    display, replay = pane.views[1].display, pane.replay
    assert display.mixture is replay.frames[-1].mixture
    np.testing.assert_array_equal(display.true_means, replay.case.reference.means)
    np.testing.assert_array_equal(display.initial_means, replay.frames[0].mixture.means)
    user.click(pane.transport.first)
    assert pane.views[1].display.mixture is replay.frames[0].mixture
    for key in (Qt.Key.Key_Right, Qt.Key.Key_Down, Qt.Key.Key_Down):
        qtbot.keyClick(chart, key)
    user.wait()
    assert user.replayed == (4, "kmeans_alone", "auto")
    user.click_at(chart, 1, -1)
    assert user.replayed == (0, "kmedoids_alone", "auto")


def test_a_figure_of_the_paper_is_found(visit, qtbot):
    user = visit()
    menu = user.panel.controls.figures
    menu.popup(user.panel.pos())
    qtbot.keyClick(menu, "8")
    user.wait()
    alone, em = user.panel.trials.pane.views
    assert (alone.title.endswith("poorly"), em.title.endswith("well")) == (True, True)
    assert em.kind == "space"


def test_edits_rerun_faults_show_in_place_and_cancel_keeps_what_is_done(visit, qtbot):
    user = visit()
    panel, controls = user.panel, user.panel.controls
    user.type(controls.fields["size"], "10")
    user.wait()
    assert "needs from 16" in panel.notice.text()
    assert (panel.study, panel.trials.pane.replay) == (None, None)
    user.type(controls.fields["size"], "200")
    user.type(controls.trials, "1000")
    qtbot.waitUntil(lambda: bool(panel.study and panel.study.trials), timeout=60_000)
    assert controls.run.text() == "Cancel"
    user.click(controls.run)
    assert panel.notice.text() == f"Stopped: {len(panel.study.trials)} of 1000 trials done."
    assert panel.trials.pane.replay.case.table.values.shape == (200, 2)


def test_a_setting_of_a_sweep_opens_its_trials(visit):
    user = visit(State(StudyChoices(scene=Scene(size=80), trials=1)))
    panel = user.panel
    user.click(panel.page.buttons["sweeps"])
    assert [sweep.progress for sweep in panel.sweeps] == [1, 1, 1]
    user.click_at(panel.sweep_page.charts[0], 3, 50)
    assert (panel.page.value(), panel.trials.pane.replay.case.reference.k) == ("trials", 6)
    assert "number of clusters 6" in panel.notice.text()
    assert sum(isinstance(block, Picture) for block in panel.report()) == 6


@pytest.mark.parametrize("columns", [1, 5])
def test_the_users_own_table(visit, columns):
    user = visit()
    panel = user.panel
    user.click(panel.controls.source.buttons["table"])
    assert "no fitted table" in panel.notice.text()
    sample = generate(Scene(columns, 3, 8, size=150))
    fitted = Mixture(sample.truth.weights, sample.truth.means, sample.truth.covariances)
    problem = FittedTable("mine", as_columns(sample.points), "EEE", fitted)
    user.session.publish(problem)
    user.click(panel.controls.run)
    assert (panel.study.design.table.variant, len(panel.study.trials)) == ("EEE", 6)
    np.testing.assert_array_equal(panel.trials.pane.replay.case.table.values, sample.points)
    user.session.publish(replace(problem, variant="VVV"))
    assert "has changed" in panel.notice.text()


def test_a_project_shows_the_same_without_running_again(visit, tmp_path, monkeypatch):
    user = visit()
    user.click_at(user.panel.trials.chart, 2, -3)
    user.click(user.panel.trials.pane.transport.back)
    user.click(user.panel.trials.detail.buttons["paper"])
    list(write_project(tmp_path / "p.emproject", {"starts": user.panel.state()}))
    state = read_project(tmp_path / "p.emproject", {"starts": State})["starts"]
    monkeypatch.setattr("gui.clustering.starts.work.studying", None)
    monkeypatch.setattr("gui.clustering.starts.work.replaying", None)
    again = visit(state)

    def seen(panel):
        grids = [block for block in panel.report() if isinstance(block, Grid)]
        return (
            grids,
            panel.trials.pane.step.text(),
            panel.trials.detail.value(),
            panel.notice.text(),
        )

    assert (seen(again.panel), again.replayed) == (seen(user.panel), user.replayed)
    assert not again.edits


def test_the_trials_are_exported(visit, choose_file, tmp_path):
    user = visit()
    path = choose_file(tmp_path / "trials.csv")
    user.panel.export_actions()[0].trigger()
    user.wait()
    assert len(path.read_text().splitlines()) == 1 + 6 * 6
