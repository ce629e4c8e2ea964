"""Logs and source files, as the API cuts and masks them."""

import random

import pytest

from runner.loading.yaml_tree.source import Source
from runner.model.records import TaskRun
from runner.operations.project.secrets import ProjectSecrets
from runner.operations.queries import run_pages
from runner.operations.queries.live_project import NamedWorkspace
from runner.operations.queries.workflows import source


def log_of(tmp_path, data, growing=False):
    (tmp_path / "log").write_bytes(data)
    return run_pages.LogFile(TaskRun(1, "a", 0, attempts=1), 1, str(tmp_path / "log"), growing)


@pytest.mark.parametrize("limit", [4, 5, 17, 1000])
def test_windows_join_up(tmp_path, limit):
    text = "".join(random.Random(limit).choices("aé€🙂\n", k=300))
    log, read, offset = log_of(tmp_path, text.encode()), "", 0
    while (window := run_pages.log_window(log, offset, limit))["text"]:
        read, offset = read + window["text"], window["next"]
    assert read == text


@pytest.mark.parametrize(
    ("data", "offset", "expected"),
    [
        pytest.param(b"one\ntwo\nthree\n", -8, ("three\n", 8, 14), id="tail-begins-at-a-line"),
        pytest.param(b"one\ntwo\n", -4, ("two\n", 4, 8), id="tail-on-a-border"),
        pytest.param("ééé".encode(), -3, ("é", 4, 6), id="tail-of-one-line"),
        pytest.param(b"a\xc3", 0, ("a", 0, 1), id="half-a-character-is-held-back"),
        pytest.param(b"a", 9, ("", 1, 1), id="past-the-end"),
    ],
)
def test_a_window_of_a_growing_log(tmp_path, data, offset, expected):
    window = run_pages.log_window(log_of(tmp_path, data, growing=True), offset, 100)
    assert (window["text"], window["offset"], window["next"]) == expected


@pytest.mark.parametrize("chunk", [3, 50, 2**20])
def test_search_finds_each_line_once(tmp_path, monkeypatch, chunk):
    monkeypatch.setattr(run_pages, "SEARCH_CHUNK", chunk)
    lines = [line.encode() for line in random.Random(1).choices(["É.x é.X\n", "éax\n", "y" * 500 + "é.x\n"], k=40)]
    found = run_pages.search_log(log_of(tmp_path, b"".join(lines)), "é.x")["matches"]
    expected = [(n + 1, sum(map(len, lines[:n]))) for n, line in enumerate(lines) if b"." in line]
    assert [(match["line"], match["offset"]) for match in found] == expected


@pytest.mark.parametrize(
    "text",
    [
        pytest.param("notify: {to: 'json://hook/hush1'}\ntasks: {a: 'true'}", id="notify"),
        pytest.param("x-u: &u https://hook/hush1\nnotify: {to: *u}\ntasks: {a: 'true'}", id="by-anchor"),
        pytest.param("x-u: &u hush1\nenv: {TOKEN: *u}\ntasks: {a: 'true'}", id="credential-by-anchor"),
        pytest.param("# é slack://hush1/b\ntasks: {a: 'true'}", id="comment"),
        pytest.param("tasks: {a: {http: 'https://me:hush1@host/?key=hush2'}}", id="url"),
        pytest.param(
            "tasks: {é: {http: {url: 'http://h', query: {k: hush1}, headers: {X-Api-Key: hush2}}}}", id="http"
        ),
        pytest.param("env:\n  PASSWORD: |\n    hush1\n    hush2\ntasks: {a: 'true'}", id="block"),
        pytest.param("env: {DB_PASS: hush1, type: hush2}\ntasks: {a: {run: x, env: {PAT: hush3}}}", id="env"),
        pytest.param("x-a: &a {A: hush1}\nx-b: &b {<<: *a}\nenv: *b\ntasks: {a: x}", id="env-by-anchors"),
        pytest.param("env: {A: 'hush ${{ env.B }}'}\ntasks: {a: x}", id="beside-a-template"),
        pytest.param("secrets: [K]\ntasks: {a: echo hush-from-outside}", id="secret-value"),
        pytest.param("secrets: [J]\nenv: {J: hush1}\ntasks: {a: 'true'}", id="secret-in-the-file"),
        pytest.param("secrets: [J]\nenv: {J: hush1}\ntasks: {a: {rnu: x}}", id="secret-in-a-broken-file"),
        pytest.param("tasks: {a: {rnu: x}}\nnotify: {to: 'https://hook/hush1'}", id="broken"),
    ],
)
def test_source_is_masked(box, monkeypatch, text):
    monkeypatch.setenv("K", "hush-from-outside")
    box.write("w.yaml", text)
    shown = source(NamedWorkspace(str(box.folder), str(box.state)), "w")["text"]
    assert "hush" not in shown and "***" in shown and "tasks: {" in shown
    assert shown.count("\n") == text.count("\n")


def test_source_goes_on_past_a_syntax_error(box):
    box.write("w.yaml", "description: d\ntasks: ]\nenv: {TOKEN: hush}")
    shown = source(NamedWorkspace(str(box.folder), str(box.state)), "w")
    assert (shown["text"], shown["truncated"]) == ("description: d\ntasks: ]\nenv: {TOKEN: ***}", False)


def test_source_keeps_names_and_templates(box):
    box.write("w.yaml", "params: {env: prod}\nenv:\n  A: x/${{ params.env }}\ntasks: {env: echo}")
    shown = source(NamedWorkspace(str(box.folder), str(box.state)), "w")["text"]
    assert shown == "params: {env: prod}\nenv:\n  A: ***${{ params.env }}\ntasks: {env: echo}"


@pytest.mark.parametrize(
    ("url", "shown", "quoted"),
    [
        ("slack://hush/b", "slack://******", "slack://***"),
        ("https://me:hush@host/hush?k=v", "https://*******@host/****?***", "https://***@host/***?***"),
        ("https://host/hush/${{ params.x }}", "https://host/*****${{ params.x }}", "https://host/***${{ params.x }}"),
    ],
)
def test_a_problem_masks_urls_and_keeps_its_columns(url, shown, quoted):
    problem = Source("w.yaml", f"{{to: {url}, evnts: x}}".encode()).problem(
        "error", 1, len(url) + 8, f"bad {url!r}", ""
    )
    assert (problem.source, problem.message) == (f"{{to: {shown}, evnts: x}}", f"bad {quoted!r}")


def test_our_own_credentials_are_masked_in_logs(box):
    box.env["FLOWRUN_TOKEN"] = "hush-token"
    box.write("w.yaml", "tasks: {a: 'echo got hush-$(echo token)'}")
    box.flowrun("run", box.folder / "w.yaml")
    assert "got ***" in box.flowrun("logs", 1).stdout


@pytest.mark.parametrize("url", ["postgresql://admin:hush%21@db/x", "postgresql://admin@db/x?password=hush%21"])
def test_a_databases_password_is_masked_but_not_its_user(monkeypatch, url):
    monkeypatch.setenv("FLOWRUN_DATABASE", url)
    values = ProjectSecrets().redactor().declared
    assert {url, "hush!", "hush%21"} <= set(values) and "admin" not in values
