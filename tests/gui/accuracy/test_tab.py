"""The Accuracy tab, worked with mouse and keys."""

import csv
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from engine.plots.charts import reading
from engine.project import read_project, write_project
from engine.symbolic.gallery import NAMES
from engine.symbolic.results import Convergence, Derivation, Findings, Supremum
from gui.export.blocks import Methods, Picture
from tests.engine.studies.accuracy_models import FAMILY_TABLES, least_for_good
from tests.engine.studies.subjects import fitted_table
from tests.engine.studies.test_accuracy_command import EQUATION_28

pytestmark = pytest.mark.slow


def assert_full_and_within_the_window(user):
    for plot in user.tab.figures():
        assert plot.isVisible() and plot.sketch.shapes and not plot.sketch.message, plot.title
    assert (user.window.width(), user.window.height()) == (1366, 768)
    assert not user.complaints()


def test_the_papers_figures(user):
    user.open("moon")
    assert user.form.truth[0].text() == "0.52"
    assert user.tab.figures()[0].title == "Sampling error (RMSE)"
    assert 10 ** user.drawn("rmse")["Answer"][0, 0] == pytest.approx(user.tab.results.needed.n)
    user.click(user.tab.counts.buttons["rounded"])
    user.click(user.form.spacing.buttons["linear"])
    user.type(truth="1/2", first=100, last=120, iterations=10)
    drawn = user.drawn("estimate")
    assert drawn["Estimate"][:, 0].tolist() == list(range(100, 121))
    assert drawn["Estimate"][:, 1].round(3).tolist() == EQUATION_28
    assert drawn["No rounding error"][:, 0].tolist() == [104, 112, 120]
    assert reading(user.tab.board.plot("estimate").sketch, 103.2).splitlines() == [
        "Sample size n: 103",
        "Truth: 0.5",
        "Estimate: 0.524272",
    ]
    assert "Exact when 8 divides n" in user.tab.finding.text()
    assert user.tab.answer.text() == "For p within ±0.05 at 95% you need n ≥ 5,797."
    assert "nothing after 3 iterations" in user.tab.detail.text()
    bits, steps = (user.tab.board.plot(key).sketch.shapes[0].points for key in ("bits", "steps"))
    assert bits[10] == pytest.approx([10, 23.867], abs=1e-3) and steps[24].tolist() == [24, 11]

    user.click(user.tab.counts.buttons["sampled"])
    user.type(iterations="")
    n, logarithms = user.drawn("rmse")["EM"].T
    assert 10**logarithms == pytest.approx(np.sqrt(3.75 / n))
    assert user.tab.finding.text().startswith("Exact")
    user.step_down(user.form.level)
    user.type(margin="0.1")
    needed = least_for_good(lambda y, n: 4 * y / n - 2, 5 / 8, 0.5, 0.1, 0.99, range(2400, 3000))
    assert user.tab.answer.text() == f"For p within ±0.1 at 99% you need n ≥ {needed:,}."


@pytest.mark.parametrize("name", NAMES)
def test_every_gallery_model_agrees_with_sweep(user, command, name):
    user.open(name)
    if not user.session.model.model.is_exact:
        assert "you need about n" in user.tab.answer.text() and not user.tab.counts.isVisible()
        assert user.tab.report() and not user.window.banner.isVisible()
        return
    assert "you need n ≥" in user.tab.answer.text()
    user.type(first=300, last=302, iterations=6, seed=5)
    if user.form.parameter.count() > 1:
        user.step_down(user.form.parameter)
    parameter = user.form.parameter.currentText()
    words = ("sweep", name, "--n", "300:302", "--iterations", 6, "--seed", 5, "--samples", 60)
    for counts, key, plot, curve in (
        ("rounded", "estimate", "estimate", "Estimate"),
        ("sampled", "bias", "bias", "EM"),
    ):
        user.click(user.tab.counts.buttons[counts])
        assert_full_and_within_the_window(user)
        expected = command(*words, "--counts", counts)[key][parameter]
        assert user.drawn(plot)[curve][:, 1].tolist() == expected


