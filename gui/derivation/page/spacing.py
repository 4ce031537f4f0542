"""TeX's habits of spacing and of sizing brackets, which are lost on the way to MathML."""

from xml.etree.ElementTree import Element, fromstring

THIN = "0.167em"
TIGHT = {"lspace": "0", "rspace": "0"}
SIGNS = ("+", "−", "±")
LARGE = ("∑", "∏", "∫")
OPENING = ("(", "[", "{", "⌈", "⌊")
CLOSING = (")", "]", "}", "⌉", "⌋", "|", "‖", "!", "′", "∞", "…", "⋯")
FUNCTIONS = ("log", "exp", "cos", "sin", "det", "tr", "diag", "lim", "max", "min", "Pr")
SCRIPTED = ("msub", "msup", "msubsup", "munder", "munderover")
TALL = ("mfrac", "mtable", "msqrt", "mroot", "munder", "munderover")


def as_tex_would(mathml: str) -> Element:
    root = fromstring(mathml)
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        if element.text in ("∂", "!"):
            element.attrib |= TIGHT
        elif element.text in LARGE:
            # A stretching sign has no height of its own, and brackets round it grow without end.
            element.set("stretchy", "false")
        elif element.text == ",":
            element.attrib |= TIGHT | {"rspace": THIN}
        elif (element.tag, element.text) == ("mi", "~"):
            element.tag, element.text = "mo", "∼"
    for part in (part for fraction in root.iter("mfrac") for part in fraction.iter()):
        if part.text in LARGE:
            # In a fraction, a sum's limits stand beside its sign.
            part.set("movablelimits", "false")
    for row in list(root.iter("mrow")):
        _size_brackets(row)
        _tighten_signs(row)
        _space_functions(row)
    return root


def _size_brackets(row: Element) -> None:
    """ziamath enlarges them for a mere subscript."""
    is_tall = any(part.tag in TALL or part.text in LARGE for part in row.iter())
    for part in row:
        if part.get("fence") and not is_tall:
            part.attrib |= TIGHT | {"stretchy": "false"}


def _tighten_signs(row: Element) -> None:
    """A sign with nothing to its left belongs to what follows it."""
    seen = [part for part in row if part.tag != "mspace"]
    for before, part in zip([None, *seen], seen, strict=False):
        if part.text in SIGNS and (before is None or _wants_operand(before)):
            part.attrib |= TIGHT


def _space_functions(row: Element) -> None:
    parts = list(row)
    for index in reversed(range(len(parts))):
        if (name := _base(parts[index])).text in FUNCTIONS:
            name.attrib |= TIGHT
            if index + 1 < len(parts) and not _opens(parts[index + 1]):
                row.insert(index + 1, Element("mspace", width=THIN))
            if index and not _leaves_room(_base(parts[index - 1])):
                row.insert(index, Element("mspace", width=THIN))


def _base(part: Element) -> Element:
    return part[0] if part.tag in SCRIPTED else part


def _leaves_room(part: Element) -> bool:
    return part.tag == "mspace" or part.text in FUNCTIONS or _wants_operand(part)


def _wants_operand(part: Element) -> bool:
    is_operator = part.tag == "mo" or part.text == "/"
    return is_operator and (part.text not in CLOSING or part.get("form") == "prefix")


def _opens(part: Element) -> bool:
    return next(part.itertext(), "") in OPENING
