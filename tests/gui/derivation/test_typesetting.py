from pathlib import Path

import pytest

from engine.families.gaussian.theory import theory
from engine.symbolic import jobs
from engine.symbolic.gallery import gallery
from engine.symbolic.model_file import read_model
from engine.symbolic.readable import readable
from engine.work import finish
from gui.derivation.page.content import Math, page_entries, pieces
from gui.derivation.page.drawing import EM
from gui.derivation.page.formulas import break_lines
from gui.derivation.page.outlines import draw

pytestmark = pytest.mark.slow


REFERENCE = sorted(Path(__file__).parents[2].rglob("models/*.toml"))


def test_every_formula_of_every_known_model_is_typeset():
    assert len(REFERENCE) >= 17
    service = jobs.shared_service()
    # Without their prose, most examples are reference models too.
    specs = {
        (spec.parameters, spec.cells, spec.observed, spec.components, spec.data): spec
        for spec in (*map(read_model, REFERENCE), *gallery().values())
    }
    derivations = [finish(jobs.derive(service, spec)) for spec in specs.values()]
    derivations += [
        finish(jobs.explain(service, theory(code), code)) for code in ("EII", "VEV", "VVE")
    ]
    wanted = {
        piece
        for derivation in derivations
        for with_numbers in (False, True)
        for piece in pieces(page_entries(derivation, with_numbers))
    }
    assert len(wanted) > 200
    drawings = {piece: draw(piece) for piece in wanted}
    assert [piece for piece, drawing in drawings.items() if not drawing] == []
    assert [piece for piece, each in drawings.items() if each.ascent + each.descent > 8 * EM] == []


@pytest.mark.parametrize(
    "inside", [r"\sum_j W_j", r"\prod_{i=1}^n x_i", r"\frac{\bar{x}}{\hat{p}}", r"\frac{|W|}{2}"]
)
def test_brackets_are_as_tall_as_what_they_hold(inside):
    bare, bracketed = draw(inside), draw(rf"\left({inside}\right)")
    assert bracketed.ascent + bracketed.descent < bare.ascent + bare.descent + EM


@pytest.mark.parametrize("latex", [r"\nonsense{x}", r"\frac{1}{", r"\text{水}", "x" * 7000])
def test_what_cannot_be_typeset_is_known_as_such(latex):
    assert draw(latex) is None


def test_the_stand_in_reads_as_the_formula():
    assert readable(r"\frac{\lambda + 1}{2} \cdot \text{水}^{k+1}") == "(λ + 1)/2 · 水^(k+1)"


def test_a_formula_in_pieces_is_spaced_as_a_whole():
    apart = sum(draw(piece).width for piece in Math(("a =", "-b", "+ c", "- d")).drawn)
    assert apart == pytest.approx(draw("a = -b + c - d").width, abs=EM / 8)
    assert draw("a = -b").width < draw("a = {} - b").width - EM / 4


def test_a_long_formula_wraps_within_its_width():
    terms = [draw(f"+ x_{{{index}}}") for index in range(30)]
    lines = list(break_lines(terms, 200))
    assert [drawing for line in lines for _, drawing in line.placed] == terms
    assert len(lines) > 3
    assert all(line.width <= 200 for line in lines)
