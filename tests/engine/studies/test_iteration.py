"""The convergence study on typed models, against answers worked out without it."""

import csv
import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from engine.errors import InputError
from engine.project import read_project, write_project
from engine.studies.iteration import landscape, table
from engine.studies.iteration.algorithm import RunSettings, pointed_at
from engine.studies.iteration.guide import guide
from engine.studies.iteration.model import ModelAlgorithm
from engine.studies.iteration.run import RecordedRun, check_run, running
from engine.studies.iteration.verdict import verdict
from engine.symbolic.gallery import NAMES
from engine.symbolic.jobs import compile_model, shared_service
from engine.symbolic.model_file import parse_model
from engine.symbolic.results import ErrorLaw, Findings, Supremum
from engine.work import finish
from tests.engine.studies.subjects import COLLAPSING, compiled

pytestmark = pytest.mark.slow
# Table 1 of Mladenovic, Lutovac and Lutovac: x1, x2 and p for k = 1 to 12.
TABLE_1 = """
26.47546 36.52454 0.3795620  25.29816 37.70184 0.4903000  25.05874 37.94126 0.5140929
25.01151 37.98849 0.5188400  25.00225 37.99775 0.5197728  25.00044 37.99956 0.5199555
25.00009 37.99991 0.5199913  25.00002 37.99998 0.5199983  25.00000 38.00000 0.5199997
25.00000 38.00000 0.5199999  25.00000 38.00000 0.5200000  25.00000 38.00000 0.5200000
"""
LIMIT, RATE = Fraction(13, 25), Fraction(37, 189)


def moon(k):
    return LIMIT * (1 - RATE**k) / (1 + LIMIT * RATE**k)


def ran(name, y1=None, **settings):
    algorithm = ModelAlgorithm(compiled(name, y1)[1])
    return algorithm, finish(running(algorithm, RunSettings(**settings)))


def texts(algorithm, run, digits):
    columns = table.columns(algorithm, run, algorithm.offered, digits)
    return {column.header: column.text for column in columns}


def test_the_table_is_the_papers():
    cells = texts(*ran("moon"), 7)
    assert [cells[name](k) for k in range(1, 13) for name in ("x1", "x2", "p")] == TABLE_1.split()
    assert (cells["Bits"](10), cells["Bits"](11)) == ("23.867", "26.220")


def test_fractions_last_while_they_are_short_and_sixty_digits_follow():
    cells = texts(*ran("moon", precision="exact", steps=30), None)
    assert (cells["x1"](0), cells["p"](1), cells["p"](2)) == ("63/2", "52/137", "11752/23969")
    assert [Fraction(cells["p"](k)) for k in range(9)] == [moon(k) for k in range(9)]
    assert "/" not in cells["p"](30)
    assert abs(Fraction(cells["p"](30)) - moon(30)) < Fraction(1, 10**58)


@pytest.mark.parametrize(("precision", "word"), [("float32", 24), ("float64", 53), ("high", 200)])
def test_accuracy_follows_the_closed_form_up_to_the_word_length(precision, word):
    _, run = ran("moon", precision=precision, steps=100)
    exact = np.array([-math.log2(LIMIT - moon(k)) for k in range(101)])
    early = exact < word - 12
    assert run.bits[early] == pytest.approx(exact[early], abs=0.01)
    assert word - 2 < run.bits[-1] < word + 6


@pytest.mark.parametrize("accelerate", [False, True])
@pytest.mark.parametrize("name", NAMES)
def test_a_run_is_that_of_the_iterate_command(name, accelerate, command):
    _, run = ran(name, accelerate=accelerate)
    answer = command("iterate", name, *["--accelerate"] * accelerate)
    assert run.points.tolist() == [list(point.values()) for point in answer["iterates"]]
    assert run.log_likelihoods.tolist() == answer["log_likelihoods"]
    assert run.evaluations[-1] == answer["map_evaluations"]


def test_abo_counts_are_those_of_gene_counting():
    _, run = ran("abo")
    p = q = 1 / 3
    for point, counts in zip(run.points, run.counts, strict=True):
        r = 1 - p - q
        aa, bb = 186 * p / (p + 2 * r), 38 * q / (q + 2 * r)
        assert [*point, *counts] == pytest.approx([p, q, aa, 186 - aa, bb, 38 - bb, 284, 13])
        p, q = (aa + 186 + 13) / 1042, (bb + 38 + 13) / 1042


def test_squarem_saves_twentyfold_on_hasselblads_data():
    (_, plain), (_, fast) = ran("hasselblad"), ran("hasselblad", accelerate=True)
    # Varadhan and Roland's estimates.
    assert fast.points[-1] == pytest.approx([0.3599, 1.2561, 2.6634], abs=1e-4)
    assert plain.points[-1] == pytest.approx(fast.points[-1], abs=1e-8)
    ratio = plain.evaluations[-1] / fast.evaluations[-1]
    assert ratio >= 20
    assert f"{ratio:.1f} times" in verdict(fast, [plain], None)
    assert guide(plain, None).legend.startswith("Measured rate 0.995")


