"""One plain EM run, kept whole so that it can be played forwards and back."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from engine.arrays import Floats
from engine.mixture import em, starts
from engine.mixture.dataset import Dataset
from engine.mixture.parameters import canonical_order, match, reordered
from engine.mixture.records import MAX_ITERATIONS, Locks, Mixture, Step
from engine.work import Work

Phase = Literal["centres", "start", "E", "M"]
MOST_NUMBERS = 8_000_000  # in the covariances of all steps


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
class Origin:
    """How a run began: `method` is a named start, "hand" or "given". `centres` (steps, K, d) are
    those that formed `start`."""

    method: str
    start: Mixture
    seed: int = 0
    centres: Floats = field(default_factory=lambda: np.empty((0, 0, 0)))


@dataclass(frozen=True, eq=False)
class Film:
    """The arrays lead with the iteration."""

    origin: Origin
    weights: Floats
    means: Floats
    covariances: Floats
    log_likelihoods: Floats

    @property
    def last(self) -> int:
        """The position of the last frame."""
        return len(self.origin.centres) + 2 * len(self.weights) - 1

    def iteration(self, position: int) -> int:
        return max(min(position, self.last) - len(self.origin.centres), 0) // 2

    def mixture(self, iteration: int) -> Mixture:
        return Mixture(self.weights[iteration], self.means[iteration], self.covariances[iteration])

    def frame(self, position: int) -> Frame:
        if position < len(self.origin.centres):
            path = self.origin.centres[: position + 1]
            return Frame("centres", position, centres=path[-1], trails=path)
        iteration = self.iteration(position)
        mixture, trails = self.mixture(iteration), self.means[: iteration + 1]
        if (min(position, self.last) - len(self.origin.centres)) % 2:
            return Frame("E", iteration + 1, mixture, mixture, trails=trails)
        if iteration == 0:
            return Frame("start", 0, mixture)
        return Frame("M", iteration, mixture, self.mixture(iteration - 1), trails=trails)


def forming(data: Dataset, k: int, method: str, seed: int) -> Work[Origin]:
    if method == "random":
        return Origin(method, starts.start(data, k, method, seed), seed)
    path: list[Floats] = []
    for centres in starts.centre_steps(data, k, method, seed):
        if not path or not np.array_equal(centres, path[-1]):
            path.append(centres)
        yield
    return Origin(method, starts.from_centres(data, path[-1]), seed, np.array(path))


def lined_up(origin: Origin, before: Mixture | None) -> Origin:
    """Components numbered like those they correspond to in the fit `before`."""
    start, centres = origin.start, origin.centres
    comparable = before and before.means.shape[1] == start.means.shape[1]
    order = match(before, start) if before and comparable else canonical_order(start.means)
    centres = centres[:, order] if len(centres) else centres
    return replace(origin, start=reordered(start, order), centres=centres)


def filming(
    data: Dataset, origin: Origin, structure: str, locks: Locks
) -> Iterator[tuple[Film, Step] | None]:
    """The film as it grows, with its newest step."""
    origin = replace(origin, start=_admissible(data, origin.start, structure, locks))
    k, d = origin.start.means.shape
    room = int(np.clip(MOST_NUMBERS // (k * d * d), 10, MAX_ITERATIONS)) + 1
    # Earlier films are views of these; what they see is never written again.
    reels = [np.empty((room, *shape)) for shape in ((k,), (k, d), (k, d, d), ())]
    count = 0
    for step in em.steps(data, origin.start, structure, locks, max_iterations=room - 1):
        if step is None:
            yield None
            continue
        now = step.mixture
        parts = (now.weights, now.means, now.covariances, step.log_likelihood)
        for reel, part in zip(reels, parts, strict=True):
            reel[count] = part
        count += 1
        yield Film(origin, *(reel[:count] for reel in reels)), step


def trimmed(film: Film) -> Film:
    """The same film without the room that it had to grow in."""
    names = ("weights", "means", "covariances", "log_likelihoods")
    return replace(film, **{name: getattr(film, name).copy() for name in names})


def _admissible(data: Dataset, start: Mixture, structure: str, locks: Locks) -> Mixture:
    """A start with freer covariances than `structure` allows may be likelier than any step from
    it. It then takes the first step's covariances, so that the run only climbs."""
    if structure == "VVV":
        return start
    first = em.step(data, start, structure, locks)
    if em.log_likelihood(data, first.following) >= first.log_likelihood:
        return start
    return replace(start, covariances=first.following.covariances)
