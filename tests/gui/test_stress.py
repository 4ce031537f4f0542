import multiprocessing

import pytest

from engine.symbolic.jobs import shared_service
from tests.gui.impatient import ImpatientUser

pytestmark = pytest.mark.slow


def test_an_impatient_user_breaks_nothing(open_window, tmp_path, monkeypatch):
    """The fixtures fail this on any exception in a slot or a job, and on a leaked worker."""
    window = open_window()
    shared_service()  # It starts when first needed, and then stays.
    children = len(multiprocessing.active_children())
    user = ImpatientUser(window, tmp_path, 0, monkeypatch.setattr)
    for _ in range(200):
        user.act()
    user.calm_down()
    assert len(multiprocessing.active_children()) <= children
