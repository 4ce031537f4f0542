"""Damaged and odd inputs of every kind. Each function makes one from a seeded generator."""

import io
import json
import re
import zipfile

import numpy as np
import xlsxwriter

from tests.engine.data.test_formats import FILES, fcs_content

ODD_CELLS = (
    *("", "NA", "0", "-1", "1e308", "-1e308", "1e-320", "1e150", "9" * 30, "-999", "inf", "nan"),
    *("<0", ">0", "<1e300", "<-5", "5-2", "2-2", "0 to 1e200", "(1,]", "[0,0]", "65+", "<", "≤3"),
    *(
        "1:0",
        "1:1e9",
        "<1:10",
        "1:40",
        "1/3",
        "1,234",
        "1.234,5",
        "(4)",
        "3-",
        "5%",
        "2 mg",
        "1e400",
    ),
    *("2024-02-30", "10:15", "Total", "Mean", "n", "#DIV/0!", "yes", "٣", "²", '"', "#", "=1"),
)
ODD_NUMBERS = ("0", "-1", "1", "3", "255", "70000", "4294967295", "9" * 20, "1e9", "nan", "", "x")
ODD_JSON = (None, True, -1, 0, 1e308, -1e308, 1e-320, 10**30, 0.5, "inf", "nan", "", [], [[]], {})
NAMES = ("x", "mass", "ID", "count", "n", "Time", "class", "year", "lower", "upper", "", "x")


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def column(rng, n):
    steps, normal = np.arange(n), rng.normal(50, 10, n).round(2)
    kinds = (
        lambda: normal,
        lambda: steps,
        lambda: 10 * steps + 10,
        lambda: rng.poisson(pick(rng, (0.1, 4, 40)), n),
        lambda: rng.integers(1, 6, n),
        lambda: rng.choice(["never", "sometimes", "always"], n),
        lambda: [f"{10 * step}-{10 * step + 9}" for step in steps],
        lambda: [f"({step},{step + 1}]" for step in steps % 7],
        lambda: ["<45" if x < 45 else ">60" if x > 60 else x for x in normal],
        lambda: [f"1:{10 * 2**power}" for power in rng.integers(7, size=n)],
        lambda: [pick(rng, ODD_CELLS)] * n,
        lambda: rng.choice([pick(rng, ODD_CELLS) for _ in range(3)], n),
    )
    return list(map(str, pick(rng, kinds)()))


def rows(rng, width=None):
    """Numbers, items, intervals, titres and frequencies, with some cells and rows spoilt."""
    n, width = pick(rng, (1, 2, 5, 12, 40, 40, 600)), width or rng.integers(1, 5)
    table = [[pick(rng, NAMES) for _ in range(width)]]
    table += map(list, zip(*(column(rng, n) for _ in range(width)), strict=True))
    for _ in range(rng.integers(4)):
        pick(rng, table)[rng.integers(width)] = pick(rng, ODD_CELLS)
    for _ in range(rng.integers(3)):
        odd = [pick(rng, ODD_CELLS) for _ in range(rng.integers(width + 2))]
        table.insert(rng.integers(len(table) + 1), pick(rng, ([], [], table[0], odd)))
    return table


def text(rng, table=None):
    separator = pick(rng, ",,;;\t\t |")
    return "\n".join(map(separator.join, table or rows(rng))).encode()


def damaged(rng, content):
    """Cut short, or with some bytes changed. Sizes and offsets are mostly near the start."""
    found = bytearray(content[: rng.integers(8, len(content))] if rng.random() < 0.1 else content)
    for _ in range(rng.integers(1, 5)):
        place = int(len(found) * rng.random() ** 2)
        found[place : place + 1] = [pick(rng, (0, 1, 127, 128, 255, rng.integers(256)))]
    return bytes(found)


def with_odd_numbers(rng, content):
    for _ in range(rng.integers(1, 4)):
        if numbers := list(re.finditer(rb"\d+", content)):
            start, stop = pick(rng, numbers).span()
            content = content[:start] + pick(rng, ODD_NUMBERS).encode() + content[stop:]
    return content


def fcs(rng):
    events = rng.normal(1000, 900, (20, 3))
    events[0, 0] = pick(rng, (1.0, np.nan, np.inf, 3e38))
    spillover = "2,A,B,1,0.25,0.05,1"
    content = fcs_content(events, ["A", "B", "Time"], SPILLOVER=spillover, P1G=2, TIMESTEP=0.01)
    if rng.random() < 0.3:
        return damaged(rng, content)
    keywords = (
        content[58:1024].rstrip().replace(b"/F/", pick(rng, (b"/F/", b"/I/", b"/D/", b"/A/")))
    )
    keywords = with_odd_numbers(rng, keywords)
    return (
        content[:18]
        + b"%8d" % (57 + len(keywords))
        + content[26:58]
        + keywords.ljust(966)
        + content[1024:]
    )


def _rezipped(rng, content):
    """With one of its parts spoilt or left out."""
    source, file = zipfile.ZipFile(io.BytesIO(content)), io.BytesIO()
    parts = [
        name for name in source.namelist() if re.search("sheet|book|content|style|String", name)
    ]
    spoilt = pick(rng, parts + [name for name in parts if re.search("sheet1|content", name)] * 4)
    with zipfile.ZipFile(file, "w") as archive:
        for name in source.namelist():
            if name != spoilt:
                archive.writestr(name, source.read(name))
            elif rng.random() < 0.95:
                spoil = pick(rng, (damaged, with_odd_numbers, with_odd_numbers))
                archive.writestr(name, spoil(rng, source.read(name)))
    return file.getvalue()


def xlsx(rng):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        sheet, dated = book.add_worksheet(), book.add_format({"num_format": "yyyy-mm-dd"})
        sheet.write_row(0, 0, ["name", "mass", "day"])
        for row in range(1, 12):
            sheet.write_row(row, 0, [f"S{row}", rng.normal()])
            sheet.write_number(row, 2, 45_000 + row, dated)
    return pick(rng, (damaged, _rezipped, _rezipped, _rezipped))(rng, file.getvalue())


def ods(rng):
    return _rezipped(rng, (FILES / "assay.ods").read_bytes())


def xls(rng):
    return damaged(rng, (FILES / "assay.xls").read_bytes())


def survey(rng):
    return damaged(rng, (FILES / pick(rng, ("survey.sav", "survey.dta"))).read_bytes())


def saved_mixture(rng, sound: str):
    """With one value replaced, repeated or removed, at any depth."""
    node = root = json.loads(sound)
    while True:
        key = pick(rng, list(node) if isinstance(node, dict) else range(len(node)))
        if not (node[key] and isinstance(node[key], dict | list)) or rng.random() < 0.2:
            break
        node = node[key]
    if (choice := rng.random()) < 0.2:
        del node[key]
    elif choice < 0.3 and isinstance(node, list):
        node.append(node[key])
    else:
        words = ("t", "skew", "mixed", "poisson", "count", "category", "log", "VVF9", "own+zeros")
        node[key] = pick(rng, words if isinstance(node[key], str) else ODD_JSON)
    return json.dumps(root)
