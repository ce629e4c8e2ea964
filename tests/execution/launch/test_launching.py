import json
from base64 import b64encode
from urllib.parse import quote, quote_plus

import pytest

from runner.execution.launch.environment import environment
from runner.execution.supervisor.masking import hide
from runner.model.definitions import Notify, Task, Variables, Workflow
from runner.model.launch import LaunchRefused


def test_the_levels_of_the_environment(bench, describe, monkeypatch):
    monkeypatch.setenv("A", "owner")
    (bench.path / "flow.env").write_text("A=${A}>file\n")
    (bench.path / "task.env").write_text("A=${A}>task file\nsize=1\n")
    variables = [Variables((), {"A": "${{ env.A }}>project"}), Variables(["flow.env"], {"A": "${{ env.A }}>flow"})]
    env = {"A": "${{ env.A }}>task", "B": "${{ env.A }}"}
    launch = describe({"variables": variables}, {"size": [2, "x"]}, run="true", env_file=["task.env"], env=env)
    assert launch.env["A"] == launch.env["B"] == "owner>project>file>flow>task file>task"
    assert launch.env["size"] == '[2, "x"]'


def test_nothing_of_an_outer_flowrun_is_inherited(describe, monkeypatch):
    for name in ("FLOWRUN_ITEM", "FLOWRUN_TOKEN", "FLOWRUN_LAST_SUCCESS"):
        monkeypatch.setenv(name, "outer")
    env = describe(run="true", env={"A": "${{ env.FLOWRUN_TOKEN }}"}).env
    assert (env["FLOWRUN_ITEM"], env["FLOWRUN_TOKEN"], env["FLOWRUN_LAST_SUCCESS"], env["A"]) == (None, None, "", "")
    env = describe(run="true", item='"x y"').env
    assert (env["FLOWRUN_ITEM"], env["FLOWRUN_TASK"]) == ("x y", "t")


def test_a_value_is_never_read_as_a_template(describe):
    text = "${{ 1 + 1 }}"
    launch = describe(
        params={"p": text}, env={"A": "${{ params.p }}"}, run=["echo", "${{ env.A }}"], cwd="${{ env.p }}"
    )
    assert launch.argv == ["echo", text] and launch.cwd.endswith("/" + text)


def test_conditions_read_what_can_be_known_without_a_run(tmp_path):
    variables = [Variables(["missing.env"], {"A": "low", "B": "low"})]
    task = Task("t", env={"A": "${{ run.date }}", "B": "${{ env.B }}er"})
    env = environment(Workflow("w", f"{tmp_path}/w.yaml", {}, (), variables=variables), task)
    assert (env["A"], env["B"]) == ("low", "lower")


@pytest.mark.parametrize(("content", "expected"), [
    pytest.param(b"# note\n\nexport A = x y # why\n", "x y", id="comments-and-export"),
    pytest.param(b'\xef\xbb\xbfA="x\r\ny"\r\n', "x\ny", id="saved-on-windows"),
    pytest.param(b"B=1\nA=${B}${NOT_SET:-2}$B", "121", id="expansion"),
    pytest.param(b"B=1\nA='p${B}'", "p${B}", id="single-quotes-are-literal"),
    pytest.param(b'A=1\nA=\'${{ 1 }}\'', "${{ 1 }}", id="the-last-wins-and-is-no-template"),
])  # fmt: skip
def test_env_files(bench, describe, content, expected):
    (bench.path / ".env").write_bytes(content)
    assert describe(run="true", env_file=[".env"]).env["A"] == expected


@pytest.mark.parametrize(("content", "words"), [
    pytest.param(None, r"\.env does not exist", id="missing"),
    pytest.param(b'A=1\n\n\nB="hunter2\n', r"line 4 of the env_file .*\.env is not NAME=value", id="open-quote"),
    pytest.param(b"A=1\nhunter2\n", "line 2 ", id="no-name"),
    pytest.param(b"A=1\nB=hunter2\xe9\n", "line 2 .* not UTF-8", id="latin-1"),
    pytest.param("A=hunter2".encode("utf-16-le"), "line 1 ", id="utf-16"),
])  # fmt: skip
def test_bad_env_files(bench, describe, content, words):
    if content:
        (bench.path / ".env").write_bytes(content)
    with pytest.raises(LaunchRefused, match=words) as refusal:
        describe(run="true", env_file=[".env"])
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(("fields", "words"), [
    pytest.param({"secrets": ["NOT_SET"]}, "the secret NOT_SET is not set", id="unset-secret"),
    pytest.param({"secrets": ["KEY"], "env": {"KEY": ""}}, "the secret KEY is empty", id="empty-secret"),
    pytest.param({"env": {"N": "${{ int(env.NOT_SET) }}"}}, "cannot fill in env N: .*not a number", id="template"),
])  # fmt: skip
def test_refusals(describe, fields, words):
    with pytest.raises(LaunchRefused, match=words):
        describe(run="true", **fields)


def test_each_form_of_a_secret_is_masked(describe):
    value = 'p/ä "w"&\n{\nsecond line'
    masks = describe(run="true", secrets=["KEY"], env={"KEY": value}).masks
    for form in value, json.dumps(value)[1:-1], quote(value), quote(value, ""), quote_plus(value), "second line":
        assert hide(f"<{form}>", masks) == "<***>"
    assert hide("{}", masks) == "{}"


def test_what_any_workflow_declares_is_masked(bench, describe, monkeypatch):
    monkeypatch.setenv("KEY", "inherited")
    (bench.path / "other.env").write_text("FILED=from-a-file\nHOOK=json://example.invalid/hook\n")
    request = {"url": "https://ann:pass%21word@example.invalid", "headers": {"X-Api-Key": "keyed", "Accept": "plain"}}
    other = Workflow(
        "other", f"{bench.path}/other.yaml", {"t": Task("t", http=[request])}, (), secrets=["KEY", "FILED"],
        variables=[Variables(["other.env"])], notify=Notify(["${{ env.HOOK }}${{ params.tag }}"]),
    )  # fmt: skip
    masks = describe(run="true", others=[other], secret_outputs=["minted", {"token": "nested"}]).masks
    basic = b64encode(b"ann:pass!word").decode()
    text = f"inherited from-a-file json://example.invalid/hook pass!word {basic} keyed minted nested plain"
    assert hide(text, masks) == "*** " * 8 + "plain"


@pytest.mark.parametrize(("args", "expected"), [
    pytest.param(None, [[], {}], id="none"),
    pytest.param(["${{ params.n }}", "n=${{ params.n }}"], [[3, "n=3"], {}], id="list"),
    pytest.param({"a": {"b": "${{ params.n }}"}}, [[], {"a": {"b": 3}}], id="mapping"),
])  # fmt: skip
def test_a_calls_arguments(bench, perform, args, expected):
    (bench.path / "m.py").write_text("def f(*args, **kwargs):\n    return [args, kwargs]\n")
    assert json.loads(perform(params={"n": 3}, call="m:f", args=args).output) == expected
