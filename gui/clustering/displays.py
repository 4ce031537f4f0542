"""From a document to what the picture shows of it."""

from dataclasses import dataclass

import numpy as np

from engine.editing.document import Document
from engine.mixture.rows import memberships
from engine.numerals import percent
from engine.plots.cloud import Cloud
from engine.plots.display import Display, number
from engine.plots.palette import shade
from gui.theme import SERIES

MOST_DESCRIBED_COLUMNS, MOST_DESCRIBED_CLUSTERS, LONGEST_NAME = 6, 4, 32


@dataclass(frozen=True)
class Layers:
    contours: bool = False
    trails: bool = True
    true_means: bool = False
    known_labels: bool = False


def colours(document: Document) -> tuple[str, ...]:
    return tuple(shade(SERIES, slot) for slot in document.slots)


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
        subject = (document.subject, document.film.origin if document.film else document.fit)
        moment = (position, layers, selected, document.findings, *map(id, subject))
        if self._last is None or self._last[0] != moment:
            self._last = (moment, subject, self._made(document, position, layers, selected))
        return self._last[2]

    def _made(
        self, document: Document, position: int, layers: Layers, selected: int | None
    ) -> Display:
        rows, fit, truth = document.subject.observations, document.fit, document.subject.true_means
        columns = fit.columns if fit else tuple(range(len(rows.names)))
        scope = (rows, columns, fit.set_aside if fit else ())
        if scope != self._scope:
            self._scope, self._cloud = (
                scope,
                Cloud(rows.values, rows.names, rows.weights, *scope[1:]),
            )
        mixture = shading = fit.mixture if fit else None
        centres = trails = None
        if document.film:
            frame = document.film.frame(position)
            mixture, shading, centres, trails = (
                frame.mixture,
                frame.shading,
                frame.centres,
                frame.trails,
            )
        by_label = layers.known_labels and rows.known is not None
        # Known groups keep their colours while a fit is on the move.
        if by_label and (document.findings or len(self._by_label) != len(rows.known_names)):
            self._by_label = _label_colours(document)
        return Display(
            self._cloud,
            colours(document) or SERIES,
            mixture,
            shading,
            labels=rows.known if by_label else None,
            label_colours=self._by_label if by_label else (),
            label_names=rows.known_names,
            centres=centres,
            trails=trails if layers.trails else None,
            true_means=truth[:, columns] if layers.true_means and truth is not None else None,
            contours=layers.contours,
            selected=selected,
            locked=document.locked,
        )


def _label_colours(document: Document) -> tuple[str, ...]:
    """A known group takes the colour of the cluster that holds most of it, if that is free."""
    count = len(document.subject.observations.known_names)
    crossing = document.findings.crossing if document.findings else None
    slots: dict[int, int] = {}
    if crossing is not None:
        for group in np.argsort(-crossing.max(axis=1)):
            slot = document.slots[crossing[group].argmax()]
            if slot not in slots.values():
                slots[int(group)] = slot
    taken = set(document.slots if slots else ())
    free = iter(sorted(set(range(count + len(taken))) - taken))
    return tuple(shade(SERIES, slots[g] if g in slots else next(free)) for g in range(count))


def describe_row(document: Document, display: Display, shown: list[int], row: int) -> str:
    """The row's name, its values in the `shown` columns of the cloud, and its probabilities."""
    table, rows, cloud = document.subject.table, document.subject.observations, display.cloud
    place = int(table.row_numbers.searchsorted(rows.row_numbers[row]))
    lines = ["Painted point"]
    if place < table.row_count:
        label = document.subject.selection.label
        naming = [c for c in table.columns if c.kind in ("text", "row number") and c.name != label]
        names = [column.cell(place)[:LONGEST_NAME] for column in naming[:1]]
        lines = [" · ".join(filter(None, [f"Row {rows.row_numbers[row]:,}", *names]))]
    for column in shown[:MOST_DESCRIBED_COLUMNS]:
        value = cloud.values[row, column]
        text = "missing" if np.isnan(value) else f"{value:.6g}"
        lines.append(f"{cloud.names[column][:LONGEST_NAME]}: {text}")
    if rows.weights is not None:
        lines.append(f"Weight: {rows.weights[row]:g}")
    if rows.known is not None and rows.known[row] >= 0:
        lines.append(f"Known label: {rows.known_names[rows.known[row]][:LONGEST_NAME]}")
    if not cloud.kept[row]:
        lines.append("Set aside as an outlier")
    elif display.shading:
        shares = memberships(display.shading, cloud.values[row, None]).responsibilities[0]
        likeliest = np.argsort(-shares)[:MOST_DESCRIBED_CLUSTERS]
        lines += [
            f"Cluster {number(k)}: {percent(shares[k])}" for k in likeliest if shares[k] > 5e-4
        ]
    return "\n".join(lines)
