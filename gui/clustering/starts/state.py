"""What a project keeps of the study."""

from dataclasses import dataclass

from engine.data.scenes import Scene
from engine.studies.starts.records import Replay, Study, Sweep
from engine.views.lens import Lens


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
    page: str = "trials"
    detail: str = "successes"
    study: Study | None = None
    fingerprint: int = 0
    playback: Playback = Playback()
    sweeps: tuple[Sweep, ...] = ()
