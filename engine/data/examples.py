"""The tables that come with the application."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from engine.data import laboratory
from engine.data.reader import read_text
from engine.data.scenes import Components, Sample, Scene, axis_names, draw, generate, sample_table
from engine.data.selection import Selection, default_selection
from engine.data.several import joining
from engine.data.table import Table, find_name, table_from_arrays
from engine.work import finish


@dataclass(frozen=True, eq=False)
class Example:
    table: Table
    selection: Selection
    description: str  # what to look for, with the credit where the data is not generated
    clusters: int
    truth: Components | None = None
    scene: Scene | None = None  # present if sliders can regenerate it, through `scene_example`
    start: Components | None = None  # of a failure: plain EM with full covariances fails from here


def load_example(title: str) -> Example:
    """`title` is one of `EXAMPLES`. Iris and wine import scikit-learn, which takes a second."""
    titles = list(EXAMPLES)
    return EXAMPLES[titles[find_name(title, titles, "There is no example")]]()


def scene_example(scene: Scene) -> Example:
    title = f"{scene.clusters} clusters in {scene.dimensions}-D"
    description = (
        "Generated Gaussian clusters, as in Chen's study of how EM depends on its start. "
        "More clusters, closer means and a larger spread each make the start matter more."
    )
    return _generated(title, generate(scene), description, scene=scene)


def _generated(
    title: str,
    sample: Sample,
    description: str,
    scene: Scene | None = None,
    start: Components | None = None,
) -> Example:
    selection = Selection(axis_names(sample.points.shape[1]), label="truth")
    clusters = len((start or sample.truth).weights)
    table = sample_table(title, sample)
    return Example(table, selection, description, clusters, sample.truth, scene, start)


def _measured(title: str, label: str, description: str) -> Example:
    from sklearn import datasets

    data = getattr(datasets, f"load_{title.lower()}")()
    columns = dict(zip(data.feature_names, data.data.T, strict=True))
    table = table_from_arrays(title, {**columns, label: data.target_names[data.target]})
    return Example(
        table, Selection(tuple(columns), label=label), description, len(data.target_names)
    )


def _iris() -> Example:
    return _measured(
        "Iris",
        "species",
        "150 irises of three species, measured by Edgar Anderson (1935) and published by "
        "R. A. Fisher (1936). From scikit-learn.",
    )


def _wine() -> Example:
    return _measured(
        "Wine",
        "cultivar",
        "Chemical analyses of 178 Italian wines of three cultivars, by M. Forina and colleagues, "
        "donated to the UCI Machine Learning Repository by S. Aeberhard. From scikit-learn.",
    )


def _invented(title: str, files: dict[str, str], clusters: int, description: str) -> Example:
    tables = [
        replace(read_text(text), name=name.removesuffix(".csv")) for name, text in files.items()
    ]
    table = tables[0] if len(tables) == 1 else finish(joining(tables, tables[0], []))
    selection = default_selection(table)
    return Example(replace(table, name=title), selection, f"Invented data. {description}", clusters)


def _serology() -> Example:
    example = _invented(
        "Serology",
        laboratory.serology(),
        2,
        "Antibody levels of 400 sera, many below the detection limit. A quarter are positive.",
    )
    return replace(example, selection=replace(example.selection, log=example.selection.columns))


def _questionnaire() -> Example:
    return _invented(
        "Questionnaire",
        laboratory.questionnaire(),
        3,
        "600 people of three kinds answer eight questions. The kinds differ in age and sex.",
    )


def _cytometry() -> Example:
    example = _invented(
        "Ten cytometry samples",
        laboratory.cytometry(),
        3,
        "Three populations of cells in ten files. The patients have fewer CD4 cells.",
    )
    arcsinh = dict.fromkeys(example.selection.columns, 150.0)
    return replace(example, selection=replace(example.selection, arcsinh=arcsinh))


def _length_frequencies() -> Example:
    return _invented(
        "Length frequencies",
        laboratory.length_frequencies(),
        3,
        "1,500 fish of three ages, counted in classes of 2 cm.",
    )


def _round(means: list[list[float]], deviations: float | list[float]) -> Components:
    centres = np.array(means, dtype=float)
    count, dimensions = centres.shape
    variances = np.broadcast_to(np.square(deviations), count)
    return Components(
        np.full(count, 1 / count), centres, variances[:, None, None] * np.eye(dimensions)
    )


def _local_optimum() -> Example:
    sample = draw(_round([[0, 0], [0, 7], [14, 0], [14, 7]], 1.0), 400, np.random.default_rng(0))
    return _generated(
        "Local optimum",
        sample,
        "Two components start in one cluster, and a third between two others. Every step raises "
        "the likelihood, yet EM ends far below the best fit: no small move can free them.",
        start=_round([[-0.7, -0.5], [0.7, 0.5], [0, 7], [14, 3.5]], 1.5),
    )


def _collapse() -> Example:
    sample = draw(_round([[0, 0], [6, 1]], 1.0), 200, np.random.default_rng(0))
    # A clipped instrument reports the same reading several times.
    sample.points[np.flatnonzero(sample.labels == 0)[:6]] = (1.0, 4.5)
    return _generated(
        "Collapse",
        sample,
        "Six rows are identical, and one component starts near them. It shrinks onto them, and "
        "the likelihood would grow without bound if nothing kept its variance above zero.",
        start=_round([[0, 0], [6, 1], [1.5, 3.5]], [1.0, 1.0, 1.2]),
    )


def _slow_convergence() -> Example:
    sample = draw(_round([[0, 0], [1.8, 0]], 1.0), 1000, np.random.default_rng(0))
    return _generated(
        "Slow convergence",
        sample,
        "The two clusters overlap so much that the points say little about where they belong. "
        "EM's steps become tiny long before it arrives, and it needs hundreds of them.",
        start=_round([[0.9, -0.5], [0.9, 0.5]], 1.2),
    )


FAILURES: dict[str, Callable[[], Example]] = {
    "Local optimum": _local_optimum,
    "Collapse": _collapse,
    "Slow convergence": _slow_convergence,
}
# One for each everyday job. Iris serves for judging how far to trust any clustering.
JOBS: dict[str, Callable[[], Example]] = {
    "Serology": _serology,
    "Questionnaire": _questionnaire,
    "Ten cytometry samples": _cytometry,
    "Length frequencies": _length_frequencies,
    "Iris": _iris,
}
EXAMPLES: dict[str, Callable[[], Example]] = {
    "Four clusters in 2-D": lambda: scene_example(Scene(dimensions=2)),
    "Four clusters in 3-D": lambda: scene_example(Scene(dimensions=3)),
    **JOBS,
    "Wine": _wine,
    **FAILURES,
}
