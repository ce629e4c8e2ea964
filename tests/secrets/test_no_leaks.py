"""Plant marked secrets wherever a file can hold one, then look for them in all that is shown, stored and sent.

Commands and routes are taken from their tables, so a new one is tried without being listed here.
"""

import re
import socket
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count, product

import click
import httpx
import pytest
from support import wait_for

from runner import Project
from runner.cli.app import COMMANDS, flowrun
from runner.model.errors import FlowrunError
from runner.web import endpoints  # noqa: F401 (fills the table)
from runner.web.routing import ENDPOINTS

MARK = "zqx"  # in each secret, twice, so that a cut one is found too
TOKEN = "token-for-tests"

SETTINGS = """
env: {PROJECT_TOKEN: <settings>}
secrets: OUTSIDE
notify: http://HOST/hook/<notify-in-settings>
"""
BASE = "env: {BASE_PASSWORD: <base>}\n"
VALID = """
extends: _base.yaml
description: See https://wiki:<description>@HOST/page
schedule: {every: 1h, params: {api_token: <rule>}}
env_file: app.env
secrets: [DECLARED, FILED]
x-login: &login <anchor>
env:
  DECLARED: <declared>
  DB_PASSWORD: <env>
  # OLD_ONE: <commented-out>
  ALIASED_SECRET: *login
  DATABASE_URL: postgresql://app:<url-in-env>@HOST/db
  PRIVATE_KEY: |
    <first-line>
    <second-line>
params:
  db_password: <default>
  api_token: {default: <long-default>}
  dsn: {enum: ["mysql://a:<choice-1>@one/db", "mysql://a:<choice-2>@two/db"], default: "mysql://a:<choice-1>@one/db"}
notify: {to: "json://bot:<notify>@HOST/alerts", events: [failure, success]}  # or slack://<comment>/x
tasks:
  prints: env | tee seen; exit 1
  command: |
    set -x
    echo OUTSIDE_VALUE postgresql://app:<url-in-command>@HOST/db --password <option> --token=<option-2>
    PGPASSWORD=<assignment> echo curl -u me:<curl> -H "X-Api-Key: <header-in-command>" https://HOST/T0/<hook-in-command>
  words:
    run: [echo, "https://me:<url-in-list>@HOST", --password, <word-after-option>, -H, "X-Auth: <header-in-list>"]
    output: text
  reads: {needs: words, env: {GOT: "${{ outputs.words }}"}, run: echo $GOT | tee read}
  call: {call: "code:echo", args: {password: <argument>}}
  items: {foreach: ["ftp://me:<item>@HOST"], run: echo $FLOWRUN_ITEM}
  child: {workflow: child, params: {secret: <parameter-of-child>}}
  login: {run: 'set -x; T=$(cat minted); echo $T', output: secret}
  uses: {needs: login, env: {T: "${{ outputs.login.token }}"}, run: echo $T}
  request:
    http:
      url: http://me:<url-of-request>@HOST/fail/<path>?key=<query-in-url>
      query: {access_token: <query>}
      headers: {Authorization: Bearer <bearer>, X-Api-Key: <header>}
      json: {client_secret: <body>}
    notify: http://HOST/fail/<notify-of-task>
  waits:
    when: http_ok('http://me:<probe>@HOST/fail') or command('test PGPASSWORD=<command-probe> = x')
    wait: 1s
    run: "true"
"""
OTHERS = {
    "child.yaml": "params: {secret: {type: string}}\ntasks: {t: echo $secret}\n",
    "asks.yaml": "tasks: {prints: {approval: 'Deploy with https://me:<approval>@HOST?', run: 'true'}}\n",
    "app.env": "FILED=<env-file>\nUNDECLARED_PASSWORD=<undeclared-in-env-file>\n",
    "crontab": "0 2 * * * true\n",
    "minted": '{"token":"<minted>"}',
    "code.py": "def echo(password):\n    print(password)\n    return password\n",
}
BROKEN = [
    *(
        f"env:\n  DB_PASSWORD: {start}<broken>\n"
        for start in ["!", "!!", "*", "&", "@", "%", "`", '"', "'", "[", "{", "|", ">"]
    ),
    "env:\n  DB_PASSWORD:<broken>\n",
    "env:\n  A: b\n  DB_PASSWORD:<broken>\n  C: d\n",
    "env:\n  ONE:<broken>\n  TWO:<broken>\n",
    "env: {DB_PASSWORD:<broken>}\n",
    "env: {DB_PASSWORD: <broken>,<broken>!}\n",
    "env:\n  - DB_PASSWORD=<broken>\n",
    "env: DB_PASSWORD=<broken>\n",
    "env:\n  DB_PASSWORD: <broken>: <broken>\n",
    "env:\n  DB_PASSWORD: [<broken>]\n",
    "env:\n  DB_PASSWORD: <broken>${{ <broken>\n",
    "env:\n\tDB_PASSWORD: <broken>\n",
    "env:\nDB_PASSWORD: <broken>\n",
    "evn:\n  github: <broken>\n",
    "evn: {github: <broken>}\n# db_password: <broken>\n",
    "env:\n  A: ]\n  # github: <broken>\n#  gitlab: <broken>\n",
    "notify: <broken>\n",
    "notfy: https://HOST/hook/<broken>\n",
    "params: {db_password: {type: integer, default: <broken>}}\n",
    "schedule: OUTSIDE_VALUE\n",
    "defaults: {shell: 'psql postgresql://app:<broken>@HOST/db \"'}\n",
]
# For what a command or a route requires. Each combination is tried.
SAMPLES = {
    "target": ["w", "1", "asks", "broken-0"],
    "name": ["w", "asks"],
    "id": ["1", "2", "3"],
    "task": ["prints", "command", "request"],
    "start": ["2020-01-01T00:00"],
    "end": ["2020-01-01T00:00"],
    "from": ["2020-01-01T00:00"],
    "to": ["2020-01-01T00:00"],
    "q": ["="],
    "shell": ["bash"],
    "file": ["workflows/crontab"],
}


