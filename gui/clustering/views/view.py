"""The old name of `MixturePlot`, until the starts panel has moved."""

from engine.plots.views import View
from gui.clustering.mixture_plot import MixturePlot
from gui.widgets.plot import ARROWS as ARROWS


class ClusterView(MixturePlot):
    look_through = MixturePlot.show_view

    @property
    def lens(self) -> View:
        return self.choice
