"""What a project keeps of the study."""

from dataclasses import dataclass
from typing import Literal

from engine.data.scenes import Scene
from engine.errors import InputError
from engine.plots.lens import Lens
from engine.studies.starts.records import METHODS, Replay, Study, Sweep

Page = Literal["trials", "sweeps"]
Detail = Literal["successes", "rates", "paper", "paired"]


@dataclass(frozen=True)
class Choices:
    own_table: bool = False
    scene: Scene = Scene()  # noqa: RUF009
    trials: int = 50


@dataclass(frozen=True)
class Playback:
    replay: Replay | None = None
    position: int = 0
    lenses: tuple[Lens, Lens] = (Lens(), Lens())


@dataclass(frozen=True)
class State:
    """`fingerprint` is that of the user's table and fit when `study` was run on them."""

    choices: Choices = Choices()
    page: Page = "trials"
    detail: Detail = "successes"
    study: Study | None = None
    fingerprint: int = 0
    playback: Playback = Playback()
    sweeps: tuple[Sweep, ...] = ()

    def check(self) -> None:
        """A project file may have been edited."""
        studies = [*filter(None, [self.study]), *(s for each in self.sweeps for s in each.studies)]
        for study in studies:
            study.design.check()
        sound = all(trial.keys() == METHODS.keys() for study in studies for trial in study.trials)
        if replay := self.playback.replay:
            sound &= bool(replay.frames) and {replay.rival, replay.start} <= METHODS.keys()
            sound &= 0 <= replay.index < len(self.study.trials if self.study else ())
        if not sound:
            raise InputError("The project's study of starts is damaged.")
