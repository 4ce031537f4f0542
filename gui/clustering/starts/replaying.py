"""One trial played again: k-means or k-medoids alone, beside EM."""

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from engine.numerals import fixed, percent
from engine.plots.cloud import Cloud
from engine.plots.display import Display
from engine.plots.palette import shade
from engine.studies.starts.records import METHODS, Case, Performance, Replay, Trial
from gui.clustering.mixture_plot import MixturePlot
from gui.clustering.starts.state import Playback
from gui.session import Session
from gui.theme import SERIES
from gui.widgets.controls import ElidedLabel
from gui.widgets.layout import row
from gui.widgets.plot import PlotCard
from gui.widgets.transport import Transport

STEPS_A_SECOND = 30
MARKS = (
    "Stars mark the true means, or on your own table those of the best fit. "
    "Plus signs mark where EM started."
)


class ReplayPane(QWidget):
    moved = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.replay: Replay | None = None
        self.views = [MixturePlot(session), MixturePlot(session)]
        self.alone, self.em = (PlotCard(view, MARKS) for view in self.views)
        self.transport = Transport(STEPS_A_SECOND)
        self.transport.moved.connect(self._show_frame)
        self.transport.timeline.actionTriggered.connect(self.moved)
        self.scores, self.step = ElidedLabel(look="muted"), ElidedLabel(look="muted")
        self.alone.body.addWidget(self.scores)
        # As tall as the transport, so that the two pictures are of one size.
        self._centres_note = ElidedLabel(look="muted")
        self._centres_note.setMinimumHeight(self.transport.sizeHint().height())
        self.alone.body.addWidget(self._centres_note)
        self.em.body.addWidget(self.step)
        self.em.body.addWidget(self.transport)
        self.setLayout(row((self.alone, 1), (self.em, 1)))
        self.clear()

    def clear(self) -> None:
        self.replay = None
        self.transport.pause()
        self.transport.set_last(0)
        self.transport.setEnabled(False)
        self._name(self.alone, METHODS["kmeans_alone"])
        self._name(self.em, "EM")
        self.scores.setText("Click a trial above to replay it.")
        self.step.setText("")
        for view in self.views:
            view.display = None
            view.reset_view()
            view.adopt(None)

    def show_replay(self, replay: Replay, trial: Trial) -> None:
        """Wait at the start."""
        self.replay, case = replay, replay.case
        self._colours = tuple(shade(SERIES, k) for k in range(case.reference.k))
        self._cloud = Cloud(case.table)
        self._means = np.array([frame.mixture.means for frame in replay.frames])
        for card, method in ((self.alone, replay.rival), (self.em, replay.start)):
            verdict = "performs well" if trial[method].well else "performs poorly"
            self._name(card, f"Trial {replay.index + 1}: {METHODS[method]} {verdict}")
        self.scores.setText(_scores(trial[replay.rival]))
        self._ending = _scores(trial[replay.start])
        # A plot of the answers to items has no rows to colour, and no place for centres.
        by_items = self.views[0].choice.kind_for(self._cloud) == "items"
        self._centres_note.setText("" if by_items else "Diamonds mark the centres that it found.")
        self.views[0].show_display(
            Display(
                Cloud(case.table),
                self._colours,
                mixture=replay.partition if by_items else None,
                labels=replay.labels,
                centres=replay.centres,
                true_means=case.reference.means,
                true_means_name=_reference_name(case),
            )
        )
        self.transport.setEnabled(len(replay.frames) > 1)
        self.transport.set_last(len(replay.frames) - 1)
        self.transport.jump(0)
        self._show_frame(0)
        for view in self.views:
            view.reset_view()

    def playback(self) -> Playback:
        left, right = (view.choice for view in self.views)
        return Playback(self.replay, self.transport.position, (left, right))

    def restore(self, playback: Playback, trial: Trial) -> None:
        assert playback.replay
        for plot, view in zip(self.views, playback.lenses, strict=True):
            plot.show_view(view)
        self.show_replay(playback.replay, trial)
        self.transport.jump(playback.position)

    def _show_frame(self, position: int) -> None:
        if not (replay := self.replay):
            return
        frame, last = replay.frames[position], replay.frames[-1]
        single_run = replay.start != "auto"
        step = f"Step {frame.iteration:,} of {last.iteration:,}" if single_run else "Best run"
        ending = f". {self._ending}" if frame is last else ""
        height = fixed(frame.log_likelihood, 1)
        self.step.setText(f"{step}: log-likelihood {height}{ending}")
        self.views[1].show_display(
            Display(
                self._cloud,
                self._colours,
                mixture=frame.mixture,
                shading=frame.mixture,
                trails=self._means[: position + 1],
                true_means=replay.case.reference.means,
                true_means_name=_reference_name(replay.case),
                initial_means=self._means[0] if single_run else None,
            )
        )

    @staticmethod
    def _name(card: PlotCard, title: str) -> None:
        card.set_title(title)
        card.plot.setAccessibleName(title)


def _reference_name(case: Case) -> str:
    return "Best fit's mean" if case.title else "True mean"


def _scores(result: Performance) -> str:
    overlap, rand = percent(result.overlap, 0), fixed(result.adjusted_rand, 2)
    return f"Worst overlap {overlap}, agreement {rand} (adjusted Rand)"
