"""The Clustering tab's records, from version 1."""

from typing import Any

import numpy as np

Record = dict[str, Any]


def _renamed(old: Record, **names: str) -> Record:
    return {names.get(name, name): value for name, value in old.items()}


def _styled(old: Record) -> Record:
    styles = [{"slot": slot, "name": "", "colour": ""} for slot in old["slots"]]
    return _renamed(old | {"slots": styles}, slots="styles")


def _run_history(old: Record) -> Record:
    steps = {name: old[name] for name in ("weights", "means", "covariances")}
    steps["shared noise"] = np.zeros(len(old["weights"]))
    return {"start": old["origin"], "steps": steps, "log_likelihoods": old["log_likelihoods"]}


def _tab(old: Record) -> Record:
    page = {0: "groups", 1: "starts"}[old["page"]]
    table = old["table"].replace("clusters", "groups")
    return old | {"page": page, "table": table, "inference": None}


FROM_1 = {
    "clustering.Choices": lambda old: old | {"family": "gaussian"},
    "clustering.Document": lambda old: _renamed(
        _styled(old) | {"regrouped": False}, subject="data", film="history", findings="tally"
    ),
    "clustering.Film": _run_history,
    "clustering.Findings": lambda old: old | {"background": 0.0},
    "clustering.Layers": lambda old: old | {"log_axes": None},
    "clustering.Lens": lambda old: _renamed(old, view="kind"),
    "clustering.Origin": lambda old: _renamed(old, start="mixture"),
    "clustering.Palette": lambda old: _styled(old) | {"ordered": False},
    "clustering.TabState": _tab,
    "clustering.Viewing": lambda old: _renamed(old, lens="view"),
}
