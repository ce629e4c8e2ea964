"""Notices within the limits of each service. Apprise's own plugins give the limits, and nothing is sent."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
from apprise import NotifyFormat

from runner.scheduler.notifications.message import Excerpt, Message
from runner.scheduler.notifications.send import send, service_for, text_for

DISCORD = f"discord://{'1' * 18}/{'a' * 64}"
PUSHOVER = f"pover://{'u' * 30}@{'a' * 30}"
SMS = f"twilio://AC{'a' * 32}:{'b' * 32}@15550100000/15550100001"


def failure(job="nightly_load", line="row <7> & *bad* [x]_y é " * 6, tasks=3):
    log = "\n".join([line] * 19 + ["THEEND"])
    excerpts = [Excerpt(f"load/{index}: exit code 3", log) for index in range(tasks)]
    details = [f"Job: {job}", "Run: 12", "Time: 2026-01-01T02:00:00+00:00", "More: flowrun logs 12"]
    return Message("failure", f"flowrun: {job} failed", "'load' failed: exit code 3", details, excerpts, 0, {})


def on_a_thread(function, *arguments):
    """As in the product, since sending changes how its thread logs and follows redirects."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


@pytest.fixture
def posted(monkeypatch):
    """The bodies that would have gone to a service."""
    bodies = []

    def answer(_, request, **__):
        bodies.append(request.body)
        response = requests.Response()
        response.status_code, response._content = 200, b"{}"
        return response

    monkeypatch.setattr(requests.Session, "send", answer)
    return bodies


@pytest.mark.parametrize(
    ("url", "limit"),
    [
        (DISCORD, 2000),
        (DISCORD + "?format=markdown", 2000),
        (PUSHOVER, 1024),
        (PUSHOVER + "?format=html", 1024),
        (PUSHOVER + "?overflow=truncate", 1024),
        (SMS, 160),
        (f"tgram://123456789:{'a' * 35}/1", 4096),
        ("ntfy://127.0.0.1/topic", 4095),
        ("kodi://127.0.0.1", 32768),
    ],
)
def test_the_job_the_reason_and_the_end_of_the_log_fit(url, limit):
    service = on_a_thread(service_for, url)
    title, body = text_for(service, failure())
    [call] = service._build_send_calls(body=body, title=title, body_format=NotifyFormat.TEXT)
    assert min(limit / 2, 4000) < len(call["body"]) <= limit and "THEEND" in call["body"] and not call["attach"]
    assert "nightly_load" in title and "exit code 3" in body


@pytest.mark.parametrize("url", [DISCORD, f"https://discord.com/api/webhooks/{'1' * 18}/{'a' * 64}"])
@pytest.mark.parametrize("job", ["load", "a_" * 200])
def test_discord_gets_one_message_with_its_title(posted, url, job):
    on_a_thread(send, url, failure(job, tasks=1))
    [content] = [json.loads(each)["content"] for each in posted]
    assert 1800 < len(content) <= 2000 and content.endswith("THEEND")


def test_a_long_title_and_reason_leave_room_for_the_log():
    message = failure("j" * 400)._replace(reason="because " * 60 + "of this")
    title, body = text_for(on_a_thread(service_for, SMS), message)
    assert len(f"{title}\r\n{body}") <= 160 and title.endswith("failed") and "of this" in body and "THEEND" in body


@pytest.mark.parametrize(
    ("url", "message"), [(DISCORD + "?overflow=split", failure()), (PUSHOVER, failure(line="", tasks=1))]
)
def test_a_message_stays_whole_if_it_can(url, message):
    assert text_for(on_a_thread(service_for, url), message) == (message.title, message.body)
