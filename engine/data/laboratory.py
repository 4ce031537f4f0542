"""Small invented files for a laboratory's everyday jobs, as their users would have saved them.

Each function gives the same texts every time, by file name.
"""

from collections.abc import Iterable, Sequence

import numpy as np

ANSWERS = ("Never", "Sometimes", "Often", "Always")


def serology() -> dict[str, str]:
    """400 sera, 25% of them positive, with a detection limit of 0.1."""
    random = np.random.default_rng(1)
    positive = random.permutation(400) < 100
    levels = 10 ** np.where(positive, random.normal(0.7, 0.35, 400), random.normal(-0.8, 0.3, 400))
    rows = ((f"S{n:03}", "<0.1" if x < 0.1 else f"{x:.2f}") for n, x in enumerate(levels, 1))
    return {"serology.csv": _csv(("Serum", "IgG (IU/mL)"), rows)}


def questionnaire() -> dict[str, str]:
    """600 people of three classes (50, 30 and 20%) answer eight items. Age differs by class."""
    random = np.random.default_rng(2)
    items = ("Worried", "Tense", "Restless", "Irritable", "Tired", "Sad", "Sleepless", "Withdrawn")
    profiles = np.array([[0.15] * 8, [0.75] * 4 + [0.2] * 4, [0.55] * 4 + [0.85] * 4])
    classes = random.choice(3, 600, p=[0.5, 0.3, 0.2])
    answers = np.array(ANSWERS)[random.binomial(3, profiles[classes])]
    answers[random.random(answers.shape) < 0.01] = ""
    ages = random.normal(np.array([46, 36, 52])[classes], 10).clip(18, 85).round().astype(int)
    sexes = np.where(random.random(600) < np.array([0.45, 0.6, 0.6])[classes], "female", "male")
    rows = ((1001 + n, ages[n], sexes[n], *answers[n]) for n in range(600))
    return {"questionnaire.csv": _csv(("ID", "Age", "Sex", *items), rows)}


def cytometry() -> dict[str, str]:
    """Ten samples of 600 cells from three populations. The last five have fewer CD4 cells."""
    random = np.random.default_rng(3)
    centres = np.array([[4.4, 0.3], [0.3, 4.9], [0.3, 0.3]])
    files = {}
    for number in range(1, 11):
        shares = random.dirichlet([100, 50, 50] if number <= 5 else [50, 90, 60])
        brightness = random.normal(centres[random.choice(3, 600, p=shares)], 0.4)
        times = random.exponential(0.02, 600).cumsum()
        rows = np.column_stack([times.round(3), (150 * np.sinh(brightness)).round(1)]).tolist()
        name = f"control {number}" if number <= 5 else f"patient {number - 5}"
        files[f"{name}.csv"] = _csv(("Time", "CD4", "CD8"), rows)
    return files


def length_frequencies() -> dict[str, str]:
    """1,500 fish of three ages (45, 35 and 20%), counted in classes of 2 cm."""
    random = np.random.default_rng(4)
    ages = random.choice(3, 1500, p=[0.45, 0.35, 0.2])
    lengths = random.normal(np.array([18, 31, 43])[ages], np.array([2.4, 3.0, 3.6])[ages])
    starts, counts = np.unique(2 * (lengths // 2).astype(int), return_counts=True)
    rows = ((f"{start}-{start + 2}", count) for start, count in zip(starts, counts, strict=True))
    return {"lengths.csv": _csv(("Length (cm)", "Fish"), rows)}


def _csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "".join(",".join(map(str, row)) + "\n" for row in (header, *rows))
