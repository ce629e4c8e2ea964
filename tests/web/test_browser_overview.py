"""The page's frame, the Overview, the Timeline and the list of runs, in a real browser."""

import json
import re
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect
from support import wait_for

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def project(box):
    box.write("fine.yaml", "tags: [etl]\nschedule: daily at 02:00\ntasks: {load: 'true'}")
    box.write("faulty.yaml", "tags: [ops]\ntasks: {load: exit 3}")


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def job_names(page):
    return page.locator(".listing .job-name, .lane .job-name")


def box_of(page, selector):
    """Found and measured in one step, since the page may be drawn anew at any time."""
    return page.evaluate("selector => document.querySelector(selector).getBoundingClientRect().toJSON()", selector)


def concern(page, text):
    return page.locator(".concerns li", has_text=text)


def test_the_link_signs_in_and_leaves_an_address_that_can_be_shared(site, project):
    page = site.open("/?tag=etl")
    expect(job_names(page)).to_have_text(["fine"])
    assert page.url == f"{site.url}/#/?tag=etl"
    page.reload()
    expect(job_names(page)).to_have_text(["fine"])

    button(page, "Sign out").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    page.goto(f"{site.url}/#token={site.token}")
    expect(job_names(page)).to_have_text(["faulty", "fine"])
    assert page.url == f"{site.url}/#/"


def test_without_a_token_a_form_asks_for_it_and_keeps_the_route(site, page, project):
    page.expected_errors.append("401")
    site.start()
    page.goto(f"{site.url}/#/runs")
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_text("That token was not accepted")).to_be_visible()
    page.get_by_label("Token").fill(site.token)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Runs")).to_be_visible()


def test_empty_views_and_wrong_addresses_say_so(site, page):
    page.expected_errors.append("404")
    for route, words in [
        ("/", "No workflows yet"),
        ("/runs", "No runs yet"),
        ("/timeline", "No workflows yet"),
        ("/nowhere/%", "There is no such page"),
        ("/runs/999", "999"),
    ]:
        expect(site.open(route).locator(".empty")).to_contain_text(words)
    page.get_by_role("link", name="Back to the overview").click()
    expect(page).to_have_title("Overview · flowrun")


def test_a_banner_tells_of_a_scheduler_or_a_server_that_is_down(site, box, page, project):
    page.expected_errors.append("net::ERR_")
    site.start(scheduler=False)
    banner = site.open().locator("#banner")
    expect(banner).to_contain_text("The scheduler is not running")
    box.start("up")
    expect(banner).to_be_empty()

    site.stop()
    expect(banner).to_contain_text("The server cannot be reached")
    expect(job_names(page)).to_have_text(["faulty", "fine"])
    site.start(scheduler=False)
    expect(banner).to_be_empty()


def test_the_theme_follows_the_system_until_it_is_switched(site, page):
    light, dark = "rgb(255, 255, 255)", "rgb(23, 27, 36)"
    bar = site.open().locator(".top")
    expect(bar).to_have_css("background-color", light)
    page.emulate_media(color_scheme="dark")
    expect(bar).to_have_css("background-color", dark)
    button(page, "Switch between light and dark").click()
    page.reload()
    expect(bar).to_have_css("background-color", light)


def test_what_needs_attention_appears_live_and_can_be_approved(site, box, project):
    box.write("deploy.yaml", "tasks: {ship: {approval: 'Ship it?', run: echo shipped > shipped}}")
    page = site.open()
    expect(page.locator(".listing tr", has_text="fine")).to_contain_text("at 02:00 every day")
    expect(page.get_by_text("Needs attention")).to_have_count(0)

    failed = box.json("run", "faulty", status=1)
    box.flowrun("run", "deploy", "--detach")
    box.write("typo.yaml", "tasks:\n  a: {rnu: 'true'}")
    expect(page.locator(".concerns .badge")).to_have_text(["failed", "approval", "broken"])
    expect(concern(page, "typo.yaml:2")).to_contain_text("rnu")
    for link in (concern(page, "faulty").get_by_text("View run"), page.locator(".run-strip .state-failed")):
        expect(link).to_have_attribute("href", f"#/runs/{failed['id']}")

    button(concern(page, "Ship it?"), "Approve").click()
    expect(concern(page, "Ship it?")).to_have_count(0)
    assert wait_for(lambda: box.read("shipped")) == ["shipped"]


def test_a_late_run_needs_attention(site, box):
    box.write(
        "slow.yaml",
        f"""
        schedule: {{every: 1 year, immediately: true}}
        notify: {{to: 'json://127.0.0.1:{site.port}/unused', events: [success], late: 1s}}
        tasks: {{hold: {{when: "file_exists('never')", run: 'true'}}}}
        """,
    )
    site.start()
    wait_for(lambda: box.json("status", status=None)["late"])
    expect(concern(site.open(), "slow").locator(".badge")).to_have_text("late")


def test_a_long_list_of_concerns_is_folded(site, box, project):
    for number in range(6):
        box.write(f"typo{number}.yaml", "tasks: {a: {rnu: 'true'}}")
    page = site.open()
    expect(concern(page, "broken")).to_have_count(4)
    button(page, "Show all 6").click()
    expect(concern(page, "broken")).to_have_count(6)


