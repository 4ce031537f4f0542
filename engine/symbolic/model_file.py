"""Model files: TOML to a ModelSpec and back. Only the layout is checked here, not the meaning."""

import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any, cast, get_args

import tomli_w

from engine.files import decode_text, read_bytes, replacing
from engine.numerals import shortened
from engine.symbolic.spec import (
    CategorySpec,
    CellSpec,
    CheckKind,
    CheckSpec,
    ComponentSpec,
    DataSpec,
    ModelError,
    ModelSpec,
    ParameterSpec,
    Place,
    Section,
)

LARGEST_FILE = 8 * 2**20
PROSE = ("title", "background", "citation")
TOML_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,17}|-?(0|[1-9][0-9]*)\.[0-9]+")


def read_model(path: Path) -> ModelSpec:
    return parse_model(decode_text(read_bytes(path, LARGEST_FILE), path.name), path.name)


def write_model(spec: ModelSpec, path: Path) -> None:
    text = model_text(spec)
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def parse_model(text: str, file_name: str = "") -> ModelSpec:
    whole = Place("file", name=file_name)
    try:
        # Decimals stay as typed, so that they can be read as exact fractions.
        document = tomllib.loads(text, parse_float=lambda typed: typed.replace("_", ""))
    except ValueError as error:
        raise ModelError(f"this is not valid TOML: {shortened(str(error), 200)}.", whole) from None
    except RecursionError:
        raise ModelError("brackets are nested too deeply.", whole) from None
    _table(document, whole, [field.name for field in fields(ModelSpec)])
    data = _table(document.get("data", {}), Place("data"), [f.name for f in fields(DataSpec)])
    return ModelSpec(
        title=_text(document.get("title", ""), Place("file", field="title")),
        background=_text(document.get("background", ""), Place("file", field="background")),
        citation=_text(document.get("citation", ""), Place("file", field="citation")),
        parameters=tuple(_parameter(*row) for row in _named_rows(document, "parameters")),
        cells=tuple(
            CellSpec(place.name, _text(value, replace(place, field="probability")))
            for value, place in _named_rows(document, "cells")
        ),
        observed=tuple(_category(*row) for row in _named_rows(document, "observed")),
        components=tuple(
            ComponentSpec(**_text_fields(*row, ["weight", "distribution"]))
            for row in _listed_rows(document, "components")
        ),
        data=DataSpec(**{key: _texts(data[key], Place("data", field=key)) for key in data}),
        checks=tuple(_check(*row) for row in _listed_rows(document, "checks")),
    )


def _parameter(value: Any, place: Place) -> ParameterSpec:
    return ParameterSpec(place.name, **_text_fields(value, place, ["start", "min", "max"]))


def _category(value: Any, place: Place) -> CategorySpec:
    row = _table(value, place, ["cells", "count"])
    cells = _texts(row.get("cells", []), replace(place, field="cells"))
    count = _text(row.get("count", ""), replace(place, field="count"))
    return CategorySpec(place.name, cells, count)


def _check(value: Any, place: Place) -> CheckSpec:
    row = _text_fields(value, place, ["kind", "target", "formula", "title"])
    if row["kind"] not in get_args(CheckKind):
        kinds = ", ".join(get_args(CheckKind))
        raise ModelError(f"this must be one of {kinds}.", replace(place, field="kind"))
    return CheckSpec(cast(CheckKind, row["kind"]), row["target"], row["formula"], row["title"])


def _named_rows(document: Mapping[str, Any], section: Section) -> Iterator[tuple[Any, Place]]:
    rows = document.get(section, {})
    if not isinstance(rows, dict):
        raise ModelError(f"this must be a table headed [{section}].", Place(section))
    return ((rows[name], Place(section, row, name=name)) for row, name in enumerate(rows))


def _listed_rows(document: Mapping[str, Any], section: Section) -> Iterator[tuple[Any, Place]]:
    rows = document.get(section, [])
    if not isinstance(rows, list):
        raise ModelError(f"each entry must be headed [[{section}]].", Place(section))
    return ((value, Place(section, row)) for row, value in enumerate(rows))


def _table(value: Any, place: Place, keys: Sequence[str]) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ModelError(f"this must be a table such as {{ {keys[0]} = ... }}.", place)
    for key in value:
        if key not in keys:
            raise ModelError(f"unknown key '{shortened(key)}'; use {', '.join(keys)}.", place)
    return value


def _text_fields(value: Any, place: Place, keys: Sequence[str]) -> dict[str, str]:
    row = _table(value, place, keys)
    return {key: _text(row.get(key, ""), replace(place, field=key)) for key in keys}


def _text(value: Any, place: Place) -> str:
    if type(value) is int and value.bit_length() > 1000:
        raise ModelError("this number is too large.", place)
    if type(value) not in (str, int):
        raise ModelError("this must be a number or text in quotes.", place)
    return str(value)


def _texts(value: Any, place: Place) -> tuple[str, ...]:
    if not isinstance(value, list):
        raise ModelError("this must be a list in square brackets.", place)
    return tuple(
        _text(item, Place("data", row, place.field) if place.section == "data" else place)
        for row, item in enumerate(value)
    )


def model_text(spec: ModelSpec) -> str:
    """TOML that `parse_model` reads back as `spec`, laid out as a person would write it."""
    parameters = [
        (row.name, _inline(_numbers(start=row.start, min=row.min, max=row.max)))
        for row in spec.parameters
    ]
    observed = [
        (row.name, _inline({"cells": _array(map(_quoted, row.cells))} | _numbers(count=row.count)))
        for row in spec.observed
    ]
    data = [(key, _array(map(_number, row))) for key, row in vars(spec.data).items() if row]
    parts = [
        _assignments({key: getattr(spec, key) for key in PROSE if getattr(spec, key)}),
        _section("parameters", parameters),
        _section("cells", [(row.name, _quoted(row.probability)) for row in spec.cells]),
        _section("observed", observed),
        *(f"[[components]]\n{_assignments(asdict(row))}" for row in spec.components),
        _section("data", data),
        *(f"[[checks]]\n{_assignments(asdict(row))}" for row in spec.checks),
    ]
    return "\n".join(filter(None, parts))


def require_distinct(section: Section, names: Sequence[str]) -> None:
    seen = set()
    for row, name in enumerate(names):
        if name in seen:
            raise ModelError("this name is used twice.", Place(section, row, "name", name))
        seen.add(name)


def _section(section: Section, rows: Sequence[tuple[str, str]]) -> str:
    require_distinct(section, [name for name, _ in rows])
    lines = "".join(f"{tomli_w.dumps({name: 0})[:-2]}{value}\n" for name, value in rows)
    return lines and f"[{section}]\n{lines}"


def _assignments(row: Mapping[str, str]) -> str:
    return tomli_w.dumps(row)


def _quoted(text: str) -> str:
    return tomli_w.dumps({"v": text}).removeprefix("v = ").removesuffix("\n")


def _number(text: str) -> str:
    return text if TOML_NUMBER.fullmatch(text) else _quoted(text)


def _numbers(**texts: str) -> dict[str, str]:
    return {key: _number(text) for key, text in texts.items() if text}


def _array(items: Iterable[str]) -> str:
    return f"[{', '.join(items)}]"


def _inline(row: Mapping[str, str]) -> str:
    return f"{{ {', '.join(f'{key} = {value}' for key, value in row.items())} }}"
