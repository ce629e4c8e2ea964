"""`logs`: what tasks wrote."""

import codecs
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import click

from runner.cli.options import Invocation, command, complete_runs, complete_tasks
from runner.cli.render.task_output import TaskOutput
from runner.cli.terminal import say
from runner.operations.queries.logs import LogChunk, read_logs
from runner.operations.queries.runs import run_id


@command(
    "logs",
    """
    flowrun logs 42                         # every task of run 42
    flowrun logs sales -f                   # follow its latest run
    flowrun logs 42 import                  # every item of a foreach
    flowrun logs 42 import/3                # one item
    flowrun logs 42 load --attempt 1 > load.log
    """,
)
@click.argument("target", metavar="RUN|NAME", shell_complete=complete_runs)
@click.argument("task", required=False, shell_complete=complete_tasks)
@click.option("-f", "--follow", is_flag=True, help="Keep printing until it has ended.")
@click.option("--attempt", type=click.IntRange(1, 10**9), metavar="N", help="Only this attempt, counted from 1.")
def logs_command(cli: Invocation, target: str, task: str | None, follow: bool, attempt: int | None) -> None:
    """Print what a run's tasks wrote, each line after its task's name.

    A 'workflow' task gives the logs of the run that it called. For a single task or item, and into a pipe or a file,
    the bytes are exactly as they were written. --json gives a list of pieces of text, or with -f one piece a line.
    """
    run = run_id(cli.workspace, target)
    chunks = read_logs(cli.workspace, run, task, attempt=attempt, follow=follow, warn=lambda text: say(text, True))
    pieces: Iterable[bytes]
    if cli.as_json:
        pieces = (piece + b"\n" for piece in _objects(chunks)) if follow else _array(_objects(chunks))
    else:
        first = list(islice(chunks, 1))
        is_single = all((chunk.run, chunk.task) == (run, task) for chunk in first)
        if is_single and not cli.out.is_terminal:
            pieces = (chunk.data for chunk in chain(first, chunks))
        else:
            pieces = _lines(run, chain(first, chunks), TaskOutput(cli.out, labelled=not is_single), follow)
    for piece in pieces:
        if not cli.out.write(piece):
            break


def _lines(run: str, chunks: Iterable[LogChunk], output: TaskOutput, interleaved: bool) -> Iterator[bytes]:
    attempts: dict[str, int] = {}
    previous = ""
    for chunk in chunks:
        name = chunk.task if chunk.run == run else f"#{chunk.run} {chunk.task}"
        if name != previous and not interleaved:
            yield output.finish(previous)
        if attempts.get(name) != chunk.attempt:
            yield output.finish(name)
            if chunk.attempt > 1:
                yield output.aside(name, f"attempt {chunk.attempt}")
        previous, attempts[name] = name, chunk.attempt
        yield output.feed(name, chunk.data)
    yield output.finish_all()


def _objects(chunks: Iterable[LogChunk]) -> Iterator[bytes]:
    def piece(run: str, task: str, attempt: int, text: str) -> bytes:
        return json.dumps({"run": run, "task": task, "attempt": attempt, "text": text}).encode()

    # A chunk may end inside a character.
    decoders: dict[tuple[str, str, int], codecs.IncrementalDecoder]
    decoders = defaultdict(lambda: codecs.getincrementaldecoder("utf-8")("replace"))
    for chunk in chunks:
        source = chunk.run, chunk.task, chunk.attempt
        if text := decoders[source].decode(chunk.data):
            yield piece(*source, text)
    for source, decoder in decoders.items():
        if text := decoder.decode(b"", final=True):
            yield piece(*source, text)


def _array(objects: Iterator[bytes]) -> Iterator[bytes]:
    """A JSON list, written as it comes: a log can be larger than is wise to hold."""
    yield b"[" + next(objects, b"")
    for item in objects:
        yield b",\n" + item
    yield b"]\n"
