"""The child process, cancelling, time limits, and the two commands."""

import os
import time

import pytest

from engine.families.gaussian.theory import theory
from engine.symbolic import jobs
from engine.symbolic.gallery import example
from engine.symbolic.spec import CheckSpec, ModelError, ModelSpec
from engine.symbolic.steps.plan import outline, work_through
from engine.work import finish
from engine.work.service import TimeLimitError
from tests.engine.symbolic.shared import FOLDER, derived, step_of

pytestmark = pytest.mark.slow


class Stalling:
    """A service in this process, on which the step `key` never ends."""

    def __init__(self, key):
        self.key = key

    def call(self, task, *arguments, time_limit):
        yield None
        return outline(*arguments)

    def stream(self, task, spec, closed_forms, so_far, time_limit):
        snapshots = work_through(spec, closed_forms, so_far)
        while so_far.pending:
            if so_far.pending[0].key == self.key:
                raise TimeLimitError
            yield (so_far := next(snapshots))


def test_snapshots_add_one_step_each(service):
    snapshots = [s for s in jobs.derive(service, example("moon")) if s]
    assert [len(s.steps) for s in snapshots] == list(range(len(snapshots[0].pending) + 1))
    assert snapshots[-1] == derived(example("moon"))


@pytest.mark.parametrize("name", ["moon", "abo"])
@pytest.mark.parametrize(
    "key",
    [
        "m-step",
        "map",
        "closed-form",
        "limit",
        "bits",
        "convergence",
        "identifiability",
        "fixed-points",
    ],
)
def test_a_step_past_its_limit_is_reported_and_the_others_kept(name, key):
    whole, result = derived(example(name)), finish(jobs.derive(Stalling(key), example(name)))
    assert [step.key for step in result.steps] == [step.key for step in whole.steps]
    assert [step.key for step in result.steps if step.timed_out] == [key]
    assert "passed its time limit" in step_of(result, key).sentence
    assert result.findings.estimate == pytest.approx(whole.findings.estimate, 1e-12)
    assert all("time limit" in note for note in result.findings.notes)


def test_without_closed_forms_every_m_step_is_numerical():
    spec = example("linkage")
    *_, result = work_through(spec, False, outline(spec, False, 24, 6)[1])
    assert result.findings.estimate == pytest.approx(derived(spec).findings.estimate, 1e-12)
    assert "time limit" in result.findings.notes[0]


def test_cancel_and_time_limit_replace_a_child_that_cannot_be_interrupted(service):
    first = finish(service.call(os.getpid))
    job = service.call(pow, 9, 9**12)
    for _ in range(3):
        next(job)
    job.close()
    assert service.pid != first
    with pytest.raises(TimeLimitError):
        finish(service.call(time.sleep, 60, time_limit=0.1))
    assert finish(service.call(os.getpid)) == service.pid


def test_the_other_jobs(service):
    check = CheckSpec("e-step", "x1", "y1/(2+p)")
    assert finish(jobs.check_formula(service, example("moon"), check)).equal
    assert "VEV" in finish(jobs.explain(service, theory("VEV"), "VEV")).title
    with pytest.raises(ModelError) as caught:
        finish(jobs.derive(service, ModelSpec()))
    assert caught.value.place.section == "file"


def test_derive_command(command, tmp_path):
    tex, script = tmp_path / "moon.tex", tmp_path / "moon.py"
    answer = command(
        "derive", FOLDER / "moon_n100_y63.toml", "--bits", 53, "--latex", tex, "--code", script
    )
    assert answer["limit"] == answer["estimate"] == {"p": 0.52}
    assert (answer["rate"], answer["iterations_for_bits"]) == (37 / 189, 23)
    assert answer["em_map"] == {"p": "(89*p + 52)/(100*p + 137)"}
    assert (answer["identifiable"], answer["notes"]) == (True, [])
    assert r"\frac{13}{25}" in tex.read_text()
    assert "def m_step" in script.read_text("utf-8")
    assert command("derive", "abo")["closed_form"] is None


def test_iterate_command(command):
    answer = command("iterate", "moon", "--steps", 2)
    assert [row["p"] for row in answer["iterates"]] == pytest.approx([0, 52 / 137, 11752 / 23969])
    assert (answer["converged"], answer["map_evaluations"]) == (False, 2)
    plain, fast = (command("iterate", "hasselblad", *option) for option in ([], ["--accelerate"]))
    assert plain["converged"] and fast["converged"]
    assert plain["map_evaluations"] >= 20 * fast["map_evaluations"]
    assert fast["iterates"][-1]["w"] == pytest.approx(0.359885396985, abs=1e-9)


def test_commands_refuse_bad_input(refusal, tmp_path):
    model = tmp_path / "model.toml"
    model.write_text(text := (FOLDER / "linkage.toml").read_text())
    assert "neither a file nor an example" in refusal("derive", "mooon")
    assert "--bits" in refusal("derive", "moon", "--bits", 0)
    assert "--steps" in refusal("iterate", "moon", "--steps", "-1")
    assert "different files" in refusal("derive", model, "--code", model)
    assert "Cannot write" in refusal("derive", "moon", "--latex", tmp_path / "none" / "a.tex")
    assert model.read_text() == text
    model.write_text("title = 1\n[cells")
    assert "model.toml: this is not valid TOML" in refusal("derive", model)
