"""Tasks on workers: real processes, each with a checkout and a state folder of its own."""

import json
import re
import shutil
import signal
import socket
import subprocess
import threading
from contextlib import suppress

import pytest
from support import Sandbox, is_running, task_of, task_states, wait_for

from runner.operations.project.workspace import Workspace
from runner.operations.queries.metrics import RunCounter, figures

HOLD = "echo $$ >> pids; until [ -e go ]; do sleep 0.05; done"


class Proxy:
    """On loopback, before the test's own server. While it is cut, it passes nothing on and tells nobody."""

    def __init__(self, port):
        self._target, self._listener = port, socket.create_server(("127.0.0.1", 0))
        self.port, self.passing = self._listener.getsockname()[1], threading.Event()
        self.passing.set()
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self.passing.set()
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                near = self._listener.accept()[0]
                far = socket.create_connection(("127.0.0.1", self._target))
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._pump, args=ends, daemon=True).start()

    def _pump(self, source, sink):
        with suppress(OSError), source:
            while (data := source.recv(65536)) and self.passing.wait():
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)


@pytest.fixture
def worker(box, postgres):
    """Start one on a copy of the project as it is now."""
    box.env["FLOWRUN_DATABASE"], hosts = postgres, []

    def start(name, *args, **env):
        (box.root / name).mkdir()
        hosts.append(host := Sandbox(box.root / name))
        shutil.copytree(box.folder, host.folder, dirs_exist_ok=True)
        host.env |= {"FLOWRUN_DATABASE": postgres, "HOST": name, **env}
        with open(host.folder / "said", "wb") as said:
            host.process = host.start("worker", *args, stdout=said, stderr=said)
        wait_for(lambda: host.read("said"))
        return host

    yield start
    for host in hosts:
        host.stop_everything()
        assert not re.search("Traceback|Warning|s3cret-word", "\n".join(host.read("said")))


def begin(box):
    return box.start("run", "w", "--json", stdout=subprocess.PIPE)


def outcome(process):
    return json.loads(process.communicate(timeout=40)[0])


def test_a_task_runs_in_the_checkout_and_environment_of_its_queues_worker(box, worker):
    box.write("sub/lib.py", "def double(n):\n    return 2 * n\n")
    box.write(
        "sub/w.yaml",
        """
        params: {region: eu}
        tasks:
          a:
            {queue: small, env_file: local.env, output: text, run: 'echo $HOST $PWD $COLOUR $region $FLOWRUN_DATABASE'}
          b: {queue: big, needs: a, env: {FROM: "${{ outputs.a }}"}, run: 'echo "$FROM then $HOST"'}
          each: {queue: big, foreach: [1, 2], call: "lib:double", args: ["${{ item }}"]}
          here: {needs: each, env: {ALL: "${{ outputs.each }}"}, run: 'echo "${HOST-local} $ALL"'}
          again:
            {queue: small, retry: {times: 1, delay: 0}, run: 'echo "try $FLOWRUN_ATTEMPT"; [ $FLOWRUN_ATTEMPT = 2 ]'}
        """,
    )
    one, two = worker("one", "-q", "small"), worker("two", "-q", "big")
    one.write("sub/local.env", "COLOUR=red")
    shown, line = box.flowrun("run", "w"), f"one {one.folder}/sub red eu then two"
    assert line in shown.stdout and "no workers" not in shown.stderr
    assert one.flowrun("logs", 1, "b").stdout == line + "\n"
    assert two.flowrun("logs", 1, "here").stdout.replace(", ", ",") == "local [2,4]\n"
    assert two.flowrun("logs", 1, "again").stdout == "try 1\ntry 2\n"
    assert any(re.search(r"w #1 b .*success", said) for said in two.read("said"))
    wait_for(lambda: not list(box.root.rglob("*.log")))


