import numpy as np
import pytest

from engine.data.reader import read_text
from engine.errors import InputError
from engine.symbolic.gallery import example
from engine.symbolic.jobs import shared_service
from engine.symbolic.spec import TableSpec
from engine.symbolic.tables import table_spec, with_data
from engine.symbolic.templates import Choice, comparing, filled, likely_columns, prepared, statuses

LINES = "Mixture of regressions"


def table(**columns):
    return TableSpec(tuple(columns), tuple(tuple(map(str, cells)) for cells in columns.values()))


@pytest.mark.slow
def test_two_lines_are_found_against_years():
    random = np.random.default_rng(3)
    x = random.uniform(0, 5, 60).round(2)
    y = np.where(random.random(60) < 0.5, 1 + x, 4 - x) + random.normal(0, 0.2, 60)
    cells = table(y=y.round(2), year=(2000 + x).round(2))
    fits = list(filter(None, comparing(shared_service(), LINES, cells, ("y", "year"))))
    best = min(fits, key=lambda fit: fit.bic or np.inf)
    assert best.k == 2 and "(year - 2003)" in best.spec.statements[-1].distributions[0]
    assert sorted(best.point[1:5]) == pytest.approx([-1, 1, 1, 4], abs=0.1)


def test_a_predictor_is_never_taken_for_a_number_or_for_another_column():
    for name, others in (("2019", {}), ("mass %", {"mass": [7, 8, 9]})):
        cells = table(y=[1, 2, 4], **{name: [1, 2, 3]}, **others)
        cells, columns, _ = prepared(cells, Choice(LINES, ("y", name)))
        used = filled(LINES, cells, columns, 1).statements[0].distributions[0]
        assert f"slope*{columns[1]}," in used and columns[1] not in ("2019", "mass")
        assert cells.columns[cells.names.index(columns[1])] == ("1", "2", "3")


def test_the_first_guess_at_the_columns_suits_the_template():
    rows = range(1, 11)
    likely = likely_columns(table(n=rows, x=[-v / 3 for v in rows], eggs=[0, 2] * 5, e=[0.5] * 10))
    assert likely[LINES] == ("eggs", "x")
    assert likely["Ages, each with its own error"] == ("x", "e")
    assert likely["Counts with extra zeros"] == ("eggs",)
    assert next(iter(likely_columns(table(eggs=[0, 3, 1])))) == "Counts with extra zeros"


def test_a_status_marks_the_lifetimes_that_have_not_ended():
    cells = table(days=[3, 5, 8, 9], state=["dead", "alive", "", "dead"])
    assert statuses(cells) == [("state", "alive"), ("state", "dead")]
    marked, _, note = prepared(cells, Choice("Lifetimes", ("days",), unended=("state", "alive")))
    assert marked.columns[0] == ("3", ">5", "9")
    assert note == "Left out: 1 row without state."


def test_a_cell_that_cannot_be_used_is_named():
    with pytest.raises(InputError, match="Row 2 of e is “0”, but must be a number above 0"):
        prepared(table(t=[1, 2], e=[1, 0]), Choice("Ages, each with its own error", ("t", "e")))


def test_a_tables_labels_stay_and_its_codes_become_gaps():
    text = "sample id;mass\n007;1,5\n008;-999\n009;2,5\n010;-999\n011;2\n"
    labels, masses = table_spec(read_text(text)).columns
    assert (labels[0], masses) == ("007", ("1.5", "", "2.5", "", "2"))


def test_a_category_that_is_never_seen_stays_so():
    caught = read_text("night\ntwice\nearly\nearly\nlate\n")
    observed = with_data(example("recapture"), caught).observed
    assert [row.count for row in observed] == ["1", "2", "1", "unknown"]
