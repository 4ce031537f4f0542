"""LaTeX as plain text, for the terminal and for a formula that cannot be typeset."""

import re
import unicodedata

COMMANDS = {
    "cdot": "·", "times": "×", "le": "≤", "leq": "≤", "ge": "≥", "geq": "≥", "ne": "≠", "neq": "≠",
    "approx": "≈", "to": "→", "infty": "∞", "sum": "Σ", "prod": "Π", "sqrt": "√", "mid": "|",
    "partial": "∂", "pm": "±", "in": "∈", "lambda": "λ", "Lambda": "Λ", "quad": " ", "qquad": " ",
    "lceil": "⌈", "rceil": "⌉", "lfloor": "⌊", "rfloor": "⌋", "ell": "ℓ", "ldots": "…",
    "dots": "…", "sim": "~", "propto": "∝", "int": "∫", "ast": "*", "top": "T",
}  # fmt: skip
ACCENTS = {"hat": "\u0302", "tilde": "\u0303", "bar": "\u0304"}
MATRIX = {r"\begin{pmatrix}": "[", r"\end{pmatrix}": "]", r"\\": ";", r"\;\; &": ","}
STYLING = re.compile(r"\\(left|right|text\w*|math\w+|operatorname|[bB]igg?[lr]?)(?![A-Za-z])")
ATOM = re.compile(r"[\d.]+|[^\W\d](_\w)?|[A-Za-z]+|\([^()]*\)|\[[^][]*\]")
TOKEN = re.compile(r"\\[A-Za-z]+|\\?.", re.DOTALL)


def readable(latex: str) -> str:
    """LaTeX as one would type it in a message: (a + b)/c for a fraction, λ for its command."""
    groups: list[list[str]] = [[]]
    for mark, sign in MATRIX.items():
        latex = latex.replace(mark, sign)
    for token in TOKEN.findall(STYLING.sub("", latex)):
        if token == "{":
            groups.append([])
        elif token == "}" and len(groups) > 1:
            _close(groups.pop(), groups[-1])
        else:
            groups[-1].append(token if token.endswith("frac") else _symbol(token))
    spaced = " ".join("".join(text for group in groups for text in group).split())
    return re.sub(r" (?=[_,;])", "", spaced)


def _close(group: list[str], outer: list[str]) -> None:
    text = "".join(group).strip()
    bracketed = text if ATOM.fullmatch(text) else f"({text})"
    before = outer[-1] if outer else ""
    if before.endswith("frac"):
        outer[-1:] = [bracketed, "/"]
    elif before.strip() in ACCENTS:
        outer[-1] = text + ACCENTS[before.strip()]
    elif outer[-2:] == ["binom ", " "]:
        outer[-2:] = [f"({text}", " choose "]
    elif before == " choose ":
        outer.append(f"{text})")
    else:
        outer.append(bracketed if before in ("/", "^", "_", "√") else text)


def _symbol(token: str) -> str:
    name = token.removeprefix("\\")
    if name == token or not name.isalpha():
        return " " if token in ("\\,", "\\;", "\\!", "\\\\", "&") else name
    try:
        name = name.removeprefix("var")
        case = "CAPITAL" if name[0].isupper() else "SMALL"
        return COMMANDS.get(name) or unicodedata.lookup(f"GREEK {case} LETTER {name}")
    except KeyError:
        return f"{name} "
