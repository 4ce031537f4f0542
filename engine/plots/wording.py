"""Numbers and names as pictures and tables show them."""

import math

from engine.mixture.structures import NAMES


def percent(share: float) -> str:
    if 0 < share < 0.0005:
        return "<0.1%"
    return f"{share:.1%}"


def rounded(value: float, scale: float, digits: int = 3) -> str:
    """`value` to the place of `scale`'s last significant digit, so that a column lines up."""
    if not (math.isfinite(value) and 0 < scale < math.inf):
        return f"{value:.6g}"
    place = math.floor(math.log10(scale)) - digits + 1
    if -7 <= place <= 4 and abs(value) < 1e15:
        text = f"{value:z.{max(-place, 0)}f}"
    else:
        size = math.floor(math.log10(abs(value))) if value else place
        text = f"{value:.{min(max(size - place, 0), 15)}e}"
    return text.replace("-", "−")


def tick_text(value: float) -> str:
    return f"{value:{',' * bool(abs(value) >= 10_000)}.13g}".replace("-", "−")


def structure_name(code: str, d: int) -> str:
    """With one column there is no shape or tilt to speak of."""
    return NAMES[code] if d > 1 else "equal spread" if code[0] == "E" else "own spread"
