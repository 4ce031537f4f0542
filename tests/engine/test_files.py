import pytest

from engine.files import decode_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text", ["t °C\n1\n2\n", "°C,µm,±,Ø\n1,2,3,4\n", "Größe;é\n1,5;2\n", "a\n"]
)
def test_short_texts_rich_in_symbols_come_back_whole(text, encoding):
    assert decode_text(text.encode(encoding), "table") == text
