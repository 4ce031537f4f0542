import shutil
import subprocess
import xml.etree.ElementTree as xml

import pytest

from gui.export import strips
from gui.export.blocks import Grid, Methods, Paragraph
from gui.export.report import MARGIN, paginated, write_report
from gui.theme import appearance

ROOM = 600


@pytest.fixture(autouse=True)
def fonts(qapp):
    appearance()


@pytest.mark.parametrize("length", [1, 2, 7, 14, 20, 70])
def test_wherever_a_table_starts_it_leaves_no_few_rows_alone(length):
    table = list(strips.table(["n", "value"], [[str(n), "1.5"] for n in range(length)]))
    for filled in range(0, ROOM, 9):
        pages = list(paginated([strips.Strip(filled, id), *table], ROOM))
        rows = [[strip for strip in page if strip.header] for page in pages]
        assert sum(map(len, rows)) == length
        for page, held in zip(pages, rows, strict=True):
            assert sum(strip.height for strip in page if strip.paint) <= ROOM
            assert len(held) in (0, length) or (length > 14 and len(held) >= strips.FEWEST_ROWS)
            assert any(strip.paint is table[0].paint for strip in page) == bool(held)


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs poppler")
def test_long_names_and_wide_tables_stay_readable_and_on_the_page(tmp_path):
    name, columns = "concentration_" * 300, [f"c{index}" for index in range(40)]
    blocks = [
        Methods(f"Fitted to {name}.", ["Schwarz 1978"]),
        Methods("Again.", ["Schwarz 1978"]),
        Paragraph("word 😀 " * 3000),
        Grid(["Column", name], [[name, "1.5"]]),
        Grid(["Group", *columns], [["first", *["1,234.5678"] * 40]], "Means."),
    ]
    write_report(path := tmp_path / "report.pdf", name, {"Results": blocks})
    boxes = subprocess.run(["pdftotext", "-bbox", path, "-"], capture_output=True).stdout
    words = xml.fromstring(boxes).findall(".//{*}word")
    texts = [word.text for word in words]
    assert set(columns) <= set(texts) and texts.count("1,234.5678") == 40
    assert (texts.count("word"), texts.count("Schwarz")) == (3000, 1)
    assert max(float(word.get("xMax")) for word in words) < (MARGIN + strips.WIDTH + 2) * 0.75
    assert min(float(word.get("yMax")) - float(word.get("yMin")) for word in words) > 8
