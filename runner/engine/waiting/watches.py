"""Follow a condition: look at it again exactly when the clock, a task or a probe could have changed it."""

from collections.abc import Callable
from functools import partial
from itertools import count
from math import inf
from typing import TYPE_CHECKING

from runner.conditions import parse_condition
from runner.conditions.facts import Answer, Probe, ProbeResult
from runner.engine.state.facts import ConditionFacts
from runner.engine.state.history import HistoryCache
from runner.engine.state.messages import Probed, StartProbe
from runner.engine.state.state import EngineState
from runner.engine.state.work_queue import Listener, Rank, Timer

if TYPE_CHECKING:
    from runner.conditions.logic import Branches

# Shared, so that an answer meant for an engine that has been replaced matches nothing in the new one.
_PROBE_IDS = count(1)
SETTLE_MARGIN = 1.0


class OpenProbes:
    """The probes that have not been answered yet."""

    def __init__(self, state: EngineState, history: HistoryCache) -> None:
        self.state, self.history = state, history
        self.open: dict[int, tuple[Watch, Probe]] = {}
        self.settling: dict[tuple[Watch, Probe], float] = {}  # when each looks again at a file that is brand new
        self._recorded: dict[tuple[str, str], ProbeResult] = {}

    def ask(self, watch: "Watch", probe: Probe) -> int:
        probe_id = next(_PROBE_IDS)
        self.open[probe_id] = watch, probe
        self.state.instructions.append(
            StartProbe(probe_id, probe, watch.facts.workflow, watch.facts.definition, watch.facts)
        )
        return probe_id

    def answered(self, event: Probed) -> None:
        if event.id not in self.open:
            return
        watch, probe = self.open.pop(event.id)
        finding, key = event.result, (watch.facts.key, probe.text)
        if self._recorded.get(key) != (result := ProbeResult(finding.holds, finding.error)):
            self._recorded[key] = result  # stored for `why` and `status`, and only when it changes
            self.state.changes.findings[key] = self.state.now, result
        watch.learn(probe, finding, lasting=event.lasting)


class Watch(Listener):
    def __init__(
        self, probes: OpenProbes, text: str, facts: ConditionFacts, on_answer: Callable[[Answer], None]
    ) -> None:
        super().__init__(probes.state, self._look)
        self.condition, self.facts = parse_condition(text), facts
        self._probes, self._on_answer = probes, on_answer
        self._probing: dict[Probe, int | Timer | None] = {}  # the id of an unanswered probe, or the next one's timer
        self._unsettled_since: dict[Probe, float] = {}
        self.branches: Branches | None = None
        self._answered_at: dict[Probe, float] = {}
        self._is_confirming = False
        self._serial: int | None = None  # of the summary that its files are kept in, at the last look
        self.notify()

    def learn(self, probe: Probe, finding: ProbeResult, *, lasting: bool) -> None:
        now = self._answered_at[probe] = self.queue.now
        due = now + min(probe.poll, finding.settles_in or inf)
        self._probing[probe] = None if lasting else self.queue.timers.set(due, Rank.LOOK, partial(self._ask, probe))
        self._probes.settling.pop((self, probe), None)
        if finding.settles_in is None:
            self._unsettled_since.pop(probe, None)
        # A tick waits for a file to settle, but not for one that keeps changing.
        elif now + finding.settles_in <= self._unsettled_since.setdefault(probe, now) + probe.settle + SETTLE_MARGIN:
            self._probes.settling[self, probe] = now + finding.settles_in
        self.facts.findings[probe] = finding
        self.notify()

    def are_files_current(self) -> bool:
        """Call before acting on the answer. If False, it is looking again, and a new answer follows.

        A file may have been opened since the last poll, and files that changed together belong to one run.
        """
        files = [probe for probe in self._probing if probe.is_about_files]
        if self._is_confirming:
            return self._are_files_known()
        if all(self._answered_at.get(probe) == self.queue.now for probe in files) and (
            len(files) < 2 or self._are_files_known()
        ):
            return True
        self._is_confirming = True
        self._probe_only(tuple(probe for probe in self._probing if probe not in files))
        for probe in files:
            self._ask(probe)
        return False

    def _are_files_known(self) -> bool:
        files = (probe for probe in self._probing if probe.is_about_files)
        return all(probe in self.facts.findings and (self, probe) not in self._probes.settling for probe in files)

    def look_afresh(self) -> None:
        """Discard every probe result so far."""
        self._probe_only(())
        self.notify()

    def close(self) -> None:
        super().close()
        self._probe_only(())

    def _look(self) -> None:
        facts = self.facts
        facts.now = self.queue.now
        facts.consulted = set()
        if facts.is_trigger or any(probe.needs_change for probe in self._probing):
            self._review_files()
        if facts.is_trigger or self.condition.file_checks > 1:  # Then it is not enough to know one true branch.
            self.branches = self.condition.branches(facts)
            answer = self.branches.answer
        else:
            answer = self.condition.evaluate(facts)
        if facts.guessed and answer.error:
            answer = answer._replace(value=True, error=None)
        self.listen(facts.consulted)
        self.wake_at(answer.changes_at if answer.changes_at > facts.now else inf)
        self._probe_only(tuple(answer.probes))
        self._on_answer(answer)
        self._is_confirming = self._is_confirming and not self._are_files_known()

    def _review_files(self) -> None:
        """A run that began or ended since the last look may have changed the files, so older answers are dropped."""
        facts = self.facts
        facts.consulted.add(facts.files.key)
        if self._serial not in (None, facts.history.summary(facts.files.key).serial):
            self._probe_only(())
        for probe, finding in facts.findings.items():
            if facts.remembers(probe):
                facts.files.review(self._probes.history, probe, finding)
        self._serial = facts.history.summary(facts.files.key).serial

    def _probe_only(self, probes: tuple[Probe, ...]) -> None:
        for probe in [probe for probe in self._probing if probe not in probes]:
            # Its answer goes too, since that would be stale by the time it mattered again.
            self.facts.findings.pop(probe, None)
            self._probes.settling.pop((self, probe), None)
            pending = self._probing.pop(probe)
            if isinstance(pending, int):
                self._probes.open.pop(pending, None)
            else:
                self.queue.timers.cancel(pending)
        for probe in probes:
            if probe not in self._probing:
                self._ask(probe)

    def _ask(self, probe: Probe) -> None:
        self._probing[probe] = self._probes.ask(self, probe)
