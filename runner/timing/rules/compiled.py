"""The settings that a rule is compiled with, and the result."""

from collections.abc import Callable, Iterable, Mapping
from types import MappingProxyType
from typing import NamedTuple

from runner.timing.calendar.timeset import TimeSet

Mistake = tuple[str, str]  # message, hint


class Misreading(NamedTuple):
    """A mistake about what a word or number stands for. Unlike the others, it also holds inside `except`."""

    message: str
    hint: str


class Setting(NamedTuple):
    timezone: str
    calendars: Mapping[str, object] | None = None
    anchor: int | None = None  # when the rule was first seen
    depth: int = 0  # how many `except` fields it lies within


class Clockwork(NamedTuple):
    """How a rule's slots follow from the clock, which decides what a clock change does to them."""

    wall: TimeSet | None = None  # None for slots that only elapsed time decides
    fixed: bool = False
    step: int = 0  # seconds between slots in elapsed time
    lag: int = 0  # elapsed seconds added afterwards
    lands: Callable[[int], bool] | None = None  # whether, at a UTC offset, the steps ever meet its times of day


class Member(NamedTuple):
    """One compiled rule of a schedule. Its description and warnings are computed on demand."""

    slots: TimeSet
    timezone: str
    canonical: object  # JSON data that compiles to the same rule
    describe: Callable[[], str]
    mistakes: Callable[[], Iterable[Mistake]] = tuple
    clockwork: Clockwork = Clockwork()
    jitter: float = 0.0
    immediately: bool = False
    at_boot: bool = False
    needs_anchor: bool = False
    calendars: tuple[tuple[str, object], ...] = ()  # the named ones that it uses, with their definitions
    params: Mapping[str, object] = MappingProxyType({})  # for the runs that it starts
    holiday_years: tuple[range, ...] = ()  # the years that each list of holidays it uses covers
    notes: tuple[str, ...] = ()  # those that hold at any time
