"""How well a Gaussian mixture is found again in samples drawn from it."""

import math
import re
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from engine.arrays import Floats, Ints
from engine.errors import InputError
from engine.mixture import em, rows
from engine.mixture.dataset import preparing
from engine.mixture.parameters import match, reordered, sample
from engine.mixture.records import Mixture, Settings
from engine.mixture.search import search
from engine.mixture.starts import starting
from engine.mixture.structures import degrees_of_freedom
from engine.studies.accuracy.budget import budget, convergence
from engine.studies.accuracy.crew import Crew, silently
from engine.studies.accuracy.plans import (
    BAND,
    GAUSSIAN_NAMES,
    PlanError,
    check_draws,
    gaussian_fields,
    normal_quantile,
    range_around,
    read_number,
    round_up,
    sizes,
)
from engine.studies.accuracy.records import Budget, Needed, Plan, Recovery, Results
from engine.studies.accuracy.stages import Stages
from engine.studies.agreement import adjusted_rand, cross_table
from engine.symbolic.results import Convergence
from engine.work import Work
from engine.work.threads import alone

SIZES = 6
MOST_DEFAULT_SAMPLES = 40
BUDGET_SAMPLES = 12
MOST_CELLS = 5_000_000
LARGEST_DEFAULT = 2_000
MOST_STEPS = 1000
START = "kmedoids"


@dataclass(frozen=True)
class _Trial:
    """One sample's outcome. `squares` (3, K) are mean squared errors, NaN if there was no fit."""

    place: int
    squares: Floats
    rand: float
    right_k: bool


