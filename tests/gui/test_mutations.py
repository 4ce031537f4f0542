import random

import pytest

from tests.gui.mutations import fault, mutations

# The kinds of inconsistency that once ended in a segmentation fault, or spoiled the next project.
KNOWN = ("Findings.sizes: shorter", "TabState.chart: unknown", "Observations.values: shorter")


@pytest.mark.slow
@pytest.mark.qt_no_exception_capture
def test_a_changed_project_is_refused_or_shown_without_error(open_window, tmp_path):
    window, possible, rng = open_window(), mutations(), random.Random(0)
    chosen = [name for name in possible if name.endswith(KNOWN)] + rng.sample(list(possible), 30)
    path = tmp_path / "changed.emproject"
    faults = {name: fault(window, path, *rng.choice(possible[name])) for name in chosen}
    assert not {name: told for name, told in faults.items() if told}
