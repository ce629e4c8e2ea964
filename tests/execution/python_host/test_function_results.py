"""What a function returns is converted, or else not kept; and a call that succeeds has run the function."""

import glob
import json
import os

import pytest

from runner.actions.exit_status import read_exit
from runner.model.definitions import Task
from runner.model.launch import Call

OLDEST_PYTHONS = glob.glob(os.path.expanduser("~/.pyenv/versions/3.8.*/bin/python"))
PREAMBLE = """
import collections, contextlib, dataclasses, datetime, enum, ipaddress, itertools, types, uuid
from decimal import Decimal
from pathlib import Path
class Colour(enum.Enum):
    RED = "red"
@dataclasses.dataclass
class Line:
    price: Decimal
async def double(n):
    return 2 * n
def loop():
    items = []
    items += [items, items]
    return items
"""
STANDARD = [
    ("Decimal('12.50')", "12.50"),
    ("[Decimal('0E-8'), Decimal('NaN')]", ["0.00000000", None]),
    ("Path('/a/b')", "/a/b"),
    ("uuid.UUID(int=1)", "00000000-0000-0000-0000-000000000001"),
    ("ipaddress.ip_network('10.0.0.0/8')", "10.0.0.0/8"),
    ("{'a': [float('nan'), float('-inf'), 1.5]}", {"a": [None, None, 1.5]}),
    ("{10, 9, 2}", [2, 9, 10]),
    ("frozenset(['a', 1])", ["a", 1]),
    ("Colour.RED", "red"),
    ("Line(Decimal('1.10'))", {"price": "1.10"}),
    ("datetime.timedelta(minutes=1.5)", 90),
    ("{datetime.date(2027, 1, 2): 1, (1, 'a'): 2, Colour.RED: 3}", {"2027-01-02": 1, '[1,"a"]': 2, "red": 3}),
    ("[collections.deque([1]), range(2), {'a': 1}.keys()]", [[1], [0, 1], ["a"]]),
    ("types.MappingProxyType({'a': b'text'})", {"a": "text"}),
    ("'half \\udce9'", "half \udce9"),
    ("{'squares': (n * n for n in (1, 2)), 'names': map(str, [1])}", {"squares": [1, 4], "names": ["1"]}),
    ("[double(1), double(2)]", [2, 4]),
]
NUMPY = [
    ("[np.int64(3), np.float32(0.1), np.bool_(True), np.float64('nan'), np.str_('a')]", [3, 0.1, True, None, "a"]),
    ("np.array([[1.5, np.nan]])", [[1.5, None]]),
    ("[np.array([0.1], 'float32'), np.array(2), np.ma.array([1, 2], mask=[0, 1])]", [[0.1], 2, [1, None]]),
    ("np.array(['2027-01-02T03:04:05', 'NaT'], 'datetime64[ns]')", ["2027-01-02T03:04:05", None]),
    ("[np.datetime64('2027-01-02'), np.timedelta64(1500, 'ms')]", ["2027-01-02", 1.5]),
    ("np.timedelta64('NaT', 's')", None),
    ("{np.int64(1): 2}", {"1": 2}),
]  # fmt: skip
PANDAS = [
    ("[pd.NaT, pd.NA, pd.Timestamp('2027-01-02'), pd.Timedelta('1h')]", [None, None, "2027-01-02T00:00:00", 3600]),
    ("[pd.Index([1]), pd.Series(['a', 'a', None], dtype='string').unique()]", [[1], ["a", None]]),
    ("pd.DataFrame({'n': [1.0, None]}).to_dict('records')", [{"n": 1}, {"n": None}]),
]


@pytest.fixture
def call(bench):
    def call(source, target="job:f", file="job.py", output=None, python=None, truth=False):
        (bench.path / file).parent.mkdir(exist_ok=True)
        (bench.path / file).write_text(source)
        ended = bench.run([], call=Call(target, "[[],{}]", python, truth))
        return read_exit(Task("t", call=target, output=output), ended)

    return call


def returning(expression, preamble=PREAMBLE):
    return f"{preamble}\ndef f(): return {expression}"


