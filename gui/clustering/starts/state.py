"""What a project keeps of the study."""

from dataclasses import dataclass
from typing import Literal

from engine.data.scenes import Scene
from engine.errors import require
from engine.plots.views import View
from engine.studies.starts.records import MAX_TRIALS, Replay, Study, Sweep

Page = Literal["trials", "sweeps"]
Detail = Literal["successes", "rates", "paper", "paired"]


@dataclass(frozen=True)
class StudyChoices:
    own_table: bool = False
    scene: Scene = Scene()  # noqa: RUF009
    trials: int = 50

    def validate(self) -> None:
        require(1 <= self.trials <= MAX_TRIALS, "the number of trials is out of range")


@dataclass(frozen=True)
class Playback:
    replay: Replay | None = None
    position: int = 0
    lenses: tuple[View, View] = (View(), View())


@dataclass(frozen=True)
class State:
    """`fingerprint` is that of the user's table and fit when `study` was run on them."""

    choices: StudyChoices = StudyChoices()
    page: Page = "trials"
    detail: Detail = "successes"
    study: Study | None = None
    fingerprint: int = 0
    playback: Playback = Playback()
    sweeps: tuple[Sweep, ...] = ()

    def validate(self) -> None:
        if replay := self.playback.replay:
            done = len(self.study.trials) if self.study else 0
            require(0 <= replay.index < done, "the replay is of no trial")
            require(0 <= self.playback.position < len(replay.frames), "the replay is at no step")
