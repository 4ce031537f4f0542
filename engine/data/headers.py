"""The rows above the data that name its columns, or give their units."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise, zip_longest

from engine.data.cells import is_date, is_value, is_word, read_number
from engine.data.profiles import Profile
from engine.data.sheets import SPACES, Row, cell_at

_UNIT = re.compile(
    r"[(\[].*[)\]]|.*[%°].{0,2}|\w{1,5}/\w{1,5}|units?|a\.?u\.?|[-=:+_]+"
    r"|[kcdmµμun]?(?:[gmlsv]|mol|hz|pa)[23²³]?"
    r"|min|sec|h|hours|days|years|yrs?|counts?|ppm|ppb|bpm|mmhg|usd|eur|lbs?|in|deg|[$€£]",
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(r"(?:column|col|field|spalte|var|[vxf]) ?\d+|[a-z]", re.IGNORECASE)


def is_names(row: Row, profile: Profile) -> bool:
    """Whether a row has words, and few numbers, over the columns of numbers."""
    width, numeric = profile.width, profile.numeric
    # R writes no name above its row names. A lone phrase is rather a title.
    if len(row) == width - 1 > 0 and (len(row) > 1 or (len(numeric) == 1 and " " not in row[0])):
        row = ["", *row]
    if not numeric:
        return variety(row) >= 0.75 * len(profile.worded) and 2 * profile.support(row) < len(row)
    cells = [cell_at(row, place) for place in numeric]
    words = sum(is_word(cell) or cell == "Na" for cell in cells)  # Sodium is no gap.
    spans = width == 1 or sum(map(bool, row)) > 1 or (len(row) == width and not row[0])
    return spans and words > 0 and words > sum(map(is_value, cells)) and 2 * words >= len(cells)


def is_numbered_names(row: Row, profile: Profile) -> bool:
    """Whether a row names the columns by values, such as years, wavelengths or dates: they run in
    order, as names do, and are unlike the values beneath them."""
    if len(profile.clashes(row) & set(filter(is_value, row))) > max(1, len(profile.numeric) / 2):
        return profile.support(row) == 0
    numbers = {place: read_number(cell_at(row, place)) for place in profile.numeric}
    names = {place: number.value(".") for place, number in numbers.items() if number}
    steps = [after - before for before, after in pairwise(names.values())]
    if not steps or len(set(names.values())) < len(names) or len(profile.rows) < 3:
        return False
    in_order = min(steps) > 0 or max(steps) < 0
    even = in_order and max(steps) - min(steps) < 1e-6
    titled = any(is_word(cell) for cell in profile.clashes(row)) or any(
        not cell_at(row, place) and all(cell_at(other, place) for other in profile.rows)
        for place in profile.worded[:1]
    )
    if not in_order and not any(map(is_word, row)):
        return False
    below = {place: profile.numbers[place] for place in names}

    def stands_out(place: int) -> bool:
        values = below[place]
        only_whole = names[place].is_integer() and not any(map(float.is_integer, values))
        if not values or (in_order and only_whole):
            return True
        span = max(values) - min(values)
        return not min(values) - 2 * span <= names[place] <= max(values) + 2 * span

    odd = sum(map(stands_out, names))
    whole = all(value.is_integer() for value in names.values())
    # Even steps come by chance only where the columns hold few different values.
    fine = profile.different_values > 20
    counting = len(names) > 3 or (whole and (titled or min(names.values()) == 0))
    years = in_order and len(names) > 2 and all(map(_is_year, names.values()))
    return (
        (even and counting and (fine or odd > 0))
        or (years and not all(_is_year(value) for values in below.values() for value in values))
        or (in_order and titled and len(names) > 2 and 2 * odd >= len(names))
        or ((whole or len(names) > 4) and odd == len(names))
    )


def _is_year(value: float) -> bool:
    return value.is_integer() and 1900 <= value <= 2100


def header_among(rows: Sequence[Row], profile: Profile) -> int:
    """Which of these adjacent rows of words names the columns best."""
    # Exports put the names first, then units and descriptions. Over two columns of numbers the
    # upper row is as likely to be a detail, such as the operator's name.
    width = len(profile.numeric) + len(profile.worded)
    first_wins = width > 2 or len(profile.numeric) == 1

    def score(place: int) -> tuple[float, ...]:
        row = rows[place]
        names = [cell for cell in row if not is_value(cell) and not cell.rstrip().endswith(":")]
        title = width == 1 and " " in row[0].strip() and place < len(rows) - 1
        return (
            not is_units(row, profile),
            width < 3 or all(cell_at(row, across) for across in profile.numeric),
            min(variety(names), profile.width) - title,
            -profile.support(row),
            not all(map(_PLACEHOLDER.fullmatch, row)) or len(profile.numeric) == 1,
            -place if first_wins else place,
        )

    return max(range(len(rows)), key=score)


def is_caption(row: Row, profile: Profile) -> bool:
    """Whether a row between the names and the data gives units or descriptions. In doubt it is
    data, so that a word in it is refused and not dropped."""
    cells = [cell for place in profile.numeric if (cell := cell_at(row, place).strip())]
    if profile.support(row) or any(map(is_date, cells)):
        return False
    if is_units(row, profile):
        return True
    clashing = [cell for cell in cells if cell in profile.clashes(row)]
    unnamed = profile.worded and not any(cell_at(row, place) for place in profile.worded)
    described = variety(clashing) > 1 and not any(map(is_value, clashing))
    # Survey tools put each question under its column's name.
    questions = not cells and len(profile.clashes(row)) > max(2, len(profile.worded) / 2)
    return bool((clashing and unnamed) or described or questions)


def is_units(row: Row, profile: Profile) -> bool:
    cells = [cell.strip() for place in profile.numeric if (cell := cell_at(row, place))]
    words = [cell for cell in cells if is_word(cell)] or cells
    units = [word for word in words if _UNIT.fullmatch(word) and word.casefold() != "n/a"]
    named = any(is_word(cell_at(row, place)) for place in profile.worded)
    return 2 * len(units) > len(words) and not (named and not any(map(is_word, cells)))


def merged(upper: Row, lower: Row, profile: Profile) -> Row:
    """Names that repeat, joined to the merged cells above, which stand over their first only."""
    own = [cell_at(lower, place) for place in profile.numeric]
    if variety(upper) < 2 or variety(own) == len(own):
        return lower
    pairs = [(a.strip(), b.strip()) for a, b in zip_longest(upper, lower, fillvalue="")]
    groups: Iterator[str] = accumulate((a for a, _ in pairs), lambda last, above: above or last)
    return [
        f"{group} {below}".strip() if below else above
        for group, (above, below) in zip(groups, pairs, strict=True)
    ]


def variety(row: Row) -> int:
    return len({cell.strip() for cell in row} - {""})


def aligned(header: Row, profile: Profile, separator: str) -> Row | None:
    """The header with one name a column, or None if its words cannot be shared out."""
    names, body, width = list(header), profile.rows, profile.width
    if names[0] in ("#", "%") and len(names) > width:
        del names[0]
    names[0] = re.sub(r"^# (?!of )", "", names[0])
    if separator == SPACES and len(names) > width:
        names = re.sub(r"\0(?=[(\[])", " ", "\0".join(names)).split("\0")  # Mass (g)
        return names if len(names) == width else None
    # R and pandas write no name above their row names.
    firsts, lasts = [row[0] for row in body], [row[-1] for row in body]
    if len(names) == width - 1 and len(set(firsts)) == len(firsts) and any(lasts):
        has_points = any("." in cell for row in body for cell in row[1:20])
        split_at_decimal_commas = separator == "," and "".join(lasts).isdigit() and not has_points
        identify = all(first.isdigit() or is_word(first) for first in firsts)
        if identify and not split_at_decimal_commas:
            return ["", *names]
    return names
