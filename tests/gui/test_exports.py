"""Pictures and reports, read back by other programs."""

import shutil
import subprocess
import xml.etree.ElementTree as xml
from types import SimpleNamespace

import numpy as np
import pytest
import shiboken6
from PySide6.QtCore import QSizeF, Qt
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication

import engine
import resources
from gui.export import encoding
from gui.export.dialog import PictureDialog
from gui.export.recording import record
from gui.export.report_dialog import ReportDialog
from gui.pages import TITLES
from gui.theme import appearance
from gui.widgets.plot import Plot
from tests.gui.impatient import write_table

pytestmark = pytest.mark.slow
CONTROL = Qt.KeyboardModifier.ControlModifier
other_readers = pytest.mark.skipif(
    not all(map(shutil.which, ("pdftotext", "rsvg-convert"))), reason="needs poppler and librsvg"
)


def output(*words):
    return subprocess.run(words, capture_output=True, text=True, check=True).stdout


def greys(path, side=160):
    smooth = Qt.TransformationMode.SmoothTransformation
    image = QImage(str(path)).scaled(side, side, mode=smooth)
    image = image.convertToFormat(QImage.Format.Format_Grayscale8)
    return np.frombuffer(image.constBits(), np.uint8).astype(float)


def save_picture(qtbot, window, settle, path, figure=0):
    window.activateWindow()
    qtbot.waitUntil(window.isActiveWindow)
    qtbot.keyClick(window, Qt.Key.Key_E, CONTROL)
    (dialog,) = [each for each in window.findChildren(PictureDialog) if each.isVisible()]
    dialog.subject.setCurrentIndex(figure)
    qtbot.mouseClick(dialog.ending.buttons[path.suffix], Qt.MouseButton.LeftButton)
    dialog.wide.setValue(15.2)
    dialog.high.setValue(10.2)
    qtbot.mouseClick(dialog.save, Qt.MouseButton.LeftButton)
    settle(window)
    return path


@other_readers
@pytest.mark.parametrize("tab", ["iteration", "clustering"])
def test_the_three_formats_show_one_picture_on_white(
    tab, open_window, settle, choose_file, tmp_path, qtbot
):
    window = open_window("derivation", tab)
    appearance().choose("dark")
    settle(window, tab)
    png, svg, pdf = (
        save_picture(qtbot, window, settle, choose_file(tmp_path / f"figure{ending}"))
        for ending in (".png", ".svg", ".pdf")
    )
    image = QImage(str(png))
    assert (image.width(), image.height()) == (round(15.2 / 2.54 * 300), round(10.2 / 2.54 * 300))
    assert image.pixelColor(1, 1).name() == "#ffffff"

    sizes = {text.get("font-size") for text in xml.parse(svg).findall(".//{*}text")}
    assert max(map(float, sizes)) == 12, "text is not drawn in the units of the data"
    assert not xml.parse(svg).findall(".//{*}image")
    assert output("pdftotext", pdf, "-").strip()
    output("rsvg-convert", "--zoom=3", "-o", tmp_path / "svg.png", svg)
    output("pdftoppm", "-r", "300", "-png", "-singlefile", pdf, tmp_path / "pdf")
    for redrawn in ("svg.png", "pdf.png"):
        assert np.corrcoef(greys(png), greys(tmp_path / redrawn))[0, 1] > 0.9, redrawn


@other_readers
def test_the_dialog_letters_a_plot_previews_it_and_remembers(
    open_window, settle, choose_file, tmp_path, qtbot
):
    window = open_window("derivation", "iteration")
    settle(window, "iteration")
    window.exporter.offer()
    dialog = window.findChild(PictureDialog)
    assert dialog.wide.value() == 8.5
    qtbot.waitUntil(lambda: not dialog.preview.pixmap().isNull(), timeout=60_000)
    before = dialog.preview.pixmap().toImage()
    dialog.journal.setFocus()
    qtbot.keyClick(dialog.journal, Qt.Key.Key_Down)
    dialog.text.setValue(12)
    dialog.title.setText("Hill & <dale>")
    dialog.axis_titles[0].setText("Dose")
    dialog.legend.setChecked(False)
    qtbot.waitUntil(lambda: dialog.preview.pixmap().toImage() != before, timeout=60_000)
    path = choose_file(tmp_path / "figure.pdf")
    dialog.save.click()
    settle(window)

    page = xml.fromstring(output("pdftotext", "-bbox", path, "-")).find(".//{*}page")
    assert float(page.get("width")) == pytest.approx(12 / 2.54 * 72, abs=1)
    words = {word.text: word for word in page}
    assert {"Hill", "<dale>", "Dose"} <= words.keys() and "Bound" not in words
    digit = next(word for text, word in words.items() if text[-1].isdigit())
    # A word's box is the height of a line, which in this font is 1.21 times its size.
    assert float(digit.get("yMax")) - float(digit.get("yMin")) == pytest.approx(12 * 1.21, rel=0.08)

    window.exporter.offer()
    (again,) = [each for each in window.findChildren(PictureDialog) if each.isVisible()]
    assert (again.wide.value(), again.text.value(), again.legend.isChecked()) == (12, 12, False)


