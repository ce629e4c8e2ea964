"""How records map to rows. A column has the name of its field."""

import json
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import fields
from functools import lru_cache, partial
from operator import attrgetter
from typing import Any, Generic, TypeVar

from runner.model.job_state import JobState, RuleVersion
from runner.model.reasons import Reason
from runner.model.records import EarlierAttempt, FileUse, Order, Run, Summary, TaskRun
from runner.secrets.redactor import PLACEHOLDER_PREFIX, Gate, Redactor

Record = TypeVar("Record")


class Table(Generic[Record]):
    """Secrets are only hidden in a reason. In `sealed` JSON and in `sealed_text` they are put back on reading."""

    def __init__(
        self,
        name: str,
        build: Callable[..., Record],
        columns: Sequence[str],
        key: Sequence[str],
        as_json: Sequence[str] = (),
        sealed: Sequence[str] = (),
        sealed_text: Sequence[str] = (),
        *,
        has_reason_data: bool = False,
    ) -> None:
        self._build, self._values = build, attrgetter(*columns)
        self._json_indexes = [columns.index(column) for column in as_json]
        self._sealed = {columns.index(column): column for column in sealed}
        self._sealed_text = [columns.index(column) for column in sealed_text]
        self._is_of_run = columns[0] in ("id", "run")
        self._reason = columns.index("reason") if "reason" in columns else None
        self._has_reason_data = has_reason_data
        if has_reason_data:
            columns = [*columns, "reason_data"]
        quoted = ", ".join(f'"{column}"' for column in columns)
        updates = ", ".join(f'"{column}" = excluded."{column}"' for column in columns if column not in key)
        self.select = f"SELECT {quoted} FROM {name}"
        self.insert = f"INSERT INTO {name} ({quoted}) VALUES ({', '.join('?' * len(columns))})"
        self.upsert = f"{self.insert} ON CONFLICT ({', '.join(key)}) DO UPDATE SET {updates}"

    def rows(self, records: Collection[Record], redactor: Redactor) -> list[list[Any]]:
        rows = [list(self._values(record)) for record in records]
        stored: dict[int, tuple[str, str | None]] = {}  # by identity, since most tasks share a few reasons
        for row in rows:
            for index in self._json_indexes:
                if row[index] is not None:
                    row[index] = json.dumps(row[index])
            for index, column in self._sealed.items():
                if row[index]:
                    row[index] = redactor.seal_json(row[index], column)
            for index in self._sealed_text:
                row[index] = redactor.seal(row[index])
            if self._reason is not None and self._has_reason_data:
                if id(reason := row[self._reason]) not in stored:
                    stored[id(reason)] = stored_reason(reason, redactor)
                row[self._reason], data = stored[id(reason)]
                row.append(data)
            elif self._reason is not None:
                row[self._reason] = redactor.hide_text(row[self._reason])
        return rows

    def records(
        self, rows: Iterable[Sequence[Any]], secrets: Gate, file_of_run: Callable[[int], str] | None = None
    ) -> list[Record]:
        records = []
        for row in map(list, rows):
            for index in self._sealed:
                if row[index] and PLACEHOLDER_PREFIX in row[index]:
                    file = partial(file_of_run, row[0]) if file_of_run and self._is_of_run else None
                    row[index] = secrets.unseal(row[index], file)
            for index in self._sealed_text:
                row[index] = row[index] and secrets.unseal(row[index], is_json=False)
            for index in self._json_indexes:
                if row[index] is not None:
                    row[index] = json.loads(row[index])
            if self._reason is not None and self._has_reason_data:
                row[self._reason] = _read_reason(row[self._reason], row.pop())
            records.append(self._build(*row))
        return records


def stored_reason(reason: Reason, redactor: Redactor) -> tuple[str, str | None]:
    text, values = redactor.hide_text(str(reason)), dict(reason.values)
    if text != reason:  # Hiding a secret has moved them.
        values.pop("mentions", None)
    return text, reason.code and json.dumps([reason.code, redactor.hide(values)], separators=(",", ":"))


@lru_cache(maxsize=256)
def _read_reason(text: str, data: str | None) -> Reason:
    return Reason(text, *json.loads(data or "[]"))


def _job_state(*values: Any) -> JobState:
    state = JobState(*values)
    state.eras = [RuleVersion(*era) for era in state.eras]
    return state


def _summary(*values: Any) -> Summary:
    summary = Summary(*values)
    for record in (summary.files or {}).values():
        record.update({path: FileUse(*use) for path, use in record.items()})
    return summary


def _columns(record: Any) -> list[str]:
    return [field.name for field in fields(record)]


RUNS = Table(
    "runs",
    Run,
    _columns(Run),
    ["id"],
    as_json=["only", "sources", "params", "notified"],
    sealed=["params"],
    has_reason_data=True,
)
TASKS = Table("tasks", TaskRun, _columns(TaskRun), ["run", "name"], sealed=["item", "output"], has_reason_data=True)
JOBS = Table(
    "jobs",
    _job_state,
    _columns(JobState),
    ["name"],
    as_json=["eras", "rearmed"],
    sealed=["eras", "rearmed"],
    sealed_text=["written"],
)
ATTEMPTS = Table(
    "earlier_attempts", EarlierAttempt, EarlierAttempt._fields, ["run", "task", "attempt"], has_reason_data=True
)
ORDERS = Table("orders", Order, Order._fields, ["id"], as_json=["arguments", "refusal"], sealed=["arguments"])
SUMMARIES = Table("summaries", _summary, _columns(Summary), ["key"], as_json=["files"])
