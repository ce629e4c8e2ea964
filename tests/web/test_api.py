"""The HTTP API, through a real server."""

import os
import re
import socket
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import jsonschema
import pytest
from prometheus_client.parser import text_string_to_metric_families
from support import Sandbox, task_of, task_states, wait_for

FILES = {
    "flowrun.yaml": "web: {hosts: flowrun.example.com}",
    "sales.yaml": """
        description: Nightly sales
        tags: [money]
        schedule: "0 0 29 2 *"
        params: {who: nobody, count: {type: integer, default: 1}}
        tasks:
          extract: {run: 'echo "hello $who"', output: text}
          load: {needs: extract, foreach: [0, 0, 0, 1], run: 'exit $FLOWRUN_ITEM', allow_failure: true}
        """,
    "flaky.yaml": "tasks: {a: echo a >> a.txt, b: {needs: a, run: 'test -e mended && nice > nice.txt'}}",
    "gated.yaml": "tasks: {a: {approval: Sure, run: 'true'}}",
    "daily.yaml": "{schedule: daily at 03:00, tasks: {a: 'true'}}",
    "busy.yaml": "{schedule: {every: 1s, start: 2090-01-01}, tasks: {a: 'true'}}",
    "needy.yaml": "{params: {who: {type: string}}, tasks: {a: 'true'}}",
    "_hidden.yaml": "tasks: {a: 'true'}",
}


def serve(box, *words):
    """A client that has signed in by the printed link."""
    printed = box.root / f"printed{len(box.processes)}"
    with printed.open("w") as out:
        process = box.start(*words, "127.0.0.1:0", stdout=out, stderr=subprocess.STDOUT)
    link = wait_for(lambda: re.search(r"(http://\S+/)(?:#token=(\S+))?.*\n", printed.read_text()))
    token = link[2] or box.env["FLOWRUN_TOKEN"]
    api = httpx.Client(base_url=link[1], headers={"Authorization": f"Bearer {token}"}, trust_env=False, timeout=30)
    api.box, api.process, api.printed = box, process, printed
    return api


def ended(api, run):
    return wait_for(lambda: (now := api.get(f"/api/runs/{run['id']}").json())["ended"] and now)


def start(api, name, **body):
    return api.post(f"/api/workflows/{name}/runs", json=body).raise_for_status().json()


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    box = Sandbox(tmp_path_factory.mktemp("api"))
    box.env = {name: value for name, value in box.env.items() if not name.startswith("FLOWRUN_")}
    box.env |= {"FLOWRUN_STATE": str(box.state), "XDG_CACHE_HOME": str(box.root / "cache")}
    for name, text in FILES.items():
        box.write(name, text)
    try:
        with serve(box, "up", "--web") as client:
            assert ended(client, start(client, "sales", params={"who": "ada"}))["id"] == "1"
            yield client
    finally:
        box.stop_everything()


def test_every_answer_fits_its_description(api):
    described = api.get("/api/openapi.json").json()
    needed = {"target": "sales", "task": "extract", "q": "hello"}
    for path, operation in ((path, each["get"]) for path, each in described["paths"].items() if "get" in each):
        query = {p["name"]: needed[p["name"]] for p in operation["parameters"] if p["in"] == "query" and p["required"]}
        answer = api.get(path.format(name="sales", id=1), params=query)
        assert answer.status_code == 200, (path, answer.text)
        if content := operation["responses"]["200"]["content"].get("application/json"):
            jsonschema.validate(answer.json(), {**content["schema"], "components": described["components"]})
        unsigned = api.get(path.format(name="sales", id=1), params=query, headers={"Authorization": ""})
        assert unsigned.status_code == (200 if path == "/healthz" else 401)


