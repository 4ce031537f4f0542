"""Nothing is replaced, dropped or half written without a question."""

import os
import shutil
import sys
import threading
from pathlib import Path

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QLineEdit, QWidget

import resources
from engine.editing.document import Document
from engine.errors import InputError
from engine.files import write_bytes
from gui import dialogs, pages
from tests.gui.clustering.hand import choose
from tests.gui.impatient import pump, wait_for, write_table

pytestmark = pytest.mark.slow
DATA = Path(__file__).parents[1] / "data"
MODELS = resources.FOLDER / "models"
CONTROL = Qt.KeyboardModifier.ControlModifier


@pytest.fixture
def saved(open_window, settle, tmp_path):
    """A window on a project of its own, which holds Moon's model."""
    window = open_window("derivation")
    window.documents.open(Path(shutil.copy(DATA / "version-1-cells.emproject", tmp_path)))
    settle(window)
    assert "Moon" in window.session.model.title
    return window


@pytest.fixture
def other(tmp_path):
    """A project with the linkage model."""
    return Path(shutil.copy(DATA / "version-1.emproject", tmp_path / "other.emproject"))


def test_saving_during_a_restore_leaves_the_earlier_project_alone(saved, other, settle, qtbot):
    first = saved.documents.path
    before = first.read_bytes()
    saved.documents.open(other)
    wait_for(lambda: not saved.session.runner.cancellable)
    qtbot.keyClick(saved, Qt.Key.Key_S, CONTROL)
    settle(saved)
    assert (saved.documents.path, first.read_bytes()) == (other, before)


def test_nothing_can_be_typed_or_undone_that_the_restore_would_drop(saved, other, settle):
    saved.documents.open(MODELS / "abo.toml")
    settle(saved)
    saved.documents.open(other)
    while not (saved.session.model and "linkage" in saved.session.model.title):
        assert not any(field.isEnabled() for field in saved.pages.findChildren(QLineEdit))
        assert not saved.undo_group.canUndo()
        pump(0)
    settle(saved)
    assert saved.pages.isEnabled()


@pytest.mark.parametrize("replace", [False, True])
def test_an_added_ending_is_checked_too(replace, qtbot, tmp_path, monkeypatch):
    (taken := tmp_path / "trial 1.5.emproject").touch()
    names, asked = ["trial 1.6", "trial 1.5"], []
    monkeypatch.setattr(QFileDialog, "exec", lambda _: True)
    monkeypatch.setattr(QFileDialog, "selectedFiles", lambda _: [str(tmp_path / names.pop())])
    monkeypatch.setattr(dialogs, "ask_replace", lambda _, told: asked.append(told) or replace)
    chosen = dialogs.ask_save(QWidget(), "Save", "trial", dialogs.PROJECTS)
    assert chosen == (taken if replace else tmp_path / "trial 1.6.emproject")
    assert asked == ["trial 1.5.emproject already exists."]


def test_a_save_dialog_asks_again_if_given_a_source(open_window, tmp_path, monkeypatch):
    window, source = open_window("derivation"), write_table(tmp_path / "raw.csv", 5, 1)
    window.session.start_project(lambda: None, [source])
    refused, told = ["raw", "raw.csv"], []
    if sys.platform != "win32":  # There a link needs a privilege.
        (tmp_path / "link.csv").symlink_to(source)
        refused.append("link.csv")
    names = ["labels.csv", *refused]
    monkeypatch.setattr(QFileDialog, "exec", lambda _: True)
    monkeypatch.setattr(QFileDialog, "selectedFiles", lambda _: [str(tmp_path / names.pop())])
    monkeypatch.setattr(dialogs, "warn", lambda _, text: told.append(text))
    assert dialogs.ask_save(window.pages.tab, "Save", "x", {"CSV": ".csv"}).name == "labels.csv"
    assert len(told) == len(refused)


def test_a_failed_export_can_be_tried_again(open_window, settle, tmp_path):
    window, path = open_window("derivation"), tmp_path / "later" / "rows.csv"
    window.session.writer.write(path, lambda: write_bytes(path, b"rows"))
    settle(window)
    path.parent.mkdir()
    choose(window.banner, "Try again")
    settle(window)
    assert path.read_bytes() == b"rows" and not window.banner.isVisible()


def test_a_project_changed_elsewhere_is_replaced_only_on_request(saved, other, settle, monkeypatch):
    path = Path(shutil.copy(other, saved.documents.path))
    os.utime(path, (1, 1))
    for replace in (False, True):
        monkeypatch.setattr(dialogs, "ask_replace", lambda *_, answer=replace: answer)
        saved.documents.save()
        settle(saved)
        assert (path.read_bytes() != other.read_bytes()) == replace


def test_unrelated_work_leaves_the_saved_project(saved, settle, choose_file, tmp_path, monkeypatch):
    first = saved.documents.path
    before = first.read_bytes()
    saved.documents.mark_edited()
    for answer in ("cancel", "discard"):
        monkeypatch.setattr(dialogs, "ask_unsaved", lambda _, answer=answer: answer)
        saved.documents.open(MODELS / "abo.toml")
        settle(saved)
        assert ("ABO" in saved.session.model.title) == (answer == "discard")
    second = choose_file(tmp_path / "second.emproject")
    saved.documents.save()
    settle(saved)
    assert second.exists() and first.read_bytes() == before


