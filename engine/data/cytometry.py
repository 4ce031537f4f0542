"""Flow and mass cytometry files (FCS)."""

import io
import struct
import warnings
from collections.abc import Mapping, Sequence

import numpy as np

from engine.arrays import Floats
from engine.data.sheets import MAX_COLUMNS
from engine.data.table import Column, Table, packed, unused_name
from engine.errors import InputError
from engine.work import Steps

SIGNATURES = (b"FCS2.0", b"FCS3.")
# All that the files' single precision holds.
DIGITS = 8


def reading_events(content: bytes, name: str) -> Steps[Table]:
    """One row an event, on a linear scale and compensated by the file's own matrix."""
    from flowio import FlowData
    from flowio.exceptions import FlowIOException

    damage = (ArithmeticError, EOFError, LookupError, TypeError, ValueError, struct.error)
    try:
        with warnings.catch_warnings(action="ignore"):
            # Many instruments give the end of the data one byte too late.
            data = FlowData(io.BytesIO(content), ignore_offset_error=True, nextdata_offset=0)
            events = data.as_array()[: data.event_count]
    except KeyError as error:
        raise _unreadable(name, f"it lacks the keyword ${str(error.args[0]).upper()}") from error
    except (FlowIOException, *damage) as error:
        raise _unreadable(name, "it is damaged or incomplete") from error
    if not events.size:
        raise InputError(f"{name} has no events.")
    if len(data.pnn_labels) != events.shape[1]:
        raise _unreadable(name, "it does not name every channel")
    if events.shape[1] > MAX_COLUMNS:
        raise InputError(f"{name} is past the limit of {MAX_COLUMNS:,} channels.")
    notes = _compensate(events, data.pnn_labels, data.text, name)
    if data.text.get("nextdata", "0").strip("0 "):
        notes.append("The file holds several data sets. The first was read.")
    columns: list[Column] = []
    for place, (channel, marker) in enumerate(zip(data.pnn_labels, data.pns_labels, strict=True)):
        # The marker, such as CD4, goes before the detector's name unless one holds the other.
        parts = [part.strip() for part in (marker, channel)]
        title = next((a for a, b in (parts, parts[::-1]) if b in a), " ".join(parts))
        title = unused_name(title or f"column {place + 1}", {column.name for column in columns})
        clock = "the time of acquisition" if place == data.time_index else ""
        blocks: list[str] = []
        for first in range(0, len(events), 2**16):
            blocks += packed(_rounded(events[first : first + 2**16, place]))
            yield (place + first / len(events)) / events.shape[1]
        columns.append(Column(title, title, "number", tuple(blocks), identifies=clock))
    return Table(name, tuple(columns), np.arange(1, len(events) + 1), tuple(notes))


def _unreadable(name: str, cause: str) -> InputError:
    advice = "Export it again from the cytometer's software."
    return InputError(f"{name} cannot be read as an FCS file: {cause}. {advice}")


def _compensate(
    events: Floats, channels: Sequence[str], keywords: Mapping[str, str], name: str
) -> list[str]:
    """The keyword gives a count, the channels' names, and how much each dye spills into each."""
    written = keywords.get("spillover", keywords.get("spill", "")).strip()
    if written in ("", "0"):
        return []
    try:
        size, *entries = (entry.strip() for entry in written.split(","))
        named = [channel.strip() for channel in channels]
        places = [named.index(c) if c in named else int(c) - 1 for c in entries[: int(size)]]
        spillover = np.array(entries[int(size) :], float).reshape(len(places), len(places))
        with np.errstate(all="ignore"):  # An event that is no number becomes a gap.
            events[:, places] = events[:, places] @ np.linalg.inv(spillover)
    except (IndexError, ValueError) as error:
        cause = "its spillover matrix does not match its channels, or cannot be undone"
        raise _unreadable(name, cause) from error
    changed = not np.array_equal(spillover, np.eye(len(places)))
    return [f"{len(places)} channels were compensated by the file's spillover matrix."] * changed


def _rounded(values: Floats) -> Floats:
    with np.errstate(all="ignore"):
        scales = 10.0 ** np.nan_to_num(DIGITS - 1 - np.floor(np.log10(np.abs(values)))).clip(0, 22)
        return np.rint(values * scales) / scales
