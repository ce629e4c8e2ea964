"""Store a state in today's format, for later versions to open: `python tests/stored/record.py`."""

import json
import os
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
FILES = {
    "flowrun.yaml": "pools: {db: 1}\n",
    "sales.yaml": """
schedule: daily at 02:00
timezone: Europe/Berlin
params: {region: eu}
tasks:
  list: {run: "echo [1,2]", output: json}
  each:
    needs: list
    foreach: ${{ outputs.list }}
    pool: db
    retry: {times: 1, delay: 0s}
    run: test $FLOWRUN_ATTEMPT = 2
  child: {needs: each, workflow: helper}
""",
    "helper.yaml": "tasks: {t: 'true'}\n",
    "follower.yaml": "when: after_success('sales/')\ntasks: {t: exit 3}\n",
    "watcher.yaml": "when: file_changed('inbox/*')\nrenamed_from: looker\ntasks: {t: 'true'}\n",
    "paused.yaml": "schedule: hourly\ntasks: {t: 'true'}\n",
    "held.yaml": """
schedule: {immediately: true}
tasks:
  first: {run: echo kept, output: text}
  second: {needs: first, approval: Go on, env: {X: '${{ outputs.first }}'}, run: echo $X, output: text}
""",
}
FOLDER = "/PROJECT"  # stands for the project's folder in the dump


def main():
    with tempfile.TemporaryDirectory() as root:
        project, state = Path(root, "workflows"), Path(root, "state")
        project.mkdir()
        for name, text in FILES.items():
            (project / name).write_text(text)

        def flowrun(*words):
            env = {**os.environ, "FLOWRUN_STATE": str(state), "FLOWRUN_DIR": str(project)}
            return subprocess.run([sys.executable, "-m", "runner", *words], env=env, capture_output=True).stdout

        flowrun("pause", "paused")
        for now in ("2030-01-01T01:00:05Z", "2030-01-04T12:00Z"):
            flowrun("tick", "--now", now)
        history = json.loads(flowrun("history", "-n", "100", "--json"))
        with sqlite3.connect(state / "state.db") as database:
            [(version,)] = database.execute("SELECT count(*) FROM migrations")
            dump = "\n".join(database.iterdump()).replace(str(project), FOLDER)
    (HERE / f"format-{version}.sql").write_text(dump + "\n")
    (HERE / f"format-{version}.json").write_text(json.dumps({"files": FILES, "history": history}, indent=1) + "\n")


if __name__ == "__main__":
    main()
