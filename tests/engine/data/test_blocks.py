"""Reading many cells or lines at once gives what reading them one by one would."""

from functools import partial

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from engine.data import delimited, numbers
from engine.data.cells import Notation

CELLS = st.text("0123456789.,+-−e% ", max_size=9) | st.sampled_from(
    ["NA", "", "<4", "1.5", "7", "null", "1e300", "-7e21", "1,234.5", "1.234,5"]
)


@settings(max_examples=500, derandomize=True, deadline=None)
@given(
    st.lists(st.lists(CELLS, min_size=1, max_size=3), min_size=1, max_size=3),
    st.builds(Notation, st.sampled_from(".,"), st.booleans(), st.sampled_from(["", "%"])),
)
@example([[","]], Notation(",", False, ""))
@pytest.mark.slow
def test_whole_blocks_are_read_as_their_cells_would_be(blocks, notation):
    ends = partial(numbers._ends_or_gap, notation)
    reader = numbers._BlockReader(notation, ends)
    for cells in blocks:
        found = np.transpose(reader.read("\0".join(cells)))
        np.testing.assert_array_equal(found, list(map(ends, cells)))


@pytest.mark.parametrize("seed", range(40))
def test_lines_cut_at_once_are_cut_as_one_by_one(seed):
    random = np.random.default_rng(seed)
    ending, width = random.choice(["\n", "\r\n"]), int(random.integers(1, 4))
    lines = [
        ",".join(random.choice(["1.5", "", "a b"], width - 1)) + ",7" + ending for _ in range(512)
    ]
    odd = ["1,2,3,4,5", "1", "", ",", ",,", " 1, 2", "1, 2,3", '"1",2', "1\r2,3", "x,y", "x,y,z"]
    for place in random.integers(512, size=random.integers(3)):
        lines[place] = random.choice(odd) + ending
    if whole := delimited._packed(lines, ","):
        cut = [row if any(row) else [] for row in delimited._cut(lines, ",")]
        assert list(map(list, whole)) == cut
    else:
        assert any(not line.endswith(",7" + ending) for line in lines)
