import csv
import threading
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.mixture import GaussianMixture

from engine.data.scenes import Scene, generate
from engine.intervals import wilson
from engine.mixture.dataset import as_columns
from engine.mixture.records import Settings
from engine.mixture.rows import memberships
from engine.studies.agreement import cross_table
from engine.studies.starts import paper, statistics, tables
from engine.studies.starts.cases import table_case
from engine.studies.starts.records import METHODS, STARTS, Design, Performance, Study
from engine.studies.starts.replay import replaying
from engine.studies.starts.trials import least_overlap, studying, sweeping
from engine.work import finish, processes
from tests.engine.studies.accuracy_models import FAMILY_TABLES, family_subject

HARD = Design(Scene(clusters=6, separation=3.5, size=240), trials=6)


def timeless(study):
    return [{m: replace(result, seconds=0) for m, result in t.items()} for t in study.trials]


def made_up(**wells):
    """Methods that are not named always do well."""
    count = len(next(iter(wells.values())))
    rows = (
        {m: Performance(float(wells[m][i]) if m in wells else 1.0, 0, 0) for m in METHODS}
        for i in range(count)
    )
    return Study(Design(Scene(), count), tuple(rows))


@pytest.fixture(scope="module")
def hard():
    return finish(studying(HARD))


@pytest.mark.slow
def test_the_papers_experiment(command):
    found = command("compare", "--dimensions", 3)
    starts = found["starts"]
    assert {name: start["trials"] for name, start in starts.items()} == dict.fromkeys(STARTS, 50)
    assert 20 < starts["random"]["successes"] < 48 <= starts["auto"]["successes"]
    alone = np.array(found["alone"]["kmeans"]["well"])
    for name, start in starts.items():
        well, pair = np.array(start["well"]), found["against_kmeans"][name]
        assert (pair["both"], pair["neither"]) == ((alone & well).sum(), (~alone & ~well).sum())
        assert pair["ratio"] == pytest.approx(alone.sum() / start["successes"])


def test_the_result_does_not_depend_on_threads_or_on_the_number_of_trials(hard, monkeypatch):
    monkeypatch.setattr("engine.studies.starts.trials.WORTH_THREADS", 0)
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert timeless(finish(studying(replace(HARD, trials=4)))) == timeless(hard)[:4]
    other = replace(HARD, scene=replace(HARD.scene, seed=1), trials=1)
    assert timeless(finish(studying(other))) != timeless(hard)[:1]


def test_a_cancelled_study_leaves_no_thread(monkeypatch):
    monkeypatch.setattr(processes, "SECONDS_BEFORE_START", 0)
    before, work = threading.active_count(), studying(replace(HARD, trials=1000))
    assert next(study for study in work if study.trials).progress < 1
    work.close()
    assert threading.active_count() == before


@pytest.mark.parametrize("start", STARTS)
def test_a_replay_ends_where_its_trial_did(hard, start):
    for index in (0, 5):
        replay, trial = finish(replaying(HARD, index, start, "kmedoids_alone")), hard.trials[index]
        case, last = replay.case, replay.frames[-1]
        labels = memberships(last.mixture, case.table.values).labels
        assert least_overlap(cross_table(case.labels, labels)) == trial[start].overlap
        assert case.log_likelihood - last.log_likelihood == pytest.approx(trial[start].shortfall)
        assert trial[start].iterations in (None, last.iteration)
        alone = least_overlap(cross_table(case.labels, replay.labels))
        assert alone == trial["kmedoids_alone"].overlap


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_replayed_steps_are_plain_em():
    replay = finish(replaying(HARD, 0, "random"))
    first, tenth = replay.frames[0].mixture, replay.frames[10]
    peer = GaussianMixture(
        6,
        tol=0,
        reg_covar=0,
        max_iter=tenth.iteration,
        weights_init=first.weights,
        means_init=first.means,
        precisions_init=np.linalg.inv(first.covariances),
    ).fit(replay.case.table.values)
    np.testing.assert_allclose(tenth.mixture.means, peer.means_, atol=1e-8)


def test_performing_well_means_finding_every_cluster():
    truth = np.arange(1000) // 50

    def overlap(found):
        return least_overlap(cross_table(truth, found))

    assert overlap(19 - truth) == 1
    # One merger in twenty clusters mislabels only 5% of the rows.
    assert overlap(np.maximum(truth, 1)) == 0.5
    assert overlap(np.roll(truth, 10)) == pytest.approx(40 / 60)
    assert (Performance(40 / 60, 0, 0).well, Performance(0.66, 0, 0).well) == (True, False)


