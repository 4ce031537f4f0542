"""Nothing that the user has is overwritten, dropped or half saved."""

import csv
from dataclasses import replace

import openpyxl
import pytest

from gui.widgets.table import TableView
from tests.gui.clustering.hand import click, drag, type_into
from tests.gui.clustering.test_files import GROUPS, VALUES, accept_preview, clean

pytestmark = pytest.mark.slow


def test_labelled_rows_never_replace_the_source_workbook(ui, choose_file, tmp_path):
    book = openpyxl.Workbook()
    for row in [["length", "width"], *VALUES.tolist()]:
        book.active.append(row)
    book.create_sheet("Protocol")["A1"] = "Keep me"
    book.save(path := tmp_path / "lab.xlsx")
    before = path.read_bytes()
    ui.tab.open_file(path, ask=False)
    ui.rest()
    choose_file(path)
    click(ui.tab.save)
    ui.rest()
    assert path.read_bytes() == before and "lab.xlsx" in ui.tab.message.text()


@pytest.mark.parametrize("stopped", [False, True])
def test_rows_saved_during_a_search_are_the_results_or_none(
    ui, choose_file, qtbot, tmp_path, stopped
):
    ui.tab.open_file(clean(tmp_path), ask=False)
    ui.rest()
    type_into(ui.page.fit.most, 20)
    click(ui.page.fit.search)
    workspace, path = ui.tab.workspace, choose_file(tmp_path / "out.csv")
    with qtbot.waitSignal(
        workspace.changed,
        check_params_cb=lambda _: (
            workspace.document.progress is not None and ui.tab.save.isEnabled()
        ),
        timeout=60_000,
    ):
        pass
    assert workspace.busy
    click(ui.tab.save)
    if stopped:
        ui.window.session.runner.cancel_visible()
    qtbot.waitUntil(lambda: not ui.window.session.writer.unfinished, timeout=60_000)
    if stopped:
        assert not path.exists() and "not saved" in ui.tab.message.text()
    else:
        assert workspace.document.search.done
        labels = [int(row["label"]) for row in csv.DictReader(path.read_text().splitlines())]
        assert labels == GROUPS.tolist()


def test_using_the_table_again_unchanged_keeps_painted_points_and_locks(ui, tmp_path):
    ui.tab.open_file(clean(tmp_path), ask=False)
    ui.rest()
    click(ui.picture.tools["paint"])
    drag(ui.plot, [16, 1], [16, 0])
    ui.rest()
    ui.picture.select(0)
    click(ui.picture.lock)
    before = ui.rest()
    click(ui.page.source.columns)
    assert accept_preview(ui) is before and before.data.edited and before.locked


def test_an_unrelated_table_leaves_the_saved_project_alone(ui, choose_file, tmp_path):
    ui.tab.open_file(clean(tmp_path), ask=False)
    ui.rest()
    first = choose_file(tmp_path / "first.emproject")
    ui.window.documents.save()
    ui.rest()
    saved = first.read_bytes()
    ui.tab.open_file(clean(tmp_path, VALUES[:60], "other.csv"))
    assert accept_preview(ui).data.table.name == "other.csv"
    second = choose_file(tmp_path / "second.emproject")
    ui.window.documents.save()
    ui.rest()
    assert first.read_bytes() == saved and second.exists()


def test_a_cell_that_fails_does_not_reach_qt(qtbot, caplog):
    table = TableView("Broken")
    qtbot.addWidget(table)
    table.show_cells(["a", "b"], 3, lambda row, column: ["only"][row], tips=["one"])
    table.grab()
    assert [table.model().index(row, 0).data() for row in range(2)] == ["only", "?"]
    assert len(caplog.records) == 1


def test_a_state_that_names_no_chart_is_refused(ui):
    ui.tab.state().validate()
    with pytest.raises(Exception, match="unknown"):
        replace(ui.tab.state(), chart="pie").validate()


def test_a_projects_settings_are_restored_but_not_passed_on_to_another_table(ui, tmp_path):
    state = ui.tab.state()
    narrow = replace(state.choices, fewest=2, most=2, shapes="EII", shape="VII")
    ui.tab.restore(replace(state, choices=narrow))
    assert ui.tab.state().choices == narrow
    ui.tab.open_file(clean(tmp_path), ask=False)
    assert ui.rest().fit.k == 3
