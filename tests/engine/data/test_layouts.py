"""Every kind of table, in every setting, must come back cell for cell."""

import csv
import io

import numpy as np
import pytest

from engine.data.reader import Source, read_text, reading
from engine.errors import InputError
from engine.work import finish

TOWNS = [
    a + b
    for a in ("Al", "Bur", "Can", "Dor", "El", "Far")
    for b in ("ton", "by", "ham", "wick", "ford")
]


def decimals(random, count, mean=20):
    return [f"{x:.2f}" for x in random.normal(mean, 4, count)]


def whole(random, count, mean=500):
    return [str(x) for x in random.poisson(mean, count) * random.integers(1, 4, count)]


def codes(count):
    return [f"S{n}" for n in range(1, count + 1)]


def some(random, cells, word, share=0.2):
    return [word if random.random() < share else cell for cell in cells]


def words(random, count, *choices):
    return random.choice(choices, count).tolist()


KINDS = {
    "numbers": lambda r, n: {"length": decimals(r, n), "mass": decimals(r, n, 70)},
    "named rows": lambda r, n: {"sample": codes(n), "IL6": whole(r, n), "TNF": whole(r, n)},
    "one reading": lambda r, n: {"Well": codes(n), "Sample": codes(n), "CT": decimals(r, n)},
    "towns": lambda r, n: {"town": (TOWNS * n)[:n], "people": whole(r, n), "area": decimals(r, n)},
    "failures": lambda r, n: {
        "Well": codes(n), "Task": ["STD"] * n, "CT": some(r, decimals(r, n), "Undetermined"),
    },
    "limits": lambda r, n: {
        "site": codes(n),
        "Pb": some(r, decimals(r, n), "<0.1"),
        "Cd": some(r, decimals(r, n), "n.d."),
    },
    "gaps": lambda r, n: {"id": codes(n), **{c: some(r, decimals(r, n), "") for c in "abcd"}},
    "years": lambda r, n: {"land": codes(n), **{str(y): whole(r, n) for y in (2019, 2020, 2021)}},
    "spectra": lambda r, n: {str(nm): decimals(r, n) for nm in range(400, 480, 10)},
    "answers": lambda r, n: {f"item {c}": words(r, n, "yes", "no") for c in "ABCDE"},
    "ratings": lambda r, n: {f"Q{q}": words(r, n, *"12345") for q in range(1, 7)},
    "diary": lambda r, n: {
        "day": [f"2024-03-{1 + d % 28:02}" for d in range(n)],
        "remark": words(r, n, "dry", "wet, cold", "seen twice\nwet", ""),
        "mass": decimals(r, n),
        "length": decimals(r, n),
    },
}  # fmt: skip


def other_table(random, count):
    return [["Standard", "Dose", "Signal", "Fit"]] + [
        [f"std{n}", str(2**n), *decimals(random, 2)] for n in range(count)
    ]


ABOVE = {
    "nothing": lambda r: [],
    "title": lambda r: [["Assay of 12 March"]],
    "title, apart": lambda r: [["Plate 3"], []],
    "details": lambda r: [["Operator", "Kim"], ["Gain", "2.5"], ["Wells", "96"], ["Mode", "Fast"]],
    "details, apart": lambda r: [["Operator:", "Kim"], ["Date:", "2024-03-01"], ["Gain:", "2"], []],
    "comments": lambda r: [[f"# line {n} of the description"] for n in range(700)],
    "long preamble": lambda r: [[f"Setting {n} = on"] for n in range(600)] + [[]],
    "standards": lambda r: [["[Standards]"], *other_table(r, 3), [], ["[Samples]"]],
}
BELOW = {
    "nothing": lambda r: [],
    "footnote": lambda r: [[], ["Measured twice, by hand."]],
    "details": lambda r: [[], ["Analysis Type", "Singleplex"], ["Reference", "None chosen"]],
    "standards": lambda r: [[], ["Standards"], *other_table(r, 3)],
    "standards, untitled": lambda r: [[], *other_table(r, 3)],
}


def saved(rows, separator, padded):
    width = max(map(len, rows)) * padded
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(row + [""] * (width - len(row)) for row in rows)
    return text.getvalue()


def setting(seed):
    random = np.random.default_rng(seed)
    kind, above, below = (str(random.choice(list(options))) for options in (KINDS, ABOVE, BELOW))
    columns = KINDS[kind](random, int(random.choice([25, 60, 1300])))
    rows = [list(columns), *map(list, zip(*columns.values(), strict=True))]
    form = (str(random.choice(list(",;\t"))), bool(random.integers(2)))
    text = saved([*ABOVE[above](random), *rows, *BELOW[below](random)], *form)
    return (kind, above, below, *form), columns, text


@pytest.mark.parametrize("seed", range(150))
@pytest.mark.slow
def test_a_table_is_found_in_any_setting(seed):
    case, columns, text = setting(seed)
    table = read_text(text)
    assert {column.name: list(column.cells()) for column in table.columns} == columns, case


def stacked(*titles, header="sample,IL6,TNF\n", rows=8):
    blocks = (
        title + header + "".join(f"S{r},{100 * n + r * r}.5,{r * 7 % 5}.25\n" for r in range(rows))
        for n, title in enumerate(titles)
    )
    return "".join(blocks)


