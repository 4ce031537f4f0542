"""Models on tables, as someone who types no formula meets them."""

import csv
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtWidgets import QApplication
from scipy import optimize, special, stats

from gui.derivation.templates.dialog import TemplateDialog
from gui.export.blocks import Picture
from tests.gui.impatient import wait_for

pytestmark = pytest.mark.slow


def written(path, **columns):
    rows = [columns, *zip(*columns.values(), strict=True)]
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows), encoding="utf-8")
    return path


def highest(log_densities, start):
    """By direct maximisation of a mixture of two, whose first parameter is a weight."""

    def depth(t):
        weights = np.array([[t[0]], [1 - t[0]]])
        return -special.logsumexp(log_densities(t), axis=0, b=weights).sum()

    options = {"xatol": 1e-8, "fatol": 1e-10, "maxiter": 20_000}
    found = optimize.minimize(depth, start, method="Nelder-Mead", options=options)
    return -found.fun, found.x


def templates(user, title, from_file=True, wait=True):
    user.tab.offer_templates(from_file)
    dialog = user.tab.findChild(TemplateDialog)
    dialog.choices.kind.setCurrentText(title)
    user.wait() if wait else wait_for(lambda: dialog.fits.trials)
    return dialog


def test_two_ages_are_found_drawn_reported_and_saved(user, choose_file, tmp_path):
    random = np.random.default_rng(0)
    errors = random.uniform(0.4, 1.2, 28).round(2)
    ages = random.normal(np.repeat([260, 264], [11, 17]), errors).round(2)
    grains = [f"G{number:02}" for number in range(28)]
    table = choose_file(written(tmp_path / "ages.csv", grain=grains, t=ages, **{"1σ": errors}))
    dialog = templates(user, "Ages, each with its own error")
    assert dialog.fits.table.currentIndex().row() == 1
    dialog.use.click()
    user.finish()

    height, best = highest(lambda t: stats.norm.logpdf(ages, t[1:, None], errors), [0.4, 260, 264])
    assert user.session.derivation.findings.log_likelihood == pytest.approx(height, abs=1e-6)
    assert user.estimate == pytest.approx([best[0], 1 - best[0], *best[1:]], abs=1e-5)
    assert user.tab.pages.fit.isVisible()
    assert user.tab.figures()[0].title == "t in order, with errors"
    pictures = [block.caption for block in user.tab.report() if isinstance(block, Picture)]
    assert pictures == ["t in order, with errors.", "Distribution of t."]

    before = table.read_bytes()
    user.click(user.tab.pages.fit.save)
    user.wait()
    assert table.read_bytes() == before
    saved = choose_file(tmp_path / "hidden.csv")
    user.click(user.tab.pages.fit.save)
    user.wait()
    rows = list(csv.DictReader(saved.read_text("utf-8-sig").splitlines()))
    assert [row["grain"] for row in rows] == grains
    assert [row["Likeliest z"] for row in rows] == ["1"] * 11 + ["2"] * 17


def test_lines_are_fitted_to_the_open_table_and_the_project_keeps_it(
    new_user, choose_file, tmp_path
):
    user, random = new_user("clustering"), np.random.default_rng(1)
    x = random.uniform(1.3, 3, 150).round(2)
    flat = random.random(150) < 0.7
    y = np.where(flat, random.normal(1.9 + 0.04 * x, 0.05), random.normal(x, 0.13)).round(3)
    table = written(tmp_path / "tones.csv", ratio=[*x, "", -999, -999], tuned=[*y, 2, 2, 2])
    user.window.documents.open(table, ask=False)
    user.wait()
    user.window.show_tab("derivation")
    dialog = templates(user, "Mixture of regressions", from_file=False)
    assert dialog.notice.text() == "Left out: 3 rows without ratio."
    assert dialog.fits.table.currentIndex().row() == 1
    dialog.use.click()
    user.finish()

    def lines(t):
        return stats.norm.logpdf(y, t[1:3, None] + t[3:5, None] * x, t[5:, None])

    height, best = highest(lines, [0.7, 1.9, 0, 0.04, 1, 0.05, 0.13])
    assert user.session.derivation.findings.log_likelihood == pytest.approx(height, abs=1e-5)
    assert sorted(user.estimate) == pytest.approx(sorted([*best, 1 - best[0]]), abs=1e-4)

    project = choose_file(tmp_path / "tones.emproject")
    user.window.documents.save()
    user.wait()
    table.unlink()
    later = new_user("clustering")
    later.window.documents.open(project)
    later.finish()
    assert later.session.model.spec == user.session.model.spec
    assert later.tab.pages.fit.isVisible()
    assert list(later.tab.pages.fit.sketches) == ["tuned against ratio"]


def test_a_status_column_censors_lifetimes(user, choose_file, tmp_path):
    times = (10 * np.random.default_rng(2).weibull(1.5, 60)).round(1) + 0.1
    days, died = times.clip(max=12), (times <= 12).astype(int)
    choose_file(written(tmp_path / "mice.csv", days=days, died=died))
    dialog = templates(user, "Lifetimes", wait=False)
    dialog.choices.unended.setCurrentText("died is 0")
    wait_for(lambda: dialog.fits.trials)
    dialog.fits.table.clicked.emit(dialog.fits.table.currentIndex())
    dialog.use.click()
    user.finish()
    shape, _, scale = stats.weibull_min.fit(
        stats.CensoredData.right_censored(days, ~died.astype(bool)), floc=0
    )
    assert user.estimate == pytest.approx([shape, scale], 1e-4)
    assert user.tab.figures()[0].title == "Survival curve of days"


def test_a_word_among_numbers_is_named_with_its_row(user, choose_file, tmp_path):
    choose_file(written(tmp_path / "counts.csv", eggs=[0, 3, "lost", 1, 0, 2]))
    dialog = templates(user, "Counts with extra zeros")
    assert dialog.notice.text() == "Row 3 of eggs is “lost”, but must be a whole number, 0 or more."
    assert not dialog.use.isEnabled()


def test_each_kind_of_model_takes_data_from_a_table(user, choose_file, tmp_path):
    def use(**columns):
        choose_file(written(tmp_path / "data.csv", **columns))
        user.tab.data_menu.file.trigger()
        user.wait()

    use(category=["y1", "y2"], count=[75, 45])
    assert user.estimate == pytest.approx([1 / 2])

    user.choose_example("censored-lifetimes")
    use(mass=[20.5, 31.2, 28.1], days=[1.5, 2.5, ">2"])
    menu = QApplication.activePopupWidget()
    menu.actions()[-1].trigger()
    menu.close()
    user.wait()
    assert user.form.draft.data == ("1.5, 2.5", "1, 1", "2", "1")

    user.choose_example("pumps")
    use(failures=[1, -3], time=[2, 4])
    assert user.tab.pages.fault.text().startswith("Row 2")


def test_a_long_table_is_kept_whole_but_shown_in_part(user):
    user.choose_example("cholera")
    box, text = user.form.table.boxes["table"], "cases,homes\n" + "1,2\n2,1\n" * 10_000
    QApplication.clipboard().setText(text)
    box.selectAll()
    box.paste()
    assert user.form.draft.table[0] == text
    assert box.isReadOnly() and len(box.toPlainText()) < 5000
    user.form.load(replace(user.form.draft, table=("cases,homes\n1,2\n2,1", "homes")), "typing")
    assert not box.isReadOnly()
