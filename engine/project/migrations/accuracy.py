"""The accuracy study's records."""

from typing import Any

import numpy as np

Record = dict[str, Any]
# Version 1 did not check an answer for larger sizes, so each opens as an approximate one.
BASES = {"search": "measured", "extrapolated": "measured", "biased": "wrong limit"}
MOVED_TO_SAMPLED = ("rmse", "rmse_margin", "bound")


def _needed(old: Record) -> Record:
    basis = BASES.get(old["basis"], old["basis"])
    return _without(old, "exact") | {"basis": basis, "share_before": None, "interval": None}


def _outlook(old: Record) -> Record:
    return old | {"limit": old["unlimited"], "stuck": False, "hardest": []}


def _results(old: Record) -> Record:
    plan = old["plan"]
    new = _without(old, "budget") | {"error_sources": old["budget"], "fields": old["names"]}
    if old["needed"] and old["needed"]["basis"] == "wrong limit" and plan["iterations"] is not None:
        new["needed"] = old["needed"] | {"basis": "too few iterations"}
    if recovery := old["recovery"]:
        means = [f"Mean {place + 1}" for place in range(len(plan["truth"]) - 2)]
        new["fields"] = ["Spread", "Weights", *means]
        new["recovery"] = _without(recovery, *MOVED_TO_SAMPLED, "worst")
        new["sampled"] = _sampled(recovery)
    return new


def _sampled(recovery: Record) -> Record:
    """A Gaussian mixture's parameter errors, which stood with its recovery of the groups."""
    unknown, sizes = np.full(np.shape(recovery["rmse"]), np.nan), len(recovery["n"])
    return {
        **{name: recovery[name] for name in ("n", "samples", "progress", *MOVED_TO_SAMPLED)},
        **dict.fromkeys(("bias", "bias_margin", "coverage", "coverage_margin", "within"), unknown),
        **dict.fromkeys(("failed", "unsettled", "swapped"), np.zeros(sizes)),
        "exact": np.zeros(sizes, bool),
    }


def _state(old: Record) -> Record:
    new = {"view": old["view"].replace("gaussian", "sampled"), "model": None, "table": None}
    if results := old["results"]:
        new["table" if results["recovery"] else "model"] = _without(old, "view", "own_truth")
    return new


def _without(record: Record, *names: str) -> Record:
    return {name: value for name, value in record.items() if name not in names}


FROM_1 = {
    "accuracy.Needed": _needed,
    "accuracy.Outlook": _outlook,
    "accuracy.Results": _results,
    "accuracy.AccuracyState": _state,
}