class Recorder(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append((self.path, body.decode()))
        self.send_response(500 if "/fail" in self.path else 200)
        self.end_headers()
        self.wfile.write(f"{self.path} {self.headers} ".encode() + body)  # as error pages do

    do_GET = do_POST = answer

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Recorder) as server:
        server.seen = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def secret(place):
    return f"{MARK}-{place}-7a7b31-{MARK}"


@pytest.fixture
def planted(box, server, monkeypatch):
    serial = count()
    box.env["OUTSIDE"] = secret("outside")
    monkeypatch.setenv("OUTSIDE", secret("outside"))
    files = {"flowrun.yaml": SETTINGS, "_base.yaml": BASE, "w.yaml": VALID, **OTHERS}
    files |= {f"broken-{index}.yaml": f"{text}tasks: {{t: 'true'}}\n" for index, text in enumerate(BROKEN)}
    for name, text in files.items():
        text = re.sub("<broken>", lambda _: f"<broken{next(serial)}>", text).replace("OUTSIDE_VALUE", "<outside>")
        text = re.sub(r"<([a-z][a-z0-9-]*)>", lambda place: secret(place[1]), text)
        box.write(name, text.replace("HOST", f"127.0.0.1:{server.server_port}"))
    return box


def leaks(text):
    return set(re.findall(rf".{{0,60}}{MARK}.{{0,60}}", text))


def assert_no_leaks(found):
    assert not any(found.values()), "\n".join(f"{place}: {line}" for place, lines in found.items() for line in lines)


def leaves(command, words):
    if isinstance(command, click.Group):
        for name, inner in command.commands.items():
            yield from leaves(inner, [*words, name])
    else:
        yield command, words


def invocations(port):
    """Each command with each combination of samples, also with `--json`; and once with each of its other options."""
    for command, words in (leaf for name in COMMANDS for leaf in leaves(flowrun.get_command(None, name), [name])):
        required = [param for param in command.params if param.required]
        given = [
            [word for param, value in zip(required, values, strict=True) for word in spelled(param, value)]
            for values in product(*(SAMPLES[param.name] for param in required))
        ]
        options = [param for param in command.params if isinstance(param, click.Option) and param.name != "as_json"]
        extras = [param.opts[-1:] for param in options if param.is_flag]
        extras += [[param.opts[-1], each] for param in options for each in getattr(param.type, "choices", ())]
        as_json = [["--json"]] if any(param.name == "as_json" for param in command.params) else []
        address = [f"127.0.0.1:{port}"] if any(param.name == "address" for param in command.params) else []
        for arguments in given if len(given) <= len(SAMPLES["target"]) else given[::5]:
            yield [*words, *arguments, *address]
        yield from ([*words, *given[0], *address, *extra] for extra in [*as_json, *extras])


def spelled(param, value):
    return [value] if isinstance(param, click.Argument) else [param.opts[-1], value]


