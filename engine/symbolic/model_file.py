"""Model files: TOML to a ModelSpec and back. Only the layout is checked here, not the meaning."""

import csv
import io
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
    StatementSpec,
    TableSpec,
)

LARGEST_FILE = 8 * 2**20
PROSE = ("title", "background", "citation")
KEYS = (*PROSE, "parameters", "cells", "observed", "components", "model", "data", "checks")
TOML_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)\.[0-9]+|0|-?[1-9][0-9]{0,17}")
_LIST = r"\[0(, 0)*\]"


def read_model(path: Path, data: Path | None = None) -> ModelSpec:
    """With its data: from the table `data` if that is given, else from the file that it names."""
    spec = _as_written(path)
    source = data or (path.parent / spec.table.file if spec.table.file else None)
    return with_table(spec, source) if source else spec


def named_table(path: Path) -> Path | None:
    name = _as_written(path).table.file
    return path.parent / name if name else None


def _as_written(path: Path) -> ModelSpec:
    return parse_model(decode_text(read_bytes(path, LARGEST_FILE), path.name), path.name)


def with_table(spec: ModelSpec, path: Path) -> ModelSpec:
    # Most models have no table, and the reader takes a while to load.
    from engine.data.reader import read_table
    from engine.symbolic.tables import with_data

    return with_data(spec, read_table(path))


def write_model(spec: ModelSpec, path: Path) -> None:
    text = model_text(spec)
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def table_text(table: TableSpec) -> str:
    """As comma-separated text."""
    text = io.StringIO()
    rows = zip(*([cell or "NA" for cell in column] for column in table.columns), strict=False)
    csv.writer(text, lineterminator="\n").writerows([table.names, *rows] if table.names else [])
    return text.getvalue()


def parse_model(text: str, file_name: str = "") -> ModelSpec:
    whole = Place("file", name=file_name)
    try:
        # Decimals stay as typed, so that they can be read as exact fractions.
        document = tomllib.loads(text, parse_float=lambda typed: typed.replace("_", ""))
    except ValueError as error:
        raise ModelError(f"this is not valid TOML: {shortened(str(error), 200)}.", whole) from None
    except RecursionError:
        raise ModelError("brackets are nested too deeply.", whole) from None
    _table(document, whole, KEYS)
    data, table = document.get("data", {}), TableSpec()
    if "model" in document:
        data, table = {}, _sheet(data)
    _table(data, Place("data"), [field.name for field in fields(DataSpec)])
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
        statements=tuple(_statement(*row) for row in _named_rows(document, "model")),
        table=table,
    )


def _parameter(value: Any, place: Place) -> ParameterSpec:
    keys = ["start", "min", "max", "prior"]
    row = _table(value, place, keys)
    start = _nested(row.get("start", ""), replace(place, field="start"))
    return ParameterSpec(place.name, **_text_fields(row | {"start": start}, place, keys))


def _nested(value: Any, place: Place) -> str:
    if not isinstance(value, list):
        return _text(value, place)
    return _array(_nested(item, place) for item in value)


def _statement(value: Any, place: Place) -> StatementSpec:
    options = ["by", "per", "first"]
    row = value if isinstance(value, dict) else {"distribution": value}
    _table(row, place, ["distribution", "distributions", *options, "truncated"])
    if ("distribution" in row) == ("distributions" in row):
        raise ModelError("give either distribution, or by with distributions.", place)
    listed = row["distributions"] if "distributions" in row else [row["distribution"]]
    return StatementSpec(
        place.name,
        _texts(listed, replace(place, field="distributions")),
        truncated=_texts(row.get("truncated", []), replace(place, field="truncated")),
        **{key: _text(row.get(key, ""), replace(place, field=key)) for key in options},
    )


