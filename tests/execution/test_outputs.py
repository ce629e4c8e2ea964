import json

import pytest

from runner.actions.exit_status import read_exit
from runner.model.definitions import Task
from runner.model.outputs import read_output


@pytest.mark.parametrize(("kind", "printed", "expected"), [
    ("lines", "", []),
    ("lines", "\n", []),
    ("lines", "\r\n", []),
    ("lines", "a\r\nb\r\n\r\n", ["a", "b"]),
    ("lines", "a\n\n b ", ["a", "", " b "]),
    ("lines", "\ufeffa\n", ["a"]),
    ("text", "\ufeffa\r\nb\r\n", "a\r\nb"),
    ("text", "a\n\n", "a\n"),
    ("text", "a\r", "a\r"),
    ("secret", "\ufeff{ }\r\n", "\ufeff{ }"),
    ("json", '\ufeff{"a": 1}\r\n', {"a": 1}),
])  # fmt: skip
def test_what_was_printed_is_read_as_its_kind(kind, printed, expected):
    assert json.loads(read_output(kind, printed.encode())) == expected


def test_a_closed_pipe_is_named_with_a_cure_that_works(perform):
    task = Task("t", run="seq 1000000 | head -n 5")
    reason = read_exit(task, perform(run=task.run)).reason
    assert reason.startswith("exit code 141") and "closed pipe" in reason and "| sed -n 1,5p" in reason
    assert perform(run="seq 1000000 | sed -n 1,5p", output="lines").output == b"1\n2\n3\n4\n5\n"
