"""`list`, `status` and `why` predict just what the engine then does with a job's `when`."""

import pytest
from fake_time import DAY, HOUR, START, Rig

from runner.engine import EngineView
from runner.operations.views.next_start import next_start


@pytest.mark.parametrize(
    ("when", "code", "asked_at"),
    [
        pytest.param("daily(after='06:00')", 0, 7 * HOUR, id="once-a-day"),
        pytest.param("during(hours=6)", 0, 6.5 * HOUR, id="already-ran"),
        pytest.param("every('1h', since='success')", 1, 100, id="delay-after-failures"),
        pytest.param("during(hours=6) and params.on", 0, HOUR, id="default-of-a-parameter"),
    ],
)
def test_the_next_start_is_when_the_engine_starts_it(box, when, code, asked_at):
    text = f'params: {{"on": {{type: boolean, default: true}}}}\nwhen: "{when}"\ntasks: {{t: x}}'
    rig = Rig(box, text, codes={"t": code}).until(asked_at)
    workflow, history, earlier = rig.catalog.workflows["w"], rig.simulation.engine._history, len(rig.runs())
    predicted = next_start(workflow, workflow.jobs[0], history.job_state("w"), history, START + asked_at)
    assert predicted == rig.until(asked_at + DAY).runs()[earlier].started


def test_a_condition_that_was_false_while_no_scheduler_ran_starts_the_job_again(box):
    rig, later = Rig(box, "when: during(hours=6)\ntasks: {t: x}").until(6.5 * HOUR), DAY + 6.5 * HOUR
    workflow, history = rig.catalog.workflows["w"], rig.simulation.engine._history
    job, state = workflow.jobs[0], history.job_state("w")
    view = EngineView(history, lambda *_: {}, START + later, rig.catalog.workflows).scheduling(job, state)
    assert view.condition_decision(view.facts(workflow, job)).verdict == "start"
    assert state.holding  # Asking changed nothing.
    assert rig.restart_at(later).until(later + 1).slots() == [(later, "success")]
