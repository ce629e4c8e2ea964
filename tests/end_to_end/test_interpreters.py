"""Which program runs a command's text: `shell`, and a `#!` line."""

import json
import os
import shutil
import signal
import sys

import pytest
from support import task_of, task_states, wait_for


def write(box, **tasks):
    box.write("w.yaml", json.dumps({"tasks": tasks}))


def outputs(box, **tasks):
    write(box, **{name: {**keys, "output": "text"} for name, keys in tasks.items()})
    return {task["name"]: task["output"] for task in box.json("run", "w")["tasks"]}


@pytest.fixture
def temporary(box):
    (folder := box.root / "tmp").mkdir()
    box.env["TMPDIR"] = str(folder)
    return folder


@pytest.mark.parametrize(("shell", "first_line", "failing_line", "failing_pipe"), [
    ("bash", "", "failed", "failed"),
    ("/bin/bash", "", "failed", "failed"),
    ("/usr/bin/env A=1 bash", "", "failed", "failed"),
    ("bash --norc -u", "", "failed", "failed"),
    ("bash -o pipefail", "", "failed", "failed"),
    ("zsh", "", "failed", "failed"),
    ("ksh", "", "failed", "failed"),
    ("sh", "", "failed", "success"),
    ("bash -e", "", "failed", "success"),
    ("bash +e", "", "success", "success"),
    ("bash -c", "", "success", "success"),
    ("bash {0}", "", "success", "success"),
    ("bash -leo pipefail {0}", "", "failed", "failed"),
    (["bash", "-c"], "", "success", "success"),
    (None, "#!/bin/bash -eu\n", "failed", "failed"),
    (None, "#!/usr/bin/env -S bash -e\n", "failed", "failed"),
    (None, "#!/bin/bash -e +o pipefail\n", "failed", "success"),
    (None, "#!/bin/bash\n", "failed", "failed"),
    (None, "#!/bin/bash -euo pipefail\n", "failed", "failed"),
    (None, "#!/usr/bin/env -S bash -u\n", "failed", "failed"),
    (None, "#! /bin/sh -\n", "failed", "success"),
    (None, "#!\n", "failed", "failed"),
    (["bash", "-c"], "#!/bin/bash\n", "success", "success"),
])  # fmt: skip
def test_what_a_failing_line_does(box, shell, first_line, failing_line, failing_pipe):
    if shell in ("zsh", "ksh") and not shutil.which(shell):
        pytest.skip(f"needs {shell}")
    texts = {"good": "true", "line": "false\ntrue", "pipe": "false | true"}
    keys = {"shell": shell} if shell else {}
    write(box, **{name: {**keys, "run": first_line + text} for name, text in texts.items()})
    states = task_states(box.json("run", "w", status=None))
    assert states == {"good": "success", "line": failing_line, "pipe": failing_pipe}


def test_a_first_line_chooses_the_program(box):
    python = f"#!{sys.executable}"
    assert outputs(
        box,
        option={"run": f"{python} -O\r\nimport sys; print(__debug__, repr(sys.stdin.read()))"},
        split={"run": "#!/usr/bin/env -S WORDS='a  b' sh\necho \"$WORDS\""},
        no_dash_c={"run": "#!/usr/bin/env -S awk -f\nBEGIN { print 6 * 7 }"},
        large={"run": f"{python}\nprint(len('{'x' * 200_000}'))"},
        over_a_shell={"shell": "bash", "run": f"{python}\nprint(1)"},
        not_over_a_wrapper={"shell": ["printf", "got %s"], "run": "#!/bin/sh\ntrue"},
        same_language={"shell": sys.executable, "run": "#!/no/python3\nprint(2)"},
        inside_a_word={"shell": "sh -c 'cat {0}'", "run": "a {0}"},
        list_as_it_is={"shell": ["echo", "{0}"], "run": "a"},
    ) == {
        "option": "False ''",
        "split": "a  b",
        "no_dash_c": "42",
        "large": "200000",
        "over_a_shell": "1",
        "not_over_a_wrapper": "got #!/bin/sh\ntrue",
        "same_language": "2",
        "inside_a_word": "a {0}",
        "list_as_it_is": "{0} a",
    }


def test_a_missing_interpreter_is_named(box):
    write(box, t={"run": "#!/no/such\n"})
    assert "'/no/such' was not found" in task_of(box.json("run", "w", status=1), "t")["reason"]


def test_a_probe_uses_its_tasks_shell(box):
    write(
        box,
        strict={"shell": "bash", "if": "command('false; true')", "run": "true"},
        file={"shell": "bash {0}", "if": "command('test -f $0')", "run": "true"},
    )
    assert task_states(box.json("run", "w")) == {"strict": "skipped", "file": "success"}


def test_a_script_is_private_and_not_among_the_runs_files(box, temporary):
    script = '#!/bin/sh\nls -ld "${0%/*}" | cut -c1-10; ls -A "$FLOWRUN_RUN_DIR"; test ! -x "$0"'
    assert outputs(box, t={"run": script}) == {"t": "drwx------"}
    wait_for(lambda: not os.listdir(temporary))


def test_no_script_outlives_a_killed_supervisor(box, temporary):
    write(box, t={"run": "#!/bin/sh\necho $PPID > supervisor; sleep 60"})
    process = box.start("run", "w")
    (supervisor,) = wait_for(lambda: box.read("supervisor"))
    assert os.listdir(temporary)
    os.kill(int(supervisor), signal.SIGKILL)
    assert process.wait(30) == 1
    wait_for(lambda: not os.listdir(temporary))


def test_what_python_printed_before_it_was_killed_is_in_the_log(box):
    box.env.pop("PYTHONUNBUFFERED", None)
    box.write("dies.py", "import os, sys\nprint('last words of', sys.argv[1])\nos.kill(os.getpid(), 9)\n")
    box.write("m.py", "import subprocess, sys\ndef f():\n    subprocess.run([sys.executable, 'dies.py', 'child'])\n")
    write(
        box,
        command={"run": [sys.executable, "dies.py", "command"]},
        call={"call": "m:f"},
        chosen={"run": [sys.executable, "dies.py", "chosen"], "env": {"PYTHONUNBUFFERED": ""}},
    )
    box.flowrun("run", "w", status=1)
    log = box.flowrun("logs", "w").stdout
    assert [name for name in ("command", "child", "chosen") if f"last words of {name}" in log] == ["command", "child"]


def test_a_script_is_gone_when_its_attempt_ends(box, temporary):
    write(box, t={"run": "#!/bin/sh\ntrue"}, after={"needs": "t", "run": 'test -z "$(ls "$TMPDIR")"'})
    assert task_states(box.json("run", "w")) == {"t": "success", "after": "success"}
