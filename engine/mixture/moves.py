"""Ways out of a local optimum: split a component on two clusters, merge two that share one."""

import math
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from engine.arrays import Floats
from engine.mixture.dataset import Dataset
from engine.mixture.runs import Run, pass_seconds, row_report
from engine.mixture.soundness import merit, starved
from engine.work import Work
from engine.work.threads import together

SPLIT_STEPS = 12
LEAST_SHARE = 0.02
LOCAL = 0.1
MOST_CROSSINGS = 8


@dataclass(frozen=True)
class Move:
    """Replace the `old` components by the `new` ones (packed), for about `gain` in likelihood."""

    gain: float
    old: tuple[int, ...]
    new: Floats

    def __add__(self, other: "Move") -> "Move":
        new = np.concatenate([self.new, other.new])
        return Move(self.gain + other.gain, self.old + other.old, new)

    def applied(self, packed: Floats) -> Floats:
        moved = np.concatenate([np.delete(packed, self.old, axis=0), self.new])
        moved[:, -1, -1] /= moved[:, -1, -1].sum()
        return moved


class Moves:
    """The moves open to a run, judged on the rows they concern."""

    def __init__(self, run: Run, crowds: Floats) -> None:
        self.run, self.packed, self.crowds = run, run.packed.copy(), crowds
        report = row_report(run.data, self.packed)
        self.counts, self.weights = report[:-1], run.data.row_weights
        # How far each row's neighbourhood is denser than the mixture says, as a logarithm.
        self.excess = np.log(crowds[1]) - run.data.d / 2 * np.log(crowds[0]) - report[-1]

    def splits(self) -> Work[list[Move]]:
        """Each component's best split, best first."""
        works = [self.split((k,), self.packed[k]) for k in range(self.run.k)]
        found = yield from together(works, SPLIT_STEPS * 8 * pass_seconds(self.run.data, 1))
        return sorted((move for moves in found for move in moves), key=lambda move: -move.gain)

    def split(self, old: tuple[int, ...], whole: Floats) -> Work[list[Move]]:
        """The best way found to fit two components to the rows of `old`, which make up `whole`."""
        counts = self.counts[list(old)].sum(axis=0)
        rows = np.flatnonzero(counts > LEAST_SHARE * self.weights)
        if len(rows) < 4:
            return []
        own, structure = self.run.data.subset(rows, counts[rows]), self.run.structure
        alone = whole[None].copy()
        alone[0, -1, -1] = 1.0
        one = yield from Run(own, alone, structure).pursue(0.0, 1)
        best, beginnings = None, _halves(own, one.packed[0])
        # A wide neighbourhood reaches into denser parts, and so only seems crowded.
        local = self.crowds[0][:, rows] < LOCAL * whole[:-1, :-1].trace()
        for scale, row in enumerate(np.where(local, self.excess[:, rows], -np.inf).argmax(axis=1)):
            if local[scale, row]:
                beginnings.append(_with_core(own, whole, row, *self.crowds[:, scale, rows[row]]))
        for start in beginnings:
            two = yield from Run(own, start, structure).pursue(1e-4, SPLIT_STEPS)
            if (best is None or two.likelihood > best.likelihood) and not starved(two).any():
                best = two
        if best is None or not best.valid:
            return []
        new = best.packed.copy()
        new[:, -1, -1] *= whole[-1, -1]
        return [Move(merit(best, True)[1] - merit(one, True)[1], old, new)]

    def merges(self) -> list[Move]:
        """Each component merged with the one it overlaps most, or dropped; least loss first."""
        packed, counts, d = self.packed, self.counts, self.run.data.d
        k = len(packed)
        if k == 1:
            return []
        shares = counts / self.weights
        overlap = counts @ shares.T
        np.fill_diagonal(overlap, -1)
        partners = overlap.argmax(axis=1).tolist()
        first, second = np.array(sorted({(min(p), max(p)) for p in enumerate(partners)})).T
        merged = _merged(packed[first], packed[second])
        sizes = counts.sum(axis=1)

        def fit(size: Floats, components: Floats) -> Floats:
            return size * (np.log(size) - np.linalg.slogdet(components[:, :d, :d])[1] / 2)

        # EM's lower bound after the merge: the complete-data fit, plus the entropy of the shares.
        apart = fit(sizes, packed) - np.einsum("kn,kn->k", counts, np.log(shares))
        joint = shares[first] + shares[second]
        together = (
            fit(sizes[first] + sizes[second], merged) - (joint * np.log(joint)) @ self.weights
        )
        gains = together - apart[first] - apart[second]
        found = [
            Move(gain, (i, j), component[None])
            for gain, i, j, component in zip(
                gains.tolist(), first.tolist(), second.tolist(), merged, strict=True
            )
        ]
        remaining = np.log(np.maximum(1 - shares, 1e-30)) @ self.weights
        dropping = remaining - sizes.sum() * np.log(np.maximum(1 - packed[:, d, d], 1e-30))
        for index, gain in enumerate(dropping.tolist()):
            if all(gain > move.gain for move in found if index in move.old):
                found.append(Move(gain, (index,), packed[:0]))
        return sorted(found, key=lambda move: -move.gain)


