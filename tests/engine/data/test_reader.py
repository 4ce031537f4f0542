# ruff: noqa: E501
"""A text file gives its table, or an error that names the place."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.data import sheets
from engine.data.reader import Source, read_table, read_text, reading
from engine.data.selection import default_selection, observe
from engine.errors import InputError
from engine.work import finish
from tests.engine.data.assay import HEADER, ROWS, VALUES, text, values


def respelled(change, separator=";"):
    rows = [[row[0], *(change(cell) if cell else "" for cell in row[1:])] for row in ROWS]
    return text(rows, separator=separator)


def european(cell):
    return f"{float(cell):,}".removesuffix(".0").translate(str.maketrans(",.", ".,"))


CLEAN = text()
BODY = text(header=None)
SAME = {
    "semicolons": text(separator=";"),
    "tabs": text(separator="\t"),
    "bars": text(separator=" | "),
    "aligned": text(separator="   ").replace("3.75   ", "3.75 NA"),
    "markdown": "```\n|"
    + text([["---"] * 4, *ROWS], separator="|").replace("\n", "|\n|")[:-1]
    + "```\n",
    "spaces after commas": text(separator=", "),
    "quotes": "".join(",".join(f'"{c}"' for c in row) + "\n" for row in [HEADER, *ROWS]),
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "decimal commas": respelled(lambda cell: cell.replace(".", ",")),
    "quoted decimal commas": respelled(lambda cell: f'"{cell.replace(".", ",")}"', ","),
    "thousands points": respelled(european),
    "thousands commas": respelled(lambda cell: f"{float(cell):,}".removesuffix(".0"), "\t"),
    "thousands spaces": respelled(lambda cell: european(cell).replace(".", "\u202f")),
    "unicode minus": CLEAN.replace("-", "−"),
    "accountant": respelled(lambda cell: f"(${cell[1:]})" if cell[0] == "-" else f"${cell}"),
    "minus behind": respelled(lambda cell: f"{cell[1:]}-" if cell[0] == "-" else cell),
    "stated errors": respelled(lambda cell: f"{cell} ± 0.1"),
    "errors in brackets": respelled(lambda cell: f"{cell}(12)"),
    "exponents": respelled(lambda cell: f"{float(cell):.3E}"),
    "units in cells": respelled(lambda cell: f"{cell} mg"),
    "title": "Assay 12, plate 3\n\n" + CLEAN,
    "padded title": "Assay,,,\n,,,\n" + CLEAN,
    "details": "Operator,Kim\nRuns,5\nGain,2.5\nWells,96\n" + CLEAN,
    "comments": "# exported\n" + CLEAN.replace("S3", "# paused, then resumed\nS3"),
    "declared separator": "sep=;\n" + text(separator=";"),
    "units row": text([["", "g", "mV", "1/ml"], *ROWS]),
    "bracketed units": text([["", "(g)", "[RFU]", ""], *ROWS]),
    "dashes for units": text([["", "-", "-", "-"], *ROWS]),
    "group names": "Who,Measures,,\n" + CLEAN,
    "empty rows": CLEAN.replace("S3", "\n  \n,,,\nS3") + ",,,\n\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "totals": CLEAN + "Total,13.125,-1,17680\nMean,2.6,-0.25,3536\n",
    "footnote": CLEAN + "\nMeasured twice.\n",
    "header twice": CLEAN.replace("S3", ",".join(HEADER) + "\nS3"),
    "kept as text": respelled(lambda cell: f'="{cell}"'),
    "powers of ten": respelled(lambda cell: f"{float(cell) / 10}×10^1"),
    "plus signs and padding": respelled(lambda cell: f"{float(cell):+} "),
    "percent": respelled(lambda cell: f"{cell.replace('.', ',')} %"),
    "logger": "TOA5,site,CR1000,7\n"
    + text([["", "g", "Deg C", "1/ml"], ["", *["Avg"] * 3], *ROWS]),
    "placeholder names": "Column1,Column2,Column3,Column4\n" + CLEAN,
    "details below": CLEAN + "\nAnalysis Type,Singleplex\nConfidence,95.0\n",
    "database": text(separator=" | ").replace("S1", "----+----\nS1") + "(5 rows)\n",
    "each line in one cell": "".join(f'"{line}"\n' for line in CLEAN.splitlines()),
    "commas, saved with semicolons": CLEAN.replace("\n", ";;\n"),
    "literal quotes": text(separator="\t").replace("S2", '"S2" again'),
    "lined up by tabs": text(separator="\t").replace("\t\t", "\tNA\t").replace("S2", "S2\t"),
    "total without a label": CLEAN + ",13.125,-1,17680\n",
    "mean without a label": CLEAN + "\n,2.625,-0.25,3536\n",
    "total on top": text([["Total", "13.125", "-1", "17680"], *ROWS]),
    "subtotals": CLEAN.replace("S3", "A Total,3.75,1,2150\nS3") + "B Total,9.375,-2,15530\n",
    "statistics": CLEAN + "Moyenne,2.6,-0.3,3536\nStd. Deviation,1,1,1\nN,5,4,5\nCV%,9,9,9\n",
    "a maximum": CLEAN + "Max,4.5,1.5,13400\n",
    "a person called Max": CLEAN.replace("S5", "Max"),
    **{gap: CLEAN.replace(",,", f",{gap},") for gap in ("NA", "n/a", "NaN", "#N/A", "–", "?", " ")},
}


@pytest.mark.parametrize("form", SAME)
def test_a_file_as_people_save_it_gives_the_clean_result(form):
    table = read_text(SAME[form])
    assert table.names == tuple(HEADER)
    np.testing.assert_array_equal(values(table), VALUES)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings(tmp_path, encoding):
    path = tmp_path / "table.txt"
    path.write_bytes(CLEAN.replace("mass", "Größe µm").encode(encoding))
    table = read_table(path)
    assert table.names[:2] == ("sample", "Größe µm")
    np.testing.assert_array_equal(values(table), VALUES)


@pytest.mark.parametrize("above", ["", "Plate 3\n\n"])
def test_without_a_header_no_row_is_lost(above):
    table = read_text(above + BODY)
    assert (table.names[1], table.has_header) == ("column 2", False)
    np.testing.assert_array_equal(values(table), VALUES)


@pytest.mark.parametrize(
    ("content", "names", "expected"),
    [
        ("speed\n1,5\n2,25\n3\n", ("speed",), [[1.5], [2.25], [3]]),
        ("Speed test\nspeed\n7\n5\n", ("speed",), [[7], [5]]),
        ("Speed test\ntop speed\n7\n5\n", ("top speed",), [[7], [5]]),
        ("Speed test\nS1,7\nS2,5\n", ("column 1", "column 2"), [[7], [5]]),
        ("speed\nkm/h\n7\n5\n", ("speed",), [[7], [5]]),
        ("body length\n7 mm\n5 mm\n", ("body length",), [[7], [5]]),
        ("9.5\n2.5\n", ("column 1",), [[9.5], [2.5]]),
        ("a,b\n1,5\n7,25\n", ("a", "b"), [[1, 5], [7, 25]]),
        ("a b\n123 456\n789 120\n", ("a", "b"), [[123, 456], [789, 120]]),
        ("a b\n1,5 2,5\n3,5 4,5\n", ("a", "b"), [[1.5, 2.5], [3.5, 4.5]]),
        ("# a b\n1.5 2.5\n3.5 4.5\n", ("a", "b"), [[1.5, 2.5], [3.5, 4.5]]),
        ('"a" "b"\n"1" 1.5 2\n"2" 3.5 4\n', ("row", "a", "b"), [[1.5, 2], [3.5, 4]]),
        (",a\n0,1.5\n4,2.5\n", ("row", "a"), [[1.5], [2.5]]),
        ("a;b\n11,636;14,077\n2,913;3,583\n", ("a", "b"), [[11.636, 14.077], [2.913, 3.583]]),
        ("a;b\n11.636;14.077\n2.913;3.583\n", ("a", "b"), [[11.636, 14.077], [2.913, 3.583]]),
        ("a,a\n1.5,2\n3,4.5\n", ("a", "a_2"), [[1.5, 2], [3, 4.5]]),
        ("a,b\nNA,NA\n1,5\n7,2\n", ("a", "b"), [[np.nan, np.nan], [1, 5], [7, 2]]),
        ("a,b\n1,5\n7,2\n3,\n", ("a", "b"), [[1, 5], [7, 2], [3, np.nan]]),
        ("w,a\nx,1\ny,5\nz,\n", ("w", "a"), [[1], [5], [np.nan]]),
        ("w,40,41\nx,.1,.2\ny,.3,.1\nz,.2,.5\n", ("w", "40", "41"), [[.1, .2], [.3, .1], [.2, .5]]),
        ("0,1\n.1,.2\n.3,.1\n.2,.5\n", ("0", "1"), [[0.1, 0.2], [0.3, 0.1], [0.2, 0.5]]),
        ('"a" "b"\n"7" 1.5 2\n"12" 3.5 4\n', ("row", "a", "b"), [[1.5, 2], [3.5, 4]]),
        ("  a b\n0 1.5 2\n1 3.5 4\n\n[2 rows x 2 columns]\n", ("row", "a", "b"), [[1.5, 2], [3.5, 4]]),
        ('"a","b"\n"7",1.5,2\n"9",3.5,4\n', ("row", "a", "b"), [[1.5, 2], [3.5, 4]]),
        (",a\n0,1.5\n0,2.5\n", ("row", "a"), [[1.5], [2.5]]),
        ("% a b\n1.5 2\n3.5 4\n", ("a", "b"), [[1.5, 2], [3.5, 4]]),
        ("L (mm) m (g)\n1.5 2\n3.5 4\n", ("L (mm)", "m (g)"), [[1.5, 2], [3.5, 4]]),
        ("my id   dry mass\nan x  1.5\na y   2.5\n", ("my id", "dry mass"), [[1.5], [2.5]]),
        ("sep=,\nx\n1.5\n2.5\n", ("x",), [[1.5], [2.5]]),
        ("Na\n1.5\n2.5\n", ("Na",), [[1.5], [2.5]]),
        ("1,5\n2,25\n", ("column 1",), [[1.5], [2.25]]),
        ("```csv\nx\n1.5\n2.5\n```\n", ("x",), [[1.5], [2.5]]),
        ("a,b,,\n1,5,sum,9\n7,2,,\n1,3,,\n", ("a", "b", "column 3", "column 4"), [[1, 5], [7, 2], [1, 3]]),
        ("plate,a\n1,1.5\n1,2.5\n2,2\n", ("plate", "a"), [[1.5], [2.5], [2]]),
        ("N,3\nFIRSTX,1.5\nXYDATA\n1.5,2\n3.5,4\n", ("column 1", "column 2"), [[1.5, 2], [3.5, 4]]),
        ("id,A,,B,\n,x,y,x,y\ns,1,5,3,4\nt,2,1,2,9\n", ("id", "A x", "A y", "B x", "B y"), [[1, 5, 3, 4], [2, 1, 2, 9]]),
    ],
)  # fmt: skip
def test_narrow_and_unusual_tables(content, names, expected):
    table = read_text(content)
    assert table.names == names
    np.testing.assert_array_equal(values(table), expected)


def test_other_code_pages_are_read_when_named(tmp_path):
    path = tmp_path / "table.csv"
    path.write_bytes(CLEAN.replace("mass", "Масса").encode("cp1251"))
    assert finish(reading(Source(str(path), encoding="cp1251"))).names[1] == "Масса"
    with pytest.raises(InputError, match=r"Line 1 .* not in the encoding utf-8"):
        finish(reading(Source(str(path), encoding="utf-8")))


@pytest.mark.parametrize("seed", range(30))
def test_rows_that_happen_to_equal_a_statistic_are_kept(seed):
    random = np.random.default_rng(seed)
    scores, answers = random.integers(1, 6, 40), random.choice(["Y", "N", "SD", "Total", ""], 40)
    table = read_text("answer,score\n" + "\n".join(map("{},{}".format, answers, scores)))
    assert list(map(int, table.column("score").cells())) == scores.tolist()


def test_a_code_for_missing_values_is_pointed_out():
    table = read_text(CLEAN.replace("2.5", "-999"))
    assert "“mass” holds -999" in observe(table, default_selection(table)).notes[-1]


def test_the_header_can_be_overruled():
    assert finish(reading(Source(text=BODY, has_header=True))).names[1] == "1.25"
    assert finish(reading(Source(text=CLEAN, has_header=False))).row_count == 6


def test_columns_that_are_not_measurements_are_carried_along():
    lines = [
        f"{i + 1},{i * 7:03},{9000 - 13 * i},2024-03-{i + 1:02},{i + 1}.3.24,"
        f"{45000 + 2 * i},n{i},{i % 3}.5,"
        for i in range(8)
    ]
    table = read_text("n,tube,PatientID,day,seen,date,note,mass,blank\n" + "\n".join(lines))
    selection = default_selection(table)
    assert (selection.columns, selection.identifiers) == (
        ("mass",),
        ("n", "tube", "PatientID", "note"),
    )
    assert [column.type for column in table.columns[3:6]] == ["date"] * 3
    assert table.row(1)[:4] == ("2", "007", "8987", "2024-03-02")
    assert "tube (named as an identifier)" in observe(table, default_selection(table)).notes[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows of data"),
        ("a,b\nx,y\nz,w\n", "no column of measurements"),
        ("Title\n\n" + CLEAN.replace("2.5", "about 2"), "Row 5, column “mass” .* “about 2”"),
        (CLEAN.replace("1.25", "oops"), "Row 2, column “mass”"),
        (CLEAN.replace("4.5", "oops"), "Row 6, column “mass”"),
        ("x\noops\n1.5\n2.5\n7\n", "Row 2, column “x”"),
        ("x\n1.5\n2.5\n7\noops\n", "Row 5, column “x”"),
        ("x,y\n1.5,2\n2.5,1\n7,4\n1,1\nerr,err\n3,3\n", "Row 6, column “x”"),
        ("x,y\n1.5,2\nerr,err\n2.5,1\n7,4\n1,1\n3,3\n", "Row 3, column “x”"),
        (CLEAN.replace("2.5", "inf"), "Row 3, column “mass”"),
        (CLEAN.replace("2.5", "1e999"), "Row 3, column “mass” .* limit"),
        (CLEAN.replace("2.5", "10²"), "Row 3, column “mass”"),
        (CLEAN.replace("2.5", "2.5 kg"), "Row 3, column “mass”"),
        (CLEAN.replace("2.5", '"1,234"'), "Row 3, column “mass” .* ambiguous"),
        (CLEAN.replace("950", '"1,234"'), "Row 3, column “cells” .* ambiguous"),
        ("a\tb\n1,234\t5\n2,345\t9\n", "Row 2, column “a” .* 1234 or 1.234"),
        (SAME["decimal commas"].replace("2,5", "1.234"), "Row 3, column “mass” .* ambiguous"),
        (CLEAN.replace("2.5", "2,5"), "Row 3 .* has 5 cells where the header has 4"),
        (CLEAN.replace(",2.5", ""), "Row 3 .* has 3 cells"),
        (CLEAN.replace("2.5", "<LOD"), "Row 3, column “mass” .* “<LOD”"),
        (CLEAN.replace("2.5", "(2.5)"), "Row 3, column “mass” .* 2.5 or -2.5"),
        (CLEAN.replace("950", "950-"), "Row 3, column “cells” .* 950 or -950"),
        (CLEAN.replace("1.25", "n.d.").replace("-0.5,1200", "n.d.,n.d."), "Row 2, column “mass”"),
        ("a;b\n01. Feb;1\n02. Mai;5\n13.25;2\n", "Row 2, column “a” .* into a date"),
        ("id,a\n1,1,25\n2,3,5\n", "Row 2 .* has 3 cells where the header has 2"),
        ('[{"a": 1.5},\n{"a": 2}]', "is HTML, XML or JSON"),
        (CLEAN.replace("S2", '"S2'), "Row 3 .* quotation mark"),
    ],
)  # fmt: skip
def test_faults_are_named_with_their_place(content, message):
    with pytest.raises(InputError, match=message):
        values(read_text(content))


def test_a_column_mostly_below_the_detection_limit_is_not_dropped():
    cells = ["<LOD"] * 30 + [f"{i}.5" for i in range(10)]
    table = read_text("a,b\n" + "\n".join(f"{i * i % 17}.1,{c}" for i, c in enumerate(cells)))
    with pytest.raises(InputError, match="Row 2, column “b”"):
        values(table)


def test_long_tables_are_exact_and_keep_their_row_numbers():
    drawn = np.random.default_rng(0).normal(size=(30_000, 2)) * 10.0 ** np.array([-8, 8])
    lines = [f'{a!r},{b!r},"line\nbreak"' for a, b in drawn.tolist()]
    lines.insert(20_000, "")
    table = read_text("a,b,note\n" + "\n".join(lines))
    np.testing.assert_array_equal(values(table), drawn)
    assert table.row_numbers[[0, 19_999, 20_000]].tolist() == [2, 20_001, 20_003]
    assert set(table.columns[2].cells()) == {"line\nbreak"}


def test_limits(monkeypatch):
    with pytest.raises(InputError, match="limit of 5,000 columns"):
        read_text("1.5," * 6000 + "1\n")
    with pytest.raises(InputError, match=r"Line 2 .* limit of 500,000 characters"):
        read_text("a\n" + "1.5," * 10**6)
    monkeypatch.setattr(sheets, "MAX_ROWS", 1000)
    with pytest.raises(InputError, match="limit of 1,000 rows"):
        read_text("1.5\n" * 2000)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_letter_at_the_end_of_a_long_file_decides_its_encoding(encoding, tmp_path):
    rows = [*ROWS * 4000, ["Größe µ", *ROWS[-1][1:]]]
    (tmp_path / "long.csv").write_bytes(text(rows).encode(encoding))
    assert read_table(tmp_path / "long.csv").columns[0].cell(20_000) == "Größe µ"


PIECES = [
    *',;\t |\n\n\r"#-.%(',
    "1",
    "2.5",
    "1,234",
    "x",
    "NA",
    "Total",
    "1e400",
    "\0",
    "é",
    "sep=",
]


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=40), st.sampled_from([None, True, False]))
@pytest.mark.slow
def test_any_text_is_read_or_refused(pieces, has_header):
    try:
        table = finish(reading(Source(text="".join(pieces), has_header=has_header)))
        assert not np.isinf(values(table)).any()
    except InputError:
        return
    assert {len(list(column.cells())) for column in table.columns} == {table.row_count}
