"""Names as pictures and tables show them."""

from engine.mixture.structures import NAMES


def structure_name(code: str, d: int) -> str:
    """With one column there is no shape or tilt to speak of."""
    return NAMES[code] if d > 1 else "equal spread" if code[0] == "E" else "own spread"
