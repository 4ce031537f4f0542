from pathlib import Path
from types import SimpleNamespace

import pytest

from engine import files
from engine.errors import InputError
from engine.files import decode_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text", ["t °C\n1\n2\n", "°C,µm,±,Ø\n1,2,3,4\n", "Größe;é\n1,5;2\n", "a\n"]
)
def test_short_texts_rich_in_symbols_come_back_whole(text, encoding):
    assert decode_text(text.encode(encoding), "table") == text


def test_a_file_that_excel_holds_is_named_as_such(tmp_path, monkeypatch):
    def held(*_):
        raise PermissionError(13, "Access is denied")

    path = tmp_path / "assay.xlsx"
    path.write_bytes(b"old")
    monkeypatch.setattr(files, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(Path, "replace", held)
    with pytest.raises(InputError, match="open in Excel"):
        files.write_bytes(path, b"new")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]
    monkeypatch.setattr(Path, "read_bytes", held)
    with pytest.raises(InputError, match="open in Excel"):
        files.read_bytes(path, 100)


def test_a_read_only_file_is_not_replaced(tmp_path, monkeypatch):
    path = tmp_path / "raw.csv"
    path.write_bytes(b"old")
    # An administrator may write any file, so the permission itself would prove nothing.
    monkeypatch.setattr(files.os, "access", lambda *_: False)
    with pytest.raises(InputError, match="read-only"):
        files.write_bytes(path, b"new")
    assert path.read_bytes() == b"old"