def test_a_run_is_as_the_command_shows_it(api):
    assert api.get("/api/runs/1").json() == api.box.json("show", 1)
    capped = api.get("/api/runs/1?items=2&output=4").json()
    assert [item["name"] for item in task_of(capped, "load")["items"]] == ["load/0", "load/3"]
    assert capped["item_counts"] == {"load": {"success": 3, "failed": 1}}
    assert (task_of(capped, "extract")["output"], capped["cut_outputs"][0]) == ('"hel', "extract")
    assert api.get("/api/runs/1/log/download?task=extract").text == "hello ada\n"
    grid = api.get("/api/workflows/sales/grid?before=2&task_limit=1").json()
    assert [(row["task"], row["cells"][0]["state"]) for row in grid["rows"]] == [("extract", "success")]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        pytest.param({"Authorization": "Bearer wrong"}, 401, id="wrong-token"),
        pytest.param({"Authorization": b"Bearer \xe9"}, 401, id="token-not-ascii"),
        pytest.param({"Host": "elsewhere.example"}, 403, id="foreign-host"),
        pytest.param({"Host": "localhost:1"}, 200, id="tunnel"),
        pytest.param({"Host": "flowrun.example.com"}, 200, id="listed-host"),
        pytest.param({"Origin": "https://flowrun.example.com"}, 200, id="proxy-that-rewrites-host"),
        pytest.param({"Origin": "https://elsewhere.example"}, 403, id="foreign-origin"),
        pytest.param({"Origin": "http://localhost:1"}, 403, id="another-local-port"),
        pytest.param({"Origin": "null"}, 403, id="opaque-origin"),
    ],
)
def test_guards(api, headers, status):
    answer = api.get("/api/revision", headers=headers)
    assert answer.status_code == status
    assert "default-src 'self'" in answer.headers["Content-Security-Policy"]
    assert answer.headers["X-Content-Type-Options"] == "nosniff"
    assert not [name for name in answer.headers if name.startswith("access-control")]


@pytest.mark.parametrize(
    ("path", "body", "status", "words"),
    [
        ("/api/nothing", None, 404, "Not Found"),
        ("/static/%2e%2e/app.py", None, 404, "Not Found"),
        ("/api/runs?limit=0", None, 400, "limit"),
        ("/api/runs?state=fine", None, 400, "one of queued, running"),
        ("/api/runs?state=failed&state=success", None, 400, "more than once"),
        ("/api/plan?from=whenever", None, 400, "`from`"),
        ("/api/backfill", b'{"name": "daily", "from": "2020-01-02", "to": "2020-01-01"}', 400, "`to` is before `from`"),
        ("/api/workflows/needy/runs", b"{}", 400, '{"params": {"who": VALUE}}'),
        pytest.param(
            "/api/workflows/needy/runs", b'{"params": {"who": "%s"}}' % (b"x" * 2**17), 400, "too large", id="param"
        ),
        ("/api/runs?nme=x", None, 400, "did you mean 'name'"),
        ("/api/runs?name=sale", None, 404, "did you mean 'sales'"),
        ("/api/runs/sales", None, 404, "no run"),
        ("/api/runs/9999999999999999999", None, 404, "no run"),
        ("/api/runs/1/log?task=nothing", None, 404, "no task"),
        ("/api/runs/1/log?task=extract&attempt=2", None, 404, "no attempt 2"),
        ("/api/runs/1/log/download?task=nothing", None, 404, "no task"),
        ("/api/why", None, 400, "target"),
        ("/api/why?target=a%00", None, 400, "NUL"),
        ("/api/why?target=workflows/_hidden.yaml", None, 404, "no workflow"),
        ("/api/timeline?from=5&to=4", None, 400, "must be after"),
        ("/api/timeline?from=whenever", None, 400, "from"),
        ("/api/plan?for=ages", None, 400, "for"),
        ("/api/workflows/sales/runs", b"{", 400, "not JSON"),
        ("/api/workflows/sales/runs", b'{"slot": "\xff"}', 400, "not JSON"),
        pytest.param("/api/workflows/sales/runs", b"[" * 100_000, 400, "not JSON", id="deep"),
        ("/api/workflows/sales/runs", b"[]", 400, "object"),
        ("/api/workflows/sales/runs", b'{"param": {}}', 400, "did you mean 'params'"),
        ("/api/workflows/sales/runs", b'{"params": {"count": "many"}}', 400, "whole number"),
        ("/api/workflows/sales/runs", b'{"job": "workflows/_hidden.yaml"}', 404, "no job"),
        ("/api/workflows/_hidden.yaml/runs", b"{}", 404, "no workflow"),
        pytest.param("/api/workflows/sales/runs", b" " * (2**20 + 1), 413, "1 MiB", id="large"),
        pytest.param("/api/workflows/sales/runs", [b" " * 2**16] * 17, 413, "1 MiB", id="large-in-chunks"),
        ("/api/runs/1/cancel", b"", 400, "has ended"),
        ("/api/runs/1/retry", b'{"from": "nothing"}', 404, "no task"),
        ("/api/backfill", b'{"name": "flaky", "from": "2020-01-01", "to": "2020-01-02"}', 400, "no schedule"),
    ],
)
def test_a_bad_request_is_told_its_cause(api, path, body, status, words):
    answer = api.get(path) if body is None else api.post(path, content=iter(body) if isinstance(body, list) else body)
    assert (answer.status_code, set(answer.json())) == (status, {"error", "hint"})
    assert words in " ".join(answer.json().values())


