"""Tell what became of the attempts of a dead supervisor, and kill what survives of them."""

import os
import signal
import time
from collections.abc import Collection

from runner.execution.supervisor import processes
from runner.execution.supervisor.journal import SPAWNED, JournalContents
from runner.execution.supervisor.protocol import ENDED, Message
from runner.execution.supervisor.spawn import MARK, host_mark, mark
from runner.execution.supervisor_client.files import SupervisorFiles, supervisor_alive, supervisor_names
from runner.model.launch import Ended, NeverBegan

_KILL_TIMEOUT = 2.0  # KILL cannot end another user's process, or one that is stuck in the kernel.
_PAUSE = 0.02


def recorded_result(journal: JournalContents, attempt: str) -> Ended | NeverBegan | None:
    record = journal.latest.get(attempt)
    if record is None:
        return NeverBegan(attempt) if journal.complete else None
    return Ended(*record[1:]) if record[0] == ENDED else None


def recover_results(files: SupervisorFiles, attempts: Collection[str]) -> list[Ended | NeverBegan]:
    journal = JournalContents(files.journal)
    known: list[Ended | NeverBegan] = []
    lost: dict[str, Message | None] = {}
    for attempt in attempts:
        if result := recorded_result(journal, attempt):
            known.append(result)
        else:
            lost[attempt] = journal.latest.get(attempt) if journal.pids_apply else None
    if lost and not journal.rebooted:
        _kill(_surviving_sessions(files.name, lost))
    cause = "the machine restarted" if journal.rebooted else "its supervisor process died"
    return known + [Ended(attempt, time.time(), error=f"lost: {cause}, so its outcome is unknown") for attempt in lost]


def kill_survivors(folder: str, but: Collection[str] = ()) -> set[str]:
    """Of each dead supervisor in a folder that nobody adopts from. Returns their names."""
    dead = {name for name in supervisor_names(folder).difference(but) if not supervisor_alive(folder, name)}
    for files in (SupervisorFiles(folder, name) for name in dead):
        recover_results(files, JournalContents(files.journal).latest)
    return dead


def _surviving_sessions(supervisor: str, lost: dict[str, Message | None]) -> set[int]:
    time.sleep(_PAUSE)  # A process in the middle of `exec` shows no environment.
    sessions = processes.living()
    survivors = set()
    of_hosts = f"{MARK}={host_mark(supervisor)}"
    for attempt, record in lost.items():
        variable = f"{MARK}={mark(supervisor, attempt)}"
        if record is not None and record[0] == SPAWNED:
            _, _, leader, born = record
            # The pid may be someone else's by now; the session is ours if a member is as old, or has our mark.
            if any(
                processes.born_by(pid, born) or processes.carries(pid, variable) or processes.carries(pid, of_hosts)
                for pid in sessions.get(leader, ())
            ):
                survivors.add(leader)
        else:
            survivors.update(
                session for session, pids in sessions.items() if any(processes.carries(pid, variable) for pid in pids)
            )
    return survivors - {os.getsid(0)}


def _kill(sessions: set[int]) -> None:
    deadline = time.monotonic() + _KILL_TIMEOUT
    while (members := processes.living(sessions)) and time.monotonic() < deadline:
        for session, pids in members.items():
            processes.signal_members(session, pids, signal.SIGKILL)
        time.sleep(_PAUSE)
