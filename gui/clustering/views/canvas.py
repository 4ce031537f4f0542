"""The old name of `Plot`, until the starts charts have moved."""

from types import SimpleNamespace

from gui.widgets.plot import Plot


class Canvas(Plot):
    def __init__(self, title: str) -> None:
        super().__init__(title)
        self.area = SimpleNamespace(show_grid=lambda shown: None)
