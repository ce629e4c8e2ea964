import os
import subprocess
import sys
from pathlib import Path

import pytest

from runner.execution import supervisor
from runner.execution.supervisor import processes
from runner.execution.supervisor_client import SupervisorFiles


@pytest.fixture(autouse=True, params=["proc", "ps"] if processes.HAS_PROC else ["ps"])
def source(request, monkeypatch):
    monkeypatch.setattr(processes, "HAS_PROC", request.param == "proc")


def test_a_process_is_known_by_session_birth_and_environment(bench):
    script = ["sh", "-c", "echo; read line"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(script, env={**os.environ, "V": "12"}, start_new_session=True, **pipes) as process:
        process.stdout.readline()
        pid = process.pid
        assert processes.living({pid}) == {pid: [pid]}
        assert processes.born_by(pid, processes.moment())
        assert not processes.born_by(pid, processes.moment() - 100)
        assert processes.carries(pid, "V=12")
        assert not processes.carries(pid, "V=1")
        process.kill()
        bench.eventually(lambda: not processes.living({pid}))  # although it has not been reaped


def test_a_socket_works_in_a_folder_with_a_long_path(tmp_path):
    folder = tmp_path / ("long" * 50)
    folder.mkdir()
    files = SupervisorFiles(str(folder), "name")
    listener = files.listen()
    os.close(files.connect())
    os.close(listener)
    assert os.path.exists(files.socket)


def test_a_supervisor_loads_all_its_modules_at_start_so_that_an_upgrade_cannot_break_it():
    folder = Path(supervisor.__file__).parent
    code = "import sys; sys.path.append(sys.argv[1]); import supervisor.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-BIS", "-c", code, folder.parent], text=True).split()
    assert {f"supervisor.{file.stem}" for file in folder.glob("[!_]*.py")} <= set(loaded)
