"""Random projects and mishaps on the real scheduler.

SIMULATION_SEEDS=0:10000 runs that range of seeds, and SIMULATION_SEEDS=42 that one. A failure names its seed and tells
its story.
"""

import os

import pytest
from simulation.life import simulate
from simulation.oracle import Violation
from simulation.projects import RENAMED

from runner.engine.jobs import slots
from runner.engine.runs import advance, overlap
from runner.engine.state import handled_files
from runner.engine.tasks import attempts
from runner.engine.waiting import concurrency, external_needs
from runner.model import renames
from runner.model.launch import NeverBegan
from runner.operations.runtime import tick_rounds
from runner.scheduler import loop, peers
from runner.store import clock_skew

CHOSEN = os.environ.get("SIMULATION_SEEDS")
BATCH = 20
SEEDS_TO_CATCH_A_BUG = 300


def batches():
    first, _, end = (CHOSEN or "0:80").partition(":")
    seeds = range(int(first), int(end or int(first) + 1))
    return [seeds[index : index + BATCH] for index in range(0, len(seeds), BATCH)]


@pytest.mark.parametrize("seeds", batches(), ids=lambda seeds: f"{seeds.start}:{seeds.stop}")
def test_every_promise_holds(seeds):
    for seed in seeds:
        simulate(seed)


def _spawn_before_the_commit(create):
    def planted(self, *parts):
        create(self, *parts)
        dispatcher, stage = self._dispatcher, self._dispatcher.stage
        dispatcher.stage = lambda step, exits: (stage(step, exits), dispatcher.release(step, self.engine))

    return planted


def _take_lost_for_never_begun(ended):
    return lambda self, event: self.never_began(NeverBegan(event.attempt)) if event.error else ended(self, event)


def _drop_gaps(_):
    return lambda self, entry, first, gap, ending: setattr(entry.state, "cursor", max(first, gap.until))


def _only_forward(move):
    return lambda self, old, new: new.endswith(RENAMED) and move(self, old, new)


def _returning(value):
    return lambda _: lambda *_, **__: value


@pytest.mark.parametrize(
    ("owner", "name", "plant", "symptom"),
    [
        pytest.param(loop.Loop, "__init__", _spawn_before_the_commit, "not committed", id="spawn-before-commit"),
        pytest.param(attempts.Attempts, "ended", _take_lost_for_never_begun, "started twice", id="lost-runs-again"),
        pytest.param(slots.SlotScheduler, "_record_gap", _drop_gaps, "a slot", id="missed-slots-unrecorded"),
        pytest.param(advance, "verdict", _returning("run"), "before its", id="needs-ignored"),
        pytest.param(
            external_needs.ExternalNeeds,
            "need",
            _returning(external_needs.NeedStatus("success", "")),
            "outside need",
            id="outside-ignored",
        ),
        pytest.param(concurrency.Limits, "see_pools", _returning(None), "a pool", id="pools-of-others-ignored"),
        pytest.param(concurrency, "_full_limit", _returning(None), "over the limit", id="limits-ignored"),
        pytest.param(overlap.OverlapPolicy, "see", _returning(None), "overlap", id="runs-of-others-ignored"),
        pytest.param(peers.Peers, "_takes", _returning(False), "never ends", id="orphans-left"),
        pytest.param(loop.Loop, "start_afresh", _returning(None), "", id="engine-kept-after-a-failed-commit"),
        pytest.param(clock_skew, "is_in_step", _returning(True), "", id="clock-set-back-unnoticed"),
        pytest.param(handled_files, "_ending", _returning("handled"), "a file waits", id="a-failure-uses-up-files"),
        pytest.param(tick_rounds.Tick, "_another_round", _returning(None), "", id="a-long-tick-does-no-more"),
        pytest.param(renames.Renames, "_move", _only_forward, "", id="rollback-not-followed"),
    ],
)
def test_a_planted_bug_is_caught(monkeypatch, owner, name, plant, symptom):
    monkeypatch.setattr(owner, name, plant(getattr(owner, name)))
    with pytest.raises(Violation, match=symptom or None):
        for seed in range(SEEDS_TO_CATCH_A_BUG):
            simulate(seed)
