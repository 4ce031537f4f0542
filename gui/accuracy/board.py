"""The tab's plots: accuracy against n above, and against the number of iterations below."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from operator import is_
from typing import Literal

from PySide6.QtWidgets import QWidget

from engine.plots.charts import Axis, chart
from engine.plots.sketch import Sketch
from engine.studies.accuracy.plots import Plots
from engine.studies.accuracy.records import Results
from gui import glossary
from gui.frames import Frames
from gui.theme import SERIES
from gui.widgets.layout import column, row
from gui.widgets.plot import Plot, PlotCard

Counts = Literal["sampled", "rounded"]
View = Literal[Counts, "mixture"]


@dataclass(frozen=True)
class Panel:
    """`parts` are those of Results that it shows, the main one first."""

    title: str
    parts: tuple[str, ...]
    draw: Callable[[Plots], Sketch]
    tip: str


RUN_TIP = (
    f"{glossary.BITS} For a typed model, on its own data and from its own start; for a fitted "
    "mixture, on one sample of your n from a k-medoids start."
)
GOAL_TIP = (
    "The dashed line is the Cramér–Rao bound. Errors that are normal meet the goal where they "
    "cross its line."
)
PANELS = {
    "estimate": Panel(
        "Estimate from rounded counts", ("rounded",), Plots.estimate,
        "The estimate when every count is its expected value, rounded to a whole number. "
        "The envelope is the tightest curve c/n that holds over these sizes.",
    ),
    "rmse": Panel(
        "Sampling error (RMSE)", ("sampled", "needed"), Plots.rmse,
        f"Root mean squared error over random samples. {GOAL_TIP} Only a biased estimate can beat "
        "the bound, as when it is held inside the valid range.",
    ),
    "bias": Panel(
        "Bias", ("sampled",), Plots.bias, "The average of estimate minus truth over random samples."
    ),
    "coverage": Panel(
        "Interval coverage", ("sampled",), Plots.coverage,
        "How often the interval of estimate ± z standard errors holds the truth. An estimate on "
        "the boundary has no standard error, and counts as a miss.",
    ),
    "hardest": Panel(
        "Sampling error of the hardest", ("sampled", "needed"), Plots.rmse,
        "Root mean squared error of the parameter of this kind that is hardest to estimate. Means "
        f"and standard deviations (SDs) are in units of the group's true SD. {GOAL_TIP}",
    ),
    "rand": Panel(
        "Agreement with the true groups", ("recovery",), Plots.rand,
        f"{glossary.ADJUSTED_RAND} Where groups overlap, even the true parameters fall short of 1.",
    ),
    "right_k": Panel("BIC picks the right K", ("recovery",), Plots.right_k, glossary.BIC),
    "sources": Panel(
        "Sources of error", ("error_sources",), Plots.error_sources,
        "The typical distance from EM's limit after each iteration, beside the worst rounding "
        "error near this n and the RMSE of sampling. From the ◆ on, further iterations buy "
        "nothing: for every parameter, their error is under a tenth of the sampling error.",
    ),
    "bits": Panel("Bits against iterations", ("convergence",), Plots.bits, RUN_TIP),
    "steps": Panel("Iterations against bits", ("convergence",), Plots.steps, RUN_TIP),
}  # fmt: skip
ABOVE: dict[View, tuple[str, ...]] = {
    "rounded": ("estimate",),
    "sampled": ("rmse", "bias", "coverage"),
    "mixture": ("hardest", "rand", "right_k"),
}
BELOW = ("sources", "bits", "steps")


class Board(QWidget):
    """Plots are built when first needed, and drawn one at a time so that the window stays fluid."""

    def __init__(self) -> None:
        super().__init__()
        self.cards: dict[str, PlotCard] = {}
        self.shown: tuple[str, ...] = ()
        self.frames = Frames(self, self._drawing)
        self._results: Results | None = None
        self._waiting = ""
        self._drawn: dict[str, list[object]] = {}
        self._above, self._below = row(), row()
        self.setLayout(column((self._above, 11), (self._below, 10)))

    def present(self, view: View, results: Results | None, waiting: str) -> None:
        """`waiting` stands in any plot that has nothing yet."""
        self._results, self._waiting = results, waiting
        self.shown = (*ABOVE[view], *BELOW)
        self.frames.request()

    def plot(self, key: str) -> Plot:
        """Up to date, whether visible or not."""
        panel, results = PANELS[key], self._results
        if key not in self.cards:
            self.cards[key] = card = PlotCard(Plot(panel.title, "xy", readings=True), panel.tip)
            card.hide()
            (self._below if key in BELOW else self._above).addWidget(card, 1)
        plot: Plot = self.cards[key].plot
        source = [self._waiting, *(getattr(results, name, None) for name in ("plan", *panel.parts))]
        if not all(map(is_, source, self._drawn.get(key, [None]))):
            self._drawn[key] = source
            blank = chart(Axis(), Axis(), message=self._waiting, grid=False)
            plot.show_sketch(
                panel.draw(Plots(results, self._waiting, SERIES)) if results else blank
            )
        return plot

    def _drawing(self) -> Iterator[None]:
        shown = self.shown
        for key in shown:
            if shown == self.shown:  # Else the results may be of another kind of problem by now.
                self.plot(key)
                yield
        # Hiding comes first, or the cards together would widen the window.
        for key in sorted(self.cards, key=shown.__contains__):
            self.cards[key].setVisible(key in shown)
