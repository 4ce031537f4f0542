"""A study's results in plain words."""

import math

import numpy as np

from engine.numerals import counted, percent, significant
from engine.studies.accuracy.records import KINDS, Needed, Plan, Recovery, Results, Rounded, Sampled

MOST_LISTED = 5
WORTH_TELLING = 0.002
_GOALS = (
    "each weight within ±{}",
    "each mean within ±{} standard deviations",
    "each standard deviation within ±{} of itself",
    "each item probability within ±{}",
)
MIXTURE_GOALS = dict(zip(KINDS, _GOALS, strict=True))


def confidence(level: float) -> str:
    return f"{significant(100 * level)}%"


def estimator(plan: Plan) -> str:
    if plan.iterations is None:
        return "EM run to its limit"
    return f"{counted(plan.iterations, 'iteration')} of EM"


def typed_truth(results: Results) -> str:
    pairs = zip(results.fields, results.plan.truth, strict=True)
    return ", ".join(f"{field} = {text.strip()}" for field, text in pairs)


def answer(results: Results) -> tuple[str, str]:
    """The sentence that says how much data is needed, and what it rests on."""
    plan, needed, name = results.plan, results.needed, results.names[results.plan.parameter]
    margin = significant(plan.margin)
    goal = MIXTURE_GOALS[name].format(margin) if results.of_mixture else f"{name} within ±{margin}"
    goal += f" at {confidence(plan.level)}"
    if needed is None or (needed.n is None and not needed.settled):
        return f"How much data for {goal}? Not known yet.", "It is being found by simulation."
    misses = "Even with endless data, {} misses by more than that."
    causes = {
        "unidentified": f"The data cannot identify {'the ' * results.of_mixture}{name}.",
        "stuck": "EM never moves from the model's start.",
        "wrong limit": misses.format("EM from the model's start"),
        "too few iterations": f"{misses.format(estimator(plan))} EM's limit does not.",
    }
    if needed.basis in causes:
        return f"No sample size gives {goal}.", causes[needed.basis]
    if needed.basis == "beyond":
        return f"For {goal} even n = {needed.n:,} is too few.", f"There, {_met(needed)}."
    if needed.basis in ("exact", "simulated"):
        return f"For {goal} you need n ≥ {needed.n:,}.", _guarantee(needed)
    reason = _approximation(needed, plan.level)
    if results.outlook and results.outlook.hardest:
        reason += f" The hardest is that of {results.outlook.hardest[plan.parameter]}."
    return f"For {goal} you need about n = {needed.n:,}.", reason


def _guarantee(needed: Needed) -> str:
    if needed.basis == "exact":
        reason = f"Summed exactly: there, {_met(needed)}, and no larger n falls short"
        if needed.n and needed.share_before is not None:
            # Rounded down, so that a near miss does not read as enough.
            before = percent(math.floor(1e4 * needed.share_before) / 1e4, 2)
            reason += f"; n = {needed.n - 1:,} gives only {before}"
    else:
        reason = f"From {counted(needed.samples, 'simulated sample')}, with room for chance"
        if needed.interval and needed.interval[0] < needed.interval[1]:
            reason += f": as few as {needed.interval[0]:,} might do"
    if needed.by_bound and needed.by_bound != needed.n:
        return f"{reason}. The Cramér–Rao bound alone suggests {needed.by_bound:,}."
    return f"{reason}."


def _approximation(needed: Needed, level: float) -> str:
    source = "From the information matrix"
    if needed.basis == "measured":
        source = "Found by sampling"
        if needed.by_bound:
            source += f", as the information matrix's {needed.by_bound:,} proved too few"
    if needed.share is None and not needed.samples:
        check = "too large to check by sampling" if needed.settled else "not yet checked"
        return f"{source}; {check}."
    if needed.share is None:
        return f"{source}, with {counted(needed.samples, 'sample')} at each n."
    if not needed.interval:
        return f"{source}; at that n, {_met(needed)}."
    low, high = needed.interval
    chance = f", within chance of {confidence(level)}" if needed.share < level else ""
    return (
        f"{source}. In {counted(needed.samples, 'sample')} of that size {_met(needed)}{chance}. "
        f"Their errors put the answer between {low:,} and {high:,} (95% interval)."
    )


def _met(needed: Needed) -> str:
    return f"{percent(needed.share, 1 + (needed.basis == 'exact'))} of estimates are that close"


def enough_steps(results: Results) -> str:
    """How many iterations are worth making, for all parameters. Where the answer is that EM or
    the data fall short, a number of steps that is enough would only mislead."""
    sources, needed, outlook = results.error_sources, results.needed, results.outlook
    if (
        not sources
        or np.isnan(sources.sampling).any()
        or (needed and needed.settled and not needed.n)
    ):
        return ""
    where, made = f"At n = {sources.n:,}", counted(len(sources.iteration) - 1, "iteration")
    if (
        outlook
        and not (abs(outlook.limit - outlook.truth) < outlook.margins)[outlook.identified].all()
    ):
        return ""
    if (steps := sources.enough_for_all) is None:
        return f"{where}, iteration error still matters after {made}."
    start = "a k-medoids start" if results.of_mixture else "the start"
    if steps == 0:
        return f"{where}, {start} is already as good as EM's limit."
    sentence = f"{where}, further steps buy nothing after {counted(steps, 'iteration')}"
    sentence += f" from {start}" if results.of_mixture else ""
    sentence += ", for any parameter" if len(results.names) > 1 else ""
    if needed and needed.n and needed.n > 2 * sources.n and steps > 1:
        sentence += "; larger samples can take more"
    return f"{sentence}."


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
    parts = [
        f"Rounding moves the estimate by at most {significant(reach, 3)}/n.",
        exact_sizes(rounded),
    ]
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
        f"Up to {percent(worst, int(worst < 0.1))} of fits {what}."
        for shares, what in caveats
        if (worst := np.fmax.reduce(shares)) >= WORTH_TELLING
    ]


def choice_of_k(recovery: Recovery, plan: Plan) -> str:
    k = recovery.k
    doubtful = np.flatnonzero(~(recovery.right_k >= plan.level))
    share = "every sample" if recovery.samples.max() * (1 - plan.level) < 1 else None
    often = f"BIC picked K = {k} in {share or f'at least {confidence(plan.level)} of the samples'}"
    if not len(doubtful):
        return f"{often} at all these n."
    if doubtful[-1] + 1 < len(recovery.n):
        return f"{often} from n = {recovery.n[doubtful[-1] + 1]:,}."
    if np.isnan(last := recovery.right_k[-1]):
        return ""
    return (
        f"At n = {recovery.n[-1]:,}, BIC picked K = {k} in only {percent(last, 0)} of the samples; "
        "the answer takes K as known."
    )


def recovery_method(results: Results) -> str:
    assert results.recovery and results.sampled
    fits, searches = (int(part.samples.min()) for part in (results.sampled, results.recovery))
    return (
        f"Monte Carlo at each n (seed {results.plan.seed}), with 95% bands: "
        f"{counted(fits, 'fit')} and {counted(searches, 'search', 'searches')}."
    )
