"""Secrets in logs and outputs, and stored runs whose secrets are read from their files again."""

import json

import pytest
from support import task_of, task_states, wait_for

from runner import Project

SECRET = "p@ss \"w'rd\\7731"
NEEDS_FLAG = f"""
env: {{DB_PASSWORD: {json.dumps(SECRET)}}}
params: {{api_token: first-token-1}}
tasks:
  t: test -e flag; printenv DB_PASSWORD api_token > got
"""


def in_state(box, text):
    return any(text.encode() in path.read_bytes() for path in box.state.rglob("*") if path.is_file())


@pytest.fixture
def failed(box):
    box.write("w.yaml", NEEDS_FLAG)
    box.flowrun("run", "w", status=1)
    box.write("flag", "")
    assert not in_state(box, "7731") and not in_state(box, "first-token")


def test_a_retry_gets_the_secrets_from_the_file(box, any_database, failed):
    box.write("w.yaml", NEEDS_FLAG.replace("test -e flag", "exit 1"))
    box.flowrun("retry", 1)
    assert box.read("got") == [SECRET, "first-token-1"] and not in_state(box, "first-token")


@pytest.mark.parametrize("written", [json.dumps(SECRET), "'" + SECRET.replace("'", "''") + "'"])
def test_a_secret_with_escapes_is_found_in_a_broken_file(box, failed, written):
    box.write("w.yaml", NEEDS_FLAG.replace(json.dumps(SECRET), written) + "bad: [")
    box.flowrun("retry", 1)
    assert box.read("got") == [SECRET, "first-token-1"]


def test_a_retry_from_a_folder_that_is_no_project(box):
    box.write("_base.yaml", "env: {DB_PASSWORD: base-7731}")
    box.write("w.yaml", "extends: _base.yaml\n" + NEEDS_FLAG.split("\n", 2)[2])
    box.flowrun("run", "w", status=1)
    box.write("flag", "")
    box.root = box.root / "elsewhere"
    box.root.mkdir()
    shown = box.flowrun("retry", 1, "--json").stdout
    assert box.read("got") == ["base-7731", "first-token-1"] and "first-token" not in shown
    assert not in_state(box, "first-token")


def test_a_secret_that_has_been_changed_fails_the_retry_and_says_what_to_do(box, failed):
    box.write("w.yaml", NEEDS_FLAG.replace("first-token", "other-token"))
    assert "`flowrun retry 1 --latest`" in task_of(box.json("retry", 1, status=1), "t")["reason"]
    assert box.read("got") == [] and box.json("show", 1, status=None)["params"] == {"api_token": "***"}
    box.flowrun("retry", 1, "--latest")
    assert box.read("got") == [SECRET, "other-token-1"]


@pytest.mark.parametrize("typo", [("env:", "evn:"), ("hourly", "*/5"), ("{default", "[default")])
def test_the_last_good_version_gets_its_secrets_from_the_broken_file(box, typo):
    text = """
        schedule: hourly
        env:
          KEY_PASSWORD: |
            first-line-7731
            second-line-7731
        params: {db_password: {default: weak}}
        tasks: {t: 'echo "$KEY_PASSWORD$db_password" > got'}
    """
    box.write("w.yaml", text)
    box.flowrun("tick", "--now", "2027-01-01T00:30")
    box.write("w.yaml", text.replace(*typo))
    box.flowrun("tick", "--now", "2027-01-01T01:00", status=None)
    assert box.read("got") == ["first-line-7731", "second-line-7731", "weak"]
    assert not in_state(box, "7731") and not in_state(box, '"weak"')


def test_a_secret_in_a_rule_is_no_edit_of_the_rule(box):
    box.write("w.yaml", """
        schedule: {every: 1h, limit: 2, params: {token: 'a"b-7731'}}
        params: {token: ""}
        tasks: {t: echo $token >> got}
    """)  # fmt: skip
    for hour in range(5):
        box.flowrun("tick", "--now", f"2027-01-01T0{hour}:00:30")
    assert box.read("got") == ['a"b-7731'] * 2 and not in_state(box, "7731")


def test_a_workflow_made_in_code_has_no_file_to_read_them_from(box):
    project = Project(box.folder, box.state)
    project.add("made", {"env": {"DB_PASSWORD": "made-7731"}, "tasks": {"t": "echo $DB_PASSWORD | tee got"}})
    project.run("made", detach=True)
    box.write("other.yaml", "tasks: {t: 'true'}")
    box.flowrun("tick")
    assert box.read("got") == ["made-7731"] and "7731" not in box.flowrun("logs", 1).stdout


def test_a_worker_reads_them_from_its_checkout(box, postgres):
    box.env["FLOWRUN_DATABASE"] = postgres
    box.write("w.yaml", "defaults: {queue: q}" + NEEDS_FLAG)
    box.write("flag", "")
    box.start("worker")
    wait_for(lambda: box.json("status", status=None)["workers"])
    box.flowrun("run", "w")
    assert box.read("got") == [SECRET, "first-token-1"]


