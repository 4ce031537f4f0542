"""The MODEL argument of `derive`, `iterate` and `sweep`."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from engine.symbolic.gallery import NAMES, STATEMENT_NAMES, load_model
from engine.symbolic.jobs import compile_model, shared_service
from engine.work import finish

if TYPE_CHECKING:
    from engine.symbolic.numeric.model import NumericModel


def add_model_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model",
        metavar="MODEL",
        help=f"a model file, or an example: {', '.join(NAMES + STATEMENT_NAMES)}",
    )
    parser.add_argument(
        "--data", metavar="TABLE", type=Path, help="use this table in place of the model's own data"
    )


def numeric_model(arguments: argparse.Namespace) -> "NumericModel":
    return finish(compile_model(shared_service(), load_model(arguments.model, arguments.data)))


def whole_number(least: int, most: int) -> Callable[[str], int]:
    def read(text: str) -> int:
        if not (text.isdecimal() and len(text) < 20 and least <= int(text) <= most):
            raise argparse.ArgumentTypeError(f"must be a whole number from {least} to {most:,}")
        return int(text)

    return read
