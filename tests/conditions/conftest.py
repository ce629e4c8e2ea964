from datetime import date, datetime
from zoneinfo import ZoneInfo

import pytest

from runner.conditions.facts import Activity

BERLIN = ZoneInfo("Europe/Berlin")
VALUES = {
    "params": {"region": "eu", "n": 3, "full": False},
    "env": {"LIMIT": "10", "DEBUG": "true", "TOKEN": "hunter2"},
    "outputs": {"a": {"rows": [1, 2, 3], "key": "hunter2"}, "wf/b": "text"},
    "states": {"a": "success"},
    "item": {None: {"id": 7}},
    "run": {"slot": datetime(2027, 3, 28, 12, tzinfo=BERLIN), "date": date(2027, 3, 28), "last_success": None},
}


class HandMadeFacts:
    """Times are ISO text, in Berlin unless they have an offset. 2027-01-04 is a Monday."""

    def __init__(self, now="2027-01-04T10:00", *, own=None, others=None, findings=None, timezone="Europe/Berlin"):
        self.now, self.timezone, self.clause = self.at(now), timezone, "when"
        self.calendars = {"shop": {"closed": ["2027-01-04"]}}
        self.mine = self._activity(own or {})
        self.others = {name: self._activity(fields) for name, fields in (others or {}).items()}
        self.findings = findings or {}

    @staticmethod
    def at(text):
        if text == "never":
            return float("inf")
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or BERLIN).timestamp()

    def _activity(self, fields):
        return Activity(**{key: self.at(each) if isinstance(each, str) else each for key, each in fields.items()})

    def own(self):
        return self.mine

    def activity(self, name):
        return self.others.get(name, Activity())

    def finding(self, probe):
        return self.findings.get(probe.target)

    def value(self, root, key):
        if root != "env" and key not in VALUES[root]:
            raise LookupError("it has not been set")
        return VALUES[root].get(key, "")


@pytest.fixture
def facts():
    return HandMadeFacts
