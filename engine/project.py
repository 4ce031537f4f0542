"""The project file: a ZIP of one JSON document and the numeric arrays it refers to."""

import json
import math
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from fractions import Fraction
from pathlib import Path
from typing import Any, get_origin

import msgspec
import numpy as np

import engine
from engine.errors import InputError
from engine.files import replacing

SUFFIX = ".emproject"
FORMAT = "em-workbench project"
VERSION = 1
DOCUMENT = "project.json"
MOST_DOCUMENT_BYTES = 256 * 2**20
MOST_ARRAY_BYTES = 8 * 2**30
PIECE_BYTES = 2**21
ARRAY_KINDS = "biuf"
DAMAGE = (
    zipfile.BadZipFile, zlib.error, msgspec.ValidationError, ValueError, KeyError, TypeError,
    EOFError, NotImplementedError, RuntimeError, ArithmeticError,
)  # fmt: skip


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
    content = msgspec.to_builtins(sections, enc_hook=encode, str_keys=True)
    document = json.dumps(header | {"sections": content}).encode()
    _check_sizes(path, len(document), sum(array.nbytes for _, array in arrays.values()))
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


def read_project(path: Path, types: Mapping[str, Any]) -> dict[str, Any]:
    """Each named section, checked against its type."""
    try:
        with zipfile.ZipFile(path) as archive:
            document_size = archive.getinfo(DOCUMENT).file_size
            whole_size = sum(member.file_size for member in archive.infolist())
            _check_sizes(path, document_size, whole_size - document_size)
            document = json.loads(archive.read(DOCUMENT))
            _check_version(path, document)
            decode = _Decoder(archive)
            return {
                name: msgspec.convert(
                    document["sections"][name], kind, dec_hook=decode, str_keys=True
                )
                for name, kind in types.items()
            }
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except DAMAGE as error:
        raise InputError(f"{path.name} is damaged or is not a project file ({error}).") from error


def _check_sizes(path: Path, document_bytes: int, array_bytes: int) -> None:
    if document_bytes > MOST_DOCUMENT_BYTES or array_bytes > MOST_ARRAY_BYTES:
        raise InputError(
            f"{path.name} is past a project's limits of {MOST_ARRAY_BYTES >> 30} GB of data "
            f"and {MOST_DOCUMENT_BYTES >> 20} MB of text."
        )


def _check_version(path: Path, document: Any) -> None:
    if document["format"] != FORMAT:
        raise ValueError("it is of another format")
    if document["version"] > VERSION:
        raise InputError(
            f"{path.name} was saved by a newer EM Workbench (project format "
            f"{document['version']}; this one reads up to {VERSION}). Update to open it."
        )


class _Decoder:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._members: dict[str, np.ndarray] = {}

    def __call__(self, kind: Any, stored: Any) -> Any:
        if kind is Fraction:
            return Fraction(*(int(part, 16) for part in stored))
        if (get_origin(kind) or kind) is np.ndarray:
            return self._array(stored["array"], np.dtype(stored["type"]), stored["shape"])
        raise TypeError(f"a project cannot hold {kind}")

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
