import os
import time

import pytest

from runner.conditions.facts import Probe
from runner.external_checks.files import FileProbes


@pytest.fixture
def look(tmp_path):
    probes = FileProbes()
    return lambda pattern, settle=0.0, kind="file_exists": probes.look(
        Probe(kind, pattern, "", 5.0, 30.0, "check", settle, needs_change=kind == "file_changed"), str(tmp_path)
    )


@pytest.fixture
def later(monkeypatch):
    """Move both clocks on."""

    def move(seconds):
        wall, monotonic = time.time, time.monotonic
        monkeypatch.setattr(time, "time", lambda: wall() + seconds)
        monkeypatch.setattr(time, "monotonic", lambda: monotonic() + seconds)

    return move


def settled(result):
    return {match.path: match.is_settled for match in result.files.values()}


def versions(result):
    return {match.path: match.version for match in result.files.values()}


@pytest.mark.parametrize(("pattern", "count"), [
    ("a.csv", 1), ("*.csv", 1), (".*.csv", 1), ("**/*.csv", 3), ("in/**", 3), ("*/", 1), ("~/in/?.csv", 1),
    ("absent/*", 0), ("a.csv/*", 0), ("dangling", 0), ("", 0),
    ("*.{csv,tsv}", 2), ("{.,in{,/deep}}/*.csv", 3), ("{a,a}.csv", 1), ("{x,y}", 1), ("part{1..3}.tsv", 1),
])  # fmt: skip
def test_patterns(tmp_path, monkeypatch, look, pattern, count):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "in/deep").mkdir(parents=True)
    (tmp_path / "dangling").symlink_to("absent")
    for name in ("a.csv", ".partial.csv", "in/b.csv", "in/deep/c.csv", "part2.tsv", "{x,y}"):
        (tmp_path / name).touch()
    result = look(pattern)
    assert (result.error, len(result.files)) == (None, count)


@pytest.mark.parametrize(("pattern", "words"), [("loop/*", "cannot read"), ("{1..999999999}", "1,000 alternatives")])
def test_errors(tmp_path, look, pattern, words):
    (tmp_path / "loop").symlink_to("loop")
    assert words in look(pattern).error


def test_a_name_that_is_not_utf8_matches(tmp_path, look):
    (tmp_path / os.fsdecode(b"caf\xe9.csv")).touch()
    assert len(look("*.csv").files) == 1


def test_each_file_settles_by_itself(tmp_path, look, later):
    (tmp_path / "closed").touch()
    with open(tmp_path / "open", "w"):
        first = look("*", settle=60)
        assert settled(first) == {"closed": False, "open": False} and 50 < first.settles_in <= 60
        assert settled(look("*", settle=0)) == {"closed": True, "open": True}
        later(60)
        assert settled(look("*", settle=60)) == {"closed": True, "open": False}
    assert settled(look("*", settle=60)) == {"closed": True, "open": True}


def test_a_file_from_the_future_settles_too(tmp_path, monkeypatch, look, later):
    (tmp_path / "a").touch()
    monkeypatch.setattr(time, "time", lambda: 0.0)
    assert settled(look("a", settle=60)) == {"a": False}
    later(60)
    assert settled(look("a", settle=60)) == {"a": True}


def test_a_copy_with_the_same_size_and_time_is_another_version(tmp_path, look):
    path, seen = tmp_path / "a", set()
    for text in "12":
        time.sleep(0.02)  # the grain of file times
        path.write_text(text)
        os.utime(path, (0, 0))
        seen.add(versions(look("a"))["a"])
    assert len(seen) == 2 and versions(look("a"))["a"] in seen


@pytest.mark.parametrize("how", ["link", "folder"])
def test_a_swap_brings_another_version_that_arrived_then(tmp_path, look, how):
    for name in ("one", "two"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "a").touch()
    live = tmp_path / "live"
    live.symlink_to("one")
    [before] = look("live/a", kind="file_changed").files.values()
    time.sleep(0.02)
    live.unlink()
    live.symlink_to("two") if how == "link" else (tmp_path / "two").rename(live)
    [after] = look("live/a", kind="file_changed").files.values()
    assert after.version != before.version and after.arrived > os.stat(live / "a").st_ctime


def test_a_folder_named_outright_is_simply_there(tmp_path, look):
    (tmp_path / "mount").mkdir()
    before = look("mount", settle=60)
    time.sleep(0.02)
    (tmp_path / "mount/a").touch()
    assert settled(before) == {"mount": True} and versions(look("mount", settle=60)) == versions(before)
    assert settled(look("m*", settle=60)) == {"mount": False}


def test_a_folder_settles_with_what_is_in_it(tmp_path, look, later):
    (tmp_path / "batch/deep").mkdir(parents=True)
    with open(tmp_path / "batch/deep/data", "w"):
        later(60)
        assert settled(look("*", settle=60)) == {"batch": False}
    assert settled(look("*", settle=60)) == {"batch": True}


def content(result):
    return [match.version.partition(".")[0] for match in result.files.values()]


def test_what_a_task_may_do_to_its_match_leaves_the_content_as_it_was(tmp_path, look):
    (tmp_path / "in/batch").mkdir(parents=True)
    (tmp_path / "in/file").touch()
    before = look("in/*")
    time.sleep(0.02)
    (tmp_path / "in/batch/result").touch()
    os.link(tmp_path / "in/file", tmp_path / "backup")
    after = look("in/*")
    assert sorted(content(after)) == sorted(content(before)) and versions(after) != versions(before)


def test_a_link_that_is_made_again_is_another_delivery(tmp_path, look):
    (tmp_path / "target").touch()
    seen = []
    for _ in range(2):
        time.sleep(0.02)
        (tmp_path / "link").symlink_to("target")
        seen += content(look("link"))
        (tmp_path / "link").unlink()
    assert len(set(seen)) == 2


def test_a_copy_that_takes_the_place_of_a_removed_file_is_another_delivery(tmp_path, look):
    seen = []
    for _ in range(2):
        (tmp_path / "a").touch()
        os.utime(tmp_path / "a", (0, 0))
        time.sleep(0.02)
        seen += content(look("a"))
        (tmp_path / "a").unlink()
    assert len(set(seen)) == 2
