"""A mixture of any family at known parameters."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.arrays import Floats
from engine.em.loop import quietly
from engine.errors import InputError
from engine.families.dataset import Dataset
from engine.families.interface import Draggable, Run
from engine.families.mixture import Mixture
from engine.families.registry import family_of
from engine.mixture import dataset, em, parameters, starts
from engine.numerals import counted, plain, read_number
from engine.studies.accuracy.information import bounding
from engine.studies.accuracy.naming import field_titles, numbers_in
from engine.studies.accuracy.plans import reading
from engine.studies.accuracy.records import KINDS, Outlook, Plan
from engine.studies.accuracy.truth import SINGLE_RUNS, Effort, Estimates, Truth, stacked
from engine.studies.subject import FittedTable
from engine.work import Work
from engine.work.replicates import random_stream

MOST_CELLS = 5_000_000
MOST_STEPS = 1000
# A fit stops when this much log-likelihood is left to gain: a twentieth of a standard error.
GAIN_LEFT = 1e-3
LARGE_SAMPLE = 20_000
# A run stops on the likelihood, which places its limit to about half a float's digits.
LEAST_KNOWN_ERROR = 2.0**-18


class Quantities:
    """What a user reads off a mixture: its groups' weights, means and standard deviations, and
    the probabilities of its items' answers. Means and standard deviations are measured in the
    true standard deviations. `kinds` index KINDS."""

    def __init__(self, truth: Mixture, subject: FittedTable) -> None:
        variables, self._truth = subject.table.variables, truth
        self._numeric = [j for j, v in enumerate(variables) if v.type in ("number", "count")]
        table = parameters.table(truth, subject.table.names)
        self._items = np.flatnonzero(table.simplexes > 0)
        self._units = truth.group_moments().deviations[:, self._numeric].ravel().clip(1e-300)
        groups = [f"group {group + 1}" for group in range(truth.group_count)]
        cells = [f"{variables[j].name} in {group}" for group in groups for j in self._numeric]
        owners = truth.group_of[table.components]
        items = [f"{table.labels[i]} in {groups[owners[i]]}" for i in self._items]
        self.labels = [*groups, *cells, *cells, *items]
        self.kinds = np.repeat(np.arange(4), [len(groups), len(cells), len(cells), len(items)])

    @quietly
    def of(self, mixture: Mixture) -> Floats:
        """For a mixture whose components are in the truth's order."""
        groups = replace(mixture, groups=self._truth.groups).group_moments()
        moments = (part[:, self._numeric].ravel() for part in (groups.means, groups.deviations))
        items = parameters.flat(mixture)[self._items] if len(self._items) else np.zeros(0)
        return np.concatenate([groups.weights, *(part / self._units for part in moments), items])


