"""Tables in the sheets of a workbook."""

import datetime
from pathlib import Path

import numpy as np
import openpyxl
import pytest

from engine.data.reader import read_table
from engine.errors import InputError
from tests.engine.data.assay import HEADER, ROWS, VALUES, values


@pytest.fixture
def workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.title = "Notes"
    book.active.append(["Measured in March", 2024])
    sheet = book.create_sheet("Data")
    for place, name in enumerate([*HEADER, "day"]):
        sheet.cell(3, 2 + place, name)
    for index, row in enumerate(ROWS):
        cells = [row[0], *(float(c) if c else None for c in row[1:]), datetime.date(2024, 3, 1)]
        for place, cell in enumerate(cells):
            sheet.cell(4 + index, 2 + place, cell)
    book.create_sheet("Empty")
    book.save(tmp_path / "book.xlsx")
    return tmp_path / "book.xlsx"


def test_the_sheet_with_the_data_is_found(workbook):
    table = read_table(workbook)
    assert (table.sheet, table.sheets) == ("Data", ("Notes", "Data", "Empty"))
    assert table.row(0) == ("S1", "1.25", "-0.5", "1200", "2024-03-01")
    assert table.row_numbers.tolist() == [4, 5, 6, 7, 8]
    np.testing.assert_array_equal(values(table), VALUES)


@pytest.mark.parametrize("name", ["assay.xls", "assay.ods"])
def test_other_workbook_formats(name):
    table = read_table(Path(__file__).parent / "workbooks" / name)
    assert table.row(0) == ("S1", "1.25", "-0.5", "1200", "2024-03-01")
    assert table.row_numbers.tolist() == [4, 5, 6, 7, 8]
    np.testing.assert_array_equal(values(table), VALUES)


def test_workbook_faults(workbook):
    with pytest.raises(InputError, match=r"no sheet “Dta”\. Did you mean “Data”"):
        read_table(workbook, "Dta")
    with pytest.raises(InputError, match="is empty"):
        read_table(workbook, "Empty")
    book = openpyxl.load_workbook(workbook)
    book["Data"]["C5"] = "#DIV/0!"
    book.save(workbook)
    with pytest.raises(InputError, match=r"Row 5, column “mass” .* “#DIV/0!”"):
        values(read_table(workbook))
    workbook.write_bytes(workbook.read_bytes()[:500])
    with pytest.raises(InputError, match="cannot be read as"):
        read_table(workbook)
