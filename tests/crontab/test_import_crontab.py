import io
import os
import pwd
import random
import subprocess

import pytest
import yaml
from support import FLOWRUN

from runner.loading.compiler import compile_workflow
from runner.model.errors import FlowrunError
from runner.operations.commands.import_crontab import import_crontab

ME = pwd.getpwuid(os.geteuid()).pw_name


def imported(text, system=False):
    return import_crontab(io.BytesIO(text.encode(errors="surrogateescape")), system)


def tasks_of(text):
    return yaml.safe_load(imported(text).workflow)["tasks"]


def errors_in(workflow):
    return [p for p in compile_workflow("/cron.yaml", workflow.encode(), {}).problems if p.severity == "error"]


BEHAVIOUR = {
    "input": ("@daily cat > {}%one%%two \\% $HOME `x`", "one\n\ntwo % $HOME `x`\n"),
    "input-is-shared": ("@daily read a; cat > {}%one%INPUT%", "INPUT\n"),
    "empty-input": ("@daily cat > {}%", ""),
    "escaped-percent": ("@daily printf '\\%s' 5\\% > {}", "5%"),
    "quotes": ("A = ' a '\nB=$A # b \n'C'=\"\"\n@daily echo \"[$A][$B][${C-unset}]\" > {}", "[ a ][$A # b][]\n"),
    "later-variable": ('@daily echo "[$LATE]" > {}\nLATE=1', "[]\n"),
    "changed-variable": ("LATE=01\n@daily echo $LATE > {}\nLATE=null", "01\n"),
    "defaults": ("@daily echo $PATH $SHELL $0 > {}", "/usr/bin:/bin /bin/sh /bin/sh\n"),
    "logname": ("LOGNAME=other\n@daily echo $LOGNAME > {}", f"{ME}\n"),
    "goes-on-after-failure": ("@daily false; echo 'a: b # c' > {}", "a: b # c\n"),
    "template-in-command": ("@daily echo '${{ x }}' > {}", "${{ x }}\n"),
    "template-in-input": ("@daily cat > {}%${{ it's }}", "${{ it's }}\n"),
    "template-in-variable": ('T=${{ x }}\n@daily echo "$T" > {}', "${{ x }}\n"),
    "background": ("@daily (sleep 0.1; echo late > {}) &", "late\n"),
    "home": ("HOME=/usr\n@daily echo $(pwd) $HOME > {}", "/usr /usr\n"),
    "bash": ("SHELL=/bin/bash\n@daily echo {a,b} > {}", "a b\n"),
    "bash-goes-on": ("@daily false | true; false; echo on > {}", "on\n"),
    "odd-name": ("SHELL=/bin/bash\na.b=c\n@daily printenv a.b > {}", "c\n"),
}


def test_commands_behave_as_under_cron(box):
    box.env |= {"HOME": str(box.root), "LOGNAME": "someone-else"}
    cases = {"own-home": ("@daily pwd -P > {}", f"{box.root.resolve()}\n"), **BEHAVIOUR}
    text = "\n".join(lines.replace("{}", str(box.root / name)) for name, (lines, _) in cases.items())
    (box.root / "crontab").write_text(text)
    (box.folder / "cron.yaml").write_text(box.flowrun("import", "crontab", "crontab").stdout)
    box.flowrun("run", "cron", "--all")
    assert {name: (box.root / name).read_text() for name in cases} == {n: out for n, (_, out) in cases.items()}


def test_zone_and_delay_apply_to_later_lines():
    result = imported(
        "TZ=Asia/Tokyo\n@daily a\n@daily b\nCRON_TZ=Europe/Paris\nRANDOM_DELAY=20\n0 9 * * 1 c\n@reboot d"
    )
    data = yaml.safe_load(result.workflow)
    assert (data["timezone"], data["catchup"], data["overlap"]) == ("local", "none", "allow")
    assert [(task["schedule"], task.get("timezone")) for task in data["tasks"].values()] == [
        ("@daily", None),
        ("@daily", None),
        ({"cron": "0 9 * * 1", "jitter": "20m"}, "Europe/Paris"),
        ("@reboot", "Europe/Paris"),
    ]
    assert not errors_in(result.workflow)


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        pytest.param("61 * * * * x", "out of range", id="range"),
        pytest.param("0 0 L * * x", "does not accept", id="not-crons-dialect"),
        pytest.param("0 22-2 * * * x", "backwards", id="wrapping"),
        pytest.param("0 0 30 2 * x", "never match", id="never"),
        pytest.param("0 0 * * * * x", "starts with '*'", id="six-fields"),
        pytest.param("0 0 * * *", "complete job", id="no-command"),
        pytest.param("@often x", "unknown cron shorthand", id="shorthand"),
        pytest.param('A="b" c', "quotes", id="half-quoted"),
        pytest.param("@daily caf\udce9", "UTF-8", id="latin-1"),
    ],
)
def test_a_bad_line_is_named_and_kept_as_a_comment(line, reason):
    result = imported(f"@daily good\n{line}\n")
    assert (result.jobs, result.left_out) == (1, [2])
    assert reason in result.notes[0].message
    assert f"# {ascii(line)[1:-1]}\n" in result.workflow


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        pytest.param("MAILTO=ops\n@daily x", "not mailed", id="mail"),
        pytest.param("@daily x `date +%F`", "unescaped '%'", id="percent"),
        pytest.param("PATH=$PATH:/opt\n@daily x", "as written", id="no-expansion"),
        pytest.param("5~5 * * * * x", "always 5", id="random"),
        pytest.param("@daily root x", "'root'", id="system-file"),
    ],
)
def test_surprises_are_named(text, warning):
    result = imported(text)
    assert warning in result.notes[0].message
    assert (result.notes[0].line, result.left_out) == (1, [])


