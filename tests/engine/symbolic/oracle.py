"""A model's likelihood and its highest point, by code that shares nothing with the engine.

A dense grid, crowded towards the ends of each range, is refined around its best points in long
floats. The heights that are compared are then taken in 100 digits.
"""

import re
from fractions import Fraction
from itertools import product

import mpmath
import numpy as np
from scipy import special

MP = mpmath.mp.clone()
MP.dps = 100
GRID = {1: 3001, 2: 141, 3: 33}


def precisely(value):
    exact = Fraction(str(value)) if np.isfinite(float(value)) else None
    return MP.mpf(float(value)) if exact is None else MP.mpf(exact.numerator) / exact.denominator


def _families(exp, normal_tail, factorial):
    """Each gives what must not be negative, what must not be 0, its density and its upper tail."""

    def counting(limits, mass, positive=()):
        return limits, positive, mass, lambda c: 1 - sum(mass(x) for x in range(int(c) + 1))

    def binomial(n, p):
        n = int(n)
        return counting(
            [p, 1 - p],
            lambda x: (
                special.comb(n, int(x), exact=True) * p ** int(x) * (1 - p) ** max(n - int(x), 0)
            ),
        )

    def normal(m, s):
        def density(x):
            return exp(-(((x - m) / s) ** 2) / 2) / s / (2 * np.pi) ** 0.5

        return [s], [s], density, lambda c: normal_tail((c - m) / s)

    return {
        "Binomial": binomial,
        "Normal": normal,
        "Poisson": lambda r: counting([r], lambda x: r ** int(x) * exp(-r) / factorial(int(x))),
        "Geometric0": lambda p: counting([p, 1 - p], lambda x: p * (1 - p) ** int(x), [p]),
        "Exponential": lambda r: ([r], [r], lambda x: r * exp(-r * x), lambda c: exp(-r * c)),
        "PointMass": lambda at: ([], [], lambda x: int(x == at), lambda c: int(c < at)),
    }


IN_FLOATS = _families(np.exp, lambda z: special.ndtr(-np.asarray(z, float)), special.factorial)
PRECISE = _families(MP.exp, lambda z: MP.ncdf(-z) if abs(z) < 1e9 else int(z < 0), MP.factorial)