def test_secrets_are_the_workers_and_never_reach_the_database(box, worker, postgres_server, postgres):
    box.write(
        "w.yaml",
        """
        defaults: {queue: q}
        tasks:
          key: {secrets: KEY, run: 'echo "key $KEY"'}
          mint: {run: "echo minted-$((6 * 7))", output: secret}
          use: {needs: mint, env: {T: "${{ outputs.mint }}"}, run: 'echo "got $T ${#T}"'}
          unset: {secrets: OWNERS, run: "true"}
        """,
    )
    worker("one", KEY="hunter2-hunter2")
    box.env["OWNERS"] = "only-here"
    run = box.json("run", "w", status=1)
    assert "OWNERS is not set" in task_of(run, "unset")["reason"]
    assert box.flowrun("logs", 1, "key").stdout == "key ***\n"
    assert box.flowrun("logs", 1, "use").stdout == "got *** 9\n"
    import psycopg

    with psycopg.connect(postgres) as connection:
        stored = [connection.execute(f"TABLE {name}").fetchall() for name in ("tasks", "log_pieces", "remote_attempts")]
    assert not re.search("hunter2|minted-42", str(stored)) and not stored[-1]


def test_timeouts_stop_when_and_cancelling_reach_a_worker(box, worker):
    box.write(
        "w.yaml",
        f"""
        defaults: {{queue: q}}
        tasks:
          slow: {{timeout: 300ms, run: "{HOLD}"}}
          until: {{stop_when: "failed('slow', within='1h')", run: "{HOLD}"}}
          long: "{HOLD}"
          nowhere: {{queue: other, run: "true"}}
        """,
    )
    host, running = worker("one", "-q", "q"), begin(box)
    wait_for(lambda: host.read("pids") and task_states(box.json("show", 1))["until"] == "success")
    host.flowrun("cancel", 1)
    run = outcome(running)
    assert task_states(run) == {"slow": "failed", "until": "success", "long": "cancelled", "nowhere": "cancelled"}
    assert "timed out" in task_of(run, "slow")["reason"] and task_of(run, "nowhere")["attempts"] == 0
    assert not any(map(is_running, host.read("pids")))


def test_a_pool_holds_across_workers(box, worker):
    box.write("flowrun.yaml", "pools: {db: 1}")
    lock = box.root / "lock"
    box.write(
        "w.yaml",
        f"tasks: {{t: {{queue: q, pool: db, foreach: [1, 2, 3, 4], run: mkdir {lock}; sleep .1; rmdir {lock}}}}}",
    )
    worker("one"), worker("two")
    assert box.json("run", "w")["state"] == "success"


def test_everything_says_so_while_no_worker_serves_a_queue(box, worker, postgres, monkeypatch):
    monkeypatch.setenv("FLOWRUN_DATABASE", postgres)
    box.write("w.yaml", f'tasks: {{t: {{queue: gpu, run: "echo early; {HOLD}; echo late"}}}}')
    worker("other", "-q", "cpu")
    running, words = box.start("run", "w", stderr=subprocess.PIPE, text=True), "no worker serves the queue 'gpu'"
    wait_for(lambda: words in box.flowrun("show", 1, status=None).stdout)
    assert words in box.flowrun("why", "w").stdout
    assert task_states(box.json("show", 1)) == task_states(box.history()[0]) == {"t": "waiting"}
    assert task_of(box.json("show", 1), "t")["started"] is None
    assert figures(Workspace(str(box.folder), str(box.state)), RunCounter()).tasks == {"running": 0, "waiting": 1}
    assert re.search(f"{words}.*Workers.*serving +0 of 32 +cpu", box.flowrun("status", status=1).stdout, re.S)
    host, follower = worker("one", "-q", "gpu"), box.start("logs", 1, "t", "-f", stdout=subprocess.PIPE)
    assert follower.stdout.readline() == b"early\n"
    wait_for(lambda: "on the worker" in box.flowrun("show", 1).stdout)
    assert task_states(box.json("show", 1)) == {"t": "running"}
    host.write("go", "")
    assert follower.communicate(timeout=20)[0] == b"late\n"
    said = running.communicate(timeout=20)[1]
    assert re.search(f"waiting for a worker.*{words}.*started.*success", said, re.S) and running.returncode == 0
    assert said.count("started") == 1


