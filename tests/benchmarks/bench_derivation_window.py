"""The Derivation tab as a user feels it: keystroke to result, stalls, and Cancel."""

import statistics
import tempfile
from pathlib import Path

import numpy as np
from PySide6.QtTest import QTest

import resources
from tests.benchmarks.measure import Figure
from tests.benchmarks.windows import Gaps, cancelling, shown_window
from tests.gui.impatient import pump, wait_for

MODELS = resources.FOLDER / "models"


def retype(field, text):
    field.selectAll()
    QTest.keyClicks(field, text)


def write_large_models(folder):
    values = np.random.default_rng(0).exponential(2, 100_000).round(4)
    (folder / "100,000 values.toml").write_text(
        "[parameters]\nrate = {start = 1}\n"
        '[[components]]\nweight = "1"\ndistribution = "Exponential(rate)"\n'
        f"[data]\nvalues = {(values + 0.001).round(4).tolist()}\n"
    )
    cells = "".join(f'a{i} = "p/50"\nb{i} = "(1-p)/50"\n' for i in range(50))
    observed = 'y = {cells = ["a0", "b0"], count = 9}\n' + "".join(
        f'y{c}{i} = {{cells = ["{c}{i}"], count = {i}}}\n' for i in range(1, 50) for c in "ab"
    )
    (folder / "100 cells.toml").write_text(
        f"[parameters]\np = {{start = 0.3}}\n[cells]\n{cells}[observed]\n{observed}"
    )
    return sorted(folder.glob("*.toml"))


def figures():
    with shown_window("derivation") as window:
        yield from window_figures(window)


def window_figures(window):
    tab = window.pages.tab
    yield Figure("Tab shown to Moon's page typeset", wait_for(window.settled))
    gaps = Gaps()
    count = tab.form.cards["observed"].lines[0].fields[2]
    marks, results = [], []
    for typed in range(64, 69):
        retype(count, f"-{typed}")
        marks.append(wait_for(lambda: tab.deriver.error))
        retype(count, str(typed))
        results.append(wait_for(lambda: tab.deriver.complete))
        wait_for(window.settled)
    yield Figure("Keystroke to error mark, typing pause included", statistics.median(marks))
    yield Figure(
        "Keystroke to Moon's derivation, typing pause included", statistics.median(results)
    )
    yield gaps.longest("typing")

    waits = []
    for path in sorted(MODELS.glob("*.toml")):
        tab.open_file(path)
        waits.append(wait_for(window.settled))
        bar = tab.reader.view.verticalScrollBar()
        for top in range(0, bar.maximum(), 300):
            bar.setValue(top)
            pump(0.006)
    yield Figure("Slowest example, opened to typeset", max(waits))
    yield gaps.longest("opening and scrolling every example")

    with tempfile.TemporaryDirectory() as folder:
        for path in write_large_models(Path(folder)):
            gaps.forget()
            tab.open_file(path)
            yield Figure(f"Model with {path.stem}, opened to typeset", wait_for(window.settled))
            yield gaps.longest(f"opening {path.stem}")

    tab.open_file(MODELS / "hasselblad.toml")
    wait_for(window.settled)
    retype(tab.form.cards["parameters"].lines[0].fields[1], "0.4")
    wait_for(lambda: tab.deriver.current)
    yield cancelling("a derivation", window.session.runner)
