"""Every family through every view, table and edit, without a window."""

from dataclasses import replace

import numpy as np
import pytest

from engine.data.selection import Observations, Selection, observe
from engine.data.table import table_from_arrays
from engine.editing import gestures, groups, results, tasks
from engine.editing.document import Document, OpenTable
from engine.editing.dragging import Plane
from engine.mixture.records import Settings
from engine.plots import criteria
from engine.plots.sketch import Line, Viewport
from engine.plots.views import FEWEST_COLUMNS, View, draw, suits
from engine.project import read_project, write_project
from gui.clustering import grids, report
from gui.clustering.displays import Displays, Layers, describe_row, is_draggable
from tests.engine.editing.test_editing import last
from tests.engine.families.checks import with_gaps_and_weights
from tests.engine.families.tables import table

pytestmark = pytest.mark.slow
PORT = Viewport(400, 300)
CASES = [
    ("t", "heavy"), ("skew", "log-normal"), ("categorical", "ratings"), ("categorical", "yes-no"),
    ("poisson", "counts"), ("negative-binomial", "counts"), ("mixed", "mixed"), ("auto", "noisy"),
    ("auto", "clipped"),
]  # fmt: skip


@pytest.fixture(scope="module", params=CASES, ids=" ".join)
def document(request):
    family, kind = request.param
    columns = with_gaps_and_weights(table(kind)[0].rows(np.s_[:300]))
    source = table_from_arrays(kind, dict(zip(columns.names, columns.values.T, strict=True)))
    parts = (columns.names, columns.values, columns.weights, None, (), source.row_numbers, ())
    rows = Observations(*parts, columns.variables, columns.bounds)
    data = OpenTable(source, Selection(columns.names), rows)
    return last(tasks.searching(Document(data, Settings((2, 3), family=family))))


def sketches(document, position=10**6, log_axes=None):
    display = Displays().of(document, position, Layers(contours=True, log_axes=log_axes), 0)
    assert describe_row(document, display, [0], 5).startswith("Row")
    kinds = [kind for kind in FEWEST_COLUMNS if suits(kind, display.cloud)]
    return [draw(display, PORT, View(kind)) for kind in kinds]


def test_every_view_and_table_can_be_made(document):
    charts = (
        criteria.draw_curves(document.search, None),
        criteria.draw_grid(document.search, None, PORT),
    )
    assert (
        sum(criteria.is_same(fit, document.fit) for fit in criteria.distinct_fits(document.search))
        == 1
    )
    assert len(charts[0].fits) == len(document.search.fits)
    for sketch in (
        *sketches(document),
        *sketches(document, log_axes=True),
        *(c.sketch for c in charts),
    ):
        sketch.limits.validate()
        assert sketch.shapes
    shares = grids.shares(document)
    assert sum(share.value for _, _, share in shares) == pytest.approx(1)
    assert sum(rows.value for _, rows, _ in shares) == pytest.approx(document.data.total)
    blocks = list(report.blocks(last(tasks.resampling(document)), [], 0))
    assert document.fit.title in blocks[0].text and "nan" not in repr(blocks).lower().split("'")
    assert grids.parameters_grid(document).rows


def test_edits_climb_and_are_stored_whole(document, tmp_path):
    fit = document.fit
    run = last(tasks.running(document, 2, fit.family, fit.structure, "kmeans", 1))
    split = last(groups.splitting(run, fit.structure, 0))
    added = last(groups.adding(last(groups.joining(split, 0, 2)), fit.structure))
    if is_draggable(added):
        grips = (sketch := sketches(added)[0]).grips
        plane = Plane(sketch.panels[0], sketch.limits.pixels(400, 300), grips.units)
        drag = gestures.Reshaping(added, plane, fit.structure, True, 0)
        added = last(
            drag.release(grips.centres[0] + grips.units[0] * np.array([[0.3, 0], [0.5, 0]]))
        )
    fewer = last(groups.ordering(last(groups.removing(added, added.fit.structure, 1)), [1, 0]))
    assert [each.fit.k for each in (run, split, added, fewer)] == [2, 3, 3, 2]
    for each in (run, split, added, fewer):
        assert each.history.log_likelihoods[-1] >= each.history.log_likelihoods[0] - 1e-6
    for position in range(0, 8):
        assert sketches(run, position)
    list(write_project(tmp_path / "p.emproject", {"document": fewer}))
    again = read_project(tmp_path / "p.emproject", {"document": Document})["document"]
    assert grids.shares(again.at(2)) == grids.shares(fewer.at(2))
    list(results.writing_rows(replace(again, history=None), tmp_path / "rows.csv"))
    assert len((tmp_path / "rows.csv").read_text().splitlines()) == 1 + len(
        again.data.table.row_numbers
    )


def test_a_group_of_zeros_is_drawn_and_listed_where_its_rows_are():
    rng = np.random.default_rng(0)
    source = table_from_arrays("zeros", {"x": np.r_[np.zeros(150), rng.normal(9, 1, 250).round(2)]})
    data = OpenTable(source, Selection(("x",)), observe(source, Selection(("x",))))
    document = last(tasks.searching(Document(data, Settings((1, 2), family="auto"))))
    (sketch,) = sketches(document)
    assert sketch.grips.centres[:, 0] == pytest.approx([0, 9], abs=0.5)
    (dash,) = [
        s for s in sketch.shapes if isinstance(s, Line) and (s.colour, s.width) == ("ink", 2)
    ]
    assert dash.points[0, 1] == pytest.approx(150, abs=3)
    assert grids.measures(document)[0][1](0).startswith("below")