@pytest.mark.parametrize("mishap", ["killed", "frozen", "cut-off"])
def test_a_silent_workers_task_is_gone_before_it_is_tried_elsewhere(box, worker, postgres, postgres_server, mishap):
    pids = box.root / "pids"
    script = f"""
        trap '' TERM; echo $$ >> {pids}; [ $HOST = two ] || sleep 100
        case $(ps -p $(head -1 {pids}) -o state=) in ''|Z*) ;; *) exit 9;; esac"""
    task = {"queue": "q", "retry": {"times": 1, "delay": 0}, "run": script}
    box.write("w.yaml", json.dumps({"tasks": {"t": task}}))
    proxy = Proxy(postgres_server.port)
    url = postgres.replace(f":{postgres_server.port}/", f":{proxy.port}/")
    one, running = worker("one", FLOWRUN_LEASE="1", FLOWRUN_DATABASE=url), begin(box)
    wait_for(pids.exists)
    if mishap == "cut-off":
        proxy.passing.clear()
    else:
        one.process.send_signal(signal.SIGKILL if mishap == "killed" else signal.SIGSTOP)
    try:
        two = worker("two")
        task = task_of(outcome(running), "t")
    finally:
        proxy.passing.set()
        one.process.send_signal(signal.SIGCONT)
    assert (task["state"], task["attempts"], len(pids.read_text().split())) == ("success", 2, 2)
    assert task["earlier_attempts"][0]["reason"].startswith("lost: its worker")
    if mishap != "killed":
        two.stop_everything()
        box.write("w.yaml", "tasks: {t: {queue: q, run: echo $HOST, output: text}}")
        assert task_of(box.json("run", "w"), "t")["output"] == "one"
    proxy.close()


def test_an_attempt_whose_job_was_fetched_but_never_claimed_runs_elsewhere(box, worker, postgres):
    import psycopg

    box.write("w.yaml", "tasks: {t: {queue: q, run: echo x >> ran}}")
    worker("other", "-q", "other")
    running = begin(box)
    with psycopg.connect(postgres, autocommit=True) as connection:
        wait_for(lambda: connection.execute("UPDATE procrastinate_jobs SET status = 'doing'").rowcount)
    host = worker("one")
    assert (task_of(outcome(running), "t")["attempts"], host.read("ran")) == (1, ["x"])


def test_a_worker_rides_out_a_restart_of_the_database(box, worker, postgres_server):
    box.write(
        "w.yaml", f'defaults: {{queue: q}}\ntasks: {{a: "{HOLD}; echo done", b: {{needs: a, run: echo x >> ran}}}}'
    )
    host = worker("one")
    box.start("up")
    box.flowrun("run", "w", "--detach")
    wait_for(lambda: host.read("pids"))
    postgres_server.stop("immediate")
    host.write("go", "")
    wait_for(lambda: all(any(word in said for said in host.read("said")) for word in ("success", "warning")))
    postgres_server.start()
    wait_for(lambda: box.json("show", 1)["state"] == "success")
    assert (len(host.read("pids")), host.read("ran"), box.flowrun("logs", 1, "a").stdout) == (1, ["x"], "done\n")


@pytest.mark.parametrize(("signals", "reason"), [(1, "exit code 0"), (2, "interrupted")], ids=["drains", "stops"])
def test_signals(box, worker, signals, reason):
    box.write("w.yaml", f'tasks: {{t: {{queue: q, run: "{HOLD}"}}}}')
    host, running = worker("one"), begin(box)
    wait_for(lambda: host.read("pids"))
    host.process.terminate()
    wait_for(lambda: "stopping" in host.read("said")[-1])
    assert [each["state"] for each in box.json("status", status=1)["workers"]] == ["draining"]
    host.process.terminate() if signals == 2 else host.write("go", "")
    assert task_of(outcome(running), "t")["reason"].startswith(reason)
    assert host.process.wait(20) == 0 and box.json("status", status=1)["workers"] == []