def crossings(run: Run, other: Run) -> list[Floats]:
    """The run with the other's components in one place, for each place where the two differ."""
    ours, theirs = (row_report(run.data, side.packed)[:-1] for side in (run, other))
    lengths = np.outer(np.linalg.norm(ours, axis=1), np.linalg.norm(theirs, axis=1))
    likeness = ours @ theirs.T / lengths
    differing = np.outer(likeness.max(axis=1) < 0.99, likeness.max(axis=0) < 0.99)
    linked = (differing & (likeness > 0.3)).astype(np.float64)
    reached = linked
    for _ in range(4):
        reached = np.sign(reached @ linked.T @ linked)
    places = [
        (tuple(np.flatnonzero(linked @ new).tolist()), other.packed[new > 0])
        for new in np.unique(reached[reached.any(axis=1)], axis=0)
    ]
    moves = [Move(0.0, old, new) for old, new in places]
    # A place that gains a component needs another that loses one.
    uneven = [move for move in moves if len(move.old) != len(move.new)]
    moves += [a + b for a, b in combinations(uneven, 2) if not {*a.old} & {*b.old}]
    even = [move for move in moves if len(move.old) == len(move.new) < run.k]
    return [move.applied(run.packed) for move in even[:MOST_CROSSINGS]]


def _merged(first: Floats, second: Floats) -> Floats:
    weight = first[:, -1:, -1:] + second[:, -1:, -1:]
    share = first[:, -1:, -1:] / weight
    merged = share * first + (1 - share) * second
    apart = first[:, -1:, :-1] - second[:, -1:, :-1]
    merged[:, :-1, :-1] += share * (1 - share) * apart * apart.transpose(0, 2, 1)
    merged[:, -1:, -1:] = weight
    return merged


def _halved(whole: Floats, offset: Floats) -> Floats:
    """Two components, `offset` to either side, that together have the moments of `whole`."""
    halves = np.array([whole, whole])
    halves[:, -1, :-1] += [offset, -offset]
    halves[:, :-1, :-1] -= offset[:, None] * offset
    halves[:, -1, -1] /= 2
    return halves


def longest_split(packed: Floats) -> Floats:
    """One component more, without a look at the rows: the bulkiest is cut across."""
    variances, axes = np.linalg.eigh(packed[:, :-1, :-1])
    k = int(np.argmax(packed[:, -1, -1] * variances[:, -1]))
    offset = 0.85 * axes[k, :, -1] * math.sqrt(variances[k, -1])
    return Move(0.0, (k,), _halved(packed[k], offset)).applied(packed)


def _halves(own: Dataset, whole: Floats) -> list[Floats]:
    """Splits across the longest, the flattest-topped and the most lopsided direction."""
    variances, axes = np.linalg.eigh(whole[:-1, :-1])
    deviations = np.sqrt(np.maximum(variances, 1e-14 * variances[-1]))
    directions = [np.eye(own.d)[-1]]
    if own.d > 1:
        centred = own.columns - whole[-1, :-1, None]
        centred[np.isnan(centred)] = 0.0
        white = (axes / deviations).T @ centred
        pulled = white * (own.weights * np.square(white).sum(axis=0))
        directions += [np.linalg.eigh(pulled @ white.T)[1][:, 0], pulled.sum(axis=1)]
    root = 0.85 * axes * deviations
    return [_halved(whole, root @ way / (math.hypot(*way) + 1e-300)) for way in directions]


def _with_core(own: Dataset, whole: Floats, row: Any, reach: float, weight: float) -> Floats:
    """A narrow component on a crowded row, inside a wide remainder."""
    start, centre = np.array([whole, whole]), own.columns[:, row]
    start[0, -1, :-1] = np.where(np.isnan(centre), whole[-1, :-1], centre)
    start[0, :-1, :-1] *= min(2 * reach / whole[:-1, :-1].trace(), 0.25)
    share = min(2 * weight / own.total_weight, 0.3)
    start[:, -1, -1] = share, 1 - share
    return start