def _sheet(value: Any) -> TableSpec:
    data = _table(value, Place("data"), ["file", "weights", "columns"])
    columns = data.get("columns", {})
    if not isinstance(columns, dict):
        raise ModelError("this must be a table headed [data.columns].", Place("data"))
    if columns and "file" in data:
        raise ModelError("give either a file or columns, not both.", Place("data"))
    return TableSpec(
        tuple(columns),
        tuple(_texts(cells, Place("data", field=name)) for name, cells in columns.items()),
        *(_text(data.get(key, ""), Place("data", field=key)) for key in ("weights", "file")),
    )


def _category(value: Any, place: Place) -> CategorySpec:
    row = _table(value, place, ["cells", "count", "sample"])
    cells = _texts(row.get("cells", []), replace(place, field="cells"))
    texts = (_text(row.get(key, ""), replace(place, field=key)) for key in ("count", "sample"))
    return CategorySpec(place.name, cells, *texts)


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
        (row.name, _inline(_numbers(start=row.start, min=row.min, max=row.max, prior=row.prior)))
        for row in spec.parameters
    ]
    observed = [(row.name, _category_text(row)) for row in spec.observed]
    data = [(key, _array(map(_number, row))) for key, row in vars(spec.data).items() if row]
    table = spec.table
    data += [(key, _quoted(text)) for key in ("file", "weights") if (text := getattr(table, key))]
    cells = [_array(map(_number, column)) for column in table.columns]
    parts = [
        _assignments({key: getattr(spec, key) for key in PROSE if getattr(spec, key)}),
        _section("parameters", parameters),
        _section("cells", [(row.name, _quoted(row.probability)) for row in spec.cells]),
        _section("observed", observed),
        *(f"[[components]]\n{_assignments(asdict(row))}" for row in spec.components),
        _section("model", [(row.name, _statement_text(row)) for row in spec.statements]),
        _section("data", data),
        _section("data", list(zip(table.names, cells, strict=True)), "data.columns"),
        *(f"[[checks]]\n{_assignments(asdict(row))}" for row in spec.checks),
    ]
    return "\n".join(filter(None, parts))


def _category_text(row: CategorySpec) -> str:
    sample = {"sample": _quoted(row.sample)} if row.sample else {}
    return _inline({"cells": _array(map(_quoted, row.cells))} | _numbers(count=row.count) | sample)


def _statement_text(row: StatementSpec) -> str:
    options = {key: _quoted(text) for key in ("by", "per", "first") if (text := getattr(row, key))}
    options |= {"truncated": _array(map(_number, row.truncated))} if row.truncated else {}
    if len(row.distributions) != 1:
        return _inline(options | {"distributions": _array(map(_quoted, row.distributions))})
    only = _quoted(row.distributions[0])
    return _inline({"distribution": only} | options) if options else only


def require_distinct(section: Section, names: Sequence[str]) -> None:
    seen = set()
    for row, name in enumerate(names):
        if name in seen:
            raise ModelError("this name is used twice.", Place(section, row, "name", name))
        seen.add(name)


def _section(section: Section, rows: Sequence[tuple[str, str]], heading: str = "") -> str:
    require_distinct(section, [name for name, _ in rows])
    lines = "".join(f"{tomli_w.dumps({name: 0})[:-2]}{value}\n" for name, value in rows)
    return lines and f"[{heading or section}]\n{lines}"


def _assignments(row: Mapping[str, str]) -> str:
    return tomli_w.dumps(row)


def _quoted(text: str) -> str:
    return tomli_w.dumps({"v": text}).removeprefix("v = ").removesuffix("\n")


def _number(text: str) -> str:
    """Bare if TOML reads it back as the same text: a number, or a list of them."""
    form = TOML_NUMBER.sub("0", text)
    return text if re.fullmatch(rf"0|{_LIST}|\[{_LIST}(, {_LIST})*\]", form) else _quoted(text)


def _numbers(**texts: str) -> dict[str, str]:
    return {key: _number(text) for key, text in texts.items() if text}


def _array(items: Iterable[str]) -> str:
    return f"[{', '.join(items)}]"


def _inline(row: Mapping[str, str]) -> str:
    return f"{{ {', '.join(f'{key} = {value}' for key, value in row.items())} }}"
