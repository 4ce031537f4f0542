"""The records of the comparison of starts."""

from typing import Any

from engine.columns import Columns, Variable


def _case(old: dict[str, Any]) -> dict[str, Any]:
    new = dict(old)
    table = Columns(tuple(map(Variable, new.pop("names"))), new.pop("values"), new.pop("weights"))
    return {"table": table, "variant": new.pop("structure")} | new


FROM_1 = {"starts.Case": _case, "starts.Replay": lambda old: old | {"partition": None}}