def test_a_job_is_paused_and_resumed_by_keyboard(site, box, project):
    def paused():
        return [job["name"] for job in box.json("list") if job["paused"]]

    page = site.open()
    button(page, "Pause fine").press("Enter")
    expect(button(page, "Resume fine")).to_be_focused()
    assert paused() == ["fine"]
    page.keyboard.press("Enter")
    expect(button(page, "Pause fine")).to_be_focused()
    assert paused() == []


@pytest.mark.parametrize(("route", "size"), [("/", 50), ("/timeline", 30)])
def test_jobs_are_paged_searched_and_filtered_in_the_address(site, box, project, route, size):
    tasks = {f"job{number:02}": {"schedule": "@yearly", "run": "true"} for number in range(size)}
    box.write("many.yaml", json.dumps({"tasks": tasks}))
    page = site.open(route)
    expect(job_names(page)).to_have_count(size)
    button(page, "Next").click()
    expect(job_names(page)).to_have_text([f"many/job{size - 2}", f"many/job{size - 1}"])

    page.keyboard.press("/")
    page.keyboard.type("job07")
    expect(job_names(page)).to_have_text(["many/job07"])
    button(page, "ops").click()
    expect(page.get_by_text("No job matches")).to_be_visible()
    assert page.url.endswith(f"#{route}?q=job07&tag=ops")
    page.get_by_role("link", name="Clear the filters").click()
    expect(job_names(page)).to_have_count(size)
    expect(page.get_by_label("Search jobs")).to_have_value("")


def test_the_timeline_shows_past_missed_and_planned_runs_and_pans(site, box):
    box.write("hourly.yaml", "schedule: every 1h\ntasks: {load: 'true'}")
    hour = datetime.now(UTC).replace(minute=0, second=0, microsecond=0)
    box.flowrun("tick", "--now", (hour - timedelta(hours=5)).isoformat())
    box.flowrun("tick", "--now", (hour - timedelta(hours=1)).isoformat())
    site.start(scheduler=False)
    page = site.open("/timeline")
    lane = page.get_by_role("group", name="hourly")
    expect(lane.locator("a.state-success")).to_have_count(2)
    expect(lane.locator("a.state-missed, a.state-skipped")).to_have_attribute("title", re.compile("3 slots"))
    now, planned = page.locator(".axis-now"), lane.locator(".planned")
    assert box_of(page, "a.mark")["x"] < box_of(page, ".axis-now")["x"] < box_of(page, ".planned:last-child")["x"]

    button(page, "6h").click()
    button(page, "Later").click()
    button(page, "Later").click()
    expect(now).to_have_count(0)
    expect(lane.locator("a.mark")).to_have_count(0)
    expect(planned.nth(5)).to_have_attribute("title", re.compile("^planned"))
    button(page, "Now").click()
    expect(now).to_have_count(1)
    assert page.url.endswith("#/timeline?range=6h")

    track = box_of(page, ".lane-track")
    page.mouse.move(track["x"] + 10, track["y"] + 3)
    page.mouse.down()
    page.mouse.move(track["x"] + 10 + track["width"] * 2 / 3, track["y"] + 3, steps=3)
    page.mouse.up()
    expect(now).to_have_count(0)
    lane.locator("a.state-success").first.click()
    expect(page).to_have_url(f"{site.url}/#/runs/{box.history()[-1]['id']}")


def test_runs_are_paged_and_filtered_by_name_and_state(site, box, project):
    failed = box.json("run", "faulty", status=1)
    box.flowrun("backfill", "fine", "--from", "2024-01-01", "--to", "2024-02-20T12:00", "-j", 8)
    page = site.open("/runs")
    expect(job_names(page)).to_have_text(["fine"] * 50)
    button(page, "Older").click()
    expect(job_names(page)).to_have_text(["fine", "faulty"])
    expect(button(page, "Older")).to_be_disabled()
    page.go_back()
    expect(job_names(page)).to_have_count(50)

    button(page, "failed").click()
    expect(job_names(page)).to_have_text(["faulty"])
    expect(page.get_by_role("link", name=f"#{failed['id']}")).to_have_attribute("href", f"#/runs/{failed['id']}")
    page.get_by_label("Workflow or job").fill("fine")
    expect(page.get_by_text("No run matches")).to_be_visible()
    assert page.url.endswith("#/runs?state=failed&name=fine")


def test_markup_is_shown_as_text_and_fits_a_phone(site, box, page):
    tasks = {
        MARKUP: {"schedule": "@yearly", "run": "exit 1"},
        "ask": {"schedule": "@yearly", "approval": MARKUP, "run": "true"},
    }
    box.write("odd.yaml", json.dumps({"description": MARKUP, "tags": [MARKUP], "tasks": tasks}))
    box.write("broken.yaml", json.dumps({MARKUP: 1, "tasks": {"a": "true"}}))
    site.start()
    box.flowrun("run", f"odd/{MARKUP}", status=1)
    box.flowrun("run", "odd/ask", "--detach")
    page.set_viewport_size({"width": 360, "height": 740})
    expect(concern(site.open(), MARKUP)).to_have_count(3)
    for route, kind in [("/", ".jobs"), ("/timeline", ".lanes"), ("/runs", ".runs")]:
        expect(site.open(route).locator(kind).get_by_role("link", name=f"odd/{MARKUP}")).to_be_visible()
        expect(page.locator("main img")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
