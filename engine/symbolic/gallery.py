"""The bundled example models."""

from functools import cache
from pathlib import Path

import resources
from engine.errors import InputError
from engine.symbolic.model_file import named_table, parse_model, read_model, with_table
from engine.symbolic.spec import ModelSpec

TOPICS = {
    "Counts in categories": ("moon", "moon-120", "linkage", "abo", "peppered-moths", "recapture"),
    "Mixtures": (
        "two-coins",
        "coins-with-priors",
        "hasselblad",
        "widows",
        "crabs",
        "ages-with-errors",
    ),
    "Censored, truncated and missing data": (
        "censored-lifetimes",
        "cure",
        "cholera",
        "missing-values",
    ),
    "Regression": ("two-lines", "detection-limit", "dose-response"),
    "Random effects and factors": ("light-times", "pumps", "batches", "one-factor"),
    "Latent classes and chains": ("two-tests", "latent-classes", "outbreaks"),
}
ALL_NAMES = tuple(name for names in TOPICS.values() for name in names)
# Those written as cells or components, which run in any precision.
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
    return {name: example(name) for name in ALL_NAMES}


@cache
def example(name: str) -> ModelSpec:
    plain = name.lower().replace("_", "-").removesuffix(".toml")
    known = OTHER_NAMES.get(plain, plain)
    if known not in ALL_NAMES:
        raise InputError(f"{name} is neither a file nor an example ({', '.join(ALL_NAMES)}).")
    return parse_model((resources.FOLDER / "models" / f"{known}.toml").read_text("utf-8"))


def load_model(file_or_name: str, data: Path | None = None) -> ModelSpec:
    """What the MODEL argument of a command stands for, on the table `data` if one is given."""
    path = Path(file_or_name)
    try:
        is_file = path.exists() and not path.is_dir()
    except OSError:
        is_file = True  # Reading it names the cause.
    if is_file:
        return read_model(path, data)
    return with_table(example(file_or_name), data) if data else example(file_or_name)


def table_file(file_or_name: str, data: Path | None = None) -> Path | None:
    """The file that `load_model` takes the data from, if any."""
    path = Path(file_or_name)
    return data or (named_table(path) if path.is_file() else None)
