"""Every term: what builds it, and an example for hints."""

from collections.abc import Callable
from functools import partial

from runner.conditions.checks import clock, external, history
from runner.conditions.checks.arguments import TermCall
from runner.conditions.checks.periods import Period
from runner.conditions.logic import Term

TERMS: dict[str, tuple[Callable[[TermCall], Term], str]] = {
    "time_between": (clock.time_between, "time_between('22:00', '02:00')"),
    "during": (clock.during, "during(weekdays='mon-fri', hours='9-17') or during('* 9-17 * * mon-fri')"),
    "business_day": (clock.business_day, "business_day('NYSE')"),
    "minutely": (partial(Period, "minute"), "minutely() or minutely(15, 45)"),
    "hourly": (partial(Period, "hour"), "hourly() or hourly('15:00', '45:00')"),
    "daily": (partial(Period, "day"), "daily(), daily('06:00', '09:00') or daily(after='10:00')"),
    "weekly": (partial(Period, "week"), "weekly(on='mon'), weekly(after='wed') or weekly('mon', 'fri')"),
    "monthly": (partial(Period, "month"), "monthly(on=1), monthly(after=15) or monthly(1, 5)"),
    "every": (history.Every, "every('10m') or every('1h', since='end')"),
    "after_success": (history.After, "after_success('task', 'workflow/')"),
    "after_failure": (history.After, "after_failure('task', 'workflow/')"),
    "after_done": (history.After, "after_done('task', 'workflow/')"),
    "succeeded": (history.Happened, "succeeded('task', within='2h')"),
    "failed": (history.Happened, "failed('task', within='today')"),
    "started": (history.Happened, "started('task', within='this week')"),
    "running": (history.Running, "running('task')"),
    "file_exists": (external.FileExists, "file_exists('inbox/*.csv')"),
    "file_changed": (external.FileChanged, "file_changed('inbox/*.csv')"),
    "command": (external.Command, "command('pg_isready')"),
    "http_ok": (external.HttpOk, "http_ok('https://example.com/health')"),
    "python": (external.Python, "python('module:function', 'argument', name='value')"),
}
