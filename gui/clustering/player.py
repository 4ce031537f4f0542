"""The transport over an EM run's history, and the words for each frame."""

from engine.editing.run_history import Frame, RunHistory
from gui.widgets.transport import Transport

START_NAMES = {"random": "random", "kmeans": "k-means", "kmedoids": "k-medoids"}
# From this position on, this speed: the first steps say the most, and a long tail says little.
PACES = ((0, 10), (30, 30), (100, 300), (1000, 30_000))


class Player(Transport):
    """Speeds up along a run, until the user chooses a speed. A `hurried` one skips the slowest."""

    def __init__(self) -> None:
        super().__init__(PACES[0][1])
        self.history: RunHistory | None = None
        self.hurried = False
        self._paced = True
        self.speed.activated.connect(self._leave_the_pace)
        self.moved.connect(self._pace)

    def load(
        self, history: RunHistory | None, growing: bool, position: int | None, play: bool
    ) -> None:
        """A new history starts at `position`, or else at its end; the same one only grows."""
        same = history and self.history and history.start is self.history.start
        self.history = history
        self.set_last(history.last if history else 0, growing)
        if not same:
            self.jump(self.last if position is None else position)
            self._pace(self.position)
            if history and play:
                self.play()
        self.setEnabled(history is not None)

    def _pace(self, position: int) -> None:
        if self._paced:
            position = max(position, PACES[self.hurried][0])
            speed = [speed for first, speed in PACES if position >= first][-1]
            self.speed.setCurrentIndex(self.speed.findData(speed))

    def _leave_the_pace(self) -> None:
        self._paced = False


def narrate(history: RunHistory, frame: Frame) -> str:
    match frame.phase:
        case "centres" if frame.step == 0:
            return (
                f"The {START_NAMES[history.start.method]} start: first centres are drawn far apart."
            )
        case "centres" if history.start.method == "kmeans":
            return f"k-means, step {frame.step}: each centre moves to the mean of its nearest rows."
        case "centres":
            return f"k-medoids, swap {frame.step}: a centre gives way to a better placed row."
        case "start":
            return "The start. No row belongs to a group yet."
        case "E":
            return f"E step {frame.step:,}: each row is shared among the groups, which stay put."
        case "M":
            return f"M step {frame.step:,}: each group moves to fit its share of the rows."
