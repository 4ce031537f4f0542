from dataclasses import replace

import pytest

from engine.data.reader import read_text
from engine.data.selection import Selection
from engine.symbolic.algebra import checking
from engine.symbolic.gallery import gallery
from engine.symbolic.spec import CellSpec, DataSpec, ModelError, ModelSpec
from gui.derivation.form.draft import MOST_ROWS, Draft, fits_the_form


def values(text):
    return Draft("mixture", data=(text, "", "", "")).spec().data.values


@pytest.mark.parametrize("name", gallery())
def test_an_example_comes_out_of_the_form_as_it_went_in(name):
    assert Draft.of(gallery()[name]).spec() == gallery()[name]


@pytest.mark.parametrize(
    "text",
    [
        "1, 2.5, 3",
        "1,2.5,3",
        "1 2.5 3",
        "1\r\n2.5\r\n\r\n3\r\n",
        "1;2.5;3",
        "1\t2.5\t3\n",
        "1,2.5, 3,",
    ],
)
def test_data_as_people_type_and_paste_them(text):
    assert values(text) == ("1", "2.5", "3")


def test_a_fraction_is_one_value():
    assert values("1 / 2, 3/4") == ("1/2", "3/4")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0,4\n1,1", "one number or two"),
        ("0,4; 1,1", "one number or two"),
        ("900 1,200", "one number or two"),
        ("0\t162\n1\t267", "several columns"),
    ],
)
def test_ambiguous_data_are_refused_rather_than_guessed(text, cause):
    with pytest.raises(ModelError, match=cause) as refused:
        values(text)
    assert refused.value.place.field == "values"


@pytest.mark.parametrize(
    ("total", "cells"),
    [
        ("A+B", ("A", "B")),
        ("A , B", ("A", "B")),
        ("A+ + B", ("A+", "B")),
        ("round, green + A", ("round, green", "A")),
        ("AB + ", ("AB",)),
    ],
)
def test_a_sum_of_cells_respects_their_names(total, cells):
    rows = tuple((name, "1/4") for name in ("A", "B", "A+", "round, green"))
    draft = Draft("cells", cells=rows, observed=(("y", total, "1", ""),))
    assert draft.spec().observed[0].cells == cells


def test_long_data_survive_the_form():
    data = DataSpec(values=tuple(map(str, range(1000))))
    assert Draft.of(ModelSpec(data=data)).spec().data == data


def test_the_form_owns_up_to_what_it_cannot_show():
    moon = gallery()["moon"]
    assert fits_the_form(moon)
    assert not fits_the_form(replace(moon, data=DataSpec(values=("1",))))
    assert not fits_the_form(replace(moon, cells=(CellSpec("x"),) * 201))
    assert not fits_the_form(ModelSpec(data=DataSpec(values=("1 2",))))


def test_a_files_checks_hold_only_for_the_structure_they_came_with():
    moon = Draft.of(gallery()["moon"])
    assert len(replace(moon, parameters=(("p", "1", "0", ""),)).spec().checks) == 2
    renamed = replace(moon, parameters=(("q", "0", "", ""),))
    assert renamed.spec().checks == ()
    assert replace(renamed, parameters=moon.parameters).spec() == gallery()["moon"]


def test_the_form_has_room_for_what_the_engine_accepts():
    assert max(checking.MOST_ROWS.values()) == MOST_ROWS


def test_a_tables_weights_are_taken_unless_the_model_describes_them():
    table, selection = read_text("x,count\n1,4\n2,7\n"), Selection(("x",), weight="count")
    for variable, weights in (("x", "count"), ("count", "")):
        draft = Draft("statements", statements=((variable, "Poisson(m)"),))
        assert draft.data_from(table, selection) == {"table": ("x,count\n1,4\n2,7\n", weights)}