def test_the_dialog_opens_on_the_tab_if_the_plot_has_gone(open_window):
    window, plot = open_window("derivation"), Plot("In a dialog that has closed")
    shiboken6.delete(plot)
    window.exporter.offer(plot)
    dialog = window.findChild(PictureDialog)
    assert dialog.figure.title == "Derivation"
    dialog.reject()


def test_a_control_character_leaves_an_svg_well_formed(qapp):
    words = "a\x01b\uffff"
    figure = SimpleNamespace(title=words, paint_figure=lambda on, *_: on.drawText(5, 20, words))
    drawn = record(figure, QSizeF(90, 30), 1)
    assert "a" in "".join(xml.fromstring(encoding.svg(drawn)).itertext())


def test_a_large_cloud_is_one_image_among_vector_axes(
    open_window, settle, choose_file, tmp_path, qtbot
):
    window = open_window("clustering")
    window.documents.open(write_table(tmp_path / "large.csv", 20_000, 2), ask=False)
    settle(window, "clustering")
    svg = save_picture(qtbot, window, settle, choose_file(tmp_path / "cloud.svg"))
    assert svg.stat().st_size < 2**21
    assert len(xml.parse(svg).findall(".//{*}image")) == 1
    assert "x1" in [text.text.strip() for text in xml.parse(svg).findall(".//{*}text")]


def test_the_report_asked_for_on_the_clustering_tab_is_of_the_table(open_window):
    window = open_window("derivation", "clustering")
    assert window.session.kind == "model"
    window.pages.tab.save_report.click()
    assert window.findChild(ReportDialog).chosen == ["clustering"]


def test_a_tab_goes_to_the_clipboard(open_window, settle, qtbot):
    window = open_window("derivation")
    qtbot.keyClick(window, Qt.Key.Key_C, CONTROL | Qt.KeyboardModifier.ShiftModifier)
    settle(window)
    assert QApplication.clipboard().image().size() == window.pages.size() * 2


@other_readers
@pytest.mark.parametrize("kind", ["model", "table"])
def test_the_report_has_methods_figures_and_the_derivation(
    kind, open_window, settle, choose_file, tmp_path, qtbot
):
    window = open_window()
    if kind == "table":
        window.documents.open(write_table(tmp_path / "a <b> table.csv", 200, 2), ask=False)
        settle(window)
    path = choose_file(tmp_path / "report.pdf")
    qtbot.keyClick(window, Qt.Key.Key_P, CONTROL)
    dialog = window.findChild(ReportDialog)
    assert (dialog.chosen == ["clustering"]) == (kind == "table")
    dialog.boxes["derivation"].setChecked(True)
    dialog.boxes["accuracy"].setChecked(False)
    dialog.save.click()
    qtbot.waitUntil(path.exists, timeout=300_000)
    text = " ".join(output("pdftotext", path, "-").split())
    for expected in ("Methods", f"EM Workbench {engine.__version__}", "Figure 2.", "E-step"):
        assert expected in text
    assert "Cramér" not in text
    assert ("Results" in text and "References" in text) or kind == "model"
    for expected in ("a <b> table", "seed 0") if kind == "table" else ("n = 100", "(SymPy)"):
        assert expected in text


@other_readers
def test_a_report_starts_again_if_the_model_changes_under_it(open_window, settle, tmp_path, qtbot):
    window, path = open_window("derivation", "iteration"), tmp_path / "report.pdf"
    settle(window, *TITLES)
    window.exporter.save_report(path)
    window.documents.open(resources.FOLDER / "models" / "abo.toml", ask=False)
    qtbot.waitUntil(path.exists, timeout=300_000)
    text = output("pdftotext", path, "-")
    assert "ABO" in text.splitlines()[0]
    assert "Moon" not in text


@pytest.mark.parametrize(
    ("tab", "ending"), [*zip(TITLES, (".pdf", ".svg", ".png", ".png"), strict=True)]
)
def test_screenshot_writes_each_tab(tab, ending, command, tmp_path, qapp):
    out = tmp_path / f"tab{ending}"
    table = write_table(tmp_path / "table.csv", 200, 2)
    source = table if tab == "clustering" else resources.FOLDER / "models" / "linkage.toml"
    command("screenshot", "--tab", tab, "--open", source, out)
    beginnings = {".pdf": b"%PDF", ".svg": b"<?xml", ".png": b"\x89PNG"}
    assert out.read_bytes().startswith(beginnings[ending])
    assert out.stat().st_size > 20_000


@pytest.mark.parametrize(
    ("name", "content"), [("bad.toml", "[cells"), ("bad.csv", ""), ("bad.emproject", "PK")]
)
def test_screenshot_refuses_a_bad_file(name, content, refusal, tmp_path, qapp):
    (tmp_path / name).write_text(content)
    out = tmp_path / "tab.png"
    assert name in refusal("screenshot", "--tab", "iteration", "--open", tmp_path / name, out)
    assert not out.exists()
