"""Several files as one table, so that one model describes them all."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from engine.data.cells import CELL_BREAK, folded
from engine.data.reader import Source, reading
from engine.data.selection import Selection, default_selection, observing
from engine.data.table import BLOCK_ROWS, Column, Table, listed, packed, repacked, unused_name
from engine.errors import InputError
from engine.numerals import counted
from engine.work import Steps, part


def reading_several(
    sources: Sequence[Source], choose: Callable[[Table], Selection] = default_selection
) -> Steps[Table]:
    """The files' rows in turn, after two columns that give each row's file and its number there.

    Columns are matched by name. A file that cannot be read, or lacks the columns that `choose`
    fits in most files, is left out and named in a note.
    """
    if len(sources) == 1:
        return (yield from reading(sources[0]))
    tables: list[Table] = []
    notes: list[str] = []
    for place, (source, name) in enumerate(zip(sources, _names(sources), strict=True)):
        try:
            tables.append(
                replace((yield from part(reading(source), place, len(sources))), name=name)
            )
        except InputError as fault:
            notes.append(f"{name} is left out. {fault}")
    if not tables:
        raise InputError(f"None of the {len(sources)} files can be read. {notes[0]}")
    headers = Counter(frozenset(map(folded, table.names)) for table in tables)
    usual = next(t for t in tables if {*map(folded, t.names)} == headers.most_common(1)[0][0])
    wanted = choose(usual)
    kept, faults = [], []
    for table in tables:
        own = {*map(folded, table.names)}
        if lacking := [f"“{name}”" for name in wanted.columns if folded(name) not in own]:
            notes.append(f"{table.name} is left out. It has no column {listed(lacking)}.")
            continue
        kept.append(table)
        try:
            only = Selection(
                wanted.columns, missing=wanted.missing, decimal_mark=wanted.decimal_mark
            )
            yield from observing(table, replace(only, brackets=wanted.brackets))
        except InputError as fault:
            faults.append((table, fault))
    # A fault that most files share is a habit of theirs, which the user can settle for all.
    for table, found in faults if 2 * len(faults) < len(kept) else ():
        kept.remove(table)
        notes.append(f"{table.name} is left out. {found}")
    if usual not in kept:
        usual = kept[0]
    return (yield from joining(kept, usual, notes))


def _names(sources: Sequence[Source]) -> Iterator[str]:
    """With its folder, where files have the same name."""
    paths = [Path(source.path or "") for source in sources]
    names, taken = Counter(path.name for path in paths), set[str]()
    for path in paths:
        name = path.name if names[path.name] == 1 else f"{path.parent.name}/{path.name}"
        taken.add(name := unused_name(name, taken))
        yield name


def joining(tables: Sequence[Table], usual: Table, notes: list[str]) -> Steps[Table]:
    files = np.repeat(np.array([t.name for t in tables], object), [t.row_count for t in tables])
    numbers = np.concatenate([table.row_numbers for table in tables])
    by_name = [{folded(column.name): column for column in table.columns} for table in tables]
    every = {key: c for own in (by_name[tables.index(usual)], *by_name) for key, c in own.items()}
    every |= by_name[tables.index(usual)]
    taken = {column.name for column in every.values()}
    file, row = (unused_name(name, taken) for name in ("file", "row in file"))
    columns = [Column(file, file, "category", packed(files))]
    yield 1.0
    columns.append(Column(row, row, "number", packed(numbers)))
    for key, model in every.items():
        parts = [own.get(key) for own in by_name]
        pieces = (p for t, c in zip(tables, parts, strict=True) for p in _pieces(t, c, model))
        columns.append(replace(_common(model, parts), heading=model.name, blocks=repacked(pieces)))
        yield 1.0
    shared = Counter(note for table in tables for note in table.notes)
    notes += [note for note, count in shared.items() if count == len(tables)]
    notes += [f"{t.name}: {note}" for t in tables for note in t.notes if shared[note] < len(tables)]
    return Table(
        counted(len(tables), "file"),
        tuple(columns),
        np.arange(1, len(files) + 1),
        tuple(notes),
        separator=usual.separator,
        files=tuple(table.name for table in tables),
    )


def _common(model: Column, parts: Sequence[Column | None]) -> Column:
    """A column that some files lack is not fitted; one that is a number anywhere is a number."""
    if None in parts:
        return replace(model, type="text", identifies="")
    types = {column.type for column in parts if column}
    return replace(model, type="number") if "number" in types and model.type != "text" else model


def _pieces(table: Table, column: Column | None, model: Column) -> Iterator[tuple[str, int]]:
    """Its blocks with their counts of cells, with the model's decimal mark."""
    for index, first in enumerate(range(0, table.row_count, BLOCK_ROWS)):
        count = min(BLOCK_ROWS, table.row_count - first)
        block = column.blocks[index] if column else CELL_BREAK * (count - 1)
        if column and column.type == "number" and column.notation.mark != model.notation.mark:
            block = block.translate(str.maketrans(".,", ",."))
        yield block, count
