"""Reading and writing the user's files without losing anything."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from engine.errors import InputError

TABLE_SUFFIXES = (
    ".csv", ".tsv", ".txt", ".tab", ".dat", ".ecsv", ".xlsx", ".xlsm", ".xls", ".ods", ".fcs",
    ".sav", ".zsav", ".dta",
)  # fmt: skip


def read_bytes(path: Path, limit: int) -> bytes:
    """The file's content, refused when longer than `limit` bytes."""
    try:
        if path.stat().st_size > limit:
            raise InputError(f"{path.name} is larger than the limit of {limit / 2**20:,.0f} MB.")
        if not path.is_file():
            raise InputError(f"{path} is not a file.")
        return path.read_bytes()
    except OSError as error:
        raise refusal("read", path, error) from error


def decode_text(content: bytes, name: str) -> str:
    from charset_normalizer import from_bytes

    # Unrestricted, the detector misreads Windows' Western code page, and at its default
    # threshold it takes text rich in °, µ and ± for noise.
    matches = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10)
    if not matches:
        raise InputError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252.")
    # Other text is hardly ever valid UTF-8 by chance, however well it reads.
    return str(max(matches, key=lambda match: match.encoding == "utf_8"))


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft to write; it takes the place of `path` only once it is whole and on disk."""
    target = path.resolve()
    draft = target.with_name(f".{secrets.token_hex(6)}.draft{path.suffix}")
    try:
        if target.exists() and not os.access(target, os.W_OK):
            raise InputError(f"Cannot write {path}: the file is read-only.")
        draft.touch()
        try:
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise refusal("write", path, error) from error


def refusal(verb: str, path: Path, error: OSError) -> InputError:
    cause = f"Cannot {verb} {path}: {error.strerror or error}."
    # Windows reports a file that another program holds as one that may not be touched at all.
    if sys.platform == "win32" and isinstance(error, PermissionError) and path.is_file():
        cause += " If it is open in Excel or another program, close it there and try again."
    return InputError(cause)
