import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLineEdit

from engine.symbolic.gallery import example
from engine.symbolic.model_file import read_model
from gui.derivation.form.draft import Draft

pytestmark = pytest.mark.slow


def marked(user):
    fields = user.form.findChildren(QLineEdit)
    return [field.accessibleName() for field in fields if field.property("look") == "invalid"]


def test_typing_derives_again_and_can_be_undone(user):
    assert user.estimate == pytest.approx([13 / 25])
    assert not user.window.documents.modified

    user.type(user.field("observed", 0, 2), "75", wait=False)
    assert user.view.faded
    user.type(user.field("observed", 1, 2), "45")
    assert user.estimate == pytest.approx([1 / 2])
    assert not user.view.faded
    assert user.window.documents.modified

    user.press("Ctrl+Z")
    assert [user.field("observed", row, 2).text() for row in (0, 1)] == ["75", "37"]
    user.press("Ctrl+Z")
    user.wait()
    assert user.session.model.spec == example("moon")
    assert user.estimate == pytest.approx([13 / 25])
    user.press("Ctrl+Shift+Z")
    assert user.field("observed", 0, 2).text() == "75"

    user.click(user.tab.sidebar.undo)
    user.type(user.tab.sidebar.bits, "53")
    # The first step leaves an error of about 0.13, and each later one multiplies it by 37/189.
    assert user.session.derivation.findings.iterations_for_bits == 23
    assert "Iterations for 53 bits: 23" in user.read()


def test_each_fault_is_marked_where_it_is(user):
    every_cell = [f"Probability of cell {number}" for number in (1, 2, 3)]
    faults = [
        ("cells", 1, 1, "1/4 + p/3", every_cell, "remainder is -p/12"),
        ("cells", 1, 1, "1/4 + q/4", every_cell[1:2], "'q'"),
        ("cells", 0, 1, "9^9^9^9", every_cell[:1], "large"),
        ("observed", 0, 1, "x1", ["Name of cell 2"], "no observed category"),
        ("observed", 1, 2, "-3", ["Count of category 2"], "negative"),
        ("parameters", 0, 1, "7", ["Start of parameter 1"], "outside"),
    ]

    def positions():
        return [field.mapToGlobal(QPoint()) for field in user.form.findChildren(QLineEdit)]

    before = positions()
    for section, row, column, text, places, cause in faults:
        user.type(user.field(section, row, column), text)
        assert marked(user) == places
        assert cause in user.tab.pages.fault.text()
        assert user.tab.pages.fault.isVisible()
        assert positions() == before
        assert user.view.faded
        assert "out of date" in user.tab.reader.notice.text()
        assert not any(action.isEnabled() for action in user.tab.export_actions())
        assert user.tab.figures() == []
        user.press("Ctrl+Z")
        user.wait()
        assert (marked(user), user.view.faded) == ([], False)
        assert not (user.tab.reader.notice.isVisible() or user.tab.pages.fault.isVisible())


def test_rows_are_added_and_removed_by_mouse_and_keys(user):
    user.click(user.form.cards["cells"].add)
    QTest.keyClicks(user.window.focusWidget(), "1/8")
    user.type(user.field("cells", 0, 1), "1/8", wait=False)
    user.click(user.form.cards["observed"].add)
    QTest.keyClicks(user.window.focusWidget(), "x4\t")
    QTest.keyClicks(user.window.focusWidget(), "10")
    user.wait()
    assert user.session.model.spec.observed[2].cells == ("x4",)
    # (3 + 2p)/8 takes 63 parts in 100 of the 7/8 that is left.
    assert user.estimate == pytest.approx([(0.63 * 7 - 3) / 2])

    user.click(user.form.cards["observed"].lines[2].remove)
    user.wait()
    assert marked(user) == ["Name of cell 4"]


