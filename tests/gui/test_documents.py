"""Projects, from the window's side."""

import subprocess
import sys
import time
from dataclasses import is_dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage

import resources
from engine.editing.document import Document
from engine.project import read_project, write_project
from engine.symbolic.gallery import example
from gui import dialogs, recent, sections
from gui.clustering.tab import TabState
from gui.derivation.form.draft import Draft
from gui.derivation.tab import DerivationState
from gui.pages import TITLES
from tests import schema
from tests.engine.test_schema import FIXTURES
from tests.gui.clustering.hand import choose
from tests.gui.impatient import pump, wait_for, write_table

pytestmark = pytest.mark.slow
VERSION_1 = Path(__file__).parents[1] / "data" / "version-1.emproject"
ABO = resources.FOLDER / "models" / "abo.toml"


def pictures(window, settle):
    seen = {}
    for name in TITLES:
        window.show_tab(name)
        settle(window, name)
        if focused := window.focusWidget():
            focused.clearFocus()
        pump(0.1)
        settle(window, name)
        image = window.pages.grab().toImage().convertToFormat(QImage.Format.Format_Grayscale8)
        seen[name] = np.frombuffer(image.constBits(), np.uint8).astype(int)
    return seen


@pytest.mark.parametrize("kind", ["model", "table"])
def test_a_project_reopens_to_the_same_pictures_without_its_sources(
    kind, open_window, settle, choose_file, tmp_path, qtbot
):
    first = open_window()
    table = write_table(tmp_path / "samples.csv", 300, 2)
    for source in (table, ABO) if kind == "model" else (ABO, table):
        first.documents.open(source, ask=False)
        settle(first)
    before = pictures(first, settle)
    path = choose_file(tmp_path / "work.emproject")
    qtbot.keyClick(first, Qt.Key.Key_S, Qt.KeyboardModifier.ControlModifier)
    settle(first)
    assert not first.isWindowModified()
    table.unlink()

    second = open_window()
    second.documents.open(path)
    settle(second)
    assert (second.session.kind, second.pages.name) == (kind, "clustering")
    after = pictures(second, settle)
    for name in TITLES:
        assert np.mean(abs(before[name] - after[name]) > 40) < 0.002, name
    assert not second.isWindowModified()
    assert recent.recent()[0] == path


def test_a_project_starts_no_study_out_of_sight(open_window, settle, choose_file, tmp_path):
    window = open_window("derivation", "accuracy", "clustering")
    window.session.choose("table")
    path = choose_file(tmp_path / "work.emproject")
    window.documents.save()
    window.documents.open(path)
    settle(window)
    assert window.documents.path == path and window.pages.tabs["accuracy"].state().table is None


def test_a_version_1_project_opens_whole(open_window, settle):
    window = open_window()
    window.documents.open(VERSION_1)
    settle(window, *TITLES)
    assert window.documents.path == VERSION_1
    assert window.session.derivation.findings.estimate[0] == pytest.approx((15 + 53809**0.5) / 394)
    assert window.session.mixture.table.values.shape == (300, 2)
    assert sorted(window.session.mixture.mixture.means[:, 0].round()) == [0, 7, 14]


@pytest.mark.parametrize("path", FIXTURES, ids=lambda path: path.stem)
def test_every_version_1_project_shows_its_own_results(path, open_window, settle):
    """Nothing is dropped, nor quietly worked out again."""
    window = open_window()
    window.documents.open(path)
    settle(window)
    assert (window.documents.path, window.banner.notice.text()) == (path, "")
    stored = read_project(path, schema.sections())
    for name, tab in window.pages.tabs.items():
        window.show_tab(name)
        settle(window, name)
        assert tab.report()
        assert not arrays_in(stored[name]).keys() - arrays_in(tab.state()).keys(), name


def arrays_in(value):
    if isinstance(value, np.ndarray):
        return {value.tobytes(): value}
    if is_dataclass(value):
        value = vars(value)
    items = value.values() if isinstance(value, dict) else value if isinstance(value, tuple) else ()
    return {key: array for item in items for key, array in arrays_in(item).items()}


def test_impatience_cannot_leave_a_project_half_open(open_window, settle):
    window = open_window()
    window.documents.open(ABO)
    settle(window)
    window.documents.open(VERSION_1)
    wait_for(lambda: not window.session.runner.cancellable)
    window.session.runner.cancel_visible()
    settle(window)
    assert window.documents.path == VERSION_1
    assert "linkage" in window.session.model.title


def one_group(folder):
    np.savetxt(
        folder / "one.csv", np.random.default_rng(0).normal(size=90), header="x", comments=""
    )
    return folder / "one.csv"


