"""The transport with its E and M half-steps, and a sentence on what has just happened."""

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QFontMetrics, QHideEvent
from PySide6.QtWidgets import QFrame, QSizePolicy

from engine.studies.iteration.algorithm import Algorithm
from engine.studies.iteration.verdict import narration
from gui import glossary
from gui.iteration.scene import RunScene
from gui.theme import GAP, appearance
from gui.widgets.controls import button, label, set_look
from gui.widgets.layout import column, row
from gui.widgets.transport import Transport


class StepPlayer(QFrame):
    """`moved` carries the step, and whether its E-step is done."""

    moved = Signal(int, bool)

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("card")
        self.transport = Transport()
        self.e_step = button("E-step", self.expect, f"{glossary.E_STEP} (E)")
        self.m_step = button("M-step", self.maximise, f"{glossary.M_STEP} (M)")
        self.counter, self.sentence = label(look="heading"), label(wrap=True)
        self.sentence.setAlignment(Qt.AlignmentFlag.AlignVCenter)
        self.sentence.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setLayout(
            column(
                row(self.e_step, self.m_step, (self.transport, 1), spacing=GAP // 2),
                row(self.counter, (self.sentence, 1)),
                margin=GAP,
                spacing=GAP - 2,
            )
        )
        self._expected = False
        self._size_sentence()
        appearance().zoomed.connect(self._size_sentence)
        self.transport.moved.connect(lambda step: self.go(step, step > 0, pause=False))

    def _size_sentence(self) -> None:
        """Always two lines high, so that the plots hold still from step to step."""
        self.sentence.setFixedHeight(2 * QFontMetrics(appearance().font()).lineSpacing())

    def hideEvent(self, event: QHideEvent) -> None:
        self.transport.pause()

    def go(self, step: int, expected: bool, pause: bool = True) -> None:
        if pause:
            self.transport.pause()
        self.place(step, expected)
        self.moved.emit(self.transport.position, expected)

    def place(self, step: int, expected: bool) -> None:
        self._expected = expected
        with QSignalBlocker(self.transport):
            self.transport.timeline.setValue(step)

    def expect(self) -> None:
        """On to the next E-step; past the end, the run begins again."""
        self.go((self.transport.position + self._expected) % (self.transport.last + 1), True)

    def maximise(self) -> None:
        self.go((self.transport.position + 1) % (self.transport.last + 1), False)

    def draw(self, algorithm: Algorithm, scene: RunScene) -> None:
        run = scene.run
        self.counter.setText(f"Step {scene.step:,} of {run.steps:,}")
        text = narration(algorithm, run, scene.step, scene.expected, scene.axes[0])
        self.sentence.setText(text)
        m_is_next = scene.expected and scene.step < run.steps
        set_look(self.e_step, "" if m_is_next else "primary")
        set_look(self.m_step, "primary" if m_is_next else "")
