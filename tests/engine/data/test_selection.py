from dataclasses import replace

import numpy as np
import pytest

from engine.data.numbers import CellError
from engine.data.reader import read_text
from engine.data.selection import Selection, default_selection, observe
from engine.errors import InputError

TABLE = read_text(
    "mass\tweight\tkind\tdose\n10\t2\tWild\t1,250\n1000\t0\twild.\t2,500\n"
    "NA\t1.5\tMuté\tn.d.\n0.1\t1\tMute\u0301 \t7\n1\t1\t\t0\n"
)


def test_weights_labels_and_logarithms():
    seen = observe(TABLE, Selection(("mass",), weight="weight", label="kind", log=("mass",)))
    assert seen.names == ("log10(mass)",)
    np.testing.assert_allclose(seen.values[:, 0], [1, 3, np.nan, -1, 0])
    assert seen.weights.tolist() == [2, 0, 1.5, 1, 1]
    assert (seen.known.tolist(), seen.known_names) == ([0, 0, 1, 1, -1], ("Wild", "Muté"))


@pytest.mark.parametrize(("mark", "first"), [(".", 1250), (",", 1.25)])
def test_the_user_settles_what_is_in_doubt(mark, first):
    seen = observe(TABLE, Selection(("dose", "mass"), decimal_mark=mark, missing=("n.d.",)))
    np.testing.assert_array_equal(seen.values[:, 0], [first, 2 * first, np.nan, 7, 0])
    assert seen.values[3, 1] == 0.1


def test_a_fault_tells_what_would_mend_it():
    settled = Selection(("dose",), decimal_mark=",", missing=("n.d.",))
    for selection, fault, row in [
        (replace(settled, missing=()), "word", 2),
        (replace(settled, log=("dose",)), "log", 4),
        (replace(settled, weight="mass"), "weight", 2),
    ]:
        with pytest.raises(CellError, match=f"Row {row + 2},") as caught:
            observe(TABLE, selection)
        assert (caught.value.fault, caught.value.row) == (fault, row)


def test_a_column_has_one_part():
    with pytest.raises(InputError, match="“mass” is chosen twice"):
        observe(TABLE, Selection(("mass",), weight="mass"))


def test_known_groups_are_not_fitted_and_weights_are_never_assumed():
    table = read_text("weight,class\n" + "".join(f"{i * i}.5,{i % 2}\n" for i in range(8)))
    assert default_selection(table) == Selection(("weight",), label="class")
