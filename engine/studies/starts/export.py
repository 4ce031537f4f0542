"""Every trial as a CSV, a row for each method."""

import csv
from collections.abc import Sequence
from pathlib import Path

from engine.data.results import check_folder
from engine.errors import InputError
from engine.files import replacing
from engine.studies.starts.records import Study
from engine.work import Work

SETTINGS = ("dimensions", "clusters", "separation", "spread", "size")
MEASURES = ("well", "overlap", "adjusted_rand", "shortfall", "iterations", "converged", "seconds")


def check_trials_path(path: Path) -> None:
    if path.suffix.lower() != ".csv":
        raise InputError(f"Cannot write {path.name}: end its name in .csv.")
    check_folder(path)


def writing_trials(path: Path, studies: Sequence[Study]) -> Work[None]:
    check_trials_path(path)
    settings = () if studies[0].design.table else SETTINGS
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow([*settings, "trial", "method", *MEASURES])
        for study in studies:
            scene = [getattr(study.design.scene, name) for name in settings]
            for number, trial in enumerate(study.trials, 1):
                writer.writerows(
                    [*scene, number, method, *(getattr(result, name) for name in MEASURES)]
                    for method, result in trial.items()
                )
                yield
