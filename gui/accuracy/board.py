"""The tab's plots: accuracy against n above, and against the number of iterations below."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from PySide6.QtWidgets import QWidget

from engine.studies.accuracy.records import Results
from gui import glossary
from gui.accuracy import drawings
from gui.accuracy.graph import Graph
from gui.widgets.layout import column, row
from gui.widgets.plot import PlotCard

View = Literal["rounded", "sampled", "gaussian"]


@dataclass(frozen=True)
class Panel:
    """`draw` says whether there was anything to show, from the `part` of Results that it reads."""

    title: str
    part: str
    draw: Callable[[Graph, Results], bool]
    tip: str


RUN_TIP = (
    f"{glossary.BITS} For a typed model, on its own data and from its own start; for a Gaussian "
    "mixture, on one sample of your n from a k-medoids start."
)
PANELS = {
    "estimate": Panel(
        "Estimate from rounded counts", "rounded", drawings.saw_tooth,
        "The estimate when every count is its expected value, rounded to a whole number. "
        "The envelope is the tightest curve c/n that holds over these sizes.",
    ),
    "rmse": Panel(
        "Typical error (RMSE)", "sampled", drawings.rmse,
        "Root mean squared error over random samples. No unbiased estimator can beat the "
        "Cramér–Rao bound; a biased one can, as when estimates are held inside the valid range.",
    ),
    "bias": Panel(
        "Bias", "sampled", drawings.bias, "The average of estimate minus truth over random samples."
    ),
    "coverage": Panel(
        "Interval coverage", "sampled", drawings.coverage,
        "How often the interval of estimate ± z standard errors holds the truth. An estimate on "
        "the boundary has no standard error, and counts as a miss.",
    ),
    "recovery": Panel(
        "Parameter error", "recovery", drawings.rmse,
        "Root mean squared error, with fitted components matched to the true ones. Means and "
        "standard deviations (SDs) are in units of each component's true SD. The dashed line is "
        "the error if every row's group were known.",
    ),
    "rand": Panel(
        "Agreement with the true groups", "recovery", drawings.rand_index,
        f"{glossary.ADJUSTED_RAND} Where groups overlap, even the true parameters fall short of 1.",
    ),
    "right_k": Panel("BIC picks the right K", "recovery", drawings.right_k, glossary.BIC),
    "budget": Panel(
        "Sources of error", "budget", drawings.sources_of_error,
        "The distance from EM's limit after each iteration, beside the worst rounding error near "
        "this n and the RMSE of sampling. From the ◆ on, further iterations buy nothing: "
        "their error is under a tenth of the sampling error.",
    ),
    "bits": Panel("Bits against iterations", "convergence", drawings.bits_by_iterations, RUN_TIP),
    "steps": Panel("Iterations against bits", "convergence", drawings.iterations_by_bits, RUN_TIP),
}  # fmt: skip
ABOVE: dict[View, tuple[str, ...]] = {
    "rounded": ("estimate",),
    "sampled": ("rmse", "bias", "coverage"),
    "gaussian": ("recovery", "rand", "right_k"),
}
BELOW = ("budget", "bits", "steps")


class Board(QWidget):
    """Plots are built when first needed, and drawn one at a time so that the window stays fluid."""

    def __init__(self) -> None:
        super().__init__()
        self.cards: dict[str, PlotCard] = {}
        self.shown: tuple[str, ...] = ()
        self._arranged: tuple[str, ...] = ()
        self._results: Results | None = None
        self._waiting = ""
        self._drawn: dict[str, tuple[object, ...]] = {}
        self._above, self._below = row(), row()
        self.setLayout(column((self._above, 11), (self._below, 10)))

    def present(self, view: View, results: Results | None, waiting: str) -> None:
        """`waiting` stands in any plot that has nothing yet."""
        self._results, self._waiting = results, waiting
        self.shown = (*ABOVE[view], *BELOW)

    def draw_next(self) -> bool:
        """Do one piece of bringing the view up to date; False if it is."""
        order = list(self._drawn)
        stale = [key for key in self.shown if not self._is_fresh(key)]
        if unbuilt := [key for key in self.shown if key not in self.cards]:
            self.graph(unbuilt[0])
        elif self._arranged != self.shown:
            self._arranged = self.shown
            # Hiding comes first, or the cards together would widen the window.
            for key in sorted(self.cards, key=self.shown.__contains__):
                self.cards[key].setVisible(key in self.shown)
        elif stale:
            self.graph(min(stale, key=order.index))
        else:
            return False
        return True

    def graph(self, key: str) -> Graph:
        """The plot, up to date whether visible or not."""
        panel = PANELS[key]
        if key not in self.cards:
            self.cards[key] = card = PlotCard(Graph(panel.title), panel.tip)
            card.hide()
            (self._below if key in BELOW else self._above).addWidget(card, 1)
        graph = self.cards[key].plot
        assert isinstance(graph, Graph)
        if not self._is_fresh(key):
            with graph.drawing():
                if not self._results:
                    graph.axes("", "", "linear")
                if not (self._results and panel.draw(graph, self._results)):
                    graph.say(self._waiting)
            self._drawn.pop(key, None)
            self._drawn[key] = self._source(key)
        return graph

    def _source(self, key: str) -> tuple[object, ...]:
        results = self._results
        return results and results.plan, getattr(results, PANELS[key].part, None), self._waiting

    def _is_fresh(self, key: str) -> bool:
        drawn = self._drawn.get(key)
        return drawn is not None and all(
            a is b for a, b in zip(drawn, self._source(key), strict=True)
        )
