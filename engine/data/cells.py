"""What one cell says: a gap, a number in somebody's notation, an interval, a date or a word."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

Mark = Literal[".", ","]

# Stands between cells that are packed into one string.
CELL_BREAK = "\0"
MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "n.a", "#n/a", "#na", "#nv", "<na>", "nan", "-nan", "nat", "null"}
    | {"none", "nil", "missing", "(missing)", "(blank)", "unknown", "not available", "no data"}
    | {"k.a.", "#null!", "\\n", "-", "--", "---", "?", "."}
)
_SIGNS = str.maketrans("−‐‑‒–—’", "------'", "\u200b\u200e\u200f\ufeff")
_NUMBER = re.compile(
    r"(?P<bracket>\()?(?P<sign>[+-])? ?(?P<currency>[$€£¥])? ?(?P<late_sign>-)?"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,']| (?=[0-9]{3}))*)"
    r"(?:(?:[eE]|[dD](?=[+-]))(?P<exponent>[+-]?[0-9]+))?"
    r"(?P<end_sign>-)?"
    r"(?P<unit> ?(?:[%‰$€£¥]|°[CF]?)| [^\W\d][\w/%.]{0,11}"
    r"|(?:[kcmμnp]?[gm]|[mμn][lLsMVA]|min|k?(?:Da|Hz|Pa|bp))(?:/[^\W\d]+)?)?(?(bracket)\))"
)
# Most cells, and none in which the point could separate thousands.
_PLAIN = re.compile(r"-?([0-9]{1,30}(?:\.(?:[0-9]{1,2}|[0-9]{4,30}))?)")
_WITH_POINT = re.compile(
    r"(?:[0-9]*|[1-9][0-9]{0,2}(?:(?:,[0-9]{2})*(?:[, '][0-9]{3})+))(?:\.[0-9]*)?"
)
_WITH_COMMA = re.compile(r"(?:[0-9]*|[1-9][0-9]{0,2}(?:[. '][0-9]{3})+)(?:,[0-9]+)?")
# English, German, French, Spanish, Italian and Dutch.
_MONTH = (
    r"(?:jan|ene|gen|f[eé][bv]|m[aä]r|mr[zt]|a[pbv]r|ma[yig]|mei|ju[nli]|giu|lug|aug|ao[uû]|ago"
    r"|se[pt]|o[ckt]t|nov|d[eéi][cz])[a-zé]*\.?"
)
_TIME = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m|z|utc|[+-]\d\d:?\d\d)?"
_DATE = re.compile(
    rf"(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?([-/.])\d\d?\1(?:\d{{4}}|\d\d)|\d{{4}}-\d\d"
    rf"|\d\d?[-. ]*{_MONTH}(?:[-, ]*\d{{2,4}})?|{_MONTH}[- ]\d{{1,4}}(?:,? \d{{4}})?)"
    rf"(?:[t, ]+{_TIME})?|{_TIME}"
)
# Spreadsheets' ways to keep a number as text, and a power of ten as people print it.
_KEPT_AS_TEXT = re.compile(r"^'|^=\"(.*)\"$")
_TIMES_TEN = re.compile(r" ?[x×·*] ?10\^")
# 5.395(8) and 2.5 ± 0.1.
_STATED_ERROR = re.compile(r"(?<=\d)(?:\(\d{1,3}\)| ?(?:±|\+/-) ?[.,\d]+)")
_INTERVALS = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(?:<=?|≤|under |below |less than ) ?(?P<upper>.+)",
        r"(?:>=?|≥|over |above |more than ) ?(?P<lower>.+)",
        r"(?P<lower>\d\d+) ?(?:\+|or more|and over)",
        r"(?P<lower>.*?\d%?) ?(?:-<?| to ) ?(?P<upper>.+)",
        r"[\[(](?P<lower>[^,;]+)[,;] ?(?P<upper>[^,;]+)[\])]",
    )
)
_DILUTION = re.compile(r"(?<![\d.,:/])1 ?[:/] ?(?=\d[\d.,]*$)")
# What stands where a measurement failed: <LOD, ~5, #DIV/0!, inf, n.d.
_FAILED = re.compile(r"[<>≤≥~≈].+|#[\w/]+[!?]|[+-]?inf|n\.? ?d\.?", re.IGNORECASE)
_ONES = bytes.maketrans(b"\x01023456789", b"0111111111")
_LONGEST_NUMBER = 400


@dataclass(frozen=True)
class Notation:
    """How a column writes numbers."""

    mark: Mark = "."
    grouped: bool = False  # the other mark is known to separate thousands
    unit: str = ""
    proven: bool = False  # some of its cells can be read only with `mark`
    dilution: float = 0.0  # the factor between steps, if it holds dilutions such as 1:40


class Number(NamedTuple):
    """A cell's value under each decimal mark, None where that mark makes no sense of it."""

    with_point: float | None
    with_comma: float | None
    unit: str
    digits: str
    doubtful_sign: bool = False  # (40.9) and 3- are read as negative, but need not be

    @property
    def ambiguous(self) -> bool:
        return None not in self[:2] and self.with_point != self.with_comma

    def value(self, mark: Mark) -> float:
        readings = self[:2] if mark == "." else self[1::-1]
        return next(value for value in readings if isinstance(value, float))