@pytest.mark.parametrize(("count", "total"), [(0, 50), (27, 50), (50, 50), (1, 1), (3, 2000)])
def test_intervals_and_tests_are_scipys(count, total):
    peer = binomtest(count, total)
    assert wilson(count, total) == pytest.approx(peer.proportion_ci(method="wilson"))
    assert statistics.mcnemar(count, total - count) == pytest.approx(peer.pvalue)


def test_holms_adjustment():
    assert statistics.holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])


def test_the_papers_first_table_follows_from_its_counts():
    kmeans, em = [1] * 31 + [0] * 19, [0] * 12 + [1] * 27 + [0] * 11
    row = tables.against_kmeans(made_up(kmeans_alone=kmeans, random=em)).rows[0]
    assert row[:6] == ["random", "11 (11)", "19 (19)", "31 (31)", "27 (27)", "1.15 (1.15)"]


def test_the_verdict_claims_only_what_the_tests_support():
    assert "do not show" in tables.verdict(made_up(random=[0] * 6 + [1] * 44))
    assert "from random, k-means and auto than from k-medoids" in tables.verdict(
        made_up(kmedoids=[0] * 9 + [1] * 41)
    )


@pytest.mark.slow
def test_each_of_the_papers_figures_has_a_counterpart():
    for design in {figure.design for figure in paper.FIGURES.values()}:
        figures = [figure for figure in paper.FIGURES.values() if figure.design == design]
        assert any(all(f.trial_in(s) is not None for f in figures) for s in studying(design))


@pytest.mark.slow
def test_a_sweep_varies_one_thing():
    sweep = finish(sweeping(Design(Scene(size=120), 2), "clusters"))
    scenes = [study.design.scene for study in sweep.studies]
    assert scenes == [Scene(clusters=k, size=30 * k) for k in (2, 3, 4, 6, 8, 12)]
    assert sweep.progress == 1


@pytest.mark.slow
def test_a_sweep_is_written_trial_by_trial(command, tmp_path):
    options = ("--sweep", "spread", "--trials", 2, "--size", 80, "--out", tmp_path / "t.csv")
    last = command("compare", *options)["studies"][-1]
    rows = list(csv.DictReader((tmp_path / "t.csv").read_text().splitlines()))
    assert (len(rows), last["scene"]["spread"]) == (6 * 2 * 6, 2)
    written = [r["well"] == "True" for r in rows if (r["spread"], r["method"]) == ("2", "auto")]
    assert written == last["starts"]["auto"]["well"]


@pytest.mark.slow
def test_a_table_with_gaps_an_outlier_and_a_constant_column(command, tmp_path):
    points = generate(Scene(clusters=3, separation=8, size=150)).points
    points[3, 0], points[7], points[9, 1] = np.nan, np.nan, 1e6
    path = tmp_path / "own.csv"
    np.savetxt(path, np.c_[points, np.ones(150)], "%.4f", ",", header="a,b,c", comments="")
    found = command("compare", path, "--clusters", 3, "--trials", 4)
    assert found["starts"]["auto"]["reached_likelihood"] == 4
    assert found["alone"]["kmedoids"]["successes"] == 4
    assert "Row 11" in " ".join(found["notes"])


@pytest.mark.slow
@pytest.mark.parametrize("family", FAMILY_TABLES)
def test_the_starts_of_another_family_are_compared_in_that_family(family):
    fitted = family_subject(family)
    case = finish(
        table_case("own", fitted.table, Settings((2,), (fitted.variant,)), like=fitted.mixture)
    )
    design = Design(Scene(), 2, case)
    assert all(trial["auto"].reached for trial in finish(studying(design)).trials)
    frames = finish(replaying(design, 0, "kmedoids")).frames
    assert {frame.mixture.family for frame in frames} == {family}


@pytest.mark.slow
def test_a_long_table_is_sampled():
    points = generate(Scene(clusters=2, separation=8, size=30_000)).points
    case = finish(table_case("long", as_columns(points), Settings((2,), ("VVV",))))
    assert (len(case.table.values), "20,000 of the 30,000" in case.notes[0]) == (20_000, True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--trials", 0], "from 1 to 10,000 trials"),
        (["--clusters", 0], "clusters must be from 1"),
        (["--spread", "nan"], "spread must be"),
        (["--size", 5], "needs from 16"),
        (["--seed", -1], "seed"),
        (["--ignore", "a"], "applies to a TABLE"),
        (["t.csv"], "--clusters"),
        (["t.csv", "--sweep", "spread"], "applies to generated scenes"),
        (["--out", "t.xlsx"], "end its name in .csv"),
    ],
)
def test_bad_options(refusal, options, message):
    assert message in refusal("compare", *options)
