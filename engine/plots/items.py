"""Categories and ratings: how likely each answer is in each group."""

import numpy as np

from engine.arrays import Floats
from engine.families.interface import Marginals
from engine.families.mixture import Mixture
from engine.families.registry import family_of
from engine.plots.charts import points
from engine.plots.cloud import Cloud
from engine.plots.cutoffs import shares_below
from engine.plots.display import Display, number
from engine.plots.overlays import draw_legend
from engine.plots.palette import blended
from engine.plots.profile import draw_profiles
from engine.plots.sketch import (
    Limits,
    Line,
    Marks,
    Shape,
    Sketch,
    Text,
    Viewport,
    box,
    legend_entry,
)

PALEST, DARKEST = "#e4ecf4", "#1a548c"
LINE_PIXELS = 13


def level_probabilities(mixture: Mixture, column: int, levels: tuple[float, ...]) -> Floats:
    """(groups, levels). Under a continuous family, a value counts as its nearest level."""
    weights = np.maximum(mixture.by_group(mixture.weights), 1e-300)[:, None]
    below = shares_below(mixture, column, np.convolve(levels, [0.5, 0.5])[1:-1]) / weights
    return np.diff(below, axis=1, prepend=0, append=1).clip(0)


def draw_items(display: Display, viewport: Viewport) -> Sketch:
    """A line for each group if every item has two answers, and else its stacked bars."""
    cloud, mixture = display.cloud, display.mixture
    items = [column for column, variable in enumerate(cloud.variables) if variable.levels]
    answers = [_answers(cloud, column) for column in items]
    names = [cloud.names[column] for column in items]
    if not (mixture and isinstance(family_of(mixture), Marginals)):
        return Sketch(Limits(0, 1, 0, 1), (), message="The answers are shown once there is a fit.")
    chances = [level_probabilities(mixture, c, cloud.variables[c].levels) for c in items]
    if all(len(each) == 2 for each in answers):
        return _lines(display, viewport, names, [each[1] for each in answers], chances)
    return _stacks(display, viewport, names, answers, chances)


def _answers(cloud: Cloud, column: int) -> tuple[str, ...]:
    return tuple(text for _, text in cloud.axis(column).ticks or ())


def _lines(
    display: Display,
    viewport: Viewport,
    names: list[str],
    answers: list[str],
    chances: list[Floats],
) -> Sketch:
    label = f"Probability of “{answers[0]}”"
    if len(set(answers)) > 1:
        label, names = "Probability", [f"{n}: {a}" for n, a in zip(names, answers, strict=True)]
    xs = np.arange(len(names), dtype=float)
    lines = np.array([points(xs, ys) for ys in np.array(chances)[:, :, 1].T])
    dots = [Marks(line, "disc", display.colour(k), 7) for k, line in enumerate(lines)]
    return Sketch(
        viewport.limits or Limits(-0.5, len(xs) - 0.5, -0.06, 1.06),
        (*dots, *draw_profiles(display, lines), *draw_legend(display)),
        ("", label),
        (tuple(zip(xs.tolist(), names, strict=True)), None),
        caption="Each line gives one group's probability of the answer, item by item.",
    )


def _stacks(
    display: Display,
    viewport: Viewport,
    names: list[str],
    answers: list[tuple[str, ...]],
    chances: list[Floats],
) -> Sketch:
    count, longest = len(chances[0]), max(answers, key=len)
    limits = viewport.limits or Limits(-0.62, len(names) - 0.5, 0.5 - count, 0.5)
    across, down = np.abs(limits.pixels(viewport.width, viewport.height))
    # Answers that all items draw from are named once; others are written on their bars.
    common = all(set(each) <= set(longest) for each in answers)
    shapes: list[Shape] = []
    for x, (own, chance) in enumerate(zip(answers, chances, strict=True)):
        ends = 0.88 * np.cumsum(np.column_stack([np.zeros(count), chance]), axis=1) - 0.44
        scale = longest if common else own
        for level, answer in enumerate(own):
            depth = scale.index(answer) / max(len(scale) - 1, 1)
            for low, high in ends[:, level : level + 2] - np.c_[:count]:
                shade = blended(PALEST, DARKEST, depth)
                shapes.append(Line(box(x - 0.42, x + 0.42, low, high), shade, 0, fill=1.0))
                if not common and (high - low) * down > LINE_PIXELS and across > 2 * LINE_PIXELS:
                    lines = 1 + ((high - low) * down > 2 * LINE_PIXELS)
                    ink = "#ffffff" if depth > 0.55 else "#1b232e"
                    shapes.append(
                        Text(
                            np.array([x, (low + high) / 2]),
                            answer,
                            ink,
                            room=0.82 * across,
                            scale=0.75,
                            lines=lines,
                        )
                    )
    for group in range(count):
        width = 4.0 + 3 * (group == display.selected)
        shapes.append(
            Line(points(-0.53, [-group - 0.44, 0.44 - group]), display.colour(group), width)
        )
    for place, answer in enumerate(longest if common else ()):
        shade = blended(PALEST, DARKEST, place / max(len(longest) - 1, 1))
        shapes.append(legend_entry(answer, shade, "square"))
    groups = display.names or [f"Group {number(group)}" for group in range(count)]
    return Sketch(
        limits,
        tuple(shapes),
        ("", "Probability of each answer"),
        ticks=(
            tuple((float(x), name) for x, name in enumerate(names)),
            tuple((float(-group), name) for group, name in enumerate(groups)),
        ),
        grid=False,
        caption="Each bar is divided by the probabilities of an item's answers in one group.",
    )