def test_a_new_mixture_is_typed_saved_and_opened(user, choose_file, tmp_path):
    user.tab.sidebar.new.actions()[1].trigger()
    user.wait()
    assert user.session.model.spec.components
    for card, row in (("components", 1), ("parameters", 0), ("parameters", 1)):
        user.click(user.form.cards[card].lines[row].remove)
    user.type(user.field("components", 0, 0), "1", wait=False)
    user.type(user.field("parameters", 0, 1), "1", wait=False)
    user.field("components", 0, 1).actions()[0].trigger()
    menu = QApplication.activePopupWidget()
    menu.close()
    next(entry for entry in menu.actions() if "Exponential" in entry.text()).trigger()
    QTest.keyClicks(user.field("components", 0, 1), "mu1")
    boxes = user.form.data.boxes
    user.type(boxes["values"], "1 2 x")
    assert boxes["values"].property("look") == "invalid"
    assert user.tab.pages.fault.text().startswith("Entry 3: ")
    user.type(boxes["values"], "1 2 3", wait=False)
    user.type(boxes["right_censored"], "4")
    assert user.estimate == pytest.approx([3 / 10])

    path = choose_file(tmp_path / "mine.toml")
    user.click(user.tab.sidebar.save)
    user.wait()
    assert read_model(path) == user.session.model.spec
    user.choose_example("linkage")
    assert user.estimate == pytest.approx([(15 + 53809**0.5) / 394])
    assert example("linkage").citation in user.read()
    user.click(user.tab.sidebar.open)
    user.wait()
    assert user.estimate == pytest.approx([3 / 10])

    path.write_text(path.read_text().replace("Exponential", "Exponentail"))
    user.click(user.tab.sidebar.open)
    user.wait()
    assert marked(user) == ["Distribution of component 1"]
    before = user.form.draft
    path.write_text("[cells")
    user.click(user.tab.sidebar.open)
    user.wait()
    assert "not valid TOML" in user.window.banner.notice.text()
    assert user.form.draft == before


def test_names_are_completed_and_arguments_explained(user):
    user.choose_example("pumps")
    field, assistant = user.field("statements", 1, 1), user.form.assistant
    user.type(field, "n", wait=False)
    assert [each.name for each in assistant.offered] == ["NegativeBinomial", "Normal"]
    QTest.keyClick(field, Qt.Key.Key_Escape)
    assert not assistant.list.isVisible()
    QTest.keyClicks(field, "e\tr*ti\t, ")
    assert field.text() == "NegativeBinomial(r*time, )"
    assert "<b>size</b>: above 0" in user.tab.pages.arguments.text()
    QTest.keyClick(field, Qt.Key.Key_Space, Qt.KeyboardModifier.ControlModifier)
    for key in (Qt.Key.Key_Down, Qt.Key.Key_Return, Qt.Key.Key_End):
        QTest.keyClick(field, key)
    assert field.text() == "NegativeBinomial(r*time, b)"
    assert not user.tab.pages.arguments.isVisible()
    user.type(field, "Poisson(r*tme)")
    assert marked(user) == ["Distribution of statement 2"]
    middle = field.mapToGlobal(field.rect().center()).y()
    assert (
        0 < middle - user.tab.pages.fault.mapToGlobal(QPoint()).y() < user.tab.pages.fault.height()
    )


def test_cells_can_be_in_several_samples_or_never_seen(user):
    cells = (("a", "p"), ("b", "1 - p"), ("c", "p"), ("d", "1 - p"))
    counts = zip("abcd", ("3", "7", "9", "1"), "nnss", strict=True)
    observed = tuple((f"y{cell}", cell, count, sample) for cell, count, sample in counts)
    user.form.load(Draft("cells", "", "", "", (("p", "1/3", "", ""),), cells, observed), "typing")
    user.wait()
    assert user.estimate == pytest.approx([12 / 20])
    user.type(user.field("observed", 3, 2), "u\t")
    assert user.field("observed", 3, 2).text() == "unknown"
    assert user.estimate == pytest.approx([3 / 10])
