"""Numbers in working units: on their log scales, then standardised."""

from dataclasses import replace

import numpy as np

from engine.arrays import Bools, Floats
from engine.columns import Columns
from engine.errors import InputError
from engine.families.continuous.coarsening import FAR, Coarsening
from engine.families.continuous.compiled import expectation, maximization, room
from engine.families.continuous.forms import Form, form, most_factors
from engine.families.continuous.parameters import Parameters
from engine.families.continuous.scales import LogScales, unskewed
from engine.families.gaussian import luck
from engine.families.interface import Run
from engine.families.mixture import Mixture
from engine.families.product.part import PartKernel, PartRows
from engine.families.product.sockets import WIDTH

TINIEST_VARIANCE = 1e-20
SIDES = np.array([1.0, -1.0])[:, None, None]
LOWEST_STEPS, POINTS_A_STEP = 6, 6
# Standard deviations beyond a cut: most of a component is in the pile, nearly all, and all.
MOSTLY_PILED, STARTS_PILED, WHOLLY_PILED = 1.3, 2.0, 4.5
FINE_STEP = 0.05  # Of a column's standard deviation.


class NumbersKernel(PartKernel):
    plugs = (
        expectation.measure,
        expectation.prepare,
        expectation.add_densities,
        expectation.gather,
        expectation.collect,
        maximization.maximize,
    )

    def __init__(self, table: Columns, like: Mixture, steps: Floats | None) -> None:
        """`steps` are the columns' least differences; None if rows are only to be scored."""
        self.d = d = like.d
        self._scales, self._coarsening = LogScales.of(like), Coarsening.of(like)
        self._tails, self._size = "heavy tails" in like.shared, (d + 1) ** 2
        bounds = self._coarsening.intervals(table)
        self._bounded = bounds is not None and bool((bounds[0] < bounds[1]).any())
        if steps is None:
            own = Parameters.of(like)
            self._centres, self._units = own.locations.mean(axis=0), own.deviations.max(axis=0)
            self._steps, self._lowest = np.zeros(d), None
        else:
            self._centres, self._units = _centres_and_units(self._scaled(table, bounds), table)
            exact = True if bounds is None else (bounds[0] == bounds[1]).any(axis=0)
            self._steps = steps * exact
            uncut = table.values >= self._coarsening.low
            least = np.min(table.values, axis=0, where=uncut.all() or uncut, initial=FAR)
            self._lowest = self._lowest_cells(np.where(least < FAR, least, 0.0))
        self._floors = self._rounding(np.zeros(d)).clip(TINIEST_VARIANCE, 0.1)
        self._cuts = self._working(np.array([self._coarsening.low, self._coarsening.high]))
        self._piles = self._working(
            np.array([self._coarsening.low_pile, self._coarsening.high_pile])
        )
        # The columns whose piles were found, not declared.
        self._found = table.bounds is None or ~np.isinf(table.bounds).any(axis=(0, 1))
        self.neutral = np.zeros(self._size + 1 + d * (2 + most_factors(d)))
        self.neutral[: d * (d + 2) : d + 2] = 1.0
        self.lows = np.where(self.neutral > 0, 0.0, -np.inf)
        self.lows[self._size] = self.lows[self._size + 1 + d : self._size + 1 + 2 * d] = 0.0
        self.pilots = ("VVV", "EEE", "VII")

    def _scaled(self, table: Columns, bounds: Floats | None) -> Floats:
        """On the log scales, with an open interval at its closed end."""
        values = table.values
        if bounds is not None:
            values = np.where(
                np.isinf(bounds[0]), bounds[1], np.where(np.isinf(bounds[1]), bounds[0], values)
            )
        return self._scales.forward(values)

    def _working(self, values: Floats) -> Floats:
        with np.errstate(over="ignore"):
            centred = self._scales.forward(values) - self._centres
            centred /= self._units
        return centred

    def _rounding(self, locations: Floats) -> Floats:
        """The variance that rounding alone gives each column at these working values."""
        values = self._scales.backward(locations * self._units + self._centres)
        return (self._steps * np.exp(self._scales.log_slopes(values)) / self._units) ** 2 / 12

    def encode(self, table: Columns) -> PartRows:
        points, bounds = self._working(table.values), self._coarsening.intervals(table)
        hidden = gaps = np.isnan(points)
        cells, patterns, most = [points], None, 0
        if bounds is not None and (bounds[0] < bounds[1]).any():
            hidden, (lower, upper) = gaps | (bounds[0] < bounds[1]), self._working(bounds)
            # A pile at 0 lies endlessly far out on a log scale.
            points = np.where(np.isinf(lower), np.maximum(points, upper - 1), points)
            cells = [points, np.where(gaps, -np.inf, lower), np.where(gaps, np.inf, upper)]
            sizes = np.sort(hidden.sum(axis=1))[-WIDTH:]
            most = int(sizes @ (sizes + 1)) // 2
        shifts = np.full(len(points), -np.log(self._units).sum())
        if some := hidden.any():
            shifts += hidden @ np.log(self._units)
            # By the number of hidden cells, and then by which they are.
            patterns = hidden @ (2**50 + np.arange(1, self.d + 1) ** 3 * 2654435761 % 2**40)
        if self._scales.logged.any():
            shifts += np.sum(self._scales.log_slopes(table.values), axis=1, where=~hidden)
        stacked = np.concatenate([own.T for own in cells]) if cells[1:] else points.T
        statistics = self._size + room.BY_SKEW + 2 * self.d
        constants = np.array([some, most], dtype=np.float64)
        return PartRows(
            len(points),
            statistics,
            cells=np.ascontiguousarray(stacked),
            constants=constants,
            shifts=shifts,
            patterns=patterns,
        )

    def coordinates(self, table: Columns) -> Floats:
        return self.encode(table).cells[: self.d]

    def _form(self, variant: str) -> Form:
        asked = form(variant)
        return replace(asked, tails=True) if self._tails else asked

    def settings(self, variant: str, prior_weight: float) -> Floats:
        own, found = self._form(variant), np.zeros(room.BY_COLUMN)
        found[[room.COLUMNS, room.PRIOR, room.TAILS]] = self.d, prior_weight, own.tails
        found[room.SKEW], found[room.FACTORS] = ("", "skew", "skews").index(own.skew), own.factors
        if own.factors > most_factors(self.d):
            raise InputError(f"{self.d} columns allow at most {most_factors(self.d)} factors.")
        if own.factors:
            found[room.STRUCTURE] = room.LOADINGS
            found[[room.SHAPE, room.VOLUME]] = ["IEV".index(letter) for letter in own.structure[:2]]
        elif own.structure == "COR":
            found[room.STRUCTURE] = room.CORRELATIONS
        else:
            found[room.VOLUME : room.FACTORS] = ["IEV".index(letter) for letter in own.structure]
        return np.concatenate([found, self._units, self._floors, *self._cuts])

    def _packed(self, parameters: Floats) -> Floats:
        return parameters[:, : self._size].reshape(-1, self.d + 1, self.d + 1)

    def pack(self, mixture: Mixture) -> Floats:
        own, d, units = Parameters.of(mixture), self.d, self._units
        parameters = np.zeros((mixture.k, len(self.neutral)))
        packed, rest = self._packed(parameters), parameters[:, self._size :]
        packed[:, :d, :d] = own.scales / np.outer(units, units)
        packed[:, d, :d], packed[:, d, d] = (own.locations - self._centres) / units, 1.0
        rest[:, 0], rest[:, 1 : 1 + d] = 1 / own.freedom, own.skews * units
        if (loadings := mixture.arrays.get("loadings")) is not None:
            rest[:, 1 + d : 1 + 2 * d] = mixture.arrays["uniquenesses"] / units**2
            rest[:, 1 + 2 * d :][:, : loadings[0].size] = (loadings / units).reshape(mixture.k, -1)
        return parameters

    def _depths(self, parameters: Floats) -> Floats:
        """(2, K, d): by how many standard deviations each location is beyond each cut."""
        d, packed = self.d, self._packed(parameters)
        distances = self._cuts[:, None].clip(-1e100, 1e100) - packed[:, d, :d]
        ends = unskewed(distances, parameters[:, self._size + 1 :][:, :d])
        # The variance of equal rows can round to below 0.
        variances = packed.diagonal(axis1=1, axis2=2)[:, :d].clip(1e-300)
        return ends * SIDES / np.sqrt(variances)

    def _put_at_piles(self, parameters: Floats, chosen: Bools) -> None:
        """Make each of the (2, K, d) chosen a point mass at the value that its pile's rows have."""
        d, packed, skews = self.d, self._packed(parameters), parameters[:, self._size + 1 :]
        for side, k, j in np.argwhere(chosen):
            pile, gap = self._piles[side, j], abs(self._cuts[side, j] - self._piles[side, j])
            if gap > 1e-9:
                packed[k, j, :d] = packed[k, :d, j] = skews[k, j] = 0.0
                packed[k, d, j], packed[k, j, j] = pile, (gap / 1000) ** 2

    def unpack(self, parameters: Floats) -> dict[str, Floats]:
        # A component wholly beyond a cut could be anywhere there, for the same likelihood. That
        # is not so with heavy tails, and factors would no longer give the scales.
        if self._bounded and not parameters[:, [self._size, self._size + 1 + self.d]].any():
            parameters = parameters.copy()
            self._put_at_piles(parameters, self._depths(parameters) > WHOLLY_PILED)
        d, units, packed = self.d, self._units, self._packed(parameters)
        reciprocals, rest = parameters[:, self._size], parameters[:, self._size + 1 :]
        rest = rest.reshape(len(rest), -1, d)
        arrays = {
            "locations": packed[:, d, :d] * units + self._centres,
            "scales": packed[:, :d, :d] * np.outer(units, units),
        }
        if reciprocals[0]:
            arrays["degrees of freedom"] = np.full(len(rest), 1 / reciprocals[0])
        if rest[:, 0].any():
            arrays["skews"] = rest[:, 0] / units
        if factors := int(rest[:, 2:].any(axis=(0, 2)).sum()):
            arrays["uniquenesses"] = rest[:, 1] * units**2
            arrays["loadings"] = rest[:, 2 : 2 + factors] * units
        return arrays

    def seconds(self, rows: PartRows, variant: str) -> tuple[float, float]:
        own, d, n = self._form(variant), self.d, rows.cells.shape[1]
        each = 0.05 * d * (d + 3) + 0.8 * own.tails + bool(own.skew) * 0.06 * d * (d + 12)
        if rows.patterns is not None:
            hidden = rows.patterns >> 50
            each += (hidden > 0).mean() * (4 + 2 * d) + len(np.unique(rows.patterns)) / n * d * (
                20 + d
            )
        if rows.patterns is not None and len(rows.cells) > d:
            sweeps = np.where((hidden > 1) & (own.structure[2] != "I"), 4, 1)
            each += (sweeps * hidden * (10 + hidden**2 / 6)).mean() * (20 if own.tails else 1)
        iterative = own.structure in ("VEE", "EVE", "VVE", "EEV", "VEV")
        factors = 4e-9 * own.factors * d * (d + 10 * own.factors)
        return 1e-9 * n * each, 1e-6 + (1.2e-8 if iterative else 1e-9) * d**3 + factors

    def is_bold(self, variant: str) -> bool:
        own = self._form(variant)
        return own.tails or bool(own.skew)

    def soften(self, parameters: Floats, weights: Floats, prior: float) -> None:
        """Only the spreads. A component that is little but a pile starts as just that."""
        piled = self._bounded and (self._depths(parameters) > STARTS_PILED) & self._found
        super().soften(parameters[:, : self.d * (self.d + 1)], weights, prior)
        if piled is not False:
            self._put_at_piles(parameters, piled)

    def rows_needed(self, variant: str) -> int:
        return self._form(variant).rows_needed(self.d)

    def shared_rows_needed(self, variant: str) -> int:
        return self._form(variant).shared_rows_needed(self.d)

    def equivalent(self, variant: str, k: int) -> str:
        return form(variant).simplest(k, self.d).code

    def luck(self, run: Run, parameters: Floats) -> Floats:
        d, packed, found = self.d, self._packed(parameters).copy(), np.zeros(run.k)
        packed[:, d, d] = run.counts / run.counts.sum()
        locations, variances = packed[:, d, :d], packed.diagonal(axis1=1, axis2=2)[:, :d]
        if self._bounded:
            # A pile's group can take a few rows from its neighbour on a tail that is pure
            # invention. Such a tail must earn more than its two parameters would cost in BIC.
            depths = self._depths(parameters).max(axis=0)
            tailed = (depths > MOSTLY_PILED) & (depths < WHOLLY_PILED) & self._found
            thinness = np.maximum(-np.log(variances) / 2, 0)  # A spike on the row beside the cut.
            found += (tailed * (2 * np.log(run.data.sample_size) + thinness)).max(axis=1)
            # Otherwise, being thin beyond a cut gains nothing: a probability stops at 1.
            k, j = np.nonzero(depths > MOSTLY_PILED)
            packed[k, j, j] = variances.max(axis=0)[j]
        rounding = self._rounding(locations) if self._scales.logged.any() else self._floors
        rounding = np.maximum(
            rounding * (depths <= 0) if self._bounded else rounding, TINIEST_VARIANCE
        )
        # On a log scale the steps are widest at the low end, where no common floor can hold.
        spikes = np.log(np.maximum(rounding / variances, 1)).sum(axis=1) / 2
        if self._lowest is not None and (self._scales.logged.any() or form(run.variant).skew):
            skews = parameters[:, self._size + 1 :][:, :d]
            spikes += self._gain_at_low_end(locations, variances, skews)
        return found + luck.luck(run, packed, rounding) + spikes * run.rows_held * run.data.copies

    def _lowest_cells(self, least: Floats) -> tuple[Floats, Floats] | None:
        """Working values at and within each column's lowest steps, with weights that take a
        density's sum over those steps less its integral. None if the steps are all fine."""
        inside = (np.arange(LOWEST_STEPS * POINTS_A_STEP) + 0.5) / POINTS_A_STEP - 0.5
        places: Floats = np.append(np.arange(LOWEST_STEPS), inside)
        values = least + places[:, None] * self._steps
        widths = self._steps * np.exp(self._scales.log_slopes(values)) / self._units
        # Half a step below the least value may be below 0, where a log scale has no density.
        widths[(values + self._scales.offsets <= 0) & self._scales.logged] = 0.0
        widths[LOWEST_STEPS:] /= -POINTS_A_STEP
        return (self._working(values), widths) if widths[0].max() > FINE_STEP else None

    def _gain_at_low_end(self, locations: Floats, variances: Floats, skews: Floats) -> Floats:
        """A row's gain from a lopsided peak on a few small counts, which is narrower than the
        component's variance shows."""
        assert self._lowest is not None
        points, weights = self._lowest
        distances, skews = points - locations[:, None], skews[:, None]
        logs = np.minimum(skews * distances, 100) - unskewed(distances, skews) ** 2 / (
            2 * variances[:, None]
        )
        excess = (weights * np.exp(logs)).sum(axis=1) / np.sqrt(2 * np.pi * variances)
        return np.log1p(np.maximum(excess, 0)).sum(axis=1)


def _centres_and_units(values: Floats, table: Columns) -> tuple[Floats, Floats]:
    """A column at a time, which needs far less memory."""
    weights = np.ones(len(values)) if table.weights is None else table.weights
    centres, deviations = np.empty((2, values.shape[1]))
    for j, cells in enumerate(values.T):
        seen = ~gaps if (gaps := np.isnan(cells)).any() else slice(None)
        cells, own = cells[seen], weights[seen]
        size = max(own.sum(), 1e-300)
        centres[j] = own @ cells / size
        deviations[j] = np.sqrt(own @ (cells - centres[j]) ** 2 / size)
    return centres, np.where(deviations > 0, deviations, 1.0)
