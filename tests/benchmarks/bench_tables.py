"""Opening tables and writing results, through the API and the import preview."""

import numpy as np
import pytest

from engine.data.reader import Source, read_table
from engine.data.results import write_results
from engine.data.selection import default_selection, observe
from engine.errors import InputError
from gui.importing.dialog import ImportDialog
from gui.session import Session
from tests.benchmarks.measure import Figure, best_time
from tests.benchmarks.windows import Gaps, own_home
from tests.engine.data.test_formats import write_fcs
from tests.gui.impatient import wait_for


def write_csv(path, rows, columns, digits):
    values = np.random.default_rng(0).normal(50, 10, (rows, columns))
    header = ",".join(f"x{column}" for column in range(columns))
    np.savetxt(path, values, f"%.{digits}g", ",", header=header, comments="")
    return path


def opened(path):
    table = read_table(path)
    return observe(table, default_selection(table))


def refused(path):
    with pytest.raises(InputError, match="limit of 300"):
        opened(path)


def through_the_preview(name, path):
    session, imported = Session(), []
    dialog = ImportDialog(session)
    dialog.imported.connect(lambda *parts: imported.append(parts))
    dialog.open_source(Source(str(path)))
    dialog.accept()
    gaps = Gaps()
    yield Figure(f"Open {name} in the window", wait_for(lambda: imported), target="3 s")
    yield gaps.longest("meanwhile")
    wait_for(lambda: session.runner.idle)


def write_messy_csv(path, rows):
    """As a German spreadsheet saves it, with names, dates and gaps."""
    values = np.random.default_rng(0).normal(50, 10, (rows, 3)).round(3).tolist()
    lines = (
        f"Probe ä{row % 50};2024-01-02;{a};{b};{c if row % 9 else ''}".replace(".", ",")
        for row, (a, b, c) in enumerate(values)
    )
    path.write_bytes("\r\n".join(["Name;Tag;a;b;c", *lines]).encode("cp1252"))
    return path


def write_assay_csv(path, rows):
    """With a detection limit, gaps, and an empty line after every plate."""
    values = np.random.default_rng(0).normal(50, 10, (rows, 3)).round(3).tolist()
    lines = (
        f"{a if a > 40 else '<40'},{b if row % 11 else ''},{c}" + "\n" * (row % 384 == 383)
        for row, (a, b, c) in enumerate(values)
    )
    path.write_text("\n".join(["a,b,c", *lines]))
    return path


def figures():
    with own_home() as folder:
        assay = write_assay_csv(folder / "assay.csv", 10**6)
        seconds = best_time(lambda: opened(assay), 1)
        yield Figure("Open 1,000,000 rows with limits, gaps and empty lines", seconds)
        messy = write_messy_csv(folder / "messy.csv", 10**6)
        seconds = best_time(lambda: opened(messy), 1)
        yield Figure(
            "Open 1,000,000 rows with decimal commas, text and gaps", seconds, target="3 s"
        )
        for rows, columns, digits in [(400, 4, 6), (10**6, 10, 6), (10**6, 3, 17), (10**6, 3, 6)]:
            path = write_csv(folder / "table.csv", rows, columns, digits)
            yield Figure(
                f"Open a CSV of {rows:,} x {columns}, {digits} digits",
                best_time(lambda path=path: opened(path), 2),
                peer="numpy.loadtxt",
                peer_value=best_time(lambda p=path: np.loadtxt(p, delimiter=",", skiprows=1), 1),
                target="3 s" if rows == 10**6 else "",
            )
        yield from through_the_preview("the last of them", path)
        yield from through_the_preview("the one with decimal commas", messy)

        wide = write_csv(folder / "wide.csv", 200, 5000, 6)
        yield Figure("Refuse to fit 200 x 5,000", best_time(lambda: refused(wide), 1))
        events = np.random.default_rng(0).normal(1000, 900, (200_000, 10))
        fcs = write_fcs(folder / "events.fcs", events, [f"FL{n}" for n in range(10)])
        yield Figure("Open an FCS file of 200,000 x 10", best_time(lambda: opened(fcs), 2))

        for rows, out in [(10**6, folder / "out.csv"), (20_000, folder / "out.xlsx")]:
            table = read_table(write_csv(path, rows, 3, 6))
            shares = np.random.default_rng(0).dirichlet(np.ones(4), rows)
            parts = (out, table, shares.argmax(axis=1), shares)
            seconds = best_time(lambda parts=parts: write_results(*parts), 1)
            yield Figure(f"Write {rows:,} labelled rows as {out.suffix[1:]}", seconds)
        yield Figure("Open that xlsx", best_time(lambda: opened(out), 1))