@pytest.mark.parametrize(("expression", "expected"), STANDARD)
def test_a_standard_value_is_converted(call, expression, expected):
    assert json.loads(call(returning(expression)).output) == expected


@pytest.mark.parametrize(("library", "alias", "cases"), [("numpy", "np", NUMPY), ("pandas", "pd", PANDAS)])
def test_a_librarys_values_are_converted(call, library, alias, cases):
    pytest.importorskip(library)
    expressions, expected = zip(*cases, strict=True)
    end = call(returning(", ".join(expressions), f"import {library} as {alias}"))
    assert (end.reason, json.loads(end.output)) == ("exit code 0", list(expected))


@pytest.mark.parametrize("python", OLDEST_PYTHONS)
def test_the_oldest_python_converts_them_too(call, python):
    expressions, expected = zip(*STANDARD, strict=True)
    end = call(returning(", ".join(expressions)), "site:f", "site.py", python=python)
    assert json.loads(end.output) == list(expected)


@pytest.mark.parametrize(("expression", "cause"), [
    ("[1, object()]", "type object"),
    ("lambda: 0", "type function"),
    ("b'\\xff'", "type bytes"),
    ("open(__file__)", "type TextIOWrapper"),
    ("itertools.count()", "type count"),
    ("loop()", "holds itself"),
    ("{Decimal(1): 1, '1': 2}", "two keys"),
    ("10 ** 5000", "too long a number"),
    ("'x' * 5_000_000", "4 MiB"),
    ("range(10 ** 12)", "4 MiB"),
])  # fmt: skip
def test_a_result_that_cannot_be_kept_does_not_fail_the_task(call, expression, cause):
    state, reason, _ = call(returning(expression))
    assert state == "success" and "its result was not kept" in reason and cause in reason


def test_a_secret_output_that_cannot_be_kept_fails_the_task(call):
    state, reason, output = call(returning("object()"), output="secret")
    assert (state, output) == ("failed", None) and "type object" in reason


@pytest.mark.parametrize("source", [
    pytest.param("def f():\n yield 1\n yield 2", id="generator"),
    pytest.param("async def f():\n yield 1\n yield 2", id="async-generator"),
    pytest.param("async def g(): return [1, 2]\nasync def f(): return g()", id="not-awaited"),
])  # fmt: skip
def test_a_body_that_runs_on_demand_is_run(call, source):
    assert call(source).output == "[1,2]"


@pytest.mark.parametrize("item", ["object()", "'x' * 3_000_000"])
def test_a_generator_runs_to_its_end_though_its_items_are_not_kept(bench, call, item):
    assert "not kept" in call(f"def f():\n for _ in 'abc': yield {item}\n print('finished')").reason
    assert bench.log() == "finished\n"


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_a_generator_that_raises_fails_with_only_its_own_frames(bench, call, kind):
    assert call(f"{kind} f():\n yield 1\n 1 / 0")[:2] == ("failed", "ZeroDivisionError: division by zero")
    [frame] = [line for line in bench.log().splitlines() if line.startswith("  File")]
    assert "job.py" in frame


@pytest.mark.parametrize(("source", "fields", "cause"), [
    ("import contextlib\n@contextlib.contextmanager\ndef f(): yield", {}, "context manager"),
    ("import sys\ndef f(): pass\nsys.exit()", {}, "exited while it was imported"),
    ("def f(): yield False", {"truth": True}, "always true"),
    ("", {"target": "__main__:main"}, "cannot import '__main__'"),
])  # fmt: skip
def test_a_call_that_would_not_run_the_body_fails(call, source, fields, cause):
    state, reason, _ = call(source, **fields)
    assert state == "failed" and cause in reason


@pytest.mark.parametrize(
    "file",
    ["site.py", "os.py", "json.py", "time.py", "sys.py", "runpy.py", "__main__.py", "site/__init__.py", "json/tool.py"],
)
def test_the_projects_module_runs_whatever_its_name(call, file):
    module = file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    source = "import os, time\ndef main(): return {os.sep, type(time.time()).__name__}"
    assert call(source, f"{module}:main", file).output == '["/","float"]'
