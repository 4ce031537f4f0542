from dataclasses import replace

import numpy as np
import pytest

from engine.data.numbers import CellError
from engine.data.reader import read_text
from engine.data.selection import Selection, default_selection, observe

INF = np.inf


def table_of(*cells, separator="\t"):
    return read_text(
        f"id{separator}x\n" + "".join(f"S{n}{separator}{c}\n" for n, c in enumerate(cells))
    )


def read(*cells, separator="\t", **choices):
    return observe(table_of(*cells, separator=separator), Selection(("x",), **choices))


@pytest.mark.parametrize(
    ("cell", "ends"),
    [
        ("<0.1", (-INF, 0.1)), ("≤ 0.1", (-INF, 0.1)), (">=1000", (1000, INF)), ("65+", (65, INF)),
        ("18-20", (18, 20)), ("18 – 20.5", (18, 20.5)), ("18 to 20", (18, 20)),
        ("(18,20]", (18, 20)), ("-3--1", (-3, -1)), ("<1e-3", (-INF, 0.001)),
    ],
)  # fmt: skip
def test_an_interval_is_kept_as_that(cell, ends):
    seen = read("1.5", cell, "2.5", "")
    np.testing.assert_array_equal(
        seen.bounds[:, :, 0].T, [(1.5, 1.5), ends, (2.5, 2.5), [np.nan] * 2]
    )
    assert ends[0] < seen.values[1, 0] < ends[1]


def test_an_interval_late_in_a_long_column_keeps_the_rest_exact():
    seen = read(*["1.5", "2.5"] * 600, "<0.5", *["3.5"] * 600)
    assert np.flatnonzero(seen.bounds[0] != seen.bounds[1]).tolist() == [1200]
    np.testing.assert_array_equal(np.delete(seen.bounds[1], 1200), np.delete(seen.values, 1200))


def test_scales_apply_to_the_ends_and_lead_back():
    seen = read("10", "<0.1", "0-1", log=("x",))
    np.testing.assert_allclose(seen.bounds[:, :, 0], [[1, -INF, -INF], [1, -1, 0]])
    seen = read("-150", "0", "3000.5", arcsinh={"x": 150})
    assert seen.values[0, 0] == pytest.approx(-np.log(1 + 2**0.5))
    np.testing.assert_allclose(
        seen.variables[0].scale.original(seen.values[:, 0]), [-150, 0, 3000.5]
    )


def test_a_titre_lies_between_its_dilution_and_the_next():
    table = table_of("1:40", "<1:10", "1:10", "1:20", ">1:160", "1:80")
    seen = observe(table, default_selection(table))
    assert seen.names == ("log10(x)",)
    expected = [[40, 0, 10, 20, 160, 80], [80, 10, 20, 40, INF, 160]]
    np.testing.assert_allclose(10 ** seen.bounds[:, :, 0], expected)
    assert np.isfinite(seen.values).all()


def test_the_ends_of_a_series_of_dilutions_are_open():
    seen = read(*(f"1:{10 * 2**step}" for step in range(6)))
    assert seen.bounds[:, [0, 1, 5], 0].tolist() == [[-INF, 20, 320], [20, 40, INF]]
    assert seen.values[[0, 5], 0].tolist() == [10, 320]


def test_bins_of_rounded_values_meet():
    bounds = read("<10", "10-19", "20-29", "30-39", "40+").bounds[:, :, 0]
    assert bounds.tolist() == [[-INF, 9.5, 19.5, 29.5, 39.5], [9.5, 19.5, 29.5, 39.5, INF]]


@pytest.mark.parametrize("cell", ["(40)", "40-"])
def test_a_doubtful_sign_is_asked_about(cell):
    with pytest.raises(CellError, match="40 or -40"):
        read("28.6", cell, "43.2")
    for answer, value in (("positive", 40), ("negative", -40)):
        assert read("28.6", cell, "43.2", brackets=answer).values[1, 0] == value


def test_a_point_beside_whole_hundreds_is_never_taken_for_a_decimal_mark():
    cells = ("883", "1.210", "956", "1.174")
    assert read(*cells, separator=";").values[:, 0].tolist() == [883, 1210, 956, 1174]
    with pytest.raises(CellError, match=r"1210 or 1\.21"):
        read(*cells)
    assert read("12.345", "12", "13.001").values[:, 0].tolist() == [12.345, 12, 13.001]
    table = read_text("a;b\n883;1.500\n1.210;2.250\n956;1.750\n")
    assert observe(table, default_selection(table)).values[0].tolist() == [883, 1500]


def test_a_chosen_decimal_mark_spares_a_column_that_proves_the_other():
    table = read_text("a\tb\n1.210\t2.5\n883\t1.125\n")
    assert observe(table, Selection(("a", "b"), decimal_mark=",")).values.tolist() == [
        [1210, 2.5],
        [883, 1.125],
    ]


@pytest.mark.parametrize("code", ["-999", "9999", "-99.9", "-888"])
def test_a_far_repeated_code_is_missing_with_a_way_back(code):
    cells = ("3.5", code, "4.25", code, "1.5")
    seen = read(*cells)
    assert np.isnan(seen.values[:, 0]).tolist() == [False, True, False, True, False]
    assert f"holds {code} in 2 rows" in seen.notes[-1]
    assert read(*cells, keep_codes=True).values[1, 0] == float(code)


def test_such_a_number_among_its_like_is_a_value():
    assert np.isfinite(read("99", "99", "85", "60", "97").values).all()


def test_levels_are_ordered_named_and_kept_for_new_tables():
    table = table_of(*["agree", "Strongly disagree", "Agree ", "neutral", ""] * 4)
    seen = observe(table, Selection(("x",)))
    assert seen.variables[0].level_names == ("Strongly disagree", "neutral", "agree")
    np.testing.assert_array_equal(seen.values[:5, 0], [3, 1, 3, 2, np.nan])
    new = observe(table_of("AGREE", "maybe"), Selection(("x",)), like=seen.variables)
    np.testing.assert_array_equal(new.values[:, 0], [3, np.nan])
    assert "not met maybe" in new.notes[-1]


def test_a_word_among_ratings_is_refused_until_called_a_category():
    cells = [*"12345" * 6, "refused"]
    with pytest.raises(CellError, match="refused"):
        read(*cells)
    assert read(*cells, types={"x": "category"}).variables[0].level_names[-1] == "refused"


def test_edited_rows_keep_their_intervals_in_step():
    seen = read("1.5", "<0.5", ">9")
    longer = seen.extended(np.array([[4.0]]), np.array([9])).rows(np.array([1, 2, 3]))
    moved = longer.moved(longer.values + np.array([[0], [1], [0]]))
    point = moved.values[1, 0]
    assert moved.bounds[:, :, 0].tolist() == [[-INF, point, 4], [0.5, point, 4]]
    with pytest.raises(ValueError, match="row_numbers"):
        replace(moved, row_numbers=seen.row_numbers[:1]).validate()