def test_no_export_replaces_a_source_even_after_reopening(saved, open_window, settle, tmp_path):
    source = write_table(tmp_path / "Assay.csv", 10, 2)
    before, path = source.read_bytes(), saved.documents.path
    saved.session.start_project(lambda: None, [source])
    saved.documents.path = path
    saved.documents.save()
    settle(saved)
    later = open_window("derivation")
    later.documents.open(path)
    settle(later)
    for window in (saved, later):
        window.session.writer.write(source, lambda: [source.write_text("labels")])
        settle(window)
        assert "Assay.csv is the table" in window.banner.notice.text()
    assert source.read_bytes() == before


@pytest.mark.parametrize("choice", ["wait", "Keep working", "Close without it", "failure"])
def test_quitting_waits_for_an_export(choice, open_window, settle, tmp_path):
    window, path, release = open_window("derivation"), tmp_path / "slow.csv", threading.Event()

    def slowly():
        while not release.wait(0.01):
            yield
        if choice == "failure":
            raise InputError("The disk is full.")
        path.write_text("whole")

    window.session.writer.write(path, slowly)
    assert not window.close()
    assert "slow.csv" in window.documents.wait_notice.notice.text()
    if " " in choice:
        choose(window.documents.wait_notice, choice)
        wait_for(lambda: not window.documents.busy)
    if choice != "Close without it":
        release.set()
    settle(window)
    assert window.isVisible() == (choice in ("Keep working", "failure"))
    assert path.exists() == (choice in ("wait", "Keep working"))


def test_a_report_is_written_before_its_project_is_replaced(saved, other, settle, tmp_path):
    saved.exporter.save_report(tmp_path / "report.pdf")
    saved.documents.open(other)
    settle(saved)
    assert "Moon".encode("utf-16-be") in (tmp_path / "report.pdf").read_bytes()
    assert saved.documents.path == other


def test_escape_stops_other_work_before_a_file(open_window, settle, tmp_path):
    window = open_window("derivation")
    session, endless = window.session, lambda: iter(lambda: threading.Event().wait(0.005), 1)
    session.writer.write(tmp_path / "rows.csv", endless)
    session.job("Searching").start(endless, id)
    session.runner.cancel_visible()
    assert [job.title for job in session.runner.visible_jobs()] == ["Saving rows.csv"]
    session.runner.cancel_visible()
    settle(window)
    assert window.status.text.text() == "Stopped saving rows.csv"


def test_the_recovery_offer_outlives_other_messages(open_window, settle, own_home, other):
    shutil.copy(other, own_home / "unsaved-0.emproject")
    window = open_window("derivation")
    window.documents.offer_recovery()
    for path in (MODELS / "abo.toml", DATA / "version-1-cells.emproject", DATA / "absent.toml"):
        window.documents.open(path)
        settle(window)
    choose(window.documents.recovery_offer, "Recover it")
    settle(window)
    assert "linkage" in window.session.model.title and window.isWindowModified()
    assert not window.documents.recovery_offer.isVisible()


def test_a_tab_that_fails_to_load_blocks_nothing_else(
    open_window, settle, choose_file, other, tmp_path, monkeypatch
):
    def broken(name, load=pages._load):
        if name == "clustering":
            raise InputError("A file is damaged.")
        return load(name)

    with monkeypatch.context() as patch:
        patch.setattr(pages, "_load", broken)
        window = open_window("clustering", "derivation")
    assert "Clustering tab could not be loaded" in window.banner.notice.text()
    window.documents.open(MODELS / "abo.toml")
    settle(window)
    path = choose_file(tmp_path / "work.emproject")
    window.documents.save()
    settle(window)
    whole = open_window("clustering", "derivation")
    whole.documents.open(path)
    settle(whole)
    assert "ABO" in whole.session.model.title

    window.documents.open(other)
    settle(window)
    assert "linkage" in window.session.model.title
    assert window.documents.path is None and "as a copy" in window.banner.notice.text()


def test_a_new_project_starts_like_the_first(saved, settle):
    saved.documents.open(MODELS / "abo.toml")
    settle(saved)
    saved.documents.new()
    settle(saved)
    assert "Moon" in saved.session.model.title
    assert (saved.documents.path, saved.isWindowModified()) == (None, False)


def test_a_models_pins_are_saved_while_the_current_table_has_no_fit(
    open_window, settle, choose_file, tmp_path
):
    window = open_window("derivation", "clustering", "iteration")
    settle(window, "iteration")
    window.pages.tabs["iteration"].board.outcome.compare.click()
    settle(window, "iteration")
    workspace = window.pages.tabs["clustering"].workspace
    workspace.reset(Document(workspace.document.data, workspace.document.settings))
    window.session.choose("table")
    settle(window)
    assert window.session.problem is None
    path = choose_file(tmp_path / "unfitted.emproject")
    window.documents.save()
    settle(window)

    reopened = open_window("derivation", "clustering", "iteration")
    reopened.documents.open(path)
    settle(reopened)
    reopened.session.choose("model")
    settle(reopened, "iteration")
    assert len(reopened.pages.tabs["iteration"].scene.pins) == 1
