"""The study's part of the PDF report."""

from dataclasses import replace

from engine.studies.starts import tables
from engine.studies.starts.records import Study
from gui.clustering.starts.pages import SweepsPage, TrialsPage
from gui.clustering.starts.replaying import MARKS
from gui.export.blocks import Block, Grid, Heading, Methods, Paragraph, Picture

STATISTICS = (
    "Intervals are Wilson's; starts were compared by McNemar's exact test with Holm's adjustment."
)


def study_blocks(study: Study | None, page: TrialsPage) -> list[Block]:
    if not study or not study.trials:
        return []
    as_run = tables.description(replace(study.design, trials=len(study.trials)))
    blocks: list[Block] = [
        Heading("Which start is best?"),
        Methods(f"Starts were compared in {as_run} {tables.DEFINITION} {STATISTICS}"),
        Paragraph(" ".join([as_run, tables.verdict(study), *tables.notes(study)])),
        Picture(page.rates, "How often each method performed well, with 95% intervals."),
    ]
    for make in tables.STUDY_TABLES:
        blocks += _table(make(study))
    if page.pane.replay:
        blocks += [Picture(view, f"{view.title}. {MARKS}") for view in page.pane.views]
    return blocks


def sweep_blocks(page: SweepsPage) -> list[Block]:
    blocks: list[Block] = []
    for chart in page.charts:
        if (table := tables.swept(chart.sweep)).rows:
            first = tables.description(chart.sweep.studies[0].design, chart.sweep.cause)
            blocks += [Picture(chart, f"{chart.title}. First setting: {first}"), *_table(table)]
    return [Heading("What makes the start matter"), *blocks] if blocks else []


def _table(table: tables.TextTable) -> list[Block]:
    return [Paragraph(f"{table.title}. {table.footnote}"), Grid(list(table.columns), table.rows)]
