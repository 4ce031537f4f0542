"""Compare EM's starts, and k-means and k-medoids alone, trial by trial on the same data."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path
from typing import Any

from engine.cli import Answer
from engine.cli.table_argument import (
    TABLE_OPTIONS,
    add_table_options,
    chosen_selection,
    chosen_table,
)
from engine.cli.text import aligned, paragraph, watched
from engine.data.scenes import Scene
from engine.data.selection import observe
from engine.errors import InputError
from engine.families.registry import FAMILIES, family_named
from engine.mixture.records import Settings
from engine.studies.starts import tables
from engine.studies.starts.cases import table_case
from engine.studies.starts.export import check_trials_path, writing_trials
from engine.studies.starts.records import ALONE, STARTS, SWEEPS, Case, Design, Study
from engine.studies.starts.statistics import Pairing, pairing, start_pairings, tally
from engine.studies.starts.trials import studying, sweeping
from engine.work import finish

SCENE_OPTIONS = {
    "dimensions": "columns of a scene",
    "separation": "least distance between two means",
    "spread": "typical standard deviation of a cluster",
    "size": "points in a scene",
}


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("table", metavar="TABLE", nargs="?", type=Path, help="default: generated scenes")
    add("--clusters", type=int, metavar="K", help=f"default for scenes: {Scene.clusters}")
    add("--trials", type=int, default=Design.trials, metavar="N", help="default: %(default)s")
    add("--seed", type=int, default=0, metavar="S")
    for name, meaning in SCENE_OPTIONS.items():
        default = getattr(Scene, name)
        add(f"--{name}", type=type(default), metavar="X", help=f"{meaning} (default: {default:g})")
    add("--sweep", choices=SWEEPS, help="repeat the study at six values of this")
    add("--family", choices=FAMILIES, help="fitted to TABLE (default: gaussian)")
    add("--covariance", metavar="CODE", help="the structure fitted to TABLE (default: full)")
    add("--out", type=Path, metavar="F", help="write every trial as .csv")
    add_table_options(parser)


def run(arguments: Namespace) -> Answer:
    if arguments.out:
        check_trials_path(arguments.out)
        if arguments.table and arguments.out.resolve() == arguments.table.resolve():
            raise InputError(f"Writing {arguments.out} would replace the table.")
    design = _design(arguments)
    parts = [paragraph(tables.description(design, arguments.sweep)), paragraph(tables.DEFINITION)]
    if arguments.sweep:
        sweep = watched(sweeping(design, arguments.sweep), lambda s: f"{s.progress:.0%} done")
        studies = sweep.studies
        fields = {"sweep": sweep.cause, "studies": list(map(_fields, studies))}
        parts.append(_printed(tables.swept(sweep)))
    else:
        study = watched(studying(design), lambda s: f"{s.progress:.0%} done")
        studies, fields = (study,), _fields(study)
        parts += [_printed(make(study)) for make in tables.STUDY_TABLES]
        parts += map(paragraph, [tables.verdict(study), *tables.notes(study)])
    if arguments.out:
        finish(writing_trials(arguments.out, studies))
        parts.append(f"Wrote {arguments.out}.")
    return Answer(fields, "\n\n".join(parts))


def _design(arguments: Namespace) -> Design:
    idle = (
        (*SCENE_OPTIONS, "sweep") if arguments.table else ("family", "covariance", *TABLE_OPTIONS)
    )
    for name in idle:
        if (value := getattr(arguments, name)) not in (None, []) and value is not False:
            subject = "generated scenes, not to a table" if arguments.table else "a TABLE only"
            option = "table" if name == "place" else name.replace("_", "-")
            raise InputError(f"--{option} applies to {subject}.")
    if arguments.table:
        Design(Scene(seed=arguments.seed), arguments.trials).validate()
        return Design(Scene(seed=arguments.seed), arguments.trials, _case(arguments))
    given = {name: getattr(arguments, name) for name in (*SCENE_OPTIONS, "clusters", "seed")}
    scene = Scene(**{name: value for name, value in given.items() if value is not None})
    return Design(scene, arguments.trials)


def _case(arguments: Namespace) -> Case:
    if arguments.clusters is None:
        raise InputError("Say with --clusters how many clusters to seek in the table.")
    table = chosen_table(arguments)
    seen = observe(table, chosen_selection(arguments, table))
    family = family_named(arguments.family or "gaussian")
    *_, freest = family.variants(seen.columns)
    variant = family.variant(arguments.covariance or freest, seen.columns)
    settings = Settings((arguments.clusters,), (variant,), seed=arguments.seed, family=family.name)
    return finish(table_case(table.name, seen.columns, settings, seen.row_numbers, seen.notes))


def _fields(study: Study) -> dict[str, Any]:
    design, trials = study.design, study.trials

    def tallied(method: str) -> dict[str, Any]:
        return asdict(tally(trials, method)) | {"well": [trial[method].well for trial in trials]}

    return {
        "scene": None if design.table else asdict(design.scene),
        "definition": tables.DEFINITION,
        "starts": {start: tallied(start) for start in STARTS},
        "alone": {method.removesuffix("_alone"): tallied(method) for method in ALONE},
        "against_kmeans": {s: _paired(pairing(trials, "kmeans_alone", s)) for s in STARTS},
        "between_starts": [
            _paired(pair) | {"adjusted_p_value": adjusted}
            for pair, adjusted in start_pairings(trials)
        ],
        "notes": [tables.verdict(study), *tables.notes(study)],
    }


def _paired(pair: Pairing) -> dict[str, Any]:
    return asdict(pair) | {"ratio": pair.ratio, "p_value": pair.p_value}


def _printed(table: tables.TextTable) -> str:
    return f"{table.title}\n{aligned(list(table.columns), *table.rows)}\n{table.footnote}".strip()
