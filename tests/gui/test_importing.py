import numpy as np
import openpyxl
import pytest
from PySide6.QtCore import QPoint, Qt

from engine.columns import MAX_VARIABLES
from engine.data.reader import Source
from engine.data.selection import Selection
from gui import dialogs
from gui.importing.columns import NAME
from gui.importing.dialog import ImportDialog
from gui.session import Session
from gui.theme import appearance
from tests.gui.impatient import write_table

pytestmark = pytest.mark.slow

LEFT = Qt.MouseButton.LeftButton
CELLS = "tube\tmass\tcells\trepeats\nA\t1.5\t10\t2\nB\t2.5\t1000\t1\nC\t0.5\t100\t3\nD\t4\t1\t1\n"


class User:
    def __init__(self, qtbot):
        self.qtbot, self.session = qtbot, Session()
        self.dialog = ImportDialog(self.session)
        appearance().dress(self.dialog)
        qtbot.addWidget(self.dialog)
        self.received = []
        self.dialog.imported.connect(lambda *parts: self.received.append(parts))

    def wait(self):
        self.qtbot.waitUntil(lambda: self.session.runner.idle, timeout=60_000)

    def open(self, **source):
        self.dialog.open_source(Source(**source))
        self.wait()

    def click(self, widget, place=None):
        self.qtbot.mouseClick(widget, LEFT, pos=place or widget.rect().center())
        self.wait()

    def tick(self, row, across=10):
        tree = self.dialog.columns.list
        cell = tree.visualRect(tree.model().index(row, NAME))
        self.click(tree.viewport(), QPoint(cell.left() + across, cell.center().y()))

    def change(self, row, box, text):
        self.tick(row, across=60)
        box = getattr(self.dialog.columns, box)
        box.setCurrentText(text)
        box.activated.emit(box.currentIndex())
        self.wait()

    def listed(self, row):
        return [self.dialog.columns.list.topLevelItem(row).text(place) for place in range(4)]

    def choose(self, box, text):
        self.qtbot.keyClicks(box, text)
        self.wait()

    def fix(self, title):
        self.click(next(fix for fix in self.dialog.fixes if title in fix.text()))

    def accept(self):
        self.click(self.dialog.use)
        assert not self.dialog.isVisible()
        return self.received.pop()


@pytest.fixture
def user(qtbot):
    made = User(qtbot)
    yield made
    made.wait()


def test_columns_weights_labels_and_logarithms_are_chosen(user):
    user.open(text=CELLS)
    assert "3 columns of 4 rows" in user.dialog.notice.text()
    user.tick(1)
    user.change(2, "scale", "log10(x)")
    user.change(3, "role", "Weight")
    user.change(0, "role", "Known labels")
    table, selection, seen = user.accept()
    assert selection == Selection(("cells",), "repeats", "tube", ("cells",))
    assert seen.values[:, 0].tolist() == [1, 3, 2, 0]

    user.dialog.edit(table, selection)
    user.wait()
    user.tick(3)
    assert user.accept()[1] == Selection(("cells", "repeats"), None, "tube", ("cells",))


def test_each_fault_is_shown_in_place_and_mended_with_a_click(user):
    user.open(text=CELLS.replace("2.5", "n.d.").replace("100\t", "1,250\t"))
    dialog = user.dialog
    assert "Row 3, column “mass”" in dialog.notice.text()
    assert dialog.preview.tint.faulty == (1, 2)
    assert not dialog.use.isEnabled()
    user.fix("Count “n.d.” as missing")
    assert "Row 4, column “cells”" in dialog.notice.text()
    user.fix("is a point")
    assert dialog.options.mark.currentData() == "."
    np.testing.assert_array_equal(user.accept()[2].values[1:3, :2], [[np.nan, 1000], [0.5, 1250]])


def test_a_faulty_column_or_logarithm_can_be_dropped(user):
    user.open(text=CELLS.replace("2.5", "lost").replace("1000", "0"))
    user.fix("Leave the column out")
    user.change(2, "scale", "log10(x)")
    assert "has no logarithm" in user.dialog.notice.text()
    user.fix("without the logarithm")
    assert user.accept()[1] == Selection(("cells", "repeats"), identifiers=("tube",))


def test_nothing_is_accepted_without_a_column(user):
    user.open(text=CELLS)
    user.click(user.dialog.columns.none)
    assert not user.dialog.use.isEnabled()
    user.click(user.dialog.columns.all)
    assert user.accept()[1].columns == ("mass", "cells", "repeats")


