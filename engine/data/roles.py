"""The part that each column plays by default, and why."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from typing import Literal

import numpy as np

from engine.arrays import Ints
from engine.data.cells import CELL_BREAK, folded, is_missing
from engine.data.frequencies import find_frequencies, may_be_grid
from engine.data.identifiers import BY_NAME, name_words
from engine.data.notations import numbers_in
from engine.data.table import Column, Table

Role = Literal["fit", "weight", "label", "compare", "identifier", "sample", "ignore"]
Roles = dict[str, tuple[Role, str]]

JUDGED_BLOCKS = 8
# With more levels, a category is a list of names, and a rating is a score and no mere code.
MOST_ITEM_LEVELS, MOST_CODE_LEVELS = 20, 5

_LABEL = re.compile(
    r"(?:(?:true|known) )?(?:truth|labels?|class|species|group|cluster|category|cultivar)"
)
_RESULT = re.compile(r"(?:label|cluster|probability_cluster_\d+|uncertainty)(?:_em\d*)?")


def default_roles(table: Table) -> Roles:
    """By name, each column's role with the reason for it. Fitted columns need no reason."""
    roles: Roles = {}
    columns = list(table.columns)
    if table.files:
        roles[columns.pop(0).name] = ("sample", "the file that each row comes from")
        roles[columns.pop(0).name] = ("identifier", "the row's number in its file")
    earlier = any(name.startswith("probability_cluster_1") for name in table.names)
    for column in columns:
        if earlier and _RESULT.fullmatch(column.name):
            roles[column.name] = ("ignore", "an earlier result")
        elif _LABEL.fullmatch(folded(column.name)) and _could_be_groups(column):
            taken = any(role == "label" for role, _ in roles.values())
            roles[column.name] = ("compare" if taken else "label", "named as known groups")
        elif column.identifies:
            roles[column.name] = ("identifier", column.identifies)
        elif column.type in ("text", "date") or _is_constant(column):
            roles[column.name] = ("ignore", _why_unusable(column))
    free = [c for c in columns if c.name not in roles or may_be_grid(c)]
    if found := find_frequencies(free, table.row_count):
        roles |= {column.name: ("ignore", "it accompanies the frequencies") for column in free}
        roles = {name: role for name, role in roles.items() if name not in found.values}
        roles[found.counts] = ("weight", "it says how often each value was seen")
    else:
        roles |= _descriptions([column for column in columns if column.name not in roles])
    if len(roles) == len(table.columns):
        roles = _with_something_to_fit(table, roles)
    worded = [c.name for c in columns if roles.get(c.name, "fit")[0] == "compare" and _is_worded(c)]
    items = sum(c.name not in roles and c.type in ("rating", "category") for c in columns)
    if len(worded) == 1 and not items and all(role != "label" for role, _ in roles.values()):
        roles[worded[0]] = ("label", "the only column of group names")
    return {name: roles.get(name, ("fit", "")) for name in table.names}


def _is_constant(column: Column) -> bool:
    first = column.cell(0)
    return all({*block.split(CELL_BREAK)} <= {first, ""} for block in column.blocks)


def _why_unusable(column: Column) -> str:
    if column.type == "date":
        return "a date or time"
    levels = len(_levels(column))
    return "text" if levels > 1 else "the same in every row" if levels else "no values"


def _with_something_to_fit(table: Table, roles: Roles) -> Roles:
    """A table of nothing but counters or codes is presumably about them."""
    numeric = [c for c in table.columns[2 * bool(table.files) :] if not _is_worded(c)]
    numeric = [c for c in numeric if c.type != "date" and c.identifies != BY_NAME]
    unlabelled = [c for c in numeric if roles[c.name][0] != "label"]
    chosen = {column.name for column in unlabelled or numeric}
    return {name: role for name, role in roles.items() if name not in chosen}


def _descriptions(columns: Sequence[Column]) -> Roles:
    """Of the columns that could be fitted, those that only describe the rows."""
    roles: Roles = {}
    items: list[Column] = []
    measurements: list[Column] = []
    for column in columns:
        if column.type in ("number", "count"):
            measurements.append(column)
        elif len(_levels(column)) > MOST_ITEM_LEVELS:
            roles[column.name] = ("compare", "it has too many categories to fit")
        else:
            items.append(column)
    if len(items) >= max(5, 3 * len(measurements)):
        described = measurements + _odd_items(items)
        return roles | {c.name: ("compare", "it describes who answered") for c in described}
    if not measurements:
        return roles
    codes = [c for c in items if c.type == "category" or len(_levels(c)) <= MOST_CODE_LEVELS]
    free = [column for column in codes if not _is_laid_out(_places(column))]
    many = len(free) > max(2, len(measurements))
    if many or (2 * len(free) >= len(measurements) and _hang_together(free)):
        codes = [column for column in codes if column not in free]
    return roles | {c.name: ("compare", "a code that describes the rows") for c in codes}


def _odd_items(items: Sequence[Column]) -> list[Column]:
    """Beside a set of items with answers in common, those with words of their own, and sex."""
    levels = [_levels(column) for column in items]
    uses = Counter(level for own in levels for level in own)
    odd = [
        column
        for column, own in zip(items, levels, strict=True)
        if (_is_worded(column) and all(uses[level] == 1 for level in own))
        or name_words(column.name) in ("sex", "gender")
    ]
    return odd if 3 * len(odd) <= len(items) else []


def _is_laid_out(places: Ints) -> bool:
    """Whether a code comes in long runs or in a cycle, as an experiment's design has it."""
    expected = len(places) * (1 - ((np.bincount(places) / len(places)) ** 2).sum())
    shifts = range(1, min(25, len(places) // 3))
    return any(np.count_nonzero(places[n:] != places[:-n]) < 0.2 * expected for n in shifts)


def _hang_together(codes: Sequence[Column]) -> bool:
    """Whether most codes depend on another, by a chi-squared test at about the 0.1% level.
    Items that measure one thing do; sex and site do not."""
    places, related = [_places(column) for column in codes[:12]], set()
    for first, second in combinations(range(len(places)), 2):
        counts = np.zeros((places[first].max() + 1, places[second].max() + 1))
        np.add.at(counts, (places[first], places[second]), 1)
        expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
        df = (counts.shape[0] - 1) * (counts.shape[1] - 1)
        if ((counts - expected) ** 2 / expected).sum() > df + 4 * math.sqrt(2 * df) + 4:
            related |= {first, second}
    return 2 * len(related) > len(places)


def _could_be_groups(column: Column) -> bool:
    levels = _levels(column)
    whole = all(re.fullmatch(r"-?\d+([.,]0+)?", level) for level in levels)
    repeated = 2 <= len(levels) <= min(100, len(_cells(column)) / 2)
    return repeated and column.type != "date" and (whole or _is_worded(column))


def _is_worded(column: Column) -> bool:
    if column.type in ("number", "count", "date", "text"):
        return column.type == "text"
    return not all(map(numbers_in, _levels(column)))


def _cells(column: Column) -> list[str]:
    blocks = column.blocks[:: -(-len(column.blocks) // JUDGED_BLOCKS)]
    return CELL_BREAK.join(blocks).split(CELL_BREAK)


def _levels(column: Column) -> set[str]:
    return {
        folded(cell) for cell in set(_cells(column)) - {*column.missing} if not is_missing(cell)
    }


def _places(column: Column) -> Ints:
    return np.unique([cell[:40] for cell in _cells(column)], return_inverse=True)[1]