@pytest.mark.parametrize("titles", [("Median\n", "\nCount\n"), ("Median\n", "Count\n"), ("", "\n")])
def test_stacked_tables_are_never_merged(titles):
    table = read_text(stacked(*titles))
    assert (table.row_count, len(table.tables), table.row(1)[1]) == (8, 2, "1.5")
    assert table.tables[1] in table.notes[0]
    second = finish(reading(Source(text=stacked(*titles), table=1)))
    assert (second.row_count, second.row(1)[1]) == (8, "101.5")


@pytest.mark.slow
def test_stacked_plates_keep_their_numbered_headers():
    random = np.random.default_rng(0)
    rows = []
    for plate in range(60):
        rows += [[f"Cycle {plate + 1}"], ["", *map(str, range(1, 13))]]
        rows += [[letter, *whole(random, 12)] for letter in "ABCDEFGH"] + [[]]
    table = read_text(saved(rows, ",", padded=True))
    assert (table.row_count, table.names[1:4], table.cells) == (8, ("1", "2", "3"), "A2:M10")


def test_constants_above_the_data_are_named_and_left_out():
    table = read_text(
        "zeta,err\n340,9\nrhoD,err\n2400000,9000\nNs,Ni\n" + "31,80\n15,71\n11,92\n" * 3
    )
    assert (table.names, table.row_count) == (("Ns", "Ni"), 9)
    assert table.notes == ("Rows 1 to 4 were skipped as titles, units, totals or remarks.",)


@pytest.mark.parametrize(
    "last", ["Rome,21,3.5,Good", "Oslo,5.25,1,Average", "Average,9,9,Good", "Total,1,1,Good"]
)
def test_a_total_needs_both_its_label_and_its_arithmetic(last):
    rows = "Bern,3,0.5,Good\nKiel,4,1,Poor\nGraz,6,1.5,Good\nLund,8,0.5,Poor\n"
    assert read_text(f"town,people,area,state\n{rows}{last}\n").row_count == 5
    assert read_text(f"town,people,area,state\n{rows}Total,21,3.5,\n").row_count == 4


def test_the_total_of_a_long_table_is_found():
    rows = "".join(f"S{n},{n % 7}.5\n" for n in range(7000))
    assert read_text(f"sample,mass\n{rows}Total,24500\n").row_count == 7000


def test_a_range_is_read_as_it_is():
    text = "Notes,,,\n,a,b,c\nx,1.5,2,3\ny,2.5,1,4\nTotal,4,3,7\n"
    table = finish(reading(Source(text=text, cells="b2:C")))
    assert (table.names, table.row(2), table.cells) == (("a", "b"), ("4", "3"), "B2:C5")
    assert finish(reading(Source(text=text, cells="3:4"))).row_numbers.tolist() == [3, 4]
    for cells, message in (("A9:B12", "hold no rows"), ("A2:B2", "hold no rows"), ("x", "a range")):
        with pytest.raises(InputError, match=message):
            finish(reading(Source(text=text, cells=cells)))


@pytest.mark.parametrize("place", [0, 1, 2, 10, 20])
@pytest.mark.parametrize(
    ("header", "row", "failed"),
    [
        ("Sample,CT", "S{},2{}.5", "NTC,Undetermined"),
        ("Sample,CT,Tm", "S{},2{}.5,80.1", "NTC,Undetermined,Undetermined"),
        ("Sample,Task,Dye,CT", "S{},STD,FAM,2{}.5", "Water,NTC,VIC,Undetermined"),
        ("Pb,Cd", "1{}.5,2{}.5", "n.d.,<LOD"),
    ],
)
def test_a_row_of_failures_is_data_wherever_it_stands(header, row, failed, place):
    rows = [row.format(n, n * n % 7) for n in range(20)]
    rows.insert(place, failed)
    table = read_text("\n".join([header, *rows]))
    assert (",".join(table.names), table.row_count) == (header, 21)


def test_tables_side_by_side_are_not_merged():
    rows = (f"{f'{2**n},0.{n}' if n < 4 else ','},,S{n},{n * n % 7}.5\n" for n in range(20))
    table = read_text("conc,OD,,id,OD\n" + "".join(rows))
    assert (table.names, table.cells, len(table.tables)) == (("id", "OD"), "D1:E21", 2)


@pytest.mark.parametrize(
    ("above", "header"),
    [
        ("", "gene,0,0.5,2,24"),
        ("", "land,1990,2005,2010,2019"),
        ("", "site,2024-01-01,2024-02-01,2024-03-01,2024-04-01"),
        ("", "id,400.5,401.1,401.7,402.4"),
        ("DataType:,Median\n", "Location,IL2,IL4,IL6,TNF"),
        ("".join(f"{town} setting,{len(town)}\n" for town in TOWNS * 3), "a,b,c,d,e"),
    ],
)
def test_headers_of_values_and_under_details(above, header):
    random = np.random.default_rng(0)
    rows = "".join(f"g{n},{','.join(decimals(random, 4))}\n" for n in range(12))
    table = read_text(f"{above}{header}\n{rows}\n" * 2)
    assert (",".join(table.names), table.row_count) == (header, 12)
