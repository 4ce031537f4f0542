"""One plain EM run, kept whole so that it can be played forwards and back."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from engine.arrays import Floats, Ints, require_shape
from engine.errors import require
from engine.families.dataset import Dataset
from engine.families.interface import Draggable
from engine.families.mixture import Locks, Mixture
from engine.families.registry import family_of
from engine.mixture import em, parameters, starts
from engine.mixture.records import MAX_ITERATIONS, Step
from engine.work import Work

Phase = Literal["centres", "start", "E", "M"]
Method = Literal["random", "kmeans", "kmedoids", "hand", "given"]
MOST_NUMBERS = 8_000_000  # in the parameters of all steps


@dataclass(frozen=True, eq=False)
class Frame:
    """Before EM, `centres` are forming. An E step shades the rows by `mixture`; an M step has
    moved `mixture` on, while the rows keep the `shading` that it was made from."""

    phase: Phase
    step: int
    mixture: Mixture | None = None
    shading: Mixture | None = None
    centres: Floats | None = None
    trails: Floats | None = None


@dataclass(frozen=True, eq=False)
class Start:
    """How a run began. `centres` (steps, K, d) are those that formed `mixture`."""

    method: Method
    mixture: Mixture
    seed: int = 0
    centres: Floats = field(default_factory=lambda: np.empty((0, 0, 0)))

    def take(self, components: Ints) -> "Start":
        centres = self.centres[:, components] if len(self.centres) else self.centres
        return replace(self, mixture=self.mixture.take(components), centres=centres)

    def validate(self) -> None:
        parameters.check(self.mixture)
        if len(self.centres):
            require_shape((None, *self.mixture.means.shape), centres=self.centres)


@dataclass(frozen=True, eq=False)
class RunHistory:
    """`steps` has each of the mixture's `_parts`, with a leading axis for the iteration."""

    start: Start
    steps: dict[str, Floats]
    log_likelihoods: Floats

    @property
    def last(self) -> int:
        """The position of the last frame."""
        return len(self.start.centres) + 2 * len(self.log_likelihoods) - 1

    def iteration(self, position: int) -> int:
        return max(min(position, self.last) - len(self.start.centres), 0) // 2

    def mixture(self, iteration: int) -> Mixture:
        like, now = self.start.mixture, {name: all_[iteration] for name, all_ in self.steps.items()}
        return replace(
            like,
            weights=now["weights"],
            means=now["means"],
            covariances=now["covariances"],
            arrays={name: now[f"arrays.{name}"] for name in like.arrays},
            shared={name: now[f"shared.{name}"] for name in like.shared},
            noise=float(now["shared noise"]),
        )

    def frame(self, position: int) -> Frame:
        if position < len(self.start.centres):
            path = self.start.centres[: position + 1]
            return Frame("centres", position, centres=path[-1], trails=path)
        iteration = self.iteration(position)
        mixture, trails = self.mixture(iteration), self.steps["means"][: iteration + 1]
        if (min(position, self.last) - len(self.start.centres)) % 2:
            return Frame("E", iteration + 1, mixture, mixture, trails=trails)
        if iteration == 0:
            return Frame("start", 0, mixture)
        return Frame("M", iteration, mixture, self.mixture(iteration - 1), trails=trails)

    def take(self, components: Ints) -> "RunHistory":
        """A copy, with the components in this order."""
        steps = {
            name: values.copy() if name.startswith("shared") else values[:, components]
            for name, values in self.steps.items()
        }
        return RunHistory(self.start.take(components), steps, self.log_likelihoods.copy())

    def validate(self) -> None:
        require_shape((None,), log_likelihoods=self.log_likelihoods)
        parts, count = _parts(self.start.mixture), len(self.log_likelihoods)
        require(count > 0 and parts.keys() == self.steps.keys(), "a run's steps are incomplete")
        for name, part in parts.items():
            require_shape((count, *part.shape), steps=self.steps[name])
            require(not np.isnan(self.steps[name]).any(), "a run's steps are not numbers")


def forming(
    data: Dataset, k: int, method: Method, seed: int, like: Mixture, variant: str
) -> Work[Start]:
    """A named start for a mixture of the same kind as `like`."""
    if method == "random":
        return Start(method, starts.start(data, k, method, seed, like, variant), seed)
    path: list[Floats] = []
    for centres in starts.centre_steps(data, k, method, seed):
        if not path or not np.array_equal(centres, path[-1]):
            path.append(centres)
        yield
    return Start(method, starts.from_centres(data, path[-1], like, variant), seed, np.array(path))


def recording(
    data: Dataset, start: Start, variant: str, locks: Locks
) -> Iterator[tuple[RunHistory, Step] | None]:
    """The history as it grows, with its newest step."""
    start = replace(start, mixture=_admissible(data, start.mixture, variant, locks))
    parts = _parts(start.mixture)
    size = sum(part.size for part in parts.values())
    room = int(np.clip(MOST_NUMBERS // size, 10, MAX_ITERATIONS)) + 1
    # Earlier histories are views of these; what they see is never written again.
    steps = {name: np.empty((room, *part.shape)) for name, part in parts.items()}
    likelihoods, count = np.empty(room), 0
    for step in em.steps(data, start.mixture, variant, locks, max_iterations=room - 1):
        if step is None:
            yield None
            continue
        for name, part in _parts(step.mixture).items():
            steps[name][count] = part
        likelihoods[count] = step.log_likelihood
        count += 1
        so_far = {name: values[:count] for name, values in steps.items()}
        yield RunHistory(start, so_far, likelihoods[:count]), step


def _parts(mixture: Mixture) -> dict[str, Floats]:
    """Every array by name. Those that do not lead with the component begin with "shared"."""
    return {
        "weights": mixture.weights,
        "means": mixture.means,
        "covariances": mixture.covariances,
        "shared noise": np.array(mixture.noise),
        **{f"arrays.{name}": array for name, array in mixture.arrays.items()},
        **{f"shared.{name}": array for name, array in mixture.shared.items()},
    }


def _admissible(data: Dataset, start: Mixture, variant: str, locks: Locks) -> Mixture:
    """A start with freer covariances than `variant` allows may be likelier than any step from
    it. It then takes the first step's covariances, so that the run only climbs."""
    family, first = family_of(start), em.step(data, start, variant, locks)
    if em.log_likelihood(data, first.following) >= first.log_likelihood - 1e-9 * data.n:
        return start
    if not isinstance(family, Draggable):
        return first.following
    for k, covariance in enumerate(first.following.covariances):
        start = family.moved(start, k, start.means[k], covariance)
    return start
