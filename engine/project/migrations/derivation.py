"""Version 1 had no separate checkers, and some of what it calls proved is false.

Its derivations are kept with those marks lowered, and the tab derives and checks them again.
"""

from typing import Any

from engine.symbolic.spec import TableSpec

UNCONFIRMED = "An earlier version marked this as proved; it is being checked again. It said: "


def _derivation(old: dict[str, Any]) -> dict[str, Any]:
    # The general theory has no parameters, and its claims stand.
    if not old["parameters"]:
        return old | {"outdated": False}
    steps = [step | {"claims": list(map(_lowered, step["claims"]))} for step in old["steps"]]
    return old | {"steps": steps, "outdated": True}


def _lowered(claim: dict[str, Any]) -> dict[str, Any]:
    if claim["status"] != "proved":
        return claim
    return claim | {"status": "not established", "evidence": UNCONFIRMED + claim["evidence"]}


FROM_1 = {
    "derivation.ParameterSpec": lambda old: old | {"prior": ""},
    "derivation.ModelSpec": lambda old: old | {"statements": [], "table": TableSpec()},
    "derivation.Draft": lambda old: old | {"unknowns": [], "statements": [], "table": ["", ""]},
    "derivation.Findings": lambda old: old | {"supremum": None, "warnings": []},
    "derivation.Derivation": _derivation,
    "derivation.Checked": lambda old: old | {"verdict": None},
}

# Version 2 had no working, intervals or test of fit, so a model's page is derived again.
FROM_2 = {
    "derivation.Step": lambda old: old | {"workings": []},
    "derivation.Findings": lambda old: old | dict.fromkeys(("intervals", "correlations", "fit")),
    "derivation.Derivation": lambda old: old | {"outdated": bool(old["parameters"])},
    "derivation.Reading": lambda old: old | {"opened": []},
}
