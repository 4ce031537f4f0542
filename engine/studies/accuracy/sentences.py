"""A study's results in plain words."""

import math

import numpy as np

from engine.studies.accuracy.plans import BAND
from engine.studies.accuracy.records import Budget, Plan, Recovery, Results, Rounded, Sampled
from engine.studies.iteration.verdict import counted

MOST_LISTED = 5
WORTH_TELLING = 0.002
GAUSSIAN_SUBJECTS = (
    "each weight within ±{:g}",
    "each mean within ±{:g} standard deviations",
    "each standard deviation within ±{:g} of itself",
)


def percent(share: float) -> str:
    return f"{100 * share:.3g}%"


def estimator(plan: Plan) -> str:
    if plan.iterations is None:
        return "EM run to its limit"
    return f"{counted(plan.iterations, 'iteration')} of EM"


def answer(results: Results) -> tuple[str, str]:
    """The sentence that says how much data is needed, and what it rests on."""
    plan, needed, name = results.plan, results.needed, results.names[results.plan.parameter]
    subject = f"{name} within ±{plan.margin:g}"
    if results.recovery:
        subject = GAUSSIAN_SUBJECTS[plan.parameter].format(plan.margin)
    goal = f"{subject} at {percent(plan.level)}"
    if needed is None or (needed.n is None and not needed.settled):
        return f"How much data for {goal}? Not known yet.", "It is being found by simulation."
    if needed.basis == "unidentified":
        return f"No sample size gives {goal}.", f"The data cannot identify {name}."
    if needed.basis == "biased":
        remedy = "Try another start." if plan.iterations is None else "Allow more iterations."
        cause = f"Even with endless data, {estimator(plan)} misses by more than that."
        return f"No sample size gives {goal}.", f"{cause} {remedy}"
    tried = "" if needed.share is None else f"{percent(needed.share)} of estimates are that close"
    how = "exactly"
    if needed.share is not None and not needed.exact:
        noise = BAND * math.sqrt(needed.share * (1 - needed.share) / needed.samples)
        how = f"±{100 * noise:.1f}%, by simulation"
    if needed.basis == "beyond":
        return f"For {goal} even n = {needed.n:,} is too few.", f"There, {tried} ({how})."
    if needed.basis == "bound":
        untried = "; too large to check by sampling." if needed.settled else "; not yet checked."
        reason = "From the Cramér–Rao bound" + (
            f"; at that n, {tried} ({how})." if tried else untried
        )
    elif needed.basis == "search":
        promise = f"The Cramér–Rao bound's n = {needed.by_bound or 0:,} proved too few. "
        reason = f"{promise if needed.by_bound else ''}Found by search: there, {tried} ({how})."
    else:
        source = "Read from" if needed.basis == "measured" else "Extrapolated as 1/√n from"
        drawn = counted(needed.samples, "sample")
        reason = f"{source} the hardest component's error in {drawn} at each n."
        if not needed.settled:
            return f"So far, {goal} seems to need n ≥ {needed.n:,}.", reason
        if needed.basis == "measured" and needed.n == plan.first:
            return f"For {goal}, n = {needed.n:,} is already enough.", reason
    return f"For {goal} you need n ≥ {needed.n:,}.", reason


def exact_sizes(rounded: Rounded) -> str:
    """Where rounding costs nothing."""
    exact = rounded.n[rounded.exact]
    if not len(exact):
        return "Exact at none of these n."
    if len(exact) == len(rounded.n):
        return "Exact at every one of these n."
    period = int(np.gcd.reduce(exact))
    if len(exact) > 2 and np.array_equal(rounded.exact, rounded.n % period == 0):
        return f"Exact when {period} divides n."
    listed = "; ".join(f"{n:,}" for n in exact[:MOST_LISTED].tolist())
    more = len(exact) - MOST_LISTED
    return f"Exact at n = {listed}{f' and {more:,} more' if more > 0 else ''}."


def rounding(rounded: Rounded, parameter: int) -> str:
    reach = max(-rounded.low[parameter], rounded.high[parameter])
    parts = [f"Rounding moves the estimate by at most {reach:.3g}/n.", exact_sizes(rounded)]
    if failed := int(np.isnan(rounded.estimates[:, parameter]).sum()):
        parts.append(f"The fit degenerates at {counted(failed, 'size')}.")
    if rounded.unsettled:
        parts.append(f"EM had not settled at {counted(rounded.unsettled, 'size')}.")
    return " ".join(parts)


def sampling_method(sampled: Sampled, plan: Plan) -> str:
    """Which of the two methods gave the numbers."""
    if sampled.exact.all():
        return "Exact, by enumerating the data sets."
    drawn = int(sampled.samples[~sampled.exact].min())
    simulated = (
        f"Monte Carlo, {counted(drawn, 'sample')} at each n (seed {plan.seed}), with 95% bands."
    )
    if sampled.exact.any():
        return (
            f"Exact by enumeration up to n = {sampled.n[sampled.exact].max():,}; then {simulated}"
        )
    return simulated


def sampling_caveats(sampled: Sampled) -> list[str]:
    caveats = (
        (sampled.swapped, "had their labels swapped back"),
        (sampled.failed, "degenerated and are left out of bias and RMSE"),
        (sampled.unsettled, "were stopped on a flat likelihood before settling"),
    )
    return [
        f"Up to {100 * worst:.2g}% of fits {what}.".replace("1e+02", "100")
        for shares, what in caveats
        if (worst := np.fmax.reduce(shares)) >= WORTH_TELLING
    ]


def choice_of_k(recovery: Recovery, plan: Plan) -> str:
    k = recovery.k
    doubtful = np.flatnonzero(~(recovery.right_k >= plan.level))
    often = f"BIC picks K = {k} in at least {percent(plan.level)} of the samples"
    if not len(doubtful):
        return f"{often} at all these n."
    if doubtful[-1] + 1 < len(recovery.n):
        return f"{often} from n = {recovery.n[doubtful[-1] + 1]:,}."
    if np.isnan(share := recovery.right_k[-1]):
        return ""
    return f"At n = {recovery.n[-1]:,}, BIC picks K = {k} in only {percent(share)} of the samples."


def recovery_method(recovery: Recovery, plan: Plan) -> str:
    drawn = counted(int(recovery.samples.min()), "sample")
    return f"Monte Carlo, {drawn} at each n (seed {plan.seed}), with 95% bands."


def enough_steps(budget: Budget, parameter: int) -> str:
    if (steps := int(budget.enough[parameter])) < 0:
        made = counted(len(budget.iteration) - 1, "iteration")
        return f"At n = {budget.n:,}, iteration error still matters after {made}."
    if steps == 0:
        return f"At n = {budget.n:,}, EM's start is already close enough."
    return f"At n = {budget.n:,}, further steps buy nothing after {counted(steps, 'iteration')}."