def printed_by(box, words):
    """A command that does not end by itself is stopped."""
    process = box.start(*words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    for _ in range(10):
        try:
            return process.communicate(timeout=3)[0]
        except subprocess.TimeoutExpired:
            process.terminate()
    raise AssertionError(f"{words} does not stop")


def spare_port():
    with socket.create_server(("127.0.0.1", 0)) as spare:
        return spare.getsockname()[1]


def stored(box, database):
    files = "\n".join(path.read_bytes().decode(errors="replace") for path in box.state.rglob("*") if path.is_file())
    if database is None:
        return files
    import psycopg

    with psycopg.connect(database) as connection:
        tables = connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = current_schema()").fetchall()
        return files + "\n".join(repr(row) for (name,) in tables for row in connection.execute(f"SELECT * FROM {name}"))


def run_everything(box, server):
    """Make runs of each kind, and see that the tasks got the secrets."""
    shown = box.flowrun("run", "w", status=1)
    box.flowrun("run", "asks", "--detach")
    shown.stdout += box.flowrun("tick", status=None).stdout
    for place in ("settings", "base", "declared", "env", "anchor", "default", "second-line", "undeclared-in-env-file"):
        assert secret(place) in "\n".join(box.read("seen"))
    assert secret("url-in-list") in box.read("read")[0]
    assert any(secret("path") in path and secret("body") in body for path, body in server.seen)
    assert any(secret("notify-of-task") in path for path, _ in server.seen)
    return shown.stdout + shown.stderr


def notifications(server):
    return "\n".join(body for path, body in server.seen if secret("path") not in path)


@pytest.mark.timeout(400)
def test_no_command_shows_a_secret(planted, server):
    found = {"run": leaks(run_everything(planted, server))}
    for git in ("init -q", "add .", "-c user.name=t -c user.email=t@example.com commit -qm first"):
        subprocess.run(["git", *git.split()], cwd=planted.folder, check=True)
    for words in [*invocations(spare_port()), ["plan", "--diff", "HEAD"], ["graph", "w"], ["why", "w/waits"]]:
        printed = printed_by(planted, words)
        assert "Traceback" not in printed, words
        found[" ".join(words)] = leaks(printed)
    found |= {"the state": leaks(stored(planted, None)), "notifications": leaks(notifications(server))}
    assert_no_leaks(found)


def test_no_route_shows_a_secret(planted, server, any_database):
    run_everything(planted, server)
    planted.env["FLOWRUN_TOKEN"] = TOKEN
    port, found = spare_port(), {}
    planted.start("up", "--web", f"127.0.0.1:{port}")
    samples = SAMPLES | {"name": ["w", "asks", *(f"broken-{index}" for index in range(len(BROKEN)))]}
    samples["target"] = [*samples["name"], "w/waits"]
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", headers={"Authorization": f"Bearer {TOKEN}"}) as client:
        wait_for(lambda: socket.socket().connect_ex(("127.0.0.1", port)) == 0)
        for route in ENDPOINTS:
            in_path = re.findall(r"\{(\w+)}", route.path)
            names = [*in_path, *(route.body or route.query).__required_keys__]
            statuses = set()
            for values in product(*(samples[name] for name in names)):
                path = route.path.format(**dict(zip(in_path, values, strict=False)))
                given = {
                    "json" if route.body else "params": dict(list(zip(names, values, strict=True))[len(in_path) :])
                }
                answer = client.request(route.method, path, **given, timeout=30)
                statuses.add(answer.status_code)
                found[f"{route.method} {path} {given}"] = leaks(answer.text.replace("\\n", "\n"))
            assert max(statuses) < 500 and (route.method == "POST" or 200 in statuses), route.path
    planted.flowrun("pause", "w")
    # A secret output is kept until its run ends.
    wait_for(lambda: all(run["ended"] for run in planted.history("w")), 60)
    planted.stop_everything()
    found |= {"the state": leaks(stored(planted, any_database)), "notifications": leaks(notifications(server))}
    assert "DB_PASSWORD" in stored(planted, any_database) and "prints" in notifications(server)
    assert_no_leaks(found)


def test_no_method_of_a_project_shows_a_secret(planted):
    events, answers = [], []
    project = Project(planted.folder, planted.state, on_event=events.append)
    calls = [project.validate, project.plan, project.jobs, project.status, project.tick, project.history]
    calls = [lambda: project.run("w"), *calls, lambda: project.run("broken-0"), lambda: project.why("w/waits")]
    for call in [*calls, lambda: project.show(1), lambda: project.logs(1), lambda: project.retry(1)]:
        try:
            answers.append(call())
        except FlowrunError as error:
            answers.append(str(error))
    assert answers[0]["state"] == "failed" and events
    assert_no_leaks({"answers": leaks(repr(answers)), "events": leaks(repr(events))})
