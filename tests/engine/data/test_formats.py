"""Binary formats, several files, and the limits on memory."""

import struct
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pytest

from engine.data.reader import Source, read_table
from engine.data.selection import default_selection, observe
from engine.data.several import reading_several
from engine.errors import InputError
from engine.work import finish

FILES = Path(__file__).parent / "workbooks"


def seen_in(table):
    return observe(table, default_selection(table))


def fcs_content(events, channels, **keywords):
    """As the FCS 3.1 standard lays it out."""
    data = struct.pack(f"<{events.size}f", *events.ravel())
    keywords |= {
        "BEGINDATA": 1024, "ENDDATA": 1023 + len(data), "BYTEORD": "1,2,3,4", "DATATYPE": "F",
        "MODE": "L", "NEXTDATA": 0, "PAR": len(channels), "TOT": len(events),
    }  # fmt: skip
    for n, channel in enumerate(channels, 1):
        keywords |= {f"P{n}N": channel, f"P{n}B": 32, f"P{n}E": "0,0", f"P{n}R": 262144}
    text = "/" + "".join(f"${key}/{value}/" for key, value in keywords.items())
    ends = (58, 57 + len(text), 1024, 1023 + len(data), 0, 0)
    header = "FCS3.1    " + "".join(f"{end:8}" for end in ends)
    return (header + text).encode().ljust(1024) + data


def write_fcs(path, events, channels, **keywords):
    path.write_bytes(fcs_content(events, channels, **keywords))
    return path


def test_fcs_events_are_named_and_compensated(tmp_path):
    dyes = np.random.default_rng(0).normal(1000, 900, (50, 2))
    detected = dyes @ np.array([[1, 0.25], [0.05, 1]])
    events = np.column_stack([detected[:, 1], np.arange(50) ** 2, detected[:, 0]])
    spillover = "2,FL1-A,FL2-A,1,0.25,0.05,1"
    path = write_fcs(
        tmp_path / "a.lmd", events, ["FL2-A", "Time", "FL1-A"], SPILLOVER=spillover, P3S="CD4"
    )
    seen = seen_in(read_table(path))
    assert seen.names == ("FL2-A", "CD4 FL1-A")
    np.testing.assert_allclose(seen.values, dyes[:, ::-1], atol=1e-3)
    path.write_bytes(path.read_bytes()[:1100])
    with pytest.raises(InputError, match="cannot be read as an FCS file"):
        read_table(path)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["survey.sav", "survey.dta"])
def test_surveys_keep_their_labels_and_declared_gaps(name):
    table = read_table(FILES / name)
    seen = seen_in(table)
    assert seen.names == ("mood", "sleep", "region")
    assert seen.variables[0].level_names == ("bad", "fair", "good")
    assert np.flatnonzero(np.isnan(seen.values[:, 0])).tolist() == [4]
    assert table.column("region").type == "category"


def test_an_unknown_binary_file_is_named_as_that(tmp_path):
    (tmp_path / "scan.dat").write_bytes(np.random.default_rng(0).bytes(5000))
    with pytest.raises(InputError, match="binary file of an unknown format"):
        read_table(tmp_path / "scan.dat")


def test_the_sheet_of_results_is_preferred_to_the_setup(tmp_path):
    book, random = openpyxl.Workbook(), np.random.default_rng(0)
    sheets = {"Setup": (60, "Volume"), "Curves": (900, "Rn"), "Results": (60, "CT")}
    for title, (rows, name) in sheets.items():
        sheet = book.create_sheet(title)
        sheet.append(["Well", name])
        for row in range(rows):
            sheet.append([row + 1, 20 if title == "Setup" else random.normal(25, 3)])
    book.save(tmp_path / "run.xlsx")
    assert read_table(tmp_path / "run.xlsx").sheet == "Results"


def test_a_huge_duration_is_named_with_its_row(tmp_path):
    book = openpyxl.Workbook()
    for row in (["a", "b"], [1.5, 2], [2.5, 1e15]):
        book.active.append(row)
    book.active["B3"].number_format = "[h]:mm:ss"
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(InputError, match=r"Row 3 .* formatted as a time"):
        read_table(tmp_path / "book.xlsx")


def write_stray_ods(path):
    far = (
        '<table:table-row table:number-rows-repeated="900000"/><table:table-row><table:table-cell '
        'table:number-columns-repeated="90"/><table:table-cell office:value-type="float" '
        'office:value="1"/></table:table-row></table:table>'
    )
    with zipfile.ZipFile(FILES / "assay.ods") as old, zipfile.ZipFile(path, "w") as new:
        for member in old.namelist():
            new.writestr(member, old.read(member).replace(b"</table:table>", far.encode(), 1))


CAPPED = """
import os, resource, sys
os.environ["OPENBLAS_NUM_THREADS"] = "1"
from engine.data.reader import read_table
from engine.data.selection import default_selection, observe
from engine.errors import InputError
resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
for path in sys.argv[1:]:
    try:
        table = read_table(path)
        print(observe(table, default_selection(table)).values.shape)
    except InputError as error:
        print(error)
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the cap.")
def test_files_at_and_past_the_limits_take_under_a_gigabyte(tmp_path):
    book = openpyxl.Workbook()
    for row in (["a", "b"], [1.5, 2], [2.5, 7], [0.5, 1]):
        book.active.append(row)
    book.active["I100000"] = "checked"
    book.save(tmp_path / "near.xlsx")
    book.active["CL1000000"] = 1
    book.save(tmp_path / "far.xlsx")
    write_stray_ods(tmp_path / "far.ods")
    wide = np.random.default_rng(0).normal(size=(20, 5001))
    np.savetxt(tmp_path / "wide.csv", wide[:, 1:], "%.4f", ",")
    np.savetxt(tmp_path / "wider.csv", wide, "%.4f", ",")
    (tmp_path / "ragged.csv").write_text("a,b\n" + ("1.5,2\n" * 511 + "," * 4990 + "x\n") * 600)
    expected = {
        "near.xlsx": "(3, 2)",
        "far.xlsx": "row 1,000,000 and column CL",
        "far.ods": "almost empty",
        "wide.csv": "5,000 columns to fit, past the limit of 300",
        "wider.csv": "limit of 5,000 columns",
        "ragged.csv": "far more than the rows around it",
    }
    command = [sys.executable, "-c", CAPPED, *(str(tmp_path / name) for name in expected)]
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[3])
    assert done.returncode == 0, done.stderr
    for line, part in zip(done.stdout.splitlines(), expected.values(), strict=True):
        assert part in line


def test_several_files_are_joined_by_name_and_bad_ones_are_named(tmp_path):
    texts = {
        "a.csv": "x,y\n1.5,2.25\n2.5,7.5\n",
        "b.csv": "Plate 2\nY;X;note\n1,25;3,5;wet\n",
        "c.csv": "x,y\n0.5,0.75\n",
        "empty.csv": "",
        "other.csv": "x,z\n1.5,2.5\n",
        "typo.csv": "x,y\n1.5,2.5\n3.5,oops\n4.5,1.5\n",
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    table = finish(reading_several([Source(str(tmp_path / name)) for name in texts]))
    table.validate()
    seen = seen_in(table)
    assert seen.values.tolist() == [[1.5, 2.25], [2.5, 7.5], [3.5, 1.25], [0.5, 0.75]]
    assert (seen.samples.tolist(), seen.sample_names) == ([0, 0, 1, 2], ("a.csv", "b.csv", "c.csv"))
    assert table.origin(2) == ("b.csv", "3")
    assert [note.split()[0] for note in seen.notes[:3]] == ["empty.csv", "other.csv", "typo.csv"]
