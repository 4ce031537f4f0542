"""A derivation as a LaTeX document that pdflatex compiles with standard packages alone."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from engine.symbolic.answer import CHECKS, estimates_table, headlines
from engine.symbolic.greek import GREEK_LETTERS
from engine.symbolic.results import Claim, Derivation, Formula, Step, Table, Working

PREAMBLE = r"""\documentclass[11pt]{article}
\usepackage[margin=25mm]{geometry}
\usepackage{amsmath,amssymb,array,longtable}
\setlength{\parindent}{0pt}
\setlength{\parskip}{6pt}
\setlength{\emergencystretch}{3em}
% So that a table's columns line up after one run.
\setcounter{LTchunksize}{1000}
% A displayed formula whose line may break between any two of its parts.
\newenvironment{formula}{\par\leftskip=2em\rightskip=0pt plus 1fil\hangindent=2em
  \lineskip=6pt\lineskiplimit=6pt\everymath{\displaystyle}}{\par}
% The reason for a line of working, and at the right how the line was checked.
\newcommand{\reason}[2]{{\leftskip=1em\small #1\unskip\nobreak\hfil\penalty50\hskip1em
  \hbox{}\nobreak\hfill\mbox{\footnotesize\emph{#2}}\par}\nopagebreak}
\newcommand{\warning}[1]{{\setlength{\fboxrule}{1.5pt}\setlength{\fboxsep}{6pt}%
  \fbox{\parbox{\dimexpr\linewidth-15pt}{\bfseries Warning. #1}}\par}}
"""
SIGNS = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{sign: f"${sign}$" for sign in "<>|"},
    **{sign: f"{{{sign}}}" for sign in "[]*`"},
    **{letter: f"${command}$" for letter, command in GREEK_LETTERS.items()},
    **dict(zip('“”‘’–—"', ("``", "''", "`", "'", "--", "---", "''"), strict=True)),
    **dict(
        zip("ßøØæÆłŁ", (rf"\{n}{{}}" for n in ("ss", "o", "O", "ae", "AE", "l", "L")), strict=True)
    ),
    "\\": r"\textbackslash{}",
    "^": r"\^{}",
    "~": r"\~{}",
    "…": r"\dots{}",
    "−": "$-$",
    "±": r"$\pm$",
    "×": r"$\times$",
    "·": r"$\cdot$",
    "≤": r"$\le$",
    "≥": r"$\ge$",
    "≠": r"$\ne$",
    "≈": r"$\approx$",
    "∞": r"$\infty$",
    "→": r"$\to$",
    "′": "$'$",
    "°": r"$^\circ$",
}
ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)
SCRIPTS = {"<super>": "textsuperscript", "<sub>": "textsubscript"}
WIDEST_TABLE = 80


def latex_document(derivation: Derivation, with_numbers: bool | None = None) -> str:
    """Each formula in symbols, or with the numbers put in, or by default both ways."""
    ways = (False, True) if with_numbers is None else (with_numbers,)
    parts = [
        PREAMBLE,
        r"\begin{document}",
        rf"{{\LARGE\bfseries {escaped(derivation.title or 'Untitled model')}\par}}",
        *_answer(derivation),
        escaped(derivation.background),
        derivation.citation and rf"{{\small {escaped(derivation.citation)}\par}}",
        *(part for step in derivation.steps for part in _step(step, ways)),
        r"\end{document}",
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def escaped(text: str) -> str:
    """Plain text as ASCII LaTeX. A character that the standard fonts lack shows as its code."""
    return "".join(map(_character, unicodedata.normalize("NFC", re.sub(r"\s+", " ", text))))


def _character(character: str) -> str:
    if character in SIGNS:
        return SIGNS[character]
    if character.isascii() and character.isprintable():
        return character
    if form := SCRIPTS.get(unicodedata.decomposition(character).partition(" ")[0]):
        return rf"\{form}{{{escaped(unicodedata.normalize('NFKC', character))}}}"
    base, *marks = list(unicodedata.normalize("NFD", character))
    if base.isascii() and len(marks) == 1 and marks[0] in ACCENTS:
        return f"\\{ACCENTS[marks[0]]}{{{base}}}"
    return f"{{[}}U+{ord(character):04X}]"


def _answer(derivation: Derivation) -> Iterator[str]:
    warnings = dict.fromkeys(derivation.findings.warnings)
    yield from (rf"\warning{{{escaped(warning)}}}" for warning in warnings)
    if derivation.findings.estimate:
        yield _table(estimates_table(derivation.parameters, derivation.findings))
    if lines := [line for line in headlines(derivation) if line.topic != "estimate"]:
        rows = ((line.name, line.value, line.detail) for line in lines)
        yield _table(Table(("Result", "Value", ""), tuple(rows)))
    yield from (escaped(note) for note in derivation.findings.notes if note not in warnings)


def _step(step: Step, ways: Sequence[bool]) -> Iterator[str]:
    yield rf"\section{{{escaped(step.title)}}}"
    yield escaped(step.sentence)
    yield from _formulas(step.formulas, ways)
    if step.table:
        yield _table(step.table)
    yield from map(escaped, step.remarks)
    for working in step.workings:
        yield from _working(working, ways[0])
    for claim in step.claims:
        yield from _claim(claim, ways)


def _working(working: Working, with_numbers: bool) -> Iterator[str]:
    yield rf"\subsubsection*{{Working: {escaped(working.title)}}}"
    for line in working.lines:
        yield rf"\reason{{{escaped(line.formula.caption)}}}{{{CHECKS[line.check]}}}"
        yield _displayed(line.formula.pieces(with_numbers))
    yield working.note and rf"{{\small {escaped(working.note)}\par}}"


def _claim(claim: Claim, ways: Sequence[bool]) -> Iterator[str]:
    yield rf"\textbf{{{claim.status.capitalize()}.}} {escaped(claim.statement)}"
    yield rf"{{\small {escaped(claim.evidence)}\par}}"
    yield from _formulas(claim.formulas, ways)


def _formulas(formulas: Sequence[Formula], ways: Sequence[bool]) -> Iterator[str]:
    for formula in formulas:
        yield formula.caption and rf"\emph{{{escaped(formula.caption)}}}\nopagebreak"
        first, last = formula.pieces(ways[0]), formula.pieces(ways[-1])
        yield from map(_displayed, [last] if last[: len(first)] == first else [first, last])


def _displayed(pieces: Sequence[str]) -> str:
    body = "\n\\allowbreak ".join(pieces)
    return f"\\begin{{formula}}\n${body}$\n\\end{{formula}}"


def _table(table: Table) -> str:
    columns = zip(table.header, *table.rows, strict=True)
    widths = [min(max(map(len, column)), 40) + 2 for column in columns]
    layout, size = "l" * len(widths), "small"
    if sum(widths) > WIDEST_TABLE:
        shares = (width / sum(widths) for width in widths)
        layout = "".join(
            rf">{{\raggedright\arraybackslash}}p{{\dimexpr {share:.3f}\linewidth-2\tabcolsep}}"
            for share in shares
        )
        size = "scriptsize"
    header, *rows = (" & ".join(map(escaped, row)) + r" \\" for row in (table.header, *table.rows))
    opening = rf"{{\{size}\begin{{longtable}}{{{layout}}}"
    return "\n".join([opening, header, r"\hline", *rows, r"\end{longtable}}"])
