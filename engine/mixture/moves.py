"""Starts and ways out of a local optimum for any family, made by sharing the rows out anew."""

from functools import cached_property
from itertools import combinations

import numpy as np

from engine.arrays import Floats
from engine.families.interface import Kernel, Run
from engine.families.proposals import Move, Moves, Proposals
from engine.work import Work, finish
from engine.work.threads import together

SPLIT_STEPS = 8
LEAST_SHARE = 0.02  # Of a row's weight, for the row to take part in a component's split.
MOST_CROSSINGS = 8
MOST_MERGES = 8  # Each costs a step of the whole mixture.
STEERING_ROWS = 2000  # Enough to find the directions of a split.


def proposals_of(kernel: Kernel, variant: str) -> Proposals:
    return kernel.proposals() or CountProposals(kernel, variant)


class CountProposals(Proposals):
    """A component is known by its counts (n,) alone."""

    def __init__(self, kernel: Kernel, variant: str, coordinates: Floats | None = None) -> None:
        self.kernel, self.variant, self._coordinates = kernel, variant, coordinates

    @cached_property
    def points(self) -> Floats:
        given = self._coordinates
        return np.nan_to_num(self.kernel.coordinates if given is None else given)

    def around(self, centres: Floats, metric: Floats, prior_rows: int) -> Work[Floats]:
        yield
        nearest = self._closeness(centres, metric).argmax(axis=0)
        return self._start(np.eye(len(centres))[:, nearest])

    def wide(self, centres: Floats) -> Floats:
        closeness = self._closeness(centres, np.eye(len(self.points)))
        shares = np.exp(closeness - closeness.max(axis=0))
        return self._start(shares / shares.sum(axis=0))

    def one_more(self, run: Run) -> Floats:
        counts = self.components(run)
        points = np.nan_to_num(run.kernel.coordinates)
        sizes = counts.sum(axis=1) + 1e-300
        scatters = counts @ (points**2).sum(axis=0) - ((counts @ points.T) ** 2).sum(axis=1) / sizes
        k = int(scatters.argmax())
        parts = np.vstack([np.delete(counts, k, axis=0), _halves(points, counts[k])[0]])
        return run.kernel.start(parts, self.variant)

    def moves(self, run: Run, crowds: Floats) -> Moves:
        return _CountMoves(self, run)

    def components(self, run: Run) -> Floats:
        return run.kernel.report(run.point)[:-1]

    def applied(self, move: Move, components: Floats) -> Floats:
        counts = np.concatenate([np.delete(components, move.old, axis=0), move.new])
        return self.kernel.start(counts, self.variant)

    def _closeness(self, centres: Floats, metric: Floats) -> Floats:
        """(K, n): minus half the squared distances, up to a constant for each row."""
        pulls = np.linalg.solve(metric, centres.T).T
        return pulls @ self.points - (pulls * centres).sum(axis=1)[:, None] / 2

    def _start(self, shares: Floats) -> Floats:
        return self.kernel.start(shares * self.kernel.data.row_weights, self.variant)


class _CountMoves(Moves):
    def __init__(self, proposals: CountProposals, run: Run) -> None:
        self.proposals, self.run, self.components = proposals, run, proposals.components(run)

    def split(self, old: tuple[int, ...], whole: Floats) -> Work[list[Move]]:
        data, variant = self.run.data, self.run.variant
        rows = np.flatnonzero(whole > LEAST_SHARE * data.row_weights)
        if len(rows) < 4:
            return []
        counts = whole[rows]
        kernel = self.run.kernel.over(data.subset(rows, counts))
        one = yield from kernel.run(kernel.start(counts[None], variant), variant).pursue(1e-4, 4)
        runs = []
        for halves in _halves(self.proposals.points[:, rows], counts):
            run = kernel.run(kernel.start(halves, variant), variant)
            runs.append((yield from run.pursue(1e-4, SPLIT_STEPS)))
        runs = [run for run in runs if run.valid and one.valid and not run.is_starved]
        if not runs:
            return []
        best, new = max(runs, key=lambda run: run.score), np.zeros((2, data.n))
        new[:, rows] = kernel.report(best.point)[:-1]
        return [Move(best.score - one.score, old, new)]

    def merges(self) -> list[Move]:
        run, counts, found = self.run, self.components, []
        if run.k == 1:
            return []
        overlap = counts @ (counts / run.data.row_weights).T
        sizes = counts.sum(axis=1) + 1e-300
        np.fill_diagonal(overlap, -1)
        pairs = {(min(pair), max(pair)) for pair in enumerate(overlap.argmax(axis=1).tolist())}
        likeliest = sorted(pairs, key=lambda pair: (-overlap[pair] / sizes[list(pair)].min(), pair))
        for pair in sorted(likeliest[:MOST_MERGES]):
            move = Move(0.0, pair, counts[list(pair)].sum(axis=0)[None])
            merged = run.kernel.run(self.proposals.applied(move, counts), run.variant)
            gain = finish(merged.pursue(0.0, 1)).score - run.score
            found.append(Move(gain, pair, move.new))
        return sorted(found, key=lambda move: -move.gain)


