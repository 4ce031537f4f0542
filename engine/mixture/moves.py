"""Ways out of a local optimum: split a component on two clusters, merge two that share one."""

import math
from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats
from engine.mixture.dataset import Dataset
from engine.mixture.runs import Run, row_report
from engine.mixture.work import Work

SPLIT_STEPS = 12
LEAST_SHARE = 0.02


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

    def __init__(self, run: Run, rng: np.random.Generator) -> None:
        self.run, self.rng, self.packed = run, rng, run.packed.copy()
        self.counts = row_report(run.data, self.packed)[:-1]
        self.weights = run.data.row_weights

    def splits(self) -> Work[list[Move]]:
        """Each component's best split, best first."""
        found = []
        for k in range(self.run.k):
            found += yield from self.split((k,), self.packed[k])
        return sorted(found, key=lambda move: -move.gain)

    def split(self, old: tuple[int, ...], whole: Floats) -> Work[list[Move]]:
        """The best way found to fit two components to the rows of `old`, which make up `whole`."""
        counts = self.counts[list(old)].sum(axis=0)
        rows = np.flatnonzero(counts > LEAST_SHARE * self.weights)
        if len(rows) < 4:
            return []
        own = self.run.data.subset(rows, counts[rows])
        structure = self.run.structure
        alone = whole[None].copy()
        alone[0, -1, -1] = 1.0
        one = yield from Run(own, alone, structure).pursue(0.0, 1)
        best = None
        for start in _halves(own, one.packed[0], self.rng):
            two = yield from Run(own, start, structure).pursue(1e-4, SPLIT_STEPS)
            plausible = two.counts.min() * own.rows_a_weight > 2.5
            if plausible and (best is None or two.likelihood > best.likelihood):
                best = two
        if best is None:
            return []
        new = best.packed.copy()
        new[:, -1, -1] *= whole[-1, -1]
        return [Move(best.likelihood - one.likelihood, old, new)]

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


def _merged(first: Floats, second: Floats) -> Floats:
    weight = first[:, -1:, -1:] + second[:, -1:, -1:]
    share = first[:, -1:, -1:] / weight
    merged = share * first + (1 - share) * second
    apart = first[:, -1:, :-1] - second[:, -1:, :-1]
    merged[:, :-1, :-1] += share * (1 - share) * apart * apart.transpose(0, 2, 1)
    merged[:, -1:, -1:] = weight
    return merged


def _halves(own: Dataset, whole: Floats, rng: np.random.Generator) -> list[Floats]:
    """Starts for a split: across the longest, the flattest-topped and the most lopsided
    direction, and a narrow core on a row inside a wide remainder."""
    d = own.d
    mean, covariance = whole[d, :d], whole[:d, :d]
    variances, axes = np.linalg.eigh(covariance)
    root = axes * np.sqrt(np.maximum(variances, 1e-14 * variances[-1]))
    white = np.linalg.solve(root, np.nan_to_num(own.columns - mean[:, None]))
    pulled = white * (own.weights * np.einsum("jn,jn->n", white, white))
    directions = [np.eye(d)[-1]]
    if d > 1:
        directions += [np.linalg.eigh(pulled @ white.T)[1][:, 0], pulled.sum(axis=1)]
    starts = []
    for direction in directions:
        offset = root @ direction * (0.85 / (math.hypot(*direction) + 1e-300))
        start = np.stack([whole, whole])
        start[:, d, :d] += [offset, -offset]
        start[:, :d, :d] -= np.outer(offset, offset)
        start[:, d, d] = 0.5
        starts.append(start)
    if own.d and len(own.weights) > 8:
        core = np.stack([whole, whole])
        core[0, d, :d] += root @ _densest(white, own.weights, rng)
        core[0, :d, :d] *= 0.05
        core[:, d, d] = 0.15, 0.85
        starts.append(core)
    return starts


def _densest(white: Floats, weights: Floats, rng: np.random.Generator) -> Floats:
    """The row whose close neighbours most exceed what one Gaussian would put there."""
    d, n = white.shape
    rows = white[:, rng.choice(n, min(n, 400), replace=False)] if n > 400 else white
    probes = rows[:, :: 1 + rows.shape[1] // 100]
    lengths = np.einsum("jn,jn->n", rows, rows)
    own = np.einsum("jn,jn->n", probes, probes)
    squares = own[:, None] + lengths - 2 * probes.T @ rows
    neighbour = min(6, rows.shape[1] - 1)
    reach = np.maximum(np.partition(squares, neighbour, axis=1)[:, neighbour], 1e-12)
    return probes[:, np.argmax(own / 2 - d / 2 * np.log(reach))]