def test_a_key_starts_one_run(api):
    def send(who):
        return api.post("/api/workflows/sales/runs", json={"params": {"who": who}}, headers={"Idempotency-Key": "k"})

    with ThreadPoolExecutor(4) as pool:
        [only] = {answer.json()["id"] for answer in pool.map(send, ["bo"] * 4)}
    ended(api, {"id": only})
    assert send("bo").json()["id"] == only
    assert send("cy").status_code == 422


def test_retry(api):
    run = ended(api, start(api, "flaky"))
    assert run["id"] in [each["id"] for each in api.get("/api/runs?state=failed").json()]
    api.box.write("mended", "")
    assert api.post(f"/api/runs/{run['id']}/retry").status_code == 202
    assert task_states(ended(api, run)) == {"a": "success", "b": "success"}
    assert api.box.read("a.txt") == ["a"]
    if sys.platform == "linux":
        assert api.box.read("nice.txt") == [str(os.nice(0))]


@pytest.mark.parametrize(
    ("order", "body", "state"), [("approve", {"task": "a"}, "success"), ("cancel", None, "cancelled")]
)
def test_orders(api, order, body, state):
    run = start(api, "gated")
    wait_for(lambda: task_states(api.get(f"/api/runs/{run['id']}").json()).get("a") == "waiting")
    [lane] = api.get("/api/timeline?q=gated").json()["lanes"]
    assert [mark["state"] for mark in lane["past"] if mark["run"] == run["id"]] == ["waiting"]
    api.post(f"/api/runs/{run['id']}/{order}", json=body).raise_for_status()
    assert ended(api, run)["state"] == state


def test_backfill_and_paging(api):
    body = {"name": "daily", "from": "2020-01-01", "to": "2020-01-03"}
    dry = api.post("/api/backfill", json=body | {"dry_run": True}).json()
    assert (dry["count"], dry["started"]) == (3, False)
    assert api.post("/api/backfill", json=body).json()["started"]
    wait_for(lambda: len(api.get("/api/runs?name=daily&state=success").json()) >= 3)
    slots, link = [], {"url": "/api/runs?name=daily&limit=2&tasks=false"}
    while link:
        page = api.get(link["url"])
        slots, link = slots + [run["slot"] for run in page.json()], page.links.get("next")
    assert [slot for slot in slots if slot < "2021"] == [each["slot"] for each in reversed(dry["slots"])]


def test_the_timeline_is_bounded_and_follows_a_pause(api):
    def future():
        view = api.get("/api/timeline?from=2091-01-01T00:00&to=2091-01-02T00:00").json()
        return {lane["job"]: lane["future"] for lane in view["lanes"]}

    lanes = future()
    assert len(lanes["busy"]) <= 121 and sum(mark["count"] for mark in lanes["busy"]) == 86400
    assert [mark["start"] % 86400 for mark in lanes["daily"]] == [3 * 3600]
    assert api.post("/api/pause", json={"name": "daily"}).json() == {"paused": True, "changed": ["daily"]}
    assert future()["daily"] == []
    api.post("/api/resume", json={"name": "daily"})
    [lane] = api.get("/api/timeline?tag=money&q=NIGHTLY").json()["lanes"]
    assert sum(mark["count"] for mark in lane["past"]) == len(api.box.history("sales"))


