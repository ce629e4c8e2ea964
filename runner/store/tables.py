"""How records map to rows. A column has the name of its field."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields
from operator import attrgetter
from typing import Any, Generic, TypeVar

from runner.model.cursors import Era, JobState
from runner.model.records import EarlierAttempt, FileUse, Run, Summary, TaskRun

Record = TypeVar("Record")


class Table(Generic[Record]):
    def __init__(
        self,
        name: str,
        build: Callable[..., Record],
        columns: Sequence[str],
        key: Sequence[str],
        as_json: Sequence[str] = (),
    ) -> None:
        self._build, self._values = build, attrgetter(*columns)
        self._json_places = [columns.index(column) for column in as_json]
        quoted = ", ".join(f'"{column}"' for column in columns)
        updates = ", ".join(f'"{column}" = excluded."{column}"' for column in columns if column not in key)
        self.select = f"SELECT {quoted} FROM {name}"
        self.upsert = (
            f"INSERT INTO {name} ({quoted}) VALUES ({', '.join('?' * len(columns))}) "
            f"ON CONFLICT ({', '.join(key)}) DO UPDATE SET {updates}"
        )

    def rows(self, records: Iterable[Record]) -> Iterable[Sequence[Any]]:
        return self._convert(map(self._values, records), json.dumps)

    def records(self, rows: Iterable[Sequence[Any]]) -> list[Record]:
        return [self._build(*row) for row in self._convert(rows, json.loads)]

    def _convert(self, rows: Iterable[Sequence[Any]], convert: Callable[[Any], Any]) -> Iterable[Sequence[Any]]:
        if not self._json_places:
            return rows
        converted = [list(row) for row in rows]
        for row in converted:
            for place in self._json_places:
                if row[place] is not None:
                    row[place] = convert(row[place])
        return converted


def _job_state(*values: Any) -> JobState:
    state = JobState(*values)
    state.eras = [Era(*era) for era in state.eras]
    return state


def _summary(*values: Any) -> Summary:
    summary = Summary(*values)
    for record in (summary.files or {}).values():
        record.update({path: FileUse(*use) for path, use in record.items()})
    return summary


def _columns(record: Any) -> list[str]:
    return [field.name for field in fields(record)]


RUNS = Table("runs", Run, _columns(Run), ["id"], as_json=["only", "sources", "params", "notified"])
TASKS = Table("tasks", TaskRun, _columns(TaskRun), ["run", "name"])
JOBS = Table("jobs", _job_state, _columns(JobState), ["name"], as_json=["eras", "rearmed"])
ATTEMPTS = Table("earlier_attempts", EarlierAttempt, EarlierAttempt._fields, ["run", "task", "attempt"])
SUMMARIES = Table("summaries", _summary, _columns(Summary), ["key"], as_json=["files"])
