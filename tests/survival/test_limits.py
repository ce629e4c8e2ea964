"""Each stated limit, from both sides, with memory and processor time capped. LARGE_LIMITS=1 adds the costly cases."""

import os
import resource
import subprocess
import sys

import pytest

MIB = 1 << 20
large = pytest.mark.skipif(not os.environ.get("LARGE_LIMITS"), reason="set LARGE_LIMITS=1")


def capped(site, *args, seconds=10, memory=1024 * MIB):
    def cap():
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
        if sys.platform == "linux":
            resource.setrlimit(resource.RLIMIT_AS, (memory, memory))

    process = site.start(*args, stderr=subprocess.STDOUT, stdout=subprocess.PIPE, preexec_fn=cap)
    said = process.communicate(timeout=110)[0].decode()
    assert "Traceback" not in said, said[-2000:]
    return process.returncode, said


def file_of(size):
    return "tasks: {a: 'true'}\n#".ljust(size, "x")


def nested(depth):
    return "tasks: {a: 'true'}\nx-deep: " + "[" * (depth - 1) + "]" * (depth - 1)


def aliased(thousands):
    return f"tasks: {{a: 'true'}}\nx-a: &a [{'1,' * 999}]\nx-b: [{'*a,' * thousands}]"


def doubling(levels):
    lines = (f"x-{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(levels))
    return "tasks: {a: 'true'}\nx-0: &a0 [1]\n" + "".join(lines)


def tasks(count):
    return "tasks:\n" + "".join(f"  t{n}: 'true'\n" for n in range(count))


def items(count):
    return f"tasks: {{a: {{run: 'true', foreach: [{'1,' * count}]}}}}"


def condition(text):
    return f'tasks: {{a: {{run: "true", if: "{text}"}}}}'


def long_condition(length):
    return condition("run.id != '".ljust(length - 1, "x") + "'")


def deep_condition(depth):
    return condition("(" * depth + "true" + ")" * depth)


@pytest.mark.parametrize(
    ("make", "size", "words"),
    [
        (file_of, 32 * MIB + 1, "32 MiB"),
        (nested, 65, "64"),
        (nested, 100_000, "64"),
        (aliased, 2000, "2,000,000"),
        (doubling, 50, "2,000,000"),
        pytest.param(tasks, 200_001, "200,000", marks=large),
        (long_condition, 10_001, "10,000"),
        (deep_condition, 65, "64"),
        (deep_condition, 4000, "64"),
    ],
)
def test_a_file_over_a_limit_is_refused(site, make, size, words):
    site.write("w.yaml", make(size))
    status, said = capped(site, "validate")
    assert (status, words in said, len(said) < 2000) == (2, True, True), said[:2000]


@pytest.mark.parametrize(
    ("make", "size"),
    [
        pytest.param(file_of, 32 * MIB, marks=large),
        (nested, 64),
        pytest.param(aliased, 1998, marks=large),
        pytest.param(tasks, 200_000, marks=large),
        pytest.param(items, 200_000, marks=large),
        (long_condition, 10_000),
        (deep_condition, 64),
    ],
)
def test_a_file_at_a_limit_is_accepted(site, make, size):
    site.write("w.yaml", make(size))
    status, said = capped(site, "validate", seconds=60)
    assert status == 0, said[:2000]


@pytest.mark.parametrize("size", [4 * MIB, 4 * MIB + 1])
@pytest.mark.parametrize(
    "action", ["{run: 'head -c %d /dev/zero | tr -c x x', output: text}", "{call: m:text, args: [%d]}"]
)
def test_an_output_may_be_4_mib(site, action, size):
    site.write("m.py", "def text(size): return 'x' * (size - 2)")
    site.write("w.yaml", f"tasks:\n  a: {action % size}")
    is_over = size > 4 * MIB
    assert capped(site, "run", "w")[0] == (1 if is_over and "output:" in action else 0)
    [task] = site.json("show", 1)["tasks"]
    assert "4 MiB" in task["reason"] if is_over else len(task["output"]) >= size - 2


@pytest.mark.parametrize("is_computed", [True, pytest.param(False, marks=large)], ids=["computed", "written"])
def test_a_foreach_over_the_limit_fails_its_task(site, is_computed):
    site.write("m.py", "def many(): return [0] * 200_001")
    computed = "tasks: {a: {call: 'm:many'}, b: {needs: a, foreach: '${{ outputs.a }}', run: 'true'}}"
    site.write("w.yaml", computed if is_computed else items(200_001))
    status, said = capped(site, "run", "w")
    assert (status, "200,000" in said) == (1, True), said


@large
@pytest.mark.parametrize(("size", "is_cut"), [(99 * MIB, False), (101 * MIB, True), (1500 * MIB, True)])
def test_a_log_past_100_mib_keeps_its_start_and_end(site, size, is_cut):
    loud = f"echo first; head -c {size} /dev/zero; echo last"
    site.write("w.yaml", f"schedule: {{every: 100 days, immediately: true}}\ntasks: {{a: {loud}}}")
    assert capped(site, "tick", seconds=30)[0] == 0
    [log] = site.state.glob("logs/1/*")
    data = log.read_bytes()
    log.unlink()
    assert (data[:6], data[-5:], len(data) <= 100 * MIB, b"left out" in data) == (b"first\n", b"last\n", True, is_cut)
