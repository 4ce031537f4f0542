"""Gaussian starts, and ways out of a local optimum: splitting and merging components."""

import math

import numpy as np

from engine.arrays import Bools, Floats
from engine.families.gaussian.compiled import splitting
from engine.families.interface import Kernel, Run
from engine.families.proposals import Move, Moves, Proposals
from engine.work import Work

SPLIT_STEPS = 12
LEAST_SHARE = 0.02
WIDE = 64  # Columns.


class GaussianProposals(Proposals):
    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel

    def around(self, centres: Floats, metric: Floats, prior_rows: int) -> Work[Floats]:
        # Under tiny equal covariances an E-step gives each row to its nearest centre.
        # In a short, wide table own covariances would be singular, and dear to mend.
        short = centres.shape[1] > WIDE and self.kernel.data.n < 2 * centres.size
        structure = "VVI" if short else "VVV"
        run = self.kernel.run(_with_covariance(centres, 1e-9 * metric), structure, accelerate=False)
        yield from run.pursue(0.0, 0)
        return softened(run.following, prior_rows / self.kernel.data.n)

    def wide(self, centres: Floats) -> Floats:
        return _with_covariance(centres, np.eye(centres.shape[1]))

    def one_more(self, run: Run) -> Floats:
        packed = run.point
        variances, axes = np.linalg.eigh(packed[:, :-1, :-1])
        k = int(np.argmax(packed[:, -1, -1] * variances[:, -1]))
        offset = axes[k, :, -1] * (splitting.APART * math.sqrt(variances[k, -1]))
        more = packed[[*range(k), *range(k + 1, run.k), k, k]]
        more[-2, -1, :-1] += offset
        more[-1, -1, :-1] -= offset
        more[-2:, :-1, :-1] -= offset[:, None] * offset
        more[-2:, -1, -1] /= 2
        return more

    def moves(self, run: Run, crowds: Floats) -> Moves:
        return GaussianMoves(run, crowds)

    def components(self, run: Run) -> Floats:
        return run.point

    def applied(self, move: Move, components: Floats) -> Floats:
        kept = [k for k in range(len(components)) if k not in move.old]
        moved = np.concatenate([components.take(kept, axis=0), move.new])
        moved[:, -1, -1] /= moved[:, -1, -1].sum()
        return moved

    def chance_gain(self, run: Run) -> float:
        return (run.data.d + 1) * (run.data.d + 2) / 2 + 10

    def separating_variant(self, run: Run) -> str | None:
        return "EEE" if is_nested(run.point[:, -1, :-1], run.point[:, :-1, :-1]) else None

    def loosened(self, point: Floats, prior: float) -> Floats:
        return softened(point, prior)

    def tightened(self, point: Floats, chosen: Bools) -> list[Floats]:
        start = point.copy()
        start[chosen, :-1, :-1] /= 5
        return [start] if chosen.any() else []


class GaussianMoves(Moves):
    """Each is judged on the rows that it concerns."""

    def __init__(self, run: Run, crowds: Floats) -> None:
        self.run, self.components, self.crowds = run, run.point.copy(), crowds
        report = run.kernel.report(self.components)
        self.counts, self.weights = report[:-1], run.data.row_weights
        self._least = LEAST_SHARE * self.weights
        # How far each row's neighbourhood is denser than the mixture says, as a logarithm.
        self.excess = np.log(crowds[1]) - run.data.d / 2 * np.log(crowds[0]) - report[-1]

    def split(self, old: tuple[int, ...], whole: Floats) -> Work[list[Move]]:
        counts = self.counts[old[0]] if len(old) == 1 else self.counts[list(old)].sum(axis=0)
        rows = (counts > self._least).nonzero()[0]
        if len(rows) < 4:
            return []
        data, structure = self.run.data, self.run.variant
        own = data.subset(rows, counts[rows])
        kernel = self.run.kernel.over(own)
        alone = whole[None].copy()
        alone[0, -1, -1] = 1.0
        one = yield from kernel.run(alone, structure).pursue(0.0, 1)
        best, starts = None, np.empty((splitting.MOST_STARTS, 2, *whole.shape))
        count = splitting.halving_starts(own.columns, own.weights, one.point[0], starts)
        count += splitting.core_starts(
            data.columns, rows, own.total_weight, whole, self.crowds, self.excess, starts[count:]
        )
        for start in starts[:count]:
            two = yield from kernel.run(start, structure).pursue(1e-4, SPLIT_STEPS)
            if (best is None or two.likelihood > best.likelihood) and not two.is_starved:
                best = two
        if best is None or not best.valid:
            return []
        new = best.point.copy()
        new[:, -1, -1] *= whole[-1, -1]
        return [Move(best.score - one.score, old, new)]

    def merges(self) -> list[Move]:
        packed, counts, d = self.components, self.counts, self.run.data.d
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


def softened(packed: Floats, prior: float) -> Floats:
    """Each covariance mixed with the pooled one, at weight `prior`, so that none starts flat."""
    packed = packed.copy()
    weights, covariances = packed[:, -1:, -1:], packed[:, :-1, :-1]
    pooled = (weights * covariances).sum(axis=0)
    covariances += (pooled - covariances) * (prior / (weights + prior))
    return packed


def _with_covariance(centres: Floats, covariance: Floats) -> Floats:
    """Packed components of equal weight."""
    k, d = centres.shape
    packed = np.zeros((k, d + 1, d + 1))
    packed[:, :d, :d], packed[:, d, :d], packed[:, d, d] = covariance, centres, 1 / k
    return packed


def is_nested(means: Floats, covariances: Floats) -> bool:
    """Whether some component's mean lies within one standard deviation of another's."""
    deviations = np.sqrt(covariances.diagonal(axis1=1, axis2=2))[:, :, None]
    apart = (means[:, :, None] - means.T) / deviations
    correlations = covariances / deviations / deviations.mT
    squares = (apart * np.linalg.solve(correlations, apart)).sum(axis=1)
    return int(np.count_nonzero(squares < 1)) > len(means)


def _merged(first: Floats, second: Floats) -> Floats:
    weight = first[:, -1:, -1:] + second[:, -1:, -1:]
    share = first[:, -1:, -1:] / weight
    merged = share * first + (1 - share) * second
    apart = first[:, -1:, :-1] - second[:, -1:, :-1]
    merged[:, :-1, :-1] += share * (1 - share) * apart * apart.transpose(0, 2, 1)
    merged[:, -1:, -1:] = weight
    return merged
