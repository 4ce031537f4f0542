"""The project file: a ZIP of one JSON document, and the arrays and long texts it refers to."""

import io
import json
import math
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

import engine
from engine.arrays import Bools, Ints
from engine.errors import InputError
from engine.files import refusal, replacing
from engine.project.migrations import upgrade
from engine.project.schema import conform, schema_of

SUFFIX = ".emproject"
FORMAT = "em-workbench project"
VERSION = 3
DOCUMENT = "project.json"
MOST_DOCUMENT_BYTES = 256 * 2**20
MOST_DATA_BYTES = 8 * 2**30
PIECE_BYTES = 2**21
ARRAY_KINDS = "biuf"
# A table's cells stay out of the document, whose encoding holds the interpreter from end to end.
LONG_TEXTS = 2**14
TEXTS_KEY = "$texts"
ARRAY_KEYS = {"array", "type", "shape"}


def write_project(path: Path, sections: Mapping[str, Any]) -> Iterator[None]:
    """Store frozen dataclasses by name. Closing the generator early leaves `path` as it was."""
    arrays: dict[int, tuple[str, np.ndarray]] = {}

    def encode(value: Any) -> Any:
        if isinstance(value, Fraction):
            # Hexadecimal, because Python limits the length of decimal integers.
            return [hex(value.numerator), hex(value.denominator)]
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, np.ndarray) and value.dtype.kind in ARRAY_KINDS:
            member, _ = arrays.setdefault(id(value), (f"arrays/{len(arrays)}", value))
            return {"array": member, "type": value.dtype.str, "shape": value.shape}
        raise TypeError(f"A project cannot hold {type(value).__name__}.")

    header = {"format": FORMAT, "version": VERSION, "written_by": engine.__version__}
    texts: dict[str, Sequence[str]] = {}
    content = _set_texts_aside(msgspec.to_builtins(sections, enc_hook=encode, str_keys=True), texts)
    document = json.dumps(header | {"sections": content}).encode()
    with (
        replacing(path) as draft,
        zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        archive.writestr(DOCUMENT, document)
        for member, array in arrays.values():
            flat = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
            with archive.open(member, "w", force_zip64=True) as stream:
                for begin in range(0, len(flat), PIECE_BYTES):
                    stream.write(flat[begin : begin + PIECE_BYTES].data)
                    yield None
        for member, lines in texts.items():
            with archive.open(member, "w", force_zip64=True) as stream:
                for line in lines:
                    stream.write(f"{json.dumps(line)}\n".encode())
                    yield None
        _check_sizes(path, archive)


def _set_texts_aside(content: Any, texts: dict[str, Sequence[str]]) -> Any:
    if isinstance(content, dict):
        return {key: _set_texts_aside(item, texts) for key, item in content.items()}
    if not isinstance(content, list | tuple):
        return content
    if all(isinstance(item, str) for item in content) and sum(map(len, content)) > LONG_TEXTS:
        member = f"texts/{len(texts)}"
        texts[member] = content
        return {TEXTS_KEY: member}
    return [_set_texts_aside(item, texts) for item in content]


def read_project(path: Path, types: Mapping[str, Any]) -> dict[str, Any]:
    """Each named section, migrated to today's format and checked against its type.

    A record with a method `validate` checks its own consistency there, and raises at a fault.
    """
    try:
        with zipfile.ZipFile(path) as archive:
            _check_sizes(path, archive)
            document = json.loads(archive.read(DOCUMENT), object_hook=_Members(archive))
        if document["format"] != FORMAT:
            raise ValueError("it is of another format")
        if document["version"] > VERSION:
            raise _Unusable(
                f"{path.name} was saved by a newer EM Workbench (project format "
                f"{document['version']}; this one reads up to {VERSION}). Update to open it."
            )
        stored = document["sections"]
        for version in range(document["version"], VERSION):
            stored = upgrade(stored, version)
        stored = conform({name: stored[name] for name in types}, schema_of(types))
        sections = {
            name: msgspec.convert(stored[name], kind, dec_hook=_checked_array, str_keys=True)
            for name, kind in types.items()
        }
        _validate(sections)
    except (_Unusable, MemoryError):
        raise
    except OSError as error:
        raise refusal("read", path, error) from error
    except Exception as error:
        # A damaged file can make a migration or a record's own check fail in any way.
        cause = str(error).rstrip(".")
        raise InputError(f"{path.name} is damaged or is not a project file ({cause}).") from error
    return sections


class _Unusable(InputError):
    """The file is not damaged, but cannot be used."""


def _checked_array(kind: Any, stored: Any) -> Any:
    if isinstance(stored, np.ndarray):
        if stored.size and kind in (Ints, Bools) and stored.dtype.kind == "f":
            raise ValueError("Expected an array of whole numbers")
    elif not isinstance(stored, Fraction):
        raise ValueError("Expected an array or a fraction")
    return stored


def _validate(value: Any) -> None:
    """Innermost records first, so that each can rely on its parts."""
    if is_dataclass(value):
        for field in fields(value):
            _validate(getattr(value, field.name))
        if hasattr(value, "validate"):
            value.validate()
    elif isinstance(value, tuple | list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            _validate(item)


def _check_sizes(path: Path, archive: zipfile.ZipFile) -> None:
    document_bytes = archive.getinfo(DOCUMENT).file_size
    data_bytes = sum(member.file_size for member in archive.infolist()) - document_bytes
    if document_bytes > MOST_DOCUMENT_BYTES or data_bytes > MOST_DATA_BYTES:
        raise _Unusable(
            f"{path.name} is past a project's limits of {MOST_DATA_BYTES >> 30} GB of data "
            f"and {MOST_DOCUMENT_BYTES >> 20} MB of settings and results."
        )


class _Members:
    """Puts the archive's arrays and long texts where the document refers to them."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._members: dict[str, np.ndarray] = {}
        self._texts: dict[str, list[str]] = {}

    def __call__(self, stored: dict[str, Any]) -> Any:
        if stored.keys() == ARRAY_KEYS:
            return self._array(stored["array"], np.dtype(stored["type"]), stored["shape"])
        return self._lines(stored[TEXTS_KEY]) if stored.keys() == {TEXTS_KEY} else stored

    def _lines(self, member: str) -> list[str]:
        if member not in self._texts:
            with self._archive.open(member) as stream:
                self._texts[member] = [
                    json.loads(line) for line in io.TextIOWrapper(stream, "utf-8")
                ]
        return self._texts[member]

    def _array(self, member: str, element: np.dtype, shape: list[int]) -> np.ndarray:
        size = self._archive.getinfo(member).file_size
        if element.kind not in ARRAY_KINDS or size != math.prod(shape) * element.itemsize:
            raise ValueError(f"{member} does not match its description")
        if member not in self._members:
            flat = self._members[member] = np.empty(size, np.uint8)
            with self._archive.open(member) as stream:
                for begin in range(0, size, PIECE_BYTES):
                    piece = stream.read(PIECE_BYTES)
                    flat[begin : begin + PIECE_BYTES] = np.frombuffer(piece, np.uint8)
        return self._members[member].view(element).reshape(shape)