class MixtureTruth(Truth):
    """Each kind of quantity is studied through its hardest member, whose bound is largest."""

    def __init__(
        self, subject: FittedTable, texts: Sequence[str], mixture: Mixture, deviations: Floats
    ) -> None:
        self.mixture, self.variant = mixture, subject.variant
        self.texts, self.fields = tuple(texts), _fields(mixture)
        self._quantities = quantities = Quantities(mixture, subject)
        self._values, self._deviations = quantities.of(mixture), deviations
        kinds = np.unique(quantities.kinds)
        self.names = tuple(KINDS[kind] for kind in kinds)
        self._members = quantities.kinds == kinds[:, None]
        self._hardest = np.where(self._members, np.nan_to_num(deviations), -1).argmax(1)
        table, free = subject.table, parameters.count(mixture, subject.variant)
        counts = None if table.survey_weights else table.weights
        self.own_n = float(len(table.values) if counts is None else counts.sum())
        first = max(10, mixture.k * (mixture.d + 2), free // 2)
        samples = 10 * int(np.clip(round(300 / free), 3, 10))
        largest = MOST_CELLS // mixture.d
        self.effort = Effort(2 * mixture.k, largest, min(first, largest), 2000, samples, 6)

    def width(self, n: int) -> int:
        return n * self.mixture.d

    def looking_ahead(self, iterations: int | None) -> Work[Outlook]:
        values, deviations = self._values[self._hardest], self._deviations[self._hardest]
        unlimited, notes = values, []
        if iterations is not None:
            random = np.random.default_rng(0)
            data = yield from self._drawing(min(LARGE_SAMPLE, self.effort.largest_n), random)
            early = self._errors((yield from self._fitting(data, iterations, random)))
            limit = self._errors((yield from self._fitting(data, None, random)))
            unlimited = values + (early - limit)[self._hardest]
        if not (identified := ~np.isinf(deviations)).all():
            notes.append(
                f"These columns cannot identify {counted(self.mixture.k, 'component')}: other "
                "parameters fit equally well, however many rows there are."
            )
        if self.mixture.groups:
            notes.append("Joined components are studied as one group, but K counts the components.")
        return Outlook(
            *(values, unlimited, values, np.where(identified, deviations, np.nan), identified),
            margins=np.array([0.1 if name in KINDS[1:3] else 0.05 for name in self.names]),
            hardest=tuple(self._quantities.labels[index] for index in self._hardest),
            notes=tuple(notes),
        )

    def simulating(
        self, n: int, sets: int, iterations: int | None, random: np.random.Generator
    ) -> Work[Estimates]:
        errors = np.full((sets, len(self.names)), np.nan)
        unsettled, swapped = np.zeros((2, sets), bool)
        drawn = parameters.simulate(self.mixture, n * sets, random)[0]
        for index in range(sets):
            try:
                data = yield from dataset.preparing(drawn.rows(slice(index * n, (index + 1) * n)))
                run = yield from self._fitting(data, iterations, random)
            except InputError:  # The sample has too few distinct rows.
                continue
            errors[index] = self._errors(run)[self._hardest]
            unsettled[index] = iterations is None and not run.converged
        return Estimates(errors, np.full(errors.shape, np.nan), unsettled, swapped, np.ones(sets))

    def iterating(self, n: int, random: np.random.Generator) -> Work[Floats]:
        runs = []
        for _ in range(SINGLE_RUNS):
            runs.append((yield from self._distances(n, 1e-5 * GAIN_LEFT / n, random)))
        errors = stacked(runs)
        # A member with a smaller sampling error than the hardest must come nearer in proportion.
        with np.errstate(all="ignore"):
            ratios = self._deviations[self._hardest, None] / self._deviations
        factors = self._members * np.nan_to_num(ratios, nan=1).clip(1, 10)
        return np.stack([(errors * factor).max(-1) for factor in factors], -1)

    def converging(self, plan: Plan) -> Work[Floats]:
        random = random_stream(plan.seed, plan.at)
        errors = (yield from self._distances(plan.at, 1e-15, random)).max(-1)
        known = np.flatnonzero(~(errors <= LEAST_KNOWN_ERROR)).max(initial=-1) + 2
        return errors[:known].clip(LEAST_KNOWN_ERROR)

    def _drawing(self, n: int, random: np.random.Generator) -> Work[Dataset]:
        return dataset.preparing(parameters.simulate(self.mixture, n, random)[0])

    def _fitting(
        self, data: Dataset, iterations: int | None, random: np.random.Generator
    ) -> Work[Run]:
        """The maximum nearest the truth, or else so many plain steps from a k-medoids start."""
        if iterations is None:
            run = em.running(data, self.mixture, self.variant)
            return (yield from run.pursue(GAIN_LEFT / data.total_weight, MOST_STEPS))
        kernel = em.kernel_for(data, self.mixture)
        start = yield from starts.named(kernel, self.variant, self.mixture.k, "kmedoids", random)
        return (yield from kernel.run(start, self.variant, accelerate=False).pursue(0, iterations))

    def _errors(self, run: Run) -> Floats:
        if not run.valid or run.floored.any():
            return np.full(len(self._values), np.nan)
        found = run.kernel.unpack(run.point)
        return self._quantities.of(found.take(parameters.match(self.mixture, found))) - self._values

    def _distances(self, n: int, tolerance: float, random: np.random.Generator) -> Work[Floats]:
        """(steps, quantities): from plain EM's iterates on one sample to their limit."""
        try:
            run = yield from self._fitting((yield from self._drawing(n, random)), 0, random)
        except InputError:
            return np.full((1, len(self._values)), np.nan)
        kernel, points = run.kernel, [run.point.copy()]
        while len(points) <= min(run.steps + 1, MOST_STEPS) and not run.converged:
            points.append((yield from run.pursue(tolerance, len(points))).point.copy())
        limit = yield from kernel.run(run.point, self.variant).pursue(1e-15, MOST_STEPS)
        mixtures = list(map(kernel.unpack, [*points, limit.point]))
        order = parameters.match(self.mixture, mixtures[-1])
        values = np.array([self._quantities.of(mixture.take(order)) for mixture in mixtures])
        return abs(values[:-1] - values[-1])


def preparing(subject: FittedTable, texts: Sequence[str] = ()) -> Work[MixtureTruth]:
    """The truth that was typed, or without `texts` the fitted mixture."""
    texts = texts or _as_typed(subject.mixture)
    mixture = read_truth(subject, texts)
    deviations = yield from bounding(mixture, subject.variant, Quantities(mixture, subject).of)
    return MixtureTruth(subject, texts, mixture, deviations)


def read_truth(subject: FittedTable, texts: Sequence[str]) -> Mixture:
    """The covariances can only be scaled together, which keeps every constraint on them true."""
    fitted, entries = subject.mixture, {}
    fields = _fields(fitted)
    for index, (name, text) in enumerate(zip(field_titles(subject, fields), texts, strict=True)):
        count = {"Spread": 1, "Weights": fitted.k}.get(name, fitted.d)
        with reading("truth", index):
            parts = numbers_in(text)
            values = np.array([float(read_number(part, name)) for part in parts])
            entries[fields[index]] = values
            if len(parts) != count:
                needs = f"{count} numbers, separated by semicolons" if count > 1 else "one number"
                raise InputError(f"{name} takes {needs}; it has {len(parts)}.")
            if name in ("Spread", "Weights") and not ((values > 1e-12) & (values < 1e12)).all():
                raise InputError(f"{name} must be above 0 and below 10¹².")
    mixture, family = fitted.with_weights(entries.pop("Weights")), family_of(fitted)
    if isinstance(family, Draggable):
        spread = entries.pop("Spread")
        for k, mean in enumerate(entries.values()):
            mixture = family.moved(mixture, k, mean, fitted.covariances[k] * spread**2)
    return mixture


def _fields(fitted: Mixture) -> tuple[str, ...]:
    """What can be edited: the weights, and more where the family lets components be moved."""
    if not isinstance(family_of(fitted), Draggable):
        return ("Weights",)
    return ("Spread", "Weights", *(f"Mean {k + 1}" for k in range(fitted.k)))


def _as_typed(fitted: Mixture) -> tuple[str, ...]:
    weights = "; ".join(plain(max(weight, 1e-9), 3) for weight in fitted.weights.tolist())
    if not isinstance(family_of(fitted), Draggable):
        return (weights,)
    # Enough digits to place a mean to a hundredth of its spread, however far it is from zero.
    digits = np.log10(abs(fitted.means) / fitted.deviations + 1).astype(int) + 4
    rows = zip(fitted.means.tolist(), digits.tolist(), strict=True)
    return ("1", weights, *("; ".join(map(plain, *row)) for row in rows))
