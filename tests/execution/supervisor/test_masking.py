import random
from pathlib import Path

import pytest

from runner.execution.supervisor.masking import Masker, find_secret
from runner.model.launch import Call

SECRET = b"sample-9f8e7d6c"


def streamed(masks, chunks):
    masker = Masker(masks)
    return b"".join(map(masker.feed, chunks)) + masker.feed(b"", last=True)


@pytest.mark.parametrize(("masks", "chunks", "expected"), [
    pytest.param([SECRET], [b"a sample-9f", b"8e7d6c b"], b"a *** b", id="across-chunks"),
    pytest.param([SECRET], [b"a sample-9f"], b"a sample-9f", id="a-start-alone-is-kept"),
    pytest.param([b"abcd", b"cdef"], [b"xabcd", b"efx"], b"x***x", id="overlapping"),
    pytest.param([b"abc", b"abcdef"], [b"abc", b"def abc"], b"*** ***", id="one-begins-another"),
])  # fmt: skip
def test_masking(masks, chunks, expected):
    assert streamed(masks, chunks) == expected


def test_only_what_could_start_a_secret_is_held_back():
    masker = Masker([SECRET])
    assert [masker.feed(chunk) for chunk in (b"50% ", b"a sam", b"e", SECRET)] == [b"50% ", b"a ", b"same", b"***"]


def test_the_result_does_not_depend_on_the_chunks():
    dice = random.Random(5)
    for _ in range(1500):
        masks = [bytes(dice.choices(b"ab", k=dice.randint(2, 14))) for _ in range(dice.randint(1, 3))]
        data = b"".join(dice.choices([*masks, b"a", b"b", b"c", masks[0][:-1]], k=8))
        cuts = [0, *sorted(dice.choices(range(len(data)), k=6)), None]
        shown = streamed(masks, [data[cuts[index] : cuts[index + 1]] for index in range(7)])
        assert shown == streamed(masks, [data]) and not any(mask in shown for mask in masks)


def test_a_secret_is_found_behind_needless_json_escapes():
    assert find_secret(rb'"a\u0026b\u002Bc"', [b"a&b+c"]) and not find_secret(rb'"a\u00zz"', [b"a&b+c"])


def test_each_stream_is_masked_by_itself(bench):
    executor = bench.executor(follow=True)
    script = "printf sample-9f >&2; sleep 0.05; echo out; sleep 0.05; printf 8e7d6c >&2"
    bench.start(executor, script, masks=[SECRET], capture=True)
    assert bench.results(executor)["a"].output == b"out\n"
    assert bench.log() == b"".join(bench.printed).decode() == "out\n***"


def test_a_tail_and_an_error_are_masked(bench):
    assert bench.run("echo sample-9f8e7d6c", masks=[SECRET], log=None).tail == b"***\n"
    assert bench.run([SECRET.decode()], masks=[SECRET]).error == "program '***' was not found on PATH"


def test_an_error_is_masked_before_it_is_cut(bench):
    (bench.path / "m.py").write_text("def f(text):\n    raise OSError('x' * 480 + text)\n")
    end = bench.run([], call=Call("m:f", '[["sample-9f8e7d6c"], {}]', None), masks=[SECRET])
    assert end.error.endswith("x***") and "sample" not in bench.log()


def test_an_output_that_holds_a_secret_is_refused(bench):
    end = bench.run("echo sample-9f8e7d6c", masks=[SECRET], refused={SECRET: "KEY of a.yaml"}, capture=True)
    assert "holds a secret (KEY of a.yaml)" in end.error and end.output is None and not on_disk(bench)


def on_disk(bench):
    return any(SECRET in path.read_bytes() for path in Path(bench.path).rglob("*") if path.is_file())


def test_a_secret_output_leaves_the_journal_once_acknowledged(bench):
    executor = bench.executor(follow=True)
    bench.start(executor, "echo sample-9f8e7d6c", capture=True, secret=True)
    assert bench.results(executor)["a"].output == SECRET + b"\n" and not bench.printed and on_disk(bench)
    executor.acknowledge(["a"])
    executor.release()
    bench.eventually(lambda: not on_disk(bench))


def test_and_that_of_a_supervisor_that_has_gone(bench):
    first = bench.executor(outlive_owner=True)
    bench.start(first, "echo sample-9f8e7d6c", capture=True, secret=True)
    bench.start(first, "echo other", "b", capture=True)
    bench.results(first, 2)
    first.close()
    bench.await_exit(first.name)
    for attempt, output in ("a", SECRET + b"\n"), ("b", b"other\n"):
        executor = bench.executor()
        executor.adopt(first.name, [attempt])
        assert bench.results(executor)[attempt].output == output
        executor.acknowledge([attempt])
        assert not on_disk(bench)
