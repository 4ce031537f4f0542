"""Models from the literature and random combinations of the parts, beside direct maximisation."""

import numpy as np
import pytest

from engine.symbolic.script.writer import python_script
from engine.symbolic.statements.build import build
from tests.engine.symbolic.audit import run_script
from tests.engine.symbolic.shared import derived
from tests.engine.symbolic.statements.combinations import combination
from tests.engine.symbolic.statements.direct import examined
from tests.engine.symbolic.statements.literature import CASES


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_a_model_from_the_literature(name):
    assert not examined(CASES[name]())[1]


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1, 2, 3, 6, 12, 14, 16, 20, 24, 30, 31])
def test_a_random_combination_of_parts(seed):
    assert not examined(combination(seed)[1])[1]


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        "three_normals_with_gaps_everywhere",
        "von_mises_mixture",
        "hurdle",
        "latent_transitions_in_a_panel",
        "normal_mixture_with_priors",
    ],
)
def test_the_script_agrees(name):
    spec = CASES[name]().spec
    found = derived(spec).findings
    *lines, _ = run_script(python_script(spec, True, found))[0]
    printed = [float(line.split("=")[1]) for line in lines]
    assert printed == pytest.approx([*found.estimate, found.log_likelihood], abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("name", list(CASES)[1::3])
def test_the_score_of_simulated_data_is_near_zero_at_the_truth(name):
    problem = build(CASES[name]().spec, True).numeric.problem()
    truth = problem.update(problem.update(problem.start))
    drawn = problem.simulated(truth, 1500, np.random.default_rng(0))
    assert drawn.data.size == pytest.approx(1500, 0.05)
    spread = np.sqrt(drawn.complete_information(truth).diagonal())
    assert abs(drawn.score(truth) / spread).max() < 3.7


def test_a_group_whose_effect_has_far_apart_peaks():
    case = combination(61)[1]
    values = {"a": 0.2, "b": 0.4, "t": 0.7, "c": 2.2, "g": 0.1, "h": 0.85}
    height = build(case.spec, True).numeric.problem().log_likelihood(np.array([*values.values()]))
    assert height == pytest.approx(np.sum(case.likelihood(**values)), abs=1e-5)


def test_points_give_the_same_together_as_alone():
    problem = build(CASES["probit_with_random_intercepts"]().spec, True).numeric.problem()
    points = np.vstack([problem.guesses(np.random.default_rng(0), 3), [0, 0, -1]])
    alone = [problem.update(point) for point in points]
    assert problem.update(points) == pytest.approx(np.array(alone), 1e-6, nan_ok=True)


def test_gaps_in_a_truncated_column_stay_gaps_in_simulated_data():
    problem = build(CASES["hurdle"]().spec, True).numeric.problem()
    drawn = problem.simulated(problem.start, 3000, np.random.default_rng(0))
    own, new = (np.isinf(each.seen.high).any(0).mean() for each in (problem, drawn))
    assert new == pytest.approx(own, abs=0.025)
