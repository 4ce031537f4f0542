"""One topic's tables and picture, with the job that works them out."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSplitter, QStackedLayout, QWidget

from engine.studies.inference.analysis import Analysis
from engine.studies.inference.tables import Summary
from engine.studies.references import cited_in
from gui.export.blocks import Block, Grid, Heading, Methods, Picture
from gui.inference.topics import Answer, Texts, Topic
from gui.jobs import describe
from gui.session import Session
from gui.theme import GAP, appearance
from gui.widgets.controls import IconButton, Notice, button, combo, explain, label
from gui.widgets.layout import Card, column, panel, row
from gui.widgets.plot import Plot, PlotCard
from gui.widgets.table import TableView

NO_FIT = "This page says how far the groups can be trusted, once some have been found."
MOST_TABLES = 2
PICTURE_HEIGHT = 0.35  # of the page's width


@dataclass(frozen=True)
class _Done:
    result: Any


class SummaryCard(Card):
    def __init__(self, session: Session, name: str) -> None:
        self.finding, self.view = Notice(), TableView(name, session)
        super().__init__(name, self.finding, (self.view, 1))
        self.copy = IconButton("copy", "Copy the table", lambda: self.view.copy(True), flat=True)
        self.save = IconButton("save", "Save the table as numbers", self.view.save, flat=True)
        self.header.addLayout(row(self.copy, self.save, spacing=4))

    def show_summary(self, summary: Summary) -> None:
        self.heading.setText(summary.title)
        explain(self.heading, summary.methods)
        self.finding.say(summary.finding, "warning" if summary.warning else "info")
        self.view.setAccessibleName(summary.title)
        self.view.show_rows(summary.headers, summary.rows)
        self.view.fit_columns()


class TopicPage(QWidget):
    remedy_asked = Signal()

    def __init__(self, session: Session, topic: Topic) -> None:
        super().__init__()
        self.topic, self.job = topic, session.job(topic.title)
        self.answer: Answer | None = None
        self._analysis: Analysis | None = None
        self._done: _Done | None = None
        self._groups: tuple[Texts, Texts] = ((), ())
        self._session = session
        self._picture: PlotCard | None = None
        self._resamples, self._begun, self._wanted_picture = 0, False, 0
        self.message = label(look="muted", wrap=True)
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.message.setFixedWidth(appearance().pixels(520))
        self.remedy = button(topic.remedy, self.remedy_asked.emit, primary=True)
        self.retry = button("Work it out", self._start, primary=True)
        self._stack = QStackedLayout(self)
        actions = row(None, self.remedy, self.retry, None)
        self._stack.addWidget(panel(column(None, row(None, self.message, None), actions, None)))
        self.job.cancelled.connect(lambda: self._say("This was cancelled.", retry=True))

    @property
    def applies(self) -> bool:
        return self._analysis is not None and self.topic.applies(self._analysis)

    @property
    def chosen_picture(self) -> int:
        return self._wanted_picture

    def reset(self, analysis: Analysis | None, resamples: int = 0) -> None:
        """Forget the answer. The next is worked out once it is `needed`."""
        self.job.cancel()
        self._analysis, self._resamples = analysis, resamples
        self.answer, self._done, self._begun = None, None, False
        self._say("" if self.applies else self.topic.missing if analysis else NO_FIT)

    def needed(self) -> None:
        if self.applies and not self._begun:
            self._start()

    def show_groups(self, names: Texts, colours: Texts) -> None:
        self._groups = names, colours
        self._draw()

    def choose_picture(self, place: int) -> None:
        self._wanted_picture = place
        if self.answer:
            pictures = list(self.answer.pictures.values())
            self.choice.setCurrentIndex(place := min(place, len(pictures) - 1))
            self.plot.show_sketch(pictures[place]())

    def report(self) -> list[Block]:
        if not self.answer:
            return []
        blocks: list[Block] = []
        for each in self.answer.summaries:
            blocks.append(Methods(each.methods, cited_in(each.methods)))
            caption = f"{each.title}. {' '.join(each.finding.splitlines())}".strip()
            blocks.append(Grid(each.headers, each.rows, caption))
        return [Heading(self.topic.title), *blocks, Picture(self.plot, self.answer.caption)]

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._limit_picture()

    def _limit_picture(self) -> None:
        """A picture keeps about the shape that it will have in a paper."""
        if self._picture:
            self._picture.setMaximumHeight(round(PICTURE_HEIGHT * self.width()))

    def _build_results(self) -> None:
        """Left until the first answer, since building all at once would stall the window."""
        topic = self.topic
        self.cards = [SummaryCard(self._session, topic.title) for _ in range(MOST_TABLES)]
        self.choice, self.plot = combo("Column to show", {}), Plot(topic.picture)
        self.choice.setMinimumWidth(appearance().pixels(170))
        self.choice.activated.connect(self.choose_picture)
        self.caption = label(look="muted", wrap=True)
        self._picture = PlotCard(self.plot, controls=[self.choice])
        self._picture.body.addWidget(self.caption)
        results = QSplitter(childrenCollapsible=False, handleWidth=GAP)
        self._stack.addWidget(results)
        results.addWidget(panel(column(*((card, 1) for card in self.cards))))
        results.addWidget(panel(column((self._picture, 1000), None)))
        results.setSizes([8300, 5100])
        self._limit_picture()

    def _start(self) -> None:
        analysis, resamples, self._begun = self._analysis, self._resamples, True
        assert analysis

        def work() -> Iterator[object]:
            yield _Done((yield from self.topic.study(analysis, resamples)))

        self._say("Working it out…")
        self.job.start(work, self._receive, failed=lambda error: self._say(describe(error), True))

    def _receive(self, news: object) -> None:
        if isinstance(news, _Done):
            self._done = news
            self._draw()

    def _draw(self) -> None:
        if not self._done:
            return
        if not self._picture:
            self._build_results()
        answer = self.answer = self.topic.answer(self._done.result, *self._groups)
        for place, card in enumerate(self.cards):
            card.setVisible(place < len(answer.summaries))
        for card, summary in zip(self.cards, answer.summaries, strict=False):
            card.show_summary(summary)
        self.choice.clear()
        self.choice.addItems(list(answer.pictures))
        self.choice.setVisible(len(answer.pictures) > 1)
        self.caption.setText(answer.caption)
        self.choose_picture(self._wanted_picture)
        self._stack.setCurrentIndex(1)

    def _say(self, text: str, retry: bool = False) -> None:
        self.message.setText(text)
        self.remedy.setVisible(self._analysis is not None and not self.applies)
        self.retry.setVisible(retry)
        self._stack.setCurrentIndex(0)
