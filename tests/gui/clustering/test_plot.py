"""The plot widget that all tabs share."""

from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QRectF, QSizeF
from PySide6.QtGui import QFontMetricsF
from PySide6.QtTest import QTest

from engine.columns import Columns, Variable
from engine.mixture.parameters import sample
from engine.plots.charts import Axis, chart, curve
from engine.plots.cloud import Cloud
from engine.plots.display import Display
from engine.plots.scales import LOG
from engine.plots.sketch import Limits
from engine.plots.views import FEWEST_COLUMNS, View
from gui.clustering.mixture_plot import MixturePlot
from gui.export.recording import Words, record
from gui.session import Session
from gui.theme import SERIES
from gui.widgets.plot import Plot
from tests.engine.plots.test_drawing import mixture_of
from tests.gui.clustering.hand import LEFT, spot

ONE_COLUMN = QSizeF(321, 240)  # 8.5 cm wide


def rising(top=10.0, last=1000):
    return chart(Axis("n", (1, last), LOG), Axis("y", (0, top)), curve([1, last], [0, top], "ink"))


@pytest.fixture
def plot(qtbot):
    made = Plot("Test", zoom="xy")
    qtbot.addWidget(made)
    made.resize(500, 300)
    made.show()
    made.show_sketch(rising())
    return made


def test_picking_gives_values_in_their_own_units(plot, qtbot):
    plot.allow_picking(True)
    with qtbot.waitSignal(plot.picked) as picked:
        QTest.mouseClick(plot.viewport(), LEFT, pos=spot(plot, [2, 4]))
    assert picked.args == pytest.approx([100, 4], rel=0.02)


def test_a_zoom_lasts_along_an_axis_until_its_span_changes(plot):
    plot.hold(Limits(1, 2, 3, 4))
    plot.show_sketch(rising(top=20))
    assert np.ravel(plot.spans) == pytest.approx([10, 100, 0, 20])
    before = plot.grab().toImage()
    record(plot, ONE_COLUMN, 3)
    assert plot.grab().toImage() == before
    plot.reset_view()
    assert plot.limits == plot.sketch.limits


def test_aligned_plots_share_their_left_edge(plot, qtbot):
    qtbot.addWidget(other := Plot("Other"))
    other.resize(500, 300)
    other.show()
    plot.aligned = other.aligned = (plot, other)
    other.show_sketch(rising(top=1e9))
    assert plot.view.x() == other.view.x() > 80


@pytest.mark.parametrize("kind", FEWEST_COLUMNS)
def test_at_journal_width_no_text_is_clipped_and_no_names_are_alike(qtbot, kind):
    names = ["bill_length_in_mm", "bill_depth_in_mm", "flipper_length_in_mm", "body_mass_in_g"]
    variables = [Variable(name) for name in names]
    if kind == "items":
        variables = [replace(each, type="rating", levels=(-9.0, 0, 9)) for each in variables]
    mixture = mixture_of(3, 4)
    cloud = Cloud(Columns(tuple(variables), sample(mixture, 200)[0]))
    qtbot.addWidget(plot := MixturePlot(Session()))
    groups = ("1 Adelie penguins", "2 Chinstrap penguins", "3 Gentoo penguins")
    plot.display, plot.choice = Display(cloud, SERIES, mixture, mixture, groups), View(kind)
    marks = [m for m in record(plot, ONE_COLUMN, 3).marks if isinstance(m.content, Words)]
    page, texts = QRectF(-1, -1, 323, 242), [mark.content.text for mark in marks]
    for mark, words in ((mark, mark.content) for mark in marks):
        box = words.placement.mapRect(QFontMetricsF(words.font).tightBoundingRect(words.text))
        assert page.contains(box) and (not mark.clip or mark.clip.contains(box)), words.text
    shortened = [text for text in texts if "…" in text]
    assert len(set(shortened)) == len(shortened) and set(groups) <= set(texts)