@pytest.mark.parametrize("typo", ["shedule: daily", "schedule: */5 * *", "tasks: ]", "needs: nowhere/"])
def test_a_typo_unmasks_nothing(box, typo):
    box.env["API_KEY"] = "inherited-7731"
    box.write("a.env", "FILED=filed-7731")
    box.write("a.yaml", f"{typo}\nsecrets: [API_KEY, FILED]\nenv_file: a.env\ntasks: {{t: 'true'}}\n")
    box.write("w.yaml", "tasks: {t: printenv API_KEY; cat a.env}")
    shown = box.flowrun("run", "w").stdout
    assert "FILED=***" in shown and "7731" not in shown


@pytest.mark.parametrize(("action", "logged"), [
    ("run: 'set -x; T=$(cat minted); echo \"$T\"'", "+ T="),
    ("run: 'set -x; T=$(cat minted); echo refused >&2; exit 1'", "refused"),
    ("run: 'cat minted >&2; cat minted; exit 1'", "***"),
    ("run: 'set -x; T=$(cat minted); sleep 9', timeout: 0.5", "traced commands are left out"),
    ("shell: sh, run: 'set -x; T=$(cat minted); false'", "traced commands are left out"),
    ("call: 'login:main'", "got ***"),
])  # fmt: skip
def test_what_a_task_prints_waits_for_its_secret_output(box, action, logged):
    box.write("minted", '{\n  "token": "it\'s-7731"\n}')
    box.write(
        "login.py", "import json\ndef main():\n  t = json.load(open('minted'))\n  print('got', t['token'])\n  return t"
    )
    box.write("w.yaml", f"tasks: {{login: {{{action}, output: secret}}}}")
    shown = box.flowrun("run", "w", status=None)
    log = box.flowrun("logs", "w").stdout
    assert logged in log and "7731" not in log + shown.stdout + shown.stderr and not in_state(box, "7731")


def test_each_field_of_a_secret_output_is_masked(box):
    public = {"user": "reporting", "ttl": 3600, "state": "fine", "token_type": "Bearer"}
    box.write("minted", json.dumps(public | {"auth": {"token": "field-7731", "pin": 99887766}}))
    box.write("w.yaml", """
        tasks:
          login: {run: cat minted, output: secret}
          uses:
            needs: login
            run: [echo, "${{ outputs.login.auth.token }}", "${{ outputs.login.auth.pin }}", "3600 Bearer"]
          names: {needs: login, run: echo reporting fine, output: text}
          keeps: {needs: login, run: [echo, "${{ outputs.login.auth.token }}"], output: text}
    """)  # fmt: skip
    run = box.json("run", "w", status=1)
    assert box.flowrun("logs", "w", "uses").stdout.strip() == "*** *** 3600 Bearer"
    assert task_states(run) == {"login": "success", "uses": "success", "names": "success", "keeps": "failed"}


def test_a_user_name_is_no_secret(box):
    request = "{url: 'http://postgres:postgres@localhost', headers: {X-Auth-User: reporting}}"
    box.write("other.yaml", f"env: {{PGPASSWORD: postgres}}\ntasks: {{t: {{http: [{request}, 'http://reporting@x']}}}}")
    box.write("w.yaml", "tasks: {t: {run: echo reporting postgres-main, output: text}}")
    assert task_of(box.json("run", "w"), "t")["output"] == "reporting postgres-main"


def test_an_output_that_holds_a_secret_names_it_and_its_file(box):
    box.env["DB_PASSWORD"] = "postgres"
    box.write("team/other.yaml", "secrets: DB_PASSWORD\ntasks: {t: 'true'}")
    box.write("names.py", "def main():\n  return 'postgres-main'")
    box.write("w.yaml", "tasks: {t: {run: echo postgres-main, output: text}, unread: {call: 'names:main'}}")
    shown = box.flowrun("run", "w", status=1)
    run = box.json("show", 1, status=None)
    assert task_states(run) == {"t": "failed", "unread": "success"} and "not kept" in shown.stdout + shown.stderr
    assert all("the secret DB_PASSWORD of team/other.yaml" in task["reason"] for task in run["tasks"])
    assert "not kept" in box.flowrun("show", 1, status=None).stdout


def test_erasing_a_secret_output_is_no_event(box):
    box.write("w.yaml", "tasks: {login: {run: echo t, output: secret}, send: {needs: login, approval: y, run: x}}")
    box.flowrun("run", "w", "--detach")
    box.flowrun("tick")
    box.flowrun("approve", 1, "send")
    shown = box.flowrun("tick", status=None)
    assert "send" in shown.stdout + shown.stderr and "login" not in shown.stdout + shown.stderr