def test_names():
    commands = ["cd /a && nice -n 5 python3 bin/sync.py -v", "A=1 ./sync.sh", "flock -n /a.lock git pull", "cd /"]
    assert list(tasks_of("\n".join(f"@daily {c}" for c in commands))) == ["sync", "sync-2", "git-pull", "job"]


@pytest.mark.parametrize(
    ("comments", "expected"),
    [
        pytest.param("# Back up\n#\n# the disk", "Back up the disk", id="prose"),
        pytest.param("# far above\n", None, id="blank-line"),
        pytest.param("# too noisy\n#*/5 * * * * old\n# Back up", "Back up", id="switched-off"),
        pytest.param("# Edit this file\n# m h  dom mon dow   command", None, id="header"),
    ],
)
def test_descriptions(comments, expected):
    assert tasks_of(f"{comments}\n@daily x")["x"].get("description") == expected


@pytest.mark.parametrize(
    ("text", "status", "tasks"),
    [
        pytest.param(f"\ufeff@daily {ME} mine\r\n", 0, ["mine"], id="own"),
        pytest.param(f"@daily {ME} mine\n@daily not-{ME} theirs", 1, ["mine"], id="mixed"),
        pytest.param(f"@daily not-{ME} theirs", 1, ["nothing-imported"], id="foreign"),
        pytest.param("# nothing\nA=b", 2, [], id="empty"),
    ],
)
def test_system_file_on_standard_input(text, status, tasks):
    done = subprocess.run([FLOWRUN, "import", "crontab", "-", "--system"], input=text.encode(), capture_output=True)
    assert done.returncode == status
    assert (b"<stdin>" in done.stderr) == bool(status)
    assert list(yaml.safe_load(done.stdout or "tasks: {}")["tasks"]) == tasks
    assert status == 2 or not errors_in(done.stdout.decode())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        pytest.param("@daily a\r@daily b\r", "carriage returns", id="carriage-returns"),
        pytest.param("@\0d\0", "NUL", id="utf-16"),
        pytest.param("#" * 2**21, "1 MiB", id="huge"),
    ],
)
def test_unreadable_text_is_refused(text, cause):
    with pytest.raises(FlowrunError, match=cause):
        imported(text)


def test_missing_file(box):
    assert "absent" in box.flowrun("import", "crontab", "absent", status=2).stderr


def test_any_input_gives_a_valid_workflow_or_a_clear_error():
    rng = random.Random(1)
    starts = ["* * * * * ", "@daily ", "@daily x", "A=", "SHELL=/", "HOME=/", "CRON_TZ=", "# ", "1~ 2 3 4 ", ""]
    pieces = [*"%%\\'\"`#:-*&!|>{}[]~=/,  \t\r\x1b\x85\xa0\u2028\u202e\udcff\ufeffé7x", "${{", "null", "...", "<<"]
    workflows = 0
    for _ in range(500):
        lines = (rng.choice(starts) + "".join(rng.choices(pieces, k=rng.randrange(8))) for _ in range(4))
        text = "\n".join(lines)
        try:
            result = imported(text)
        except FlowrunError as error:
            assert error.hint
            continue
        assert set(result.left_out) <= {note.line for note in result.notes}
        if result.workflow:
            workflows += 1
            assert result.workflow.replace("\n", "").isprintable(), text
            assert not errors_in(result.workflow), text
            assert len(yaml.safe_load(result.workflow)["tasks"]) == result.jobs
    assert workflows > 200
