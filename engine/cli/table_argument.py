"""The options that say how a table is read and which of its columns are used."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

from engine.columns import Scale, VariableType
from engine.data.cells import Mark, folded
from engine.data.frequencies import may_be_grid
from engine.data.reader import ENCODINGS, Source
from engine.data.roles import Role
from engine.data.selection import Selection, default_selection
from engine.data.several import reading_several
from engine.data.table import Table, listed
from engine.errors import InputError
from engine.numerals import read_number
from engine.work import finish

MARKS: dict[str | None, Mark | None] = {"point": ".", "comma": ",", None: None}
TYPES: dict[str, VariableType] = {name: name for name in get_args(VariableType)}
# Those that choose columns, which a saved model has chosen already.
COLUMN_OPTIONS = ("columns", "ignore", "log", "arcsinh", "type", "weights", "label")
TABLE_OPTIONS = (
    *COLUMN_OPTIONS, "compare", "id", "sheet", "place", "range", "header", "encoding", "decimal",
    "brackets", "missing", "keep_codes",
)  # fmt: skip


def add_table_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group(
        "the columns (COL may be repeated, or be a list: a,b)"
    ).add_argument
    for name, value, purpose in (
        ("columns", "COL", "fit only these columns (default: all measurements, or all items)"),
        ("compare", "COL", "do not fit this column, but compare it between the groups"),
        ("id", "COL", "this column names the rows"),
        ("ignore", "COL", "do not use this column"),
        ("type", "COL=TYPE", f"read this column as one of {', '.join(TYPES)}"),
        ("log", "COL", "fit this column's logarithm to base 10"),
        ("arcsinh", "COL[=C]", "fit arcsinh(COL / C), as in cytometry (default C: 150)"),
    ):
        add(f"--{name}", metavar=value, action="append", default=[], help=purpose)
    add("--weights", metavar="COL", help="counts of rows, or survey weights")
    add("--label", metavar="COL", help="known groups, to judge the result by")
    add = parser.add_argument_group("the file").add_argument
    add("--sheet", help="of a workbook (default: the likeliest)")
    add("--table", dest="place", type=int, metavar="N", help="the Nth table of the file or sheet")
    add("--range", metavar="B3:F60", help="read these cells, with the column names on top")
    add("--header", choices=["yes", "no"], help="whether the columns have names")
    add("--encoding", choices=ENCODINGS, metavar="NAME", help=f"one of {', '.join(ENCODINGS)}")
    add("--decimal", choices=["point", "comma"], help="settles cells such as 1,234")
    add("--brackets", choices=["negative", "positive"], help="settles cells such as (4.5) and 3-")
    add("--missing", metavar="TEXT", action="append", default=[], help="also means a missing value")
    add(
        "--keep-codes", action="store_true", help="read far, repeated codes such as -999 as numbers"
    )


def chosen_table(arguments: Namespace) -> Table:
    """`arguments.table` is a path, or several that are read as one table."""
    paths = arguments.table if isinstance(arguments.table, list) else [arguments.table]
    source = Source(
        sheet=arguments.sheet,
        has_header=None if arguments.header is None else arguments.header == "yes",
        encoding=arguments.encoding,
        table=None if arguments.place is None else arguments.place - 1,
        cells=arguments.range,
    )
    sources = [replace(source, path=str(path)) for path in paths]
    return finish(reading_several(sources, lambda table: chosen_selection(arguments, table)))


def chosen_selection(arguments: Namespace, table: Table) -> Selection:
    selection, asked = default_selection(table), _names(arguments.columns, table)
    scales = dict.fromkeys(_names(arguments.log, table), Scale("log"))
    for names, cofactor in _pairs(arguments.arcsinh, table):
        if (by := float(read_number(cofactor or "150", "The cofactor of --arcsinh"))) <= 0:
            raise InputError("The cofactor of --arcsinh must be above 0.")
        scales |= dict.fromkeys(names, Scale("arcsinh", by))
    types: dict[str, VariableType] = {}
    for names, word in _pairs(arguments.type, table):
        if word not in TYPES:
            raise InputError(f"--type takes COL=TYPE, where the types are {listed(TYPES)}.")
        types |= dict.fromkeys(names, TYPES[word])
    # A code that is given a scale, or called a measurement, is meant to be fitted.
    measured = [*scales, *(name for name in types if types[name] in ("number", "count"))]
    roles: dict[str, Role] = {n: "fit" for n in measured if n in selection.compared and not asked}
    if asked:
        roles = {**dict.fromkeys(selection.columns, "ignore"), **dict.fromkeys(asked, "fit")}
    stated: dict[Role, Sequence[str]] = {
        "compare": _names(arguments.compare, table),
        "identifier": _names(arguments.id, table),
        "weight": [table.column(arguments.weights).name] if arguments.weights else [],
        "label": [table.column(arguments.label).name] if arguments.label else [],
    }
    given = [*asked, *(name for names in stated.values() for name in names)]
    if twice := next((name for name in given if given.count(name) > 1), None):
        raise InputError(f"Column “{twice}” is chosen twice. A column has one role.")
    stated["ignore"] = _names(arguments.ignore, table)
    roles |= {name: role for role, names in stated.items() for name in names}
    selection = selection.with_roles(roles, tuple(dict.fromkeys([*asked, *table.names])))
    if not (selection.columns or asked):
        # Beside weights, what looked like a code or a counter is the value counted.
        rest = (c.name for c in table.columns if may_be_grid(c) or c.name in selection.compared)
        selection = selection.with_roles({n: "fit" for n in rest if n not in roles}, table.names)
    for name, scale in scales.items():
        selection = selection.with_scale(name, scale)
    return as_written(arguments, replace(selection, types=types))


def as_written(arguments: Namespace, selection: Selection) -> Selection:
    """`selection` with what the options say about the cells."""
    return replace(
        selection,
        decimal_mark=MARKS[arguments.decimal],
        missing=tuple(text.strip() for text in arguments.missing),
        brackets=arguments.brackets,
        keep_codes=arguments.keep_codes,
    )


def _pairs(words: Sequence[str], table: Table) -> list[tuple[tuple[str, ...], str]]:
    """The columns and the value of each COL=VALUE. Without a value, it is empty."""
    known = set(map(folded, table.names))
    parts = ((w, "") if "=" not in w or folded(w) in known else w.rsplit("=", 1) for w in words)
    return [(_names([names], table), value) for names, value in parts]


def _names(words: Sequence[str], table: Table) -> tuple[str, ...]:
    """A word is a list only if no column has that name, commas and all."""
    known = set(map(folded, table.names))
    names = (
        name for word in words for name in ([word] if folded(word) in known else word.split(","))
    )
    return tuple(dict.fromkeys(table.column(name).name for name in names))
