import multiprocessing
import subprocess
import sys
from pathlib import Path

import pytest
from PySide6.QtCore import QEvent

import main
from engine.symbolic import jobs
from gui.window import Window
from tests.gui.impatient import pump

pytestmark = pytest.mark.slow


def test_a_project_restores_the_same_picture_without_deriving(
    user, choose_file, tmp_path, monkeypatch
):
    def picture():
        user.finish()
        user.window.header.tabs.setFocus()
        pump(0.05)
        return [part.grab().toImage() for part in (user.form, user.tab.reader, user.tab.checker)]

    def save(name):
        path = choose_file(tmp_path / f"{name}.emproject")
        user.window.documents.save_as()
        return path, picture()

    user.click(user.tab.checker.demonstrations[0])
    user.click(user.tab.reader.notation.buttons["numbers"])
    user.type(user.field("observed", 0, 2), "70")
    user.click_entry(user.session.derivation.steps[2].key)
    valid = save("valid")
    user.type(user.field("cells", 2, 1), "1/2 - (p")
    half_typed = save("half-typed")
    user.choose_example("moon-120")

    monkeypatch.delattr(jobs, "derive")
    monkeypatch.delattr(jobs, "check_formula")
    for path, before in (half_typed, valid):
        user.window.documents.open(path)
        user.wait()
        assert picture() == before, path.name
        assert user.estimate == pytest.approx([4 * 70 / 107 - 2])
        assert not user.window.documents.modified


def test_cancel_kill_and_time_limit(user, qtbot, monkeypatch):
    reader = user.tab.reader
    user.type(user.field("observed", 0, 2), "70", wait=False)
    user.press("Esc")
    assert "cancelled" in reader.notice.text()
    assert user.view.faded

    for child in multiprocessing.active_children():
        if child.pid in (user.tab.service.pid, user.tab.typesetter.service.pid):
            child.kill()
    user.click(reader.resume)
    user.click(reader.notation.buttons["numbers"])
    user.finish()
    assert user.estimate == pytest.approx([4 * 70 / 107 - 2])
    assert all(user.tab.typesetter.drawings.values())
    assert not reader.notice.isVisible()

    stream, late = user.tab.service.stream, [jobs.TimeLimitError("Too late.")]

    def slow_once(task, *arguments, **options):
        if task.endswith("work_through") and late:
            raise late.pop()
        return stream(task, *arguments, **options)

    monkeypatch.setattr(user.tab.service, "stream", slow_once)
    user.type(user.field("observed", 0, 2), "71")
    assert "time limit" in reader.notice.text()
    assert user.estimate == pytest.approx([4 * 71 / 108 - 2])
    user.click(reader.resume)
    user.wait()
    assert not any(step.timed_out for step in user.session.derivation.steps)


def test_the_children_end_with_the_window(qapp, qtbot):
    window = Window(["derivation"])
    qtbot.waitUntil(lambda: window.pages.ready, timeout=60_000)
    tab, runner = window.pages.tabs["derivation"], window.session.runner
    runner.cancel_all()
    qtbot.waitUntil(lambda: runner.idle, timeout=60_000)
    children = {tab.service.pid, tab.typesetter.service.pid}
    window.deleteLater()
    qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    assert not children & {child.pid for child in multiprocessing.active_children()}


def test_screenshot_refuses_a_bad_model_and_never_imports_sympy(tmp_path):
    (tmp_path / "bad.toml").write_text(
        '[parameters]\np = {start = 0.5}\n[cells]\na = "p"\nb = "1/2"\n'
        '[observed]\ny = {cells = ["a", "b"], count = 3}\n'
    )
    program = (
        "import sys, main; status = main.main(sys.argv[1:]);"
        "print(sorted({'sympy', 'ziamath'} & set(sys.modules))); sys.exit(status)"
    )
    words = [
        "screenshot",
        "--tab",
        "derivation",
        "--open",
        tmp_path / "bad.toml",
        tmp_path / "a.png",
    ]
    ended = subprocess.run(
        [sys.executable, "-c", program, *words],
        cwd=Path(main.__file__).parent,
        capture_output=True,
        text=True,
    )
    assert (ended.returncode, ended.stdout) == (2, "[]\n")
    assert "[cells]" in ended.stderr
    assert "Traceback" not in ended.stderr
