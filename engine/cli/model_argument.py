"""The MODEL argument of `derive`, `iterate` and `sweep`."""

import argparse
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engine.symbolic.gallery import ALL_NAMES, load_model
from engine.symbolic.jobs import compile_model, shared_service
from engine.work import finish

if TYPE_CHECKING:
    from engine.symbolic.numeric.model import NumericModel


def add_model_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model",
        metavar="MODEL",
        help=f"a model file, or an example: {', '.join(ALL_NAMES)}",
    )
    parser.add_argument(
        "--data", metavar="TABLE", type=Path, help="use this table in place of the model's own data"
    )


def numeric_model(arguments: argparse.Namespace) -> "NumericModel":
    return finish(compile_model(shared_service(), load_model(arguments.model, arguments.data)))


def nested(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """With a list for w[1], w[2], and a list of lists for G[1][1], and so on."""
    named: dict[str, Any] = {}
    for name, value in pairs:
        head, *indices = name.replace("]", "").split("[")
        if not indices:
            named[head] = value
        elif not indices[1:]:
            named.setdefault(head, []).append(value)
        else:
            rows = named.setdefault(head, [])
            rows += [[]] * (indices[1] == "1")
            rows[-1].append(value)
    return named