def test_boundary_saddle_and_sublinear_endings_are_named():
    assert "boundary" in verdict(ran("moon", 20)[1], [], None)
    saddle = verdict(
        ran("two-coins", moved={0: Fraction(1, 2)})[1], [], Supremum("attained", -9.7969, (), None)
    )
    assert "saddle" in saddle and "higher by" in saddle
    # With y1 = 25, p[k] = −1 + 3/(4k + 3).
    _, slow = ran("moon", 25, steps=2000)
    assert "sublinear" in verdict(slow, [], None)
    assert slow.bits == pytest.approx(np.log2((4 * np.arange(2001) + 3) / 3), abs=1e-6)
    assert guide(slow, None).legend.endswith("1/k^1.00")


@pytest.mark.parametrize("coarse", [{"precision": "float32"}, {"tolerance": 1e-3}])
@pytest.mark.parametrize(("y1", "stop"), [(20, "boundary"), (25, "sublinear"), (26, "converged")])
def test_a_coarse_run_names_the_same_ending(y1, stop, coarse):
    assert ran("moon", y1, **coarse)[1].stop == stop


@pytest.mark.parametrize("precision", ["float64", "high"])
def test_a_collapsing_component_ends_the_run_in_any_precision(precision):
    algorithm = ModelAlgorithm(finish(compile_model(shared_service(), parse_model(COLLAPSING))))
    run = finish(running(algorithm, RunSettings(precision=precision, steps=50)))
    assert run.stop == "degenerate" and run.steps < 5 and np.isnan(run.bits).all()


def two_normals(offset, second="b"):
    values = [round(offset + x, 1) for x in (-1.2, -0.4, 0.1, 0.3, 0.9, 1.5, 2.7, 3.3, 3.9, 5.2)]
    starts = {"w": 0.5, "a": offset, "s": 1} | ({"b": offset + 4} if second == "b" else {})
    text = f"""
    parameters = {{ {", ".join(f"{name} = {{ start = {x} }}" for name, x in starts.items())} }}
    components = [
        {{ weight = "w", distribution = "Normal(a, s)" }},
        {{ weight = "1-w", distribution = "Normal({second}, s)" }},
    ]
    data = {{ values = {values} }}
    """
    return ModelAlgorithm(finish(compile_model(shared_service(), parse_model(text))))


@pytest.mark.parametrize("accelerate", [False, True])
def test_the_number_of_steps_does_not_depend_on_the_datas_offset(accelerate):
    near, *far = (
        finish(running(two_normals(offset), RunSettings(accelerate=accelerate)))
        for offset in (0, 10**5, -(10**9))
    )
    assert [run.steps for run in far] == [near.steps] * 2
    assert far[1].points[-1] + [0, 1e9, 0, 1e9] == pytest.approx(near.points[-1], abs=1e-6)


def test_a_run_that_rounding_stops_does_not_claim_its_tolerance():
    run = finish(running(two_normals(10**9, second=str(10**9 + 4)), RunSettings()))
    assert "rounding now hides" in verdict(run, [], None)
    assert "rounding now hides" in verdict(ran("moon", precision="float32")[1], [], None)
    assert "below the tolerance" in verdict(ran("moon")[1], [], None)


@pytest.mark.parametrize(
    ("kind", "height", "words"),
    [("unbounded", math.inf, "unbounded"), ("not attained", 0.0, "no valid point attains")],
)
def test_a_local_maximum_is_not_passed_off_as_the_top(kind, height, words):
    assert words in verdict(ran("moon")[1], [], Supremum(kind, height, (), None))


def test_the_command_gives_a_vector_as_a_whole_list(command, tmp_path):
    (tmp_path / "shares.toml").write_text("""
    parameters = { p = { start = [0.2, 0.3, 0.5] } }
    model = { x = "Categorical(p)" }
    data = { columns = { x = [1, 1, 2, 3, 3, 3, 3, 3] } }
    """)
    first, *_, last = command("iterate", tmp_path / "shares.toml")["iterates"]
    assert first == {"p": pytest.approx([0.2, 0.3, 0.5])}
    assert last == {"p": pytest.approx([2 / 8, 1 / 8, 5 / 8])}


def test_with_a_prior_the_run_climbs_the_posterior_and_the_command_leaves_it_out(command, tmp_path):
    text = """
    parameters = { p = { start = 0.5, prior = "Beta(3, 3)" } }
    model = { x = "Binomial(10, p)" }
    data = { columns = { x = [7, 9] } }
    """
    algorithm = ModelAlgorithm(finish(compile_model(shared_service(), parse_model(text))))
    run, p = finish(running(algorithm, RunSettings())), 18 / 24
    assert run.points[-1] == pytest.approx(p) and algorithm.objective == "Log posterior"
    (tmp_path / "prior.toml").write_text(text)
    likelihood = math.log(120 * 10 * p**16 * (1 - p) ** 4)
    assert command("iterate", tmp_path / "prior.toml")["log_likelihoods"][-1] == pytest.approx(
        likelihood
    )
    assert run.log_likelihoods[-1] == pytest.approx(likelihood + math.log(30 * (p * (1 - p)) ** 2))


