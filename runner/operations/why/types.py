"""The shape of an answer: one sentence, and a tree of the reasons behind it."""

from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple, TypedDict, TypeVar

from runner.model.states import RunState, TaskState

Kind = Literal[
    "file", "workflow", "scheduler", "job", "run", "task", "need", "term", "slot", "next", "note", "pool", "approval"
]
Mark = RunState | TaskState | Literal["true", "false", "unknown", "problem"]
Item = TypeVar("Item")

MAX_SHOWN = 8


class WhyReason(TypedDict):
    kind: Kind
    state: Mark | None  # of a run or task, or a check's value
    text: str
    note: str
    time: str | None  # the one that `text` ends with
    parts: list["WhyReason"]
    command: list[str]  # the arguments of a flowrun command that would help


class WhyView(TypedDict):
    name: str
    at: str | None  # the time that was asked about
    headline: str
    reasons: list[WhyReason]


class WhyAnswer(NamedTuple):
    verdict: str  # to follow the name: "is paused"
    reasons: list[WhyReason]
    mark: Mark | None = None

    def about(self, job: str) -> WhyReason:
        return reason("job", self.mark, f"'{job}' {self.verdict}", parts=self.reasons)


def reason(
    kind: Kind, state: Mark | None, text: str, note: str = "", parts: Iterable[WhyReason] = (), time: str | None = None
) -> WhyReason:
    # Plain text, since callers get plain data.
    return {
        "kind": kind,
        "state": state,
        "text": str(text),
        "note": str(note),
        "time": time,
        "parts": list(parts),
        "command": [],
    }


def remedy(kind: Kind, text: str, *command: str) -> WhyReason:
    return {**reason(kind, None, text), "command": list(command)}


def first_few(items: Sequence[Item], explain: Callable[[Item], WhyReason], noun: str) -> list[WhyReason]:
    if len(items) <= MAX_SHOWN + 1:
        return [explain(item) for item in items]
    return [*map(explain, items[:MAX_SHOWN]), reason("note", None, f"and {len(items) - MAX_SHOWN:,} more {noun}")]
