"""The command line. Each command is a module with `configure(parser)` and `run(arguments)`."""

import argparse
import json
import math
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any, NoReturn

from engine.compiled.background import Compilers
from engine.errors import InputError

COMMANDS = {
    "derive": "engine.cli.derive",
    "iterate": "engine.cli.iterate",
    "sweep": "engine.cli.sweep",
    "cluster": "engine.cli.cluster",
    "compare": "engine.cli.compare",
}
BAD_INPUT = 2


@dataclass(frozen=True)
class Answer:
    """What a command found: `fields` for --json, `summary` for people."""

    fields: Mapping[str, Any]
    summary: str


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def run_command(name: str, module: str, words: Sequence[str]) -> None:
    command = import_module(module)
    parser = Parser(prog=f"em-workbench {name}", description=command.__doc__)
    command.configure(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    arguments = parser.parse_args(words)
    with Compilers(report_progress):
        answer = command.run(arguments)
    text = json.dumps(plain(answer.fields), allow_nan=False) if arguments.json else answer.summary
    print(text, flush=True)


def report_progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def plain(value: Any) -> Any:
    """`value` in JSON's own types; a number that is not finite becomes null."""
    if hasattr(value, "tolist"):
        listed = value.tolist()
        return listed if value.dtype.kind in "iub" else plain(listed)
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value
