import os
import threading

import pytest

from runner.cli.live.console import Writer

LINE = b"x" * 99 + b"\n"


def notice(lines):
    return b"dropped %d\n" % lines


@pytest.fixture
def pipe():
    reading, writing = os.pipe()
    with open(reading, "rb") as reader, open(writing, "wb") as writer:
        yield reader, writer


def close_and_read(writer, pipe):
    received = []
    thread = threading.Thread(target=lambda: received.append(pipe[0].read()))
    thread.start()
    lost = writer.close()
    pipe[1].close()
    thread.join()
    return lost, received[0]


@pytest.mark.parametrize("blocking", [True, False])
def test_a_late_reader_gets_every_line_in_order(pipe, blocking):
    os.set_blocking(pipe[1].fileno(), blocking)
    writer = Writer(pipe[1].fileno(), notice)
    lines = [b"%d\n" % number for number in range(50_000)]
    for line in lines:
        writer.put(line)
    assert close_and_read(writer, pipe) == (0, b"".join(lines))


def test_lines_past_the_bound_are_counted_and_essential_ones_kept(pipe, monkeypatch):
    monkeypatch.setattr("runner.cli.live.console.CAPACITY", 10_000)
    writer = Writer(pipe[1].fileno(), notice)
    for _ in range(20_000):
        writer.put(LINE)
    writer.put(b"summary\n", essential=True)
    lost, data = close_and_read(writer, pipe)
    said = sum(int(line.split()[1]) for line in data.splitlines() if line.startswith(b"dropped"))
    assert 0 < lost == said == 20_000 - data.count(LINE)
    assert data.endswith(b"summary\n")


def test_a_stalled_reader_does_not_hold_up_closing(pipe, monkeypatch):
    monkeypatch.setattr("runner.cli.live.console.CLOSE_TIMEOUT", 0.05)
    writer = Writer(pipe[1].fileno(), notice)
    writer.put(LINE * 20_000)
    assert 0 < writer.close() <= 20_000
    assert close_and_read(writer, pipe)[1].endswith(LINE)


def test_a_reader_that_has_gone_is_no_loss(pipe):
    pipe[0].close()
    writer = Writer(pipe[1].fileno(), notice)
    writer.put(LINE * 2_000)
    assert writer.close() == 0


def test_the_footer_is_erased_before_the_last_lines(pipe):
    writer = Writer(pipe[1].fileno(), notice)
    writer.set_footer(lambda: b"one\ntwo\n")
    assert pipe[0].read(8) == b"one\ntwo\n"
    writer.set_footer(None)
    writer.put(b"done\n")
    data = close_and_read(writer, pipe)[1]
    assert b"\x1b[2A\x1b[J" in data and data.endswith(b"done\n")
