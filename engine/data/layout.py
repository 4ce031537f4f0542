"""Where the tables of a sheet lie, among titles, details, units and footnotes.

The heaviest run of rows of one shape is surely data, and gives a `Profile` of the columns. The
table grows from it over every row that is consistent with the profile, up to a row of names. What
is left above and below is searched in the same way.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

import numpy as np

from engine.arrays import Bools, Ints
from engine.data import headers
from engine.data.cells import CELL_BREAK, is_word, masked
from engine.data.profiles import Profile
from engine.data.sheets import EMPTY, VALUE, WORD, Row, Sheet, cell_at
from engine.work import Steps

MAX_TABLES = 50
PROFILE_ROWS = 60
# Constants stand in one or two rows under their names, or in a short list.
CONSTANT_ROWS, DETAIL_ROWS = 2, 30

_COMMENT = re.compile(r"#(?:[ #%]|[^\W\d]*(?:[ :=]|$))")


@dataclass(frozen=True, eq=False)
class Layout:
    """The sheet's rows from `top` to `stop` belong to the table, and `data` marks its data."""

    header: Row | None
    top: int
    stop: int
    data: Bools
    numeric: list[int]
    places: range
    title: str = ""
    beside: bool = False  # another table
    given: bool = False  # by the user, and so taken as it is


def finding_layouts(sheet: Sheet, has_header: bool | None) -> Steps[list[Layout]]:
    """In the sheet's order. `has_header` overrules the judgement."""
    layouts: list[Layout] = []
    regions = [range(len(sheet))]
    while regions and len(layouts) < MAX_TABLES:
        regions.sort(key=len)
        rows = regions.pop()
        found = yield from _Region(sheet, rows).growing(has_header)
        layouts += _side_by_side(sheet, found)
        rest = (range(rows.start, found.top), range(found.stop, rows.stop))
        regions += [part for part in rest if len(part) > 1]
    return sorted(layouts, key=lambda layout: layout.top)


def _side_by_side(sheet: Sheet, layout: Layout) -> list[Layout]:
    """An empty column parts two tables if they end in different rows, or use the same names."""
    header = [name.strip() for name in layout.header or ()]
    if all(header) or not 4 < len(header) <= sheet.shapes.shape[1]:
        return [layout]
    filled = (sheet.shapes[:, : len(header)] != EMPTY) & layout.data[:, None]
    used = [bool(name or column.any()) for name, column in zip(header, filled.T, strict=True)]
    runs = (list(run) for taken, run in groupby(range(len(used)), used.__getitem__) if taken)
    parts = [
        replace(
            layout,
            header=header[run[0] : run[-1] + 1],
            data=filled[:, run].any(axis=1),
            places=range(run[0], run[-1] + 1),
            title="",
            beside=True,
        )
        for run in runs
    ]
    if len(parts) < 2 or min(headers.variety(part.header or ()) for part in parts) < 2:
        return [layout]
    ends = {int(np.flatnonzero(part.data).max(initial=0)) for part in parts}
    return parts if len(ends) > 1 or parts[0].header == parts[1].header else [layout]


def given_layout(
    sheet: Sheet, numbers: range, columns: range, has_header: bool | None
) -> Layout | None:
    """The cells that the user chose, if any. Their first row is the header, unless it is data."""
    rows = range(*sheet.numbers.searchsorted([numbers.start, numbers.stop]))
    places = range(max(0, columns.start - sheet.left), min(sheet.width, columns.stop - sheet.left))
    if not rows or not places:
        return None
    region = _Region(sheet, rows)
    first = (sheet.whole_row(rows.start) + [""] * places.stop)[places.start : places.stop]
    if has_header is None:
        has_header = region.is_head(0) or all(is_word(cell) for cell in first if cell)
    data = np.zeros(len(sheet), bool)
    start = region.below_captions(1) if has_header else 0
    data[rows.start + start : rows.stop] = ~region.comment[start:]
    return Layout(
        first if has_header else None, rows.start, rows.stop, data, [], places, given=True
    )


