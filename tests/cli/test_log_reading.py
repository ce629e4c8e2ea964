import re
from functools import partial

import pytest

from runner.execution.log_tail import LogFollower
from runner.execution.supervisor.task import Log
from runner.store.cluster.logs import read_now

LIMIT = 10_000


@pytest.mark.parametrize("every", [1, 7, 300, 5000], ids="reads-every-{}-lines".format)
def test_a_follower_accounts_for_every_byte_of_a_log_that_is_cut(tmp_path, every):
    path = str(tmp_path / "log")
    log, follower = Log(path, LIMIT), LogFollower(LIMIT * 4 // 5)
    lines, seen = [b"%09d\n" % number for number in range(5000)], b""
    for count, line in enumerate(lines, 1):
        log.write(line)
        if count % every == 0 or count == len(lines):
            with open(path, "rb") as file:
                seen += b"".join(follower.read(partial(read_now, file)))
    written, position = b"".join(lines), 0
    parts = re.split(rb"\n\[flowrun: the log is too long: ([\d,]+) bytes are left out here]\n", seen)
    for text, lost in zip(parts[::2], [*parts[1::2], b"0"], strict=True):
        assert written[position : position + len(text)] == text
        position += len(text) + int(lost.replace(b",", b""))
    assert position == len(written) and (len(parts) == 1) == (every < 50)
