"""The Greek letters that LaTeX has a command for, by name and by character."""

import unicodedata

_SMALL = "αβγδεζηθικλμνξπρστυφχψω"
_CAPITAL = "ΓΔΘΛΞΠΣΥΦΨΩ"


def _name(letter: str) -> str:
    name = unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")
    return name.capitalize() if letter.isupper() else name.lower()


GREEK_NAMES = {_name(letter): f"\\{_name(letter)}" for letter in _SMALL + _CAPITAL}
GREEK_LETTERS = {letter: f"\\{_name(letter)}" for letter in _SMALL + _CAPITAL} | {"µ": r"\mu"}