def _halves(points: Floats, counts: Floats) -> list[Floats]:
    """The counts (2, n) on either side of the longest direction, and of the flattest-topped."""
    stride = 1 + len(counts) // STEERING_ROWS
    some, shares = points[:, ::stride], counts[::stride] / max(counts[::stride].sum(), 1e-300)
    mean = some @ shares
    centred = some - mean[:, None]
    variances, axes = np.linalg.eigh((centred * shares) @ centred.T)
    kept = np.flatnonzero(variances >= 1e-9 * variances[-1])[-10:]
    whitening = (axes[:, kept] / np.sqrt(np.maximum(variances[kept], 1e-300))).T
    directions = [whitening[-1]]
    if len(kept) > 1:
        white = whitening @ centred
        fourth_moments = (white * (shares * (white**2).sum(axis=0))) @ white.T
        directions.append(np.linalg.eigh(fourth_moments)[1][:, 0] @ whitening)
    sides = (direction @ points > direction @ mean for direction in directions)
    return [np.array([side, ~side]) * counts for side in sides]


def splits(moves: Moves) -> Work[list[Move]]:
    """Each component's best split, best first."""
    run = moves.run
    works = [moves.split((k,), whole) for k, whole in enumerate(moves.components)]
    found = yield from together(works, 96 * run.kernel.step_seconds(1, run.variant))
    return sorted((move for own in found for move in own), key=lambda move: -move.gain)


def sure_swaps(merges: list[Move], splits: list[Move]) -> Move | None:
    """Every swap that gains even before EM adjusts the rest, each on components of its own."""
    combined = None
    for split in splits:
        taken = {*split.old, *(combined.old if combined else ())}
        merge = next((merge for merge in merges if taken.isdisjoint(merge.old)), None)
        if merge and merge.gain + split.gain > 0:
            if combined is None:
                combined = merge + split
            elif split.old[0] not in combined.old:
                combined += merge + split
    return combined


def crossings(proposals: Proposals, run: Run, other: Run) -> list[Floats]:
    """The run with the other's components in one place, for each place where the two differ."""
    ours, theirs = (run.kernel.report(side.point)[:-1] for side in (run, other))
    own, offered = proposals.components(run), proposals.components(other)
    lengths = np.outer(np.linalg.norm(ours, axis=1), np.linalg.norm(theirs, axis=1))
    likeness = ours @ theirs.T / lengths
    differing = np.outer(likeness.max(axis=1) < 0.99, likeness.max(axis=0) < 0.99)
    linked = (differing & (likeness > 0.3)).astype(np.float64)
    reached = linked
    for _ in range(4):
        reached = np.sign(reached @ linked.T @ linked)
    places = [
        (tuple(np.flatnonzero(linked @ new).tolist()), offered[new > 0])
        for new in np.unique(reached[reached.any(axis=1)], axis=0)
    ]
    moves = [Move(0.0, old, new) for old, new in places]
    # A place that gains a component needs another that loses one.
    uneven = [move for move in moves if len(move.old) != len(move.new)]
    moves += [a + b for a, b in combinations(uneven, 2) if not {*a.old} & {*b.old}]
    even = [move for move in moves if len(move.old) == len(move.new) < run.k]
    return [proposals.applied(move, own) for move in even[:MOST_CROSSINGS]]