def test_the_derivation_guides_only_a_run_that_shares_its_limit():
    law = ErrorLaw(0.52, 37 / 189, 100 / 189)
    _, run = ran("moon", moved={0: Fraction(3, 2)})
    closed = guide(run, Findings(limit=(0.52,), error_law=law))
    assert closed.legend == "Closed form, rate 0.196"
    assert closed.bits(np.arange(12.0)) == pytest.approx(run.bits[:12], abs=1e-6)
    assert guide(run, Findings(limit=(0.52,), rate=0.196)).legend == "Derived rate 0.196"
    assert guide(run, Findings(limit=(0.9,), rate=0.5)).legend == "Measured rate 0.196"


@pytest.mark.parametrize("name", NAMES)
def test_the_bound_touches_from_below_and_peaks_at_the_next_step(name):
    algorithm, run = ran(name, steps=8)
    for step in range(3):
        cut = finish(landscape.section(algorithm, run, step, landscape.window(algorithm, [run], 0)))
        assert np.nanmin(cut.log_likelihood - cut.bound) > -1e-9
        assert cut.bound[cut.x == cut.touches[0]] == pytest.approx(run.log_likelihoods[step])
        assert cut.climbed[1] == pytest.approx(np.nanmax(cut.bound), abs=1e-9)
        assert cut.reached[1] == pytest.approx(run.log_likelihoods[step + 1])


def test_the_cobwebs_curve_is_moons_map():
    algorithm, run = ran("moon")
    curve = finish(landscape.backdrop(algorithm, run, (0,), [(-0.5, 5.0)]))
    x, y = curve.points.T
    assert x[[0, -1]].tolist() == [-0.5, 2.0]
    assert y == pytest.approx((89 * x + 52) / (100 * x + 137))


def test_level_lines_of_a_cone_are_circles():
    x = np.linspace(-2, 2, 41)
    ends = landscape.level_lines(x, x, np.hypot(x, x[:, None]), np.array([1.5]))
    assert abs(ends) == pytest.approx(1.5, abs=2e-3)
    assert abs(ends[::2] - ends[1::2]).sum() == pytest.approx(3 * math.pi, rel=2e-3)


@pytest.mark.parametrize(("first", "last"), [(0, 0), (0, 160), (0, 100_000), (777, 5000)])
def test_thinning_keeps_both_ends_and_the_first_steps(first, last):
    steps = landscape.thinned(first, last).tolist()
    assert steps[:3] == list(range(first, last + 1))[:3] and steps[-1] == last
    assert len(steps) <= 161


@pytest.mark.parametrize(
    ("name", "moved", "cause"),
    [
        ("moon", {0: Fraction(3)}, "at most 2"),
        ("abo", {0: Fraction(9, 10)}, "outside the valid range"),
        ("moon", {0: Fraction(2)}, "impossible"),
        ("moon", {5: Fraction(0)}, "another problem"),
    ],
)
def test_a_bad_start_is_refused_with_its_cause(name, moved, cause):
    with pytest.raises(InputError, match=cause):
        ran(name, moved=moved)


def test_a_pointed_start_is_short():
    assert pointed_at(0.123456, (0, 2)) == Fraction(12, 100)


def test_csv_has_every_digit_and_the_fractions_apart(tmp_path):
    algorithm, run = ran("moon", precision="exact", steps=20)
    finish(table.write_csv(tmp_path / "steps.csv", algorithm, run))
    with (tmp_path / "steps.csv").open(encoding="utf-8-sig") as stream:
        rows = list(csv.DictReader(stream))
    assert [float(row["p"]) for row in rows] == [float(moon(k)) for k in range(21)]
    assert (rows[1]["p (exact)"], rows[20]["p (exact)"]) == ("52/137", "")


def test_a_run_survives_a_project_file_digit_for_digit(tmp_path):
    algorithm, run = ran("moon", precision="exact", steps=90, moved={0: Fraction(1, 7)})
    finish(write_project(tmp_path / "a.emproject", {"run": run}))
    back = read_project(tmp_path / "a.emproject", {"run": RecordedRun})["run"]
    check_run(algorithm, back)
    for before, after in zip(
        *(texts(algorithm, r, None).values() for r in (run, back)), strict=True
    ):
        assert list(map(before, range(91))) == list(map(after, range(91)))
    with pytest.raises(InputError):
        replace(back, bits=back.bits[1:]).validate()


def test_the_telling_step_is_the_first_with_both_a_climb_and_a_gap():
    for name in ("moon", "abo"):
        algorithm = ModelAlgorithm(compiled(name)[1])
        assert landscape.telling_step(algorithm, finish(running(algorithm, RunSettings()))) == 0
    at_the_top = RunSettings(moved={0: Fraction(13, 25)})
    algorithm = ModelAlgorithm(compiled("moon")[1])
    assert landscape.telling_step(algorithm, finish(running(algorithm, at_the_top))) is None


def test_a_coarse_grid_is_refined_exactly_where_the_heights_are_quadratic():
    x, fine = np.arange(5.0), np.arange(9) / 2
    assert landscape._refined(3 * x - x**2) == pytest.approx(3 * fine - fine**2)
