"""The methods paragraph names the model that was fitted, and cites only what it lists."""

import re

import numpy as np
import pytest

from engine.families.registry import FAMILIES
from engine.studies.references import cited_in
from engine.studies.specification import specification
from tests.engine.studies.inference.simulations import analysed, normal_groups
from tests.engine.studies.subjects import family_table

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("family", "variant", "columns", "expected"),
    [
        ("gaussian", "VEI", 3, "diagonal covariance matrices of varying volume and equal shape"),
        ("gaussian", "EEE", 1, "as normal, with equal variances."),
        ("t", "VII", 2, "estimated, with spherical covariance matrices of varying volume (VII;"),
        ("skew", "VVV", 2, "Logarithms were taken first, of all values. The likelihood"),
        ("skew", "VVI+skews", 2, "estimated for each column in each component"),
        ("factor", "EVF1", 5, "1 latent factor of equal loadings and varying uniquenesses"),
    ],
)
def test_a_model_for_numbers(family, variant, columns, expected):
    values = np.exp(normal_groups(np.random.default_rng(0), 200, columns, 2)[0] / 3)
    fit = analysed(values, 2, variant, family=family).fit
    assert expected in specification(fit.mixture, fit.structure, "abcde"[:columns])


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_is_specified_and_each_citation_has_its_work(family):
    mixture = family_table(family).mixture
    variant = next(iter(FAMILIES[family].variants(family_table(family).table)))
    text = specification(mixture, variant, "abcdefghijkl"[: mixture.d])
    assert text.startswith("Within a component")
    assert len(cited_in(text)) == len(re.findall(r"\d{4}\)", text))
