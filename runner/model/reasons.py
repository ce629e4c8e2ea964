"""Why a run or a task is in its state: a text for people, and a code with values for programs."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

# Stored, and shown as `reason_code`: add to these, but never rename one.
ReasonCode = Literal[
    # not begun, or waiting
    "pending", "need", "previous_slot", "condition", "approval", "approved", "capacity", "tick_limit", "overlap",
    "no_scheduler", "not_begun", "retry_delay",
    # running
    "due", "manual", "started", "resumed", "remote", "child_run", "items",
    # ended
    "succeeded", "stop_when", "exit_code", "signal", "error", "timeout", "interrupted", "expired", "cancelled",
    "task_failed", "tasks_failed", "items_failed", "child_failed", "needs_not_met", "if_false", "if_error",
    "replaced", "catchup", "grace", "clock",
]  # fmt: skip


class Reason(str):
    """Its text is only for showing. One that an older flowrun stored has no code and no values."""

    __slots__ = ("code", "values")
    code: ReasonCode | None
    values: Mapping[str, Any]

    def __new__(cls, text: str = "", code: ReasonCode | None = None, values: Mapping[str, Any] = {}) -> "Reason":
        self = super().__new__(cls, text)
        self.code, self.values = code, values
        return self

    @classmethod
    def of(cls, code: ReasonCode | None, *parts: str, **values: Any) -> "Reason":
        """Join the parts. It takes on the values of those that are reasons, which an f-string would lose."""
        text, mentions = "", []
        inherited: dict[str, Any] = {}
        for part in parts:
            if isinstance(part, Reason):
                inherited.update(part.values)
                mentions += [(len(text) + start, len(text) + end, *rest) for start, end, *rest in part.mentions]
            text += part
        return cls(text, code, inherited | values | ({"mentions": mentions} if mentions else {}))

    @property
    def mentions(self) -> Sequence[tuple[int, int, int, str]]:
        """For each run that it names: the start and end in the text, the run's id, and any word such as "whose"."""
        return self.values.get("mentions") or ()

    def with_remark(self, remark: str) -> "Reason":
        """A remark is shown even where the rest is too usual to show, as for a success."""
        if not remark:
            return self
        return Reason.of(self.code, self, f"; {remark}", remark="; ".join(filter(None, [self.remark, remark])))

    @property
    def remark(self) -> str:
        return str(self.values.get("remark", ""))

    def with_run_names(self, name: Callable[[int], str | None]) -> str:
        """The text, with "the run of 02:00" for "run 7" if `name(7)` is "run of 02:00"."""
        text = str(self)
        for start, end, run, determiner in reversed(self.mentions):
            if words := name(run):
                text = f"{text[:start]}{determiner or 'the'} {words}{text[end:]}"
        return text


def mention(run: int, determiner: str = "") -> Reason:
    """A run's name, as a part for `Reason.of`."""
    text = f"{determiner} run {run}".lstrip()
    return Reason(text, None, {"mentions": [(0, len(text), run, determiner)]})


NO_REASON = Reason()
PENDING = Reason("waiting for its needs", "pending")
NOT_BEGUN = Reason("it had not started yet when its scheduler stopped", "not_begun")
STOPPING = Reason("waiting for the scheduler to start again", "no_scheduler")