class Interval(NamedTuple):
    """None is an open end."""

    lower: Number | None
    upper: Number | None


def folded(text: str) -> str:
    """`text` without differences of case, spacing and Unicode form."""
    return " ".join(_tidy(text).casefold().replace("_", " ").split())


def is_missing(cell: str) -> bool:
    return _tidy(cell).casefold() in MISSING


def is_date(cell: str) -> bool:
    return len(cell) < 50 and _DATE.fullmatch(_tidy(cell).casefold()) is not None


@lru_cache(maxsize=4096)
def is_value(cell: str) -> bool:
    """A number, an interval or a date, or what an instrument writes in place of one."""
    text = _tidy(cell)
    if any(map(str.isdigit, text)) and (
        read_number(cell) or is_date(cell) or read_interval(cell) or read_number(undiluted(text))
    ):
        return True
    return _FAILED.fullmatch(text) is not None


def is_word(cell: str) -> bool:
    return not is_missing(cell) and not is_value(cell)


def states_error(text: str) -> bool:
    return ("(" in text or "±" in text or "/" in text) and bool(_STATED_ERROR.search(text))


def undiluted(cell: str) -> str:
    """1:40 as 40, and <1:10 as <10."""
    return _DILUTION.sub("", cell.strip())


def read_interval(cell: str) -> Interval | None:
    """<0.1, >1000, 65+, 18-20, 18 to 20 or (18,20]. The ends may be in either order."""
    text = _tidy(cell)
    for pattern in _INTERVALS if len(text) < 60 else ():
        if match := pattern.fullmatch(text):
            ends = {side: read_number(end) for side, end in match.groupdict().items()}
            if all(end and not end.doubtful_sign for end in ends.values()):
                return Interval(ends.get("lower"), ends.get("upper"))
    return None


@lru_cache(maxsize=4096)
def read_number(cell: str) -> Number | None:
    if plain := _PLAIN.fullmatch(cell):
        return Number(float(cell), None if "." in cell else float(cell), "", plain[1])
    # Unicode's compatibility form would turn 10² into 102.
    if len(cell) > _LONGEST_NUMBER or (
        re.search(r"\d[^\x00-\x7f]", cell) and _has_raised_digit(cell)
    ):
        return None
    text = _tidy(cell)
    match = _NUMBER.fullmatch(text) or _NUMBER.fullmatch(
        _STATED_ERROR.sub("", _TIMES_TEN.sub("e", _KEPT_AS_TEXT.sub(r"\1", text)))
    )
    if match is None or (match["unit"] and match["digits"].endswith(".")):  # 2. Mai
        return None
    signs = [match[name] for name in ("bracket", "sign", "late_sign", "end_sign") if match[name]]
    if len(signs) > 1:
        return None
    digits = match["digits"]
    sign = "-" if signs and signs != ["+"] else ""

    def reading(pattern: re.Pattern[str], mark: str) -> float | None:
        if not pattern.fullmatch(digits):
            return None
        plain = re.sub(f"[^0-9{mark}]", "", digits).replace(",", ".")
        return float(f"{sign}{plain}e{match['exponent'] or 0}")

    with_point, with_comma = reading(_WITH_POINT, "."), reading(_WITH_COMMA, ",")
    if match["exponent"] and with_point is not None and with_comma is not None:
        # Nobody groups thousands in front of an exponent.
        with_point, with_comma = (None, with_comma) if "," in digits else (with_point, None)
    if with_point is None and with_comma is None:
        return None
    unit = (match["currency"] or "") + (match["unit"] or "").strip()
    # Accountants write (2) or 2,50- for a loss. Others mean an estimate, or a grade.
    doubtful = bool(match["bracket"] or (match["end_sign"] and digits.isdigit()))
    return Number(with_point, with_comma, unit, digits, doubtful and unit not in tuple("$€£¥"))


def masked(cells: str) -> str:
    """Packed cells with every digit but a leading zero made 1, so that few differ."""
    marked = (CELL_BREAK + cells).replace("\x000", "\0\1").replace("\0-0", "\0-\1")
    return marked.encode(errors="replace").translate(_ONES).decode()[1:].replace("11^", "10^")


def _has_raised_digit(cell: str) -> bool:
    return any(unicodedata.category(letter) == "No" for letter in cell)


def _tidy(cell: str) -> str:
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).translate(_SIGNS)
    return cell.strip()
