import random

import pytest

from tests.gui.mutations import fault, mutations, resaved

pytestmark = pytest.mark.slow

# The kinds of inconsistency that once ended in a segmentation fault, or spoiled the next project.
KNOWN = (".sizes: shorter", "TabState.chart: unknown", ".log_likelihoods: deeper")


@pytest.mark.qt_no_exception_capture
def test_a_changed_project_is_refused_or_shown_without_error(open_window, tmp_path):
    window, rng = open_window(), random.Random(0)
    possible = mutations(resaved(window, tmp_path))
    chosen = [name for name in possible if name.endswith(KNOWN)] + rng.sample(list(possible), 30)
    path = tmp_path / "changed.emproject"
    shown = set()
    for name in chosen:
        assert not fault(window, path, *rng.choice(possible[name])), name
        shown.add(window.documents.path == path)
    assert shown == {True, False}
