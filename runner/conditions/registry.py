"""Every check: where it is defined, and an example for hints. All else about a check is declared by its class."""

from functools import cache
from importlib import import_module
from typing import Any

# By import path, so that only the checks in use are loaded, and so that an external check's module may do I/O.
CHECKS = {
    "time_between": (".checks.clock:time_between", "time_between('22:00', '02:00')"),
    "during": (".checks.clock:during", "during(weekdays='mon-fri', hours='9-17') or during('* 9-17 * * mon-fri')"),
    "business_day": (".checks.clock:business_day", "business_day('NYSE')"),
    "minutely": (".checks.periods:Period", "minutely() or minutely(15, 45)"),
    "hourly": (".checks.periods:Period", "hourly() or hourly('15:00', '45:00')"),
    "daily": (".checks.periods:Period", "daily(), daily('06:00', '09:00') or daily(after='10:00')"),
    "weekly": (".checks.periods:Period", "weekly(on='mon'), weekly(after='wed') or weekly('mon', 'fri')"),
    "monthly": (".checks.periods:Period", "monthly(on=1), monthly(after=15) or monthly(1, 5)"),
    "every": (".checks.history:Every", "every('10m') or every('1h', since='end')"),
    "after_success": (".checks.history:After", "after_success('task', 'workflow/')"),
    "after_failure": (".checks.history:After", "after_failure('task', 'workflow/')"),
    "after_done": (".checks.history:After", "after_done('task', 'workflow/')"),
    "succeeded": (".checks.history:Happened", "succeeded('task', within='2h')"),
    "failed": (".checks.history:Happened", "failed('task', within='today')"),
    "started": (".checks.history:Happened", "started('task', within='this week')"),
    "running": (".checks.history:Running", "running('task')"),
    "file_exists": ("runner.external_checks.files:FileExists", "file_exists('inbox/*.csv')"),
    "file_changed": ("runner.external_checks.files:FileChanged", "file_changed('inbox/*.csv')"),
    "command": ("runner.external_checks.processes:CommandCheck", "command('pg_isready')"),
    "http_ok": ("runner.external_checks.http_ok:HttpOk", "http_ok('https://example.com/health')"),
    "python": ("runner.external_checks.processes:Python", "python('module:function', 'argument', name='value')"),
}


@cache
def find_check(name: str) -> Any:
    """The class, or function, that makes a `Check` from a `CheckCall`."""
    module, _, attribute = CHECKS[name][0].partition(":")
    return getattr(import_module(module, __package__), attribute)
