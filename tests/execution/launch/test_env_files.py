"""Env files, held against bash where it and Docker Compose agree."""

import random
import shutil
import subprocess

import pytest

from runner.execution.launch.env_files import read_env_file
from runner.model.launch import LaunchRefused

BELOW = {"BASE": "/opt", "EMPTY": "", "PATH": "/usr/bin:/bin", "ODD": "a b $BASE \\n '}"}
needs_bash = pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "env").write_text(text)
        return read_env_file(str(tmp_path / "env"), {**BELOW, "_": "/bin/flowrun"}, **options)

    return read


def in_bash(text, names):
    script = text + "\nprintf '%s\\0' " + " ".join(f'"${name}"' for name in names)
    done = subprocess.run(["bash"], input=script, env=BELOW, capture_output=True, text=True, check=True)
    return dict(zip(names, done.stdout.split("\0")[:-1], strict=True))


@needs_bash
@pytest.mark.parametrize(("written", "value"), [
    ("${EMPTY:-x}", "x"), ("${EMPTY-x}", ""), ("${UNSET-x}", "x"), ("${BASE:-x}", "/opt"), ("${UNSET}", ""),
    ("${BASE:+x}", "x"), ("${EMPTY:+x}", ""), ("${EMPTY+x}", "x"), ("${UNSET+x}", ""),
    ("${BASE:?why}", "/opt"), ("${EMPTY?why}", ""), ("${BASE:-${UNSET:?why}}", "/opt"),
    ("${UNSET:-${EMPTY:-$BASE}/x}/y", "/opt/x/y"), ("${BASE:+$BASE:}/lib", "/opt:/lib"),
    ("${UNSET:-a-b:c?d}", "a-b:c?d"),
    ("$PATH:/opt", "/usr/bin:/bin:/opt"), ("$BASE$BASE.é", "/opt/opt.é"), ("$EMPTY", ""), ("$ODD", BELOW["ODD"]),
    (r"'a\\b'", r"a\\b"), (r"'a\nb $BASE'", r"a\nb $BASE"), (r"'a\\'", r"a\\"), ("'a\nB=b'", "a\nB=b"),
    (r'"pa\$\$word"', "pa$$word"), (r'"\${BASE}"', "${BASE}"), (r'"\\$BASE"', r"\/opt"), (r'"a\"b\\"', 'a"b\\'),
    (r'"it\'s \d"', r"it\'s \d"), ('"a # b" # c', "a # b"), ("a#b # c", "a#b"), ("#a", "#a"), (" # c", ""),
    ("5$", "5$"), ("a=b}", "a=b}"), ("1\nexport A", "1"), ("1\nA=$A$A", "11"),
])  # fmt: skip
def test_as_in_bash(read, written, value):
    assert read(f"A={written}\n") == in_bash(f"A={written}", ["A"]) == {"A": value}


def random_word(chance, names, letters, depth=0):
    def piece():
        name = chance.choice(names)
        match chance.randrange(6 if depth < 3 else 4):
            case 0:
                return f"${name}/"
            case 1:
                return f"${{{chance.choice([name, 'UNSET'])}}}"
            case 2 | 3:
                return chance.choice(letters)
        operator = chance.choice([":-", "-", ":+", "+"])
        return f"${{{chance.choice([name, 'UNSET'])}{operator}{random_word(chance, names, letters, depth + 1)}}}"

    return "".join(piece() for _ in range(chance.randrange(4)))


@needs_bash
@pytest.mark.parametrize("seed", range(20))
def test_random_files_as_in_bash(read, seed):
    chance, names, text = random.Random(seed), list(BELOW), ""
    letters = list("aZ0_-+?:/=@%,.*é")
    for number in range(100):
        known = [*BELOW, *names[-2:]]
        value = chance.choice([
            random_word(chance, known, letters),
            '"' + random_word(chance, known, [*letters, " ", " #", "\n", r"\$", r"\\", r"\"", r"\d"]) + '"',
            "'" + random_word(chance, known, [*letters, " ", " #", "\n", '"', r"\\", r"\n", "$$"]) + "'",
        ])  # fmt: skip
        names.append(f"V{number}")
        text += (
            chance.choice(["", "export ", "  ", "# it's\n"]) + f"V{number}={value}" + chance.choice(["\n", " # c\n"])
        )
    assert read(text) == in_bash(text, names[len(BELOW) :])


@pytest.mark.parametrize("written", [
    "pa$word", "pa$$word", "pa$$BASE", "$2b$12$abc", "pa$_", r"pa\$BASE", r"C:\new\\dir", "$(id)", "`id`", "~/x",
    "a b;c&d", "it's", '{"a": {"b": 1}}',
])  # fmt: skip
def test_where_they_differ_a_value_stays_as_written(read, written):
    assert read(f"A={written}") == {"A": written}


def test_what_only_compose_reads(read):
    assert read("a.b = \"x\\n\\ty\"\nc-d='it\\'s'\nE=${a.b}") == {"a.b": "x\n\ty", "c-d": "it's", "E": "x\n\ty"}


@pytest.mark.parametrize(("line", "words"), [
    ("A=${UNSET:?hunter2}", "needs the variable UNSET, which is not set"),
    ("A=${EMPTY:?hunter2}", "needs the variable EMPTY, which is empty"),
    ("A=${BASE#hunter2}", "single quotes"), ("A=${UNSET:=hunter2}", "single quotes"), ("A=${hunter2", "single quotes"),
    ("A=${BASE:-hunter2", "single quotes"), ("A=${{ hunter2 }}", "single quotes"),
    ("A=" + "${U:-" * 5000 + "hunter2" + "}" * 5000, "32 deep"),
    ("A='a'hunter2", "NAME=value"), ("A+=hunter2", "NAME=value"), ("A: hunter2", "NAME=value"),
], ids=lambda text: text[:24])  # fmt: skip
def test_an_error_names_the_line_and_no_value(read, line, words):
    with pytest.raises(LaunchRefused, match=f"^line 4 of the env_file .*{words}") as refusal:
        read(f"B='1\n2'\n\n{line}\n")
    assert "hunter2" not in str(refusal.value)


def test_before_a_run_a_line_that_needs_one_costs_no_other(read):
    assert read("A=${FLOWRUN_RUN_DIR:?}\nKEY=value", need_values=False) == {"KEY": "value"}


@pytest.mark.parametrize("written", ['"${UNSET:-"q r"}"', '${UNSET:-"q r"}', "${BASE:+'q r'}"])
def test_a_quoted_default_is_refused(read, written):
    with pytest.raises(LaunchRefused, match="quotes inside"):
        read(f"V={written}\n")
    assert read('V="${UNSET:-q r}"') == {"V": "q r"}
