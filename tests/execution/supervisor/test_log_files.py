import random
import re

import pytest

from runner.execution.supervisor.task import Log


@pytest.mark.parametrize("size", [10_000, 10_001, 12_345, 200_000])
def test_a_long_log_keeps_its_start_and_end_and_counts_the_rest(tmp_path, size):
    dice = random.Random(size)
    output = bytes(dice.choices(b"0123456789", k=size))
    path = tmp_path / "log"
    log = Log(str(path), limit=10_000)
    position = 0
    while position < size:
        log.write(output[position : (position := position + dice.randint(1, 900))])
        assert path.stat().st_size <= 10_000
    if size == 10_000:
        assert path.read_bytes() == output
        return
    start, count, end = re.fullmatch(rb"(\d+)\n\[.* ([\d,]+) bytes.*\]\n(\d+)", path.read_bytes()).groups()
    assert start == output[:8000]
    assert end == output[8000 + int(count.replace(b",", b"")) :]
    assert len(end) >= 500


def test_a_log_tells_of_output_that_it_could_not_write(tmp_path):
    (tmp_path / "folder").touch()
    log = Log(str(tmp_path / "folder/log"))
    log.write(b"lost")
    (tmp_path / "folder").unlink()
    log.write(b"kept")
    assert (tmp_path / "folder/log").read_text() == "\n[flowrun: up to 4 bytes of output could not be written]\nkept"