class Oracle:
    """`ranges` has each parameter's ends, and `centres` a typical value within them."""

    def __init__(self, spec, ranges, centres):
        self.spec, self.ranges, self.centres = spec, ranges, centres
        data = spec.data
        counts = [row.count for row in spec.observed] or data.counts or [1] * len(data.values)
        counts = [0 if count == "unknown" else int(count) for count in counts]
        self.counts = [*counts, *[1] * len(data.right_censored)]
        # For each row that was never seen, the rows of its sample that were.
        seen = [row.count != "unknown" for row in spec.observed]
        self.truncated = {
            lost: [i for i, row in enumerate(spec.observed) if seen[i] and row.sample == own.sample]
            for lost, own in enumerate(spec.observed)
            if not seen[lost]
        }

    def _seen(self, rows, own):
        return sum(self.counts[i] for i in own), sum(sum(rows[i]) for i in own)

    def _evaluate(self, formulas, point, number, families):
        names = {row.name: value for row, value in zip(self.spec.parameters, point, strict=True)}
        code = re.sub(r"(?<![\w^.])[0-9][0-9.]*", r"number('\g<0>')", ", ".join(formulas))
        return eval(f"[{code.replace('^', '**')}]", {"number": number, **families, **names})

    def joints(self, point, number=np.longdouble, families=IN_FLOATS):
        """For each row of data its parts' probabilities; what must be ≥ 0; what must be > 0."""
        spec = self.spec
        if spec.cells:
            values = self._evaluate([c.probability for c in spec.cells], point, number, families)
            by_name = dict(zip((cell.name for cell in spec.cells), values, strict=True))
            rows = [[by_name[name] for name in row.cells] for row in spec.observed]
            return rows, values, [self._seen(rows, own)[1] for own in self.truncated.values()]
        weights = self._evaluate([c.weight for c in spec.components], point, number, families)
        laws = self._evaluate([c.distribution for c in spec.components], point, number, families)
        rows = [
            [weight * law[part](number(x)) for weight, law in zip(weights, laws, strict=True)]
            for part, column in ((2, spec.data.values), (3, spec.data.right_censored))
            for x in column
        ]
        limits, positive = ([value for law in laws for value in law[part]] for part in (0, 1))
        return rows, weights + limits, positive

    def height(self, point, weights=None):
        """The log-likelihood, or Q with these weights, in 100 digits; None where it has none."""
        try:
            rows, limits, positive = self.joints(list(map(precisely, point)), precisely, PRECISE)
        except ZeroDivisionError:
            return None
        if (
            min(limits) < -2e-12
            or not all(positive)
            or not np.isfinite(np.array(point, float)).all()
        ):
            return None
        return sum(w * MP.log(abs(p)) for w, p in self._terms(rows, weights) if w)

    def _terms(self, rows, weights):
        if weights is None:
            seen = (self._seen(rows, own) for own in set(map(tuple, self.truncated.values())))
            return [*zip(self.counts, map(sum, rows), strict=True), *((-n, p) for n, p in seen)]
        return zip(weights, (part for row in rows for part in row), strict=True)

    def expected(self, point):
        rows, _, _ = self.joints(list(map(precisely, point)), precisely, PRECISE)
        totals = [self._seen(rows, self.truncated.get(i, [i])) for i in range(len(rows))]
        pairs = zip(totals, rows, strict=True)
        return [count and count * part / chance for (count, chance), row in pairs for part in row]

    def _point(self, places):
        point = []
        for z, (low, high), centre in zip(places, self.ranges, self.centres, strict=True):
            z = np.clip(z, -25, 25)
            if np.isfinite(high):
                point.append(low + (high - np.longdouble(low)) / (1 + np.exp(-z)))
            else:
                point.append(low + centre * np.exp(z) if np.isfinite(low) else centre + np.sinh(z))
        return point

    @np.errstate(all="ignore")
    def _heights(self, places, weights):
        rows, limits, _ = self.joints(self._point(places.T))
        total = sum(float(w) * np.log(p) for w, p in self._terms(rows, weights) if w)
        total = total + 0 * places[:, 0]
        for limit in limits:
            total = np.where(limit >= 0, total, -np.inf)
        return np.where(total < np.inf, total, -np.inf)

    def highest(self, weights=None):
        """The greatest height found, and where."""
        size = len(self.ranges)
        axis = np.sinh(np.linspace(-3.4, 3.4, GRID[size], dtype=np.longdouble))
        grid = np.stack(np.meshgrid(*[axis] * size, indexing="ij"), -1)
        heights = self._heights(grid.reshape(-1, size), weights).reshape(grid.shape[:-1])
        peaks = np.ones(heights.shape, bool)
        for index, shift in product(range(size), (1, -1)):
            padded = np.pad(heights, 1, constant_values=-np.inf)
            peaks &= heights >= np.roll(padded, shift, index)[(slice(1, -1),) * size]
        places = grid[peaks][np.argsort(-heights[peaks])[:6]]
        pattern = np.array(list(product((0, -1, 1, -0.3, 0.3), repeat=size)))
        reach, rows = np.full(len(places), 0.5), np.arange(len(places))
        for _ in range(45):
            trials = places[:, None] + reach[:, None, None] * pattern
            best = (
                self._heights(trials.reshape(-1, size), weights).reshape(len(places), -1).argmax(1)
            )
            places = trials[rows, best]
            reach *= np.where(abs(pattern[best]).max(1) == 1, 1.3, 0.35)
        points = [self._point(place) for place in places]
        found = [(self.height(point, weights), point) for point in points]
        return max((pair for pair in found if pair[0] is not None), key=lambda pair: pair[0])
