"""The stored schema: every record that a project can hold, with the type of each field.

Types are written as in Python, such as `list[mixture.Fit] | None`, where a dotted name is a record.
`resources/schema` declares the schema of each version of the format.
"""

import ast
import tomllib
from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np
from msgspec import inspect

import resources

# A record's name -> its fields -> their types.
Schema = dict[str, dict[str, str]]
# The record whose fields are the project's sections.
ROOT = "window.Sections"
FOLDER = resources.FOLDER / "schema"
CLASS_KEY = "class"
NAMED_TYPES: dict[type, str] = {
    Fraction: "Fraction", np.ndarray: "Array", inspect.BoolType: "bool", inspect.IntType: "int",
    inspect.FloatType: "float", inspect.StrType: "str", inspect.NoneType: "None",
}  # fmt: skip


def declared(version: int) -> Schema:
    """One file holds an area's records, and stands until a later version has a file of that name.

    Beside its fields, a record names the class that holds it.
    """
    folders = [FOLDER / str(number) for number in range(1, version + 1)]
    areas = {path.stem: path for folder in folders for path in sorted(folder.glob("*.toml"))}
    return {
        f"{area}.{name}": fields
        for area, path in areas.items()
        for name, fields in tomllib.loads(path.read_text("utf-8")).items()
    }


def class_path(record: type) -> str:
    return f"{record.__module__}.{record.__name__}"


def schema_of(sections: Mapping[str, Any], name: Callable[[type], str] = class_path) -> Schema:
    """The schema that today's classes have."""
    schema: Schema = {}

    def text(kind: inspect.Type) -> str:
        match kind:
            case inspect.DataclassType(cls=record, fields=fields):
                if name(record) not in schema:
                    described = schema[name(record)] = {}
                    described |= {field.name: text(field.type) for field in fields}
                return name(record)
            case inspect.UnionType(types=types):
                return " | ".join(map(text, types))
            case inspect.VarTupleType(item_type=item) | inspect.ListType(item_type=item):
                return f"list[{text(item)}]"
            case inspect.TupleType(item_types=items):
                return f"tuple[{', '.join(map(text, items))}]"
            case inspect.DictType(key_type=key, value_type=value):
                return f"dict[{text(key)}, {text(value)}]"
            case inspect.LiteralType(values=values):
                return f"Literal{list(values)}"
            case inspect.CustomType(cls=custom) if custom in NAMED_TYPES:
                return NAMED_TYPES[custom]
            case _ if type(kind) in NAMED_TYPES:
                return NAMED_TYPES[type(kind)]
        raise TypeError(f"A project cannot hold {kind}.")

    schema[ROOT] = {section: text(inspect.type_info(kind)) for section, kind in sections.items()}
    return schema


def conform(
    sections: Any, schema: Schema, change: Callable[[str, dict[str, Any]], Any] | None = None
) -> Any:
    """Check that each record has exactly its schema's fields, so that none can get a default.

    `change` is given each record by name, innermost first, and returns what takes its place.
    """

    def walk(value: Any, kind: ast.expr) -> Any:
        match kind, value:
            case ast.BinOp(left=left, right=right), _:
                return walk(walk(value, left), right)
            case ast.Attribute(), dict():
                return record(ast.unparse(kind), value)
            case ast.Name(id="Fraction"), [numerator, denominator]:
                return Fraction(int(numerator, 16), int(denominator, 16))
            case ast.Subscript(ast.Name(id="list"), item), [*items]:
                return [walk(each, item) for each in items]
            case ast.Subscript(ast.Name(id="tuple"), ast.Tuple(elts=kinds)), [*items]:
                return [walk(*pair) for pair in zip(items, kinds, strict=True)]
            case ast.Subscript(ast.Name(id="dict"), ast.Tuple(elts=[_, item])), dict():
                return {key: walk(each, item) for key, each in value.items()}
        return value

    def record(name: str, stored: dict[str, Any]) -> Any:
        fields = {field: kind for field, kind in schema[name].items() if field != CLASS_KEY}
        faults = [f"lacks the field “{field}”" for field in fields if field not in stored]
        faults += [f"has an unknown field “{field}”" for field in stored if field not in fields]
        if faults:
            raise ValueError(f"{name} {' and '.join(faults)}")
        content = {field: walk(stored[field], _parsed(kind)) for field, kind in fields.items()}
        return change(name, content) if change else content

    return record(ROOT, sections)


@cache
def _parsed(kind: str) -> ast.expr:
    return ast.parse(kind, mode="eval").body
