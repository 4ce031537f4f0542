"""From a document to what the picture shows of it."""

from dataclasses import dataclass

import numpy as np

from engine.editing.document import Document
from engine.families.interface import Draggable
from engine.families.registry import family_of
from engine.mixture.rows import memberships
from engine.numerals import percent, shortened, significant
from engine.plots.cloud import Cloud
from engine.plots.display import Display, number
from engine.plots.palette import shade
from engine.plots.scales import values_at
from gui.theme import SERIES

MOST_DESCRIBED_COLUMNS, MOST_DESCRIBED_GROUPS, LONGEST_NAME = 6, 4, 32


@dataclass(frozen=True)
class Layers:
    """Until the user chooses `log_axes`, they are for families whose groups cannot be dragged."""

    contours: bool = False
    trails: bool = True
    true_means: bool = False
    known_labels: bool = False
    log_axes: bool | None = None


def colours(document: Document) -> tuple[str, ...]:
    return tuple(style.colour or shade(SERIES, style.slot) for style in document.styles)


def numbered_names(document: Document) -> tuple[str, ...]:
    """“1 Negative”, for a legend beside the groups' numbers. None until a group is renamed."""
    names = (f"{number(k)} {style.name}" for k, style in enumerate(document.styles))
    return tuple(map(str.strip, names)) * document.renamed


def is_draggable(document: Document) -> bool:
    return not document.fit or isinstance(family_of(document.fit.mixture), Draggable)


class Displays:
    """Keeps one cloud for as long as the rows, and those that are fitted, stay the same."""

    def __init__(self) -> None:
        self._scope: tuple[object, ...] = ()
        self._cloud: Cloud
        self._last: tuple[object, object, Display] | None = None
        self._by_label: tuple[str, ...] = ()

    def of(
        self, document: Document, position: int, layers: Layers, selected: int | None
    ) -> Display:
        """The same object again while only the work behind the picture has moved on."""
        parts = (document.data, document.history.start if document.history else document.fit)
        moment = (position, layers, selected, document.tally, document.styles, *map(id, parts))
        if self._last is None or self._last[0] != moment:
            self._last = (moment, parts, self._made(document, position, layers, selected))
        return self._last[2]

    def _made(
        self, document: Document, position: int, layers: Layers, selected: int | None
    ) -> Display:
        rows, fit, truth = document.data.observations, document.fit, document.data.true_means
        columns = fit.columns if fit else tuple(range(len(rows.names)))
        log_axes = not is_draggable(document) if layers.log_axes is None else layers.log_axes
        scope = (rows, columns, fit.set_aside if fit else (), log_axes)
        if scope != self._scope:
            self._scope, self._cloud = scope, Cloud(rows.columns, *scope[1:])
        mixture = fit.mixture if fit else None
        frame = document.history.frame(position) if document.history else None
        by_label = layers.known_labels and rows.known is not None
        # Known labels keep their colours while a fit is on the move.
        if by_label and (document.tally or len(self._by_label) != len(rows.known_names)):
            self._by_label = _label_colours(document)
        return Display(
            self._cloud,
            colours(document) or SERIES,
            frame.mixture if frame else mixture,
            frame.shading if frame else mixture,
            numbered_names(document),
            labels=rows.known if by_label else None,
            label_colours=self._by_label if by_label else (),
            label_names=rows.known_names,
            centres=frame.centres if frame else None,
            trails=frame.trails if frame and layers.trails else None,
            true_means=truth[:, columns] if layers.true_means and truth is not None else None,
            contours=layers.contours,
            selected=selected,
            locked=document.locked,
        )


def _label_colours(document: Document) -> tuple[str, ...]:
    """A known label takes the colour of the group that holds most of it, if that is free."""
    count, own = len(document.data.observations.known_names), colours(document)
    crossing = document.tally.crossing if document.tally else None
    found: dict[int, str] = {}
    if crossing is not None:
        for label in np.argsort(-crossing.max(axis=1)):
            if (colour := own[crossing[label].argmax()]) not in found.values():
                found[int(label)] = colour
    series = (shade(SERIES, slot) for slot in range(count + len(own)))
    free = (colour for colour in series if not (found and colour in own))
    return tuple(found.get(label) or next(free, SERIES[0]) for label in range(count))


def describe_row(document: Document, display: Display, shown: list[int], row: int) -> str:
    """The row's name, its values in the `shown` columns of the cloud, and its probabilities."""
    table, rows, cloud = document.data.table, document.data.observations, display.cloud
    place = int(table.row_numbers.searchsorted(rows.row_numbers[row]))
    lines = ["Painted point"]
    if place < table.row_count:
        names = [table.column(name).cell(place) for name in document.data.selection.identifiers[:1]]
        lines = [" · ".join([f"Row {rows.row_numbers[row]:,}", *map(_short, filter(None, names))])]
    for column in shown[:MOST_DESCRIBED_COLUMNS]:
        lines.append(f"{_short(cloud.names[column])}: {_short(_cell(cloud, row, column))}")
    if rows.weights is not None:
        lines.append(f"Weight: {rows.weights[row]:g}")
    if rows.known is not None and rows.known[row] >= 0:
        lines.append(f"Known label: {_short(rows.known_names[rows.known[row]])}")
    if not cloud.kept[row]:
        lines.append("Set aside as an outlier")
    elif display.shading:
        own = memberships(display.shading, cloud.table.rows(np.array([row]))).responsibilities[0]
        shares, names = np.append(own, 1 - own.sum()), [*document.group_names, "Background"]
        likeliest = np.argsort(-shares)[:MOST_DESCRIBED_GROUPS]
        lines += [
            f"{_short(names[k])}: {percent(shares[k])}" for k in likeliest if shares[k] > 5e-4
        ]
    return "\n".join(lines)


def _cell(cloud: Cloud, row: int, column: int) -> str:
    """In the table's units: a number, a level's name, or an interval."""
    table, scale = cloud.table, cloud.variables[column].scale
    ends = (
        table.values[[row, row], column] if table.bounds is None else table.bounds[:, row, column]
    )
    low, high = (significant(float(end), absent="missing") for end in values_at(scale, ends))
    if low == high:
        levels = cloud.axis(column).ticks if cloud.variables[column].levels else None
        return dict(levels or ()).get(ends[0], low)
    if np.isinf(ends).any():
        return f"below {high}" if np.isinf(ends[0]) else f"above {low}"
    return f"{low} to {high}"


def _short(text: str) -> str:
    return shortened(text, LONGEST_NAME)