def test_a_checkout_without_the_file_fails_the_task_by_name(box, worker):
    box.write("w.yaml", "name: namesake\ntasks: {t: echo}")
    one = worker("one")
    box.write("sub/w.yaml", "tasks: {t: {queue: q, run: echo}}")
    assert "has no w.yaml" in task_of(box.json("run", "w", status=1), "t")["reason"]
    one.write("sub/w.yaml", "tasks: {t: {queue: q, run: echo}}")
    box.flowrun("retry", 1)


def test_a_worker_needs_postgresql(box):
    assert "$FLOWRUN_DATABASE is not set" in box.flowrun("worker", status=2).stderr


@pytest.mark.parametrize("task", ["{queue: q, run: echo broke on $HOST; false}", "{workflow: child}"])
def test_a_failure_notice_holds_the_end_of_a_workers_log(box, worker, task):
    box.write("child.yaml", "tasks: {t: {queue: q, run: echo broke on $HOST; false}}")
    with socket.create_server(("127.0.0.1", 0)) as server:
        to = f"json://127.0.0.1:{server.getsockname()[1]}"
        box.write("w.yaml", f"notify: {{to: '{to}'}}\ntasks: {{t: {task}}}")
        worker("one")
        begin(box)
        server.settimeout(20)
        with server.accept()[0] as connection:
            connection.settimeout(20)
            request = b""
            while not request.endswith(b"}") and (data := connection.recv(65536)):
                request += data
            connection.sendall(b"HTTP/1.0 200 OK\r\n\r\n")
    assert b"broke on one" in request


def test_a_worker_without_queue_connections_says_so_until_it_has_them(box, worker, postgres):
    import psycopg

    box.write("w.yaml", "tasks: {t: {queue: q, run: echo}}")
    box.start("up")
    wait_for(lambda: box.json("status", status=None)["healthy"])
    with psycopg.connect(postgres, autocommit=True) as connection:
        connection.execute("CREATE ROLE scarce LOGIN IN ROLE flowrun CONNECTION LIMIT 1")
        host = worker("one", FLOWRUN_DATABASE=postgres.replace("//flowrun:", "//scarce:"))
        [warning] = host.read("said")
        assert re.search("warning: .*cannot fetch.*too many connections", warning)
        status = box.json("status", status=1)
        assert [each["state"] for each in status["workers"]] == ["failing"]
        assert "too many connections" in status["complaints"][0]
        connection.execute("ALTER ROLE scarce CONNECTION LIMIT 2")  # which leaves none to listen on
    assert box.json("run", "w")["state"] == "success"
    assert [each["state"] for each in box.json("status")["workers"]] == ["serving"]
    assert "serves every queue" in host.read("said")[1]


def test_following_a_log_outlasts_a_restart_of_the_database(box, worker, postgres_server):
    box.write("w.yaml", f'tasks: {{t: {{queue: q, run: "seq 3; {HOLD}; seq 4 6"}}}}')
    host = worker("one")
    box.start("up")
    box.flowrun("run", "w", "--detach")
    wait_for(lambda: host.read("pids"))
    follower = box.start("logs", 1, "t", "-f", stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0)
    assert [follower.stdout.readline() for _ in range(3)] == [b"1\n", b"2\n", b"3\n"]
    postgres_server.stop()
    try:
        host.write("go", "")
        assert b"warning" in follower.stderr.readline()
    finally:
        postgres_server.start()
    assert follower.communicate(timeout=40)[0] == b"4\n5\n6\n" and follower.returncode == 0
