from types import SimpleNamespace

import pytest

from engine.mixture.records import Settings
from gui.clustering import choices


@pytest.fixture
def ui(open_window, settle, monkeypatch):
    """The tab on its opening example. The search is narrowed, to keep the tests quick."""
    monkeypatch.setattr(choices, "AUTOMATIC", Settings(structures=("EII", "VII", "EEE", "VVV")))
    monkeypatch.setattr(choices.FitCard, "DEFAULTS", choices.Choices(family="gaussian", most=5))
    window = open_window("clustering")
    tab = window.pages.tabs["clustering"]

    def rest(to_the_end=True):
        """Wait for all work and drawing, and give the document on show."""
        settle(window, *["clustering"] * to_the_end)
        tab.page.show_cards()
        return tab.page.picture.shown

    rest()
    page = tab.page
    return SimpleNamespace(
        window=window, tab=tab, page=page, picture=page.picture, plot=page.picture.plot, rest=rest
    )
