"""The script runs, the document compiles, and the window's typesetter takes every formula."""

import re
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
import ziamath

from engine.symbolic.document import latex_document
from engine.symbolic.gallery import NAMES, example
from engine.symbolic.script.writer import python_script
from tests.engine.symbolic.shared import derived, gaussian, reference
from tests.engine.symbolic.typed_models import MODELS, cells

pytestmark = pytest.mark.slow


TYPED = [
    "odd-names",
    "quadratic-m-step",
    "cubic-m-step",
    "narrow-abo",
    "censored-normal",
    "cured",
    "censored-poisson",
    "mirror",
    "no-b-allele",
    "shared-variance",
    "zero-inflated-geometric",
]
SPECS = {name: example(name) for name in NAMES} | {name: MODELS[name] for name in TYPED}
SPECS["clipped"] = reference("moon_n100_y40_range01")
SPECS["names of the script's own"] = cells(
    {"log": 0.3, "max": 0.3, "print": 0.5},
    (9, "log*print"),
    (30, "log*(1-print)", "max"),
    (14, "(1-log-max)*print"),
    (20, "(1-log-max)*(1-print)"),
)


def formulas(derivation):
    for step in derivation.steps:
        yield from step.formulas
        yield from (formula for claim in step.claims for formula in claim.formulas)
        yield from (line.formula for working in step.workings for line in working.lines)


@pytest.mark.parametrize("name", SPECS)
def test_the_script_prints_the_estimate(name, tmp_path):
    found, path = derived(SPECS[name]).findings, tmp_path / "em.py"
    path.write_text(python_script(SPECS[name], True, found), encoding="utf-8")
    command = [sys.executable, "-I", "-S", "-X", "utf8", path]
    printed = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
    *values, height = (float(line.split(" = ")[1]) for line in printed.splitlines()[:-1])
    assert values == pytest.approx(found.estimate, abs=1e-10)
    assert height == pytest.approx(found.log_likelihood, 1e-10)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_document_compiles(tmp_path):
    odd = derived(MODELS["odd-names"])
    others = [
        *(
            derived(SPECS[name])
            for name in ("moon", "linkage", "hasselblad", "clipped", "censored-normal")
        ),
        gaussian("VVE"),
    ]
    whole = replace(odd, steps=tuple(step for one in (odd, *others) for step in one.steps))
    document = latex_document(whole)
    assert document.isascii()
    assert r"\input{" not in document
    (tmp_path / "all.tex").write_text(document)
    command = [
        "pdflatex",
        "-halt-on-error",
        "-interaction=nonstopmode",
        "-no-shell-escape",
        "all.tex",
    ]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert result.returncode == 0, result.stdout[-1000:]


def test_ziamath_sets_each_piece_alone():
    """One piece for each kind of command, since typesetting them all takes half a minute."""
    everything = [gaussian("VEE"), *map(derived, SPECS.values())]
    pieces = {p for one in everything for f in formulas(one) for p in (*f.symbols, *f.numbers)}
    by_command = {
        c: p
        for p in sorted(pieces, key=lambda p: (-len(p), p))
        for c in re.findall(r"\\[A-Za-z]+", p)
    }
    for piece in pieces:
        assert piece.count("{") == piece.count("}")
        assert piece.count(r"\left") == piece.count(r"\right")
    for piece in set(by_command.values()):
        typeset = ziamath.Latex(piece)
        assert typeset.getsize()[0] > 0
        assert "\\" not in typeset.mathmlstr()
