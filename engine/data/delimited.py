"""Text cut into rows of cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, compress, count, islice, repeat
from operator import itemgetter

from engine.data.cells import CELL_BREAK, is_value, is_word, masked, read_number
from engine.data.sheets import BATCH_ROWS, MAX_COLUMNS, SPACES, Grid, Packed, Row
from engine.errors import InputError

ONE_COLUMN = "\0"
# Columns lined up by eye, with any number of tabs or with two spaces or more.
GAPS = "\x1f"

MAX_LINE = 500_000

_PIECE = 2**18
_LINE_END = re.compile(r"\r\n|\n|\r")
_GAP = re.compile(r"[ \t]*\t[ \t]*| {2,}")
_RULE = re.compile(r"```\w*|[-=_*~]{4,}|[-=+]*[-=]\+[-=+]*")
_MARKUP = re.compile(r'(?i)\s*(?:<(?:!doctype|html|table|\?xml)|\[?\s*\{\s*"[^"\n]*"\s*:)')
# Spreadsheets copy a cell such as "big" one between tabs, just as it is.
_LITERAL_QUOTES = re.compile(r'(?:^|\t)"[^"\t]*"[^"\t\r\n]')
_QUOTED = re.compile(r'(?:^|(?<=[,;\t|]))"(?:[^"]|"")*+"(?=[,;\t|\r\n]|$)', re.MULTILINE)
_HEAD_LINES = 20_000
_WINDOW_LINES = 40
_WINDOW_LETTERS = 50_000


def text_grid(text: str, name: str, pasted: bool) -> Grid:
    if _MARKUP.match(text[:1000]):
        raise InputError(
            f"{name} is HTML, XML or JSON, not a table. Open it in a spreadsheet, and save it "
            "as xlsx or CSV."
        )
    size = max(1, text.count("\n", 0, _PIECE)) * max(1, len(text) / _PIECE)
    return _grid(_lines(text, name), int(size), name, pasted)


def unwrapped(grid: Grid, name: str) -> Grid:
    """A spreadsheet that expects another separator puts each whole line of a CSV into one cell."""
    first = list(next(grid.batches, []))
    batches = chain([first], grid.batches)
    filled = [row for row in first if any(row)]
    lines = [row[0] for row in filled if not any(row[1:]) and is_word(row[0])]
    whole = [line for line in lines if any(map(read_number, re.split("[,;\t]", line[:500])))]
    if len(lines) < len(filled) or 2 * len(whole) <= len(filled):
        return replace(grid, batches=batches)
    rows = chain.from_iterable(batches)
    return _grid((";".join(filter(None, row)) for row in rows), grid.size, name, pasted=False)


def _grid(lines: Iterator[str], size: int, name: str, pasted: bool) -> Grid:
    first = list(islice(lines, _HEAD_LINES))
    # A remark's quotation marks need not close. The last remark may hold the column names.
    for place in [place for place, line in enumerate(first) if line.startswith("# ")][:-1]:
        first[place] = first[place].replace('"', "'")
    head = [line for line in _records(first) if line.strip() and line[0] != "#"]
    declared = re.fullmatch(r'"?sep=([^"])"?\s*', head[0]) if head else None
    if declared:
        first[first.index(head[0])] = ""
    separator = declared[1] if declared else _separator(head, pasted)
    quoted = separator != "\t" or not any(_LITERAL_QUOTES.search(h) for h in head if '"' in h)
    return Grid(_batches(chain(first, lines), separator, quoted, name), size, separator)


def _records(lines: list[str]) -> list[str]:
    """The lines, joined where a quoted cell runs on to the next."""
    if not any(line.count('"') % 2 for line in lines):
        return lines
    return _QUOTED.sub(lambda cell: " ".join(cell[0].splitlines()), "".join(lines)).splitlines(True)


def _lines(text: str, name: str) -> Iterator[str]:
    return chain.from_iterable(io.StringIO(piece, newline="") for piece in _pieces(text, name))


def _pieces(text: str, name: str) -> Iterator[str]:
    """Whole lines, a few at a time: no single call is long enough to freeze other threads."""
    start = 0
    while start < len(text):
        furthest = start + _PIECE + MAX_LINE
        line_end = _LINE_END.search(text, start + _PIECE, furthest)
        if line_end is None and furthest < len(text):
            number = text.count("\n", 0, start + _PIECE) + 1
            raise InputError(
                f"Line {number} of {name} is past the limit of {MAX_LINE:,} characters."
            )
        end = line_end.end() if line_end else len(text)
        yield text[start:end].replace("\0", "").replace("\ufeff", "").replace("\x1a", "")
        start = end


def _cut(lines: Iterable[str], separator: str, quoted: bool = True) -> Iterator[Row]:
    if separator == SPACES:
        lines = (line.replace("\t", " ").strip() for line in lines)
    elif separator == GAPS:
        lines = (_GAP.sub(GAPS, line.strip()) for line in lines)
    quote = '"' if quoted else None
    # Without `strict`, one stray quote would swallow the rows below it.
    return csv.reader(
        lines, delimiter=separator, quotechar=quote, skipinitialspace=True, strict=True
    )


def _batches(
    lines: Iterator[str], separator: str, quoted: bool, name: str
) -> Iterator[list[Row] | Packed]:
    for first in count(1, BATCH_ROWS):
        taken = list(islice(lines, BATCH_ROWS))
        if first > 1 and (whole := _packed(taken, separator)):
            yield whole
            continue
        batch: list[Row] = []
        try:
            batch += islice(_cut(chain(taken, lines), separator, quoted), BATCH_ROWS)
        except csv.Error as error:
            raise InputError(
                f"Row {first + len(batch)} of {name} has a quotation mark that does not close at "
                f"the end of its cell, or a cell of over {csv.field_size_limit():,} characters."
            ) from error
        if not batch:
            return
        if first == 1 or len(batch) < BATCH_ROWS:
            batch = [[] if len(r) == 1 and _RULE.fullmatch(r[0].strip()) else r for r in batch]
        yield batch


def _packed(lines: list[str], separator: str) -> Packed | None:
    """Lines without quotes are cut all at once, three times as fast as one by one."""
    text = "\n" + "".join(lines)
    if len(lines) < BATCH_ROWS or separator in (SPACES, GAPS) or '"' in text:
        return None
    if len(text) > (limit := csv.field_size_limit()) and max(map(len, lines)) > limit:
        return None
    text = text.replace("\r\n", "\n") if "\r" in text else text
    for mark in ("\n", separator) if " " in text else ():
        text = re.sub(f"{re.escape(mark)} +", mark.replace("\\", r"\\"), text)
    if "\r" in text or not text.endswith("\n"):
        return None
    text, filled = text[:-1], None
    if re.search(f"\n[{re.escape(separator)}]*+(?:\n|$)", text):
        rows = text.split("\n")[1:]
        filled = list(map(bool, map(str.strip, rows, repeat(separator))))
        text = "\n".join(["", *compress(rows, filled)])
    size = sum(filled) if filled else BATCH_ROWS
    # Each row's first cell keeps its line end, which shows whether all are equally long.
    cells = text.replace("\n", f"{separator}\n").split(separator)
    width, rest = divmod(len(cells) - 1, size or 1)
    if rest or not 0 < width <= MAX_COLUMNS:
        return None
    if (firsts := "".join(cells[1::width])).count("\n") != size:
        return None
    others = (CELL_BREAK.join(cells[place::width]) for place in range(2, width + 1))
    return Packed([firsts[1:].replace("\n", CELL_BREAK), *others], filled)


def _separator(head: Sequence[str], pasted: bool) -> str:
    """Judged where the text is most like a table, since other matter may surround the table."""
    wanted = min(_WINDOW_LINES, max(3, _WINDOW_LETTERS // max(map(len, head), default=1)))
    third = len(head) // 3
    ends = sorted({min(len(head), third + wanted), max(2 * third, wanted), len(head)})
    windows = (range(max(third, end - wanted), min(end, len(head))) for end in ends)
    return max((_judged(head, window, pasted) for window in windows), key=itemgetter(0))[1]


def _judged(head: Sequence[str], window: range, pasted: bool) -> tuple[float, str]:
    """The separator that cuts these lines into equally many cells, with values among them, and
    the strength of the evidence."""
    near = head[max(0, window.start - 10 * _WINDOW_LINES) : window.stop]
    near = [line for line in near if not _RULE.fullmatch(line.strip())]
    lines = [line for line in head[window.start : window.stop] if not _RULE.fullmatch(line.strip())]
    if _is_one_column(head, lines, pasted):
        return len(lines), ONE_COLUMN
    counts = {separator: _count_values(lines, separator) for separator in "\t;|, "}
    if counts[SPACES][1] > 0.9:
        del counts[","]  # decimal commas between spaces
    if near and all(line.rstrip().endswith(";") and '"' not in line for line in near):
        return len(lines), ";"
    # Prose has spaces and numbers too, so words alone can settle any other separator.
    fallback = max(",;\t", key="".join(lines).count)
    if counts.get(fallback, (0, 0, 0))[2] == 1 and counts[SPACES][2] < 1:
        del counts[SPACES]
    separator = next((mark for mark, count in counts.items() if count[0]), fallback)
    values, share, evenness = counts.get(separator, (0, 0, 0))
    lined_up = separator in ("\t", SPACES) and _is_lined_up(near, separator)
    strength = values * share + (evenness * len(lines) / 2 if separator != SPACES else 0)
    return strength, GAPS if lined_up else separator


def _is_lined_up(head: Sequence[str], separator: str) -> bool:
    """Whether only gaps cut the data, and the line above it, into equally many cells."""
    cells = [_GAP.split(line.strip()) for line in head]
    first = next((place for place, row in enumerate(cells) if any(map(read_number, row[:9]))), 0)
    first = max(first - 1, 0)
    plain = [line.split(separator.strip(" ") or None) for line in head[first:]]
    widths = set(map(len, cells[first:]))
    return len(widths) == 1 and widths != {1} and len(set(map(len, plain))) > 1


def _is_one_column(head: Sequence[str], lines: Sequence[str], pasted: bool) -> bool:
    numbers = [line for line in lines if is_value(line) and not re.search(r"\d \d", line)]
    units = {number.unit for number in map(read_number, numbers) if number}
    if 2 * len(numbers) <= len(lines) or len(units - {""}) > 1:
        return False
    # Under a single name, 1,5 is one number; under two names it is two.
    if names := [line for line in head[: head.index(numbers[0])] if is_word(line)]:
        return not re.search("[,;\t|]", names[-1])
    endings = [line.strip().partition(",")[2] for line in numbers]
    if 2 * sum(map(bool, endings)) < len(numbers):
        return True
    if len(numbers) < len(lines) or not all(re.fullmatch(r"\d*", end) for end in endings):
        return False
    # Spreadsheets paste two columns with a tab, and no whole number is written as 05.
    return pasted or any(re.match(r"0\d|$", end) for end in endings)


def _count_values(lines: Sequence[str], separator: str) -> tuple[int, float, float]:
    """In the rows of the commonest width: the number of values, their share of the cells, and
    these rows' share of all. Nothing counts unless the separator cuts most rows."""
    rows: list[Row] = []
    for line in lines:
        with suppress(csv.Error):
            rows += _cut([line], separator)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if 2 * widths.total() <= len(rows):
        return 0, 0, 0
    width, count = widths.most_common(1)[0]
    cells = [cell for row in rows if len(row) == width for cell in row[:50]]
    values = sum(map(is_value, masked(CELL_BREAK.join(cells)).split(CELL_BREAK)))
    return values, values / len(cells), count / len(rows)