class _Region:
    """Some of a sheet's rows, indexed from 0, each scored against the heaviest run among them."""

    def __init__(self, sheet: Sheet, rows: range) -> None:
        self._sheet, self._offset, self._size = sheet, rows.start, len(rows)
        shapes = sheet.shapes[rows.start : rows.stop]
        self._lengths = sheet.lengths[rows.start : rows.stop]
        words, values = shapes == WORD, shapes == VALUE
        self._filled = _across(shapes != EMPTY)
        steps = np.diff(sheet.numbers[rows.start : rows.stop])
        # Some programs leave an empty line after every row.
        usual = steps.min() if len(steps) > 3 else 1
        self._apart = np.append(True, steps > usual)
        self.comment = self._comments(words[:, 0])
        counts = _across(values)
        self._words, self._values = words, values
        seed = self._heaviest_run(counts)
        valued = counts[seed.start : seed.stop] > 0
        filled = self._filled[seed.start : seed.stop]
        sure = seed.start + np.flatnonzero(valued if valued.any() else 2 * filled >= filled.max())
        self._seed = range(sure[0], sure[-1] + 1)
        # The first of them may yet turn out to hold the names.
        chosen = sure[int(len(sure) > 2 or (len(sure) == 2 and not valued.any())) :]
        if len(chosen) > PROFILE_ROWS:
            chosen = np.append(chosen[: PROFILE_ROWS // 2], chosen[-PROFILE_ROWS // 2 :])
        width = int(self._lengths[sure[0]])
        self.profile = profile = Profile([self._row(row) for row in chosen], width)
        self._typical = float(np.median(self._filled[chosen]))
        self._lone = (self._filled == 1) & (_across(words) == 1) & (self._typical > 1)
        # With values in most columns of numbers, a row has no words for names.
        self._valued = 2 * _across(values[:, profile.numeric]) > len(profile.numeric)
        self._valued &= self._lengths == width
        if numeric := profile.numeric:
            self._fits = _across(values[:, numeric]) > _across(words[:, numeric])
        else:
            self._fits = 2 * self._filled > self._typical
        self.comment &= ~(self._fits & (self._lengths == width) & bool(numeric))
        self._fits &= ~self.comment
        if sheet.separator != "\t":
            self._fits &= self._lengths > max(numeric, default=0)
        self._fits[sure] = True

    def growing(self, has_header: bool | None) -> Steps[Layout]:
        stacks, repeats = yield from self._finding_heads()
        above = [stack for stack in stacks if stack.start <= self._seed.start]
        below = [stack.start for stack in stacks if stack.start > self._seed.start]
        if above and (own_start := self._after_other_table(above[-1].stop)):
            top, named = own_start, bool(has_header)
        elif above:
            stack = above[-1]
            top = stack[headers.header_among([self._row(row) for row in stack[:8]], self.profile)]
            named = True
        else:
            top = self._first_row()
            named = bool(has_header) or (self._size == 1 and not self.profile.numeric)
            if top and self.comment[top - 1] and self._is_commented_header(top - 1):
                top, named = top - 1, True
        header = self._header(top) if named and has_header is not False else None
        first = top if has_header is False or not named else self.below_captions(top + 1)
        stop = self._end(first, below[0] if below else self._size, len(above) + len(below) > 1)
        data = np.zeros(len(self._sheet), bool)
        own = data[self._offset : self._offset + self._size]
        own[first:stop] = ~self.comment[first:stop]
        own[repeats] &= has_header is False
        title = " ".join(filter(None, self._row(top - 1))) if self._has_title(top) else ""
        places = range(len(header) if header else self.profile.width)
        ends = (self._offset + top, self._offset + max(stop, top + 1))
        return Layout(header, *ends, data, self.profile.numeric, places, title.strip(" []#*:"))

    def is_head(self, row: int) -> bool:
        return headers.is_names(self._row(row), self.profile) or headers.is_numbered_names(
            self._row(row), self.profile
        )

    def below_captions(self, row: int) -> int:
        while row < self._size - 1 and headers.is_caption(self._row(row), self.profile):
            row += 1
        return row

    def _row(self, row: int) -> Row:
        return self._sheet.row(self._offset + row)

    def _comments(self, worded: Bools) -> Bools:
        """Neither an identifier such as #12 nor a spreadsheet's #N/A is a comment."""
        found = np.zeros(self._size, bool)
        for row in self._sheet.hashed(self._offset, self._offset + self._size) - self._offset:
            cells = self._row(row)
            names_a_column = len(cells) > 1 and " " not in cells[0] + self._sheet.separator
            found[row] = worded[row] and _COMMENT.match(cells[0]) and not names_a_column
        return found

    def _heaviest_run(self, values: Ints) -> range:
        """Of adjacent rows with words in the same columns, leaving aside columns that never hold
        a value. A value outweighs ten words."""
        words = self._words[:, self._values.any(axis=0)]
        changes = (words[1:] != words[:-1]).any(axis=1) | (np.diff(self._lengths) != 0)
        changes |= np.diff(self._filled == 1) & (values[1:] + values[:-1] == 0)
        starts = np.flatnonzero(self._apart | np.append(True, changes))
        weights = (10 * values + self._filled) * np.where(self.comment, 1e-6, 1.0)
        # A lone row shows no consistency.
        sizes = np.diff(starts, append=self._size)
        totals = np.add.reduceat(weights, starts) * np.where(sizes > 1, 1, 0.5)
        best = totals.argmax()
        return range(starts[best], starts[best] + sizes[best])

    def _finding_heads(self) -> Steps[tuple[list[range], list[int]]]:
        """The stacks of adjacent rows of names that each start a table, and the rows that only
        repeat a header, as on a new page."""
        opens = self._apart | np.append(True, ~self._fits[:-1] | (np.diff(self._lengths) != 0))
        opens[self._seed.start] = True
        stacks: list[range] = []
        for count, row in enumerate(np.flatnonzero((opens | ~self._fits) & ~self.comment).tolist()):
            follows = bool(stacks) and stacks[-1].stop == row and not self._apart[row]
            cells = self._row(row)
            may_name = opens[row] if not self.profile.numeric else not self._valued[row]
            if may_name and headers.is_names(cells, self.profile):
                stacks.append(range(stacks.pop().start if follows else row, row + 1))
            elif opens[row] and self._is_numbered_head(row, stacks):
                stacks.append(range(row, row + 1))
            if count % 2048 == 2047:
                yield 1.0
        kept: list[range] = []
        repeats: list[int] = []
        for stack in stacks:
            if kept and self._repeats(stack, kept[-1]):
                repeats += stack[: len(kept[-1])]
            elif self._starts_table(stack, kept[-1] if kept else None):
                kept.append(stack)
        return kept, repeats

    def _is_numbered_head(self, row: int, stacks: list[range]) -> bool:
        """Under a full row of names, numbers are data. After data they are names only if they
        stand apart, and repeat a header or break a column's pattern."""
        cells, full = self._row(row), row and self._filled[row - 1] > min(2, self._typical - 1)
        if stacks and stacks[-1].stop == row and not self._apart[row]:
            if self._filled[row - 1] >= self._typical - 1:
                return False
        elif full and self._fits[row - 1]:
            again = stacks and cells == self._row(stacks[-1].start)
            if not (again or (self._apart[row] and self._clashes(cells))):
                return False
        return headers.is_numbered_names(cells, self.profile)

    def _repeats(self, stack: range, last: range) -> bool:
        """Under a title of its own, after rows of another length, or over the same rows again, a
        header starts another table."""
        start = stack.start
        if self._row(start) != self._row(last.start) or self._has_title(start):
            return False
        if 2 * self._lengths[start - 1] <= self._lengths[start] > 2:
            return False
        again = stack.stop < self._size and self._row(stack.stop)[0] == self._row(last.stop)[0]
        return not (again and self._apart[start])

    def _starts_table(self, stack: range, last: range | None) -> bool:
        """Whether these rows of words are names, and not rows of failed measurements."""
        start, since = stack.start, stack.start - (last.stop if last else 0)
        if last is None and not self._fits[:start].any():
            return True
        rows = [row for row in map(self._row, stack[:8]) if self._is_unlike_data(row)]
        if not rows:
            return False
        row = max(rows, key=headers.variety)
        names = headers.variety(row)
        before = max(
            (self._row(other) for other in (last or ())[:8]), key=headers.variety, default=()
        )
        # Failures repeat one word, where every column has a name of its own.
        own = headers.variety([cell_at(row, place) for place in self.profile.numeric])
        familiar = any(a == b != "" for a, b in zip(row, before, strict=False))
        titled = self._lone[start - 1] and (self._apart[start - 1] or own > 1)
        reshaped = self._lengths[start] != self._lengths[start - 1] and names > 1
        reshaped |= self._swaps_types(stack)
        if self._apart[start] or titled or reshaped or familiar or own > 2:
            return True
        if last is None:
            return names > 1 and since <= min(DETAIL_ROWS, self._size - start)
        return names > headers.variety(before) or (own > 1 and since <= CONSTANT_ROWS)

    def _has_title(self, row: int) -> bool:
        """Whether a word, or a name and its value, stands above this row."""
        if not row or self._fits[row - 1] or self.profile.support(self._row(row - 1)):
            return False
        return bool(self._lone[row - 1] or self._filled[row - 1] == 2 < self._typical)

    def _swaps_types(self, stack: range) -> bool:
        """Whether some column has words on one side of these rows, and values on the other."""
        above, below = (
            slice(max(0, stack.start - 3), stack.start),
            slice(stack.stop, stack.stop + 3),
        )
        return stack.stop < self._size and any(
            (self._words[one].all(axis=0) & self._values[other].all(axis=0)).any()
            for one, other in ((above, below), (below, above))
        )

    def _is_unlike_data(self, row: Row) -> bool:
        distinct = headers.variety(row) > 1 or self.profile.width == 1
        worded = headers.is_names(row, self.profile)
        return distinct and (not worded or 4 * self.profile.support(row) < len(row))

    def _clashes(self, row: Row) -> int:
        """Masked, because few rows then differ, and a cell's form stays the same."""
        return len(self.profile.clashes(masked(CELL_BREAK.join(row)).split(CELL_BREAK)))

    def _after_other_table(self, first: int) -> int:
        """Where the heaviest run's paragraph starts, if the one under the nearest names is unlike
        it. Otherwise 0."""
        starts = first + np.flatnonzero(self._apart[first : self._seed.start + 1])
        if not len(starts) or starts[0] - first < 3:
            return 0
        upper = range(first, starts[0])
        wider = np.median(self._filled[upper]) > 2 * self._typical
        unlike = wider or not any(self.profile.support(self._row(row)) for row in upper[:20])
        return int(starts[-1]) if unlike else 0

    def _first_row(self) -> int:
        """Of a table without a row of names."""
        first = self._seed.start
        for row in np.flatnonzero(~self._fits[:first] | (self._filled[:first] < 3))[::-1].tolist():
            cells = self._row(row)
            detail = len(cells) < self.profile.width or self._lone[row] or self.comment[row]
            if (detail or self._clashes(cells)) and not self._has_data_above(row):
                return row + 1
        return 0

    def _has_data_above(self, row: int) -> bool:
        nearest = range(max(0, row - 3), row + 1)
        return any(
            self._fits[other]
            and 2 * self._filled[other] > self._typical
            and (self.profile.width > 2 or not self._clashes(self._row(other)))
            for other in nearest
        )

    def _is_commented_header(self, row: int) -> bool:
        names = headers.aligned(self._row(row), self.profile, self._sheet.separator)
        fits = bool(names and len(names) == self.profile.width and names[0])
        return fits and headers.is_names(names or (), self.profile) and self.profile.width > 1

    def _header(self, row: int) -> Row | None:
        written: Row = self._sheet.whole_row(self._offset + row)
        if row and not self._apart[row]:
            upper = self._sheet.whole_row(self._offset + row - 1)
            written = headers.merged(upper, written, self.profile)
        return headers.aligned(written, self.profile, self._sheet.separator)

    def _end(self, first: int, limit: int, stacked: bool) -> int:
        """Below the last paragraph that is like the data, less the remarks that close it."""
        stop = min(max(first, self._seed.stop), limit)
        for paragraph in self._paragraphs_upwards(stop, limit):
            if self._is_data(paragraph):
                stop = paragraph.stop
                break
        while stop > max(first, self._seed.start + 1) and self._is_remark(stop - 1, stacked):
            stop -= 1
        return stop

    def _paragraphs_upwards(self, start: int, stop: int) -> Iterator[range]:
        starts = start + np.flatnonzero(self._apart[start:stop])
        edges = dict.fromkeys([stop, *starts[::-1].tolist(), start])
        return (range(upper, lower) for lower, upper in pairwise(edges))

    def _is_data(self, paragraph: range) -> bool:
        rows = slice(paragraph.start, paragraph.stop)
        full = self._fits[rows] & (2 * self._filled[rows] > self._typical)
        if not self._apart[paragraph.start] or 2 * full.sum() > len(paragraph):
            return True
        first = [self._row(row) for row in paragraph[:3]]
        named = self.profile.worded[:1] == [0] and any(self.profile.support(r[:1]) for r in first)
        return named or all(2 * self.profile.support(row) > max(2, self._typical) for row in first)

    def _is_remark(self, row: int, stacked: bool) -> bool:
        cells = self._row(row)
        if self.comment[row] or re.match(r"[(\[]\d+ rows", " ".join(cells[:2])):
            return True
        short = len(cells) < self.profile.width
        out_of_place = self._lone[row] and (stacked or bool(self.profile.clashes(cells)))
        return bool(short or out_of_place) and not self.profile.support(cells)


def _across(marks: Bools) -> Ints:
    """The count in each row."""
    return marks.view(np.uint8).sum(axis=1, dtype=np.int16)
