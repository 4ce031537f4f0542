import pytest

from engine.columns import Variable
from engine.families.registry import family_named
from engine.symbolic.steps.theory import derivation as explained
from gui.derivation.page.content import page_entries, pieces
from gui.derivation.page.outlines import draw

VARIABLES = tuple(Variable(kind, kind) for kind in ("number", "count", "category"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "variant"),
    [
        ("t", "VVV"),
        ("skew", "COR+t+skews"),
        ("factor", "EVF2"),
        ("poisson", "plain"),
        ("negative-binomial", "own+zeros"),
        ("categorical", "free"),
        ("mixed", "VEV"),
    ],
)
def test_every_claim_is_proved_and_every_formula_typeset(family, variant):
    derivation = explained(family_named(family).theory(variant, VARIABLES), variant)
    claims = [claim for step in derivation.steps[3:] for claim in step.claims]
    assert claims and [claim for claim in claims if claim.status != "proved"] == []
    assert [piece for piece in pieces(page_entries(derivation, False)) if not draw(piece)] == []
