"""The panel's jobs. They yield None while there is nothing new, to spare the window."""

import time
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from engine.errors import InputError
from engine.mixture.records import Settings
from engine.studies.starts.cases import table_case
from engine.studies.starts.records import MAX_ROWS, SWEEPS, Design, Replay, Study, Sweep
from engine.studies.starts.replay import replaying
from engine.studies.starts.trials import studying, sweeping
from engine.studies.subject import FittedTable
from gui.clustering.starts.state import StudyChoices

T = TypeVar("T")
SECONDS_BETWEEN_VIEWS = 0.2


@dataclass(frozen=True)
class Sweeps:
    sweeps: tuple[Sweep, ...]

    @property
    def progress(self) -> float:
        return sum(sweep.progress for sweep in self.sweeps) / len(SWEEPS)


def fingerprint(problem: FittedTable | None) -> int:
    """Changes with whatever a study takes from the user's table; quick however large that is."""
    if problem is None:
        return 0
    table, mixture = problem.table, problem.mixture
    step = 1 + table.values.size // MAX_ROWS
    facts = (table.names, table.values.shape, mixture.k, problem.variant)
    # Stored fingerprints of Gaussian fits have no family in them.
    family = mixture.family.removeprefix("gaussian")
    weights = b"" if table.weights is None else table.weights[::step].tobytes()
    return zlib.crc32(f"{facts}{family}".encode() + table.values[::step].tobytes() + weights)


def study(choices: StudyChoices, problem: FittedTable | None) -> Iterator[Study | None]:
    case = None
    if choices.own_table:
        if problem is None:
            raise InputError("There is no fitted table yet.")
        settings = Settings((problem.mixture.k,), (problem.variant,), seed=choices.scene.seed)
        case = yield from table_case(problem.title, problem.table, settings, like=problem.mixture)
    yield from _paced(studying(Design(choices.scene, choices.trials, case)))


def sweeps(choices: StudyChoices) -> Iterator[Sweeps | None]:
    def one_after_another() -> Iterator[Sweeps]:
        done: tuple[Sweep, ...] = ()
        for cause in SWEEPS:
            for sweep in sweeping(Design(choices.scene, choices.trials), cause):
                yield Sweeps((*done, sweep))
            done = (*done, sweep)

    return _paced(one_after_another())


def replay(design: Design, index: int, start: str, rival: str) -> Iterator[Replay | None]:
    yield (yield from replaying(design, index, start, rival))


def _paced(snapshots: Iterable[T]) -> Iterator[T | None]:
    due = 0.0
    for snapshot in snapshots:
        if time.monotonic() < due:
            yield None
        else:
            due = time.monotonic() + SECONDS_BETWEEN_VIEWS
            yield snapshot
    yield snapshot
