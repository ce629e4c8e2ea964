import pytest

from runner.cli.ansi import one_line, only_colour, paint, uncoloured
from runner.cli.render.formatting import SIGNS, command_line
from runner.cli.render.problems import problem_lines
from runner.cli.render.task_output import MAX_LINE_BYTES, TaskOutput
from runner.model.errors import Problem


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        pytest.param("\x1b[1;31mred\x1b[0m", "\x1b[1;31mred\x1b[0m", id="colour-stays"),
        pytest.param("a\x1b[2J\x1b[Hb", "ab", id="clear-screen"),
        pytest.param("a\x1b]0;title\x07b", "ab", id="title"),
        pytest.param("a\x1b]52;c;eA==\x1b\\b", "ab", id="clipboard"),
        pytest.param("a\x9b2Jb\x08\x07", "ab", id="eight-bit"),
        pytest.param("a\x1b[>4;2mb", "ab", id="keyboard-mode-ends-like-colour"),
        pytest.param("\x1b\x1b[J[2J", "[2J", id="removal-builds-no-new-sequence"),
        pytest.param("[bold]a[/]\tb", "[bold]a[/]\tb", id="markup-is-text"),
    ],
)
def test_only_colour_reaches_a_terminal(text, expected):
    assert only_colour(text) == expected


def test_a_name_cannot_forge_a_line():
    assert one_line("a\n\x1b[32msuccess\r") == "a success"


def test_every_finished_state_has_its_own_sign():
    states = ["success", "failed", "skipped", "blocked", "cancelled", "missed", "running"]
    assert len({uncoloured(SIGNS[state]) for state in states}) == len(states)


def test_a_suggested_command_can_be_pasted():
    assert command_line("logs", "7", "-a b", options=["-d", "x"]) == "flowrun logs -d x -- 7 '-a b'"


def test_tasks_side_by_side_never_share_a_line(plain):
    output = TaskOutput(plain)
    pieces = [output.feed("a", b"on"), output.feed("b", b"\xff\ntw"), output.feed("a", b"e\n\n"), output.finish_all()]
    assert b"".join(pieces).replace("│".encode(), b"|") == b"b | \xff\na | one\na | \nb | tw\n"


def test_an_endless_line_is_cut_between_characters(plain):
    output = TaskOutput(plain, labelled=False)
    shown = output.feed("a", "€".encode() * MAX_LINE_BYTES)
    assert max(map(len, shown.splitlines())) <= MAX_LINE_BYTES
    assert (shown.decode() + output.finish("a").decode()).replace("\n", "") == "€" * MAX_LINE_BYTES


def test_a_sequence_split_between_chunks_is_still_removed(terminal):
    output = TaskOutput(terminal, labelled=False)
    assert output.feed("a", b"x\x1b[") + output.feed("a", b"2J\x1b[31my\r\n") == b"x\x1b[31my\x1b[0m\n"


@pytest.mark.parametrize("before", ["", "\t", "名前: ", "x" * 5000])
def test_the_caret_is_under_the_column(terminal, before):
    problem = Problem("error", "w.yaml", 3, len(before) + 1, "no", "try", before + "HERE" + "y" * 5000)
    head, source, caret, hint, _ = map(uncoloured, problem_lines(terminal, [problem]))
    assert (head, hint) == (f"w.yaml:3:{len(before) + 1}: no", "  hint: try")
    assert terminal.measure(source[: source.index("HERE")]) == caret.index("^")
    assert terminal.measure(source) <= 80


def test_a_table_wraps_to_a_terminal_and_not_in_a_pipe(terminal, plain):
    rows = [(paint("[red]名前", "bold"), "", "word " * 40 + "end"), ("b", "", "short")]
    lines = list(terminal.table(rows, header=("NAME", "EMPTY", "NOTE")))
    text = uncoloured("\n".join(lines))
    assert max(map(terminal.measure, lines)) <= 80
    assert text.count("word") == 40 and "[red]名前" in text and "EMPTY" not in text
    assert len(list(plain.table(rows))) == 2