@pytest.mark.parametrize("kind", ["model", "table"])
def test_a_project_saved_in_the_middle_of_a_change_opens(kind, open_window, settle, tmp_path):
    window = open_window()
    window.documents.open(ABO if kind == "model" else one_group(tmp_path), False)
    settle(window)
    settle(window, "iteration", "accuracy")
    window.documents.path = path = tmp_path / "work.emproject"
    tabs = window.pages.tabs
    if kind == "model":
        tabs["derivation"].form.load(Draft.of(example("moon")), "opening a model")
    else:
        tabs["clustering"].restore(read_project(VERSION_1, {"clustering": TabState})["clustering"])
    window.documents.save()
    settle(window)

    other = open_window()
    other.documents.open(path)
    settle(other)
    settle(other, "accuracy")
    assert other.documents.path == path
    assert len(other.pages.tabs["accuracy"].results.plan.truth) == (1 if kind == "model" else 5)


@pytest.mark.parametrize("valid", [False, True])
def test_a_project_shows_no_study_of_another_model(valid, open_window, settle, tmp_path):
    window = open_window()
    window.documents.open(ABO)
    settle(window)
    settle(window, "accuracy")
    draft = Draft.of(example("moon"))
    state = DerivationState(draft if valid else replace(draft, cells=(("x", "1 +"),)))
    path = tmp_path / "work.emproject"
    list(write_project(path, sections.taken(window.session, window.pages) | {"derivation": state}))
    window.documents.open(path)
    settle(window)
    settle(window, "accuracy")
    results = window.pages.tabs["accuracy"].results
    assert window.documents.path == path
    assert results.fields == ("p",) if valid else results is window.session.model is None


def test_a_table_without_a_fit_shows_no_results_of_the_last_one(open_window, settle):
    window = open_window("clustering", "accuracy")
    window.session.choose("table")
    workspace, accuracy = window.pages.tabs["clustering"].workspace, window.pages.tab
    wait_for(lambda: accuracy.results)
    workspace.reset(Document(workspace.document.data, workspace.document.settings))
    settle(window)
    assert window.session.problem is None and accuracy.results is None


def test_the_theory_waits_for_a_fit_and_returns_with_it(open_window, settle):
    window = open_window("clustering", "derivation")
    window.session.choose("table")
    settle(window)
    workspace, reader = window.pages.tabs["clustering"].workspace, window.pages.tab.theory.reader
    fitted = workspace.document
    workspace.reset(Document(fitted.data, fitted.settings))
    settle(window)
    assert reader.derivation is None and "Clustering tab" in reader.notice.text()
    workspace.reset(fitted)
    settle(window)
    assert fitted.fit.structure in reader.derivation.title and not reader.notice.text()


def test_a_damaged_project_leaves_the_open_work_alone(open_window, settle, tmp_path):
    window = open_window()
    problems = window.session.model, window.session.mixture
    whole = VERSION_1.read_bytes()
    (tmp_path / "cut.emproject").write_bytes(whole[: len(whole) // 2])
    window.documents.open(tmp_path / "cut.emproject")
    settle(window)
    assert "cut.emproject is damaged" in window.banner.notice.text()
    assert (window.session.model, window.session.mixture) == problems


def test_closing_asks_and_a_failed_save_keeps_the_window(
    open_window, settle, choose_file, tmp_path, monkeypatch
):
    window = open_window("derivation")
    assert not window.isWindowModified()
    window.documents.open(ABO)
    settle(window)
    monkeypatch.setattr(dialogs, "ask_unsaved", lambda parent: "cancel")
    assert not window.close()

    monkeypatch.setattr(dialogs, "ask_unsaved", lambda parent: "save")
    choose_file(tmp_path / "no such folder" / "work.emproject")
    window.close()
    settle(window)
    assert window.isVisible()
    assert window.isWindowModified()
    assert "work.emproject" in window.banner.notice.text()

    path = choose_file(tmp_path / "work.emproject")
    window.close()
    settle(window)
    assert path.exists()
    assert not window.isVisible()


KILLED_AT_WORK = """
import pathlib, sys
from gui import application, places, recovery
places.recovery_folder = lambda: pathlib.Path(sys.argv[1])
recovery.AUTOSAVE_MS = 10
application.run(pathlib.Path(sys.argv[2]))
"""


def test_unsaved_work_is_offered_back_after_a_kill(
    open_window, settle, own_home, qtbot, monkeypatch
):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(own_home))
    process = subprocess.Popen([sys.executable, "-c", KILLED_AT_WORK, own_home, ABO])
    while not list(own_home.glob("unsaved-*.emproject")) and process.poll() is None:
        time.sleep(0.05)
    process.kill()
    process.wait()

    window = open_window()
    window.documents.offer_recovery()
    choose(window.documents.recovery_offer, "Recover it")
    settle(window)
    assert "ABO" in window.session.model.title
    assert window.isWindowModified()
    window.close()
    assert not list(own_home.glob("unsaved-*.emproject"))