def test_metrics(api):
    def scrape():
        families = text_string_to_metric_families(api.get("/metrics").text)
        return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}

    before = scrape()
    runs = [ended(api, start(api, "sales")) for _ in range(2)]
    scrape()
    samples = scrape()
    for part, expected in {"count": 2, "sum": sum(run["seconds"] for run in runs)}.items():
        key = f"flowrun_job_duration_seconds_{part}", "sales"
        assert samples[key] - before[key] == pytest.approx(expected, abs=0.01)
    assert samples["flowrun_job_last_success_timestamp_seconds", "needy"] == 0
    assert samples["flowrun_scheduler_up",] == 1
    assert samples["flowrun_runs", "success"] >= 1
    assert 0 <= time.time() - samples["flowrun_job_last_success_timestamp_seconds", "sales"] < 600


def test_it_follows_edits_and_ends_with_a_killed_scheduler(box):
    box.write("w.yaml", "tasks: {a: 'true'}")
    with serve(box, "up", "--web") as api:
        assert stat.S_IMODE((box.state / "token").stat().st_mode) == 0o600
        before = api.get("/api/revision").json()
        box.write("w.yaml", "tasks: {a: {rnu: 'true'}}")
        wait_for(lambda: api.get("/api/revision").json()["files"] != before["files"])
        assert api.get("/api/problems").json()["last_good"] == ["w"]
        assert api.get("/api/workflows/w").json()["last_good"]
        api.process.kill()

        def is_free():
            with socket.socket() as probe:
                probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                with suppress(OSError):
                    probe.bind(("127.0.0.1", api.base_url.port))
                    return True

        wait_for(is_free)


def test_web_alone_never_prints_a_given_token(box):
    box.write("w.yaml", "tasks: {a: 'true'}")
    box.env["FLOWRUN_TOKEN"] = "a-token-from-the-environment"
    with serve(box, "web") as api:
        for path in ("jobs", "timeline", "runs", "workflows/w", "workflows/w/grid", "status"):
            api.get(f"/api/{path}").raise_for_status()
        assert not api.get("/api/revision").json()["scheduler"]
        run = start(api, "w")
        assert run["state"] == "queued"
        assert api.post(f"/api/runs/{run['id']}/cancel").json()["state"] == "cancelled"
        assert box.env["FLOWRUN_TOKEN"] not in api.printed.read_text()


def test_a_port_that_is_taken_starts_nothing(box):
    box.write("w.yaml", "tasks: {a: 'true'}")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        said = box.flowrun("up", "--web", f"127.0.0.1:{taken.getsockname()[1]}", status=2)
    assert "already in use" in said.stderr and not box.state.exists()


def test_static_files_are_open_and_revalidated(api):
    page = api.get("/", headers={"Authorization": ""})
    assert (page.status_code, page.headers["Cache-Control"]) == (200, "no-cache")
    assert api.get("/static/index.html", headers={"If-None-Match": page.headers["ETag"]}).status_code == 304


@pytest.mark.parametrize("odd", ["0", "-1", "9" * 30, "0001-01-01", "9999-12-31", "é/🙂", "/", "{a: [", "sales/"])
def test_no_value_in_a_query_breaks_the_server(api, odd):
    for path, operations in api.get("/api/openapi.json").json()["paths"].items():
        names = [p for p in operations.get("get", {}).get("parameters", []) if p["in"] == "query"]
        needed = {p["name"]: "extract" if p["name"] == "task" else "sales" for p in names if p["required"]}
        for name in (p["name"] for p in names):
            narrowed = {"name": "flaky"} if path == "/api/plan" else {}
            answer = api.get(path.format(name="sales", id=1), params=needed | narrowed | {name: odd})
            assert answer.status_code < 500, (path, name)


def test_broken_settings_hide_nothing(box):
    box.write("w.yaml", "{schedule: daily at 03:00, tasks: {a: 'true'}}")
    box.flowrun("up", "--for", "0s")
    box.write("flowrun.yaml", "jbos: 1")
    with serve(box, "web") as api:
        assert [job["name"] for job in api.get("/api/jobs").json()["jobs"]] == ["w"]
        assert len(api.get("/api/timeline?from=2091-01-01").json()["lanes"][0]["future"]) == 1
        assert api.post("/api/workflows/w/runs").status_code == 409


def test_a_service_can_serve_the_page(box):
    box.write("w.yaml", "tasks: {a: 'true'}")
    assert " --web\n" in box.flowrun("service", "--web").stdout
    assert " --web=127.0.0.1:9000\n" in box.flowrun("service", "--web", "127.0.0.1:9000").stdout
    assert "not an address" in box.flowrun("service", "--web", "no:port", status=2).stderr