def test_a_gaussian_mixture(user):
    user.open("moon")
    user.type(truth="1/3")
    moon = user.picture()
    user.open("mixture")
    assert_full_and_within_the_window(user)
    assert not user.tab.counts.isVisible()
    assert "each mean within ±0.1 standard deviations" in user.tab.answer.text()
    assert "BIC picked K = 2" in user.tab.finding.text()
    assert user.drawn("rand")["EM"][-1, 1] > 0.95 and user.drawn("right_k")["BIC"][-1, 1] == 100
    user.type(truth=4, last=60)
    assert user.drawn("rand")["EM"][-1, 1] < 0.6
    user.step_down(user.form.parameter)
    assert "each standard deviation" in user.tab.answer.text()
    user.type(truth="1; 2")
    assert user.complaints() == "Spread takes one number; it has 2."

    user.session.choose("model")
    assert not user.tab.job.running
    user.wait()
    state = user.tab.state()
    assert state.model.plan.truth == ("1/3",) and state.table.results.recovery
    assert user.picture() == moon and user.form.truth[0].text() == "1/3"
    assert_full_and_within_the_window(user)


def test_faults_are_named_in_place_and_lose_nothing(user):
    user.open("abo")
    before = user.picture()
    for field, text, message in (
        ("last", "3", "reversed"),
        ("first", "", "it is empty"),
        ("last", "1e9", "100,000,000"),
        ("iterations", "many", "whole number"),
        ("margin", "0", "larger than 0"),
        ("truth", "1.5", "outside its valid range, 0 to 1"),
        ("truth", "0.99", "together these values"),
        ("truth", "<b>", "not “<b>”"),
    ):
        edit = user.form.truth[0] if field == "truth" else user.fields[field]
        good = edit.text()
        user.type(**{field: text})
        assert message in user.complaints() and edit.property("look") == "invalid"
        assert user.picture() == before and "last valid" in user.tab.notes.text()
        user.type(**{field: good})
        assert not user.complaints() and not user.tab.notes.isVisible()
    assert user.picture() == before and not user.window.banner.isVisible()


def test_a_pause_in_typing_is_enough(user, qtbot):
    user.open("moon")
    with qtbot.waitSignal(user.tab.edited):
        QTest.keyClicks(user.fields["last"], "0")
    user.wait()
    assert user.tab.results.rounded.n[-1] == 70_000


def test_stop_keeps_partial_results_and_continue_finishes(user, qtbot, choose_file, tmp_path):
    user.open("widows")
    user.type(wait=False, samples=4000)
    qtbot.waitUntil(lambda: 60 < user.tab.results.sampled.samples.min() < 4000, timeout=60_000)
    user.click(user.tab.run_button)
    partial = user.tab.results.sampled
    assert partial.progress < 1 and "Stopped early" in user.tab.notes.text()
    assert_full_and_within_the_window(user)
    path = choose_file(tmp_path / "partial.csv")
    user.click(user.tab.save_button)
    rows = [row for row in csv.DictReader(path.open(encoding="utf-8")) if row["measure"] == "rmse"]
    assert [float(row["value"]) for row in rows] == partial.rmse.T.ravel().tolist()

    assert user.tab.run_button.text() == "Continue"
    user.click(user.tab.run_button)
    whole = user.tab.results.sampled
    assert (whole.samples == 4000).all() and (
        whole.bias_margin[0] < partial.bias_margin[0] * 1.001
    ).all()
    assert not user.tab.run_button.isEnabled()


def test_the_default_truth_is_the_estimate_and_never_the_start(user):
    user.open("stuck")
    assert user.form.truth[0].text() == "0.7"
    assert user.tab.answer.text().startswith("No sample size gives p")
    assert "never moves" in user.tab.detail.text() and "buy nothing" not in user.tab.detail.text()


def test_a_derivation_supplies_the_estimate_and_the_bits(user):
    user.open("moon")
    convergence = Convergence((1.0, 5.0, np.inf), (0, 0, 1), True)
    top = Supremum("attained", -66.0, (0.25,), (0.25,))
    findings = Findings(supremum=top, convergence=convergence)
    user.session.publish_derivation(Derivation("Moon", findings=findings))
    user.type(truth="1")
    assert user.tab.results.outlook.truth.tolist() == [1]
    user.click(user.form.reset_button)
    assert user.form.truth[0].text() == "0.25" and user.tab.results.convergence is convergence


def test_a_model_that_is_not_identifiable_says_so(user):
    user.open("ridge")
    user.click(user.tab.counts.buttons["sampled"])
    assert user.tab.answer.text().startswith("No sample size gives a")
    assert "cannot identify a, b" in user.tab.notes.text()
    assert "Cramér–Rao" not in user.drawn("rmse")
    assert "no interval" in user.tab.board.plot("coverage").sketch.message


