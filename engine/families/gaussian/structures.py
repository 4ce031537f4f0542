"""The 14 covariance structures of Celeux & Govaert (1995), under mclust's codes.

The letters say whether volume, shape and orientation are Equal, Varying or the Identity.
"""

from engine.errors import InputError

NAMES = {
    "EII": "round, equal size",
    "VII": "round, own size",
    "EEI": "upright, all alike",
    "VEI": "upright, equal shape, own size",
    "EVI": "upright, equal size, own shape",
    "VVI": "upright, own size and shape",
    "EEE": "tilted, all alike",
    "VEE": "tilted, own size only",
    "EVE": "tilted, own shape only",
    "VVE": "tilted alike, own size and shape",
    "EEV": "own tilt, equal size and shape",
    "VEV": "own tilt and size, equal shape",
    "EVV": "own tilt and shape, equal size",
    "VVV": "own size, shape and tilt",
}
STRUCTURES = tuple(NAMES)
ALIASES = {"full": "VVV", "tied": "EEE", "diag": "VVI", "spherical": "VII"}


def structure_code(name: str) -> str:
    """The code for a code or an alias, in either case."""
    code = ALIASES.get(str(name).lower(), str(name).upper())
    if code not in NAMES:
        known = ", ".join([*ALIASES, *NAMES])
        raise InputError(f"{name!r} is not a covariance structure. Choose from {known}.")
    return code


def described(code: str, k: int, d: int) -> str:
    """The structure in plain words, leaving out what one component or one column cannot have."""
    name = NAMES[code]
    if k == 1:
        return (
            "one bell curve" if d == 1 else NAMES[simplest_equivalent(code, k, d)].partition(",")[0]
        )
    return name if d > 1 else "equal spread" if code[0] == "E" else "each with its own spread"


def simplest_equivalent(code: str, k: int, d: int) -> str:
    """With one component or one column, several codes name the same model."""
    if k == 1:
        code = code.replace("V", "E")
    return code[0] + "II" if d == 1 else code


def degrees_of_freedom(code: str, k: int, d: int) -> int:
    """Free parameters: weights, means and covariances."""
    copies = {"I": 0, "E": 1, "V": k}
    volume, shape, orientation = (copies[letter] for letter in code)
    return k - 1 + k * d + volume + shape * (d - 1) + orientation * d * (d - 1) // 2


def rows_needed(structure: str, d: int) -> int:
    """So many rows can be fitted perfectly by a component's own parameters."""
    return d + 1 if structure[2] == "V" or structure == "VVE" else 2 if "V" in structure else 1


def shared_rows_needed(structure: str, d: int) -> int:
    """A shared tilt can lie flat against so many more."""
    return d - 1 if structure in ("EEE", "VEE", "EVE") else 0
