import os
import subprocess
import sys
import zipfile

from hatchling.builders.wheel import WheelBuilder
from support import REPOSITORY


def test_the_wheel_holds_all_that_a_first_run_needs(box, tmp_path):
    [wheel] = WheelBuilder(str(REPOSITORY)).build(directory=str(tmp_path / "dist"), versions=["standard"])
    site = tmp_path / "site"
    zipfile.ZipFile(wheel).extractall(site)

    def python(*args):
        env = {**box.env, "PYTHONPATH": os.fspath(site)}
        return subprocess.run([sys.executable, *args], cwd=box.root, env=env, check=True, capture_output=True).stdout

    assert os.fsencode(site) in python("-c", "import runner; print(runner.__file__)")
    for command in ("init", "plan", "run hello", "up --for 100ms"):
        python("-m", "runner", *command.split())
    assert box.history("hello")[-1]["state"] == "success"
