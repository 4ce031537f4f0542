"""The options that say how a table is read and which of its columns are used."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from dataclasses import replace

from engine.data.cells import Mark, folded
from engine.data.reader import ENCODINGS, Source, reading
from engine.data.selection import Selection, default_selection
from engine.data.table import Table
from engine.work import finish

MARKS: dict[str | None, Mark | None] = {"point": ".", "comma": ",", None: None}


def add_table_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("the table (COL may be repeated, or be a list: a,b)")
    for name, purpose in {
        "columns": "fit only these columns (default: all measurements)",
        "ignore": "do not use this column",
        "log": "fit this column's logarithm to base 10",
    }.items():
        group.add_argument(f"--{name}", metavar="COL", action="append", default=[], help=purpose)
    group.add_argument("--weights", metavar="COL", help="a row of weight w counts as w rows")
    group.add_argument("--label", metavar="COL", help="known groups, to judge the result by")
    group.add_argument("--sheet", help="of a workbook (default: the first with a table)")
    group.add_argument("--header", choices=["yes", "no"], help="whether the columns have names")
    group.add_argument(
        "--encoding", choices=ENCODINGS, metavar="NAME", help=f"one of {', '.join(ENCODINGS)}"
    )
    group.add_argument("--decimal", choices=["point", "comma"], help="settles cells such as 1,234")
    group.add_argument(
        "--missing", metavar="TEXT", action="append", default=[], help="also means a missing value"
    )


def chosen_table(arguments: Namespace) -> Table:
    has_header = None if arguments.header is None else arguments.header == "yes"
    source = Source(str(arguments.table), "", arguments.sheet, has_header, arguments.encoding)
    return finish(reading(source))


def chosen_selection(arguments: Namespace, table: Table) -> Selection:
    default = default_selection(table)
    asked, ignored = _names(arguments.columns, table), _names(arguments.ignore, table)
    weight, label = (
        None if name is None else table.column(name).name
        for name in (arguments.weights, arguments.label)
    )
    unfitted = {*ignored} if asked else {*ignored, weight, label}
    columns = tuple(name for name in asked or default.columns if name not in unfitted)
    if label is None and default.label not in {*columns, *ignored, weight}:
        label = default.label
    return as_written(arguments, Selection(columns, weight, label, _names(arguments.log, table)))


def as_written(arguments: Namespace, selection: Selection) -> Selection:
    """`selection` with what the options say about the cells."""
    missing = tuple(text.strip() for text in arguments.missing)
    return replace(selection, decimal_mark=MARKS[arguments.decimal], missing=missing)


def _names(words: Sequence[str], table: Table) -> tuple[str, ...]:
    """A word is a list only if no column has that name, commas and all."""
    known = set(map(folded, table.names))
    names = (
        name for word in words for name in ([word] if folded(word) in known else word.split(","))
    )
    return tuple(dict.fromkeys(table.column(name).name for name in names))
