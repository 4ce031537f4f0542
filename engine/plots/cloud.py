"""The rows to draw. Making a cloud costs nothing; its properties are worked out on first use."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from engine.arrays import Bools, Floats, Ints
from engine.plots.projections import Projection, principal

T = TypeVar("T")
SAMPLE_ROWS = 50_000
PIECE_ROWS = 1 << 15


class Cloud:
    """The `columns` of `values` (all by default), whose `names` cover every column of `values`."""

    def __init__(
        self,
        values: Floats,
        names: Sequence[str],
        weights: Floats | None = None,
        columns: Sequence[int] | None = None,
        set_aside: Sequence[int] = (),
    ) -> None:
        self._whole, self.weights = values, weights
        self._columns = list(range(len(names)) if columns is None else columns)
        self.names = tuple(names[column] for column in self._columns)
        self.set_aside = np.array(set_aside, dtype=np.int64)
        self.n, self.d = len(values), len(self.names)
        self._memory: dict[str, tuple[Hashable, Any]] = {}

    @cached_property
    def values(self) -> Floats:
        everything = self._columns == list(range(self._whole.shape[1]))
        return self._whole if everything else self._whole[:, self._columns]

    @cached_property
    def kept(self) -> Bools:
        kept = np.ones(self.n, dtype=bool)
        kept[self.set_aside] = False
        return kept

    @cached_property
    def sample(self) -> Ints:
        """The kept rows, or a fixed random choice of them where there are very many."""
        rows = np.flatnonzero(self.kept)
        if len(rows) <= SAMPLE_ROWS:
            return rows
        return np.sort(np.random.default_rng(0).choice(rows, SAMPLE_ROWS, replace=False))

    @cached_property
    def extent(self) -> Floats:
        """(2, d): each column's least and greatest value among the kept rows."""
        return self.span(lambda values: values)

    @cached_property
    def centres(self) -> Floats:
        return np.ma.masked_invalid(self.values[self.sample]).mean(axis=0).filled(0.0)

    @cached_property
    def units(self) -> Floats:
        """Each column's standard deviation, or 1 if it has none."""
        deviations = np.ma.masked_invalid(self.values[self.sample]).std(axis=0).filled(0.0)
        return np.where(deviations > 0, deviations, 1.0)

    @cached_property
    def principal(self) -> tuple[Projection, Floats]:
        rows = self.sample
        return principal(self.values[rows], None if self.weights is None else self.weights[rows])

    def pieces(self) -> Iterator[tuple[int, Floats]]:
        """Each run of rows with its first's index: short enough for the cache and the GIL."""
        for first in range(0, self.n, PIECE_ROWS):
            yield first, self.values[first : first + PIECE_ROWS]

    def span(self, measure: Callable[[Floats], Floats]) -> Floats:
        """The least and the greatest of each column that `measure` makes of the kept rows."""
        ends = []
        for first, piece in self.pieces():
            columns = np.compress(self.kept[first : first + PIECE_ROWS], measure(piece).T, axis=1)
            ends.append([end.reduce(columns, axis=1, initial=np.nan) for end in (np.fmin, np.fmax)])
        lows, highs = np.transpose(ends, (1, 0, 2))
        return np.nan_to_num([np.fmin.reduce(lows), np.fmax.reduce(highs)])

    def remember(self, topic: str, key: Hashable, make: Callable[[], T]) -> T:
        """What `make` gave last time for this topic, if the key is still the same."""
        known = self._memory.get(topic)
        if known is None or known[0] != key:
            known = self._memory[topic] = (key, make())
        return known[1]
