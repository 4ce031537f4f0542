import numpy as np
import openpyxl
import pytest
from PySide6.QtCore import QPoint, Qt

from engine.data.reader import Source
from engine.data.selection import Selection
from gui.importing.columns import LOG, NAME
from gui.importing.dialog import ImportDialog
from gui.session import Session

LEFT = Qt.MouseButton.LeftButton
CELLS = "tube\tmass\tcells\trepeats\nA\t1.5\t10\t2\nB\t2.5\t1000\t1\nC\t0.5\t100\t3\nD\t4\t1\t1\n"


class User:
    def __init__(self, qtbot):
        self.qtbot, self.session = qtbot, Session()
        self.dialog = ImportDialog(self.session)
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

    def tick(self, row, part):
        tree = self.dialog.columns.list
        cell = tree.visualRect(tree.model().index(row, part))
        self.click(tree.viewport(), QPoint(cell.left() + 10, cell.center().y()))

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
    user.tick(1, NAME)
    user.tick(2, LOG)
    user.choose(user.dialog.columns.weight, "r")
    user.choose(user.dialog.columns.label, "t")
    table, selection, seen = user.accept()
    assert selection == Selection(("cells",), "repeats", "tube", ("cells",))
    assert seen.values[:, 0].tolist() == [1, 3, 2, 0]

    user.dialog.edit(table, selection)
    user.wait()
    user.tick(3, NAME)
    assert user.accept()[1] == Selection(("cells", "repeats"), None, "tube", ("cells",))


def test_each_fault_is_shown_in_place_and_mended_with_a_click(user):
    user.open(text=CELLS.replace("2.5", "n.d.").replace("100\t", "1,250\t"))
    dialog = user.dialog
    assert "Row 3, column “mass”" in dialog.notice.text()
    assert dialog.preview.selectionModel().selectedRows()[0].row() == 1
    assert not dialog.use.isEnabled()
    user.fix("Count “n.d.” as missing")
    assert "Row 4, column “cells”" in dialog.notice.text()
    user.fix("is a point")
    assert dialog.mark.currentData() == "."
    np.testing.assert_array_equal(user.accept()[2].values[1:3, :2], [[np.nan, 1000], [0.5, 1250]])


def test_a_faulty_column_or_logarithm_can_be_dropped(user):
    user.open(text=CELLS.replace("2.5", "lost").replace("1000", "0"))
    user.fix("Leave the column out")
    user.tick(2, LOG)
    assert "has no logarithm" in user.dialog.notice.text()
    user.fix("without the logarithm")
    assert user.accept()[1] == Selection(("cells", "repeats"))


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
            sheet.append([scale * (row + 0.5), scale * 0.25])
    book.save(tmp_path / "book.xlsx")
    user.open(path=str(tmp_path / "book.xlsx"))
    user.choose(user.dialog.sheet, "L")
    user.click(user.dialog.has_header, QPoint(8, user.dialog.has_header.height() // 2))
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
    user.choose(user.dialog.encoding, "Cy")
    assert user.accept()[2].names[0] == "Масса образца"
