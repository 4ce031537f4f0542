from engine.symbolic.answer import headlines
from engine.symbolic.results import Derivation, Findings, Step


def tiles(findings, pending=()):
    derivation = Derivation("", ("p",), pending=pending, findings=findings)
    return {tile.name: (tile.value, tile.detail) for tile in headlines(derivation)}


def test_a_limit_is_set_apart_only_once_it_is_known_not_to_be_the_estimate():
    assert "Limit from this start" not in tiles(Findings(limit=(0.5,)), (Step("estimate", "", ""),))
    assert "Limit from this start" not in tiles(Findings(limit=(0.5,), estimate=(0.5,)))
    saddle = Findings(limit=(0.5,), limit_kind="saddle", exact_limit=("1/2",), estimate=(0.8,))
    assert tiles(saddle)["Limit from this start"] == ("0.5", "EM stops at a saddle")
    assert tiles(saddle)["Estimate of p"] == ("0.8", "")


def test_a_model_that_is_not_identifiable_shows_no_estimate():
    shown = tiles(Findings(limit=(0.5,), identifiable=False))
    assert shown["Estimate"] == ("Not identifiable", "")
    assert "Estimate of p" not in shown
