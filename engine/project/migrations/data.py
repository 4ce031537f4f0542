"""Version 1 had only numeric columns, and no roles beyond weight and label. Its tables keep the
reading that they had: brackets are negative, and codes such as -999 are numbers."""

import re
from typing import Any

from engine.columns import Scale, Variable

Record = dict[str, Any]


def _column(old: Record) -> Record:
    kept = {key: value for key, value in old.items() if key != "kind"}
    counter = old["kind"] == "row number"
    return kept | {
        "type": "number" if counter else old["kind"],
        "identifies": "it numbers the rows" if counter else "",
        "value_labels": {},
        "missing": [],
    }


def _selection(old: Record) -> Record:
    roles: Record = {"compared": [], "identifiers": [], "sample": None, "reasons": {}}
    return old | roles | {"types": {}, "arcsinh": {}, "brackets": "negative", "keep_codes": True}


def _observations(old: Record) -> Record:
    return old | {
        "variables": [_variable(name) for name in old["names"]],
        "bounds": None,
        "survey_weights": False,
        "compared": None,
        "samples": None,
        "sample_names": [],
    }


def _variable(name: str) -> Variable:
    logged = re.fullmatch(r"log10\((.*)\)", name)
    return (
        Variable(name, scale=Scale("log"), column=logged[1])
        if logged
        else Variable(name, column=name)
    )


FROM_1 = {
    "data.Column": _column,
    "data.Notation": lambda old: old | {"proven": False, "dilution": 0.0},
    "data.Observations": _observations,
    "data.Selection": _selection,
    "data.Table": lambda old: old | {"tables": [], "place": 0, "cells": "", "files": []},
}