@pytest.mark.parametrize("name", ["two-coins", "mixture", *FAMILY_TABLES])
def test_a_saved_state_gives_the_same_picture_without_computing(new_user, tmp_path, name):
    user, later = new_user(), new_user()
    user.open(name)
    user.type(last=80, seed=3)
    list(write_project(tmp_path / "saved", {"tab": user.tab.state()}))
    state = read_project(tmp_path / "saved", {"tab": user.tab.State})["tab"]
    later.publish(name)
    edits = []
    later.tab.edited.connect(lambda: edits.append(1))
    later.tab.restore(state)
    assert not later.tab.job.running
    later.wait()
    assert later.picture() == user.picture() and not edits
    assert later.form.plan() == user.form.plan()

    blocks = later.tab.report()
    (methods,) = (block.text for block in blocks if isinstance(block, Methods))
    assert "seed 3" in methods and "to 80" in methods
    pictures = [block.figure for block in blocks if isinstance(block, Picture)]
    assert len(pictures) == (7 if name == "two-coins" else 6) and all(
        p.sketch.shapes for p in pictures
    )


def test_every_input_is_named_and_reached_by_the_tab_key(user):
    user.open("abo")
    user.form.parameter.setFocus()
    reached = []
    for _ in range(30):
        reached.append(user.window.focusWidget())
        QTest.keyClick(reached[-1], Qt.Key.Key_Tab)
    form = user.form
    inputs = [form.parameter, form.fields["margin"], form.level, form.fields["first"]]
    inputs += [form.fields["seed"], *form.truth, user.tab.save_button]
    assert sorted(inputs, key=reached.index) == inputs
    assert all(w.accessibleName() and w.toolTip() for w in (*form.fields.values(), *form.truth))


def test_the_tab_loads_no_heavy_library():
    code = "import sys, gui.accuracy.tab; sys.exit(len({'sympy', 'numba'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(
    ("name", "truths"),
    [
        ("moon", ["-1", "2"]),
        ("abo", ["0 0", "1/2 1/2"]),
        ("widows", ["0 1", "1 1", "0.5 0", "0.5 1e9"]),
        ("two-coins", ["0 1", "0.5 0.5"]),
        ("censored-lifetimes", ["1e-9", "1e30"]),
        ("normal", ["0 0", "0 1e-30", "1e50 1"]),
    ],
)
def test_extreme_settings_give_a_picture_or_a_message(user, name, truths):
    user.open(name)
    for truth, iterations in zip(truths, ("", "0", "", "3"), strict=False):
        user.form.show_truth(truth.split())
        user.type(first=1, last=4, at=1, samples=4, iterations=iterations)
        for counts in user.tab.counts.buttons.values():
            user.click(counts)
            assert all(plot.sketch.shapes or plot.sketch.message for plot in user.tab.figures())
        assert user.complaints() or user.tab.results.progress == 1
        assert "nan" not in f"{user.tab.detail.text()} {user.tab.notes.text()}".split()
        assert user.tab.report() and not user.window.banner.isVisible()


@pytest.mark.parametrize(("columns", "k", "structure"), [(1, 1, "VVV"), (12, 2, "EII")])
def test_mixtures_of_other_shapes(user, columns, k, structure):
    fitted = fitted_table(60, columns, k, structure)
    user.session.publish(replace(fitted, table=replace(fitted.table, weights=np.full(60, 0.01))))
    user.session.choose("table")
    user.wait()
    user.type(first=2 * k, last=40, at=2 * k, samples=2)
    for parameter in range(3):
        user.form.parameter.setCurrentIndex(parameter)
        user.type(iterations=2)
        assert all(p.sketch.shapes or p.sketch.message for p in user.tab.figures())
        assert user.tab.results.progress == 1 and user.tab.report()


def test_new_names_and_a_new_order_keep_the_study(user):
    user.open("mixture")
    table, sampled = user.session.mixture, user.tab.results.sampled
    means = [field.text() for field in user.form.truth[2:]]
    turned = replace(table, mixture=table.mixture.take([1, 0]), group_names=("Tall", "Short"))
    user.session.publish(turned)
    assert not user.tab.job.running and user.tab.results.sampled is sampled
    assert [field.text() for field in user.form.truth[2:]] == means[::-1]
    assert user.form.truth[2].accessibleName() == "True Mean of Tall"
    assert user.tab.detail.text().count("Tall") + user.tab.detail.text().count("Short") == 1


def test_too_few_iterations_come_with_a_button(user):
    user.open("moon")
    assert not user.tab.limit_button.isVisible()
    user.type(iterations=0, margin=0.01)
    user.click(user.tab.limit_button)
    assert user.tab.results.plan.iterations is None and not user.tab.limit_button.isVisible()