def test_sheet_and_header_are_chosen(user, tmp_path):
    book = openpyxl.Workbook()
    for sheet, scale in ((book.active, 1), (book.create_sheet("Later"), 100)):
        for row in range(12):
            sheet.append([scale * (row + 0.5), scale * (0.25 + row % 5)])
    book.save(tmp_path / "book.xlsx")
    user.open(path=str(tmp_path / "book.xlsx"))
    user.choose(user.dialog.options.sheet, "L")
    box = user.dialog.options.has_header
    user.click(box, QPoint(8, box.height() // 2))
    table = user.accept()[0]
    assert (table.sheet, table.names, table.row_count) == ("Later", ("50", "25"), 11)


def test_a_corrected_file_is_read_again(user, tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("a,b\n1.5,2\n2,5,3\n4,1\n")
    user.open(path=str(path))
    assert "Row 3" in user.dialog.notice.text()
    path.write_text("a,b\n1.5,2\n2.5,3\n4,1\n")
    user.fix("Read the file again")
    assert user.accept()[0].row_count == 3


def test_a_refusal_that_names_no_cell_has_its_buttons_too(user, tmp_path, monkeypatch):
    opened, path = [], tmp_path / "wide.csv"
    monkeypatch.setattr(dialogs, "open_outside", opened.append)
    user.open(path=str(write_table(path, 20, MAX_VARIABLES + 5)))
    assert "Choose fewer" in user.dialog.notice.text()
    user.fix("Edit the file")
    assert opened == [path]
    user.fix("Fit the first")
    user.click(user.dialog.columns.none)
    user.fix("Undo my change")
    assert len(user.accept()[1].columns) == MAX_VARIABLES


def test_enter_during_reading_accepts_and_escape_cancels(user, qtbot):
    long = "a,b\n" + "1.5,2\n2.5,7\n" * 20_000
    for key, accepted in ((Qt.Key.Key_Escape, 0), (Qt.Key.Key_Return, 1)):
        user.dialog.open_source(Source(text=long))
        qtbot.keyClick(user.dialog, key)
        user.wait()
        assert (len(user.received), user.dialog.isVisible()) == (accepted, False)


def test_a_file_in_another_code_page_is_read_once_that_is_chosen(user, tmp_path):
    path = tmp_path / "table.csv"
    path.write_bytes(CELLS.replace("mass", "Масса образца").encode("cp1251"))
    user.open(path=str(path))
    user.choose(user.dialog.options.encoding, "Cy")
    assert user.accept()[2].names[0] == "Масса образца"


def survey(rows=40):
    lines = (
        f"{7001 + r},{1 + r * r % 3 % 2},{r * 37 % 41}.5,{r * 11 % 23}.25" for r in range(rows)
    )
    return "SUBJID,sex,mass,length\n" + "\n".join(lines) + "\n"


def test_the_list_says_what_is_fitted_and_why_not(user):
    user.open(text=survey())
    assert [user.listed(row)[1:] for row in range(3)] == [
        ["Identifier", "Number", "It counts the rows"],
        ["Compare", "Category", "A code that describes the rows"],
        ["Fit", "Number", ""],
    ]
    user.tick(1)
    user.change(1, "type", "Rating")
    user.change(2, "scale", "arcsinh(x/5)")
    assert user.listed(2)[3] == "Fitted as arcsinh(x/5)"
    variables = user.accept()[2].variables
    assert [(v.name, v.type) for v in variables[:2]] == [
        ("sex", "rating"),
        ("arcsinh(mass/5)", "number"),
    ]


def test_codes_and_brackets_have_a_way_back(user):
    user.open(
        text=CELLS.replace("2.5", "(2.5)")
        .replace("\t1000", "\t-999")
        .replace("\t100\t", "\t-999\t")
    )
    user.fix("positive")
    assert "2 missing cells" in user.dialog.notice.text()
    user.fix("Read such codes as numbers")
    assert user.accept()[2].values[1, :2].tolist() == [2.5, -999]


def test_another_table_or_a_dragged_range_is_read(user, qtbot):
    user.open(text=f"First\n{survey()}\nSecond\n{survey(30)}")
    options, preview = user.dialog.options, user.dialog.preview
    assert options.table.currentText() == "1 “First” (A2:D42)"
    user.choose(options.table, "2")
    assert "30 rows" in user.dialog.summary.text()
    user.click(preview.choose)
    view = preview.cells
    start, end = (view.visualRect(view.model().index(*at)).center() for at in ((1, 3), (7, 4)))
    qtbot.mousePress(view.viewport(), LEFT, pos=start)
    qtbot.mouseMove(view.viewport(), end)
    qtbot.mouseRelease(view.viewport(), LEFT, pos=end)
    user.click(preview.read)
    table = user.accept()[0]
    assert (table.names, table.row_numbers.tolist()) == (("mass", "length"), [3, 4, 5, 6, 7, 8])


def test_several_files_are_previewed_as_one(user, tmp_path):
    for name, text in (("a.csv", survey()), ("b.csv", "x\n1.5\n2.5\n"), ("c.csv", survey(30))):
        (tmp_path / name).write_text(text)
    user.dialog.open_source(*(Source(str(path)) for path in sorted(tmp_path.glob("*.csv"))))
    user.wait()
    assert "b.csv is left out" in user.dialog.notice.text()
    seen = user.accept()[2]
    assert (seen.sample_names, np.bincount(seen.samples).tolist()) == (("a.csv", "c.csv"), [40, 30])


def test_types_roles_and_intervals_are_stored_in_projects(open_window, settle, tmp_path):
    window = open_window("clustering")
    page = window.pages.tabs["clustering"].page
    page.open_sources([Source(text=survey().replace(",11.25", ",<12"))])
    settle(window)
    chooser = page.importer.columns
    chooser.select(1)
    chooser.type.setCurrentText("Rating")
    chooser.type.activated.emit(chooser.type.currentIndex())
    page.importer.accept()
    settle(window, "clustering")
    before = page.picture.shown.data
    window.documents.path = path = tmp_path / "work.emproject"
    window.documents.save()
    settle(window)

    other = open_window("clustering")
    other.documents.open(path)
    settle(other)
    settle(other, "clustering")
    after = other.pages.tabs["clustering"].page.picture.shown.data
    assert (after.selection, after.table.columns) == (before.selection, before.table.columns)
    assert (after.selection.types, after.selection.compared) == ({"sex": "rating"}, ("sex",))
    assert after.selection.reasons["SUBJID"] == "it counts the rows"
    assert np.isneginf(after.observations.bounds[0]).any()
