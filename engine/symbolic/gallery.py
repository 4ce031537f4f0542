"""The bundled example models."""

from functools import cache
from pathlib import Path

import resources
from engine.errors import InputError
from engine.symbolic.model_file import parse_model, read_model
from engine.symbolic.spec import ModelSpec

NAMES = (
    "moon",
    "moon-120",
    "linkage",
    "abo",
    "peppered-moths",
    "two-coins",
    "hasselblad",
    "widows",
    "censored-lifetimes",
)
OTHER_NAMES = {
    "moon-100": "moon",
    "moon-n100": "moon",
    "moon-n100-y63": "moon",
    "moon-n120": "moon-120",
    "moon-n120-y75": "moon-120",
    "peppered-moth": "peppered-moths",
    "widows-zip": "widows",
    "censored-exponential": "censored-lifetimes",
}


def gallery() -> dict[str, ModelSpec]:
    """Every example by name, in the order to show them; each has title, background and citation."""
    return {name: example(name) for name in NAMES}


@cache
def example(name: str) -> ModelSpec:
    plain = name.lower().replace("_", "-").removesuffix(".toml")
    known = OTHER_NAMES.get(plain, plain)
    if known not in NAMES:
        raise InputError(f"{name} is neither a file nor an example ({', '.join(NAMES)}).")
    return parse_model((resources.FOLDER / "models" / f"{known}.toml").read_text("utf-8"))


def load_model(file_or_name: str) -> ModelSpec:
    """What the MODEL argument of a command stands for."""
    path = Path(file_or_name)
    try:
        is_file = path.exists() and not path.is_dir()
    except OSError:
        is_file = True  # Reading it names the cause.
    return read_model(path) if is_file else example(file_or_name)
