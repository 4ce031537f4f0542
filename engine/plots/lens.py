"""The old name of `View`, until the starts panel has moved."""

from engine.plots.views import View

Lens = View
