import runpy
from xml.etree import ElementTree

import numpy as np
import pytest
from PySide6.QtCore import QSizeF
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from engine.columns import Columns
from engine.families.mixture import Mixture, plain_variables
from engine.studies.subject import FittedTable
from gui.derivation.page.content import Entry, Math, Statement, StepTitle
from gui.export.blocks import Formula, Heading, Methods
from gui.export.pictures import Canvas
from gui.export.report import write_report
from gui.theme import appearance

pytestmark = pytest.mark.slow


def entries(view, kind):
    return [entry for entry in view.entries if isinstance(entry.part, kind)]


def test_reading_the_page(user):
    assert "Estimate of p: 0.52" in user.read()
    assert "Iterations for 24 bits: 11" in user.read()
    assert "proved" in {entry.part.status for entry in entries(user.view, Statement)}

    symbols = {entry.part.latex for entry in entries(user.view, Math)}
    user.click(user.tab.reader.notation.buttons["numbers"])
    user.wait()
    changed = [e for e in entries(user.view, Math) if e.part.latex not in symbols]
    formula = next(entry for entry in changed if "63" in entry.part.latex)
    user.click_entry(formula.key)
    user.press("Ctrl+C")
    assert QApplication.clipboard().text() == formula.part.latex

    user.click_entry(formula.step)
    assert user.view.placed(formula.key) is None
    user.click_entry(formula.step)
    assert user.view.placed(formula.key)
    user.press("Home")
    first = entries(user.view, StepTitle)[0]
    for _ in range(user.view.entries.index(first) + 1):
        user.press("Down")
    user.press("Return")
    assert user.tab.reader.reading.folded == (first.step,)

    appearance().choose("dark", 2.0)
    user.wait()
    assert user.window.width() == 1366
    terms = [f"+ x_{{{index}}}" for index in range(40)]
    user.view.show_entries([Entry("wraps", Math(tuple(terms)))])
    user.wait()
    assert user.view.horizontalScrollBar().maximum() == 0
    user.view.show_entries([Entry("scrolls", Math((" ".join(terms),)))])
    user.wait()
    (wide,) = user.view.page.placed
    reach = user.view.horizontalScrollBar().maximum()
    assert reach == pytest.approx(wide.box.width - wide.area.width(), abs=1)
    assert reach > 0


def test_check_my_formula(user):
    checker = user.tab.checker
    user.click(checker.demonstrations[0])
    user.wait()
    assert checker.checked.verdict.counterexample
    assert "is not equal" in user.read(checker.view)

    user.type(checker.formula, "(2*y1*(1+p) - y2*(2+p)) / (y1*(1+p) + y2*(2+p))")
    assert "is equal" in user.read(checker.view)
    user.type(checker.formula, "2*z")
    assert checker.formula.property("look") == "invalid"
    assert "'z'" in checker.notice.text()
    assert not checker.view.isVisible()

    checker.target.setFocus()
    QTest.keyClicks(checker.target, "E")
    assert checker.target.currentText() == "E-step: x1"
    user.type(checker.formula, "y1/(2+p)")
    assert checker.checked.verdict.equal
    user.type(user.field("cells", 0, 1), "1/8")
    assert not checker.view.isVisible()
    user.type(user.field("cells", 1, 1), "3/8 + p/4")
    assert "is not equal" in user.read(checker.view)


def test_exports(user, choose_file, tmp_path, capsys):
    document = choose_file(tmp_path / "moon.tex")
    user.tab.save_latex.trigger()
    script = choose_file(tmp_path / "moon.py")
    user.tab.save_script.trigger()
    user.finish()
    assert r"\frac{13}{25}" in document.read_text()
    runpy.run_path(str(script), run_name="__main__")
    assert "0.5200000000" in capsys.readouterr().out

    figure = user.tab.figures()[0]
    user.window.exporter.save(figure, Canvas(QSizeF(figure.size())), tmp_path / "moon.svg")
    user.wait()
    drawing = ElementTree.parse(tmp_path / "moon.svg")
    assert drawing.find(".//{*}image") is None
    letters = [group for group in drawing.findall(".//{*}g") if group.findall("{*}path")]
    assert len(letters) > 10 * len(entries(user.view, Math))
    assert {group.get("stroke") for group in letters} == {"none"}

    blocks = user.tab.report()
    headings = [block.text for block in blocks if isinstance(block, Heading)]
    assert sum(text[0].isdigit() for text in headings) == len(user.session.derivation.steps)
    assert "Working: from the score to the M-step for p" in headings
    assert sum(isinstance(block, Formula) for block in blocks) >= len(entries(user.view, Math))
    assert "p = 0" in next(block.text for block in blocks if isinstance(block, Methods))
    write_report(tmp_path / "report.pdf", "Moon", {"Derivation": blocks})
    assert (tmp_path / "report.pdf").read_bytes().count(b"/Type /Page\n") > 1


def test_a_clustering_shows_the_theory_and_the_way_back(user):
    theory = user.tab.theory
    mixture = Mixture(np.ones(1), np.zeros((1, 2)), np.eye(2)[None])
    table = Columns(plain_variables(2), np.zeros((9, 2)))
    user.session.publish(FittedTable("Iris", table, "VEV", mixture))
    assert not theory.isVisible()
    user.session.choose("table")
    user.finish()
    assert theory.isVisible()
    assert "Jensen" in user.read(theory.reader.view)
    assert "VEV" in user.read(theory.reader.view)
    assert all(user.tab.typesetter.drawings.values())
    assert [action.isEnabled() for action in user.tab.export_actions()] == [True, False, True]

    user.click(theory.back)
    assert user.session.kind == "model"
    assert user.view.isVisible()
    assert user.estimate == pytest.approx([13 / 25])


def test_statements_are_typed_derived_and_marked(user):
    user.choose_example("pumps")
    assert user.estimate == pytest.approx([0.8222686, 1.258954])
    assert all(user.tab.typesetter.drawings.values())


def test_a_working_unfolds_by_a_click_and_stays_open_in_a_project(user):
    assert "Clear the fractions" not in user.read()
    user.click_entry("m-step/working 0")
    assert "Clear the fractions. (checked exactly)" in user.read()
    state = user.tab.state()
    user.click_entry("m-step/working 0")
    assert "Clear the fractions" not in user.read()
    user.tab.restore(state)
    assert "Clear the fractions" in user.read()