def default_plan(fitted: Mixture, structure: str, n: float) -> Plan:
    k, d = fitted.means.shape
    # Enough digits to place a mean to a hundredth of its spread, however far it is from zero.
    digits = np.log10(abs(fitted.means) / _deviations(fitted) + 1).astype(int) + 4
    means = (
        "; ".join(f"{value:.{places}g}" for value, places in zip(*pair, strict=True))
        for pair in zip(fitted.means, digits, strict=True)
    )
    weights = "; ".join(f"{max(weight, 1e-9):.3g}" for weight in fitted.weights)
    least = max(10, k * (d + 2), degrees_of_freedom(structure, k, d) // 2)
    largest = MOST_CELLS // d
    first = min(max(range_around(n, most=LARGEST_DEFAULT)[0], int(float(f"{least:.0e}"))), largest)
    last = min(100 * first, max(LARGEST_DEFAULT, 10 * first), largest)
    at = min(max(round(n), least), 20_000, largest)
    # A search costs roughly K²·d, so larger mixtures get fewer samples.
    samples = min(10 * max(round(100 / (k * k * (d + 1))), 1), MOST_DEFAULT_SAMPLES)
    return Plan(("1", weights, *means), first, last, at, samples, parameter=1, margin=0.1)


def read_truth(fitted: Mixture, texts: Sequence[str]) -> Mixture:
    """The covariances can only be scaled together, which keeps every structure true."""
    k, d = fitted.means.shape
    entries = []
    for index, (name, text, count) in enumerate(
        zip(gaussian_fields(k), texts, (1, k, *[d] * k), strict=True)
    ):
        parts = re.split(r"\s*;\s*|,\s+|\s+", text.strip())
        entries.append(np.array([float(read_number(p, name, "truth", index)) for p in parts]))
        if len(parts) != count:
            needs = f"{count} numbers, separated by semicolons" if count > 1 else "one number"
            raise PlanError(f"{name} takes {needs}; it has {len(parts)}.", "truth", index)
        if index < 2 and not 1e-12 < entries[-1].min() <= entries[-1].max() < 1e12:
            raise PlanError(f"{name} must be above 0 and below 10¹².", "truth", index)
    (spread,), weights, *means = entries
    return Mixture(weights / weights.sum(), np.array(means), fitted.covariances * spread**2)


def study(
    fitted: Mixture,
    structure: str,
    plan: Plan,
    earlier: Results | None = None,
    workers: int | None = None,
) -> Iterator[Results | None]:
    """Snapshots. Finished parts of `earlier` that still hold are kept."""
    truth = read_truth(fitted, plan.truth)
    n = sizes(plan.first, plan.last, plan.logarithmic, SIZES)
    _check_effort(truth, n, plan)
    stages = Stages(plan, GAUSSIAN_NAMES, earlier)
    if earlier and stages.results.budget is None:
        stages.results = replace(stages.results, convergence=None)
    # Fits with too many components are by far the slowest, and BIC turns at the first of them.
    ks = tuple(sorted({1, *range(max(truth.k - 2, 1), truth.k + 2)}))
    with Crew(workers, __name__) as crew:
        recovery = sweep_recovery(truth, structure, n, ks, plan, crew)
        stages.results = replace(stages.results, recovery=stages.results.recovery or next(recovery))
        for results in stages.run(
            convergence=(0, _measuring_convergence(truth, structure, plan)),
            budget=(1, _budgeting(truth, structure, plan, crew)),
            recovery=(15, recovery),
        ):
            found = results and results.recovery
            yield replace(results, needed=needed(found, plan)) if results and found else None


def _check_effort(truth: Mixture, n: Ints, plan: Plan) -> None:
    k, d = truth.means.shape
    for field, size in (("first", plan.first), ("last", plan.last), ("at", plan.at)):
        if not 2 * k <= size <= MOST_CELLS // d:
            message = f"For this mixture n must be from {2 * k:,} to {MOST_CELLS // d:,}"
            raise PlanError(f"{message}, not {size:,}.", field)
    check_draws(plan.samples * int(n.sum()) * d)


def sweep_recovery(
    truth: Mixture, structure: str, n: Ints, ks: tuple[int, ...], plan: Plan, crew: Crew
) -> Generator[Recovery | None, None, Recovery]:
    """One sample at every size, then another, so that the whole curve shows early."""
    tasks = (
        partial(_trial, truth, structure, ks, plan, place, size, index)
        for index in range(plan.samples)
        for place, size in enumerate(n.tolist())
    )
    trials: list[list[_Trial]] = [[] for _ in n]
    best_rand = math.nan

    def snapshot() -> Recovery:
        return _summary(truth, n, ks, best_rand, trials, plan.samples)

    yield snapshot()
    values, labels = sample(truth, min(20_000, 200_000 // truth.means.shape[1]), plan.seed)
    best_rand = yield from _agreement(truth, values, labels)
    for finished in crew.results(tasks):
        for trial in finished:
            trials[trial.place].append(trial)
        yield snapshot() if finished else None
    return snapshot()


def _trial(
    truth: Mixture, structure: str, ks: tuple[int, ...], plan: Plan, place: int, n: int, index: int
) -> Work[_Trial]:
    random = np.random.default_rng([plan.seed, n, index])
    values, labels = sample(truth, n, random)
    settings = Settings(ks, (structure,), seed=index, keep_outliers=True, tolerance=3e-3 / n)
    with alone():
        try:
            found = yield from silently(search(values, settings))
            own = found.cell(truth.k, structure)
            mixture = own.mixture if own else None
            if plan.iterations is not None:
                mixture = (yield from _steps(values, truth.k, structure, random, plan.iterations))[
                    -1
                ]
        except InputError:
            mixture = None
        if mixture is None or mixture.means.shape != truth.means.shape:
            return _Trial(place, np.full((len(GAUSSIAN_NAMES), truth.k), np.nan), 0.0, False)
        rand = yield from _agreement(mixture, values, labels)
    right_k = found.best is not None and found.best.k == truth.k
    return _Trial(place, _squares(truth, reordered(mixture, match(truth, mixture))), rand, right_k)


def _agreement(mixture: Mixture, values: Floats, labels: Ints) -> Work[float]:
    found = yield from rows.classifying(mixture, values)
    return adjusted_rand(cross_table(labels, found.labels))


def _steps(
    values: Floats, k: int, structure: str, random: np.random.Generator, most: int
) -> Work[list[Mixture]]:
    """Plain EM's iterates, until `most` steps are made or nothing is left to gain."""
    data = yield from preparing(values)
    start = data.unpack((yield from starting(data, k, START, random)))
    mixtures = []
    for step in em.steps(data, start, structure, tolerance=1e-15, max_iterations=most):
        mixtures += [step.mixture] if step else []
        yield
    return mixtures


def _deviations(mixture: Mixture) -> Floats:
    return np.sqrt(mixture.covariances.diagonal(0, 1, 2))


def _squares(reference: Mixture, other: Mixture) -> Floats:
    """For each of GAUSSIAN_NAMES and each component, the mean squared error over the columns."""
    units = _deviations(reference)
    return np.array(
        [
            (other.weights - reference.weights) ** 2,
            (((other.means - reference.means) / units) ** 2).mean(-1),
            ((_deviations(other) / units - 1) ** 2).mean(-1),
        ]
    )


@np.errstate(all="ignore")
def _summary(
    truth: Mixture,
    n: Ints,
    ks: tuple[int, ...],
    best_rand: float,
    trials: list[list[_Trial]],
    planned: int,
) -> Recovery:
    counts = np.array([len(own) for own in trials])
    rmse, rmse_margin, worst = np.full((3, len(n), len(GAUSSIAN_NAMES)), np.nan)
    rand, rand_margin, right = np.full((3, len(n)), np.nan)
    for place, own in enumerate(trials):
        if own:
            rands = np.array([trial.rand for trial in own])
            rand[place], rand_margin[place] = rands.mean(), _margin(rands)
            right[place] = np.mean([trial.right_k for trial in own])
        if fitted := [trial.squares for trial in own if np.isfinite(trial.squares).all()]:
            squares = np.array(fitted)
            rmse[place] = np.sqrt(squares.mean((0, 2)))
            rmse_margin[place] = _margin(squares.mean(2)) / (2 * rmse[place]).clip(1e-300)
            worst[place] = np.sqrt(squares.mean(0).max(-1))
    weights = truth.weights
    known = np.array([(weights * (1 - weights)).mean(), (1 / weights).mean(), np.nan])
    # Wilson's interval, which stays honest when every sample agrees.
    pull = BAND**2 / counts
    middle = (right + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * right * (1 - right) + pull**2 / 4) / (1 + pull)
    return Recovery(
        *(n, counts, rmse, rmse_margin, worst, np.sqrt(known / n[:, None])),
        *(rand, rand_margin, best_rand, right, middle - reach, middle + reach),
        truth.k,
        ks,
        float(counts.sum() / planned / len(n)),
    )


def _margin(values: Floats) -> Floats:
    return BAND * values.std(0) / math.sqrt(max(len(values) - 1, 1))


def needed(recovery: Recovery, plan: Plan) -> Needed | None:
    """Where the hardest component's error falls under the margin for good, on the measured curve.

    Past the last size the error is taken to fall as 1/√n.
    """
    n, reach = recovery.n, normal_quantile(plan.level) * recovery.worst[:, plan.parameter]
    if np.isnan(reach[-1]):
        return None
    answer = partial(Needed, samples=int(recovery.samples.min()), settled=recovery.progress == 1)
    if reach[-1] > plan.margin:
        # The last two sizes together are less noisy than the last alone.
        spread = np.nanmean((reach**2 * n)[-2:])
        return answer(round_up(max(min(spread / plan.margin**2, 1e18), n[-1] + 1)), "extrapolated")
    missed = np.flatnonzero(~(reach <= plan.margin))
    if not len(missed) or np.isnan(reach[missed[-1]]):
        return answer(int(n[missed[-1] + 1 if len(missed) else 0]), "measured")
    pair = [missed[-1] + 1, missed[-1]]
    crossing = np.interp(math.log(plan.margin), np.log(reach[pair].clip(1e-300)), np.log(n[pair]))
    return answer(round_up(math.exp(crossing)), "measured")


def _iteration_errors(truth: Mixture, structure: str, plan: Plan) -> Work[Floats]:
    """For each step and each of GAUSSIAN_NAMES, on one sample of the budget's size."""
    random = np.random.default_rng([plan.seed, plan.at])
    values = sample(truth, plan.at, random)[0]
    mixtures = yield from _steps(values, truth.k, structure, random, MOST_STEPS)
    data = yield from preparing(values)
    limit = mixtures[-1]
    for step in em.steps(data, limit, structure, accelerate=True, tolerance=1e-15):
        limit = step.mixture if step else limit
        yield
    return np.sqrt(np.array([_squares(limit, mixture).mean(-1) for mixture in mixtures]))


def _measuring_convergence(truth: Mixture, structure: str, plan: Plan) -> Work[Convergence]:
    errors = yield from _iteration_errors(truth, structure, plan)
    # The run stops on the likelihood, which places the limit to about half a float's digits.
    return convergence(errors.max(-1), most_bits=18)


def _budgeting(truth: Mixture, structure: str, plan: Plan, crew: Crew) -> Work[Budget]:
    errors = yield from _iteration_errors(truth, structure, plan)
    limit = replace(plan, iterations=None, samples=min(plan.samples, BUDGET_SAMPLES))
    sweep = sweep_recovery(truth, structure, np.array([plan.at]), (truth.k,), limit, crew)
    sampling = (yield from silently(sweep)).rmse[0]
    return budget(plan.at, errors, np.full(len(GAUSSIAN_NAMES), np.nan), sampling)
