import pytest
from fake_time import START, Rig

from runner.model.launch import Ended


@pytest.mark.parametrize(("retry", "asked", "wait", "words"), [
    pytest.param("1", 120, 120, "trying again in 2m, as the server asked", id="longer-than-the-delay"),
    pytest.param("1", 3, 10, "trying again in 10s", id="shorter-than-the-delay"),
    pytest.param("{times: 1, max_delay: 1m}", 120, 120, "as the server asked", id="beyond-max-delay"),
    pytest.param("0", 120, None, "GET answered 429", id="no-retry"),
    pytest.param("1", 90_000, None, "a retry waits at most 1d for a server", id="over-a-day"),
])  # fmt: skip
def test_the_next_attempt_waits_as_long_as_the_server_asked(box, retry, asked, wait, words):
    rig = Rig(box, f"tasks: {{t: {{http: 'http://127.0.0.1/', retry: {retry}}}}}", takes={"t": 5})
    task = rig.run_manually(seconds=1).tasks["t"]
    rig.send(Ended(task.attempt_id, START + 1, 1, error="GET answered 429", retry_after=asked))
    assert task.reason.endswith(words)
    rig.until(200_000)
    assert (task.state, task.started - START) == (("failed", 0) if wait is None else ("success", 1 + wait))
